"""Special and random operands for an opcode."""

import itertools
import math
from functools import cache

import numpy as np

from rewrite.lang.literals import encode

FLOATS = {16: np.float16, 32: np.float32, 64: np.float64}
UNSIGNED = {1: np.uint8, 8: np.uint8, 16: np.uint16, 32: np.uint32, 64: np.uint64}


def as_floats(values, bits):
    return values.astype(UNSIGNED[bits]).view(FLOATS[bits]).astype(np.float64)


def as_bits(floats, bits):
    return floats.astype(FLOATS[bits]).view(UNSIGNED[bits]).astype(np.uint64)


def sizes_of(op):
    """Each size that the opcode's unsized types can have together."""
    free = [t.sizes for t in (*op.sources, op.result) if not t.bits]
    if not free:
        return [32]
    return sorted(frozenset.intersection(*free))


@cache
def _special_floats(bits, few):
    infinity = encode(math.inf, bits)
    least_normal = infinity & -infinity
    values = [0, 1, least_normal, encode(1.0, bits), infinity - 1, infinity, infinity + 1]
    if not few:
        limits = [0.5, 1.0, 1.5, 2.5, 448.0, 464.0, 57344.0, 61440.0, 65504.0, 65520.0]
        limits += [2.0**n for n in (-25, -24, -17, -14, -10, -6, 1, 7, 8, 15, 16, 31, 32, 63, 64)]
        edges = [least_normal, *(encode(limit, bits) for limit in limits)]
        values += [max(edge + step, 0) for edge in edges for step in (-1, 0, 1)]
    return np.array([v | sign << (bits - 1) for v in values for sign in (0, 1)], np.uint64)


@cache
def _special_ints(bits, few):
    half = 1 << (bits - 1)
    values = [0, 1, 2, bits - 1, bits, half - 1, half, half | half >> bits // 2, -2, -1]
    if not few:
        values += [s * (1 << n) + d for n in range(bits) for s in (1, -1) for d in (-1, 0, 1)]
    return np.array([value % (1 << bits) for value in values], np.uint64)


def _special(base, bits, few=False):
    if base == "bool":
        return np.array([0, (1 << bits) - 1], np.uint64)
    return _special_floats(bits, few) if base == "float" else _special_ints(bits, few)


def _random(rng, base, bits, styles):
    """One value for each style. Values of one style are alike, so that they interact."""
    count = len(styles)
    special = rng.choice(_special(base, bits), count)
    if base == "bool":
        return special
    noise = rng.integers(0, 1 << bits, count, dtype=np.uint64)
    if base == "float":
        whole = as_bits(rng.integers(-4, 5, count), bits)
        # Short fractions fall on the ties of narrower formats.
        short = as_bits(rng.integers(-4096, 4096, count) * 2.0 ** rng.integers(-30, 4, count), bits)
        kinds = [whole, as_bits(rng.normal(size=count), bits), short]
    else:
        small = [rng.integers(0, top, count, dtype=np.uint64) for top in (4, bits + 2)]
        # Some integers hold floats.
        kinds = [*small, _random(rng, "float", bits, styles // 5) if bits >= 16 else noise]
    return np.choose(styles % 5, [*kinds, special, noise]) & np.uint64((1 << bits) - 1)


def operands_for(op, size, count, seed=0):
    """For each operand, a list of lanes: every mix of a few special values, then random ones."""
    rng = np.random.default_rng(seed)
    lanes = [(t.base, t.bits or size) for t in op.sources for _ in range(t.lanes or 1)]
    common, alike = rng.integers(0, 25, count), rng.random(count) < 0.5
    rows = [
        _random(rng, *lane, np.where(alike, common, rng.integers(0, 25, count))) for lane in lanes
    ]
    width = op.sources[0].lanes or 1
    if op.sources[1:2] == op.sources[:1]:  # Equal and nearly equal operands.
        for i in range(width):
            same = (np.arange(count) % 8 == 0) & (rng.random(count) < 0.9)
            rows[width + i] = np.where(same, rows[i], rows[width + i])
    if len(lanes) <= 3:
        specials = [_special(*lane, few=len(lanes) > 1) for lane in lanes]
        grid = np.array(list(itertools.product(*specials)), np.uint64).T
        rows = [np.concatenate(pair) for pair in zip(grid, rows, strict=True)]
    remaining = iter(rows)
    return [[next(remaining) for _ in range(t.lanes or 1)] for t in op.sources]
