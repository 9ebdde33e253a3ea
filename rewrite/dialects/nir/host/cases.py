"""What a `fact` or a `use` says, as graphs that the solver can be asked about."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rewrite.core.graph import Graph, Node, ordered
from rewrite.core.lower import Lowering
from rewrite.core.modes import Mode
from rewrite.lang.terms import Op
from rewrite.solve import lemmas, solvers
from rewrite.solve.search import model_point
from rewrite.spec.equivalence import consulted
from rewrite.spec.modes import every

_SOLVER_SECONDS = 10


class Undecided(Exception):
    """The declaration is of a kind that is not understood here, or the solver gave up."""


class Case(NamedTuple):
    """A declaration at one size, in one mode."""

    op: Op
    graph: Graph
    bits: int
    mode: Mode

    def at(self, *arguments: Node) -> Node:
        """A use's value, or whether a fact is defined and true."""
        lowering = Lowering(self.graph, self.mode)
        operands = [[lowering.defined(argument)] for argument in arguments]
        (value,) = lowering.apply(self.op, operands, self.op.result.bits or self.bits)
        bits = self.graph.to_bits(value.node)
        if self.op.kind == "fact":
            return self.graph.all(bits, self.graph.negate(value.undefined))
        if value.undefined is not self.graph.false:
            raise Undecided
        return bits

    def constant(self, value: int) -> Node:
        return self.graph.const(value, self.bits)

    def equal(self, a: Node, b: Node) -> Node:
        return self.graph.apply("ieq", 1, a, b)

    def overlap(self, a: Node, b: Node) -> Node:
        both = self.graph.apply("iand", self.bits, a, b)
        return self.graph.negate(self.equal(both, self.constant(0)))


def cases_of(op: Op, graph: Graph) -> Iterator[Case]:
    """Modes are set for each size, so a text that reads other sizes' modes gets every mixture."""
    first = op.sources[0]
    if any(t.lanes or (t.sizes, t.group) != (first.sizes, first.group) for t in op.sources):
        raise Undecided
    for bits in sorted(first.sizes):
        signature = (*[bits] * len(op.sources), op.result.bits or bits)
        yield from (Case(op, graph, bits, mode) for mode in every(consulted(op, signature)))


def solve(condition: Node) -> dict[str, int] | None:
    """Values of the inputs `a` and `b` that make the condition true, if there are any."""
    if condition.op == "const" and not condition.value:
        return None
    query = lemmas.query(ordered([condition]))
    answer = solvers.ask_z3(query, _SOLVER_SECONDS)
    if answer.status == "unknown":
        raise Undecided
    return {"a": 0, "b": 0} | model_point(query, answer) if answer.status == "sat" else None
