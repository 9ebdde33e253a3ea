"""The standard layout of a rule file.

Only white space changes, so no comment can be lost. The author's line breaks stay, as in gofmt:
they often say how a rule is meant to be read.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from rewrite.errors import InputError, Span, error
from rewrite.lang import syntax as s
from rewrite.lang.parser import parse, tokens
from rewrite.lang.printer import statement_text
from rewrite.lang.terms import Op

WIDTH = 100
_STEP = 4
_OPENERS, _CLOSERS = ("(", "["), (")", "]")
_GLUED_TO_NEXT = ("LPAR", "LSQB", "HASH", "DOT", "JOIN", "OPEN_BAR", "TILDE")
_GLUED_TO_LAST = ("RPAR", "RSQB", "COMMA", "COLON", "BITS", "DOT", "JOIN", "BAR")
_CLAUSES = ("CLAUSE", "FLAG")  # Each has a line of its own.
_VALUE_ENDS = ("NAME", "NUMBER", "BITS", "RPAR", "ELLIPSIS", "WILDCARD", "BAR")


class _Word(NamedTuple):
    kind: str  # the grammar's name for the token
    text: str
    space: str  # what goes before it, unless it starts a line
    starts: bool  # it is the first of a statement
    nested: bool  # it is inside brackets


@dataclass
class _Line:
    words: list[_Word] = field(default_factory=list)
    comment: str = ""
    indent: int = 0

    @property
    def code(self) -> str:
        text = "".join(word.space + word.text for word in self.words)
        return " " * self.indent + text.lstrip(" ")

    @property
    def is_blank(self) -> bool:
        return not self.words and not self.comment


def format_text(text: str, file: str = "<text>") -> str:
    """Raises `InputError` for syntax errors. Names and sizes are not checked."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    statements, problems = parse(text, file)
    if problems:
        raise InputError(*problems).with_source(file, text)
    lines = _tidy_blanks(_split(text, file, statements))
    _align_patterns(lines)
    result = _join(_indent(lines))
    again, problems = parse(result, file)
    if problems or list(map(statement_text, again)) != list(map(statement_text, statements)):
        raise error("formatting would change the meaning, so the file is left alone", Span(file))
    return result


def definition_text(op: Op) -> str:
    """For a reader. On a user's layer, each clause has a line."""
    return op.text if op.ir.is_builtin else format_text(op.text).rstrip()


def _starts(statements: Iterable[s.Statement]) -> Iterator[tuple[int, int]]:
    for statement in statements:
        yield statement.span.line, statement.span.column
        if isinstance(statement, s.Loop):
            yield from _starts(statement.body)


def _split(text: str, file: str, statements: Sequence[s.Statement]) -> list[_Line]:
    """The author's lines, with each statement and each closing brace on a new one."""
    starts = set(_starts(statements))
    lines = [_Line()]
    brackets: list[str] = []
    last = _Word("", "", "", False, False)
    position, head = 0, ""  # `head` is the kind of the first token of the statement or the guard

    def read_gap(end: int | None) -> None:
        for number, piece in enumerate(text[position:end].split("\n")):
            if number:
                lines.append(_Line())
            lines[-1].comment = piece.strip()  # Between tokens, what is not blank is a comment.

    for token in tokens(text, file):
        read_gap(token.start_pos)
        position = token.end_pos or 0
        first = (token.line, token.column) in starts
        kind, head = token.type, token.type if first or token.type in ("IF", "WHERE") else head
        if kind == "NOT" and head not in ("IF", "WHERE", "KIND") and text.startswith("(", position):
            kind = "NAME"  # A side of a rule has no logic, so this is a layer's opcode.
        follows_value = not first and last.kind in _VALUE_ENDS
        if kind == "BAR" and not follows_value:
            kind = "OPEN_BAR"
        elif kind == "PLUS" and head == "SETTING":
            kind = "JOIN"
        elif (kind == "MINUS" and follows_value) or (kind == "BAR" and brackets[-1:] != ["|"]):
            kind = "INFIX"
        if (first or kind in ("RBRACE", *_CLAUSES)) and lines[-1].words:
            lines.append(_Line())
        word = _Word(
            kind,
            " ".join(token.split()) if kind == "CLAUSE" else str(token),
            "",
            first,
            bool(brackets),
        )
        last = word._replace(space=_space(last, word, brackets, lines[-1]))
        lines[-1].words.append(last)
        if token in _OPENERS or kind == "OPEN_BAR":
            brackets.append(token)
        elif token in _CLOSERS or kind == "BAR":
            brackets.pop()
    read_gap(None)
    return lines


def _space(last: _Word, word: _Word, brackets: list[str], line: _Line) -> str:
    if word.kind == "IF":
        return "  "
    if last.kind == "MINUS":
        return " " if word.text[0].isdigit() else ""  # `- 1` is a modifier, `-1` a literal.
    if last.kind == "NUMBER" and word.kind == "DOT":
        return " "
    if last.kind in _GLUED_TO_NEXT or word.kind in _GLUED_TO_LAST or "[" in brackets:
        return " " if last.kind == "COMMA" else ""
    if word.kind == "LPAR":
        return "" if last.kind in ("NAME", "BITS", "RSQB") else " "
    if word.kind == "LSQB":  # A declaration's attributes stand apart from its result type.
        is_result = last.kind in ("RPAR", "RANGE") or [w.kind for w in line.words[-3:-1]] == [
            "RPAR",
            "COLON",
        ]
        return " " if is_result else ""
    return " "


def _align_patterns(lines: list[_Line]) -> None:
    """The patterns of neighbouring named rules start in one column."""

    def is_named(line: _Line) -> bool:
        return len(line.words) > 2 and line.words[0].starts and line.words[1].kind == "COLON"

    def is_boundary(line: _Line) -> bool:
        return line.is_blank or any(w.starts or w.kind == "RBRACE" for w in line.words)

    for named, group in groupby(filter(is_boundary, lines), is_named):
        run = [line.words for line in group] if named else []
        longest = max((len(words[0].text) for words in run), default=0)
        for words in run:
            words[2] = words[2]._replace(space=" " * (1 + longest - len(words[0].text)))


def _indent(lines: list[_Line]) -> list[_Line]:
    """Indent each line of code, and break those that are too long where that is natural."""
    result: list[_Line] = []
    waiting = deque(lines)
    opened: list[int] = []  # for each open bracket, the indent of its line
    base, in_header = 0, False
    while waiting:
        line = waiting.popleft()
        result.append(line)
        if not line.words:
            continue
        first = line.words[0]
        if first.kind == "RBRACE":
            base -= _STEP
        if first.starts or first.kind in ("LBRACE", "RBRACE"):
            line.indent = base
        elif opened:
            line.indent = opened[-1] + (0 if first.text in _CLOSERS else _STEP)
        else:  # The rows of a loop must not look like its body.
            line.indent = base + _STEP * (2 if in_header else 1)
        while len(line.code) > WIDTH and (cut := _break_point(line.words)):
            waiting.appendleft(_Line(line.words[cut:], line.comment))
            line.words, line.comment = line.words[:cut], ""
        for word in line.words:
            if word.text in _OPENERS:
                opened.append(line.indent)
            elif word.text in _CLOSERS:
                opened.pop()
            elif word.kind == "FOR":
                in_header = True
            elif word.kind == "LBRACE":
                base, in_header = base + _STEP, False

    indent = 0  # A comment on its own line belongs to the code below.
    for line in reversed(result):
        if line.words:
            indent = line.indent + _STEP * (line.words[0].kind == "RBRACE")
        elif line.comment:
            line.indent = indent
    return result


def _break_point(words: list[_Word]) -> int:
    """Where the guard, a bound, the replacement or a body starts. 0 if there is none."""
    kinds = ("IF", "WITHIN", "WHERE", "ARROW", "EQUAL")
    points = (i for i, w in enumerate(words) if w.kind in kinds and not w.nested)
    return max(points, default=0)


def _tidy_blanks(lines: list[_Line]) -> list[_Line]:
    """At most one blank line in a row, and none at the edges of a file or loop, or in a rule."""
    kept: list[_Line] = []
    for line, following in pairwise([*lines, _Line()]):
        if line.is_blank:
            after_opening = not kept or any(w.kind == "LBRACE" for w in kept[-1].words)
            starts = following.words[0].starts if following.words else bool(following.comment)
            if after_opening or not starts:
                continue
        kept.append(line)
    return kept


def _join(lines: list[_Line]) -> str:
    """Comments at the ends of neighbouring lines start in one column."""
    text = []
    for commented, group in groupby(lines, lambda line: bool(line.words and line.comment)):
        run = list(group)
        column = max(len(line.code) for line in run) + 2 if commented else 0
        text += [f"{line.code:{column or ''}}{line.comment}\n" for line in run]
    return "".join(text)
