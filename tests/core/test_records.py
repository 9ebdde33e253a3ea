"""Every reader of graphs knows every primitive, and takes no other for one that it knows."""

import sys

import numpy as np
import pytest

from rewrite import jit
from rewrite.core import vector
from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph, ordered
from rewrite.core.primitives import PRIMITIVES, ROUNDING, TRANSCENDENTAL
from rewrite.core.table import builtins
from rewrite.emit.c_family import CPrinter
from rewrite.emit.python.printer import PythonPrinter
from rewrite.lang.literals import encode
from rewrite.match.formula_code import statements
from rewrite.solve import demand, exact, lemmas, solvers, symbolic
from rewrite.solve.order import Orderings
from rewrite.solve.simplify import EXACT
from rewrite.solve.smt_reals import RealEncoder
from tests.match.primitives import NEVER_IN_A_GRAPH, primitive_nodes

FAKE = "ieee_fake"
# One node of each primitive, at the last of its sizes and directions.
NODES = {node.op: node for node, _ in primitive_nodes(Graph())}


def test_the_records_agree_with_the_declarations():
    declared = {
        op.name: op
        for op in builtins().ops.values()
        if "primitive" in op.attributes and not op.result.lanes and op.name not in NEVER_IN_A_GRAPH
    }
    assert declared.keys() == PRIMITIVES.keys()
    for name, op in declared.items():
        record = PRIMITIVES[name]
        sorts = ["float" if each.base == "float" else "bits" for each in (*op.sources, op.result)]
        assert sorts == [*record.reads, record.gives], name
        assert op.commutative == record.commutative, name
        assert ("rounds" in op.attributes) == (record.rounds or record.rounds_to_integer), name


def goal_about(name, like, detail=None):
    """A node that is built as `NODES[like]` is, and the goal that it equals an input."""
    graph, model = Graph(), NODES[like]
    inputs = [graph.input(f"c{i}", arg.bits) for i, arg in enumerate(model.args)]
    args = [graph.to_float(x) if m.is_float else x for x, m in zip(inputs, model.args, strict=True)]
    node = graph.intern(name, model.bits, model.is_float, tuple(args), detail or model.detail)
    return node, graph.apply(
        "ieee_eq" if node.is_float else "ieq", 1, node, graph.input("r", node.bits)
    )


def point(goal):
    inputs = [node for node in ordered([goal]) if node.op == "input"]
    return {node.detail: encode(1.5, node.bits) if node.bits > 8 else 1 for node in inputs}


def as_reals(goal):
    encoder = RealEncoder()
    encoder.add(ordered([goal]))
    return encoder.query(goal)


def as_symbols(name, like):
    node, _ = goal_about(name, like, EXACT)
    return symbolic.equal(node, node, node.args, (1,) * len(node.args), 60)


# These have code of their own for each primitive.
READERS = {
    "vector": lambda goal: vector.run([goal], {n: np.uint64([v]) for n, v in point(goal).items()}),
    "smt": lambda goal: lemmas.query(ordered([goal])),
    "reals": as_reals,
    "jit": lambda goal: jit.ir_text([goal]),
    "python": lambda goal: list(PythonPrinter().block(statements(goal))),
    "c": lambda goal: list(CPrinter().block(statements(goal))),
}
# These read the record's value.
EVALUATORS = {
    "scalar": lambda goal: run_scalar([goal], point(goal))[goal],
    "exact": lambda goal: exact.value(ordered([goal]), point(goal)),
}
SYMBOLIC = [name for name in sorted(ROUNDING | TRANSCENDENTAL) if "float" in PRIMITIVES[name].reads]


@pytest.mark.parametrize("name", PRIMITIVES)
def test_every_reader_knows_the_primitive(name):
    _, goal = goal_about(name, name)
    read = {reader: run(goal) for reader, run in (READERS | EVALUATORS).items()}
    assert read["scalar"] == read["exact"] == read["vector"][goal][0]
    assert solvers.ask_z3(read["reals"], 0.01).status != "unsat"
    assert demand.demanded_bits(ordered([goal])).keys() >= {
        n for n in ordered([goal]) if not n.args
    }
    assert Orderings(goal).complete == PRIMITIVES[name].keeps_order
    assert name not in SYMBOLIC or as_symbols(name, name)


def add_fake(monkeypatch, like):
    """Adds a record with the traits of `like`, and puts it in each set that derives from them."""
    monkeypatch.setitem(PRIMITIVES, FAKE, PRIMITIVES[like]._replace(name=FAKE))
    derived = [*vars(sys.modules["rewrite.core.primitives"]).values()]
    for name, module in [*sys.modules.items()]:
        for key, value in [*vars(module).items()] if name.startswith("rewrite.") else ():
            if isinstance(value, frozenset) and like in value and any(value is s for s in derived):
                monkeypatch.setattr(module, key, value | {FAKE})


@pytest.mark.parametrize("like", PRIMITIVES)
def test_no_reader_takes_a_new_primitive_for_another(like, monkeypatch):
    add_fake(monkeypatch, like)
    node, goal = goal_about(FAKE, like)
    for reader, run in READERS.items():
        if reader == "smt" and PRIMITIVES[like].approximate:
            # An approximate result is a free constant, which is sound for any function.
            assert run(goal).text.count("declare-const") == len(point(goal)) + 1
            continue
        if reader == "reals" and PRIMITIVES[like].approximate:
            assert solvers.ask_z3(run(goal), 0.1).status == "sat"
            continue
        with pytest.raises(KeyError, match=FAKE):
            run(goal)
    if like in SYMBOLIC:
        with pytest.raises(KeyError, match=FAKE):
            as_symbols(FAKE, like)
    demanded = demand.demanded_bits(ordered([goal]))
    assert all(mask == (1 << each.bits) - 1 for each, mask in demanded.items())
    assert node in Orderings(goal).free or PRIMITIVES[like].keeps_order


@pytest.mark.parametrize("like", ["iadd", "ieee_add", "ieee_lt", "ieee_from_int", "ieee_sin"])
def test_no_evaluator_reads_a_primitive_without_a_record(like):
    _, goal = goal_about(FAKE, like)
    for run in (READERS | EVALUATORS).values():
        with pytest.raises(KeyError):
            run(goal)
