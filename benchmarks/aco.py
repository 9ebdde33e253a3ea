"""ACO's optimiser with our generated pass in place of its combines, against ACO's own, in RADV.

    MESA_SRC=~/mesa python -m benchmarks.aco CORPUS... --engine godot --gfx gfx11

One driver holds both optimisers. Every shader in CORPUS/spv is compiled with each, for each
generation, with validation on. Then they are timed in turn, in one process, with it off.
"""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from benchmarks import aco_corpus, aco_patch
from benchmarks.aco_corpus import ALL
from rewrite.radv import build
from rewrite.radv.build import BuildError, Radv
from rewrite.radv.dump import ACO_OPTIMIZE
from rewrite.radv.run import GPUS, compile_shaders

HERE = Path(__file__).parent
SIDES = {"a": "aco", "r": "ours"}
TIME = "Optimiser, ms"
# Less is better for each. The last two are ACO's estimates, in cycles.
STATISTICS = (
    "Instructions",
    "VALU",
    "Code size",
    "VGPRs",
    "Pre-Sched VGPRs",
    "Spills",
    "Latency",
    "Inverse Throughput",
)

Row = dict[str, float]  # one shader's statistics
Comparison = dict[str, dict[str, float]]  # by statistic: aco, ours, better and worse


def objects(radv: Radv, rules: Path, check: bool) -> list[Path]:
    """The generated pass, the patched optimiser, and the probe that wraps `aco::optimize`."""
    generate = [sys.executable, "-m", "rewrite", "gen", str(rules), "--target", "aco-cpp"]
    generate += ["--name", aco_patch.PASS, *([] if check else ["--no-check"])]
    optimiser = radv.source / "src/amd/compiler/aco_optimizer.cpp"
    sources = (
        build.run(generate),
        aco_patch.patched(optimiser.read_text("utf-8")),
        (HERE / "aco_probe.cpp").read_text("utf-8"),
    )
    return [radv.cached_object(optimiser.name, text) for text in sources]


def statistics(radv: Radv, driver: Path, gpu: str, shaders: list[Path], side: str) -> list[Row]:
    """Compile with ACO's validators on."""
    env = {"BENCH_OPTIMISER": side, "BENCH_VALIDATE": "1", "ACO_DEBUG": "validateir,validatera"}
    result = compile_shaders(radv, driver, gpu, shaders, env=env)
    # Without assertions, ACO reports invalid code and goes on.
    if "ACO ERROR" in result.log:
        report = result.log[result.log.index("ACO ERROR") :][:2000]
        raise BuildError(f"invalid code from {SIDES[side]} on {gpu}:\n{report}")
    rows = (r | {"Spills": r["Spilled SGPRs"] + r["Spilled VGPRs"]} for r in result.statistics)
    return [{name: row[name] for name in STATISTICS} for row in rows]


def milliseconds(
    radv: Radv, driver: Path, gpu: str, shaders: list[Path], repeats: int
) -> dict[str, list[float]]:
    """Each optimiser's CPU time on each shader: the least of the repeats."""
    each = len(SIDES) * repeats
    log = compile_shaders(radv, driver, gpu, shaders, each, {"BENCH_OPTIMISER": "".join(SIDES)}).log
    calls = [line.split()[1:3] for line in log.splitlines() if line.startswith("optimised ")]
    if len(calls) != each * len(shaders):
        raise BuildError("the optimiser did not run exactly once for each shader")
    groups = [calls[start : start + each] for start in range(0, len(calls), each)]
    return {
        side: [min(int(ns) for turn, ns in group if turn == side) / 1e6 for group in groups]
        for side in SIDES
    }


def compare(pairs: list[tuple[Row, Row]]) -> Comparison:
    return {
        name: {
            "aco": round(sum(aco[name] for aco, _ in pairs), 3),
            "ours": round(sum(ours[name] for _, ours in pairs), 3),
            "better": sum(ours[name] < aco[name] for aco, ours in pairs),
            "worse": sum(ours[name] > aco[name] for aco, ours in pairs),
        }
        for name in pairs[0][0]
    }


def measure(
    radv: Radv, driver: Path, gpu: str, shaders: list[Path], repeats: int
) -> dict[Path, tuple[Row, Row]]:
    """ACO's statistics and ours, for each shader."""
    rows = {side: statistics(radv, driver, gpu, shaders, side) for side in SIDES}
    for side, times in milliseconds(radv, driver, gpu, shaders, repeats).items() if repeats else ():
        for row, time in zip(rows[side], times, strict=True):
            row[TIME] = time
    return dict(zip(shaders, zip(*rows.values(), strict=True), strict=True))


def show(title: str, comparison: Comparison) -> None:
    print(f"{title:32}{'ACO':>10}{'ours':>10}{'change':>9}{'better':>8}{'worse':>7}")
    for name, row in comparison.items():
        change = f"{row['ours'] / row['aco'] - 1:+.2%}" if row["aco"] else ""
        totals = f"{row['aco']:>10}{row['ours']:>10}{change:>9}"
        print(f"  {name:30}{totals}{row['better']:>8}{row['worse']:>7}", flush=True)


def show_worst(pairs: dict[Path, tuple[Row, Row]]) -> None:
    for name in ("Instructions", "Code size", "VGPRs", "Spills"):
        growth = {path: (b[name] - a[name]) / (a[name] or 1) for path, (a, b) in pairs.items()}
        if growth[worst := max(growth, key=growth.__getitem__)] > 0:
            aco, ours = pairs[worst]
            print(f"  {name} grew most in {worst.stem}: {aco[name]} -> {ours[name]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    aco_corpus.add_options(parser)
    parser.add_argument("--rules", type=Path, default=HERE.parent / "rules/amd")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each; 0 for none")
    arguments = parser.parse_args()
    shaders = aco_corpus.files(arguments, "spv/*.spv")
    if not shaders or arguments.repeats < 0:
        parser.error("name a corpus with spv/*.spv of these engines, and --repeats of 0 or more")

    results: dict[str, dict[str, Comparison]] = {}
    try:
        radv = build.from_environment()
        parts = objects(radv, arguments.rules, not arguments.no_check)
        driver = radv.variant(parts, [ACO_OPTIMIZE])
        for gfx in arguments.gfx or GPUS:
            pairs = measure(radv, driver, GPUS[gfx], shaders, arguments.repeats)
            results[gfx] = {}
            for engine, paths in aco_corpus.by_engine(shaders).items():
                results[gfx][engine] = compare([pairs[path] for path in paths])
                show(f"{gfx}, {engine}: {len(paths)} shaders", results[gfx][engine])
            show_worst(pairs)
    except BuildError as error:
        print(error, file=sys.stderr)
        return 2

    def ratio(name: str) -> float:
        aco, ours = (sum(r[ALL][name][side] for r in results.values()) for side in SIDES.values())
        return round(aco / ours, 3)

    summary = {"ratio": ratio(TIME)} if arguments.repeats else {}
    summary |= {"instruction_ratio": ratio("Instructions"), "valu_ratio": ratio("VALU")}
    print(json.dumps({**summary, "shaders": len(shaders), "generations": results}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
