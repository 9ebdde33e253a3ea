"""Float primitives as SMT-LIB text. Only those that round need the solver's theory of floats."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

from rewrite.core import softfloat
from rewrite.core.graph import Node
from rewrite.core.primitives import FORMATS, UnknownPrimitive
from rewrite.solve.smt_text import bit, field, number, resized

Bind = Callable[[str], str]  # gives text a name, so that it can be used twice

_WAYS = {"rne": "RNE", "rtz": "RTZ", "ru": "RTP", "rd": "RTN"}
_ARITHMETIC = {
    "ieee_add": "fp.add",
    "ieee_mul": "fp.mul",
    "ieee_div": "fp.div",
    "ieee_fma": "fp.fma",
    "ieee_sqrt": "fp.sqrt",
}


def _magnitude(x: str, bits: int) -> str:
    return field(x, bits - 2, 0)


def _is_nan(x: str, bits: int) -> str:
    return f"(bvugt {_magnitude(x, bits)} {number(FORMATS[bits].infinity, bits - 1)})"


def same_floats(a: str, b: str, bits: int) -> str:
    return f"(or (= {a} {b}) (and {_is_nan(a, bits)} {_is_nan(b, bits)}))"


def _to_fp(bits: int, suffix: str = "") -> str:
    fraction = FORMATS[bits].fraction
    return f"(_ to_fp{suffix} {bits - fraction - 1} {fraction + 1})"


def defines(name: str, node: Node, args: Sequence[str]) -> str:
    """The constraint that `name` holds the result bits of a primitive that rounds."""
    size = node.args[0].bits
    if node.op in ("ieee_from_int", "ieee_from_uint"):
        signed = node.op == "ieee_from_int"
        function = _to_fp(node.bits, "" if signed else "_unsigned")
        operands = resized(args[0], size, max(size, 8), signed)
    else:
        converts = node.op == "ieee_convert"
        function = _to_fp(node.bits) if converts else _ARITHMETIC[node.op]
        operands = " ".join(f"({_to_fp(size)} {arg})" for arg in args)
    return f"(= ({_to_fp(node.bits)} {name}) ({function} {_WAYS[str(node.detail)]} {operands}))"


def plain(node: Node, bind: Bind, a: str, b: str = "") -> str:
    """A primitive that does not round, on bits."""
    op, bits = node.op, node.args[0].bits
    form = FORMATS[bits]
    match op:
        case "to_float":
            return a
        case "to_bits":
            return f"(ite {_is_nan(a, bits)} {b} {a})"
        case "ieee_neg":
            return f"(concat (bvnot {field(a, bits - 1, bits - 1)}) {_magnitude(a, bits)})"
        case "ieee_abs":
            return f"(concat #b0 {_magnitude(a, bits)})"
        case "flush":
            tiny = f"(= {field(a, bits - 2, form.fraction)} {number(0, bits - 1 - form.fraction)})"
            return f"(ite {tiny} (bvand {a} {number(form.sign, bits)}) {a})"
        case "ieee_round":
            return _to_integral(a, bits, str(node.detail), bind)
        case "ieee_is_nan":
            return _is_nan(a, bits)
        case "ieee_is_negative":
            return f"(and {bit(a, bits - 1)} (not {_is_nan(a, bits)}))"
        case "ieee_to_int" | "ieee_to_uint":
            whole = _to_integer(a, bits, node.bits, op == "ieee_to_int", bind)
            return bit(whole, 0) if node.bits == 1 else whole
        case "ieee_min" | "ieee_max":
            first = _before(a, b, bits) if op == "ieee_min" else _before(b, a, bits)
            return f"(ite (or {_is_nan(b, bits)} (and (not {_is_nan(a, bits)}) {first})) {a} {b})"
        case "ieee_lt" | "ieee_le" | "ieee_eq":
            return _comparison(op, a, b, bits)
    raise UnknownPrimitive(op)


def _comparison(op: str, a: str, b: str, bits: int) -> str:
    ordered = f"(not {_is_nan(a, bits)}) (not {_is_nan(b, bits)})"
    zero = number(0, bits - 1)
    zeros = f"(and (= {_magnitude(a, bits)} {zero}) (= {_magnitude(b, bits)} {zero}))"
    if op == "ieee_lt":
        return f"(and {ordered} (not {zeros}) {_before(a, b, bits)})"
    test = f"(= {a} {b})" if op == "ieee_eq" else f"(not {_before(b, a, bits)})"
    return f"(and {ordered} (or {zeros} {test}))"


def _before(a: str, b: str, bits: int) -> str:
    """The order of floats that are not NaN, with -0 below +0."""
    x, y, b_plus = _magnitude(a, bits), _magnitude(b, bits), f"(not {bit(b, bits - 1)})"
    return f"(ite {bit(a, bits - 1)} (or {b_plus} (bvult {y} {x})) (and {b_plus} (bvult {x} {y})))"


def _to_integral(a: str, bits: int, way: str, bind: Bind) -> str:
    """Add to the bits below the units' place, then clear them. A carry raises the exponent."""
    form, minus = FORMATS[bits], bit(a, bits - 1)
    zero, one = number(0, bits), number(1, bits)
    size = bind(f"(bvand {a} {number(form.sign - 1, bits)})")
    exponent = f"(bvsub (bvlshr {size} {number(form.fraction, bits)}) {number(form.bias, bits)})"
    below = bind(f"(bvlshr {number((1 << form.fraction) - 1, bits)} {exponent})")
    if way == "rne":
        odd = f"(distinct (bvand {size} (bvadd {below} {one})) {zero})"
        half = f"(bvlshr {below} {one})"
        raised = f"(ite (and {odd} (distinct {below} {zero})) (bvadd {half} {one}) {half})"
        becomes_one = f"(bvugt {size} {number(form.one - (1 << form.fraction), bits)})"
    else:
        away = {"rtz": "false", "rd": minus, "ru": f"(not {minus})"}[way]
        raised = f"(ite {away} {below} {zero})"
        becomes_one = f"(and {away} (distinct {size} {zero}))"
    small = f"(ite {becomes_one} {number(form.one, bits)} {zero})"
    large = f"(bvand (bvadd {size} {raised}) (bvnot {below}))"
    whole = f"(ite (bvult {size} {number(form.one, bits)}) {small} {large})"
    return f"(bvor (bvand {a} {number(form.sign, bits)}) {whole})"


def _to_integer(a: str, size: int, bits: int, signed: bool, bind: Bind) -> str:
    """The significand, shifted by the exponent."""
    form, zero = FORMATS[size], number(0, bits)
    width, exponent_bits = bits + form.fraction, size - 1 - form.fraction
    exponent, bias = field(a, size - 2, form.fraction), number(form.bias, exponent_bits)
    count_bits = min(max((bits - 1).bit_length(), 1), exponent_bits)  # More is out of range.
    count = resized(f"(bvsub {exponent} {bias})", exponent_bits, count_bits)
    significand = resized(
        f"(concat #b1 {field(a, form.fraction - 1, 0)})", form.fraction + 1, width
    )
    shifted = f"(bvshl {significand} {resized(count, count_bits, width)})"
    whole = bind(
        f"(ite (bvult {exponent} {bias}) {zero} {field(shifted, width - 1, form.fraction)})"
    )

    def if_below(limit: int, value: str) -> str:
        least_not_below = number(softfloat.rounded(Fraction(limit), size, "ru"), size - 1)
        return f"(ite (bvult {_magnitude(a, size)} {least_not_below}) {value} {zero})"

    top = 1 << (bits - signed)
    negative = if_below(top + 1, f"(bvneg {whole})") if signed else zero
    return f"(ite {bit(a, size - 1)} {negative} {if_below(top, whole)})"
