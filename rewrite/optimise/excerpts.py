"""What the readers of excerpts have in common. An excerpt is a few lines without their shader.

A value that it reads and does not define is a free input. A result that it does not read is live.
Rewriting can hide both from a later reader, so the result states them in two comments.
"""

import re
from collections.abc import Callable, Sequence

from rewrite.errors import InputError
from rewrite.optimise.problems import line_error

LIVE_IN, LIVE_OUT = "live in:", "live out:"
LIVENESS = re.compile(r"\s*/[/*] (live in:|live out:)(.*?)(?:\*/\s*)?$")
ELISION = re.compile(r"\s*[\[(]?(?:\.\.\.|…)[\])]?\s*$")
_FENCE = re.compile(r"\s*(?:```|~~~|</)")


def find_end(lines: Sequence[str], start: int, file: str, belongs: Callable[[str], object]) -> int:
    """The index after its last line. Other text must be set apart, or it may be a wrapped line."""
    end = start + 1
    for index in range(end, len(lines)):
        line = lines[index]
        if not line.strip():
            continue
        if belongs(line) or ELISION.match(line):
            end = index + 1
        elif end < index or _FENCE.match(line):
            break
        else:
            raise _not_understood(lines, index, file)
    return end


def _not_understood(lines: Sequence[str], index: int, file: str) -> InputError:
    hint = "join a wrapped line to the one above, and put a blank line before any other text"
    return line_error("this is not an instruction", file, index + 1, lines[index], hint)
