"""The ranges of ideal values over a box, and how far the result's is from the exact value.

That difference is bounded by a Taylor form of the first order: its value in the middle of the box,
plus its slopes over the box times the distances from the middle. Leaves and cuts are the variables.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

import numpy as np

from rewrite.accuracy import elementary
from rewrite.accuracy import ranges as r
from rewrite.accuracy.enclosures import Truth, Value, chosen, real_range, sharpened
from rewrite.accuracy.ideal import SWITCHES, Ideal
from rewrite.accuracy.ranges import INF, NO, YES, Doubles, Mask, Range
from rewrite.core.graph import Node

_MOST_PATTERNS = 64  # of decisions that are examined for one batch of boxes


class IdealRanges:
    def __init__(
        self, ideal: Ideal, computed: Mapping[Node, Value], cuts: Mapping[Node, Range]
    ) -> None:
        self.ideal, self.computed, self.cuts = ideal, computed, cuts
        self.values: dict[Node, Range] = {}
        self.defined: dict[Node, Mask] = {}  # It has a value, perhaps infinite, all over the box.
        self.is_empty: Mask = NO

    def of(self, node: Node) -> Range:
        return self.values[self.ideal.of[node]]

    def is_defined(self, node: Node) -> Mask:
        return self.defined[self.ideal.of[node]]

    def product(self, fma: Node) -> Range:
        return self.values[self.ideal.products[fma]]

    def run(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if node in self.ideal.leaves:
                found = self.computed[node]
                self.values[node], self.defined[node] = Range(found.lo, found.hi), ~found.nan
                continue
            found, defined = self._value(node, self.values), self._is_defined(node)
            if cut := self.cuts.get(node):
                # An input at which it has no value is in every part of its range.
                part = Range(np.maximum(found.lo, cut.lo), np.minimum(found.hi, cut.hi))
                self.is_empty = self.is_empty | (defined & (part.lo > part.hi))
                found = part
            self.values[node] = r.select(defined, found, Range(-INF, INF))
            self.defined[node] = defined

    def _value(self, node: Node, values: Mapping[Node, Range]) -> Range:
        args = [values[arg] for arg in self.ideal.operands(node)]
        if node.op == "bcsel":
            return chosen(self.computed[node.args[0]], *args)
        return sharpened(node, real_range(node.op, args), args[0])

    def _is_defined(self, node: Node) -> Mask:
        operands = self.ideal.operands(node)
        masks = [self.defined[arg] for arg in operands]
        if node.op == "bcsel":
            must, may = self.computed[node.args[0]]
            return (masks[0] | ~may) & (masks[1] | must)
        if node.op not in SWITCHES and node.op != "ieee_neg":
            masks += [self._is_finite(arg) for arg in operands]
            masks.append(
                elementary.is_defined(node.op, *(self.values[operands[i]] for i in (0, -1)))
            )
        return reduce(np.bitwise_and, masks)

    def _is_finite(self, node: Node) -> Mask:
        """Arithmetic that is defined gives a real number, even if its range has no end."""
        may_be_infinite = node in self.ideal.leaves or node.op in SWITCHES or node.op == "ieee_neg"
        return self.values[node].most < INF if may_be_infinite else YES

    def _decision(self, switch: Node) -> Truth:
        """Whether it gives its first operand."""
        if switch.op == "bcsel":
            truth: Truth = self.computed[switch.args[0]]
            return truth
        a = self.values[switch.args[0]]
        b = r.ZERO if switch.op == "ieee_abs" else self.values[switch.args[1]]
        a, b = (a, b) if switch.op == "ieee_min" else (b, a)
        must = a.hi <= b.lo
        return Truth(must, must | ~(b.hi <= a.lo))

    def method_error(self) -> Doubles:
        ideal = self.ideal
        defined = self.defined[ideal.result] & self.defined[ideal.exact]
        is_exact = self._is_exact()
        error = 0.0 if np.all(is_exact) else np.where(is_exact, 0.0, self._taylor_form())
        return np.where(defined & (error >= 0), error, INF)

    def _is_exact(self) -> Mask:
        ideal = self.ideal
        if ideal.is_exact((0,) * len(ideal.switches)) or not ideal.switches:
            return np.bool_(ideal.is_exact((0,) * len(ideal.switches)))
        truths = map(self._decision, ideal.switches)
        sides = [np.atleast_1d(np.where(must, 1, np.where(may, 0, 2))) for must, may in truths]
        table = np.ascontiguousarray(np.stack(np.broadcast_arrays(*sides), 1), np.uint8)
        rows, which = np.unique(table.view(f"V{len(sides)}").ravel(), return_inverse=True)
        answers = [
            i < _MOST_PATTERNS and ideal.is_exact(tuple(bytes(x))) for i, x in enumerate(rows)
        ]
        return np.array(answers)[which]

    def _taylor_form(self) -> Doubles:
        ideal = self.ideal
        weights = {ideal.result: r.ONE, ideal.exact: r.point(-1.0)}
        middles, slopes = self.expansion(ideal.compared, weights)
        total = r.subtract(middles[ideal.result], middles[ideal.exact])
        for node, slope in slopes.items():
            total = r.add(total, r.multiply(slope, r.subtract(self.values[node], middles[node])))
        plain = r.subtract(self.values[ideal.result], self.values[ideal.exact])
        return np.fmin(total.most, plain.most)

    def expansion(
        self, nodes: Sequence[Node], weights: Mapping[Node, Range]
    ) -> tuple[dict[Node, Range], dict[Node, Range]]:
        """Each node in the middle of the box, and a weighted sum's slope along each variable."""
        ideal, middles = self.ideal, dict[Node, Range]()
        variables = {n for n in ideal.leaves if not ideal.is_constant(n)} | self.cuts.keys()
        for node in nodes:
            if node in variables:
                middles[node] = r.point(self.values[node].middle)
            else:
                is_leaf = node in ideal.leaves
                middles[node] = self.values[node] if is_leaf else self._value(node, middles)
        slopes = dict(weights)
        for node in reversed(nodes):
            if (slope := slopes.get(node)) is None or node in variables or node in ideal.leaves:
                continue
            for arg, partial in zip(ideal.operands(node), self._partials(node), strict=True):
                if not (arg in ideal.leaves and ideal.is_constant(arg)):
                    part = slope if partial is r.ONE else r.multiply(slope, partial)
                    slopes[arg] = r.add(slopes[arg], part) if arg in slopes else part
        return middles, {node: slope for node, slope in slopes.items() if node in variables}

    def _partials(self, node: Node) -> list[Range]:
        args = [self.values[arg] for arg in self.ideal.operands(node)]
        a, b = args[0], args[-1]
        if node.op in SWITCHES:
            must, may = (np.where(each, 1.0, 0.0) for each in self._decision(node))
            if node.op == "ieee_abs":
                return [Range(2 * must - 1, 2 * may - 1)]
            return [Range(must, may), Range(1 - may, 1 - must)]
        match node.op:
            case "ieee_add":
                return [r.ONE, r.ONE]
            case "ieee_neg":
                return [r.point(-1.0)]
            case "ieee_mul":
                return [b, a]
            case "ieee_div":
                return [r.divide(r.ONE, b), r.negate(r.divide(self.values[node], b))]
        return [elementary.SLOPES[node.op](a)]
