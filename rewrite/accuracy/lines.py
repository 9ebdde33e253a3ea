"""A quicker bound for a long run of inputs, over which the exact value is nearly a straight line.

The replacement is still computed at each input. The exact value is enclosed once for the run, by a
Taylor form, so the loop only measures how far the result gets above and below that line.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

import numpy as np

from rewrite.accuracy import ranges as r
from rewrite.accuracy.enclosures import Bits, Enclosures
from rewrite.accuracy.ideal import SWITCHES, Ideal
from rewrite.accuracy.machines import Arrays
from rewrite.accuracy.method import IdealRanges
from rewrite.accuracy.ranges import INF, Doubles, Range
from rewrite.core.formats import FORMATS
from rewrite.core.graph import EXACT, Node, ordered
from rewrite.jit.trace import multiply_add


def variable_of(ideal: Ideal) -> Node | None:
    """The 32-bit input, as a float, if the exact value is a function of it with no rounding."""
    leaves = [n for n in ideal.below([ideal.exact]) if n in ideal.leaves]
    varying = [node for node in leaves if not ideal.is_constant(node)]
    if len(varying) != 1 or ideal.problem.result.bits > 32:
        return None
    read = varying[0].args[0] if varying[0].op == "flush" else varying[0]
    is_input = read.op == "to_float" and [*read.args] == ideal.problem.variables
    is_unrounded = all(
        node in ideal.leaves or node.detail == EXACT or node.op in {*SWITCHES, "ieee_neg", "flush"}
        for node in ordered([ideal.problem.tolerance.exact])
        if node.is_float
    )
    return varying[0] if is_input and read.bits == 32 and is_unrounded else None


def heights(result: Range, x: Doubles, slope: Doubles) -> list[Doubles]:
    """How far the result can be above `slope * x`, and how far below it, if that is finite."""
    hi, lo = np.where(result.nan, INF, result.hi), np.where(result.nan, -INF, result.lo)
    return [multiply_add(-slope, x, hi), multiply_add(slope, x, -lo)]


class Lines:
    """One for each box of inputs."""

    def __init__(self, ideal: Ideal, x: Node, inputs: Mapping[Node, Bits]) -> None:
        problem = self.problem = ideal.problem
        nodes = ideal.below([ideal.exact])
        read = [node for node in nodes if node in ideal.leaves]
        read += [node.args[0] for node in nodes if node.op == "bcsel"]
        self.enclosures = Enclosures(problem, Arrays(), inputs)
        self.enclosures.run(ordered([problem.admitted, *problem.tolerance.nodes, *read]))
        values = self.enclosures.values
        with np.errstate(all="ignore"):
            ranges = IdealRanges(ideal, values, {})
            ranges.run(nodes)
            middles, slopes = ranges.expansion(nodes, {ideal.exact: r.ONE})
            holds = [ranges.defined[ideal.exact], slopes[x].most < INF]
            for node in ordered([problem.tolerance.exact]):
                if node.op == "flush" and node not in ideal.leaves:  # Ideal values ignore it.
                    holds.append(values[node.args[0]].least >= FORMATS[node.bits].least_normal)
            holds.append(ranges.values[ideal.exact].most < FORMATS[problem.result.bits].largest)
            self.holds = reduce(np.bitwise_and, holds)
            self.slope = np.where(self.holds, slopes[x].middle, 0.0)
            slope, offsets = r.point(self.slope), r.subtract(values[x], middles[x])
            rest = r.subtract(middles[ideal.exact], r.multiply(slope, middles[x]))
            rest = r.add(rest, r.multiply(r.subtract(slopes[x], slope), offsets))
            line = r.multiply(slope, values[x])
            lost = r.up(line.most * 2.0**-52)  # if `heights` rounds its product
            self.rest = r.add(rest, Range(-lost, lost))  # the exact value, less `slope * x`
            self.is_finite = (values[x].most < INF) & ~values[x].nan & (line.most < INF)

    def error(self, above: Doubles, below: Doubles) -> Doubles:
        """As a multiple of the bound, given the greatest `heights` in each box."""
        enclosures, problem = self.enclosures, self.problem
        with np.errstate(all="ignore"):
            # Without a line they are the ends of the result, but infinite for a NaN too.
            enclosures.values[problem.result] = Range(
                -below, above, (above == INF) & (below == INF)
            )
            plain = enclosures.distance(enclosures.values[problem.tolerance.exact])
            gaps = r.sum_up(r.up(above), -self.rest.lo), r.sum_up(r.up(below), self.rest.hi)
            allowance = enclosures.allowance(problem.tolerance, problem.result.bits).lo
            distance = np.where(self.holds, np.maximum(*gaps), plain)
            return enclosures.share(np.where(self.is_finite, distance, INF), allowance)
