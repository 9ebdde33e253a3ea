"""The laws about rounded powers and logarithms against exact arithmetic."""

import os
import random

import pytest

from rewrite.core.conditions import same_value
from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import EXACT, Graph, ordered
from rewrite.core.primitives import FORMATS
from rewrite.lang.literals import encode
from rewrite.solve import exact, solvers
from rewrite.solve.powers import with_whole_powers_as_bits
from rewrite.solve.simplify import NormalGraph
from rewrite.solve.smt_reals import RealEncoder

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))
# The ends of the range, around 1, and where a power rounds to 1, underflows or overflows.
EDGES = [0, 1, 2, 3, 0x3FF, 0x400, 0x401, 0x7FF, 0x800, 0xDC5, 0x11C5, 0x1400, 0x3BFF, 0x3C00]
EDGES += [0x3C01, 0x4000, 0x4BFF, 0x4C00, 0x4E00, 0x4E40, 0x5000, 0x77FF, 0x7800, 0x7BFF, 0x7C00]


def chain(graph, rng, node, way):
    """A few steps, one of them a power or a logarithm. The last one rounds."""
    steps = rng.choices(["mul", "mul", "sqrt", "div", "convert", "square"], k=rng.randint(1, 2))
    steps.insert(rng.randint(0, 1), rng.choice(["exp2", "exp2", "log2"]))
    for step in steps:
        constant = graph.const(
            encode(rng.choice([0.5, -0.5, 2.0, 1.0, 2.0**-12, 3.0]), 16), 16, True
        )
        args = {"mul": (node, constant), "div": (constant, node), "square": (node, node)}
        detail = EXACT if step in ("exp2", "log2") else rng.choice([EXACT, way])
        op = "ieee_mul" if step == "square" else f"ieee_{step}"
        node = graph.apply(op, 16, *args.get(step, (node,)), detail=detail)
        if rng.random() < 0.3:
            node = graph.apply("ieee_convert", 16, node, detail=way)
    return graph.apply("ieee_convert", 16, node, detail=way)


@pytest.mark.parametrize("batch", range(ROUNDS))
def test_the_laws_admit_what_happens(batch):
    models = 0
    for seed in range(batch * 80, (batch + 1) * 80):
        rng, graph = random.Random(seed), Graph()
        a, way = graph.to_float(graph.input("a", 16)), rng.choice(["rne", "rne", "rtz"])
        point = {"a": rng.choice(EDGES) | rng.getrandbits(1) << 15}
        results = [a, chain(graph, rng, a, way), chain(graph, rng, a, way)]
        try:
            values = [graph.const(exact.bits(ordered([x]), point), 16, True) for x in results]
        except exact.Unclear:
            continue
        goal = graph.all(*(same_value(graph, *pair) for pair in zip(results, values, strict=True)))
        encoder = RealEncoder(by_exponents=seed % 2 == 0)
        encoder.add(ordered([goal]))
        status = solvers.ask_z3(encoder.query(goal), 0.3).status
        assert status != "unsat", seed
        models += status == "sat"
    assert models > 30


@pytest.mark.parametrize("bits", [16, 32, 64])
@pytest.mark.parametrize("way", ["rne", "rtz"])
@pytest.mark.parametrize("op", ["ieee_from_int", "ieee_from_uint"])
def test_whole_powers(bits, way, op):
    graph, format_ = NormalGraph(), FORMATS[bits]
    whole = graph.apply(op, bits, graph.input("n", 16), detail=way)
    power = graph.apply("ieee_exp2", bits, whole, detail=EXACT)
    rounded = graph.apply("ieee_convert", bits, power, detail=way)
    in_bits = with_whole_powers_as_bits(graph, rounded)
    assert not exact.leaves_out_rounding(in_bits)
    for end in (0, 9999, -9999, format_.bias, -format_.bias, -format_.bias - format_.fraction):
        for n in range(end - 2, end + 3):
            point = {"n": n & 0xFFFF if op == "ieee_from_int" else abs(n)}
            assert run_scalar([in_bits], point)[in_bits] == exact.bits(ordered([rounded]), point), n
