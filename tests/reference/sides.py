"""One side on one input, computed again for every way that its freedoms can fall."""

from dataclasses import replace

from tests.reference import floats
from tests.reference.inputs import SPECIAL
from tests.reference.instruction import (
    INVALID,
    NAN,
    Halves,
    Undefined,
    Unrounded,
    Unsure,
    results,
    rounded,
)
from tests.reference.opcodes import HIGH, LOW, PACK
from tests.reference.terms import bits_of

MOST_RUNS = {1: 400, 8: 2000, 16: 70_000}  # by `widest`
EVERY = {n: list(dict.fromkeys([*SPECIAL[n], *range(1 << n)])) for n in (1, 8, 16)}


class Side:
    """Every value of an undefined result is tried up to `widest` bits, and a few above that.

    `complete` stays true as long as no choice has been left out.
    """

    def __init__(self, inputs, mode, nan_bits, is_pattern, widest):
        self.inputs, self.mode, self.is_pattern, self.widest = inputs, mode, is_pattern, widest
        self.nan_bits, self.complete = nan_bits, True

    def every(self, compute):
        """What `compute` gives for each sequence of choices, which are counted through."""
        self.path = []  # for each choice, the option taken and how many there are
        for _ in range(MOST_RUNS[self.widest]):
            self.depth, self.known, self.spelled, self.invalid = 0, {}, {}, False
            yield compute()
            while self.path and self.path[-1][0] + 1 == self.path[-1][1]:
                self.path.pop()
            if not self.path:
                return
            self.path[-1][0] += 1
        self.complete = False

    def values(self, term):
        return self.every(lambda: self.value(term))

    def choose(self, options):
        if len(options) == 1:
            return options[0]
        if self.depth == len(self.path):
            self.path.append([0, len(options)])
        self.depth += 1
        return options[self.path[self.depth - 1][0]]

    def value(self, term):
        if not term.args:
            return self.inputs[term.text] if term.op == "variable" else bits_of(term)
        if self.is_pattern and not term.name:  # it may be another instruction than its twin
            return self.computed(term)
        if term not in self.known:
            self.known[term] = self.computed(term)
        return self.known[term]

    def computed(self, term):
        values = [self.value(arg) for arg in term.args]
        read = values[:1] if term.op == "bcsel" else values
        if INVALID in read:
            decisive = {"iand": 0, "ior": (1 << term.size) - 1}.get(term.op)
            others = [
                self.bits(v, term.size) for v in read if v != INVALID and decisive is not None
            ]
            return decisive if decisive in others else INVALID
        is_unreal = any(isinstance(value, Undefined) and value.unreal for value in read)
        if is_unreal and "inexact" in term.flags and term.op != PACK:
            return Undefined(True, term)
        if term.opcode.meaning is None:
            return self.moved(term, *values)
        is_unrounded = any(isinstance(value, Unrounded) for value in values)
        if is_unrounded and not self.is_pattern and not term.is_float_instruction:
            raise Unsure("a real number has no bits")
        sizes = (*[arg.size for arg in term.args], term.size)
        operands = tuple(
            self.as_float(value, size, term.flags) if kind[0] == "f" else self.bits(value, size)
            for value, kind, size in zip(values, term.opcode.operands, sizes, strict=False)
        )
        literals = tuple(i for i, arg in enumerate(term.args) if arg.op == "literal")
        value = self.choose(results(term.op, sizes, term.flags, operands, self.mode, literals))
        if value == INVALID:
            self.invalid = True
            value = INVALID if self.is_pattern else Undefined()
        if isinstance(value, Undefined):
            return replace(value, source=(term.op, term.args, operands))
        return value

    def moved(self, term, value, *others):
        if term.op == "bcsel":
            return others[not self.bits(value, 1)]
        if term.op == PACK:
            return Halves(value, *others)
        if term.op in (LOW, HIGH):
            if isinstance(value, Undefined):
                return replace(value, source=(term.op, value.source))
            halves = value if isinstance(value, Halves) else in_halves(self.bits(value, 32))
            return halves.low if term.op == LOW else halves.high
        assert term.op == "neg"
        if isinstance(value, Unrounded):
            return replace(value, number=-value.number)
        return NAN if value == NAN else self.bits(value, 16) ^ 0x8000

    def as_float(self, value, size, flags):
        """What a float instruction with these flags sees of its operand."""
        if value == NAN:
            return floats.quiet_nan(size)
        if isinstance(value, Unrounded):
            if "unrounded" in flags or "inexact" in flags:
                return value
            if (value.inexact or "contract" in flags) and self.choose([True, False]):
                return value
        return self.bits(value, size)

    def bits(self, value, size):
        if isinstance(value, int):
            return value
        if isinstance(value, Halves):
            return self.bits(value.low, 16) | self.bits(value.high, 16) << 16
        if isinstance(value, Unrounded):
            return rounded(value.number, size, self.mode, flushes=not value.inexact)
        if value == NAN:
            return self.nan_bits(size)
        if value.source not in self.spelled:
            self.complete &= size <= self.widest
            candidates = EVERY[size] if size <= self.widest else SPECIAL[size]
            self.spelled[value.source] = self.choose(candidates)
        return self.spelled[value.source]


def in_halves(bits):
    return Halves(bits & 0xFFFF, bits >> 16)
