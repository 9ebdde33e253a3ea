"""Enclosures of the transcendental functions, in plain arithmetic on doubles.

No maths library is trusted. Each function reduces its operand without cancellation, and sums a
Taylor series until the rest is below 2^-52 of the result. That is at most 50 operations, each off
by 2^-53, and no step magnifies a relative error more than four times. So the result is within
`RELATIVE_ERROR` of the true value. The tests compare it with Arb's.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from rewrite.accuracy import ranges as r
from rewrite.accuracy.ranges import INF, ONE, Doubles, Mask, Range
from rewrite.jit.trace import multiply_add

RELATIVE_ERROR = 2.0**-44
_HUGE, _TINY = 2.0**1000, 2.0**-1000  # Beyond these, a step may overflow or underflow.
_LARGEST_ANGLE = 2.0**20

_LN2 = Fraction("0.693147180559945309417232121458176568075500134360255")
_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687553")
_WHOLE = 1.5 * 2.0**52  # A whole number that is added to this lands in its low bits.


def _pieces(value: Fraction, count: int) -> list[float]:
    """Doubles that add up to it. All but the last have 32 bits, so small multiples are exact."""
    pieces = [float(Fraction(round(value * 2**31), 2**31))] if count > 1 else []
    for place in range(2, count):
        scale = 2 ** (32 * place - 1)
        pieces.append(float(Fraction(round((value - sum(map(Fraction, pieces))) * scale), scale)))
    return [*pieces, float(value - sum(map(Fraction, pieces)))]


def _reduced(x: Doubles, period: Fraction, pieces: int) -> tuple[Doubles, Doubles]:
    """The nearest multiple of the period, and what is left."""
    count = np.rint(x * float(1 / period))
    for piece in _pieces(period, pieces):
        x = x - count * piece
    return count, x


def _horner(x: Doubles, coefficients: Sequence[float]) -> Doubles:
    """The even and the odd powers are summed apart, so that the processor can overlap them."""
    square, totals = x * x, []
    for half in (coefficients[::2], coefficients[1::2]):
        total: Doubles = half[-1]
        for coefficient in half[-2::-1]:
            total = multiply_add(total, square, coefficient)
        totals.append(total)
    return multiply_add(totals[1], x, totals[0])


def _clip(x: Doubles, lo: float, hi: float) -> Doubles:
    return np.minimum(np.maximum(x, lo), hi)


def _small_expm1(x: Doubles) -> Doubles:
    return x * _horner(x, [1 / math.factorial(n) for n in range(1, 14)])


def _scaled(x: Doubles, exponent: Doubles) -> Doubles:
    """Past the exponents of normal doubles it is still beyond `_HUGE`, or within `_TINY`."""
    biased = np.add(_clip(exponent, -1010.0, 1010.0), _WHOLE + 1023)
    return x * (biased.view(np.int64) << 52).view(np.float64)


def exp2(x: Doubles) -> Doubles:
    x = _clip(x, -1100.0, 1100.0)
    whole = np.rint(x)
    return _scaled(1 + _small_expm1((x - whole) * float(_LN2)), whole)


def exp(x: Doubles) -> Doubles:
    whole, rest = _reduced(_clip(x, -800.0, 800.0), _LN2, 2)
    return _scaled(1 + _small_expm1(rest), whole)


def _expm1(x: Doubles) -> Doubles:
    whole, rest = _reduced(_clip(x, -800.0, 800.0), _LN2, 2)
    small = _small_expm1(rest)
    return np.where(whole == 0, small, _scaled(1 + small, whole) - 1)


def sinh(x: Doubles) -> Doubles:
    t = _expm1(abs(x))
    return np.copysign((t + t / (t + 1)) / 2, x)


def cosh(x: Doubles) -> Doubles:
    t = exp(abs(x))
    return (t + 1 / t) / 2


def tanh(x: Doubles) -> Doubles:
    t = _expm1(2 * abs(x))
    return np.copysign(t / (t + 2), x)


def log2(x: Doubles) -> Doubles:
    is_small = x < 1
    scaled = x * np.where(is_small, 2.0**64, 2.0**-64)
    power = r.power_below(scaled * math.sqrt(2))
    biased = ((power.view(np.int64) >> 52) | 0x433 << 52).view(np.float64) - 2.0**52
    s = (scaled - power) / (scaled + power)
    series = s * _horner(s * s, [float(2 / _LN2 / n) for n in range(1, 23, 2)])
    result = (biased - np.where(is_small, 1023.0 + 64, 1023.0 - 64)) + series
    return np.where(x <= 0, -INF, np.where(x == INF, INF, result))


def log(x: Doubles) -> Doubles:
    return log2(x) * float(_LN2)


def _sine(x: Doubles, quarters: float) -> Doubles:
    count, x = _reduced(x, _HALF_PI, 3)
    count = count + quarters
    quadrant, square = count - 4 * np.floor(count / 4), x * x
    odd = x * _horner(square, [(-1) ** n / math.factorial(2 * n + 1) for n in range(8)])
    even = _horner(square, [(-1) ** n / math.factorial(2 * n) for n in range(9)])
    size = np.where((quadrant == 1) | (quadrant == 3), even, odd)
    return np.where(quadrant >= 2, -size, size)


def atan(x: Doubles) -> Doubles:
    size = np.minimum(abs(x), _HUGE)
    is_low, is_high = size <= math.sqrt(2) - 1, size > math.sqrt(2) + 1
    top = np.where(is_low, size, np.where(is_high, -1.0, size - 1))
    t = top / np.where(is_low, 1.0, np.where(is_high, size, size + 1))
    series = t * _horner(t * t, [(-1) ** n / (2 * n + 1) for n in range(19)])
    start = np.where(is_low, 0.0, np.where(is_high, math.pi / 2, math.pi / 4))
    return np.copysign(start + series, x)


def asin(x: Doubles) -> Doubles:
    x = _clip(x, -1.0, 1.0)
    return atan(x / np.sqrt((1 - x) * (1 + x)))


def acos(x: Doubles) -> Doubles:
    x = _clip(x, -1.0, 1.0)
    return 2 * atan(np.sqrt((1 - x) / (1 + x)))


def _around(lo: Doubles, hi: Doubles, slack: Doubles = _TINY) -> Range:
    below, above = (
        multiply_add(np.minimum(abs(x), _HUGE), RELATIVE_ERROR, slack) for x in (lo, hi)
    )
    return Range(lo - below, hi + above)


def _unbounded(a: Range) -> Range:
    """A result that is huge may stand for any that is larger."""
    return Range(np.minimum(a.lo, _HUGE / 2), np.where(a.hi > _HUGE, INF, a.hi))


def _rising(function: Callable[[Doubles], Doubles], a: Range, root: float | None) -> Range:
    """Beside the function's root, the sign is certain."""
    lo = function(a.lo)
    found = _around(lo, lo if a.is_point else function(a.hi))
    if root is None:
        return found
    return _cut(found, a.lo >= root, a.hi <= root, 0.0)


def _cut(a: Range, is_above: Mask, is_below: Mask, value: float) -> Range:
    lo = np.where(is_above, np.maximum(a.lo, value), a.lo)
    return Range(lo, np.where(is_below, np.minimum(a.hi, value), a.hi))


def _exponential(function: Callable[[Doubles], Doubles], a: Range) -> Range:
    lo, hi = _cut(_unbounded(_rising(function, a, None)), a.lo >= 0, a.hi <= 0, 1.0)[:2]
    return Range(np.maximum(lo, 0.0), hi)


def _within_one(a: Range) -> Range:
    return Range(np.maximum(a.lo, -1.0), np.minimum(a.hi, 1.0))


def _wave(a: Range, quarters: float) -> Range:
    values = [_sine(end, quarters) for end in r.ends(a)]
    # The three pieces of the period leave out less than this share of the angle.
    slack = a.most * 2.0**-108 + _TINY
    found = _around(np.minimum(values[0], values[-1]), np.maximum(values[0], values[-1]), slack)
    is_unknown = ~(a.most <= _LARGEST_ANGLE)

    def passes(turn: float) -> Mask:
        first, last = (end / math.tau + (quarters / 4 - turn) for end in (a.lo, a.hi))
        return r.NO if a.is_point else np.floor(last + 2.0**-28) >= first - 2.0**-28

    lo = np.where(is_unknown | passes(0.75), -1.0, found.lo)
    return _within_one(Range(lo, np.where(is_unknown | passes(0.25), 1.0, found.hi)))


ENCLOSURES: dict[str, Callable[[Range], Range]] = {
    "ieee_sqrt": r.square_root,
    "ieee_exp2": lambda a: _exponential(exp2, a),
    "ieee_exp": lambda a: _exponential(exp, a),
    "ieee_log2": lambda a: _rising(log2, a, 1.0),
    "ieee_log": lambda a: _rising(log, a, 1.0),
    "ieee_sin": lambda a: _cut(
        _wave(a, 0.0), (a.lo >= 0) & (a.hi < 3), (a.hi <= 0) & (a.lo > -3), 0
    ),
    "ieee_cos": lambda a: _wave(a, 1.0),
    "ieee_asin": lambda a: _rising(asin, a, 0.0),
    "ieee_acos": lambda a: r.negate(_rising(lambda x: -acos(x), a, 1.0)),
    "ieee_atan": lambda a: _rising(atan, a, 0.0),
    "ieee_sinh": lambda a: r.negate(_unbounded(r.negate(_unbounded(_rising(sinh, a, 0.0))))),
    "ieee_cosh": lambda a: _exponential(cosh, r.absolute(a)),
    "ieee_tanh": lambda a: _within_one(_rising(tanh, a, 0.0)),
}

_LN2_RANGE = Range(r.down(float(_LN2)), r.up(float(_LN2)))


def _arcsine_slope(a: Range) -> Range:
    return r.divide(ONE, r.square_root(r.subtract(ONE, r.multiply(a, a))))


def _inverse_square(a: Range) -> Range:
    return r.divide(ONE, r.multiply(a, a))


SLOPES: dict[str, Callable[[Range], Range]] = {
    "ieee_sqrt": lambda a: r.divide(r.point(0.5), r.square_root(a)),
    "ieee_exp2": lambda a: r.multiply(_LN2_RANGE, ENCLOSURES["ieee_exp2"](a)),
    "ieee_exp": ENCLOSURES["ieee_exp"],
    "ieee_log2": lambda a: r.divide(ONE, r.multiply(_LN2_RANGE, a)),
    "ieee_log": lambda a: r.divide(ONE, a),
    "ieee_sin": ENCLOSURES["ieee_cos"],
    "ieee_cos": lambda a: r.negate(ENCLOSURES["ieee_sin"](a)),
    "ieee_asin": _arcsine_slope,
    "ieee_acos": lambda a: r.negate(_arcsine_slope(a)),
    "ieee_atan": lambda a: r.divide(ONE, r.add(ONE, r.multiply(a, a))),
    "ieee_sinh": ENCLOSURES["ieee_cosh"],
    "ieee_cosh": ENCLOSURES["ieee_sinh"],
    "ieee_tanh": lambda a: _inverse_square(ENCLOSURES["ieee_cosh"](a)),
}


def is_defined(op: str, a: Range, b: Range) -> Mask:
    """Whether the operation has a real value at all of these operands; `b` is the last."""
    if op == "ieee_div":
        return (b.lo > 0) | (b.hi < 0)
    if op in ("ieee_sqrt", "ieee_log2", "ieee_log"):
        return a.lo >= 0 if op == "ieee_sqrt" else a.lo > 0
    return a.most <= 1 if op in ("ieee_asin", "ieee_acos") else r.YES
