"""The hints that the ACO engine answers, through the library's rules."""

import re

from tests.dialects.amd.engine.shaders import rewritten

FAR = "".join(f"p_unit_test {n}; " for n in range(40))
PRODUCTS = "v1: %20 = v_mul_f32 %1, %5; v1: %21 = v_mul_f32 %2, %5; "
SCALED = "v1: %22 = v_mul_f32 %20, %4; v1: %23 = v_fma_f32 %21, %4, %3; exp %22, %23"


def test_two_roots_share_a_product():
    assert re.sub(r"\(\w+\)", "", rewritten(PRODUCTS + SCALED)) == (
        "v1: %24 = v_mul_f32 %5, %4; v1: %22 = v_mul_f32 %1, %24; "
        "v1: %23 = v_fma_f32 %2, %24, %3; exp %22, %23"
    )


def test_one_root_keeps_its_order():
    code = PRODUCTS + SCALED.replace("%21, %4", "%21, %3")
    assert rewritten(code) == code


def test_roots_in_two_blocks_share_nothing():
    code = (
        "v1: %20 = v_mul_f32 %1, %5; v1: %22 = v_mul_f32 %20, %4; BB1; "
        "v1: %21 = v_mul_f32 %2, %5; v1: %23 = v_mul_f32 %21, %4; exp %22, %23"
    )
    assert rewritten(code) == code


def test_roots_in_one_chain_share_nothing():
    """Both want %4 * %5, but the first is a part of the second."""
    code = "v1: %20 = v_mul_f32 %1, %5; v1: %21 = v_mul_f32 %20, %4; v1: %22 = v_mul_f32 %21, %5"
    assert rewritten(code) == code


def test_a_far_product_stays_where_it_is():
    assert rewritten(PRODUCTS + FAR + SCALED) == PRODUCTS + FAR + SCALED


def test_the_later_sum_is_taken_in():
    sums = "v1: %20 = v_add_u32 %1, %2; v1: %21 = v_add_u32 %3, %4; "
    for operands in ("%20, %21", "%21, %20"):
        assert rewritten(f"{sums}v1: %22 = v_add_u32 {operands}").endswith("%3, %4, %20")


def test_a_narrow_load_keeps_its_extract():
    rest = "v1: %21 = p_extract %20, 0, 8, 1; v1: %22 = v_cvt_f32_i32 %21"
    assert "p_extract" in rewritten(f"v1b: %20 = ds_read_u8_d16 %1; {rest}")
    assert "p_extract" not in rewritten(f"v1: %20 = ds_read_b32 %1; {rest}")


def test_a_mark_is_not_written_on_a_field_of_its_register():
    """There it would say that the field is short after its sign is extended."""
    rules = "v_max_i32(b, v_bfe_i32(a, 0, 8)) => v_max_i32(b, sbyte0(a))"
    code = "v1: %20 = v_bfe_i32 (is16bit)%1, 0, 8; v1: %21 = v_max_i32 %2, %20"
    assert rewritten(code, rules=rules) == (
        "v1: %21 = v_max_i32 %2, %1 dst_sel:dword src0_sel:dword src1_sel:sbyte0"
    )
