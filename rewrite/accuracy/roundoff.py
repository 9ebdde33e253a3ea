"""Round-off: how far each computed float is from its ideal value, over a whole box of inputs.

It is carried forward as an absolute and as a relative bound. Each can sharpen the other, and both
narrow the range of the computed float.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

import numpy as np

from rewrite.accuracy import elementary
from rewrite.accuracy import ranges as r
from rewrite.accuracy.enclosures import Bits, Enclosures, Truth, Value, real_range
from rewrite.accuracy.errors import (
    NO_ERROR,
    Error,
    Operand,
    carried,
    compound,
    is_exact,
    larger,
    tightened,
)
from rewrite.accuracy.ideal import Ideal
from rewrite.accuracy.machines import Arrays, rounded
from rewrite.accuracy.method import IdealRanges
from rewrite.accuracy.ranges import (
    INF,
    NO,
    YES,
    Doubles,
    Mask,
    Range,
    product_up,
    quotient_up,
    sum_up,
)
from rewrite.core.formats import FORMATS
from rewrite.core.graph import EXACT, Node
from rewrite.spec.tolerance import APPROXIMATION, Tolerance


class Roundoff(Enclosures):
    def __init__(
        self,
        ideal: Ideal,
        inputs: Mapping[Node, Bits],
        cuts: Mapping[Node, Range],
        assumed: Mapping[Node, Truth],
    ) -> None:
        """The box holds the inputs at which the cuts and the conditions are as given."""
        super().__init__(ideal.problem, Arrays(), inputs)
        self.ideal, self.assumed = ideal, assumed
        self.ranges = IdealRanges(ideal, self.values, cuts)
        self.errors: dict[Node, Error] = {}
        self.unrounded: dict[Node, Error] = {}  # before the node's own rounding or approximation
        self.is_empty: Mask = NO
        self.run(self.problem.nodes)

    def value(self, node: Node) -> Value:
        found = self.values[node] = super().value(node)
        if node in self.assumed:
            must, may = self.assumed[node]
            self.is_empty = self.is_empty | (must & ~found.may) | (~may & found.must)
            return Truth(found.must | must, found.may & may)
        if not node.is_float:
            return found
        self.ranges.run(self.ideal.new_at[node])
        if node in self.ideal.leaves:
            self.errors[node] = NO_ERROR
            return found
        ideal = self.ranges.of(node)
        error, narrow = self._error(node, found, ideal)
        self.errors[node] = tightened(error.only(self.ranges.is_defined(node) & ~found.nan), ideal)
        narrow = _common(narrow, self._around(ideal, self.errors[node]))
        narrow = _common(found, narrow)
        # The range of a step that has no value says nothing, and the result may not need it.
        has_value = self.ranges.is_defined(node) & ~found.nan & (found.lo <= found.hi)
        self.is_empty = self.is_empty | ((narrow.lo > narrow.hi) & has_value)
        return r.select(found.known, found, narrow._replace(nan=found.nan))

    @staticmethod
    def _around(ideal: Range, error: Error) -> Range:
        near = r.add(ideal, Range(-error.absolute, error.absolute))
        factor = r.add(r.ONE, Range(-error.relative, error.relative))
        near = _common(near, r.select(error.relative < 1, r.multiply(ideal, factor), near))
        return r.select((error.absolute < INF) | (error.relative < 1), near, Range(-INF, INF))

    def _operand(self, node: Node) -> Operand:
        return Operand(self.values[node], self.ranges.of(node), self.errors[node])

    def _error(self, node: Node, found: Range, ideal: Range) -> tuple[Error, Range]:
        """The node's error, and a range that holds its value."""
        op = node.op
        if op == APPROXIMATION:
            return self._approximated(node, found, ideal)
        args = [self._operand(arg) for arg in node.args if arg.is_float]
        a, b = args[0], args[-1]
        if op == "bcsel":
            must, may = self.values[node.args[0]]
            return larger(may, ~must, a.error, b.error), found
        if op in ("ieee_neg", "ieee_abs"):
            return a.error, found
        if op in ("ieee_min", "ieee_max"):
            is_below, is_above = a.between.hi < b.between.lo, b.between.hi < a.between.lo
            drops = (is_above, is_below) if op == "ieee_min" else (is_below, is_above)
            absolute, relative = larger(~drops[0], ~drops[1], a.error, b.error)
            relative = np.where(relative <= 1, relative, INF)
            return Error(absolute, relative).only(~a.computed.nan & ~b.computed.nan), found
        if op == "flush":
            size, least = a.computed.most, FORMATS[node.bits].least_normal
            lost = np.where(a.computed.least >= least, 0.0, np.minimum(size, least))
            relative = np.where(lost == 0, a.error.relative, np.maximum(a.error.relative, 1.0))
            return Error(sum_up(a.error.absolute, lost), relative), found
        error = self.unrounded[node] = self._before_rounding(node, args, ideal)
        if node.detail == EXACT:
            return error, found
        span = real_range(op, [arg.computed for arg in args])
        span = r.select(error.absolute < INF, span, Range(-INF, INF))
        span = _common(span, self._around(ideal, error))
        ends = (rounded(self.machine, end, node.bits, str(node.detail)) for end in span[:2])
        return self._with_rounding(node, args, span, error), Range(*ends)

    def _before_rounding(self, node: Node, args: list[Operand], ideal: Range) -> Error:
        op, a, b = node.op, args[0], args[-1]
        finite = [~each.computed.nan & (each.computed.most < INF) for each in args]
        pairs = zip(node.args, finite, strict=True)
        is_regular = reduce(np.bitwise_and, [YES if x in self.reals else mask for x, mask in pairs])
        is_regular = is_regular & elementary.is_defined(op, a.computed, b.computed)
        for each in args:
            is_regular = is_regular & (np.minimum(*each.error) < INF)
        if op == "ieee_fma":
            exact = self.ranges.product(node)
            error = tightened(carried("ieee_mul", a, args[1], exact), exact)
            a, op = Operand(r.multiply(a.computed, args[1].computed), exact, error), "ieee_add"
        error = a.error if op == "ieee_convert" else carried(op, a, b, ideal)
        return tightened(error.only(is_regular & self.ranges.is_defined(node)), ideal)

    def _with_rounding(self, node: Node, args: list[Operand], span: Range, error: Error) -> Error:
        form, steps = FORMATS[node.bits], 0.5 if node.detail == "rne" else 1.0
        is_normal = span.least >= form.least_normal
        absolute = np.maximum(steps * r.ulp(span.most, node.bits), r.LEAST)
        if node.detail in ("rne", "rtz"):  # Rounding away from zero can add more than there was.
            absolute = np.minimum(absolute, span.most)
        # A sum that is denormal is exact.
        relative = np.where(is_normal | (node.op == "ieee_add"), steps * 2.0**-form.fraction, INF)
        is_free = is_exact(node, [arg.computed for arg in args], is_normal)
        absolute, relative = (np.where(is_free, 0.0, each) for each in (absolute, relative))
        both = Error(sum_up(error.absolute, absolute), compound(error.relative, relative))
        return both.only(span.most <= form.largest)

    def _approximated(self, node: Node, found: Range, ideal: Range) -> tuple[Error, Range]:
        tolerance, form = Tolerance.of(node), FORMATS[node.bits]
        exact = self.values[tolerance.exact]
        is_regular = self.values[tolerance.is_real].must & self.values[tolerance.applies].must
        error = self.unrounded[node] = self.errors[tolerance.exact].only(is_regular)
        is_normal = exact.least >= form.least_normal
        absolute = relative = np.float64(0)
        for size, unit in self.sizes(tolerance):
            distance = product_up(size, r.ulp(exact.most, node.bits)) if unit == "ulp" else size
            share = quotient_up(distance, exact.least)
            if unit == "ulp":
                share = np.where(is_normal, np.fmin(share, size * 2.0**-form.fraction), share)
            absolute, relative = np.maximum(absolute, distance), np.maximum(relative, share)
        span = self._around(exact, Error(absolute, relative))
        narrow = r.select(is_regular, self.floats_in(span, node.bits), found)
        both = Error(sum_up(error.absolute, absolute), compound(error.relative, relative))
        return both.only(span.most <= form.largest), narrow

    def sizes(self, tolerance: Tolerance) -> list[tuple[Doubles, str]]:
        """The most that each can be. An approximation may also be correctly rounded."""
        sizes = [(np.maximum(self.values[size].hi, 0.0), unit) for size, unit in tolerance.bounds]
        return [*sizes, (np.float64(0.5), "ulp")]


def _common(a: Range, b: Range) -> Range:
    """Ends of `b` that are NaN say nothing."""
    return Range(np.where(b.lo > a.lo, b.lo, a.lo), np.where(b.hi < a.hi, b.hi, a.hi))
