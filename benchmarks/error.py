"""Bounds on absolute round-off error, beside Gappa's. Arguments name the problems to run.

No run of either tool may pass `LIMIT`. Gappa bisects only as its script says, so it gets many runs
with different hints. Its best bound counts, with the time of that run alone.
"""

import argparse
import json
import math
import re
import resource
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial
from typing import NamedTuple

from benchmarks.error_problems import PROBLEMS
from rewrite.accuracy.search import Effort
from rewrite.prove.bounds import Subject, claims
from rewrite.prove.verdict import Settings, round_up
from rewrite.sources import load_text

LIMIT = 2  # CPU seconds
GOALS = 4  # that Gappa is asked to reach by bisection
_LAST_ROUND = 0.2  # seconds, since our search looks at the clock only between rounds
_RESULT = re.compile(r"\|error\| in \[[^,{]*(?:\{[^}]*\})?, (\d+)(?:b(-?\d+))?")


class Run(NamedTuple):
    bound: float  # rounded up to four digits, as `rewrite error` prints it
    seconds: float
    hint: str = ""


def ours(formula, bits):
    """Also the worst error seen. The search for that takes part of the time."""
    start = time.process_time()
    rule = load_text(formula.rule(bits)).rules[0]
    claim = next(claims(rule, Settings(), lambda: None))
    assert not any(claim.instance.mode)
    search = Subject.of(claim, *claim.goals_in("abs")).search
    search.sample()
    left = LIMIT - _LAST_ROUND - (time.process_time() - start)
    bound = search.bound(Effort(left), is_stated=False)
    return Run(round_up(bound, 4), time.process_time() - start), search.worst.error


def gappa(formula, bits, hint="", goal=None):
    """Without a goal, Gappa gives the best bound that it finds."""
    script = formula.gappa(bits, f"<= {goal!r}" if goal else "in ?", hint and f"{hint};")
    start = _children_seconds()
    done = subprocess.run(
        ["gappa"],
        input=script,
        capture_output=True,
        text=True,
        preexec_fn=partial(resource.setrlimit, resource.RLIMIT_CPU, (LIMIT, LIMIT)),
    )
    seconds, found = _children_seconds() - start, _RESULT.search(done.stderr)
    if done.returncode or not (goal or found):
        return Run(math.inf, seconds, hint)
    return Run(goal or round_up(math.ldexp(int(found[1]), int(found[2] or 0)), 4), seconds, hint)


def _children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def gappas_best(formula, bits, plain, seen):
    """Equal parts of one range or of all, and then bisection towards ever better goals."""
    names, run = list(formula.ranges), partial(gappa, formula, bits)

    def in_parts(chosen, parts):
        return run("$ " + ", ".join(f"{name} in {parts}" for name in chosen))

    best_one = min(names, key=lambda name: in_parts([name], 4).bound)
    runs = [plain]
    for chosen in dict.fromkeys([(best_one,), tuple(names)]):
        parts = growth = 4 if len(chosen) == 1 else 2
        while True:
            runs.append(in_parts(chosen, parts))
            parts *= growth
            if runs[-1].seconds * growth ** len(chosen) > LIMIT:
                break
    low = seen
    for _ in range(GOALS):
        goal = round_up(math.sqrt(low * min(runs).bound), 4)
        runs.append(run(f"|error| $ {', '.join(names)}", goal))
        low = goal if runs[-1].bound > goal else low
    return min(runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROBLEM")
    parser.add_argument("--bits", type=int, choices=(32, 64), default=64)
    options = parser.parse_args()
    if unknown := set(options.names) - PROBLEMS.keys():
        parser.error(f"no problem {min(unknown)}; there are {', '.join(PROBLEMS)}")
    if not shutil.which("gappa"):
        sys.exit("This benchmark needs `gappa` on the PATH. Debian's package has that name.")
    print("| Problem | Worst seen | rewrite | s | Gappa | s | Gappa, best hint | s | Hint |")
    rows = []
    for name in options.names or PROBLEMS:
        formula = PROBLEMS[name]
        (own, seen), plain = ours(formula, options.bits), gappa(formula, options.bits)
        best = gappas_best(formula, options.bits, plain, seen)
        assert seen <= min(own.bound, best.bound), f"{name}: a bound is below an error of {seen}"
        rows.append((own, plain, best))
        cells = (f"{run.bound:.3e} | {run.seconds:.2f}" for run in rows[-1])
        print(f"| {name} | {seen:.3e} | {' | '.join(cells)} | {best.hint} |", flush=True)
    figures = {"problems": len(rows), "seconds": round(sum(row[0].seconds for row in rows), 1)}
    for column, name in enumerate(("plain", "hinted"), 1):
        ratios = [row[0].bound / row[column].bound for row in rows]
        figures[name] = {
            "no_looser": sum(ratio <= 1 for ratio in ratios),
            "median_ratio": round(statistics.median(ratios), 3),
            "seconds": round(sum(row[column].seconds for row in rows), 1),
        }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
