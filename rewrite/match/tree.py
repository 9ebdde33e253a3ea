"""Merges the cheap tests of all entries into one decision tree.

The tree only notes candidates, so it may take tests in any order. At each point it asks the
question that most of the remaining entries are waiting on.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rewrite.match import checks
from rewrite.match.checks import ROOT, And, HasLanes, IsKind, Kind, Place, Test
from rewrite.match.plan import Block, Check, EitherWay, Entry, Found, If, Load, Pick, Step, Switch

# What a node of the tree does: ("switch", place), ("swap", place) or ("if", test).
_Question = tuple[str, Place | Test]

# Among questions that equally many entries wait on, the lowest goes first.
_SWITCH_COST, _OTHER_COST, _SWAP_COST = 1, 4, 9
_COSTS: dict[type, int] = {checks.Setting: 0, checks.Equals: 2, checks.Same: 3, checks.SingleUse: 5}


@dataclass(eq=False, slots=True)
class _Need:
    """Something that the tree must do for one entry."""

    question: int
    kind: Kind
    waits_on: int  # how many other needs must be met first
    unlocks: list[_Need]


@dataclass(eq=False, slots=True)
class _Path:
    """An entry on its way down the tree."""

    entry: Entry
    ready: dict[int, _Need]
    loads: dict[Place, Load]

    def advance(self, question: int) -> None:
        for need in self.ready.pop(question).unlocks:
            need.waits_on -= 1
            if not need.waits_on:
                self.ready[need.question] = need


def make_tree(entries: Iterable[Entry]) -> Switch:
    builder = _Builder()
    paths = [builder.path(entry) for entry in entries]
    return builder.switch(builder.number(("switch", ROOT)), paths, {ROOT})


class _Builder:
    def __init__(self) -> None:
        self._numbers: dict[_Question, int] = {}
        self._questions: list[_Question] = []
        self._costs: list[int] = []

    def number(self, question: _Question) -> int:
        number = self._numbers.setdefault(question, len(self._questions))
        if number == len(self._questions):
            self._questions.append(question)
            cost = {"switch": _SWITCH_COST, "swap": _SWAP_COST}.get(question[0])
            self._costs.append(cost or _COSTS.get(type(question[1]), _OTHER_COST))
        return number

    def path(self, entry: Entry) -> _Path:
        path = _Path(entry, {}, {})
        needs: dict[int, _Need] = {}
        known: dict[Place, _Need] = {}  # the need after which a place's kind is known
        wide: dict[Place, _Need] = {}  # likewise for its number of lanes
        gates: dict[Place, _Need] = {}  # the need after which a place can be loaded

        def add(question: _Question, after: Iterable[_Need | None], kind: Kind = None) -> _Need:
            number = self.number(question)
            if number not in needs:
                before = list(dict.fromkeys(need for need in after if need))
                needs[number] = _Need(number, kind, len(before), [])
                for need in before:
                    need.unlocks.append(needs[number])
                if not before:
                    path.ready[number] = needs[number]
            return needs[number]

        for step in entry.steps:
            if isinstance(step, Load):
                place, parent = step.place, step.place.parent
                assert parent
                path.loads[place] = step
                if place.step in ("operand", "field"):
                    gate = known.get(parent) or gates[parent]
                    gates[place] = add(("swap", parent), [gate]) if place.swapped else gate
                elif parent in wide or parent in known:
                    gates[place] = wide.get(parent) or known[parent]
            elif isinstance(step, Pick) or not step.in_tree:
                continue
            elif _is_switch(step, known):
                assert isinstance(step.test, IsKind)
                place = step.test.place
                after = [gates.get(place)]
                known[place] = add(("switch", place), after, step.test.kind)
            else:
                read = list(checks.places(step.test))
                after = [known[ROOT], *(known.get(p) or gates.get(p) for p in read)]
                if isinstance(step.test, checks.Same | checks.Reads):
                    after.append(wide.get(ROOT))
                need = add(("if", step.test), after)
                if isinstance(step.test, HasLanes):
                    wide[step.test.place] = need
        return path

    def switch(self, question: int, paths: list[_Path], loaded: set[Place]) -> Switch:
        place = self._questions[question][1]
        assert isinstance(place, Place)
        # By name, since two files may each declare the same opcode.
        groups: dict[str, tuple[Kind, list[_Path]]] = {}
        for path in paths:
            kind = path.ready[question].kind
            groups.setdefault(kind.name if kind else "", (kind, []))[1].append(path)
            path.advance(question)
        cases = (groups[name] for name in sorted(groups))
        return Switch(place, tuple((kind, self._block(group, loaded)) for kind, group in cases))

    def _block(self, paths: list[_Path], loaded: set[Place]) -> Block:
        loaded = set(loaded)
        steps: list[Step] = [Found(path.entry) for path in paths if not path.ready]
        paths = [path for path in paths if path.ready]
        counts = Counter(question for path in paths for question in path.ready)
        while paths:
            question = min(counts, key=lambda q: (-counts[q], self._costs[q]))
            taken = [path for path in paths if question in path.ready]
            paths = [path for path in paths if question not in path.ready]
            counts -= Counter(other for path in taken for other in path.ready)
            steps += self._ask(question, taken, loaded)
        return tuple(steps)

    def _ask(self, question: int, paths: list[_Path], loaded: set[Place]) -> Iterator[Step]:
        action, subject = self._questions[question]
        for place in [subject] if isinstance(subject, Place) else checks.places(subject):
            yield from _loads(place, paths[0], loaded)
        if action == "switch":
            switch = self.switch(question, paths, loaded)
            kind, body = switch.cases[0]
            yield switch if len(switch.cases) > 1 else _if(IsKind(switch.place, kind), body)
            return
        for path in paths:
            path.advance(question)
        body = self._block(paths, loaded)
        yield EitherWay(subject, body) if isinstance(subject, Place) else _if(subject, body)


def _is_switch(check: Check, known: dict[Place, _Need]) -> bool:
    test = check.test
    return isinstance(test, IsKind) and not test.negated and test.place not in known


def _loads(place: Place, path: _Path, loaded: set[Place]) -> Iterator[Load]:
    if place not in loaded:
        assert place.parent
        yield from _loads(place.parent, path, loaded)
        loaded.add(place)
        yield path.loads[place]


def _if(test: Test, body: Block) -> If:
    """Joins a test to one that follows it directly."""
    if len(body) == 1 and isinstance(body[0], If):
        inner = body[0].test
        return If(And((test, *(inner.parts if isinstance(inner, And) else [inner]))), body[0].body)
    return If(test, body)
