"""Taking a goal for one chip at a time: one generation, and one answer to each reading."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from rewrite.core.graph import Graph, Node, ordered
from rewrite.core.lower import GENERATION, READING

_MOST_READINGS = 4

Answers = tuple[tuple[str, int], ...]  # by the names of the readings' inputs


def open_answers(graph: Graph, goal: Node, among: Sequence[Answers] = ()) -> list[Answers]:
    """The answers to its readings, of these or of all, for which the goal may still be true."""
    nodes = ordered([goal])
    inputs = (str(node.detail) for node in nodes if node.op == "input")
    names = [name for name in inputs if name.startswith(READING)][:_MOST_READINGS]
    every = (tuple(zip(names, bits, strict=True)) for bits in product((0, 1), repeat=len(names)))
    generations = _generations(graph, nodes)

    def is_open(answers: Answers) -> bool:
        known = {graph.input(name, 1): graph.const(bit, 1) for name, bit in answers}
        cases = (graph.rebuilt([goal], known | each)[goal] for each in generations)
        return any(case is not graph.false for case in cases)

    return [*filter(is_open, among or every)]


def condition(graph: Graph, some: Sequence[Answers]) -> Node:
    def answered(name: str, bit: int) -> Node:
        return graph.input(name, 1) if bit else graph.negate(graph.input(name, 1))

    return graph.any(*(graph.all(*(answered(*each) for each in answers)) for answers in some))


def _generations(graph: Graph, nodes: Sequence[Node]) -> list[dict[Node, Node]]:
    """Each way in which the comparisons of the generation with constants can fall."""
    gfx = graph.input(GENERATION, 8)
    tests = [
        node
        for node in nodes
        if node.bits == 1 and gfx in node.args
        if all(arg is gfx or arg.op == "const" for arg in node.args)
    ]
    known = graph.applied[_generations]
    if (key := tuple(tests)) not in known:
        rows = (graph.rebuilt(tests, {gfx: graph.const(value, 8)}) for value in range(256))
        outcomes = dict.fromkeys(tuple(row[test] for test in tests) for row in rows)
        known[key] = [dict(zip(tests, each, strict=True)) for each in outcomes]
    found: list[dict[Node, Node]] = known[key]
    return found
