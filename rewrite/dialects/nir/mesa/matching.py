"""`matching mesa`: from a rule as written to the forms that Mesa's own matcher would apply.

Mesa tries a rule at every size and root width without looking at types, so each is proved.
"""

from __future__ import annotations

from dataclasses import replace

from rewrite.dialects.nir.mesa.lanes import MesaLanes, root_widths
from rewrite.dialects.nir.mesa.literals import split_at_one_bit
from rewrite.errors import error
from rewrite.lang import syntax as s
from rewrite.lang.builder import Part
from rewrite.lang.conditions import Conditions
from rewrite.lang.forms import TypedRule, finish_form, type_rule
from rewrite.lang.lanes import Lanes
from rewrite.lang.rules import Form, Scope
from rewrite.lang.sharing import share_instructions
from rewrite.lang.sizes import sizes_text
from rewrite.lang.terms import FLOAT_SIZES, Call, instructions
from rewrite.lang.typer import Typer

_FROM_32_BITS = ("ufind_msb", "ufind_msb_rev")


def mesa_forms(decl: s.RuleDecl, scope: Scope, wrap: bool, gone: frozenset[int]) -> list[Form]:
    """Forms for each root width at which Mesa matches the rule. The first valid width fires."""
    typed = type_rule(decl, Typer(scope, every_size=True))
    if bits := max({1, 8} - gone, default=0):
        _check_new_floats(decl, typed, bits)
    if typed.typer.lane_by_lane:
        return split_at_one_bit(_at_valid_sizes(finish_form(decl, typed, Lanes(), wrap)))
    forms: list[Form] = []
    for width in root_widths(typed.pattern, typed.replacement):
        if forms:  # Finishing a form changes its terms.
            typed = type_rule(decl, Typer(scope, every_size=True))
        lanes = MesaLanes(width)
        form = _at_valid_sizes(finish_form(decl, typed, lanes, wrap))
        if not lanes.matches:
            form = replace(form, sizings=(), fires=False)
        elif lanes.defect:
            new = form.replacement
            new = Call(scope.ops["invalid_nir"], (new,), new.size, new.lanes, new.span)
            form = replace(form, replacement=new, fires=False, defect=lanes.defect)
        elif any(each.fires for each in forms):
            form = replace(form, fires=False)
        forms += split_at_one_bit(form)
    return forms


def _at_valid_sizes(form: Form) -> Form:
    """Mesa's validator rejects these two opcodes below 32 bits, so no shader has them there."""
    searches = (c for c in instructions(form.pattern) if c.op.name in _FROM_32_BITS)
    if not (sizes := [call.args[0].size for call in searches]):
        return form
    return replace(form, sizings=tuple(s for s in form.sizings if all(s[i] >= 32 for i in sizes)))


def _check_new_floats(decl: s.RuleDecl, typed: TypedRule, bits: int) -> None:
    """Mesa does not look at a replacement's types, so it would build a float of 8 bits, or 1."""
    terms, classes = typed.typer.terms, typed.typer.classes
    floats = [i for i in typed.bytes_match if classes.possible(terms[i].size) == FLOAT_SIZES]
    if not floats:
        return
    # It may be the guard that wants floats, and then Mesa does not match either.
    typer = Typer(typed.typer.scope, every_size=True)
    pattern = typer.term(decl.pattern)
    assert isinstance(pattern, Call)
    share_instructions(typer, pattern)
    typer.part = Part.GUARD
    if decl.guard:
        Conditions(typer, pattern).guard(decl.guard)
    for term in (typer.terms[i] for i in floats):
        if bits in typer.classes.free(term.size):
            size = sizes_text(frozenset({bits}))
            message = f"Mesa also matches this at {size}, where the new floats do not exist"
            raise error(message, term.span, "give it a size, as in `a@32`")
