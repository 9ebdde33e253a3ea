"""ACO's optimiser with our generated pass in place of its combines, against ACO's own, in RADV.

    MESA_SRC=~/mesa CORPUS=shaders python -m benchmarks.aco

One driver holds both optimisers. Every shader in CORPUS/spv is compiled with each, for each
generation, with validation on. Then they are timed in turn, in one process, with it off.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import aco_patch
from rewrite.radv import build as radv_build
from rewrite.radv.build import BuildError, Radv
from rewrite.radv.run import GPUS, compile_shaders

HERE = Path(__file__).parent
SIDES = {"a": "aco", "r": "ours"}
FINAL = ("Instructions", "VALU", "Code size", "VGPRs")
WRAP = "-Wl,--wrap=_ZN3aco8optimizeEPNS_7ProgramE"


def build_driver(radv: Radv, rules: Path, check: bool) -> Path:
    folder = radv.folder / "bench-aco"
    folder.mkdir(exist_ok=True)
    generate = [sys.executable, "-m", "rewrite", "gen", rules, "--target", "aco-cpp"]
    generate += ["--name", aco_patch.PASS, *([] if check else ["--no-check"])]
    optimiser = radv.source / "src/amd/compiler/aco_optimizer.cpp"
    sources = {
        "pass": radv_build.run(generate),
        "optimizer": aco_patch.patched(optimiser.read_text("utf-8")),
        "probe": (HERE / "aco_probe.cpp").read_text("utf-8"),
    }

    def compiled(name: str) -> Path:
        digest = hashlib.sha256(f"{radv.driver.stat().st_mtime}{sources[name]}".encode())
        output = folder / f"{name}-{digest.hexdigest()[:12]}.o"
        if not output.exists():
            for stale in folder.glob(f"{name}-*.o"):
                stale.unlink()
            source = folder / f"{name}.cpp"
            source.write_text(sources[name], "utf-8")
            radv.compile_like(optimiser.name, source, folder / f"{name}.o").rename(output)
        return output

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compiled, sources))
    return radv.link(folder / "libvulkan_radeon.so", [*objects, WRAP])


def calls(log: str) -> list[tuple[str, list[int]]]:
    """For each call of an optimiser: its side, and the numbers that aco_probe.cpp prints."""
    rows = [line.split() for line in log.splitlines() if line.startswith("optimised ")]
    return [(row[1], list(map(int, row[2:]))) for row in rows]


def count(radv: Radv, driver: Path, gpu: str, shaders: list[Path], side: str) -> Counter[str]:
    """Compile with ACO's validators on, and add up the instructions."""
    env = {"BENCH_OPTIMISER": side, "BENCH_VALIDATE": "1", "ACO_DEBUG": "validateir,validatera"}
    result = compile_shaders(radv, driver, gpu, shaders, env=env)
    # Without assertions, ACO reports invalid code and goes on.
    if "ACO ERROR" in result.log:
        report = result.log[result.log.index("ACO ERROR") :][:2000]
        raise BuildError(f"invalid code from {SIDES[side]} on {gpu}:\n{report}")
    totals: Counter[str] = Counter()
    for _, (_, *counts) in calls(result.log):
        totals.update(dict(zip(("all_before", "valu_before", "all", "valu"), counts, strict=True)))
    for statistics in result.statistics:
        totals.update({name: statistics[name] for name in FINAL})
    return totals


def milliseconds(
    radv: Radv, driver: Path, gpu: str, shaders: list[Path], repeats: int
) -> dict[str, float]:
    """Each optimiser's CPU time: the least of the repeats for each shader, added up."""
    env = {"BENCH_OPTIMISER": "".join(SIDES)}
    each = len(SIDES) * repeats
    made = calls(compile_shaders(radv, driver, gpu, shaders, each, env).log)
    if len(made) != each * len(shaders):
        raise BuildError("the optimiser did not run exactly once for each shader")
    groups = [made[start : start + each] for start in range(0, len(made), each)]
    return {
        side: sum(min(row[0] for turn, row in group if turn == side) for group in groups) / 1e6
        for side in SIDES
    }


def measure(radv: Radv, driver: Path, gpu: str, shaders: list[Path], repeats: int) -> dict:
    counts = {side: count(radv, driver, gpu, shaders, side) for side in SIDES}
    times = milliseconds(radv, driver, gpu, shaders, repeats)
    return {name: {"ms": round(times[side], 3), **counts[side]} for side, name in SIDES.items()}


def show(generation: str, result: dict) -> None:
    aco, ours = result["aco"], result["ours"]
    print(f"{generation}: {aco['all_before']} instructions, {aco['valu_before']} of them VALU")
    print(f"  {'':32}{'ACO':>10}{'ours':>10}{'ours/ACO':>10}")
    titles = {"ms": "optimiser, ms", "all": "instructions after it", "valu": "VALU after it"}
    for key, title in (titles | {name: f"finished code: {name}" for name in FINAL}).items():
        print(f"  {title:32}{aco[key]:>10}{ours[key]:>10}{ours[key] / aco[key]:>10.3f}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rules", type=Path, default=HERE.parent / "rules/amd")
    parser.add_argument("--gfx", action="append", choices=GPUS, help="default: all")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each optimiser")
    parser.add_argument("--no-check", action="store_true", help="do not prove the rules first")
    arguments = parser.parse_args()
    shaders = sorted(Path(os.environ.get("CORPUS", ""), "spv").glob("*.spv"))
    if not shaders or arguments.repeats < 1:
        parser.error("set CORPUS to a folder that holds spv/*.spv, and --repeats to 1 or more")

    results = {}
    try:
        radv = radv_build.from_environment()
        driver = build_driver(radv, arguments.rules, not arguments.no_check)
        for generation in arguments.gfx or GPUS:
            results[generation] = measure(
                radv, driver, GPUS[generation], shaders, arguments.repeats
            )
            show(generation, results[generation])
    except BuildError as error:
        print(error, file=sys.stderr)
        return 2

    def ratio(key: str) -> float:
        aco, ours = (sum(each[name][key] for each in results.values()) for name in SIDES.values())
        return round(aco / ours, 3)

    summary = {"ratio": ratio("ms"), "instruction_ratio": ratio("Instructions")}
    summary |= {"valu_ratio": ratio("VALU"), "shaders": len(shaders)}
    print(json.dumps({**summary, "generations": results}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
