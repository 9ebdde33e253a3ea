"""Deciding wide products and quotients by integer arithmetic, where bit-blasting is hopeless.

Algebra alone settles many goals. z3 gets the rest, at first with each product as an unknown of its
own, which leaves linear arithmetic. Nested shifts go to `positions`.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress

from rewrite.core.graph import Node, ordered
from rewrite.solve import integer_query, solvers
from rewrite.solve.integer_ring import Infeasible, TooLarge
from rewrite.solve.integer_values import Values
from rewrite.solve.positions import at_one_position, is_variable_shift
from rewrite.solve.search import UNKNOWN, UNSAT, Outcome, Search, implied

_DIVISIONS = frozenset({"udiv", "umod", "idiv", "irem"})
_PRODUCTS = frozenset({"imul", "umul_high", "imul_high"})
_WIDE = _DIVISIONS | _PRODUCTS
_FEW_BITS = 21  # It is quicker to try every input.
_MOST_NODES = 300
_BRIEFLY = 0.25  # seconds
_PINS = 6


def over_integers(search: Search) -> Outcome:
    if search.input_bits <= _FEW_BITS or any(map(_counts_bits, search.nodes)):
        return UNKNOWN
    part = Search(search.graph, search.goal, search.budget.part(0.7))
    return part.run([by_algebra, at_one_position])


def _counts_bits(node: Node) -> bool:
    """Such as a guard for a power of two. Other steps try each value, and come back here."""
    is_count = node.op in ("bit_count", "find_lsb")
    return is_count and not any(each.op in _WIDE for each in ordered(node.args))


def by_algebra(search: Search) -> Outcome:
    if len(search.nodes) <= _MOST_NODES and any(node.op in _WIDE for node in search.nodes):
        with suppress(TooLarge, RecursionError):
            problem = _Problem(search)
            if (outcome := problem.linear()) or problem.is_opaque:
                return outcome
            return problem.whole(0.6) or _with_a_factor_pinned(search) or problem.by_cases()
    return UNKNOWN


class _Problem:
    def __init__(self, search: Search) -> None:
        self.search, self.values = search, Values(search.nodes)
        self.premises = sorted(implied(search.graph, search.goal), key=_simplest_first)
        self.is_feasible = self._has_model = False
        with suppress(Infeasible):
            self.values.assume(self.premises)
            self.is_feasible = True
        self.is_opaque = False  # The integers do not say enough: a true model did not replay.

    def linear(self) -> Outcome:
        if not self.is_feasible:
            return UNSAT
        outcome = self._ask(False, _BRIEFLY / 4)
        return outcome if outcome or self._has_model else self._ask(False, _BRIEFLY, 1)

    def whole(self, seconds: float, attempt: int = 0) -> Outcome:
        return UNKNOWN if self.is_opaque else self._ask(True, seconds, attempt)

    def _ask(self, multiplies: bool, seconds: float, attempt: int = 0) -> Outcome:
        ring = self.values.ring
        query = integer_query.query(ring, self.values.inputs, multiplies, attempt)
        seconds = self.search.budget.left(seconds)
        answer = solvers.ask_z3(query, seconds) if seconds else solvers.UNKNOWN
        if answer.status != "sat":
            return UNSAT if answer.status == "unsat" else UNKNOWN
        self._has_model, self.is_opaque = True, multiplies or not ring.monomials
        model = {node: int(answer.model.get(name, 0)) for name, node in query.inputs.items()}
        return self.search.confirmed({str(n.detail): x % (1 << n.bits) for n, x in model.items()})

    def by_cases(self) -> Outcome:
        """In each case more is known, so more cancels."""
        search, graph = self.search, self.search.graph
        settled = set(map(_test_of, self.premises))
        test = next((each for each in _tests(search) if each not in settled), None)
        if test and not self.is_opaque:
            return _every_case(
                search,
                (
                    graph.all(search.replaced({test: answer}), said)
                    for answer, said in ((graph.true, test), (graph.false, graph.negate(test)))
                ),
            )
        if (outcome := self.whole(_BRIEFLY, 2)) or self.is_opaque:
            return outcome
        if shift := next(filter(is_variable_shift, search.nodes), None):
            return _every_case(search, _by_count(search, shift))
        for attempt in range(3, 8):
            if (outcome := self.whole(_BRIEFLY * attempt / 2, attempt)) or not search.budget.left():
                break
        return outcome


def _test_of(premise: Node) -> Node:
    return premise.args[0] if premise.op == "inot" else premise


def _simplest_first(premise: Node) -> tuple[int, bool, int]:
    """`x != 0` narrows x only if its sign is known, so equations come after other tests."""
    test = _test_of(premise)
    return len(ordered([test])), test.op == "ieq", test.number


def _every_case(search: Search, goals: Iterator[Node]) -> Outcome:
    def one_case(case: Search) -> Outcome:
        problem = _Problem(case)
        return problem.linear() or problem.by_cases()

    for goal in goals:
        outcome = search.about(goal).run([one_case])
        if not outcome.unsat:
            return search.confirmed(outcome.point)
    return UNSAT


def _tests(search: Search) -> Iterator[Node]:
    """The goal's comparisons, and those that a division makes."""
    graph = search.graph
    for node in search.nodes:
        tests = [node] if node.op in ("ieq", "ilt", "ult") else []
        if node.op in _DIVISIONS:
            zero = graph.const(0, node.bits)
            tests.append(graph.apply("ieq", 1, node.args[1], zero))
            if node.op in ("idiv", "irem"):
                tests += [graph.apply("ilt", 1, arg, zero) for arg in node.args]
        yield from (test for test in tests if test.op in ("ieq", "ilt", "ult"))


def _by_count(search: Search, shift: Node) -> Iterator[Node]:
    graph, count, bits = search.graph, shift.args[1], shift.bits
    alike = [
        n for n in filter(is_variable_shift, search.nodes) if n.args[1] is count and n.bits == bits
    ]
    taken = graph.apply("umod", count.bits, count, graph.const(bits, count.bits))
    for value in (graph.const(n, count.bits) for n in range(bits)):
        fixed = {node: graph.apply(node.op, bits, node.args[0], value) for node in alike}
        yield graph.all(search.replaced(fixed), graph.apply("ieq", 1, taken, value))


def _with_a_factor_pinned(search: Search) -> Outcome:
    """With a value for one factor of each product, z3 can solve for a rare carry in the others."""
    rng, graph = random.Random(0), search.graph
    wide = [n for n in search.nodes if n.op in _WIDE and n.args[1].op != "const"]
    pinned = [n for n in ordered(node.args[1] for node in wide) if n.op == "input"]
    for _ in range(_PINS if pinned else 0):
        free = rng.choice(pinned) if len(pinned) == len(search.demanded) else None
        values = {
            node: rng.choice([-1 - rng.getrandbits(8), rng.getrandbits(node.bits), 3])
            for node in pinned
            if node is not free
        }
        case = {node: graph.const(value, node.bits) for node, value in values.items()}
        outcome = search.about(search.replaced(case)).run([lambda each: _Problem(each).linear()])
        if outcome.point is not None:
            known = {str(node.detail): value.value for node, value in case.items()}
            return search.confirmed(outcome.point | known)
    return UNKNOWN
