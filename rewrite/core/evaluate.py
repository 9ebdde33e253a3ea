"""Running opcodes and graphs on concrete values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from rewrite.core import scalar, vector
from rewrite.core.graph import Graph, Node, ordered
from rewrite.core.lower import GENERATION, Lanes, Lowering
from rewrite.core.modes import IEEE, Mode
from rewrite.core.vector_float import Array
from rewrite.lang.terms import Op

DEFAULT_GENERATION = 103


def run_op(
    op: Op,
    operands: Sequence[Sequence[Array]],
    operand_bits: Sequence[int],
    bits: int,
    mode: Mode = IEEE,
    modifiers: frozenset[str] = frozenset(),
    gfx: int = DEFAULT_GENERATION,
) -> list[tuple[Array, Array]]:
    """For each lane of the result, its bits and where it is undefined (0 or 1).

    Each operand is a list of lanes. Raises `NoMeaning` for an opaque opcode.
    """
    shape = tuple(zip(operand_bits, map(len, operands), strict=True))
    lanes, nodes, open_inputs = _lowered(op, shape, bits, mode, modifiers)
    inputs = {f"{i}.{j}": lane for i, each in enumerate(operands) for j, lane in enumerate(each)}
    size = max((len(lane) for lane in inputs.values()), default=1)
    inputs |= {name: np.array([_default(name, gfx)], np.uint64) for name in open_inputs}
    values = vector.run_ordered(nodes, inputs, {})

    def full(node: Node) -> Array:
        return values[node] if len(values[node]) == size else np.repeat(values[node], size)

    return [(full(lane.node), full(lane.undefined)) for lane in lanes]


def fold_op(
    op: Op,
    operands: Sequence[Sequence[int]],
    operand_bits: Sequence[int],
    bits: int,
    mode: Mode = IEEE,
    modifiers: frozenset[str] = frozenset(),
    gfx: int = DEFAULT_GENERATION,
) -> list[int | None]:
    """`run_op` on single values. An undefined lane is None."""
    shape = tuple(zip(operand_bits, map(len, operands), strict=True))
    lanes, nodes, open_inputs = _lowered(op, shape, bits, mode, modifiers)
    inputs = {f"{i}.{j}": lane for i, each in enumerate(operands) for j, lane in enumerate(each)}
    values = _run_scalar(nodes, inputs | {name: _default(name, gfx) for name in open_inputs})
    return [None if values[lane.undefined] else values[lane.node] for lane in lanes]


def run_scalar(roots: Iterable[Node], inputs: Mapping[str, int]) -> dict[Node, int]:
    """The value of every node that the roots need. An input that is not given is 0."""
    return _run_scalar(_ordered(*roots), inputs)


@lru_cache(maxsize=8)  # Shrinking tries many points on the same few goals.
def _ordered(*roots: Node) -> list[Node]:
    return ordered(roots)


def _run_scalar(nodes: Sequence[Node], inputs: Mapping[str, int]) -> dict[Node, int]:
    values: dict[Node, int] = {}
    for node in nodes:
        if node.args:
            args = tuple([values[arg] for arg in node.args])
            values[node] = scalar.remembered(
                node.op, node.bits, node.args[0].bits, args, node.detail
            )
        else:
            values[node] = node.value if node.op == "const" else inputs.get(str(node.detail), 0)
    return values


def _default(name: str, gfx: int) -> int:
    return gfx if name == GENERATION else 0


@lru_cache(maxsize=8192)
def _lowered(
    op: Op, shape: tuple[tuple[int, int], ...], bits: int, mode: Mode, modifiers: frozenset[str]
) -> tuple[Lanes, list[Node], list[str]]:
    graph = Graph()
    lowering = Lowering(graph, mode)
    operands = [
        [lowering.defined(graph.input(f"{i}.{j}", size)) for j in range(count)]
        for i, (size, count) in enumerate(shape)
    ]
    lanes = lowering.apply(op, operands, bits, modifiers)
    lanes = [lane._replace(node=graph.to_bits(lane.node)) for lane in lanes]
    nodes = ordered(node for lane in lanes for node in lane.nodes)
    names = [str(node.detail) for node in nodes if node.op == "input"]
    return lanes, nodes, [name for name in names if not name[0].isdigit()]
