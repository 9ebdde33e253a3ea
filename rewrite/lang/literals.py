"""Literals and their bits."""

import math
import struct

_FLOAT_CODES = {16: "<e", 32: "<f", 64: "<d"}
QUIET_NAN = {16: 0x7E00, 32: 0x7FC00000, 64: 0x7FF8000000000000}


class OutOfRange(float):
    """The zero or infinity that a literal such as `1e-400` rounds to. It fits no size."""


def parse(text: str) -> int | float:
    """The value of a literal: a float if it is spelled as one. `true` is all ones."""
    if text in ("true", "false"):
        return -(text == "true")
    digits = text.lstrip("-").lower()
    if digits.startswith("0x"):
        return int(text, 16)
    if digits.isdigit():
        return int(text)
    value, is_nonzero = float(text), bool(digits.partition("e")[0].strip("0."))
    lost = (value == 0 and is_nonzero) or (math.isinf(value) and digits != "inf")
    return OutOfRange(value) if lost else value


def encode(value: int | float, bits: int) -> int:
    """An integer is masked to the size, and a float is rounded to nearest."""
    if isinstance(value, int):
        return value & ((1 << bits) - 1)
    if math.isnan(value):
        return QUIET_NAN[bits]
    try:
        return int.from_bytes(struct.pack(_FLOAT_CODES[bits], value), "little")
    except OverflowError:
        return encode(math.copysign(math.inf, value), bits)


def as_float(pattern: int, bits: int) -> float:
    value: float = struct.unpack(_FLOAT_CODES[bits], pattern.to_bytes(bits // 8, "little"))[0]
    return value


def as_signed(pattern: int, bits: int) -> int:
    return pattern - (pattern >> (bits - 1) << bits)


def fits(value: int | float, bits: int) -> bool:
    """An integer fits as signed or as unsigned. A float must not become zero or infinite."""
    if isinstance(value, int):
        return -(1 << (bits - 1)) <= value < 1 << bits
    if bits not in _FLOAT_CODES or isinstance(value, OutOfRange):
        return False
    rounded = as_float(encode(value, bits), bits)
    return (rounded == 0) == (value == 0) and math.isinf(rounded) == math.isinf(value)


def survives_wrapping(value: int | float, bits: int) -> bool:
    """Under `literals wrap`, a pattern's integer is masked, but its float must be exact."""
    if isinstance(value, int):
        return True
    return fits(value, bits) and as_float(encode(value, bits), bits) == value
