"""A graph as SMT-LIB text over bit-vectors.

A float is its bits, with any payload for a NaN, so that comparing and selecting floats needs no
float theory. An operation that rounds is a fresh constant. Its definition is a separate
constraint, and leaving that out is the abstraction that `lemmas` supports.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from rewrite.core.graph import Node
from rewrite.core.primitives import APPROXIMATE, ON_FLOATS, ROUNDING, UnknownPrimitive, is_nan
from rewrite.solve import smt_float
from rewrite.solve.smt_text import bit, field, number, resized, sort

_PLAIN = {
    "iadd": "bvadd",
    "isub": "bvsub",
    "imul": "bvmul",
    "iand": "bvand",
    "ior": "bvor",
    "ixor": "bvxor",
    "inot": "bvnot",
}
_LOGIC = {"iand": "and", "ior": "or", "ixor": "xor", "inot": "not"}
_SHIFTS = {"ishl": "bvshl", "ishr": "bvashr", "ushr": "bvlshr"}
_DIVISIONS = {"udiv": "bvudiv", "umod": "bvurem", "idiv": "bvsdiv", "irem": "bvsrem"}


class Query(NamedTuple):
    text: str
    inputs: dict[str, Node]  # by their name in the text
    logic: str  # QF_BV, QF_BVFP or ALL
    widen: Mapping[str, Callable[[int], int]] = {}  # for the inputs that the text has in fewer bits


def compared_floats(node: Node) -> tuple[Node, Node] | None:
    """The two floats, if the node asks whether they have the same bits or are both NaN."""
    a, b = node.args
    if a.op == "to_bits" and b.op == "to_bits" and a.args[1] is b.args[1]:
        return a.args[0], b.args[0]
    if a.op == "to_bits" and b.op == "const" and (b is a.args[1] or not is_nan(b.value, b.bits)):
        return a.args[0], b
    return None


class Encoder:
    def __init__(self, abstract: Collection[Node] = ()) -> None:
        self.abstract = abstract
        self.names: dict[Node, str] = {}
        self.inputs: dict[str, Node] = {}
        self.preamble: list[str] = []
        self.bindings: list[str] = []
        self.constraints: list[str] = []
        self.logic = "QF_BV"

    def add(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if node not in self.names:
                self.names[node] = self.encode(node)

    def body(self, claims: Sequence[str]) -> str:
        return f"{''.join(self.bindings)}(and true {' '.join(claims)}){')' * len(self.bindings)}"

    def query(self, goal: Node) -> Query:
        assertion = self.body([*self.constraints, self.names[goal]])
        return Query(f"{''.join(self.preamble)}(assert {assertion})", self.inputs, self.logic)

    def sort(self, bits: int) -> str:
        return sort(bits)

    def fresh(self, of_sort: str) -> str:
        name = f"v{len(self.preamble)}"
        self.preamble.append(f"(declare-const {name} {of_sort})")
        return name

    def bind(self, text: str) -> str:
        if text[0] != "(":
            return text
        name = f"n{len(self.bindings)}"
        self.bindings.append(f"(let (({name} {text})) ")
        return name

    def vector(self, node: Node) -> str:
        """One bit is a Bool, so it needs converting where a bit-vector is read."""
        return f"(ite {self.names[node]} #b1 #b0)" if node.bits == 1 else self.names[node]

    def encode(self, node: Node) -> str:
        op, bits = node.op, node.bits
        if op == "const":
            return number(node.value, bits) if bits > 1 else "true" if node.value else "false"
        if op == "input":
            name = self.fresh(self.sort(bits))
            self.inputs[name] = node
            return name
        if op in APPROXIMATE or node in self.abstract:
            return self.fresh(self.sort(bits))
        if op in ROUNDING:
            name, self.logic = self.fresh(sort(bits)), "QF_BVFP"
            self.constraints.append(smt_float.defines(name, node, [*map(self.vector, node.args)]))
            return name
        args = [self.names[arg] for arg in node.args]
        if op == "bcsel":
            return self.bind(f"(ite {' '.join(args)})")
        if op == "ieq":
            floats = compared_floats(node)
            return self.bind(self.same(*floats) if floats else f"(= {' '.join(args)})")
        if op in ON_FLOATS:
            return self.bind(smt_float.plain(node, self.bind, *args))
        if bits == 1 and op in _LOGIC:
            return self.bind(f"({_LOGIC[op]} {' '.join(args)})")
        vectors = [self.vector(arg) for arg in node.args]
        if op in ("ult", "ilt"):
            return self.bind(f"({'bvult' if op == 'ult' else 'bvslt'} {' '.join(vectors)})")
        return self.from_vector(self._integer(node, *vectors), bits)

    def from_vector(self, text: str, bits: int) -> str:
        return self.bind(f"(= {text} #b1)" if bits == 1 else text)

    def same(self, a: Node, b: Node) -> str:
        return smt_float.same_floats(self.names[a], self.names[b], a.bits)

    def congruent(self, a: Node, b: Node, orders: Sequence[Sequence[Node]]) -> str:
        """If the operands of `a` equal those of `b`, in one of these orders, so do the results."""

        def equal(x: Node, y: Node) -> str:
            return self.same(x, y) if x.is_float else f"(= {self.names[x]} {self.names[y]})"

        ways = [f"(and true {' '.join(map(equal, a.args, order))})" for order in orders]
        return f"(=> (or false {' '.join(ways)}) {equal(a, b)})"

    def _integer(self, node: Node, a: str, b: str = "", *_: str) -> str:
        op, bits, size = node.op, node.bits, node.args[0].bits
        if op in _PLAIN:
            return f"({_PLAIN[op]} {a} {b})"
        if op in _SHIFTS:
            return f"({_SHIFTS[op]} {a} {_shift_count(b, bits)})"
        if op in _DIVISIONS:
            no_answer = f"(= {b} {number(0, bits)})"
            if op == "idiv":
                overflow = f"(and (= {a} {number(1 << bits - 1, bits)}) (= {b} {number(-1, bits)}))"
                no_answer = f"(or {no_answer} {overflow})"
            return f"(ite {no_answer} {number(0, bits)} ({_DIVISIONS[op]} {a} {b}))"
        if op in ("umul_high", "imul_high"):
            a, b = (resized(x, bits, 2 * bits, op == "imul_high") for x in (a, b))
            return field(f"(bvmul {a} {b})", 2 * bits - 1, bits)
        if op in ("u2u", "i2i"):
            return resized(a, size, bits, op == "i2i")
        if op == "concat":
            return f"(concat {b} {a})"
        each = [field(a, i, i) for i in range(size)]
        if op == "bitfield_reverse":
            return f"(concat {' '.join(each)})" if size > 1 else a
        if op == "bit_count":
            width = 1
            while len(each) > 1:
                wide = [resized(x, width, width + 1) for x in each]
                each = [f"(bvadd {x} {y})" for x, y in zip(wide[::2], wide[1::2], strict=False)]
                each += wide[2 * len(each) :]
                width += 1
            return resized(each[0], width, bits)
        if op in ("ufind_msb", "find_lsb"):
            found = number(-1, 8)
            for i in range(size) if op == "ufind_msb" else reversed(range(size)):
                found = f"(ite {bit(a, i)} {number(i, 8)} {found})"
            return resized(found, 8, bits, signed=True)
        raise UnknownPrimitive(op)


def _shift_count(count: str, bits: int) -> str:
    """The 32-bit count modulo the size, as a bit-vector of that size."""
    if bits.bit_count() != 1:
        # Most counts are in range, and the test lets the solver skip the divider for those.
        size = number(bits, 32)
        count = f"(ite (bvult {count} {size}) {count} (bvurem {count} {size}))"
    width = (bits - 1).bit_length()
    return resized(resized(count, 32, width), width, bits) if width else "#b0"


def alike_pairs(nodes: Sequence[Node]) -> list[tuple[Node, Node]]:
    """The pairs that apply one function."""
    alike: dict[tuple[object, ...], list[Node]] = {}
    for node in nodes:
        sizes = tuple(each.bits for each in (node, *node.args))
        alike.setdefault((node.op, sizes, node.detail), []).append(node)
    return [pair for group in alike.values() for pair in combinations(group, 2)]


def plain_query(nodes: Sequence[Node]) -> Query:
    """Whether the last of the ordered nodes can be true. An approximation is any function."""
    encoder = Encoder()
    encoder.add(nodes)
    for a, b in alike_pairs([node for node in nodes if node.op in APPROXIMATE]):
        encoder.constraints.append(encoder.congruent(a, b, [b.args]))
    return encoder.query(nodes[-1])
