"""Finds cheaper expressions that agree with a cut on samples. These are guesses, to be proved."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from math import isfinite

import numpy as np

from rewrite.core.table import named
from rewrite.core.vector_float import Array, doubles, nearest
from rewrite.discover import constants
from rewrite.discover.bank import Bank, Batch, Indices, Signature, signatures_among, tier_choices
from rewrite.discover.expression import (
    LITERAL,
    VARIABLE,
    Draft,
    Expr,
    Sort,
    built,
    calls,
    evaluate,
    literal,
    nodes,
    of_kind,
    removed,
    reused,
)
from rewrite.discover.language import Language
from rewrite.discover.samples import Likeness, Rows, ordinary, sample
from rewrite.lang.literals import as_float

# The price of one simple instruction. Each node adds a little, so that the simpler wins a tie.
_UNIT = 256
_SAMPLES = 384
_ROWS = 20  # of a fingerprint
_RETRIES = 2
_CHECKED = 12
_KEPT = 2
_MOST_STORED = 1500  # of one opcode
_ALL = (slice(None),)
_COUNT: Sort = (32, False)  # of a shift
# Tiers: what is there already; solved constants; one new instruction, of a likely opcode or of
# another; two new instructions.
_OLD, _SOLVED, _NEAR, _FAR, _DEEP = range(5)


def replacements(cut: Expr, language: Language) -> list[Draft]:
    """The best few, each with as small a pattern as it needs. None, if a smaller cut would do."""
    search = _Search(cut, language)
    drafts = [search.narrowed(Draft(cut, each)) for each in search.run()]
    # One that needs more of the cut than another does is the same idea, made obscure.
    least = min((len(calls(each.pattern)) for each in drafts), default=0)
    return [each for each in drafts if len(calls(each.pattern)) == least]


def saving(draft: Draft, language: Language) -> int:
    return language.cost(removed(draft.pattern, reused(draft))) - language.cost(built(draft))


class _Search:
    def __init__(self, cut: Expr, language: Language) -> None:
        self.cut, self.language = cut, language
        self.variables = of_kind(VARIABLE, cut)
        self.literals = of_kind(LITERAL, cut)
        self.inputs = self._inputs(self.variables)
        self.values = dict(self.inputs)
        self.target, undefined = evaluate(cut, self.values)
        self.valid = ordinary(cut, self.values, undefined)
        self.alike = Likeness(cut, language)
        self.dying = removed(cut)
        self.limit = 0  # A guess must have a lower price.
        self.sorts = {node.sort for node in nodes(cut)}
        # What the root's value is seen to depend on.
        self.needed = sum(1 << i for i, each in enumerate(self.variables) if self._matters(each))

    def _inputs(self, variables: list[Expr]) -> dict[Expr, Array]:
        fixed = {each: np.array([each.value], np.uint64) for each in self.literals}
        return sample(variables, fixed, _SAMPLES, self.language)

    def _matters(self, variable: Expr) -> bool:
        values = {**self.inputs, variable: np.roll(self.inputs[variable], 1)}
        other, undefined = evaluate(self.cut, values)
        rows = self.valid & ordinary(self.cut, values, undefined)
        return not self.alike.mostly(other, self.target, rows)

    def _price(self, instructions: Iterable[Expr]) -> int:
        return sum(self._price_of(each.op) for each in instructions)

    def _price_of(self, opcode: str) -> int:
        return self.language.cost_of(opcode) * (_UNIT + 1) or 1

    def run(self) -> list[Expr]:
        """Rows that refute the best guesses join the fingerprint, and the search is run again."""
        if np.count_nonzero(self.valid) < _ROWS:
            return []
        rows = self._telling_rows()
        for _ in range(_RETRIES):
            good, refuting = [], []
            for price, guess in self._guesses(rows):
                value, undefined = evaluate(guess, dict(self.values))
                wrong = self.valid & ((undefined != 0) | ~self.alike(value, self.target))
                is_defined = not (self.valid & (undefined != 0)).any()
                if is_defined and self.alike.mostly(value, self.target, self.valid):
                    is_inexact = bool(((value != self.target) & self.valid).any())
                    good.append((price // _UNIT, is_inexact, price, guess))
                else:
                    refuting.append(np.argmax(wrong))
            if any(self._is_local(self.cut, each[-1]) for each in good if each[0] == min(good)[0]):
                return []
            if good or not refuting:
                return [each[-1] for each in sorted(good, key=lambda each: each[:3])[:_KEPT]]
            rows = np.concatenate([np.unique(refuting), rows])
        return []

    def _telling_rows(self) -> Indices:
        """They take every way through the tests and selections that the samples take."""
        path = np.zeros(_SAMPLES, np.uint64)
        for node in calls(self.cut):
            value = self.values[node]
            tests = [value == self.values[arg] for arg in node.args if arg.bits > 1] + [value == 0]
            for test in tests:
                path = path * np.uint64(3) + test
        turns: Counter[int] = Counter()
        repeats = Counter(self.target.tolist())
        ranked = []
        for row, way, value in zip(range(_SAMPLES), path.tolist(), self.target.tolist()):  # noqa: B905
            if self.valid[row]:
                turns[way] += 1
                ranked.append((turns[way], repeats[value], row))
        chosen = sorted(sorted(ranked)[:_ROWS], key=lambda each: each[1])
        return np.array([row for _, _, row in chosen])

    def _guesses(self, rows: Indices) -> list[tuple[int, Expr]]:
        found: list[tuple[int, Expr]] = []
        # Free instructions are worth removing only where they may hide something from other rules.
        cost = self.language.cost(self.dying)
        is_tiny = self.language.cost(calls(self.cut)) <= 1
        self.limit = self._price(self.dying) if is_tiny else cost * _UNIT
        for price, guess in self._enumerate(rows):
            if self._is_better(Draft(self.cut, guess)):
                found.append((price, guess))
                self.limit = min(self.limit, (price // _UNIT + 1) * _UNIT)
        return sorted(found, key=lambda each: each[0])[:_CHECKED]

    def _is_better(self, draft: Draft) -> bool:
        """It takes no more instructions, and trades no logic on bits for work on whole values.

        If all that goes is free, what is left must be made of the same opcodes.
        """
        indexed = self.language.vocabulary.indexed
        if any(node.op in indexed and not node.args[-1].is_constant for node in built(draft)):
            return False
        # What reads a value only to cancel it is right over the reals alone.
        leaves = nodes(draft.replacement, stop=calls(self.cut))
        if any(
            each in leaves and not self.needed >> i & 1 for i, each in enumerate(self.variables)
        ):
            return False
        old, new = (
            [each for each in side if self.language.cost_of(each.op)]
            for side in (removed(self.cut, reused(draft)), built(draft))
        )
        wide = [sum(any(x.bits > 1 for x in (n, *n.args)) for n in side) for side in (old, new)]
        there = {(node.op, *sorted(node.args)) for node in calls(self.cut)[:-1]}
        is_again = any(
            (node.op, *sorted(node.args)) in there and named(node.op).commutative for node in new
        )
        if len(new) > len(old) or wide[1] > wide[0] or is_again:
            return False
        if saving(draft, self.language) > 0:
            return True
        is_simpler = len(built(draft)) < len(removed(self.cut, reused(draft)))
        return is_simpler and sorted(n.op for n in old) == sorted(n.op for n in new)

    def _enumerate(self, rows: Indices) -> Iterator[tuple[int, Expr]]:
        bank, target = self._bank(rows), self.target[rows]
        table = bank.tables[self.cut.sort]
        if table.recipes:
            for index in np.flatnonzero(self.alike(table.values, target).all(axis=1)).tolist():
                if table.prices[index] < self.limit:
                    yield int(table.prices[index]), bank.expression(self.cut.sort, index)
        if self.limit <= _UNIT + 1:
            return
        near, far = self._signatures()

        def matches(signatures: list[Signature], *steps: tuple[int, ...]) -> Iterator[Batch]:
            for each in signatures:
                if each.result == self.cut.sort:
                    yield self._matching(bank, self._combine(bank, each, steps, 0), target)

        def listed(batches: Iterator[Batch]) -> Iterator[tuple[int, Expr]]:
            for batch in batches:
                yield from zip(batch.prices.tolist(), bank.expressions(batch), strict=True)

        def store(tier: int, signatures: list[Signature], *steps: tuple[int, ...]) -> None:
            batches = [self._combine(bank, each, steps, _UNIT + 1) for each in signatures]
            bank.keep(tier, (each for each in batches if len(each.prices) <= _MOST_STORED))

        yield from listed(matches(near + far, (), (_SOLVED,), (_SOLVED, _SOLVED)))
        free = [each for each in near + far if not self.language.cost_of(each.op)]
        if self.limit <= 2 * _UNIT + 2:  # Only something free can go around an instruction.
            if wrappers := [each for each in free if each.result == self.cut.sort]:
                inner = [each for each in near + far if each.result == self.cut.sort]
                bank.keep(_NEAR, [self._combine(bank, each, [()], 0) for each in inner])
                yield from listed(matches(wrappers, (_NEAR,)))
            return
        store(_NEAR, near, ())
        store(_NEAR, near, (_SOLVED,))
        store(_FAR, far, ())
        yield from listed(matches(near + free, (_NEAR,), (_FAR,), (_NEAR, _SOLVED)))
        yield from listed(matches(far, (_NEAR,)))
        if self.limit > 3 * _UNIT + 3:
            own = [each for each in near if each in map(Signature.of, calls(self.cut))]
            store(_DEEP, own, (_NEAR,))
            yield from listed(matches(near, (_NEAR, _NEAR), (_DEEP,)))

    def _combine(
        self, bank: Bank, signature: Signature, steps: Iterable[tuple[int, ...]], room: int
    ) -> Batch:
        """With `room` to spare for more. Where there is none, the result must be complete."""
        arity = len(signature.sources)
        choices = [row for step in steps for row in tier_choices(arity, (_OLD,), *step)]
        price = self._price_of(signature.op)
        return bank.combine(
            signature, choices, price, self.limit - room, 0 if room else self.needed
        )

    def _matching(self, bank: Bank, batch: Batch, target: Array) -> Batch:
        """Most differ on the first row already."""
        for rows in (slice(1), slice(1, 6), slice(6, None)) if len(batch.prices) > 40 else _ALL:
            if len(batch.prices):
                agree = self.alike(bank.values(batch, rows), target[rows])
                batch = batch.only(np.flatnonzero(agree.all(axis=1)))
        return batch.only(np.argsort(batch.prices, kind="stable")[:_CHECKED])

    def _signatures(self) -> tuple[list[Signature], list[Signature]]:
        """The cut's own opcodes and the commonest, then all others that suit its values."""
        own = [Signature.of(node) for node in calls(self.cut) if not named(node.op).result.lanes]
        sorts = frozenset(self.sorts)
        others = [each for name in self.language.opcodes for each in signatures_among(name, sorts)]
        common = [each for each in others if each.op in self.language.vocabulary.common]
        near = list(dict.fromkeys(own + common))
        return near, [each for each in others if each not in near]

    def _bank(self, rows: Indices) -> Bank:
        bank = Bank(len(rows))
        bits = {each: 1 << index for index, each in enumerate(self.variables)}
        old = []
        for node in nodes(self.cut)[:-1]:
            below = nodes(node)
            price = self._price(each for each in below if each in self.dying)
            value = self.values[node]
            reads = sum(bits.get(each, 0) for each in below)
            old.append((node, value[rows] if len(value) > 1 else value, price, reads))

        def entries(literals: Iterable[Expr]) -> list[tuple[Expr, Array, int, int]]:
            return [(each, np.array([each.value], np.uint64), 0, 0) for each in literals]

        # A result that is constant is best written as a constant.
        first = literal(int(self.target[rows[0]]), self.cut.sort)
        bank.add(_OLD, entries([first] * (not self.needed)) + old)
        own = {node.op for node in calls(self.cut)}
        vocabulary = self.language.vocabulary
        signs = [
            bank.combine(signature, [(_OLD,)], 1, self.limit)
            for name in dict.fromkeys((*self.language.opcodes, *sorted(own)))
            if not vocabulary.cost(named(name)) and (name in own or name in vocabulary.common)
            for signature in signatures_among(name, frozenset(self.sorts))
            if len(signature.sources) == 1
        ]
        bank.keep(_OLD, signs)
        if self.limit > _UNIT + 1:
            plain = [each for sort in sorted(self.sorts) for each in constants.simple(sort)]
            solved = [*plain, *self._probes(), *constants.derived(self.literals, self.sorts)]
            bank.add(
                _SOLVED,
                entries(each for each in solved if each.bits > 1 and not _is_special(each)),
            )
        return bank

    def _probes(self) -> Iterator[Expr]:
        """Solves for the constants of an affine or bitwise function, and for a select's arms."""
        sort = bits, is_float = self.cut.sort
        if bits == 1 or not self.literals:
            return
        counts = Counter(self.target[self.valid].tolist()).most_common(2)
        yield from (literal(value, sort) for value, count in counts if count > _SAMPLES // 16)
        values = {}
        for index, variable in enumerate(self.variables):
            zero, one, minus_one = (each.value for each in constants.simple(variable.sort))
            units = [one if i == index else zero for i in range(len(self.variables))]
            values[variable] = np.array([zero, minus_one, *units], np.uint64)
        at = evaluate(self.cut, values)[0]
        yield from (literal(value, sort) for value in at[:2].tolist())
        with np.errstate(all="ignore"):
            x = doubles(at, bits) if is_float else at
            slopes = nearest(x[2:] - x[0], bits) if is_float else at[2:] - at[0]
        for slope in (literal(value, sort) for value in slopes.tolist()):
            yield slope
            if not is_float and slope.value.bit_count() == 1:
                yield literal(slope.value.bit_length() - 1, _COUNT)

    def _is_local(self, old: Expr, new: Expr) -> bool:
        """Whether only one operand changes, and keeps its value."""
        if old.op != new.op or not old.args:
            return False
        swapped = (new.args[1], new.args[0], *new.args[2:]) if named(old.op).commutative else ()
        for args in filter(None, (new.args, swapped)):
            pairs = [(a, b) for a, b in zip(old.args, args, strict=True) if a != b]
            if all(
                a.args and a.sort == b.sort and self._agree(a, b, self.values) for a, b in pairs
            ):
                return True
        return False

    def _agree(self, old: Expr, new: Expr, inputs: dict[Expr, Array]) -> bool:
        values = dict(inputs)
        target, undefined = evaluate(old, values)
        rows: Rows = ordinary(old, values, undefined)
        alike = Likeness(old, self.language)
        return bool(rows.any()) and alike.mostly(evaluate(new, values)[0], target, rows)

    def narrowed(self, draft: Draft) -> Draft:
        """Makes a variable of each instruction whose insides do not matter."""
        for node in reversed(calls(draft.pattern)[:-1]):
            if node in nodes(draft.pattern):
                number = 1 + max(each.value for each in of_kind(VARIABLE, draft.pattern))
                new = {node: Expr(VARIABLE, *node.sort, (), number)}
                tried = draft.substituted(new)
                variables = of_kind(VARIABLE, tried.pattern)
                is_closed = {*of_kind(VARIABLE, tried.replacement)} <= {*variables}
                if is_closed and self._agree(*tried[:2], self._inputs(variables)):
                    return self.narrowed(tried)
        order = of_kind(VARIABLE, draft.pattern)
        names = {each: each._replace(value=index) for index, each in enumerate(order)}
        return draft.substituted(names)


def _is_special(constant: Expr) -> bool:
    """No rule should bring in -0, an infinity or a NaN."""
    value, bits = constant.value, constant.bits
    return constant.is_float and (value == 1 << bits - 1 or not isfinite(as_float(value, bits)))
