"""Whether two declarations mean the same. A name is never taken as evidence.

Both are written out on the same inputs, at every size and in every mode, and must come to the very
same nodes. Nothing is solved, so a "no" may only mean that they are written differently.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import product

from rewrite.core.graph import Graph, Node
from rewrite.core.lower import Lanes, Lowering
from rewrite.core.modes import IEEE, Mode
from rewrite.lang.terms import Call, Literal, Op, walk
from rewrite.spec import modes
from rewrite.spec.instances import modifier_settings
from rewrite.spec.instruction import Instructions

Signature = tuple[int, ...]  # the size of each operand, and last of the result


@cache
def has_value(op: Op) -> bool:
    """It can be evaluated: nothing in its definition is opaque or undeclared."""
    if op.body is None:
        return "primitive" in op.attributes or "reading" in op.attributes
    return all(map(has_value, _callees(op)))


@cache
def is_hint(op: Op) -> bool:
    """A fact whose body is `true`. No proof depends on the answer."""
    term = op.body.term if op.body and op.kind == "fact" else None
    return isinstance(term, Literal) and bool(term.value)


def signatures(op: Op) -> list[Signature]:
    keys = [(t.sizes, 0 if t.bits else t.group) for t in (*op.sources, op.result)]
    classes = list(dict.fromkeys(keys))
    rows = product(*(sorted(sizes) for sizes, _ in classes))
    found = (tuple(row[classes.index(key)] for key in keys) for row in rows)
    return [each for each in found if op.signatures is None or each in op.signatures]


def consulted(op: Op, signature: Signature) -> set[tuple[str, int]]:
    """The parts of the mode that its value depends on."""
    lowering = Lowering(Graph(), IEEE)
    lowering.apply(op, _inputs(lowering, op, signature), signature[-1])
    return lowering.consulted


def fits(op: Op, other: Op) -> bool:
    """`other` takes every operand that `op` does, and gives a result of the same shape."""
    lanes = [[t.lanes for t in (*each.sources, each.result)] for each in (op, other)]
    if op.kind != other.kind or lanes[0] != lanes[1]:
        return False
    return {*_usual_signatures(op)} <= {*signatures(other)}


@cache
def means(op: Op, other: Op, mode: Mode | None = None) -> bool:
    """Wherever `op` can be used, `other` gives the same: in this mode, or else in all."""
    if not are_comparable(op, other):
        return op is other and has_value(op)
    return all(ours == theirs for ours, theirs in written_out(Graph(), op, other, mode))


def are_comparable(op: Op, other: Op) -> bool:
    """`other` fits, and their values are all that there is to compare."""
    pair = op, other
    return fits(op, other) and all(map(has_value, pair)) and not any(map(_beyond_value, pair))


def written_out(
    graph: Graph, op: Op, other: Op, mode: Mode | None = None
) -> Iterator[tuple[list[Node], list[Node]]]:
    """The nodes of each, at every size that both have: in this mode, or else in all."""
    for signature in sorted({*signatures(op)} & {*signatures(other)}):
        matters = consulted(op, signature) | consulted(other, signature)
        for each in [mode] if mode else modes.every(matters):
            lowering = _AsOne(graph, each, op, other)
            yield [*lowering.nodes(op, signature)], [*lowering.nodes(other, signature)]


@cache
def are_interchangeable(a: Op, b: Op) -> bool:
    """A backend that knows them by one name serves both, also if they have no value."""
    if a is b:
        return True
    if (a.layer, a.modifiers) != (b.layer, b.modifiers) and not (
        a.ir.is_builtin and b.ir.is_builtin
    ):
        return False
    if (a.kind, a.sources, a.result, a.attributes) != (b.kind, b.sources, b.result, b.attributes):
        return False
    # The same text can mean two things, where it calls opcodes that each file declares anew.
    if a.text == b.text:
        return all(map(are_interchangeable, _callees(a), _callees(b))) or means(a, b)
    return means(a, b)


class _AsOne(Instructions):
    """If the two opcodes are approximate, they would be one instruction with one error."""

    def __init__(self, graph: Graph, mode: Mode, op: Op, other: Op) -> None:
        super().__init__(graph, mode)
        self._op, self._other = op, other

    def function_of(self, op: Op) -> str:
        return super().function_of(self._other if op is self._op else op)

    def nodes(self, op: Op, signature: Signature) -> Iterator[Node]:
        operands = _inputs(self, op, signature)
        for modifiers in modifier_settings(self._op):
            for lane in self.apply(op, operands, signature[-1], modifiers):
                yield from lane.nodes


def _usual_signatures(op: Op) -> list[Signature]:
    """An opcode's open types admit one bit, which a rule reaches only if the host allows it."""
    types = (*op.sources, op.result)
    return [
        signature
        for signature in signatures(op)
        if op.kind != "op" or all(t.bits or n > 1 for t, n in zip(types, signature, strict=True))
    ]


def _inputs(lowering: Lowering, op: Op, signature: Signature) -> list[Lanes]:
    graph = lowering.graph
    return [
        [lowering.defined(graph.input(f"{i}.{lane}", signature[i])) for lane in range(t.lanes or 1)]
        for i, t in enumerate(op.sources)
    ]


def _beyond_value(op: Op) -> bool:
    """Its layer's clauses or poison say more of it than its nodes do."""
    return bool(op.clauses or op.signatures) or op.ir.has_poison


def _callees(op: Op) -> list[Op]:
    parts = [op.body.term, *(each.term for each in op.clauses if each.term)] if op.body else []
    return [term.op for part in parts for term in walk(part) if isinstance(term, Call)]
