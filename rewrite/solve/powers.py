"""What it takes to decide powers and logarithms that are rounded, as `contract` reads them."""

from __future__ import annotations

from rewrite.core.graph import EXACT, Node, ordered
from rewrite.core.primitives import FORMATS
from rewrite.solve.simplify import NormalGraph


def with_whole_powers_as_bits(graph: NormalGraph, goal: Node) -> Node:
    """2 to the power of an integer, rounded, is a pattern of bits and needs no real numbers."""
    found = {node: _power_of_two(graph, node) for node in ordered([goal]) if _is_whole_power(node)}
    return graph.rebuilt([goal], found)[goal] if found else goal


def _is_whole_power(node: Node) -> bool:
    if node.op != "ieee_convert" or node.detail not in ("rne", "rtz"):
        return False
    power = node.args[0]
    if power.op != "ieee_exp2" or power.detail != EXACT:
        return False
    # Such a conversion rounds only integers that are beyond the range of exponents.
    whole = power.args[0]
    is_converted = whole.op in ("ieee_from_int", "ieee_from_uint") and whole.args[0].bits <= 64
    overflows_alike = whole.bits > 16 or whole.detail in (EXACT, node.detail)
    return is_converted and whole.bits >= node.bits and overflows_alike


def _power_of_two(graph: NormalGraph, rounded: Node) -> Node:
    apply, bits, format_ = graph.apply, rounded.bits, FORMATS[rounded.bits]
    whole = rounded.args[0].args[0]
    is_signed = whole.op == "ieee_from_int"
    n = apply("i2i" if is_signed else "u2u", 64, whole.args[0])

    def below(limit: int) -> Node:
        if not is_signed and limit < 0:
            return graph.false
        return apply("ilt" if is_signed else "ult", 1, n, graph.const(limit, 64))

    def plus(offset: int, size: int) -> Node:
        return apply("iadd", size, apply("u2u", size, n), graph.const(offset, size))

    least = 1 - format_.bias - format_.fraction  # Half of that is a tie, and rounds to 0.
    normal = apply("ishl", bits, plus(format_.bias, bits), graph.const(format_.fraction, 32))
    denormal = apply("ishl", bits, graph.const(1, bits), plus(-least, 32))
    result = graph.const(format_.infinity - (rounded.detail == "rtz"), bits)
    for limit, value in (
        (format_.bias + 1, normal),
        (1 - format_.bias, denormal),
        (least, graph.const(0, bits)),
    ):
        result = apply("bcsel", bits, below(limit), value, result)
    return graph.to_float(result)
