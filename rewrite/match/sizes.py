"""Turns the sizings that were proved into tests of one place at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, product, starmap
from math import prod
from typing import NamedTuple

from rewrite.lang.constraints import COMPARE
from rewrite.lang.guards import SizeIn, conjuncts
from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Ref, Sizing, Swizzle, Term, Var, walk
from rewrite.match.checks import Place, Size

# Each choice is an entry of its own. Past both limits, or on a user's layer, where every widening
# would be split, one entry tests several sizes together.
_MOST_CHOICES, _MOST_SPLIT_SIZINGS = 8, 64
_TIGHTEST_FIRST = ("==", "<", ">", "<=", ">=", "!=")


@dataclass(frozen=True)
class SizeChoice:
    """Some of a form's sizings: `rows`, or without any each combination of `allowed`."""

    allowed: Mapping[Place, tuple[int, ...]]
    sizes: tuple[Size, ...]  # for each size class
    rows: tuple[Sizing, ...] = ()  # with a column for each place in `allowed`

    def combinations(self, places: Sequence[Place]) -> list[Sizing]:
        """The sizes that these places can have together."""
        if not self.rows:
            return list(product(*(self.allowed[place] for place in places)))
        columns = [list(self.allowed).index(place) for place in places]
        return sorted({tuple(row[column] for column in columns) for row in self.rows})


class Region(NamedTuple):
    """The rows whose columns have allowed values, and compare as the relations say."""

    allowed: Sequence[tuple[int, ...]]
    relations: Sequence[tuple[int, str, int]] = ()


def size_choices(form: Form, where: Mapping[Term, Place]) -> list[SizeChoice]:
    """Choices that together admit exactly the form's sizings. Usually there is one."""
    limits = [part for part in conjuncts(form.guard) if isinstance(part, SizeIn)]
    sizings = [s for s in form.sizings if all(s[it.size] in it.allowed for it in limits)]
    probes = _probes(form)

    # The pattern may not show a size that only the replacement has. Any proved one will do.
    rows: dict[Sizing, Sizing] = {}
    for sizing in sorted(sizings, key=lambda s: [abs(bits - 32) for bits in s]):
        rows.setdefault(tuple(sizing[term.size] for term in probes), sizing)

    shown = {term.size for term in probes}
    parts = list(_products(sorted(rows), rows, shown))
    is_small = len(parts) <= _MOST_CHOICES or len(form.sizings) <= _MOST_SPLIT_SIZINGS
    is_split = len(parts) <= 1 or (is_small and form.ir.is_builtin)
    if not is_split:
        by_hidden: dict[Sizing, list[Sizing]] = defaultdict(list)
        for row in sorted(rows):
            by_hidden[tuple(b for i, b in enumerate(rows[row]) if i not in shown)].append(row)
        parts = list(by_hidden.values())
    choices = []
    for part in parts:
        allowed = {
            where[term]: tuple(sorted({row[column] for row in part}))
            for column, term in enumerate(probes)
        }
        sizes: list[Size] = list(rows[part[0]])
        for term in reversed(probes):
            if len(allowed[where[term]]) > 1:
                sizes[term.size] = where[term]
        choices.append(SizeChoice(allowed, tuple(sizes), () if is_split else tuple(part)))
    return choices


def describe(rows: Sequence[Sizing]) -> list[Region]:
    """Regions that together hold exactly these rows. A widening, say, needs only one."""
    allowed = [tuple(sorted(set(column))) for column in zip(*rows, strict=True)]
    if prod(map(len, allowed)) == len(rows):
        return [Region(allowed)]
    relations = []
    for i, j in combinations(range(len(allowed)), 2):
        pairs = {(row[i], row[j]) for row in rows}
        holding = (name for name in _TIGHTEST_FIRST if all(starmap(COMPARE[name], pairs)))
        relations += [(i, name, j) for name in islice(holding, 1)]
    admitted: list[Sizing] = [()]
    for column, values in enumerate(allowed):
        tests = [(i, COMPARE[name]) for i, name, j in relations if j == column]
        admitted = [
            (*row, n) for row in admitted for n in values if all(f(row[i], n) for i, f in tests)
        ]
    if len(admitted) == len(rows):
        return [Region(allowed, relations)]
    column = next(i for i, values in enumerate(allowed) if len(values) > 1)
    groups = ([row for row in rows if row[column] == value] for value in allowed[column])
    return [region for group in groups for region in describe(group)]


def _probes(form: Form) -> list[Term]:
    """The terms whose size has to be tested: valid code gives all the others their size.

    Two terms of one size class may both be here, if only the replacement ties their sizes.
    A user's IR may have sizes that its layer leaves out, so there a sole size is tested too.
    """
    leader: dict[object, object] = {}

    def find(item: object) -> object:
        while item in leader:
            item = leader[item]
        return item

    def join(a: object, b: object) -> None:
        if (a := find(a)) != (b := find(b)):
            leader[a] = b

    fixed = object()
    terms = list(walk(form.pattern))
    for term in terms:
        if isinstance(term, Var):
            join(term, term.name)
        elif isinstance(term, Ref):
            join(term, term.call)
        elif isinstance(term, Swizzle):
            join(term.value, term)
        elif isinstance(term, Call):
            types = (term.op.result, *term.op.sources)
            for value, kind in zip((term, *term.args), types, strict=True):
                if not kind.bits:
                    join(value, (term, kind.group))
                elif form.ir.is_builtin or kind.enumeration:
                    join(value, fixed)
    first: dict[object, Term] = {}
    for term in terms:
        first.setdefault(find(term), term)
    first.pop(find(fixed), None)
    return list(first.values())


def _products(
    rows: list[Sizing], sizings: Mapping[Sizing, Sizing], shown: set[int]
) -> Iterator[list[Sizing]]:
    """Splits rows until, in each part, every column is free of the others and of hidden sizes."""
    if not rows:
        return
    hidden = {r: tuple(b for i, b in enumerate(sizings[r]) if i not in shown) for r in rows}
    for column in range(len(rows[0]) if len(rows) > 1 else 0):
        rest: dict[int, set[Sizing]] = defaultdict(set)
        for row in rows:
            rest[row[column]].add(row[:column] + row[column + 1 :] + hidden[row])
        parts: dict[frozenset[Sizing], list[Sizing]] = defaultdict(list)
        for row in rows:
            parts[frozenset(rest[row[column]])].append(row)
        if len(parts) > 1:
            for part in parts.values():
                yield from _products(part, sizings, shown)
            return
    yield rows
