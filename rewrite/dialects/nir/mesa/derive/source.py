"""The C of one Mesa tree: its constant folder, its search helpers, and what they call."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from rewrite.dialects.nir.mesa.c.syntax import Unreadable
from rewrite.dialects.nir.mesa.c.unit import Program, Unit
from rewrite.dialects.nir.mesa.digests import HELPERS
from rewrite.dialects.nir.mesa.script import TIME_LIMIT, imported_modules

_INCLUDES = (".", "..", "../..", "../../util", "../../../include", "../../gallium/include")
_GENERATOR = "nir_constant_expressions.py"


class Source:
    """`folder` is the tree's `src/compiler/nir`. Nothing is read until it is needed."""

    def __init__(self, folder: Path, opcodes: Iterable[str]) -> None:
        self.folder = folder
        # These stand in for the headers that Mesa's build generates.
        names = "".join(f"nir_op_{name}, " for name in opcodes)
        prelude = f"typedef enum {{{names}nir_num_opcodes}} nir_op; typedef int nir_intrinsic_op;\n"
        includes = [(folder / each).resolve() for each in _INCLUDES]
        self.program = Program(includes, [includes[3], folder / "nir.h"], prelude)

    @cached_property
    def _generated(self) -> subprocess.CompletedProcess[str] | None:
        command = [sys.executable, "-B", str(self.folder / _GENERATOR)]
        with TemporaryDirectory(prefix="rewrite-") as scratch:
            try:
                return subprocess.run(
                    command,
                    cwd=scratch,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    encoding="utf-8",
                    errors="replace",
                    timeout=TIME_LIMIT,
                )
            except subprocess.TimeoutExpired:
                return None

    @cached_property
    def _scripts(self) -> set[Path]:
        """The Python that writes the constant folder."""
        scripts = {self.folder / _GENERATOR, self.folder / "nir_opcodes.py"}
        return scripts.union(*map(imported_modules, filter(Path.is_file, scripts)))

    def constant_folder(self) -> Unit:
        self.program.files |= self._scripts
        done = self._generated
        if done is None or done.returncode or not done.stdout:
            last_words = done.stderr.strip().rpartition("\n")[2] if done else "it does not end"
            raise Unreadable(f"{_GENERATOR} failed: {last_words or 'it printed nothing'}")
        return self.program.unit(self.folder / "nir_constant_expressions.c", done.stdout)

    def helpers(self, header: Path | None = None) -> Unit:
        """`header` is a driver's, which a pass includes after Mesa's own."""
        if header is None:
            return self.program.unit(self.folder / HELPERS)
        return self.program.unit(header, _includes(header.name))

    def range_analysis(self) -> Unit:
        return self.program.unit(self.folder / "nir_range_analysis.c")


def _includes(header: str) -> str:
    return "".join(f'#include "{name}"\n' for name in ("nir.h", HELPERS, header))
