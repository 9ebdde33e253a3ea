"""Chooses the unknown constants of a program so that conditions on them hold."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from functools import cache

from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph, Node
from rewrite.core.lower import Lanes, Lowering, NoMeaning
from rewrite.core.modes import IEEE
from rewrite.lang.layers import ENUMERATION_BITS
from rewrite.lang.literals import encode
from rewrite.lint.program import SOME_CONSTANT, Definition, Value, definitions
from rewrite.solve import tactics
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph

_INTEGERS = (3, 4, 8, 5, 16, 2, 1, 0, -1, -4, 7, 24, 31, 32, 255, 0xFFFF, 0xFF00, 0xFFFF0000)
_FLOATS = (3.0, 0.25, 2.0, 0.5, -2.0, 1.0, -1.0, 0.0, -0.0, float("inf"), float("nan"))
_TRIES = 150
_SECONDS = 0.1  # for the solver, where no plain values will do


def choices(program: Value, conditions: Sequence[Value]) -> Iterator[dict[Definition, int]]:
    """Plain values come first: a finding is easier to read with them."""
    everything = dict.fromkeys(
        each for root in (program, *conditions) for each in definitions(root)
    )
    unknowns = {each.name: each for each in everything if each.name.startswith(SOME_CONSTANT)}
    unknowns = dict(sorted(unknowns.items()))
    types = [
        (operand.definition, source)
        for each in everything
        if each.op
        for operand, source in zip(each.operands, each.op.sources, strict=True)
    ]
    floats = {operand for operand, source in types if source.base == "float"}
    counts = {
        operand.name: len(source.enumeration.values)
        for operand, source in types
        if source.enumeration and operand.name in unknowns
    }
    graph = NormalGraph()
    in_range = (
        graph.apply("ult", 1, graph.input(name, ENUMERATION_BITS), graph.const(n, ENUMERATION_BITS))
        for name, n in counts.items()
    )
    try:
        goal = graph.all(_all_hold(graph, conditions), *in_range)
    except NoMeaning:
        return
    if goal is graph.false:
        return
    written = [n for root in conditions for each in definitions(root) for n in each.constant]
    options = {
        name: [encode(n, each.bits) for n in (_FLOATS if each in floats else _INTEGERS)]
        + [encode(n + step, each.bits) for n in written for step in (0, 1, -1)]
        for name, each in unknowns.items()
    }
    options |= {name: list(range(count)) for name, count in counts.items()}
    rng, seen = random.Random(0), []
    for attempt in range(_TRIES if unknowns else 1):
        choice = {
            name: each[(attempt + i) % len(each)] if attempt < len(each) else rng.choice(each)
            for i, (name, each) in enumerate(options.items())
        }
        if choice not in seen and run_scalar([goal], choice)[goal]:
            seen.append(choice)
            yield {each: choice[name] for name, each in unknowns.items()}
    if not seen:
        point = Search(graph, goal, Budget(_SECONDS)).run((*tactics.CHEAP, *tactics.FULL)).point
        if point is not None:
            yield {each: point.get(name, options[name][0]) for name, each in unknowns.items()}


def _all_hold(graph: Graph, conditions: Sequence[Value]) -> Node:
    lowering = Lowering(graph, IEEE)

    @cache
    def lanes(value: Value) -> Lanes:
        definition = value.definition
        if definition.op:
            found = lowering.apply(
                definition.op, [*map(lanes, definition.operands)], definition.bits
            )
        else:
            nodes = [graph.const(n, definition.bits) for n in definition.constant]
            found = [
                *map(lowering.defined, nodes or [graph.input(definition.name, definition.bits)])
            ]
        return [found[lane % len(found)] for lane in value.lanes]

    values = (value for condition in conditions for value in lanes(condition))
    return graph.all(*(graph.all(v.node, graph.negate(v.undefined)) for v in values))
