"""Evaluating a graph in which some roundings are left out, with fractions for floats."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from rewrite.core import softfloat
from rewrite.core.graph import EXACT, Node, ordered
from rewrite.core.primitives import (
    KEEPS_ORDER,
    PRIMITIVES,
    READS_FLOAT,
    ROUNDING,
    TRANSCENDENTAL,
    Site,
)
from rewrite.core.softfloat import Number

_PRECISION = 320  # bits of an irrational result
_TRUSTED = Fraction(1, 1 << 150)  # Closer than this, two irrational values may be the same.
_LARGEST_EXPONENT = 1 << 14
_EXPONENTIALS = ("ieee_exp2", "ieee_pow", "ieee_exp", "ieee_sinh", "ieee_cosh", "ieee_tanh")
_ANGLES = ("ieee_acos", "ieee_atan", "ieee_atan2")


class Unclear(Exception):
    """The value at this point cannot be computed for certain."""


def leaves_out_rounding(goal: Node) -> bool:
    return any(node.detail == EXACT and node.args for node in ordered([goal]))


def holds(nodes: Sequence[Node], inputs: Mapping[str, int]) -> bool:
    """Whether the last of the ordered nodes is certainly true."""
    try:
        return bool(value(nodes, inputs))
    except Unclear:
        return False


def value(nodes: Sequence[Node], inputs: Mapping[str, int]) -> Number | int:
    """The value of the last of the ordered nodes."""
    run = _Run(inputs)
    for node in nodes:
        run.step(node)
    return run.numbers[nodes[-1]] if nodes[-1].is_float else run.bits[nodes[-1]]


def bits(nodes: Sequence[Node], inputs: Mapping[str, int]) -> int:
    """The bits of the last of the ordered nodes."""
    result, last = value(nodes, inputs), nodes[-1]
    return _encoded(result, last.bits) if last.is_float else int(result)


def _encoded(number: Any, size: int) -> int:
    pattern = softfloat.rounded(number, size, "rne")
    if number == number and softfloat.decode(pattern, size) != number:
        raise Unclear
    return pattern


class _Run:
    def __init__(self, inputs: Mapping[str, int]) -> None:
        self.inputs = inputs
        self.bits: dict[Node, int] = {}
        self.numbers: dict[Node, Number] = {}
        self.rough: set[Node] = set()  # only close to their true value

    def step(self, node: Node) -> None:
        if node.is_float:
            self.numbers[node] = self._number(node)
        else:
            self.bits[node] = self._bits(node)

    def _bits(self, node: Node) -> int:
        op, args = node.op, node.args
        if not args:
            return node.value if op == "const" else self.inputs.get(str(node.detail), 0)
        if op == "to_bits":
            value = self.numbers[args[0]]
            return _encoded(value, node.bits) if value == value else self.bits[args[1]]
        if op in READS_FLOAT and op not in KEEPS_ORDER:
            self._refuse_near_step(args[0])
        elif op in READS_FLOAT and len(args) == 2 and not self.rough.isdisjoint(args):
            _refuse_close(*(self.numbers[arg] for arg in args))
        return int(self._reference(node)) & (1 << node.bits) - 1

    def _reference(self, node: Node) -> Any:
        primitive = PRIMITIVES[node.op]
        operands = [self.numbers[a] if a.is_float else self.bits[a] for a in node.args]
        site = Site(node.bits, node.args[0].bits, str(node.detail))
        return primitive.value(site, *operands[: len(primitive.reads)])

    def _number(self, node: Node) -> Number:
        op, args, way = node.op, node.args, str(node.detail)
        if op in ("const", "to_float"):
            return softfloat.decode(self.bits[args[0]] if args else node.value, node.bits)
        if op == "bcsel":
            chosen = args[1] if self.bits[args[0]] else args[2]
            if chosen in self.rough:
                self.rough.add(node)
            return self.numbers[chosen]
        value, rough = self._unrounded(node)
        if way != EXACT and (op in ROUNDING or op in TRANSCENDENTAL):
            way = way if op in ROUNDING else "rne"
            return softfloat.decode(softfloat.rounded(value, node.bits, way), node.bits)
        if op == "ieee_round":
            self._refuse_near_step(args[0])
        elif rough or not self.rough.isdisjoint(args):
            self.rough.add(node)
        return value

    def _unrounded(self, node: Node) -> tuple[Number, bool]:
        op, values = node.op, [self.numbers[arg] for arg in node.args if arg.is_float]
        if op in TRANSCENDENTAL:
            self._refuse_near_edge(node)
            return _transcendental(op, values)
        if op == "ieee_add" and not self.rough.isdisjoint(node.args):
            _refuse_close(values[0], -values[1])
        value = self._reference(node)
        return value, op == "ieee_sqrt" and softfloat.multiply(value, value) != values[0]

    def _refuse_near_edge(self, node: Node) -> None:
        """A rough operand may be on either side of a pole, a jump, or the end of a domain."""
        if node.args[0] not in self.rough:
            return
        value = self.numbers[node.args[0]]
        if node.op in ("ieee_asin", "ieee_acos"):
            _refuse_close(softfloat.magnitude(value), Fraction(1))
        elif node.op == "ieee_atan2":
            _refuse_close(value, Fraction(0))
        elif node.op == "ieee_tan":
            _refuse_close(_transcendental("ieee_cos", [value])[0], Fraction(0))

    def _refuse_near_step(self, node: Node) -> None:
        value = self.numbers[node]
        if node in self.rough and isinstance(value, Fraction):
            _refuse_close(2 * value, Fraction(round(2 * value)))


def _refuse_close(a: Number, b: Number) -> None:
    if all(isinstance(x, Fraction) or x == 0 for x in (a, b)):
        x, y = Fraction(a), Fraction(b)
        if abs(x - y) <= _TRUSTED * max(abs(x), abs(y), Fraction(1)):
            raise Unclear


def _transcendental(op: str, values: list[Number]) -> tuple[Number, bool]:
    from rewrite.core.transcendental import transcendental

    if any(isinstance(v, Fraction) and not 2.0**-1000 < abs(v) < 2.0**1000 for v in values):
        raise Unclear
    quick = float(transcendental(op, *map(float, values)))
    if math.isnan(quick) or any(isinstance(v, float) for v in values):
        if op in _ANGLES and quick and math.isfinite(quick):
            return _quarter_turns(quick), True
        return (Fraction(quick) if quick and math.isfinite(quick) else quick), False
    if op in _EXPONENTIALS and softfloat.magnitude(values[-1]) > _LARGEST_EXPONENT:
        raise Unclear
    return _irrational(op, *values), True


def _quarter_turns(angle: float) -> Number:
    """At a zero or an infinity, an angle is a multiple of pi / 4, which no double is."""
    return round(angle / (math.pi / 4)) * _irrational("ieee_atan", Fraction(1))


@lru_cache(maxsize=4096)  # Each reading of a licence is tried on the same points.
def _irrational(op: str, *values: Number) -> Number:
    import mpmath

    with mpmath.workprec(_PRECISION):
        x, *rest = (mpmath.mpf(Fraction(v).numerator) / Fraction(v).denominator for v in values)
        result = {
            "ieee_exp2": lambda: mpmath.power(2, x),
            "ieee_log2": lambda: mpmath.log(x, 2),
            "ieee_sin": lambda: mpmath.sin(x),
            "ieee_cos": lambda: mpmath.cos(x),
            "ieee_sin_turns": lambda: mpmath.sinpi(2 * x),
            "ieee_cos_turns": lambda: mpmath.cospi(2 * x),
            "ieee_pow": lambda: mpmath.power(x, *rest),
            "ieee_asin": lambda: mpmath.asin(x),
            "ieee_acos": lambda: mpmath.acos(x),
            "ieee_atan": lambda: mpmath.atan(x),
            "ieee_atan2": lambda: mpmath.atan2(x, *rest),
            "ieee_tan": lambda: mpmath.tan(x),
            "ieee_sinh": lambda: mpmath.sinh(x),
            "ieee_cosh": lambda: mpmath.cosh(x),
            "ieee_tanh": lambda: mpmath.tanh(x),
            "ieee_exp": lambda: mpmath.exp(x),
            "ieee_log": lambda: mpmath.log(x),
        }[op]()
    if not isinstance(result, mpmath.mpf) or abs(result.exp) > 16 * _LARGEST_EXPONENT:
        raise Unclear
    size = int(result.man) * Fraction(2) ** int(result.exp)
    return (-size if result < 0 else size) or 0.0
