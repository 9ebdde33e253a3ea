"""A solver for our QF_BV text, with a decision diagram for each bit.

Sums, comparisons and shifts have small diagrams, and are slow for a SAT solver. Products and values
that are compared out of line have huge ones, so the work is limited and z3 comes next.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import Any

from rewrite.solve.bdd import FALSE, TRUE, Diagrams, TooLarge

Bits = list[int]  # the lowest first; a Bool has one
Term = Any  # a name, or a list of terms

_SHIFTS = ("bvshl", "bvlshr", "bvashr")
_BITWISE = ("and", "or", "xor", "bvand", "bvor", "bvxor")
_TOO_HARD = ("define-fun", "declare-fun", "div ", "rem ")


def model(text: str, most_steps: int) -> dict[str, int] | None:
    """None if the query is unsat. Raises `TooLarge`."""
    if any(word in text for word in _TOO_HARD):
        raise TooLarge
    try:
        return _Query(text, most_steps).model()
    except RecursionError:
        raise TooLarge from None


def _parsed(text: str) -> list[Term]:
    outer: list[list[Term]] = []
    items: list[Term] = []
    for token in text.replace("(", " ( ").replace(")", " ) ").split():
        if token == "(":
            outer.append(items)
            items = []
        elif token == ")":
            outer[-1].append(items)
            items = outer.pop()
        else:
            items.append(token)
    return items


class _Query:
    def __init__(self, text: str, most_steps: int) -> None:
        self.diagrams = Diagrams(most_steps)
        self.select = self.diagrams.select
        *declarations, (command, self.goal) = _parsed(text)
        if command != "assert" or any(each[0] != "declare-const" for each in declarations):
            raise TooLarge
        self.bound: dict[str, Term] = {}
        while self.goal[0] == "let":
            self.bound.update(self.goal[1])
            self.goal = self.goal[2]
        # The inputs' bits are interleaved, below the tests and the shift counts that steer them.
        counts, self.levels = self._counts(), {}
        for place, (_, name, sort) in enumerate(declarations):
            first = 512 if sort == "Bool" else 256 if name in counts else 0
            bits = range(first, first + (1 if sort == "Bool" else int(sort[2])))
            self.levels[name] = [bit * len(declarations) + place for bit in bits]
        self.values = {"true": [TRUE], "false": [FALSE], "#b1": [TRUE], "#b0": [FALSE]}
        self.so_far = TRUE  # A value need only be right where the earlier conjuncts hold.

    def model(self) -> dict[str, int] | None:
        for part in self._conjuncts(self.goal):
            self.so_far = self.select(self.value(part)[0], self.so_far, FALSE)
            if self.so_far == FALSE:
                return None
        ones = self.diagrams.levels_set(self.so_far)
        return {
            name: sum(1 << i for i, level in enumerate(levels) if level in ones)
            for name, levels in self.levels.items()
        }

    def _conjuncts(self, term: Term) -> Iterator[Term]:
        spelled = self.bound.get(term, term) if isinstance(term, str) else term
        if spelled[0] == "and":
            for part in spelled[1:]:
                yield from self._conjuncts(part)
        else:
            yield term

    def _counts(self) -> set[str]:
        """The names whose low bits reach a shift count."""
        found: set[str] = set()
        stack = [term[2] for term in self.bound.values() if term[0] in _SHIFTS]
        while stack:
            term = stack.pop()
            if isinstance(term, str):
                stack += [self.bound[term]] if term in self.bound and term not in found else []
                found.add(term)
            elif term[0] not in _SHIFTS and (term[0][1:2] != ["extract"] or term[0][3] == "0"):
                stack += term[1:]
        return found

    def value(self, term: Term) -> Bits:
        if isinstance(term, str):
            if term not in self.values:
                if term in self.levels:
                    self.values[term] = [*map(self.diagrams.variable, self.levels[term])]
                elif term in self.bound:
                    self.values[term] = self.value(self.bound[term])
                else:
                    raise TooLarge
            return self.values[term]
        op = term[0]
        if op == "_":
            constant = int(term[1].removeprefix("bv"))
            return [-(constant >> i & 1) for i in range(int(term[2]))]
        args = [self.value(arg) for arg in term[1:]]
        if isinstance(op, str):
            return self._applied(op, args)
        if op[1] == "extract":
            return args[0][int(op[3]) : int(op[2]) + 1]
        if op[1] in ("zero_extend", "sign_extend"):
            return args[0] + [args[0][-1] if op[1] == "sign_extend" else FALSE] * int(op[2])
        raise TooLarge

    def _applied(self, op: str, args: list[Bits]) -> Bits:
        if op in _BITWISE:
            return reduce(lambda a, b: self._bitwise(op.removeprefix("bv"), a, b), args)
        a, b = args[0], args[-1]
        match op, len(args):
            case "concat", _:
                return [bit for arg in reversed(args) for bit in arg]
            case "not" | "bvnot", 1:
                return [~x for x in a]
            case "ite", 3:
                return [self.select(a[0], x, y) for x, y in zip(args[1], b, strict=True)]
            case "=", 2:
                return [self._equal(a, b)]
            case "distinct", 2:
                return [~self._equal(a, b)]
            case "bvadd", 2:
                return self._sum(a, b, FALSE)
            case "bvsub", 2:
                return self._sum(a, [~y for y in b], TRUE)
            case "bvneg", 1:
                return self._sum([FALSE] * len(a), [~x for x in a], TRUE)
            case "bvult", 2:
                return [self._less(a, b)]
            case "bvugt", 2:
                return [self._less(b, a)]
            case "bvslt", 2:
                return [self._less([*a[:-1], ~a[-1]], [*b[:-1], ~b[-1]])]
            case "bvshl" | "bvlshr" | "bvashr", 2:
                return self._shifted(op, a, b)
            case "bvmul", 2:
                total = [FALSE] * len(a)
                for i, y in enumerate(b):
                    if y != FALSE:
                        row = [self.select(y, x, FALSE) for x in a[: len(a) - i]]
                        total[i:] = self._sum(total[i:], row, FALSE)
                return total
        raise TooLarge

    def _bitwise(self, op: str, a: Bits, b: Bits) -> Bits:
        select, pairs = self.select, zip(a, b, strict=True)
        if op == "and":
            return [select(x, y, FALSE) for x, y in pairs]
        return [select(x, TRUE if op == "or" else ~y, y) for x, y in pairs]

    def _equal(self, a: Bits, b: Bits) -> int:
        select, equal = self.select, TRUE
        for x, y in zip(a, b, strict=True):
            same = select(x, y, ~y)
            if select(same, FALSE, self.so_far) != FALSE:
                equal = select(same, equal, FALSE)
        return equal

    def _less(self, a: Bits, b: Bits) -> int:
        select, less = self.select, FALSE
        for x, y in zip(a, b, strict=True):
            less = select(select(x, y, ~y), less, y)
        return less

    def _sum(self, a: Bits, b: Bits, carry: int) -> Bits:
        select, total = self.select, []
        for x, y in zip(a, b, strict=True):
            differ = select(x, ~y, y)
            total.append(select(differ, ~carry, carry))
            carry = select(differ, carry, x)
        return total

    def _shifted(self, op: str, a: Bits, count: Bits) -> Bits:
        size, fill = len(a), a[-1] if op == "bvashr" else FALSE
        for i, test in enumerate(count):
            if test != FALSE:
                by = min(1 << i, size)
                moved = [fill] * by + a[: size - by] if op == "bvshl" else a[by:] + [fill] * by
                a = [self.select(test, x, y) for x, y in zip(moved, a, strict=True)]
        return a
