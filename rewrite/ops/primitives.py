"""What the readers of the graph need to know about primitives and float formats."""

from typing import NamedTuple


class Format(NamedTuple):
    bits: int
    fraction: int  # stored bits of the significand
    bias: int

    @property
    def sign(self) -> int:
        return 1 << (self.bits - 1)

    @property
    def infinity(self) -> int:
        return self.sign - (1 << self.fraction)

    @property
    def one(self) -> int:
        return self.bias << self.fraction


FORMATS = {16: Format(16, 10, 15), 32: Format(32, 23, 127), 64: Format(64, 52, 1023)}

# These round as the mode says, unless the definition names a direction.
ROUNDING = frozenset(
    [
        "ieee_add",
        "ieee_mul",
        "ieee_div",
        "ieee_fma",
        "ieee_sqrt",
        "ieee_convert",
        "ieee_from_int",
        "ieee_from_uint",
    ]
)
TRANSCENDENTAL = frozenset(
    [
        "ieee_exp2",
        "ieee_log2",
        "ieee_sin",
        "ieee_cos",
        "ieee_sin_turns",
        "ieee_cos_turns",
        "ieee_pow",
    ]
)
# The evaluator's values for these are not the hardware's, so trying every input proves nothing.
APPROXIMATE = TRANSCENDENTAL | {"roughly"}
GIVES_FLOAT = (
    ROUNDING | APPROXIMATE | {"ieee_round", "ieee_neg", "ieee_abs", "ieee_min", "ieee_max", "flush"}
)
READS_FLOAT = (GIVES_FLOAT - {"ieee_from_int", "ieee_from_uint"}) | frozenset(
    [
        "ieee_lt",
        "ieee_le",
        "ieee_eq",
        "ieee_is_nan",
        "ieee_is_negative",
        "ieee_to_int",
        "ieee_to_uint",
    ]
)
COMMUTATIVE = frozenset(
    [
        "iadd",
        "imul",
        "umul_high",
        "imul_high",
        "iand",
        "ior",
        "ixor",
        "ieq",
        "ieee_add",
        "ieee_mul",
        "ieee_fma",
        "ieee_min",
        "ieee_max",
        "ieee_eq",
    ]
)


def is_nan(value: int, bits: int) -> bool:
    form = FORMATS[bits]
    return value & (form.sign - 1) > form.infinity
