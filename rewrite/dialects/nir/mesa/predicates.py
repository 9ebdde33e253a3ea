"""Mesa's predicates as guards. Most are one declaration in `defs/`; the others are spelled here."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rewrite.dialects.nir.mesa.conditions import join, negate
from rewrite.dialects.nir.mesa.vocabulary import NEWEST, Vocabulary
from rewrite.lang.syntax import Apply, Expr, Member, Name, Number, Operator
from rewrite.lang.terms import LANE_NAMES, Type

_WRAPS = {"no_signed_wrap": "nsw", "no_unsigned_wrap": "nuw"}
_NUMBER = "is_a_number"
_PARTS = {
    _NUMBER: (_NUMBER,),
    "is_finite": (_NUMBER, "is_not_inf"),
    "is_finite_not_zero": (_NUMBER, "is_not_inf", "is_not_zero"),
}
# Mesa 26 does not ask its analysis about a value that the reading instruction need not handle.
_WAIVED_BY = {_NUMBER: "nnan", "is_not_inf": "ninf"}
# Mesa 26 counts a value's low zero bits, and never finds more than it has.
_NOT_ONE_BIT = {f"is_unsigned_multiple_of_{1 << n}" for n in range(2, 7)}
_LANE_TESTS = {f"{lane}_is_zero": lane for lane in "xyzw"}


class Operand(NamedTuple):
    """Where a variable stands."""

    type: Type
    reader: Callable[[], Name]  # names the instruction that reads it
    swizzle: str = ""  # the lanes that are read, if the variable has others


def instruction_guard(vocabulary: Vocabulary, name: str, instruction: Name) -> Expr:
    if vocabulary.stated(name):
        return Apply(name, (instruction,), instruction.span)
    if name == "is_used_once":
        return Apply("used_once", (instruction,), instruction.span)
    if name in _WRAPS and vocabulary.helper_release(name):
        return Member(instruction, _WRAPS[name], instruction.span)
    return Apply(vocabulary.predicate(name).name, (instruction,), instruction.span)


def variable_guard(
    vocabulary: Vocabulary, name: str, value: Name, operand: Operand
) -> tuple[Expr, bool]:
    """The guard, and whether only a constant can meet it."""
    span, const = value.span, value.const
    value = value._replace(const=False)  # Only a pattern spells the `#`.
    read = Member(value, operand.swizzle, span) if operand.swizzle else value
    if stated := vocabulary.stated(name):
        return Apply(name, (read,), span), stated.kind == "pred"
    if name == "is_not_const":
        return negate(Apply("is_const", (value,), span)), False
    release = vocabulary.helper_release(name)
    lanes = LANE_NAMES[: operand.type.lanes]
    # These two look across lanes, which means nothing where an instruction works lane by lane.
    if name == "is_any_comp_nan" and release and lanes:
        test = vocabulary.predicate("is_nan", name).name
        return join("or", [Apply(test, (Member(value, x, span),), span) for x in lanes], span), True
    if name in _LANE_TESTS and _LANE_TESTS[name] in lanes:
        lane = Member(value, _LANE_TESTS[name], span)
        return Apply(vocabulary.predicate(name).name, (lane,), span), False
    if name in _LANE_TESTS:
        name += "_across_lanes"

    parts = ("is_nonzero_constant",) if const and name == "is_not_const_zero" else _parts(name)
    if not all(vocabulary.declares(part, name) for part in parts):
        parts = (name,)
    guards: list[Expr] = []
    if name in _NOT_ONE_BIT and release == NEWEST:
        guards.append(Operator(">", (Apply("bits", (value,), span), Number("1", span)), span))
    on_constant = False
    for part in parts:
        typed = f"{part}_{operand.type.base}"
        op = vocabulary.predicate(typed if vocabulary.declares(typed, name) else part, name)
        on_constant |= op.kind == "pred"
        guard: Expr = Apply(op.name, (read,), span)
        if part in _WAIVED_BY and release == NEWEST and operand.type.base == "float":
            guard = join("or", [Member(operand.reader(), _WAIVED_BY[part], span), guard], span)
        guards.append(guard)
    return join("and", guards, span), on_constant


def _parts(name: str) -> tuple[str, ...]:
    if name.startswith(f"{_NUMBER}_"):
        return _NUMBER, name.replace(_NUMBER, "is")
    return _PARTS.get(name, (name,))
