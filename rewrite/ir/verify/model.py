"""Flows as graphs of primitives, with what each instruction's licences allow."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rewrite.ir.flow import Constant, Flow, Input, Result
from rewrite.lang.terms import Op, Type
from rewrite.ops import table
from rewrite.ops.graph import Graph, Node
from rewrite.ops.lower import Lowering, Value
from rewrite.ops.modes import Mode
from rewrite.ops.primitives import FORMATS

FLIP = "flip "  # what the inputs that choose the sign of a zero start with


class Model:
    def __init__(self, mode: Mode) -> None:
        self.graph = Graph()
        self.lowering = Lowering(self.graph, mode)
        self.flips: list[str] = []

    def lower(
        self,
        flow: Flow,
        leaf: Callable[[Input | Constant], Node],
        allowed: frozenset[str] = frozenset(),
    ) -> list[Value]:
        """Every value of the flow. Of the float licences, only those `allowed` count."""
        values: list[Value] = []
        for value in flow.values:
            if isinstance(value, Result):
                operands = [[values[index] for index in lanes] for lanes in value.operands]
                values.append(self._result(value, operands, value.licences & allowed))
            else:
                values.append(self.lowering.defined(leaf(value)))
        return values

    def _result(self, result: Result, operands: list[list[Value]], uses: frozenset[str]) -> Value:
        graph, op = self.graph, result.op
        typed = list(zip(operands, op.sources, strict=True))
        if "nsz" in uses:
            operands = [[self._either_zero(v, op, kind) for v in lanes] for lanes, kind in typed]
        lanes = self.lowering.apply(op, operands, result.bits, result.clamp, result.omod)
        value = lanes[min(result.lane, len(lanes) - 1)]
        undefined = [value.undefined]
        for flag in ("nuw", "nsw"):
            if flag in result.licences and flag in op.attributes:
                wraps = table.named(op.attributes[flag])
                undefined.append(self.lowering.apply(wraps, operands, 1)[0].node)
        if uses & {"nnan", "ninf"}:
            seen = [(v, kind) for lanes, kind in (*typed, ([value], op.result)) for v in lanes]
            for part in (part for v, kind in seen for part in self._floats(v.node, op, kind)):
                if "nnan" in uses:
                    undefined.append(graph.apply("ieee_is_nan", 1, part))
                if "ninf" in uses:
                    infinity = graph.const(FORMATS[part.bits].infinity, part.bits)
                    size = graph.apply("ieee_abs", part.bits, part)
                    undefined.append(graph.apply("ieee_eq", 1, size, infinity))
        if "nsz" in uses:
            value = self._either_zero(value, op, op.result)
        return Value(value.node, graph.any(*undefined))

    def _floats(self, node: Node, op: Op, kind: Type) -> Iterator[Node]:
        """The floats in an operand or result: itself, its two halves, or none."""
        if kind.base == "float":
            yield node
        elif op.attributes.get("packed") == "float" and node.bits == 32:
            yield self.graph.apply("u2u", 16, node)
            high = self.graph.apply("ushr", 32, node, self.graph.const(16, 32))
            yield self.graph.apply("u2u", 16, high)

    def _either_zero(self, value: Value, op: Op, kind: Type) -> Value:
        graph, parts = self.graph, []
        for part in self._floats(value.node, op, kind):
            bits = part.bits
            read = graph.apply("flush", bits, part) if bits in self.lowering.mode.ftz else part
            is_zero = graph.apply("ieee_eq", 1, read, graph.const(0, bits))
            self.flips.append(f"{FLIP}{len(self.flips)}")
            flip = graph.all(is_zero, graph.input(self.flips[-1], 1))
            negated = graph.apply("ieee_neg", bits, part)
            parts.append(graph.apply("bcsel", bits, flip, negated, graph.to_float(part)))
        if len(parts) == 2:
            return value._replace(node=graph.apply("concat", 32, *parts))
        return value._replace(node=parts[0]) if parts else value
