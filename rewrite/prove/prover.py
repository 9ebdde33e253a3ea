"""From a rule to its verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from rewrite.core.graph import Graph, Node, OpenNans
from rewrite.core.lower import NoMeaning, Unmodelled
from rewrite.lang import guards as g
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Sizing
from rewrite.prove import classify, correct_rounding
from rewrite.prove.bounds import prove_bound, sampled_error
from rewrite.prove.judge import Finding, Judge
from rewrite.prove.replay import effect_at, inputs_text, replay
from rewrite.prove.vacuity import Vacuity
from rewrite.prove.verdict import Kind, Settings, Verdict
from rewrite.solve.samples import Point
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.spec import declarations, modes
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance, cases
from rewrite.spec.relaxations import Relaxation

KeepGoal = Callable[[Instance, Node], None]

_FIRST_TRY = 0.05  # of the time limit
_APPROXIMATE = "it depends on results that hardware only approximates; try `inexact`"


def prove(
    rule: Rule,
    settings: Settings | None = None,
    tick: Callable[[], None] = lambda: None,
    keep: KeepGoal | None = None,
) -> Verdict:
    """`tick` is called before each piece of work that has its own budget.

    `keep` is given the plain goal of each instance that is proved, refuted or given up on.
    """
    settings = settings or Settings()
    if rule.problem:
        return Verdict("unknown", reason=rule.problem)
    try:
        is_bounded = rule.decl.accuracy is not None
        verdict = (
            prove_bound(rule, settings, tick)
            if is_bounded
            else Proof(rule, settings, tick, keep).run()
        )
        is_finished = verdict.status != "proved" or rule.is_declaration
        for each in () if is_finished else declarations.relied_on(rule):
            if Proof(each, replace(settings, explain=False), tick, keep).run().status != "proved":
                reason = f"`{each.bindings[0]}` {declarations.DOUBTS[each.name]}"
                return Verdict("unknown", reason=reason)
    except Unmodelled as obstacle:
        return Verdict("unknown", reason=str(obstacle))
    return verdict


class Proof:
    def __init__(
        self,
        rule: Rule,
        settings: Settings,
        tick: Callable[[], None],
        keep: KeepGoal | None = None,
    ) -> None:
        self.rule = rule
        self.settings = settings
        self.tick = tick
        self.keep = keep
        self.count = 0
        self.vacuity = Vacuity()
        self.readings: dict[int, Relaxation] = {}  # the latest that proved each form
        # The first instance that needed `inexact`, for each form and set of sizes that flush.
        self.over_reals: dict[tuple[int, frozenset[int]], Judge] = {}
        self.dividing: list[Judge] = []  # those that hold bit for bit with a new division or root
        self.refutation: tuple[Claim, Point] | None = None

    def claim(self, graph: Graph, instance: Instance) -> Claim:
        return Claim(graph, instance)

    def run(self) -> Verdict:
        """Sample every instance before any goes to a solver: a wrong rule then needs none."""
        waiting: list[Judge] = []
        for judge in self.judges():
            finding = self._noted(judge, self._first_try(judge))
            if finding.point is not None:
                return self._refuted(judge, finding.point)
            if not finding:
                waiting.append(judge)

        undecided: list[tuple[Judge, Finding]] = []
        for attempt in (Judge.briefly, Judge.thoroughly):
            undecided = []
            for judge in waiting:
                self.tick()
                # Once one instance is out of time the rule cannot be proved, only refuted.
                budget = self._budget(0.01 if undecided and attempt is Judge.thoroughly else 1)
                finding = self._noted(judge, attempt(judge, budget))
                if finding.point is not None:
                    return self._refuted(judge, finding.point)
                if not finding:
                    undecided.append((judge, finding))
            waiting = [judge for judge, _ in undecided]
        if self.keep:
            for judge in waiting:
                self.keep(judge.claim.instance, judge.exact.plain_goal)
        if undecided:
            return self._undecided(*undecided[0])
        return self._vacuous() or self._proved()

    def _proved(self) -> Verdict:
        inexact = self.over_reals.values()
        found = map(self._warnings, inexact if self.settings.explain else ())
        special = next(filter(None, found), ())
        needs = correct_rounding.needs(self.dividing, self.tick)
        unbounded = [j.claim.instance for j in inexact if j.claim.form.approximate]
        return Verdict(
            "proved",
            "reals" if inexact else "bits",
            warnings=(*special, *(need.warning for need in needs)),
            assumes_correct_rounding=tuple(name for need in needs for name in need.opcodes),
            error=sampled_error(unbounded[0]) if unbounded and self.settings.explain else None,
            instances=self.count,
        )

    def _first_try(self, judge: Judge) -> Finding:
        if not judge.is_licensed:
            return judge.quickly()
        # Finding the right reading costs more than proving it, so it is found once for each form.
        form, budget = judge.claim.form, self._budget(_FIRST_TRY)
        if (way := self.readings.get(id(form))) and (finding := judge.in_reading(way, budget)):
            return finding
        finding = judge.quickly()
        if not finding and id(form) not in self.readings:
            finding = judge.relaxedly(budget)
        self.readings[id(form)] = (finding.proof and finding.proof.way) or way
        return finding

    def _noted(self, judge: Judge, finding: Finding) -> Finding:
        if finding.basis == "reals":
            key = id(judge.claim.form), judge.claim.instance.mode.ftz
            self.over_reals.setdefault(key, judge)
        elif finding.proof and self.settings.explain and not judge.all_real:
            self.dividing += [judge] * bool(correct_rounding.approximated(judge.claim.form))
        if finding and self.keep:
            self.keep(judge.claim.instance, (finding.proof or judge.exact).plain_goal)
        return finding

    def _budget(self, share: float = 1.0) -> Budget:
        return Budget(self.settings.timeout * share, self.settings.bitwuzla, self.settings.llvm)

    def judges(self) -> Iterator[Judge]:
        """One for each instance that is not the same question as an earlier one."""
        states = modes.checked_states(self.rule, self.settings.modes)
        sized = [(form, sizing) for form in self.rule.forms for sizing in form.sizings]
        for form, sizing in sorted(sized, key=lambda each: _oddness(each[1])):
            plain, graph = OpenNans(form.ir.has_signalling_nans), NormalGraph()
            asked: set[Node] = set()
            matters = modes.tested(form, sizing)
            if len(states) > 1:
                matters |= modes.consulted(form, sizing)
            for mode in modes.combinations(matters, states, form.ir.shared_mode):
                for case in cases(form, modes.in_mode(form.guard, sizing, mode)):
                    self.tick()
                    self.count += 1
                    judge = Judge(graph, self.claim(plain, Instance(form, sizing, mode, case)))
                    self.vacuity.add(graph, judge.claim)
                    if judge.has_freedom:
                        yield judge
                    elif judge.exact.goal not in asked:
                        asked.add(judge.exact.goal)
                        yield judge
                    else:
                        self._noted(judge, Finding(judge.exact))

    def _refuted(self, judge: Judge, point: Point) -> Verdict:
        claim = judge.claim
        if claim.opaque:
            return Verdict("unknown", reason=str(NoMeaning(claim.opaque[0])))
        if not judge.complete:
            reason = "the sides differ, and not every choice that the licences leave was tried"
            return Verdict("unknown", reason=reason)
        kind: Kind = "value"
        if self.settings.explain:
            self.tick()
            kind, point = classify.classify(judge, point, Budget(min(self.settings.timeout, 1.0)))
            if kind == "rounding" and claim.instance.mode.rtz and _approximate(judge):
                return Verdict("unknown", reason=_APPROXIMATE)  # The evaluator ignores rtz there.
        kind = effect_at(claim, point) or kind
        example = replay(judge.exact, point, self.rule.forms.index(claim.instance.form))
        if example is None:
            return Verdict("unknown", reason="a counterexample did not replay; please report this")
        self.refutation = claim, point
        return Verdict("refuted", kind=kind, counterexample=example, instances=self.count)

    def _undecided(self, judge: Judge, finding: Finding) -> Verdict:
        claim, instance = judge.claim, judge.claim.instance
        reason = finding.reason
        if claim.opaque:
            reason = str(NoMeaning(claim.opaque[0]))
        elif not reason and _approximate(judge):
            reason = _APPROXIMATE
        bits = max(
            instance.sizing[arg.size]
            for arg in (*instance.form.pattern.args, instance.form.pattern)
        )
        timed_out = (
            f"out of time after {self.settings.timeout:g} s, at {bits} bits in {instance.mode}"
        )
        return Verdict(
            "unknown", reason=reason or timed_out, instances=self.count, gave_up=not reason
        )

    def _vacuous(self) -> Verdict | None:
        if not any(form.sizings for form in self.rule.forms):
            sized = any(isinstance(a, g.SizeIn) for f in self.rule.forms for a in g.atoms(f.guard))
            return Verdict(
                "vacuous", reason="no size fits" + (" the literals and the guard" if sized else "")
            )
        return self.vacuity.verdict(self._budget, self.tick)

    def _warnings(self, judge: Judge) -> tuple[str, ...]:
        point = None if judge.claim.opaque else classify.special_difference(judge)
        example = None if point is None else replay(judge.exact, point, 0)
        if example is None:
            return ()
        mode = judge.claim.instance.mode
        at = inputs_text(example) + f" under {mode}" * bool(mode.ftz)
        before, after = example.pattern.text, example.replacement.text
        return (f"at {at}, the pattern gives {before} and the replacement {after}",)


def _approximate(judge: Judge) -> bool:
    return Search(judge.graph, judge.exact.goal, Budget(0)).approximate


def _oddness(sizing: Sizing) -> int:
    """32 bits come first, since that is the counterexample that people expect."""
    return sum({32: 0, 16: 1, 64: 2, 8: 2}.get(bits, 3) for bits in sizing)
