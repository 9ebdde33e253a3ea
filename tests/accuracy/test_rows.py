"""The three ways to bound the error on runs of inputs: numpy, the compiled loop, and lines."""

import numpy as np
import pytest

from rewrite import jit
from rewrite.accuracy.boxes import U
from rewrite.accuracy.rows import RowErrors, Rows
from rewrite.prove.bounds import Subject, claims
from rewrite.prove.verdict import Settings
from rewrite.sources import load_text

pytestmark = pytest.mark.skipif(not jit.available(), reason="needs llvmlite")

RULES = [
    "fexp2(a@32) ~> ffma(ffma(0.34, a, 0.66), a, 1.0) within 3 ulp",
    "fexp(a@32) ~> fexp2(fmul(a, 1.442695)) within 3 + fabs(a) ulp",
    "fsin(a@32) ~> ffma(fmul(a, a), fmul(a, -0.16666), a) within 1e-4 abs",
    "flog(a@32) ~> fmul(flog2(a), 0.6931472) within 3 ulp or 1e-6 abs",
    "fsqrt(a@32) ~> fmul(a, frsq(a)) within 3 ulp",
    "fasin(a@32) ~> a within 3 ulp",
    "ftan(a@32) ~> fdiv(fsin(a), fcos(a)) within 1e-3 abs",
    "fdiv(a@32, 3.0) ~> fmul(a, 0.33333334) within 1 ulp",
    "fmul(fmul(a@32, a), 1e10) ~> fmul(fmul(a, 1e10), a) within 1 ulp",
    "fabs(fadd(a@32, -1.0001)) ~> fmax(fadd(a, -1.0), fsub(1.0, a)) within 1e-3 abs",
    "bcsel(flt(a@32, 1.0001), fmul(a, 1.0001), fmul(a, 3.0)) ~> a within 1e-3 abs",
    "f2f16(fmul(a@32, 3.0)) ~> fmul(f2f16(a), 3.0) within 2 ulp",
]
RUN = 512


def row_errors(rule, mode):
    found = claims(load_text(f"modes {mode}\n{rule}").rules[0], Settings(), lambda: None)
    claim = next(each for each in found if bool(each.instance.mode.ftz) == (mode == "ftz"))
    return RowErrors(Subject.of(claim, *claim.goals()).search.problem, compiles=True)


def runs(errors):
    """Anywhere, at ordinary sizes, and across zero, the ends of binades, infinity and the kinks."""
    random = np.random.default_rng(0)
    edges = np.array([2.0**-126, 2.0**-63, 0.5, 1, 1.0001, np.pi / 2, 128, np.inf], np.float32)
    sizes = [
        random.integers(0, 0x7F800000, 40),
        random.integers(0x3C000000, 0x43000000, 40),
        edges.view(np.uint32) - RUN // 2,
        [0],
    ]
    firsts = np.concatenate(sizes).astype(U)
    firsts = np.concatenate([firsts, firsts + U(1 << 31)])[None]
    ones = np.ones((len(errors.problem.approximations), firsts.size))
    return Rows(np.full(firsts.size, RUN, U), firsts, np.ones_like(firsts), -ones, ones)


@pytest.mark.parametrize("mode", ["ieee", "ftz"])
@pytest.mark.parametrize("rule", RULES)
def test_compiled_loops_enclose_what_numpy_finds(rule, mode):
    errors = row_errors(rule, mode)
    rows = runs(errors)
    expected = errors._interpreted(rows, leans=False)
    # The reference values differ by their own width, since only the compiled ones are fused.
    margin = {"rtol": 1e-6, "atol": 1e-5}
    np.testing.assert_allclose(errors._compiled(errors._error, rows, [])[0], expected, **margin)
    by_lines = errors._beside_lines(rows, errors._variable)
    assert ((by_lines >= expected) | np.isclose(by_lines, expected, **margin)).all()
    assert np.isclose(by_lines, expected, rtol=0.01, atol=0.01).mean() > 0.5


@pytest.mark.parametrize(
    "rule",
    [
        "ffract(a@32) ~> a within 1 ulp",
        "fdiv(a@32, b) ~> fmul(a, frcp(b)) within 3 ulp",
        "fexp2(a@16) ~> fadd(a, 1.0) within 3 ulp",
    ],
)
def test_no_lines_unless_the_exact_value_is_a_smooth_function_of_one_32_bit_float(rule):
    assert row_errors(rule, "ieee")._variable is None


def test_a_run_whose_line_is_too_loose_gets_its_tight_bound():
    errors = row_errors("fexp2(a@32) ~> fexp2(a) within 300 ulp", "ieee")
    firsts = (U(0x42000000) + np.arange(1024, dtype=U) * U(4096))[None]
    ones = np.ones((1, 1024))
    rows = Rows(np.full(1024, 4096, U), firsts, np.ones_like(firsts), -ones, ones)
    tight, loose = errors(rows), errors(rows, enough=1e9)
    enough = float(np.median(loose))
    assert (loose > tight).all()
    assert (errors(rows, enough) == np.where(loose <= enough, loose, tight)).all()
