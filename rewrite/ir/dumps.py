"""Dumps as people capture them: any number of shaders, among log lines and colour codes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from rewrite import files
from rewrite.errors import Span, error
from rewrite.ir.aco import AcoProgram
from rewrite.ir.layer import Program, Target
from rewrite.ir.nir.shader import NirShader

MAX_BYTES = 64 << 20
MAX_LINE = 1 << 20

_KINDS: tuple[type[Program], ...] = (NirShader, AcoProgram)
_COLOUR = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B)")
# Mesa's logger puts its tag before every line of a shader.
_LOG_TAG = re.compile(
    r"^[\w-]{1,40}: (?:error|warning|info|debug): ?(?=shader: MESA_SHADER_)", re.M
)


@dataclass
class Dump:
    """The shaders of one file, and the lines between them."""

    file: str
    parts: list[str | Program]

    @property
    def shaders(self) -> list[Program]:
        return [part for part in self.parts if isinstance(part, Program)]

    def text(self) -> str:
        lines: list[str] = []
        for part in self.parts:
            lines += [part] if isinstance(part, str) else part.write()
        return "\n".join(lines) + "\n"


def read_file(path: Path, target: Target) -> Dump:
    return read_dump(files.read_text(path, MAX_BYTES), str(path), target)


def read_dump(text: str, file: str, target: Target) -> Dump:
    lines = plain_lines(text, file)
    dump = Dump(file, [])
    index = 0
    while index < len(lines):
        kind = next((kind for kind in _KINDS if kind.starts(lines, index)), None)
        if kind:
            shader, index = kind.read(lines, index, file, target)
            dump.parts.append(shader)
        else:
            dump.parts.append(lines[index])
            index += 1
    if not dump.shaders:
        hint = "expected the text of Mesa's `nir_print_shader` or `aco_print_program`"
        message = "the file holds no shader" if text.strip() else "the file is empty"
        raise error(message, Span(file), hint)
    return dump


def plain_lines(text: str, file: str) -> list[str]:
    text = _COLOUR.sub("", text.removeprefix("\ufeff")).replace("\r\n", "\n")
    for tag in set(_LOG_TAG.findall(text)):
        text = re.sub(f"(?m)^{re.escape(tag.rstrip())} ?", "", text)
    lines = text.removesuffix("\n").split("\n")
    if max(map(len, lines)) > MAX_LINE:
        number = next(n for n, line in enumerate(lines, 1) if len(line) > MAX_LINE)
        raise error(
            f"this line is longer than the limit of {MAX_LINE >> 20} MiB", Span(file, number)
        )
    return lines
