"""The claim of a rule with `within`: the replacement is near the exact value of the pattern."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from rewrite.core.conditions import is_finite
from rewrite.core.graph import Node, ordered
from rewrite.core.limits import vulkan, with_stated
from rewrite.core.lower import NoMeaning, Unmodelled
from rewrite.core.modes import Mode
from rewrite.core.primitives import ROUNDING
from rewrite.core.table import find
from rewrite.lang.rules import Form, Limit
from rewrite.lang.terms import Literal, Sizing, Var
from rewrite.spec import guard, modes
from rewrite.spec.exact import Exact, FloatGraph
from rewrite.spec.hardware import Hardware
from rewrite.spec.instances import Instance, cases
from rewrite.spec.sides import USUAL, Side, variables_of
from rewrite.spec.tolerance import APPROXIMATION, Tolerance


class NoBound(Unmodelled):
    """The rule is of a kind whose error cannot be bounded."""


class Goal(NamedTuple):
    """For one float of the result: wherever `guard` holds, `result` keeps to `tolerance`."""

    guard: Node
    tolerance: Tolerance
    result: Node
    flushes: bool  # Denormals are flushed, so none can be told from zero.

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.guard, *self.tolerance.nodes, self.result


def bounded_instances(form: Form, sizing: Sizing, states: list[modes.State]) -> Iterator[Instance]:
    """A matcher tests only the parts of the mode that definitions depend on. A limit may depend on
    more, so each setting of those is an instance, whichever modes are checked."""
    tested = modes.tested(form, sizing) | modes.consulted(form, sizing)
    sizes = {sizing[form.pattern.size], *(bits for _, bits in tested)}
    others = {(name, bits) for name in ("ftz", "rtz") for bits in sizes}
    for limit in (limit for limit in form.limits if limit.inherits):
        others.update(*(modes.consulted(limit.form, each) for each in limit.form.sizings))
    for checked in modes.combinations(tested, states):
        for other in modes.every(others - tested if form.ir.has_modes else ()):
            ftz, rtz = (
                {n for name, n in others - tested if name == part} for part in ("ftz", "rtz")
            )
            mode = Mode(checked.ftz - ftz | other.ftz, checked.rtz - rtz | other.rtz)
            for case in cases(form, modes.in_mode(form.guard, sizing, mode)):
                yield Instance(form, sizing, mode, case)


class BoundClaim:
    def __init__(self, graph: FloatGraph, instance: Instance) -> None:
        self.graph, self.instance, self.form = graph, instance, instance.form
        _refuse_effects(instance)
        self.variables = variables_of(graph, instance)
        limits = with_stated(self.form.limits)
        self.old = Exact(graph, instance, self.variables)
        self.tolerances = list(self.old.tolerances(self.form.accuracy, is_claimed=True))
        self.new = Hardware(graph, instance, self.variables, limits)
        self.results = self._results()
        kept = [v.node for call in instance.retained for v in self.new.values.get(call, ())]
        if any(
            node.op in (*ROUNDING, APPROXIMATION) and not _widens(node) for node in ordered(kept)
        ):
            raise NoBound("other rules may change how a matched instruction rounds; write it again")
        matched = Hardware(graph, instance, self.variables, limits, inherits=True)
        self.precondition = guard.admitted(instance.case.rest, matched)
        for op in (*self.old.opaque, *self.new.opaque):
            raise NoMeaning(op)

    def _results(self) -> list[Node]:
        """Where the replacement is invalid it may give anything, NaN too."""
        graph, new, root = self.graph, self.new, self.form.pattern.op
        lanes = new.lanes(self.form.replacement)
        parts = [part for v in lanes for part in new.floats(root, root.result, v) or [v]]
        nodes = [graph.to_float(part.node) for part in parts]
        nan = graph.number(math.nan, nodes[0].bits)
        return [graph.apply("bcsel", nan.bits, new.invalid, nan, node) for node in nodes]

    def goals(self) -> list[Goal]:
        pairs = zip(self.tolerances, self.results, strict=True)
        flushed = self.instance.mode.ftz
        return [Goal(self.precondition, each, r, r.bits in flushed) for each, r in pairs]

    def goals_in(self, unit: str) -> list[Goal]:
        """With a bound of one such unit."""
        bounds = ((self.graph.number(1.0, 64), unit),)
        return [g._replace(tolerance=g.tolerance._replace(bounds=bounds)) for g in self.goals()]

    def goals_left_out(self) -> list[Goal]:
        """No part of the claim: the bound about the pattern's rounded value, where finite inputs
        give a finite one although there is no exact value."""
        graph, root = self.graph, self.form.pattern
        side = Side(graph, self.instance, self.variables, USUAL, inherits=True)
        parts = [
            x for v in side.lanes(root) for x in side.floats(root.op, root.op.result, v) or [v]
        ]
        nodes = ordered(part.node for part in parts)
        read = [n for n in nodes if n.op == "to_float" and n.args[0].op == "input"]
        goals = []
        for goal, part in zip(self.goals(), parts, strict=True):
            value, old = graph.to_float(part.node), goal.tolerance
            finite = [is_finite(graph, node) for node in (value, *read)]
            only_reads = graph.all(*finite[1:])
            if old.is_real not in (graph.true, only_reads):
                there = graph.all(*finite, *map(graph.negate, (old.is_real, part.undefined)))
                goals.append(goal._replace(tolerance=old._replace(exact=value, is_real=there)))
        return goals

    def against_vulkan(self) -> tuple[Limit, Goal, Goal | None] | None:
        """If the pattern is one opcode that has a limit: that, the goal of meeting it wherever
        the rule fires, and for an inherited limit the same goal for its formula."""
        root, (goal, *more) = self.form.pattern, self.goals()
        op = find(root.op.attributes.get(self.form.ir.lowers, "")) or root.op
        limit = vulkan().get((op, goal.result.bits))
        is_plain = all(isinstance(arg, Var | Literal) for arg in root.args)
        if more or not (limit and is_plain) or self.instance.modifiers(root):
            return None
        operands = [self.old.lanes(arg) for arg in root.args]
        hardware = Hardware(self.graph, self.instance, self.variables, vulkan())
        goal = goal._replace(tolerance=hardware.tolerance(limit, operands, goal.result.bits))
        formula = hardware.apply(op, operands, goal.result.bits)[0].node
        return limit, goal, goal._replace(result=formula) if limit.inherits else None


def _widens(node: Node) -> bool:
    return node.op == "ieee_convert" and node.args[0].bits < node.bits


def _refuse_effects(instance: Instance) -> None:
    """A bound is about values, so a rule on a declared layer must have no more to get wrong."""
    form = instance.form
    if form.ir.is_builtin:
        return
    for call in instance.calls:
        is_flagged = call.flags & {*call.op.flags} or (call in instance.retained and call.op.flags)
        if is_flagged or call.op.has_effects or call.op.attributes.keys() & {"nonstrict", "freeze"}:
            raise NoBound(f"`within` covers no poison or traps, which `{call.op.name}` may change")
    if form.ir.has_poison and form.pattern.lanes:
        raise NoBound("`within` covers no poison, which may move between lanes here")
