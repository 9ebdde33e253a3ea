"""A program that loads or builds NIR and runs passes on it. `c/harness.c` lists its commands."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from mesa_build.build import BuildError

_SOURCES = Path(__file__).parent / "c"


class Output(NamedTuple):
    answers: list[str]
    log: str  # standard error


class Harness:
    """`passes` are objects whose exported functions may be named as passes. See `compile_pass`."""

    def __init__(self, build, passes=(), flags=()):
        amd = [f"-I{build.src / 'src' / part}" for part in ("amd", "amd/common", "amd/common/nir")]
        with tempfile.TemporaryDirectory() as folder:
            names = " ".join(f"X({name})" for name in option_names(build.src))
            Path(folder, "option_names.h").write_text(f"#define FOR_EACH_OPTION(X) {names}\n")
            own = [*amd, f"-I{folder}", "-O1", *flags]
            objects = [build.compile(path, *own) for path in sorted(_SOURCES.glob("*.c"))]
        amd_options = build.src / "src/amd/common/nir/ac_nir.c"
        objects.append(build.compile(amd_options, *amd, "-O0", "-ffunction-sections"))
        self.program = build.link("harness", [*objects, *passes], "-rdynamic", "-ldl", *flags)

    def run(self, commands, wrapper=()):
        done = subprocess.run(
            [*map(str, wrapper), self.program],
            input="".join(f"{command}\n" for command in commands),
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise BuildError(f"the harness exited with {done.returncode}:\n{done.stderr[-6000:]}")
        return Output(done.stdout.split("\f")[:-1], done.stderr)

    def print_passes(self, spirv_paths, passes):
        """For each shader, lowered to SSA, its text before and after one run of each pass."""
        steps = ["print", *(f"run {name}" for name in passes), "print"]
        commands = [line for path in spirv_paths for line in (f"load {path}", *steps)]
        answers = self.run(["options radv", *commands]).answers
        return list(zip(answers[:: len(steps)], answers[len(steps) - 1 :: len(steps)], strict=True))


def compile_pass(build, source, *flags):
    """Compiles a generated pass so that the harness can find its functions."""
    return build.compile(source, "-fvisibility=default", *flags)


def option_names(src):
    """The switches, counts and masks in `nir_shader_compiler_options`."""
    header = (src / "src/compiler/nir/nir_shader_compiler_options.h").read_text()
    fields = header.partition("typedef struct nir_shader_compiler_options {")[2]
    return re.findall(r"^   (?:bool|unsigned|uint8_t|nir_\w+_options) (\w+);", fields, re.MULTILINE)
