"""IEEE 754 by exact arithmetic.

A number is a `Fraction` if it is finite and not zero. The zeros, the infinities and NaN are Python
floats, whose arithmetic on them is IEEE's.
"""

import math
from fractions import Fraction
from functools import lru_cache

FRACTION_BITS = {16: 10, 32: 23}


def sign_bit(size):
    return 1 << size - 1


def infinity(size):
    return sign_bit(size) - (1 << FRACTION_BITS[size])


def quiet_nan(size):
    return infinity(size) | 1 << FRACTION_BITS[size] - 1


def is_nan(bits, size):
    return bits % sign_bit(size) > infinity(size)


def flushed(bits, size):
    return bits & sign_bit(size) if bits & infinity(size) == 0 else bits


def _least_exponent(size):
    """The smallest denormal is two to this power."""
    return 2 - (1 << size - FRACTION_BITS[size] - 2) - FRACTION_BITS[size]


@lru_cache(1 << 17)
def decode(bits, size):
    sign, magnitude = (-1) ** (bits >> size - 1), bits % sign_bit(size)
    if magnitude == 0:
        return sign * 0.0
    if magnitude >= infinity(size):
        return math.nan if is_nan(bits, size) else sign * math.inf
    binade = max((magnitude >> FRACTION_BITS[size]) - 1, 0)
    steps = magnitude - (binade << FRACTION_BITS[size])
    return sign * steps * Fraction(2) ** (binade + _least_exponent(size))


def encode(x, size, toward_zero=False):
    """The bits of a number, rounded once."""
    sign = sign_bit(size) if is_negative(x) else 0
    if isinstance(x, float):
        return quiet_nan(size) if math.isnan(x) else sign | (infinity(size) if x else 0)
    top, bottom = abs(x.numerator) << -_least_exponent(size), x.denominator
    binade = max((top // bottom).bit_length() - 1 - FRACTION_BITS[size], 0)
    step = bottom << binade
    steps, rest = divmod(top, step)
    if not toward_zero and (2 * rest, steps % 2) > (step, 0):
        steps += 1
    return sign | min((binade << FRACTION_BITS[size]) + steps, infinity(size) - toward_zero)


def number(x, zero=0.0):
    """A Python number as one of ours. `zero` gives a zero its sign."""
    if isinstance(x, float) and not math.isfinite(x):
        return x
    return Fraction(x) if x else math.copysign(0.0, zero)


def is_negative(x):
    return math.copysign(1, x) < 0 if isinstance(x, float) else x.numerator < 0


def is_real(x):
    return not isinstance(x, float) or x == 0


def _sign_or_special(x):
    return x if isinstance(x, float) else -1.0 if is_negative(x) else 1.0


def add(x, y):
    if isinstance(x, float) == isinstance(y, float):
        return x + y if isinstance(x, float) else number(x + y)
    special, other = (x, y) if isinstance(x, float) else (y, x)
    return other if special == 0 else special


def multiply(x, y):
    if isinstance(x, float) or isinstance(y, float):
        return _sign_or_special(x) * _sign_or_special(y)
    return x * y


def divide(x, y):
    return multiply(x, math.copysign(math.inf, y) if y == 0 else 1 / y)


def minimum(x, y):
    return min(x, y, key=lambda v: (v != v, v, not is_negative(v)))


def maximum(x, y):
    return -minimum(-x, -y)


def saturate(x):
    return minimum(maximum(x, 0.0), Fraction(1))


def to_whole(direction):
    return lambda x: x if isinstance(x, float) else number(direction(x), zero=_sign_or_special(x))
