"""Flags on an instruction, and the licences that they leave it.

A float flag takes a licence away; a no-wrap flag gives one. The float bits are those of NIR's
`nir_fp_math_control`. Each engine only spells them.
"""

from __future__ import annotations

import re
from functools import cache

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

# NIR rejects a flag that cannot matter to its opcode. ACO takes its flags from NIR, so it never
# marks a minimum or a maximum exact either.
_RESTRICTED = (
    (r"[iu]2f(mp)?", EXACT | PRESERVE_INF | PRESERVE_SZ),
    (r"f2[iu](mp|32_rtne)?", EXACT),
    (r"b2f", PRESERVE_SZ),
    (r"f2[iu]\d*_sat|frexp_exp|pack_[su]norm_\w+", FLOAT_FLAGS & ~PRESERVE_SZ),
    (r"unpack_[su]norm_\w+", EXACT | PRESERVE_SZ),
    (r"s(lt|ge|eq|ne)|fmin|fmax|fcsel(_g[te])?", PRESERVE),
    (r"fis\w+|b32fcsel_mdg|bf(mul|fma|dot\w+)", FLOAT_FLAGS),
    (r"f(min|max)_agx", PRESERVE_INF | PRESERVE_NAN),
    (r"v_(pk_)?(min|max|med|cmp_class)\w*_f\d+", PRESERVE),
)


@cache
def float_flags_of(op: Op) -> int:
    """The float flags that an instruction with this opcode can carry."""
    if "modifier" in op.attributes or not (op.is_float or op.finder):
        return 0
    for pattern, flags in _RESTRICTED:  # A declaration with one of these names stands for it.
        if re.fullmatch(pattern, op.name):
            return flags
    if not op.finder or not op.is_float:
        return FLOAT_FLAGS if op.is_float else 0
    return PRESERVE_INF | PRESERVE_NAN if op.result.base == "bool" else FLOAT_FLAGS


def can_refuse(op: Op, licence: str) -> bool:
    """Whether the opcode has a flag against the licence. If not, having it says nothing."""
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
    """The flags that new instructions inherit from a matched one, so as to be no freer."""
    lost = flags & float_flags_of(op) and not can_refuse(op, "inexact")
    return flags & FLOAT_FLAGS | (NO_TRANSFORM if lost else 0)
