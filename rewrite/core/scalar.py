"""One node on Python integers: the reference value of its primitive, from bits to bits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from rewrite.core import softfloat
from rewrite.core.formats import is_nan
from rewrite.core.primitives import CASTS, DIRECTED, PRIMITIVES, Site
from rewrite.lang.literals import as_float


def run(op: str, bits: int, source_bits: int, values: Sequence[int], detail: int | str) -> int:
    """The result's bits. `source_bits` is the size of the first operand."""
    if op in CASTS:
        return values[1] if op == "to_bits" and is_nan(values[0], bits) else values[0]
    primitive, directed = PRIMITIVES[op], op in DIRECTED
    direction = str(detail) if directed and detail else "rne"
    # Fractions are slow, and only rounding needs them.
    decode = softfloat.decode if directed else as_float
    operands = [
        decode(value, source_bits) if sort == "float" else value
        for sort, value in zip(primitive.reads, values, strict=False)
    ]
    result = primitive.value(Site(bits, source_bits, direction), *operands)
    if primitive.gives == "float":
        return softfloat.rounded(result, bits, direction)
    return int(result) & (1 << bits) - 1


# Definitions fold the same constants again and again, and shrinking changes one input at a time.
remembered = lru_cache(maxsize=1 << 14)(run)
