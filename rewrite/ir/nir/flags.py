"""The flags of an ALU instruction. A float flag takes a licence away; a no-wrap flag gives one."""

import re
from functools import cache

from rewrite.lang.terms import Op

PRESERVE_SZ, PRESERVE_INF, PRESERVE_NAN, NO_CONTRACT, NO_REASSOC, NO_TRANSFORM, NSW, NUW = (
    1 << bit for bit in range(8)
)
EXACT = NO_CONTRACT | NO_REASSOC | NO_TRANSFORM
FLOAT_FLAGS = EXACT | PRESERVE_SZ | PRESERVE_INF | PRESERVE_NAN
NO_WRAP = NSW | NUW

# As replacements and the builder name them.
BY_NAME = {
    "exact": EXACT,
    "preserve_sz": PRESERVE_SZ,
    "preserve_inf": PRESERVE_INF,
    "preserve_nan": PRESERVE_NAN,
    "nsw": NSW,
    "nuw": NUW,
}

_FORBIDDEN_BY = {
    "nsz": PRESERVE_SZ,
    "ninf": PRESERVE_INF,
    "nnan": PRESERVE_NAN,
    "contract": NO_CONTRACT,
    "inexact": EXACT,
}
# The licences of an instruction, by its flags.
LICENCES = [
    frozenset(name for name, bits in _FORBIDDEN_BY.items() if not flags & bits)
    | {name for name in ("nsw", "nuw") if flags & BY_NAME[name]}
    for flags in range(256)
]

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

    Anything else in that place might be a flag that forbids something, so it forbids everything.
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


# NIR rejects a flag that cannot matter to its opcode.
_RESTRICTED = (
    (r"[iu]2f(mp)?", EXACT | PRESERVE_INF | PRESERVE_SZ),
    (r"f2[iu](mp|32_rtne)?", EXACT),
    (r"b2f", PRESERVE_SZ),
    (r"f2[iu]\d*_sat|frexp_exp|pack_[su]norm_\w+", FLOAT_FLAGS & ~PRESERVE_SZ),
    (r"unpack_[su]norm_\w+", EXACT | PRESERVE_SZ),
    (r"s(lt|ge|eq|ne)|fmin|fmax|fcsel(_g[te])?", FLOAT_FLAGS & ~EXACT),
    (r"fis\w+|b32fcsel_mdg|bf(mul|fma|dot\w+)", FLOAT_FLAGS),
    (r"f(min|max)_agx", PRESERVE_INF | PRESERVE_NAN),
)


@cache
def float_flags_of(op: Op) -> int:
    """The float flags that an instruction with this opcode may carry."""
    if not op.finder:  # A user's own
        return FLOAT_FLAGS if op.is_float else 0
    for pattern, flags in _RESTRICTED:
        if re.fullmatch(pattern, op.name):
            return flags
    if not op.is_float:
        return 0
    return PRESERVE_INF | PRESERVE_NAN if op.result.base == "bool" else FLOAT_FLAGS
