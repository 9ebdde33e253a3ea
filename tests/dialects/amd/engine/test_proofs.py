"""Guards that the model makes necessary."""

import pytest

from rewrite.prove.prover import prove
from rewrite.sources import load_text
from tests.dialects.amd.engine.shaders import LIBRARY


def test_fusing_a_clamped_product_is_refuted():
    text = (LIBRARY / "fma.rw").read_text().replace(" and not m.clamp", "", 1)
    [fuse] = [rule for rule in load_text(text).rules if rule.name == "fuse"]
    assert prove(fuse).status == "refuted"


@pytest.mark.parametrize(
    "rule",
    [
        "v_mul_f32(2.0, v_add_f32(a, b) as m) => v_add_f32[omod=2.0](a, b)  if nsz and {plain}",
        "v_mul_f32(2.0, v_add_f32(a, b) as m) => v_add_f32[omod=2.0](a, b)  if ftz and {plain}",
        "v_min_f32(v_max_f32(a, -1.0) as m, -0.0) => v_med3_f32(-0.0, -1.0, a)  if {plain}",
        "v_add_f32(v_mul_legacy_f32(a, b) as m, c) => v_fma_legacy_f32(a, b, c)"
        "  if contract and {plain}",
        "v_mul_f32(v_cvt_f32_f16(a) as m, b) => v_fma_mix_f32(a, b, -0.0@32)  if {plain}",
        "v_pk_add_f16(v_pk_mul_f16(a, b) as m, c) => v_pk_fma_f16(a, b, c)  if not m.clamp",
        "v_pk_mul_lo_u16[clamp](a, 0x20002) => v_pk_add_u16[clamp](a, a)",
        "v_cvt_f16_f32(v_fma_f32(a, b, c) as m) => v_fma_mixlo_f16(a, b, c)"
        "  if gfx >= 10 and {plain}",
        "v_cvt_f16_f32(v_mul_f32(a, b) as m) => v_fma_mixlo_f16(a, b, -0.0@32)"
        "  if gfx >= 10 and not rtz16 and not rtz32 and {plain}",
        "v_cvt_f16_f32(v_fma_mix_f32(a@32, b@32, c@32) as m) => v_fma_mixlo_f16(a, b, c)"
        "  if gfx < 10 and contract and not m.clamp",
        "v_add_f16(v_mul_f16[omod=0.5](a, b) as m, 0.0) => v_mul_f16[omod=0.5](a, b)"
        "  if ftz and not m.clamp",
        "v_ceil_f64(v_add_f64[omod=2.0](a, b) as m) => v_ceil_f64(v_add_f64(a, b))"
        "  if not ftz and not m.clamp",
        "v_cmp_class_f16(a, 2) => v_cmp_u_f16(a, a)",
        "v_cmp_class_f64(a, 1) => v_cmp_lt_f64(a, a)",
        "s_max_u32(a, b).scc => s_cmp_ge_u32(a, b)",
        "v_cmp_class_f32(v_max_f32(a, b) as m, 2) => v_cmp_u_f32(m, m)",
        "v_and_b32(v_add_f32(a, nan) as m, 0x400000) => 0x400000  if {plain}",
        "v_mul_lo_u16[clamp](a, 2) => v_add_u16[clamp](a, a)",
        "v_fract_f32(0xb0000000) as m => 1.0  if contract and not rtz and {plain}",
        "v_fract_f32(a) as m => v_sub_f32(a, v_floor_f32(a))  if contract and {plain}",
        "v_minimum_f32(a, b) => v_min_f32(a, b)",
    ],
)
def test_what_hardware_may_not_do_is_refuted(rule):
    text = "layer vop3\n" + rule.format(plain="not m.clamp and not m.omod")
    assert prove(load_text(text).rules[0]).status == "refuted"


@pytest.mark.parametrize(
    "rule",
    [
        "v_cvt_f16_f32(v_fma_f32(a, b, c) as m) => v_fma_mixlo_f16(a, b, c)"
        "  if gfx >= 10 and contract and {plain}",
        "v_ceil_f64(v_add_f64[omod=2.0](a, b) as m) => v_ceil_f64(v_add_f64(a, b))"
        "  if not ftz and not m.clamp and gfx < 12",
        "v_add_f32(v_mul_f32[omod=2.0](a, b) as m, 0.0) as r => v_mul_f32[omod=2.0](a, b)"
        "  if ftz and not m.clamp and not r.clamp and not r.omod",
        "v_cmp_class_f32(a, 3) => v_cmp_u_f32(a, a)",
        "v_mul_legacy_f32(a, -0.0) => 0.0",
        "v_mad_u16[clamp](a, 1, b) => v_add_u16[clamp](a, b)",
        "s_max_u32(a, b).scc => s_cmp_ge_u32(a, b)  if gfx >= 11",
        # It holds only because halves are flushed whenever doubles are.
        "v_cmp_eq_f64(v_cvt_f64_f32(v_cvt_f32_f16(0x0001) as m) as n, 0.0) => true"
        "  if ftz64 and {plain} and not n.clamp and not n.omod",
        "op v_perm_b32(a: uint32, b: uint32): uint32 = iadd(a, b)\nv_perm_b32(a, 0) => a",
    ],
)
def test_what_the_sources_agree_on_is_proved(rule):
    text = "layer vop3\n" + rule.format(plain="not m.clamp and not m.omod")
    assert prove(load_text(text).rules[0]).status == "proved"


def test_names_of_a_closed_reading_and_an_old_helper_still_load():
    text = """layer vop3
    op twice(a: float32): float32 = bcsel(legacy_zero_is_signed(), a, omod_factor(a, 1))
    v_add_f32(a, a) as r => twice(a)  if not r.clamp and not r.omod"""
    assert prove(load_text(text).rules[0]).status == "proved"
