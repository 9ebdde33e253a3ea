"""Some facts and uses are answered from an opcode's types. Its definition has to bear that out."""

from itertools import product

import pytest

from rewrite.core.conditions import same_value
from rewrite.core.graph import OpenNans, ordered
from rewrite.core.lower import Lowering
from rewrite.core.modes import Mode
from rewrite.core.table import find, named
from rewrite.dialects.amd.encoding import encodings
from rewrite.dialects.nir.host import names
from rewrite.lang.terms import FLOAT_SIZES
from rewrite.solve import samples

MODES = [Mode.parse(text) for text in ("ieee", "ftz", "ftz32", "ftz16+ftz64")]
NIR = [op for op in dict.fromkeys(map(find, sorted(names.mesa("opcodes")))) if op and op.is_float]
VOP3 = [form.op for form in encodings().values() if form.op.is_float and not form.packed]
MAY_NOT_FLUSH = ("v_dot2_f16_f16", "v_dot2_f32_f16")  # Their evaluation is only a guess.
CANONICAL = [op for op in VOP3 if encodings()[op.name].flushes_result]


def uses_of(op):
    """Its operands and the size of its result, at each size and in each mode."""
    types = (*op.sources, op.result)
    groups = {t.group: sorted(t.sizes & FLOAT_SIZES) for t in types if not t.bits}
    for chosen, mode in product(product(*groups.values()), MODES):
        *sizes, bits = (t.bits or chosen[[*groups].index(t.group)] for t in types)
        lowering = Lowering(OpenNans(), mode)
        operands = [
            [lowering.defined(lowering.graph.input(f"{i}.{n}", size)) for n in range(t.lanes or 1)]
            for i, (t, size) in enumerate(zip(op.sources, sizes, strict=True))
        ]
        yield lowering, operands, bits


def flushed(lowering, lanes):
    return lowering.apply(named("fcanonicalize"), [lanes], lanes[0].node.bits)


def differ(graph, these, those):
    pairs = zip(these, those, strict=True)
    same = (graph.any(a.undefined, same_value(graph, a.node, b.node)) for a, b in pairs if a != b)
    nodes = ordered([graph.negate(graph.all(*same))])
    return nodes[-1] is not graph.false and any(True for _ in samples.sample(nodes, 1024))


def gives_denormals(op):
    factors = (1.0, 2.0, 4.0, 0.5) if "omod" in op.attributes else (1.0,)
    for (lowering, operands, bits), omod in product(uses_of(op), factors):
        result = lowering.apply(op, operands, bits, frozenset([f"omod={omod}"]))
        floats = [lane._replace(node=lowering.graph.to_float(lane.node)) for lane in result]
        if differ(lowering.graph, floats, flushed(lowering, floats)):
            return True
    return False


def reads_bits(op):
    """It can tell a float from its flushed form, or one NaN from another."""
    for lowering, operands, bits in uses_of(op):
        pairs = zip(operands, op.sources, strict=True)
        narrowed = [flushed(lowering, x) if t.base == "float" else x for x, t in pairs]
        if differ(lowering.graph, *(lowering.apply(op, x, bits) for x in (operands, narrowed))):
            return True
    return False


@pytest.mark.parametrize("ops", [NIR, CANONICAL], ids=["is_created_as_float", "is_canonical"])
def test_every_float_result_is_flushed(ops):
    assert [op.name for op in ops if op.result.base == "float" and gives_denormals(op)] == []


def test_read_flushed_leaves_out_the_readers_that_see_more():
    marked = {op.name for op in VOP3 if "unflushed" in op.attributes}
    assert {op.name for op in VOP3 if reads_bits(op)} == marked - {*MAY_NOT_FLUSH}


@pytest.mark.parametrize("dot", MAY_NOT_FLUSH)
def test_no_proof_counts_on_a_flush_that_no_source_gives(cli, tmp_path, dot):
    one = f"v_mul_f{find(dot).result.bits}(1.0, c) as m"
    rule = f"{dot}(a, b, {one}) => {dot}(a, b, c)  if not m.clamp and not m.omod"
    for guard, verdict in ("ftz", "1 unknown"), ("not ftz", "1 proved"):
        (tmp_path / "dot.rw").write_text(f"layer vop3\n{rule} and {guard}\n")
        assert verdict in cli("check", tmp_path / "dot.rw").stdout


def test_the_c_pass_knows_which_float_operands_are_read_as_bits():
    """`rw_readers_flush` names them."""
    assert [op.name for op in NIR if reads_bits(op)] == ["f2bf", "fcopysign_pco"]
