"""Terms over a pattern's constants: to offer to the search, and to explain what it found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from rewrite.core.vector_float import Array
from rewrite.discover.bank import Bank, Batch, signatures_among, tier_choices
from rewrite.discover.expression import Expr, Sort, literal
from rewrite.discover.samples import Likeness
from rewrite.lang.literals import encode

# Of the rule language's own prelude. A matcher folds them, so they need be no instructions.
_USUAL = (
    "iadd isub imul ishl ushr iand ior inot ineg find_lsb bit_count u2u fadd fsub fmul fneg frcp"
)
_RARER = "ixor ishr udiv umin umax imin imax i2i fdiv fmin fmax fabs fsqrt fexp2 flog2 fsat"
_CONVERSIONS = "i2f u2f f2f f2i f2u"
_ATOMS, _ONE_STEP = 0, 1
_NO_LIMIT = 1 << 20
_EXPLANATIONS = 10


def simple(sort: Sort) -> list[Expr]:
    bits, is_float = sort
    return [literal(encode(float(n) if is_float else n, bits), sort) for n in (0, 1, -1)]


class Terms:
    """Terms of up to two operations, with their values for some choices of the constants."""

    def __init__(self, values: dict[Expr, Array], sorts: set[Sort], is_thorough: bool) -> None:
        self._sorts = frozenset(sort for sort in sorts if sort[0] > 1)
        self._names = (f"{_USUAL} {_RARER} {_CONVERSIONS}" if is_thorough else _USUAL).split()
        self.bank = Bank(max(map(len, values.values()), default=1))
        fixed = [each for sort in sorted(self._sorts) for each in simple(sort)]
        atoms = [(atom, column, 0 if len(column) > 1 else 1, 1) for atom, column in values.items()]
        atoms += [(atom, np.array([atom.value], np.uint64), 1, 0) for atom in fixed]
        self.bank.add(_ATOMS, atoms)
        self.bank.keep(_ONE_STEP, list(self._batches()))

    def _batches(self, *deeper: int) -> Iterator[Batch]:
        for name in self._names:
            for signature in signatures_among(name, self._sorts):
                choices = tier_choices(len(signature.sources), (_ATOMS,), *deeper)
                yield self.bank.combine(signature, choices, 2, _NO_LIMIT)

    def equal_to(self, constant: Expr, alike: Likeness) -> list[Expr]:
        """The simplest terms that give the constant on the first row, and differ on the others."""
        bank, target = self.bank, np.array([constant.value], np.uint64)
        table = bank.tables[constant.sort]
        if not table.recipes:
            return []
        batches = (b for b in self._batches(_ONE_STEP) if b.signature.result == constant.sort)
        hits = [
            batch.only(alike(bank.values(batch, slice(1))[:, 0], target))
            for batch in batches
            if len(batch.prices)
        ]
        bank.keep(_ONE_STEP + 1, (hit.only(np.argsort(hit.prices)[:50]) for hit in hits))
        varies = (table.values != table.values[:, :1]).any(axis=1)
        found = np.flatnonzero(alike(table.values[:, 0], target) & varies)
        order = found[np.argsort(table.prices[found], kind="stable")].tolist()
        return [bank.expression(constant.sort, index) for index in islice(order, _EXPLANATIONS)]


def derived(constants: Sequence[Expr], sorts: set[Sort]) -> list[Expr]:
    """The values of one operation on the constants, as literals."""
    values = {each: np.array([each.value], np.uint64) for each in constants if each.bits > 1}
    tables = Terms(values, sorts, is_thorough=False).bank.tables if values else {}
    return [
        literal(value, sort)
        for sort, table in tables.items()
        if _ONE_STEP in table.tiers
        for value in table.values[table.tiers[_ONE_STEP], 0].tolist()
    ]
