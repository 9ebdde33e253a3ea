"""Which constants the C++ pass keeps in registers."""

import pytest

from rewrite.dialects.amd.generations import GENERATIONS
from tests.dialects.amd.host.engines import differences
from tests.dialects.amd.host.programs import Const, Program

pytestmark = pytest.mark.mesa

THREE, SEVEN = Const(0x40400000), Const(0x40E00000)


def loads(amd, program):
    """The constants that are loaded into registers. The code computes what it did."""
    [result] = amd.run(program)
    assert not differences(program, result.before, result.after)
    return [line.split()[-1] for line in result.lines() if "p_parallelcopy" in line]


@pytest.mark.parametrize("gfx", GENERATIONS)
@pytest.mark.parametrize(("readers", "expected"), [(3, []), (9, ["0x40400000"])])
def test_a_much_read_constant_stays_in_its_register(amd, gfx, readers, expected):
    program = Program(gfx, "v1 " * readers)
    three = program.copy("s1", THREE)
    program.keep(*(program.op("v_max_f32", three, a) for a in program.inputs))
    assert loads(amd, program) == expected


def test_a_much_read_literal_gets_a_register(amd):
    program = Program(103, "v1 " * 9)
    program.keep(*(program.op("v_max_f32", THREE, a) for a in program.inputs))
    assert loads(amd, program) == ["0x40400000"]


def test_readers_count_block_by_block(amd):
    program = Program(103, "v1 " * 9)
    three = program.copy("s1", THREE)
    for a in program.inputs:
        program.block()
        program.keep(program.op("v_max_f32", three, a))
    assert loads(amd, program) == []


def test_an_addend_is_as_short_as_a_literal(amd):
    program = Program(103, "v1 " * 9)
    three = program.copy("s1", THREE)
    program.keep(*(program.op("v_fma_f32", a, a, three) for a in program.inputs))
    assert loads(amd, program) == []


def test_of_two_constants_the_commoner_takes_the_register(amd):
    program = Program(103, "v1 v1")
    a, b = program.inputs
    three, seven = program.copy("s1", THREE), program.copy("s1", SEVEN)
    program.keep(program.op("v_fma_f32", three, a, seven), program.op("v_max_f32", three, b))
    assert loads(amd, program) == ["0x40400000"]
