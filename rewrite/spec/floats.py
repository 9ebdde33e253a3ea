"""Which bits of a value are floats, and when two values agree.

A primitive's type says whether it gives a float. `Value.parts` remembers the floats that have since
been selected, packed or negated as bits. Variables and literals are plain bits.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from rewrite.core.conditions import same_value
from rewrite.core.graph import Graph, Node
from rewrite.core.lower import Lowering, Parts, Value
from rewrite.lang.terms import Op, Type

SameFloat = Callable[[Graph, Node, Node], Node]


def is_float(value: Value) -> bool:
    return value.node.is_float or (value.parts is not None and value.parts.kind == "float")


def holds_floats(op: Op, type_: Type) -> bool:
    """Whether this operand or result of the opcode is a float, or two packed ones."""
    return type_.base == "float" or op.attributes.get("packed") == "float"


class TypedLowering(Lowering):
    """Follows floats through the primitives that only move bits."""

    # Whether a half that is unpacked is undefined when that half was.
    halves_stay_undefined = False

    def primitive_lane(
        self, name: str, args: Sequence[Value], bits: int, flags: frozenset[str]
    ) -> Value:
        value = super().primitive_lane(name, args, bits, flags)
        if value.node.is_float or not any(arg.node.is_float or arg.parts for arg in args):
            return value
        first, constant = args[0], args[-1].node.detail if args[-1].node.op == "const" else None
        halves = first.parts.values if first.parts and first.parts.kind == "halves" else None
        parts = None
        if name in ("bcsel", "concat"):
            parts = Parts("select" if name == "bcsel" else "halves", tuple(args))
        elif name == "undefined_if":
            parts = args[1].parts
        elif name == "ixor" and is_float(first) and constant == 1 << bits - 1:
            parts = Parts("float", ())
        elif name == "ushr" and halves and constant == bits // 2:
            parts = Parts("halves", (halves[1], self.defined(self.graph.const(0, bits // 2))))
        elif name == "u2u" and bits == 2 * first.node.bits:
            parts = Parts("halves", (first, self.defined(self.graph.const(0, bits // 2))))
        elif name == "u2u" and halves and 2 * bits == first.node.bits:
            own = halves[0].undefined if self.halves_stay_undefined else self.graph.false
            return halves[0]._replace(undefined=self.graph.any(value.undefined, own))
        return value._replace(parts=parts)

    def floats(self, op: Op, type_: Type, value: Value) -> Sequence[Value]:
        """The floats in one lane of an operand or result: itself, its two halves, or none."""
        if type_.base == "float" or not holds_floats(op, type_):
            return [value] if type_.base == "float" else []
        if value.parts and value.parts.kind == "halves":
            return value.parts.values
        return [Value(half, value.undefined) for half in split(self.graph, value.node)]

    def joined(self, floats: Sequence[Value]) -> Value:
        """The inverse of `floats`. A packed value may be anything only if both halves may."""
        if len(floats) == 1:
            return floats[0]
        node = self.graph.apply("concat", 2 * floats[0].node.bits, *(half.node for half in floats))
        undefined = self.graph.all(*(half.undefined for half in floats))
        return Value(node, undefined, Parts("halves", tuple(floats)))


def split(graph: Graph, node: Node) -> list[Node]:
    half = node.bits // 2
    high = graph.apply("ushr", node.bits, node, graph.const(half, 32))
    return [graph.apply("u2u", half, node), graph.apply("u2u", half, high)]


def same_number(graph: Graph, a: Node, b: Node) -> Node:
    return graph.apply("ieee_eq", 1, a, b)


def same_but_for_zero_sign(graph: Graph, a: Node, b: Node) -> Node:
    return graph.any(same_number(graph, a, b), same_value(graph, a, b))


def agrees(graph: Graph, allowed: Value, given: Node, same_float: SameFloat = same_value) -> Node:
    """`given` is a value that `allowed` stands for: any if it is undefined, any NaN for a NaN."""
    return _agrees(graph, same_float, {}, allowed, given)


def _agrees(
    graph: Graph,
    same_float: SameFloat,
    known: dict[tuple[Value, Node], Node],
    value: Value,
    given: Node,
) -> Node:
    """No closure: one that called itself would keep the graph for the garbage collector."""
    if (value, given) in known:
        return known[value, given]
    compare = partial(_agrees, graph, same_float, known)
    if is_float(value):
        same = same_float(graph, graph.to_float(value.node), graph.to_float(given))
    elif value.parts is None:
        same = graph.apply("ieq", 1, value.node, given)
    elif value.parts.kind == "halves":
        same = graph.all(*map(compare, value.parts.values, split(graph, given)))
    else:
        condition, *arms = value.parts.values
        same = graph.apply("bcsel", 1, condition.node, *(compare(arm, given) for arm in arms))
    return known.setdefault((value, given), graph.any(value.undefined, same))
