"""The library's reassociations and its rules on scalars and bytes, all under `--verify`."""

import re

import pytest

from rewrite.optimise.problems import Mismatch
from tests.dialects.amd.engine.shaders import rewritten

# name: (generation, before, after)
CASES = {
    "a factor of two products": (
        103,
        "v1: %20 = v_mul_f32 %1, %4; v1: %21 = v_mul_f32 %2, %4; v1: %22 = v_mul_f32 %5, %20; "
        "v1: %23 = v_fma_f32 %6, %21, %22",
        "v1: %24 = v_mul_f32 %5, %1; v1: %25 = v_fma_f32 %2, %6, %24; v1: %23 = v_mul_f32 %25, %4",
    ),
    "a term into a dot product": (
        103,
        "v1: %20 = v_mul_f32 %1, %2; v1: %21 = v_fma_f32 %3, %4, %20; v1: %22 = v_sub_f32 %5, %21",
        "v1: %23 = v_fma_f32 -%1, %2, %5; v1: %22 = v_fma_f32 -%3, %4, %23",
    ),
    "one minus a factor": (
        103,
        "v1: %20 = v_sub_f32 1.0, %1; v1: %21 = v_mul_f32 %2, %20",
        "v1: %21 = v_fma_f32 -%2, %1, %2",
    ),
    "two constant factors": (
        103,
        "v1: %20 = v_mul_f32 0x40400000, %1; v1: %21 = v_mul_f32 0x40a00000, %20",
        "v1: %21 = v_mul_f32 0x41700000, %1",
    ),
    "negative omod": (
        103,
        "v1: %20 = v_fma_f32 %1, %2, %3; v1: %21 = v_mul_f32 -2.0, %20",
        "v1: %21 = v_fma_f32 -%1, %2, -%3 *2",
    ),
    "mad becomes fma on gfx10.1": (
        101,
        "v1: %20 = v_mul_f32 %1, %2; v1: %21 = v_add_f32 %20, %3",
        "v1: %21 = v_fma_f32 %1, %2, %3",
    ),
    "neg through a sum": (
        103,
        "v1: %20 = v_add_f32 %1, %2; v1: %21 = v_mul_f32 -1.0, %20",
        "v1: %21 = v_sub_f32 -%1, %2",
    ),
    "scalar nand": (
        103,
        "s1: %20, s1: %21:scc = s_and_b32 %5, %6; s1: %22, s1: %23:scc = s_not_b32 %20",
        "s1: %22, s1: %24:scc = s_nand_b32 %5, %6",
    ),
    "scalar shift and add": (
        103,
        "s1: %20, s1: %21:scc = s_lshl_b32 %5, 2; s1: %22, s1: %23:scc = s_add_u32 %20, %6",
        "s1: %22, s1: %24:scc = s_lshl2_add_u32 %5, %6",
    ),
    "scalar distance to a constant": (
        103,
        "s1: %20, s1: %21:scc = s_add_i32 %5, 7; s1: %22, s1: %23:scc = s_abs_i32 %20",
        "s1: %22, s1: %24:scc = s_absdiff_i32 %5, -7",
    ),
    "a test that SCC already holds": (
        103,
        "s1: %20, s1: %21:scc = s_and_b32 %5, %6; s1: %22:scc = s_cmp_lg_u32 %20, 0; "
        "s1: %23 = s_cselect_b32 %5, %7, %22:scc",
        "s1: %20, s1: %21:scc = s_and_b32 %5, %6; s1: %23 = s_cselect_b32 %5, %7, %21:scc",
    ),
    "scalar fma": (
        115,
        "s1: %20 = s_mul_f32 %5, %6; s1: %21 = s_add_f32 %20, %7",
        "s1: %21 = s_fmac_f32 %5, %6, %7",
    ),
    "a scalar product into a vector sum": (
        120,
        "s1: %20 = s_mul_f32 %5, %6; v1: %21 = v_add_f32 %20, %1",
        "v1: %21 = v_fma_f32 %5, %6, %1",
    ),
    "scalar neg into a source": (
        120,
        "s1: %20 = s_mul_f32 -1.0, %5; v1: %21 = v_max_f32 %20, %1",
        "v1: %21 = v_max_f32 -%5, %1",
    ),
    "a dot product's accumulator": (
        103,
        "v1: %20 = v_dot4_u32_u8 %1, %2, 0; v1: %21 = v_add_u32 %20, %3",
        "v1: %21 = v_dot4_u32_u8 %1, %2, %3",
    ),
    "absolute difference": (
        103,
        "v1: %20 = v_max_u32 %1, %2; v1: %21 = v_min_u32 %1, %2; v1: %22 = v_sub_u32 %20, %21; "
        "v1: %23 = v_add_u32 %22, %3",
        "v1: %23 = v_sad_u32 %1, %2, %3",
    ),
    "signed bytes on gfx11": (
        110,
        "v1: %20 = v_dot4_i32_iu8 %1*[-1,1], %2*[-1,1], 0; v1: %21 = v_add_u32 %20, %3",
        "v1: %21 = v_dot4_i32_iu8 %1*[-1,1], %2*[-1,1], %3",
    ),
    "signed bytes by unsigned ones": (
        120,
        "v1: %20 = v_dot4_i32_iu8 %1*[-1,1], %2, 0; v1: %21 = v_add_u32 %20, %3",
        "v1: %21 = v_dot4_i32_iu8 %1*[-1,1], %2, %3",
    ),
    "signs that are not modelled": (
        110,
        "v1: %20 = v_dot4_i32_iu8 %1, %2*[-1,1], 0; v1: %21 = v_add_u32 %20, %3",
        "v1: %20 = v_dot4_i32_iu8 %1, %2*[-1,1], 0; v1: %21 = v_add_u32 %20, %3",
    ),
    "a constant pair of halves stays in its register": (
        103,
        "v1: %19 = p_parallelcopy 1.0; v1: %20 = v_dot2_f32_f16 %1, %19, 0; "
        "v1: %21 = v_add_f32 %20, %3",
        "v1: %19 = p_parallelcopy 1.0; v1: %21 = v_dot2_f32_f16 %1, %19, %3",
    ),
    "an inline pair of halves": (
        103,
        "v1: %20 = v_dot2_f32_f16 %1, 1.0, 0; v1: %21 = v_add_f32 %20, %3",
        "v1: %20 = v_dot2_f32_f16 %1, 1.0, 0; v1: %21 = v_add_f32 %20, %3",
    ),
    "a scalar product of short values": (
        103,
        "s1: %20 = s_mul_i32 (is16bit)%5, 12; v1: %21 = v_add_u32 %20, %3",
        "v1: %21 = v_mad_u32_u24 (is16bit)%5, 12, %3",
    ),
    "a scalar product of a long value": (
        103,
        "s1: %20 = s_mul_i32 (is24bit)%5, %6; v1: %21 = v_add_u32 %20, %3",
        "s1: %20 = s_mul_i32 (is24bit)%5, %6; v1: %21 = v_add_u32 %20, %3",
    ),
    "a sign through a split": (
        110,
        "v1: %20 = v_pk_mul_f16 %1, -1.0.xx; v2b: %21, v2b: %22 = p_split_vector %20; "
        "v2b: %23 = v_mul_f16 %21, %22",
        "v2b: %23 = v_mul_f16 -%1, -hi(%1)",
    ),
    "a sign that one half's reader cannot take": (
        110,
        "v1: %20 = v_pk_mul_f16 %1, -1.0.xx; v2b: %21, v2b: %22 = p_split_vector %20; "
        "v2b: %23 = v_rcp_f16 %21; exp %22, %23",
        "v1: %20 = v_pk_mul_f16 %1, -1.0.xx; v2b: %21, v2b: %22 = p_split_vector %20; "
        "v2b: %23 = v_rcp_f16 %21; exp %22, %23",
    ),
    "a scaled word": (
        110,
        "v1: %20 = p_extract %1, 1, 16, 0; v1: %21 = v_mul_u32_u24 48, %20",
        "v1: %21 = v_mad_u32_u16 48, hi(%1), 0",
    ),
    "rotation": (
        103,
        "v1: %20 = v_lshlrev_b32 5, %1; v1: %21 = v_lshrrev_b32 27, %1; "
        "v1: %22 = v_or_b32 %20, %21",
        "v1: %22 = v_alignbit_b32 %1, %1, 27",
    ),
    "two low halves": (
        103,
        "v1: %20 = v_lshlrev_b32 16, %1; v1: %21 = v_and_b32 0xffff, %2; "
        "v1: %22 = v_or_b32 %20, %21",
        "v1: %22 = v_perm_b32 %1, %2, 0x5040100",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_rewrites(name):
    gfx, before, after = CASES[name]
    assert re.sub(r"\(\w+Preserve\)", "", rewritten(before, gfx=gfx)) == after


def test_verify_trusts_only_the_operand_that_is_marked():
    _, before, _ = CASES["a scalar product of a long value"]
    rule = "v_add_u32(s_mul_i32(a, b), c) as r => v_mad_u32_u24(a, b, c) if is_24bit(a)"
    with pytest.raises(Mismatch):
        rewritten(before, rules=f"fact is_24bit(a: uint32) = ult(a, 0x1000000)\n{rule}")


@pytest.mark.parametrize("name", [*CASES][:4])
def test_precise_code_keeps_its_order(name):
    gfx, before, _ = CASES[name]
    precise = before.replace("v1: %", "v1: (precise)%")
    assert rewritten(precise, gfx=gfx) == precise
