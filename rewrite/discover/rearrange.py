"""Finds the cheapest order for a tree of sums, products and quotients, by algebra.

Such trees have too many leaves to enumerate for. Multiplied out they are a few terms, which can
be factored in a few ways. Constants are symbols from the start, so the result is general.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import count
from typing import NamedTuple, TypeVar

from rewrite.core.dialect import Ring, Vocabulary, vocabulary_of
from rewrite.core.table import named
from rewrite.discover import constants
from rewrite.discover.expression import (
    HINT,
    LITERAL,
    SYMBOL,
    VARIABLE,
    Draft,
    Expr,
    calls,
    literal,
    nodes,
    of_kind,
    rebuilt,
    substituted,
)
from rewrite.discover.language import Language
from rewrite.lang.literals import encode

_Key = TypeVar("_Key")
_Powers = tuple[tuple[Expr, int], ...]
_Polynomial = dict[_Powers, int]


class _Term(NamedTuple):
    is_negative: bool
    factors: tuple[Expr, ...]  # a constant comes last
    divisors: tuple[Expr, ...] = ()


def symbolic(tree: Expr, layer: str) -> tuple[Expr, int] | None:
    """The tree with symbols for its literals, and what a new order saves, if a smaller tree would
    not do. 1 and -1 stay where they are needed.
    """
    for kept in ((), constants.simple(tree.sort)[1:]):
        pattern = _with_symbols(tree, kept)
        if gain := _own_gain(_bare(pattern), layer):
            return pattern, gain
    return None


def rearranged(pattern: Expr, language: Language) -> tuple[Draft, int]:
    """For a result of `symbolic`. It also gives the saving."""
    plain = _bare(pattern)
    algebra = _Algebra(plain, language.vocabulary, language.opcodes)
    replacement = algebra.best()
    assert replacement
    own = {_bare(node): node for node in nodes(pattern)}
    draft = Draft(pattern, substituted(replacement, own))
    hinted = {
        own[each]: own[each]._replace(flags=(HINT + algebra.ring.is_no_product,))
        for each in algebra.spoilt_by_products(replacement)
    }
    return draft.substituted(hinted), algebra.cost(plain) - algebra.cost(replacement)


def _bare(tree: Expr) -> Expr:
    return rebuilt(tree, lambda node: node._replace(flags=()) if node.args else node)


def _with_symbols(tree: Expr, kept: Sequence[Expr]) -> Expr:
    numbers = count()

    def change(node: Expr) -> Expr:
        is_free = node.op == LITERAL and node not in kept
        return Expr(SYMBOL, *node.sort, (), next(numbers)) if is_free else node

    return rebuilt(tree, change)


@lru_cache(maxsize=1 << 15)
def _own_gain(tree: Expr, layer: str) -> int:
    if not (gain := _gain(tree, layer)):
        return 0
    inner = calls(tree)[:-1]
    hole = Expr(VARIABLE, *tree.sort, (), len(nodes(tree)))
    smaller = [*inner, *(substituted(tree, {node: hole}) for node in inner)]
    return 0 if any(_gain(each, layer) for each in smaller) else gain


@lru_cache(maxsize=1 << 15)
def _gain(tree: Expr, layer: str) -> int:
    algebra = _Algebra(tree, vocabulary_of(layer))
    best = algebra.best()
    return max(algebra.cost(tree) - algebra.cost(best), 0) if best else 0


class _Algebra:
    """Two variables of the tree may have a hint that other instructions combine them too."""

    def __init__(self, tree: Expr, vocabulary: Vocabulary, opcodes: Sequence[str] = ()) -> None:
        ring = vocabulary.ring_of(tree.op)
        assert ring
        self.tree, self.ring, self._vocabulary = tree, ring, vocabulary
        self._opcodes = {*opcodes, *(node.op for node in calls(tree))}
        self._pair = {each for each in of_kind(VARIABLE, tree) if each.flags}

    def best(self) -> Expr | None:
        polynomial = _expanded(self.tree, self.ring)
        return None if polynomial is None else self._cheapest(self._terms(polynomial))

    def cost(self, root: Expr) -> int:
        """A sum takes in one product for nothing, and what others want too is taken to be there."""
        ring, inner = self.ring, [node for node in calls(root) if not node.is_constant]
        reads = Counter(arg for node in inner for arg in node.args)
        total = 0
        for node in inner:
            args = [self._unsigned(arg) for arg in node.args]
            if len(args) == len(self._pair) == 2 and {*args} == self._pair:
                continue
            total += self._vocabulary.cost(named(node.op))
            if ring.multiply_add and node.op in (ring.add, ring.subtract):
                total -= any(arg.op == ring.multiply and reads[arg] == 1 for arg in args)
        return total

    def spoilt_by_products(self, replacement: Expr) -> Iterator[Expr]:
        """The variables that must be no product, since the old order would have fused it."""
        if self._pair or not self.ring.multiply_add:
            return
        for each in of_kind(VARIABLE, self.tree):
            new = {each: self._call(self.ring.multiply, each, each)}
            before, after = (self.cost(substituted(x, new)) for x in (self.tree, replacement))
            if after >= before:
                yield each

    def _unsigned(self, node: Expr) -> Expr:
        return node.args[0] if node.op == self.ring.negate and node.is_float else node

    def _call(self, opcode: str, *args: Expr) -> Expr:
        return Expr(opcode, *self.tree.sort, args)

    def _number(self, n: int) -> Expr:
        bits, is_float = self.tree.sort
        return literal(encode(float(n) if is_float else n, bits), self.tree.sort)

    def _terms(self, polynomial: _Polynomial) -> list[_Term]:
        """Those that differ only in their constants become one."""
        groups: dict[_Powers, list[_Term]] = defaultdict(list)
        for powers, n in polynomial.items():
            symbols = _term(tuple(each for each in powers if each[0].op == SYMBOL))
            factors = symbols.factors + (self._number(abs(n)),) * (abs(n) != 1)
            variables = tuple(each for each in powers if each[0].op != SYMBOL)
            groups[variables].append(_Term(n < 0, factors, symbols.divisors))
        terms = []
        for variables, parts in groups.items():
            term = _term(variables)
            if len(parts) == 1 and not parts[0].factors and not parts[0].divisors:
                terms.append(term._replace(is_negative=parts[0].is_negative))
                continue
            values = (self._signed(self._product(each), each.is_negative) for each in parts)
            constant = reduce(lambda a, b: self._call(self.ring.add, a, b), values)
            terms.append(term._replace(factors=(*term.factors, constant)))
        return terms

    def _cheapest(self, terms: Sequence[_Term]) -> Expr:
        return min(map(self._sum, self._factorings(terms)), key=self.cost)

    def _factorings(self, terms: Sequence[_Term]) -> Iterator[list[_Term]]:
        yield list(terms)
        parts = [(each, False) for term in terms for each in term.factors]
        parts += [(each, True) for term in terms for each in term.divisors]
        for common, is_divisor in dict.fromkeys(parts):
            rests = [_without(term, common, is_divisor) for term in terms]
            if len(inside := [*filter(None, rests)]) > 1:
                total = self._cheapest(inside)
                factors = ((total,), (common,)) if is_divisor else ((common, total), ())
                outside = [term for term, rest in zip(terms, rests, strict=True) if not rest]
                for others in self._factorings(outside):
                    yield [_Term(False, *factors), *others]

    def _product(self, term: _Term) -> Expr:
        ring, factors = self.ring, list(term.factors)

        def chain(values: Sequence[Expr]) -> Expr:
            return reduce(lambda a, b: self._call(ring.multiply, a, b), values)

        if len(self._pair) == 2 and self._pair < {*factors}:
            for each in self._pair:
                factors.remove(each)
            factors.append(chain(sorted(self._pair)))
        if term.divisors and factors and ring.divide in self._opcodes:
            return self._call(ring.divide, chain(factors), chain(term.divisors))
        if term.divisors:
            factors.append(self._call(ring.invert, chain(term.divisors)))
        return chain(factors or [self._number(1)])

    def _signed(self, value: Expr, is_negative: bool) -> Expr:
        if not is_negative:
            return value
        if value.op == LITERAL:
            negated = value.value ^ 1 << value.bits - 1 if value.is_float else -value.value
            return literal(negated, value.sort)
        if value.is_constant and value.op == self.ring.multiply:
            return value._replace(args=(self._signed(value.args[0], True), value.args[1]))
        return self._call(self.ring.negate, value)

    def _sum(self, terms: Sequence[_Term]) -> Expr:
        """It starts with what is no product, so that every product has a sum to go into."""
        addends = [(each.is_negative, self._product(each)) for each in terms]
        paired = [each for each in addends if each[1] in self._pair]
        if len(paired) == 2 < len(addends):
            addends = [each for each in addends if each not in paired]
            is_negative = all(each[0] for each in paired)
            addends.append((is_negative, self._added([(n != is_negative, x) for n, x in paired])))
        return self._added(addends) if addends else self._number(0)

    def _added(self, addends: Sequence[tuple[bool, Expr]]) -> Expr:
        ring = self.ring

        def is_product(value: Expr) -> bool:
            return bool(ring.multiply_add) and value.op == ring.multiply and not value.is_constant

        first, *rest = sorted(addends, key=lambda each: (is_product(each[1]), each[0]))
        total = self._signed(first[1], first[0])
        for is_negative, value in rest:
            if is_product(value) and ring.multiply_add in self._opcodes:
                a, b = value.args
                total = self._call(ring.multiply_add, self._signed(a, is_negative), b, total)
            elif is_negative and not value.is_float and ring.subtract in self._opcodes:
                total = self._call(ring.subtract, total, value)
            else:
                pair = sorted((total, self._signed(value, is_negative)), key=_is_constant)
                total = self._call(ring.add, *pair)
        return total


def _is_constant(value: Expr) -> bool:
    return value.is_constant


def _term(powers: _Powers) -> _Term:
    factors, divisors = (tuple(x for x, n in powers for _ in range(n * sign)) for sign in (1, -1))
    return _Term(False, factors, divisors)


def _without(term: _Term, value: Expr, is_divisor: bool) -> _Term | None:
    values = list(term.divisors if is_divisor else term.factors)
    if value not in values:
        return None
    values.remove(value)
    return term._replace(divisors=(*values,)) if is_divisor else term._replace(factors=(*values,))


def _expanded(node: Expr, ring: Ring) -> _Polynomial | None:
    """None if it divides by a sum."""
    if node.op == LITERAL:
        return {(): 1 if node == constants.simple(node.sort)[1] else -1}
    if not node.args:
        return {((node, 1),): 1}
    args = [each for arg in node.args if (each := _expanded(arg, ring)) is not None]
    if len(args) < len(node.args):
        return None
    if node.op in (ring.negate, ring.subtract):
        args[-1] = _times(args[-1], {(): -1})
    if node.op in (ring.invert, ring.divide):
        if [abs(n) for n in args[-1].values()] != [1]:
            return None
        args[-1] = {tuple((x, -k) for x, k in powers): n for powers, n in args[-1].items()}
    if node.op in (ring.multiply, ring.multiply_add, ring.divide):
        args[:2] = [_times(*args[:2])]
    return _collected([each for arg in args for each in arg.items()])


def _times(a: _Polynomial, b: _Polynomial) -> _Polynomial:
    pairs = ((p + q, m * n) for p, m in a.items() for q, n in b.items())
    return _collected([(tuple(sorted(_collected(powers).items())), n) for powers, n in pairs])


def _collected(items: Sequence[tuple[_Key, int]]) -> dict[_Key, int]:
    totals: dict[_Key, int] = defaultdict(int)
    for key, n in items:
        totals[key] += n
    return {key: n for key, n in totals.items() if n}
