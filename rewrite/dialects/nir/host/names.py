"""What Mesa 26.1 calls its opcodes, options and helpers."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.resources import files

from rewrite.core import licences
from rewrite.core.table import find
from rewrite.errors import Diagnostic, InputError, error
from rewrite.lang.rules import Form, Rule
from rewrite.lang.terms import ALL_SIZES, Call, Op, Ref, Sizing, Term, Var, instructions, walk
from rewrite.spec.equivalence import fits, means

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
_FAMILIES = ("b2b", "b2f", "b2i", "f2f", "f2i", "f2u", "i2f", "i2i", "u2f", "u2u")


@cache
def mesa(kind: str) -> frozenset[str]:
    """One of the lists in `mesa_names.toml`."""
    text = (files("rewrite.dialects.nir.host") / "mesa_names.toml").read_text("ascii")
    return frozenset(tomllib.loads(text)[kind].split())


def conversions() -> list[tuple[str, list[int]]]:
    """Each family of conversions, with its sizes other than 32."""
    sizes = sorted(ALL_SIZES - {32})
    return [(name, [n for n in sizes if f"{name}{n}" in mesa("opcodes")]) for name in _FAMILIES]


def family(op: Op) -> str:
    """The opcode's name, without a conversion's size."""
    stem = op.name.rstrip("0123456789")
    return stem if stem in _FAMILIES else op.name


def members(family: str) -> list[str]:
    sized = [f"{family}{n}" for n in sorted(ALL_SIZES)] if family in _FAMILIES else [family]
    return [name for name in sized if name in mesa("opcodes")]


def never_matches(rule: Rule) -> bool:
    """Its pattern has a built-in opcode that Mesa 26.1 lacks, such as one of TGSI's."""
    patterns = (form.pattern for form in rule.forms if form.layer == "nir")
    ops = (call.op for pattern in patterns for call in instructions(pattern))
    return any(op is find(op.name) and not members(family(op)) for op in ops)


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


def opcode(op: Op, sizes: Iterable[int]) -> str:
    """What follows `nir_op_` in C."""
    options = sorted({op.sized_name(bits) for bits in sizes})
    if missing := [name for name in options if name not in mesa("opcodes")]:
        hint = "nir-c can match and build only Mesa's own opcodes; leave this rule out"
        raise error(f"Mesa 26.1 has no opcode `{missing[0]}`", hint=hint)
    if not is_mesas(op):
        hint = (
            "a proof about this definition says nothing about Mesa's opcode; use the built-in one"
        )
        raise error(f"`{op.name}`, as defined in {op.span}, is not Mesa's `{op.name}`", hint=hint)
    return options[0] if len(options) == 1 else f"{op.sized_name(32)}+RW_ANY_SIZE"


@cache
def is_mesas(op: Op) -> bool:
    """Whether Mesa has the opcode. A user's must mean the same, or have no definition."""
    known = find(op.name)
    if known is None or not members(family(op)):
        return False
    return op is known or (means(op, known) if op.body else fits(op, known))
