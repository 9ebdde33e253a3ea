"""Builds Mesa's RADV driver out of tree, cached, and links variants of it.

The source tree is only read. RADV_DEPS may name a prefix (with bin/ and lib/pkgconfig/) that holds
a newer libdrm or glslang than the system's.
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
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from rewrite.core.cpus import core_count
from rewrite.errors import Diagnostic, InputError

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
_KEEP_PRODUCTS_SECONDS = 24 * 3600
_INSTALL = (
    "the extra `radv` of this package brings meson, ninja and the Python modules; "
    "RADV_DEPS may name a prefix that holds libdrm and glslang"
)


class BuildError(InputError):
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
    if not shutil.which(words[0], path=(env := environment())["PATH"]):
        raise BuildError(Diagnostic(f"RADV's build needs {words[0]}", hint=_INSTALL))
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, errors="replace")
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
    missing += [f"Python's {name}" for name in ("packaging", "yaml") if not find_spec(name)]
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

    def cached_object(self, name: str, text: str) -> Path:
        """The object of a source `text`, compiled like Mesa's own file called `name`."""

        def make(output: Path) -> None:
            source = output.with_name(output.name + Path(name).suffix)
            source.write_text(text, "utf-8")
            self.compile_like(name, source, output)
            source.unlink()

        return self.product(".o", [name, text], make)

    def variant(self, objects: Sequence[Path], wrapped: Sequence[str]) -> Path:
        """The driver, with cached objects that define `__wrap_NAME` for each of `wrapped`."""
        words = [*map(str, objects), *(f"-Wl,--wrap={name}" for name in wrapped)]
        return self.product(".so", words, lambda output: self.link(output, words))

    def product(self, suffix: str, key: Sequence[str], make: Callable[[Path], object]) -> Path:
        """A file that is made once for each key and each state of the driver."""
        digest = hashlib.sha256(repr((self.driver.stat().st_mtime_ns, *key)).encode()).hexdigest()
        path = self.folder / "products" / f"{digest[:24]}{suffix}"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            for old in path.parent.iterdir():
                with suppress(FileNotFoundError):
                    if time.time() - old.stat().st_mtime > _KEEP_PRODUCTS_SECONDS:
                        old.unlink()
            make(partial := path.with_name(f"{os.urandom(8).hex()}.partial"))
            partial.replace(path)
        path.touch()
        return path


def folder_for(source: Path) -> Path:
    key = hashlib.sha256(repr((str(source.resolve()), OPTIONS)).encode()).hexdigest()[:12]
    return platformdirs.user_cache_path("rewrite") / f"radv-{key}"


def build(source: Path) -> Radv:
    """Build the driver and the shim, or find the cached build."""
    source = source.resolve()
    if not (source / "src/amd/vulkan/meson.build").is_file():
        raise BuildError(f"{source} is not a checkout of Mesa")
    folder = folder_for(source)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "build.ninja").exists():
            if missing := missing_prerequisites():
                listed = "".join(f"\n    {name}" for name in missing)
                raise BuildError(Diagnostic(f"RADV's build needs:{listed}", hint=_INSTALL))
            print(f"Building RADV in {folder}: a few minutes, once.", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            run(["meson", "setup", folder, source, *OPTIONS])
        try:
            run(["ninja", f"-j{core_count()}", DRIVER, SHIM], cwd=folder)
        except BuildError as failure:
            # The build keeps the paths of the tools that it was set up with.
            hint = f"if a tool has moved or gone since the first run, delete {folder}"
            raise BuildError(Diagnostic(failure.diagnostics[0].message, hint=hint)) from None
    return Radv(source, folder)


def from_environment(env: Mapping[str, str] = os.environ) -> Radv:
    """Build from the checkout that MESA_SRC names."""
    if not env.get("MESA_SRC"):
        raise BuildError("set MESA_SRC to a checkout of Mesa 26.1")
    return build(Path(env["MESA_SRC"]))
