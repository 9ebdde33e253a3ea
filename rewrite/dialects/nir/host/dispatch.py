"""Lays out the tables that `runtime/dispatch.h` reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from rewrite.dialects.nir.host import traits
from rewrite.dialects.nir.host.tree import Tree
from rewrite.match.plan import Plan
from rewrite.match.shapes import Automaton, Stage, build_automaton

HASH_FACTOR = 0x9E3779B97F4A7C15
HASH_BITS = 11


@dataclass
class Tables:
    """Cell 0 and state 0 are for instructions that no pattern has."""

    opcodes: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    columns: list[int] = field(default_factory=list)
    column_count: int = 0
    classes: list[int] = field(default_factory=list)
    cells: list[int] = field(default_factory=lambda: [0])
    states: list[tuple[int, int]] = field(default_factory=list)
    candidates: list[tuple[int, int, int, bool]] = field(default_factory=list)
    literal_kinds: Counter[int] = field(default_factory=lambda: Counter({0: 0}))


def make_tables(plan: Plan, settings: Sequence[int], tree: Tree) -> Tables:
    """`settings` has, for each entry, the number of its condition on the options."""
    tables = Tables()
    automaton = build_automaton(plan.entries, tree.family)
    _add_automaton(tables, automaton, tree)

    kinds = traits.literal_kinds(plan.entries)
    for values, kind in kinds.items():
        for _, bits in values:
            tables.literal_kinds[(bits * HASH_FACTOR & (1 << 64) - 1) >> 64 - HASH_BITS] |= kind
    needs = [traits.needs(entry, kinds) for entry in plan.entries]
    triggers = list(map(traits.trigger, needs))

    lists: dict[tuple[int, ...], tuple[int, int]] = {(): (0, 0)}
    for entries in map(tuple, automaton.entries):
        if entries not in lists:
            lists[entries] = reduce(or_, (triggers[n] for n in entries)), len(tables.candidates)
            tables.candidates += [(needs[n], n, settings[n], n == entries[-1]) for n in entries]
        tables.states.append(lists[entries])
    return tables


def _add_automaton(tables: Tables, automaton: Automaton, tree: Tree) -> None:
    # The busiest columns come first, so that a view's row is usually one cache line.
    distinct = {tuple(s.classes): None for stages in automaton.opcodes.values() for s in stages}
    columns = {classes: n for n, classes in enumerate(sorted(distinct, key=max, reverse=True))}
    tables.column_count = len(columns)
    tables.classes = [number for row in zip(*columns, strict=True) for number in row]

    results = [state | view << 16 for state, view in enumerate(automaton.views)]
    for family, stages in automaton.opcodes.items():
        fields = (_add_cells(tables.cells, stages, results), len(tables.columns), len(stages))
        tables.opcodes.update(dict.fromkeys(tree.members(family), fields))
        tables.columns += [columns[tuple(stage.classes)] for stage in stages]


def _add_cells(cells: list[int], stages: Sequence[Stage], results: list[int]) -> int:
    """Adds the stages last first, so that a cell can hold where its next row starts."""
    starts = results
    for stage in reversed(stages):
        following, starts = starts, []
        for row in stage.rows:
            starts.append(len(cells))
            cells += [following[number] for number in row]
    return starts[0]
