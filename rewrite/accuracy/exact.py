"""A goal at one input, in fractions and in Arb's balls. Each error seen comes from here.

It reads the graph as `spec` wrote it, and shares no arithmetic with the fast enclosures.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from flint import arb, ctx, fmpq

from rewrite.core import scalar, softfloat
from rewrite.core.formats import FORMATS
from rewrite.core.graph import EXACT, Node
from rewrite.core.primitives import APPROXIMATE, PASSES_ON, PRIMITIVES, READS_FLOAT, Site
from rewrite.lang.literals import as_float
from rewrite.spec.accuracy import Goal
from rewrite.spec.tolerance import APPROXIMATION, Tolerance, distance, ulp

_PRECISION = 320  # bits: enough to tell 2^x from 1 for the least 32-bit x
_FAR = 1 << 3000  # Fractions stand in for balls only between this and its inverse.
_MOST_CHOICES = 2000
_ZERO = Node("const", 64, False, (), 0)

_ON_BALLS: dict[str, Callable[..., Any]] = {
    "ieee_add": lambda a, b: a + b,
    "ieee_mul": lambda a, b: a * b,
    "ieee_div": lambda a, b: a / b,
    "ieee_fma": lambda a, b, c: a * b + c,
    "ieee_convert": lambda a: a,
    "ieee_neg": lambda a: -a,
    "ieee_abs": abs,
    "ieee_min": arb.min,
    "ieee_max": arb.max,
    "ieee_exp2": lambda a: arb(2) ** a,
    "ieee_log2": lambda a: a.log_base(2),
    "ieee_pow": lambda a, b: a**b,
    "ieee_sin_turns": lambda a: (2 * a).sin_pi(),
    "ieee_cos_turns": lambda a: (2 * a).cos_pi(),
    **{
        f"ieee_{name}": getattr(arb, name)
        for name in "sqrt exp log sin cos tan asin acos atan atan2 sinh cosh tanh".split()  # noqa: SIM905
    },
}
_RATIONAL = frozenset({"ieee_add", "ieee_mul", "ieee_div", "ieee_fma", "ieee_convert"})

Real = Any  # a `softfloat.Number`, or a ball


class Undecided(Exception):
    """The balls are too wide to tell, or the value is no real number."""


class Sample(NamedTuple):
    inputs: Mapping[str, int]
    # For each approximation, from -1 for the least result that its limit allows to 1 for the most.
    leanings: Mapping[Node, float]


class Outcome(NamedTuple):
    """The error at one sample is between these multiples of the bound."""

    least: float
    most: float
    sample: Sample


class Evaluation:
    """Nodes are computed when they are asked for, so an arm that is not selected never is."""

    def __init__(self, sample: Sample, chosen: Mapping[Node, int] | None = None) -> None:
        self.sample = sample
        self.chosen = chosen  # If given, the bits of approximations. One that is missing raises.
        self._values: dict[Node, Real] = {}

    def __call__(self, root: Node) -> Real:
        """Bits as an integer, and a float as a `Real`."""
        pending = [root]
        with ctx.workprec(_PRECISION):
            while pending:
                node = pending[-1]
                if node in self._values:
                    pending.pop()
                elif missing := next((n for n in self._needs(node) if n not in self._values), None):
                    pending.append(missing)
                else:
                    self._values[node] = self._value(node)
        return self._values[root]

    def has(self, node: Node) -> bool:
        """It was needed for what has been asked so far."""
        return node in self._values

    def _needs(self, node: Node) -> Iterator[Node]:
        """Each is known before the next is asked for."""
        values = self._values
        if node.op == "bcsel":
            yield node.args[0]
            yield node.args[1 if values[node.args[0]] else 2]
        elif node.op in ("iand", "ior") and node.bits == 1:
            yield node.args[0]
            if values[node.args[0]] == (node.op == "iand"):
                yield node.args[1]
        elif node.op == "to_bits":
            yield node.args[0]
            is_nan = isinstance(value := values[node.args[0]], float) and math.isnan(value)
            yield node.args[1] if is_nan else _ZERO
        elif node.op == APPROXIMATION:
            tolerance = Tolerance.of(node)
            yield tolerance.is_real
            yield from tolerance.nodes if values[tolerance.is_real] else node.args[:1]
        else:
            yield from node.args

    def _value(self, node: Node) -> Real:
        op, bits = node.op, node.bits
        if op == "const":
            return softfloat.decode(node.value, bits) if node.is_float else node.value
        is_open = op in APPROXIMATE and node.detail != EXACT
        is_open |= op == "input" and node.detail not in self.sample.inputs
        if is_open and self.chosen is not None:
            raise Undecided  # One value of it would prove nothing.
        if op == "input":
            return self.sample.inputs.get(str(node.detail), 0)
        if op == APPROXIMATION:
            return self._approximation(node)
        args = [self._values[arg] for arg in self._needs(node)]
        if op == "bcsel" or (op in ("iand", "ior") and bits == 1):
            return args[-1]
        if node.detail == EXACT or any(isinstance(arg, arb) for arg in args):
            return _unrounded(node, args)
        if op in PASSES_ON or (op in READS_FLOAT and not node.is_float):
            site = Site(bits, node.args[0].bits, str(node.detail))
            value = PRIMITIVES[op].value(site, *args)
            return value if node.is_float else int(value)
        pairs = zip(node.args, args, strict=True)
        patterns = [_bits(x, arg.bits) if arg.is_float else x for arg, x in pairs]
        result = scalar.run(op, bits, node.args[0].bits, patterns, node.detail)
        return softfloat.decode(result, bits) if node.is_float else result

    def _approximation(self, node: Node) -> Real:
        tolerance, bits = Tolerance.of(node), node.bits
        if not self._values[tolerance.is_real]:
            return self._values[node.args[0]]
        if self.chosen is not None:
            if node not in self.chosen:
                raise _Open(node, self._choices(node))
            return softfloat.decode(self.chosen[node], bits)
        leaning = self.sample.leanings.get(node, 0.0)
        lo = ends(self._values[tolerance.exact])[0]
        if not self._values[tolerance.applies]:
            return math.nan if leaning > 0.5 else 0.0 if leaning < -0.5 else _round(lo, bits, "rne")
        first, last = self._allowed(tolerance, bits, surely=True)
        aim = lo + Fraction(leaning) * self.allowance(tolerance, bits)[0]
        if abs(leaning) == 1:
            return last if leaning > 0 else first
        return min(max(_round(aim, bits, "ru" if leaning > 0 else "rd"), first), last)

    def _allowed(self, tolerance: Tolerance, bits: int, surely: bool) -> tuple[Real, Real]:
        """The least and the greatest float that are surely allowed, or that may be."""
        lo, hi = ends(self._values[tolerance.exact])[:: -1 if surely else 1]
        room, largest = self.allowance(tolerance, bits)[not surely], Fraction(FORMATS[bits].largest)
        first = -math.inf if lo - room < -largest else min(_round(lo - room, bits, "ru"), largest)
        last = math.inf if hi + room > largest else max(_round(hi + room, bits, "rd"), -largest)
        return min(first, _round(lo, bits, "rne")), max(last, _round(hi, bits, "rne"))

    def _choices(self, node: Node) -> list[int]:
        tolerance, bits = Tolerance.of(node), node.bits
        sign = FORMATS[bits].sign
        patterns = (_bits(end, bits) for end in self._allowed(tolerance, bits, surely=False))
        first, last = (p if p < sign else sign - 1 - p for p in patterns)
        first, last = first - (first == 0), last + (last == -1)  # both zeros
        if not self._values[tolerance.applies] or last - first > _MOST_CHOICES:
            raise Undecided
        return [n if n >= 0 else sign - 1 - n for n in range(first, last + 1)]

    def allowance(self, tolerance: Tolerance, bits: int) -> tuple[Fraction, Fraction]:
        """The distance that the bounds allow is between these two."""
        lo, hi = ends(self(tolerance.exact))
        least, most = max(lo, -hi, Fraction(0)), max(-lo, hi)
        lows, highs = [Fraction(0)], [Fraction(0)]
        for size, unit in tolerance.bounds:
            small, large = ends(self(size))
            if large >= _FAR:
                raise Undecided
            lows.append(small * ulp(least, bits) if unit == "ulp" else small)
            highs.append(large * ulp(most, bits) if unit == "ulp" else large)
        return max(lows), max(highs)

    def outcome(self, goal: Goal) -> Outcome | None:
        """None where the goal says nothing."""
        tolerance, bits = goal.tolerance, goal.result.bits
        if not (self(goal.guard) and self(tolerance.is_real) and self(tolerance.applies)):
            return None
        lo, hi = ends(self(tolerance.exact))
        result = float(self(goal.result))
        distances = [distance(result, end, bits, goal.flushes) for end in (lo, hi)]
        near, far = max(distances) - (hi - lo) if result == result else math.inf, max(distances)
        small, large = self.allowance(tolerance, bits)
        return Outcome(_share(near, large, -math.inf), _share(far, small, math.inf), self.sample)


class _Open(Exception):
    def __init__(self, node: Node, choices: list[int]) -> None:
        self.node, self.choices = node, choices


def outcome_at(goal: Goal, sample: Sample) -> Outcome | None:
    try:
        return Evaluation(sample).outcome(goal)
    except Undecided:
        return None


def most_at(goal: Goal, inputs: Mapping[str, int]) -> float:
    """A bound on the error at these inputs, whatever each approximation gives."""
    pending: list[dict[Node, int]] = [{}]
    most = 0.0
    for chosen in pending:
        try:
            if len(pending) > _MOST_CHOICES:
                return math.inf
            outcome = Evaluation(Sample(inputs, {}), chosen).outcome(goal)
            most = max(most, outcome.most if outcome else 0.0)
        except _Open as open_:
            pending += ({**chosen, open_.node: each} for each in open_.choices)
        except Undecided:
            return math.inf
    return most


def constant(node: Node) -> Real:
    """The value of a node that reads no input."""
    return Evaluation(Sample({}, {}))(node)


def ends(value: Real) -> tuple[Fraction, Fraction]:
    """Fractions around a real number. One that is far beyond every float comes out nearer."""
    if not isinstance(value, arb):
        if isinstance(value, float) and not math.isfinite(value):
            raise Undecided
        return Fraction(value), Fraction(value)
    if not value.is_finite():
        raise Undecided
    with ctx.workprec(_PRECISION):
        if abs(value) > _FAR:
            far = Fraction(_FAR if value > 0 else -_FAR)
            return far, far
        if abs(value) * _FAR < 1:
            return Fraction(-(not value >= 0), _FAR), Fraction(not value <= 0, _FAR)
        if not abs(value) < 2 * _FAR:
            raise Undecided
        return _fraction(value.lower()), _fraction(value.upper())


def to_double(value: Fraction, toward: float) -> float:
    """Rounded toward one of the infinities."""
    return as_float(softfloat.rounded(value or 0.0, 64, "ru" if toward > 0 else "rd"), 64)


def _fraction(exact: arb) -> Fraction:
    mantissa, exponent = exact.man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def _share(part: Fraction | float, whole: Fraction, toward: float) -> float:
    if part <= 0 or not whole or isinstance(part, float):
        return math.inf if part > 0 else 0.0
    return to_double(part / whole, toward)


def _round(value: Fraction, bits: int, direction: str) -> Real:
    return softfloat.decode(softfloat.rounded(value or 0.0, bits, direction), bits)


def _bits(value: Real, bits: int) -> int:
    """A real number that is no float has none."""
    pattern = softfloat.rounded(value, bits, "rne")
    if isinstance(value, Fraction) and softfloat.decode(pattern, bits) != value:
        raise Undecided
    return pattern


def _unrounded(node: Node, args: list[Real]) -> Real:
    op, site = node.op, Site(node.bits, node.args[0].bits, str(node.detail))
    has_ball = any(isinstance(arg, arb) for arg in args)
    if not has_ball and (op in _RATIONAL or op not in READS_FLOAT):
        return PRIMITIVES[op].value(site, *args)
    if op in _ON_BALLS:
        if op in ("ieee_min", "ieee_max") and any(isinstance(x, float) and x != 0 for x in args):
            return next(x for x in args if isinstance(x, arb))  # It is real, so it is the ball.
        ball = _ON_BALLS[op](*map(_ball, args))
        if op == "ieee_atan2" and isinstance(args[0], float) and softfloat.is_negative(args[0]):
            ball = -ball  # The sign of a zero picks the side of the cut.
        if not ball.is_finite():
            raise Undecided
        is_near = ball.is_zero() or (abs(ball) < _FAR and abs(ball) * _FAR > 1)
        return (_fraction(ball) or 0.0) if ball.is_exact() and is_near else ball
    if op not in READS_FLOAT:
        raise Undecided
    # A test or a rounding to an integer is monotonic, so it is known if the ends agree.
    spans = [ends(x) if isinstance(x, arb) else (x, x) for x in args]
    (a_lo, a_hi), (b_lo, b_hi) = spans[0], spans[-1]
    cases = [(a_lo, b_hi), (a_hi, b_lo)] if args[1:] else [(a_lo or 0.0,), (a_hi or 0.0,)]
    first, second = (PRIMITIVES[op].value(site, *case) for case in cases)
    overlaps = bool(args[1:]) and a_lo <= b_hi and b_lo <= a_hi
    is_far = any(abs(end) == _FAR for span in spans for end in span)
    if first != second or (overlaps and op == "ieee_eq") or (is_far and (overlaps or not args[1:])):
        raise Undecided
    return first if node.is_float else int(first)


def _ball(value: Real) -> arb:
    if isinstance(value, arb):
        return value
    exact = ends(value)[0]
    return arb(fmpq(exact.numerator, exact.denominator))
