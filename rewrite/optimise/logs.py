"""From a captured log to the lines that a compiler printed: no colour codes, and no prefixes."""

import re
from collections.abc import Callable, Sequence

REACH = 600  # how far into a line a landmark is looked for

_COLOUR = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B)")
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_PREFIX_PART = re.compile(r"(\d+)|(\s+)|(.)")
_WORD = r"\w++(?:\.\w++)*+"
_WORDY_PART = re.compile(rf"({_WORD})|(\s+)|(.)")


def plain_lines(text: str) -> list[str]:
    text = _COLOUR.sub("", text.removeprefix("\ufeff"))
    return _LINE_END.sub("\n", text).removesuffix("\n").split("\n")


def without_prefixes(lines: Sequence[str], landmarks: Sequence[re.Pattern[str]]) -> list[str]:
    """Drop what a logger put before each line. No format is built in.

    A landmark is text that a dump has at the start of a line, so whatever stands before it is a
    prefix, if a neighbouring line has it too. It holds up to the next landmark.
    """
    prefixes = {
        index: prefix
        for index, line in enumerate(lines)
        for landmark in landmarks
        if (found := landmark.search(line, 0, REACH))
        and (prefix := _prefix(lines, index, line[: found.start()]))
    }
    drop = next(iter(prefixes.values()), _unchanged)
    return [(drop := prefixes.get(index, drop))(line) for index, line in enumerate(lines)]


def _prefix(lines: Sequence[str], index: int, before: str) -> Callable[[str], str] | None:
    if not before.strip():
        return _unchanged
    # Times, process ids and line numbers change from line to line, and so does their padding.
    shapes = [_shape(_PREFIX_PART.findall(before.strip()), r"\d++")]
    # So do months, log levels and ids in hex. Then only the punctuation tells a prefix from code.
    parts = _WORDY_PART.findall(before.strip())
    if sum(bool(mark) for _, _, mark in parts) > 1:
        shapes.append(_shape(parts, _WORD))
    pattern = re.compile(rf"\A\s*+(?:{'|'.join(shapes)})\s?")
    nearby = [*lines[max(0, index - 2) : index], *lines[index + 1 : index + 3]]
    if any(map(pattern.match, nearby)):
        return lambda line: pattern.sub("", line)
    return None


def _shape(parts: Sequence[tuple[str, str, str]], varying: str) -> str:
    def fixed(mark: str) -> str:
        return "[:-]" if mark in ":-" else re.escape(mark)  # as `grep -n -A` has them

    return "".join(varying if it else r"\s*+" if gap else fixed(mark) for it, gap, mark in parts)


def _unchanged(line: str) -> str:
    return line
