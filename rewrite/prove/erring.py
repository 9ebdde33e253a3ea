"""A claim in which the replacement's divisions and roots are a little off, as on hardware.

It only leads to warnings, so nothing here is trusted for a proof.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from itertools import islice, product
from typing import NamedTuple

from rewrite.core.graph import Graph, Node
from rewrite.core.lower import Lanes
from rewrite.core.primitives import FORMATS
from rewrite.lang.terms import Call, Op
from rewrite.solve.simplify import NormalGraph
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance
from rewrite.spec.readings import Readings
from rewrite.spec.relaxations import Relaxation
from rewrite.spec.sides import USUAL, Choice, Side

OPCODES = ("fdiv", "frcp", "frsq", "fsqrt")
_MOST_PAIRS = 8


class Error(NamedTuple):
    """The inputs, of one bit each, that say how far one result is off: by up to 2 ulps."""

    opcode: str
    is_off: Node
    is_high: Node  # in magnitude
    is_two: Node

    def applied(self, graph: Graph, value: Node) -> Node:
        """Times a neighbour of 1.0, toward zero, a float becomes its own neighbour.

        Unlike a sum of bits, that keeps zeros and infinities, and the simplifier sees through it.
        """
        bits = value.bits
        for is_taken in (self.is_off, graph.all(self.is_off, self.is_two)):
            # The factor is no select of constants, since signs do not move out of a select.
            up, down = (graph.all(is_taken, x) for x in (self.is_high, graph.negate(self.is_high)))
            step = graph.apply("isub", bits, *(graph.apply("u2u", bits, x) for x in (up, down)))
            factor = graph.apply("iadd", bits, step, graph.const(FORMATS[bits].one, bits))
            value = graph.apply("ieee_mul", bits, value, graph.to_float(factor), detail="rtz")
        return value


# From the instruction, the opcode that it is or is defined by, and the correct result.
ErrorOf = Callable[[Call, Op, Node], Error | None]


class _ErringSide(Side):
    def __init__(self, claim: Claim, choice: Choice | None, error_of: ErrorOf) -> None:
        super().__init__(claim.graph, claim.instance, claim.variables, choice)
        self._error_of = error_of
        self._is_within = False  # `frcp` is defined by `fdiv`, and errs once.

    def is_relaxed(self, call: Call) -> bool:
        return True  # No other side may be given these values.

    def write_out(
        self, op: Op, operands: Sequence[Lanes], bits: int, modifiers: frozenset[str]
    ) -> Lanes:
        call = self.inside
        if self._is_within or not (call and op.is_builtin and op.name in OPCODES):
            return super().write_out(op, operands, bits, modifiers)
        self._is_within = True
        (value,) = super().write_out(op, operands, bits, modifiers)
        self._is_within = False
        if call in self.real or not (error := self._error_of(call, op, value.node)):
            return [value]
        off = value._replace(node=error.applied(self.graph, value.node))
        return [self.primitive_lane("flush", [off], bits, frozenset())]


class _ErringReadings(Readings):
    def __init__(self, claim: Claim, of_new: ErrorOf, of_old: ErrorOf) -> None:
        self._claim, self._of_new, self._of_old = claim, of_new, of_old
        super().__init__(self.side(USUAL), claim.new)
        self.old.arbitrary = claim.new.arbitrary

    def side(self, choice: Choice | None = None) -> Side:
        return _ErringSide(self._claim, choice, self._of_new if choice is None else self._of_old)


class ErringClaim(Claim):
    """`calls`, of the replacement, err. The pattern's own may be correct, or err as they do."""

    def __init__(
        self, graph: Graph, instance: Instance, normal: NormalGraph, calls: Collection[Call]
    ) -> None:
        super().__init__(graph, instance)
        self._normal, self._calls = normal, calls
        self.errors: dict[Node, Error] = {}  # by the magnitude of the correct result
        self.new = _ErringSide(self, None, self._error_of_new)
        self.replacement = self.new.lanes(self.form.replacement)
        self.readings = self._readings({})
        self._alternatives = [self._readings(errors) for errors in self._likely_errors()]

    def violation(self, choices: Sequence[Choice] = (USUAL,), way: Relaxation = None) -> Node:
        correct, unexplained = self.readings, []
        for readings in (*self._alternatives, correct):
            self.readings = readings
            unexplained.append(super().violation(choices, way))
        return self.graph.all(*unexplained)

    def _magnitude(self, result: Node) -> Node:
        node = self._normal.simplified(result)
        while node.op in ("ieee_neg", "ieee_abs"):
            node = node.args[0]
        return node

    def _error_of_new(self, call: Call, op: Op, result: Node) -> Error | None:
        if call not in self._calls:
            return None
        key = self._magnitude(result)
        if key not in self.errors:
            bits = (self.graph.input(f"error:{len(self.errors)}.{i}", 1) for i in range(3))
            self.errors[key] = Error(op.name, *bits)
        return self.errors[key]

    def _readings(self, errors: dict[Node, Error]) -> Readings:
        def error_of_old(call: Call, op: Op, result: Node) -> Error | None:
            is_kept = call in self.instance.retained  # Both sides read the one value.
            return None if is_kept else errors.get(self._magnitude(result))

        return _ErringReadings(self, self._error_of_new, error_of_old)

    def _likely_errors(self) -> list[dict[Node, Error]]:
        """For the pattern: each error on the same operation, or in the same order, or one alone."""
        results: dict[Node, None] = {}
        side = _ErringSide(self, USUAL, lambda _, __, x: results.setdefault(self._magnitude(x)))
        side.lanes(self.form.pattern)
        pairs = islice(product(results, self.errors.values()), _MOST_PAIRS)
        in_order = dict(zip(results, self.errors.values(), strict=False))
        return [self.errors, in_order, *({key: error} for key, error in pairs)] if results else []
