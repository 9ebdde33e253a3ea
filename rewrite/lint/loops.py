"""Sets of rules that never stop firing.

Each rule's own pattern is made into a program, and the real generated matcher rewrites it. So
every loop that is reported was seen to happen, and "first rule wins" is taken into account.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, permutations

from rewrite.emit import python
from rewrite.lang.guards import OptionIs, atoms
from rewrite.lang.rules import Form, Rule
from rewrite.lang.terms import Call, Ref, instructions, walk
from rewrite.lint.chains import Chains, shrinks
from rewrite.lint.findings import Finding, names
from rewrite.lint.modes import as_run
from rewrite.lint.overlay import overlaid
from rewrite.lint.program import Pool, Rewriter, Switch, TrialProgram, Value, definitions
from rewrite.lint.seeds import Seed, Seeds
from rewrite.lint.show import switches_text, value_text
from rewrite.match.planner import deep_recursion
from rewrite.prove.verdict import Settings

# A program that is still changing after this many sweeps, or has grown this much, never settles.
_MOST_SWEEPS = 80
_MOST_GROWTH = 3000
_SHOWN_STEPS = 6
# How many options, licences and facts are turned on besides those that the first rule needs.
_EXTRA_SWITCHES = 2
_RUNS_PER_SEED = 24
_CONSTANT_CHOICES = 3


@dataclass(frozen=True)
class _Loop:
    seed: Seed
    steps: list[tuple[list[str], Value]]  # the rules that fired in each sweep, and the result
    labels: frozenset[str]  # the rules that keep firing
    returns: bool  # to an earlier term; otherwise it never gives the same one twice

    @cached_property
    def cost(self) -> tuple[int, ...]:
        return len(self.seed.switches), len(self.steps), len(list(definitions(self.seed.term)))


class Loops:
    """The search among some rules. Their matcher takes seconds to generate, so it is kept."""

    def __init__(self, rules: Sequence[Rule], settings: Settings) -> None:
        self._rules, self._settings = rules, settings

    @cached_property
    def running(self) -> list[Rule]:
        return [as_run(rule, self._settings) for rule in self._rules]

    @cached_property
    def _matcher(self) -> python.Matcher:
        return python.load([*filter(_can_run, self.running)])

    def findings(self) -> Iterator[Finding]:
        """The smallest sets of rules that loop."""
        found = _search(self._matcher, self.running)
        starting_with: dict[Rule, list[set[Rule]]] = defaultdict(list)
        for members in found:
            starting_with[members[0]].append({*members})
        for members, loop in found.items():
            if not any(other < {*members} for rule in members for other in starting_with[rule]):
                with deep_recursion():
                    yield _finding(loop, members)

    def with_weaker(self, weaker: Mapping[Rule, Rule]) -> set[Rule]:
        """Those that loop, if each gives way to its weaker rule, which fires wherever it does."""
        pairs = zip(self._rules, self.running, strict=True)
        changed = {rule: running for rule, running in pairs if rule in weaker and _can_run(rule)}
        if not changed:
            return set()
        new = {running: as_run(weaker[rule], self._settings) for rule, running in changed.items()}
        found = _search(overlaid(self._matcher, new), [*new.values()])
        looping = {rule for members in found for rule in members}
        return {rule for rule, running in changed.items() if new[running] in looping}


def loops_from(
    matcher: python.Matcher, starts: Sequence[Rule], options: Collection[str]
) -> Iterator[tuple[Rule, ...]]:
    """The loops that begin with one of these rules of the matcher, and need no other options."""
    for members, loop in _search(matcher, starts).items():
        if all(switch[1] in options for switch in loop.seed.switches if switch[0] == "option"):
            yield members


def _search(matcher: python.Matcher, starts: Sequence[Rule]) -> dict[tuple[Rule, ...], _Loop]:
    first = {form for rule in starts for form in rule.forms}
    order = {label: index for index, label in enumerate(matcher.rules)}
    found: dict[tuple[Rule, ...], _Loop] = {}
    with deep_recursion():
        for layer, name in matcher.passes:
            rules = (rule for rule in matcher.rules.values() if rule.pass_name == name)
            forms = [form for rule in rules for form in rule.forms if form.layer == layer]
            for loop in _Pass(matcher, (layer, name), forms).loops(first):
                members = tuple(
                    matcher.rules[x] for x in sorted(loop.labels, key=order.__getitem__)
                )
                shorter = members not in found or loop.cost < found[members].cost
                if shorter and not _has_linked_options(members):
                    found[members] = loop
    return found


def _can_run(rule: Rule) -> bool:
    """The Python matcher takes the opcode `const` for a constant. Other targets do not."""
    sides = (side for form in rule.forms for side in (form.pattern, form.replacement))
    return all(call.op.name != "const" for side in sides for call in instructions(side))


def _has_linked_options(rules: Sequence[Rule]) -> bool:
    """Two C conditions on the same field and flags cannot be set apart, as the search sets them."""
    tests = (atom for rule in rules for form in rule.forms for atom in atoms(form.guard))
    options = {test.option for test in tests if isinstance(test, OptionIs)}
    conditions = {option.condition or f"options->{option.name}" for option in options}
    words = [set(re.findall(r"[A-Za-z_]\w*", condition)) for condition in conditions]
    return any(a <= b for a, b in permutations(words, 2))


class _Pass:
    def __init__(self, matcher: python.Matcher, key: tuple[str, str], forms: list[Form]) -> None:
        self._rewriter = Rewriter(matcher.passes[key])
        self._forms = [form for form in forms if form.sizings and form.fires]
        self._pool = Pool()
        self._seeds = Seeds(self._pool, matcher.facts)
        self._ops = {
            term.op.name: term.op
            for form in forms
            for term in walk(form.replacement)
            # On a user's layer the built-in opcodes are folded, and may share its names.
            if isinstance(term, Call) and term.op.ir.is_builtin == form.ir.is_builtin
        }
        self._chains = Chains(self._forms, self._seeds)
        self._tried: set[Seed] = set()
        self._known: set[frozenset[str]] = set()  # the rules of each loop found so far

    def loops(self, starts: set[Form]) -> Iterator[_Loop]:
        starts_everywhere = starts.issuperset(self._forms)
        for form in filter(starts.__contains__, self._forms):
            # A loop is found from one of its rules that does not just drop instructions.
            if not any(isinstance(term, Call | Ref) for term in walk(form.replacement)):
                continue
            chains = list(self._seeds.starts(form))
            seeds = [s for each in chains for s in islice(self._seeds.of(each), _CONSTANT_CHOICES)]
            for index, seed in enumerate(seeds):
                # Other constants seldom lead to other switches.
                yield from self._explore(seed, 1 if index else _RUNS_PER_SEED)
            # Rules that only shrink a term cannot loop, so a loop has a chain from another one.
            if starts_everywhere and shrinks(form):
                continue
            for chain in chains[: bool(seeds)]:
                for seed in self._chains.seeds(form, chain):
                    yield from self._explore(seed, _RUNS_PER_SEED)

    def _explore(self, first: Seed, runs: int) -> Iterator[_Loop]:
        """Runs a seed, and then again with each switch on that the matcher asked about."""
        waiting = [first]
        for seed in islice(waiting, runs):
            if seed in self._tried or _assumes_too_much(seed):
                continue
            self._tried.add(seed)
            program = TrialProgram(
                self._pool, self._ops.__getitem__, seed.switches, seed.generation
            )
            if loop := _run(program, seed, self._rewriter, self._known):
                self._known.add(loop.labels)
                yield loop
                return
            if len(seed.switches - first.switches) < _EXTRA_SWITCHES:
                more = (s for s in program.refused if self._is_free(s, seed))
                waiting += [seed._replace(switches=seed.switches | {switch}) for switch in more]

    def _is_free(self, switch: Switch, seed: Seed) -> bool:
        """A fact may be assumed only of values of which nothing else is known."""
        if switch[0] != "fact":
            return True
        values = [value for value in switch[2:] if isinstance(value, Value)]
        known = {value for other in seed.switches if other[0] == "fact" for value in other[2:]}
        return all(value.definition.name and value not in known for value in values)


def _assumes_too_much(seed: Seed) -> bool:
    """A fact about constants alone has an answer, which need not be yes."""
    facts = (switch[2:] for switch in seed.switches if switch[0] == "fact")
    return any(all(isinstance(v, Value) and v.definition.constant for v in f) for f in facts)


def _run(
    program: TrialProgram, seed: Seed, rewriter: Rewriter, known: set[frozenset[str]]
) -> _Loop | None:
    term = seed.term
    seen = {term: 0}
    steps: list[tuple[list[str], Value]] = []
    while len(steps) < _MOST_SWEEPS and (len(steps) < 8 or _size(term) < _MOST_GROWTH):
        term, fired = program.sweep(term, rewriter)
        if not fired:
            return None
        steps.append((fired, term))
        if term in seen:
            start = seen[term]
            first = seed._replace(term=term)
            return _Loop(first, steps[start:], _labels(steps[start:]), returns=True)
        seen[term] = len(steps)
        if len(steps) == _SHOWN_STEPS and any(labels <= _labels(steps) for labels in known):
            return None
    return _Loop(seed, steps, _labels(steps[len(steps) // 2 :]), returns=False)


def _size(term: Value) -> int:
    return sum(1 for _ in definitions(term))


def _labels(steps: list[tuple[list[str], Value]]) -> frozenset[str]:
    return frozenset(label for fired, _ in steps for label in fired)


def _finding(loop: _Loop, rules: tuple[Rule, ...]) -> Finding:
    notes = [f"   {value_text(loop.seed.term)}"]
    for fired, term in loop.steps[: _SHOWN_STEPS if loop.returns else 3]:
        notes.append(f"=> {value_text(term)}  by {', '.join(dict.fromkeys(fired))}")
    if not loop.returns:
        notes.append(f"and it has not settled after {len(loop.steps)} rounds")
    elif len(loop.steps) > _SHOWN_STEPS:
        notes.append(f"and back to the start after {len(loop.steps)} rounds")
    if condition := switches_text(loop.seed.switches):
        notes.append(f"given {condition}")
    message = f"{names(rules)} {'loops' if len(rules) == 1 else 'loop'}"
    return Finding("loop", message, rules[0].span, rules, tuple(notes))
