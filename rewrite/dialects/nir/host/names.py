"""What Mesa 26.1 calls its opcodes, options and helpers, and the sizes that it rejects."""

from __future__ import annotations

import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files

from rewrite.core import licences
from rewrite.errors import Diagnostic, InputError
from rewrite.lang.rules import Form, Rule
from rewrite.lang.terms import Call, Ref, Sizing, Term, Var, instructions, walk

FLAGS = {
    licences.EXACT: "nir_fp_exact",
    licences.NO_CONTRACT: "nir_fp_no_contract",
    licences.PRESERVE_SZ: "nir_fp_preserve_signed_zero",
    licences.PRESERVE_INF: "nir_fp_preserve_inf",
    licences.PRESERVE_NAN: "nir_fp_preserve_nan",
    licences.NUW: "RW_NUW",
    licences.NSW: "RW_NSW",
}
_WIDE_OPERAND = ("ufind_msb", "ufind_msb_rev")
FAMILIES = ("b2b", "b2f", "b2i", "f2f", "f2i", "f2u", "i2f", "i2i", "u2f", "u2u")


@cache
def mesa(kind: str) -> frozenset[str]:
    """One of the lists in `mesa_names.toml`."""
    text = (files("rewrite.dialects.nir.host") / "mesa_names.toml").read_text("ascii")
    return frozenset(tomllib.loads(text)[kind].split())


def family(name: str) -> str:
    """An opcode's name, without a conversion's size."""
    stem = name.rstrip("0123456789")
    return stem if stem in FAMILIES else name


def at_valid_sizes(rule: Rule) -> Rule:
    """The rule without the sizes at which Mesa's validator rejects its replacement.

    Raises `InputError` if that leaves none, since a compiler may count on the rule.
    """
    narrowed = (
        replace(form, sizings=tuple(_valid_sizings(form, form.replacement)))
        for form in rule.forms
        if form.layer == "nir"
    )
    forms = tuple(form for form in narrowed if form.sizings)
    if not forms and loses_sizes(rule):
        message = "Mesa's validator rejects `ufind_msb` and `ufind_msb_rev` on fewer than 32 bits"
        raise InputError(Diagnostic(message, rule.span, "widen the operand", rule.source_line))
    return replace(rule, forms=forms)


def loses_sizes(rule: Rule) -> bool:
    """Whether its pattern can occur at sizes that `at_valid_sizes` takes away."""
    return any(
        {*_valid_sizings(form, form.pattern)} - {*_valid_sizings(form, form.replacement)}
        for form in rule.forms
        if form.layer == "nir"
    )


def _valid_sizings(form: Form, side: Term) -> list[Sizing]:
    calls = (call for call in instructions(side) if call.op.name in _WIDE_OPERAND)
    wide = [call.args[0].size for call in calls if not _folds(call)]
    return [sizing for sizing in form.sizings if all(sizing[size] >= 32 for size in wide)]


def _folds(call: Call) -> bool:
    return not any(isinstance(t, Ref) or (isinstance(t, Var) and not t.const) for t in walk(call))
