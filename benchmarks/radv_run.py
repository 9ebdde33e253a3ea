"""Compile SPIR-V through a build of RADV, on a GPU that the no-op DRM shim pretends to be."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.radv_build import BuildError, Radv, run
from rewrite.dialects.amd.generations import GENERATIONS, gfx_name

GPUS = {gfx_name(gfx): generation.chip for gfx, generation in GENERATIONS.items()}
SOURCE = Path(__file__).with_name("compile_shaders.cpp")


class Compiled(NamedTuple):
    """What one run of the driver gave."""

    # For each shader: `ns`, and the driver's statistics, such as `Instructions` and `VALU`.
    statistics: list[dict[str, int]]
    log: str  # the driver's standard error


def program(radv: Radv) -> Path:
    """The program that feeds shaders to a driver, built on first use."""
    digest = hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:12]
    path = radv.folder / f"compile_shaders-{digest}"
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        includes = [f"-I{radv.source / folder}" for folder in ("include", "src/compiler/spirv")]
        run(["c++", "-std=c++17", "-O1", *includes, SOURCE, "-o", partial, "-ldl"])
        partial.replace(path)
    return path


def compile_shaders(
    radv: Radv,
    driver: Path,
    gpu: str,
    shaders: Sequence[Path],
    repeats: int = 1,
    env: Mapping[str, str] | None = None,
    wrapper: Sequence[str] = (),
) -> Compiled:
    """Compile each shader `repeats` times. `wrapper` is a command to run under, such as perf."""
    settings = {
        "LD_PRELOAD": str(radv.shim),
        "AMDGPU_GPU_ID": gpu,
        "MESA_SHADER_CACHE_DISABLE": "true",
        "RADV_DEBUG": "nocache",
        **(env or {}),
    }
    assignments = [f"{name}={value}" for name, value in settings.items()]
    command = [*wrapper, "env", *assignments, program(radv), driver, str(repeats), *shaders]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    statistics = [json.loads(line) for line in done.stdout.splitlines() if line.endswith("}")]
    if done.returncode:
        shader = shaders[min(len(statistics), len(shaders) - 1)]
        log = "\n".join(done.stderr.splitlines()[-20:])
        raise BuildError(f"{shader} did not compile for {gpu} (status {done.returncode}):\n{log}")
    return Compiled(statistics, done.stderr)
