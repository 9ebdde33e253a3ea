"""A bottom-up automaton that tells, in a few look-ups, which entries fit an instruction's shape.

A *shape* is a pattern reduced to its opcodes, with `ANY` and `CONSTANT` for leaves. An
instruction's *state* is the set of shapes that it has. It follows from the opcode and the states
of the operands, so one walk in program order finds them all. A state that changes after a rewrite
marks exactly the instructions that are worth another visit.

Tables stay small in two ways. Operands are read one at a time, each narrowing a set of shapes, so
no table has more than two dimensions. And each operand of each opcode has its own classes of
states that it cannot tell apart.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rewrite.lang.terms import Call, Op, Term, unswizzled
from rewrite.match.plan import Entry
from rewrite.match.swaps import is_constant

# These number both the two leaf shapes and the states of values that are not ALU instructions.
ANY, CONSTANT = 0, 1

MAX_STATES = 60_000
MAX_CELLS = 1_500_000
# If the tables grow too large, patterns are cut off at these depths in turn. That only lets more
# entries through to their own tests.
_DEPTHS = (64, 4, 3, 2, 1)

_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Stage:
    """Reads one operand: `row = rows[row][classes[its view]]`.

    The first stage starts at row 0, and the last one gives the state.
    """

    classes: Sequence[int]
    rows: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Automaton:
    opcodes: dict[str, list[Stage]]
    views: Sequence[int]  # for each state, a number for those of its shapes that are operands
    entries: Sequence[Sequence[int]]  # for each state, in matching order


def build_automaton(entries: Sequence[Entry], opcode: Callable[[Op], str]) -> Automaton:
    """`opcode` names an instruction. Those that it gives one name are not told apart."""
    for depth in _DEPTHS[:-1]:
        try:
            return _Builder(_Shapes(entries, opcode, depth)).run()
        except _TooLarge:
            continue
    return _Builder(_Shapes(entries, opcode, _DEPTHS[-1])).run()


class _TooLarge(Exception):
    pass


class _Numbering(Generic[_Key]):
    def __init__(self, *keys: _Key) -> None:
        self.keys = list(keys)
        self._numbers = {key: number for number, key in enumerate(keys)}

    def add(self, key: _Key) -> int:
        number = self._numbers.setdefault(key, len(self.keys))
        if number == len(self.keys):
            self.keys.append(key)
        return number


class _Shapes:
    def __init__(self, entries: Sequence[Entry], opcode: Callable[[Op], str], depth: int) -> None:
        self._opcode = opcode
        self._numbers = _Numbering[Hashable]("any", "constant")
        # For each opcode, the shape that each tuple of operand shapes makes.
        self.ways: dict[str, dict[tuple[int, ...], int]] = defaultdict(dict)
        self.operands = {CONSTANT}
        self.entries: dict[int, list[int]] = defaultdict(list)
        for entry in entries:
            self.entries[self._add(entry.form.pattern, depth)].append(entry.number)

    def _add(self, term: Term, depth: int) -> int:
        term = unswizzled(term)
        if depth == 0 or not isinstance(term, Call):
            return CONSTANT if depth and is_constant(term) else ANY
        name = self._opcode(term.op)
        args = tuple(self._add(arg, depth - 1) for arg in term.args)
        ways = sorted({args, (args[1], args[0], *args[2:]) if term.op.commutative else args})
        shape = self._numbers.add((name, ways[0]))
        self.ways[name].update(dict.fromkeys(ways, shape))
        self.operands.update(args)
        return shape


class _GrowingStage:
    """Its classes and rows are sets of the opcode's ways, as bit masks."""

    def __init__(self, ways: list[tuple[int, ...]], position: int) -> None:
        self.allows: dict[int, int] = defaultdict(int)
        for bit, way in enumerate(ways):
            self.allows[way[position]] |= 1 << bit
        self.always = self.allows.pop(ANY, 0)
        self.classes = _Numbering(self.always)
        self.class_of_view: dict[int, int] = {}
        self.row_sets = _Numbering[int]()
        self.rows: list[list[int]] = []

    def fill(self, follow: Callable[[int], int]) -> int:
        """Adds the cells for new rows and new classes, and returns how many."""
        self.rows += [[] for _ in self.row_sets.keys[len(self.rows) :]]
        classes, added = self.classes.keys, 0
        for row, ways in zip(self.rows, self.row_sets.keys, strict=True):
            added += len(classes) - len(row)
            if added > MAX_CELLS:
                raise _TooLarge
            row += [follow(ways & allowed) for allowed in classes[len(row) :]]
        return added


class _Builder:
    def __init__(self, shapes: _Shapes) -> None:
        self._shapes = shapes
        self._states = _Numbering(frozenset[int](), frozenset({CONSTANT}))
        self._views = _Numbering(*self._states.keys)
        self._view_of_state = [ANY, CONSTANT]
        self._stages: dict[str, list[_GrowingStage]] = {}
        self._readers: dict[int, list[_GrowingStage]] = defaultdict(list)
        for name, table in shapes.ways.items():
            ways = list(table)
            stages = self._stages[name] = [_GrowingStage(ways, i) for i in range(len(ways[0]))]
            stages[0].row_sets.add((1 << len(ways)) - 1)
            for stage in stages:
                for shape in stage.allows:
                    self._readers[shape].append(stage)

    def run(self) -> Automaton:
        finishers = {name: self._finisher(name) for name in self._stages}
        classified = cells = 0
        while classified < len(self._views.keys):
            for view in range(classified, len(self._views.keys)):
                self._classify(view)
            classified = len(self._views.keys)
            for name, stages in self._stages.items():
                follows = [*(stage.row_sets.add for stage in stages[1:]), finishers[name]]
                cells += sum(map(_GrowingStage.fill, stages, follows))
                if cells > MAX_CELLS:
                    raise _TooLarge
        return self._result()

    def _classify(self, view: int) -> None:
        allowed: dict[_GrowingStage, int] = {}
        for shape in sorted(self._views.keys[view]):
            for stage in self._readers[shape]:
                allowed[stage] = allowed.get(stage, stage.always) | stage.allows[shape]
        for stage, ways in allowed.items():
            stage.class_of_view[view] = stage.classes.add(ways)

    def _finisher(self, name: str) -> Callable[[int], int]:
        shapes = list(self._shapes.ways[name].values())
        known: dict[int, int] = {}

        def state(ways: int) -> int:
            if ways not in known:
                known[ways] = self._add_state(frozenset(shapes[bit] for bit in _bits(ways)))
            return known[ways]

        return state

    def _add_state(self, shapes: frozenset[int]) -> int:
        state = self._states.add(shapes)
        if state == len(self._view_of_state):
            if state == MAX_STATES:
                raise _TooLarge
            self._view_of_state.append(self._views.add(shapes & self._shapes.operands))
        return state

    def _result(self) -> Automaton:
        def finish(stage: _GrowingStage) -> Stage:
            classes = [0] * len(self._views.keys)
            for view, number in stage.class_of_view.items():
                classes[view] = number
            return Stage(classes, stage.rows)

        entries = [
            sorted(number for shape in state for number in self._shapes.entries.get(shape, ()))
            for state in self._states.keys
        ]
        opcodes = {name: list(map(finish, stages)) for name, stages in self._stages.items()}
        return Automaton(opcodes, self._view_of_state, entries)


def _bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
