"""Adds that go into the offsets of memory instructions."""

import pytest

from rewrite import check_rules
from rewrite.optimise.problems import Mismatch
from rewrite.sources import load_text
from tests.conftest import ROOT
from tests.dialects.amd.engine.shaders import rewritten

RULES = (ROOT / "rules/amd/memory.rw").read_text()
VECTOR = "v1: %20 = v_add_u32 {}, %1; "
SCALAR = "s1: (nuw)%20, s1: %21:scc = s_add_u32 %5, {}; "
LOAD = "v1: %30 = buffer_load_dword %10, "
SMEM = "s1: %30 = s_buffer_load_dword %10, "


@pytest.mark.parametrize(
    ("add", "before", "after"),
    [
        (VECTOR.format(16), LOAD + "%20, 0 offen glc", LOAD + "%1, 0 offset:16 offen glc"),
        (VECTOR.format(-4), LOAD + "%20, %5 offset:4 offen", LOAD + "%1, %5 offen"),
        (VECTOR.format(-8), LOAD + "%20, 0 offset:4 offen", None),
        (VECTOR.format("0x1000"), LOAD + "%20, 0 offen", None),
        (VECTOR.format(16), LOAD + "%20, 0 idxen", None),
        (VECTOR.format(16), LOAD + "%20, 0 offen swizzled", None),
        ("v1: %20 = v_add_u32 16, %5; ", LOAD + "%20, 0 offen", None),
        ("v1: %20 = v_add_u32 16, %1 clamp; ", LOAD + "%20, 0 offen", None),
        ("v1: %20 = p_parallelcopy 8; ", LOAD + "%20, %5 offen", LOAD + "v1: undef, %5 offset:8"),
        (SCALAR.format(8), LOAD + "v1: undef, %20", LOAD + "v1: undef, %5 offset:8"),
        (SCALAR.format(8), SMEM + "%20", SMEM + "8, %5"),
        (SCALAR.format("0x100"), SMEM + "4, %20 glc", SMEM + "0x104, %5 glc"),
        (SCALAR.format(2), SMEM + "%20", None),
        (SCALAR.format(8).replace("(nuw)", ""), SMEM + "%20", None),
        ("s1: %20 = p_parallelcopy 32; ", SMEM + "%20", SMEM + "32"),
        (VECTOR.format(16), "v1: %30 = ds_read_b32 %20", "v1: %30 = ds_read_b32 %1 offset0:16"),
        (VECTOR.format(16), "v2: %30 = ds_read2_b32 %20", None),
        (
            SCALAR.format(8),
            "v1: %30 = scratch_load_dword v1: undef, %20",
            "v1: %30 = scratch_load_dword v1: undef, %5 offset:8",
        ),
    ],
)
def test_offsets(add, before, after):
    assert rewritten(add + before, rules=RULES) == (after or add + before)


def test_gfx12_has_longer_offsets():
    code = VECTOR.format("0x1000") + LOAD + "%20, 0 offen"
    assert rewritten(code, gfx=120, rules=RULES) == LOAD + "%1, 0 offset:4096 offen"


def test_an_address_keeps_the_register_that_it_needs():
    code = "v1: %19 = v_lshlrev_b32 2, 0; v1: %20 = v_add_u32 16, %19; v1: %30 = ds_read_b32 %20"
    after = "v1: %19 = p_parallelcopy 0; v1: %30 = ds_read_b32 %19 offset0:16"
    assert rewritten(code, rules=RULES) == after


def test_stored_data_is_no_address():
    code = VECTOR.format(16) + "buffer_store_dword %10, {}, 0, %20 {}; exp %1"
    after = rewritten(code.format("%20", "offen"), rules=RULES)
    assert after == code.format("%1", "offset:16 offen")


def test_an_add_becomes_an_offset_before_another_rule_takes_it():
    rules = RULES + "v_add_u32(v_add_u32(a, b) as m, c) => v_add3_u32(a, b, c)  if not m.clamp"
    inner = "v1: %19 = v_add_u32 %1, %2; "
    code = f"{inner}v1: %20 = v_add_u32 16, %19; {LOAD}%20, 0 offen"
    assert rewritten(code, rules=rules) == f"{inner}{LOAD}%19, 0 offset:16 offen"


@pytest.mark.parametrize(
    "rule",
    [
        "smem_address(s_add_u32(a, #k), #o) => smem_address(a, iadd(o, k))  if ult(ior(o, k), 9)",
        "smem_address(s_add_u32[nuw](a, 2), 0) => smem_address(a, 2)",
        "buffer_address(v, #k, 0) => buffer_address(v, 0, k)",
        "lds_address(v_add_u32(a, #k), #o) => lds_address(a, iadd(o, k))",
    ],
)
def test_refuted(rule):
    assert [each.status for each in check_rules(load_text(f"layer vop3\n{rule}"))] == ["refuted"]


def test_verify_sees_a_lost_offset():
    rule = "lds_address(v_add_u32(a, #k), #o) => lds_address(a, k)"
    with pytest.raises(Mismatch):
        rewritten(VECTOR.format(16) + "v1: %30 = ds_read_b32 %20 offset0:4", rules=rule)
