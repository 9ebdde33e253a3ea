"""A sum that the analysis calls exact must be so for every pair of floats in its box."""

import numpy as np

from rewrite.accuracy.errors import is_exact
from rewrite.accuracy.ranges import YES, Range
from rewrite.core.graph import Graph


def test_sums_of_halves_that_are_called_exact_need_no_rounding():
    graph, random, count = Graph(), np.random.default_rng(0), 20000
    operands = (graph.to_float(graph.input(name, 16)) for name in "ab")
    node = graph.apply("ieee_add", 16, *operands, detail="rne")
    first = random.integers(0x10, 0x7000, count)
    starts = np.array([first, np.clip(first + random.integers(-4000, 4000, count), 0, 0x7000)])
    starts &= -1 << random.integers(0, 11, starts.shape)
    spreads = random.integers(0, 2, starts.shape)[..., None] * np.arange(-3, 4)
    sizes = np.abs(starts[..., None] + spreads).astype(np.uint16).view(np.float16).astype(float)
    a, b = sizes * random.choice([-1, 1], (2, count, 1))
    called = is_exact(node, [Range(x.min(1), x.max(1)) for x in (a, b)], YES)
    sums = a[:, :, None] + b[:, None, :]
    assert (sums.astype(np.float16) == sums)[called].all()
    assert (called & (a[:, 0] * b[:, 0] > 0)).sum() > 100  # Sterbenz's lemma covers none of these.
