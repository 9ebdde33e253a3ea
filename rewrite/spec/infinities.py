"""Telling an infinity that a rule spells out from one that comes in as a value.

Only the second may leave a pattern without a real value. The first is there at ordinary inputs.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from itertools import product

from rewrite.core.conditions import is_infinite
from rewrite.core.graph import Graph, Node
from rewrite.core.primitives import CASTS, ON_FLOATS, PASSES_ON, PRIMITIVES
from rewrite.lang.literals import as_float

_MOVES = PASSES_ON | CASTS | (PRIMITIVES.keys() - ON_FLOATS)
_MOST_CASES = 1024  # of one step


class SpelledOut:
    """A value's literal part is what the steps that round nothing make of the literals alone.

    Every condition stays open in it. Variables and the results of float arithmetic are zero.
    """

    def __init__(self, graph: Graph, given: Collection[Node] = ()) -> None:
        """The `given` values count as variables."""
        self.graph, self._given = graph, given
        self._parts: dict[Node, Node] = {}
        self._values: dict[Node, frozenset[Node] | None] = {}

    def where_infinite(self, node: Node) -> Node:
        if not self.may_be_infinite(node):
            return self.graph.false
        return self.graph.all(*(is_infinite(self.graph, x) for x in (node, self._part(node))))

    def may_be_infinite(self, node: Node) -> bool:
        values = self._constants(self._part(node))
        return values is None or any(math.isinf(as_float(c.value, c.bits)) for c in values)

    def _part(self, node: Node) -> Node:
        if node not in self._parts:
            self._parts[node] = self._new_part(node)
        return self._parts[node]

    def _new_part(self, node: Node) -> Node:
        graph = self.graph
        zero = graph.const(0, node.bits, node.is_float)
        if node in self._given:
            return zero
        if node.op == "const" or _condition(node):
            return node
        if node.op == "ieee_convert" and node.args[0].bits <= node.bits:
            return graph.apply(node.op, node.bits, self._part(node.args[0]), detail="rne")
        if node.op not in _MOVES:
            return zero
        args = tuple(map(self._part, node.args))
        if node.op == "to_float":
            return Graph.to_float(graph, args[0])
        return graph.node(node.op, node.bits, node.is_float, args, node.detail)

    def _constants(self, part: Node) -> frozenset[Node] | None:
        """All that a literal part can be, and perhaps more. None if they are too many."""
        if part not in self._values:
            self._values[part] = self._new_constants(part)
        return self._values[part]

    def _new_constants(self, part: Node) -> frozenset[Node] | None:
        graph, bits = self.graph, part.bits
        if part.op == "const":
            return frozenset([part])
        if when_set := _condition(part):
            return frozenset(graph.const(n, bits) for n in (0, when_set))
        operands = [each for each in map(self._constants, part.args) if each is not None]
        if len(operands) < len(part.args):
            return None
        if part.op == "bcsel":
            return operands[1] | operands[2]
        if math.prod(map(len, operands)) > _MOST_CASES:
            return None
        cases = product(*operands)
        return frozenset(graph.node(part.op, bits, part.is_float, c, part.detail) for c in cases)


def _condition(node: Node) -> int:
    """If the step keeps one bit's worth of its operand, as for a mask: its value that is not 0."""
    if node.bits == 1:
        return 1
    if node.op in ("ishr", "ushr", "ishl") and node.args[1].op == "const":
        top = node.bits - 1
        when_set = {"ishr": -1, "ushr": 1, "ishl": 1 << top}[node.op]
        return when_set if node.args[1].value % node.bits == top else 0
    constants = [arg.value for arg in node.args if arg.op == "const"]
    if node.op == "iand":
        return next((mask for mask in constants if mask.bit_count() == 1), 0)
    return int(node.op == "umin" and 1 in constants)
