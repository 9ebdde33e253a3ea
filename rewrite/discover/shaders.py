"""Runs the existing rules, and the findings after them, on one dump at a time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import Any, NamedTuple, Protocol

from rewrite import sources
from rewrite.core.dialect import vocabulary_of
from rewrite.discover.expression import VARIABLE, Expr, calls, encoded, of_kind, removed
from rewrite.discover.harvest import Harvest, outline
from rewrite.discover.language import Language, declarations
from rewrite.emit import python
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Op
from rewrite.lint.loops import loops_from
from rewrite.optimise.driver import Driver
from rewrite.optimise.dumps import Dump
from rewrite.optimise.flow import Flow, Result
from rewrite.optimise.problems import RulesLoop
from rewrite.optimise.shader import Firing, Shader
from rewrite.solve import clock


class Optimiser(Protocol):
    driver: Driver

    def read(self, dump: str, file: str = ...) -> Dump: ...


class Source(NamedTuple):
    """A dump. It travels as text, since a cluster's workers need not see our files."""

    name: str
    text: str


class Added(NamedTuple):
    """A finding as the driver needs it: its label, and a file that holds it alone."""

    label: str
    text: str


@dataclass
class Measure:
    """The shaders of one dump, once the rules have run."""

    counts: list[int] = field(default_factory=list)  # as `apply` reports them, for each shader
    costs: list[int] = field(default_factory=list)  # with more for slow opcodes
    fired: dict[str, list[int]] = field(default_factory=dict)  # how often, and the first line
    looping: list[str] = field(default_factory=list)
    problem: str = ""  # why there are no figures
    # For each layer and pass: the opcodes that are left, and the cuts.
    opcodes: dict[str, list[str]] = field(default_factory=dict)
    cuts: dict[str, list[list[Any]]] = field(default_factory=dict)


class Existing:
    """The rules that exist. `make` is called once in each process, since a matcher does not pickle.

    `identity` must differ wherever the rules or their settings do.
    """

    def __init__(self, make: Callable[[], Optimiser], identity: str) -> None:
        self._make, self.identity = make, identity

    def __reduce__(self) -> tuple[Any, ...]:
        return Existing, (self._make, self.identity)

    @cached_property
    def optimiser(self) -> Optimiser:
        return self._make()

    @property
    def rules(self) -> list[Rule]:
        return list(self.optimiser.driver.matcher.rules.values())

    def passes(self, layer: str) -> list[str]:
        driver = self.optimiser.driver
        names = [name for name in driver.passes if (layer, name) in driver.matcher.passes]
        return names or driver.passes[:1] or ["main"]

    def language(self, layer: str) -> Language:
        return Language(layer, (), declarations(layer, self.optimiser.driver.matcher.facts))

    def loops(self, added: Sequence[Added]) -> list[tuple[Rule, ...]]:
        """As `lint` finds them, but only under the options that are set."""
        matchers = [*map(compiled, added)]
        driver = self.optimiser.driver.followed_by(matchers)
        starts = [rule for matcher in matchers for rule in matcher.rules.values()]
        with clock.counting():
            return list(loops_from(driver.matcher, starts, driver.target.options))

    def run(self, source: Source, added: Sequence[Added], sizes: range = range(0)) -> Measure:
        """It also takes the cuts of these sizes after each pass."""
        measure, cuts = Measure(), _Cuts(self, sizes)
        driver = self.optimiser.driver.followed_by([*map(compiled, added)])
        labels = [each.label for each in added]
        for shader in self.optimiser.read(source.text, source.name).shaders:
            for name in self.passes(shader.layer):
                driver.passes = [name]
                try:
                    outcome = driver.run(shader, source.name, clean_up=True)
                except RulesLoop as loop:
                    # A finding may also lead the existing rules into a loop of their own.
                    blamed = {*labels} & {*loop.suspects} or {*loop.fired, *measure.fired}
                    return Measure(looping=[x for x in labels if x in blamed], problem=loop.message)
                for label in filter(outcome.fired.get, labels):
                    first = [0, outcome.first_lines[label]]
                    measure.fired.setdefault(label, first)[0] += outcome.fired[label]
                if sizes:
                    cuts.take(shader, name)
            measure.counts.append(shader.cost())
            measure.costs.append(shader.cost() + _surcharge(shader))
        measure.opcodes = {key: sorted(names) for key, names in cuts.opcodes.items()}
        measure.cuts = {key: list(found.values()) for key, found in cuts.found.items()}
        return measure


def _surcharge(shader: Shader) -> int:
    shader.describe(flow := Flow())
    ops = Counter(value.op for value in flow.values if isinstance(value, Result))
    cost = vocabulary_of(shader.layer).cost
    return sum(max(cost(op) - 1, 0) * n for op, n in ops.items() if op.layer == shader.layer)


@lru_cache(maxsize=4096)
def compiled(added: Added) -> python.Matcher:
    return python.load(sources.load_text(added.text).rules)


class _Cuts:
    """A `shader.Run` whose matcher only looks."""

    rules: Mapping[str, Rule] = {}
    ops: Mapping[str, Op] = {}

    def __init__(self, existing: Existing, sizes: range) -> None:
        self._existing, self._sizes = existing, sizes
        self.opcodes: dict[str, set[str]] = defaultdict(set)
        self.found: dict[str, dict[Any, list[Any]]] = defaultdict(dict)

    def take(self, shader: Shader, pass_name: str) -> None:
        self._language = self._existing.language(shader.layer)
        self._key = f"{shader.layer} {pass_name}"
        self._earlier = [cuts for key, cuts in self.found.items() if key != self._key]
        self._harvest = Harvest(self._language, self._sizes)
        self.asked = self._language.facts
        shader.sweep(self)

    def matcher(self, ir: Any, root: Any) -> None:
        self.opcodes[self._key].add(ir.opcode(root) or "")
        found, lanes = self.found[self._key], len(ir.lanes(root))
        for cut, is_small in self._harvest.cuts(ir, root):
            if cut not in found and (is_small or not any(cut in each for each in self._earlier)):
                kind = sha256(encoded(outline(cut)).encode()).hexdigest()[:16]
                found[cut] = [encoded(cut), kind, _promise(cut, self._language), 0]
            if entry := found.get(cut):
                entry[-1] += lanes

    def fired(self, label: str, firing: Firing) -> None:
        raise AssertionError

    def undone(self, label: str) -> None:
        raise AssertionError


def _promise(cut: Expr, language: Language) -> float:
    """A guess at how likely a search is to pay: few variables, for the instructions that can go."""
    cost = language.cost(removed(cut))
    return float(min(cost + 1, 4) / (len(of_kind(VARIABLE, cut)) + 1) / len(calls(cut)) ** 1.5)
