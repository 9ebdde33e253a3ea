"""What one instruction may give: its definition, and the freedoms that its flags add.

In a result, `Value.undefined` says "this may be any value". `Value.node` is still what the
definition computes, which is one such value. The caller puts another in its place with `instead`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rewrite.core.conditions import is_infinite, is_nan, is_zero
from rewrite.core.graph import Graph, Node
from rewrite.core.lower import Lanes, Value, identity
from rewrite.core.modes import Mode
from rewrite.core.primitives import APPROXIMATE
from rewrite.core.table import named
from rewrite.lang.terms import Op, Type
from rewrite.spec.floats import TypedLowering

PROMISES = ("nnan", "ninf", "nuw", "nsw")
RESULT = -1  # in the place of an operand's index

_SPECIAL = {"nnan": is_nan, "ninf": is_infinite}


class Flags(NamedTuple):
    promises: Mapping[str, Node] = {}  # for each of `PROMISES` that it may make, whether it does
    # With `nsz`: whether a zero changes sign, given the operand's index, the lane and the half.
    flips: Callable[[int, int, int], Node] | None = None
    modifiers: frozenset[str] = frozenset()


class Instructions(TypedLowering):
    skips_dead_arms = True  # Definitions select on modifiers, and a dead arm has no roundings.

    def __init__(self, graph: Graph, mode: Mode) -> None:
        super().__init__(graph, mode)
        self._owner: tuple[Op, Sequence[Lanes]] | None = None
        # An instruction so far has wrapped despite its flag, or left the domain that it assumes.
        self.invalid = graph.false
        self.malformed = graph.false  # One has read a boolean that is neither 0 nor all ones.

    def instruction(
        self,
        op: Op,
        operands: Sequence[Lanes],
        bits: int,
        flags: Flags,
        lanes: int = 0,
        inherits: bool = False,
    ) -> Lanes:
        """With `inherits`, whatever is computed from an undefined operand is undefined too."""
        if flags.flips:
            pairs = enumerate(zip(operands, op.sources, strict=True))
            operands = [self._flipped(op, type_, i, each, flags) for i, (each, type_) in pairs]
        # An undefined operand is read like any other value. Only a move hands on its freedom.
        moves = "primitive" in op.attributes and op.result.lanes
        read = [
            each
            if inherits or moves or (op.name == "bcsel" and i and op.body is None)
            else [value._replace(undefined=self.graph.false) for value in each]
            for i, each in enumerate(operands)
        ]
        self.halves_stay_undefined = inherits
        results = self.apply(op, read, bits, flags.modifiers)
        results = [*results, *[results[0]] * (lanes - len(results))]
        if "modifier" in op.attributes:
            return results
        if "assumes_domain" in op.attributes:
            values = [[v._replace(undefined=self.graph.false) for v in each] for each in read]
            outside = self.graph.any(*(each.undefined for each in self.apply(op, values, bits)))
            self.invalid = self.graph.any(self.invalid, outside)
            if op.sources[0].base == "bool":
                self.malformed = self.graph.any(self.malformed, outside)
        results = [self._result(op, operands, read, i, r, flags) for i, r in enumerate(results)]
        return self._flipped(op, op.result, RESULT, results, flags) if flags.flips else results

    def _result(
        self,
        op: Op,
        operands: Sequence[Lanes],
        read: Sequence[Lanes],
        lane: int,
        result: Value,
        flags: Flags,
    ) -> Value:
        """A float has no payload of its own, and a broken promise leaves the result undefined."""
        graph = self.graph
        floats = self.floats(op, op.result, result)
        parts = [Value(graph.to_float(each.node), each.undefined) for each in floats] or [result]
        for half, part in enumerate(parts if flags.promises else ()):
            seen = [part] if floats else []
            for each, type_ in zip(operands, op.sources, strict=True):
                # A result with several lanes need not read every lane of an operand in each.
                lanes = [each[lane]] if not type_.lanes else each if op.result.lanes < 2 else []
                seen += [x for v in lanes for x in self.floats(op, type_, v)[half : half + 1]]
            broken = []
            for name, promised in flags.promises.items():
                if name in _SPECIAL:
                    # An undefined operand may be the very value that is ruled out.
                    tests = [graph.any(x.undefined, _SPECIAL[name](graph, x.node)) for x in seen]
                    broken.append(graph.all(promised, graph.any(*tests)))
                elif op.attributes.get(name):
                    wraps = self.apply(named(op.attributes[name]), read, 1)[lane]
                    broken.append(graph.all(promised, wraps.node))
                    self.invalid = graph.any(self.invalid, broken[-1])
            parts[half] = part._replace(undefined=graph.any(part.undefined, *broken))
        return self.joined(parts)

    def _flipped(self, op: Op, type_: Type, operand: int, lanes: Lanes, flags: Flags) -> Lanes:
        assert flags.flips
        graph, changed = self.graph, list(lanes)
        for lane, value in enumerate(lanes):
            floats = list(self.floats(op, type_, value))
            for half, each in enumerate(floats):
                if (chosen := flags.flips(operand, lane, half)) is not graph.false:
                    x, bits = graph.to_float(each.node), each.node.bits
                    flips = graph.all(chosen, is_zero(graph, x))
                    node = graph.apply("bcsel", bits, flips, graph.apply("ieee_neg", bits, x), x)
                    floats[half] = Value(node, each.undefined)
                    changed[lane] = self.joined(floats)
        return changed

    def view(self, use: Op, lanes: Sequence[Node]) -> Lanes:
        """What the readers of a result see of its bits."""
        bits = use.result.bits or lanes[0].bits
        return self.apply(use, [[self.defined(self.graph.to_bits(x)) for x in lanes]], bits)

    def instead(self, value: Value, other: Node) -> Value:
        """The value, but `other` where it is undefined."""
        other = self.graph.to_float(other) if value.node.is_float else other
        args = [self.defined(value.undefined), self.defined(other), value]
        chosen = TypedLowering.primitive_lane(self, "bcsel", args, other.bits, frozenset())
        return chosen._replace(undefined=value.undefined)

    def write_out(
        self, op: Op, operands: Sequence[Lanes], bits: int, modifiers: frozenset[str]
    ) -> Lanes:
        """An approximation belongs to the innermost opcode that is an instruction."""
        outer = self._owner, self.context
        if "internal" not in op.attributes or not self._owner:
            self._owner, self.context = (op, operands), object()
        try:
            return super().write_out(op, operands, bits, modifiers)
        finally:
            self._owner, self.context = outer

    def primitive_lane(
        self, name: str, args: Sequence[Value], bits: int, flags: frozenset[str]
    ) -> Value:
        if name not in APPROXIMATE or not self._owner:
            return super().primitive_lane(name, args, bits, flags)
        graph, (op, operands) = self.graph, self._owner
        nodes = [graph.to_float(arg.node) for arg in args]
        if name == "roughly":  # Operands with one true result may get different rough ones.
            for each, type_ in zip(operands, op.sources, strict=True):
                nodes += [self._as_read(op, type_, value) for value in each]
        node = graph.node(name, bits, True, tuple(nodes), f"by {self.function_of(op)}")
        return Value(node, graph.any(*(arg.undefined for arg in args)))

    def function_of(self, op: Op) -> str:
        """The name of the unknown function that an approximate opcode computes."""
        return identity(op)

    def _as_read(self, op: Op, type_: Type, value: Value) -> Node:
        if type_.base != "float":
            return self.graph.to_bits(value.node)
        if "unflushed" in op.attributes:
            return self.graph.to_float(value.node)
        return self.primitive_lane("flush", [value], value.node.bits, frozenset()).node
