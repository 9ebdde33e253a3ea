"""Queries on a few bits, for the sizes whose values a goal only compares, selects and negates.

As in `order`, all that matters of such a value is its top bit, and the *rank* of its other bits
among the goal's constants and other values. So the query is `sat` just if the full one is. It is
also the same text at 16, 32 and 64 bits, so the solver is asked once.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from rewrite.core.graph import Node
from rewrite.core.primitives import APPROXIMATE, CASTS, FORMATS, KEEPS_ORDER, ON_FLOATS
from rewrite.lang.literals import QUIET_NAN
from rewrite.solve import smt
from rewrite.solve.smt_text import bit, field, number, sort


class Scale(NamedTuple):
    """The values of one size, in `width` bits. Each cut has a rank, and the next values follow."""

    bits: int
    width: int
    cuts: tuple[int, ...]
    ranks: tuple[int, ...]

    def narrowed(self, constant: int) -> int:
        sign, size = divmod(constant, 1 << self.bits - 1)
        return sign << self.width - 1 | self.ranks[self.cuts.index(size)]

    def widened(self, value: int) -> int:
        sign, rank = divmod(value, 1 << self.width - 1)
        place = bisect_right(self.ranks, rank) - 1
        return sign << self.bits - 1 | self.cuts[place] + rank - self.ranks[place]


def scales(
    nodes: Sequence[Node], abstract: Collection[Node], lemmas: Iterable[Node]
) -> tuple[Scale, ...]:
    """`lemmas` are the nodes of all that will be said about the `abstract` ones."""
    free: Counter[int] = Counter()
    readers = Counter(arg for node in nodes for arg in node.args)
    cuts: dict[int, set[int]] = {}
    computed = {1}
    for index, node in enumerate([*nodes, *lemmas]):
        op, bits = node.op, node.bits
        if op == "const":
            cuts.setdefault(bits, set()).add(node.value % (1 << bits - 1))
        elif op == "input" or op in APPROXIMATE or (node in abstract and op != "imul"):
            free[bits] += index < len(nodes)
        elif op in ON_FLOATS and (op in KEEPS_ORDER or op in CASTS):
            form = FORMATS[node.args[0].bits]
            edge = 1 << form.fraction if op == "flush" else 0
            cuts.setdefault(form.bits, set()).update((edge, form.infinity))
        elif op not in KEEPS_ORDER and not (_is_any_nan(node) and readers[node.args[0]] == 1):
            computed.update([bits, *[arg.bits for arg in node.args]])
    found = (
        _scale(bits, frozenset(cuts.get(bits, ())), count)
        for bits, count in free.items()
        if bits not in computed
    )
    return tuple(scale for scale in found if scale.width < scale.bits)


def _is_any_nan(node: Node) -> bool:
    """An input with the bits of a quiet NaN set, as `OpenNans` makes."""
    if node.op != "ior" or node.args[0].op != "input" or node.args[1].op != "const":
        return False
    return node.args[1].value == QUIET_NAN.get(node.bits)


@lru_cache(maxsize=1024)
def _scale(bits: int, constants: frozenset[int], count: int) -> Scale:
    """After each cut there is room for `count` values, or for all that there are."""
    cuts = sorted(constants | {0})
    gaps = [high - low for low, high in pairwise([*cuts, 1 << bits - 1])]
    room = [min(gap, count + 1) for gap in gaps]
    width = max(1, (sum(room) - 1).bit_length())
    widest = gaps.index(max(gaps))
    room[widest] += (1 << width) - sum(room)
    if room[widest] > gaps[widest]:  # Some rank would stand for no value.
        width = bits
    return Scale(bits, width + 1, tuple(cuts), (0, *accumulate(room[:-1])))


class RankEncoder(smt.Encoder):
    def __init__(self, scales: Iterable[Scale], abstract: Collection[Node] = ()) -> None:
        super().__init__(abstract)
        self.scales = {scale.bits: scale for scale in scales}

    def sort(self, bits: int) -> str:
        return sort(self.scales[bits].width if bits in self.scales else bits)

    def query(self, goal: Node) -> smt.Query:
        widen = {
            name: self.scales[node.bits].widened
            for name, node in self.inputs.items()
            if node.bits in self.scales
        }
        return super().query(goal)._replace(widen=widen)

    def same(self, a: Node, b: Node) -> str:
        if not (scale := self.scales.get(a.bits)):
            return super().same(a, b)
        x, y = self.names[a], self.names[b]
        return f"(or (= {x} {y}) (and {_is_nan(scale, x)} {_is_nan(scale, y)}))"

    def encode(self, node: Node) -> str:
        scale = self.scales.get((node.args[0] if node.args else node).bits)
        if not scale or node.op in APPROXIMATE or node in self.abstract:
            return super().encode(node)
        if node.op == "const":
            return number(scale.narrowed(node.value), scale.width)
        names = [self.names[arg] for arg in node.args]
        if _is_any_nan(node):  # Nothing else reads the input, so it may as well have those bits.
            self.constraints.append(f"(not {_is_below(scale, names[0], QUIET_NAN[scale.bits])})")
            return names[0]
        if node.op in ON_FLOATS:
            return self.bind(_on_floats(node.op, scale, *names))
        return super().encode(node)


def _size(scale: Scale, x: str) -> str:
    return field(x, scale.width - 2, 0)


def _is_below(scale: Scale, x: str, cut: int) -> str:
    return f"(bvult {_size(scale, x)} {number(scale.narrowed(cut), scale.width - 1)})"


def _is_nan(scale: Scale, x: str) -> str:
    infinity = number(scale.narrowed(FORMATS[scale.bits].infinity), scale.width - 1)
    return f"(bvugt {_size(scale, x)} {infinity})"


def _on_floats(op: str, scale: Scale, a: str, b: str = "") -> str:
    top = scale.width - 1
    sign = number(1 << top, scale.width)
    match op:
        case "to_float":
            return a
        case "to_bits":
            return f"(ite {_is_nan(scale, a)} {b} {a})"
        case "ieee_neg":
            return f"(bvxor {a} {sign})"
        case "ieee_abs":
            return f"(concat #b0 {_size(scale, a)})"
        case "flush":
            tiny = _is_below(scale, a, 1 << FORMATS[scale.bits].fraction)
            return f"(ite {tiny} (bvand {a} {sign}) {a})"
        case "ieee_is_nan":
            return _is_nan(scale, a)
        case "ieee_is_negative":
            return f"(and {bit(a, top)} (not {_is_nan(scale, a)}))"
    a_nan, b_nan, x, y = _is_nan(scale, a), _is_nan(scale, b), _size(scale, a), _size(scale, b)
    # With -0 below +0.
    a_minus, b_plus = bit(a, top), f"(not {bit(b, top)})"
    before = f"(ite {a_minus} (or {b_plus} (bvult {y} {x})) (and {b_plus} (bvult {x} {y})))"
    zeros = f"(and (= {x} {number(0, top)}) (= {y} {number(0, top)}))"
    if op in ("ieee_min", "ieee_max"):
        first = before if op == "ieee_min" else f"(not {before})"
        return f"(ite (or {b_nan} (and (not {a_nan}) {first})) {a} {b})"
    test = {
        "ieee_lt": f"(and (not {zeros}) {before})",
        "ieee_le": f"(or {zeros} (= {a} {b}) {before})",
        "ieee_eq": f"(or {zeros} (= {a} {b}))",
    }[op]
    return f"(and (not {a_nan}) (not {b_nan}) {test})"
