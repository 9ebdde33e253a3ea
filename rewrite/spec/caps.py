"""Opcodes such as `ldexp`, whose definitions cap an exponent where no float could tell.

Real numbers can tell, so such an opcode limits which roundings a proof may leave out. `frexp` is
one too: it reads the exponent from a field of bits, which holds only those of floats.
"""

from __future__ import annotations

from rewrite.core.lower import has_cap
from rewrite.lang.terms import Call, Literal, Term, Var, below, unswizzled

_NEVER_CAPPED = 126


def reaching_cap(*terms: Term) -> list[Call]:
    """The calls whose exponent may be capped."""
    return [call for call in below(*terms) if has_cap(call.op) and not _stays_below_cap(call)]


def is_rounded_in_time(call: Call, side: Term) -> bool:
    """Whether the side's last rounding hides the cap, whichever others are left out.

    It does for a scaled float, and for a power of two that is inverted or scales one float.
    """
    if not call.op.is_builtin or not isinstance(side, Call):
        return False
    value = unswizzled(call.args[0])
    if call is side:
        return isinstance(value, Var | Literal)
    others = [arg for arg in map(unswizzled, side.args) if arg is not call]
    is_last_step = side.op.is_builtin and side.op.name in ("fmul", "frcp")
    is_power = isinstance(value, Literal) and value.value == 1.0 and isinstance(value.value, float)
    return is_last_step and is_power and all(isinstance(arg, Var | Literal) for arg in others)


def _stays_below_cap(call: Call) -> bool:
    """It scales by a small literal, or takes the exponent of a value that no rule has unrounded."""
    if not call.op.is_builtin:
        return False
    last = unswizzled(call.args[-1])
    if len(call.args) == 1:
        return isinstance(last, Var | Literal)
    value = last.value if isinstance(last, Literal) else None
    return isinstance(value, int) and abs(value) <= _NEVER_CAPPED  # A float stands for its bits.
