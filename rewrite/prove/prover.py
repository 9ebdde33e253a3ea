"""From a rule to its verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from rewrite.lang import guards as g
from rewrite.lang import syntax as s
from rewrite.lang.elaborate import Context, make_rule
from rewrite.lang.rules import Rule, Scope
from rewrite.lang.terms import Op, Sizing, instructions
from rewrite.ops.graph import Node
from rewrite.ops.lower import NoMeaning
from rewrite.ops.table import builtins
from rewrite.prove import classify, modes
from rewrite.prove.instances import Instance, TooManyCases, cases
from rewrite.prove.judge import Finding, Judge
from rewrite.prove.replay import replay
from rewrite.prove.verdict import Kind, Settings, Verdict
from rewrite.solve import tactics
from rewrite.solve.samples import Point
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph

_APPROXIMATE = "it depends on results that hardware only approximates; try `inexact`"


def prove(
    rule: Rule, settings: Settings | None = None, tick: Callable[[], None] = lambda: None
) -> Verdict:
    """`tick` is called before each piece of work that has its own budget."""
    settings = settings or Settings()
    if rule.problem:
        return Verdict("unknown", reason=rule.problem)
    try:
        verdict = _Proof(rule, settings, tick).run()
    except (NoMeaning, TooManyCases) as obstacle:
        return Verdict("unknown", reason=str(obstacle))
    if verdict.status == "proved":
        in_every_mode = replace(settings, modes=None, explain=False)
        for op in _unproved_commutative(rule):
            if _Proof(_commutes(op), in_every_mode, tick).run().status != "proved":
                return Verdict(
                    "unknown",
                    reason=f"`{op.name}` is declared commutative, but that could not be proved",
                )
    return verdict


def _unproved_commutative(rule: Rule) -> list[Op]:
    """A matcher swaps the operands of these on a user's word. The tests cover the built-in ones."""
    ops = (call.op for form in rule.forms for call in instructions(form.pattern))
    return [op for op in dict.fromkeys(ops) if op.commutative and not op.finder]


def _commutes(op: Op) -> Rule:
    args = [s.Name(f"x{i}", op.span) for i in range(len(op.sources))]
    sides = [
        s.Apply(op.name, tuple(each), op.span) for each in (args, [args[1], args[0], *args[2:]])
    ]
    decl = s.RuleDecl("", sides[0], sides[1], None, False, op.span)
    scope = Scope({**builtins().ops, op.name: op})
    return make_rule(decl, scope, Context((op.layer,)))


class _Proof:
    def __init__(self, rule: Rule, settings: Settings, tick: Callable[[], None]) -> None:
        self.rule = rule
        self.settings = settings
        self.tick = tick
        self.count = 0
        self.admitted: dict[Node, NormalGraph] = {}

    def run(self) -> Verdict:
        """Sample every instance before any goes to a solver: a wrong rule then needs none."""
        waiting: list[Judge] = []
        over_reals: list[Judge] = []
        for judge in self._judges():
            finding = judge.quickly()
            if finding.point is not None:
                return self._refuted(judge, finding.point)
            if finding.basis == "reals":
                over_reals.append(judge)
            elif not finding:
                waiting.append(judge)

        undecided: list[tuple[Judge, Finding]] = []
        for attempt in (Judge.briefly, Judge.thoroughly):
            undecided = []
            for judge in waiting:
                self.tick()
                # Once one instance is out of time the rule cannot be proved, only refuted.
                finding = attempt(
                    judge, self._budget(0.01 if undecided and attempt is Judge.thoroughly else 1)
                )
                if finding.point is not None:
                    return self._refuted(judge, finding.point)
                if finding.basis == "reals":
                    over_reals.append(judge)
                elif not finding:
                    undecided.append((judge, finding))
            waiting = [judge for judge, _ in undecided]
        if undecided:
            return self._undecided(*undecided[0])
        return self._vacuous() or Verdict(
            "proved",
            "reals" if over_reals else "bits",
            warnings=self._warnings(over_reals[0]) if over_reals and self.settings.explain else (),
            instances=self.count,
        )

    def _budget(self, share: float = 1.0) -> Budget:
        return Budget(self.settings.timeout * share, self.settings.bitwuzla, self.settings.llvm)

    def _judges(self) -> Iterator[Judge]:
        """One for each instance that is not the same question as an earlier one."""
        states = modes.checked_states(self.rule, self.settings)
        sized = [(form, sizing) for form in self.rule.forms for sizing in form.sizings]
        for form, sizing in sorted(sized, key=lambda each: _oddness(each[1])):
            graph = NormalGraph()
            asked: set[Node] = set()
            matters = modes.tested(form, sizing)
            if len(states) > 1:
                matters |= modes.consulted(form, sizing)
            for mode in modes.combinations(matters, states):
                for case in cases(form, modes.in_mode(form.guard, sizing, mode)):
                    self.tick()
                    self.count += 1
                    judge = Judge(graph, Instance(form, sizing, mode, case))
                    self.admitted[judge.claim.admitted] = graph
                    if judge.inexact or judge.contract:
                        yield judge
                    elif judge.claim.broken not in asked:
                        asked.add(judge.claim.broken)
                        yield judge

    def _refuted(self, judge: Judge, point: Point) -> Verdict:
        claim = judge.claim
        if claim.side.opaque:
            return Verdict("unknown", reason=str(NoMeaning(claim.side.opaque[0])))
        if not claim.complete or not judge.all_tried:
            reason = "the sides differ, but the licences leave too many choices to try them all"
            return Verdict("unknown", reason=reason)
        kind: Kind = "value"
        if self.settings.explain:
            self.tick()
            kind, point = classify.classify(judge, point, Budget(min(self.settings.timeout, 1.0)))
            if kind == "rounding" and claim.instance.mode.rtz and _approximate(judge):
                return Verdict("unknown", reason=_APPROXIMATE)  # The evaluator ignores rtz there.
        example = replay(claim, point, self.rule.forms.index(claim.instance.form))
        if example is None:
            return Verdict("unknown", reason="a counterexample did not replay; please report this")
        return Verdict("refuted", kind=kind, counterexample=example, instances=self.count)

    def _undecided(self, judge: Judge, finding: Finding) -> Verdict:
        claim, instance = judge.claim, judge.claim.instance
        reason = finding.reason
        if claim.side.opaque:
            reason = str(NoMeaning(claim.side.opaque[0]))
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
        for steps in (tactics.CHEAP, tactics.FULL):
            doubt = False
            for admitted, graph in self.admitted.items():
                self.tick()
                outcome = Search(graph, admitted, self._budget()).climb(steps)
                if outcome.point is not None:
                    return None
                doubt |= not outcome.never
        if doubt:
            return Verdict(
                "unknown", reason="could not tell whether the guard ever holds", gave_up=True
            )
        return Verdict("vacuous", reason="the guard never holds")

    def _warnings(self, judge: Judge) -> tuple[str, ...]:
        point = None if judge.claim.side.opaque else classify.special_difference(judge)
        example = None if point is None else replay(judge.claim, point, 0)
        if example is None:
            return ()
        at = ", ".join(f"{each.label} = {each.text}" for each in example.inputs[:6])
        at += ", ..." * (len(example.inputs) > 6)
        before, after = example.pattern.text, example.replacement.text
        return (f"at {at}, the pattern gives {before} and the replacement {after}",)


def _approximate(judge: Judge) -> bool:
    return Search(judge.graph, judge.claim.broken, Budget(0)).approximate


def _oddness(sizing: Sizing) -> int:
    """32 bits come first, since that is the counterexample that people expect."""
    return sum({32: 0, 1: 3, 16: 1, 64: 2, 8: 2}[bits] for bits in sizing)
