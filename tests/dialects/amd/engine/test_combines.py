"""What rules/amd makes of each kind of code. Every case also runs under `--verify`."""

import pytest

from tests.dialects.amd.engine.shaders import rewritten

MUL = "v1: %20 = v_mul_f32 %1, %2; "
SUM = "v1: %20 = v_add_f32 %1, %2; "
BIT = "v1: %20 = v_cndmask_b32 0, 1, %10; "
HALVES = "v2b: %20, v2b: %21 = p_split_vector %1; "
LESS = "s2: %20 = v_cmp_lt_f32 %1, %2; "

# name: (generation, before, after)
CASES = {
    "neg into a source": (
        103,
        "v1: %20 = v_mul_f32 -1.0, %1; v1: %21 = v_max_f32 %20, %2",
        "v1: %21 = v_max_f32 -%1, %2",
    ),
    "abs of neg": (
        103,
        "v1: %20 = v_mul_f32 -1.0, %1; v1: %21 = v_rcp_f32 |%20|",
        "v1: %21 = v_rcp_f32 |%1|",
    ),
    "neg of a canonical value into a select": (
        103,
        SUM + "v1: %21 = v_mul_f32 -1.0, %20; v1: %22 = v_cndmask_b32 %21, %3, %10",
        SUM + "v1: %22 = v_cndmask_b32 -%20, %3, %10",
    ),
    "neg through a product": (
        103,
        MUL + "v1: %21 = v_mul_f32 -1.0, %20",
        "v1: %21 = v_mul_f32 -%1, %2",
    ),
    "neg becomes a subtraction": (
        103,
        "v1: %20 = v_mul_f32 -1.0, %1; v1: %21 = v_add_f32 %20, %2",
        "v1: %21 = v_sub_f32 %2, %1",
    ),
    "clamp": (103, SUM + "v1: %21 = v_med3_f32 0, 1.0, %20", "v1: %21 = v_add_f32 %1, %2 clamp"),
    "omod, then clamp": (
        103,
        "v1: %20 = v_sqrt_f32 %1; v1: %21 = v_mul_f32 2.0, %20; v1: %22 = v_med3_f32 0, 1.0, %21",
        "v1: %22 = v_sqrt_f32 %1 *2 clamp",
    ),
    "clamp after an omod": (
        103,
        "v1: %20 = v_sqrt_f32 %1 *4; v1: %22 = v_med3_f32 0, 1.0, %20",
        "v1: %22 = v_sqrt_f32 %1 *4 clamp",
    ),
    "fma": (103, MUL + "v1: %21 = v_add_f32 %3, %20", "v1: %21 = v_fma_f32 %1, %2, %3"),
    "fma from sub": (110, MUL + "v1: %21 = v_sub_f32 %3, %20", "v1: %21 = v_fma_f32 -%1, %2, %3"),
    "fma from subrev": (
        103,
        MUL + "v1: %21 = v_subrev_f32 %3, |%20|",
        "v1: %21 = v_fma_f32 |%1|, |%2|, -%3",
    ),
    "mad needs no licence": (
        90,
        MUL + "v1: (precise)%21 = v_add_f32 %3, %20",
        "v1: (precise)%21 = v_mad_f32 %1, %2, %3",
    ),
    "fma of halves": (
        90,
        "v2b: %20 = v_mul_f16 %8, %9; v2b: %21 = v_add_f16 1.0, %20",
        "v2b: %21 = v_fma_f16 %8, %9, 1.0",
    ),
    "fma of doubles": (
        103,
        "v2: %20 = v_mul_f64_e64 %12, %13; v2: %21 = v_add_f64_e64 %20, -%14",
        "v2: %21 = v_fma_f64 %12, %13, -%14",
    ),
    "legacy fma": (
        103,
        "v1: %20 = v_mul_legacy_f32 %1, %2; v1: %21 = v_add_f32 %20, %3",
        "v1: %21 = v_fma_legacy_f32 %1, %2, %3",
    ),
    "packed fma": (
        103,
        "v1: %20 = v_pk_mul_f16 %1, %2.xx; v1: %21 = v_pk_add_f16 %3, -%20",
        "v1: %21 = v_pk_fma_f16 -%1, %2.xx, %3",
    ),
    "packed fma of a swizzled product": (
        103,
        "v1: %20 = v_pk_mul_f16 %1*[-1,1], %2.yx; v1: %21 = v_pk_add_f16 %3, %20.yx",
        "v1: (SzInfNaNPreserve)%21 = v_pk_fma_f16 %1.yx*[1,-1], %2, %3",
    ),
    "mix": (
        103,
        HALVES + "v1: %22 = v_cvt_f32_f16 %21; v1: %23 = v_fma_f32 %2, -%22, %3",
        "v1: %23 = v_fma_mix_f32 -hi(%1), %2, %3",
    ),
    "mixlo": (
        110,
        MUL + "v2b: %21 = v_cvt_f16_f32 %20",
        "v2b: %21 = v_fma_mixlo_f16 %1, %2, neg(0)",
    ),
    "max3 through a negation": (
        90,
        "v1: %20 = v_min_f32 %1, %2; v1: %21 = v_max_f32 -%20, %3",
        "v1: %21 = v_max3_f32 -%1, -%2, %3",
    ),
    "med3": (
        103,
        "v1: %20 = v_max_f32 2.0, %1; v1: %21 = v_min_f32 4.0, %20",
        "v1: %21 = v_med3_f32 4.0, 2.0, %1",
    ),
    "minmax": (
        110,
        "v1: %20 = v_min_i32 %1, %2; v1: %21 = v_max_i32 %3, %20",
        "v1: %21 = v_minmax_i32 %1, %2, %3",
    ),
    "add3": (
        90,
        "v1: %20 = v_add_u32 %1, %2; v1: %21 = v_add_u32 %3, %20",
        "v1: %21 = v_add3_u32 %1, %2, %3",
    ),
    "a scalar shift": (
        103,
        "s1: %20, s1: %21:scc = s_lshl_b32 %5, 4; v1: %22 = v_add_u32 %20, %1",
        "v1: %22 = v_lshl_add_u32 %5, 4, %1",
    ),
    "constants are joined": (
        90,
        "v1: %20 = v_add_u32 60, %1; v1: %21 = v_add_u32 40, %20",
        "v1: %21 = v_add_u32 0x64, %1",
    ),
    "bfi": (
        103,
        "v1: %20 = v_not_b32 %1; v1: %21 = v_and_b32 %20, %3; v1: %22 = v_and_b32 %1, %2;"
        "v1: %23 = v_or_b32 %21, %22",
        "v1: %23 = v_bfi_b32 %1, %2, %3",
    ),
    "16-bit mad": (
        103,
        "v2b: %20 = v_mul_lo_u16_e64 %8, %9; v2b: %21 = v_add_u16_e64 %20, 7",
        "v2b: %21 = v_mad_u16 %8, %9, 7",
    ),
    "select into a carry": (
        103,
        BIT + "v1: %21 = v_add_u32 %1, %20",
        "v1: %21, s2: %22 = v_addc_co_u32 0, %1, %10",
    ),
    "select into a borrow": (
        90,
        BIT + "v1: %21 = v_sub_u32 %1, %20",
        "v1: %21, s2: %22 = v_subbrev_co_u32 0, %1, %10",
    ),
    "inverted compare": (
        103,
        LESS
        + "s2: %21, s1: %22:scc = s_not_b64 %20; s2: %23, s1: %24:scc = s_and_b64 %21, %0:exec",
        "s2: %23 = v_cmp_nlt_f32 %1, %2",
    ),
    "inverted compare in a wave of 32": (
        103,
        "s1: %20 = v_cmp_lt_i32 %1, %2; s1: %21, s1: %22:scc = s_not_b32 %20;"
        "s1: %23, s1: %24:scc = s_and_b32 %21, %0:exec_lo",
        "s1: %23 = v_cmp_ge_i32 %1, %2",
    ),
    "ordering test": (
        103,
        LESS + "s2: %21 = v_cmp_neq_f32 %1, %1; s2: %22 = v_cmp_neq_f32 %2, %2;"
        "s2: %23, s1: %24:scc = s_or_b64 %21, %22; s2: %25, s1: %26:scc = s_or_b64 %20, %23",
        "s2: (InfNaNPreserve)%25 = v_cmp_nge_f32 %1, %2",
    ),
    "byte conversion": (
        110,
        "v1: %20 = p_extract %1, 2, 8, 0; v1: %21 = v_cvt_f32_u32 %20",
        "v1: %21 = v_cvt_f32_ubyte2 %1",
    ),
    "extract into opsel": (
        110,
        "v1: %20 = p_extract %1, 1, 16, 0; v2b: %21 = v_add_f16 %20, %8",
        "v2b: %21 = v_add_f16 hi(%1), %8",
    ),
    "extract into SDWA": (
        103,
        "v1: %20 = p_extract %1, 1, 8, 1; v1: %21 = v_add_u32 %2, %20",
        "v1: %21 = v_add_u32 %2, %1 dst_sel:dword src0_sel:dword src1_sel:sbyte1",
    ),
    "a byte of a word": (
        103,
        "v1: %20 = p_extract %1, 1, 16, 0; v1: %21 = p_extract %20, 1, 8, 0;"
        "v1: %22 = v_add_u32 %2, %21",
        "v1: %22 = v_add_u32 %2, %1 dst_sel:dword src0_sel:dword src1_sel:ubyte3",
    ),
    "insert into SDWA": (
        90,
        "v1: %20 = v_sub_u32 %1, %2; v1: %21 = p_insert %20, 1, 16",
        "v1: %21 = v_sub_u32 %1, %2 dst_sel:uword1 src0_sel:dword src1_sel:dword",
    ),
    "flags are inherited": (
        103,
        "v1: (InfPreserve)%20 = v_mul_f32 %1, %2; v1: (SzPreserve)%21 = v_add_f32 %3, %20",
        "v1: (SzInfPreserve)%21 = v_fma_f32 %1, %2, %3",
    ),
}

# name: (generation, code)
LEFT_ALONE = {
    "precise": (103, MUL + "v1: (precise)%21 = v_add_f32 %3, %20"),
    "clamped product": (103, "v1: %20 = v_mul_f32 %1, %2 clamp; v1: %21 = v_add_f32 %3, %20"),
    "omod where -0 counts": (103, SUM + "v1: (SzPreserve)%21 = v_mul_f32 2.0, %20"),
    "omod with denormals kept": (103, "v2b: %20 = v_add_f16 %8, %9; v2b: %21 = v_mul_f16 2.0, %20"),
    "a multiply that flushes for a select": (
        103,
        "v1: %20 = v_mul_f32 -1.0, %1; v1: %21 = v_cndmask_b32 %20, %3, %10",
    ),
    "a multiply that flushes for a class test": (
        103,
        "v1: %20 = v_mul_f32 -1.0, %1; s2: %21 = v_cmp_class_f32 %20, %2",
    ),
    "median of a NaN": (
        103,
        "v1: (NaNPreserve)%20 = v_min_f32 4.0, %1; v1: %21 = v_max_f32 2.0, %20",
    ),
    "saturating add": (103, "v1: %20 = v_add_u32 %1, %2; v1: %21 = v_add_u32 %3, %20 clamp"),
    "mix on gfx9": (90, "v1: %20 = v_cvt_f32_f16 %8; v1: %21 = v_add_f32 %20, %1"),
}


@pytest.mark.parametrize("name", CASES)
def test_combines(name):
    gfx, before, after = CASES[name]
    assert rewritten(before, gfx=gfx) == after


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_leaves_alone(name):
    gfx, code = LEFT_ALONE[name]
    assert rewritten(code, gfx=gfx) == code


def test_the_mode_decides_between_mad_and_fma():
    code = MUL + "v1: %21 = v_add_f32 %3, %20"
    assert "v_mad_f32" in rewritten(code, gfx=90, mode="ftz")
    assert "v_fma_f32" in rewritten(code, gfx=90, mode="ieee")
