"""Rewrites of integer primitives. Each gives an equal, simpler node, or None.

A constant operand of a commutative primitive is always the second.
"""

from __future__ import annotations

from collections.abc import Callable

from rewrite.core.graph import Node
from rewrite.core.primitives import count_mask, is_nan
from rewrite.lang.literals import QUIET_NAN
from rewrite.solve.simplify_base import AnalysedGraph


def simplify(g: AnalysedGraph, op: str, bits: int, args: tuple[Node, ...]) -> Node | None:
    rewrite = _REWRITES.get(op)
    return rewrite(g, op, bits, *args) if rewrite else None


def _ones(bits: int) -> int:
    return (1 << bits) - 1


def _opposite(a: Node, b: Node) -> bool:
    return (a.op == "inot" and a.args[0] is b) or (b.op == "inot" and b.args[0] is a)


def _logic(g: AnalysedGraph, op: str, bits: int, a: Node, b: Node) -> Node | None:
    ones = _ones(bits)
    if a is b:
        return g.const(0, bits) if op == "ixor" else a
    if _opposite(a, b):
        return g.const(0 if op == "iand" else ones, bits)
    if b.op != "const":
        return None
    if b.value == 0:
        return b if op == "iand" else a
    if b.value == ones:
        return a if op == "iand" else b if op == "ior" else g.apply("inot", bits, a)
    if a.op == op and a.args[1].op == "const":
        return g.apply(op, bits, a.args[0], g.apply(op, bits, a.args[1], b))
    if a.op == "concat":
        half = bits // 2
        low = g.apply(op, half, a.args[0], g.const(b.value, half))
        return g.apply(
            "concat", bits, low, g.apply(op, half, a.args[1], g.const(b.value >> half, half))
        )
    return None


def _inot(g: AnalysedGraph, op: str, bits: int, a: Node) -> Node | None:
    return a.args[0] if a.op == "inot" else None


def _select(g: AnalysedGraph, op: str, bits: int, c: Node, a: Node, b: Node) -> Node | None:
    if c.op == "const":
        return a if c.value else b
    if c.op == "inot":
        return g.apply(op, bits, c.args[0], b, a)
    if a is b:
        return a
    if a.op == "bcsel" and a.args[0] is c:
        return g.apply(op, bits, c, a.args[1], b)
    if b.op == "bcsel" and b.args[0] is c:
        return g.apply(op, bits, c, a, b.args[2])
    if a.op == b.op == "ieee_neg":
        return g.apply(a.op, bits, g.apply(op, bits, c, a.args[0], b.args[0]))
    if bits == 1 and a.op == "const":
        return g.any(c, b) if a.value else g.all(g.negate(c), b)
    if bits == 1 and b.op == "const":
        return g.any(g.negate(c), a) if b.value else g.all(c, a)
    return None


def _equal(g: AnalysedGraph, op: str, bits: int, a: Node, b: Node) -> Node | None:
    if a is b:
        return g.true
    if a.bits == 1:
        if b.op == "const":
            return a if b.value else g.negate(a)
        return g.false if _opposite(a, b) else None
    if a.op == b.op == "concat":
        return g.all(*[g.apply(op, 1, x, y) for x, y in zip(a.args, b.args, strict=True)])
    if a.op == b.op == "bcsel" and a.args[0] is b.args[0]:
        arms = [g.apply(op, 1, a.args[i], b.args[i]) for i in (1, 2)]
        return g.apply("bcsel", 1, a.args[0], *arms)
    if a.op == "to_bits" and b.op == "const" and not is_nan(b.value, b.bits):
        # The payload cannot matter, so it need not be an input.
        plain = g.const(QUIET_NAN[a.bits], a.bits)
        if a.args[1] is not plain:
            return g.apply(op, 1, g.node("to_bits", a.bits, False, (a.args[0], plain), ""), b)
    difference = g.polynomials.difference(a, b)
    return None if difference.keys() - {()} else g.const(not difference, 1)


def _less(g: AnalysedGraph, op: str, bits: int, a: Node, b: Node) -> Node | None:
    if a is b or (op == "ult" and b.op == "const" and b.value == 0):
        return g.false
    return None


def _shift(g: AnalysedGraph, op: str, bits: int, a: Node, count: Node) -> Node | None:
    if a.op == "const" and a.value == 0:
        return a
    # A mask that keeps all the bits which the shift reads does nothing.
    is_masked = count.op == "iand" and count.args[1].op == "const"
    if is_masked and not ~count.args[1].value & count_mask(bits):
        return g.apply(op, bits, a, count.args[0])
    if count.op != "const":
        # Shifts move bits, so they commute with logic. The count is then read once on each side.
        if a.op in ("iand", "ior", "ixor") and a.args[1].op != "const":
            return g.apply(a.op, bits, *[g.apply(op, bits, each, count) for each in a.args])
        return None
    by = count.value % bits
    if by == 0:
        return a
    if by != count.value:
        return g.apply(op, bits, a, g.const(by, 32))
    if op == "ushr" and a.op == "concat" and by == bits // 2:
        return g.apply("u2u", bits, a.args[1])
    if a.op == op and a.args[1].op == "const":
        by += a.args[1].value
        if by >= bits and op != "ishr":
            return g.const(0, bits)
        return g.apply(op, bits, a.args[0], g.const(min(by, bits - 1), 32))
    return None


def _resize(g: AnalysedGraph, op: str, bits: int, a: Node) -> Node | None:
    if bits == a.bits:
        return a
    if a.bits == 1:
        return g.apply("bcsel", bits, a, g.const(1 if op == "u2u" else -1, bits), g.const(0, bits))
    if bits > a.bits:
        widened = a.op in ("u2u", op) and a.bits > a.args[0].bits
        return g.apply(a.op, bits, a.args[0]) if widened else None
    if op == "i2i":
        return g.apply("u2u", bits, a)
    if a.op in ("u2u", "i2i"):
        return g.apply(a.op, bits, a.args[0])
    if a.op == "concat":
        return g.apply(op, bits, a.args[0])
    if a.op in ("iadd", "isub", "imul", "iand", "ior", "ixor", "inot"):
        return g.apply(a.op, bits, *[g.apply(op, bits, arg) for arg in a.args])
    if a.op == "bcsel":
        return g.apply(a.op, bits, a.args[0], *[g.apply(op, bits, arg) for arg in a.args[1:]])
    if a.op == "ishl" and a.args[1].op == "const":
        if a.args[1].value >= bits:
            return g.const(0, bits)
        return g.apply(a.op, bits, g.apply(op, bits, a.args[0]), a.args[1])
    return None


def _concat(g: AnalysedGraph, op: str, bits: int, low: Node, high: Node) -> Node | None:
    if not (low.op == high.op == "u2u" and low.args[0].bits == bits):
        return None
    whole = low.args[0]
    return whole if high.args[0] is g.apply("ushr", bits, whole, g.const(low.bits, 32)) else None


def _divide(g: AnalysedGraph, op: str, bits: int, a: Node, b: Node) -> Node | None:
    if a.op == "const" and a.value == 0:
        return a
    if a is b and bits > 1:
        zero = g.const(0, bits)
        whole = g.const(op in ("udiv", "idiv"), bits)
        return g.apply("bcsel", bits, g.apply("ieq", 1, a, zero), zero, whole)
    if b.op != "const":
        return _divide_product(g, op, bits, a, b) if a.op == "imul" and b in a.args else None
    if b.value == 0:
        return b
    if bits == 1:
        return None
    if op in ("idiv", "irem") and b.value >> bits - 1:
        return _divide_by_negative(g, op, bits, a, b)
    if b.value.bit_count() != 1:
        return None
    log = b.value.bit_length() - 1
    if op == "udiv":
        return g.apply("ushr", bits, a, g.const(log, 32))
    if op == "umod":
        return g.apply("iand", bits, a, g.const(b.value - 1, bits))
    # Rounding toward zero is rounding down, unless a is negative and something is left over.
    zero, low = g.const(0, bits), g.apply("iand", bits, a, g.const(b.value - 1, bits))
    raised = g.all(g.apply("ilt", 1, a, zero), g.negate(g.apply("ieq", 1, low, zero)))
    if op == "irem":
        return g.apply("bcsel", bits, raised, g.apply("ior", bits, a, g.const(-b.value, bits)), low)
    down = g.apply("ishr", bits, a, g.const(log, 32))
    return g.apply("bcsel", bits, raised, g.apply("iadd", bits, down, g.const(1, bits)), down)


def _divide_product(g: AnalysedGraph, op: str, bits: int, product: Node, b: Node) -> Node:
    """`x * b / b` is x, where the product did not wrap."""
    zero, signed = g.const(0, bits), op in ("idiv", "irem")
    high = g.apply("imul_high" if signed else "umul_high", bits, *product.args)
    whole = g.apply("ishr", bits, product, g.const(bits - 1, 32)) if signed else zero
    cancels = g.all(g.apply("ieq", 1, high, whole), g.negate(g.apply("ieq", 1, b, zero)))
    answer = product.args[product.args[0] is b] if op in ("udiv", "idiv") else zero
    return g.apply("bcsel", bits, cancels, answer, g.intern(op, bits, False, (product, b), ""))


def _divide_by_negative(g: AnalysedGraph, op: str, bits: int, a: Node, b: Node) -> Node | None:
    zero = g.const(0, bits)
    if b.value == 1 << bits - 1:
        arms = (g.const(1, bits), zero) if op == "idiv" else (zero, a)
        return g.apply("bcsel", bits, g.apply("ieq", 1, a, b), *arms)
    if op == "idiv" and b.value == _ones(bits):  # This one can overflow.
        return None
    positive = g.apply(op, bits, a, g.const(-b.value, bits))
    return g.apply("isub", bits, zero, positive) if op == "idiv" else positive


def _multiply(g: AnalysedGraph, op: str, bits: int, a: Node, b: Node) -> Node | None:
    if b.op != "const" or bits == 1:
        return None
    if b.value.bit_count() == 1:
        return g.apply("ishl", bits, a, g.const(b.value.bit_length() - 1, 32))
    negated = -b.value & _ones(bits)
    if negated.bit_count() == 1:
        product = g.apply(op, bits, a, g.const(negated, bits))
        return g.apply("isub", bits, g.const(0, bits), product)
    return None


_REWRITES: dict[str, Callable[..., Node | None]] = {
    **dict.fromkeys(("iand", "ior", "ixor"), _logic),
    **dict.fromkeys(("ult", "ilt"), _less),
    **dict.fromkeys(("ishl", "ishr", "ushr"), _shift),
    **dict.fromkeys(("u2u", "i2i"), _resize),
    **dict.fromkeys(("udiv", "umod", "idiv", "irem"), _divide),
    "inot": _inot,
    "bcsel": _select,
    "ieq": _equal,
    "concat": _concat,
    "imul": _multiply,
}
