import pytest

from rewrite.core.graph import ordered
from rewrite.solve import lemmas, solvers
from rewrite.solve.simplify import NormalGraph


@pytest.mark.parametrize("seconds", [0.0075, 0.01, 0.0125])
def test_a_short_try_does_not_spoil_a_long_one(seconds):
    """The short one ends while z3 is still turning the query into clauses."""
    graph = NormalGraph()
    solvers._answers.clear()
    solvers._solver.cache_clear()
    inputs = [graph.input(str(i), 64) for i in range(8)]
    counts = [graph.apply("bit_count", 32, each) for each in inputs]
    goal = graph.all(*(graph.apply("ieq", 1, each, graph.const(5, 32)) for each in counts))
    query = lemmas.query(ordered([goal]))
    solvers.ask_z3(query, seconds)
    assert solvers.ask_z3(query, 20).status == "sat"
