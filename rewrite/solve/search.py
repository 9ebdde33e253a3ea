"""The search for an input that makes a 1-bit node, the goal, true.

A tactic may give up, but may say `unsat` only of a goal that no input makes true. A model from a
solver may be spurious, so it counts only once the evaluator has replayed it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Node, ordered
from rewrite.core.primitives import APPROXIMATE
from rewrite.solve import clock, demand, smt, solvers
from rewrite.solve.samples import Point
from rewrite.solve.simplify import NormalGraph


class Outcome(NamedTuple):
    """The goal is `unsat`; or true at `point`, as the evaluator has confirmed; or undecided."""

    unsat: bool = False
    point: Point | None = None

    def __bool__(self) -> bool:
        return self.unsat or self.point is not None


UNSAT, UNKNOWN = Outcome(unsat=True), Outcome()


class Budget:
    """Time on the `clock`, and the optional tools that may be used."""

    def __init__(self, seconds: float, bitwuzla: bool = False, llvm: bool = False) -> None:
        self.seconds = seconds
        self.deadline = clock.now() + seconds
        self.bitwuzla = bitwuzla
        self.llvm = llvm

    def left(self, most: float = float("inf"), share: float = 1.0) -> float:
        return max(0.0, min(most, (self.deadline - clock.now()) * share))

    def part(self, share: float) -> Budget:
        return Budget(self.left(share=share), self.bitwuzla, self.llvm)


class Search:
    def __init__(self, graph: NormalGraph, goal: Node, budget: Budget) -> None:
        self.graph = graph
        self.goal = goal
        self.budget = budget
        self.nodes = ordered([goal])

    @cached_property
    def demanded(self) -> dict[Node, int]:
        return demand.demanded_bits(self.nodes)

    @property
    def input_bits(self) -> int:
        return sum(mask.bit_count() for mask in self.demanded.values())

    @property
    def approximate(self) -> bool:
        return any(node.op in APPROXIMATE for node in self.nodes)

    def run(self, steps: Sequence[Step]) -> Outcome:
        if self.goal.op == "const":
            return Outcome(point={}) if self.goal.value else UNSAT
        for step in steps:
            if (step in _UNTIMED or self.budget.left()) and (outcome := step(self)):
                return outcome
        return UNKNOWN

    def about(self, goal: Node) -> Search:
        return Search(self.graph, goal, self.budget)

    def replaced(self, replacements: dict[Node, Node]) -> Node:
        return self.graph.rebuilt([self.goal], replacements)[self.goal]

    def confirmed(self, point: Point | None) -> Outcome:
        if point is None or not run_scalar([self.goal], point)[self.goal]:
            return UNKNOWN
        return Outcome(point=point)

    def answered(self, query: smt.Query, answer: solvers.Answer) -> Outcome:
        if answer.status != "sat":
            return UNSAT if answer.status == "unsat" else UNKNOWN
        return self.confirmed(model_point(query, answer))

    def ask(self, query: smt.Query, seconds: float) -> Outcome:
        return self.answered(query, solvers.ask_z3(query, seconds)) if seconds else UNKNOWN


Step = Callable[[Search], Outcome]
_UNTIMED: set[Step] = set()


def untimed(step: Step) -> Step:
    """Marks a step that limits its own work, and runs even if others have used up the budget."""
    _UNTIMED.add(step)
    return step


def model_point(query: smt.Query, answer: solvers.Answer) -> Point:
    return {str(node.detail): int(answer.model.get(name, 0)) for name, node in query.inputs.items()}


def conjuncts(node: Node) -> list[Node]:
    found, stack = [], [node]
    while stack:
        node = stack.pop()
        if node.op == "iand":
            stack += node.args
        else:
            found.append(node)
    return found


def implied(graph: NormalGraph, goal: Node) -> list[Node]:
    """As `conjuncts`, but a negated disjunction is taken apart too."""
    found, stack = [], [goal]
    while stack:
        for part in conjuncts(stack.pop()):
            if part.op == "inot" and part.args[0].op == "ior":
                stack += map(graph.negate, part.args[0].args)
            else:
                found.append(part)
    return found
