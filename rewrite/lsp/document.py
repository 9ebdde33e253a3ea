"""One version of an open file, and what is known about it so far."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from lsprotocol import types
from pygls.workspace import PositionCodec

from rewrite.errors import Diagnostic, Span
from rewrite.lang import limits
from rewrite.lang.rules import Rule, Scope
from rewrite.report.results import Result
from rewrite.sources import make_loader


@dataclass
class Document:
    """It is made even for a file with errors: the rest of the file still has rules and names."""

    file: str
    lines: list[str]
    codec: PositionCodec
    rules: list[Rule]
    scope: Scope
    problems: list[Diagnostic]
    results: dict[Rule, Result] = field(default_factory=dict)  # filled as verdicts arrive

    @staticmethod
    def read(text: str, file: str, codec: PositionCodec) -> Document:
        lines = split_lines(text.replace("\ufeff", " "))
        loader = make_loader()
        if len(text) > limits.FILE_BYTES:
            problem = Diagnostic(
                f"the file is larger than {limits.FILE_BYTES >> 20} MiB, the limit"
            )
            return Document(file, lines, codec, [], loader.builtins, [problem])
        rules = loader.read_text("\n".join(lines), file)
        problems = list(dict.fromkeys(loader.problems))
        return Document(file, lines, codec, rules, loader.scopes[file], problems)

    def range(self, span: Span) -> types.Range:
        start = self._position(span.line, span.column)
        end = self._position(span.end_line, span.end_column) if span.end_line else start
        return types.Range(start, end)

    def _position(self, line: int, column: int) -> types.Position:
        counted_from_0 = types.Position(max(line - 1, 0), max(column - 1, 0))
        return self.codec.position_to_client_units(self.lines, counted_from_0)

    def place(self, position: types.Position) -> tuple[int, int]:
        """The line and column, as a `Span` counts them."""
        found = self.codec.position_from_client_units(self.lines, position)
        return found.line + 1, found.character + 1

    def rules_at(self, position: types.Position) -> list[Rule]:
        """There are several in a loop."""
        place = self.place(position)
        return [rule for rule in self.rules if rule.span[1:3] <= place <= rule.span[3:]]


def split_lines(text: str) -> list[str]:
    """Lines as the protocol counts them. `splitlines` also breaks at form feeds and the like."""
    return re.split(r"\r\n|\r|\n", text)
