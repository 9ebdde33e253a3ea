"""Inputs to try: special values, their combinations, and random ones. Always the same."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from rewrite.core.graph import Node
from rewrite.core.primitives import FORMATS
from rewrite.core.vector_float import Array
from rewrite.lang.literals import encode

Inputs = dict[str, Array]

_CORE = 12  # the first this many special values are tried in every combination, if there is room
_CARRY_BITS = frozenset({"bcsel", "iand", "ior", "ixor", "u2u", "ushr", "concat"})


def draw(nodes: Sequence[Node], count: int, constants: Iterable[tuple[int, int]] = ()) -> Inputs:
    """`count` values for each input among `nodes`. `constants` are (bits, value), to aim near."""
    random = np.random.default_rng(0)
    floats = _float_sizes(nodes)
    near: dict[int, list[int]] = {}
    for bits, value in constants:
        near.setdefault(bits, []).extend((value, value + 1, value - 1, -value, ~value))
        near[bits].append(value ^ 1 << (bits - 1))
    inputs: Inputs = {}
    earlier: dict[int, list[Array]] = {}
    wanted = [node for node in nodes if node.op == "input"]
    grid = _CORE ** len(wanted) if _CORE ** min(len(wanted), 9) <= count // 2 else 0
    for position, node in enumerate(wanted):
        bits, size = node.bits, floats.get(node, 0)
        pool = _array([*_specials(bits, size), *near.get(bits, ())], bits)
        kind = random.random(count)
        column = np.where(kind < 0.5, random.choice(pool, count), _tame(random, bits, size, count))
        column = np.where(kind > 0.85, _any(random, bits, count), column)
        if peers := earlier.setdefault(bits, []):  # Equal and opposite operands are special too.
            peer, kind = peers[random.integers(len(peers))], random.random(count)
            opposite = peer ^ np.uint64(1 << (bits - 1)) if size else -peer & _mask(bits)
            column = np.where(kind < 0.08, peer, np.where(kind > 0.94, opposite, column))
        if grid:
            column[:grid] = pool[np.arange(grid) // _CORE**position % _CORE]
        peers.append(column)
        inputs[str(node.detail)] = column
    return inputs


def draw_tame(nodes: Sequence[Node], count: int) -> Inputs:
    """Values of everyday size, on which rounding errors stay small."""
    random = np.random.default_rng(0)
    floats = _float_sizes(nodes)
    wanted = (node for node in nodes if node.op == "input")
    return {str(n.detail): _tame(random, n.bits, floats.get(n, 0), count) for n in wanted}


def _float_sizes(nodes: Sequence[Node]) -> dict[Node, int]:
    """For values whose bits end up in a float, the size of that float."""
    sizes: dict[Node, int] = {}
    for node in reversed(nodes):
        if node.op == "to_float":
            sizes[node.args[0]] = node.bits
        elif node in sizes and node.op in _CARRY_BITS:
            for arg in node.args[:1] if node.op == "ushr" else node.args:
                if arg.bits >= sizes[node]:
                    sizes.setdefault(arg, sizes[node])
    return sizes


@cache
def _specials(bits: int, float_size: int) -> list[int]:
    top = 1 << (bits - 1)
    integers = [0, 1, -1, 2, top, top - 1, 3, -2, bits - 1, bits, 255, top + 1]
    integers += [4, 7, 8, 16, 24, 31, 32, 33, 63, 64, 127, 128, 256, -128, 0x7FFF, 0x8000, 0xFFFF]
    integers += [n - less for n in (1 << 16, 1 << 23, 1 << 24, 1 << 31, 1 << 32) for less in (0, 1)]
    if not float_size:
        return integers
    form = FORMATS[float_size]
    floats = [encode(x, float_size) for x in (0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan)]
    largest, least_normal = form.infinity - 1, 1 << form.fraction
    floats += [1, encode(0.5, float_size), encode(-3.0, float_size), largest, form.one + 1]
    more = [encode(x, float_size) for x in (2.0, 1.5, 2.5, 0.1, 255.0, 65504.0, 2.0**24, 2.0**31)]
    more += [form.one - 1, least_normal, least_normal - 1]
    floats += [*more, *(value | form.sign for value in (*more, *floats[6:]))]
    floats += floats[:7] * 2
    return [sum(value << shift for shift in range(0, bits, float_size)) for value in floats]


def _tame(random: np.random.Generator, bits: int, float_size: int, count: int) -> Array:
    if not float_size:
        return _any(random, bits, count) >> random.integers(bits, size=count, dtype=np.uint64)
    parts = (count, bits // float_size)
    reach = 4 if float_size == 16 else 9
    values = random.choice((-1, 1), parts) * 2 ** random.triangular(-reach, 0, reach, parts)
    packed = values.astype(f"f{float_size // 8}").view(f"u{bits // 8}")
    return np.array(packed[:, 0], np.uint64)


def _any(random: np.random.Generator, bits: int, count: int) -> Array:
    return random.integers(1 << bits, size=count, dtype=np.uint64)


def _mask(bits: int) -> np.uint64:
    return np.uint64((1 << bits) - 1)


def _array(values: list[int], bits: int) -> Array:
    return np.array([value & ((1 << bits) - 1) for value in values], np.uint64)
