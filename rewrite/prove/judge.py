"""Deciding one instance: bit for bit, or as its `contract` or `inexact` licence allows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

from rewrite.lang.terms import instructions
from rewrite.ops.conditions import same_value
from rewrite.ops.evaluate import run_scalar
from rewrite.ops.graph import Node, ordered
from rewrite.prove.claim import Claim, subsets
from rewrite.prove.instances import Instance
from rewrite.prove.sides import Rounding
from rewrite.solve import exact, reals, samples, tactics
from rewrite.solve.samples import Point
from rewrite.solve.search import Budget, Search, Step
from rewrite.solve.simplify import NormalGraph

MOST_ROUNDINGS = 6  # that are left out in every combination


@dataclass(frozen=True)
class Finding:
    basis: Literal["bits", "reals"] | None = None  # if proved
    point: Point | None = None  # if refuted
    reason: str = ""  # if undecided for another cause than time

    def __bool__(self) -> bool:
        return self.basis is not None or self.point is not None


class Judge:
    def __init__(self, graph: NormalGraph, instance: Instance) -> None:
        self.graph = graph
        self.claim = claim = Claim(graph, instance)
        self.inexact = claim.licensed("inexact") if claim.broken is not graph.false else []
        self.contract = (
            [] if self.inexact or claim.broken is graph.false else claim.licensed("contract")
        )
        self.partly = bool(self.inexact) and claim.only_partly(self.inexact)
        self.all_tried = True

    @cached_property
    def excuses(self) -> list[Node]:
        """Goals of the licence. The instance is sound if one of them can never be true."""
        claim = self.claim
        if self.inexact:
            if not self.partly:
                return [self.over_reals]
            free, sites = claim.reading(self.inexact), claim.roundings(False)
            fixed = [site for site in sites if site[0] not in free]
            choices = _subsets([site for site in sites if site[0] in free])
            self.all_tried = len(sites) - len(fixed) <= MOST_ROUNDINGS
            return list(
                dict.fromkeys(claim.over_reals(self.inexact, [*fixed, *each]) for each in choices)
            )
        if not self.contract:
            return []
        everything = claim.roundings(True)
        sites = [r for r in claim.roundings(True, everything) if r[0] in self.contract]
        self.all_tried = len(sites) <= MOST_ROUNDINGS
        goals = dict.fromkeys(claim.contracted(each) for each in _subsets(sites) if each)
        return sorted(goals, key=lambda goal: (goal.op != "const", reals.leaves_out_rounding(goal)))

    @cached_property
    def over_reals(self) -> Node:
        """True where the two sides differ as functions of the reals."""
        return self.claim.over_reals(instructions(self.claim.instance.form.pattern))

    @cached_property
    def must_hold(self) -> list[list[Node]]:
        """The ordered nodes of each goal that a counterexample makes true, beside `broken`."""
        return [ordered([goal]) for goal in self.excuses]

    def refutes(self, point: Point) -> bool:
        broken = self.claim.broken
        if not run_scalar([broken], point)[broken]:
            return False
        return all(exact.holds(nodes, point) for nodes in self.must_hold)

    def quickly(self) -> Finding:
        """What needs no solver."""
        broken = self.claim.broken
        if broken is self.graph.false:
            return Finding("bits")
        if self.inexact:
            if self.graph.false in self.excuses:
                return Finding("reals")
        elif self.contract and self._contracts_to_replacement():
            return Finding("bits")
        return self._first_refuting(self._candidates(6 if self.inexact else 12))

    def _contracts_to_replacement(self) -> bool:
        """The usual contraction leaves out one rounding, so those are tried before the rest."""
        sites = [r for r in self.claim.roundings(True) if r[0] in self.contract]
        if any(self.claim.contracted([site]) is self.graph.false for site in sites):
            return True
        return self.graph.false in self.excuses

    def _candidates(self, count: int) -> Iterable[Point]:
        nodes = ordered([self.claim.broken])
        if self.inexact:
            yield from samples.ordinary_points(
                ordered([self.claim.broken, self.over_reals]), max(count, 16)
            )
        if self.partly or not self.inexact:
            yield from islice(samples.sample(nodes, max(tactics.QUICK_SAMPLES, 16 * count)), count)

    def _first_refuting(self, points: Iterable[Point | None]) -> Finding:
        return Finding(point=next((p for p in points if p is not None and self.refutes(p)), None))

    def briefly(self, budget: Budget) -> Finding:
        licensed = self.inexact or self.contract
        return Finding() if licensed else self._bit_for_bit(budget, tactics.BRIEF)

    def thoroughly(self, budget: Budget) -> Finding:
        if not self.inexact and not self.contract:
            return self._bit_for_bit(budget, tactics.THOROUGH)
        witnesses = list(self._candidates(12)) if len(self.excuses) > 1 else []
        for goal, nodes in zip(self.excuses, self.must_hold, strict=True):
            if any(exact.holds(nodes, point) for point in witnesses):
                continue
            if reals.leaves_out_rounding(goal):
                outcome = reals.decide(self.graph, goal, budget)
            else:
                outcome = Search(self.graph, goal, budget.part(0.5)).climb(tactics.FULL)
            if outcome.never:
                return Finding("reals" if self.inexact else "bits")
            if finding := self._first_refuting([outcome.point]):
                return finding
        if finding := self._first_refuting(self._candidates(400)):
            return finding
        # A licence only allows more, so the rule may still hold bit for bit.
        outcome = Search(self.graph, self.claim.broken, budget).climb(tactics.FULL)
        if outcome.never or outcome.point is None:
            return Finding("bits" if outcome.never else None)
        licence = "inexact" if self.inexact else "contract"
        reason = f"the sides differ, and it could not be shown whether `{licence}` allows that"
        return self._first_refuting([outcome.point]) or Finding(reason=reason)

    def _bit_for_bit(self, budget: Budget, steps: Sequence[Step]) -> Finding:
        """What is proved with no modifiers set usually settles the instances that have some."""
        graph, claim = self.graph, self.claim
        equal = graph.proved_equal.setdefault(claim.admitted, {})
        if equal and graph.rebuilt([claim.broken], equal)[claim.broken] is graph.false:
            return Finding("bits")
        outcome = Search(graph, claim.broken, budget).climb(steps)
        p, r = claim.pattern[0].node, claim.replacement[0].node
        plainly_equal = graph.all(claim.admitted, graph.negate(same_value(graph, p, r)))
        if outcome.never and p.is_float == r.is_float and claim.broken is plainly_equal:
            older, newer = sorted((p, r), key=lambda node: node.number)
            equal[newer] = older
        return Finding("bits" if outcome.never else None, outcome.point)


def _subsets(sites: Sequence[Rounding]) -> list[tuple[Rounding, ...]]:
    if len(sites) > MOST_ROUNDINGS:
        return [(), *((site,) for site in sites), tuple(sites)]
    return subsets(sites)
