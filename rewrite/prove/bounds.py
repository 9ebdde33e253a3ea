"""From a rule with `within` to its verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from rewrite.accuracy.exact import Outcome
from rewrite.accuracy.ideal import Ideal
from rewrite.accuracy.problem import Problem, is_unknown
from rewrite.accuracy.search import Effort, Search
from rewrite.core.graph import ordered
from rewrite.core.lower import GENERATION, Unmodelled
from rewrite.core.modes import Mode
from rewrite.lang.accuracy import gives_floats
from rewrite.lang.rules import Form, Rule
from rewrite.lang.terms import Literal, unswizzled
from rewrite.prove import error_example
from rewrite.prove.verdict import ErrorBound, Settings, Verdict, round_up
from rewrite.spec import modes
from rewrite.spec.accuracy import BoundClaim, Goal, NoBound, bounded_instances
from rewrite.spec.exact import FloatGraph
from rewrite.spec.instances import Instance, cases

Tick = Callable[[], None]


class Subject(NamedTuple):
    """One float of one instance."""

    claim: BoundClaim
    search: Search

    @staticmethod
    def of(claim: BoundClaim, goal: Goal) -> Subject:
        for node in filter(is_unknown, ordered([goal.result])):
            name = str(node.detail).split()[1]
            raise NoBound(f"`{name}` is approximate; state its error with `limit {name}(...)`")
        variables = {value.node for lanes in claim.variables.values() for value in lanes}
        return Subject(claim, Search(Problem(goal, variables)))

    def error(
        self, unit: str, scale: float, proved: float | None, found: Outcome | None
    ) -> ErrorBound:
        """`scale` is the size of the goal's bound in that unit."""
        most = None if proved is None or proved == float("inf") else round_up(proved * scale, 4)
        if not found:
            return ErrorBound(unit, most)
        inputs = error_example.inputs(self.claim, found.sample)
        return ErrorBound(unit, most, found.least * scale, inputs, str(self.claim.instance.mode))


def claims(rule: Rule, settings: Settings, tick: Tick) -> Iterator[BoundClaim]:
    states = modes.checked_states(rule, settings.modes)
    sized = [(form, sizing) for form in rule.forms for sizing in form.sizings]
    for form, sizing in sorted(sized, key=lambda each: each[1][each[0].pattern.size] != 32):
        graph_for = cache(partial(FloatGraph, may_signal=form.ir.has_signalling_nans))
        for instance in bounded_instances(form, sizing, states):
            tick()
            claim = BoundClaim(graph_for(None), instance)
            each = (BoundClaim(graph_for(gfx), instance) for gfx in _generations(claim))
            yield from [*each] or [claim]


def _generations(claim: BoundClaim) -> list[int]:
    """If its results depend on the generation, one for each way that its tests of that can fall.

    Intervals could not see that both sides run on the same one.
    """
    if not any(node.detail == GENERATION for node in ordered(claim.results)):
        return []
    nodes = ordered(node for goal in claim.goals() for node in goal.nodes)
    gfx = claim.graph.input(GENERATION, 8)
    tests = [node for node in nodes if gfx in node.args]
    if any(arg is not gfx and arg.op != "const" for node in tests for arg in node.args):
        return []
    rows = ((n, claim.graph.rebuilt(tests, {gfx: claim.graph.const(n, 8)})) for n in range(256))
    return [*{tuple(row[test] for test in tests): n for n, row in rows}.values()]


def prove_bound(rule: Rule, settings: Settings, tick: Tick) -> Verdict:
    """Every goal is sampled before any is proved: a wrong bound then needs no proof."""
    subjects: dict[Goal, Subject] = {}
    count, (unit, scale) = 0, unit_of(rule.forms[0]) if rule.forms else ("", 1.0)

    def refuted(subject: Subject) -> Verdict | None:
        worst = subject.search.worst
        if worst.error <= 1:
            return None
        worst.climb(12 * settings.explain, 2048)
        assert worst.found
        shown = error_example.simplest(subject.search, worst.found)
        goal, form = subject.search.problem.written, rule.forms.index(subject.claim.form)
        example = error_example.counterexample(subject.claim, goal, shown, form)
        error = subject.error(unit, scale, None, shown)
        return Verdict(
            "refuted", kind="bound", counterexample=example, instances=count, error=error
        )

    for claim in claims(rule, settings, tick):
        count += 1
        for goal in claim.goals():
            if goal not in subjects:
                subject = subjects[goal] = Subject.of(claim, goal)
                subject.search.sample()
                if verdict := refuted(subject):
                    return verdict
    if not subjects:
        return Verdict(
            "vacuous",
            reason="the guard never holds"
            if any(f.sizings for f in rule.forms)
            else "no size fits",
        )
    most, doubtful = 0.0, None
    for subject in subjects.values():
        # Once one goal is out of time the rule cannot be proved, only refuted.
        effort = Effort(settings.timeout * (0.01 if doubtful else 1), settings.llvm, tick)
        most = max(most, subject.search.bound(effort, is_stated=True))
        if verdict := refuted(subject):
            return verdict
        doubtful = doubtful or (subject if most > 1 else None)
    worst = max(subjects.values(), key=lambda s: (s.search.worst.error, bool(s.search.worst.found)))
    found = worst.search.worst.found
    if doubtful:
        bits, mode = doubtful.search.problem.result.bits, doubtful.claim.instance.mode
        reason = f"the bound was neither proved nor refuted, at {bits} bits in {mode}"
        error = worst.error(unit, scale, None, found)
        reason += f"; {error.found_text}" if found else ""
        return Verdict("unknown", reason=reason, instances=count, gave_up=True, error=error)
    if not found:
        if any(subject.search.domain.count for subject in subjects.values()):
            reason = "could not tell whether the guard ever holds where the pattern has a value"
            return Verdict("unknown", reason=reason)
        return Verdict("vacuous", reason="the guard never holds where the pattern has a real value")
    error = worst.error(unit, scale, most, found)
    error = replace(error, proved=min(error.proved or 0.0, scale))
    warnings = _left_out(subjects.values()) if settings.explain else ()
    return Verdict("proved", "bound", warnings=warnings, instances=count, error=error)


def _left_out(proved: Iterable[Subject]) -> tuple[str, ...]:
    """A warning, if the sides are far apart at ordinary inputs that the claim does not cover."""
    firsts = {(id(s.claim.form), s.claim.instance.sizing): s.claim for s in [*proved][::-1]}
    for claim in firsts.values():
        for goal in claim.goals_left_out():
            search = Subject.of(claim, goal).search
            search.sample(2048, 0)
            if search.worst.found and search.worst.error > 1:
                sample = error_example.simplest(search, search.worst.found).sample
                return (error_example.left_out(claim, goal, sample),)
    return ()


def unit_of(form: Form) -> tuple[str, float]:
    """What errors are reported in, and the size of the rule's bound in that."""
    assert form.accuracy
    (size, unit), *others = form.accuracy.bounds
    if isinstance(size := unswizzled(size), Literal) and size.value > 0 and not others:
        return unit, float(size.value)
    return "bound", 1.0


def _claim(instance: Instance) -> BoundClaim:
    return BoundClaim(FloatGraph(may_signal=instance.form.ir.has_signalling_nans), instance)


def is_identity(instance: Instance) -> bool:
    """Whether algebra alone shows that the two sides are one function of the reals."""
    try:
        goals = _claim(instance).goals()
    except Unmodelled:
        return False
    ideals = (Ideal(Problem(goal, set())) for goal in goals)
    return all(each.result is each.exact for each in ideals)


def sampled_excess(rule: Rule, mode: Mode) -> ErrorBound | None:
    """An error beyond the rule's bound in this mode, if samples show one."""
    for form, sizing in ((each, sizing) for each in rule.forms for sizing in each.sizings):
        for case in cases(form, modes.in_mode(form.guard, sizing, mode)):
            claim = _claim(Instance(form, sizing, mode, case))
            for subject in (Subject.of(claim, goal) for goal in claim.goals()):
                subject.search.sample()
                if subject.search.worst.error > 1:
                    return subject.error(*unit_of(form), None, subject.search.worst.found)
    return None


def sampled_error(instance: Instance) -> ErrorBound | None:
    """For a rule without a bound: the worst finite error that a short search finds."""
    if not gives_floats(instance.form.pattern):
        return None
    try:
        claim = _claim(instance)
        subjects = [Subject.of(claim, goal) for goal in claim.goals_in("ulp")]
    except Unmodelled:
        return None
    for subject in subjects:
        subject.search.sample(2048, 4)
    errors = [s.error("ulp", 1.0, None, s.search.worst.finite) for s in subjects]
    return max(errors, key=lambda error: error.found or 0.0)
