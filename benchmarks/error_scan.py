"""Proving a bound by trying every 32-bit float, beside a plain C loop that calls libm in double.

Our time includes compiling. `pruned` is the time of the same proof as `check` makes it, which tries
only the inputs that interval arithmetic leaves in doubt.
"""

import argparse
import ctypes
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rewrite import jit
from rewrite.accuracy.boxes import Boxes, U
from rewrite.accuracy.progress import Progress
from rewrite.accuracy.scan import Scan
from rewrite.accuracy.search import Effort
from rewrite.prove.bounds import Subject, claims
from rewrite.prove.verdict import Settings
from rewrite.sources import load_text

_BINADE = 1 << 23  # inputs


class Lowering(NamedTuple):
    function: str
    term: str  # which is also C, with the macros of error_scan.c
    ulps: float
    absolute: float

    def search(self):
        bounds = [f"{self.ulps} ulp"] * bool(self.ulps) + [f"{self.absolute} abs"]
        rule = f"f{self.function}(a@32) ~> {self.term} within {' or '.join(bounds)}"
        text = f"modes ieee\nlimit fdiv(a@32, b) within 0.5 ulp\n{rule}"
        claim = next(claims(load_text(text).rules[0], Settings(), lambda: None))
        search = Subject.of(claim, *claim.goals()).search
        search.sample()
        return search

    def in_c(self, folder):
        library = Path(folder, f"{self.function}.so")
        names = {"RULE": self.term, "EXACT": self.function, "ULPS": self.ulps, "ABS": self.absolute}
        command = [*shlex.split(os.environ.get("CC", "cc")), "-O2", "-march=native"]
        command += ["-ffp-contract=off", "-fno-math-errno", "-shared", "-fPIC", "-o", library]
        command += [f"-D{name}={value}" for name, value in names.items()]
        subprocess.run([*command, Path(__file__).with_suffix(".c"), "-lm"], check=True)
        signature = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_uint32, ctypes.c_uint32)
        return signature(("worst", ctypes.CDLL(str(library))))


def _horner(x, *coefficients):
    first, *rest = coefficients
    return f"ffma({_horner(x, *rest)}, {x}, {first})" if rest else str(first)


def _exp2():
    x = "fmin(fmax(a, -127.0), 128.0)"
    power = _horner(f"fsub({x}, ffloor({x}))", 1.0, 0.6951, 0.2276, 0.0771)
    return Lowering("exp2", f"iadd({power}, ishl(f2i32(ffloor({x})), 23))", 2000, 1.2e-38)


def _tanh():
    x = "fmin(fmax(a, -3.0), 3.0)"
    coefficients = 0.99544, -0.30907, 0.092829, -0.019484, 0.0025228, -0.00017802, 5.1993e-06
    series = _horner(f"fmul({x}, {x})", *coefficients)
    return Lowering("tanh", f"fmul({x}, {series})", 0, 0.02)


def _atan():
    """Hardware may round its quotient either way in a tie, so each later step is an interval."""
    t = "fdiv(a, fadd(fabs(a), 1.0))"
    series = _horner(f"fabs({t})", 1.0022, 0.9285, 1.0884, -0.2439, -3.2391, 2.0389)
    return Lowering("atan", f"fmul({t}, {series})", 0, 0.005)


LOWERINGS = [_exp2(), _tanh(), _atan()]  # Each has ten instructions.


def timed(work):
    """Its CPU and wall seconds, and its result."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = work()
    return time.process_time() - cpu, time.perf_counter() - wall, result


def _ends(share):
    """Of one input in `share`, from the start of each binade."""
    firsts = np.array([n * _BINADE for n in range(512) if n % 256 < 255], U)
    return firsts, firsts + U(_BINADE // share - 1)


def scanned(lowering, share):
    def scan():
        search = lowering.search()
        keys = np.sort([search.domain.axes[0].keys(end) for end in _ends(share)], axis=0)
        progress = Progress(search.worst, True, lambda: None)
        Scan(progress, compiles=True).run(Boxes(keys[:1], keys[1:]), math.inf)
        return progress.settled

    return timed(scan)


def looped(lowering, share):
    with tempfile.TemporaryDirectory() as folder:
        worst = lowering.in_c(folder)
        return timed(lambda: max(map(worst, *(end.tolist() for end in _ends(share)))))


def measure(lowering, share):
    (cpu, wall, bound), (c_cpu, c_wall, seen) = scanned(lowering, share), looped(lowering, share)
    assert bound <= 1 and math.isclose(bound, seen, rel_tol=1e-3), (bound, seen)
    figures = {"cpu": cpu, "wall": wall, "c_cpu": c_cpu, "c_wall": c_wall}
    if share == 1:
        figures["pruned"], _, bound = timed(lambda: lowering.search().bound(Effort(5.0), True))
        assert bound <= 1
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=int, default=1, help="try one input in so many")
    share = parser.parse_args().share
    if not jit.available():
        sys.exit("This benchmark needs llvmlite: install the `llvm` extra.")
    for lowering in LOWERINGS:
        figures = measure(lowering, share)
        figures |= {f"{key}_ratio": figures[f"c_{key}"] / figures[key] for key in ("cpu", "wall")}
        rounded = {key: round(value, 2) for key, value in figures.items()}
        print(json.dumps({"rule": lowering.function, **rounded}), flush=True)


if __name__ == "__main__":
    main()
