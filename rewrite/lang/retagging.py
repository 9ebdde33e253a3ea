"""Tokens whose kind depends on their neighbours, which the grammar's lexer cannot see."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from lark import Token
from lark.lark import PostLex

_OPERAND_ENDS = frozenset({"NAME", "NUMBER", "BITS", "RPAR"})
_LOGIC = frozenset({"AND", "OR", "NOT"})
_BRACKETS = re.compile(r"//.*|[()\[\],]")
_POSTFIX = re.compile(r"\s*(as\s|\.)")
_NEXT = re.compile(r"(?:\s|//.*+)*+(.)")
_PATTERN_ENDS = re.compile(r"[=~]>|as\s|\.")
_GOES_ON = re.compile(r"\s*(as\s|[-.+*%&|^<>]|[=!]=|/(?!/))")
_SIZE_TEST = re.compile(r"\(\s*(bits\s*\(|gfx\b)")  # `not(bits(a)) < 32` has always been logic.


class Retagger(PostLex):
    def __init__(self, text: Callable[[], str]) -> None:
        self._text = text

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        last = ""
        for token in stream:
            if (token.type in _LOGIC and _names_opcode(token, self._text())) or (
                token.type == "WITHIN" and _starts_rule(token, self._text())
            ):
                token.type = "NAME"
            elif token.type == "NUMBER" and token[0] == "-" and last in _OPERAND_ENDS:
                yield _part(token, "MINUS", 0, 1)  # `k-1` subtracts.
                token = _part(token, "NUMBER", 1, len(token))
            last = token.type
            yield token


def _names_opcode(word: Token, text: str) -> bool:
    """`and(a, b)`, `or[disjoint](a, b)`, `not(a) as n` and `not(a) + 1` cannot be logic."""
    start = word.end_pos or 0
    if not text.startswith("(", start):
        return text.startswith(("[", "@"), start)
    depth = 0
    for found in _BRACKETS.finditer(text, start):
        depth += (found[0] in "([") - (found[0] in ")]")
        if found[0] == "," and depth == 1:
            return True
        if not depth:
            if word != "not":
                return bool(_POSTFIX.match(text, found.end()))
            return bool(_GOES_ON.match(text, found.end())) and not _SIZE_TEST.match(text, start)
    return False


def _starts_rule(word: Token, text: str) -> bool:
    """`within: ...` and `within(a) => ...` name a rule and an opcode, and are no bound."""
    following = _NEXT.match(text, word.end_pos or 0)
    if not following or following[1] != "(":
        return bool(following and following[1] in ":@[")
    depth = 0
    for found in _BRACKETS.finditer(text, following.start(1)):
        depth += (found[0] in "([") - (found[0] in ")]")
        if not depth:
            after = _NEXT.match(text, found.end())
            return bool(after and _PATTERN_ENDS.match(text, after.start(1)))
    return False


def _part(token: Token, kind: str, start: int, end: int) -> Token:
    at, line, column = token.start_pos or 0, token.line, token.column or 0
    return Token(
        kind, token[start:end], at + start, line, column + start, line, column + end, at + end
    )
