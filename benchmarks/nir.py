"""Mesa's nir_opt_algebraic against the one that `rewrite gen` makes from the same table.

    MESA_SRC=~/mesa CORPUS=shaders [LEAVE_OUT='tuned_*'] python -m benchmarks.nir

Both run in one program, on the same shaders, inside the same optimisation loop.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

import mesa_build
from benchmarks.nir_scaling import SHAPES
from mesa_build import drop_in
from mesa_build.harness import Harness

# The main pass of each side. The late one has `_late` added.
PASSES = {"mesa": "algebraic", "ours": "our_algebraic"}
MULTIPLES = (1, 3, 10)
Figures = dict[str, float]


def corpus() -> list[Path]:
    """The shaders of CORPUS, but for those whose names match the pattern in LEAVE_OUT."""
    found = Path(os.environ.get("CORPUS", "")).resolve().glob("spv/*.spv")
    return sorted(path for path in found if not fnmatch(path.stem, os.environ.get("LEAVE_OUT", "")))


def cpu_seconds(step: Callable[[], object]) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    step()
    return used() - before


def build_costs(build: mesa_build.Build, side: str, folder: Path) -> Figures:
    """Generates and compiles one side from nothing, with Mesa's own compiler command."""
    source, target = folder / f"{side}.c", folder / f"{side}.o"
    if side == "mesa":
        script = [sys.executable, build.src / drop_in.TABLE, "--out", source]
        generate, flags = cpu_seconds(lambda: mesa_build.run(script)), []
    else:
        generate = cpu_seconds(lambda: drop_in.generate(build.src, source))
        flags = [*drop_in.beside_mesas(source), "-fvisibility=default"]
    words = build.command("nir_opt_algebraic.c")
    command = [*words[: words.index("-MD")], *flags, "-c", source, "-o", target]
    compile_ = cpu_seconds(lambda: mesa_build.run(command, cwd=build.dir))
    return {"generate_s": generate, "compile_s": compile_, "object_mb": target.stat().st_size / 1e6}


def optimize(side: str) -> str:
    return f"optimize {PASSES[side]} {PASSES[side]}_late"


def time_shader(harness: Harness, shader: Path, repeats: int) -> tuple[Figures, int, bool]:
    """Each side's nanoseconds, Mesa's number of calls, and whether both print the same shader.

    The sides take turns. A call's CPU time is its least over the repeats.
    """
    commands = ["options radv", f"load {shader}", "save"]
    for _ in range(repeats):
        commands += [
            line for side in PASSES for line in ("restore", optimize(side), "time", "print")
        ]
    answers = harness.run(commands).answers
    times = {
        side: [list(map(int, answer.split())) for answer in answers[2 * turn :: 4]]
        for turn, side in enumerate(PASSES)
    }
    totals = {side: sum(map(min, zip(*runs, strict=True))) for side, runs in times.items()}
    return totals, len(times["mesa"][0]), answers[1] == answers[3]


def clock_ns(harness: Harness) -> int:
    """What reading the clock adds to each call, on both sides."""
    return min(map(int, harness.run(["begin", *["run nothing"] * 100, "time"]).answers[-1].split()))


def count_instructions(harness: Harness, shaders: Sequence[Path], side: str, folder: Path) -> int:
    commands = [line for shader in shaders for line in (f"load {shader}", optimize(side))]
    output = f"--callgrind-out-file={folder / side}.callgrind"
    wrapper = ["valgrind", "--tool=callgrind", "--toggle-collect=timed_pass*", output]
    log = harness.run(["options radv", *commands], wrapper).log
    return int(re.findall(r"Collected : (\d+)", log)[0])


def scaling(harness: Harness, shaders: Sequence[Path], repeats: int) -> dict[str, list[float]]:
    """Our time for each instruction, at multiples of the largest shader that the pass is given."""
    search = [f"load {shader}\noptimize save_largest nothing" for shader in shaders]
    timed = ["count", "time", f"run {PASSES['ours']}", "time"]
    copies = [f"restore\nrepeat {times}" for times in MULTIPLES]

    def measure(before: Sequence[str], setups: Sequence[str]) -> tuple[int, list[float]]:
        commands = [line for setup in [*setups] * repeats for line in (setup, *timed)]
        answers = harness.run(["options radv", *before, *commands]).answers
        each = [int(ns) / int(count) for count, ns in zip(answers[::4], answers[3::4], strict=True)]
        return int(answers[0]), [round(min(each[i :: len(setups)]), 1) for i in range(len(setups))]

    size, row = measure(search, copies)
    figures = {"largest shader, repeated": row}
    for name, make in SHAPES.items():
        figures[name] = measure([], ["\n".join(make(times * size)) for times in MULTIPLES])[1]
    print(f"{'ns for each ALU instruction, at':32}", *(f"{times * size:9}" for times in MULTIPLES))
    for name, row in figures.items():
        print(f"  {name:30}", *(f"{ns:9.1f}" for ns in row))
    return figures


def show(title: str, figures: Figures) -> None:
    mesa, ours = figures["mesa"], figures["ours"]
    print(f"{title:32}{mesa:10.2f}{ours:10.2f}{mesa / ours:9.2f}x", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--no-callgrind", action="store_true")
    options = parser.parse_args()
    shaders = corpus()
    if not shaders or not os.environ.get("MESA_SRC"):
        parser.error("set MESA_SRC to Mesa 26.1, and CORPUS to a folder that holds spv/*.spv")
    build = mesa_build.release(Path(os.environ["MESA_SRC"]))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"{'':32}{'Mesa':>10}{'ours':>10}")
        costs = {side: build_costs(build, side, folder) for side in PASSES}
        built = {side: cost["generate_s"] + cost["compile_s"] for side, cost in costs.items()}
        show("generate and compile, CPU s", built)
        show("object, MB", {side: cost["object_mb"] for side, cost in costs.items()})

        harness = Harness(build, [folder / "ours.o"])
        times, calls, same = zip(
            *(time_shader(harness, shader, options.repeats) for shader in shaders), strict=True
        )
        total = {side: sum(each[side] for each in times) / 1e6 for side in PASSES}
        show(f"{sum(calls)} calls, ms", total)

        instructions = None
        if options.no_callgrind or not shutil.which("valgrind"):
            print("instructions: not counted, which needs valgrind")
        else:
            with ThreadPoolExecutor() as pool:
                counts = pool.map(lambda s: count_instructions(harness, shaders, s, folder), PASSES)
                instructions = dict(zip(PASSES, counts, strict=True))
            show("instructions, millions", {side: n / 1e6 for side, n in instructions.items()})

    ratios = sorted(each["mesa"] / each["ours"] for each in times)
    middle = statistics.median(ratios)
    print(f"by shader: least {ratios[0]:.2f}x, median {middle:.2f}x, most {ratios[-1]:.2f}x")
    clock = clock_ns(harness)
    net = (
        (t["mesa"] - n * clock) / (t["ours"] - n * clock) for t, n in zip(times, calls, strict=True)
    )
    print(f"less the clock's {clock} ns for each call: median {statistics.median(net):.2f}x")
    different = [shader.stem for shader, equal in zip(shaders, same, strict=True) if not equal]
    print(f"{sum(same)} of {len(shaders)} shaders print the same", *different)
    summary = {
        "ratio": round(total["mesa"] / total["ours"], 3),
        "median": round(middle, 3),
        "ms": {side: round(ms, 2) for side, ms in total.items()},
        "instructions": instructions,
        "build": {side: {k: round(v, 2) for k, v in cost.items()} for side, cost in costs.items()},
        "shaders": len(shaders),
        "different": different,
        "scaling_ns": scaling(harness, shaders, options.repeats),
    }
    print(json.dumps(summary))
    return 0


if __name__ == "__main__":
    sys.exit(main())
