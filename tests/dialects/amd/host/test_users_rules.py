"""Rules that are not the shipped ones, under ASan and UBSan."""

from pathlib import Path

import pytest

from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.sources import load
from tests.dialects.amd.host.engines import Engines
from tests.dialects.amd.host.programs import Const, Program
from tests.dialects.amd.host.random_programs import Generator

pytestmark = pytest.mark.mesa

# The harness calls `under_test`. Here the option is set on one generation, and a pass of its own
# runs on another.
HOST = """
namespace aco {
bool under_test(Program* program);
bool under_test(Program* program)
{
   if (program->gfx_level == GFX9)
      return mine_extra(program) | mine(program);
   return program->gfx_level == GFX11 ? mine(program, {"slow_multiply"}) : mine(program);
}
}
"""


@pytest.fixture(scope="module")
def engines(mesa_src, tmp_path_factory):
    rules = load([str(Path(__file__).with_name("users.rw"))]).rules
    return Engines(mesa_src, tmp_path_factory.mktemp("users"), rules, "mine", HOST, sanitize=True)


def after(engines, name, *constants, gfx=103):
    program = Program(gfx, "v1")
    operands = (program.copy("v1", Const(n)) for n in constants)
    program.keep(program.op(name, *program.inputs, *operands))
    return [line.partition("= ")[2] for line in engines.run(program)[0].lines()]


def test_option_and_computed_constant(engines):
    assert after(engines, "v_mul_lo_u32", 256, gfx=110) == ["v_lshlrev_b32 8, %1"]
    assert after(engines, "v_mul_lo_u32", 257, gfx=110) == ["v_mul_lo_u32 %1, 0x101"]
    assert after(engines, "v_mul_lo_u32", 256) == ["v_mul_lo_u32 %1, 0x100"]


def test_other_passes_run_only_by_name(engines):
    assert after(engines, "v_not_b32") == ["v_not_b32 %1"]
    assert after(engines, "v_not_b32", gfx=90) == ["v_xor_b32 -1, %1"]


def test_new_instructions_come_before_their_reader(engines):
    assert after(engines, "v_mul_lo_u32", 5) == ["v_lshlrev_b32 2, %1", "v_add_u32 %4, %1"]


def test_a_fact_is_answered_by_its_meaning_and_not_its_name(engines):
    program = Program(103, "v1")
    value = program.op("v_rcp_f32", *program.inputs)
    program.keep(program.op("v_max_f32", value, value, neg=2, vop3=1))
    program.keep(program.op("v_min_f32", value, value))
    [result] = engines.run(program)
    assert result.opcodes() == ["v_rcp_f32", "v_max_f32"]
    engines.compare(program, result)


def test_a_named_instruction_may_have_other_uses(engines):
    program = Program(103, "v1 v1")
    total = program.op("v_add_u32", *program.inputs)
    program.keep(total, program.op("v_sub_u32", total, program.copy("v1", Const(-1))))
    [result] = engines.run(program)
    assert result.fired == {"keep_sum": 1}
    engines.compare(program, result)


def test_rules_that_loop_are_stopped(engines):
    program = Program(103, "v1 v1")
    program.keep(program.op("v_max_u32", *program.inputs))
    [result] = engines.run(program)
    assert result.opcodes() in (["v_max_u32"], ["v_max3_u32"])
    assert set(result.fired) == {"there", "back"}


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_the_runtime_is_clean_on_random_instructions(engines, gfx):
    generator = Generator("sanitised", gfx)
    for _ in range(1000):
        generator.add_instruction()
    assert engines.run(generator.program)[0].changed


def test_a_named_instruction_is_used_again(engines):
    program = Program(103, "v1 v1")
    product, other = (program.op("v_mul_hi_u32", *program.inputs) for _ in range(2))
    for first in (product, other):
        program.keep(program.op("v_sub_u32", first, program.op("v_lshlrev_b32", Const(1), product)))
    inverse = program.op("v_not_b32", program.inputs[0])
    program.keep(program.op("v_mul_hi_i32", inverse, inverse))
    [result] = engines.run(program)
    assert result.fired == {"twice": 1, "square": 1}
    assert "v_not_b32" not in result.opcodes()


@pytest.mark.parametrize(("value", "fired"), [(9, {"small": 1}), (10, {})])
def test_a_fact_is_asked_about_a_computed_constant(engines, value, fired):
    program = Program(103, "v1")
    operands = (program.copy("v1", Const(n)) for n in (value, 9))
    program.keep(program.op("v_cmp_lt_u32", *operands))
    [result] = engines.run(program)
    assert result.fired == fired
