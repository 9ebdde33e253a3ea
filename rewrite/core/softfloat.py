"""IEEE 754 arithmetic on exact numbers, so that every rounding is visible and can be left out.

A `Number` is a `Fraction` if it is finite and not zero, and else a Python float, which keeps
the sign of zero, the infinities and NaN.
"""

from __future__ import annotations

import math
from fractions import Fraction

from rewrite.core.formats import FORMATS
from rewrite.lang.literals import as_float, encode

Number = Fraction | float

# Irrational results keep this many bits, and one more that says they are inexact.
_ROOT_BITS = 256


def decode(pattern: int, bits: int) -> Number:
    value = as_float(pattern, bits)
    return Fraction(value) if value and math.isfinite(value) else value


def rounded(value: Number, bits: int, direction: str) -> int:
    """The bits of the nearest float in the given direction."""
    if isinstance(value, float):
        return encode(value, bits)
    form = FORMATS[bits]
    top, bottom, negative = abs(value.numerator), value.denominator, value.numerator < 0
    exponent = top.bit_length() - bottom.bit_length()
    if (top << max(-exponent, 0)) < (bottom << max(exponent, 0)):
        exponent -= 1
    exponent = max(exponent, 1 - form.bias)
    shift = form.fraction - exponent
    bottom <<= max(-shift, 0)
    whole, rest = divmod(top << max(shift, 0), bottom)
    away = direction == ("rd" if negative else "ru")
    if direction == "rne":
        whole += 2 * rest + (whole & 1) > bottom
    elif away:
        whole += rest > 0
    # The hidden bit of `whole` adds the last 1 to the exponent field, and so does a carry.
    magnitude = ((exponent + form.bias - 1) << form.fraction) + whole
    largest = form.infinity if away or direction == "rne" else form.infinity - 1
    return min(magnitude, largest) | (form.sign if negative else 0)


def _stand_in(value: Number) -> float:
    """A float that behaves as the value does next to a zero, an infinity or a NaN."""
    return value if isinstance(value, float) else 1.0 if value > 0 else -1.0


def is_negative(value: Number) -> bool:
    return value == value and math.copysign(1.0, _stand_in(value)) < 0


def magnitude(value: Number) -> Number:
    return -value if is_negative(value) else value


def add(a: Number, b: Number, direction: str) -> Number:
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return a + b or (-0.0 if direction == "rd" else 0.0)
    if a == 0 and b == 0:
        return -(-a + -b) if direction == "rd" else a + b
    return b if a == 0 else a if b == 0 else _stand_in(a) + _stand_in(b)


def multiply(a: Number, b: Number) -> Number:
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return a * b
    return _stand_in(a) * _stand_in(b)


def divide(a: Number, b: Number) -> Number:
    if isinstance(b, Fraction):
        return multiply(a, 1 / b)
    return multiply(a, math.copysign(math.inf, b) if b == 0 else 1.0 / b)


def square_root(a: Number) -> Number:
    if a < 0:
        return math.nan
    if isinstance(a, float):
        return a
    scaled = a.numerator * a.denominator << 2 * _ROOT_BITS
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root * root != scaled), a.denominator << _ROOT_BITS + 1)


def to_integral(a: Number, direction: str) -> Number:
    if isinstance(a, float):
        return a
    if direction == "rne":
        whole = round(a)
    else:
        whole = (
            math.floor(a) if direction == "rd" or (direction == "rtz" and a > 0) else math.ceil(a)
        )
    return Fraction(whole) or (-0.0 if a < 0 else 0.0)


def minimum(a: Number, b: Number) -> Number:
    if a != a or b != b:
        return b if a != a else a
    return a if a < b or (a == b and is_negative(a)) else b


def maximum(a: Number, b: Number) -> Number:
    return -minimum(-a, -b)


def flushed(a: Number, bits: int) -> Number:
    denormal = magnitude(a) < 2.0 ** (1 - FORMATS[bits].bias)
    return (-0.0 if is_negative(a) else 0.0) if denormal else a


def to_integer(value: Number, bits: int, signed: bool) -> int:
    if isinstance(value, float) and not math.isfinite(value):
        return 0
    lowest = -(1 << (bits - 1)) if signed else 0
    return int(value) % (1 << bits) if lowest <= int(value) < lowest + (1 << bits) else 0
