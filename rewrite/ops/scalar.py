"""The primitives on Python integers: slow, exact, and the reference for the other readers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

from rewrite.lang.literals import as_float, as_signed, encode
from rewrite.ops import softfloat
from rewrite.ops.primitives import FORMATS, READS_FLOAT, TRANSCENDENTAL, is_nan


def _quotient(n: int, a: int, b: int) -> int:
    a, b = as_signed(a, n), as_signed(b, n)
    quotient = b and abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return 0 if quotient == 1 << (n - 1) else quotient


def _remainder(n: int, a: int, b: int) -> int:
    a, b = as_signed(a, n), as_signed(b, n)
    return b and abs(a) % abs(b) * (-1 if a < 0 else 1)


# Each takes the size of its first operand, then the operands. Results are masked afterwards.
_INTEGER: dict[str, Callable[..., int]] = {
    "iadd": lambda n, a, b: a + b,
    "isub": lambda n, a, b: a - b,
    "imul": lambda n, a, b: a * b,
    "umul_high": lambda n, a, b: a * b >> n,
    "imul_high": lambda n, a, b: as_signed(a, n) * as_signed(b, n) >> n,
    "udiv": lambda n, a, b: b and a // b,
    "umod": lambda n, a, b: b and a % b,
    "idiv": _quotient,
    "irem": _remainder,
    "iand": lambda n, a, b: a & b,
    "ior": lambda n, a, b: a | b,
    "ixor": lambda n, a, b: a ^ b,
    "inot": lambda n, a: ~a,
    "ishl": lambda n, a, b: a << b % n,
    "ishr": lambda n, a, b: as_signed(a, n) >> b % n,
    "ushr": lambda n, a, b: a >> b % n,
    "ieq": lambda n, a, b: a == b,
    "ilt": lambda n, a, b: as_signed(a, n) < as_signed(b, n),
    "ult": lambda n, a, b: a < b,
    "bcsel": lambda n, condition, a, b: a if condition else b,
    "u2u": lambda n, a: a,
    "i2i": lambda n, a: as_signed(a, n),
    "concat": lambda n, low, high: high << n | low,
    "bit_count": lambda n, a: a.bit_count(),
    "ufind_msb": lambda n, a: a.bit_length() - 1,
    "find_lsb": lambda n, a: (a & -a).bit_length() - 1,
    "bitfield_reverse": lambda n, a: int(f"{a:0{n}b}"[::-1], 2),
    "to_float": lambda n, a: a,
    "to_bits": lambda n, a, nan: nan if is_nan(a, n) else a,
    "flush": lambda n, a: a if a & FORMATS[n].infinity else a & FORMATS[n].sign,
}

FLOAT_TESTS: dict[str, Callable[..., bool]] = {
    "ieee_lt": lambda a, b: a < b,
    "ieee_le": lambda a, b: a <= b,
    "ieee_eq": lambda a, b: a == b,
    "ieee_is_nan": lambda a: a != a,
    "ieee_is_negative": softfloat.is_negative,
}


def run(op: str, bits: int, source_bits: int, values: Sequence[int], detail: int | str) -> int:
    """The result's bits. `source_bits` is the size of the first operand."""
    mask = (1 << bits) - 1
    if op in _INTEGER:
        return _INTEGER[op](source_bits, *values) & mask
    if op not in READS_FLOAT:
        whole = as_signed(values[0], source_bits) if op == "ieee_from_int" else values[0]
        return softfloat.rounded(Fraction(whole) or 0.0, bits, str(detail))
    floats = [as_float(value, source_bits) for value in values]
    if op in FLOAT_TESTS:
        return int(FLOAT_TESTS[op](*floats))
    if op in ("ieee_to_int", "ieee_to_uint"):
        return to_integer(floats[0], bits, op == "ieee_to_int")
    if op in TRANSCENDENTAL:
        from rewrite.ops.vector_float import transcendental  # numpy is slow to load

        return encode(float(transcendental(op, *floats)), bits)
    if op in ("ieee_neg", "ieee_abs", "ieee_min", "ieee_max"):  # These need no fractions.
        return encode(float(softfloat.exact(op, [*floats], "")), bits)
    numbers = [softfloat.decode(value, source_bits) for value in values]
    return softfloat.rounded(softfloat.exact(op, numbers, str(detail)), bits, str(detail or "rne"))


def to_integer(value: softfloat.Number, bits: int, signed: bool) -> int:
    if isinstance(value, float) and not math.isfinite(value):
        return 0
    lowest = -(1 << (bits - 1)) if signed else 0
    return int(value) % (1 << bits) if lowest <= int(value) < lowest + (1 << bits) else 0
