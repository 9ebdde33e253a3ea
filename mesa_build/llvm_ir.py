"""LLVM's programs, projects built against it, and Mesa's C files as its bitcode."""

import json
import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from mesa_build.build import Build, run

_LLVM_CONFIG = os.environ.get("LLVM_CONFIG", "llvm-config")
# No pass here combines instructions, so the IR is as a first peephole pass meets it.
_CLEAN_UP = "-passes=always-inline,function(sroa,early-cse,simplifycfg),globaldce"


@cache
def llvm_tool(name: str) -> Path:
    """A program of the LLVM that LLVM_CONFIG, or else `llvm-config`, names."""
    return Path(run([_LLVM_CONFIG, "--bindir"]).strip(), name)


def cmake(project: Path, folder: Path, *targets: str, rules: Path | None = None) -> None:
    """Builds in `folder` against that LLVM. `rules` take the place of the example's own."""
    settings = [f"-DLLVM_CONFIG={_LLVM_CONFIG}", *([f"-DRULES={rules}"] if rules else [])]
    run(["cmake", "-S", project, "-B", folder, *settings])
    run(["cmake", "--build", folder, "-j", os.cpu_count(), "--target", *targets])


def bitcode(build: Build, source: Path, like: str, folder: Path) -> Path:
    """Compiles `source` into `folder`, with the macros and headers of Mesa's file `like`."""
    return _compile(build, source, build.command(like), folder / f"{source.stem}.bc")


def folder_as_bitcode(build: Build, under: str, generated: bool = False) -> list[Path]:
    """The C files of `build.libraries` below Mesa's folder `under`. The results are kept."""
    folder = build.dir / f"bitcode-{run([_LLVM_CONFIG, '--version']).strip()}"
    commands = {}
    for entry in json.loads((build.dir / "compile_commands.json").read_text()):
        source = (build.dir / entry["file"]).resolve()
        if str(build.dir / entry["output"]).partition(".p/")[0] not in build.libraries:
            continue
        for root in (build.src, build.dir) if generated else (build.src,):
            if source.suffix == ".c" and source.is_relative_to(root / under):
                target = (folder / source.relative_to(root)).with_suffix(".bc")
                commands[target] = source, shlex.split(entry["command"])

    def kept(target: Path) -> Path:
        return target if target.exists() else _compile(build, *commands[target], target)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(kept, sorted(commands)))


def _compile(build: Build, source: Path, command: list[str], target: Path) -> Path:
    # Meson probed for these with another compiler.
    absent = ("-mtls", "-DHAVE___BUILTIN_ADD_OVERFLOW_P", "-DHAVE___BUILTIN_SUB_OVERFLOW_P")
    flags = [w for w in command if w.startswith(("-I", "-D", "-m")) and not w.startswith(absent)]
    flags += ["-O2", "-DNDEBUG", "-fPIC", "-w", "-Xclang", "-disable-llvm-passes", "-emit-llvm"]
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(f".{os.getpid()}")
    run([llvm_tool("clang"), *flags, "-c", source, "-o", partial], cwd=build.dir)
    run([llvm_tool("opt"), _CLEAN_UP, partial, "-o", partial])
    return partial.rename(target)
