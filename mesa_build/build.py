"""One configured Mesa build folder, and compiling and linking against it."""

import fcntl
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import platformdirs

SANITIZE = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g1")

_DISABLED = (
    "llvm glx egl gbm gles1 gles2 zstd expat xmlconfig valgrind libunwind spirv-tools display-info"
)
_NO_GPU = (
    "--wrap-mode=nodownload",
    "-Dbuildtype=plain",
    "-Ddebug=false",
    "-Dgallium-drivers=",
    "-Dplatforms=",
    "-Dvideo-codecs=",
    "-Dopengl=false",
    *(f"-D{feature}=disabled" for feature in _DISABLED.split()),
)
_NIR_ONLY = ("-Dvulkan-drivers=", "-Dtools=nir", "-Dzlib=disabled", "-Dshader-cache=disabled")
_READER = "src/compiler/spirv/spirv2nir"
_KEEP_PRODUCTS_SECONDS = 7 * 24 * 3600


class BuildError(Exception):
    """A build step failed. The message holds its command and the end of its output."""


def run(command, **options):
    """Runs a build step and returns its standard output."""
    command = list(map(str, command))
    # Mesa's generators need this environment's Mako, and must leave no bytecode in the source.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "PYTHONDONTWRITEBYTECODE": "1", **options.pop("env", {})}
    done = subprocess.run(
        command, env=env, capture_output=True, text=True, errors="replace", **options
    )
    if done.returncode:
        raise BuildError(f"{shlex.join(command)}\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


@dataclass(frozen=True)
class Build:
    src: Path
    dir: Path

    def ninja(self, *targets):
        """Brings Mesa's own targets up to date."""
        with _locked(self.dir.with_name(self.dir.name + ".lock")):
            run(["nice", "ninja", "-C", self.dir, *targets])

    @cached_property
    def flags(self):
        """How Mesa compiles the SPIR-V reader's tool, less the choice of language and warnings."""
        flags = []
        for word in self.command("spirv2nir.c"):
            if word.startswith("-I"):
                flags.append(f"-I{(self.dir / word[2:]).resolve()}")
            elif word.startswith(("-D", "-O", "-f", "-m", "-pthread")) and "color" not in word:
                flags.append(word)
        return flags

    @cached_property
    def libraries(self):
        """libnir, the SPIR-V reader and what they need, as linker arguments."""
        line = run(["ninja", "-C", self.dir, "-t", "commands", "-s", _READER]).splitlines()[-1]
        words = shlex.split(line)
        archives = [str(self.dir / word) for word in words if word.endswith(".a")]
        system = [word for word in words if word.startswith("-l") or word.endswith(".so")]
        return ["-Wl,--start-group", *archives, "-Wl,--end-group", *system, "-pthread"]

    def command(self, file_name):
        """The words of the command that compiles one of Mesa's files, to be run in `dir`."""
        entries = json.loads((self.dir / "compile_commands.json").read_text())
        return next(shlex.split(e["command"]) for e in entries if Path(e["file"]).name == file_name)

    def compile(self, source, *flags):
        """Compiles a C or C++ file with Mesa's flags and then `flags`, and returns the object."""
        compiler = _cc() if Path(source).suffix == ".c" else _cxx()
        command = [*compiler, *self.flags, *map(str, flags)]
        text = run([*command, "-E", "-P", source])
        key = [word for word in command if not word.startswith("-I")]
        return self._product(f"{Path(source).stem}.o", [text, *key], [*command, "-c", source])

    def link(self, name, inputs, *flags):
        """Links sources and objects against libnir. With `-shared`, the result is a library."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(lambda path: self._object(Path(path), flags), inputs))
        arguments = [*map(str, flags), "-Wl,--gc-sections", *self.libraries]
        archives = [Path(word) for word in self.libraries if word.endswith(".a")]
        key = [hashlib.sha256(path.read_bytes()).hexdigest() for path in objects]
        key += [str(path.stat().st_mtime_ns) for path in archives]
        return self._product(name, [*key, *arguments], [*_cxx(), *objects, *arguments])

    def _object(self, path, flags):
        return path if path.suffix in (".o", ".a") else self.compile(path, *flags)

    def _product(self, name, key, command):
        folder = self.dir / "products" / _digest(key)
        product = folder / name
        with _locked(folder / "lock"):
            if not product.exists():
                partial = folder / f"partial-{name}"
                run([*command, "-o", partial])
                partial.rename(product)
            os.utime(folder)
        return product


def configure(src, name, options):
    """A meson build folder for `src`, with no GPU and no LLVM. Nothing is compiled yet."""
    src = Path(src).resolve()
    root = os.environ.get("REWRITE_MESA_BUILD") or platformdirs.user_cache_dir("rewrite-mesa")
    version = (src / "VERSION").read_text().strip()
    key = _digest([str(src), sys.prefix, *options, *_cc(), *_cxx()])
    folder = Path(root).resolve() / f"{version}-{name}-{key[:8]}"
    with _locked(folder.with_name(folder.name + ".lock")):
        if not (folder / "build.ninja").exists():
            shutil.rmtree(folder, ignore_errors=True)
            # Meson tries versioned names of Python first, and may find one that lacks Mako.
            machine = folder.with_name(folder.name + ".ini")
            names = ["python", "python3", *(f"python3.{minor}" for minor in range(10, 25))]
            lines = ["[binaries]", *(f"{name} = '{sys.executable}'" for name in names)]
            machine.write_text("\n".join(lines))
            run(["meson", "setup", folder, src, f"--native-file={machine}", *_NO_GPU, *options])
        for product in folder.glob("products/*"):
            if time.time() - product.stat().st_mtime > _KEEP_PRODUCTS_SECONDS:
                shutil.rmtree(product)
    return Build(src, folder)


@cache
def checked(src):
    """libnir and the SPIR-V reader with assertions, so that `nir_validate_shader` works."""
    build = configure(src, "checked", [*_NIR_ONLY, "-Doptimization=g", "-Db_ndebug=false"])
    build.ninja(_READER)
    return build


@cache
def release(src):
    """libnir and the SPIR-V reader as distributions build them, for timing."""
    build = configure(src, "release", [*_NIR_ONLY, "-Doptimization=2", "-Db_ndebug=true"])
    build.ninja(_READER)
    return build


def _cc():
    return [*shlex.split(os.environ.get("CC", "cc")), "-std=c11"]


def _cxx():
    return [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++17"]


def _digest(words):
    return hashlib.sha256("\0".join(words).encode()).hexdigest()[:24]


@contextmanager
def _locked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
