"""One instruction: every result that it may give on given operands.

A value is its bits, or one of the things below. Which bits are floats follows from where `NAN`
can get to. A mode is a set of words such as `ftz16` and `rtz32`.
"""

import itertools
from dataclasses import dataclass
from functools import lru_cache

from tests.reference import floats
from tests.reference.opcodes import OPCODES

NAN = "a float NaN"
INVALID = "invalid"


@dataclass(frozen=True)
class Undefined:
    """Any one value of its size. Those with the same `source` are the same value."""

    unreal: bool = False  # for want of a real number, under `inexact`
    source: object = None


@dataclass(frozen=True, eq=False)  # 0.0 == -0.0, which would merge the two zeros
class Unrounded:
    number: object
    inexact: bool = False  # rather than left so by `contract`, or in the replacement


@dataclass(frozen=True)
class Halves:
    low: object
    high: object


class Unsure(Exception):
    """The reference has no way to compute this."""


def rounded(x, size, mode, flushes=True):
    if x != x:
        return NAN
    bits = floats.encode(x, size, toward_zero=f"rtz{size}" in mode)
    return floats.flushed(bits, size) if flushes and f"ftz{size}" in mode else bits


def operand(value, kind, size, flushes=False):
    if isinstance(value, Unrounded):
        return value.number
    if kind[0] == "f":
        return floats.decode(floats.flushed(value, size) if flushes else value, size)
    return signed(value, size) if kind[0] == "s" else value


def signed(bits, size):
    return bits - (bits >> size - 1 << size)


def either_zero(x):
    return (0.0, -0.0) if isinstance(x, float) and x == 0 else (x,)


@lru_cache(1 << 16)
def results(op, sizes, flags, values, mode, literals=()):
    """`sizes` has those of the operands and then the result's. `values` are bits or `Unrounded`.

    Besides the flags of a shader there are four for how the instruction is read: `unrounded` for
    the replacement over the reals, `flushing` for one that flushes its operands even so, `any
    zero` for one whose zero result has either sign, and `folded` for what a matcher computes.
    `literals` are the places of the operands that are written as numbers.
    """
    opcode, size = OPCODES[op], sizes[-1]
    if opcode.exactly and flags & {"inexact", "contract", "unrounded"}:
        raise Unsure(f"{op} has no rational value")
    meaning = opcode.exactly if opcode.exactly and "folded" in flags else opcode.meaning
    if wraps(meaning, sizes, flags, values):
        return (INVALID,)
    flushes = "flushing" in flags or not flags & {"inexact", "unrounded"}
    numbers = [
        operand(value, kind, n, f"ftz{n}" in mode and flushes)
        for value, kind, n in zip(values, opcode.operands, sizes, strict=False)
    ]
    found = []
    for read in itertools.product(*map(either_zero, numbers)) if "nsz" in flags else [numbers]:
        x = meaning(sizes[0], *read)
        seen = [(n, i in literals) for i, n in enumerate(read) if opcode.operands[i][0] == "f"]
        if x is None:
            found.append(excuse(flags, seen) or (INVALID if opcode.assumes_domain else Undefined()))
        elif opcode.result[0] != "f":
            found.append(excuse(flags, seen) or x % (1 << size))
        else:
            for value in float_results(x, size, flags, mode):
                given = x if value == NAN else operand(value, "f", size)
                found.append(excuse(flags, [*seen, (given, False)]) or value)
    return tuple(dict.fromkeys(found))


def float_results(x, size, flags, mode):
    if "inexact" in flags:
        return [Unrounded(number, inexact=True) for number in either_zero(x)]
    exact = rounded(x, size, mode) if isinstance(x, float) else Unrounded(x)
    if "unrounded" in flags:
        return [exact]
    given, zeros = [rounded(x, size, mode)], [0, floats.sign_bit(size)]
    is_free = bool(flags & {"nsz", "any zero"}) and given[0] in zeros
    return given + zeros * is_free + [exact] * ("contract" in flags)


def excuse(flags, numbers):
    """An undefined result, if the float operands and result break a promise or are not real."""
    unreal = [(x, is_literal) for x, is_literal in numbers if not floats.is_real(x)]
    broken = {"nnan" if x != x else "ninf" for x, _ in unreal}
    if "inexact" in flags and any(x != x or not is_literal for x, is_literal in unreal):
        return Undefined(unreal=True)
    return Undefined() if broken & flags else None


def wraps(meaning, sizes, flags, values):
    n = sizes[-1]
    if "nuw" in flags and not 0 <= meaning(n, *values) < 1 << n:
        return True
    half = 1 << n - 1
    return "nsw" in flags and not -half <= meaning(n, *map(signed, values, sizes)) < half
