"""For a rule over the reals, the sign of a zero is a warning under `ftz` too."""

import pytest

from tests.prove.test_verdicts import verdict

# Under `ftz` these admit a negative denormal.
FACTS = """\
fact ge0(a: float) = fge(a, 0.0)
fact unit(a: float) = fge(a, 0.0) and flt(a, 1.0)
fact has_bits(a: float32) = iand(a, 0x7fffffff) != 0 and fisfinite(a)
"""


@pytest.mark.parametrize(
    "text",
    [
        "ffloor(a) ~> 0.0 if unit(a)",
        "fabs(a) ~> fcanonicalize(a) if ge0(a)",
        "fsat(a) ~> fmul(a, 1.0) if unit(a)",
        "fsign(a) ~> b2f(flt(0.0, a)) if ge0(a)",
        "fmul(fsqrt(fmul(a@32, a)), b) ~> fmul(a, b) if ge0(a)",
        "fadd(ffloor(a), b) => fadd(b, 0.0) if unit(a) and inexact",
        "fmul(a@32, 1e-45) ~> -0.0 if unit(a) and ftz",
        "bcsel(p, fadd(a@32, 0.0), b) ~> bcsel(p, a, b)",
        "layer vop3\nv_pk_add_f16(a, 0) ~> v_pk_mul_f16(a, 0x3c003c00)",
    ],
)
def test_a_mere_sign_of_zero_is_a_warning(text):
    found = verdict(FACTS + text)
    assert (found.status, found.basis, len(found.warnings)) == ("proved", "reals", 1)


def test_a_sign_that_only_flushing_changes_is_reported():
    found = verdict(FACTS + "fadd(a, 0.0) ~> fmul(a, 1.0) if has_bits(a)")
    expected = "at a = -1e-45 under ftz, the pattern gives 0.0 and the replacement -0.0"
    assert found.warnings == (expected,)


@pytest.mark.parametrize(
    "text",
    [
        "fabs(a@32) ~> a if ge0(a)",  # It gives a negative denormal.
        "ffloor(a@32) ~> 0.0 if ge0(a)",
        "fmul(a@32, 1e-30) ~> fmul(a, -1e-30)",
        "ffloor(a@32) => 0.0 if unit(a)",
        "ushr(ffloor(a@32), 30) ~> 1 if unit(a)",
        "ushr(ffloor(a@32), 31) ~> 1 if unit(a)",
        "fadd(u2f32(ushr(ffloor(a@32), 31)), b) ~> fadd(1.0, b) if unit(a)",
        "bcsel(ilt(ffloor(a@32) as f, 0), fadd(b, c), f) ~> fadd(b, c) if unit(a)",
        "bcsel(flt(a@32, 0.0), fneg(a), a) ~> fabs(a)",  # One arm is plain bits.
        "ffloor(fmul[inexact](a@32, 1.0)) => 1.0 if unit(a)",
    ],
)
def test_no_more_is_allowed(text):
    assert verdict(FACTS + text, modes=["ftz"]).status in ("refuted", "unknown")
