import ctypes
import random
from pathlib import Path

import numpy as np
import pytest

from rewrite import jit
from rewrite.core import vector
from rewrite.core.graph import Graph, ordered
from rewrite.core.lower import Lowering, NoMeaning
from rewrite.core.modes import Mode
from rewrite.core.primitives import TRANSCENDENTAL
from rewrite.core.table import builtins
from rewrite.jit.run import Kernel, Stage
from tests.match.primitives import primitive_nodes, samples

pytest.importorskip("llvmlite")

MODES = [Mode.parse(name) for name in ("ieee", "ftz", "rtz", "ftz+rtz")]


def random_inputs(roots, count):
    rng = random.Random(6)
    inputs = [node for node in ordered(roots) if node.op == "input"]
    return {n.detail: np.array(samples(rng, n.bits, count), np.uint64) for n in inputs}


def assert_agrees(labelled, inputs):
    """`labelled` maps nodes to what to call them in a failure."""
    roots = list(labelled)
    expected = vector.run(roots, inputs)
    for root, got in zip(roots, jit.Program(roots)(inputs), strict=True):
        wrong = np.flatnonzero(got != expected[root])
        assert not len(wrong), (labelled[root], {k: hex(v[wrong[0]]) for k, v in inputs.items()})


def by_inputs(graph):
    groups = {}
    for node, inputs in primitive_nodes(graph):
        groups.setdefault(tuple(inputs), {})[graph.to_bits(node)] = node
    return groups


def test_every_primitive_agrees_with_the_evaluator():
    for inputs, nodes in by_inputs(Graph()).items():
        if [node.bits for node in inputs] == [16]:
            assert_agrees(nodes, {"c0": np.arange(1 << 16, dtype=np.uint64)})
        else:
            assert_agrees(nodes, random_inputs(inputs, 4001))


def test_the_emitted_transcendentals_are_within_one_place():
    for inputs, nodes in by_inputs(Graph()).items():
        if roots := [root for root, node in nodes.items() if node.op in TRANSCENDENTAL]:
            values = vector.run(roots, random_inputs(inputs, 256))
            for root, got in Stage(roots, inputs).run(values, 256).items():
                assert np.abs((got - values[root]).view(np.int64)).max() <= 1, nodes[root]


def test_every_opcode_agrees_in_every_mode():
    """At one size each, since the primitives are tested at all of them."""
    graph, rng, roots = Graph(), random.Random(2), {}
    for op in dict.fromkeys(builtins().ops.values()):
        if {"internal", "primitive"} & op.attributes.keys():
            continue
        types = (*op.sources, op.result)
        sizes = {
            t.group: rng.choice(sorted(t.sizes.intersection(*(u.sizes for u in same_size))))
            for t in types
            if not t.bits and (same_size := [u for u in types if u.group == t.group and not u.bits])
        }
        *operand_bits, bits = [t.bits or sizes[t.group] for t in types]
        wide = sum(t.lanes or 1 for t in op.sources) > 4  # These take long to compile.
        for mode in [rng.choice(MODES)] if wide else MODES:
            lowering = Lowering(graph, mode)
            operands = [
                [lowering.defined(graph.input(f"{i}.{j}@{n}", n)) for j in range(t.lanes or 1)]
                for i, (t, n) in enumerate(zip(op.sources, operand_bits, strict=True))
            ]
            try:
                lanes = lowering.apply(op, operands, bits)
            except NoMeaning:
                break
            for node in (node for lane in lanes for node in lane.nodes):
                roots[graph.to_bits(node)] = (op.name, bits, str(mode))
    assert len({name for name, _, _ in roots.values()}) > 400
    inputs, items = random_inputs(roots, 256), list(roots.items())
    for start in range(0, len(items), 40):
        assert_agrees(dict(items[start : start + 40]), inputs)


def test_lengths_and_float_results():
    graph = Graph()
    total = graph.apply("ieee_add", 32, graph.input("a", 32), graph.input("b", 32), detail="rtz")
    program = jit.Program([total])
    one, nan = np.array([0x3F800000], np.uint64), np.array([0xFFC00001] * 17, np.uint64)
    assert program({"a": one, "b": one})[0].tolist() == [0x40000000]
    assert program({"a": one, "b": nan})[0].tolist() == [0x7FC00000] * 17
    assert program({"a": one, "b": nan[:0]})[0].tolist() == []


def test_the_cpus_rounding_mode_is_restored():
    graph, x = Graph(), np.array([0x3FF0000000000001], np.uint64)
    jit.Program([graph.apply("ieee_sqrt", 64, graph.input("a", 64), detail="rtz")])({"a": x})
    assert np.float64(1) + np.float64(0.9 * 2**-52) > 1


@pytest.mark.parametrize(("a", "b"), [(0, 0), (1, 0), (77, 1234), (0xFFFF, 0xFFFF)])
def test_the_search_reaches_any_one_input(a, b):
    graph = Graph()
    tests = [
        graph.apply("ieq", 1, graph.input(name, 16), graph.const(value, 16))
        for name, value in (("a", a), ("b", b))
    ]
    assert jit.find_input(graph.all(*tests), 60) == {"a": a, "b": b}


def test_the_search_gives_the_first_input_or_none():
    graph = Graph()
    a, b = graph.input("a", 8), graph.input("b", 8)
    rest = graph.apply("umod", 8, a, b)
    assert jit.find_input(graph.apply("ult", 1, a, rest), 60) is None
    assert jit.find_input(graph.apply("ult", 1, graph.const(4, 8), rest), 60) == {"a": 5, "b": 6}
    assert jit.find_input(graph.input("p", 1), 60) == {"p": 1}
    assert (jit.find_input(graph.true, 60), jit.find_input(graph.false, 60)) == ({}, None)


def test_the_search_keeps_to_its_limits():
    graph = Graph()
    a = graph.input("a", 32)
    with pytest.raises(jit.OutOfTime):
        jit.find_input(graph.apply("ult", 1, a, graph.apply("umod", 32, a, a)), 0)
    with pytest.raises(ValueError, match="at most 32"):
        jit.find_input(graph.all(graph.input("p", 1), graph.apply("ult", 1, a, a)), 60)
    with pytest.raises(ValueError, match="approximate"):
        jit.find_input(graph.apply("ieee_is_nan", 1, graph.apply("ieee_sin", 32, a)), 60)


def test_eval_shows_ir_that_runs(cli):
    text = cli("eval", "fadd(a, 1.5)", "--emit-llvm").stdout
    assert "fadd <16 x float>" in text
    assert text in (Path(__file__).parents[2] / "docs/jit.md").read_text()
    a, result = np.full(16, 0x3F800000, np.uint64), np.zeros(16, np.uint64)
    columns = np.array([a.ctypes.data, result.ctypes.data], np.uintp)
    Kernel(text, "evaluate", None, ctypes.c_void_p, ctypes.c_int64)(columns.ctypes.data, 16)
    assert result.tolist() == [0x40200000] * 16
