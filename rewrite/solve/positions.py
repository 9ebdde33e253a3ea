"""Deciding nested shifts and rotations by arithmetic on the position of one bit.

Two values that differ do so at some position. Followed down through the shifts, that position is a
sum of their counts, and a solver compares such sums far more easily than chains of shifters.
"""

from __future__ import annotations

from itertools import permutations

from rewrite.core.graph import Node, ordered
from rewrite.solve import lemmas
from rewrite.solve.search import UNKNOWN, Outcome, Search
from rewrite.solve.simplify import NormalGraph

_MOST_EQUATIONS = 4
_MOST_NODES = 120


def is_variable_shift(node: Node) -> bool:
    return node.op in ("ishl", "ishr", "ushr") and node.bits > 1 and node.args[1].op != "const"


def at_one_position(search: Search) -> Outcome:
    graph, nodes = search.graph, search.nodes
    counts = {node.args[1] for node in nodes if is_variable_shift(node)}
    if len(counts) < 2 or len(nodes) > _MOST_NODES or any(node.is_float for node in nodes):
        return UNKNOWN
    tests = [node for node in nodes if node.op == "ieq" and _has_positions(node.args[0])]
    shifted = [test for test in tests if any(map(is_variable_shift, ordered(test.args)))]
    equations = [_Equation(graph, test) for test in shifted]
    read = {value for each in equations for value in each.reads}
    plain = [_Equation(graph, t) for t in tests if t not in shifted and t.args[0] in read]
    equations += plain
    if not 0 < len(equations) <= _MOST_EQUATIONS:
        return UNKNOWN
    # Each position is taken to be one where the sides differ, if they do. So if they agree there,
    # they agree wherever another equation reads the same value.
    elsewhere = [
        graph.any(graph.negate(one.holds), one.agrees_at(position))
        for one, other in permutations(equations, 2)
        if (position := one.meeting(other))
    ]
    elsewhere += [graph.any(graph.negate(each.holds), each.node) for each in plain]
    goal = graph.all(search.replaced({each.node: each.holds for each in equations}), *elsewhere)
    weaker = search.about(goal)
    outcome = weaker.run([lambda s: s.ask(lemmas.query(s.nodes), s.budget.left(1.0, 0.5))])
    if outcome.point is None:
        return outcome
    inputs = (str(node.detail) for node in nodes if node.op == "input")
    return search.confirmed({name: outcome.point.get(name, 0) for name in inputs})


def _has_positions(node: Node) -> bool:
    """Positions wrap around as counts do only if the size is a power of two."""
    return node.bits > 2 and node.bits.bit_count() == 1


class _Equation:
    def __init__(self, graph: NormalGraph, node: Node) -> None:
        self.graph, self.node = graph, node
        self._bits: dict[tuple[Node, Node], Node] = {}
        self._read: dict[Node, Node] = {}  # each value that is not taken apart, and a position
        self.position = graph.input(f"position:{node.number}", node.args[0].bits.bit_length() - 1)
        self.holds = self.agrees_at(self.position)
        self.reads = dict(self._read)

    def agrees_at(self, position: Node) -> Node:
        return self.graph.apply("ieq", 1, *(self._bit(side, position) for side in self.node.args))

    def meeting(self, other: _Equation) -> Node | None:
        """A guess at the position for which this reads the bit that the other does."""
        apply, bits = self.graph.apply, self.position.bits
        for value, at in self.reads.items():
            if value in other.reads and at.bits == bits and value.op != "const":
                return apply(
                    "iadd", bits, self.position, apply("isub", bits, other.reads[value], at)
                )
        return None

    def _bit(self, node: Node, at: Node) -> Node:
        if (node, at) not in self._bits:
            self._bits[node, at] = self._followed(node, at)
        return self._bits[node, at]

    def _followed(self, node: Node, at: Node) -> Node:
        graph, op, args = self.graph, node.op, node.args
        apply, width = graph.apply, at.bits
        if op in ("iand", "ior", "ixor", "inot"):
            return apply(op, 1, *(self._bit(arg, at) for arg in args))
        if op == "bcsel":
            return apply(op, 1, args[0], *(self._bit(arm, at) for arm in args[1:]))
        if op == "bitfield_reverse":
            return self._bit(args[0], apply("inot", width, at))
        if op in ("ishl", "ishr", "ushr"):
            count = apply("u2u", width, args[1])
            moved = self._bit(args[0], apply("isub" if op == "ishl" else "iadd", width, at, count))
            room = at if op == "ishl" else apply("inot", width, at)
            filling = self._bit(args[0], graph.const(-1, width)) if op == "ishr" else graph.false
            return apply("bcsel", 1, apply("ult", 1, room, count), filling, moved)
        if op in ("u2u", "concat") and _has_positions(args[0]):
            inner = apply("u2u", args[0].bits.bit_length() - 1, at)
            low = self._bit(args[0], inner)
            if args[0].bits > node.bits:
                return low
            high = self._bit(args[1], inner) if op == "concat" else graph.false
            return apply(
                "bcsel", 1, apply("ult", 1, at, graph.const(args[0].bits, width)), low, high
            )
        self._read.setdefault(node, at)
        return apply("u2u", 1, apply("ushr", node.bits, node, apply("u2u", 32, at)))
