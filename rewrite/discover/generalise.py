"""Turns the literals of a draft into `#c`, under the weakest guard that samples can find.

The draft is tried with many choices of its constants. A guard must admit the shader's own choice,
none on which the draft fails, and as many of the others as it can.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, count, islice, permutations, product

import numpy as np

from rewrite.core.vector_float import Array
from rewrite.discover import constants
from rewrite.discover.expression import (
    LITERAL,
    SYMBOL,
    VARIABLE,
    Draft,
    Expr,
    calls,
    evaluate,
    literal,
    nodes,
    of_kind,
    substituted,
)
from rewrite.discover.language import Language
from rewrite.discover.samples import Likeness, Rows, dice, ordinary, pool, sample

_CHOICES = 320  # of the constants. The first is the shader's.
_ROWS = 24  # of the variables, for each
_MOST_SYMBOLS = 4
_MOST_COMBINATIONS = 40
_MOST_TRIED = 8
_KEPT = 2
_VARIETY = 4  # A symbol that can take fewer values is better left a literal.


def generalisations(draft: Draft, language: Language) -> list[Draft]:
    """The most general first. The last has the literals that the shader has."""
    found, left = [], _KEPT
    for symbolic, meanings in islice(_symbolic(draft), _MOST_TRIED):
        if left and (general := _Trial(symbolic, meanings, language).best()):
            left -= 1
            found.append(general)
            # Samples hold no NaN or denormal, and ignore the sign of zero.
            floats = [symbol for symbol, own in meanings.items() if own.is_float and own.value]
            if tests := tuple(Expr("fisnormal", 1, False, (symbol,)) for symbol in floats):
                found.append(general._replace(tests=general.tests + tests))
    return [*_with_facts(draft), *map(without_idle_symbols, found), draft]


def without_idle_symbols(draft: Draft) -> Draft:
    """What is neither tested nor folded need not be a constant."""
    folded = (node for node in calls(draft.replacement) if node.is_constant)
    idle = {*of_kind(SYMBOL, draft.pattern)} - {*nodes(*folded, *draft.tests)}
    leaves = [n for n in nodes(draft.pattern) if n.op == VARIABLE or n in idle]
    new = {leaf: leaf._replace(op=VARIABLE, value=index) for index, leaf in enumerate(leaves)}
    return draft.substituted(new)


def _with_facts(draft: Draft) -> Iterator[Draft]:
    """Where a fact is about a constant of the pattern, it may be all the guard that is needed."""
    literals = of_kind(LITERAL, draft.pattern)
    if len(literals) == 1 and not (only := literals[0]).is_float:
        names = {str(only.value): "#0", str(only.value ^ (1 << only.bits) - 1): "~0"}

        def change(node: Expr) -> Expr:
            if node == only:
                return Expr(SYMBOL, *only.sort)
            facts = [fact.partition(" ") for fact in node.flags if node.op == VARIABLE]
            flags = tuple(f"{name} {names[n]}" for name, _, n in facts if n in names)
            return node._replace(flags=flags) if node.op == VARIABLE else node

        general = draft.mapped(change)
        if any(each.flags for each in of_kind(VARIABLE, general.pattern)):
            yield general


def _symbolic(draft: Draft) -> Iterator[tuple[Draft, dict[Expr, Expr]]]:
    """Patterns with symbols, and the literal that each stands for. Equal literals first get a
    symbol each, then one for all. The replacement's own literals stay.
    """
    literals = [each for each in of_kind(LITERAL, draft.pattern) if each.bits > 1]
    places = [arg for node in calls(draft.pattern) for arg in node.args if arg in literals]
    ways = [(literals, True)] * (len(literals) < len(places) <= _MOST_SYMBOLS)
    for size in range(min(len(literals), _MOST_SYMBOLS), 0, -1):
        ways += [(list(chosen), False) for chosen in combinations(literals, size)]
    for chosen, is_apart in ways:
        meanings: dict[Expr, Expr] = {}
        new: dict[Expr, Expr] = {}
        numbers = count()
        for node in calls(draft.pattern):
            args = []
            for arg in node.args:
                known = [symbol for symbol, value in meanings.items() if value == arg]
                if arg in chosen and (is_apart or not known):
                    known = [Expr(SYMBOL, *arg.sort, (), next(numbers))]
                    meanings[known[0]] = arg
                args.append(known[0] if known else new.get(arg, arg))
            new[node] = node._replace(args=tuple(args))
        yield Draft(new[draft.pattern], substituted(draft.replacement, new)), meanings


class _Trial:
    def __init__(self, draft: Draft, meanings: dict[Expr, Expr], language: Language) -> None:
        self.draft, self.language = draft, language
        self.choices = _choices(meanings)
        spread = {symbol: np.repeat(column, _ROWS) for symbol, column in self.choices.items()}
        self.fixed = {c: np.array([c.value], np.uint64) for c in of_kind(LITERAL, draft.pattern)}
        variables = of_kind(VARIABLE, draft.pattern)
        self.values = sample(variables, spread | self.fixed, _CHOICES * _ROWS, language)
        self.target, undefined = evaluate(draft.pattern, self.values)
        self.valid = ordinary(draft.pattern, self.values, undefined)
        self.alike = Likeness(draft.pattern, language)

    def best(self) -> Draft | None:
        """What is right for the most choices, unless something simpler is nearly as good."""
        outcomes = [(each, *self._outcome(each)) for each in self._replacements()]
        outcomes.sort(key=lambda each: -_score(int(each[1].sum()), each[0]))
        found = []
        for replacement, right, wrong in outcomes[:4]:
            if not wrong[0] and (guard := self._guard(right, wrong)):
                tests, admitted = guard
                draft = Draft(self.draft.pattern, replacement, tests)
                found.append((_score(admitted, replacement, *tests), draft))
        return max(found, key=lambda each: each[0])[1] if found else None

    def _replacements(self) -> Iterator[Expr]:
        """With each way to compute the replacement's literals from the pattern's constants."""
        pattern, replacement, _ = self.draft
        old = set(calls(pattern))

        def filled(node: Expr, fill: Callable[[Expr], Expr]) -> Expr:
            if node.op == LITERAL:
                return fill(node)
            args = node.args if node in old else tuple(filled(arg, fill) for arg in node.args)
            return node._replace(args=args)

        holes: list[Expr] = []
        filled(replacement, lambda hole: holes.append(hole) or hole)  # type: ignore[func-returns-value]
        ways = {hole: [hole] for hole in holes}
        if holes:
            atoms = {symbol: column[:16] for symbol, column in self.choices.items()} | self.fixed
            sorts = {node.sort for node in (*atoms, *holes)}
            terms = constants.Terms(atoms, sorts, is_thorough=True)
            for hole, way in ways.items():
                flags = ("inexact",) * self.alike.is_loose
                way += terms.equal_to(hole, Likeness(hole._replace(flags=flags), self.language))
        ranks = sorted(product(*(range(len(ways[hole])) for hole in holes)), key=sum)
        for rank in ranks[:_MOST_COMBINATIONS]:
            chosen = iter(rank)
            yield filled(replacement, lambda hole: ways[hole][next(chosen)])  # noqa: B023

    def _outcome(self, replacement: Expr) -> tuple[Rows, Rows]:
        """The choices on which it is right, and those on which it is wrong beyond doubt."""
        value, undefined = evaluate(replacement, dict(self.values))
        differs = self.valid & ((undefined != 0) | ~self.alike(value, self.target))
        faults = differs.reshape(_CHOICES, _ROWS).sum(axis=1)
        is_seen = self.valid.reshape(_CHOICES, _ROWS).any(axis=1)
        return (faults == 0) & is_seen, faults > 2 * self.alike.is_loose

    def _guard(self, right: Rows, wrong: Rows) -> tuple[tuple[Expr, ...], int] | None:
        """Up to two tests, and how many of the right choices they admit."""
        if not self._is_varied(right):
            return None
        if not wrong.any():
            return (), _CHOICES
        held = []
        for test in _tests(list(self.choices), list(self.fixed)):
            value, undefined = evaluate(test, dict(self.choices))
            rows = (value != 0) & (undefined == 0)
            if rows[0] and (wrong & ~rows).any():
                held.append((test, rows))
        masks = [_as_int(rows) for _, rows in held]
        good, bad = _as_int(right), _as_int(wrong)
        best: tuple[float, int, tuple[int, ...]] = (0, 0, ())
        for group in (g for size in (1, 2) for g in combinations(range(len(masks)), size)):
            admitted = -1
            for index in group:
                admitted &= masks[index]
            if not admitted & bad:
                number = (admitted & good).bit_count()
                score = _score(number, *(held[index][0] for index in group))
                best = max(best, (score, number, group), key=lambda each: each[0])
        _, number, group = best
        if not group or not self._is_varied(np.logical_and.reduce([held[i][1] for i in group])):
            return None
        return tuple(held[index][0] for index in group), number

    def _is_varied(self, rows: Rows) -> bool:
        columns = [column[rows] for column in self.choices.values()]
        are_apart = all(len(np.unique(a[a != b])) > 2 for a, b in combinations(columns, 2))
        return are_apart and all(len(np.unique(column)) >= _VARIETY for column in columns)


def _score(choices: int, *terms: Expr) -> float:
    return choices / (12 + len(calls(*terms)) + len(terms))


def _as_int(rows: Rows) -> int:
    return int.from_bytes(np.packbits(rows).tobytes())


def _choices(meanings: dict[Expr, Expr]) -> dict[Expr, Array]:
    """Each symbol is often the shader's constant, or one that is related to an earlier symbol."""
    columns: dict[Expr, Array] = {}
    for index, (symbol, own) in enumerate(meanings.items()):
        values = pool(symbol.sort)
        ways = [values[dice(seed + index, _CHOICES, len(values))] for seed in (400, 500, 600)]
        ones = np.uint64((1 << symbol.bits) - 1)
        if not symbol.is_float:
            small = dice(700 + index, _CHOICES, symbol.bits).astype(np.uint64)
            power = np.uint64(1) << small
            ways[1:] = small, small // np.uint64(2), power, power - np.uint64(1)
        ways += [np.full(_CHOICES, own.value, np.uint64)] * (len(meanings) > 1)
        for other in (other for other in columns if other.sort == symbol.sort):
            ways += [columns[other], columns[other], -columns[other] & ones][
                : 3 - 2 * symbol.is_float
            ]
        column = np.stack(ways)[dice(900 + index, _CHOICES, len(ways)), np.arange(_CHOICES)]
        column[0] = own.value
        columns[symbol] = column
    return columns


def _tests(symbols: Sequence[Expr], literals: Sequence[Expr]) -> Iterator[Expr]:
    """What guards usually ask of one constant, and of two."""

    def call(op: str, *args: Expr) -> Expr:
        return Expr(op, *args[0].sort, args)

    def test(op: str, *args: Expr) -> Expr:
        return Expr(op, 1, False, args)

    for a in symbols:
        zero, one, _ = constants.simple(a.sort)
        if a.is_float:
            yield test("fneu", a, zero)
            for op, bound in product(("flt", "fge"), (zero, one)):
                yield from (test(op, a, bound), test(op, bound, a))
            yield test("feq", call("ffloor", a), a)
            continue
        yield test("ieq", Expr("bit_count", 32, False, (a,)), literal(1, (32, False)))
        yield from (test("ine", a, zero), test("ilt", zero, a), test("ige", a, zero))
        yield test("ieq", call("iand", a, call("iadd", a, one)), zero)
        yield test("ine", a, literal(-1, a.sort))
        for limit in (8, 16, 32, 1 << 8, 1 << 16, 1 << 24):
            yield from [test("ult", a, literal(limit, a.sort))] * (limit < 1 << a.bits)
        yield test("ieq", call("iand", a, literal(7, a.sort)), zero)
    for a, b in permutations([*symbols, *literals], 2):
        if a.sort != b.sort or a.bits == 1 or a.op == b.op == LITERAL:
            continue
        if a.is_float:
            yield from (test(op, a, b) for op in ("fge", "flt"))
            continue
        zero, _, ones = constants.simple(a.sort)
        size = literal(a.bits, a.sort)
        yield from (test(op, a, b) for op in ("uge", "ult", "ige", "ilt"))
        yield test("ieq", call("iand", a, b), a)
        yield test("ieq", call("umod", a, b), zero)
        if a.bits == 32:
            yield test("ieq", call("ushr", a, b), zero)
            yield test("ieq", call("ishl", call("ushr", a, b), b), a)
            yield test("ieq", call("ushr", call("ishl", a, b), b), a)
            yield test("ieq", call("ushr", call("inot", a), b), zero)
            yield test("ieq", call("ishl", call("inot", a), b), zero)
        if a < b:
            total = call("iadd", a, b)
            counts = (call("iand", each, literal(a.bits - 1, a.sort)) for each in (a, b))
            yield test("ult", call("iadd", *counts), size)
            yield from (test("ieq", call("iand", a, b), zero), test("ieq", call("ior", a, b), ones))
            yield from (
                test("ult", total, size),
                test("ieq", total, size),
                test("ieq", total, zero),
            )
