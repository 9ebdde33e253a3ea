"""The exact evaluator, the numpy one and the solver must read every opcode alike."""

import random
from itertools import product

import pytest

from rewrite.core import scalar, vector
from rewrite.core.conditions import same_value
from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph, OpenNans, ordered
from rewrite.core.lower import Lowering, NoMeaning
from rewrite.core.modes import Mode
from rewrite.core.primitives import APPROXIMATE, DIRECTED, is_nan
from rewrite.core.table import builtins
from rewrite.dialects.amd.encoding import output_modifiers
from rewrite.lang.terms import FLOAT_SIZES
from rewrite.solve import samples, smt, solvers, tactics
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.solve.smt_float import same_floats

OPS = sorted({*builtins().ops.values()}, key=lambda op: op.name)
NOT_NODES = ("flushing", "rounding_to_zero", "undefined_if", "generation")
PRIMITIVES = [
    op
    for op in OPS
    if "primitive" in op.attributes and not op.result.lanes and op.name not in NOT_NODES
]


def sizings(op):
    types = (*op.sources, op.result)
    groups = {t.group: sorted(t.sizes) for t in types if not t.bits}
    for choice in product(*groups.values()):
        sizes = [t.bits or dict(zip(groups, choice, strict=True))[t.group] for t in types]
        if op.name != "concat" or sizes[-1] == 2 * sizes[0]:
            yield sizes


class Given(smt.Encoder):
    """Inputs and rounded results are the evaluator's, so z3 only has to check each definition."""

    def encode(self, node):
        self.value = super().encode(Graph().const(self.values[node], node.bits))
        return self.value if node.op == "input" else super().encode(node)

    def fresh(self, of_sort):
        return self.value


def solver_agrees(nodes, roots, points, expected):
    encoder, agreed = Given(), []
    for point, values in zip(points, expected, strict=True):
        encoder.names, encoder.values = {}, run_scalar(roots, point)
        encoder.add(nodes)
        for root, value in zip(roots, values, strict=True):
            name = encoder.names[root]
            wanted = smt.Encoder().encode(Graph().const(value, root.bits))
            agreed.append(
                same_floats(name, wanted, root.bits) if root.is_float else f"(= {name} {wanted})"
            )
    text = f"(assert (not {encoder.body([*encoder.constraints, *agreed])}))"
    return solvers.ask_z3(smt.Query(text, {}, "ALL"), 30).status == "unsat"


def rows(columns, count):
    return [{name: int(column[i]) for name, column in columns.items()} for i in range(count)]


@pytest.mark.parametrize("op", PRIMITIVES, ids=lambda op: op.name)
def test_primitive(op):
    ways = ("rne", "rtz", "ru", "rd") if op.name in DIRECTED else ("",)
    for sizes, way in product(sizings(op), ways):
        graph = Graph()
        args = [graph.input(str(i), bits) for i, bits in enumerate(sizes[:-1])]
        root = graph.apply(op.name, sizes[-1], *args, detail=way)
        nodes = ordered([root])
        columns = samples.columns(nodes, 192)
        points = rows(columns, 192)
        exact = [scalar.run(op.name, root.bits, sizes[0], list(p.values()), way) for p in points]
        for point, a, b in zip(
            points, exact, vector.run([root], columns)[root].tolist(), strict=True
        ):
            nans = root.is_float and is_nan(a, root.bits) and is_nan(b, root.bits)
            assert a == b or nans, (sizes, way, point)
        if op.name not in APPROXIMATE:
            assert solver_agrees(nodes, [root], points[:16], [[v] for v in exact[:16]]), (
                sizes,
                way,
            )


def lowered(graph, op, sizes, mode, clamp, omod, swap=False):
    lowering = Lowering(graph, mode)
    operands = [
        [lowering.defined(graph.input(f"{i}.{lane}", bits)) for lane in range(source.lanes or 1)]
        for i, (source, bits) in enumerate(zip(op.sources, sizes, strict=False))
    ]
    operands[:2] = operands[1::-1] if swap else operands[:2]
    values = lowering.apply(op, operands, sizes[-1], output_modifiers(clamp, omod))
    return [node for value in values for node in value.nodes]


@pytest.mark.parametrize("batch", range(4))
def test_every_opcode(batch):
    for op in OPS[batch::4]:
        if "internal" in op.attributes:
            continue
        rng = random.Random(op.name)
        mode = Mode(*(frozenset(rng.sample(sorted(FLOAT_SIZES), rng.randrange(4))) for _ in "fr"))
        clamp = "clamp" in op.attributes and rng.random() < 0.3
        omod = rng.choice([1.0, 2.0, 4.0, 0.5]) if "omod" in op.attributes else 1.0
        setting = (op, rng.choice(list(sizings(op))), mode, clamp, omod)
        try:
            plain = lowered(OpenNans(), *setting)
        except NoMeaning:
            assert op.attributes.keys() & {"opaque", "lane"}
            continue
        roots = lowered(NormalGraph(), *setting)
        nodes = ordered(roots)
        columns = samples.columns(nodes, 16) | samples.columns(ordered(plain), 16)
        values = vector.run(plain, columns)
        expected = [[int(values[root][i % len(values[root])]) for root in plain] for i in range(4)]
        if not any(node.op in APPROXIMATE for node in nodes):
            assert solver_agrees(nodes, roots, rows(columns, 4), expected), setting


def test_commutative_opcodes_commute():
    """Matchers swap these operands, and the prover sees only one order."""
    for op in (op for op in OPS if op.commutative and op.name not in NOT_NODES):
        for sizes, mode in product(sizings(op), ("ieee", "ftz+rtz")):
            graph = NormalGraph()
            swapped = [sizes[1], sizes[0], *sizes[2:]]
            if swapped != sizes:
                continue
            sides = [
                lowered(graph, op, sizes, Mode.parse(mode), False, 1.0, s) for s in (False, True)
            ]
            differ = graph.any(
                *(graph.negate(same_value(graph, *pair)) for pair in zip(*sides, strict=True))
            )
            assert Search(graph, differ, Budget(20)).run(tactics.FULL).unsat, (
                op.name,
                sizes,
                mode,
            )
