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
# runs on another. An instruction without the identifier of its exec mask shows in the trace.
HOST = """
namespace aco {
bool under_test(Program* program);
bool under_test(Program* program)
{
   bool changed = program->gfx_level == GFX9 && mine_extra(program);
   changed |= program->gfx_level == GFX11 ? mine(program, {"slow_multiply"}) : mine(program);
   for (Block& block : program->blocks) {
      for (aco_ptr<Instruction>& instr : block.instructions) {
         if (instr->isVALU() && !instr->pass_flags)
            fprintf(stderr, "no exec mask\\n");
      }
   }
   return changed;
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


def run_both(engines, program):
    [result] = engines.run(program)
    engines.compare(program, result)
    return result


def test_a_mark_on_a_byte_says_nothing_of_its_register(engines):
    program = Program(103, "v1 v1")
    a, b = program.inputs
    fields = {"sdwa": 1, "sel0": 7, "sel1": 16, "dst_sel": 16}
    program.keep(program.op("v_mul_u32_u24", a._replace(mark=16), b, **fields))
    assert not run_both(engines, program).fired


@pytest.mark.parametrize("selects", [False, True])
def test_a_mark_does_not_reach_past_a_select(engines, selects):
    program = Program(103, "v1 v1 mask")
    a, b, mask = program.inputs
    product = program.op("v_mul_lo_u32", a._replace(mark=24), b)
    both = product, program.op("v_and_b32", Const(0xFFFFFF), a)
    program.keep(
        program.op("v_cndmask_b32", *both, mask) if selects else program.op("v_or_b32", *both)
    )
    assert run_both(engines, program).fired == ({} if selects else {"both": 1})


def test_a_mark_is_not_taken_out_of_a_select(engines):
    program = Program(103, "v1 v1 mask")
    a, b, mask = program.inputs
    product = program.op("v_mul_lo_u32", a, b._replace(mark=24))
    program.keep(program.op("v_cndmask_b32", product, a, mask))
    result = run_both(engines, program)
    assert result.fired == {"factor": 1} and "is24bit" not in result.after


def test_a_mark_is_not_shared_with_another_root(engines):
    program = Program(103, "v1 " * 4)
    x, y, b, c = program.inputs
    for a, last in (x, c._replace(mark=24)), (y, c):
        program.keep(program.op("v_xor_b32", program.op("v_xor_b32", a, b), last))
    result = run_both(engines, program)
    assert result.fired == {"common": 2} and "is24bit" not in result.after


@pytest.mark.parametrize(
    ("opcode", "signs", "fires"),
    [
        *(("v_dot4_i32_iu8", signs, signs != 2) for signs in range(4)),
        *(("v_dot8_i32_iu4", signs, signs == 1) for signs in range(4)),
    ],
)
def test_a_declared_dot_product_leaves_the_other_signs_alone(engines, opcode, signs, fires):
    program = Program(110, "v1 v1")
    program.keep(*program.raw(opcode, "v1", Const(0), *program.inputs, opsel_hi=7, neg=signs))
    assert run_both(engines, program).fired.total() == fires


def test_what_goes_up_to_a_store_keeps_its_exec_mask(engines):
    program = Program(103, "v1 v1")
    a, b = program.inputs
    address = program.op("v_not_b32", b)
    byte = program.op("v_bfe_i32", a, Const(0), Const(8))
    [late] = program.raw("p_unit_test", "v1")
    [stored] = program.raw("p_unit_test", "v1")
    program.raw("ds_write_b32", "", address, stored)
    program.keep(program.op("v_max_i32", late, byte))
    result = run_both(engines, program)
    assert result.after.index("v_max_i32") < result.after.index("ds_write_b32")
    assert result.fired == {"signed_byte": 1}
