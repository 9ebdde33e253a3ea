"""What can go wrong while rules run. The command line exits with 1 for these."""

from collections.abc import Sequence

from rewrite.errors import Span


class RewriteError(Exception):
    """Rules misbehaved on a shader. It is left partly rewritten, and should not be used."""

    heading = "error"

    def __init__(self, message: str, span: Span, details: Sequence[str] = ()) -> None:
        super().__init__(message, span, details)
        self.message, self.span, self.details = message, span, tuple(details)

    def __str__(self) -> str:
        lines = [f"{self.heading}: {self.message}", f" --> {self.span}"]
        return "\n".join(lines + [f"    {line}" for line in self.details])


class RulesLoop(RewriteError):
    """The rules never reach a fixed point."""


class Mismatch(RewriteError):
    """Verification found inputs on which the shader's results changed."""

    heading = "verify failed"
