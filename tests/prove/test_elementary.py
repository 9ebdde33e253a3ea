"""The functions that NIR lacks: their values, and what is proved of them over the reals."""

import math

import pytest

from rewrite.core import scalar
from rewrite.lang.literals import as_float, encode
from tests.prove.test_verdicts import verdict


@pytest.mark.parametrize(
    ("name", "operands", "value"),
    [
        ("asin", [0.5], math.pi / 6),
        ("asin", [1.5], math.nan),
        ("acos", [0.5], math.pi / 3),
        ("atan", [math.inf], math.pi / 2),
        ("atan2", [1.0, -1.0], 3 * math.pi / 4),
        ("atan2", [-0.0, -1.0], -math.pi),
        ("tan", [math.pi / 4], 1.0),
        ("sinh", [math.log(2)], 0.75),
        ("cosh", [math.log(2)], 1.25),
        ("tanh", [math.log(2)], 0.6),
        ("exp", [1.0], math.e),
        ("log", [math.e], 1.0),
        ("log", [0.0], -math.inf),
    ],
)
def test_values(name, operands, value):
    result = scalar.run(f"ieee_{name}", 64, 64, [encode(x, 64) for x in operands], "")
    assert as_float(result, 64) == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    "text",
    [
        "ftan(a@32) ~> fdiv(fsin(a), fcos(a))",
        "fexp(flog(a@32)) ~> a",
        "flog(fexp(a@32)) ~> a",
        "ftanh(a@32) ~> fdiv(fsinh(a), fcosh(a))",
        "fsinh(a@32) ~> fmul(0.5, fsub(fexp(a), fexp(fneg(a))))",
        "fsin(fasin(a@32)) ~> a",
        "fcos(facos(a@32)) ~> a",
        "ftan(fatan(a@32)) ~> a",
        # The origin has no angle.
        "fmul(0.0, fatan2(y@32, x)) ~> fdiv(0.0, fadd(fabs(x), fabs(y)))",
    ],
)
def test_identities(text):
    found = verdict(text)
    assert (found.status, found.basis) == ("proved", "reals")


@pytest.mark.parametrize(
    "text",
    [
        "fasin(fsin(a@32)) ~> a",
        "fatan(ftan(a@32)) ~> a",
        "fadd(a@32, 0.0) ~> fexp(flog(a))",
        "fadd(a@32, 0.0) ~> fsin(fasin(a))",
        "fatan2(y@32, x) ~> fatan(fdiv(y, x))",
        "fatan2(fmul(y@32, 0.0), -1.0) ~> facos(-1.0)",
        "fexp(a@32) ~> fexp2(fmul(a, 1.442695))",
        "fcosh(a@32) ~> fsinh(a)",
        "ftan(a@32) => fdiv(fsin(a), fcos(a))",
    ],
)
def test_what_is_no_identity(text):
    assert verdict(text, timeout=0.5).status in ("refuted", "unknown")
