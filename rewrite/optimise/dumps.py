"""Dumps as people capture them: any number of shaders or excerpts, among the lines of a log."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rewrite import files
from rewrite.errors import InputError, Span, error
from rewrite.optimise import excerpts, logs
from rewrite.optimise.problems import Caveat, Unusable
from rewrite.optimise.shader import Shader, Target

MAX_BYTES = 64 << 20
MAX_LINE = 1 << 20

Readers = Sequence[type[Shader]]
# What people take for a dump: how to recognise it, what it is, and what to do.
_OTHER_TEXTS = (
    (r"\A\s*; SPIR-V|\bOpEntryPoint\b", "SPIR-V assembly", files.SPIRV_HINT),
    (r"(?m)^[ \t]*#version \d", "GLSL", files.SPIRV_HINT),
    (r"(?:\w\x00){4}", "UTF-16", "save it as UTF-8"),
)


@dataclass
class Dump:
    """The shaders of one file, and the lines between them."""

    file: str
    parts: list[str | Shader] = field(default_factory=list)
    unusable: Unusable | None = None  # the first shader that had to be kept as text
    caveats: list[Caveat] = field(default_factory=list)
    # An excerpt is written with comments that say what is live, but only if it has changed.
    _excerpts: dict[Shader, tuple[list[str], Sequence[str]]] = field(default_factory=dict)

    @property
    def shaders(self) -> list[Shader]:
        return [part for part in self.parts if isinstance(part, Shader)]

    def text(self) -> str:
        lines: list[str] = []
        for part in self.parts:
            lines += [part] if isinstance(part, str) else self._written(part)
        return "\n".join(lines) + "\n"

    def _written(self, shader: Shader) -> Sequence[str]:
        written = shader.write()
        at_first, as_read = self._excerpts.get(shader, (None, ()))
        return as_read if written == at_first else written

    def add(self, kind: type[Shader], lines: Sequence[str], start: int, target: Target) -> int:
        """Read a shader, and return the index after it."""
        is_excerpt = not kind.starts(lines, start)
        while is_excerpt and self.parts and excerpts.LIVENESS.match(str(self.parts[-1])):
            self.parts.pop()
            start -= 1
        try:
            shader, end = kind.read(lines, start, self.file, target)
        except Unusable as problem:
            self.unusable = self.unusable or problem
            self.parts += lines[start : problem.end]
            return problem.end
        self.parts.append(shader)
        self.caveats += shader.caveats
        if is_excerpt:
            self._excerpts[shader] = shader.write(), lines[start:end]
        return end


def read_file(path: Path, target: Target, readers: Readers) -> Dump:
    # Other programs write to the same log, and not always in UTF-8.
    text = files.read_text(path, MAX_BYTES, "backslashreplace")
    return read_dump(text, str(path), target, readers)


def read_dump(text: str, file: str, target: Target, readers: Readers) -> Dump:
    """Drivers quote instructions in messages, so excerpts count only if no shader is whole."""
    lines = logs.plain_lines(text)
    if max(map(len, lines)) > MAX_LINE:
        number = next(n for n, line in enumerate(lines, 1) if len(line) > MAX_LINE)
        message = f"this line is longer than the limit of {MAX_LINE >> 20} MiB"
        raise error(message, Span(file, number))
    lines = logs.without_prefixes(lines, [kind.header for kind in readers])
    has_whole = any(kind.starts(lines, index) for index in range(len(lines)) for kind in readers)
    if not has_whole:
        lines = logs.without_prefixes(lines, [kind.definition for kind in readers])
    dump = Dump(file)
    index = 0
    while index < len(lines):
        whole = next((kind for kind in readers if kind.starts(lines, index)), None)
        kind = whole or next((kind for kind in readers if kind.is_code(lines[index])), None)
        if kind and (whole or not has_whole):
            index = dump.add(kind, lines, index, target)
            continue
        if kind:
            message = "there are instructions outside any shader, which are left as they are"
            hint = "in a file of their own, they are read as an excerpt"
            dump.caveats.append(Caveat(message, Span(file, index + 1), hint))
        elif not has_whole and _hides_code(lines[index], readers):
            message = "this line has other text before an instruction, and is left as it is"
            hint = "remove that text, to have the instruction read"
            dump.caveats.append(Caveat(message, Span(file, index + 1), hint))
        dump.parts.append(lines[index])
        index += 1
    if not dump.shaders and not dump.unusable:
        raise _no_shader("\n".join(lines), file, readers)
    return dump


def _hides_code(line: str, readers: Readers) -> bool:
    is_comment = line.lstrip().startswith(("//", "/*"))
    return not is_comment and any(kind.definition.search(line, 0, logs.REACH) for kind in readers)


def _no_shader(text: str, file: str, readers: Readers) -> InputError:
    if not text.strip():
        return error("the file is empty", Span(file), files.SPIRV_HINT)
    names = " or ".join(kind.name for kind in readers)
    for pattern, what, hint in (*_OTHER_TEXTS, *(row for r in readers for row in r.lookalikes)):
        if re.search(pattern, text):
            return error(f"the file holds no shader of {names}; it is {what}", Span(file), hint)
    printers = " or ".join(f"`{kind.printer}`" for kind in readers)
    hint = f"expected the text of {printers}, or lines of it"
    return error("the file holds no shader", Span(file), hint)
