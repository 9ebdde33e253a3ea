"""Scalar instructions, and SCC and carries as second results."""

import pytest

from rewrite import check_rules
from rewrite.optimise.problems import Mismatch
from rewrite.sources import load_text
from tests.dialects.amd.engine.shaders import rewritten

RULES = """
s_not_b32(s_and_b32(a, b)) => s_nand_b32(a, b)
s_add_u32(s_lshl_b32(a, 2), b) => s_lshl2_add_u32(a, b)
s_cmp_lg_u32(s_or_b32(a, b), 0) => s_or_b32(a, b).scc
s_cmp_eq_u32(a, a) => true
s_cselect_b32(a, b, true) => a
s_sub_u32(a, b).scc => s_cmp_lt_u32(a, b)
s_add_f32(s_mul_f32(a, b), c) => s_fmac_f32(a, b, c)  if contract
s_add_f16(s_mul_f16(a, b), c) => s_fmac_f16(a, b, c)  if contract
v_cmp_lt_u32(v_add_co_u32(a, b) as m, a) => v_add_co_u32(a, b).carry  if not m.clamp
v_xor_b32(a, b) => s_xor_b32(a, b)
v_cndmask_b32(a, b, v_cmp_gt_i32(x, y)) => v_cndmask_b32(a, b, s_cmp_gt_i32(x, y))
s_cselect_b32(a, b, s_cmp_gt_i32(x, y)) => s_cselect_b32(a, b, v_cmp_gt_i32(x, y))
s_max_u32(a, b) => v_max_u32(a, b)
"""
AND = "s1: %20, s1: %21:scc = s_and_b32 %5, %6"
NOT = "s1: %22, s1: %23:scc = s_not_b32 %20"
SELECT = "s1: %30 = s_cselect_b32 %5, %6, {}:scc"
FIRES = {
    "a combine": (f"{AND}; {NOT}", "s1: %22, s1: %24:scc = s_nand_b32 %5, %6"),
    "a literal through a copy": (
        "s1: %20, s1: %21:scc = s_lshl_b32 %5, 2; s1: %22 = p_parallelcopy 0x100;"
        " s1: %23, s1: %24:scc = s_add_u32 %22, %20",
        "s1: %23, s1: %25:scc = s_lshl2_add_u32 %5, 0x100",
    ),
    "SCC of a matched instruction": (
        "s1: %20, s1: %21:scc = s_or_b32 %5, %6; s1: %22:scc = s_cmp_lg_u32 %20, 0;"
        f" {SELECT.format('%22')}",
        f"s1: %20, s1: %21:scc = s_or_b32 %5, %6; {SELECT.format('%21')}",
    ),
    "SCC as the root": (
        f"s1: %20, s1: %21:scc = s_sub_u32 %5, %6; {SELECT.format('%21')}",
        f"s1: %31:scc = s_cmp_lt_u32 %5, %6; {SELECT.format('%31')}",
    ),
    "a constant SCC": (
        f"s1: %20:scc = s_cmp_eq_u32 %7, %7; {SELECT.format('%20')}; exp %30",
        "exp %5",
    ),
    "a carry": (
        "v1: %20, s2: %21 = v_add_co_u32_e64 %1, %2; s2: %22 = v_cmp_lt_u32 %20, %1; exp %20, %22",
        "v1: %20, s2: %21 = v_add_co_u32_e64 %1, %2; exp %20, %21",
    ),
    "a tied addend": (
        "s1: %20 = s_mul_f32 %5, %6; s1: %21 = s_add_f32 %20, 1.0",
        "s1: %21 = s_fmaak_f32 %5, %6, 0x3f800000",
    ),
    "halves in SGPRs": (
        "s1: %20 = s_mul_f16 %5, %6; s1: %21 = s_add_f16 %20, %7",
        "s1: %21 = s_fmac_f16 %5, %6, %7",
    ),
    "a vector instruction on SGPRs": (
        "v1: %20 = v_xor_b32 %5, %6; v1: %21 = v_add_u32 %20, %1",
        "s1: %22, s1: %23:scc = s_xor_b32 %5, %6; v1: %21 = v_add_u32 %22, %1",
    ),
}
REFUSED = {
    "the root's SCC is read": f"{AND}; {NOT}; exp %22, %23:scc",
    "an inner SCC is read": f"{AND}; {NOT}; exp %22, %21:scc",
    "two literals": "s1: %20, s1: %21:scc = s_lshl_b32 0x100, 2; exp %20, %21:scc;"
    " s1: %23, s1: %24:scc = s_add_u32 0x200, %20; exp %23",
    "the first result would stay": "s1: %20, s1: %21:scc = s_sub_u32 %5, %6; exp %20, %21:scc",
    "a VGPR in a scalar instruction": "v1: %20 = v_xor_b32 %5, %1",
    "a VGPR for an SGPR": "s1: %20, s1: %21:scc = s_max_u32 %5, %6",
    "SCC for a lane mask": "s1: %20 = v_cmp_gt_i32 %5, %6; v1: %21 = v_cndmask_b32 %1, %2, %20",
    "a lane mask for SCC": "s1: %19 = v_cmp_eq_u32 %1, %2; s1: %20:scc = s_cmp_gt_i32 %5, %6;"
    f" {SELECT.format('%20')}; exp %19, %30",
}


@pytest.mark.parametrize("name", FIRES)
def test_fires(name):
    before, after = FIRES[name]
    assert rewritten(before, gfx=115, rules=RULES) == after


@pytest.mark.parametrize("name", REFUSED)
def test_refuses(name):
    assert rewritten(REFUSED[name], gfx=115, rules=RULES) == REFUSED[name]


def test_a_vector_opcode_on_half_of_an_sgpr_takes_no_inline_constant():
    rule = "s_mul_f16(2.0, v_s_rcp_f16(a)) => v_s_rcp_f16[omod=2.0](a)"
    code = "s1: %20 = v_s_rcp_f16 0x3c00; s1: %21 = s_mul_f16 2.0, %20"
    assert rewritten(code, gfx=120, rules=rule, verify=False).endswith("= v_s_rcp_f16 0x3c00 *2")


def test_the_rules_are_right():
    assert {result.status for result in check_rules(load_text(f"layer vop3\n{RULES}"))} == {
        "proved"
    }


STALE = "s_add_u32(s_lshl_b32(a, 2), b).scc => s_lshl2_add_u32(a, b).scc"


@pytest.mark.parametrize(
    "rule",
    [
        STALE,
        "s_cselect_b32(x, y, s_min_u32(a, b).scc) => s_cselect_b32(x, y, s_min_u32(b, a).scc)",
        "s_add_u32(a, b).scc => s_add_i32(a, b).scc",
        "v_add_co_u32(a, -1).carry => v_sub_co_u32(a, 1).carry",
    ],
)
def test_a_second_result_that_changes_is_refuted(rule):
    assert [result.status for result in check_rules(load_text(f"layer vop3\n{rule}"))] == [
        "refuted"
    ]


def test_verify_sees_a_stale_scc():
    code = "s1: %20, s1: %21:scc = s_lshl_b32 %5, 2; s1: %22, s1: %23:scc = s_add_u32 %20, %6;"
    with pytest.raises(Mismatch):
        rewritten(code + SELECT.format("%23"), rules=STALE)


def test_verify_sees_a_wrong_scalar():
    with pytest.raises(Mismatch):
        rewritten(f"{AND}; {NOT}", rules="s_not_b32(s_and_b32(a, b)) => s_nor_b32(a, b)")


def test_new_instructions_that_differ_in_a_promise_stay_apart():
    rules = """
    s_cselect_b32(s_add_i32[nuw](a, b), s_add_i32(a, b), c)
        => s_cselect_b32(s_add_u32[nuw](a, b), s_add_u32(a, b), c)
    """
    code = (
        "s1: (nuw)%20, s1: %21:scc = s_add_i32 %5, %6; s1: %22, s1: %23:scc = s_add_i32 %5, %6;"
        " s1: %24 = s_cselect_b32 %20, %22, %7:scc"
    )
    after = rewritten(code, rules=rules)
    assert (after.count("s_add_u32"), after.count("(nuw)")) == (2, 1)
