"""The cap in `ldexp`'s definition is no part of what a rule may prove over the reals."""

import pytest

from rewrite.prove.prover import prove
from rewrite.sources import load_text

PLAIN = "not m.clamp and not m.omod and not r.clamp and not r.omod"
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
        ("ldexp(ldexp(a@32, 30), -20) ~> ldexp(a, 10)", "proved"),
        ("fmul(ldexp(a@32, b), c) => fmul(c, ldexp(a, b)) if inexact", "proved"),
        ("ldexp(a@32, 30) ~> ldexp(a, 10)", "refuted"),
    ],
)
def test_verdict(rule, status):
    assert prove(load_text(rule).rules[-1]).status == status
