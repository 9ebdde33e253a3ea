"""Random rules at 16 bits, against trying every input in plain numpy.

The reference shares no code with the package. `FUZZ_ROUNDS` makes more rules.
"""

import os
import random

import numpy as np
import pytest

from rewrite.accuracy.branch import BranchAndBound
from rewrite.accuracy.ideal import Ideal
from rewrite.accuracy.progress import Progress
from rewrite.accuracy.search import Effort
from rewrite.prove.bounds import Subject, claims
from rewrite.prove.verdict import Settings
from tests.prove.test_verdicts import rule

SEEDS = range(12 * int(os.environ.get("FUZZ_ROUNDS", 1)))
LARGEST = 65504.0
ARITHMETIC = {
    "fadd": np.add,
    "fsub": np.subtract,
    "fmul": np.multiply,
    "fmin": np.fmin,
    "fmax": np.fmax,
    "fneg": np.negative,
    "fabs": np.abs,
    "ffloor": np.floor,
    "ffma": lambda a, b, c: a * b + c,
    "bcsel": np.where,
    "flt": np.less,
    "frcp": lambda a: 1 / a,
}
FUNCTIONS = {"fsin": np.sin, "fexp2": np.exp2, "ftanh": np.tanh, "fatan": np.arctan}
ARITIES = {"fadd": 2, "fsub": 2, "fmul": 2, "fmin": 2, "fmax": 2, "fneg": 1, "fabs": 1, "ffma": 3}
HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(float)


def term(choose, names, depth):
    if not depth:
        return choose.choice([*names * 3, 0.5, 3.0, -1.0, 0.333251953125, 100.0])
    if choose.random() < 0.15:
        test = "flt", choose.choice(names), choose.choice([*names, 0.75])
        return "bcsel", test, *(term(choose, names, depth - 1) for _ in range(2))
    op = choose.choice([*ARITIES, "fadd", "fmul", "fmul"])
    return op, *(term(choose, names, choose.randrange(depth)) for _ in range(ARITIES[op]))


def text(t):
    return f"{t[0]}({', '.join(map(text, t[1:]))})" if isinstance(t, tuple) else str(t)


def ulp(x):
    fraction, exponent = np.frexp(np.clip(abs(x), 2.0**-14 * 1.5, LARGEST))
    return 2.0 ** (exponent - 11 - (fraction == 0.5))


def to_half(x, toward_zero):
    near = np.float16(x)
    is_beyond = toward_zero & (abs(near) > abs(x))
    return np.where(is_beyond, np.nextafter(near, np.float16(0)), near).astype(float)


def value(t, inputs, rounding=None, leaning=0.0):
    """Doubles hold these sums and products of halves all but exactly."""
    if not isinstance(t, tuple):
        return inputs.get(t, t)
    args = [value(arg, inputs, rounding, leaning) for arg in t[1:]]
    exact = (ARITHMETIC | FUNCTIONS)[t[0]](*args)
    if rounding is None or t[0] == "flt":
        return exact
    if t[0] == "frcp":  # Rounding moves it by at most 0.5 of the 2.5 ulp that are allowed.
        return to_half(exact + leaning * ulp(exact), False)
    return to_half(exact, rounding == "rtz")


def random_case(seed):
    choose = random.Random(seed)
    names = ["a", "b"][: 1 + seed % 2]
    ranges = {}
    for name in names:
        lo = choose.choice([1.0, 0.25, 2.0**-15, 24.0, 0.5])
        ranges[name] = (lo, lo * 1.5) if names[1:] else choose.choice([(-lo, lo), (lo, 8 * lo)])
    old = new = ("fadd", term(choose, names, 3), ("fmul", "a", names[-1]))
    if seed % 3 == 1:
        old = choose.choice(list(FUNCTIONS)), ("fmul", "a", names[-1])
        new = "ffma", ("fmul", "a", names[-1]), term(choose, names, 2), 0.5
    elif seed % 3 == 2:
        divisor = "fadd", ("fabs", "a"), 3.0
        y = "frcp", divisor
        refined = "ffma", y, ("ffma", ("fneg", divisor), y, 1.0), y
        old, new = ("fmul", new, y), ("fmul", new, choose.choice([y, refined, refined]))
    return old, new, ranges, choose.choice(["ieee", "ieee", "rtz"]), choose.choice(["ulp", "abs"])


def true_worst(old, new, ranges, mode, unit):
    spans = [HALVES[(lo <= HALVES) & (hi >= HALVES)] for lo, hi in ranges.values()]
    inputs = dict(zip(ranges, np.meshgrid(*spans), strict=True))
    with np.errstate(all="ignore"):
        exact = value(old, inputs)
        results = np.array([value(new, inputs, mode, each) for each in (-1.4, 1.4)])
        distance = abs(np.clip(results, -LARGEST, LARGEST) - np.clip(exact, -LARGEST, LARGEST))
        distance = np.where(abs(results) >= LARGEST, 0, distance)
        return np.nanmax(distance / (ulp(exact) if unit == "ulp" else 1)), abs(results).max()


@pytest.mark.parametrize("seed", SEEDS)
def test_every_method_bounds_the_true_error(seed):
    old, new, ranges, mode, unit = case = random_case(seed)
    guard = " and ".join(f"fge({x}, {lo}) and fge({hi}, {x})" for x, (lo, hi) in ranges.items())
    source = f"fact admitted({', '.join(f'{x}: float16' for x in ranges)}) = {guard}\n"
    source += f"{text(old)} ~> {text(new)} within 1 {unit} if admitted({', '.join(ranges)})"
    claim = next(claims(rule(source), Settings(modes=[mode]), lambda: None))
    search = Subject.of(claim, claim.goals()[0]).search
    search.sample(256, 1)
    worst, largest = true_worst(*case)

    for inputs_only in (False, True):
        progress = Progress(search.worst, False, lambda: None)
        progress.allow(0.1)
        branches = BranchAndBound(progress, Ideal(search.problem), inputs_only)
        branches.run()
        assert branches.bound >= worst * (1 - 1e-9), source

    bound = search.bound(Effort(1.0, compiles=seed % 4 == 1), is_stated=False)
    assert bound >= worst * (1 - 1e-9), source
    if "frcp" not in source and largest < LARGEST:
        assert search.worst.error <= worst * (1 + 1e-6) + 1e-9, source
        assert bound <= worst * 1.001 + 1e-9, source
