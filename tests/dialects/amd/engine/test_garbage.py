"""Bits beyond a narrow register, which rules see as zeros."""

import pytest

from rewrite.dialects.amd.engine.replace import Rewrite
from rewrite.optimise.problems import Mismatch
from tests.dialects.amd.engine.shaders import rewritten

SPLIT = "v2b: %20, v2b: %21 = p_split_vector %1; "
HIGH_WORD = "dst_sel:dword src0_sel:dword src1_sel:uword1"
CASES = {
    "a retained instruction reads them": (
        "v_and_b32(0xffff, v_xor_b32(uword1(a), 5) as m) => m",
        SPLIT + "v1: %22 = v_xor_b32 5, %21; v1: %23 = v_and_b32 0xffff, %22",
    ),
    "a constant goes back into its register": (
        "v_bfi_b32(0xffff, #k, b) => v_and_or_b32(b, 0xffff0000, k)  if ult(k, 0x10000)",
        "v2b: %20 = p_parallelcopy 0x1234; v1: %23 = v_bfi_b32 0xffff, %20, %1",
    ),
    "another operand has the zeros": (
        "v_bfi_b32(0xffff, a, v_xor_b32(a, b)) => v_xor3_b32(a, 0, v_and_b32(0xffff0000, b))",
        SPLIT + "v1: %22 = v_xor_b32 %1, %2 dst_sel:dword src0_sel:uword1 src1_sel:dword;"
        " v1: %23 = v_bfi_b32 0xffff, %21, %22",
    ),
    "two reads must cancel": (
        "v_and_b32(0xff, a) => v_xor3_b32(a, 0, v_lshlrev_b32(8, v_lshrrev_b32(8, a)))",
        SPLIT + "v1: %23 = v_and_b32 0xff, %21",
    ),
    "two readers must agree": (
        "v_mov_b32(a) => a",
        "v1: %22 = v_mov_b32 %8; v1: %23 = v_sub_u32 %22, %22",
    ),
    "two readers of a part must agree": (
        "v_mov_b32(a) => a",
        "v1b: %19 = p_unit_test; v1: %22 = v_mov_b32 %19; v2b: %20 = p_extract_vector %22, 0;"
        " v2b: %23 = v_sub_u16 %20, %20",
    ),
    "a matched instruction stays for another reader": (
        "v_and_b32(0xffff0000, v_xor_b32(uword1(a), 5)) => 0",
        SPLIT + "v1: %22 = v_xor_b32 5, %21; v1: %23 = v_and_b32 0xffff0000, %22;"
        " v1: %24 = v_sub_u32 %22, %23",
    ),
    "a matched instruction stays as a variable": (
        "v_xor_b32(a, v_and_b32(0xffff0000, v_xor_b32(uword1(b), 5))) => a",
        SPLIT + "v1: %22 = v_xor_b32 5, %21; v1: %23 = v_and_b32 0xffff0000, %22;"
        " v1: %24 = v_xor_b32 %22, %23",
    ),
    "each reader would absorb the read": (
        None,
        "v1: %22 = v_xor_b32 %8, %1; v1: %23 = v_xor_b32 %22, %2; v1: %24 = v_xor_b32 %22, %3;"
        " v1: %25 = v_sub_u32 %23, %24",
    ),
    "a new instruction has a twin with zeros": (
        "v_xor_b32(v_add_u32(a, c) as m, v_add_u32(b, c) as n)"
        " => v_xor_b32(v_add_co_u32(a, c), v_add_co_u32(b, c))  if not m.clamp and not n.clamp",
        SPLIT + f"v1: %22 = v_add_u32 %21, %2; v1: %23 = v_add_u32 %2, %1 {HIGH_WORD};"
        " v1: %24 = v_xor_b32 %22, %23",
    ),
    "another root wants the same step on zeros": (
        None,
        SPLIT + "v1: %19 = p_parallelcopy 0x41200000; v1: %22 = v_mul_f32 %2, %19;"
        " v1: %23 = v_mul_f32 %22, %21; v1: %24 = v_mul_f32 %3, %19;"
        f" v1: %25 = v_mul_f32 %24, %1 {HIGH_WORD}; exp %23, %25",
    ),
    "they may make a denormal of a zero": (
        None,
        "v2b: %20 = p_parallelcopy 0x0; v1: %21 = v_add_f32 %1, %2;"
        " v1: %22 = v_cndmask_b32 %20, %21, %10; v1: %23 = v_mul_f32 1.0, %22",
    ),
}


@pytest.mark.parametrize(("rules", "code"), CASES.values(), ids=CASES)
def test_no_rewrite_rests_on_them(rules, code):
    assert rewritten(code, rules=rules) == code


def test_one_read_may_move():
    rules = "v_xor_b32(v_xor_b32(a, b), c) => v_xor3_b32(a, b, c)"
    code = SPLIT + "v1: %22 = v_xor_b32 %21, %2; v1: %23 = v_xor_b32 %22, %3"
    assert rewritten(code, rules=rules) == SPLIT + "v1: %23 = v_xor3_b32 %21, %2, %3"


def test_an_extract_that_stays_shows_none():
    code = SPLIT + "v1: %22 = p_extract %21, 0, 8, 0; v1: %23 = v_cvt_f32_u32 %22; exp %22, %23"
    assert "v_cvt_f32_ubyte" in rewritten(code)


@pytest.mark.parametrize(
    "case",
    [
        "a retained instruction reads them",
        "a constant goes back into its register",
        "two reads must cancel",
    ],
)
def test_verify_would_see_a_rewrite_that_rests_on_them(case, monkeypatch):
    monkeypatch.setattr(Rewrite, "_trusts_garbage", lambda *_: False)
    rules, code = CASES[case]
    with pytest.raises(Mismatch):
        rewritten(code, rules=rules)


def test_verify_lets_one_read_move_and_another_be_zeros():
    rules = "v_xor_b32(v_lshrrev_b32(16, uword1(a)), v_not_b32(b)) => v_xnor_b32(0, b)"
    code = SPLIT + "v1: %22 = v_lshrrev_b32 16, %21; v1: %23 = v_not_b32 %21;"
    assert "v_xnor_b32" in rewritten(code + " v1: %24 = v_xor_b32 %22, %23", rules=rules)
