"""Rewrites of float primitives. Each gives an equal, simpler node, or None.

Signs move outward. A primitive whose direction is `exact` does not round: that is how a licence
leaves a rounding out. Where the result of such a one is rounded next, the two are fused.
"""

from __future__ import annotations

from collections.abc import Callable

from rewrite.core import scalar
from rewrite.core.graph import EXACT, Node
from rewrite.core.primitives import FORMATS, TRANSCENDENTAL, is_nan
from rewrite.lang.literals import as_float, encode
from rewrite.solve import precision
from rewrite.solve.simplify_base import AnalysedGraph

# Negating the exact result negates the rounded one.
_SYMMETRIC = ("rne", "rtz", EXACT)


def simplify(g: AnalysedGraph, op: str, bits: int, args: tuple[Node, ...], way: str) -> Node | None:
    rewrite = _REWRITES.get(op)
    return rewrite(g, op, bits, way, *args) if rewrite else None


def fold_exactly(g: AnalysedGraph, op: str, bits: int, args: tuple[Node, ...]) -> Node | None:
    """The constant, if no rounding is needed to hold it."""
    if op in TRANSCENDENTAL:
        return None
    values = [arg.value for arg in args]
    nearest, *others = (scalar.run(op, bits, args[0].bits, values, d) for d in ("rne", "ru", "rd"))
    same = is_nan(nearest, bits) or as_float(others[0], bits) == as_float(others[1], bits)
    return g.const(nearest, bits, True) if same else None


def _is(node: Node, value: float) -> bool:
    return node.op == "const" and node.value == encode(value, node.bits)


def _number(g: AnalysedGraph, value: float, bits: int) -> Node:
    return g.const(encode(value, bits), bits, True)


def _signed(g: AnalysedGraph, node: Node, negative: bool) -> Node:
    return g.apply("ieee_neg", node.bits, node) if negative else node


def _split_sign(g: AnalysedGraph, node: Node) -> tuple[Node, bool]:
    if node.op == "ieee_neg":
        return node.args[0], True
    if node.op == "const" and node.value & FORMATS[node.bits].sign:
        return g.apply("ieee_neg", node.bits, node), True
    return node, False


def _never_negative(node: Node) -> bool:
    if node.op == "const":
        return not node.value & FORMATS[node.bits].sign
    squared = node.op == "ieee_mul" and node.args[0] is node.args[1]
    return squared or node.op in ("ieee_abs", "ieee_from_uint")


def _without_abs(node: Node) -> Node:
    return node.args[0] if node.op == "ieee_abs" else node


def _rounded(g: AnalysedGraph, node: Node, way: str) -> Node:
    """What an operation gives whose exact result is `node`."""
    return g.apply("ieee_convert", node.bits, node, detail=way)


def _to_float(g: AnalysedGraph, op: str, bits: int, way: str, a: Node) -> Node | None:
    sign = FORMATS[bits].sign
    if a.op == "to_bits":
        return a.args[0]
    if a.op == "bcsel":
        return g.apply("bcsel", bits, a.args[0], *map(g.to_float, a.args[1:]))
    mask = {"ixor": sign, "ior": sign, "iand": sign - 1}.get(a.op)
    if mask and a.args[1] is g.const(mask, bits):
        inner = g.to_float(a.args[0])
        inner = inner if a.op == "ixor" else g.apply("ieee_abs", bits, inner)
        return _signed(g, inner, a.op != "iand")
    return None


def _to_bits(g: AnalysedGraph, op: str, bits: int, way: str, a: Node, nan: Node) -> Node | None:
    return g.const(a.value, bits) if a.op == "const" and not is_nan(a.value, bits) else None


def _neg(g: AnalysedGraph, op: str, bits: int, way: str, a: Node) -> Node | None:
    return a.args[0] if a.op == "ieee_neg" else None


def _abs(g: AnalysedGraph, op: str, bits: int, way: str, a: Node) -> Node | None:
    if a.op == "ieee_neg":
        return g.apply(op, bits, a.args[0])
    if _never_negative(a):
        return a
    if a.op in ("ieee_mul", "ieee_div") and a.detail in _SYMMETRIC:
        plain = tuple(map(_without_abs, a.args))
        if plain != a.args:
            return g.apply(op, bits, g.apply(a.op, bits, *plain, detail=a.detail))
    return None


def never_denormal(node: Node, depth: int = 8) -> bool:
    if node.op == "const":
        return scalar.run("flush", node.bits, node.bits, [node.value], "") == node.value
    if node.op in ("flush", "ieee_round", "ieee_from_int", "ieee_from_uint"):
        return True
    if node.op in ("ieee_neg", "ieee_abs", "ieee_min", "ieee_max", "bcsel"):
        return depth > 0 and all(never_denormal(a, depth - 1) for a in node.args if a.is_float)
    return False


def _flush(g: AnalysedGraph, op: str, bits: int, way: str, a: Node) -> Node | None:
    if a.op in ("ieee_neg", "ieee_abs"):
        return g.apply(a.op, bits, g.apply(op, bits, a.args[0]))
    span = precision.span(a, g.unrounded)
    if (span and span.lowest > -FORMATS[bits].bias) or never_denormal(a):
        return a
    if a.op == "bcsel":
        return g.apply(a.op, bits, a.args[0], *[g.apply(op, bits, arm) for arm in a.args[1:]])
    return None


def _product(g: AnalysedGraph, op: str, bits: int, way: str, a: Node, b: Node) -> Node | None:
    if way not in _SYMMETRIC:
        return None
    (x, x_negative), (y, y_negative) = _split_sign(g, a), _split_sign(g, b)
    if x_negative or y_negative:
        return _signed(g, g.apply(op, bits, x, y, detail=way), x_negative != y_negative)
    if _is(b, 1.0):
        return _rounded(g, a, way)
    if "ieee_abs" in (a.op, b.op) and _never_negative(a) and _never_negative(b):
        return g.apply("ieee_abs", bits, g.apply(op, bits, *map(_without_abs, (a, b)), detail=way))
    # A product over the reals stays one, or algebra could not see through it.
    is_rounded_product = op == "ieee_mul" and way != EXACT
    size = precision.size_of_product(a, b, g.unrounded) if is_rounded_product else None
    if size and (size, "rne") != (bits, way):
        narrow = [g.apply("ieee_convert", size, each, detail="rne") for each in (a, b)]
        return g.apply("ieee_convert", bits, g.apply(op, size, *narrow, detail="rne"), detail="rne")
    if op == "ieee_div" and b.op == "const":
        inverse = fold_exactly(g, op, bits, (_number(g, 1.0, bits), b))
        if inverse and 0 < as_float(b.value, bits) < float("inf"):
            return g.apply("ieee_mul", bits, a, inverse, detail=way)
    is_root = (b.op, b.detail) == ("ieee_sqrt", EXACT) and b.args[0] not in g.unrounded
    if op == "ieee_div" and bits == 16 and way != EXACT and _is(a, 1.0) and is_root:
        # Computed in 32 bits, as `frsq` is, the inverse root of every half is correctly rounded.
        wide = g.apply("ieee_convert", 32, b.args[0], detail="rne")
        root = g.apply("ieee_sqrt", 32, wide, detail="rne")
        inverse = g.apply(op, 32, _number(g, 1.0, 32), root, detail="rne")
        return g.apply("ieee_convert", bits, inverse, detail=way)
    return None


def _exact_factors(g: AnalysedGraph, node: Node) -> tuple[Node, Node] | None:
    """Two factors whose unrounded product is `node`."""
    if node.op == "ieee_mul" and (node.detail == EXACT or precision.is_exact(node, g.unrounded)):
        return node.args[0], node.args[1]
    if node.op in ("ieee_neg", "ieee_abs") and (inner := _exact_factors(g, node.args[0])):
        second = inner[1] if node.op == "ieee_neg" else g.apply(node.op, node.bits, inner[1])
        return g.apply(node.op, node.bits, inner[0]), second
    if _widens(g, node) and (inner := _exact_factors(g, node.args[0])):
        first, second = (g.apply(node.op, node.bits, each, detail="rne") for each in inner)
        return first, second
    return None


def _add(g: AnalysedGraph, op: str, bits: int, way: str, a: Node, b: Node) -> Node | None:
    if way not in _SYMMETRIC:
        return None
    if _is(b, -0.0):
        return _rounded(g, a, way)
    if a is b:
        return g.apply("ieee_mul", bits, a, _number(g, 2.0, bits), detail=way)
    if way != EXACT:
        for product, addend in ((a, b), (b, a)):
            if factors := _exact_factors(g, product):
                return g.apply("ieee_fma", bits, *factors, addend, detail=way)
    return None


def _fma(g: AnalysedGraph, op: str, bits: int, way: str, a: Node, b: Node, c: Node) -> Node | None:
    if way not in _SYMMETRIC:
        return None
    if way == EXACT:
        product = g.apply("ieee_mul", bits, a, b, detail=way)
        return g.apply("ieee_add", bits, product, c, detail=way)
    if _is(c, -0.0):
        return g.apply("ieee_mul", bits, a, b, detail=way)
    (x, x_negative), (y, y_negative) = _split_sign(g, a), _split_sign(g, b)
    if _is(y, 1.0):
        return g.apply("ieee_add", bits, _signed(g, a, y_negative), c, detail=way)
    if (x.op == "const", x.number) > (y.op == "const", y.number):
        x, y = y, x
    if x_negative or y_negative:  # The product's sign goes on its first factor.
        factors = (_signed(g, x, x_negative != y_negative), y)
        if {*factors} != {a, b}:
            return g.apply(op, bits, *factors, c, detail=way)
    return None


def _convert(g: AnalysedGraph, op: str, bits: int, way: str, a: Node) -> Node | None:
    is_float = a not in g.unrounded
    if bits == a.bits and (is_float or way == EXACT):
        return a
    if bits > a.bits and is_float and way != "rne":
        return g.apply(op, bits, a, detail="rne")
    if a.op in ("ieee_neg", "ieee_abs") and way in _SYMMETRIC:
        return g.apply(a.op, bits, g.apply(op, bits, a.args[0], detail=way))
    if a.op in ("ieee_min", "ieee_max"):
        return g.apply(a.op, bits, *[g.apply(op, bits, arg, detail=way) for arg in a.args])
    if a.op == "bcsel":
        return g.apply(
            a.op, bits, a.args[0], *[g.apply(op, bits, arm, detail=way) for arm in a.args[1:]]
        )
    if a.op == op and (a.detail == EXACT or _widens(g, a)):
        return g.apply(op, bits, a.args[0], detail=way)
    if is_float and bits < a.bits and (once := _rounded_once(g, bits, way, a)):
        return once
    if a.detail == EXACT and a.op in ("ieee_from_int", "ieee_from_uint"):
        return g.apply(a.op, bits, *a.args, detail=way)
    if a.detail == EXACT and a.op in precision.ARITHMETIC and bits >= a.bits and way in _SYMMETRIC:
        wide = [g.apply(op, bits, arg, detail=EXACT) for arg in a.args]
        return g.apply(a.op, bits, *wide, detail=way)
    return None


def _rounded_once(g: AnalysedGraph, bits: int, way: str, a: Node) -> Node | None:
    """The operation at the narrower size, if going through the wider one changes nothing."""
    if a.op in precision.FROM_INTEGER and way != EXACT and precision.is_exact(a, g.unrounded):
        return g.apply(a.op, bits, *a.args, detail=way)
    if a.op in precision.ARITHMETIC and {a.detail, way} <= {"rne", "rtz"}:
        is_harmless = precision.rounds_once(
            a.op, FORMATS[bits], FORMATS[a.bits], str(a.detail), way
        ) or precision.is_exact(a, g.unrounded)
    else:
        is_harmless, way = a.op == "ieee_round", str(a.detail)
    if not is_harmless or not precision.fit(a.args, bits, g.unrounded):
        return None
    narrow = [g.apply("ieee_convert", bits, arg, detail="rne") for arg in a.args]
    return g.apply(a.op, bits, *narrow, detail=way)


def _widens(g: AnalysedGraph, node: Node) -> bool:
    return (
        node.op == "ieee_convert"
        and node.args[0].bits < node.bits
        and node.args[0] not in g.unrounded
    )


def _from_integer(g: AnalysedGraph, op: str, bits: int, way: str, a: Node) -> Node | None:
    if a.op == "u2u" and a.args[0].bits < a.bits:
        return g.apply("ieee_from_uint", bits, a.args[0], detail=way)
    if a.op == "i2i" and op == "ieee_from_int":
        return g.apply(op, bits, a.args[0], detail=way)
    signed = op == "ieee_from_int"
    inverse = "ieee_to_int" if signed else "ieee_to_uint"
    if a.op == inverse and a.args[0].bits == bits and a.args[0] not in g.unrounded:
        return _through_integer(g, a.args[0], a.bits, signed)
    if a.bits <= FORMATS[bits].fraction and way != "rne":
        return g.apply(op, bits, a, detail="rne")
    return None


def _through_integer(g: AnalysedGraph, x: Node, integer_bits: int, signed: bool) -> Node:
    """A float that was made an integer and then a float again."""
    bits, zero = x.bits, _number(g, 0.0, x.bits)
    whole, limit = g.apply("ieee_round", bits, x, detail="rtz"), 2.0 ** (integer_bits - signed)
    least = _number(g, -limit, bits)
    above = g.apply("ieee_lt" if _is(least, float("-inf")) else "ieee_le", 1, least, whole)
    negative = g.all(g.apply("ieee_lt", 1, whole, zero), above)
    positive = g.all(
        g.apply("ieee_lt", 1, zero, whole), g.apply("ieee_lt", 1, whole, _number(g, limit, bits))
    )
    return g.apply("bcsel", bits, g.any(positive, negative) if signed else positive, whole, zero)


def _to_integer(g: AnalysedGraph, op: str, bits: int, way: str, a: Node) -> Node | None:
    if _widens(g, a) or (a.op, a.detail) == ("ieee_round", "rtz") or a.op == "flush":
        return g.apply(op, bits, a.args[0])
    source = "ieee_from_int" if op == "ieee_to_int" else "ieee_from_uint"
    kept_whole = bits if a.detail == EXACT else min(bits, FORMATS[a.bits].fraction)
    if a.op == source and a.args[0].bits <= kept_whole:
        return g.apply("i2i" if op == "ieee_to_int" else "u2u", bits, a.args[0])
    return None


def _round(g: AnalysedGraph, op: str, bits: int, way: str, a: Node) -> Node | None:
    if a.op in (op, "ieee_from_int", "ieee_from_uint"):
        return a
    if a.op == "ieee_neg":
        mirrored = {"ru": "rd", "rd": "ru"}.get(way, way)
        return _signed(g, g.apply(op, bits, a.args[0], detail=mirrored), True)
    return None


def _extreme(g: AnalysedGraph, op: str, bits: int, way: str, a: Node, b: Node) -> Node | None:
    if a is b or (b.op == "const" and is_nan(b.value, bits)):
        return a
    if a.op == "ieee_neg" and b.op in ("ieee_neg", "const"):
        other = "ieee_max" if op == "ieee_min" else "ieee_min"
        return _signed(g, g.apply(other, bits, a.args[0], _signed(g, b, True)), True)
    return None


def _compare(g: AnalysedGraph, op: str, bits: int, way: str, a: Node, b: Node) -> Node | None:
    if a is b:
        return g.false if op == "ieee_lt" else g.negate(g.apply("ieee_is_nan", 1, a))
    if {a.op, b.op} in ({"ieee_neg"}, {"ieee_neg", "const"}):
        return g.apply(op, 1, _signed(g, b, True), _signed(g, a, True))
    if _is(a, -0.0) or _is(b, -0.0):
        return g.apply(op, 1, *[_signed(g, each, _is(each, -0.0)) for each in (a, b)])
    narrow = _narrowed(g, a), _narrowed(g, b)
    if narrow[0] and narrow[1]:
        size = max(narrow[0].bits, narrow[1].bits)
        return g.apply(
            op, 1, *[g.apply("ieee_convert", size, n, detail="rne") for n in narrow if n]
        )
    for i, (value, other) in enumerate(zip(narrow, (b, a), strict=True)):
        if value and other.op == "const":
            # No narrow float lies between the constant and its neighbour on the far side.
            toward = "ru" if (op == "ieee_lt") == (i == 0) else "rd"
            bound = g.apply("ieee_convert", value.bits, other, detail=toward)
            if op == "ieee_eq" and as_float(bound.value, bound.bits) != as_float(
                other.value, other.bits
            ):
                return g.false
            return g.apply(op, 1, *((value, bound) if i == 0 else (bound, value)))
    return None


def _narrowed(g: AnalysedGraph, node: Node) -> Node | None:
    """The narrower float, if the node is only that one widened."""
    if node.op in ("ieee_neg", "ieee_abs") and (inner := _narrowed(g, node.args[0])):
        return g.apply(node.op, inner.bits, inner)
    return node.args[0] if _widens(g, node) else None


def _is_nan(g: AnalysedGraph, op: str, bits: int, way: str, a: Node) -> Node | None:
    if a.op in ("ieee_neg", "ieee_abs", "flush", "ieee_round", "ieee_convert"):
        return g.apply(op, 1, a.args[0])
    return g.false if a.op in ("ieee_from_int", "ieee_from_uint") else None


_REWRITES: dict[str, Callable[..., Node | None]] = {
    **dict.fromkeys(("ieee_mul", "ieee_div"), _product),
    **dict.fromkeys(("ieee_min", "ieee_max"), _extreme),
    **dict.fromkeys(("ieee_lt", "ieee_le", "ieee_eq"), _compare),
    **dict.fromkeys(("ieee_from_int", "ieee_from_uint"), _from_integer),
    **dict.fromkeys(("ieee_to_int", "ieee_to_uint"), _to_integer),
    "to_float": _to_float,
    "to_bits": _to_bits,
    "ieee_neg": _neg,
    "ieee_abs": _abs,
    "flush": _flush,
    "ieee_add": _add,
    "ieee_fma": _fma,
    "ieee_convert": _convert,
    "ieee_round": _round,
    "ieee_is_nan": _is_nan,
}
