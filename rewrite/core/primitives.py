"""One record for each primitive that can be a node of a graph: its sorts, traits and value.

`primitives.rw` declares the same primitives to the rule language. `tests/core/test_records.py`
holds the two together, and takes every record through every reader of graphs. A reader that meets
a primitive it has no code for raises `KeyError`, or treats it as an arbitrary function.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from rewrite.core import softfloat
from rewrite.core.formats import FORMATS as FORMATS
from rewrite.core.formats import is_nan as is_nan
from rewrite.lang.literals import as_signed

Sort = Literal["bits", "float"]


class UnknownPrimitive(KeyError):
    """A reader has no code for this primitive."""


class Site(NamedTuple):
    """What a primitive's value depends on, besides its operands."""

    bits: int  # of the result
    source_bits: int  # of the first operand
    direction: str


class Primitive(NamedTuple):
    name: str
    reads: tuple[Sort, ...]
    gives: Sort
    # The reference value, from a `Site` and the operands. Bits are unsigned integers, and floats
    # are `softfloat.Number`s. The caller masks the result or rounds it to its size.
    value: Callable[..., Any]
    commutative: bool = False  # in its first two operands
    # Its result is rounded to its size, as the mode says unless the definition names a direction.
    rounds: bool = False
    rounds_to_integer: bool = False  # in the direction that the definition names
    # Hardware does not give `value`, so trying every input proves nothing.
    approximate: bool = False
    transcendental: bool = False  # `value` is only the maths library's, in 64 bits
    costly: bool = False  # a multiplier, a divider or a float adder, on which solvers are slow
    # It only compares, selects or changes signs, so `solve.order` may use stand-ins for its inputs.
    keeps_order: bool = False
    # Its result is an operand, up to sign, or an integer near it: unrounded if the operand is.
    passes_on: bool = False


def signed_quotient(bits: int, a: int, b: int) -> int:
    a, b = as_signed(a, bits), as_signed(b, bits)
    quotient = b and abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return 0 if quotient == 1 << (bits - 1) else quotient


def signed_remainder(bits: int, a: int, b: int) -> int:
    a, b = as_signed(a, bits), as_signed(b, bits)
    return b and abs(a) % abs(b) * (-1 if a < 0 else 1)


def count_mask(bits: int) -> int:
    """The bits of its 32-bit count that a shift reads. It takes the count modulo the size."""
    return bits - 1 if bits.bit_count() == 1 else 0xFFFFFFFF


def _signed(at: Site, a: int) -> int:
    return as_signed(a, at.source_bits)


def _family(reads: Sort, gives: Sort, **shared: bool) -> Callable[..., Primitive]:
    def record(name: str, operands: int, value: Callable[..., Any], **traits: bool) -> Primitive:
        return Primitive(name, (reads,) * operands, gives, value, **shared, **traits)

    return record


_integer = _family("bits", "bits")
_costly_integer = _family("bits", "bits", costly=True)
_integer_test = _family("bits", "bits", keeps_order=True)
_arithmetic = _family("float", "float", rounds=True, costly=True)
_from_integer = _family("bits", "float", rounds=True)
_to_integer = _family("float", "bits")
_float = _family("float", "float")
_selection = _family("float", "float", keeps_order=True, passes_on=True)
_float_test = _family("float", "bits", keeps_order=True)


def _transcendental(name: str, operands: int) -> Primitive:
    def value(at: Site, *numbers: softfloat.Number) -> float:
        from rewrite.core.transcendental import transcendental  # numpy is slow to load

        return float(transcendental(name, *map(float, numbers)))

    return _float(name, operands, value, approximate=True, transcendental=True)


_RECORDS = (
    _integer("iadd", 2, lambda at, a, b: a + b, commutative=True),
    _integer("isub", 2, lambda at, a, b: a - b),
    _costly_integer("imul", 2, lambda at, a, b: a * b, commutative=True),
    _costly_integer("umul_high", 2, lambda at, a, b: a * b >> at.bits, commutative=True),
    _costly_integer(
        "imul_high",
        2,
        lambda at, a, b: _signed(at, a) * _signed(at, b) >> at.bits,
        commutative=True,
    ),
    _costly_integer("udiv", 2, lambda at, a, b: b and a // b),
    _costly_integer("umod", 2, lambda at, a, b: b and a % b),
    _costly_integer("idiv", 2, lambda at, a, b: signed_quotient(at.bits, a, b)),
    _costly_integer("irem", 2, lambda at, a, b: signed_remainder(at.bits, a, b)),
    _integer("iand", 2, lambda at, a, b: a & b, commutative=True),
    _integer("ior", 2, lambda at, a, b: a | b, commutative=True),
    _integer("ixor", 2, lambda at, a, b: a ^ b, commutative=True),
    _integer("inot", 1, lambda at, a: ~a),
    _integer("ishl", 2, lambda at, a, count: a << count % at.bits),
    _integer("ishr", 2, lambda at, a, count: _signed(at, a) >> count % at.bits),
    _integer("ushr", 2, lambda at, a, count: a >> count % at.bits),
    _integer_test("ieq", 2, lambda at, a, b: a == b, commutative=True),
    _integer_test("ilt", 2, lambda at, a, b: _signed(at, a) < _signed(at, b)),
    _integer_test("ult", 2, lambda at, a, b: a < b),
    # The graph also lets it select between two floats.
    _integer("bcsel", 3, lambda at, c, a, b: a if c else b, keeps_order=True, passes_on=True),
    _integer("u2u", 1, lambda at, a: a),
    _integer("i2i", 1, _signed),
    _integer("concat", 2, lambda at, low, high: high << at.source_bits | low),
    _integer("bit_count", 1, lambda at, a: a.bit_count()),
    _integer("ufind_msb", 1, lambda at, a: a.bit_length() - 1),
    _integer("find_lsb", 1, lambda at, a: (a & -a).bit_length() - 1),
    _integer("bitfield_reverse", 1, lambda at, a: int(f"{a:0{at.bits}b}"[::-1], 2)),
    _arithmetic(
        "ieee_add", 2, lambda at, a, b: softfloat.add(a, b, at.direction), commutative=True
    ),
    _arithmetic("ieee_mul", 2, lambda at, a, b: softfloat.multiply(a, b), commutative=True),
    _arithmetic("ieee_div", 2, lambda at, a, b: softfloat.divide(a, b)),
    _arithmetic(
        "ieee_fma",
        3,
        lambda at, a, b, c: softfloat.add(softfloat.multiply(a, b), c, at.direction),
        commutative=True,
    ),
    _arithmetic("ieee_sqrt", 1, lambda at, a: softfloat.square_root(a)),
    _float("ieee_convert", 1, lambda at, a: a, rounds=True),
    _from_integer("ieee_from_int", 1, lambda at, a: Fraction(_signed(at, a)) or 0.0),
    _from_integer("ieee_from_uint", 1, lambda at, a: Fraction(a) or 0.0),
    _float(
        "ieee_round",
        1,
        lambda at, a: softfloat.to_integral(a, at.direction),
        rounds_to_integer=True,
        passes_on=True,
    ),
    _to_integer("ieee_to_int", 1, lambda at, a: softfloat.to_integer(a, at.bits, signed=True)),
    _to_integer("ieee_to_uint", 1, lambda at, a: softfloat.to_integer(a, at.bits, signed=False)),
    _selection("ieee_neg", 1, lambda at, a: -a),
    _selection("ieee_abs", 1, lambda at, a: softfloat.magnitude(a)),
    _selection("ieee_min", 2, lambda at, a, b: softfloat.minimum(a, b), commutative=True),
    _selection("ieee_max", 2, lambda at, a, b: softfloat.maximum(a, b), commutative=True),
    _selection("flush", 1, lambda at, a: softfloat.flushed(a, at.bits)),
    _float_test("ieee_lt", 2, lambda at, a, b: a < b),
    _float_test("ieee_le", 2, lambda at, a, b: a <= b),
    _float_test("ieee_eq", 2, lambda at, a, b: a == b, commutative=True),
    _float_test("ieee_is_nan", 1, lambda at, a: a != a),
    _float_test("ieee_is_negative", 1, lambda at, a: softfloat.is_negative(a)),
    _transcendental("ieee_exp2", 1),
    _transcendental("ieee_log2", 1),
    _transcendental("ieee_sin", 1),
    _transcendental("ieee_cos", 1),
    _transcendental("ieee_sin_turns", 1),
    _transcendental("ieee_cos_turns", 1),
    _transcendental("ieee_pow", 2),
    _transcendental("ieee_asin", 1),
    _transcendental("ieee_acos", 1),
    _transcendental("ieee_atan", 1),
    _transcendental("ieee_atan2", 2),
    _transcendental("ieee_tan", 1),
    _transcendental("ieee_sinh", 1),
    _transcendental("ieee_cosh", 1),
    _transcendental("ieee_tanh", 1),
    _transcendental("ieee_exp", 1),
    _transcendental("ieee_log", 1),
    _float("roughly", 1, lambda at, a: a, approximate=True),
)
PRIMITIVES = {record.name: record for record in _RECORDS}

# Nodes that change a value's sort. They are the graph's own, and no definition can name them.
CASTS = frozenset({"to_float", "to_bits"})

COMMUTATIVE = frozenset(p.name for p in _RECORDS if p.commutative)
ROUNDING = frozenset(p.name for p in _RECORDS if p.rounds)
DIRECTED = frozenset(p.name for p in _RECORDS if p.rounds or p.rounds_to_integer)
APPROXIMATE = frozenset(p.name for p in _RECORDS if p.approximate)
TRANSCENDENTAL = frozenset(p.name for p in _RECORDS if p.transcendental)
COSTLY = frozenset(p.name for p in _RECORDS if p.costly)
KEEPS_ORDER = frozenset(p.name for p in _RECORDS if p.keeps_order)
PASSES_ON = frozenset(p.name for p in _RECORDS if p.passes_on)
READS_FLOAT = frozenset(p.name for p in _RECORDS if "float" in p.reads)
GIVES_FLOAT = frozenset(p.name for p in _RECORDS if p.gives == "float")
ON_FLOATS = READS_FLOAT | GIVES_FLOAT | CASTS
