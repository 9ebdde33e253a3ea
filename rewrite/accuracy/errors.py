"""Bounds on the distance from an ideal value, and what one operation makes of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rewrite.accuracy import elementary
from rewrite.accuracy import ranges as r
from rewrite.accuracy.ranges import (
    INF,
    NO,
    Doubles,
    Mask,
    Range,
    product_up,
    quotient_up,
    sum_up,
)
from rewrite.core.graph import Node


class Error(NamedTuple):
    """Both bound the distance from the ideal value. If one is finite, that value is defined."""

    absolute: Doubles
    relative: Doubles  # as a share of the ideal value

    def only(self, where: Mask) -> Error:
        return Error(*(np.where(where & (each >= 0), each, INF) for each in self))


NO_ERROR = Error(np.float64(0), np.float64(0))


def compound(a: Doubles, b: Doubles) -> Doubles:
    """Two relative errors, one after the other."""
    return sum_up(sum_up(a, b), product_up(a, b))


def larger(take_first: Mask, take_second: Mask, a: Error, b: Error) -> Error:
    pairs = zip(a, b, strict=True)
    return Error(
        *(np.maximum(np.where(take_first, x, 0), np.where(take_second, y, 0)) for x, y in pairs)
    )


class Operand(NamedTuple):
    computed: Range
    ideal: Range
    error: Error

    @property
    def between(self) -> Range:
        return r.hull(self.computed, self.ideal)


def carried(op: str, a: Operand, b: Operand, result: Range) -> Error:
    """What an exact operation makes of its operands' errors. `b` is the last operand."""
    (a_absolute, a_relative), (b_absolute, b_relative) = a.error, b.error
    if op == "ieee_add":
        one_sign = ((a.ideal.lo >= 0) & (b.ideal.lo >= 0)) | ((a.ideal.hi <= 0) & (b.ideal.hi <= 0))
        relative = np.minimum(
            np.maximum(a_relative, b_relative),
            np.minimum(
                sum_up(a_relative, quotient_up(b_absolute, result.least)),
                sum_up(b_relative, quotient_up(a_absolute, result.least)),
            ),
        )
        return Error(sum_up(a_absolute, b_absolute), np.where(one_sign, relative, INF))
    if op == "ieee_mul":
        parts = product_up(a.computed.most, b_absolute), product_up(b.ideal.most, a_absolute)
        return Error(sum_up(*parts), compound(a_relative, b_relative))
    if op == "ieee_div":
        top = sum_up(a_absolute, product_up(result.most, b_absolute))
        relative = quotient_up(sum_up(a_relative, b_relative), r.down(1 - b_relative))
        return Error(quotient_up(top, b.computed.least), relative)
    span = a.between
    absolute = product_up(elementary.SLOPES[op](span).most, a_absolute)
    absolute = np.where(elementary.is_defined(op, span, span), absolute, INF)
    relative = INF
    if op == "ieee_sqrt":
        relative = np.where(a_relative <= 1, quotient_up(a_relative, r.down(2 - a_relative)), INF)
    elif op in ("ieee_exp2", "ieee_exp"):  # e^d - 1 is at most d times the slope at d.
        relative = product_up(elementary.SLOPES[op](r.point(a_absolute)).hi, a_absolute)
    elif op in ("ieee_log2", "ieee_log"):
        nearest = r.point(np.maximum(r.down(1 - a_relative), 0.0))
        absolute = np.fmin(absolute, product_up(elementary.SLOPES[op](nearest).hi, a_relative))
    return Error(absolute, relative)


def tightened(error: Error, ideal: Range) -> Error:
    absolute = np.fmin(
        error.absolute, np.where(error.relative < INF, product_up(error.relative, ideal.most), INF)
    )
    return Error(absolute, np.fmin(error.relative, quotient_up(error.absolute, ideal.least)))


def is_exact(node: Node, args: list[Range], is_normal: Mask) -> Mask:
    """Where the result needs no rounding, unless it overflows."""
    op, a, b = node.op, args[0], args[-1]

    def is_power(x: Range) -> Mask:
        return (x.lo == x.hi) & (r.power_below(x.most) == x.most)

    if op == "ieee_convert":
        return np.bool_(node.args[0].bits <= node.bits)
    if op == "ieee_mul":
        scales = [is_power(x) & (is_normal | (x.most >= 1)) for x in (a, b)]
        return scales[0] | scales[1]
    if op == "ieee_div":
        return is_power(b) & (is_normal | (b.most <= 1))
    if op != "ieee_add":
        return NO
    # Sterbenz: floats within a factor of two of each other subtract exactly.
    are_opposite = ((a.lo >= 0) & (b.hi <= 0)) | ((a.hi <= 0) & (b.lo >= 0))
    are_near = (a.most / 2 < b.least) & (b.most / 2 < a.least)
    # So do multiples of the sum's greatest ulp.
    step = r.ulp(r.add(a, b).most, node.bits)

    def is_multiple(x: Range) -> Mask:
        is_whole = (x.lo == x.hi) & (np.floor(x.lo / step) * step == x.lo)
        return is_whole | (r.ulp(x.least, node.bits) >= step)

    is_trivial = (a.most == 0) | (b.most == 0) | (node.args[0] is node.args[1])
    return (are_opposite & are_near) | (is_multiple(a) & is_multiple(b)) | is_trivial
