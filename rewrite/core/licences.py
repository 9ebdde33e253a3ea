"""Flags on an instruction, and the licences that they leave it.

A float flag takes a licence away; a no-wrap flag gives one. Which flags an opcode can carry is
up to its dialect, and each engine has its own names for the bits.
"""

from __future__ import annotations

import re
from functools import cache

from rewrite.core.dialect import dialects
from rewrite.lang.terms import Op

PRESERVE_SZ, PRESERVE_INF, PRESERVE_NAN, NO_CONTRACT, NO_REASSOC, NO_TRANSFORM, NSW, NUW = (
    1 << bit for bit in range(8)
)
EXACT = NO_CONTRACT | NO_REASSOC | NO_TRANSFORM
PRESERVE = PRESERVE_SZ | PRESERVE_INF | PRESERVE_NAN
FLOAT_FLAGS = EXACT | PRESERVE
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
# Any one of these bits takes the licence away.
FORBIDDEN_BY = {
    "nsz": PRESERVE_SZ,
    "ninf": PRESERVE_INF,
    "nnan": PRESERVE_NAN,
    "contract": NO_CONTRACT,
    "inexact": EXACT,
}


@cache
def float_flags_of(op: Op) -> int:
    """The float flags that an instruction with this opcode can carry."""
    if "modifier" in op.attributes or not (op.is_float or op.is_builtin):
        return 0
    if op.is_builtin or op.layer in dialects():
        # The built-in layers share their names. A declaration with one of them stands for it.
        for pattern, flags in (row for each in dialects().values() for row in each.float_flags):
            if re.fullmatch(pattern, op.name):
                return flags
    if not op.is_builtin or not op.is_float:
        return FLOAT_FLAGS if op.is_float else 0
    return PRESERVE_INF | PRESERVE_NAN if op.result.base == "bool" else FLOAT_FLAGS


def can_refuse(op: Op, licence: str) -> bool:
    """Whether the opcode has a flag against the licence. If not, it always has the licence."""
    return bool(float_flags_of(op) & FORBIDDEN_BY[licence])


@cache
def implied_by(op: Op, licence: str) -> tuple[str, ...]:
    """The licences that an instruction must show, all of them, to count as having this one.

    `inexact` disregards NaN, infinity and the sign of zero. On an opcode that cannot be marked
    exact, the `preserve` flags are the only way to say that those matter.
    """
    if licence != "inexact" or can_refuse(op, licence):
        return (licence,)
    return (licence, *(name for name in ("nsz", "ninf", "nnan") if can_refuse(op, name)))


@cache
def licences(op: Op, flags: int) -> frozenset[str]:
    """What an instruction with these flags allows, in the words of the rule language."""
    shown = {name for name, bits in FORBIDDEN_BY.items() if op.is_float and not flags & bits}
    allowed = {name for name in shown if shown.issuperset(implied_by(op, name))}
    return frozenset(allowed | {name for name in ("nsw", "nuw") if flags & BY_NAME[name]})


def handed_on(op: Op, flags: int) -> int:
    """The flags that new instructions inherit from a matched one, so that they gain no licence."""
    lost = flags & float_flags_of(op) and not can_refuse(op, "inexact")
    return flags & FLOAT_FLAGS | (NO_TRANSFORM if lost else 0)
