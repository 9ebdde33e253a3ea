"""What only rounded floats hide in a definition is no part of a proof over the reals."""

import pytest

from rewrite.core.table import builtins
from rewrite.lang.literals import fits
from rewrite.lang.terms import Literal, walk
from rewrite.prove.prover import prove
from rewrite.sources import load_text

PLAIN = "not m.clamp and not m.omod and not r.clamp and not r.omod"
NORMAL = "op normal(a: float32): float32 = b2f(fisnormal({}))\n"
BIG = "1.7014118346046923e38"  # 2 ** 127


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("ldexp(ldexp(a@32, 500), -378) ~> fmul(a, 8.0)", "unknown"),
        ("fmul(a@32, 8.0) ~> ldexp(ldexp(a, 500), -378)", "unknown"),
        ("ldexp(ldexp(a@32, 500), -378) ~> ldexp(a, 122)", "unknown"),
        ("ldexp(ldexp(1.0@32, 500), -378) ~> 8.0 within 1 ulp", "unknown"),
        (f"fdiv(fdiv(ldexp(1.0@32, 500), {BIG}), {BIG}) => {BIG} if contract", "unknown"),
        (
            "op up(a: float32): float32 = ldexp(a, 500)\nldexp(up(a), -378) ~> fmul(a, 8.0)",
            "unknown",
        ),
        (
            f"layer vop3\nv_ldexp_f32(v_ldexp_f32(a, 500) as m, -400) as r => a"
            f" if contract and not ftz and {PLAIN}",
            "unknown",
        ),
        # The exponent is the bits of 1.0.
        ("ldexp(ldexp(ldexp(ldexp(a@32, 1.0), -126), -126), -126) ~> fmul(a, 8.0)", "unknown"),
        (
            "op up(a: float32): float32 = ldexp(ldexp(a, 500), -378)\nlimit up(a) within 1 ulp\n"
            "fmul(1.5@32, 8.0) ~> up(1.5) within 2 ulp",
            "unknown",
        ),
        (
            "op whole(a: float32): float32 [capped] = fsub(fadd(a, 12582912.0), 12582912.0)\n"
            "whole(a) ~> a",
            "unknown",
        ),
        ("ldexp(a@32, 3) ~> fmul(a, 8.0)", "proved"),
        ("ldexp(ldexp(a@32, 30), -20) ~> ldexp(a, 10)", "proved"),
        ("fmul(ldexp(a@32, b), c) => fmul(c, ldexp(a, b)) if inexact", "proved"),
        ("ldexp(a@32, 30) ~> ldexp(a, 10)", "refuted"),
    ],
)
def test_verdict(rule, status):
    assert prove(load_text(rule).rules[-1]).status == status


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("frexp_sig(0x00400000@32) ~> 0.75 if not ftz", "refuted"),
        ("frexp_sig(0x00400000@32) ~> 0.5 if not ftz", "proved"),
        (NORMAL.format("a") + "normal(a) ~> b2f(fneu(a, 0.0)) if not ftz", "refuted"),
        (NORMAL.format("a") + "b2f32(fneu(a@32, 0.0)) ~> normal(a) if not ftz", "refuted"),
        (NORMAL.format("fmul(a, 0.5)") + "normal(0x00800000) => 1.0 if contract", "refuted"),
    ],
)
def test_a_test_for_denormals_stays_inside_an_opcode_that_gives_a_float(rule, status):
    assert prove(load_text(rule).rules[-1]).status == status


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("f2u16_sat(fmul(256.0@16, 256.0)) => 0 if contract", "refuted"),
        ("f2u32_sat(fmul(256.0@16, 256.0)) => 65536 if contract", "proved"),
        ("f2i32_sat(fmul(fmul(4096.0@16, 4096.0), -4096.0)) => 0 if contract", "refuted"),
        ("u2f32(f2u16_sat(fmul(256.0@16, 256.0))) ~> 0.0", "refuted"),
        ("u2f32(f2u16_sat(fmul(256.0@16, 256.0))) ~> 0.0 within 1 ulp", "refuted"),
    ],
)
def test_an_unrounded_half_saturates(rule, status):
    assert prove(load_text(rule).rules[-1]).status == status


TINY = "0x00800000"  # 2 ** -126
TINIER = (  # 2 ** -1088, which not even a double has in its field of exponents
    f"v_mul_f32(v_mul_f32(v_mul_f32(v_mul_f32({TINY}, {TINY}) as m, m) as r, r) as s, 0x17800000)"
)


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        (
            f"layer vop3\nv_frexp_exp_i32_f32({TINIER} as t) => -1022 if contract and not ftz"
            f" and {PLAIN} and not s.clamp and not s.omod and not t.clamp and not t.omod",
            "unknown",
        ),
        ("frexp_sig(fmul(0x17800000@32, 0x17800000)) ~> 0.5 within 1 ulp", "unknown"),
        ("i2f32(frexp_exp(fmul(0x7f000000@32, 0x7f000000))) ~> 129.0 within 1 ulp", "unknown"),
        ("fmul(fmul(frexp_sig(a@32), 3.0), 5.0) ~> fmul(frexp_sig(a), 15.0)", "proved"),
    ],
)
def test_frexp_reads_no_exponent_that_floats_lack(rule, status):
    assert prove(load_text(rule).rules[-1]).status == status


@pytest.mark.parametrize(
    "rule",
    [
        "use normal(x: float) = fisnormal(x)\nfmul(a@32, 0.5) as r ~> a if normal(r) and ftz",
        "op tiny(a: float32): bool1 [internal] = ieee_eq(flush[always](a), 0.0)\n"
        "op step(a: float32): float32 = b2f(tiny(a))\nstep(a) ~> b2f(feq(a, 0.0)) if not ftz",
        "op step(a: float32): float32 = b2f(ieee_eq(flush[always](a), 0.0))\n"
        "step(a) ~> b2f(feq(a, 0.0)) if not ftz",
    ],
)
def test_a_test_for_denormals_stays_wherever_it_is_written(rule):
    assert prove(load_text(rule).rules[-1]).status == "refuted"


def test_a_flush_that_tests_nothing_may_be_left_out():
    rule = "op half(a: float32): float32 = flush[always](fmul(a, 0.5))\nhalf(a) ~> fmul(a, 0.5)"
    assert prove(load_text(rule).rules[-1]).status == "proved"


@pytest.mark.parametrize(
    "rule",
    [
        "u2f32(f2u16_sat(bcsel(c, inf, 1.0@16))) ~> 1.0",
        "i2f32(f2i8_sat(bcsel(c, -inf, 1.0@16))) ~> 1.0",
        "layer vop3\nv_cvt_f16_u16(v_cvt_u16_f16(inf)) ~> 1.0",
    ],
)
def test_an_infinite_bound_saturates_though_the_definition_widens_it(rule):
    assert prove(load_text(rule).rules[-1]).status == "refuted"


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("fmul(u2f32(a@16), 3.0) ~> fmul(u2f32(a), 3.0) within 4 ulp", "proved"),
        ("i2f32(a@16) ~> f2f32(i2f16(a)) within 1 ulp", "refuted"),
    ],
)
def test_a_bound_on_a_converted_integer(rule, status):
    assert prove(load_text(rule).rules[-1]).status == status


@pytest.mark.parametrize(
    ("view", "rule", "status"),
    [
        ("f2u16(x)", "fmul(a@16, 0.0) as r ~> fmul(fadd(fabs(a), 256.0), 256.0)", "refuted"),
        ("f2i16(x)", "fmul(0.0@16, 0.0) as r ~> fmul(256.0, 256.0)", "refuted"),
        ("f2i32(x)", "fmul(0.0@16, 0.0) as r ~> fmul(fmul(4096.0, 4096.0), -4096.0)", "refuted"),
        ("f2u16(x)", "fdiv(1.0@16, 3.0) as r ~> 0.5", "proved"),
    ],
)
def test_an_unrounded_half_is_out_of_range_for_a_view(view, rule, status):
    text = f"use seen(x: float) = {view}\n{rule} if seen(r)"
    assert prove(load_text(text).rules[-1]).status == status


def test_a_capped_view_excuses_nothing_over_the_reals():
    # The pattern is 2 ** 128 over the reals, and nearly 4 when it rounds toward zero.
    text = (
        "use scaled_by_one(x: float32) = ldexp(x, 0)\n"
        f"fmul(fmul({BIG}@32, {BIG}), {TINY}) as r ~> 0.0 if scaled_by_one(r)"
    )
    assert prove(load_text(text).rules[-1]).status == "refuted"


def test_no_literal_of_a_definition_becomes_infinite_or_zero_at_some_size():
    """As a bound it would do for floats, but not for real numbers."""
    for op in builtins().ops.values():
        for term in walk(op.body.term) if op.body else ():
            if isinstance(term, Literal) and isinstance(term.value, float):
                size = op.body.classes[term.size]
                assert fits(term.value, size if size > 0 else 16), op.name
