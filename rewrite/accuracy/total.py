"""The most that the error can be over a box, as a multiple of the bound.

It is the round-off plus the error of the method. Several arguments bound that, and the best counts.
"""

from __future__ import annotations

from functools import reduce

import numpy as np

from rewrite.accuracy import ranges as r
from rewrite.accuracy.errors import Error, compound
from rewrite.accuracy.ranges import INF, Doubles, product_up, quotient_up, sum_up
from rewrite.accuracy.roundoff import Roundoff
from rewrite.core.formats import FORMATS
from rewrite.core.graph import Node
from rewrite.spec.tolerance import APPROXIMATION, Tolerance


def total_error(analysis: Roundoff) -> Doubles:
    """It is negative for a box that holds no input."""
    with np.errstate(all="ignore"):
        total, result = _Total(analysis), analysis.problem.result
        shares = analysis.error(), total.share(analysis.errors[result]), total.at_last_step(result)
        return np.where(analysis.is_empty | analysis.ranges.is_empty, -1.0, reduce(np.fmin, shares))


class _Total:
    def __init__(self, analysis: Roundoff) -> None:
        self.analysis, self.problem = analysis, analysis.problem
        self.tolerance, self.form = self.problem.tolerance, FORMATS[self.problem.result.bits]
        self.exact = analysis.values[self.tolerance.exact]
        # The pattern rounds nothing, but an opcode of it may flush.
        is_ideal = analysis.errors[self.tolerance.exact].absolute == 0
        self.method = np.where(is_ideal, analysis.ranges.method_error(), INF)
        self.allowance = analysis.allowance(self.tolerance, self.form.bits).lo
        self._steps: dict[Node, Doubles] = {}

    def share(self, error: Error) -> Doubles:
        """Of a value that is so far from the result's ideal one."""
        absolute = self.analysis.share(sum_up(error.absolute, self.method), self.allowance)
        return np.fmin(absolute, self._share_of(self._ulps(error), "ulp"))

    def _ulps(self, error: Error) -> Doubles:
        """A value has at most 2^precision ulps. Past the largest float, only one that is so near to
        it that the result can be below it has an error."""
        relative = compound(error.relative, quotient_up(self.method, self.exact.least))
        relative = quotient_up(relative, r.down(1 - relative)) * 2.0 ** (self.form.fraction + 1)
        least = r.ulp(self.exact.least, self.form.bits)
        return np.fmin(relative, quotient_up(sum_up(error.absolute, self.method), least))

    def _share_of(self, size: Doubles, unit: str) -> Doubles:
        values, share = self.analysis.values, self.analysis.share
        stated = [values[node].lo for node, each in self.tolerance.bounds if each == unit]
        distance = (
            product_up(size, r.ulp(self.exact.most, self.form.bits)) if unit == "ulp" else size
        )
        return np.fmin(
            share(size, reduce(np.maximum, stated, 0.0)), share(distance, self.allowance)
        )

    def at_last_step(self, node: Node) -> Doubles:
        """The last rounding counts in ulps, and its overflow or flushing costs nothing."""
        while node.op in ("ieee_neg", "ieee_abs") or (node.op == "flush" and self.problem.flushes):
            node = node.args[0]
        if node not in self._steps:
            self._steps[node] = self._last_step(node)
        return self._steps[node]

    def _last_step(self, node: Node) -> Doubles:
        analysis = self.analysis
        if node.op == "bcsel":
            must, may = analysis.values[node.args[0]]
            a, b = map(self.at_last_step, node.args[1:])
            return np.maximum(np.where(may, a, 0.0), np.where(must, 0.0, b))
        if node not in analysis.unrounded:
            return self.share(analysis.errors[node])
        error = analysis.unrounded[node]
        if node.op == APPROXIMATION:
            return np.where((error.absolute == 0) & (self.method == 0), self._of_limit(node), INF)
        # The value that is rounded may lie in a higher binade than the exact one. Then the power of
        # two between them is a float, so rounding moves it no further than that.
        own = {"rne": np.clip(self._ulps(error), 0.5, 1.0), "rtz": 1.0}.get(str(node.detail), 2.0)
        carried = product_up(self.share(error), 1 + 2.0**-self.form.fraction)
        return sum_up(carried, self._share_of(own, "ulp"))

    def _of_limit(self, node: Node) -> Doubles:
        """An approximation of just the exact value."""
        analysis, limit = self.analysis, Tolerance.of(node)
        stated = {(analysis.ideal.of[size], unit) for size, unit in self.tolerance.bounds}
        shares = [self._share_of(size, unit) for size, unit in analysis.sizes(limit)]
        for index, (size, unit) in enumerate(limit.bounds):
            if (analysis.ideal.of[size], unit) in stated:
                is_same = analysis.errors[size].absolute == 0
                shares[index] = np.where(is_same, np.fmin(shares[index], 1.0), shares[index])
        return reduce(np.maximum, shares)
