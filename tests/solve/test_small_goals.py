"""Domains, open inputs and generalisation, each against trying every input of a tiny goal."""

import random

import numpy as np
import pytest

from rewrite.core import vector
from rewrite.core.graph import EXACT, Graph, ordered
from rewrite.solve import exhaustive, generalise, samples, tactics
from rewrite.solve.domains import Domains
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph


def term(graph, rng, leaves, depth):
    bits = leaves[0].bits
    if not depth:
        return rng.choice([*leaves, *leaves, graph.const(rng.getrandbits(bits), bits)])
    op = rng.choice(["iadd", "iand", "ior", "ixor", "bcsel", "bcsel"])
    args = [term(graph, rng, leaves, rng.randrange(depth)) for _ in range(2)]
    chooser = [condition(graph, rng, leaves, depth - 1)] if op == "bcsel" else []
    return graph.apply(op, bits, *chooser, *args)


def condition(graph, rng, leaves, depth):
    if depth and rng.random() < 0.4:
        parts = [condition(graph, rng, leaves, depth - 1) for _ in range(2)]
        return rng.choice([graph.all, graph.any])(*parts)
    sides = [term(graph, rng, leaves, depth) for _ in range(2)]
    return graph.apply(rng.choice(["ieq", "ieq", "ult", "ilt"]), 1, *sides)


def can_hold(goal):
    nodes = ordered([goal])
    masks = {node: (1 << node.bits) - 1 for node in nodes if node.op == "input"}
    return samples.try_all(nodes, masks) is not None


def test_a_domain_holds_every_admitted_value():
    narrowed = 0
    for seed in range(30):
        rng, graph = random.Random(seed), NormalGraph()
        a, b = graph.input("a", 16), graph.input("b", 16)
        offset = graph.apply("isub", 16, a, graph.const(rng.getrandbits(16), 16))
        near = graph.apply("ult", 1, offset, graph.const(rng.randrange(1, 300), 16))
        guard = graph.any(near, graph.apply("ieq", 1, term(graph, rng, [a], 2), offset))
        goal = graph.all(guard, graph.apply("ult", 1, b, a))
        if domain := Domains(Search(graph, goal, Budget(60))).smallest().get(a):
            every = np.arange(1 << 16, dtype=np.uint64)
            admitted = every[vector.run([guard], {"a": every})[guard] != 0]
            assert np.isin(admitted, domain.decoded(every)).all(), seed
            narrowed += domain.bits <= 10
    assert narrowed > 5


def test_an_open_input_may_be_anything():
    verdicts = []
    for seed in range(80):
        rng, graph = random.Random(seed), NormalGraph()
        leaves = [graph.apply("u2u", 10, graph.input("a", 4)), graph.input("undefined:", 10)]
        goal = graph.all(*(condition(graph, rng, leaves, 3) for _ in range(2)))
        outcome = Search(graph, goal, Budget(60)).run([tactics.every_small_input])
        assert outcome and outcome.unsat != can_hold(goal), seed
        verdicts.append(outcome.unsat)
    assert 10 < sum(verdicts) < 70


def test_operands_may_be_tried_in_the_place_of_variables():
    verdicts = []
    for seed in range(40):
        rng, graph = random.Random(seed), NormalGraph()
        inputs = [graph.input(name, 9) for name in "ab"]
        limit = graph.const(7, 9)
        operands = [graph.apply("iand", 9, term(graph, rng, inputs, 2), limit) for _ in range(2)]
        product = graph.apply("imul", 9, *operands)
        wanted = graph.apply("ieq", 1, product, graph.const(rng.randrange(13), 9))
        goal = graph.all(condition(graph, rng, inputs, 1), wanted)
        if outcome := exhaustive.decide(Search(graph, goal, Budget(60)), tactics.FULL, 64):
            assert outcome.unsat != can_hold(goal), seed
            verdicts.append(outcome.unsat)
    assert 5 < sum(verdicts) < len(verdicts) - 5


def test_an_implication_holds_for_the_terms_that_were_shared():
    shown = 0
    for seed in range(200):
        rng, graph = random.Random(seed), Graph()
        inputs = [graph.input(name, 4) for name in "ab"]
        shared = [term(graph, rng, inputs, 2) for _ in range(2)]
        guard = condition(graph, rng, inputs, 1)
        goal, other = (graph.all(guard, condition(graph, rng, shared, 1)) for _ in range(2))
        if generalise.implies(goal, other):
            shown += 1
            assert not can_hold(graph.all(goal, graph.negate(other))), seed
    assert shown > 20


@pytest.mark.parametrize(("way", "follows"), [("rne", True), (EXACT, False)])
def test_no_input_stands_for_a_real_number(way, follows):
    """A float that is not zero is at least the least denormal. An exact product need not be."""
    graph = Graph()
    product = graph.apply("ieee_mul", 16, graph.input("a", 16), graph.input("b", 16), detail=way)
    size = graph.apply("ieee_abs", 16, product)
    positive = graph.apply("ieee_lt", 1, graph.const(0, 16, True), size)
    large = graph.apply("ieee_le", 1, graph.const(1, 16, True), size)
    assert generalise.implies(positive, large) == follows
