"""Names whose declarations have errors. A statement that uses one would only repeat that error."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from rewrite.lang import syntax as s
from rewrite.lang.rules import Scope

ANYTHING = "*"  # what an import that failed may have declared
_WORDS = ("bits", "used_once", "is_const")
_DECLARATION = re.compile(r"(?:^|[\s{])(?:(op|pred|fact|use|alias|option)\s+([\w{}]+)|import\b)")


def is_echo(statement: s.Statement, scope: Scope) -> bool:
    return bool(scope.broken) and any(_is_broken(name, scope) for name in s.mentions(statement))


def _is_broken(name: str, scope: Scope) -> bool:
    if name in scope.broken:
        return True
    if name in scope.ops or name in _WORDS or name.removeprefix("option.") in scope.options:
        return False
    patterns = (pattern for pattern in scope.broken if "*" in pattern)
    return ANYTHING in scope.broken or any(fnmatchcase(name, pattern) for pattern in patterns)


def declared_in(statement: s.Statement) -> Iterator[str]:
    """What a statement that failed would have declared."""
    for node in s.nodes(statement) if isinstance(statement, s.Loop) else [statement]:
        if isinstance(node, s.Declaration):
            yield _pattern(s.declared_name(node))
        elif isinstance(node, s.Import | s.LayerDecl | s.Choice):
            yield ANYTHING


def unparsed_names(lines: Sequence[str], statements: Iterable[s.Statement]) -> Iterator[str]:
    """What the lines that did not parse seem to declare."""
    parsed = {node.span.line for top in statements for node in s.nodes(top)}
    for number, line in enumerate(lines, 1):
        if number not in parsed:
            for kind, name in _DECLARATION.findall(line.partition("//")[0]):
                pattern = _pattern(name) or ANYTHING
                yield f"option.{pattern}" if kind == "option" else pattern


def _pattern(name: str) -> str:
    """A part that a loop would have pasted in may be anything."""
    return re.sub(r"\{\w*\}", "*", name)
