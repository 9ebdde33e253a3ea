"""Showing that one goal implies another, whatever the terms that they share may be.

An instance with output modifiers differs from the plain one only in a few steps at the top. With
all that lies below those made inputs, the question is small, and the same for many rules.
"""

from __future__ import annotations

from functools import lru_cache

from rewrite.core.graph import EXACT, Node, ordered
from rewrite.core.primitives import ROUNDING
from rewrite.solve import tactics
from rewrite.solve.search import Budget, Search, conjuncts
from rewrite.solve.simplify import NormalGraph

_SECONDS = 1.0

# A node, with its operands given by their places in the list. A shared term has no `op`.
_Row = tuple[str, int, bool, tuple[int, ...], int | str]


def implies(goal: Node, other: Node) -> bool:
    """False if in doubt. The conjuncts in which the two differ are paired off in order."""
    given, wanted = conjuncts(goal), conjuncts(other)
    premises = [part for part in given if part not in wanted]
    claims = [part for part in wanted if part not in given]
    if len(premises) != len(claims):
        return False
    return all(_holds(*_shape(*pair)) for pair in zip(premises, claims, strict=True))


def _shape(premise: Node, claim: Node) -> tuple[tuple[_Row, ...], int, int]:
    below = {*ordered([premise])}
    shared = [node for node in ordered([claim]) if node in below and node.op != "const"]
    # No input can stand for a real number that has not been rounded.
    unrounded: set[Node] = set()
    for node in shared:
        inherits = node.bits > 1 and node.op not in ROUNDING and not unrounded.isdisjoint(node.args)
        if node.detail == EXACT or inherits:
            unrounded.add(node)
    free = {*shared} - unrounded
    rows: list[_Row] = []
    places: dict[Node, int] = {}

    def place(node: Node) -> int:
        if node not in places:
            if node in free:
                rows.append(("", node.bits, node.is_float, (), ""))
            else:
                args = tuple(map(place, node.args))
                rows.append((node.op, node.bits, node.is_float, args, node.detail))
            places[node] = len(rows) - 1
        return places[node]

    ends = place(premise), place(claim)
    return tuple(rows), *ends


@lru_cache(maxsize=1024)
def _holds(rows: tuple[_Row, ...], premise: int, claim: int) -> bool:
    if any(detail == EXACT for *_, detail in rows):
        return False
    graph, nodes = NormalGraph(), list[Node]()
    for op, bits, is_float, args, detail in rows:
        if not op:
            free = graph.input(f"shared:{len(nodes)}", bits)
            nodes.append(graph.to_float(free) if is_float else free)
        else:
            make = graph.node if args else graph.intern
            nodes.append(make(op, bits, is_float, tuple(nodes[i] for i in args), detail))
    goal = graph.all(nodes[premise], graph.negate(nodes[claim]))
    steps = (*tactics.CHEAP, *tactics.LEAF, tactics.with_lemmas_longer)
    return Search(graph, goal, Budget(_SECONDS)).run(steps).unsat
