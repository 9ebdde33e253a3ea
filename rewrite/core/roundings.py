"""Two ways to round that AMD's hardware has, written with the primitives of IEEE 754."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rewrite.core.formats import FORMATS
from rewrite.core.graph import EXACT, Graph, Node
from rewrite.core.primitives import CASTS
from rewrite.lang.literals import as_float, encode

IsUnrounded = Callable[[Node], bool]


def to_odd(graph: Graph, name: str, bits: int, args: Sequence[Node]) -> Node:
    """Of two neighbours the odd one. Narrowing that is the same as rounding only once."""
    down, up = (graph.apply(name, bits, *args, detail=way) for way in ("rd", "ru"))
    return graph.apply("bcsel", bits, graph.apply("u2u", 1, down), down, up)


def flushed_early(
    graph: Graph, name: str, bits: int, args: Sequence[Node], way: str, is_unrounded: IsUnrounded
) -> Node:
    """Zero if the result, rounded to all of a float's digits, is below the least normal one.

    IEEE 754 rounds such a result to a denormal's fewer digits, which can carry it up to that float.
    """
    node = graph.apply(name, bits, *args, detail=way)
    floats = [graph.to_float(arg) for arg in args]
    if way == "rne" and (tiny := _is_tiny(graph, name, bits, floats, is_unrounded)):
        denormal = graph.apply(name, bits, *args, detail="rtz")
        node = graph.apply("bcsel", bits, tiny, denormal, node)
    return graph.apply("flush", bits, node)


def _is_tiny(
    graph: Graph, name: str, bits: int, args: Sequence[Node], is_unrounded: IsUnrounded
) -> Node | None:
    """None where a result that small is exact. No operand is a denormal."""
    form = FORMATS[bits]

    def below(node: Node, bound: float) -> Node:
        size = graph.apply("ieee_abs", node.bits, node)
        return graph.apply("ieee_lt", 1, size, _number(graph, bound, node.bits))

    if name == "ieee_convert":
        bound = form.least_normal * (1 - 2.0 ** -(form.fraction + 2))
        return below(args[0], bound) if args[0].bits > bits else None
    if name == "ieee_add":  # With an unrounded product it is an fma, and is tested as one.
        for product, addend in args, args[::-1]:
            if is_unrounded(product) and (factors := _factors(graph, product)):
                return _is_tiny(graph, "ieee_fma", bits, [*factors, addend], is_unrounded)
    factors = () if name == "ieee_add" else args[:2]
    if (not factors or any(map(_is_whole, factors))) and not any(map(is_unrounded, args)):
        return None

    def times(node: Node, scale: int) -> Node:
        way = EXACT if is_unrounded(node) else "rne"
        return graph.apply("ieee_mul", bits, node, _number(graph, scale, bits), detail=way)

    # Four times the result has all its digits. An operand that overflows gives no such result.
    scaled = [times(arg, 2 if i < len(factors) else 4) for i, arg in enumerate(args)]
    tiny = below(graph.apply(name, bits, *scaled, detail="rne"), 4 * form.least_normal)
    # A zero factor leaves nothing to round, which a solver would be slow to see.
    zeros = (graph.apply("ieee_eq", 1, each, _number(graph, 0, bits)) for each in factors)
    return graph.all(tiny, *map(graph.negate, zeros))


def _is_whole(node: Node) -> bool:
    return node.op == "const" and as_float(node.value, node.bits).is_integer()


def _factors(graph: Graph, node: Node) -> Sequence[Node]:
    """Those of a product, with any sign that it was given. Empty for anything else."""
    if node.op in CASTS:
        return _factors(graph, node.args[0])
    if node.op == "ieee_mul":
        return node.args
    sign, operand = sign_and_operand(node) or ("", node)
    if not sign or not (factors := _factors(graph, operand)):
        return ()
    a, b = (graph.apply(sign, node.bits, each) for each in factors)
    return a, b if sign == "ieee_abs" else factors[1]


def sign_and_operand(node: Node) -> tuple[str, Node] | None:
    """If it is a negation or an absolute value. An input modifier does that on the bits."""
    sign = FORMATS[node.bits].sign
    if node.op in ("ieee_neg", "ieee_abs"):
        return node.op, node.args[0]
    if node.op not in ("ixor", "iand") or node.args[1].op != "const":
        return None
    name = {("ixor", sign): "ieee_neg", ("iand", sign - 1): "ieee_abs"}.get(
        (node.op, node.args[1].value)
    )
    return (name, node.args[0]) if name else None


def _number(graph: Graph, value: float, bits: int) -> Node:
    return graph.const(encode(float(value), bits), bits, True)
