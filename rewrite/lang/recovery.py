"""Syntax errors: naming the cause, and going on to the next statement.

Line breaks mean nothing to the grammar, but people start each statement on a new line. So a file
that fails is cut into statements by its layout, and each piece is parsed alone.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from lark import UnexpectedInput, UnexpectedToken

from rewrite.errors import Diagnostic, Span
from rewrite.lang import limits
from rewrite.lang.characters import foreign_character
from rewrite.lang.syntax import Statement

Parse = Callable[[str], list[Statement]]

_CONTINUES = re.compile(
    r"(if|as|promises)\b|within\s+[^\s:]|"
    r"(and|or)\b(?![(\[@].*=>)|(flag|where)\s|\w+ if\b|[=~-]>|[=)\]{]"
)
_STRAY = re.compile(r'"[^"]*"|([^\s\x00-\x7f])')  # not ASCII, and not in a string
_NUMBER_LIKE = re.compile(r"\d(?:[eEpP][+-]|[\w.])*")
_MOST_PIECES_JOINED = 8

# Habits from other languages, by what the failing line holds.
_HABITS = [
    (r"^\s*#(?!\w+\s*[,)@.])|\s#\s", "`#` does not start a comment", "comments start with `//`"),
    (r"/\*|\*/", "there are no block comments", "comments start with `//`"),
    (
        r"""\(\s*['"][~!]?\w+[^'"]*['"]\s*,""",
        "this is a tuple from a Mesa table, not a rule",
        "write `iadd(a, 0) => a`, or convert the whole table with `rewrite import`",
    ),
    (
        r"\b\d+\s*(\^|\*\*)(?=.*\b(ulp|abs)\b)",
        "a bound has no powers",
        "write 2^-11 as `fexp2(-11)`",
    ),
    (
        r"\|\w+ ?[-+*/][^|]*\|(?=.*\b(ulp|abs)\b)",
        "bars hold one term, and no operator",
        "write `abs(a - b)`",
    ),
    (r"->", "this is not the arrow of a rule", "write `=>`"),
    (r"&&|\|\||!(?!=)", "guards do not use C's operators", "write `and`, `or` and `not`"),
    (r"\b\d+\.\d*[fF]\b|\b\d+[uU]\b", "literals take no suffix", "write `1.0`, or `1.0@32`"),
    (r"[;,]\s*$(?#at the end)", "statements have no separator", "remove it"),
    (r"^\s*import\s+\w", "the path of an import needs quotes", 'write `import "predicates.rw"`'),
    (r"(\bimport|=)\s*['`]", "strings take double quotes", 'write `"..."`'),
    (
        r"^shader: MESA_|^ACO shader stage|(%|\bssa_)\d+ = ",
        "this is a shader dump, not a rule file",
        "the rules come first, as in `rewrite apply RULES DUMP`",
    ),
]
_WANTED = [
    ("ARROW", "`=>`"),
    ("RPAR", "`)`"),
    ("RSQB", "`]`"),
    ("COMMA", "`,`"),
    ("RBRACE", "`}`"),
    ("NUMBER", "a term"),
    ("NAME", "a name"),
]


def explain(failure: UnexpectedInput, text: str, file: str, first_line: int = 1) -> Diagnostic:
    lines = text.split("\n")
    line, column = max(failure.line, 1), max(failure.column, 1)
    width, hint, habits = 1, "", _HABITS
    if isinstance(failure, UnexpectedToken):
        token = failure.token
        if line > len(lines):  # at a brace that `_try_pieces` added
            line = max((n for n, each in enumerate(lines, 1) if _code(each)), default=1)
            message, column = "this ends too soon", len(_code(lines[line - 1])) + 1
        elif token.type == "$END":
            message, column = (
                "this ends too soon",
                column + (token.end_column or 0) - (token.column or 0),
            )
        else:
            message, width = f"unexpected `{token[:40]}`", len(token)
        accepted = failure.accepts or failure.expected
        wanted = [words for name, words in _WANTED if name in accepted]
        if "a term" in wanted:
            wanted = [words for words in wanted if words != "a name"]
        hint = "expected " + " or ".join(wanted) if wanted else ""
    else:
        character = lines[line - 1][column - 1]
        shown = f"`{character}`" if " " < character < "\x7f" else f"U+{ord(character):04X}"
        message = f"unexpected character {shown}"
        # The lexer stops at the start of a number or string that such a character spoils.
        rest = _code(lines[line - 1])[column - 1 :]
        stray = next((m for m in _STRAY.finditer(rest) if m[1]), None)
        if stray and (foreign := foreign_character(stray[1])):
            message, hint, habits = f"unexpected {foreign[0]}", foreign[1], []
            column += stray.start()
        elif spoilt := _NUMBER_LIKE.match(rest):
            message, width = f"`{spoilt[0][:40]}` is not a number", len(spoilt[0])
            hint = "numbers look like `12`, `0xff`, `1.5` and `1e-3`"
    code = _code(lines[line - 1])[:2000]
    for habit, cause, advice in habits:
        found = re.search(habit, code)
        # A trailing comma is only the cause if the parser stopped at it.
        if found and not ("at the end" in habit and found.start() != column - 1):
            message, hint = cause, advice
            column = found.start() + len(found[0]) - len(found[0].lstrip()) + 1
            width = len(found[0].strip())
            break
    number = line + first_line - 1
    span = Span(file, number, column, number, column + width)
    return Diagnostic(message, span, hint, lines[line - 1])


def _code(line: str) -> str:
    return line.partition("//")[0].rstrip()


def recover(
    text: str, file: str, failure: UnexpectedInput, parse: Parse
) -> tuple[list[Statement], list[Diagnostic]]:
    lines = text.split("\n")
    pieces = _pieces(lines)
    problems: list[Diagnostic] = []
    index = 0
    while index < len(pieces):
        used, problem = _try_pieces(lines, pieces[index : index + _MOST_PIECES_JOINED], file, parse)
        if problem:
            problems.append(problem)
            if len(problems) == limits.ERRORS or "shader dump" in problem.message:
                return [], problems
            for number in pieces[index]:
                lines[number] = ""
        index += used
    try:
        return parse("\n".join(lines)), problems
    except UnexpectedInput:
        return [], problems or [explain(failure, text, file)]


def _try_pieces(
    lines: list[str], pieces: list[range], file: str, parse: Parse
) -> tuple[int, Diagnostic | None]:
    """How many pieces make the next statement, or why the first is none."""
    first: Diagnostic | None = None
    start = pieces[0].start
    for count, piece in enumerate(pieces, 1):
        text = "\n".join(lines[start : piece.stop])
        code = re.sub(r'"[^"\n]*"|//.*', "", text)
        # A loop's head and its closing brace are pieces of their own.
        open_loops = code.count("{") - code.count("}")
        opening = "for x in y { " * -open_loops
        try:
            parse(opening + text + "\n}" * open_loops)
            return count, None
        except UnexpectedInput as failure:
            ends = isinstance(failure, UnexpectedToken) and failure.token.type == "$END"
            if failure.line == 1:
                failure.column -= len(opening)
            first = first or explain(failure, text, file, start + 1)
            if not ends:
                break
    return 1, first


def _pieces(lines: list[str]) -> list[range]:
    starts: list[int] = []
    margin, opened_loop = 0, True
    for number, line in enumerate(lines):
        code = _code(line).expandtabs(4)
        words = code.lstrip()
        if not words:
            continue
        indent = len(code) - len(words)
        if opened_loop or words[0] in "#}" or (indent <= margin and not _CONTINUES.match(words)):
            starts.append(number)
            margin = indent
        opened_loop = words.endswith("{") or words[0] == "#"
    return [range(a, b) for a, b in zip(starts, [*starts[1:], len(lines)], strict=True)]
