"""What only a user's rules reach: declared opcodes, second results and scalar replacements."""

import pytest

from rewrite.sources import load_text
from tests.dialects.amd.engine.test_scalar import RULES
from tests.dialects.amd.host.engines import Engines
from tests.dialects.amd.host.programs import Const, Program
from tests.dialects.amd.host.random_programs import Generator, forms_for

pytestmark = pytest.mark.mesa

# ACO has this opcode, and our definitions do not.
DECLARED = """
op v_cvt_pk_u8_f32(a: float32, n: uint32, b: uint32): uint32 [format=vop3, opaque]
op v_lerp_u8(a: uint32, b: uint32, c: uint32): uint32 [commutative, format=vop3, opaque]
v_cvt_pk_u8_f32(a, 0, b) => v_lerp_u8(a, b, 0x1010101)
"""


@pytest.fixture(scope="module")
def engines(mesa_src, tmp_path_factory):
    rules = load_text(f"layer vop3\n{RULES}{DECLARED}").rules
    return Engines(mesa_src, tmp_path_factory.mktemp("features"), rules)


def test_a_declared_opcode_is_matched_and_built(engines):
    program = Program(103, "v1 v1")
    a, b = program.inputs
    program.keep(*program.raw("v_cvt_pk_u8_f32", "v1", a, Const(0), b))
    [result] = engines.run(program)
    assert result.lines() == ["v1: %3 = v_lerp_u8 %1, %2, 0x1010101"]


def test_an_address_keeps_the_register_that_it_needs(amd):
    program = Program(103, "v1")
    zero, two, sixteen = (program.copy("v1", Const(n)) for n in (0, 2, 16))
    address = program.op("v_add_u32", sixteen, program.op("v_lshlrev_b32", two, zero))
    program.keep(program.load("lds_address", address, None, 0))
    assert amd.run(program)[0].opcodes() == ["p_parallelcopy", "ds_read_b32"]


def test_a_vector_opcode_on_half_of_an_sgpr_takes_no_inline_constant(engines):
    program = Program(120, "v1")
    program.keep(program.op("v_s_rcp_f16", program.copy("s1", Const(0x3C00))))
    assert "v_s_rcp_f16 1.0" not in engines.run(program)[0].after


@pytest.mark.parametrize("gfx", [90, 120])
def test_both_engines_agree(engines, gfx):
    forms = forms_for(engines.rules[:-1], gfx)
    programs = []
    for seed in range(30):
        generator = Generator(seed, gfx)
        for form in generator.random.sample(forms, 4):
            generator.add_pattern(form)
        programs.append(generator.program)
    fired = set()
    for program, result in zip(programs, engines.run(*programs), strict=True):
        engines.compare(program, result)
        fired |= set(result.fired)
    assert len(fired) >= 6
