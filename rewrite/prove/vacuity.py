"""Whether a rule says anything: in some instance its guard holds and its pattern has a value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

from rewrite.core.graph import Node, ordered
from rewrite.errors import Span
from rewrite.prove.verdict import Verdict
from rewrite.solve import exact, reals, samples, tactics
from rewrite.solve.samples import Point
from rewrite.solve.search import Budget, Outcome, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.spec.claim import Claim

_SAMPLES = 32


Doubts = dict[Node, tuple[NormalGraph, Node]]  # for each goal, its graph and the guard alone


class Vacuity:
    def __init__(self) -> None:
        # The whole pattern is `None`. Its parts have doubts until sampling finds them a value.
        self._doubts: dict[Span | None, Doubts] = {None: {}}
        self._seen: set[Span | None] = set()

    def add(self, graph: NormalGraph, claim: Claim) -> None:
        licensed = claim.instance.licensed("inexact")
        if None in self._seen and all(call.span in self._seen for call in licensed):
            return
        guard = graph.simplified(claim.precondition)
        goals: dict[Span | None, Node] = {None: claim.precondition}
        if claim.old.undefined or claim.old.effects or licensed:
            goals = claim.has_value()
        if len(goals) > 1 and _is_sampled(
            graph.simplified(claim.graph.all(*goals.values())), guard
        ):
            self._seen.update(goals)
        for part in goals.keys() - self._seen:
            goal, doubts = graph.simplified(goals[part]), self._doubts.setdefault(part, {})
            if goal not in doubts:
                doubts[goal] = graph, guard
                self._seen.update([part] * _is_sampled(goal, guard))

    def verdict(self, budget: Callable[[], Budget], tick: Callable[[], None]) -> Verdict | None:
        """None if the rule says something."""
        found = (
            self._verdict(doubts, "a step of the pattern" if part else "the pattern", budget, tick)
            for part, doubts in self._doubts.items()
            if part not in self._seen
        )
        return next(filter(None, found), None)

    @staticmethod
    def _verdict(
        doubts: Doubts, what: str, budget: Callable[[], Budget], tick: Callable[[], None]
    ) -> Verdict | None:
        doubt, guard_holds = False, False
        for goal, (graph, guard) in doubts.items():
            tick()
            outcome = admitted = Search(graph, guard, budget()).run(tactics.FULL)
            guard_holds |= not admitted.unsat
            if goal is not guard and not admitted.unsat:
                tick()
                outcome = _decided(graph, goal, admitted.point, budget())
            if outcome.point is not None:
                return None
            doubt |= not outcome.unsat
        if doubt:
            reason = "could not tell whether the guard ever holds where the pattern has a value"
            return Verdict("unknown", reason=reason, gave_up=True)
        if not guard_holds:
            return Verdict("vacuous", reason="the guard never holds")
        real = any(map(exact.leaves_out_rounding, doubts)) or what != "the pattern"
        return Verdict("vacuous", reason=f"{what} is never {'real' if real else 'defined'}")


def _is_sampled(goal: Node, guard: Node) -> bool:
    return next(_sampled(goal, guard), None) is not None


def _sampled(goal: Node, guard: Node) -> Iterator[Point]:
    nodes = ordered([goal])
    if goal.op == "const":
        yield from [{}] * goal.value
    elif not exact.leaves_out_rounding(goal):
        yield from samples.sample(nodes, tactics.QUICK_SAMPLES)
    else:
        points = samples.ordinary_points(nodes, _SAMPLES)
        admitted = islice(samples.sample(ordered([guard]), tactics.QUICK_SAMPLES), _SAMPLES)
        for point in points if guard.op == "const" else map(dict.__or__, points, admitted):
            if exact.holds(nodes, point):
                yield point


def _decided(graph: NormalGraph, goal: Node, admitted: Point | None, budget: Budget) -> Outcome:
    if not exact.leaves_out_rounding(goal):
        return Search(graph, goal, budget).run(tactics.FULL)
    nodes = ordered([goal])
    points = [each | (admitted or {}) for each in samples.ordinary_points(nodes, _SAMPLES)]
    if not any(exact.holds(nodes, point) for point in points):
        outcome = reals.decide(graph, goal, budget)
        if outcome.point is None:
            return outcome
        points = [outcome.point]
    return Outcome(point=next((point for point in points if exact.holds(nodes, point)), None))
