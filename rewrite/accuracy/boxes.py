"""Boxes: a range of keys on each of several axes, for many boxes at once.

A key is an unsigned integer that is ordered as the values are.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rewrite.accuracy import ranges as r
from rewrite.accuracy.enclosures import Bits, Span
from rewrite.accuracy.ranges import Range
from rewrite.core.formats import FORMATS
from rewrite.core.vector_float import Array, doubles

U = np.uint64
Indices = NDArray[np.intp]
_DOUBLE_SIGN = U(1 << 63)


class Axis(NamedTuple):
    """The values of an input or a condition, or the real numbers at the scale of a float."""

    bits: int
    is_float: bool = False
    is_real: bool = False  # Its keys are `real_keys`, and neighbouring ranges share an end.

    @property
    def sign(self) -> np.uint64:
        return U(1 << self.bits - 1)

    @property
    def top(self) -> int:
        return (1 << self.bits) - 1

    def patterns(self, keys: Array) -> Array:
        if not self.is_float:
            return keys
        return np.where(keys >= self.sign, keys - self.sign, U(self.top) - keys)

    def keys(self, patterns: Array) -> Array:
        if not self.is_float:
            return patterns
        return np.where(patterns < self.sign, patterns + self.sign, U(self.top) - patterns)

    def numbers(self, keys: Array) -> Any:
        return doubles(self.patterns(keys), self.bits) if self.is_float else keys.astype(float)

    @property
    def landmarks(self) -> list[int]:
        """The first key of each sign, and of each class of float."""
        if self.is_real:
            form = FORMATS[self.bits]
            sizes = np.array(
                [form.least_normal * 2.0**-form.fraction, form.least_normal, form.largest]
            )
            return [*map(int, real_keys(np.concatenate([-sizes[::-1], [0.0], sizes])))]
        sign = int(self.sign)
        if not self.is_float:
            return [sign]
        form = FORMATS[self.bits]
        starts = [1, 1 << form.fraction, form.infinity, form.infinity + 1]
        return sorted([sign, *(sign + n for n in starts), *(sign - n for n in starts)])

    def over(self, lo: Array, hi: Array) -> Bits:
        a, b = self.patterns(lo), self.patterns(hi)
        floats = None
        if self.is_float:
            lowest, highest = U(self.landmarks[0]), U(self.landmarks[-1] - 1)
            ends = (self.numbers(np.clip(end, lowest, highest)) for end in (lo, hi))
            is_nan = (hi < lowest) | (lo > highest)
            first, last = (np.where(is_nan, np.nan, end) for end in ends)
            floats = Range(first, last, (lo < lowest) | (hi > highest))
        span = Span(np.maximum(a, b), (a ^ b) < self.sign, floats)
        return Bits(np.minimum(a, b), lo == hi, span)


def real_keys(values: r.Doubles) -> Array:
    """Powers of two get round keys, on both sides of zero."""
    size: Array = np.abs(values).view(U)
    return np.where(values < 0, _DOUBLE_SIGN - size, _DOUBLE_SIGN + size)


def real_values(keys: Array) -> r.Doubles:
    is_negative = keys < _DOUBLE_SIGN
    size = np.where(is_negative, _DOUBLE_SIGN - keys, keys - _DOUBLE_SIGN).view(np.float64)
    return np.where(is_negative, -size, size)


class Boxes(NamedTuple):
    lo: Array  # a row for each axis, and a column for each box
    hi: Array  # inclusive

    @property
    def size(self) -> int:
        return int(self.lo.shape[1])

    def take(self, which: Any) -> Boxes:
        return Boxes(self.lo[:, which], self.hi[:, which])

    def counts(self, axes: int) -> r.Doubles:
        """How many keys each has on the first so many axes."""
        return ((self.hi[:axes] - self.lo[:axes]).astype(float) + 1).prod(0)

    @staticmethod
    def joined(parts: list[Boxes]) -> Boxes:
        return Boxes(*(np.concatenate(each, 1) for each in zip(*parts, strict=True)))

    def split(self, row: int, axis: Axis, halvings: int) -> tuple[Boxes, Indices]:
        """Parts that cover the boxes, and the box of each.

        A range is cut at its landmarks if it has any, and else at round keys.
        """
        lo, hi = self.lo[row, :, None], self.hi[row, :, None]
        top = (hi - lo) & ~((hi - lo) >> U(1))  # As a double it cannot round up to a power of two.
        shift = np.maximum(np.frexp(top.astype(float))[1] - halvings, 0).astype(U)
        width = max(1 << halvings, len(axis.landmarks))
        starts = ((lo >> shift) + np.arange(1, width + 1, dtype=U)) << shift
        marks = np.array(axis.landmarks + [0] * (width - len(axis.landmarks)), U)
        has_marks = ((marks > lo) & (marks <= hi - U(axis.is_real))).any(1, keepdims=True)
        return self.cut_at(row, np.where(has_marks, marks, starts), axis.is_real)

    def cut_at(self, row: int, starts: Array, is_real: bool = False) -> tuple[Boxes, Indices]:
        """`starts` rise along each row, except for those that are outside the box."""
        lo, hi = self.lo[row, :, None], self.hi[row, :, None]
        is_inside = (starts > lo) & (starts < hi if is_real else starts <= hi)
        is_inside[:, 1:] &= starts[:, 1:] > np.maximum.accumulate(starts * is_inside, 1)[:, :-1]
        owners, columns = np.nonzero(np.hstack([np.ones_like(lo, bool), is_inside]))
        parts = self.take(owners)
        parts.lo[row] = np.hstack([lo, starts])[owners, columns]
        follows = np.flatnonzero(owners[:-1] == owners[1:])
        parts.hi[row, follows] = parts.lo[row, follows + 1] - U(not is_real)
        return parts, owners
