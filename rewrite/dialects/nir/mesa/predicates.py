"""Mesa's predicates as guards. Most are one declaration in `defs/`; the others are spelled here."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rewrite.dialects.nir.mesa import releases
from rewrite.dialects.nir.mesa.conditions import join, negate
from rewrite.dialects.nir.mesa.releases import Meaning
from rewrite.dialects.nir.mesa.vocabulary import Vocabulary
from rewrite.lang.syntax import Apply, Expr, Member, Name, Number, Operator
from rewrite.lang.terms import LANE_NAMES, Op, Type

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
    meaning = vocabulary.meanings.helper(name)
    if name in releases.WRAPS and meaning.release:
        return Member(instruction, releases.WRAPS[name], instruction.span)
    parts = releases.parts(meaning.release, name, "", False) if meaning.release else []
    is_one = len(parts) == 1 and name not in releases.ANY_LANE
    op = (
        vocabulary.declare(parts[0].definition)
        if is_one
        else vocabulary.unknown_helper(name, meaning)
    )
    return Apply(op.name, (instruction,), instruction.span)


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
    base, lanes = operand.type.base, LANE_NAMES[: operand.type.lanes]
    meaning = vocabulary.meanings.helper(name, base, const)
    release = meaning.release
    # These look across lanes, which means nothing where an instruction works lane by lane.
    picked = _LANE_TESTS.get(name, "")
    if meaning.any_lane or (release and name in releases.ANY_LANE):
        picked = lanes or "x"
    reads: list[Expr] = [Member(value, lane, span) for lane in picked] or [read]
    if not {*picked} <= {*lanes}:
        problem = "it is about some lane, and the rule needs it of each" if meaning.text else ""
        name, meaning = name + "_across_lanes" * (not problem), Meaning(problem=problem)

    def licensed(licence: str) -> Expr:
        return Member(operand.reader(), licence, span)

    def holds(op: Op) -> Expr:
        return join("or", [Apply(op.name, (each,), span) for each in reads], span)

    if meaning.text:
        ops = vocabulary.derived(name, meaning)
        ways = [[*map(licensed, needed), holds(ops[test])] for test, needed in meaning.tests]
        guard = join("or", [join("and", way, span) for way in ways], span)
        return guard, ops[meaning.tests[0][0]].kind == "pred"
    if not meaning.release or not (parts := releases.parts(release, name, base, const)):
        return Apply(vocabulary.unknown_helper(name, meaning).name, (read,), span), False
    guards: list[Expr] = []
    if releases.least_bits(release, name) > 1:
        guards.append(Operator(">", (Apply("bits", (value,), span), Number("1", span)), span))
    for definition, waiver in parts:
        guard = holds(vocabulary.declare(definition))
        guards.append(join("or", [licensed(waiver), guard], span) if waiver else guard)
    return join("and", guards, span), any(part.definition.kind == "pred" for part in parts)
