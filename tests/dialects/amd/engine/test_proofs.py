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
    ],
)
def test_what_hardware_may_not_do_is_refuted(rule):
    text = "layer vop3\n" + rule.format(plain="not m.clamp and not m.omod")
    assert prove(load_text(text).rules[0]).status == "refuted"
