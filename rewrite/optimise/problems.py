"""What can go wrong while dumps are read and rules run."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rewrite.errors import Diagnostic, InputError, Span

MIXED_HINT = "the dump may be truncated, wrapped, or mixed with other output"


def line_error(message: str, file: str, line: int, text: str, hint: str = "") -> InputError:
    span = Span(file, line, len(text) - len(text.lstrip()) + 1, line, len(text) + 1)
    return InputError(Diagnostic(message, span, hint, text))


class Caveat(NamedTuple):
    """A warning: something that a dump leaves open, and how it was read."""

    message: str
    span: Span
    hint: str

    def __str__(self) -> str:
        return f"warning: {self.message}\n --> {self.span}\n  = {self.hint}"

    @staticmethod
    def withheld(reason: str, span: Span, first_hint: str = "") -> Caveat:
        message = f"{reason}, so no rule may rely on nsz, ninf, nnan or inexact"
        hint = f"{first_hint}give --preserve none, or those of sz,inf,nan that the shader keeps"
        return Caveat(message, span, hint)


class Unusable(InputError):
    """A shader is recognised, but is in a form that rules cannot run on."""

    def __init__(self, layer: str, message: str, span: Span, hint: str, end: int) -> None:
        super().__init__(Diagnostic(message, span, hint))
        self.layer = layer
        self.end = end  # the index of the first line after it
        self.caveat = Caveat(f"{message}, and is left as it is", span, hint)


class RewriteError(Exception):
    """Rules misbehaved on a shader, which is left partly rewritten. The exit status is 1."""

    heading = "error"

    def __init__(self, message: str, span: Span, details: Sequence[str] = ()) -> None:
        super().__init__(message, span, details)
        self.message, self.span, self.details = message, span, tuple(details)

    def __str__(self) -> str:
        lines = [f"{self.heading}: {self.message}", f" --> {self.span}"]
        return "\n".join(lines + [f"    {line}" for line in self.details])


class RulesLoop(RewriteError):
    """The rules never reach a fixed point."""

    suspects: Collection[str] = ()  # the labels of those that kept firing
    fired: Collection[str] = ()  # and of all that had fired


class Mismatch(RewriteError):
    """Verification found inputs on which the shader's results changed."""

    heading = "verify failed"
