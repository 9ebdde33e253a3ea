"""A query on ranks must have the answer of the full one, and models that replay."""

import os
import random

import pytest

from rewrite.core.conditions import same_value
from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph, OpenNans, ordered
from rewrite.lang.literals import QUIET_NAN, encode
from rewrite.solve import samples, smt, smt_ranks, solvers
from rewrite.solve.search import model_point
from tests.solve.graphs import build

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))


def on_ranks(goal):
    nodes = ordered([goal])
    encoder = smt_ranks.RankEncoder(smt_ranks.scales(nodes, (), ()))
    encoder.add(nodes)
    return encoder.query(goal)


def status(goal):
    query = on_ranks(goal)
    answer = solvers.ask_z3(query, 30)
    if answer.status == "sat":
        assert run_scalar([goal], model_point(query, answer))[goal], goal
    return answer.status


@pytest.mark.parametrize("batch", range(2 * ROUNDS))
def test_random_goals_keep_their_answers(batch):
    found = []
    for seed in range(batch * 150, (batch + 1) * 150):
        graph, rng = OpenNans(), random.Random(seed)
        roots = [build(graph, 3 * seed + i, 3, only="order") for i in range(3)]
        parts = []
        for root in roots:
            if root.bits > 1:
                value = rng.choice(samples.simple_values(root.bits, True))
                other = rng.choice([graph.const(value, root.bits), graph.input("x", root.bits)])
                root = graph.apply(rng.choice(["ieq", "ult", "ilt", "ieee_eq"]), 1, root, other)
            parts.append(rng.choice([root, graph.negate(root)]))
        goal = graph.all(*parts)
        if len({n.bits for n in ordered([goal]) if n.detail == "x"}) < 2 and on_ranks(goal).widen:
            found.append(status(goal))
            if found[-1] != "sat":
                assert solvers.ask_z3(smt.plain_query(ordered([goal])), 30).status == found[-1]
    assert found.count("sat") > 30 and found.count("unsat") > 10


@pytest.mark.parametrize("low", [0, 1000, 2**31 - 3, 2**32 - 6])
@pytest.mark.parametrize(("gap", "answer"), [(4, "unsat"), (5, "sat")])
def test_a_gap_holds_as_many_values_as_it_has(low, gap, answer):
    graph = Graph()
    chain = [
        graph.const(low, 32),
        *(graph.input(n, 32) for n in "abcd"),
        graph.const(low + gap, 32),
    ]
    goal = graph.all(*map(lambda a, b: graph.apply("ult", 1, a, b), chain, chain[1:]))
    assert on_ranks(goal).widen
    assert status(goal) == answer


def test_every_size_is_one_query():
    def text(bits):
        graph = Graph()
        a, half = graph.input("a", bits), graph.const(encode(0.5, bits), bits, True)
        least = graph.apply("ieee_min", bits, graph.apply("flush", bits, a), half)
        return on_ranks(graph.negate(same_value(graph, least, half))).text

    assert text(16) == text(32) == text(64)


def test_the_input_of_an_open_nan_is_any_value_where_it_is_read_too():
    graph = OpenNans()
    nan = graph.nan_bits(32)
    quiet = graph.const(QUIET_NAN[32], 32)
    assert status(graph.apply("ult", 1, nan, quiet)) == "unsat"
    assert status(graph.apply("ult", 1, quiet, nan)) == "sat"
    assert status(graph.apply("ult", 1, nan.args[0], nan)) == "sat"
