"""The theorems about double rounding, on every operand of formats that are small enough."""

import math
from fractions import Fraction
from functools import cache
from itertools import product

import pytest

from rewrite.core.formats import FORMATS, Format
from rewrite.solve import precision

WAYS = list(product(("rne", "rtz"), repeat=2))
OPERATIONS = {
    "ieee_add": (2, lambda a, b: a + b),
    "ieee_mul": (2, lambda a, b: a * b),
    "ieee_div": (2, lambda a, b: b and a / b),
    "ieee_fma": (3, lambda a, b, c: a * b + c),
    "ieee_sqrt": (1, lambda a: root(abs(a))),
}


def form(digits, bias):
    return Format(0, digits - 1, bias)


def root(value):
    """To 80 places, and a last one that says whether more follow."""
    scaled = int(value * 4**80)
    whole = math.isqrt(scaled)
    return Fraction(2 * whole + (whole * whole != scaled), 2**81)


def exponent(value):
    guess = value.numerator.bit_length() - value.denominator.bit_length()
    return guess - (value < Fraction(2) ** guess)


def rounded(value, to, way):
    """Of a value that is not negative, since both directions are symmetric."""
    if value in (0, math.inf):
        return value
    unit = Fraction(2) ** (max(exponent(value), 1 - to.bias) - to.fraction)
    result = (round(value / unit) if way == "rne" else value // unit) * unit
    if result < 2 ** (to.bias + 1):
        return result
    return math.inf if way == "rne" else Fraction(to.largest)


@cache
def numbers(of):
    room = precision.whole(of)
    places = range(room.lowest, room.highest - of.fraction + 1)
    return {n * Fraction(2) ** place for n in range(1 << room.digits) for place in places}


@cache
def results(op, of):
    count, function = OPERATIONS[op]
    signed = numbers(of) | {-each for each in numbers(of)}
    return {abs(function(*args)) for args in product(*[numbers(of)] * (count - 1), signed)}


def is_harmless(op, narrow, wide, first, second):
    return all(
        rounded(rounded(x, wide, first), narrow, second) == rounded(x, narrow, second)
        for x in results(op, narrow)
    )


@pytest.mark.parametrize("op", OPERATIONS)
def test_the_narrowest_formats_that_each_theorem_admits(op):
    tried = 0
    shapes = [(2, 1), (2, 3), (2, 6), (3, 2)] if op == "ieee_fma" else [(2, 7), (3, 7), (4, 4)]
    for digits, bias in [*shapes, *[(n, 2) for n in range(5, 9) if op == "ieee_sqrt"]]:
        narrow = form(digits, bias)
        for ways in WAYS:
            wides = (form(n, m) for n in range(1, 40) for m in range(1, 40))
            admitted = (wide for wide in wides if precision.rounds_once(op, narrow, wide, *ways))
            if wide := next(admitted, None):
                tried += 1
                assert is_harmless(op, narrow, wide, *ways), (narrow, wide, ways)
    assert tried >= 9


@pytest.mark.parametrize(
    ("op", "narrow", "wide", "ways"),
    [
        ("ieee_add", form(3, 7), form(6, 30), ("rne", "rne")),
        ("ieee_add", form(3, 7), form(12, 30), ("rne", "rtz")),
        ("ieee_mul", form(4, 4), form(6, 30), ("rne", "rne")),
        ("ieee_sqrt", form(4, 4), form(9, 30), ("rne", "rne")),
        ("ieee_fma", form(3, 4), form(8, 30), ("rne", "rne")),
    ],
)
def test_just_outside_them_it_does_harm(op, narrow, wide, ways):
    assert not precision.rounds_once(op, narrow, wide, *ways)
    assert not is_harmless(op, narrow, wide, *ways)


def test_only_halves_can_be_fused_through_doubles():
    sizes = [(16, 32), (16, 64), (32, 64)]
    found = [precision.rounds_once("ieee_fma", FORMATS[n], FORMATS[m], *WAYS[0]) for n, m in sizes]
    assert found == [False, True, False]


@pytest.mark.parametrize("op", OPERATIONS)
@pytest.mark.parametrize("wide", [form(2, 1), form(3, 2), form(6, 4), form(7, 15), form(16, 15)])
def test_a_span_holds_every_rounded_result(op, wide):
    narrow = form(3, 1)
    before = precision.of_result(op, [precision.whole(narrow)] * OPERATIONS[op][0], wide)
    after = before.rounded(wide)
    for exact, way in product(results(op, narrow), ("rne", "rtz")):
        value = rounded(exact, wide, way)
        assert value == exact or not before.fits(wide)
        if 0 < value < math.inf:
            lowest = exponent(Fraction(value.numerator & -value.numerator, value.denominator))
            assert after.lowest <= lowest <= exponent(value) <= after.highest
            assert exponent(value) - lowest < after.digits
