"""Trying every value that the guard admits for a rule's variables.

A goal has other inputs too, such as the payload of a NaN or an undefined result. Those that are
too wide to try stay *open*. They matter at few points, and each of those leaves a small goal.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rewrite import jit
from rewrite.core import vector
from rewrite.core.conditions import is_nan
from rewrite.core.graph import EXACT, Node, ordered
from rewrite.core.vector_float import Array
from rewrite.solve import clock, exact, lemmas, samples
from rewrite.solve.domains import Domain, Domains
from rewrite.solve.samples import Point
from rewrite.solve.search import UNKNOWN, UNSAT, Budget, Outcome, Search, Step, implied

ALWAYS_TRIED = 1 << 18  # 16 bits and a few flags, however little time is left
MOST_IN_NUMPY = 1 << 21
_MOST_BITS = 22  # of one input's domain, before its own tests thin it out
_MOST_CASES = 8192
_CASE_SECONDS = 2.0
_CHUNK = 1 << 14


def decide(search: Search, steps: Sequence[Step], most: int) -> Outcome:
    """Up to `most` points. `steps` are for the goals that are left about the open inputs."""
    if (values := _values(search, _variables(search.nodes), most)) is not None:
        return _try(search, values, steps)
    inner = _from_operands(search)
    wanted = _variables(ordered(lemmas.abstractable(inner.nodes)))
    if wanted and wanted != _variables(search.nodes) and (values := _values(inner, wanted, most)):
        outcome = _try(inner, values, steps)
        if outcome.point is not None:
            return search.confirmed({n: x for n, x in outcome.point.items() if n[0] != "%"})
        return outcome
    return UNKNOWN


def _from_operands(search: Search) -> Search:
    """The same goal, with an input for each computed integer at which the arithmetic starts.

    A guard or a clamp may leave few values to those, however wide the variables are.
    """
    graph, above = search.graph, {*lemmas.abstractable(search.nodes)}
    operands = [arg for node in search.nodes if node in above for arg in node.args]
    for node in search.nodes:
        if not above.isdisjoint(node.args):
            above.add(node)
    cuts = dict.fromkeys(n for n in operands if n.args and not n.is_float and n not in above)
    inputs = {node: graph.input(f"%{node.number}", node.bits) for node in cuts}
    equal = [graph.apply("ieq", 1, *pair) for pair in inputs.items()]
    return search.about(graph.all(*equal, search.replaced(inputs)))


def _try(search: Search, values: dict[Node, Array], steps: Sequence[Step]) -> Outcome:
    left_open = {node for node in search.demanded if node not in values}
    for node in search.nodes:
        if not left_open.isdisjoint(node.args):
            left_open.add(node)
    edge = [*{a: 0 for n in search.nodes if n in left_open for a in n.args if a not in left_open}]
    if any(node.bits > 64 for node in edge):
        return UNKNOWN
    cases: dict[tuple[int, ...], Point] = {}
    graph = search.graph
    doubtful = ordered([graph.any(search.goal, graph.negate(_settled(search, left_open)))])
    is_large = math.prod(map(len, values.values())) > MOST_IN_NUMPY
    program = jit.Program(doubtful[-1:]) if is_large else None
    for index, columns in enumerate(_chunks(search, values)):
        if index * _CHUNK >= ALWAYS_TRIED and not search.budget.left():
            return UNKNOWN
        hits = program(columns)[0] if program else vector.run_last(doubtful, columns, {})
        if not hits.any():
            continue
        for point in samples.points_where(search.nodes, columns):
            return search.confirmed(point)
        if len(cases) <= _MOST_CASES:
            count = max(map(len, columns.values()))
            cases |= _cases(edge, columns, np.flatnonzero(np.broadcast_to(hits, count)))
    if search.approximate or len(cases) > _MOST_CASES:
        return UNKNOWN
    budget, done = Budget(_CASE_SECONDS), set()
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
    if irrational or search.approximate:
        return UNKNOWN
    values = _values(search, _variables(search.nodes), ALWAYS_TRIED)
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


def _variables(nodes: Sequence[Node]) -> set[Node]:
    return {node for node in nodes if node.op == "input" and ":" not in str(node.detail)}


def _values(search: Search, wanted: set[Node], most: int) -> dict[Node, Array] | None:
    """Those of every wanted input, and of as many other inputs as there is room for."""
    domains = Domains(search)
    free = [m for n, m in search.demanded.items() if n in wanted and n not in domains.guarded]
    if 1 << sum(mask.bit_count() for mask in free) > most << 4:
        return None
    found = sorted(domains.smallest().items(), key=lambda x: (x[0] not in wanted, x[1].bits))
    if any(node in wanted and domain.bits > _MOST_BITS for node, domain in found):
        return None
    values: dict[Node, Array] = {}
    for node, domain in found:
        if node in wanted or domain.bits <= 8:
            column = _admitted(domains, node, domain)
            if len(column) * math.prod(map(len, values.values())) <= most:
                values[node] = column
            elif node in wanted:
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


def _settled(search: Search, left_open: set[Node]) -> Node:
    """Where no open input can change the goal. It may be computed with any value for them."""
    graph, settled = search.graph, dict[Node, Node]()
    for node in (node for node in search.nodes if node in left_open):
        known = [settled.get(arg, graph.true) for arg in node.args]
        if node.op == "input":
            settled[node] = graph.false
        elif node.op == "bcsel":
            settled[node] = graph.all(known[0], graph.apply("bcsel", 1, node.args[0], *known[1:]))
        elif node.op == "to_bits":
            is_number = graph.negate(is_nan(graph, node.args[0]))
            settled[node] = graph.all(known[0], graph.any(known[1], is_number))
        elif node.op in ("iand", "ior") and node.bits == 1:
            decisive = node.args if node.op == "ior" else map(graph.negate, node.args)
            settled[node] = graph.any(graph.all(*known), *map(graph.all, known, decisive))
        else:
            settled[node] = graph.all(*known)
    return settled.get(search.goal, graph.true)


def _cases(
    edge: Sequence[Node], columns: dict[str, Array], rows: Any
) -> dict[tuple[int, ...], Point]:
    """The values that `edge` has in those rows, each with a point that gives them."""
    chosen = {name: column[rows % len(column)] for name, column in columns.items()}
    values = vector.run(edge, chosen)
    table = [np.broadcast_to(values[node], len(rows)).tolist() for node in edge]
    examples = {tuple(column[row] for column in table): row for row in range(len(rows))}
    return {
        key: {name: int(column[row]) for name, column in chosen.items()}
        for key, row in examples.items()
    }
