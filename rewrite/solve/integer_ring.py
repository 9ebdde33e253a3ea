"""Polynomials over the integers, with bounds, and with quotients in a normal form.

What is no polynomial, such as a quotient or a test, is a new unknown, which `facts` define. Equal
quotients should come out as one polynomial: only then do the products that contain them cancel.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

Monomial = tuple[int, ...]  # the sorted numbers of the unknowns that it multiplies
Terms = frozenset[tuple[Monomial, int]]  # with their coefficients, none of which is 0
Bounds = tuple[int, int]

_MOST_TERMS = 2048


class Infeasible(Exception):
    """The assumptions contradict each other."""


class TooLarge(Exception):
    pass


class Poly:
    """`terms` plus `offset`. Its bounds are kept by the ring, since assumptions narrow them."""

    def __init__(self, ring: Ring, terms: Terms, offset: int) -> None:
        self.ring, self.terms, self.offset = ring, terms, offset
        self.key = terms, offset

    @property
    def bounds(self) -> Bounds:
        low, high = self.ring.bounds(self.terms)
        return low + self.offset, high + self.offset

    def items(self) -> list[tuple[Monomial, int]]:
        return [((), self.offset), *sorted(self.terms)]

    def within(self, low: int, high: int) -> Poly:
        """Notes bounds that are known to hold."""
        low, high = self.ring.narrow(self.terms, low - self.offset, high - self.offset)
        return self.ring.constant(low + self.offset) if low == high else self

    def __add__(self, other: Poly | int) -> Poly:
        if isinstance(other, int):
            return Poly(self.ring, self.terms, self.offset + other)
        (a, b), (c, d) = self.bounds, other.bounds
        return self.ring.sum([*self.items(), *other.items()]).within(a + c, b + d)

    def __sub__(self, other: Poly | int) -> Poly:
        return self + other * -1

    def __rsub__(self, other: int) -> Poly:
        return self * -1 + other

    def __mul__(self, other: Poly | int) -> Poly:
        ring = self.ring
        other = ring.constant(other) if isinstance(other, int) else other
        product = ring.expanded(self, other).within(*_times(self.bounds, other.bounds))
        if self.terms and other.terms:
            ring.products[product.terms] = None
        return product

    def __str__(self) -> str:
        return self.ring.text(self)


class Ring:
    def __init__(self) -> None:
        self.ranges: list[Bounds] = []  # of each unknown
        self.bits: set[int] = set()  # the unknowns that are booleans to the solver
        self.facts: list[str] = []  # in SMT-LIB
        self.monomials: set[Monomial] = set()  # the true products that `facts` name
        self.products: dict[Terms, None] = {}  # whose bounds do not follow linearly
        self.known: dict[Terms, Bounds] = {frozenset(): (0, 0)}  # see `bounds`
        self._made: dict[object, Poly] = {}
        self._fractions: dict[object, tuple[Poly, Poly]] = {}  # what each quotient divides
        self._calls: dict[object, list[tuple[Sequence[Poly], Poly]]] = defaultdict(list)
        self._solved: dict[int, Poly] = {}  # unknowns that an assumption gives in terms of others

    def constant(self, value: int) -> Poly:
        return Poly(self, frozenset(), value)

    def unknown(self, low: int, high: int) -> Poly:
        self.ranges.append((low, high))
        return self.sum([((len(self.ranges) - 1,), 1)])

    def bit(self, formula: str) -> Poly:
        """1 if the formula holds, else 0."""
        if formula not in self._made:
            self.bits.add(len(self.ranges))
            self.facts.append(f"(= x{len(self.ranges)} {formula})")
            self._made[formula] = self.unknown(0, 1)
        return self.current(self._made[formula])

    def sum(self, items: Iterable[tuple[Monomial, int]]) -> Poly:
        total: dict[Monomial, int] = defaultdict(int)
        for monomial, coefficient in items:
            total[monomial] += coefficient
        offset = total.pop((), 0)
        return Poly(self, frozenset(item for item in total.items() if item[1]), offset)

    def expanded(self, x: Poly, y: Poly) -> Poly:
        if len(x.terms) * len(y.terms) > _MOST_TERMS:
            raise TooLarge
        return self.sum(
            # A bit is its own square.
            (tuple(sorted([*m, *(i for i in n if i not in self.bits or i not in m)])), c * d)
            for m, c in x.items()
            for n, d in y.items()
        )

    def bounds(self, terms: Terms) -> Bounds:
        if terms not in self.known:
            low = high = 0
            for monomial, coefficient in terms:
                each = coefficient, coefficient
                for i in monomial:
                    each = _times(each, self.ranges[i])
                low, high = low + each[0], high + each[1]
            self.known[terms] = low, high
        return self.known[terms]

    def narrow(self, terms: Terms, low: int, high: int) -> Bounds:
        known = self.bounds(terms)
        low, high = max(low, known[0]), min(high, known[1])
        if low > high:
            raise Infeasible
        if (low, high) != known:
            self.known[terms] = low, high
            self.known[frozenset((m, -c) for m, c in terms)] = -high, -low
        return low, high

    def assume(self, x: Poly, value: int) -> None:
        """From here on, an unknown that this equation gives is written in terms of the others."""
        self.facts.append(f"(= {x} {number(value)})")
        x.within(value, value)
        x = self._substituted(x)
        for monomial, sign in sorted(x.terms, reverse=True):
            rest = self.sum(item for item in x.items() if item[0] != monomial)
            is_alone = len(monomial) == 1 and all(monomial[0] not in m for m, _ in rest.terms)
            if abs(sign) == 1 and is_alone:
                self._solved[monomial[0]] = (value - rest) * sign
                break

    def current(self, x: Poly) -> Poly:
        """Without the unknowns that have been solved for."""
        return self._substituted(x).within(*x.bounds)

    def _substituted(self, x: Poly) -> Poly:
        if not any(i in self._solved for monomial, _ in x.terms for i in monomial):
            return x
        items = []
        for monomial, coefficient in x.items():
            term = self.sum([(tuple(i for i in monomial if i not in self._solved), coefficient)])
            for i in monomial:
                if i in self._solved:
                    term = self.expanded(term, self._substituted(self._solved[i]))
            items += term.items()
        return self.sum(items)

    def call(self, function: object, args: Sequence[Poly], low: int, high: int) -> Poly:
        """A value of which only this is known: equal operands give equal results."""
        key = function, *(arg.key for arg in args)
        if key not in self._made:
            result = self._made[key] = self.unknown(low, high)
            for others, other in self._calls[function]:
                same = " ".join(f"(= {x} {y})" for x, y in zip(args, others, strict=True))
                self.facts.append(f"(=> (and true {same}) (= {result} {other}))")
            self._calls[function].append((args, result))
        return self.current(self._made[key])

    def is_zero(self, x: Poly) -> Poly:
        low, high = x.bounds
        if low > 0 or high < 0 or low == high:
            return self.constant(int(low == high == 0))
        x = x * -1 if max(x.terms)[1] < 0 else x
        answer, (low, high) = self.bit(f"(= {x} 0)"), x.bounds
        if answer.bounds == (1, 1):
            self.assume(x, 0)
        elif answer.bounds == (0, 0):
            x.within(low or 1, high or -1)
        return answer

    def remainder(self, x: Poly, divisor: int) -> Poly:
        return (x - self.floor(x, divisor) * divisor).within(0, divisor - 1)

    def floor(self, x: Poly, divisor: int) -> Poly:
        """x divided by a positive constant, rounded down."""
        whole, rest, by = self._reduced(x, divisor)
        key = rest.key, by
        if key not in self._made:
            # Either may have the tighter bounds.
            if _steps(x, divisor) <= min(_steps(rest, by), 1):
                self._made[key] = self._new_floor(x, divisor) - whole
            else:
                self._made[key] = self._new_floor(rest, by)
        low, high = x.bounds
        result = self.current(whole + self._made[key]).within(low // divisor, high // divisor)
        if not result.terms:
            x.within(result.offset * divisor, (result.offset + 1) * divisor - 1)
        return result

    def _reduced(self, x: Poly, divisor: int) -> tuple[Poly, Poly, int]:
        """floor(x / divisor) as whole + floor(rest / by), with the smallest coefficients."""
        half = (divisor - 1) // 2
        whole = self.sum((m, (c + half) // divisor) for m, c in x.terms) + x.offset // divisor
        rest = x - whole * divisor
        common = math.gcd(divisor, *(c for _, c in rest.terms))
        rest, divisor = self.sum((m, c // common) for m, c in rest.items()), divisor // common
        for monomial, sign in sorted(rest.terms, reverse=True):
            inner = self.sum([(monomial, 1)])
            top, bottom = self._fractions.get(inner.key, (inner, inner))
            if abs(sign) == 1 and not bottom.terms:
                # floor((floor(t / b) + r) / d) is floor((t + b r) / (b d)).
                top = top if sign > 0 else bottom - 1 - top
                top += (rest - inner * sign) * bottom
                more, rest, by = self._reduced(top, divisor * bottom.offset)
                return whole + more, rest, by
        return whole, rest, divisor

    def _new_floor(self, x: Poly, divisor: int) -> Poly:
        low, high = (each // divisor for each in x.bounds)
        if low == high:
            return self.constant(low)
        if low + 1 == high:
            return self.bit(f"(>= {x} {number(high * divisor)})") + low
        result = self.unknown(low, high)
        self.facts.append(f"(<= 0 {x - result * divisor} {divisor - 1})")
        self._fractions[result.key] = x, self.constant(divisor)
        return result

    def quotient(self, x: Poly, y: Poly) -> Poly:
        """x / y rounded down, where y is not negative. 0 if y is 0."""
        top, bottom = self._fractions.get(x.key, (x, self.constant(1)))
        if y.terms or bottom.terms:
            low, high = x.bounds
            result = self._variable_quotient(top, bottom * y).within(min(low, 0), max(high, 0))
        else:
            result = self.floor(x, y.offset) if y.offset else y
        return result

    def _variable_quotient(self, x: Poly, y: Poly) -> Poly:
        if not y.terms:
            return self.quotient(x, y)
        whole, (least, most) = self.constant(0), y.bounds
        if least > 0 and 0 <= x.bounds[0] <= x.bounds[1] < least:
            return whole
        if least > 0 and len(y.terms) == 1 and not y.offset:
            ((factors, scale),) = y.terms
            whole = self.sum(
                (others, c // scale)
                for m, c in x.terms
                if not c % scale and (others := _without(m, factors)) is not None
            )
        rest = x - whole * y
        if not rest.terms and not rest.offset:
            return whole
        low, high = (each // max(least, 1) for each in rest.bounds)
        part = self.call("quotient", (rest, y), min(low, 0), max(high, 0))
        left = rest - part * y
        self.facts.append(f"(ite (= {y} 0) (= {part} 0) (and (<= 0 {left}) (< {left} {y})))")
        if least > 0:
            left.within(0, most - 1)
        if part.terms:
            self._fractions.setdefault(part.key, (rest, y))
        return whole + part

    def truth(self, x: Poly) -> str:
        """That x, which is 0 or 1, is 1."""
        match x.items():
            case [((), 0), ((i,), 1)] if i in self.bits:
                return f"x{i}"
            case [((), 1), ((i,), -1)] if i in self.bits:
                return f"(not x{i})"
        return f"(= {x} 1)"

    def text(self, x: Poly) -> str:
        parts = [number(x.offset)]
        for monomial, coefficient in sorted(x.terms):
            factors = tuple(i for i in monomial if i not in self.bits)
            if len(factors) > 1:
                self.monomials.add(factors)
            term = f"(* {number(coefficient)} {name(factors)})" if factors else number(coefficient)
            bits = " ".join(f"x{i}" for i in monomial if i in self.bits)
            parts.append(f"(ite (and {bits}) {term} 0)" if bits else term)
        return f"(+ {' '.join(parts)})" if x.terms else parts[0]


def name(monomial: Monomial) -> str:
    return "".join(f"x{i}" for i in monomial)


def number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def _times(a: Bounds, b: Bounds) -> Bounds:
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


def _steps(x: Poly, divisor: int) -> int:
    low, high = x.bounds
    return high // divisor - low // divisor


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    rest = list(monomial)
    for i in factors:
        if i not in rest:
            return None
        rest.remove(i)
    return tuple(rest)
