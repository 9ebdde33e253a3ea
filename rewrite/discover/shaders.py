"""Runs the existing rules, and the findings after them, on one dump at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import Any, NamedTuple, Protocol

from rewrite import sources
from rewrite.discover.costs import fusions, surcharge
from rewrite.discover.expression import TREE, VARIABLE, Expr, calls, encoded, of_kind, removed
from rewrite.discover.harvest import Harvest, outline
from rewrite.discover.language import Language, available, declarations
from rewrite.discover.rearrange import symbolic
from rewrite.emit import python
from rewrite.lang import guards as g
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Op
from rewrite.lint.loops import loops_from
from rewrite.match.meanings import is_usable
from rewrite.optimise.driver import Driver
from rewrite.optimise.dumps import Dump
from rewrite.optimise.flow import Flow
from rewrite.optimise.problems import RulesLoop
from rewrite.optimise.shader import Firing, Shader
from rewrite.solve import clock

_CERTAIN = 100.0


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
    costs: list[int] = field(default_factory=list)  # with more for slow opcodes, less `fusions`
    fusions: list[int] = field(default_factory=list)  # that the backend is taken to make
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
        self._made: dict[str, set[str]] = {}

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

    def admits(self, added: Added) -> bool:
        """Not if a file of theirs has given one of its opcodes' names another meaning."""
        return is_usable(_rule(added), self.optimiser.driver.target.ops.values())

    def opcodes_made(self, layer: str) -> set[str]:
        if layer not in self._made:
            given = self.rules, self.optimiser.driver.target.options, ()
            self._made[layer] = {
                op for n in self.passes(layer) for op in available(layer, n, *given)
            }
        return self._made[layer]

    def loops(self, added: Sequence[Added]) -> list[tuple[Rule, ...]]:
        """As `lint` finds them, but only under the options that are set."""
        matcher = python.load([*map(_rule, added)])
        driver = self.optimiser.driver.followed_by(matcher)
        starts = [*matcher.rules.values()]
        with clock.counting():
            return list(loops_from(driver.matcher, starts, driver.target.options))

    def run(
        self, source: Source, added: Sequence[Added], sizes: range = range(0), without: str = ""
    ) -> Measure:
        """It also takes the cuts of these sizes after each pass."""
        measure, cuts = Measure(), _Cuts(self, sizes)
        driver = self.optimiser.driver.followed_by(compiled((*added,)))
        labels = [each.label for each in added]
        for shader in self.optimiser.read(source.text, source.name).shaders:
            shader.target = replace(
                shader.target, options=shader.target.options | {option_without(without)}
            )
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
            shader.describe(flow := Flow())
            measure.fusions.append(fusions(flow, shader.layer, self.opcodes_made(shader.layer)))
            measure.costs.append(
                shader.cost() + surcharge(flow, shader.layer) - measure.fusions[-1]
            )
        measure.opcodes = {key: sorted(names) for key, names in cuts.opcodes.items()}
        measure.cuts = {key: list(found.values()) for key, found in cuts.found.items()}
        return measure


@lru_cache(maxsize=4096)
def _rule(added: Added) -> Rule:
    return sources.load_text(added.text).rules[0]


def option_without(label: str) -> str:
    return f"without {label}"


def with_switch(rule: Rule, label: str) -> Rule:
    """The option `without LABEL` turns it off, which needs no new matcher."""
    switch = g.OptionIs(g.Option(option_without(label), "", rule.span), negated=True)
    forms = tuple(replace(form, guard=g.all_of([form.guard, switch])) for form in rule.forms)
    return replace(rule, forms=forms)


@lru_cache(maxsize=2)
def compiled(added: tuple[Added, ...]) -> python.Matcher:
    return python.load([with_switch(_rule(each), each.label) for each in added])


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
            if TREE in cut.flags:
                if tree := _tree(cut, self._language.layer):
                    found.setdefault(tree[0], [*tree, 0])[-1] += lanes
                continue
            if cut not in found and (is_small or not any(cut in each for each in self._earlier)):
                kind = sha256(encoded(outline(cut)).encode()).hexdigest()[:16]
                found[cut] = [encoded(cut), kind, _promise(cut, self._language), 0]
            if entry := found.get(cut):
                entry[-1] += lanes

    def fired(self, label: str, firing: Firing) -> None:
        raise AssertionError

    def undone(self, label: str) -> None:
        raise AssertionError


@lru_cache(maxsize=1 << 14)
def _tree(cut: Expr, layer: str) -> tuple[str, str, float] | None:
    """Its text, kind and promise, if another order is cheaper. That is known, so it goes first."""
    if not (general := symbolic(cut, layer)):
        return None
    text = encoded(general[0])
    return text, text, _CERTAIN * general[1]


def _promise(cut: Expr, language: Language) -> float:
    """A guess at how likely a search is to pay: few variables, for the instructions that can go."""
    cost = language.cost(removed(cut))
    return float(min(cost + 1, 4) / (len(of_kind(VARIABLE, cut)) + 1) / len(calls(cut)) ** 1.5)
