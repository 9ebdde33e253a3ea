"""What it means for a float to be within a bound of a real number."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

from rewrite.core.formats import FORMATS
from rewrite.core.graph import Node

# A node that stands for any float that its `Tolerance` allows, or that is correctly rounded.
# Its detail is a name to show, the unit of each bound, "of", and whose error it is.
APPROXIMATION = "approximation"


class Tolerance(NamedTuple):
    """Where `is_real` and `applies` hold, a float is within one of `bounds` of `exact`."""

    exact: Node
    is_real: Node
    applies: Node
    bounds: tuple[tuple[Node, str], ...]  # each a real number, and `ulp` or `abs`

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.exact, self.is_real, self.applies, *(size for size, _ in self.bounds)

    @staticmethod
    def of(approximation: Node) -> Tolerance:
        """Its first operand is its value where `exact` is not real. The rest are `nodes`."""
        _, exact, is_real, applies, *sizes = approximation.args
        units = str(approximation.detail).partition(" of ")[0].split()[1:]
        return Tolerance(exact, is_real, applies, tuple(zip(sizes, units, strict=True)))


def ulp(exact: Fraction, bits: int) -> Fraction:
    """The least distance between two different floats that enclose the value, as in Vulkan."""
    form, size = FORMATS[bits], abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size <= Fraction(2) ** exponent
    exponent = min(max(exponent, 1 - form.bias), form.bias) if size else 1 - form.bias
    return Fraction(2) ** (exponent - form.fraction)


def distance(result: float, exact: Fraction, bits: int, flushes: bool) -> Fraction | float:
    """How large a bound must be to allow the result."""
    form = FORMATS[bits]
    if math.isnan(result):
        return math.inf
    if abs(result) >= form.largest:
        short = Fraction(form.largest) - (exact if result > 0 else -exact)
        # For infinity the allowed range must pass the largest float, and not just reach it.
        return max(short + (Fraction(1, 1 << 4096) if math.isinf(result) else 0), Fraction(0))
    if flushes and abs(result) < form.least_normal:
        return max(abs(exact) - Fraction(form.least_normal), Fraction(0))
    return abs(Fraction(result) - exact)
