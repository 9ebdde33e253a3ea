"""The flags of an ALU instruction, as `nir_print` writes them."""

import re
from functools import cache

from rewrite.core.licences import (
    EXACT,
    FLOAT_FLAGS,
    NO_CONTRACT,
    NO_REASSOC,
    NO_TRANSFORM,
    NO_WRAP,
    PRESERVE_INF,
    PRESERVE_NAN,
    PRESERVE_SZ,
)

_STRICTNESS = {
    "exact": EXACT,
    "no-contract": NO_CONTRACT | NO_TRANSFORM,
    "no-reassoc": NO_REASSOC | NO_TRANSFORM,
    "no-transform": NO_TRANSFORM,
}
_PRESERVED = {"sz": PRESERVE_SZ, "inf": PRESERVE_INF, "nan": PRESERVE_NAN}
_WORD = re.compile(r"[\s,]*(?:(exact|no-contract|no-reassoc|no-transform)|preserve:([\w,]+))")


@cache
def parse(comment: str) -> tuple[int, str]:
    """The flags in the text after `//`, and what follows them.

    Unknown text there might be a restriction, so it sets every float flag.
    """
    flags = end = 0
    while found := _WORD.match(comment, end):
        end = found.end()
        if found[1]:
            flags |= _STRICTNESS[found[1]]
        else:
            for word in filter(None, found[2].split(",")):
                flags |= _PRESERVED.get(word, FLOAT_FLAGS)
    rest = comment[end:].strip()
    return FLOAT_FLAGS if rest and not rest.startswith("(pass_flags") else flags, rest


def text(flags: int) -> str:
    """What `nir_print` writes after `//`."""
    words = [word for word, bits in _STRICTNESS.items() if flags & bits == bits][:1]
    if preserved := [word for word, bit in _PRESERVED.items() if flags & bit]:
        words.append("preserve:" + ",".join(preserved))
    return ", ".join(words)


def merge(a: int, b: int) -> int:
    """The flags of one instruction that stands for two."""
    return (a | b) & FLOAT_FLAGS | a & b & NO_WRAP
