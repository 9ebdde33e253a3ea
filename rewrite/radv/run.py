"""Compiles SPIR-V through a build of RADV, on a GPU that the no-op DRM shim pretends to be."""

from __future__ import annotations

import json
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rewrite.dialects.amd.generations import GENERATIONS, gfx_name
from rewrite.radv.build import BuildError, Radv, run

GPUS = {gfx_name(gfx): generation.chip for gfx, generation in GENERATIONS.items()}
SOURCE = Path(__file__).with_name("compile_shaders.cpp")
_NO_DEVICE = 3  # the status of that program, if no shader is to blame


class NotCompiled(BuildError):
    """The driver refused a shader, or crashed on it."""

    def __init__(self, shader: Path, cause: str) -> None:
        super().__init__(f"{shader} {cause}")


class Compiled(NamedTuple):
    """What one run of the driver gave."""

    # For each shader: `ns`, and the driver's statistics, such as `Instructions` and `VALU`.
    statistics: list[dict[str, int]]
    log: str  # the driver's standard error


def program(radv: Radv) -> Path:
    """The program that feeds shaders to a driver, built on first use."""
    includes = [f"-I{radv.source / folder}" for folder in ("include", "src/compiler/spirv")]
    command: list[str | Path] = ["c++", "-std=c++17", "-O1", *includes, SOURCE, "-ldl", "-o"]
    return radv.product("", [SOURCE.read_text("utf-8")], lambda output: run([*command, output]))


def compile_shaders(
    radv: Radv,
    driver: Path,
    gpu: str,
    shaders: Sequence[Path],
    repeats: int = 1,
    env: Mapping[str, str] | None = None,
    wrapper: Sequence[str] = (),
    timeout: float | None = None,
) -> Compiled:
    """Compile each shader `repeats` times. `wrapper` is a command to run under, such as perf."""
    settings = {
        "LD_PRELOAD": str(radv.shim),
        "AMDGPU_GPU_ID": gpu,
        "MESA_SHADER_CACHE_DISABLE": "true",
        "MESA_VK_IGNORE_CONFORMANCE_WARNING": "true",
        "RADV_DEBUG": "nocache",
        **(env or {}),
    }
    assignments = [f"{name}={value}" for name, value in settings.items()]
    command = [*wrapper, "env", *assignments, *map(str, (program(radv), driver, repeats, *shaders))]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=timeout
        )
    except subprocess.TimeoutExpired as late:
        shader = shaders[min((late.stdout or b"").count(b"}\n"), len(shaders) - 1)]
        raise NotCompiled(shader, f"did not compile for {gpu} in {timeout:g} seconds") from None
    statistics = [json.loads(line) for line in done.stdout.splitlines() if line.endswith("}")]
    if done.returncode == _NO_DEVICE:
        raise BuildError(done.stderr.strip())
    if done.returncode:
        shader = shaders[min(len(statistics), len(shaders) - 1)]
        lines = [line.rstrip() for line in done.stderr.splitlines()[-20:] if line.strip()]
        if done.returncode < 0:
            lines.append(f"the driver crashed: {signal.strsignal(-done.returncode)}")
        raise NotCompiled(shader, "\n    ".join([f"did not compile for {gpu}:", *lines]))
    return Compiled(statistics, done.stderr)
