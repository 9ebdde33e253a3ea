"""`v_mbcnt`, whose value depends on the lane."""

import pytest

from rewrite import check_rules
from rewrite.errors import InputError
from rewrite.optimise.problems import Mismatch
from rewrite.sources import load_text
from tests.dialects.amd.engine.shaders import rewritten

LOW, HIGH = "v_mbcnt_lo_u32_b32", "v_mbcnt_hi_u32_b32"
VERDICTS = {
    f"{LOW}(0, b) => b": "proved",
    f"v_and_b32({HIGH}(a, {LOW}(b, 0)) as m, 63) => m": "proved",
    f"v_and_b32({HIGH}(a, {LOW}(b, 0)) as m, 31) => m": "refuted",
    f"{HIGH}(a, b) => b": "refuted",  # It holds in the first 33 lanes.
    f"{LOW}(a, b) => {HIGH}(a, b)": "refuted",
    f"v_mov_b32(dpp({LOW}(a, 0), #c)) => {LOW}(dpp(a, c), 0)": "unknown",
}
INDEX = f"v1: %20 = {LOW} -1, 0; v1: %21 = {HIGH}_e64 -1, %20"


@pytest.mark.parametrize(("rule", "status"), VERDICTS.items())
def test_verdict(rule, status):
    assert [each.status for each in check_rules(load_text(f"layer vop3\n{rule}"))] == [status]


def test_a_count_of_constants_is_not_folded():
    assert rewritten(INDEX) == INDEX


def test_the_library_adds_into_the_first_count():
    after = rewritten(f"{INDEX}; v1: %22 = v_add_u32 %21, %1")
    assert after == f"v1: %23 = {LOW} -1, %1; v1: %22 = {HIGH}_e64 -1, %23"


def test_verify_tries_other_lanes_than_the_first():
    with pytest.raises(Mismatch):
        rewritten(INDEX, rules=f"{HIGH}(a, b) => b")


def test_no_matcher_computes_one_for_a_guard():
    with pytest.raises(InputError, match="differs from lane to lane"):
        rewritten(INDEX, rules=f"{LOW}(#a, b) => b  if ieq({LOW}(a, 0), 0)")


def test_a_fact_about_one_is_not_known():
    rules = f"fact is_above(a: uint32) = ieq({LOW}(a, 0), 0)\n{LOW}(a, b) => b  if is_above(a)"
    assert rewritten(INDEX, rules=rules) == INDEX


def test_a_wave_of_32_is_still_one_without_its_last_compare():
    code = f"s1: %20, s1: %21:scc = s_and_b32 %5, %0:exec_lo; v1: %22 = {LOW} %20, 0;"
    code += " s1: %23 = v_cmp_gt_i32 %22, %2; v1: %24 = v_cndmask_b32 %22, %2, %23"
    assert "v_cmp" not in rewritten(code)
