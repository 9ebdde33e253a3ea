"""Helpers for generated matchers. Each module gets a copy of those that it calls."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction

from rewrite.core.softfloat import rounded
from rewrite.emit.protocol import Backend, Value
from rewrite.lang.literals import as_float, encode

Found = list[tuple[int, int]]
Trees = Mapping[str | None, Callable[[Backend, Found, Value], None]]


def _candidates(ir: Backend, root: Value, trees: Trees) -> Found:
    """The (entry, operand order) pairs that pass the cheap tests, in the order to try them."""
    found: Found = []
    tree = trees.get(ir.opcode(root))
    if tree is not None:
        tree(ir, found, root)
        found.sort()
    return found


def _equals(ir: Backend, value: Value, word: int) -> bool:
    lanes = ir.constant(value)
    return lanes.count(word) == len(lanes)


def _has_licence(ir: Backend, value: Value, name: str) -> bool:
    """A backend needs `flag` only if some guard asks for one."""
    return hasattr(ir, "flag") and ir.flag(value, name)


def _is_uniform(ir: Backend, value: Value) -> bool:
    return len(set(ir.constant(value))) == 1


def _constant(ir: Backend, bits: int, lanes: list[int]) -> Value:
    return ir.literal(bits, lanes[0]) if len(set(lanes)) == 1 else ir.vector(bits, lanes)


def _immediate(ir: Backend, bits: int, lanes: list[int], like: Value) -> Value:
    """With as many lanes as `like`."""
    return ir.immediate(bits, lanes * len(ir.lanes(like)) if len(lanes) == 1 else lanes)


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
        if name in ("log2", "log"):
            result = -result
        elif name == "sinh" or (name == "pow" and values[1] % 2 == 1):
            result = math.copysign(result, first)
    return encode(result, bits)
