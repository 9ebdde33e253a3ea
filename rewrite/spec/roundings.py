"""Instructions with roundings left out, as `contract` and `inexact` allow.

A primitive whose direction is `EXACT` does not round, so its result is a real number that need not
be a float. `sides.py` says which instructions may be read in these ways.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache

from rewrite.core.conditions import is_finite
from rewrite.core.folding import primitives_of
from rewrite.core.graph import EXACT, Graph, Node, ordered
from rewrite.core.lower import Lanes, Value
from rewrite.core.modes import Mode
from rewrite.core.primitives import APPROXIMATE, GIVES_FLOAT, KEEPS_ORDER, READS_FLOAT, ROUNDING
from rewrite.core.roundings import sign_and_operand
from rewrite.lang.terms import Call, Op, below
from rewrite.spec.instruction import Instructions
from rewrite.spec.tolerance import APPROXIMATION

Rounding = tuple[Call, int]  # the nth rounding inside an instruction


def _steps(op: Op) -> list[Call]:
    return below(op.body.term) if op.body else []


def has_rounding(op: Op) -> bool:
    return any(name in ROUNDING or name in APPROXIMATE for name in primitives_of(op))


@cache
def _decides(op: Op) -> bool:
    """Some step of it makes a boolean or an integer of a float."""
    return (op.is_float and not op.gives_float) or any(_decides(call.op) for call in _steps(op))


def _reads_bits(op: Op) -> bool:
    moves = "primitive" in op.attributes and (op.name == "bcsel" or op.result.lanes)
    return not (op.is_float or moves or "modifier" in op.attributes)


@cache
def knows_denormals(op: Op) -> bool:
    """Some step of it depends, in every mode, on where the normal floats of its size end."""
    return any("always" in call.flags or knows_denormals(call.op) for call in _steps(op))


def _always_flushes(call: Call) -> bool:
    inner = () if call.op.is_builtin else _steps(call.op)
    return "always" in call.flags or any(map(_always_flushes, inner))


@cache
def _is_test(op: Op) -> bool:
    """A `flush[always]` in it tells denormals apart, and is no rounding that may be left out."""
    if not op.gives_float or op.is_builtin:
        return not op.gives_float
    tests = (call for call in _steps(op) if _decides(call.op) or _reads_bits(call.op))
    tested = (arg for call in tests for arg in call.args)
    return any(map(_always_flushes, below(*tested)))


def _hands_on(node: Node) -> bool:
    """Its value is made of its operands' values or bits, with no step that would round."""
    if node.op in ROUNDING or node.op in APPROXIMATE or node.op == APPROXIMATION:
        return False
    return node.op in GIVES_FLOAT or node.op not in READS_FLOAT


def may_be_unrounded(node: Node, known: dict[Node, bool]) -> bool:
    """It may be a real number that is no float, or be made of the bits of one."""
    if not _hands_on(node):
        return node.detail == EXACT
    if node not in known:
        known[node] = any(may_be_unrounded(arg, known) for arg in node.args)
    return known[node]


class Roundings(Instructions):
    def __init__(self, graph: Graph, mode: Mode) -> None:
        super().__init__(graph, mode)
        self.inside: Call | None = None  # the instruction that is being written out
        self.real: Collection[Call] = ()  # These do not round.
        self.flushes = (
            False  # They flush what has not lost its rounding. If not, they flush nothing.
        )
        self.must_be_real = False  # In `real`, a step with no real value is undefined.
        self.contracted: Collection[Call] = ()  # These may leave out the roundings in `omitted`.
        self.omitted: Collection[Rounding] = ()
        self.ideal: Collection[Call] = ()  # In these an approximation is correctly rounded.
        # These round to odd only in order to narrow, which is the same as not rounding.
        self.narrowing: Collection[Call] = ()
        self.met: list[Rounding] = []  # the roundings of `contracted`
        self.approximates = False  # Some instruction of `contracted` is approximate.
        self.unflushed: set[Node] = set()  # the floats whose flush has been left out
        self._unrounded: dict[Node, bool] = {}
        self._floats_flushed: dict[Node, Node] = {}
        self._is_testing = False  # One of the definitions that are being written out is a test.
        self._read: Sequence[Value] = ()  # the operands of the outermost of them

    def is_relaxed(self, call: Call) -> bool:
        readings = (self.real, self.contracted, self.ideal, self.narrowing)
        return bool(self.omitted) or self.flushes or any(call in each for each in readings)

    def write_out(
        self, op: Op, operands: Sequence[Lanes], bits: int, modifiers: frozenset[str]
    ) -> Lanes:
        outer = self._is_testing, self._read
        self._is_testing = self._is_testing or _is_test(op)
        self._read = self._read or [value for lanes in operands for value in lanes]
        try:
            return super().write_out(op, operands, bits, modifiers)
        finally:
            self._is_testing, self._read = outer

    def primitive_lane(
        self, name: str, args: Sequence[Value], bits: int, flags: frozenset[str]
    ) -> Value:
        graph, call, first = self.graph, self.inside, args[0]
        handed_on = bool(self.omitted or self.flushes) and self.is_unrounded(first.node)
        is_flush = name == "flush" and ("always" not in flags or not self._is_testing)
        flushes_nothing = call in self.real and not self.flushes
        if is_flush and (handed_on or flushes_nothing):
            node = graph.to_float(first.node)
            if "always" in flags or bits in self.mode.ftz:
                node = node if flushes_nothing else self._with_floats_flushed(node)
                self.unflushed.add(node)
            return Value(node, first.undefined)
        if call and (name in ROUNDING or name in APPROXIMATE):
            if call in self.real:
                value = self._exactly(name, args, bits)
                if "early" in flags:
                    self.unflushed.add(value.node)
                if name == "ieee_atan2" and self.must_be_real:
                    value = self._only_off_origin(value, args)
                # A conversion makes nothing unreal, and may hand a bound on to a comparison.
                is_checked = self.must_be_real and name != "ieee_convert"
                return self.only_if_real(value) if is_checked else value
            if "odd" in flags and call in self.narrowing:
                return self._exactly(name, args, bits)
            if call in self.contracted or call in self.ideal:
                return self._rounding(call, name, args, bits, flags, handed_on)
        value = super().primitive_lane(name, args, bits, flags)
        if not (self.must_be_real and self._read and call in self.real):
            return value
        # A step may be needless, but an operand is read in any case.
        needed = self.short_circuited(name, args, value)
        if needed is value:
            return value
        unreal = graph.any(needed.undefined, *(each.undefined for each in self._read))
        return value._replace(undefined=graph.all(value.undefined, unreal))

    def _with_floats_flushed(self, node: Node) -> Node:
        """Only a real number escapes a flush, and not a float that may be chosen in its place."""
        graph, node = self.graph, self.graph.to_float(node)
        if node.detail == EXACT or node.op in ("flush", "ieee_round"):
            return node
        if node not in self._floats_flushed:
            inner = node.args[0] if node.op == "to_float" else node
            op, tests, operands = inner.op, inner.args[:0], inner.args
            if op == "bcsel":
                tests, operands = operands[:1], operands[1:]
            elif signed := sign_and_operand(inner):
                op, operands = signed[0], signed[1:]
            if op in KEEPS_ORDER and self.is_unrounded(node):
                flushed = [*map(self._with_floats_flushed, operands)]
                is_same = flushed == [*map(graph.to_float, operands)]
                result = node if is_same else graph.apply(op, node.bits, *tests, *flushed)
            else:
                result = graph.apply("flush", node.bits, node)
            self._floats_flushed[node] = result
        return self._floats_flushed[node]

    def short_circuited(self, name: str, args: Sequence[Value], value: Value) -> Value:
        """An `and` or `or` needs no operand once another settles it: `a > 0 and flog2(a) < 3`."""
        graph, bits = self.graph, value.node.bits
        if name not in ("iand", "ior") or value.undefined is graph.false:
            return value

        def misses(node: Node) -> Node:
            if bits == 1:
                return graph.negate(node) if name == "ior" else node
            if self.is_unrounded(node):  # A real number has no bits.
                return graph.true
            settling = graph.const(-(name == "ior"), bits)
            return graph.negate(graph.apply("ieq", 1, node, settling))

        is_open = [graph.any(arg.undefined, misses(arg.node)) for arg in args]
        return value._replace(undefined=graph.all(value.undefined, *is_open))

    def is_unrounded(self, node: Node) -> bool:
        return may_be_unrounded(node, self._unrounded)

    def _rounding(
        self,
        call: Call,
        name: str,
        args: Sequence[Value],
        bits: int,
        flags: frozenset[str],
        handed_on: bool,
    ) -> Value:
        # Widening has no rounding of its own until its operand's is left out.
        widens = name == "ieee_convert" and args[0].node.bits <= bits
        if call in self.contracted:
            self.approximates |= name in APPROXIMATE
            self.met.append((call, sum(inside is call for inside, _ in self.met)))
            if widens and not handed_on:
                self.met[-1] = (call, -1)
            elif self.met[-1] in self.omitted:
                return self._exactly(name, args, bits)
        if (widens and handed_on) or (name in APPROXIMATE and call in self.ideal):
            return self.rounded(self._exactly(name, args, bits))
        return super().primitive_lane(name, args, bits, flags)

    def _exactly(self, name: str, args: Sequence[Value], bits: int) -> Value:
        graph, nodes = self.graph, [arg.node for arg in args]
        name = "ieee_convert" if name == "roughly" else name
        node = graph.apply(name, bits, *nodes, detail=EXACT)
        return Value(node, graph.any(*(arg.undefined for arg in args)))

    def rounded(self, value: Value) -> Value:
        """A real number as a float, rounded as the mode says."""
        bits = value.node.bits
        direction = "rtz" if self.in_mode("rtz", bits) else "rne"
        node = self.graph.apply("ieee_convert", bits, value.node, detail=direction)
        return Value(node, value.undefined)

    def stored(self, node: Node) -> Node:
        """What a register holds of it: each real number is rounded, also if selected or packed."""
        if not self.is_unrounded(node):
            return node
        if node.is_float:
            return self.rounded(self.defined(node)).node
        args = tuple(map(self.stored, node.args))
        return self.graph.node(node.op, node.bits, False, args, node.detail)

    def flushed_after_all(self, node: Node) -> Node:
        """With each flush that was left out since the last step that computed on it."""
        if not self.unflushed:
            return node
        graph, new = self.graph, dict[Node, Node]()
        for each in ordered([node]):
            new[each] = each
            if each in self.unflushed:
                new[each] = graph.apply("flush", each.bits, self.stored(each))
            elif _hands_on(each) and (args := tuple(new[arg] for arg in each.args)) != each.args:
                new[each] = graph.node(each.op, each.bits, each.is_float, args, each.detail)
        return new[node]

    def _only_off_origin(self, angle: Value, point: Sequence[Value]) -> Value:
        """C's `atan2` gives a number at (0, 0), but that point has no angle."""
        graph, zero = self.graph, self.graph.const(0, angle.node.bits, True)
        origin = graph.all(*(graph.apply("ieee_eq", 1, x.node, zero) for x in point))
        return angle._replace(undefined=graph.any(angle.undefined, origin))

    def only_if_real(self, value: Value) -> Value:
        graph = self.graph
        unreal = graph.negate(is_finite(graph, value.node))
        return value._replace(undefined=graph.any(value.undefined, unreal))
