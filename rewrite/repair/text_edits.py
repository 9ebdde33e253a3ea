"""Changes to a file's text that leave its layout, comments and line ends as they are."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from lark import Token

from rewrite.errors import Span
from rewrite.lang.parser import tokens


class TextEdit(NamedTuple):
    """Within one line. Lines and columns count from 1, as in a `Span`."""

    line: int
    column: int
    end_column: int
    text: str


def edited(raw: str, edits: Iterable[TextEdit]) -> str:
    """`raw` is the file as it is stored. The edits do not count its byte order mark."""
    body = raw.removeprefix("\ufeff")
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", body)
    for number, start, end, text in sorted(edits, reverse=True):
        line = lines[number - 1]
        lines[number - 1] = line[: start - 1] + text + line[end - 1 :]
    return raw[: len(raw) - len(body)] + "".join(lines)


def token_edits(text: str, span: Span, old: str, new: str) -> list[TextEdit]:
    """What turns the statement `old` into `new`, made where `text` has it.

    There it may have loop variables and spare parentheses. Empty if they are in the way.
    """
    written = _tokens_at(text, span)
    before, after = tokens(old, span.file), tokens(new, span.file)
    blocks = _matcher(before, written).get_matching_blocks()
    place = {i + n: written[j + n] for i, j, count in blocks for n in range(count)}
    edits = []
    for tag, first, end, start, stop in _matcher(before, after).get_opcodes():
        if tag == "equal":
            continue
        if not place.keys() >= {*range(first, end)}:
            return []
        edits += [_at(place[index], "") for index in range(first, end)]
        if start < stop:
            left = written[-1] if end == len(before) else place.get(first - 1)
            if not (edit := _inserted(new, after, start, stop, left, place.get(end))):
                return []
            edits.append(edit)
    return edits


def _inserted(
    new: str, after: list[Token], start: int, stop: int, left: Token | None, right: Token | None
) -> TextEdit | None:
    """It goes with the neighbour that it touches in `new`, and else with the left one."""
    last = after[stop - 1].end_pos
    touches_right = stop < len(after) and after[stop].start_pos == last
    if start and left and (after[start - 1].end_pos == after[start].start_pos or not touches_right):
        edit = _at(left, new[after[start - 1].end_pos : last])
        return edit._replace(column=edit.end_column)
    if right:
        edit = _at(right, new[after[start].start_pos : after[stop].start_pos])
        return edit._replace(end_column=edit.column)
    return None


def _at(token: Token, text: str) -> TextEdit:
    assert token.line and token.column
    return TextEdit(token.line, token.column, token.column + len(token), text)


def _tokens_at(text: str, span: Span) -> list[Token]:
    """A span leaves out the parentheses that close a guard."""
    found: list[Token] = []
    for token in _all_tokens(text, span.file):
        position = token.line or 0, token.column or 0
        if position >= (span.end_line, span.end_column) and token != ")":
            break
        found += [token] * (position >= (span.line, span.column))
    return found


_all_tokens = lru_cache(maxsize=1)(tokens)


def _matcher(old: list[Token], new: list[Token]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, [*map(str, old)], [*map(str, new)], autojunk=False)
