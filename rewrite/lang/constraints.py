"""The sizes of a declared opcode: those that meet its `where`, and whether its numbers fit."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product

from rewrite.errors import error
from rewrite.lang import limits
from rewrite.lang import syntax as s
from rewrite.lang.literals import fits
from rewrite.lang.sizes import sizes_text
from rewrite.lang.terms import Call, Literal, Op, SizeOf, Type, walk

COMPARE: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_TESTS = ("ieq", "ine", "ult", "uge", "ilt", "ige")
_OPERATORS: dict[str, Callable[..., int]] = {
    **COMPARE,
    "+": operator.add,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": operator.mul,
    "/": lambda a, b: b and a // b,
    "%": lambda a, b: b and a % b,
    "not": operator.not_,
    "and": lambda *parts: all(parts),
    "or": lambda *parts: any(parts),
}


def signatures(decl: s.Definition, types: Sequence[Type]) -> frozenset[tuple[int, ...]] | None:
    """`types` are the operands' and then the result's. None if there is no `where`."""
    conditions = [c.condition for c in decl.clauses if c.kind == "where" and c.condition]
    if not conditions:
        return None
    keys = [(type_.sizes, type_.group) for type_ in types]
    classes = list(dict.fromkeys(keys))
    if math.prod(len(sizes) for sizes, _ in classes) > limits.SIZE_CANDIDATES:
        message = f"`{decl.name}` has more than {limits.SIZE_CANDIDATES} combinations of sizes"
        raise error(f"{message}, the limit", decl.span, "fix the size of an operand")
    names = [*(param.name for param in decl.params), "result"]
    rows = product(*(sizes for sizes, _ in classes))
    found = frozenset(
        signature
        for signature in (tuple(row[classes.index(key)] for key in keys) for row in rows)
        if all(_value(each, dict(zip(names, signature, strict=True))) for each in conditions)
    )
    if not found:
        hint = "types without bits share one size, unless the opcode has `[convert]`"
        raise error(f"no sizes of `{decl.name}` meet this", conditions[0].span, hint)
    return found


def check_fit(op: Op) -> None:
    """A definition masks its numbers. That would change a size, or what is compared with."""
    body, types = op.body, (*op.sources, op.result)
    if not body:
        return

    def pairs(first: int, second: int) -> Iterator[tuple[int, int]]:
        """The sizes that two classes of the body have together."""
        a, b = body.classes[first], body.classes[second]
        if op.signatures:
            return ((a if a > 0 else n[~a], b if b > 0 else n[~b]) for n in op.signatures)
        sizes = [{n} if n > 0 else types[~n].sizes for n in (a, b)]
        return ((x, y) for x, y in product(*sizes) if x == y or a != b)

    terms = [t for root in (body.term, *(c.term for c in op.clauses)) if root for t in walk(root)]
    tests = (t for t in terms if isinstance(t, Call) and t.op.is_builtin and t.op.name in _TESTS)
    compared = {arg for test in tests for arg in test.args}
    for term in terms:
        if isinstance(term, SizeOf):
            misfits = {bits for bits, value in pairs(term.size, term.of) if value >> bits}
        elif isinstance(term, Literal) and term in compared:
            misfits = {n for n, _ in pairs(term.size, term.size) if not fits(term.value, n)}
        else:
            continue
        if misfits:
            message = f"`{term.text}` does not fit in {sizes_text(frozenset(misfits))}"
            hint = "widen what it goes with, as in `u2u32(n)`, or leave that size out with `where`"
            raise error(message, term.span, hint)


def _value(expr: s.Expr, sizes: Mapping[str, int]) -> int:
    match expr:
        case s.Number(text) if text.isdigit():
            return int(text)
        case s.Apply("bits", (s.Name(name),)) if name in sizes:
            return sizes[name]
        case s.Operator(symbol, args) if symbol in _OPERATORS:
            return _OPERATORS[symbol](*[_value(arg, sizes) for arg in args])
    hint = "use `bits(...)` of a parameter or of `result`, numbers, arithmetic and comparisons"
    raise error("`where` is about sizes alone", expr.span, hint)
