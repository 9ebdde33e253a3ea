"""A graph as SMT-LIB text over bit-vectors.

A float is its bits, with any payload for a NaN, so that comparing and selecting floats needs no
float theory. An operation that rounds is a fresh constant. Its definition is a separate
constraint, and leaving that out is the abstraction that `lemmas` supports.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import NamedTuple

from rewrite.lang.literals import as_float
from rewrite.ops import softfloat
from rewrite.ops.graph import Node
from rewrite.ops.primitives import APPROXIMATE, FORMATS, READS_FLOAT, ROUNDING, is_nan

_WAYS = {"rne": "RNE", "rtz": "RTZ", "ru": "RTP", "rd": "RTN"}
_IEEE = {
    "ieee_add": "fp.add",
    "ieee_mul": "fp.mul",
    "ieee_div": "fp.div",
    "ieee_fma": "fp.fma",
    "ieee_sqrt": "fp.sqrt",
}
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


def number(value: int, bits: int) -> str:
    return f"(_ bv{value % (1 << bits)} {bits})"


def sort(bits: int) -> str:
    return "Bool" if bits == 1 else f"(_ BitVec {bits})"


def _bit(x: str, index: int) -> str:
    return f"(= ((_ extract {index} {index}) {x}) #b1)"


def _magnitude(x: str, bits: int) -> str:
    return f"((_ extract {bits - 2} 0) {x})"


def nan_test(x: str, bits: int) -> str:
    return f"(bvugt {_magnitude(x, bits)} {number(FORMATS[bits].infinity, bits - 1)})"


def same_floats(a: str, b: str, bits: int) -> str:
    return f"(or (= {a} {b}) (and {nan_test(a, bits)} {nan_test(b, bits)}))"


def _float_sort(bits: int) -> str:
    return f"{bits - FORMATS[bits].fraction - 1} {FORMATS[bits].fraction + 1}"


def _as_float(x: str, bits: int) -> str:
    return f"((_ to_fp {_float_sort(bits)}) {x})"


def _resized(x: str, bits: int, wanted: int, extend: str = "zero_extend") -> str:
    if wanted == bits:
        return x
    return (
        f"((_ extract {wanted - 1} 0) {x})"
        if wanted < bits
        else f"((_ {extend} {wanted - bits}) {x})"
    )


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
            name = self.fresh(sort(bits))
            self.inputs[name] = node
            return name
        if op in APPROXIMATE or node in self.abstract:
            return self.fresh(sort(bits))
        if op in ROUNDING:
            name, self.logic = self.fresh(sort(bits)), "QF_BVFP"
            self.constraints.append(f"(= {_as_float(name, bits)} {self._rounding(node)})")
            return name
        args = [self.names[arg] for arg in node.args]
        if op == "bcsel":
            return self.bind(f"(ite {' '.join(args)})")
        if op == "ieq":
            floats = compared_floats(node)
            return self.bind(self.same(*floats) if floats else f"(= {' '.join(args)})")
        if op in READS_FLOAT or op in ("to_float", "to_bits"):
            return self.bind(self._float(node, *args))
        if bits == 1 and op in _LOGIC:
            return self.bind(f"({_LOGIC[op]} {' '.join(args)})")
        vectors = [self.vector(arg) for arg in node.args]
        if op in ("ult", "ilt"):
            return self.bind(f"({'bvult' if op == 'ult' else 'bvslt'} {' '.join(vectors)})")
        return self.from_vector(self._integer(node, *vectors), bits)

    def from_vector(self, text: str, bits: int) -> str:
        return self.bind(f"(= {text} #b1)" if bits == 1 else text)

    def same(self, a: Node, b: Node) -> str:
        return same_floats(self.names[a], self.names[b], a.bits)

    def _integer(self, node: Node, a: str, b: str = "") -> str:
        op, bits, size = node.op, node.bits, node.args[0].bits
        if op in _PLAIN:
            return f"({_PLAIN[op]} {a} {b})"
        if op in _SHIFTS:
            width = bits.bit_length() - 1
            count = _resized(_resized(b, 32, width), width, bits) if width else "#b0"
            return f"({_SHIFTS[op]} {a} {count})"
        if op in _DIVISIONS:
            no_answer = f"(= {b} {number(0, bits)})"
            if op == "idiv":
                overflow = f"(and (= {a} {number(1 << bits - 1, bits)}) (= {b} {number(-1, bits)}))"
                no_answer = f"(or {no_answer} {overflow})"
            return f"(ite {no_answer} {number(0, bits)} ({_DIVISIONS[op]} {a} {b}))"
        if op in ("umul_high", "imul_high"):
            extend = "zero_extend" if op == "umul_high" else "sign_extend"
            a, b = (_resized(x, bits, 2 * bits, extend) for x in (a, b))
            return f"((_ extract {2 * bits - 1} {bits}) (bvmul {a} {b}))"
        if op in ("u2u", "i2i"):
            return _resized(a, size, bits, "zero_extend" if op == "u2u" else "sign_extend")
        if op == "concat":
            return f"(concat {b} {a})"
        each = [f"((_ extract {i} {i}) {a})" for i in range(size)]
        if op == "bitfield_reverse":
            return f"(concat {' '.join(each)})" if size > 1 else a
        if op == "bit_count":
            width = 1
            while len(each) > 1:
                wide = [_resized(x, width, width + 1) for x in each]
                each = [f"(bvadd {x} {y})" for x, y in zip(wide[::2], wide[1::2], strict=True)]
                width += 1
            return _resized(each[0], width, bits)
        found = number(-1, 8)
        for i in range(size) if op == "ufind_msb" else reversed(range(size)):
            found = f"(ite {_bit(a, i)} {number(i, 8)} {found})"
        return _resized(found, 8, bits, "sign_extend")

    def _rounding(self, node: Node) -> str:
        way, target = _WAYS[str(node.detail)], _float_sort(node.bits)
        if node.op in ("ieee_from_int", "ieee_from_uint"):
            name = "to_fp" if node.op == "ieee_from_int" else "to_fp_unsigned"
            source = node.args[0]
            extend = "sign_extend" if node.op == "ieee_from_int" else "zero_extend"
            whole = _resized(self.vector(source), source.bits, max(source.bits, 8), extend)
            return f"((_ {name} {target}) {way} {whole})"
        args = " ".join(_as_float(self.names[arg], arg.bits) for arg in node.args)
        name = f"(_ to_fp {target})" if node.op == "ieee_convert" else _IEEE[node.op]
        return f"({name} {way} {args})"

    def _float(self, node: Node, a: str, b: str = "") -> str:
        op, bits = node.op, node.args[0].bits
        form = FORMATS[bits]
        match op:
            case "to_float":
                return a
            case "to_bits":
                return f"(ite {nan_test(a, bits)} {b} {a})"
            case "ieee_neg":
                return f"(concat (bvnot ((_ extract {bits - 1} {bits - 1}) {a})) {_magnitude(a, bits)})"
            case "ieee_abs":
                return f"(concat #b0 {_magnitude(a, bits)})"
            case "flush":
                tiny = f"(= ((_ extract {bits - 2} {form.fraction}) {a}) {number(0, bits - 1 - form.fraction)})"
                return f"(ite {tiny} (bvand {a} {number(form.sign, bits)}) {a})"
            case "ieee_round":
                return self._to_integral(a, bits, str(node.detail))
            case "ieee_is_nan":
                return nan_test(a, bits)
            case "ieee_is_negative":
                return f"(and {_bit(a, bits - 1)} (not {nan_test(a, bits)}))"
            case "ieee_to_int" | "ieee_to_uint":
                return self.from_vector(self._to_integer(node, a), node.bits)
        if op in ("ieee_min", "ieee_max"):
            first = _before(a, b, bits) if op == "ieee_min" else _before(b, a, bits)
            return f"(ite (or {nan_test(b, bits)} (and (not {nan_test(a, bits)}) {first})) {a} {b})"
        ordered = f"(not {nan_test(a, bits)}) (not {nan_test(b, bits)})"
        zero = number(0, bits - 1)
        zeros = f"(and (= {_magnitude(a, bits)} {zero}) (= {_magnitude(b, bits)} {zero}))"
        if op == "ieee_lt":
            return f"(and {ordered} (not {zeros}) {_before(a, b, bits)})"
        test = f"(= {a} {b})" if op == "ieee_eq" else f"(not {_before(b, a, bits)})"
        return f"(and {ordered} (or {zeros} {test}))"

    def _to_integral(self, a: str, bits: int, way: str) -> str:
        """Add to the bits below the units' place, then clear them. A carry raises the exponent."""
        form, minus = FORMATS[bits], _bit(a, bits - 1)
        zero, one = number(0, bits), number(1, bits)
        size = self.bind(f"(bvand {a} {number(form.sign - 1, bits)})")
        exponent = (
            f"(bvsub (bvlshr {size} {number(form.fraction, bits)}) {number(form.bias, bits)})"
        )
        below = self.bind(f"(bvlshr {number((1 << form.fraction) - 1, bits)} {exponent})")
        if way == "rne":
            odd = f"(distinct (bvand {size} (bvadd {below} {one})) {zero})"
            half = f"(bvlshr {below} {one})"
            raised = f"(ite (and {odd} (distinct {below} {zero})) (bvadd {half} {one}) {half})"
            becomes_one = f"(bvugt {size} {number(form.one - (1 << form.fraction), bits)})"
        else:
            away = {"rtz": "false", "rd": minus, "ru": f"(not {minus})"}[way]
            raised, becomes_one = (
                f"(ite {away} {below} {zero})",
                f"(and {away} (distinct {size} {zero}))",
            )
        small = f"(ite {becomes_one} {number(form.one, bits)} {zero})"
        large = f"(bvand (bvadd {size} {raised}) (bvnot {below}))"
        whole = f"(ite (bvult {size} {number(form.one, bits)}) {small} {large})"
        return f"(bvor (bvand {a} {number(form.sign, bits)}) {whole})"

    def _to_integer(self, node: Node, a: str) -> str:
        """The significand, shifted by the exponent."""
        bits, size = node.bits, node.args[0].bits
        form = FORMATS[size]
        width, exponent_bits = bits + form.fraction, size - 1 - form.fraction
        exponent = f"((_ extract {size - 2} {form.fraction}) {a})"
        count = f"(bvsub {exponent} {number(form.bias, exponent_bits)})"
        count_bits = min(max(bits.bit_length() - 1, 1), exponent_bits)  # More is out of range.
        count = _resized(_resized(count, exponent_bits, count_bits), count_bits, width)
        significand = f"(concat #b1 ((_ extract {form.fraction - 1} 0) {a}))"
        shifted = f"(bvshl {_resized(significand, form.fraction + 1, width)} {count})"
        below_one = f"(bvult {exponent} {number(form.bias, exponent_bits)})"
        kept = f"((_ extract {width - 1} {form.fraction}) {shifted})"
        whole = self.bind(f"(ite {below_one} {number(0, bits)} {kept})")
        top = 1 << (bits - (node.op == "ieee_to_int"))
        limits = [
            _least_float_from(n, size) for n in (top, (top if node.op == "ieee_to_int" else 0) + 1)
        ]
        positive, negative = (
            f"(bvult {_magnitude(a, size)} {number(n, size - 1)})" for n in limits
        )
        zero = number(0, bits)
        return f"(ite {_bit(a, size - 1)} (ite {negative} (bvneg {whole}) {zero}) (ite {positive} {whole} {zero}))"


def _least_float_from(whole: int, bits: int) -> int:
    pattern = softfloat.rounded(Fraction(whole), bits, "ru")
    assert as_float(pattern, bits) >= whole
    return pattern


def _before(a: str, b: str, bits: int) -> str:
    """The order of floats that are not NaN, with -0 below +0."""
    x, y, a_negative, b_negative = (
        _magnitude(a, bits),
        _magnitude(b, bits),
        _bit(a, bits - 1),
        _bit(b, bits - 1),
    )
    return f"(ite {a_negative} (or (not {b_negative}) (bvult {y} {x})) (and (not {b_negative}) (bvult {x} {y})))"
