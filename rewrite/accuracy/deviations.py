"""A second analysis, in which the error of an approximation is a variable of the ideal value.

Carried forward as a bound, such an error only grows. As a variable it can cancel, as it does in a
Newton step or in (t - 1) / (t + 1). But it has no relative bound, so both analyses are needed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from rewrite.accuracy import ranges as r
from rewrite.accuracy.enclosures import Enclosures, Value
from rewrite.accuracy.errors import NO_ERROR, tightened
from rewrite.accuracy.exact import to_double
from rewrite.accuracy.ideal import Ideal
from rewrite.accuracy.method import IdealRanges
from rewrite.accuracy.problem import Problem
from rewrite.accuracy.ranges import INF, Doubles, Mask, Range
from rewrite.accuracy.roundoff import Roundoff
from rewrite.core.graph import Node
from rewrite.spec.tolerance import APPROXIMATION, Tolerance

Term = tuple[Range, list[tuple[Node, int]]]  # a coefficient, and each factor with its power
_MOST_TERMS = 48


def may_cancel(problem: Problem) -> list[Node]:
    """The approximations that reach the result along several paths."""
    paths = Counter({problem.result: 1})
    for node in reversed(problem.nodes):
        operands = [Tolerance.of(node).exact] if node.op == APPROXIMATION else node.args
        for arg in operands if node.is_float else ():
            paths[arg] += paths[node]
    return [node for node in problem.approximations if paths[node] > 1]


class DeviatingIdeal(Ideal):
    def __init__(self, problem: Problem, approximations: list[Node]) -> None:
        self.deviations = {
            node: Node("input", 64, True, (), f"deviation {index}")
            for index, node in enumerate(approximations)
        }
        super().__init__(problem)
        parts = self._keys.difference(self._key_of[self.result], self._key_of[self.exact])
        # Of the result minus the exact value, in lowest terms.
        self.fraction = [*map(self._terms, parts)] if max(map(len, parts)) <= _MOST_TERMS else []

    def _terms(self, polynomial: Any) -> list[Term]:
        terms = []
        for powers, number in polynomial.terms():
            ends = (to_double(Fraction(int(number.p), int(number.q)), way) for way in (-INF, INF))
            factors = [
                (self._by_key[self._keys.variable(index)], int(power))
                for index, power in enumerate(powers)
                if power
            ]
            terms.append((Range(*map(np.float64, ends)), factors))
        return terms

    def _ideal(self, node: Node) -> Node:
        exact = super()._ideal(node)
        if node not in self.deviations:
            return exact
        return self._node("ieee_add", exact, self._leaf(self.deviations[node]))


class _Ranges(IdealRanges):
    ideal: DeviatingIdeal

    def method_error(self) -> Doubles:
        """What cancels as algebra is gone from the fraction, however wide the box."""
        ideal, error = self.ideal, super().method_error()
        if not ideal.fraction:
            return error
        top, bottom = map(self._polynomial, ideal.fraction)
        is_defined = self.defined[ideal.result] & self.defined[ideal.exact]
        return np.where(is_defined, np.fmin(error, r.quotient_up(top.most, bottom.least)), error)

    def _is_exact(self) -> Mask:
        return r.NO

    def _polynomial(self, terms: list[Term]) -> Range:
        products = (
            reduce(r.multiply, (self.values[x] for x, power in factors for _ in range(power)), size)
            for size, factors in terms
        )
        return reduce(r.add, products, r.ZERO)


class DeviatingRoundoff(Roundoff):
    ideal: DeviatingIdeal

    def run(self, nodes: Iterable[Node]) -> None:
        self.ranges = _Ranges(self.ideal, self.values, {})
        super().run(nodes)

    def value(self, node: Node) -> Value:
        if node not in self.ideal.deviations:
            return super().value(node)
        found, exact = Enclosures.value(self, node), Tolerance.of(node).exact
        error, _ = self._approximated(node, found, self.ranges.of(exact))
        error = error.only(self.ranges.is_defined(exact) & ~found.nan)
        most = tightened(error, self.ranges.of(exact)).absolute
        self.values[self.ideal.deviations[node]] = Range(-most, most, ~(most < INF))
        self.ranges.run(self.ideal.new_at[node])
        self.errors[node] = NO_ERROR.only(self.ranges.is_defined(node))
        del self.unrounded[node]
        return found
