"""What the text around the cursor says about the word under it.

It reads the text and not the syntax tree, because the rule that is being typed seldom parses.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from lsprotocol import types

from rewrite.lang.layers import Enumeration, Layer
from rewrite.lang.rules import Scope
from rewrite.lang.terms import Op
from rewrite.lsp.document import Document

_LAYERS = re.compile(r"\blayer\s+(\w+(?:\s*,\s*\w+)*)")
_DEFINITION = re.compile(r"\s*(op|pred|fact|use)\s+(?=\w|$)")
_CONTINUES = re.compile(r"\s*(?:[=~^|&+)]|(?:if|and|or|flag|where|poison|trap|invalid)\s)")
_CALL = r"(\w+)(?:@\w+)?(?:\[[^\]]*\])?"
_TOKENS = re.compile(rf"(?:{_CALL})?\(|[),]")


class Cursor(NamedTuple):
    scope: Scope
    layer: Layer  # the last that is named above it
    line: str  # up to the word
    statement: str  # up to the word, without comments
    word: str  # empty in a comment

    @staticmethod
    def at(document: Document, position: types.Position) -> Cursor:
        number, column = document.place(position)
        text, scope = document.lines[number - 1], document.scope
        line = re.sub(r"\w+$", "", text[: column - 1])
        word = "" if "//" in line else re.findall(r"\w*", text[len(line) :])[0]
        above = [each.partition("//")[0] for each in document.lines[: number - 1]]
        named = _LAYERS.findall("\n".join([*above, line]))
        last = re.findall(r"\w+", named[-1])[-1] if named else ""
        statement, first = line, text
        while above and (_CONTINUES.match(first) or above[-1].rstrip().endswith(tuple("=>,("))):
            first = above.pop()
            statement = f"{first}\n{statement}"
        return Cursor(scope, scope.layers.get(last) or scope.layer(), line, statement, word)

    @property
    def in_definition(self) -> bool:
        return bool(_DEFINITION.match(self.statement))

    @property
    def in_rule(self) -> bool:
        """Only there does a layer's instruction hide a built-in opcode. So does its own name."""
        if self.in_definition:
            return bool(_DEFINITION.fullmatch(self.statement))
        return not re.search(r"\bif\b", self.statement)

    def opcode(self, name: str) -> Op | None:
        return self.scope.visible(self.layer, self.in_rule).get(name)

    @property
    def bracketed(self) -> Op | None:
        """The opcode in whose square brackets it stands."""
        found = re.search(r"(\w+)(?:@\w+)?\[[^\]]*$", self.line)
        return self.opcode(found[1]) if found else None

    @property
    def dotted(self) -> Op | None:
        """The opcode of the instruction before a dot: `addc(a, b).`, or `m.` after `as m`."""
        end = len(self.statement) - 1
        if owner := re.search(r"(\w+)\.$", self.statement):
            named = re.search(rf"\)(?:\.\w+)?\s*as\s+{owner[1]}\b", self.statement)
            end = named.start() + 1 if named else 0
        if not self.statement.endswith(".") or not self.statement[:end].endswith(")"):
            return None
        calls = _open_calls(self.statement[: end - 1])
        return self.opcode(calls[-1][0]) if calls else None

    @property
    def enumeration(self) -> Enumeration | None:
        """The one that is wanted here: after `cond.`, or as an operand of that type."""
        if owner := re.search(r"(\w+)\.$", self.line):
            return self.scope.declared(Enumeration, self.layer).get(owner[1])
        calls = _open_calls(self.statement)
        op = self.opcode(calls[-1][0]) if calls else None
        if op and calls[-1][1] < len(op.sources) and self.statement.rstrip().endswith(("(", ",")):
            return op.sources[calls[-1][1]].enumeration
        return None


def _open_calls(text: str) -> list[tuple[str, int]]:
    """The name and the operand's index for each call that the text ends inside, outermost first."""
    calls: list[tuple[str, int]] = []
    for found in _TOKENS.finditer(text):
        if found[0].endswith("("):
            calls.append((found[1] or "", 0))
        elif calls:
            name, index = calls.pop()
            calls += [(name, index + 1)] * (found[0] == ",")
    return calls
