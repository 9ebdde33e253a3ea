"""Trying every value that the guard admits for a rule's variables.

A goal has other inputs too, such as the payload of a NaN or an undefined result. Those that are
too wide to try stay *open*. They matter at few points, and each of those leaves a small goal.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rewrite.core import vector
from rewrite.core.graph import EXACT, Node, ordered
from rewrite.core.vector_float import Array, is_nan
from rewrite.solve import clock, exact, samples
from rewrite.solve.domains import Domain, Domains
from rewrite.solve.samples import Point
from rewrite.solve.search import UNKNOWN, UNSAT, Budget, Outcome, Search, Step, implied

ALWAYS_TRIED = 1 << 18  # 16 bits and a few flags, however little time is left
_MOST_POINTS = 1 << 21
_MOST_BITS = 22  # of one input's domain, before its own tests thin it out
_MOST_CASES = 8192
_CASE_SECONDS = 2.0
_CHUNK = 1 << 14


def decide(search: Search, steps: Sequence[Step]) -> Outcome:
    """`steps` are for the goals that are left about the open inputs."""
    values = _values(search, _MOST_POINTS if search.budget.left() > 0.5 else ALWAYS_TRIED)
    if values is None:
        return UNKNOWN
    left_open = {node for node in search.demanded if node not in values}
    for node in search.nodes:
        if not left_open.isdisjoint(node.args):
            left_open.add(node)
    edge = [*{a: 0 for n in search.nodes if n in left_open for a in n.args if a not in left_open}]
    if any(node.bits > 64 for node in edge):
        return UNKNOWN
    cases: dict[tuple[int, ...], Point] = {}
    for columns in _chunks(search, values):
        for point in samples.points_where(search.nodes, columns):
            return search.confirmed(point)
        if left_open and len(cases) <= _MOST_CASES:
            cases |= _undecided(search.nodes, left_open, edge, columns)
    if search.approximate or len(cases) > _MOST_CASES:
        return UNKNOWN
    graph, budget, done = search.graph, Budget(_CASE_SECONDS), set()
    for row, point in cases.items():
        known = {n: graph.const(x, n.bits, n.is_float) for n, x in zip(edge, row, strict=True)}
        if (goal := search.replaced(known)) not in done:
            outcome = Search(graph, goal, budget).run(steps)
            if not outcome.unsat:
                return UNKNOWN if outcome.point is None else search.confirmed(point | outcome.point)
            done.add(goal)
    return UNSAT


def decide_exactly(search: Search) -> Outcome:
    """For a goal that leaves out roundings. Fractions are slow, so this is a last resort.

    As with any such goal, a point must still be replayed.
    """
    graph = search.graph
    irrational = any((node.op, node.detail) == ("ieee_sqrt", EXACT) for node in search.nodes)
    values = None if irrational or search.approximate else _values(search, ALWAYS_TRIED)
    if values is None or len(values) < len(search.demanded):
        return UNKNOWN
    parts = implied(graph, search.goal)
    rounded = ordered([graph.all(*(p for p in parts if not exact.leaves_out_rounding(p)))])
    for columns in _chunks(search, values):
        count = max(map(len, columns.values()), default=1)
        for row in np.flatnonzero(np.broadcast_to(vector.run_last(rounded, columns, {}), count)):
            if not search.budget.left():
                return UNKNOWN
            point = {name: int(column[row]) for name, column in columns.items()}
            try:
                if exact.value(search.nodes, point):
                    return Outcome(point=point)
            except exact.Unclear:
                return UNKNOWN
    return UNSAT


def _is_variable(node: Node) -> bool:
    return ":" not in str(node.detail)


def _values(search: Search, most: int) -> dict[Node, Array] | None:
    """Those of every variable, and of as many other inputs as there is room for."""
    domains = Domains(search)
    free = [m for n, m in search.demanded.items() if _is_variable(n) and n not in domains.guarded]
    if 1 << sum(mask.bit_count() for mask in free) > most << 4:
        return None
    found = sorted(domains.smallest().items(), key=lambda x: (not _is_variable(x[0]), x[1].bits))
    if any(_is_variable(node) and domain.bits > _MOST_BITS for node, domain in found):
        return None
    values: dict[Node, Array] = {}
    for node, domain in found:
        if _is_variable(node) or domain.bits <= 8:
            column = _admitted(domains, node, domain)
            if len(column) * math.prod(map(len, values.values())) <= most:
                values[node] = column
            elif _is_variable(node):
                return None
    return values


def _admitted(domains: Domains, node: Node, domain: Domain) -> Array:
    parts = []
    for chunk in samples.every_input({node: domain.mask}):
        values = domain.decoded(chunk[str(node.detail)])
        parts.append(values[domains.admits(node, values) != 0])
    return np.concatenate(parts)


def _chunks(search: Search, values: dict[Node, Array]) -> Iterator[dict[str, Array]]:
    """Every combination of the values. The open inputs are 0."""
    total = math.prod(map(len, values.values()))
    for start in range(0, total, _CHUNK):
        clock.spend(0.002)
        rest = np.arange(start, min(start + _CHUNK, total))
        columns = {str(node.detail): vector.array([0], node.bits) for node in search.demanded}
        for node, column in values.items():
            rest, place = np.divmod(rest, len(column))
            columns[str(node.detail)] = column[place]
        yield columns


def _undecided(
    nodes: Sequence[Node], left_open: set[Node], edge: Sequence[Node], columns: dict[str, Array]
) -> dict[tuple[int, ...], Point]:
    """The values of `edge` where an open input may reach the goal, each with such a point."""
    values = vector.run_ordered(nodes, columns, {})
    settled: dict[Node, Any] = {}  # where no open input can change the value
    for node in (node for node in nodes if node in left_open):
        known = [settled.get(arg, np.True_) for arg in node.args]
        if node.op == "input":
            settled[node] = np.False_
        elif node.op == "bcsel":
            settled[node] = known[0] & np.where(values[node.args[0]] != 0, known[1], known[2])
        elif node.op == "to_bits":
            settled[node] = known[0] & (known[1] | ~is_nan(values[node.args[0]], node.bits))
        else:
            settled[node] = np.all(np.broadcast_arrays(*known), axis=0)
        if node.op in ("iand", "ior") and node.bits == 1:
            for arg, is_known in zip(node.args, known, strict=True):
                settled[node] = settled[node] | is_known & (values[arg] == (node.op == "ior"))
    count = max(map(len, columns.values()))
    rows = np.flatnonzero(~np.broadcast_to(settled[nodes[-1]], count))
    table = [np.broadcast_to(values[node], count)[rows].tolist() for node in edge]
    examples = {tuple(column[i] for column in table): row for i, row in enumerate(rows)}
    return {
        key: {name: int(column[row % len(column)]) for name, column in columns.items()}
        for key, row in examples.items()
    }
