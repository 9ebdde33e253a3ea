"""Limits that both ACO engines obey. The Python one imports them; the C++ file prints them."""

from __future__ import annotations

from functools import cache

from rewrite.lang.literals import encode

LONGEST_CHAIN = 8  # copies and extracts that an operand is followed through
MASK_DEPTH = 6  # scalar instructions searched to show that a lane mask is 0 where inactive
CANONICAL_DEPTH = 3  # selects searched to show that a float is flushed
MARK_DEPTH = 3  # instructions below a root that are searched for an operand marked as short
NEAR = 32  # instructions from a root back to one that `is_near`
INLINE_INTEGERS = range(-16, 65)


@cache
def inline_floats(bits: int) -> dict[str, int]:
    """Floats that cost no literal, by ACO's text, in the order of their operand numbers."""
    floats = {
        text: encode(float(text), bits)
        for size in ("0.5", "1.0", "2.0", "4.0")
        for text in (size, f"-{size}")
    }
    inverse = {16: 0x3118, 32: 0x3E22F983}.get(bits)  # ACO cannot hold it at 64 bits.
    return floats | {"1/(2*PI)": inverse} if inverse else floats
