"""Places in users' files, and the errors that point at them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of a file. Lines and columns count from 1; the end column is exclusive."""

    file: str
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


@dataclass(frozen=True)
class Diagnostic:
    message: str
    span: Span | None = None
    hint: str = ""
    source_line: str = ""

    def __str__(self) -> str:
        lines = [f"error: {self.message}"]
        if self.span:
            lines += excerpt(self.span, self.source_line)
        if self.hint:
            lines.append(f"  = {self.hint}")
        return "\n".join(lines)


class InputError(Exception):
    """Bad input or usage. It carries every problem found, and the command line exits with 2."""

    def __init__(self, *problems: Diagnostic | str) -> None:
        self.diagnostics = tuple(Diagnostic(p) if isinstance(p, str) else p for p in problems)
        super().__init__(*self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))

    def with_source(self, file: str, text: str) -> InputError:
        """The same problems, showing the lines of `text` that those in `file` point at."""
        lines = dict(enumerate(text.split("\n"), 1))
        return InputError(
            *(
                replace(d, source_line=lines.get(d.span.line, ""))
                if d.span and d.span.file == file
                else d
                for d in self.diagnostics
            )
        )


def error(message: str, span: Span | None = None, hint: str = "") -> InputError:
    return InputError(Diagnostic(message, span, hint))


def did_you_mean(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, list(known), n=1)
    return f"did you mean `{close[0]}`?" if close else ""


_EXCERPT_WIDTH = 160


def excerpt(span: Span, source_line: str, label: str = "") -> list[str]:
    """The `-->` line, then the source line with carets under the span."""
    margin = " " * len(str(span.line))
    lines = [f"{margin}--> {span}"]
    if not source_line.strip():
        return lines
    # One column per character, and no control codes on the user's terminal.
    text = "".join(c if c.isprintable() else " " for c in source_line).rstrip()
    start = max(span.column, 1) - 1
    end = span.end_column - 1 if span.end_line == span.line else len(text)
    skip = max(0, start - _EXCERPT_WIDTH // 2) if len(text) > _EXCERPT_WIDTH else 0
    text = text[skip : skip + _EXCERPT_WIDTH]
    carets = " " * (start - skip) + "^" * max(1, min(end, skip + len(text)) - start)
    under = f"{margin} | {carets} {label}".rstrip()
    return [*lines, f"{margin} |", f"{span.line} | {text}", under]
