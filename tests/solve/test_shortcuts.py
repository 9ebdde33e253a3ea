"""No step of the prover may ever call a goal impossible that the evaluator can make true."""

import os
import random
from pathlib import Path

import pytest

from rewrite.errors import InputError
from rewrite.lang import syntax as s
from rewrite.lang.elaborate import revise
from rewrite.ops.conditions import same_value
from rewrite.ops.evaluate import run_scalar
from rewrite.ops.graph import OpenNans, ordered
from rewrite.ops.modes import Mode
from rewrite.prove.judge import Judge
from rewrite.solve import exact, reals, samples, tactics
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.sources import load
from rewrite.spec import modes
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance, cases
from tests.solve.graphs import build

CASES = Path(__file__).parents[1] / "prove/cases"
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))
# Sampling cannot say "never", and the rest of the ladder is the solver itself.
SHORTCUTS = [step for step in dict.fromkeys(tactics.FULL) if "samples" not in step.__name__]


def assert_no_step_proves(graph, goal, what, seconds=0.02):
    for step in SHORTCUTS:
        outcome = Search(graph, goal, Budget(seconds)).run([step])
        assert not outcome.unsat, f"{step.__name__} proved {what}"


def check_rule(rule):
    """How many instances the evaluator refuted, reading the definitions as they are written."""
    form, refuted = rule.forms[0], 0
    for sizing, name in zip(form.sizings, ("ieee", "ftz+rtz"), strict=False):
        mode = Mode.parse(name)
        for case in list(cases(form, modes.in_mode(form.guard, sizing, mode)))[:2]:
            instance = Instance(form, sizing, mode, case)
            claim = Claim(OpenNans(), instance)
            judge, plain = Judge(NormalGraph(), claim), ordered([claim.violation()])
            point = next(samples.sample(plain, 512), None)
            if point is None or claim.opaque:
                continue
            if judge.inexact or judge.contract:
                points = samples.ordinary_points(plain, 16)
                if any(map(judge.refutes, [point, *points])):
                    refuted += 1
                    assert not judge.quickly().proof, rule.decl
                    for goal in (reading.goal for reading in judge.relaxed[:2]):
                        assert not reals.decide(judge.graph, goal, Budget(0.1)).unsat, rule.decl
            else:
                refuted += 1
                assert_no_step_proves(judge.graph, judge.exact.goal, rule.decl)
    return refuted


def test_known_wrong_rules():
    assert sum(map(check_rule, load(CASES / "wrong.rw").rules)) > 25


SWAPS = "iadd isub imul|iand ior ixor|ishl ishr ushr|ult uge ilt ige ieq|imin imax umin|udiv umod|"
SWAPS += "fadd fsub fmul fdiv fmin fmax|fneg fabs fsqrt ffloor fceil fcanonicalize frcp|flt fge feq"


def mutated(expr, rng):
    if isinstance(expr, s.Number):
        return expr._replace(
            text=rng.choice(["1.0", "-0.0", "2.0"] if "." in expr.text else "0127")
        )
    if not isinstance(expr, s.Apply):
        return s.Name(rng.choice("ab"), expr.span)
    family = next((f.split() for f in SWAPS.split("|") if expr.name in f.split()), [expr.name])
    index, args = rng.randrange(len(expr.args)), list(expr.args)
    args[index] = mutated(args[index], rng)
    changes = [{"name": rng.choice(family)}, {"args": expr.args[::-1]}, {"args": tuple(args)}]
    return expr._replace(**rng.choice([*changes, {"attributes": ()}]))


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
def test_mutations_of_sound_rules(seed):
    rng, rules, refuted = random.Random(seed), load(CASES / "sound.rw"), 0
    for rule in rules.rules:
        side = rng.choice(["pattern", "replacement", "replacement", "guard"])
        change = None if side == "guard" else mutated(getattr(rule.decl, side), rng)
        try:
            mutant = revise(
                rule, rule.decl._replace(**{side: change}), rules.scopes[rule.span.file]
            )
        except InputError:
            continue
        refuted += check_rule(mutant) if mutant.forms else 0
    assert refuted > 10


def pinned(graph, root, point):
    """The root has the value that it has at the point, and so does one comparison below it."""
    values = run_scalar([root], point)
    tests = [node for node in values if node.bits == 1][-2:]
    return graph.all(
        *(same_value(graph, n, graph.const(values[n], n.bits, n.is_float)) for n in (root, *tests))
    )


def point_for(root, seed):
    return {
        name: int(column[seed % 64])
        for name, column in samples.columns(ordered([root]), 64).items()
    }


@pytest.mark.parametrize("batch", range(2 * ROUNDS))
def test_goals_that_are_true_by_construction(batch):
    for seed in range(batch * 50, (batch + 1) * 50):
        graph = NormalGraph()
        root = build(graph, seed, depth=3)
        assert_no_step_proves(
            graph, pinned(graph, root, point_for(root, seed)), f"seed {seed}", 0.01
        )


@pytest.mark.parametrize("batch", range(ROUNDS))
def test_orderings_cover_every_input(batch):
    for seed in range(batch * 1500, (batch + 1) * 1500):
        graph = NormalGraph()
        root = build(graph, seed, depth=3, only=("order", "int", "all")[seed % 3])
        goal = pinned(graph, root, point_for(root, seed))
        for step in (tactics.every_ordering, tactics.every_tiny_input):
            assert not Search(graph, goal, Budget(1)).run([step]).unsat, f"seed {seed}: {goal}"


@pytest.mark.parametrize("batch", range(ROUNDS))
def test_the_reading_over_the_reals_admits_what_happens(batch):
    checked = 0
    for seed in range(batch * 150, (batch + 1) * 150):
        graph = NormalGraph()
        root = build(graph, seed, depth=3, exact=True, only="float")
        zero = graph.const(0, root.bits, True) if root.is_float else None
        tests = (
            [root]
            if zero is None
            else [
                graph.apply("ieee_is_nan", 1, root),
                graph.apply("ieee_is_negative", 1, root),
                graph.apply("ieee_eq", 1, root, zero),
            ]
        )
        point = point_for(root, seed)
        goal = graph.all(
            *(t if exact.holds(ordered([t]), point) else graph.negate(t) for t in tests)
        )
        if exact.holds(ordered([goal]), point):
            checked += 1
            assert not reals.decide(graph, goal, Budget(0.03)).unsat, f"seed {seed}: {goal}"
    assert checked > 100
