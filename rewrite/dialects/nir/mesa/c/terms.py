"""The graph that C is run on. It removes little more than what C's promotions leave behind.

It does not use the prover's simplifier, so that a digest of its nodes outlives changes to that.
"""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import sha256

from rewrite.core.graph import Node, OpenNans, ordered
from rewrite.core.primitives import COMMUTATIVE, FORMATS
from rewrite.solve.search import Budget, Outcome, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.solve.tactics import FULL

_EXTENSIONS = ("u2u", "i2i")
_UNSIGNED = {"idiv": "udiv", "udiv": "udiv", "irem": "umod", "umod": "umod"}


class Terms(OpenNans):
    def __init__(self) -> None:
        super().__init__()
        self._floats: dict[Node, Node] = {}  # what `to_bits` has taken apart

    def select(self, condition: Node, a: Node, b: Node) -> Node:
        return a if a is b else self.apply("bcsel", a.bits, condition, a, b)

    def equals(self, node: Node, value: int) -> Node:
        return self.apply("ieq", 1, node, self.const(value, node.bits))

    def resized(self, node: Node, bits: int, signed: bool = False) -> Node:
        return node if bits == node.bits else self.apply("i2i" if signed else "u2u", bits, node)

    def to_float(self, node: Node) -> Node:
        """Recognises a flush that is done on the bits, if some condition holds."""
        if node in self._floats:
            return self._floats[node]
        if node.op == "bcsel" and not node.is_float:
            condition, *arms = node.args
            for index, (plain, flushed) in enumerate((arms, arms[::-1])):
                if flushed.op == "bcsel" and flushed is self._flushed(plain):
                    value = self.to_float(plain)
                    floats = [value, self.apply("flush", node.bits, value)]
                    return self.select(condition, floats[index], floats[1 - index])
        return super().to_float(node)

    def _flushed(self, node: Node) -> Node:
        form = FORMATS[node.bits]
        masks = (self.const(mask, node.bits) for mask in (form.infinity, form.sign))
        exponent, sign = (self.apply("iand", node.bits, node, mask) for mask in masks)
        return self.select(self.equals(exponent, 0), sign, node)

    def to_bits(self, node: Node) -> Node:
        """C keeps the bits of a NaN that it only moves or flushes."""
        if node.op == "to_float":
            return node.args[0]
        if node.op == "flush" and node.args[0].op == "to_float":
            is_nan = self.apply("ieee_is_nan", 1, node.args[0])
            bits = self.select(is_nan, self.to_bits(node.args[0]), super().to_bits(node))
        elif node.op == "bcsel" and any(arm.op == "to_float" for arm in node.args):
            bits = self.select(node.args[0], *map(self.to_bits, node.args[1:]))
        else:
            return super().to_bits(node)
        self._floats[bits] = node
        return bits

    def node(
        self, op: str, bits: int, is_float: bool, args: tuple[Node, ...], detail: int | str
    ) -> Node:
        if op in COMMUTATIVE and args[0].op == "const":
            args = (args[1], args[0], *args[2:])
        simpler = self._simpler(op, bits, args) or self._narrower(op, bits, args, detail)
        return simpler or super().node(op, bits, is_float, args, detail)

    def _simpler(self, op: str, bits: int, args: tuple[Node, ...]) -> Node | None:
        a, last = args[0], args[-1]
        inner = a.args[0] if a.op in _EXTENSIONS and a.args[0].bits < a.bits else None
        if op == "bcsel":
            return self._selected(*args)
        if op == "inot" and a.op == "inot":
            return a.args[0]
        if op in _EXTENSIONS and inner and (bits <= a.bits or a.op in ("u2u", op)):
            return self.resized(inner, bits, a.op == "i2i")
        if op == "i2i" and bits < a.bits:
            return self.resized(a, bits)
        if op == "ieee_convert" and a.op == op and a.args[0].bits == bits < a.bits:
            return a.args[0]
        if op not in ("iand", "ieq") or last.op != "const":
            return None
        if inner and a.op == "u2u" and not last.value >> inner.bits:
            narrow = self.const(last.value, inner.bits)
            result = self.apply(op, 1 if op == "ieq" else inner.bits, inner, narrow)
            return self.resized(result, bits)
        if op == "ieq" and a.bits == 1:
            return a if last.value else self.negate(a)
        if a.op == "bcsel" and a.args[1].op == a.args[2].op == "const":
            return self.select(a.args[0], *(self.apply(op, bits, arm, last) for arm in a.args[1:]))
        return None

    def _narrower(
        self, op: str, bits: int, args: tuple[Node, ...], detail: int | str
    ) -> Node | None:
        """Solvers are slow to see that a wide divider or multiplier does a narrow one's job."""
        if op in _UNSIGNED and (found := _widened(args, "u2u")):
            return self.resized(self.apply(_UNSIGNED[op], found[0].bits, *found), bits)
        if op == "irem" and (found := _widened(args, "i2i")):
            return self.resized(self.apply(op, found[0].bits, *found), bits, signed=True)
        if op == "ieee_convert" and args[0].op == "ieee_mul":  # The wide product is exact.
            factors = _widened(args[0].args, op)
            if factors and factors[0].bits == bits:
                return self.apply("ieee_mul", bits, *factors, detail=detail)
        return None

    def _selected(self, condition: Node, a: Node, b: Node) -> Node | None:
        if condition.op == "inot":
            return self.select(condition.args[0], b, a)
        if a is b:
            return a
        if a.bits == 1 and a.op == "const":
            return self.any(condition, b) if a.value else self.all(self.negate(condition), b)
        if a.bits == 1 and b.op == "const":
            return self.any(self.negate(condition), a) if b.value else self.all(condition, a)
        # A sum or a mask that grows under a condition is a chain, and not a tree.
        for arm, other, index in ((a, b, 0), (b, a, 1)):
            if arm.op in ("iadd", "ior") and arm.args[0] is other and arm.bits > 1:
                zero = self.const(0, arm.bits)
                arms = (zero, arm.args[1]) if index else (arm.args[1], zero)
                return self.apply(arm.op, arm.bits, other, self.select(condition, *arms))
        return None


def _widened(args: Sequence[Node], op: str) -> list[Node]:
    """The narrower values, if each is one of the same size that this has widened."""
    found = [arg.args[0] for arg in args if arg.op == op and 1 < arg.args[0].bits < arg.bits]
    return found if len(found) == len(args) and found[0].bits == found[-1].bits else []


def satisfy(goal: Node, seconds: float) -> Outcome:
    """Whether one bit of any graph can be true."""
    graph = NormalGraph()
    return Search(graph, graph.simplified(goal), Budget(seconds)).run(FULL)


def digest(roots: Sequence[Node]) -> str:
    """The same for graphs that differ only in the order of commutative operands."""
    digests: dict[Node, str] = {}
    for node in ordered(roots):
        args = [digests[arg] for arg in node.args]
        if node.op in COMMUTATIVE:
            args[:2] = sorted(args[:2])
        digests[node] = sha256(repr((node.op, node.bits, node.detail, args)).encode()).hexdigest()
    return sha256(" ".join(digests[root] for root in roots).encode()).hexdigest()
