"""Enumerates expressions bottom up, as arrays. Of those with one fingerprint, the cheapest stays.

A fingerprint is an expression's values on some rows of inputs. Expressions are grouped in tiers,
and the caller says which tiers to combine.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rewrite.core.table import named
from rewrite.core.vector_float import Array
from rewrite.discover.expression import Expr, Sort, apply
from rewrite.discover.harvest import is_select
from rewrite.spec.equivalence import signatures

Indices = NDArray[np.intp]

_MOST_COMBINED = 30_000  # for one opcode and one choice of tiers
_MIXERS = np.random.default_rng(0).integers(0, 1 << 63, 1024, np.uint64) * np.uint64(2) + 1
_NONE: Indices = np.zeros(0, np.intp)
_UNDEFINED = np.uint64(0x5A5A5A5A5A5A5A5A)


class Signature(NamedTuple):
    op: str
    sources: tuple[Sort, ...]
    result: Sort

    @staticmethod
    def of(call: Expr) -> Signature:
        return Signature(call.op, tuple(arg.sort for arg in call.args), call.sort)


@cache
def signatures_among(name: str, sorts: frozenset[Sort]) -> list[Signature]:
    op, found = named(name), []
    kinds = (*op.sources, op.result)
    for sizes, moves_floats in product(signatures(op), (False, True)[: 1 + is_select(op)]):
        row = [
            (bits, kind.base == "float" or (moves_floats and kind.base != "bool"))
            for bits, kind in zip(sizes, kinds, strict=True)
        ]
        odd = any((n == 1) != (kind.base == "bool") for n, kind in zip(sizes, kinds, strict=True))
        is_copy = "convert" in op.attributes and row[0] == row[1]
        if sorts.issuperset(row) and not is_copy and not (odd and "boolean" not in op.attributes):
            found.append(Signature(name, tuple(row[:-1]), row[-1]))
    return found


class Batch(NamedTuple):
    """One opcode on many choices of operands."""

    signature: Signature
    operands: NDArray[np.intp]  # a row of indices for each operand
    prices: Indices
    reads: Indices  # a bit for each variable that it is computed from

    def only(self, chosen: Indices | NDArray[np.bool_] | slice) -> Batch:
        rest = self.operands[:, chosen], self.prices[chosen], self.reads[chosen]
        return Batch(self.signature, *rest)


class _Table:
    """The expressions of one sort."""

    def __init__(self) -> None:
        self.values: Array = np.zeros((0, 0), np.uint64)
        self.prices: Indices = np.zeros(0, np.intp)
        self.reads: Indices = np.zeros(0, np.intp)
        self.recipes: list[Expr | tuple[Signature, list[int]]] = []
        self.tiers: dict[int, Indices] = {}
        self.prints: set[int] = set()


class Bank:
    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.tables: dict[Sort, _Table] = defaultdict(_Table)

    def add(self, tier: int, given: Sequence[tuple[Expr, Array, int, int]]) -> None:
        """Each is an expression, its values, its price and what it reads."""
        for sort in dict.fromkeys(each[0].sort for each in given):
            exprs, columns, prices, reads = zip(*(g for g in given if g[0].sort == sort))  # noqa: B905
            values = np.empty((len(exprs), self.rows), np.uint64)
            for row, column in enumerate(columns):
                values[row] = column
            fresh = self._fresh(sort, values, np.array(prices))
            recipes = [exprs[i] for i in fresh]
            self._store(sort, tier, values[fresh], np.array([prices, reads])[:, fresh], recipes)

    def keep(self, tier: int, batches: Iterable[Batch]) -> None:
        by_sort: dict[Sort, list[Batch]] = defaultdict(list)
        for batch in batches:
            by_sort[batch.signature.result] += [batch] * bool(len(batch.prices))
        for sort, group in by_sort.items():
            if not group:
                continue
            values = np.concatenate([self.values(batch, slice(None)) for batch in group])
            figures = np.concatenate([(batch.prices, batch.reads) for batch in group], axis=1)
            recipes = [(b.signature, row) for b in group for row in b.operands.T.tolist()]
            fresh = self._fresh(sort, values, figures[0])
            self._store(sort, tier, values[fresh], figures[:, fresh], [recipes[i] for i in fresh])

    def _fresh(self, sort: Sort, values: Array, prices: Indices) -> list[int]:
        mixed = (values ^ values >> np.uint64(29)) * _MIXERS[: self.rows]
        prints = (mixed ^ mixed >> np.uint64(32)).sum(axis=1).tolist()
        seen, fresh = self.tables[sort].prints, []
        for index in np.argsort(prices, kind="stable").tolist():
            if prints[index] not in seen:
                seen.add(prints[index])
                fresh.append(index)
        return fresh

    def _store(
        self,
        sort: Sort,
        tier: int,
        values: Array,
        figures: Indices,
        recipes: Sequence[Expr | tuple[Signature, list[int]]],
    ) -> None:
        table = self.tables[sort]
        new = np.arange(len(recipes)) + len(table.recipes)
        table.values = np.concatenate([table.values.reshape(-1, self.rows), values])
        table.prices = np.concatenate([table.prices, figures[0]])
        table.reads = np.concatenate([table.reads, figures[1]])
        table.recipes += recipes
        table.tiers[tier] = np.concatenate([table.tiers.get(tier, new[:0]), new])

    def combine(
        self,
        signature: Signature,
        choices: Collection[tuple[int, ...]],
        price: int,
        limit: int,
        needed: int = 0,
    ) -> Batch:
        """The operands of each choice of tiers that stay below `limit` and read all of `needed`."""
        tables = [self.tables[sort] for sort in signature.sources]
        swaps = named(signature.op).commutative and len({*signature.sources[:2]}) == 1
        parts = [np.zeros((len(tables) + 2, 0), np.intp)]
        for tiers in choices:
            pools = [
                table.tiers.get(tier, _NONE) for table, tier in zip(tables, tiers, strict=True)
            ]
            if not 0 < prod(map(len, pools)) <= _MOST_COMBINED or (swaps and tiers[0] > tiers[1]):
                continue
            # A tier is sorted by price.
            if (
                price + sum(int(t.prices[p[0]]) for t, p in zip(tables, pools, strict=True))
                >= limit
            ):
                continue
            grids = np.ix_(*pools)
            prices, reads = np.array(price), np.array(0)
            for table, grid in zip(tables, grids, strict=True):
                prices, reads = prices + table.prices[grid], reads | table.reads[grid]
            fits = (prices < limit) & (reads & needed == needed) & (reads != 0)
            if swaps and tiers[0] == tiers[1]:
                fits &= grids[0] <= grids[1]
            picks = np.nonzero(fits)
            chosen = [pool[pick] for pool, pick in zip(pools, picks, strict=True)]
            parts.append(np.array([*chosen, prices[picks], reads[picks]]))
        joined = np.concatenate(parts, axis=1)
        return Batch(signature, joined[:-2], joined[-2], joined[-1])

    def values(self, batch: Batch, rows: slice) -> Array:
        op, sources, (bits, _) = batch.signature
        pairs = zip(sources, batch.operands, strict=True)
        args = [self.tables[sort].values[:, rows][chosen] for sort, chosen in pairs]
        result, undefined = apply(op, bits, [n for n, _ in sources], [a.ravel() for a in args])
        junk = _UNDEFINED & np.uint64((1 << bits) - 1)
        return np.where(undefined, junk, result).reshape(args[0].shape)

    def expression(self, sort: Sort, index: int) -> Expr:
        recipe = self.tables[sort].recipes[index]
        return recipe if isinstance(recipe, Expr) else self._call(*recipe)

    def expressions(self, batch: Batch) -> Iterator[Expr]:
        return (self._call(batch.signature, row) for row in batch.operands.T.tolist())

    def _call(self, signature: Signature, operands: list[int]) -> Expr:
        args = tuple(map(self.expression, signature.sources, operands))
        return Expr(signature.op, *signature.result, args)


@cache
def tier_choices(arity: int, usual: tuple[int, ...], *others: int) -> tuple[tuple[int, ...], ...]:
    """Each way to give one operand to each of `others`, and the rest to `usual` tiers."""
    every = product(sorted({*usual, *others}), repeat=arity)
    return tuple(row for row in every if sorted(t for t in row if t not in usual) == sorted(others))
