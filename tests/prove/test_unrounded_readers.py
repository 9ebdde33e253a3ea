"""What was written for floats must not misread a value that has lost its rounding."""

import pytest

from rewrite.prove.prover import prove
from rewrite.sources import load_text


def status(text):
    return prove(load_text(text).rules[-1]).status


@pytest.mark.parametrize(
    ("view", "rule", "expected"),
    [
        ("feq(x, 0.0)", "fmul(1e-30@32, 1e-30) as r ~> 1.0", "refuted"),
        ("feq(x, 0.0)", "fmul(1.0@32, 1.0) as r ~> fmul(1e-30, 1e-30)", "refuted"),
        ("fisfinite(x)", "fmul(1e30@32, 1e30) as r ~> 1.0", "refuted"),
        ("fisfinite(x)", "fmul(0.0@32, 0.0) as r ~> fmul(1e30, 1e30)", "refuted"),
        ("fsat(x)", "fmax(fmul(fmul(a@32, 5.0), 3.0), 0.0) as r ~> fmul(a, 15.0)", "proved"),
    ],
)
def test_a_view_reads_a_rounded_result(view, rule, expected):
    assert status(f"use seen(x: float) = {view}\n{rule} if seen(r)") == expected


@pytest.mark.parametrize(("result", "expected"), [("false", "refuted"), ("true", "proved")])
def test_an_unlicensed_test_that_rounds_reads_a_float(result, expected):
    text = (
        "op is_number(x: float32): bool1 = feq(fmul(x, 1.0), x)\n"
        f"is_number(fdiv(1.0, 3.0) as m) => {result} if m.inexact"
    )
    assert status(text) == expected


@pytest.mark.parametrize(
    "body", ["b2f(ieee_eq(flushed(a), 0.0))", "if_zero(flush[always](a))", "seq(flushed(a), 0.0)"]
)
def test_a_test_for_denormals_may_span_several_opcodes(body):
    text = (
        "op flushed(a: float32): float32 = flush[always](a)\n"
        "op if_zero(a: float32): float32 = b2f(ieee_eq(a, 0.0))\n"
        f"op step(a: float32): float32 = {body}\n"
        "step(a) ~> b2f(feq(a, 0.0)) if not ftz"
    )
    assert status(text) == "refuted"


@pytest.mark.parametrize(
    "test", ["fneu(b, 0.0) and flt(fdiv(a, b), 1.0)", "feq(b, 0.0) or flt(fdiv(a, b), 1.0)"]
)
def test_a_definition_may_guard_its_own_division(test):
    text = (
        f"op guarded(a: float32, b: float32): float32 = bcsel({test}, 1.0, 2.0)\n"
        "guarded(a, b) ~> bcsel(feq(b, 0.0), 7.0, guarded(a, b))"
    )
    assert status(text) == "refuted"


def test_an_unreal_operand_is_read_though_another_settles_the_test():
    assert status("fmulz(a, frcp(a)) ~> 1.0") == "proved"


@pytest.mark.parametrize(("bits", "expected"), [(16, "unknown"), (32, "unknown"), (64, "refuted")])
def test_where_takes_no_denormal_for_a_normal_double(bits, expected):
    assert status(f"fmul(a@{bits}, 1.0) ~> 0.0 within 1 ulp where not fisnormal(a)") == expected


@pytest.mark.parametrize(
    "test",
    [
        "b2f32(iand(fneu32(b, 0.0), flt32(fdiv(a, b), 1.0)))",
        "b2f32(ior(feq32(b, 0.0), flt32(fdiv(a, b), 1.0)))",
    ],
)
@pytest.mark.parametrize("bound", ["", "within 2 abs"])
def test_a_wide_boolean_guards_a_division_too(test, bound):
    text = (
        f"op guarded(a: float32, b: float32): float32 = {test}\n"
        f"guarded(a, b) ~> bcsel(feq(b, 0.0), 7.0, {'0.0' if bound else 'guarded(a, b)'}) {bound}"
    )
    assert status(text) == "refuted"


def test_a_test_for_denormals_may_compare_bits():
    text = "op tiny(x: float32): float32 = b2f(ine(flush[always](x), x))\n"
    assert status(text + "tiny(a) ~> 0.0 if not ftz") == "refuted"


def test_a_widened_real_number_may_be_denormal():
    text = (
        "op above(a: float32, b: float32): bool1 = ieee_lt(b, flush[always](a))\n"
        "b2f32(above(f2f32(f2f16(x@32)), f2f32(f2f16(y@32)))) ~> b2f32(flt(y, x))"
        " within 0.5 abs where y == 0 if not ftz"
    )
    assert status(text) == "refuted"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("u2f32(f2u16_sat(bcsel(c, inf, 1.0@16))) ~> 1.0", "unknown"),
        ("fexp2(bcsel(c, -inf, 0.0@16)) ~> 1.0", "unknown"),
        ("bcsel(c, fmin(fmax(a@16, inf), 5.0), 1.0) ~> 1.0", "unknown"),
        ("fadd(fmin(a@16, inf), 0.0) ~> a", "proved"),
        ("fadd(0.0@16, 0.0) ~> frsq(inf)", "proved"),
    ],
)
def test_a_spelled_out_infinity_takes_no_input_out_of_a_bound(rule, expected):
    assert status(f"{rule} within 1 ulp") == expected


def test_a_limit_promises_nothing_where_its_bound_has_no_value():
    text = "limit frcp(a@16) within 1 / abs(a - 3) ulp\nfrcp(a@16) ~> frcp(a) within 1 ulp"
    assert [status(f"{text} where a == {a}") for a in (3, 5)] == ["refuted", "proved"]


@pytest.mark.parametrize("bound", ["", "within 1 ulp"])
def test_a_difference_past_an_unreal_step_is_a_warning(bound):
    def warnings(replacement):
        verdict = prove(load_text(f"fmin(frcp(b2f16(c)), 5.0) ~> {replacement} {bound}").rules[0])
        assert verdict.status == "proved"
        return verdict.warnings

    (warning,) = warnings("1.0")
    assert "c = false" in warning and "gives 5.0 and the replacement 1.0" in warning
    assert not warnings("bcsel(c, 1.0, 5.0)")


def test_a_limit_that_cannot_be_read_stops_no_proof_without_a_bound():
    limit = "limit frcp(a@16) within 1 ulp where fisnormal(a)\n"
    assert status(limit + "fdiv(3.0, a@16) ~> fmul(3.0, frcp(a))") == "proved"


@pytest.mark.parametrize(("bound", "expected"), [("", "refuted"), ("within 1 ulp", "unknown")])
@pytest.mark.parametrize(
    "rule",
    [
        "layer vop3\nv_min_f32(|v_cndmask_b32(1.0, inf, c)|, 5.0) ~> 1.0",
        "layer vop3\nv_max_f32(-v_cndmask_b32(1.0, inf, c), -5.0) ~> -1.0",
        "fmin(unpack_32_2x16_split_x(bcsel(c, 0x7c00, 0x3c00)), 5.0) ~> 1.0",
    ],
)
def test_an_infinity_is_still_spelled_out_once_its_bits_are_moved(rule, bound, expected):
    assert status(f"{rule} {bound}") == expected


@pytest.mark.parametrize(("mode", "expected"), [("ftz", "refuted"), ("not ftz", "proved")])
def test_a_view_may_read_a_flushed_result(mode, expected):
    text = (
        "use seen(x: float32) = ieq(x, 0)\n"
        f"fmul(1.0@32, 1.0) as r ~> fmul(1e-20, 1e-20) if seen(r) and {mode}"
    )
    assert status(text) == expected


@pytest.mark.parametrize(
    "rule",
    [
        "fmax(fabs(a@32), 1.0) as r ~> fmax(fabs(a), 1e-40) if seen(r) and ftz",
        "fmax(fabs(a@32), 1e-40) as r ~> 1.0 if seen(r) and ftz",
        "layer vop3\nv_max_f32(|a|, 1.0) as r ~> v_mad_f32(1e-20, 1e-20, 0.0)"
        " if seen(r) and not ftz and not r.clamp and not r.omod",
    ],
)
def test_a_view_sees_every_flush_of_a_result(rule):
    assert status(f"use seen(x: float32) = ieq(x, 0)\n{rule}") == "refuted"


@pytest.mark.parametrize("value", ["{}", "fneg({})", "fmax({}, -1.0)"])
@pytest.mark.parametrize(
    ("test", "expected"), [("ieq(iand(a, 0x7fff), 0)", "refuted"), ("feq(a, 0.0)", "proved")]
)
def test_a_bound_flushes_a_float_that_is_selected_beside_a_product(value, test, expected):
    selected = value.format("bcsel(c, a@16, fmul(a, 0.0))")
    rule = f"b2f16(feq({selected}, 0.0)) ~> b2f16(ior(inot(c), {test})) within 1 ulp if ftz"
    assert status(rule) == expected


@pytest.mark.parametrize(("add", "expected"), [("raw_add", "refuted"), ("fadd", "proved")])
def test_contracting_one_arm_leaves_the_flush_of_the_other(add, expected):
    text = (
        "op raw_add(a: float16, b: float16): float16 = flush(ieee_add(a, flush(b)))\n"
        f"fadd(bcsel(c, a@16, fmul(x, y)), z) => bcsel(c, {add}(a, z), ffma(x, y, z))"
        " if contract and ftz"
    )
    assert status(text) == expected


@pytest.mark.parametrize(
    ("body", "where", "expected"),
    [
        ("flush[always](frcp(a))", "", "refuted"),
        ("flush[always](frcp(a))", "where |a| < 8192", "proved"),
        ("fmul(flush[always](fdiv(0.5, a)), 2.0)", "", "unknown"),
        ("frcp(a)", "", "proved"),
    ],
)
def test_a_limit_does_not_hide_a_flush_in_every_mode(body, where, expected):
    text = (
        f"op inverse(a: float16): float16 = {body}\n"
        "limit inverse(a@16) within 1 ulp\n"
        f"frcp(a@16) ~> inverse(a) within 1 ulp {where} if not ftz"
    )
    assert status(text) == expected


@pytest.mark.parametrize(("bound", "expected"), [("", "refuted"), ("within 1 ulp", "unknown")])
@pytest.mark.parametrize(
    "rule",
    [
        "fmin(iand(b2b32(c), 0x7f800000), 5.0) ~> 0.0",
        "fmin(fneg(bcsel(c, -inf, -1.0@32)), 5.0) ~> 1.0",
        "fmin(f2f32(bcsel(c, inf, 1.0@16)), 5.0) ~> 1.0",
        "fmin(fmax(bcsel(c, inf, 1.0@32), 0.0), 5.0) ~> 1.0",
        "fmin(iand(ishr(n@32, 31), 0x7f800000), 5.0) ~> 0.0",
        "fmin(iand(ineg(iand(n@32, 1)), 0x7f800000), 5.0) ~> 0.0",
        "fmin(imul(umin(n@32, 1), 0x7f800000), 5.0) ~> 0.0",
        "fmin(iand(ishr(ishl(n@32, 31), 8), 0x7f800000), 5.0) ~> 0.0",
        "fmin(fabs(ior(bcsel(c, inf, 1.0), iand(a@32, 0x80000000))), 5.0) ~> 1.0",
        "fmin(bitfield_select(0x80000000, a@32, bcsel(c, inf, 1.0)), 0.0)"
        " ~> bcsel(ilt(a, 0), -1.0, bcsel(c, 7.0, 0.0))",
        "layer vop3\nv_pk_min_f16(pk_neg(v_cndmask_b32(0xbc00bc00, 0xfc00fc00, c)), 0x45004500)"
        " ~> 0x3c003c00",
        "layer vop3\nv_pk_min_f16(pk_yx(v_cndmask_b32(0x3c003c00, 0x7c007c00, c)), 0x45004500)"
        " ~> 0x3c003c00",
    ],
)
def test_an_infinity_is_still_spelled_out_once_it_is_handed_on(rule, bound, expected):
    assert status(f"{rule} {bound}") == expected


def test_a_mask_for_the_exponent_spells_out_no_infinity():
    assert status("fmul(iand(a@16, 0x7c00), 0.0) ~> 0.0 within 1 ulp") == "proved"


def test_a_formula_does_not_hide_a_flush_in_every_mode():
    text = (
        "op half(a: float16): float16 = flush[always](fmul(a, 0.5))\n"
        "limit half(a@16) = fmul(a, 0.5)\n"
        "fmul(a@16, 0.5) ~> half(a) within 1 ulp if not ftz"
    )
    assert status(text) == "refuted"


@pytest.mark.parametrize(("flush", "expected"), [("flush", "proved"), ("", "refuted")])
def test_a_limit_adds_no_flush_that_the_definition_lacks(flush, expected):
    text = (
        f"op half(a: float16): float16 = {flush}(ieee_mul(a, 0.5))\n"
        "op scaled_up(a: float16): float16 = ieee_mul(a, 1024.0)\n"
        "limit half(a@16) within 1 ulp\n"
        "fmul(a@16, 0.0) ~> scaled_up(half(a)) within 0.001 abs where |a| < 0.0001 if ftz"
    )
    assert status(text) == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("bcsel(c, fsat(a@32), 2.0) as r ~> 1.0 if", "refuted"),
        ("bcsel(c, fsat(a@32), 2.0) as r => 1.0 if nsz and", "proved"),
        ("bcsel(c, fadd(a@32, 0.0), b) as r ~> bcsel(c, a, b) if", "proved"),
    ],
)
def test_a_view_sees_the_other_zero_only_with_nsz(rule, expected):
    assert status(f"use seen(x: float32) = ieq(x, 0)\n{rule} seen(r)") == expected


@pytest.mark.parametrize(("sign", "expected"), [("fneg", "refuted"), ("", "proved")])
def test_a_view_of_a_vector_sees_no_other_zero_in_a_lane_that_agrees(sign, expected):
    text = (
        "use seen(x: float32x2): float32x1 = bcsel(ieq(x.x, 0), 0.0, x.y)\n"
        f"vec2({sign}(fabs(fmul(a@32, 0.0))), fadd(b, c)) as r ~> vec2(0.0, 7.0) if seen(r)"
    )
    assert status(text) == expected


@pytest.mark.parametrize(
    ("own", "expected"), [("", "unknown"), ("limit v_mul_f16(a, b) within 4 ulp", "refuted")]
)
def test_a_limit_for_a_nir_opcode_is_not_ignored_on_vop3(own, expected):
    text = (
        f"layer vop3\nlimit fmul(a@16, b) within 4 ulp\n{own}\n"
        "v_add_f16(a, a) ~> v_mul_f16(a, 2.0) within 1 ulp where |a| < 100"
    )
    assert status(text) == expected


def test_a_where_reads_no_other_lane():
    text = "layer vop3\nv_mul_f32(a, 0.0) ~> 1.0 within 0 abs where ine(dpp(a, 0xb1), 0)"
    assert status(text) == "unknown"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("bcsel(flt(a@16, 0.0), inf, fmul(a, 1.0)) ~> a", "unknown"),
        ("vec2(fmul(a@16, 1.0), inf) ~> vec2(a, 0.0)", "unknown"),
        ("fmin(fmul(a@16, 1.0), inf) ~> a", "proved"),
    ],
)
def test_a_bound_does_not_drop_an_infinity_that_the_pattern_gives(rule, expected):
    assert status(f"{rule} within 1 ulp if not ftz") == expected


@pytest.mark.parametrize(("ulps", "expected"), [(1, "refuted"), (4, "proved")])
def test_a_formula_that_comes_back_to_its_opcode_does_not_make_that_exact(ulps, expected):
    text = (
        "limit frcp(a@16) = fdiv(1.0, a)\nlimit fdiv(a@16, b) = fmul(a, frcp(b))\n"
        f"frcp(a@16) ~> frcp(a) within {ulps} ulp where a > 1 and a < 2"
    )
    assert status(text) == expected


@pytest.mark.parametrize(
    ("limit", "term"),
    [
        ("fmul(a@16, b)", "v_pk_mul_f16(a, 0x3c003c00)"),
        ("fmul(a@16, b)", "v_mad_f16(a, 0.0, 1.0)"),
        ("fmul(a@32, b)", "v_mul_legacy_f32(a, 0.0)"),
        ("fadd(a@16, b)", "v_sub_f16(a, 0.0)"),
        ("ffma(a@32, b, c)", "v_fma_mix_f32(a@16, 0.0@32, 1.0@32)"),
        ("f2f32(a@16)", "v_cvt_f32_f16(a)"),
        ("u2f32(a@32)", "v_cvt_f32_ubyte0(a)"),
    ],
)
def test_no_vop3_opcode_passes_by_the_limit_of_a_step(limit, term):
    text = f"limit {limit} within 4 ulp\nlayer vop3\n{term} ~> {term} within 1 ulp"
    verdict = prove(load_text(text).rules[-1])
    assert verdict.status == "unknown" and "limit" in verdict.reason


def test_a_declared_opcode_does_not_pass_by_the_limit_of_its_nir_opcode():
    text = (
        "layer vop3\nlimit frcp(a@16) within 4 ulp\n"
        "op my_rcp(a: float16): float16 [nir=frcp] = flush(ieee_div(1.0, flush(a)))\n"
        "v_rcp_f16(a) ~> my_rcp(a) within 1 ulp where a > 1 and a < 2"
    )
    assert status(text) == "unknown"
