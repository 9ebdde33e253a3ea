"""RADV with the generated nir_opt_algebraic.c in place of Mesa's, against RADV as it is.

    MESA_SRC=~/mesa CORPUS=shaders python -m benchmarks.nir_radv

Exits with 1 if a shader's machine code differs.
"""

from __future__ import annotations

import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.nir import corpus
from mesa_build import drop_in
from rewrite.radv import build as radv_build
from rewrite.radv.run import GPUS, Compiled, compile_shaders

ROUNDS = 4
_TIMER = Path(__file__).with_name("nir_radv_timer.c")
_WRAP = "-Wl,--wrap=nir_opt_algebraic,--wrap=nir_opt_algebraic_late"


def link_drivers(radv: radv_build.Radv, folder: Path) -> dict[str, Path]:
    source = drop_in.generate(radv.source, folder / "ours.c")
    ours = radv.compile_like("nir_opt_algebraic.c", source, folder / "ours.o")
    timer = radv.compile_like("nir_opt_algebraic.c", _TIMER, folder / "timer.o")
    return {
        "mesa": radv.link(folder / "mesa.so", [timer, _WRAP]),
        "ours": radv.link(folder / "ours.so", [ours, timer, _WRAP]),
    }


def pass_ms(compiled: Compiled) -> float:
    return int(re.findall(r"algebraic: (\d+) ns", compiled.log)[-1]) / 1e6


def least_ns(runs: list[Compiled]) -> list[int]:
    """For each shader, its quickest whole compile."""
    return list(map(min, zip(*([s["ns"] for s in run.statistics] for run in runs), strict=True)))


def main() -> int:
    shaders = corpus()
    if not shaders:
        raise radv_build.BuildError("Set CORPUS to a folder that holds spv/*.spv.")
    radv = radv_build.from_environment()
    totals = {"mesa": 0.0, "ours": 0.0}
    different = []
    print(f"{'':10}{'same code':>12}{'passes, ms':>24}{'whole compile, ms':>24}", end="")
    print(f"{'saved: by passes':>20}{'median shader':>16}")
    with tempfile.TemporaryDirectory() as folder:
        drivers = link_drivers(radv, Path(folder))
        for generation, gpu in GPUS.items():
            runs: dict[str, list[Compiled]] = {side: [] for side in drivers}
            for _ in range(ROUNDS):
                for side, driver in drivers.items():
                    runs[side].append(compile_shaders(radv, driver, gpu, shaders))
            pairs = zip(shaders, *(runs[side][0].statistics for side in drivers), strict=True)
            unlike = [
                f"{generation} {shader.stem}" for shader, a, b in pairs if a["Hash"] != b["Hash"]
            ]
            different += unlike
            passes = {side: min(map(pass_ms, runs[side])) for side in drivers}
            each = [least_ns(runs[side]) for side in drivers]
            whole = [sum(times) / 1e6 for times in each]
            # The first share is the steadier: the second also holds the noise of all other passes.
            by_passes = (passes["mesa"] - passes["ours"]) / whole[0]
            median = statistics.median(1 - ours / mesa for mesa, ours in zip(*each, strict=True))
            for side in drivers:
                totals[side] += passes[side]
            print(
                f"{generation:10}{len(shaders) - len(unlike):5} of {len(shaders):3}"
                f"{passes['mesa']:14.1f} -> {passes['ours']:6.1f}"
                f"{whole[0]:14.0f} -> {whole[1]:6.0f}{by_passes:20.1%}{median:16.1%}"
            )
    ratio = round(totals["mesa"] / totals["ours"], 3)
    print(json.dumps({"ratio": ratio, "shaders": len(shaders), "different": different}))
    return 1 if different else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except radv_build.BuildError as problem:
        print(problem, file=sys.stderr)
        sys.exit(2)
