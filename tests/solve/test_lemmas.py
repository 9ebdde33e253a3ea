from itertools import product

import numpy as np
import pytest

from rewrite.core import vector
from rewrite.core.formats import FORMATS
from rewrite.core.graph import Graph, ordered
from rewrite.lang.literals import encode
from rewrite.solve import lemmas, samples, solvers

INTEGER = ("imul", "udiv", "umod", "idiv", "irem")
ARITY = {"ieee_add": 2, "ieee_mul": 2, "ieee_div": 2, "ieee_fma": 3, "ieee_sqrt": 1}
SAME_SIZE = [(op, n, n, way) for op in ARITY for n in (16, 32, 64) for way in ("rne", "rtz")]
SAME_SIZE += [("ieee_round", n, n, way) for n in (16, 32, 64) for way in ("rne", "rtz", "ru", "rd")]
SAME_SIZE += [(op, n, n, "") for op in INTEGER for n in (2, 3, 7, 8, 16, 32, 33, 64, 128)]
SAME_SIZE += [(op, n, n, "") for op in ("ieee_exp2", "ieee_pow") for n in (16, 32, 64)]
CONVERSIONS = [
    (op, source, result, way)
    for op in ("ieee_convert", "ieee_from_int", "ieee_from_uint")
    for source, result, way in product((2, 8, 16, 32, 33, 64, 128), (16, 32, 64), ("rne", "rtz"))
    if op != "ieee_convert" or source in {16, 32, 64} - {result}
]


def operation(graph, op, source, result, way, names):
    count = ARITY.get(op, 2 if op in (*INTEGER, "ieee_pow") else 1)
    return graph.apply(op, result, *[graph.input(n, source) for n in names[:count]], detail=way)


def test_every_lemma_holds_on_special_and_random_inputs():
    seen = set()
    for op, source, result, way in SAME_SIZE + CONVERSIONS:
        graph = Graph()
        nodes = [
            operation(graph, op, source, result, way, names) for names in ("abc", "def", "adc")
        ]
        if op == "ieee_fma":
            nodes.append(operation(graph, "ieee_mul", source, result, way, "de"))
        uses = list(lemmas.uses(list(dict.fromkeys(nodes))))
        roots = [lemmas.statement(graph, *use) for use in uses]
        inputs = samples.columns(ordered(roots), 512 if source >= 64 else 4096)
        # Lemmas about two operations say most where their operands differ at most in sign.
        for copy, original in zip("def", "abc", strict=True):
            if copy in inputs:
                column = inputs[original]
                flipped = column ^ (inputs[copy] & 1 << source - 1)
                if op in INTEGER:
                    negated = -column & (1 << source) - 1
                    flipped = np.where(inputs[copy] & 1, negated, column)
                inputs[copy] = np.where(np.arange(len(column)) % 2, flipped, inputs[copy])
        values = vector.run(roots, inputs)
        for (name, _), root in zip(uses, roots, strict=True):
            assert values[root].all(), (name, source, result, way)
            seen.add(name)
    stated = {n for n in lemmas.table() if {"one", "two", "shared"} & {*n.split("_")}}
    assert seen == stated | {"fma_and_mul"}


def undone(bits, way):
    """Where a lemma about a sum that is taken apart again is false."""
    graph = Graph()
    a, b = (graph.to_float(graph.input(name, bits)) for name in "ab")
    total = graph.apply("ieee_add", bits, a, b, detail=way)
    minus_a, minus_total = (graph.apply("ieee_neg", bits, each) for each in (a, total))
    pairs = ((total, minus_a), (a, minus_total), (total, a))
    nodes = [total, *(graph.apply("ieee_add", bits, *pair, detail=way) for pair in pairs)]
    uses = [use for use in lemmas.uses(nodes) if use[0] == f"undone_{way}"]
    assert len(uses) == 3
    return graph.negate(graph.all(*(lemmas.statement(graph, *use) for use in uses)))


@pytest.mark.parametrize("way", ["rne", "rtz"])
@pytest.mark.parametrize("bits", [16, 32, 64])
def test_a_sum_that_is_taken_apart_again(bits, way):
    nodes, count = ordered([undone(bits, way)]), 1 << 14
    inputs, random = samples.columns(nodes, count), np.random.default_rng(bits)
    # Most addends are of the other sign, and up to 16 binades smaller or larger.
    apart = random.integers(0, 16 << FORMATS[bits].fraction, count) >> random.integers(0, 8, count)
    near = inputs["b"] + (apart * random.choice([-1, 1], count)).view(np.uint64) ^ 1 << bits - 1
    inputs["a"] = np.where(np.arange(count) % 8, near & (1 << bits) - 1, inputs["a"])
    assert next(samples.points_where(nodes, inputs), None) is None


@pytest.mark.parametrize(
    ("op", "source", "result", "way"),
    [
        each
        for each in SAME_SIZE + CONVERSIONS
        if each[1:3] in ((8, 8), (16, 16), (32, 16), (16, 32))
        and each[0] not in ("ieee_exp2", "ieee_pow", "ieee_fma", "ieee_div", "idiv", "irem")
        and (each[3] or each[1] == 8)
    ],
)
def test_z3_proves_the_lemma_from_the_definition(op, source, result, way):
    graph = Graph()
    (use,) = lemmas.uses([operation(graph, op, source, result, way, "abc")])
    goal = graph.negate(lemmas.statement(graph, *use))
    assert solvers.ask_z3(lemmas.query(ordered([goal])), 60).status == "unsat"


@pytest.mark.parametrize("way", ["rne", "rtz"])
@pytest.mark.parametrize("bits", [16, 32, 64])
def test_arithmetic_beside_a_rounding_to_an_integer(bits, way):
    graph = Graph()
    a = graph.to_float(graph.input("a", bits))
    half, one = (graph.const(encode(x, bits), bits, True) for x in (0.5, 1.0))
    nodes = []
    for direction in ("rd", "ru", "rne"):
        whole = graph.apply("ieee_round", bits, a, detail=direction)
        for signed in (whole, graph.apply("ieee_neg", bits, whole)):
            pairs = (("ieee_add", a), ("ieee_add", one), ("ieee_mul", half))
            nodes += [graph.apply(op, bits, signed, other, detail=way) for op, other in pairs]
    uses = list(lemmas.uses(nodes, pairs=False))
    assert {name for name, _ in uses} >= {"fraction", "successor", "halved"}
    false = ordered([graph.negate(graph.all(*(lemmas.statement(graph, *use) for use in uses)))])
    # Every half, or every short significand in each binade that has fractions, and its neighbours.
    form, every = FORMATS[bits], np.arange(1 << 16, dtype=np.uint64)
    short = form.one - (2 << form.fraction) + (every >> 2 << form.fraction - 8) + every % 4 - 1
    for values in [every] if bits == 16 else [short, samples.columns(false, 4096)["a"]]:
        assert next(samples.points_where(false, {"a": values}), None) is None
