"""Computing an opcode on constants, where that is sure to be what the hardware gives.

The evaluator has a value for everything. Hardware need not agree with it on an approximate opcode,
a reading or the generation, so a result that rests on one of those is not known.
"""

from __future__ import annotations

from functools import cache, lru_cache

from rewrite.core.graph import Graph, Node
from rewrite.core.lower import Lowering, NoMeaning
from rewrite.core.modes import Mode
from rewrite.core.primitives import FORMATS, is_nan
from rewrite.lang.literals import encode
from rewrite.lang.terms import Call, Op, walk

Constants = tuple[tuple[int, ...], ...]  # the lanes of each operand

# Every GPU gives 1 for these if their last operand is 0.
_ONE_AT_ZERO = ("ieee_exp2", "ieee_pow")


class HardwareGraph(Graph):
    """It folds what all hardware agrees on. With `open_nans`, a NaN's bits are an input too."""

    def __init__(self, open_nans: bool = False) -> None:
        super().__init__()
        self._open_nans = open_nans

    def nan_bits(self, bits: int) -> Node:
        quiet = super().nan_bits(bits)
        if not self._open_nans:
            return quiet
        return self.intern("ior", bits, False, (self.input(f"nan{bits}", bits), quiet), "")

    def node(
        self, op: str, bits: int, is_float: bool, args: tuple[Node, ...], detail: int | str
    ) -> Node:
        first, last = args[0], args[-1]
        if op in _ONE_AT_ZERO and last.op == "const" and last.value in (0, FORMATS[bits].sign):
            return self.const(encode(1.0, bits), bits, is_float)
        if op == "to_bits" and first.op == "const" and not is_nan(first.value, bits):
            return self.const(first.value, bits)
        if bits == 1 and (decisive := {"iand": self.false, "ior": self.true}.get(op)) in args:
            assert decisive
            return decisive
        return super().node(op, bits, is_float, args, detail)


@cache
def primitives_of(op: Op) -> frozenset[str]:
    """The names of the opcodes without a body that its definition comes down to."""
    if op.body is None:
        return frozenset({op.name})
    calls = (term for term in walk(op.body.term) if isinstance(term, Call))
    return frozenset().union(*(primitives_of(call.op) for call in calls))


@lru_cache(maxsize=1 << 14)
def folded(
    op: Op,
    operands: Constants,
    sizes: tuple[int, ...],
    bits: int,
    mode: Mode,
    modifiers: frozenset[str] = frozenset(),
) -> tuple[int, ...] | None:
    """The lanes of the result. None if one is undefined or not known.

    An instruction may give any NaN, so folding picks one. A fact must hold whichever it is.
    """
    graph = HardwareGraph(open_nans=op.kind == "fact")
    lowering = Lowering(graph, mode)
    values = [
        [lowering.defined(graph.const(lane, size)) for lane in lanes]
        for lanes, size in zip(operands, sizes, strict=True)
    ]
    try:
        lanes = lowering.apply(op, values, bits, modifiers)
    except NoMeaning:
        return None
    nodes = [graph.to_bits(lane.node) for lane in lanes]
    if any(node.op != "const" for node in nodes):
        return None
    if any(lane.undefined is not graph.false for lane in lanes):
        return None
    return tuple(node.value for node in nodes)
