"""Float primitives on numpy arrays of bits.

numpy only rounds to nearest. So each operation gives the nearest double together with the sign of
what was lost, which is enough to round the exact result to any size, in any direction.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewrite.core import scalar
from rewrite.core.primitives import FORMATS, READS_FLOAT, TRANSCENDENTAL, UnknownPrimitive
from rewrite.core.transcendental import Doubles, transcendental

Array = NDArray[np.uint64]

_U = np.uint64
_FLOAT: dict[int, Any] = {16: np.float16, 32: np.float32, 64: np.float64}
_UNSIGNED: dict[int, Any] = {16: np.uint16, 32: np.uint32, 64: np.uint64}
_INTEGRAL = {"rne": np.rint, "rtz": np.trunc, "ru": np.ceil, "rd": np.floor}
_TESTS: dict[str, Callable[..., Any]] = {
    "ieee_lt": np.less,
    "ieee_le": np.less_equal,
    "ieee_eq": np.equal,
    "ieee_is_nan": np.isnan,
    "ieee_is_negative": lambda a: np.signbit(a) & (a == a),
}
_NEAREST: dict[str, Callable[..., Doubles]] = {
    "ieee_add": np.add,
    "ieee_mul": np.multiply,
    "ieee_div": np.divide,
    "ieee_sqrt": np.sqrt,
    "ieee_convert": np.positive,
}


def signed(a: Array, bits: int) -> NDArray[np.int64]:
    return (a << _U(64 - bits)).view(np.int64) >> np.int64(64 - bits)


def doubles(a: Array, bits: int) -> Doubles:
    result: Doubles = a.astype(_UNSIGNED[bits], copy=False).view(_FLOAT[bits])
    return result.astype(np.float64, copy=False)


def nearest(a: Doubles, bits: int) -> Array:
    result: Array = a.astype(_FLOAT[bits], copy=False).view(_UNSIGNED[bits])
    return result.astype(_U, copy=False)


def is_nan(a: Array, bits: int) -> NDArray[np.bool_]:
    form = FORMATS[bits]
    return a & _U(form.sign - 1) > _U(form.infinity)


def run(op: str, bits: int, source_bits: int, args: list[Array], direction: str) -> Array:
    a = args[0]
    if op in ("ieee_from_int", "ieee_from_uint"):
        return _from_integer(a, source_bits, op == "ieee_from_int", bits, direction)
    if op not in READS_FLOAT and op != "to_bits":
        raise UnknownPrimitive(op)
    form = FORMATS[source_bits]
    match op:
        case "to_bits":
            return np.where(is_nan(a, bits), args[1], a)
        case "flush":
            return np.where(a & _U(form.infinity), a, a & _U(form.sign))
        case "ieee_neg":
            return a ^ _U(form.sign)
        case "ieee_abs":
            return a & _U(form.sign - 1)
        case "roughly":
            return a
    values = [doubles(arg, source_bits) for arg in args]
    x = values[0]
    if op in _TESTS:
        return np.asarray(_TESTS[op](*values), _U)
    if op in ("ieee_min", "ieee_max"):
        y, b = values[1], args[1]
        first, tie = (x < y, a | b) if op == "ieee_min" else (x > y, a & b)
        return np.where(x == y, tie, np.where(first | (y != y), a, b))
    if op == "ieee_round":
        return nearest(_INTEGRAL[direction](x), bits)
    if op in ("ieee_to_int", "ieee_to_uint"):
        whole, lowest = np.trunc(x), -(2.0 ** (bits - 1)) if op == "ieee_to_int" else 0.0
        whole = np.where((whole >= lowest) & (whole < lowest + 2.0**bits), whole, 0.0)
        size = np.abs(whole).astype(_U)
        return np.where(whole < 0, -size, size) & _U((1 << bits) - 1)
    if op in TRANSCENDENTAL:
        return nearest(transcendental(op, *values), bits)
    # A double is wide enough that rounding these twice to nearest is the same as once.
    if direction == "rne" and op in _NEAREST:
        return nearest(_NEAREST[op](*values), bits)
    high, low = _with_error(op, values, direction)
    result = _round(high, low, bits, direction)
    if source_bits == 64 and op != "ieee_convert":
        _redo_extremes(op, args, values, direction, result)
    return result


def _two_sum(a: Doubles, b: Doubles) -> tuple[Doubles, Doubles]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _two_product(a: Doubles, b: Doubles) -> tuple[Doubles, Doubles]:
    def split(x: Doubles) -> tuple[Doubles, Doubles]:
        scaled = x * (2.0**27 + 1)
        upper = scaled - (scaled - x)
        return upper, x - upper

    (a1, a0), (b1, b0), product = split(a), split(b), a * b
    return product, a0 * b0 - (((product - a1 * b1) - a0 * b1) - a1 * b0)


def _with_error(op: str, values: list[Doubles], direction: str) -> tuple[Doubles, Doubles]:
    """The nearest double, and a number with the sign of the exact result minus that."""
    x = values[0]
    if op == "ieee_convert":
        return x, np.zeros_like(x)
    if op == "ieee_mul":
        return _two_product(x, values[1])
    if op in ("ieee_div", "ieee_sqrt"):
        high = _NEAREST[op](*values)
        divisor = values[1] if op == "ieee_div" else high
        back, lost = _two_product(high, divisor)
        return high, ((x - back) - lost) * np.sign(divisor)
    if op == "ieee_add":
        first, second = x, values[1]
        high, low = _two_sum(first, second)
    elif op == "ieee_fma":
        (first, lost), second = _two_product(x, values[1]), values[2]
        total, small = _two_sum(first, second)
        # Boldo and Melquiond: with the small parts' sum rounded to odd, one more sum is exact.
        rest = _to_odd(*_two_sum(small, lost))
        high, low = _two_sum(total, rest)
        plain = ~np.isfinite(rest) | (rest == 0)
        high, low = np.where(plain, total, high), np.where(plain, 0.0, low)
    else:
        raise UnknownPrimitive(op)
    if direction == "rd":  # An exact zero is negative, unless both addends are +0.
        high = np.where(high == 0, -(-first - second), high)
    return high, low


def _to_odd(high: Doubles, low: Doubles) -> Doubles:
    move = (np.abs(low) > 0) & (high.view(_U) & _U(1) == 0) & np.isfinite(high)
    return np.where(move, np.nextafter(high, np.copysign(np.inf, low)), high)


def _round(high: Doubles, low: Doubles, bits: int, direction: str) -> Array:
    if direction == "rne":
        return nearest(high if bits == 64 else _to_odd(high, low), bits)
    result = nearest(high, bits)
    got = doubles(result, bits)
    short = np.where(got == high, np.where(np.isfinite(high), low, 0.0), high - got)
    negative = np.signbit(high)
    outward = np.where(negative, -short, short)  # positive if the exact result is further from 0
    away = np.zeros_like(negative) if direction == "rtz" else negative == (direction == "rd")
    return result + (away & (outward > 0)).astype(_U) - (~away & (outward < 0)).astype(_U)


def _redo_extremes(
    op: str, args: list[Array], values: list[Doubles], direction: str, result: Array
) -> None:
    """The error terms of doubles overflow or vanish near the ends of their range."""
    extreme = np.zeros(len(result), bool)
    for value in values:
        size = np.abs(value)
        if op == "ieee_add":
            extreme |= (size > 2.0**1020) & (size < np.inf)
        else:
            extreme |= ((size > 2.0**400) & (size < np.inf)) | ((size < 2.0**-400) & (size > 0))
    if op != "ieee_fma":  # With a zero or special operand, there is nothing to round.
        for value in values:
            extreme &= np.isfinite(value) & (value != 0)
    where = np.flatnonzero(extreme)
    columns = [np.broadcast_to(arg, result.shape)[where].tolist() for arg in args]
    redone = [scalar.run(op, 64, 64, row, direction) for row in zip(*columns, strict=True)]
    result[where] = np.array(redone, _U)


def _from_integer(a: Array, source_bits: int, is_signed: bool, bits: int, direction: str) -> Array:
    upper = signed(a, source_bits) >> np.int64(32) if is_signed else a >> _U(32)
    whole = signed(a, source_bits).view(_U) if is_signed else a
    lower = (whole & _U(0xFFFFFFFF)).astype(np.float64)
    return _round(*_two_sum(upper.astype(np.float64) * 2.0**32, lower), bits, direction)
