"""Lays out the tables that `runtime/dispatch.h` reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import NamedTuple

from rewrite.dialects.nir.host import traits
from rewrite.dialects.nir.host.emitter import NirEmitter
from rewrite.dialects.nir.host.tree import Tree
from rewrite.lang.terms import instructions
from rewrite.match.plan import Plan
from rewrite.match.shapes import Automaton, Stage, build_automaton

HASH_FACTOR = 0x9E3779B97F4A7C15
HASH_BITS = 11


class Opcode(NamedTuple):
    """As `rw_opcode`."""

    start: int
    width: int
    columns: tuple[int, int]
    more_columns: int
    operands: int


@dataclass
class Tables:
    """Cell 0, state 0 and column 0 are for instructions that no pattern has."""

    opcodes: dict[str, Opcode] = field(default_factory=dict)
    columns: list[int] = field(default_factory=lambda: [0])
    column_count: int = 0
    classes: list[int] = field(default_factory=list)
    cells: list[int] = field(default_factory=lambda: [0])
    states: list[tuple[int, int]] = field(default_factory=list)  # triggers, and first candidate
    candidates: list[tuple[int, int, int, bool]] = field(default_factory=list)
    literal_kinds: Counter[int] = field(default_factory=lambda: Counter({0: 0}))
    screen: str = "NULL"


def make_tables(plan: Plan, settings: Sequence[int], emitter: NirEmitter) -> Tables:
    """`settings` has, for each entry, the number of its condition on the options."""
    tables, tree = Tables(), emitter.tree
    automaton = build_automaton(plan.entries, tree.family)
    calls = (call for entry in plan.entries for call in instructions(entry.form.pattern))
    _add_automaton(tables, automaton, {tree.family(c.op): len(c.args) for c in calls}, tree)

    kinds = traits.literal_kinds(plan.entries)
    for values, kind in kinds.items():
        for _, bits in values:
            tables.literal_kinds[(bits * HASH_FACTOR & (1 << 64) - 1) >> 64 - HASH_BITS] |= kind
    if screen := traits.choose_screen(plan.entries):
        tables.screen = emitter.screen(screen)
    needs = [traits.needs(entry, kinds, screen) for entry in plan.entries]
    triggers = list(map(traits.trigger, needs))

    lists: dict[tuple[int, ...], tuple[int, int]] = {(): (0, 0)}
    for entries in map(tuple, automaton.entries):
        if entries not in lists:
            lists[entries] = reduce(or_, (triggers[n] for n in entries)), len(tables.candidates)
            tables.candidates += [(needs[n], n, settings[n], n == entries[-1]) for n in entries]
        tables.states.append(lists[entries])
    return tables


def _add_automaton(
    tables: Tables, automaton: Automaton, operands: Mapping[str, int], tree: Tree
) -> None:
    """`operands` has every opcode of a pattern, even one that the automaton has cut off."""
    blank = Stage((0,) * (max(automaton.views) + 1), [[0]])
    # The busiest columns come first, so that a view's row is usually one cache line.
    distinct = {tuple(s.classes): None for stages in automaton.opcodes.values() for s in stages}
    ranked = dict.fromkeys([tuple(blank.classes), *sorted(distinct, key=max, reverse=True)])
    columns = {classes: n for n, classes in enumerate(ranked)}
    tables.column_count = len(columns)
    tables.classes = [number for row in zip(*columns, strict=True) for number in row]

    results = [state | view << 16 for state, view in enumerate(automaton.views)]
    for family, count in operands.items():
        stages = automaton.opcodes.get(family, [blank] * count)
        first, second, *more = stages if count > 1 else [blank, *stages]
        following = _add_cells(tables.cells, more, results)
        opcode = Opcode(
            start=len(tables.cells),
            width=len(second.rows[0]),
            columns=(columns[tuple(first.classes)], columns[tuple(second.classes)]),
            more_columns=len(tables.columns),
            operands=count,
        )
        tables.opcodes.update(dict.fromkeys(tree.members(family), opcode))
        tables.cells += [following[number] for row in first.rows[0] for number in second.rows[row]]
        tables.columns += [columns[tuple(stage.classes)] for stage in more]


def _add_cells(cells: list[int], stages: Sequence[Stage], results: list[int]) -> list[int]:
    """Adds the stages last first, so that a cell can hold where its next row starts.

    Returns what a cell before them holds, for each of their first rows.
    """
    starts = results
    for stage in reversed(stages):
        following, starts = starts, []
        for row in stage.rows:
            starts.append(len(cells))
            cells += [following[number] for number in row]
    return starts
