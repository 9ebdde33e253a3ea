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


def test_no_literal_of_a_definition_becomes_infinite_or_zero_at_some_size():
    """As a bound it would do for floats, but not for real numbers."""
    for op in builtins().ops.values():
        for term in walk(op.body.term) if op.body else ():
            if isinstance(term, Literal) and isinstance(term.value, float):
                size = op.body.classes[term.size]
                assert fits(term.value, size if size > 0 else 16), op.name
