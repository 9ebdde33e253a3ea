"""No tactic may say unsat of a goal that the evaluator can make true.

A time-out would pass for that, so none is allowed. To keep every query quick, z3 is told the point
at which the goal is true. A tactic whose encoding excludes that point then says unsat.
"""

import os
import random
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

from rewrite.core.conditions import same_value
from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import OpenNans, ordered
from rewrite.core.modes import Mode
from rewrite.errors import InputError
from rewrite.lang import syntax as s
from rewrite.lang.elaborate import revise
from rewrite.prove.judge import Judge
from rewrite.solve import exact, reals, samples, solvers, tactics
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.solve.smt_text import number
from rewrite.sources import load
from rewrite.spec import modes
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance, cases
from tests.solve.graphs import build

CASES = Path(__file__).parents[1] / "prove/cases"
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))
SECONDS = 60  # Nothing should come near it.
# Sampling cannot say unsat, and `test_extras.py` has the tactics that need optional tools.
_LEFT_OUT = (
    *(tactics.few_samples, tactics.many_samples, tactics.aimed, tactics.aimed_at_length),
    *(tactics.every_input_compiled, tactics.with_bitwuzla),
)
TACTICS = [step for step in dict.fromkeys(tactics.FULL) if step not in _LEFT_OUT]


@contextmanager
def no_time_out(point=None):
    """Gives a budget, and fails if it or any query runs out. With a point, z3 sees only that."""
    ask, budget = solvers.ask_z3, Budget(SECONDS)

    def patiently(query, seconds, tactic=""):
        pins = [
            f"(assert {has_value(query, name, point.get(node.detail, 0))})"
            for name, node in (query.inputs.items() if point is not None else ())
            if not node.detail.startswith("position:")  # The step chooses those.
            and name not in query.widen  # Those are ranks, and easy enough as they are.
        ]
        answer = ask(query._replace(text=query.text + "".join(pins)), SECONDS, tactic)
        assert answer.status != "unknown", query.text
        return answer

    with mock.patch.object(solvers, "ask_z3", patiently):
        yield budget
    assert budget.left(), "out of time"


def has_value(query, name, value):
    bits = query.inputs[name].bits
    if f"(declare-const {name} Real)" in query.text:  # an integer, signed or not
        return f"(or (= {name} {value}) (= {name} (- {value} {1 << bits})))"
    return f"(= {name} {number(value, bits) if bits > 1 else str(bool(value)).lower()})"


def assert_no_step_proves(graph, goal, point, what):
    assert run_scalar([goal], point)[goal], what
    for step in TACTICS:
        with no_time_out(point) as budget:
            search = Search(graph, goal, budget)
            outcome = search.run([step])
        assert not outcome.unsat, f"{step.__name__} proved {what}"
        if step is tactics.whole_query and not search.approximate:
            assert outcome.point is not None, f"z3 found no model of {what}"


def assert_reals_admit(graph, goal, point, what):
    """Reals are not inputs of a query, so it is the goal that says which point is meant."""
    nodes = ordered([goal])
    # A relaxed goal also has inputs that stand for inner values. Those stay free.
    known = {node for node in nodes if node.op == "input" and node.detail in point}
    floats = [node for node in nodes if node.op == "to_float" and node.args[0] in known]
    read = floats + [a for node in nodes if node not in floats for a in node.args if a in known]
    values = run_scalar(read, point)
    pins = [same_value(graph, n, graph.const(values[n], n.bits, n.is_float)) for n in read]
    with no_time_out() as budget:
        assert not reals.decide(graph, graph.all(goal, *pins), budget).unsat, what


def test_a_time_out_fails():
    graph = NormalGraph()
    goal = graph.apply("ult", 1, graph.input("a", 32), graph.input("b", 32))
    gives_up = mock.patch.object(solvers, "ask_z3", return_value=solvers.UNKNOWN)
    with gives_up, pytest.raises(AssertionError, match="declare-const"):
        assert_no_step_proves(graph, goal, {"a": 0, "b": 1}, "a < b")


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
                if point := next(filter(judge.refutes, [point, *points]), None):
                    refuted += 1
                    assert not judge.quickly().proof, rule.decl
                    for goal in (reading.goal for reading in judge.relaxed[:2]):
                        assert_reals_admit(judge.graph, goal, point, rule.decl)
            else:
                refuted += 1
                assert_no_step_proves(judge.graph, judge.exact.goal, point, rule.decl)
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
@pytest.mark.parametrize("odd", [False, True])
def test_goals_that_are_true_by_construction(batch, odd):
    for seed in range(batch * 50, (batch + 1) * 50):
        graph = NormalGraph()
        root = build(graph, seed, depth=3, odd=odd)
        point = point_for(root, seed)
        assert_no_step_proves(graph, pinned(graph, root, point), point, f"seed {seed}")


@pytest.mark.parametrize("batch", range(ROUNDS))
@pytest.mark.parametrize("odd", [False, True])
def test_orderings_cover_every_input(batch, odd):
    for seed in range(batch * 1500, (batch + 1) * 1500):
        graph = NormalGraph()
        root = build(graph, seed, depth=3, only=("order", "int", "all")[seed % 3], odd=odd)
        goal = pinned(graph, root, point_for(root, seed))
        for step in (tactics.every_ordering, tactics.every_tiny_input):
            # Once begun, these two run to the end.
            assert not Search(graph, goal, Budget(SECONDS)).run([step]).unsat, (
                f"seed {seed}: {goal}"
            )


@pytest.mark.parametrize("batch", range(ROUNDS))
@pytest.mark.parametrize("odd", [False, True])
def test_the_reading_over_the_reals_admits_what_happens(batch, odd):
    checked = 0
    seeds = range(batch * 150, batch * 150 + (45 if odd else 150))
    for seed in seeds:
        graph = NormalGraph()
        root = build(graph, seed, depth=3, exact=True, only="float", odd=odd)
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
            assert_reals_admit(graph, goal, point, f"seed {seed}: {goal}")
    assert checked > len(seeds) * 2 / 3
