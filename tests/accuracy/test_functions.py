"""The enclosures of the elementary functions, and of their slopes, against Arb."""

import numpy as np
import pytest
from flint import arb, ctx

from rewrite.accuracy.elementary import ENCLOSURES, SLOPES
from rewrite.accuracy.ranges import Range, point

SPECIAL = {"exp2": lambda x: arb(2) ** x, "log2": lambda x: x.log_base(2)}
DOMAINS = {"sqrt": (0, np.inf), "log": (5e-324, np.inf), "log2": (5e-324, np.inf)}
DOMAINS |= {"asin": (-1, 1), "acos": (-1, 1)}
DOMAINS |= dict.fromkeys(["exp", "exp2", "sinh", "cosh", "tanh"], (-5000, 5000))


def true_value(op, x):
    name = op.removeprefix("ieee_")
    return (SPECIAL.get(name) or getattr(arb, name))(arb(x))


def operands(op, count=300):
    random = np.random.default_rng(0)
    signs = random.choice([-1.0, 1.0], count)
    near = np.nextafter(1.0, signs * 2) + signs * 2.0 ** random.uniform(-53, -1, count)
    quarters = random.integers(-600000, 600000, count) * (np.pi / 2)
    sizes = [signs * 2.0 ** random.uniform(*span, count) for span in ((-1074, 1023), (-8, 11))]
    x = np.concatenate([near, -near, quarters, *sizes, [0.0, 1.0, -1.0, 709.8, 1024.0, -1074.0]])
    lo, hi = DOMAINS.get(op.removeprefix("ieee_"), (-np.inf, np.inf))
    return x[(x >= lo) & (x <= hi)]


def holds(lo, hi, value):
    return not (value < arb(lo) or value > arb(hi) or lo != lo or hi != hi)


@pytest.mark.parametrize("op", ENCLOSURES)
def test_a_point_is_enclosed_closely(op):
    x = operands(op)
    with np.errstate(all="ignore"), ctx.workprec(1400):
        found = ENCLOSURES[op](point(x))
        values = [true_value(op, each) for each in x]
        assert [a for a, *rest in zip(x, *found[:2], values, strict=True) if not holds(*rest)] == []
        is_ordinary = (abs(x) < 500) & (abs(x) > 1e-30) & (abs(found.lo) > 1e-15)
        assert ((found.hi - found.lo) / abs(found.lo))[is_ordinary].max() < 1e-12


@pytest.mark.parametrize("op", ENCLOSURES)
def test_a_range_holds_its_values_and_slopes(op):
    x = np.unique(operands(op, 80))
    x = x[abs(x) < 600]
    lo, middle, hi = x[:-7], x[3:-4], x[7:]
    with np.errstate(all="ignore"), ctx.workprec(1400):
        values, slopes = ENCLOSURES[op](Range(lo, hi)), SLOPES[op](Range(lo, hi))
        for i, (a, b) in enumerate(zip(lo, middle, strict=True)):
            assert holds(values.lo[i], values.hi[i], true_value(op, b)), (a, b)
            chord = (true_value(op, b) - true_value(op, a)) / (arb(b) - arb(a))
            assert holds(slopes.lo[i], slopes.hi[i], chord), (a, b)
