"""How many bits a float can need, and when rounding it twice is the same as rounding it once.

`tests/solve/test_precision.py` tries each condition on every operand of tiny formats.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rewrite.core.formats import FORMATS, Format
from rewrite.core.graph import Node
from rewrite.lang.literals import as_float

ARITHMETIC = ("ieee_add", "ieee_mul", "ieee_fma", "ieee_div", "ieee_sqrt")
FROM_INTEGER = ("ieee_from_int", "ieee_from_uint")
_SELECTIONS = ("ieee_neg", "ieee_abs", "ieee_min", "ieee_max", "bcsel", "flush")


class Span(NamedTuple):
    """Each finite value has at most `digits` significant bits, in places `lowest` to `highest`."""

    digits: int
    lowest: int
    highest: int

    def fits(self, form: Format) -> bool:
        room = whole(form)
        is_in_range = room.lowest <= self.lowest and self.highest <= room.highest
        return is_in_range and self.digits <= room.digits

    def rounded(self, form: Format) -> Span:
        """Rounding can carry into a new place, and overflow can give the largest float."""
        if self.fits(form):
            return self
        room = whole(form)
        lowest = max(min(self.lowest, room.highest - form.fraction), room.lowest)
        return Span(room.digits, lowest, max(min(self.highest + 1, room.highest), lowest))


def whole(form: Format) -> Span:
    return Span(form.fraction + 1, 1 - form.bias - form.fraction, form.bias)


def of_result(op: str, spans: Sequence[Span], form: Format) -> Span:
    """Before it is rounded to `form`. A quotient or root is cut off beyond what that can hold."""
    a, b, digits = spans[0], spans[-1], form.fraction + 2
    if op == "ieee_fma":
        return of_result("ieee_add", [of_result("ieee_mul", spans[:2], form), b], form)
    if op == "ieee_mul":
        return Span(a.digits + b.digits, a.lowest + b.lowest, a.highest + b.highest + 1)
    if op == "ieee_div":
        return Span(digits, a.lowest - b.highest - digits, a.highest - b.lowest)
    if op == "ieee_sqrt":
        return Span(digits, a.lowest // 2 - digits, a.highest // 2)
    lowest, highest = min(a.lowest, b.lowest), max(a.highest, b.highest) + 1
    return Span(highest - lowest + 1, lowest, highest)


def span(node: Node, unrounded: Collection[Node], depth: int = 6) -> Span | None:
    """None if nothing is known but the node's size, or if it is a real number."""
    if node in unrounded or not depth:
        return None
    if node.op == "const":
        return _of_number(as_float(node.value, node.bits))
    if node.op in _SELECTIONS or node.op == "ieee_round":
        spans = _operands(node, unrounded, depth)
        if not spans:
            return None
        digits, lowest, highest = zip(*spans, strict=True)
        if node.op == "ieee_round":  # A float with a fraction is below 2 ** (digits - 1).
            return Span(digits[0], max(lowest[0], 0), max(highest[0], digits[0]))
        return Span(max(digits), min(lowest), max(highest))
    before = before_rounding(node, unrounded, depth)
    return before and before.rounded(FORMATS[node.bits])


def before_rounding(node: Node, unrounded: Collection[Node], depth: int = 6) -> Span | None:
    if node.op in FROM_INTEGER:
        return Span(node.args[0].bits, 0, node.args[0].bits - 1)
    if node.op == "ieee_convert" and node.args[0] not in unrounded:
        return span(node.args[0], unrounded, depth - 1) or whole(FORMATS[node.args[0].bits])
    spans = _operands(node, unrounded, depth) if node.op in ARITHMETIC else None
    return of_result(node.op, spans, FORMATS[node.bits]) if spans else None


def is_exact(node: Node, unrounded: Collection[Node]) -> bool:
    """Whether an operation that rounds never has anything to round."""
    before = before_rounding(node, unrounded)
    return before is not None and before.fits(FORMATS[node.bits])


def size_of_product(a: Node, b: Node, unrounded: Collection[Node]) -> int | None:
    """The least size, up to theirs, that holds two factors and their exact product."""
    if not (first := span(a, unrounded)) or not (second := span(b, unrounded)):
        return None
    spans = (first, second, of_result("ieee_mul", (first, second), FORMATS[a.bits]))
    sizes = (n for n, form in FORMATS.items() if all(each.fits(form) for each in spans))
    return next((n for n in sizes if n <= a.bits), None)


def fit(nodes: Sequence[Node], bits: int, unrounded: Collection[Node]) -> bool:
    """Whether converting each to `bits` loses nothing."""
    return all((found := span(node, unrounded)) and found.fits(FORMATS[bits]) for node in nodes)


def _operands(node: Node, unrounded: Collection[Node], depth: int) -> list[Span] | None:
    spans = []
    for arg in (arg for arg in node.args if arg.is_float):
        if not (found := span(arg, unrounded, depth - 1)):
            return None
        spans.append(found)
    return spans


def _of_number(value: float) -> Span:
    top, bottom = abs(value).as_integer_ratio() if value and math.isfinite(value) else (1, 1)
    lowest, highest = (n.bit_length() - bottom.bit_length() for n in (top & -top, top))
    return Span(highest - lowest + 1, lowest, highest)


def rounds_once(op: str, narrow: Format, wide: Format, first: str, second: str) -> bool:
    """Whether, on operands of `narrow`, rounding `op` to `wide` first never changes the result.

    The directions are `rne` or `rtz`. The first rounding does harm only by landing on a point at
    which the second changes its answer, so the exact result must keep its distance from those.
    """
    p, q = narrow.fraction + 1, wide.fraction + 1
    if q < p or wide.bias < 2 * (narrow.bias + p):  # Else `wide` could overflow or underflow.
        return False
    if first == second == "rtz":
        return True
    if op == "ieee_mul":
        return q >= 2 * p
    if op == "ieee_div":
        return q >= 2 * p + 2
    if op == "ieee_sqrt":
        return q >= 2 * p + (4 if first == "rtz" else 2)
    # A sum that does not fit is one addend, give or take far less than half a unit of `narrow`.
    if op == "ieee_add":
        return second == "rne" and q >= 2 * p + 2
    # That addend must not be the product, which can be a tie. So `wide` must hold every place.
    places = whole(narrow).highest - whole(narrow).lowest + 1
    return second == "rne" and q >= max(3 * p + 3, places + 1)
