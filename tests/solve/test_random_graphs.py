"""The simplifying graph must give the values of the plain one."""

import os

import numpy as np
import pytest

from rewrite.core import vector
from rewrite.core.graph import OpenNans, ordered
from rewrite.core.vector_float import is_nan
from rewrite.solve import exact, samples
from rewrite.solve.simplify import NormalGraph
from tests.solve.graphs import build

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))


@pytest.mark.parametrize("odd", [False, True])
@pytest.mark.parametrize("batch", range(4 * ROUNDS))
def test_simplified_graphs_keep_their_values(batch, odd):
    for seed in range(batch * 600, (batch + 1) * 600):
        plain, normal = (
            build(graph(), seed, depth=2 + seed % 3, odd=odd) for graph in (OpenNans, NormalGraph)
        )
        inputs = samples.columns(ordered([normal]), 128) | samples.columns(ordered([plain]), 128)
        a, b = (vector.run([root], inputs)[root] for root in (plain, normal))
        same = (a == b) | (
            is_nan(a, plain.bits) & is_nan(b, plain.bits) if plain.is_float else False
        )
        assert plain.is_float == normal.is_float
        assert np.all(same), f"seed {seed}: {plain} became {normal}"


@pytest.mark.parametrize("batch", range(2 * ROUNDS))
def test_they_do_with_roundings_left_out(batch):
    class Unfolded(OpenNans):
        def node(self, op, bits, is_float, args, detail):
            return self.intern(op, bits, is_float, args, detail)

    compared = 0
    for seed in range(batch * 400, (batch + 1) * 400):
        roots = [build(g(), seed, 3, exact=True, only="float") for g in (Unfolded, NormalGraph)]
        columns = samples.columns(ordered(roots[:1]), 16)
        for row in range(8):
            point = {name: int(column[row]) for name, column in columns.items()}
            try:
                a, b = (exact.value(ordered([root]), point) for root in roots)
            except exact.Unclear:
                continue
            compared += 1
            assert repr(a) == repr(b), f"seed {seed} at {point}: {roots[0]} became {roots[1]}"
    assert compared > 2000
