"""Deciding whether a 1-bit node can be true, by the cheapest step that can tell."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rewrite.ops.evaluate import run_scalar
from rewrite.ops.graph import Node, ordered
from rewrite.ops.primitives import APPROXIMATE
from rewrite.prove import lemmas, samples, smt, solvers
from rewrite.prove.normal import NormalGraph
from rewrite.prove.samples import Point

QUICK_SAMPLES = 256
_MORE_SAMPLES = 16384
_MOST_VALUES = 130  # of a constant that is tried value by value


class Outcome(NamedTuple):
    """Never true; true at `point`, which the evaluator has confirmed; or neither is known."""

    never: bool = False
    point: Point | None = None

    def __bool__(self) -> bool:
        return self.never or self.point is not None


NEVER, OPEN = Outcome(never=True), Outcome()


class Budget:
    def __init__(self, seconds: float, bitwuzla: bool = False) -> None:
        self.deadline = time.process_time() + seconds
        self.bitwuzla = bitwuzla

    def left(self, most: float = float("inf"), share: float = 1.0) -> float:
        return max(0.0, min(most, (self.deadline - time.process_time()) * share))


class Search:
    def __init__(self, graph: NormalGraph, goal: Node, budget: Budget) -> None:
        self.graph = graph
        self.goal = goal
        self.budget = budget
        self.nodes = ordered([goal])
        self.inputs = [node for node in self.nodes if node.op == "input"]
        self.input_bits = sum(node.bits for node in self.inputs)
        self.approximate = any(node.op in APPROXIMATE for node in self.nodes)
        self.costly = lemmas.costly(self.nodes)

    def climb(self, steps: Sequence[Step]) -> Outcome:
        if self.goal.op == "const":
            return Outcome(point={}) if self.goal.value else NEVER
        for step in steps:
            if not self.budget.left():
                break
            if outcome := step(self):
                return outcome
        return OPEN

    def confirmed(self, point: Point | None) -> Outcome:
        if point is None or not run_scalar([self.goal], point)[self.goal]:
            return OPEN
        return Outcome(point=point)

    def answered(self, query: smt.Query, answer: solvers.Answer) -> Outcome:
        if answer.status != "sat":
            return NEVER if answer.status == "unsat" else OPEN
        return self.confirmed(model_point(query, answer))

    def ask(self, query: smt.Query, seconds: float, tactic: str = "") -> Outcome:
        return self.answered(query, solvers.ask_z3(query, seconds, tactic)) if seconds else OPEN

    def every_input(self, most_bits: int) -> Outcome:
        if self.input_bits > most_bits:
            return OPEN
        point = samples.try_all(self.nodes)
        return NEVER if point is None and not self.approximate else self.confirmed(point)


Step = Callable[[Search], Outcome]


def model_point(query: smt.Query, answer: solvers.Answer) -> Point:
    return {str(node.detail): int(answer.model.get(name, 0)) for name, node in query.inputs.items()}


def few_samples(search: Search) -> Outcome:
    return search.confirmed(next(samples.sample(search.nodes, QUICK_SAMPLES), None))


def many_samples(search: Search) -> Outcome:
    return search.confirmed(next(samples.sample(search.nodes, _MORE_SAMPLES), None))


def tiny_inputs(search: Search) -> Outcome:
    return search.every_input(16 if search.costly else 12)


def small_inputs(search: Search) -> Outcome:
    return search.every_input(20)


def with_lemmas(search: Search) -> Outcome:
    """With nothing costly in it, this is the query itself."""
    return search.ask(lemmas.query(search.nodes, search.costly), search.budget.left(0.05))


def with_lemmas_longer(search: Search) -> Outcome:
    query = lemmas.query(search.nodes, search.costly)
    return search.ask(query, search.budget.left(1.0, 0.2), _tactic(query))


def each_value(search: Search) -> Outcome:
    """Where the guard leaves an input few values, such as the powers of two, try each in turn."""
    graph = search.graph
    for node in search.inputs:
        about = [part for part in conjuncts(search.goal) if _inputs(part) == [node]]
        values = _solutions(search, graph.all(*about), node) if about else None
        if values is not None:
            return each_case(search, [{node: graph.const(value, node.bits)} for value in values])
    return OPEN


def each_case(search: Search, cases: Sequence[dict[Node, Node]]) -> Outcome:
    """The cases give inputs constant values, and between them cover every counterexample."""
    for case in cases:
        goal = search.graph.rebuilt([search.goal], case)[search.goal]
        outcome = Search(search.graph, goal, search.budget).climb(PART)
        if outcome.point is not None:
            return search.confirmed(
                outcome.point | {str(n.detail): v.value for n, v in case.items()}
            )
        if not outcome.never:
            return OPEN
    return NEVER


def conjuncts(node: Node) -> list[Node]:
    found, stack = [], [node]
    while stack:
        node = stack.pop()
        if node.op == "iand":
            stack += node.args
        else:
            found.append(node)
    return found


def _inputs(node: Node) -> list[Node]:
    return [each for each in ordered([node]) if each.op == "input"]


def _solutions(search: Search, condition: Node, node: Node) -> list[int] | None:
    """All the values of the input that satisfy the condition, if they are few."""
    graph, nodes = search.graph, ordered([condition])
    if lemmas.costly(nodes) or any(each.op in APPROXIMATE for each in nodes):
        return None
    values = {point[str(node.detail)] for point in samples.sample(nodes, _MORE_SAMPLES)}
    while len(values) <= _MOST_VALUES:
        others = [
            graph.negate(graph.apply("ieq", 1, node, graph.const(v, node.bits)))
            for v in sorted(values)
        ]
        query = lemmas.query(ordered([graph.all(condition, *others)]))
        answer = solvers.ask_z3(query, search.budget.left(0.25))
        if answer.status != "sat":
            return sorted(values) if answer.status == "unsat" else None
        values.add(model_point(query, answer)[str(node.detail)])
    return None


def whole_query(search: Search) -> Outcome:
    query = lemmas.query(search.nodes)
    return search.ask(
        query, search.budget.left(share=0.5 if search.budget.bitwuzla else 1), _tactic(query)
    )


def whole_query_briefly(search: Search) -> Outcome:
    if not search.costly:
        return OPEN
    query = lemmas.query(search.nodes)
    return search.ask(query, search.budget.left(0.25), _tactic(query))


def _tactic(query: smt.Query) -> str:
    return "qfbv" if query.logic == "QF_BV" else "qffp"


def with_bitwuzla(search: Search) -> Outcome:
    if not search.budget.bitwuzla:
        return OPEN
    query = lemmas.query(search.nodes)
    return search.answered(query, solvers.ask_bitwuzla(query, search.budget.left()))


CHEAP: tuple[Step, ...] = (few_samples,)
BRIEF: tuple[Step, ...] = (few_samples, tiny_inputs, with_lemmas, many_samples)
PART: tuple[Step, ...] = (
    tiny_inputs,
    with_lemmas,
    few_samples,
    with_lemmas_longer,
    each_value,
    whole_query,
)
FULL: tuple[Step, ...] = (
    tiny_inputs,
    with_lemmas,
    many_samples,
    small_inputs,
    each_value,
    with_lemmas_longer,
    whole_query_briefly,
    whole_query,
    with_bitwuzla,
)
