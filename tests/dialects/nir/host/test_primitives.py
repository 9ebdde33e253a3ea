"""Guards in C give the evaluator's bits."""

import ctypes
import os
import random
import subprocess

import pytest

from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph
from rewrite.core.primitives import TRANSCENDENTAL
from rewrite.emit.c_family import CPrinter
from rewrite.match.formula_code import statements
from tests.match.primitives import primitive_nodes, samples

HEADERS = "".join(f"#include <{name}.h>\n" for name in ("math", "stdbool", "stdint", "string"))
STRICT = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]


@pytest.fixture(scope="module")
def cases():
    graph = Graph()
    return [(node.op, graph.to_bits(node), inputs) for node, inputs in primitive_nodes(graph)]


@pytest.fixture(scope="module")
def source(cases, tmp_path_factory):
    path = tmp_path_factory.mktemp("primitives") / "primitives.c"
    functions = [
        f"uint64_t f{number}(uint64_t c0, uint64_t c1, uint64_t c2)"
        f" {{ {' '.join(CPrinter().block(statements(node)))} }}\n"
        for number, (_, node, _) in enumerate(cases)
    ]
    path.write_text(HEADERS + CPrinter().prelude(node for _, node, _ in cases) + "".join(functions))
    return path


def test_every_primitive_at_every_size(cases, source):
    built = source.with_suffix(".so")
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, *STRICT, "-shared", "-fPIC", source, "-o", built, "-lm"], check=True)
    library, rng = ctypes.CDLL(str(built)), random.Random(1)
    for number, (op, node, inputs) in enumerate(cases):
        function = library[f"f{number}"]
        function.argtypes, function.restype = [ctypes.c_uint64] * 3, ctypes.c_uint64
        for values in zip(*(samples(rng, each.bits, 150) for each in inputs), strict=True):
            wanted = run_scalar([node], {f"c{i}": v for i, v in enumerate(values)})[node]
            got = function(*values, *[0] * (3 - len(values)))
            # Two maths libraries may differ in the last place.
            assert abs(got - wanted) <= (op in TRANSCENDENTAL), (node, [hex(v) for v in values])


def test_it_is_also_cpp(source):
    command = [
        os.environ.get("CXX", "c++"),
        "-std=c++17",
        *STRICT,
        "-fsyntax-only",
        "-xc++",
        source,
    ]
    assert subprocess.run(command).returncode == 0
