"""Helpers for generated matchers. Each module gets a copy of those that it calls."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from rewrite.core.softfloat import rounded
from rewrite.emit.protocol import Backend, Value
from rewrite.lang.literals import as_float, encode

Found = list[tuple[int, int]]
Trees = Mapping[str | None, Callable[[Backend, Value, Found], None]]


def _candidates(ir: Backend, root: Value, trees: Trees) -> Found:
    """The (entry, operand order) pairs that pass the cheap tests, in the order to try them."""
    found: Found = []
    tree = trees.get(ir.opcode(root))
    if tree is not None:
        tree(ir, root, found)
        found.sort()
    return found


def _ways(ir: Backend, value: Value) -> tuple[int, ...]:
    return (0,) if ir.same(ir.operand(value, 0), ir.operand(value, 1)) else (0, 1)


def _is_int(ir: Backend, value: Value, number: int) -> bool:
    lanes = ir.constant(value)
    return lanes.count(number & ((1 << ir.bits(value)) - 1)) == len(lanes)


def _is_float(ir: Backend, value: Value, number: float) -> bool:
    bits = ir.bits(value)
    return bits >= 16 and _is_int(ir, value, encode(number, bits))


def _inf_unless_nnan(ir: Backend, *matched: Value) -> tuple[str, ...]:
    """A backend needs `flag` only if some guard asks for one."""
    has_nnan = hasattr(ir, "flag") and all(ir.flag(value, "nnan") for value in matched)
    return () if has_nnan else ("preserve_inf",)


def _width(ir: Backend, value: Value) -> int:
    """How many lanes the value's definition has."""
    return len(ir.lanes(ir.whole(value)))


def _every_lane(
    ir: Backend, formula: Callable[..., int], context: Sequence[object], *constants: Value
) -> bool:
    if not constants:
        return bool(formula(*context))
    lanes = zip(*map(ir.constant, constants), strict=True)
    return all(formula(*context, *lane) for lane in lanes)


def _each_lane(
    ir: Backend,
    like: Value | None,
    formula: Callable[..., int],
    context: Sequence[object],
    *constants: Value,
) -> list[int]:
    """The formula's value in each lane of `like`, or in one lane."""
    lanes = [ir.constant(constant) for constant in constants]
    count = 1 if like is None else len(ir.lanes(like))
    return [int(formula(*context, *(each[i] for each in lanes))) for i in range(count)]


def _from_integer(number: int, bits: int, direction: str) -> int:
    return rounded(Fraction(number) or 0.0, bits, direction)


def _transcendental(name: str, bits: int, *operands: int, turns: bool = False) -> int:
    """Computed in 64 bits. Where C gives an infinity or a NaN, `math` raises."""
    values = [as_float(operand, bits) for operand in operands]
    first = values[0]
    try:
        if turns:
            values = [math.fmod(first, 1.0) * math.tau]
        result = getattr(math, name)(*values)
    except (ValueError, OverflowError) as problem:
        result = math.inf if first == 0 or isinstance(problem, OverflowError) else math.nan
        if name == "log2":
            result = -result
        elif name == "pow" and values[1] % 2 == 1:
            result = math.copysign(result, first)
    return encode(result, bits)
