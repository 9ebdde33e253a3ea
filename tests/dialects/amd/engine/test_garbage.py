"""Bits beyond a narrow register, which rules see as zeros."""

import pytest

from tests.dialects.amd.engine.shaders import rewritten

SPLIT = "v2b: %20, v2b: %21 = p_split_vector %1; "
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
}


@pytest.mark.parametrize(("rules", "code"), CASES.values(), ids=CASES)
def test_no_rewrite_rests_on_them(rules, code):
    assert rewritten(code, rules=rules) == code


def test_one_read_may_move():
    rules = "v_xor_b32(v_xor_b32(a, b), c) => v_xor3_b32(a, b, c)"
    code = SPLIT + "v1: %22 = v_xor_b32 %21, %2; v1: %23 = v_xor_b32 %22, %3"
    assert rewritten(code, rules=rules) == SPLIT + "v1: %23 = v_xor3_b32 %21, %2, %3"
