"""LLVM's assembler accepts what the legaliser calls legal."""

import random
from itertools import product

import pytest

from rewrite.dialects.amd import dpp
from rewrite.dialects.amd.encoding import encodings
from rewrite.dialects.amd.engine.legal import Legaliser
from rewrite.dialects.amd.engine.lift import result_kinds
from rewrite.dialects.amd.engine.model import Node, Site, Source, Temp
from rewrite.dialects.amd.engine.sources import constant, in_lane, modified, whole
from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.dialects.amd.limits import inline_floats
from tests.dialects.amd.model.assembly import FIRST_SGPR, MASK, assembly, rejected
from tests.dialects.amd.model.names import is_alu

pytestmark = pytest.mark.llvm

OPCODES = [each for each in encodings().values() if is_alu(each)]
CONTROLS = [*(kind.controls[-1] for kind in dpp.KINDS), 0x1B | dpp.FETCH_INACTIVE]
OUTPUTS = [
    {},
    {"clamp": True},
    {"omod": 0.5},
    {"clamp": True, "omod": 4.0},
    {"destination": "into_ubyte1"},
    {"destination": "into_uword1", "clamp": True},
]
MIXTURES = 40  # of random forms, for each opcode


def plain_forms(encoding, index, bits):
    """A VGPR or else the usual register, two SGPRs, an inline constant and two literals."""
    if bits == 1:
        if encoding.has_scc:
            return [Source(Temp(MASK, "s1"), 1, is_scc=True)]
        return [Source(Temp(MASK, "s2"), 1), constant(0, 1), constant(1, 1)]
    words = 2 if bits == 64 else 1
    scalars = [Temp(FIRST_SGPR + place, f"s{words}") for place in (2 * index, 8)]
    vector = Temp(4 + 2 * index, "v2b" if bits == 16 else f"v{words}")
    registers = scalars if encoding.in_sgprs else [vector, *scalars]
    numbers = (constant(value, bits) for value in (3, 0x1234, 0x1235 + index))
    return [*(whole(temp, bits) for temp in registers), *numbers]


def all_forms(encoding, index):
    """Hardware has few of these on any one opcode. Which is for the legaliser to say."""
    forms = []
    for bits in (16, 32) if encoding.mixed else (encoding.op.sources[index].bits,):
        plain = plain_forms(encoding, index, bits)
        forms += plain
        if bits == 1:
            continue
        floats = [*inline_floats(bits).values()]
        forms += [constant(v, bits) for v in (-16, 64, *floats, floats[-1] | 1 << bits - 1)]
        registers = plain[:2]
        if bits < 64:
            wide = plain_forms(encoding, index, 32)[:2]
            lanes = [moved for each in CONTROLS if (moved := in_lane(wide[0], each))]
            parts = [[name] for name in ("ubyte1", "sbyte3", "uword1", "sword0")]
            if bits == 16:
                registers += [modified(each, [*p, "lo"]) for each in wide for p in parts]
                registers += [modified(each, ["hi"]) for each in (*wide, *lanes[:1])]
                registers += [modified(each, ["lo"]) for each in lanes]
            else:
                parts += [["pk_yx"], ["pk_xx", "neg_hi"], ["pk_neg"]]
                registers += [*(modified(each, p) for each in wide for p in parts), *lanes]
                forms += [constant(half * 0x10001, 32) for half in (5, 0x3C00, 0x3118)]
        signs = [], ["neg"], ["abs", "neg"]
        forms += [modified(each, names) for each in registers for names in signs]
    return forms


def usual_node(encoding):
    sources = (all_forms(encoding, index)[0] for index in range(len(encoding.op.sources)))
    return Node(encoding, tuple(sources))


def nodes(encoding):
    """Each form of each operand, each load on the constant bus, and mixtures of everything."""
    usual, rng = usual_node(encoding), random.Random(encoding.op.name)
    choices = [all_forms(encoding, index) for index in range(len(usual.sources))]
    for index, forms in enumerate(choices):
        before, after = usual.sources[:index], usual.sources[index + 1 :]
        yield from (Node(encoding, (*before, form, *after)) for form in forms)
    plain = (plain_forms(encoding, i, each.bits) for i, each in enumerate(usual.sources))
    yield from (Node(encoding, sources) for sources in product(*plain))
    yield from (usual._replace(**output) for output in OUTPUTS)
    for _ in range(MIXTURES):
        sources = (rng.choice([forms[0], rng.choice(forms)]) for forms in choices)
        yield Node(encoding, tuple(sources), **rng.choice(OUTPUTS))


def legal_text(node, gfx):
    result = Temp(1, result_kinds(node.encoding)[-1])
    found = Legaliser(gfx, Temp(0, "s2")).encode(node, result, Site(0, 0))
    return found and found.text


@pytest.fixture(scope="module")
def every_node():
    return [node for encoding in OPCODES for node in nodes(encoding)]


@pytest.fixture
def assembler(llvm_program):
    return llvm_program("llvm-mc")


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_what_is_legal_assembles(assembler, every_node, gfx):
    legal = {(node.encoding, text) for node in every_node if (text := legal_text(node, gfx))}
    assert {each for each, _ in legal} == {each for each in OPCODES if gfx in each.generations}
    assert rejected(assembler, gfx, sorted(assembly(*each, gfx) for each in legal)) == {}


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_an_opcode_that_we_say_is_missing_does_not_assemble(assembler, gfx):
    lines = []
    for encoding in (each for each in OPCODES if gfx not in each.generations):
        home = next(each for each in GENERATIONS if each in encoding.generations)
        lines.append(assembly(encoding, legal_text(usual_node(encoding), home), gfx))
    accepted = {line.split()[0] for line in {*lines} - rejected(assembler, gfx, lines).keys()}
    assert accepted == set()


@pytest.mark.parametrize(
    ("gfx", "text", "complaint"),
    [
        (90, "v_mul_lo_u16 %4, %6 clamp", "operand"),
        (110, "v_mul_lo_u16 %4, %6 clamp", "operand"),
        (90, "v_add_f32 %4, %6 dst_sel:dword src0_sel:sword0 src1_sel:dword", "operand"),
        (90, "v_fma_f32 %4, 0x1234, %8", "literal"),
        (90, "v_fma_f32 %20, %22, %8", "constant bus"),
        (103, "v_fma_f32 %20, %22, %24", "constant bus"),
        (103, "v_fma_f32 0x1234, 0x1235, %8", "literal"),
        (120, "v_lshrrev_b64 %20, %22", "constant bus"),
        (103, "v_add_u32 -%4, %6", "operand"),
        (103, "v_add_f16 hi(%4), %6", "operand"),
        (110, "v_add_f32 %4, %6 dst_sel:dword src0_sel:uword1 src1_sel:dword", "sdwa|operand"),
        (103, "v_fma_f32 %4, %6, %8 row_mirror bound_ctrl:1", "operand"),
        (110, "v_add_f32 %4, %20 row_mirror bound_ctrl:1", "operand"),
        (90, "v_mov_b32 %4 row_share:1 bound_ctrl:1", "operand"),
    ],
)
def test_what_is_not_legal_does_not(assembler, gfx, text, complaint):
    line = assembly(encodings()[text.split()[0]], text, gfx)
    message = rejected(assembler, gfx, [line]).get(line, "")
    assert any(word in message for word in complaint.split("|")), (line, message)
