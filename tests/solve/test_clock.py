"""A counted budget must end every search, and at the same place on every machine."""

import itertools
import time

import pytest

from rewrite.solve import clock, solvers
from rewrite.solve.search import Budget
from rewrite.solve.smt import Query


def factors(product: int, bits: int) -> Query:
    wide = [f"((_ zero_extend {bits}) {name})" for name in "ab"]
    text = "".join(f"(declare-const {name} (_ BitVec {bits}))" for name in "ab")
    text += f"(assert (= (bvmul {wide[0]} {wide[1]}) (_ bv{product} {2 * bits})))"
    return Query(text, {}, "QF_BV")


def spent_on(query: Query) -> tuple[str, float]:
    solvers._count_z3.cache_clear()
    with clock.counting():
        return solvers.ask_z3(query, Budget(0.05).left()).status, clock.now()


def test_the_count_ignores_time_and_earlier_queries(monkeypatch: pytest.MonkeyPatch) -> None:
    queries = [factors(251 * 241, 8), factors(65521, 8), factors(2**61 - 1, 32)]
    first = [spent_on(query) for query in queries]
    assert [status for status, _ in first] == ["sat", "unsat", "unknown"]
    assert 0 < first[0][1] < 0.05 <= first[2][1]
    monkeypatch.setattr(time, "process_time", itertools.count(step=1000).__next__)
    assert [spent_on(query) for query in reversed(queries)] == first[::-1]


def test_a_loop_that_waits_for_a_counted_deadline_ends() -> None:
    with clock.counting():
        budget = Budget(0.1)
        assert 0 < sum(1 for _ in iter(budget.left, 0.0)) < 1000
    assert not clock.is_counting()
