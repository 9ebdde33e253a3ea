"""The exact value of a pattern, and of the bounds on its error."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from rewrite.core.conditions import is_finite, is_zero
from rewrite.core.graph import Node, OpenNans
from rewrite.core.lower import GENERATION, NoMeaning, Unmodelled, Value, Variables
from rewrite.core.primitives import KEEPS_ORDER, READS_FLOAT
from rewrite.lang.literals import encode
from rewrite.lang.rules import Accuracy
from rewrite.lang.terms import FLOAT_SIZES, Call, below
from rewrite.spec.caps import reaching_cap
from rewrite.spec.infinities import SpelledOut
from rewrite.spec.instances import Instance
from rewrite.spec.instruction import Flags
from rewrite.spec.roundings import knows_denormals
from rewrite.spec.sides import USUAL, Side
from rewrite.spec.tolerance import Tolerance


class FloatGraph(OpenNans):
    """A float that is selected, or whose sign is changed as a bit, stays a float."""

    def __init__(self, generation: int | None = None, may_signal: bool = False) -> None:
        super().__init__(may_signal)
        self._generation = generation  # None leaves it open.

    def input(self, name: str, bits: int) -> Node:
        if name == GENERATION and self._generation is not None:
            return self.const(self._generation, bits)
        return super().input(name, bits)

    def number(self, value: float, bits: int) -> Node:
        return self.const(encode(value, bits), bits, True)

    def to_float(self, node: Node) -> Node:
        bits, sign = node.bits, 1 << node.bits - 1
        if node.op == "bcsel" and not node.is_float:
            return self.apply("bcsel", bits, node.args[0], *map(self.to_float, node.args[1:]))
        if node.op in ("ixor", "iand") and node.args[1].op == "const":
            signs = {("ixor", sign): "ieee_neg", ("iand", sign - 1): "ieee_abs"}
            if op := signs.get((node.op, node.args[1].value)):
                return self.apply(op, bits, self.to_float(node.args[0]))
        if node.op in ("ior", "ixor") and bits in FLOAT_SIZES:
            for value, mask in (node.args, node.args[::-1]):
                if mask.op == "iand" and mask.args[1] is self.const(sign, bits):
                    is_set = self.apply("ilt", 1, mask.args[0], self.const(0, bits))
                    x = self.to_float(value)
                    size = self.apply("ieee_abs", bits, x) if node.op == "ior" else x
                    return self.apply("bcsel", bits, is_set, self.apply("ieee_neg", bits, size), x)
        return super().to_float(node)


class Exact(Side):
    """Nothing rounds. A step is undefined where it reads or gives no real number."""

    graph: FloatGraph

    def __init__(self, graph: FloatGraph, instance: Instance, variables: Variables) -> None:
        super().__init__(graph, instance, variables, USUAL, inherits=True)
        self.applied, self.effects, self.flushes = {}, None, True
        self.real = below(instance.form.pattern)
        # Those of a limit may be any term, and what hardware gives for infinite ones is known.
        given = (value.node for lanes in variables.values() for value in lanes)
        operands = {
            graph.to_float(node)
            for node in given
            if node.op != "input" and node.bits in FLOAT_SIZES
        }
        self.spelled_out = SpelledOut(graph, operands)

    def tolerances(self, accuracy: Accuracy | None, is_claimed: bool) -> Iterator[Tolerance]:
        """One for each float of the pattern.

        Where a bound or `where` has no value, a rule claims the most and a limit promises nothing.
        """
        graph, root = self.graph, self.instance.form.pattern
        accuracy = accuracy or Accuracy((), None, "")
        terms = [bound.size for bound in accuracy.bounds]
        exact = root, *terms, *filter(None, [accuracy.domain])
        for call in reaching_cap(*exact):
            raise NoMeaning(call.op)
        for call in filter(self._is_widened, below(*exact[1:])):
            if knows_denormals(call.op) and call not in below(root):
                raise Unmodelled(
                    f"`{call.op.name}` would look for a double's denormals in a bound or `where`;"
                    " compare with the least normal float instead"
                )
        self.real = below(*exact)
        for lane, value in enumerate(self.lanes(root)):
            applies, bounds = graph.true, []
            if accuracy.domain:
                holds = self.lanes(accuracy.domain)[lane]
                instead = graph.const(is_claimed, 1)
                applies = self._unless(holds.undefined, instead, holds.node)
            for term, unit in accuracy.bounds:
                size = self._only_real(self.lanes(term)[lane])
                zero = graph.number(0.0, size.node.bits)
                bounds.append((self._unless(size.undefined, zero, size.node), unit))
                if not is_claimed:
                    applies = graph.all(applies, graph.negate(size.undefined))
            for part in map(
                self._only_real, self.floats(root.op, root.op.result, value) or [value]
            ):
                if is_claimed and self.spelled_out.may_be_infinite(part.node):
                    raise Unmodelled(
                        "the pattern may give an infinity that is spelled out, of which a bound"
                        " says nothing"
                    )
                is_real = graph.negate(graph.any(part.undefined, value.undefined))
                yield Tolerance(part.node, is_real, applies, tuple(bounds))

    def _is_widened(self, call: Call) -> bool:
        """It reads as a double what is computed from a narrower float."""
        sizing = self.instance.sizing
        doubles = (arg for arg in call.args if sizing[arg.size] == max(FLOAT_SIZES))
        return any(
            each.op.name == "f2f" and sizing[each.args[0].size] < sizing[each.size]
            for each in below(*doubles)
        )

    def _flags(self, call: Call) -> Flags:
        """A flag only adds freedom, and an exact value has none."""
        return Flags(modifiers=self.instance.modifiers(call))

    def _unless(self, condition: Node, instead: Node, node: Node) -> Node:
        return self.graph.apply("bcsel", node.bits, condition, instead, node)

    def _only_real(self, value: Value) -> Value:
        graph, node = self.graph, self.graph.to_float(value.node)
        return Value(node, graph.any(value.undefined, graph.negate(self._is_real(node))))

    def _is_real(self, node: Node) -> Node:
        """Given that each step below it has a real value."""
        graph = self.graph
        if not self.is_unrounded(node):
            return is_finite(graph, node)
        if node.op == "bcsel":
            a, b = map(self._is_real, node.args[1:])
            return a if a is b else graph.apply("bcsel", 1, node.args[0], a, b)
        if node.op in ("ieee_min", "ieee_max"):
            return graph.const(self._absorbing(node) not in node.args, 1)
        return graph.true

    def primitive_lane(
        self, name: str, args: Sequence[Value], bits: int, flags: frozenset[str]
    ) -> Value:
        graph, value = self.graph, super().primitive_lane(name, args, bits, flags)
        if name not in READS_FLOAT:
            return self.short_circuited(name, args, value)
        nodes = [graph.to_float(arg.node) for arg in args]
        # An infinity that the rule spells out may be compared with.
        read = [node for node in nodes if node.op != "const" or name not in KEEPS_ORDER]
        if any(map(self.spelled_out.may_be_infinite, read)):
            raise Unmodelled(
                "a step may compute on an infinity that is spelled out, and so have no real value"
                " at ordinary inputs"
            )
        needs = [*map(self._is_real, read), self._in_domain(name, nodes[0], nodes[-1])]
        return value._replace(undefined=graph.any(value.undefined, *map(graph.negate, needs)))

    def _absorbing(self, extreme: Node) -> Node:
        return self.graph.number(-math.inf if extreme.op == "ieee_min" else math.inf, extreme.bits)

    def _in_domain(self, name: str, a: Node, b: Node) -> Node:
        graph = self.graph
        zero = graph.number(0.0, a.bits)
        match name:
            case "ieee_div":
                return graph.negate(is_zero(graph, b))
            case "ieee_sqrt":
                return graph.apply("ieee_le", 1, zero, a)
            case "ieee_log2" | "ieee_log":
                return graph.apply("ieee_lt", 1, zero, a)
            case "ieee_asin" | "ieee_acos":
                size = graph.apply("ieee_abs", a.bits, a)
                return graph.apply("ieee_le", 1, size, graph.number(1.0, a.bits))
            case "ieee_atan2":
                return graph.negate(graph.all(is_zero(graph, a), is_zero(graph, b)))
            case "ieee_pow":
                whole = graph.apply("ieee_round", b.bits, b, detail="rd")
                of_negative = graph.all(
                    graph.apply("ieee_lt", 1, a, zero), graph.apply("ieee_eq", 1, whole, b)
                )
                of_zero = graph.all(is_zero(graph, a), graph.apply("ieee_le", 1, zero, b))
                return graph.any(graph.apply("ieee_lt", 1, zero, a), of_zero, of_negative)
        return graph.true
