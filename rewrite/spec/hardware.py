"""What hardware may give for a replacement that has approximate opcodes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from rewrite.core.conditions import is_zero
from rewrite.core.graph import Node
from rewrite.core.limits import Limits
from rewrite.core.lower import Lanes, Value, Variables
from rewrite.lang.rules import Limit
from rewrite.lang.terms import Op, Sizing, Var, walk
from rewrite.spec.exact import Exact, FloatGraph
from rewrite.spec.instances import Case, Instance
from rewrite.spec.sides import Side
from rewrite.spec.tolerance import APPROXIMATION, Tolerance


class Hardware(Side):
    """Instructions round as they are written, but an opcode with a limit is only within that."""

    graph: FloatGraph

    def __init__(
        self,
        graph: FloatGraph,
        instance: Instance,
        variables: Variables,
        limits: Limits,
        inherits: bool = False,
        owner: str = "",
    ) -> None:
        """In the formula of an `owner`, approximations err apart from any others."""
        super().__init__(graph, instance, variables, inherits=inherits)
        self.applied, self.limits, self.owner = {}, limits, owner
        self._limited: set[Node] = set()

    def write_out(
        self, op: Op, operands: Sequence[Lanes], bits: int, modifiers: frozenset[str]
    ) -> Lanes:
        graph, limit = self.graph, self.limits.get((op, bits))
        if not limit or modifiers or not _sizing(limit, operands, bits):
            return super().write_out(op, operands, bits, modifiers)
        values = [[self.defined(lanes[0].node)] for lanes in operands]
        name = f"{self.owner}/{op.name}".removeprefix("/")
        if limit.inherits:
            others = {key: each for key, each in self.limits.items() if each is not limit}
            formula = Hardware(graph, *self._applied(limit, values, bits), others, owner=name)
            node = graph.to_float(formula.lanes(limit.form.replacement)[0].node)
        else:
            tolerance = self.tolerance(limit, values, bits)
            args = self._without_real_value(op, values, bits), *tolerance.nodes
            detail = " ".join([name, *(unit for _, unit in tolerance.bounds)])
            node = graph.intern(APPROXIMATION, bits, True, args, detail)
            node = self.primitive_lane("flush", [self.defined(node)], bits, frozenset()).node
        self._limited.add(node)
        return [Value(node, graph.any(*(lanes[0].undefined for lanes in operands)))]

    def tolerance(self, limit: Limit, operands: Sequence[Lanes], bits: int) -> Tolerance:
        exact = Exact(self.graph, *self._applied(limit, operands, bits))
        return next(exact.tolerances(limit.form.accuracy, applies_if_undefined=False))

    def _applied(
        self, limit: Limit, operands: Sequence[Lanes], bits: int
    ) -> tuple[Instance, Variables]:
        names = [arg.name for arg in walk(limit.form.pattern) if isinstance(arg, Var)]
        instance = Instance(limit.form, _sizing(limit, operands, bits), self.mode, Case.plain())
        return instance, dict(zip(names, operands, strict=True))

    def _without_real_value(self, op: Op, operands: Sequence[Lanes], bits: int) -> Node:
        """At a pole, an infinity or a NaN, hardware gives what IEEE 754 says."""
        graph = self.graph
        plain = Side(graph, self.instance, {}).apply(op, operands, bits)[0].node
        inner = plain.args[0] if plain.op == "flush" else plain
        if inner.op not in (
            "ieee_exp2",
            "ieee_exp",
            "ieee_log2",
            "ieee_log",
            "ieee_sin",
            "ieee_cos",
        ):
            return graph.to_float(plain)
        a, zero = inner.args[0], graph.number(0.0, bits)
        if inner.op.startswith("ieee_exp"):
            return graph.apply("bcsel", bits, graph.apply("ieee_lt", 1, a, zero), zero, a)
        nan = graph.number(math.nan, bits)
        if inner.op.startswith("ieee_log"):
            positive = graph.apply("bcsel", bits, graph.apply("ieee_lt", 1, zero, a), a, nan)
            pole = graph.number(-math.inf, bits)
            return graph.apply("bcsel", bits, is_zero(graph, a), pole, positive)
        return nan

    def primitive_lane(
        self, name: str, args: Sequence[Value], bits: int, flags: frozenset[str]
    ) -> Value:
        if name == "roughly" and args[0].node in self._limited:
            return args[0]
        return super().primitive_lane(name, args, bits, flags)


def _sizing(limit: Limit, operands: Sequence[Lanes], bits: int) -> Sizing:
    """Empty if the limit is not for these sizes."""
    root, wanted = limit.form.pattern, [*(lanes[0].node.bits for lanes in operands), bits]
    fitting = (s for s in limit.form.sizings if [s[t.size] for t in (*root.args, root)] == wanted)
    return next(fitting, ())
