"""Shared instructions in the C++ pass, and where and how it writes what has changed."""

import pytest

from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.sources import load_text
from tests.dialects.amd.host.engines import Engines
from tests.dialects.amd.host.programs import Const, Program

pytestmark = pytest.mark.mesa


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_a_vector_is_scaled_once_by_a_chain_of_scalars(amd, gfx):
    program = Program(gfx, "v1 " * 7)
    vector = program.inputs[:3]
    for scale in program.inputs[3:]:
        vector = [program.op("v_mul_f32", part, scale) for part in vector]
    program.keep(*vector)
    [result] = amd.run(program)
    amd.compare(program, result)
    assert result.opcodes() == ["v_mul_f32"] * 6


def test_a_clamp_goes_up_to_its_producer(amd):
    program = Program(103, "v1 v1")
    a, b = program.inputs
    total = program.op("v_add_f32", a, b)
    other = program.op("v_rcp_f32", a)
    program.keep(other, program.op("v_med3_f32", Const(0), Const(0x3F800000), total))
    assert amd.run(program)[0].opcodes() == ["v_add_f32", "v_rcp_f32"]


def test_a_rebuilt_chain_goes_up_as_far_as_its_operands_allow(amd):
    program = Program(103, "v1 " * 4)
    a, b, c, d = program.inputs
    dot = program.op("v_fma_f32", a, b, program.op("v_mul_f32", c, d))
    [term] = program.raw("p_unit_test", "v1")
    other = program.op("v_rcp_f32", term)
    program.keep(other, program.op("v_add_f32", dot, term))
    [result] = amd.run(program)
    amd.compare(program, result)
    assert result.opcodes() == ["v_fma_f32", "v_fma_f32", "v_rcp_f32"]
    assert result.after.index("= p_unit_test") < result.after.index("v_fma_f32")


@pytest.mark.parametrize("stays", [False, True])
def test_a_half_that_stays_is_read_in_place_of_its_register(amd, stays):
    program = Program(110, "v1")
    _, high = program.raw("p_split_vector", "v2b v2b", *program.inputs)
    program.keep(program.op("v_rcp_f16", high), *[high] * stays)
    assert ("hi(%1)" in amd.run(program)[0].after) != stays


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_sign_goes_through_a_split_if_every_reader_takes_it(amd, is_kept):
    program = Program(110, "v1")
    factor = program.copy("v1", Const(0xBC00BC00))
    negated = program.op("v_pk_mul_f16", factor, *program.inputs, opsel_hi=3)
    low, high = program.raw("p_split_vector", "v2b v2b", negated)
    program.keep(program.op("v_mul_f16", low, high), *[high] * is_kept)
    [result] = amd.run(program)
    amd.compare(program, result)
    assert ("v_pk_mul_f16" in result.opcodes()) == is_kept


def test_the_copy_with_most_readers_stays(amd):
    program = Program(103, "s1 " * 7)
    factor = program.copy("v1", program.inputs[6])
    for a, c in zip(program.inputs[:3], program.inputs[3:6], strict=True):
        program.keep(program.op("v_fma_f32", a, factor, program.copy("v1", c)))
    assert amd.run(program)[0].opcodes() == ["p_parallelcopy", *["v_fma_f32"] * 3]


def test_a_square_reads_its_sgpr_twice(amd):
    program = Program(103, "s1")
    [a] = program.inputs
    program.keep(program.op("v_mul_f32", a, program.copy("v1", a)))
    assert amd.run(program)[0].opcodes() == ["v_mul_f32"]


def test_an_instruction_goes_up_only_once(mesa_src, tmp_path):
    """The root takes the place of one that could itself have gone up, above the root's operand."""
    rules = """layer vop3
    v_xor_b32(v_bfi_b32(0, a, h) as x, v_sub_u32(-1, a) as s) => v_xor_b32(x, v_not_b32(a))
        if not s.clamp
    pass late
    v_bfi_b32(0, a, v_sub_u32(-1, p) as s) => v_not_b32(p)  if not s.clamp
    v_xor_b32(v_not_b32(p), n) => v_xnor_b32(p, n)
    """
    program = Program(103, "v1")
    early = program.op("v_sub_u32", Const(-1), *program.inputs)
    [late] = program.raw("p_unit_test", "v1")
    picked = program.op("v_bfi_b32", Const(0), late, early)
    program.keep(program.op("v_xor_b32", picked, program.op("v_sub_u32", Const(-1), late)))
    [result] = Engines(mesa_src, tmp_path, load_text(rules).rules).run(program)
    assert result.opcodes() == ["v_not_b32", "v_xnor_b32"]
    assert result.after.index("= p_unit_test") < result.after.index("v_not_b32")
