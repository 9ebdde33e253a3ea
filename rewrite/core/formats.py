"""The layout of IEEE 754 floats of each size."""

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

    @property
    def largest(self) -> float:
        return (2 - 2.0**-self.fraction) * 2.0**self.bias

    @property
    def least_normal(self) -> float:
        return 2.0 ** (1 - self.bias)


FORMATS = {16: Format(16, 10, 15), 32: Format(32, 23, 127), 64: Format(64, 52, 1023)}


def is_nan(value: int, bits: int) -> bool:
    form = FORMATS[bits]
    return value & (form.sign - 1) > form.infinity
