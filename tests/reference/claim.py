"""Whether a rule is right on one input. An answer is True, False, or None if it cannot be told."""

import itertools
from typing import NamedTuple

from tests.reference import floats
from tests.reference.instances import half_of, unlicensed, with_flags
from tests.reference.instruction import (
    INVALID,
    NAN,
    Halves,
    Undefined,
    Unrounded,
    Unsure,
    operand,
    results,
)
from tests.reference.opcodes import HIGH, LOW, OPCODES, PACK
from tests.reference.sides import Side, in_halves
from tests.reference.terms import Term


def some(answers):
    unsure = False
    for answer in answers:
        if answer:
            return True
        unsure |= answer is None
    return None if unsure else False


def each(answers):
    failed = some(None if answer is None else not answer for answer in answers)
    return None if failed is None else not failed


class Result(NamedTuple):
    """One lane of the replacement."""

    bits: int
    number: object  # where it was not rounded
    views: tuple


class Claim:
    """Unless it has to be `certain`, True only says that no wrong result was found."""

    def __init__(self, instance, inputs, widest=1, certain=False):
        self.instance, self.inputs, self.widest, self.certain = instance, inputs, widest, certain
        self.nan, self.reads_nan = 0, False

    def side(self, is_pattern=False, widest=1):
        return Side(self.inputs, self.instance.mode, self.nan_bits, is_pattern, widest)

    def nan_bits(self, size):
        """A few of the bits that hardware may give all its NaNs."""
        self.reads_nan = True
        return [floats.quiet_nan(size), (1 << size) - 1, floats.infinity(size) + 1][self.nan]

    def holds(self, inexact=True):
        answers = []
        for self.nan in range(3):
            answers.append(self.holds_on_this_hardware(inexact))
            if not self.reads_nan:
                break
        return each(answers)

    def holds_on_this_hardware(self, inexact):
        if not self.passes_tests():
            return True
        old, new = self.instance.pattern, self.instance.replacement
        exact = self.refines(self.instance.exact_pattern, new)
        if exact or not inexact or old == self.instance.exact_pattern:
            return exact
        return some([exact, each(map(self.holds_inexactly, old, new))])

    def has_value(self, real):
        """Whether the guard holds, and a lane of the pattern is defined."""
        old, new = self.side(is_pattern=True), self.side()
        lanes = self.instance.pattern if real else self.instance.exact_pattern
        try:
            return (
                self.passes_tests()
                and any(new.every(lambda: self.facts_hold(new)))
                and any(is_defined(value) for lane in lanes for value in old.values(lane))
            )
        except Unsure:
            return True

    # The guard

    def passes_tests(self):
        for test in self.instance.tests:
            denied, side = test.op == "not", self.side()
            test = test.args[0] if denied else test
            if comes_from_undefined(side, test) or set(side.values(test)) != {int(not denied)}:
                return False
        return True

    def facts_hold(self, side):
        return all(
            any(isinstance(side.value(t), Undefined) for arg in fact.args for t in arg.walk())
            or side.value(fact) != 0
            for fact in self.instance.facts
        )

    # Bit for bit

    def refines(self, pattern, replacement, over_reals=False):
        """Whether each outcome of the replacement has a pick of the pattern that agrees with it."""
        old, new = self.side(True, self.widest), self.side(widest=8 if self.certain else 1)

        def outcome():
            if not self.facts_hold(new):
                return None
            lanes = tuple(self.result(new, lane) for lane in replacement)
            return lanes, new.invalid

        try:
            left = set(new.every(outcome)) - {None}
            for picked in old.every(lambda: self.pick(old, pattern)) if left else ():
                left = {
                    (lanes, invalid)
                    for lanes, invalid in left
                    if invalid > old.invalid
                    or not all(
                        lane_agrees(*pair, term.size, over_reals)
                        for *pair, term in zip(picked, lanes, pattern, strict=True)
                    )
                }
                if not left:
                    break
        except Unsure:
            return None
        if left:
            return False if old.complete else None
        return True if new.complete or not self.certain else None

    def result(self, side, lane):
        value = side.value(lane)
        views = tuple(self.view(side, use, value, lane.size) for use in self.instance.uses)
        return Result(side.bits(value, lane.size), numbers(value), views)

    def pick(self, side, lanes):
        """For each lane, its value and its views."""
        values = [side.value(lane) for lane in lanes]
        picked = []
        for value, lane in zip(values, lanes, strict=True):
            if isinstance(value, Undefined) and (
                values.count(value) > 1 or value.source in side.spelled
            ):
                value = side.bits(value, lane.size)  # it is seen elsewhere, so no longer free
            uses = self.instance.uses if is_defined(value) else ()
            picked.append((value, [self.view(side, use, value, lane.size) for use in uses]))
        return picked

    def view(self, side, use, value, size):
        """No licence applies to it."""
        opcode = OPCODES[use]
        is_nan = value == NAN and opcode.operands[0] == "f"
        bits = floats.quiet_nan(size) if is_nan else side.bits(value, size)
        sizes = (size, int(opcode.result[1:] or size))
        return results(use, sizes, frozenset(), (bits,), self.instance.mode)[0]

    # `inexact`

    def holds_inexactly(self, old, new):
        def ways():
            yield self.refines([old], [new.map(unrounded)], over_reals=True)
            if any(name.startswith("ftz") for name in self.instance.mode):
                flushed = new.map(unrounded).map(flushing)
                yield self.refines([old.map(flushing)], [flushed], over_reals=True)
                yield self.refines([with_either_zero(old)], [new])
            yield self.agrees_in_bits(old, new)
            if old.op == PACK:
                halves = [(half_of(old, half), half_of(new, half)) for half in (LOW, HIGH)]
                yield each(itertools.starmap(self.holds_inexactly, halves))

        return some(ways())

    def agrees_in_bits(self, old, new):
        """With the three exceptions.

        What has to be equal over the reals is asked of this input alone, which allows more than
        asking it of all, and "whatever its value is" is a few values.
        """

        def ways():
            licensed = [term for term in old.walk() if "inexact" in term.flags]
            yield from (self.refines([old], [way]) for way in loosened_tests(new, licensed))
            for term in (term for term in licensed if term.gives_float and term is not old):
                number = self.number(term)

                def equals(part, term=term, number=number):
                    return part.size == term.size and number in (None, self.number(part))

                def is_twin(part, term=term, number=number):
                    twin = number is not None and part in licensed and part.gives_float
                    return part == term or (twin and equals(part))

                for sides in itertools.product(holed(old, is_twin), holed(new, equals)):
                    if all(HOLE in (t.op for t in side.walk()) for side in sides):
                        filled = ([fill(side, text) for side in sides] for text in WHATEVER)
                        yield each(itertools.starmap(self.agrees_in_bits, filled))

        try:
            return some(ways())
        except Unsure:
            return None

    def number(self, term):
        """Its value over the reals, or None."""
        value = next(self.side(is_pattern=True).values(term.map(unrounded)))
        if not isinstance(value, int | Unrounded):
            return None
        return x if floats.is_real(x := operand(value, "f", term.size)) else None


def lane_agrees(picked, result, size, over_reals):
    value, views = picked
    if any(
        old == new and is_defined(old) for old, new in zip(views, result.views, strict=False)
    ) and (not over_reals or isinstance(value, Unrounded)):
        return True
    return agrees(value, result.bits, result.number, size, over_reals)


def agrees(value, bits, number, size, over_reals):
    if not is_defined(value):
        return True
    if isinstance(value, Halves):
        halves, parts = in_halves(bits), number if isinstance(number, tuple) else (None, None)
        return agrees(value.low, halves.low, parts[0], 16, over_reals) and agrees(
            value.high, halves.high, parts[1], 16, over_reals
        )
    if isinstance(value, Unrounded):  # what `contract` leaves so has a rounded twin among the picks
        number = floats.decode(bits, size) if number is None else number
        return value.inexact and value.number == number
    if over_reals:
        return False
    return floats.is_nan(bits, size) if value == NAN else value == bits


def numbers(value):
    if isinstance(value, Halves):
        return numbers(value.low), numbers(value.high)
    return value.number if isinstance(value, Unrounded) else None


def is_defined(value):
    if isinstance(value, Halves):
        return is_defined(value.low) or is_defined(value.high)
    return value != INVALID and not isinstance(value, Undefined)


def comes_from_undefined(side, term):
    return any(not is_defined(value) for part in term.walk() for value in side.values(part))


def unrounded(term):
    return with_flags(term, "unrounded") if term.is_float_instruction else term


def flushing(term):
    return with_flags(term, "flushing") if term.is_float_instruction else term


def with_either_zero(term):
    """As it is written, but a licensed float that it gives may be either zero."""
    if term.args and term.opcode.meaning is None:  # It only moves its operands.
        first = int(term.op == "bcsel")
        kept = [arg.map(unlicensed) for arg in term.args[:first]]
        return unlicensed(term)._replace(args=(*kept, *map(with_either_zero, term.args[first:])))
    written = term.map(unlicensed)
    return with_flags(written, "any zero") if "inexact" in term.flags else written


def loosened_tests(term, licensed):
    """The term, and each way for its tests not to flush, or to compare what is not rounded."""
    for args in itertools.product(*(list(loosened_tests(arg, licensed)) for arg in term.args)):
        yield term._replace(args=args)
        if term.is_test and licensed:
            for compared in itertools.product(*({arg, unrounded(arg)} for arg in args)):
                yield unrounded(term._replace(args=compared))


HOLE = "hole"
WHATEVER = ["1.001", "-2.5", "0.0", "-0.0", "300.0", "0.00001", "inf", "nan"]


def holed(term, suits):
    """The term, with each choice of its suitable parts taken out."""
    if term.size in floats.FRACTION_BITS and suits(term):
        yield Term(HOLE, size=term.size)
    for args in itertools.product(*(list(holed(arg, suits)) for arg in term.args)):
        yield term._replace(args=args)


def fill(term, text):
    return term.map(lambda t: t._replace(op="literal", text=text) if t.op == HOLE else t)
