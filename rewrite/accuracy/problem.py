"""A goal, made ready for the enclosures: fewer kinds of function, and its constants worked out."""

from __future__ import annotations

import math
from contextlib import suppress

from rewrite.accuracy import exact
from rewrite.core.graph import EXACT, Node, ordered
from rewrite.core.lower import READING
from rewrite.core.primitives import APPROXIMATE
from rewrite.core.vector_wide import MACHINE_BITS
from rewrite.spec.accuracy import Goal
from rewrite.spec.exact import FloatGraph
from rewrite.spec.roundings import may_be_unrounded
from rewrite.spec.tolerance import APPROXIMATION, Tolerance

_COMPARISONS = ("ieee_lt", "ieee_le", "ieee_eq")


class Problem:
    def __init__(self, written: Goal, variables: set[Node]) -> None:
        """`variables` are the inputs that the rule names. Readings of the hardware are searched as
        they are, and the other inputs are the hardware's choices."""
        self.written = written
        graph = self.graph = _Expanding()
        new: dict[Node, Node] = {}
        self.original: dict[Node, Node] = {}  # of each approximation
        self.constants: dict[Node, tuple[float, float]] = {}
        for node in ordered(written.nodes):
            new[node] = graph.expanded(node, tuple(new[arg] for arg in node.args))
            self.original.update({new[node]: node} if node.op == APPROXIMATION else {})
        old = written.tolerance
        bounds = tuple((new[size], unit) for size, unit in old.bounds)
        self.tolerance = Tolerance(new[old.exact], new[old.is_real], new[old.applies], bounds)
        self.admitted = graph.all(new[written.guard], new[old.is_real], new[old.applies])
        self.result, self.flushes = new[written.result], written.flushes
        self.nodes = ordered([self.admitted, *self.tolerance.nodes, self.result])
        self._fold()
        below = ordered([self.tolerance.exact])
        self.is_rational = not any(node.op in APPROXIMATE for node in below)  # the exact value
        inputs = [node for node in self.nodes if node.op == "input"]
        names = {node.detail for node in variables if node.bits <= MACHINE_BITS}
        readings = [node for node in inputs if str(node.detail).startswith(READING)]
        self.variables = [node for node in inputs if node.detail in names] + readings
        self.choices = [node for node in inputs if node not in self.variables]
        self.floats = {node.args[0] for node in self.nodes if node.op == "to_float"}
        self.approximations = [node for node in self.nodes if node.op == APPROXIMATION]

    def _fold(self) -> None:
        fixed: set[Node] = set()
        for node in self.nodes:
            if node.op not in ("input", APPROXIMATION) and fixed.issuperset(node.args):
                fixed.update([node] * (not is_unknown(node)))
                if node in fixed and node.args and node.is_float:
                    with suppress(exact.Undecided):
                        lo, hi = exact.ends(exact.constant(node))
                        ends = exact.to_double(lo, -math.inf), exact.to_double(hi, math.inf)
                        self.constants[node] = ends


def is_unknown(node: Node) -> bool:
    """It is an approximate primitive that has no limit."""
    return node.op in APPROXIMATE and node.detail != EXACT


class _Expanding(FloatGraph):
    """Leaves only the functions of one operand that `elementary` has."""

    def expanded(self, node: Node, args: tuple[Node, ...]) -> Node:
        bits = node.bits
        if node.op == "flush" and self._is_flushed(args[0]):
            return args[0]  # Then a test in the replacement is the same node as the pattern's.
        if node.op in _COMPARISONS:
            a, b = map(self._narrowed, args)
            args = (a, b) if a and b and a.bits == b.bits else args
        if node.detail == EXACT:
            if node.op == "ieee_tan":
                sine, cosine = (self._real(op, *args) for op in ("ieee_sin", "ieee_cos"))
                return self._real("ieee_div", sine, cosine)
            if node.op == "ieee_log":
                scale = self._real("ieee_log", self.number(2.0, bits))
                return self._real("ieee_mul", self._real("ieee_log2", *args), scale)
            if node.op.endswith("_turns"):
                angle = self._real("ieee_mul", args[0], self._eighths(8, bits))
                return self._real(node.op.removesuffix("_turns"), angle)
            if node.op in ("ieee_atan2", "ieee_pow"):
                return (self._angle if node.op == "ieee_atan2" else self._power)(*args)
        return self.intern(node.op, bits, node.is_float, args, node.detail)

    def _narrowed(self, node: Node) -> Node | None:
        """The same number in a smaller format, if it was only widened from that."""
        if node.op == "ieee_convert":
            return node.args[0] if node.args[0].bits < node.bits else None
        inner = node.op in ("ieee_neg", "ieee_abs", "flush") and self._narrowed(node.args[0])
        if not inner:
            return None
        if node.op == "flush":  # A widened float is not denormal, but a real number may be.
            return None if may_be_unrounded(inner, {}) else inner
        return self.apply(node.op, inner.bits, inner)

    def _is_flushed(self, node: Node) -> bool:
        if node.op in ("ieee_neg", "ieee_abs", "ieee_min", "ieee_max"):
            return all(map(self._is_flushed, node.args))
        return node.op == "flush"

    def _real(self, op: str, *args: Node) -> Node:
        return self.apply(op, args[0].bits, *args, detail=EXACT)

    def _eighths(self, count: int, bits: int) -> Node:
        """Of a turn."""
        eighth = self._real("ieee_atan", self.number(1.0, bits))
        return self._real("ieee_mul", eighth, self.number(float(count), bits))

    def _if_less(self, a: Node, b: Node, then: Node, otherwise: Node) -> Node:
        return self.apply("bcsel", then.bits, self.apply("ieee_lt", 1, a, b), then, otherwise)

    def _angle(self, y: Node, x: Node) -> Node:
        """From the arctangent of a ratio in [0, 1], which is how lowerings compute it too."""
        bits, zero = y.bits, self.number(0.0, y.bits)
        sizes = [self.apply("ieee_abs", bits, each) for each in (x, y)]
        small, large = (self.apply(op, bits, *sizes) for op in ("ieee_min", "ieee_max"))
        angle = self._real("ieee_atan", self._real("ieee_div", small, large))
        for eighths, (a, b) in ((2, sizes), (4, (x, zero))):
            negated = self.apply("ieee_neg", bits, angle)
            mirrored = self._real("ieee_add", self._eighths(eighths, bits), negated)
            angle = self._if_less(a, b, mirrored, angle)
        is_below = self.apply("ieee_is_negative", 1, y.args[0] if y.op == "flush" else y)
        return self.apply("bcsel", bits, is_below, self.apply("ieee_neg", bits, angle), angle)

    def _power(self, a: Node, b: Node) -> Node:
        bits = a.bits
        zero, one = self.number(0.0, bits), self.number(1.0, bits)
        logarithm = self._real("ieee_log2", self.apply("ieee_abs", bits, a))
        size = self._real("ieee_exp2", self._real("ieee_mul", b, logarithm))
        half = self._real("ieee_mul", b, self.number(0.5, bits))
        floor = self.apply("ieee_round", bits, half, detail="rd")
        of_negative = self._if_less(floor, half, self.apply("ieee_neg", bits, size), size)
        of_zero = self._if_less(zero, b, zero, one)
        return self._if_less(zero, a, size, self._if_less(a, zero, of_negative, of_zero))
