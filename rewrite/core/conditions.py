"""Common questions about a value, as 1-bit nodes."""

from __future__ import annotations

import math

from rewrite.core.graph import Graph, Node
from rewrite.lang.literals import QUIET_NAN, encode


def same_value(graph: Graph, a: Node, b: Node) -> Node:
    """The same bits or, if they are floats, both NaN."""
    if a.is_float and b.is_float:
        nan = graph.const(QUIET_NAN[a.bits], a.bits)
        a, b = (graph.node("to_bits", a.bits, False, (node, nan), "") for node in (a, b))
    return graph.apply("ieq", 1, a, b)


def is_nan(graph: Graph, node: Node) -> Node:
    return graph.apply("ieee_is_nan", 1, node)


def is_zero(graph: Graph, node: Node) -> Node:
    return graph.apply("ieee_eq", 1, node, graph.const(0, node.bits, True))


def is_infinite(graph: Graph, node: Node) -> Node:
    return graph.apply("ieee_eq", 1, *_size_and_infinity(graph, node))


def is_finite(graph: Graph, node: Node) -> Node:
    return graph.apply("ieee_lt", 1, *_size_and_infinity(graph, node))


def _size_and_infinity(graph: Graph, node: Node) -> tuple[Node, Node]:
    infinity = graph.const(encode(math.inf, node.bits), node.bits, True)
    return graph.apply("ieee_abs", node.bits, node), infinity
