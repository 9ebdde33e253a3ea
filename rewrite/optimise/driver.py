"""Runs passes of rules on programs, to a fixed point."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from rewrite.check import reach
from rewrite.core.dialect import dialect_of, dialects
from rewrite.emit import python
from rewrite.errors import Span, did_you_mean, error
from rewrite.lang.guards import undefined_terms
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Call, Op, walk
from rewrite.match.planner import labels
from rewrite.optimise.problems import RulesLoop
from rewrite.optimise.shader import Firing, Shader, Target
from rewrite.optimise.verify.verifier import Verifier

DEFAULT_PASSES = ("main", "late")
# A pass is taken to loop if it fires more often than this, plus so much for each instruction: in
# the whole shader, or on what grew out of one line. One rewrite may travel the length of a shader.
FIRINGS = 2000
FIRINGS_PER_INSTRUCTION = 30
FIRINGS_PER_INSTRUCTION_ON_A_LINE = 2
_WATCHED = 500  # the last firings before the limit, whose rules are blamed

_Match = Callable[[Any, Any], str | None]


@dataclass(frozen=True)
class NearMiss:
    """A rule's opcodes were there, and it did not fire."""

    rule: str
    span: Span
    instruction: str
    reason: str


@dataclass
class Outcome:
    """What happened to one shader. `before` and `after` count `unit`."""

    layer: str
    unit: str
    before: int
    after: int = 0
    fired: Counter[str] = field(default_factory=Counter)
    near_misses: list[NearMiss] = field(default_factory=list)
    obstacles: dict[str, str] = field(default_factory=dict)  # why a rule can fire nowhere in it
    first_lines: dict[str, int] = field(default_factory=dict)  # where each rule first fired


class Driver:
    """A matcher generated from the rules, which are used as they are, proved or not."""

    def __init__(
        self,
        rules: Sequence[Rule],
        target: Target,
        passes: Sequence[str] = (),
        why: Iterable[str] = (),
    ) -> None:
        self.passes = chosen_passes(rules, passes)
        self.why = [label for name in why for label in labels_named(name, rules)]
        self.matcher = python.load([*map(_well_formed, rules)], explain=self.why)
        self._explained = {label: r for r, label in labels(rules).items() if label in self.why}
        self.ops = _opcodes(rules)
        self.target = replace(target, ops={**target.ops, **self.ops})
        self._verified: set[Hashable] = set()

    def followed_by(self, other: python.Matcher) -> Driver:
        """As if its rules came after these, without generating this matcher again.

        A label, or the name of a fact, must mean one thing in both.
        """
        driver, own = copy(self), self.matcher
        chained = {key: _chained(own.passes.get(key), then) for key, then in other.passes.items()}
        driver.matcher = replace(
            own,
            passes={**own.passes, **chained},
            rules={**own.rules, **other.rules},
            facts={**own.facts, **other.facts},
        )
        driver.ops = self.ops | _opcodes([*other.rules.values()])
        return driver

    def labels(self, layer: str) -> list[str]:
        """The rules that run on a layer, in order."""
        return [rule for name in self.passes for rule in self.matcher.labels.get((layer, name), ())]

    def run(
        self,
        program: Shader,
        file: str,
        verify: bool = False,
        trace: Callable[[str], None] | None = None,
        clean_up: bool = False,
    ) -> Outcome:
        """With no rules for its layer a program is left alone, unless `clean_up` is set."""
        outcome = Outcome(program.layer, program.unit, program.cost())
        reasons = ((label, self._obstacle(label, program.layer)) for label in self.why)
        outcome.obstacles = {label: reason for label, reason in reasons if reason}
        verifier = Verifier(program, file, self.target, self._verified) if verify else None
        names = [name for name in self.passes if (program.layer, name) in self.matcher.passes]
        for name in names or [""] * clean_up:
            run = _Pass(self, program, name, file, outcome, verifier, trace)
            while program.sweep(run):
                run.near_misses.clear()  # Only those of the last sweep are in the result.
            outcome.near_misses += run.near_misses.values()
        if verifier:
            verifier.check_whole()
        outcome.after = program.cost()
        outcome.fired = +outcome.fired
        return outcome

    def _obstacle(self, label: str, layer: str) -> str:
        rule, gfx = self._explained[label], self.target.gfx
        if layer not in rule.layers:
            return f"it is a rule for {rule.layers[0]}, and the dump is {layer}"
        if rule.problem:
            return rule.problem
        if reason := reach.obstacle(rule, layer):
            return reason
        dialect = dialect_of(layer)
        absent = [dialect.absent_from_dumps(form) for form in rule.forms if form.layer == layer]
        if all(absent):
            return absent[0]
        if all(undefined_terms(form.guard) for form in rule.forms if form.layer == layer):
            return "it asks whether a value is undefined, and here none is known to be"
        return reach.obstacle(rule, layer, [gfx]) if gfx else ""


@dataclass
class _Pass:
    """One pass on one program: a `shader.Run`."""

    driver: Driver
    program: Shader
    name: str
    file: str
    outcome: Outcome
    verifier: Verifier | None
    trace: Callable[[str], None] | None

    def __post_init__(self) -> None:
        matcher, key = self.driver.matcher, (self.program.layer, self.name)
        self.rules: Mapping[str, Rule] = matcher.rules
        self.asked: Mapping[str, Op] = matcher.facts
        self.ops: Mapping[str, Op] = self.driver.ops
        self._match = matcher.passes.get(key, lambda ir, root: None)
        running = set(matcher.labels.get(key, ())) - self.outcome.obstacles.keys()
        self._why = [label for label in self.driver.why if label in running]
        self.matcher = self._match_or_explain if self._why else self._match
        self.near_misses: dict[Hashable, NearMiss] = {}
        size = self.program.size()
        self._budget = FIRINGS + FIRINGS_PER_INSTRUCTION * size
        self._line_budget = FIRINGS + FIRINGS_PER_INSTRUCTION_ON_A_LINE * size
        self._by_line: Counter[int] = Counter()
        self._suspects: dict[str, str] = {}

    def _match_or_explain(self, ir: Any, root: Any) -> str | None:
        near_miss = self.driver.matcher.near_miss
        reasons = [(label, near_miss(ir, root, label)) for label in self._why]
        reasons = [(label, reason) for label, reason in reasons if reason is not None]
        line, text = self.program.locate(root) if reasons else (0, "")
        fired = self._match(ir, root)
        for label, reason in reasons:
            if fired and fired != label and not reason:  # The instruction will not be seen again.
                miss = NearMiss(label, Span(self.file, line), text, f"{fired} fired first")
                self.outcome.near_misses.append(miss)
            elif not fired:
                reason = self._failed(reason) if reason else _DECLINED
                miss = NearMiss(label, Span(self.file, line), text, reason)
                self.near_misses[miss] = miss
        return fired

    def _failed(self, test: str) -> str:
        lacks_gfx = self.driver.target.gfx is None and re.search(r"\bgfx [<>=!]", test)
        cause = f"; a {self.program.name} dump has no generation" if lacks_gfx else ""
        return f"this test failed: {test}{cause}"

    def fired(self, label: str, firing: Firing) -> None:
        self.outcome.fired[label] += 1
        line = firing.line()
        self.outcome.first_lines.setdefault(label, line)
        if self.trace:
            self.trace(f"{Span(self.file, line)}: {label}: {' => '.join(firing.texts())}")
        if self.verifier:
            self.verifier.check_step(label, self.rules[label], firing)
        self._budget -= 1
        self._by_line[line] += 1
        left = min(self._budget, self._line_budget - self._by_line[line])
        if left < _WATCHED and label not in self._suspects:
            self._suspects[label] = " => ".join(firing.texts())
        if left < 0:
            details = [f"{r} ({self.rules[r].span}): {text}" for r, text in self._suspects.items()]
            message = f"pass `{self.name}` loops: {', '.join(self._suspects)} never stop firing"
            if len(details) == 1:
                message = f"pass `{self.name}` loops: {label} never stops firing"
            loop = RulesLoop(message, Span(self.file, line), details)
            loop.suspects, loop.fired = [*self._suspects], [*self.outcome.fired]
            raise loop

    def undone(self, label: str) -> None:
        self.outcome.fired[label] -= 1


_DECLINED = "it matches, but the result cannot be encoded or would not pay"


def _chained(first: _Match | None, then: _Match) -> _Match:
    return (lambda ir, root: first(ir, root) or then(ir, root)) if first else then


def chosen_passes(rules: Sequence[Rule], names: Sequence[str]) -> list[str]:
    known = list(dict.fromkeys(rule.pass_name for rule in rules))
    listing = f"the rules have these passes: {', '.join(known) or 'none'}"
    for name in names:
        if name not in known:
            raise error(f"there is no pass `{name}`", hint=did_you_mean(name, known) or listing)
    aliases = [each.pass_aliases for each in dialects().values()]
    usual = [name for own in DEFAULT_PASSES for name in (own, *(a.get(own) for a in aliases))]
    chosen = list(names) or [name for name in usual if name and name in known]
    if known and not chosen:
        raise error("no rule is in pass `main` or `late`", hint=f"name one with --pass; {listing}")
    return chosen


def labels_named(name: str, rules: Sequence[Rule]) -> list[str]:
    """A name stands for all the rules that a loop made of it."""
    known = labels(rules)
    found = [
        label
        for rule, label in known.items()
        if name in (label, rule.name, rule.label.partition("[")[0])
    ]
    if not found:
        hint = (
            did_you_mean(name, known.values()) or "a rule without a name is known as FILE.rw:LINE"
        )
        raise error(f"there is no rule `{name}` in the passes that run", hint=hint)
    return found


def _well_formed(rule: Rule) -> Rule:
    forms = tuple(form for form in rule.forms if not reach.malformed(form))
    return rule if forms == rule.forms else replace(rule, forms=forms)


def _opcodes(rules: Sequence[Rule]) -> dict[str, Op]:
    """The planner has checked that each name has one meaning, once weak ones have given way."""
    forms = (form for rule in rules for form in rule.forms)
    terms = (t for form in forms for side in (form.pattern, form.replacement) for t in walk(side))
    ops = dict.fromkeys(
        term.op for term in terms if isinstance(term, Call) and term.op.is_instruction
    )
    return {op.name: op for op in sorted(ops, key=lambda op: not op.is_weak)}
