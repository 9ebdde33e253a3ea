"""Answers the facts and uses that guards ask for, from their bodies.

A fact holds if the solver shows that it follows from what the analysis knows. A use holds if the
solver shows that each user gives the same result for the narrowed value. Answers are cached.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from rewrite.core.folding import folded
from rewrite.core.graph import Graph, Node, OpenNans, ordered
from rewrite.core.licences import NO_WRAP, licences
from rewrite.core.lower import Lowering, Value
from rewrite.core.modes import Mode
from rewrite.core.primitives import FORMATS
from rewrite.dialects.nir.engine.analysis import Analysis, KnownBits, float_properties
from rewrite.dialects.nir.engine.code import Instr, Kind, Source
from rewrite.dialects.nir.engine.hints import HINTS, PAIR_HINTS
from rewrite.dialects.nir.engine.operands import pick
from rewrite.lang.terms import Op
from rewrite.solve import samples
from rewrite.spec.equivalence import has_value, is_hint, means

_SAMPLES = 256
_SECONDS = 0.1  # A limit this short is counted in solver steps, so answers are repeatable.


class _Known(NamedTuple):
    bits: int
    masks: KnownBits
    properties: tuple[str, ...] = ()


class _Operand(NamedTuple):
    """One operand of a user: the value that is asked about, a constant, or anything else."""

    bits: int
    lanes: int
    is_subject: bool
    constant: tuple[int, ...]


class Facts:
    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        self.analysis = Analysis(mode)

    def holds(self, op: Op, values: tuple[Source, ...]) -> bool:
        """False only means "not known"."""
        if is_hint(op):
            if len(values) == 2:
                return op.name in PAIR_HINTS and PAIR_HINTS[op.name](*values)
            return len(values) == 1 and op.name in HINTS and HINTS[op.name](values[0])
        if not values or not has_value(op) or any(kind.lanes for kind in op.sources):
            return False
        if op.kind == "use":
            value = values[0][0]
            return all(self._respects_use(user, value, op) for user in value.users)
        width = min(len(lanes) for _, lanes in values)
        each_lane = ([pick(value, [i]) for value in values] for i in range(width))
        is_even = all(len(lanes) == width for _, lanes in values)
        return is_even and all(self._holds_in_lane(op, lane) for lane in each_lane)

    def _holds_in_lane(self, op: Op, values: list[Source]) -> bool:
        if all(value.kind is Kind.CONST for value, _ in values):
            operands = tuple((value.value[lanes[0]],) for value, lanes in values)
            return folded(op, operands, tuple(v.bits for v, _ in values), 1, self.mode) == (1,)
        if name := _as_property(op, self.mode):
            return self.analysis.fact(name, values[0])
        pairs = zip(values, op.sources, strict=True)
        known = tuple(self._known(value, kind.base == "float") for value, kind in pairs)
        return _follows(op, known, self.mode)

    def _known(self, value: Source, is_float: bool) -> _Known:
        bits = value[0].bits
        if not is_float or value[0].kind is Kind.CONST:
            return _Known(bits, self.analysis.known_bits(value))
        names = tuple(name for name in float_properties() if self.analysis.fact(name, value))
        return _Known(bits, KnownBits(0, (1 << bits) - 1), names)

    def _respects_use(self, user: Instr, value: Instr, use: Op) -> bool:
        """Whether the user gives one result for all values that the `use` maps to the same."""
        if not user.op or not has_value(user.op) or user.flags & NO_WRAP:
            return False
        if not user.op.result.lanes and user.lanes > 1:
            each = [[pick(source, [i]) for source in user.sources] for i in range(user.lanes)]
        else:
            each = [user.sources]
        either_zero = "nsz" in licences(user.op, user.flags)
        for sources in each:
            operands = tuple(
                _Operand(
                    v.bits, len(lanes), v is value, tuple(v.value[i] for i in lanes if v.value)
                )
                for v, lanes in sources
            )
            if not _ignores(user.op, operands, user.bits, either_zero, use, self.mode):
                return False
        return True


@lru_cache(maxsize=1024)
def _as_property(op: Op, mode: Mode) -> str:
    if op.sources[0].base != "float":
        return ""
    return next((n for n, own in float_properties().items() if means(op, own, mode)), "")


@lru_cache(maxsize=1 << 14)
def _follows(op: Op, known: tuple[_Known, ...], mode: Mode) -> bool:
    graph = OpenNans()
    lowering = Lowering(graph, mode)
    operands, premises = [], []
    for index, (bits, (must, may), properties) in enumerate(known):
        node = graph.const(must, bits)
        if must != may:
            node = graph.apply("ior", bits, node, graph.input(str(index), bits))
            node = graph.apply("iand", bits, node, graph.const(may, bits))
        operands.append([lowering.defined(node)])
        premises += [lowering.apply(float_properties()[n], operands[-1:], 1)[0] for n in properties]
    holds, undefined = lowering.apply(op, operands, 1)[0].nodes
    unless = graph.negate(graph.all(*(premise.node for premise in premises)))
    return _always(graph, graph.any(unless, graph.all(holds, graph.negate(undefined))))


@lru_cache(maxsize=1 << 14)
def _ignores(
    op: Op, operands: tuple[_Operand, ...], bits: int, either_zero: bool, use: Op, mode: Mode
) -> bool:
    """Whether `op` gives the same for a value and for its narrowed form."""
    graph = OpenNans()
    lowering = Lowering(graph, mode)

    def narrowed(value: Value) -> Value:
        size = value.node.bits
        node = lowering.apply(use, [[value]], use.result.bits or size)[0].node
        return lowering.defined(node if node.bits == size else graph.apply("u2u", size, node))

    plain, narrow = [], []
    pairs: list[tuple[Node, Node]] = []
    for index, (operand, kind) in enumerate(zip(operands, op.sources, strict=True)):
        nodes = [graph.const(lane, operand.bits) for lane in operand.constant] or [
            graph.input(f"{index}.{lane}", operand.bits) for lane in range(operand.lanes)
        ]
        old = new = [lowering.defined(node) for node in nodes]
        if operand.is_subject:
            new = [narrowed(lane) for lane in old]
        if operand.is_subject and kind.base == "float":
            if _same_float(old[0], new[0], either_zero, lowering):
                # The two may still be different NaNs, to a definition that looks at the bits.
                new = [lowering.defined(graph.to_float(node)) for node in nodes]
            # A NaN or an infinity makes a reader with `nnan` or `ninf` undefined.
            pairs += zip(*(_not_finite(lanes[0], graph) for lanes in (old, new)), strict=True)
        plain.append(old)
        narrow.append(new)
    results = (lowering.apply(op, lanes, bits) for lanes in (plain, narrow))
    pairs += [pair for a, b in zip(*results, strict=True) for pair in zip(a, b, strict=True)]
    return _always(graph, graph.all(*(graph.apply("ieq", 1, a, b) for a, b in pairs if a is not b)))


def _not_finite(value: Value, graph: Graph) -> tuple[Node, Node]:
    """Whether it is a NaN, and whether it is infinite."""
    bits = value.node.bits
    size = graph.apply("ieee_abs", bits, value.node)
    infinity = graph.const(FORMATS[bits].infinity, bits)
    return graph.apply("ieee_is_nan", 1, size), graph.apply("ieee_eq", 1, size, infinity)


def _same_float(a: Value, b: Value, either_zero: bool, lowering: Lowering) -> bool:
    """Whether the two are equal as floats. If so, the reader's definition need not be solved."""
    graph, bits = lowering.graph, a.node.bits
    x, y = graph.to_float(a.node), graph.to_float(b.node)
    if x is y:
        return True
    same = graph.apply("ieq", 1, x, y)
    if either_zero:
        same = graph.any(same, graph.apply("ieee_eq", 1, x, y))
    return bits not in lowering.mode.ftz and _always(graph, same)


def _always(graph: Graph, condition: Node) -> bool:
    """Whether a 1-bit node is proved true for all inputs. It gives up quickly, and repeatably."""
    if condition.op == "const":
        return bool(condition.value)
    nodes = ordered([graph.negate(condition)])
    if next(samples.sample(nodes, _SAMPLES), None) is not None:
        return False
    from rewrite.solve import smt, solvers  # z3 takes a while to load.

    encoder = smt.Encoder()
    encoder.add(nodes)
    return solvers.ask_z3(encoder.query(nodes[-1]), _SECONDS).status == "unsat"
