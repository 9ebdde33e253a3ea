"""Expressions over built-in opcodes: what is cut out of a shader, and what may replace it.

Equal expressions are one value. All that a rule may ask of a node is in its `flags`, so a rule is
made weaker by taking flags away.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rewrite.core.evaluate import run_op
from rewrite.core.table import named
from rewrite.core.vector_float import Array

VARIABLE, SYMBOL, LITERAL = "?", "#", "="
SHARED = "shared"  # The instruction has readers outside the expression.
ONCE = "used_once"
# Before the name of a hint, on the one or two variables that it is asked of. No proof needs a hint,
# so it is never taken away.
HINT = "hint "
TREE = "tree"  # On the root of a cut that is to be rearranged, not enumerated for.

Sort = tuple[int, bool]  # a size, and whether the value is a float


class Expr(NamedTuple):
    op: str  # an opcode, or one of the three kinds of leaf
    bits: int
    is_float: bool
    args: tuple[Expr, ...] = ()
    value: int = 0  # a literal's bits, the number of a variable or symbol, or a lane of a vector
    flags: tuple[str, ...] = ()

    @property
    def sort(self) -> Sort:
        return self.bits, self.is_float

    @property
    def is_constant(self) -> bool:
        return all(arg.is_constant for arg in self.args) and self.op != VARIABLE


class Draft(NamedTuple):
    """A rule that is yet to be proved. Its guard is the flags of its pattern, and `tests`."""

    pattern: Expr
    replacement: Expr  # A part that equals a part of the pattern is that very instruction.
    tests: tuple[Expr, ...] = ()

    def mapped(self, change: Callable[[Expr], Expr]) -> Draft:
        pattern, replacement, *tests = (rebuilt(each, change) for each in (*self[:2], *self.tests))
        return Draft(pattern, replacement, tuple(tests))

    def substituted(self, new: Mapping[Expr, Expr]) -> Draft:
        return Draft(substituted(self.pattern, new), substituted(self.replacement, new), self.tests)

    def keeping(self, is_kept: Callable[[str], bool]) -> Draft:
        def change(node: Expr) -> Expr:
            return node._replace(flags=tuple(f for f in node.flags if is_hinted(f) or is_kept(f)))

        return self.mapped(change)


def is_hinted(flag: str) -> bool:
    return flag.startswith(HINT)


def literal(value: int, sort: Sort) -> Expr:
    return Expr(LITERAL, *sort, (), value & (1 << sort[0]) - 1)


def nodes(*roots: Expr, stop: Iterable[Expr] = ()) -> list[Expr]:
    """Each once, operands first. Those in `stop` are listed, but not entered."""
    found: dict[Expr, None] = {}
    closed = set(stop)

    def visit(node: Expr) -> None:
        if node not in found:
            for arg in () if node in closed else node.args:
                visit(arg)
            found[node] = None

    for root in roots:
        visit(root)
    return list(found)


def of_kind(kind: str, *roots: Expr) -> list[Expr]:
    return [node for node in nodes(*roots) if node.op == kind]


def calls(*roots: Expr) -> list[Expr]:
    return [node for node in nodes(*roots) if node.args]


def rebuilt(node: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """`change` is given each node, after its operands."""
    return change(node._replace(args=tuple(rebuilt(arg, change) for arg in node.args)))


def substituted(node: Expr, new: Mapping[Expr, Expr]) -> Expr:
    if node in new or not node.args:
        return new.get(node, node)
    return node._replace(args=tuple(substituted(arg, new) for arg in node.args))


def removed(pattern: Expr, staying: Iterable[Expr] = ()) -> list[Expr]:
    """The instructions that go away with the root, if those in `staying` and the shared do not."""
    inner = calls(pattern)
    kept = set(nodes(*staying, *(node for node in inner if SHARED in node.flags)))
    return [node for node in inner if node not in kept]


def built(draft: Draft) -> list[Expr]:
    """The new instructions. Terms over constants are folded."""
    old = set(nodes(draft.pattern))
    return [node for node in calls(draft.replacement) if node not in old and not node.is_constant]


def reused(draft: Draft) -> list[Expr]:
    old = set(calls(draft.pattern))
    return [node for node in nodes(draft.replacement, stop=old) if node in old]


def apply(
    op: str, bits: int, sizes: Sequence[int], args: Sequence[Array], lane: int = 0
) -> tuple[Array, Array]:
    """The result, and where it is undefined."""
    return run_op(named(op), [[arg] for arg in args], sizes, bits)[lane]


def evaluate(root: Expr, values: dict[Expr, Array]) -> tuple[Array, Array]:
    """Adds to `values`, which holds the variables and symbols. Also gives the undefined rows."""
    undefined: Array = np.zeros(1, np.uint64)
    for node in nodes(root, stop=values):
        if node.op == LITERAL:
            values[node] = np.array([node.value], np.uint64)
        elif node not in values:
            sizes, args = [arg.bits for arg in node.args], [values[arg] for arg in node.args]
            values[node], here = apply(node.op, node.bits, sizes, args, node.value)
            undefined = undefined | here
    return values[root], undefined


def encoded(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def expr_from(stored: Sequence[Any]) -> Expr:
    op, bits, is_float, args, value, flags = stored
    return Expr(op, bits, is_float, tuple(map(expr_from, args)), value, tuple(flags))


def draft_from(stored: Sequence[Any]) -> Draft:
    return Draft(expr_from(stored[0]), expr_from(stored[1]), tuple(map(expr_from, stored[2])))
