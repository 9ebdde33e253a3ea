"""Shared instructions in the C++ pass, and where and how it writes what has changed."""

import pytest

from rewrite.dialects.amd.generations import GENERATIONS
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
