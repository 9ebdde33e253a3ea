"""Deciding one instance: bit for bit, or in some reading that `contract` or `inexact` allows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice, product
from typing import Literal

from rewrite.core.graph import Node, ordered
from rewrite.core.lower import READING
from rewrite.prove import chips, relaxations
from rewrite.prove.witnesses import Witnesses
from rewrite.solve import exact, exhaustive, generalise, reals, samples, tactics
from rewrite.solve.samples import Point
from rewrite.solve.search import Budget, Outcome, Search, Step
from rewrite.solve.simplify import NormalGraph
from rewrite.spec.claim import Claim
from rewrite.spec.relaxations import Contraction, OverReals, Relaxation, is_licensed_float

_NO_READING = "the sides differ, and it could not be shown whether `{}` allows that"
_NO_PICK = "the sides differ unless an undefined value is just right, and no such value was found"


@dataclass(frozen=True)
class Finding:
    proof: Witnesses | None = None  # if proved: its goal is never true
    point: Point | None = None  # if refuted
    reason: str = ""  # if undecided for another cause than time

    def __bool__(self) -> bool:
        return self.proof is not None or self.point is not None

    @property
    def basis(self) -> Literal["bits", "reals"]:
        return "reals" if self.proof and isinstance(self.proof.way, OverReals) else "bits"


class Judge:
    def __init__(self, graph: NormalGraph, claim: Claim) -> None:
        self.graph, self.claim = graph, claim
        self.inexact = claim.instance.licensed("inexact")
        self.contract = claim.instance.licensed("contract")
        self.all_real = is_licensed_float(claim.form.pattern, self.inexact)
        self._all_ways = True
        # What the judges of one form and sizing know of each other.
        self._judges: dict[tuple[object, ...], Judge] = graph.applied[Judge]
        self._proofs: dict[tuple[object, ...], Witnesses] = graph.applied[Witnesses]
        self._proof: Witnesses | None = None
        self._waited = False
        self._plain = self._without_root_modifiers()

    def _without_root_modifiers(self) -> Judge | None:
        """The earlier judge whose instance lacks only those. Until it is proved, this one waits."""
        case, root = self.claim.instance.case, self.claim.form.pattern
        if not root.op.modifiers:
            return None
        inner = frozenset(each for each in case.modifiers.items() if each[0] is not root)
        key = self.claim.instance.mode, inner, case.granted, case.uses, case.rest
        first = self._judges.setdefault(key, self)
        return first if first is not self and root in case.modifiers else None

    @property
    def proof(self) -> Witnesses | None:
        """A bit-exact goal may have been proved for another instance."""
        goal = self.exact.goal
        is_known = goal is self.graph.false or (goal,) in self._proofs
        return self._proof or (self.exact if is_known else None)

    def _noted(self, finding: Finding) -> Finding:
        if finding.proof:
            self._proof = self._proofs[finding.proof.goal,] = finding.proof
        return finding

    def _lifted(self) -> Finding:
        """With the choices that proved the plain instance, a violation here would be one there."""
        known = self._plain and self._plain.proof
        if not known:
            return Finding()
        self._plain = None
        if isinstance(known.way, OverReals):
            return Finding()
        is_usual = known.way is None and len(known.picks) == 1
        own = (
            self.exact
            if is_usual
            else Witnesses(self.graph, self.claim, known.way, known.picks, known.chips)
        )
        return Finding(own if generalise.implies(own.plain_goal, known.plain_goal) else None)

    @cached_property
    def exact(self) -> Witnesses:
        return Witnesses(self.graph, self.claim)

    @property
    def is_licensed(self) -> bool:
        return bool(self.inexact or self.contract)

    @property
    def has_freedom(self) -> bool:
        """If not, the instance stands or falls with its bit-exact goal."""
        return self.is_licensed or self.exact.can_pick

    @property
    def complete(self) -> bool:
        """All of the pattern's choices are known, so a point that none explains refutes it."""
        return all(each.complete for each in (*self.relaxed, self.exact)) and self._all_ways

    @cached_property
    def relaxed(self) -> list[Witnesses]:
        """The instance is sound if the goal of one of these is never true."""
        found: dict[Node, Witnesses] = {}
        for each in self._readings():
            found.setdefault(each.goal, each)
            if each.goal is self.graph.false:
                return [each]
        # Only the guard is left of a reading that the licences do not allow.
        guard = self.graph.simplified(self.claim.precondition)
        allowed = [each for goal, each in found.items() if goal is not guard]
        return sorted(allowed, key=lambda each: exact.leaves_out_rounding(each.goal))

    def _readings(self) -> Iterator[Witnesses]:
        graph, claim = self.graph, self.claim
        if self.inexact:
            for reading in relaxations.over_reals(claim, graph):
                self._all_ways &= reading is not None
                yield from [Witnesses(graph, claim, reading)] if reading else []
        if self.contract and not self.all_real:
            ways, are_all = relaxations.contractions(claim)
            self._all_ways &= are_all
            yield from (Witnesses(graph, claim, way) for way in ways)

    @cached_property
    def _signs_only(self) -> list[Witnesses]:
        """Not among `relaxed`: it would also prove, more weakly, all that holds bit for bit."""
        if not (self.all_real and self.claim.instance.mode.ftz):
            return []
        return [Witnesses(self.graph, self.claim, OverReals(signs_only=True))]

    def refutes(self, point: Point) -> bool:
        return (
            self.exact.rules_out(point)
            and all(each.rules_out(point) for each in self.relaxed)
            and all(each.rules_out(point) for each in self._signs_only)
        )

    def quickly(self) -> Finding:
        """What needs no solver, or follows from another instance."""
        if self.exact.goal is self.graph.false:
            return Finding(self.exact)
        if finding := self._lifted():
            return finding
        if self.relaxed and self.relaxed[0].goal is self.graph.false:
            return self._noted(Finding(self.relaxed[0]))
        if finding := self._chip_by_chip(self.relaxed):
            return finding
        return self._first_refuting(self._candidates(6 if self.inexact else 12))

    def _chip_by_chip(self, readings: Sequence[Witnesses]) -> Finding:
        """As `_on_some_chips`, where each chip needs only the simplifier."""
        ways = [each for each in readings if isinstance(each.way, Contraction)]
        left = chips.open_answers(self.graph, self.exact.goal) if ways else []
        for each in ways if any(left) else ():
            if not chips.open_answers(self.graph, each.goal, left):
                some = chips.condition(self.claim.graph, left)
                return self._noted(Finding(Witnesses(self.graph, self.claim, each.way, chips=some)))
        return Finding()

    def _candidates(self, count: int) -> Iterator[Point]:
        if self.inexact:
            nodes = ordered(each.goal for each in (self.exact, *self.relaxed))
            yield from samples.ordinary_points(nodes, max(count, 16))
        if not self.all_real:
            # An undefined value may explain a difference, and it takes a solver to tell.
            nodes = ordered([self.graph.all(self.exact.goal, self.exact.all_defined)])
            yield from islice(samples.sample(nodes, max(tactics.QUICK_SAMPLES, 16 * count)), count)

    def _first_refuting(self, points: Iterable[Point | None]) -> Finding:
        return Finding(point=next((p for p in points if p is not None and self.refutes(p)), None))

    def briefly(self, budget: Budget) -> Finding:
        finding, self._waited = self._lifted(), self._plain is not None
        if finding or self._waited or self.is_licensed:
            return finding
        return self._bit_for_bit(budget, tactics.BRIEF)

    def thoroughly(self, budget: Budget) -> Finding:
        if finding := self._lifted():
            return finding
        if not self.is_licensed:
            return self._bit_for_bit(budget, tactics.FULL if self._waited else tactics.THOROUGH)

        finding = self.relaxedly(budget) or self._first_refuting(self._candidates(400))
        # A licence only allows more, so the rule may still hold bit for bit.
        finding = finding or self._bit_for_bit(budget, tactics.FULL)
        for reading in () if finding else self._signs_only:
            outcome = self._search(reading, partial(self._decide, budget))
            if outcome.unsat:
                return Finding(reading)
            finding = self._first_refuting([outcome.point]) or finding
        for attempt in (self._in_no_reading, self._on_some_chips, self._exactly):
            finding = finding or attempt(budget) or finding
        return finding

    def _in_no_reading(self, budget: Budget) -> Finding:
        """Where failures are rare, those of one reading are seldom those of all the others."""
        goals = [each.goal for each in self.relaxed if not exact.leaves_out_rounding(each.goal)]
        search = Search(self.graph, self.graph.all(self.exact.goal, *goals), budget)
        return self._first_refuting([search.run([tactics.aimed]).point] if goals else [])

    def _on_some_chips(self, budget: Budget) -> Finding:
        """Whether an opcode is fused, and so what is contracted, may depend on the chip."""
        graph, claim = self.graph, self.claim
        inputs = (node for node in ordered([self.exact.plain_goal]) if node.op == "input")
        asked = [node for node in inputs if str(node.detail).startswith(READING)]
        ways = [each.way for each in self.relaxed if isinstance(each.way, Contraction)]
        for way, some in product(ways, [*asked, *map(claim.graph.negate, asked)]):
            if not budget.left():
                break
            reading = Witnesses(graph, claim, way, chips=some)
            if self._search(reading, partial(self._decide, budget)).unsat:
                return self._noted(Finding(reading))
        return Finding()

    def _exactly(self, spent: Budget) -> Finding:
        """Every input, in each reading that `reals` could not decide. This has time of its own."""
        budget = Budget(2 * spent.seconds)
        for reading in self.relaxed:
            if exact.leaves_out_rounding(reading.goal):
                outcome = exhaustive.decide_exactly(Search(self.graph, reading.goal, budget))
                if outcome.unsat:
                    return self._noted(Finding(reading))
                if finding := self._first_refuting([outcome.point]):
                    return finding
        return Finding()

    def in_reading(self, way: Relaxation, budget: Budget) -> Finding:
        """A reading that proved one instance usually proves the next."""
        if not (self.inexact if isinstance(way, OverReals) else self.contract):
            return Finding()
        if (finding := self._lifted()) or self._plain:
            return finding
        reading = Witnesses(self.graph, self.claim, way)
        if reading.goal is not self.graph.false and (finding := self._chip_by_chip([reading])):
            return finding
        outcome = self._search(reading, partial(self._decide, budget))
        return self._noted(Finding(reading if outcome.unsat else None))

    def _decide(self, budget: Budget, goal: Node) -> Outcome:
        if exact.leaves_out_rounding(goal):
            return reals.decide(self.graph, goal, budget)
        return Search(self.graph, goal, budget.part(0.5)).run(tactics.FULL)

    def relaxedly(self, budget: Budget) -> Finding:
        known = list(self._candidates(12)) if len(self.relaxed) > 1 else []
        for reading in self.relaxed:
            if any(map(reading.rules_out, known)):
                continue
            outcome = self._search(reading, partial(self._decide, budget))
            if outcome.unsat:
                return self._noted(Finding(reading))
            if finding := self._first_refuting([outcome.point]):
                return finding
        return Finding()

    def _search(self, witnesses: Witnesses, decide: Callable[[Node], Outcome]) -> Outcome:
        """Each point that the pattern can explain teaches it one more choice."""
        while True:
            outcome = decide(witnesses.goal)
            if outcome.point is None or not witnesses.learn(outcome.point):
                return outcome

    def _bit_for_bit(self, budget: Budget, steps: Sequence[Step]) -> Finding:
        graph, witnesses = self.graph, self.exact
        if witnesses.can_pick:
            steps = tuple(dict.fromkeys((*tactics.CHEAP, *tactics.BRIEF, *steps)))  # for new goals
        outcome = self._search(witnesses, lambda goal: Search(graph, goal, budget).run(steps))
        if outcome.point is None:
            return self._noted(Finding(witnesses if outcome.unsat else None))
        if finding := self._first_refuting([outcome.point]):
            return finding
        if witnesses.rules_out(outcome.point):
            licence = "inexact" if self.inexact else "contract"
            return Finding(reason=_NO_READING.format(licence))
        defined = Search(graph, graph.all(witnesses.goal, witnesses.all_defined), budget)
        return self._first_refuting([defined.run(steps).point]) or Finding(reason=_NO_PICK)
