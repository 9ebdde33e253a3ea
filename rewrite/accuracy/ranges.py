"""Interval arithmetic on doubles, for many intervals at once.

Every result encloses the exact one: ends are rounded outward, and an infinite end means that there
is none. The code has no branches on values, so it runs on numpy arrays and on `jit.trace`'s.
"""

from __future__ import annotations

import sys
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from rewrite.core.formats import FORMATS

Doubles = Any  # an array, a scalar, or a traced value
Mask = Any

YES, NO = np.True_, np.False_
INF = np.float64(np.inf)
LARGEST = sys.float_info.max
LEAST = 5e-324
_EXPONENT = 0x7FF << 52


class Range(NamedTuple):
    """If the value can only be NaN, so are both ends."""

    lo: Doubles
    hi: Doubles
    nan: Mask = NO  # It may be NaN.
    known: Mask = NO  # It is just `lo`, with that sign if it is a zero.

    @property
    def is_point(self) -> bool:
        """That shows without a look at the values."""
        return self.lo is self.hi

    @property
    def most(self) -> Doubles:
        """The largest magnitude."""
        return abs(self.lo) if self.is_point else np.maximum(-self.lo, self.hi)

    @property
    def least(self) -> Doubles:
        """The smallest magnitude."""
        return abs(self.lo) if self.is_point else np.maximum(np.maximum(self.lo, -self.hi), 0.0)

    @property
    def has_zero(self) -> Mask:
        return (self.lo <= 0) & (self.hi >= 0)

    @property
    def middle(self) -> Doubles:
        return np.minimum(np.maximum(self.lo / 2 + self.hi / 2, self.lo), self.hi)


def point(value: Doubles) -> Range:
    value = np.float64(value) if isinstance(value, float) else value
    return Range(value, value)


EVERYTHING = Range(-INF, INF, YES)
ZERO, ONE = point(0.0), point(1.0)


def up(x: Doubles) -> Doubles:
    """Above every number that rounds to x."""
    x = np.maximum(x, -LARGEST)
    return x + (abs(x) * 2.0**-52 + LEAST)


def down(x: Doubles) -> Doubles:
    x = np.minimum(x, LARGEST)
    return x - (abs(x) * 2.0**-52 + LEAST)


def sum_up(a: Doubles, b: Doubles) -> Doubles:
    """An exact sum stays exact, so that an error of just half an ulp can be proved."""
    total = a + b
    part = total - a
    return np.where((a - (total - part)) + (b - part) <= 0, total, up(total))


def product_up(a: Doubles, b: Doubles) -> Doubles:
    """Of two numbers that are not negative. Zero times no bound is zero."""
    return np.where((a == 0) | (b == 0), 0.0, up(a * b))


def quotient_up(a: Doubles, b: Doubles) -> Doubles:
    return np.where(a == 0, 0.0, np.where(b > 0, up(a / b), INF))


def negate(a: Range) -> Range:
    hi = -a.lo
    return Range(hi if a.is_point else -a.hi, hi, a.nan, a.known)


def absolute(a: Range) -> Range:
    hi = abs(a.most)
    return Range(hi if a.is_point else abs(a.least), hi, a.nan, a.known)


def add(a: Range, b: Range) -> Range:
    return Range(-sum_up(-a.lo, -b.lo), sum_up(a.hi, b.hi))


def subtract(a: Range, b: Range) -> Range:
    return add(a, negate(b))


def ends(a: Range) -> tuple[Doubles, ...]:
    return (a.lo,) if a.is_point else (a.lo, a.hi)


def _outward(corners: list[Doubles], is_zero: Mask, one_sign: Mask) -> Range:
    """A corner that is NaN, such as 0 times no bound, is covered by the others."""
    lo, hi = down(reduce(np.fmin, corners)), up(reduce(np.fmax, corners))
    positive, negative = one_sign
    lo = np.where(positive, np.maximum(lo, 0.0), lo)
    hi = np.where(negative, np.minimum(hi, 0.0), hi)
    return Range(np.where(is_zero, 0.0, lo), np.where(is_zero, 0.0, hi))


def _signs(a: Range, b: Range) -> tuple[Mask, Mask]:
    """Where a product is surely not negative, and where surely not positive."""
    a_up, a_down, b_up, b_down = a.lo >= 0, a.hi <= 0, b.lo >= 0, b.hi <= 0
    return (a_up & b_up) | (a_down & b_down), (a_up & b_down) | (a_down & b_up)


def multiply(a: Range, b: Range) -> Range:
    corners = [x * y for x in ends(a) for y in ends(b)]
    signs = (YES, NO) if a is b else _signs(a, b)
    return _outward(corners, (a.most == 0) | (b.most == 0), signs)


def divide(a: Range, b: Range) -> Range:
    """Of the quotients that exist: a divisor of zero is left out."""
    lo, hi = np.where(b.lo == 0, 0.0, b.lo), np.where(b.hi == 0, -0.0, b.hi)
    corners = [x / y for x in ends(a) for y in ((b.lo,) if b.is_point else (lo, hi))]
    quotient = _outward(corners, a.most == 0, _signs(a, b))
    is_open = b.lo == 0 if b.is_point else ((b.lo < 0) & (b.hi > 0)) | (b.most == 0)
    return select(is_open, Range(-INF, INF), quotient)


def square_root(a: Range) -> Range:
    lo, hi = np.sqrt(np.maximum(a.lo, 0.0)), np.sqrt(np.maximum(a.hi, 0.0))
    return Range(np.maximum(down(lo), 0.0), np.where(hi == 0, 0.0, up(hi)))


def minimum(a: Range, b: Range) -> Range:
    """It skips a NaN."""
    hi = np.fmin(np.where(a.nan, INF, a.hi), np.where(b.nan, INF, b.hi))
    return Range(np.fmin(a.lo, b.lo), np.fmin(hi, np.fmax(a.hi, b.hi)), a.nan & b.nan)


def maximum(a: Range, b: Range) -> Range:
    return negate(minimum(negate(a), negate(b)))


def hull(a: Range, b: Range) -> Range:
    return Range(np.fmin(a.lo, b.lo), np.fmax(a.hi, b.hi), a.nan | b.nan)


def select(condition: Mask, a: Range, b: Range) -> Range:
    lo = np.where(condition, a.lo, b.lo)
    hi = lo if a.is_point and b.is_point else np.where(condition, a.hi, b.hi)
    return Range(lo, hi, either(condition, a.nan, b.nan), either(condition, a.known, b.known))


def either(condition: Mask, a: Mask, b: Mask) -> Mask:
    return a if a is b else (condition & a) | (~condition & b)


def power_below(x: Doubles) -> Doubles:
    """The largest power of two that a normal double is not below."""
    x = np.asarray(x) if isinstance(x, float) else x
    return (x.view(np.int64) & _EXPONENT).view(np.float64)


def ulp(size: Doubles, bits: int) -> Doubles:
    """`spec.tolerance.ulp` of a magnitude."""
    form = FORMATS[bits]
    size = np.minimum(np.maximum(size, 2 * form.least_normal), form.largest)
    return power_below(size * (1 - 2.0**-53)) * 2.0**-form.fraction
