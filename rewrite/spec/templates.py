"""A built-in opcode is written out once, on stand-ins for its operands, and then copied.

Reading a definition takes several times as long as making its nodes.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rewrite.core.graph import Graph, Node, OpenNans, ordered
from rewrite.core.lower import Lanes, Parts, Value
from rewrite.core.modes import Mode
from rewrite.lang.terms import Op
from rewrite.spec.instruction import Instructions

# For each lane of each operand: its size, whether it is a float, and its constant or its name.
Shapes = tuple[tuple[tuple[int, bool, int | str], ...], ...]


class _Template(NamedTuple):
    stand_ins: list[Node]
    nodes: list[Node]  # the others, operands first
    result: Lanes


def copied(
    side: Instructions, op: Op, operands: Sequence[Lanes], bits: int, modifiers: frozenset[str]
) -> Lanes | None:
    """What `Instructions.write_out` gives. None if it would look into an operand."""
    graph, shapes = side.graph, []
    names: dict[Node, str] = {}
    for lanes in operands:
        shape = []
        for node, undefined, parts in lanes:
            if parts or undefined is not graph.false or node.op == "to_bits":
                return None
            name = node.detail if node.op == "const" else names.setdefault(node, f"#{len(names)}")
            shape.append((node.bits, node.is_float, name))
        shapes.append(tuple(shape))
    assert isinstance(graph, OpenNans)
    settings = side.mode, side.halves_stay_undefined, graph.may_signal
    template = _template(op, tuple(shapes), bits, modifiers, *settings)
    # No stand-in is a constant or a cast, so nothing folds that the template has not folded.
    new = dict(zip(template.stand_ins, names, strict=True))
    for node in template.nodes:
        args = tuple([new[arg] for arg in node.args])
        new[node] = graph.intern(node.op, node.bits, node.is_float, args, node.detail)
    return [_mapped(value, new) for value in template.result]


@lru_cache(maxsize=8192)
def _template(
    op: Op,
    shapes: Shapes,
    bits: int,
    modifiers: frozenset[str],
    mode: Mode,
    halves: bool,
    may_signal: bool,
) -> _Template:
    side = Instructions(OpenNans(may_signal), mode)
    side.halves_stay_undefined = halves
    operands = [[side.defined(_operand(side.graph, *lane)) for lane in each] for each in shapes]
    stand_ins = dict.fromkeys(v.node for lanes in operands for v in lanes if v.node.op != "const")
    result = side.write_out(op, operands, bits, modifiers)
    nodes = [node for node in ordered(_nodes(result)) if node not in stand_ins]
    return _Template([*stand_ins], nodes, result)


def _operand(graph: Graph, bits: int, is_float: bool, detail: int | str) -> Node:
    return graph.intern("input" if isinstance(detail, str) else "const", bits, is_float, (), detail)


def _nodes(values: Sequence[Value]) -> list[Node]:
    return [n for v in values for n in (*v.nodes, *(_nodes(v.parts.values) if v.parts else ()))]


def _mapped(value: Value, new: dict[Node, Node]) -> Value:
    node, undefined, parts = value
    parts = parts and Parts(parts.kind, tuple([_mapped(each, new) for each in parts.values]))
    return Value(new[node], new[undefined], parts)
