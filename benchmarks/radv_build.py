"""Build Mesa's RADV driver out of tree, cached, and link variants of it.

    MESA_SRC=~/mesa python -m benchmarks.radv_build

prints the build folder. The source tree is only read. RADV_DEPS may name a prefix (with bin/
and lib/pkgconfig/) that holds a newer libdrm or glslang than the system's.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

DRIVER = "src/amd/vulkan/libvulkan_radeon.so"
SHIM = "src/amd/drm-shim/libamdgpu_noop_drm_shim.so"
DISABLED = "llvm glx egl gbm gles1 gles2 zstd expat xmlconfig valgrind libunwind spirv-tools"
OPTIONS = (
    *("-Dbuildtype=plain", "-Doptimization=2", "-Ddebug=false", "-Db_ndebug=true"),
    *("-Dgallium-drivers=", "-Dplatforms=", "-Dvideo-codecs=", "-Dopengl=false"),
    *("-Dvulkan-drivers=amd", "-Damd-use-llvm=false", "-Dtools=drm-shim"),
    *(f"-D{name}=disabled" for name in (*DISABLED.split(), "display-info")),
    "--wrap-mode=nodownload",
)


class BuildError(Exception):
    """Something that the build needs is missing, or a step of it failed."""


def environment() -> dict[str, str]:
    """The environment of every build step: this Python's tools first, then RADV_DEPS."""
    env = dict(os.environ)
    # Meson probes each python3.N on the path, and a shim for an absent version aborts it.
    path = [part for part in env.get("PATH", "").split(os.pathsep) if Path(part).name != "shims"]
    path.insert(0, str(Path(sys.executable).parent))
    if deps := env.get("RADV_DEPS"):
        path.insert(1, f"{deps}/bin")
        found = [f"{deps}/lib/pkgconfig", env.get("PKG_CONFIG_PATH", "")]
        env["PKG_CONFIG_PATH"] = os.pathsep.join(filter(None, found))
    env["PATH"] = os.pathsep.join(path)
    env["PYTHONDONTWRITEBYTECODE"] = "1"  # Mesa's generators run from its source tree.
    return env


def run(command: Sequence[str | Path], cwd: Path | None = None) -> str:
    """Run one build step and return its output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=environment(), capture_output=True, text=True)
    if done.returncode:
        log = "\n".join((done.stdout + done.stderr).splitlines()[-40:])
        raise BuildError(f"{shlex.join(words[:4])} ... failed:\n{log}")
    return done.stdout


def missing_prerequisites() -> list[str]:
    """What RADV's build needs and this system lacks."""
    env = environment()

    def output(*command: str) -> str | None:
        if not shutil.which(command[0], path=env["PATH"]):
            return None
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return None if done.returncode else done.stdout

    tools = ("cc", "c++", "meson", "ninja", "pkg-config")
    missing = [tool for tool in tools if output(tool, "--version") is None]
    for module, needed in (
        ("zlib", "zlib's headers"),
        ("libdrm_amdgpu >= 2.4.121", "libdrm and libdrm_amdgpu 2.4.121 or later, with headers"),
    ):
        if output("pkg-config", "--exists", module) is None:
            missing.append(needed)
    version = re.search(r"(\d+)\.(\d+)\.\d+", output("glslangValidator", "--version") or "")
    if not version or (int(version[1]), int(version[2])) < (12, 2):
        missing.append("glslangValidator 12.2 or later")
    return missing


@dataclass(frozen=True)
class Radv:
    """A finished build of the driver."""

    source: Path
    folder: Path

    @property
    def driver(self) -> Path:
        return self.folder / DRIVER

    @property
    def shim(self) -> Path:
        """The library that stands in for the kernel's driver, so that no GPU is needed."""
        return self.folder / SHIM

    def compile_like(self, name: str, source: Path, output: Path, *flags: str) -> Path:
        """Compile `source` with the flags that Mesa uses for its own file called `name`."""
        entries = json.loads((self.folder / "compile_commands.json").read_text())
        entry = next(entry for entry in entries if Path(entry["file"]).name == name)
        words = shlex.split(entry["command"])
        run([*words[: words.index("-MD")], *flags, "-o", output, "-c", source], cwd=self.folder)
        return output

    def link(self, output: Path, objects: Sequence[Path | str]) -> Path:
        """Link a variant of the driver in which `objects` come before Mesa's libraries.

        A member of a static library is left out when `objects` define all that is used of it.
        """
        command = run(["ninja", "-t", "commands", "-s", DRIVER], cwd=self.folder)
        words = shlex.split(command.splitlines()[-1])
        at = words.index("-o")
        words[at + 1 : at + 2] = [str(output), *map(str, objects)]
        run(words, cwd=self.folder)
        return output


def build(source: Path) -> Radv:
    """Build the driver and the shim, or find the cached build."""
    source = source.resolve()
    if not (source / "src/amd/vulkan/meson.build").is_file():
        raise BuildError(f"{source} is not a checkout of Mesa: set MESA_SRC to one.")
    key = hashlib.sha256(repr((str(source), OPTIONS)).encode()).hexdigest()[:12]
    folder = platformdirs.user_cache_path("rewrite") / f"radv-{key}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "build.ninja").exists():
            if missing := missing_prerequisites():
                raise BuildError(
                    "RADV's build needs:\n"
                    + "".join(f"  {name}\n" for name in missing)
                    + "Install them, or set RADV_DEPS to a prefix that holds them."
                )
            print(f"Building RADV in {folder}: a few minutes, once.", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            run(["meson", "setup", folder, source, *OPTIONS])
        run(["ninja", f"-j{os.cpu_count() or 1}", DRIVER, SHIM], cwd=folder)
    return Radv(source, folder)


def from_environment(env: Mapping[str, str] = os.environ) -> Radv:
    """Build from the checkout that MESA_SRC names."""
    if not env.get("MESA_SRC"):
        raise BuildError("Set MESA_SRC to a checkout of Mesa 26.1.")
    return build(Path(env["MESA_SRC"]))


def main() -> int:
    try:
        print(from_environment().folder)
    except BuildError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
