"""What hardware may give for a replacement that has approximate opcodes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

from rewrite.core.conditions import is_finite, is_zero
from rewrite.core.graph import EXACT, Graph, Node, ordered
from rewrite.core.limits import Limits, vulkan
from rewrite.core.lower import Lanes, NoMeaning, Value, Variables, identity
from rewrite.core.modes import Mode
from rewrite.core.primitives import APPROXIMATE
from rewrite.core.table import find, named
from rewrite.lang.rules import Limit
from rewrite.lang.terms import Op, Sizing, Var, below, walk
from rewrite.spec.exact import Exact, FloatGraph
from rewrite.spec.instances import Case, Instance
from rewrite.spec.instruction import Instructions
from rewrite.spec.sides import Side
from rewrite.spec.tolerance import APPROXIMATION, Tolerance

_AT_SPECIALS = {  # Where these have no real value, they give 0, an infinity or NaN.
    f"ieee_{name}"
    for name in (
        "exp2",
        "exp",
        "log2",
        "log",
        "sin",
        "cos",
        "sin_turns",
        "cos_turns",
        "asin",
        "acos",
    )
}

# VOP3's definitions round with primitives, so they pass by a limit on the NIR opcode for the step.
_BASIC = {
    "ieee_add": "fadd",
    "ieee_mul": "fmul",
    "ieee_fma": "ffma",
    "ieee_convert": "f2f",
    "ieee_from_int": "i2f",
    "ieee_from_uint": "u2f",
}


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
        owners: tuple[Op, ...] = (),
    ) -> None:
        """In the formula of `owners`, approximations err apart from any others."""
        super().__init__(graph, instance, variables, inherits=inherits)
        self.applied, self.limits, self.owners = {}, limits, owners
        self._limited: set[Node] = set()

    def write_out(
        self, op: Op, operands: Sequence[Lanes], bits: int, modifiers: frozenset[str]
    ) -> Lanes:
        limit = self.limits.get((op, bits))
        if op.kind != "op" and not self.inside:  # No hardware computes the guard's facts.
            return self._with_limits({}, op, operands, bits, modifiers)
        inner = find(op.attributes.get(op.ir.lowers, ""))
        if not limit or not _sizing(limit, operands, bits):
            if inner and (inner, bits) in self.limits and not _calls(op, inner):
                raise _ignores_limit(op, inner)
            return super().write_out(op, operands, bits, modifiers)
        # That step comes before the output modifiers.
        if inner and op.is_builtin and (inner, bits) in vulkan():
            limits = {**self.limits, (inner, bits): limit}
            return self._with_limits(limits, op, operands, bits, modifiers)
        if modifiers:
            raise NoMeaning(op, "has a limit only for its result without modifiers")
        values = [[self.defined(lanes[0].node)] for lanes in operands]
        plain = Side(self.graph, self.instance, {}).apply(op, values, bits)[0]
        node = self._within(limit, values, self.graph.to_float(plain.node))
        node = self._flushed(op, values, node)
        self._limited.add(node)
        undefined = self.graph.any(plain.undefined, *(each[0].undefined for each in operands))
        return [Value(node, undefined)]

    def _with_limits(
        self, limits: Limits, op: Op, operands: Sequence[Lanes], bits: int, flags: frozenset[str]
    ) -> Lanes:
        outer, self.limits, self.applied = (self.limits, self.applied), limits, {}
        try:
            return super().write_out(op, operands, bits, flags)
        finally:
            self.limits, self.applied = outer

    def _within(self, limit: Limit, operands: Sequence[Lanes], plain: Node) -> Node:
        graph, bits = self.graph, plain.bits
        owners = *self.owners, limit.form.pattern.op
        whose = [*map(identity, owners)]
        if limit.inherits:
            # A formula may come back to its own opcode, which is no more exact there than usual.
            others = {**vulkan(), **{key: v for key, v in self.limits.items() if v is not limit}}
            steps = Hardware(graph, *self._applied(limit, operands, bits), others, owners=owners)
            formula = graph.to_float(steps.lanes(limit.form.replacement)[0].node)
            if not limit.form.accuracy:
                return formula
        exact = Exact(graph, *self._applied(limit, operands, bits))
        tolerance = next(exact.tolerances(limit.form.accuracy, is_claimed=False))
        # A limit is about the exact value, so it does not tell what a flush does to that.
        if any(node.bits not in self.mode.ftz for node in exact.unflushed - {tolerance.exact}):
            why = "flushes an inner step in every mode, which a limit cannot describe"
            raise NoMeaning(limit.form.pattern.op, why)
        if limit.inherits:
            tolerance = _as_far_as(graph, formula, tolerance)
        anything = f"arbitrary:{whose} {[each[0].node.number for each in operands]}"
        known = self._without_real_value(plain, operands[0][0].node)
        special = known or graph.to_float(graph.input(anything, bits))
        bounds = tolerance.bounds
        if bits in self.mode.rtz and limit not in vulkan().values():  # It may round as that says.
            bounds += ((graph.number(1.0, 64), "ulp"),)
        args = special, *tolerance._replace(bounds=bounds).nodes
        words = "/".join(op.name for op in owners), *(unit for _, unit in bounds)
        return graph.intern(APPROXIMATION, bits, True, args, f"{' '.join(words)} of {whose}")

    def _flushed(self, op: Op, operands: Sequence[Lanes], result: Node) -> Node:
        """A limit does not say whether the result is flushed. The definition may."""
        graph, bits = self.graph, result.bits
        sizes = tuple(lanes[0].node.bits for lanes in operands)
        is_sure = _flushes_result(op, sizes, bits, self.mode)
        if result.op == "flush" or not (is_sure or bits in self.mode.ftz):
            return result
        chosen = graph.true if is_sure else graph.input(f"flushes:{result.number}", 1)
        return graph.apply("bcsel", bits, chosen, graph.apply("flush", bits, result), result)

    def tolerance(self, limit: Limit, operands: Sequence[Lanes], bits: int) -> Tolerance:
        exact = Exact(self.graph, *self._applied(limit, operands, bits))
        return next(exact.tolerances(limit.form.accuracy, is_claimed=False))

    def _applied(
        self, limit: Limit, operands: Sequence[Lanes], bits: int
    ) -> tuple[Instance, Variables]:
        names = [arg.name for arg in walk(limit.form.pattern) if isinstance(arg, Var)]
        instance = Instance(limit.form, _sizing(limit, operands, bits), self.mode, Case.plain())
        return instance, dict(zip(names, operands, strict=True))

    def _without_real_value(self, plain: Node, operand: Node) -> Node | None:
        """What IEEE 754 says at a pole, an infinity or a NaN, if that is not approximate too."""
        graph, bits, inner = self.graph, plain.bits, _unflushed(plain)
        if not any(node.op in APPROXIMATE for node in ordered([plain])):
            return plain
        if inner.op not in _AT_SPECIALS or _unflushed(inner.args[0]) is not _unflushed(
            graph.to_float(operand)
        ):
            return None
        a, zero, nan = inner.args[0], graph.number(0.0, bits), graph.number(math.nan, bits)
        if inner.op.startswith("ieee_exp"):
            return graph.apply("bcsel", bits, graph.apply("ieee_lt", 1, a, zero), zero, a)
        if inner.op.startswith("ieee_log"):
            positive = graph.apply("bcsel", bits, graph.apply("ieee_lt", 1, zero, a), a, nan)
            pole = graph.number(-math.inf, bits)
            return graph.apply("bcsel", bits, is_zero(graph, a), pole, positive)
        return nan

    def primitive_lane(
        self, name: str, args: Sequence[Value], bits: int, flags: frozenset[str]
    ) -> Value:
        is_builtin = self._owner and self._owner[0].is_builtin  # Its limit is its roughness.
        if name == "roughly" and is_builtin and args[0].node in self._limited:
            return args[0]
        if self._owner and is_builtin and self._owner[0].ir.lowers and name in _BASIC:
            basic = named(_BASIC[name])
            limit = self.limits.get((basic, bits))
            if limit and _sizing(limit, [[arg] for arg in args], bits):
                raise _ignores_limit(self._owner[0], basic)
        return super().primitive_lane(name, args, bits, flags)


def _ignores_limit(op: Op, limited: Op) -> NoMeaning:
    if "packed" in op.attributes or not op.gives_float:
        return NoMeaning(op, f"does not inherit the limit of `{limited.name}`, and can have none")
    return NoMeaning(op, f"needs a limit of its own, since `{limited.name}` has one")


@cache
def _calls(op: Op, other: Op) -> bool:
    steps = below(op.body.term) if op.body else ()
    return any(step.op is other or _calls(step.op, other) for step in steps)


@cache
def _flushes_result(op: Op, sizes: tuple[int, ...], bits: int, mode: Mode) -> bool:
    if bits in mode.ftz and op.is_builtin:  # `fsqrt` needs no flush until it errs.
        return "unflushed" not in op.attributes
    lowering = Instructions(Graph(), mode)
    inputs = (lowering.graph.input(str(i), size) for i, size in enumerate(sizes))
    result = lowering.apply(op, [[lowering.defined(node)] for node in inputs], bits)[0].node
    return lowering.graph.to_float(result).op == "flush"


def _as_far_as(graph: FloatGraph, formula: Node, tolerance: Tolerance) -> Tolerance:
    """An inherited error: as far from the exact value as the formula is, on either side."""
    bits, negated = formula.bits, graph.apply("ieee_neg", formula.bits, tolerance.exact)
    error = graph.apply("ieee_add", bits, formula, negated, detail=EXACT)
    applies = graph.all(tolerance.applies, is_finite(graph, formula))
    size = graph.apply("ieee_abs", bits, error)
    return tolerance._replace(applies=applies, bounds=((size, "abs"),))


def _unflushed(node: Node) -> Node:
    return _unflushed(node.args[0]) if node.op == "flush" else node


def _sizing(limit: Limit, operands: Sequence[Lanes], bits: int) -> Sizing:
    """Empty if the limit is not for these sizes."""
    root, wanted = limit.form.pattern, [*(lanes[0].node.bits for lanes in operands), bits]
    fitting = (s for s in limit.form.sizings if [s[t.size] for t in (*root.args, root)] == wanted)
    return next(fitting, ())
