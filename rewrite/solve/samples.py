"""Inputs to try. Sampling finds counterexamples; only trying every input proves."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from rewrite.core import vector
from rewrite.core.graph import Node
from rewrite.core.primitives import FORMATS
from rewrite.core.vector_float import Array, nearest
from rewrite.core.vector_wide import MACHINE_BITS, element_type
from rewrite.lang.literals import encode

Point = dict[str, int]

_U = np.uint64
# The simplest first: a counterexample is made readable by trying these in order.
PLAIN_FLOATS = (
    0.0,
    1.0,
    -1.0,
    2.0,
    0.5,
    -2.0,
    3.0,
    -0.5,
    4.0,
    1.5,
    -3.0,
    0.25,
    5.0,
    10.0,
    0.1,
    100.0,
)
_ODD_FLOATS = (-0.0, math.inf, -math.inf, math.nan)
_PLAIN_INTEGERS = (0, 1, -1, 2, 3, 4, -2, 5, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 255, 256)
_PACKED_LANES = (b"\x80\x00", b"\x7f\xff", b"\x80", b"\x7f")
_CHUNK_BITS = 14  # so that the arrays stay in the processor's cache


@cache
def simple_values(bits: int, is_float: bool) -> tuple[int, ...]:
    if is_float:
        form = FORMATS[bits]
        normal = 1 << form.fraction
        edges = [1, normal - 1, normal, form.infinity - 1, form.one + 1, form.one - 1]
        values = [encode(x, bits) for x in (*PLAIN_FLOATS, *_ODD_FLOATS)]
        values += edges + [edge | form.sign for edge in edges]
    else:
        top = 1 << (bits - 1)
        places = [n for n in (7, 15, 16, 24, 31, 32, 64) if n < bits]
        powers = [(1 << n) - less for n in places for less in (0, 1)]
        packed = [int.from_bytes(each * (8 // len(each))) for each in _PACKED_LANES]
        values = [*_PLAIN_INTEGERS, top, top - 1, *powers, top + 1, *packed, bits - 1, bits]
    return tuple(dict.fromkeys(value & ((1 << bits) - 1) for value in values))


@cache
def _column(bits: int, is_float: bool, position: int, count: int) -> Array:
    """Samples for one input, seeded by its position, so that no verdict depends on other rules."""
    random = np.random.default_rng([bits, is_float, position, count])

    def below(limit: int) -> Array:
        return random.integers(0, limit, count, dtype=_U).astype(element_type(bits), copy=False)

    def uniform() -> Array:
        low = below(1 << 64)
        return low if bits <= MACHINE_BITS else np.asarray(below(1 << 64) << 64 | low, object)

    simple = vector.array(simple_values(bits, is_float), bits)
    kinds = [random.choice(simple, count), random.choice(simple, count), uniform()]
    if is_float:
        with np.errstate(all="ignore"):
            kinds.append(
                random.choice(np.array([encode(x, bits) for x in (0.0, *_ODD_FLOATS)], _U), count)
            )
            kinds.append(nearest(random.normal(0, 3, count), bits))
            kinds.append(nearest(random.normal(0, 1, count), bits))
            kinds.append(
                nearest(random.normal(0, 1, count) * 2.0 ** random.integers(-30, 70, count), bits)
            )
    else:
        power = vector.array([1], bits) << below(bits)
        kinds += [power, power - 1, -power, below(2 * bits + 2)]
        kinds.append(uniform() >> below(64 if bits <= MACHINE_BITS else 128))
    column: Array = np.choose(random.integers(0, len(kinds), count), kinds)
    return column & vector.array([(1 << bits) - 1], bits)


@cache
def _places(position: int, count: int) -> Array:
    return np.random.default_rng([position, count]).permutation(count).astype(_U)


def columns(nodes: Sequence[Node], count: int) -> dict[str, Array]:
    """Special and random inputs. Some copy another input, or sit beside a constant of the rule."""
    floats = {node.args[0] for node in nodes if node.op == "to_float"}
    constants: dict[int, list[int]] = {}
    for node in nodes:
        if node.op == "const" and node.bits > 1:
            constants.setdefault(node.bits, []).append(node.value)
    made: dict[str, Array] = {}
    latest: dict[int, Array] = {}
    share = count // 16
    for position, node in enumerate(n for n in nodes if n.op == "input"):
        bits, is_float, mask = node.bits, node in floats, (1 << node.bits) - 1
        column = _column(bits, is_float, position % 64, count).copy()
        places = _places(position % 64, count)
        if bits in constants:
            near = vector.array([c + d & mask for c in constants[bits] for d in (0, 1, -1)], bits)
            column[places[: 2 * share]] = near[places[-2 * share :] % _U(len(near))]
        if bits in latest:
            same, opposite = places[2 * share : 3 * share], places[3 * share : 4 * share]
            other = latest[bits]
            column[same] = other[same]
            column[opposite] = other[opposite] ^ (1 << bits - 1 if is_float else mask)
        made[str(node.detail)] = latest[bits] = column
    return made


def points_where(nodes: Sequence[Node], inputs: dict[str, Array]) -> Iterator[Point]:
    """The inputs on which the last of the ordered nodes is true."""
    hits = vector.run_last(nodes, inputs, {})
    for index in np.flatnonzero(hits):
        yield {name: int(column[index % len(column)]) for name, column in inputs.items()}


def sample(nodes: Sequence[Node], count: int) -> Iterator[Point]:
    return points_where(nodes, columns(nodes, count))


def try_all(nodes: Sequence[Node], masks: dict[Node, int]) -> Point | None:
    """The first input on which the last node is true, out of all that differ within the masks."""
    return next((p for chunk in every_input(masks) for p in points_where(nodes, chunk)), None)


def every_input(masks: dict[Node, int]) -> Iterator[dict[str, Array]]:
    total = sum(mask.bit_count() for mask in masks.values())
    counter = np.arange(1 << min(total, _CHUNK_BITS), dtype=_U)
    for start in range(0, 1 << total, len(counter)):
        rest, chunk = counter + _U(start), {}
        for node, mask in masks.items():
            column = vector.array([0], node.bits)
            while mask:
                lowest = mask & -mask
                run = mask & ~(mask + lowest)
                moved = rest.astype(column.dtype, copy=False) * lowest
                column = np.bitwise_or(column, moved & run)
                rest, mask = rest >> _U(run.bit_count()), mask ^ run
            chunk[str(node.detail)] = column
        yield chunk


def ordinary_points(nodes: Sequence[Node], count: int) -> Iterator[Point]:
    """Like `columns`, but floats are of a modest size, as suits a claim about the reals."""
    made = columns(nodes, count)
    for position, node in enumerate(n for n in nodes if n.op == "to_float"):
        if node.args[0].op == "input":
            made[str(node.args[0].detail)] = _ordinary_column(node.bits, position % 64, count)
    for index in range(count):
        yield {name: int(column[index]) for name, column in made.items()}


@cache
def _ordinary_column(bits: int, position: int, count: int) -> Array:
    random = np.random.default_rng([bits, position, count])
    kinds = [random.choice(PLAIN_FLOATS, count), np.round(random.normal(0, 3, count) * 16) / 16]
    return nearest(np.choose(random.integers(0, 2, count), kinds), bits)
