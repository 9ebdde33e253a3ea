"""The benchmarks of error bounds, on a little of their work."""

import math
import shutil

import pytest

from benchmarks import error, error_scan
from benchmarks.error_problems import PROBLEMS
from rewrite import jit


@pytest.mark.skipif(not shutil.which("gappa"), reason="needs Gappa")
def test_both_tools_are_given_the_same_problem():
    """Both find the same bound for this one, so a slip in either spelling would show."""
    formula = PROBLEMS["bspline3"]
    own, seen = error.ours(formula, 64)
    assert seen <= own.bound == pytest.approx(error.gappa(formula, 64).bound, rel=0.01, abs=0)
    assert error.gappa(formula, 64, "|error| $ u", own.bound * 2).bound == own.bound * 2


@pytest.mark.skipif(not jit.available(), reason="needs llvmlite")
def test_the_scan_and_the_c_loop_find_the_same_worst_error():
    _, _, bound = error_scan.scanned(error_scan.LOWERINGS[1], 256)
    _, _, seen = error_scan.looped(error_scan.LOWERINGS[1], 256)
    assert math.isclose(bound, seen, rel_tol=1e-3)


@pytest.mark.mesa
def test_mesas_exponential_exceeds_its_limit_only_on_the_worst_hardware(mesa_src):
    from benchmarks.error_lowerings import from_spirv
    from benchmarks.error_mesa import outcome
    from mesa_build import build
    from mesa_build.harness import Harness

    harness = Harness(build.checked(mesa_src))
    (half,) = (x for x in from_spirv(harness) if (x.function, x.result.bits) == ("fexp", 16))
    assert outcome(harness, half, is_correctly_rounded=True)[0] == "meets"
    assert outcome(harness, half, is_correctly_rounded=False)[0] == "exceeds"
