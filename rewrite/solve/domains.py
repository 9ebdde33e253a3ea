"""The values that a goal's guard leaves to each input, as a set of bits that can vary.

Samples suggest the set, and z3 shows that no admitted value lies outside it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rewrite.core import vector
from rewrite.core.graph import EXACT, Graph, Node, ordered
from rewrite.core.primitives import APPROXIMATE
from rewrite.core.vector_float import Array
from rewrite.solve import lemmas, samples, smt, solvers
from rewrite.solve.search import Budget, Search, conjuncts, implied, model_point

_SAMPLES = 4096
_SECONDS = 1.0


class Domain(NamedTuple):
    """The values whose code is `fixed` outside `mask`.

    In Gray code an interval has few varying bits even if it crosses zero or a power of two.
    """

    mask: int
    fixed: int = 0
    is_gray: bool = False

    @property
    def bits(self) -> int:
        return self.mask.bit_count()

    def decoded(self, varying: Array) -> Array:
        values: Array = np.bitwise_or(varying & self.mask, self.fixed & ~self.mask)
        for step in (1, 2, 4, 8, 16, 32) if self.is_gray else ():
            values = np.bitwise_xor(values, values >> step)
        return values

    def including(self, values: Array) -> Domain:
        codes = values ^ values >> 1 if self.is_gray else values
        return self._replace(mask=self.mask | int(np.bitwise_or.reduce(codes ^ self.fixed)))

    def excludes(self, graph: Graph, node: Node) -> Node:
        bits = node.bits
        if self.is_gray:
            node = graph.apply(
                "ixor", bits, node, graph.apply("ushr", bits, node, graph.const(1, 32))
            )
        outside = graph.apply("iand", bits, node, graph.const(~self.mask, bits))
        fixed = graph.const(self.fixed & ~self.mask, bits)
        return graph.negate(graph.apply("ieq", 1, outside, fixed))


class Domains:
    def __init__(self, search: Search) -> None:
        self.search = search
        parts = sorted(implied(search.graph, search.goal), key=lambda node: node.number)
        self._own: dict[Node, list[Node]] = {}
        cheap = []
        for part in parts[:-1]:  # The last says that the sides differ.
            nodes = ordered([part])
            inputs = [node for node in nodes if node.op == "input"]
            if any(n.op in APPROXIMATE or n.detail == EXACT or n.bits > 64 for n in nodes):
                continue
            if len(inputs) == 1:
                self._own.setdefault(inputs[0], []).append(part)
            cheap += [] if lemmas.costly(nodes) else [part]
        self._premise = ordered([search.graph.all(*cheap)])
        self.guarded = [node for node in self._premise if node.op == "input" and node.bits > 1]

    def admits(self, node: Node, values: Array) -> Array:
        """Whether each value passes the tests that are about this input alone."""
        nodes = ordered([self.search.graph.all(*self._own.get(node, ()))])
        return np.broadcast_to(vector.run_last(nodes, {str(node.detail): values}, {}), len(values))

    def is_tested(self, node: Node) -> bool:
        return node in self._own

    def smallest(self) -> dict[Node, Domain]:
        found = {node: Domain(mask) for node, mask in self.search.demanded.items()}
        for node, (plain, gray) in _hulls(self.search.graph, tuple(self._premise)).items():
            plain = plain._replace(mask=plain.mask & found[node].mask)
            found[node] = min(plain, gray, key=lambda domain: domain.bits)
        return found


@lru_cache(maxsize=1)
def _hulls(graph: Graph, premise: Sequence[Node]) -> dict[Node, list[Domain]]:
    """For each input, a plain domain and one in Gray code. Empty if z3 cannot confirm them."""
    inputs = [node for node in premise if node.op == "input" and node.bits > 1]
    hulls: dict[Node, list[Domain]] = {}
    columns = samples.columns(premise, _SAMPLES)
    budget = Budget(_SECONDS)
    equations = [part.args for part in conjuncts(premise[-1]) if part.op == "ieq"]
    while inputs and budget.left():
        for left, right in equations:  # No sample would meet these by chance.
            if right.op == "input" and left.op != "const":
                columns[str(right.detail)] = vector.run([left], columns)[left]
        rows = np.flatnonzero(vector.run_last(premise, columns, {}))
        for node in inputs if len(rows) else ():
            column = columns[str(node.detail)]
            values = column[rows % len(column)]
            first = int(values[0])
            start = [Domain(0, first), Domain(0, first ^ first >> 1, True)]
            hulls[node] = [each.including(values) for each in hulls.get(node, start)]
        outside = [each.excludes(graph, node) for node in hulls for each in hulls[node]]
        goal = graph.all(premise[-1], graph.any(*outside) if hulls else graph.true)
        if goal is graph.false:
            return hulls
        query = smt.plain_query(ordered([goal]))
        answer = solvers.ask_z3(query, budget.left(0.12))
        if answer.status != "sat":
            return hulls if answer.status == "unsat" else {}
        columns = _neighbours(premise, model_point(query, answer))
    return {}


def _neighbours(nodes: Sequence[Node], point: samples.Point) -> dict[str, Array]:
    """The point, and all that differ from it in one bit."""
    inputs = [node for node in nodes if node.op == "input"]
    flips = [(inputs[0], 0), *((node, 1 << bit) for node in inputs for bit in range(node.bits))]
    return {
        name: vector.array([point.get(name, 0) ^ bit * (at is node) for at, bit in flips], 64)
        for node in inputs
        for name in [str(node.detail)]
    }
