"""What each node of a problem can be, given what its inputs can be.

Rounding is monotonic, so a rounded operation is enclosed by what it gives at the ends of its
operands. A node whose operands are single values is simply computed.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from rewrite.accuracy import elementary
from rewrite.accuracy import ranges as r
from rewrite.accuracy.machines import Machine, rounded
from rewrite.accuracy.problem import Problem, is_unknown
from rewrite.accuracy.ranges import INF, NO, YES, Doubles, Mask, Range
from rewrite.core.formats import FORMATS
from rewrite.core.graph import EXACT, Node
from rewrite.core.primitives import PASSES_ON, ROUNDING
from rewrite.lang.literals import as_float
from rewrite.spec.tolerance import APPROXIMATION, Tolerance

_INTEGRAL = {"rne": np.rint, "rtz": np.trunc, "ru": np.ceil, "rd": np.floor}
_FROM_INTEGERS = ("ieee_from_int", "ieee_from_uint")


class Truth(NamedTuple):
    must: Mask
    may: Mask

    @property
    def known(self) -> Mask:
        return YES if self.must is self.may else self.must | ~self.may


class Span(NamedTuple):
    """The values that an input runs over."""

    last: Any  # With one sign, its bits run from `Bits.value` to these.
    has_one_sign: Mask
    floats: Range | None  # if it is read as a float


class Bits(NamedTuple):
    value: Any  # where it is known
    known: Mask = YES
    span: Span | None = None  # of an input


Value = Any  # a `Range` for a float, a `Truth` for one bit, and else `Bits`
MAYBE = Truth(NO, YES)


def real_range(op: str, args: list[Range]) -> Range:
    """Of an operation that does not round. Operands at which it has no value are left out."""
    a, b = args[0], args[-1]
    match op:
        case "ieee_add":
            return r.add(a, b)
        case "ieee_mul":
            return r.multiply(a, b)
        case "ieee_fma":
            return r.add(r.multiply(a, args[1]), b)
        case "ieee_div":
            return r.divide(a, b)
        case "ieee_convert":
            return Range(a.lo, a.hi)
        case "ieee_neg":
            return r.negate(a)
        case "ieee_abs":
            return r.absolute(a)
        case "ieee_min":
            return r.minimum(a, b)
        case "ieee_max":
            return r.maximum(a, b)
    return elementary.ENCLOSURES[op](a)


def chosen(condition: Truth, a: Range, b: Range) -> Range:
    if condition.must is not condition.may:
        b = r.select(condition.may, r.hull(a, b), b)
    return r.select(condition.must, a, b)


class Enclosures:
    def __init__(
        self,
        problem: Problem,
        machine: Machine,
        inputs: Mapping[Node, Bits],
        leanings: Mapping[Node, Range] | None = None,
    ) -> None:
        """An input that is not given may be anything, and an approximation may lean any way."""
        self.problem, self.machine = problem, machine
        self.inputs, self.leanings = inputs, leanings or {}
        self.values: dict[Node, Value] = {}
        self.reals: set[Node] = set()  # the floats that may have lost a rounding

    def run(self, nodes: Iterable[Node]) -> None:
        with np.errstate(all="ignore"):
            for node in nodes:
                hands_on = node.op in PASSES_ON and node.is_float and self.reals & {*node.args}
                self.reals.update([node] * bool(node.detail == EXACT or hands_on))
                self.values[node] = self.value(node)

    def value(self, node: Node) -> Value:
        op, args = node.op, [self.values[arg] for arg in node.args]
        if node in self.problem.constants:
            lo, hi = map(np.float64, self.problem.constants[node])
            return Range(lo, lo if lo == hi else hi)
        if op in ("const", "input") or is_unknown(node):
            return self._leaf(node)
        if op == APPROXIMATION:
            return self.approximation(node)
        if op == "bcsel":
            return self._select(*args)
        if node.bits == 1 and op in ("iand", "ior", "inot"):
            return _logic(op, args[0], args[-1])
        is_real = node in self.reals or bool(self.reals & {*node.args})
        known = NO if is_real else reduce(np.bitwise_and, [arg.known for arg in args])
        if op == "to_bits" and not is_real:  # The second operand is for a NaN alone.
            known = args[0].known & (~args[0].nan | args[1].known)
        if known is YES:
            return self._computed(node, args, YES)
        ranged = self._real(node, args) if node.detail == EXACT else self._ranged(node, args)
        if is_real:
            return ranged or self._unknown(node)
        if ranged is None:
            return self._computed(node, args, known)
        if not isinstance(ranged, Range):
            return ranged
        ranged = ranged._replace(known=(ranged.lo == ranged.hi) & (ranged.lo != 0) & ~ranged.nan)
        return (
            r.select(known, self._computed(node, args, YES), ranged) if known is not NO else ranged
        )

    def _leaf(self, node: Node) -> Value:
        if node.op == "const" and node.is_float:
            number = np.float64(as_float(node.value, node.bits))
            return Range(number, number, np.isnan(number), YES)
        if node.op == "const":
            truth = np.bool_(node.value)
            return Truth(truth, truth) if node.bits == 1 else Bits(self._integer(node.value, node))
        given = self.inputs.get(node)
        if given is None or node.bits > 1:
            return given or self._unknown(node)
        zero = Node("const", 2, False, (), 0)
        is_set = Node("ult", 1, False, (zero, zero), "")
        ends = [given.value, given.span.last] if given.span else [given.value]
        truths = [self.machine.run(is_set, [self._integer(0, zero), end]) for end in ends]
        return Truth(truths[0], truths[-1])

    def _integer(self, value: int, like: Node) -> Any:
        return self.machine.integer(value, like.bits)

    def _unknown(self, node: Node) -> Value:
        if node.is_float or node.bits == 1:
            return r.EVERYTHING if node.is_float else MAYBE
        return Bits(self._integer(0, node), NO)

    def _computed(self, node: Node, args: list[Value], known: Mask) -> Value:
        """Right where the operands are known, and anything elsewhere."""
        value = self.machine.run(node, [arg[0] for arg in args])
        if node.is_float:
            found = Range(value, value, value != value, YES)
            return found if known is YES else r.select(known, found, r.EVERYTHING)
        if node.bits == 1:
            return Truth(value, value) if known is YES else Truth(value & known, value | ~known)
        return Bits(value, known)

    def _select(self, condition: Truth, a: Value, b: Value) -> Value:
        if isinstance(a, Range):
            return chosen(condition, a, b)
        must, may = condition
        if isinstance(a, Bits):
            known = (must & a.known) | (~may & b.known)
            is_plain = must is may and a.known is b.known
            return Bits(np.where(must, a.value, b.value), a.known if is_plain else known)
        if must is may and a.must is a.may and b.must is b.may:
            truth = r.either(must, a.must, b.must)
            return Truth(truth, truth)
        return Truth((a.must | ~may) & (b.must | must), (may & a.may) | (~must & b.may))

    def _real(self, node: Node, args: list[Value]) -> Range | None:
        a, b = args[0], args[-1]
        if node.op in _FROM_INTEGERS:
            lo, hi = (  # These two are no nodes of the problem, which is all that a subclass knows.
                Enclosures.value(self, Node(node.op, 64, True, node.args, direction))
                for direction in ("rd", "ru")
            )
            return Range(lo.lo, hi.hi)
        factors = [arg for arg in node.args[:2] if arg.bits < 64 and arg not in self.reals]
        if node.op in ("ieee_mul", "ieee_fma") and factors[1:] and a.is_point and args[1].is_point:
            exact = r.point(a.lo * args[1].lo)  # A double holds the product of two floats.
            return r.add(exact, b) if node.op == "ieee_fma" else exact
        return sharpened(node, real_range(node.op, args), a)

    def _ranged(self, node: Node, args: list[Value]) -> Value | None:
        """None if nothing is known of the result unless its operands are."""
        op, a, b = node.op, args[0], args[-1]
        if not node.args[0].is_float:
            return self._of_input(node, args)
        match op:
            case "ieee_lt":
                return Truth((a.hi < b.lo) & ~(a.nan | b.nan), a.lo < b.hi)
            case "ieee_le":
                return Truth((a.hi <= b.lo) & ~(a.nan | b.nan), a.lo <= b.hi)
            case "ieee_eq":
                must = (a.lo >= b.hi) & (b.lo >= a.hi) & ~(a.nan | b.nan)
                return Truth(must, (a.lo <= b.hi) & (b.lo <= a.hi))
            case "ieee_is_nan":
                return Truth(a.nan & (a.lo != a.lo), a.nan)
            case "ieee_is_negative":
                is_positive_zero = a.known & (np.copysign(1.0, a.lo) > 0)
                is_negative_zero = a.known & (np.copysign(1.0, a.lo) < 0) & (a.lo == 0)
                must = ((a.hi < 0) & ~a.nan) | is_negative_zero
                return Truth(must, (a.lo <= 0) & ~is_positive_zero)
            case "ieee_round":
                whole = _INTEGRAL[str(node.detail)]
                return Range(whole(a.lo), whole(a.hi), a.nan)
            case "flush":
                least = FORMATS[node.bits].least_normal
                lo, hi = (np.where(abs(x) < least, 0.0, x) for x in (a.lo, a.hi))
                return Range(lo, hi, a.nan)
        if op in ROUNDING:
            return self._rounded(node, args)
        return real_range(op, args) if node.is_float else None

    def _of_input(self, node: Node, args: list[Bits]) -> Value | None:
        """Conversions and comparisons are monotonic where an input keeps its sign."""
        if not all(isinstance(arg, Bits) and (arg.known is YES or arg.span) for arg in args):
            return None
        run, spans = self.machine.run, [arg.span for arg in args if arg.span]
        if node.op == "to_float":
            return spans[0].floats
        is_valid = reduce(np.bitwise_and, [span.has_one_sign for span in spans], YES)
        (a, a_last), (b, b_last) = (
            (arg.value, arg.span.last if arg.span else arg.value) for arg in (args[0], args[-1])
        )
        if node.op in ("ult", "ilt"):
            return Truth(run(node, [a_last, b]) & is_valid, run(node, [a, b_last]) | ~is_valid)
        if node.op not in _FROM_INTEGERS:
            return None
        return r.select(is_valid, Range(run(node, [a]), run(node, [a_last])), Range(-INF, INF))

    def _rounded(self, node: Node, args: list[Range]) -> Range:
        op, a, b = node.op, args[0], args[-1]
        nan = reduce(np.bitwise_or, [arg.nan for arg in args])
        corners = list(product(*map(r.ends, args)))
        if op == "ieee_sqrt":
            nan, corners = nan | (a.lo < 0), [(np.maximum(a.lo, 0.0),), (a.hi,)]
        elif op == "ieee_add":
            corners = [corners[0], corners[-1]]
        elif op == "ieee_fma":
            corners = list(product(r.ends(a), r.ends(args[1]), r.ends(b)))
        values = [self.machine.run(node, corner) for corner in corners]
        lo, hi = reduce(np.minimum, values), reduce(np.maximum, values)
        # A NaN at one corner, or a zero or infinity inside, may hide anything.
        is_wild = lo != lo
        if op in ("ieee_mul", "ieee_fma"):
            first, second = args[:2]
            is_wild = is_wild | (first.has_zero & (second.most == INF))
            is_wild = is_wild | (second.has_zero & (first.most == INF))
            if op == "ieee_mul" and node.args[0] is node.args[1]:
                lo = np.maximum(lo, 0.0)
        elif op == "ieee_add":
            nan = nan | ((a.hi == INF) & (b.lo == -INF)) | ((a.lo == -INF) & (b.hi == INF))
        elif op == "ieee_div":
            is_wild = is_wild | (b.has_zero & ~b.known) | (b.has_zero & a.has_zero)
        is_nan = reduce(np.bitwise_or, [arg.lo != arg.lo for arg in args])
        is_nan = is_nan | (a.hi < 0) if op == "ieee_sqrt" else is_nan
        return r.select(is_wild & ~is_nan, r.EVERYTHING, Range(lo, hi, nan))

    def allowance(self, tolerance: Tolerance, bits: int) -> Range:
        """The distance that the bounds allow."""
        exact, node = self.values[tolerance.exact], tolerance.exact
        least = exact.least
        if node.op in ("ieee_exp2", "ieee_exp", "ieee_cosh"):
            # For a tiny operand no double lies between the value and 1, whose ulp is half as large.
            operand = self.values[node.args[0]]
            is_above = (operand.least if node.op == "ieee_cosh" else operand.lo) > 0
            least = np.where(is_above, np.maximum(least, 1.5), least)
        lo: Doubles = np.float64(0.0)
        hi = lo
        for size_node, unit in tolerance.bounds:
            size = self.values[size_node]
            small, large = size.lo, size.hi
            if unit == "ulp":  # Exact, unless a double's ulp underflows or overflows.
                small, large = small * r.ulp(least, bits), large * r.ulp(exact.most, bits)
                if bits == 64:
                    small, large = r.down(small), r.up(large)
            lo, hi = np.maximum(lo, small), np.maximum(hi, large)
        return Range(lo, hi)

    def approximation(self, node: Node) -> Range:
        tolerance, bits = Tolerance.of(node), node.bits
        exact, room = self.values[tolerance.exact], self.allowance(tolerance, bits)
        allowed = self.floats_in(Range(r.down(exact.lo - room.hi), r.up(exact.hi + room.hi)), bits)
        sizes = (self.values[size].lo for size, unit in tolerance.bounds if unit == "ulp")
        if not any(isinstance(size, float) and size >= 0.5 for size in sizes):
            nearest = [rounded(self.machine, end, bits, "rne") for end in exact[:2]]
            allowed = Range(np.minimum(allowed.lo, nearest[0]), np.maximum(allowed.hi, nearest[1]))
        if (leaning := self.leanings.get(node)) is not None:
            part = self.floats_in(r.add(exact, r.multiply(leaning, room)), bits)
            lo = np.minimum(np.maximum(part.lo, allowed.lo), allowed.hi)
            lo = np.where(leaning.lo <= -1, allowed.lo, lo)
            hi = np.where(leaning.hi >= 1, allowed.hi, np.minimum(part.hi, allowed.hi))
            allowed = Range(lo, np.maximum(lo, hi))
        applies = self.values[tolerance.applies].must & (allowed.lo <= allowed.hi)
        allowed = r.select(applies, allowed, r.EVERYTHING)
        found = chosen(self.values[tolerance.is_real], allowed, self.values[node.args[0]])
        return found._replace(
            known=found.known | ((found.lo == found.hi) & (found.lo != 0) & ~found.nan)
        )

    def floats_in(self, span: Range, bits: int) -> Range:
        """Where it passes the largest float, that one and infinity."""
        largest = FORMATS[bits].largest
        lo = np.minimum(rounded(self.machine, span.lo, bits, "ru"), largest)
        hi = np.maximum(rounded(self.machine, span.hi, bits, "rd"), -largest)
        return Range(np.where(span.lo < -largest, -INF, lo), np.where(span.hi > largest, INF, hi))

    def distance(self, exact: Range) -> Doubles:
        """The most that `spec.tolerance.distance` can be. It may be negative for 0."""
        problem = self.problem
        result, form = self.values[problem.result], FORMATS[problem.result.bits]

        # Infinity counts as just past the largest float.
        beyond = np.nextafter(form.largest, INF)

        def above(value: Doubles, lowest: Doubles) -> Doubles:
            shown = np.minimum(value, beyond)
            if problem.flushes:
                shown = np.where(abs(value) < form.least_normal, -form.least_normal, shown)
            # A difference that is not exact is far from underflow.
            gap = (
                r.sum_up(shown, -lowest)
                if problem.is_rational
                else (shown - lowest) * (1 + 2.0**-51)
            )
            return np.where(value <= -form.largest, 0.0, gap)

        gap = np.maximum(above(result.hi, exact.lo), above(-result.lo, -exact.hi))
        return np.where(result.nan, INF, gap)

    def share(self, distance: Doubles, allowance: Doubles) -> Doubles:
        """It is at most 1 only if the distance is allowed, and 0 where the goal says nothing."""
        share = np.where(distance <= 0, 0.0, np.divide(distance, allowance))
        share = np.where(share >= 0, share, INF)
        return np.where(self.values[self.problem.admitted].may, share, 0.0)

    def error(self) -> Doubles:
        """The most that the error can be, as a multiple of the bound."""
        tolerance, bits = self.problem.tolerance, self.problem.result.bits
        with np.errstate(all="ignore"):
            distance = self.distance(self.values[tolerance.exact])
            return self.share(distance, self.allowance(tolerance, bits).lo)


def sharpened(node: Node, found: Range, first: Range) -> Range:
    """The lesser of two magnitudes, divided by the greater, is at most 1."""
    if node.op == "ieee_div":
        a, b = node.args
        if (a.op, b.op) == ("ieee_min", "ieee_max") and {*a.args} == {*b.args}:
            return Range(found.lo, np.where(first.lo >= 0, np.minimum(found.hi, 1.0), found.hi))
    return found


def _logic(op: str, a: Truth, b: Truth) -> Truth:
    if op == "inot":
        must = ~a.may
        return Truth(must, must if a.must is a.may else ~a.must)
    join = np.bitwise_and if op == "iand" else np.bitwise_or
    must = join(a.must, b.must)
    return Truth(must, must if a.must is a.may and b.must is b.may else join(a.may, b.may))
