"""From one SPIR-V file to the NIR and ACO that RADV makes of it."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from rewrite.dialects.amd.generations import GENERATIONS, gfx_name
from rewrite.radv.build import Radv
from rewrite.radv.run import NotCompiled, compile_shaders

_PROBE = Path(__file__).with_name("dump_probe.cpp")
ACO_OPTIMIZE = "_ZN3aco8optimizeEPNS_7ProgramE"


def dumping_driver(radv: Radv) -> Path:
    probe = radv.cached_object("aco_interface.cpp", _PROBE.read_text("utf-8"))
    return radv.variant([probe], ["nir_opt_algebraic", "nir_opt_algebraic_late", ACO_OPTIMIZE])


def dump_files(name: str, generations: Sequence[int]) -> dict[tuple[int, str], Path]:
    """Where each of the probe's files goes in a corpus. NIR is that of the first generation."""
    places = {(generations[0], kind): Path(kind, f"{name}.nir") for kind in ("nir", "nir-late")}
    for gfx in generations:
        for kind in ("before", "after"):
            places[gfx, kind] = Path("aco", f"{name}.{gfx_name(gfx).replace('.', '_')}.{kind}.aco")
    return places


def dump(
    radv: Radv, driver: Path, name: str, shader: Path, generations: Sequence[int], timeout: float
) -> dict[Path, bytes]:
    """The shader's dumps, by their place in a corpus. Raises `NotCompiled`.

    Each compile has its own process, because Mesa may crash on invalid SPIR-V.
    """
    with tempfile.TemporaryDirectory(prefix="rewrite-dump-") as scratch:
        for gfx in generations:
            (folder := Path(scratch, str(gfx))).mkdir()
            env = {"REWRITE_DUMP_TO": str(folder)}
            compile_shaders(radv, driver, GENERATIONS[gfx].chip, [shader], env=env, timeout=timeout)
        try:
            return {
                place: Path(scratch, str(gfx), kind).read_bytes()
                for (gfx, kind), place in dump_files(name, generations).items()
            }
        except FileNotFoundError:
            raise NotCompiled(shader, "was compiled, but not by the optimising passes") from None
