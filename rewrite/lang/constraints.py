"""`where` clauses: conditions between the sizes of an opcode, to the sizes that meet them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from itertools import product

from rewrite.errors import error
from rewrite.lang import limits
from rewrite.lang import syntax as s
from rewrite.lang.terms import Type

COMPARE: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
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
