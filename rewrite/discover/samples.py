"""Inputs for fingerprints, and when two values count as the same.

Floats are ordinary numbers, and a zero's sign is ignored. Whether special values matter is for
the prover to say, which knows the licences.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewrite.core.evaluate import run_op
from rewrite.core.vector_float import Array, doubles, nearest
from rewrite.discover.expression import Expr, Sort, nodes
from rewrite.discover.language import Language
from rewrite.lang.guards import RELAXATIONS
from rewrite.lang.terms import Op

Rows = NDArray[np.bool_]

_U = np.uint64
_TOLERANCE = {16: 2e-2, 32: 2e-4, 64: 1e-10}
_POOL = 4096


@lru_cache(maxsize=256)
def dice(seed: int, count: int, sides: int) -> NDArray[np.intp]:
    return np.random.default_rng([seed, count, sides]).integers(0, sides, count)


@cache
def pool(sort: Sort) -> Array:
    (bits, is_float), random = sort, np.random.default_rng(sort)
    n = _POOL // 8
    if is_float:
        kinds: list[Any] = [
            random.uniform(-2, 2, 3 * n),
            random.uniform(0, 1, n),
            random.normal(0, 20, n),
        ]
        kinds += [random.uniform(0, 8, n), random.integers(-4, 9, n) / 2, random.integers(-1, 2, n)]
        return nearest(np.concatenate(kinds), bits)
    anything = random.integers(0, 1 << 64, 4 * n, _U)
    powers = _U(1) << random.integers(0, bits, n, _U)
    small = [random.integers(low, high, n).astype(_U) for low, high in ((-2, 3), (0, 70))]
    anything[:n] >>= random.integers(64 - bits, 64, n, _U)
    kinds = [anything, powers, powers - _U(1), *small]
    return np.concatenate(kinds).astype(_U) & _U((1 << bits) - 1)


def sample(
    variables: Sequence[Expr], constants: dict[Expr, Array], count: int, language: Language
) -> dict[Expr, Array]:
    """Some rows are near the constants or the other variables. All meet the facts."""
    values = dict(constants)
    for index, variable in enumerate(variables):
        admitted = _admitted(variable.sort, variable.flags, language)
        column = plain = admitted[dice(index, count, _POOL) % len(admitted)]
        near = [each for node, each in values.items() if node.sort == variable.sort]
        if near and variable.bits > 1:
            stack = np.stack([np.broadcast_to(each, count) for each in near])
            first, second = (
                stack[dice(seed + index, count, len(near)), np.arange(count)] for seed in (100, 200)
            )
            related = _related(variable.sort, first, second, plain)
            way = dice(300 + index, count, 3 * len(related))
            column = np.select([way == i for i in range(len(related))], related, plain)
            column = np.where(_meets(column, variable, language), column, plain)
        values[variable] = column
    return values


def _related(sort: Sort, a: Array, b: Array, plain: Array) -> list[Array]:
    bits, is_float = sort
    if is_float:
        with np.errstate(all="ignore"):
            x, scale = doubles(a, bits), doubles(plain, bits)
            return [a, *(nearest(y, bits) for y in (x * scale, x + scale, scale / x))]
    return [each & _U((1 << bits) - 1) for each in (a, a, a + _U(1), a - _U(1), a - b, a * plain)]


@lru_cache(maxsize=1024)
def _admitted(sort: Sort, facts: tuple[str, ...], language: Language) -> Array:
    values = pool(sort)
    for constant in (int(n) for fact in facts for n in fact.split()[1:]):
        values = values & _U(constant)
    admitted = values[_meets(values, Expr("", *sort, flags=facts), language)]
    return admitted if len(admitted) else values


def _meets(values: Array, variable: Expr, language: Language) -> Rows:
    held = np.ones(len(values), bool)
    for name, *constants in map(str.split, variable.flags):
        args = [[values], *([np.array([int(n)], _U)] for n in constants)]
        held &= run_op(language.facts[name], args, [variable.bits] * len(args), 1)[0][0] != 0
    return held


def ordinary(root: Expr, values: dict[Expr, Array], undefined: Array) -> Rows:
    """The rows on which every step has a value, and every computed float is finite."""
    rows: Rows = np.broadcast_to(undefined == 0, len(values[root]))
    for node in nodes(root):
        if node.is_float and node.args:
            with np.errstate(all="ignore"):
                rows = rows & np.isfinite(doubles(values[node], node.bits))
    return rows


class Likeness:
    """Compares values with those of a pattern's root, as closely as its flags demand."""

    def __init__(self, pattern: Expr, language: Language) -> None:
        self._bits, self._is_float = pattern.sort
        self.is_loose = any(name in node.flags for node in nodes(pattern) for name in RELAXATIONS)
        uses = [language.facts[name] for name in pattern.flags if name in language.facts]
        self._view: Op | None = uses[0] if uses and not pattern.is_float else None

    def __call__(self, values: Array, target: Array) -> Rows:
        if self._view:
            values, target = self._viewed(values, self._view), self._viewed(target, self._view)
        if not self._is_float:
            return np.asarray(values == target)
        with np.errstate(all="ignore"):
            x, y = doubles(values, self._bits), doubles(target, self._bits)
            return np.abs(x - y) <= np.abs(y) * (_TOLERANCE[self._bits] * self.is_loose)

    def _viewed(self, values: Array, view: Op) -> Array:
        seen = run_op(view, [[values.ravel()]], [self._bits], view.result.bits or self._bits)
        return seen[0][0].reshape(values.shape)

    def mostly(self, values: Array, target: Array, rows: Rows) -> bool:
        """Where roundings are free, cancellation may spoil a few rows."""
        wrong = np.count_nonzero(rows & ~self(values, target))
        return bool(wrong <= np.count_nonzero(rows) // 64 * self.is_loose)
