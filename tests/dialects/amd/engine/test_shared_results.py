"""An instruction with several readers is absorbed by all of them, or by none."""

import pytest

from tests.dialects.amd.engine.shaders import rewritten

RULES = """
fadd(fmul(a, b) as m, c) => ffma(a, b, c)  if contract and not m.clamp and not m.omod
fsub(c, fmul(a, b) as m) => ffma(-a, b, c)  if contract and not m.clamp and not m.omod
"""
HALF = "v1: %20 = v_mul_f32 0.5, %2; v1: %21 = v_add_f32 %1, %20"


@pytest.mark.parametrize("between", ["", "BB1; "])
def test_all_readers_absorb_it(between):
    code = f"{HALF}; {between}v1: %22 = v_sub_f32 %1, %20; exp %21, %22"
    assert rewritten(code, rules=RULES) == (
        f"v1: %21 = v_fma_f32 0.5, %2, %1; {between}v1: %22 = v_fma_f32 -0.5, %2, %1; exp %21, %22"
    )


@pytest.mark.parametrize(
    "other",
    ["v_max_f32 %1, %20", "v_add_f32 %20, %20", "v_add_f32 0x40400000, %20", "p_parallelcopy %20"],
)
def test_one_reader_that_cannot_stops_all(other):
    code = f"{HALF}; v1: %22 = {other}; exp %21, %22"
    assert rewritten(code, gfx=90, rules=RULES) == code


def test_a_product_with_one_reader_comes_first():
    code = f"{HALF}; v1: %22 = v_mul_f32 %3, %4; v1: %23 = v_add_f32 %20, %22; exp %21, %23"
    assert rewritten(code, rules=RULES) == f"{HALF}; v1: %23 = v_fma_f32 %3, %4, %20; exp %21, %23"


def test_of_two_products_in_the_same_sums_one_goes():
    products = "v1: %20 = v_mul_f32 %1, %2; v1: %21 = v_mul_f32 %3, %4"
    code = f"{products}; v1: %22 = v_add_f32 %20, %21; v1: %23 = v_sub_f32 %20, %21; exp %22, %23"
    assert rewritten(code, rules=RULES) == (
        "v1: %20 = v_mul_f32 %1, %2; v1: %22 = v_fma_f32 %3, %4, %20;"
        " v1: %23 = v_fma_f32 -%3, %4, %20; exp %22, %23"
    )
