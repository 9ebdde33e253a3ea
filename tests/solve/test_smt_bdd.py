"""Decision diagrams must give the evaluator's values, and z3's answers."""

import os
import random
from contextlib import suppress

import pytest

from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import OpenNans, ordered
from rewrite.solve import samples, smt, smt_bdd, solvers
from rewrite.solve.bdd import FALSE, TRUE, Diagrams, TooLarge
from tests.solve.graphs import build

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))


def test_functions_are_equal_just_if_their_truth_tables_are():
    diagrams, rng, rows = Diagrams(10**6), random.Random(0), range(16)
    tables = {FALSE: 0, TRUE: 0xFFFF}
    for level in range(4):
        tables[diagrams.variable(level)] = sum((row >> level & 1) << row for row in rows)
    for _ in range(5000):
        chosen = [(f, rng.choice([0, -1])) for f in rng.choices([*tables][:200], k=3)]
        test, yes, no = (tables[f] ^ sign for f, sign in chosen)
        function = diagrams.select(*(f ^ sign for f, sign in chosen))
        table = (test & yes | ~test & no) & 0xFFFF
        assert tables.setdefault(function, table) == table
        if table:
            assert table >> sum(1 << level for level in diagrams.levels_set(function)) & 1
    assert len({*tables.values()}) == len(tables) > 1000


@pytest.mark.parametrize("odd", [False, True])
@pytest.mark.parametrize("batch", range(ROUNDS))
def test_random_graphs_have_the_evaluators_values(batch, odd):
    """Each value that a sample gives must be found, and a near one only if z3 finds it too."""
    found = []
    for seed in range(batch * 200, (batch + 1) * 200):
        graph = OpenNans()
        root = graph.to_bits(build(graph, seed, 2 + seed % 2, odd=odd))
        point = {
            name: int(c[seed % 16]) for name, c in samples.columns(ordered([root]), 16).items()
        }
        value = run_scalar([root], point)[root]
        inputs = [node for node in ordered([root]) if node.op == "input"]
        pins = [graph.apply("ieq", 1, x, graph.const(point[x.detail], x.bits)) for x in inputs]
        for wanted in (value, value ^ 1 << seed % root.bits):
            gives = graph.apply("ieq", 1, root, graph.const(wanted, root.bits))
            goal = graph.all(*pins[seed % 3 :], gives)
            query = smt.plain_query(ordered([goal]))
            with suppress(TooLarge):
                model = smt_bdd.model(query.text, 3000)
                found.append(model is not None)
                if model is None:
                    assert wanted != value, goal
                    assert solvers._run_z3(query, 30, "").status == "unsat", goal
                else:
                    given = {node.detail: model[name] for name, node in query.inputs.items()}
                    assert run_scalar([goal], given)[goal], goal
    assert found.count(True) > 60 and found.count(False) > 30


def test_a_sum_of_64_bits_is_small_and_a_product_is_not():
    def commutes(op):
        inputs = "(declare-const a (_ BitVec 64))(declare-const b (_ BitVec 64))"
        return smt_bdd.model(f"{inputs}(assert (distinct ({op} a b) ({op} b a)))", 3000) is None

    assert commutes("bvadd") and not commutes("bvsub")
    for op in ("bvmul", "bvsmod"):
        with pytest.raises(TooLarge):
            commutes(op)
