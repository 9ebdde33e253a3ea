"""The engine's limits, under rules that say nothing about them."""

import re

import pytest

from rewrite.optimise.problems import Mismatch
from tests.dialects.amd.engine.shaders import rewrite_text, rewritten

RULES = """
fadd(fmul(a, b) as m, c) => ffma(a, b, c)  if contract and not m.clamp and not m.omod
v_add_u32(v_add_u32(a, b) as m, c) => v_add3_u32(a, b, c)  if not m.clamp
v_add_u32(v_add_co_u32(a, b) as m, c) => v_add3_u32(a, b, c)  if not m.clamp
v_add_co_u32(v_add_u32(a, b) as m, c) => v_add3_u32(a, b, c)  if not m.clamp
v_xor_b32(v_xor_b32(a, b), c) => v_xor3_b32(a, b, c)
v_max_i32(v_not_b32(a), v_not_b32(b)) => v_not_b32(v_min_i32(a, b))
v_not_b32(v_not_b32(a)) => a
v_subrev_u32(a, v_not_b32(b)) as r => v_sub_u32(v_not_b32(a), b)  if not r.clamp
v_mul_f16(-1.0, a) => -a  if not ftz
s_not_b64(v_cmp_lt_i32(a, b)) => v_cmp_ge_i32(a, b)
s_and_b64(a, true) => a
v_cmp_le_u32(0, a) => true
"""


def run(body, gfx=103):
    return rewritten(body, gfx=gfx, rules=RULES)


def fused(a, b, c, gfx, setup=""):
    """What becomes of a * b + c, or None if it stays."""
    result = run(f"{setup}v1: %30 = v_mul_f32 {a}, {b}; v1: %31 = v_add_f32 {c}, %30", gfx)
    return None if "v_mul_f32" in result else result.replace("v1: %31 = ", "")


@pytest.mark.parametrize(
    ("operands", "gfx9", "gfx10"),
    [
        (("%5", "%1", "%2"), "v_fma_f32 %5, %1, %2", "v_fma_f32 %5, %1, %2"),
        (("%5", "%1", "%5"), "v_fma_f32 %5, %1, %5", "v_fma_f32 %5, %1, %5"),
        (("%5", "%1", "%6"), None, "v_fma_f32 %5, %1, %6"),
        (("%5", "%6", "%7"), None, None),
        (("%5", "-4.0", "64"), "v_fma_f32 %5, -4.0, 64", "v_fma_f32 %5, -4.0, 64"),
        (("0x40400000", "%1", "%2"), None, "v_fmamk_f32 %1, %2, 0x40400000"),
        (("%1", "%2", "0x40400000"), None, "v_fmaak_f32 %1, %2, 0x40400000"),
        (("-%1", "%2", "0x40400000"), None, "v_fma_f32 -%1, %2, 0x40400000"),
        (("0x40a00000", "%1", "0x40400000"), None, None),
        (("%5", "%6", "0x40400000"), None, None),
        (("%1", "%2", "0x80000000"), "v_fma_f32 %1, %2, neg(0)", "v_fma_f32 %1, %2, neg(0)"),
    ],
)
def test_constant_bus_and_literals(operands, gfx9, gfx10):
    assert (fused(*operands, 90), fused(*operands, 103)) == (gfx9, gfx10)


def test_a_copied_constant_is_inlined_or_stays_in_its_register():
    setup = "s1: %20 = p_parallelcopy 2.0; s1: %21 = p_parallelcopy 0x40400000; "
    kept = "s1: %21 = p_parallelcopy 0x40400000; v_fma_f32 2.0, %1, %21"
    assert fused("%20", "%1", "%21", 90, setup) == kept
    assert fused("%20", "%1", "%21", 103, setup) == "v_fmaak_f32 2.0, %1, 0x40400000"


def test_a_vgpr_copy_is_kept_only_if_the_bus_is_full():
    setup = "v1: %20 = p_parallelcopy %6; "
    assert fused("%5", "%20", "%1", 90, setup) == setup + "v_fma_f32 %5, %20, %1"
    assert fused("%5", "%20", "%1", 103, setup) == "v_fma_f32 %5, %6, %1"


@pytest.mark.parametrize(
    ("gfx", "expected"),
    [
        (90, "v_max_f16 -%1, %8 dst_sel:uword0 dst_preserve src0_sel:uword1 src1_sel:uword0"),
        (110, "v_max_f16 -hi(%1), %8"),
    ],
)
def test_a_high_half_is_read_as_the_generation_allows(gfx, expected):
    code = "v2b: %20 = p_extract_vector %1, 1; v2b: %21 = v_mul_f16 -1.0, %20;"
    assert run(code + "v2b: %22 = v_max_f16 %21, %8", gfx) == f"v2b: %22 = {expected}"


def test_a_scalar_second_operand_is_swapped_to_the_front():
    result = run("v1: %20 = v_not_b32 %5; v1: %21 = v_subrev_u32 %1, %20")
    assert result == "v1: %22 = v_not_b32 %1; v1: %21 = v_subrev_u32 %5, %22"


def test_an_opcode_is_used_only_where_it_exists():
    code = "v1: %20 = v_xor_b32 %1, %2; v1: %21 = v_xor_b32 %20, %3"
    assert run(code, 90) == code
    assert run(code, 103) == "v1: %21 = v_xor3_b32 %1, %2, %3"


MUL, ADD = "v1: %20 = v_mul_f32 %1, %2", "v1: %22 = v_add_f32 %20, %3"
NOT_LESS = "s2: %20 = v_cmp_lt_i32 %1, %2; s2: %21, s1: %22:scc = s_not_b64 %20"
REFUSED = {
    "another use": f"{MUL}; {ADD}; exp %20, %22",
    "another use through a copy": f"{MUL}; v1: %21 = p_parallelcopy %20;"
    " v1: %22 = v_add_f32 %21, %3; exp %21, %22",
    "used twice by the root": f"{MUL}; v1: %22 = v_add_f32 %20, %20",
    "a loop": f"{MUL}; BB1 loop-header; {ADD}",
    "the end of a loop": f"BB1 loop-header; {MUL}; BB2 loop-exit; {ADD}",
    "exec is written": f"{MUL}; s2: %0:exec = s_mov_b64 %10; {ADD}",
    "DPP in the producer": f"{MUL} row_shl:1 bound_ctrl:1; {ADD}",
    "DPP in the root": f"{MUL}; {ADD} quad_perm:[1,0,3,2]",
    "SDWA in the producer": f"{MUL} dst_sel:dword src0_sel:uword1 src1_sel:dword; {ADD}",
    "a narrowed result": f"{MUL} dst_sel:uword1 src0_sel:dword src1_sel:dword; {ADD}",
    "a live inner carry": "v1: %20, s2: %21 = v_add_co_u32_e64 %1, %2;"
    " v1: %22 = v_add_u32 %20, %3; exp %21, %22",
    "a live carry": "v1: %20 = v_add_u32 %1, %2;"
    " v1: %21, s2: %22 = v_add_co_u32_e64 %20, %3; exp %21, %22",
    "a reader without modifiers": "v2b: %20 = v_mul_f16 -1.0, %8; v2b: %21 = v_add_u16_e64 %20, %9",
    "inactive lanes would become 0": NOT_LESS,
    "inactive lanes would stop being 0": "s2: %20, s1: %21:scc = s_and_b64 %10, %0:exec",
    "a compare under another exec": "s2: %20 = v_cmp_lt_i32 %1, %2; BB1;"
    " s2: %21, s1: %22:scc = s_and_b64 %20, %0:exec",
    "a live SCC": "s2: %20 = v_cmp_lt_i32 %1, %2;"
    " s2: %21, s1: %22:scc = s_and_b64 %20, %0:exec; exp %21, %22:scc",
}


@pytest.mark.parametrize("name", REFUSED)
def test_refuses(name):
    assert run(REFUSED[name]) == re.sub(r" loop-\w+", "", REFUSED[name])


@pytest.mark.parametrize(
    "between", ["BB1", "p_demote_to_helper %10", "BB1 loop-header; BB2 loop-exit"]
)
def test_a_pattern_reaches_back_to_where_more_lanes_were_active(between):
    assert run(f"{MUL}; {between}; {ADD}").endswith("; v1: %22 = v_fma_f32 %1, %2, %3")


def test_an_unused_carry_is_dropped():
    code = "v1: %20, s2: %21 = v_add_co_u32_e64 %1, %2; v1: %22 = v_add_u32 %20, %3"
    assert run(code) == "v1: %22 = v_add3_u32 %1, %2, %3"


def test_vector_readers_do_not_see_inactive_lanes():
    select = "v1: %23 = v_cndmask_b32 %3, %4, %21"
    assert run(f"{NOT_LESS}; {select}") == f"s2: %21 = v_cmp_ge_i32 %1, %2; {select}"


def test_a_compare_that_is_always_true_gives_exec():
    assert run("s2: %20 = v_cmp_le_u32 0, %1") == "s2: %20, s1: %21:scc = s_and_b64 -1, %0:exec"


def test_a_replacement_may_have_several_instructions():
    result = run("v1: %20 = v_not_b32 %1; v1: %21 = v_not_b32 %2; v1: %22 = v_max_i32 %20, %21")
    assert result == "v1: %23 = v_min_i32 %1, %2; v1: %22 = v_not_b32 %23"


def test_a_shared_result_may_be_read_by_name():
    rule = "v_xor_b32(v_not_b32(a) as m, -1) => v_not_b32(m)"
    code = "v1: %20 = v_not_b32 %1; v1: %21 = {}; exp %20, %21"
    assert rewritten(code.format("v_xor_b32 -1, %20"), rules=rule) == code.format("v_not_b32 %20")


def test_register_classes_are_kept():
    twice = "v1: %20 = v_not_b32 {}; v1: %21 = v_not_b32 %20; exp %21"
    assert run(twice.format("%1")) == "exp %1"
    assert run(twice.format("%5")) == "v1: %21 = p_parallelcopy %5; exp %21"


def test_constants_are_folded():
    assert run("v1: %20 = v_mul_f32 2.0, 4.0") == "v1: %20 = p_parallelcopy 0x41000000"


def test_what_hardware_leaves_open_is_not_folded():
    code = "v1: %20 = v_fma_legacy_f32 0, 1.0, 0x80000000"
    assert run(code) == code


@pytest.mark.parametrize(
    "rule",
    [
        "v_add_f32(v_mul_f32(a, b), c) => v_fma_f32(a, c, b)  if contract",
        "v_add_f32(v_mul_f32(a, b), c) => v_fma_f32(a, b, c)",
        "v_add_f32(a, b) => v_sub_f32(a, b)",
    ],
)
def test_verify_catches_a_wrong_rule(rule):
    with pytest.raises(Mismatch):
        rewritten(f"{MUL} *2; {ADD}", rules=rule)


def test_an_excerpt_may_start_inside_a_loop():
    """Each lane keeps the SGPR of the turn in which it left."""
    text = (
        "s1: %5,  s1: %6:scc = s_add_u32 %4, 1\nv1: %7 = p_parallelcopy %5\n"
        "BB5\n/* logical preds: / linear preds: / kind: uniform, loop-exit, */\n"
        "v1: %8 = v_xor_b32 %7, %1\nv1: %9 = v_xor_b32 %8, %2\n"
    )
    rules = "v_xor_b32(v_xor_b32(a, b), c) => v_xor3_b32(a, b, c)"
    assert "v_xor3_b32 %7, %1, %2" in rewrite_text(text, rules=rules)[0]


def test_a_mark_in_a_loop_says_nothing_after_it():
    rules = """
    fact is_24bit(a: uint32) = ult(a, 0x1000000)
    v_xor_b32(a, v_lshrrev_b32(24, b)) => a  if is_24bit(b)
    """
    code = (
        "BB1 loop-header; s1: %20 = s_load_dword %10, 0; v1: %21 = v_mul_u32_u24 (is24bit)%20, %1;"
        " {} v1: %22 = v_lshrrev_b32 24, %20; v1: %23 = v_xor_b32 %21, %22"
    )
    assert "v_xor_b32" not in rewritten(code.format("BB2;"), rules=rules)
    assert "v_xor_b32" in rewritten(code.format("BB2 loop-exit;"), rules=rules)
