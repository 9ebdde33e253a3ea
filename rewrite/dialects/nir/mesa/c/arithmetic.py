"""C's operators and conversions on numbers, with what they leave undefined.

Floats round to nearest in their own type, and keep denormals. Conversions between integers wrap,
and `>>` keeps a sign, as with every compiler that builds Mesa.
"""

from __future__ import annotations

from rewrite.core.formats import FORMATS
from rewrite.core.graph import Node
from rewrite.dialects.nir.mesa.c.syntax import INT, Type, Unreadable
from rewrite.dialects.nir.mesa.c.terms import Terms
from rewrite.lang.literals import encode

_ON_FLOATS = {"+": "ieee_add", "-": "ieee_add", "*": "ieee_mul", "/": "ieee_div"}
_ON_INTEGERS = {"+": "iadd", "-": "isub", "*": "imul", "&": "iand", "|": "ior", "^": "ixor"}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def promoted(type_: Type) -> Type:
    return INT if type_.kind != "float" and type_.bits < INT.bits else type_


def common(a: Type, b: Type) -> Type:
    """The usual arithmetic conversions."""
    return max(promoted(a), promoted(b), key=lambda t: (t.kind == "float", t.bits, not t.signed))


class Arithmetic:
    def __init__(self, graph: Terms) -> None:
        self.graph = graph
        self.path = graph.true  # the condition under which the current code runs
        self.undefined: list[Node] = []  # each a way to undefined behaviour
        self.overflows: list[Node] = []  # the same for signed overflow, where values wrap

    def undefined_if(self, condition: Node, is_overflow: bool = False) -> None:
        if (reached := self.graph.all(self.path, condition)) is not self.graph.false:
            (self.overflows if is_overflow else self.undefined).append(reached)

    def number(self, value: int | float, type_: Type) -> Node:
        _require_number(type_)
        if type_.kind == "float":
            return self.graph.const(encode(float(value), type_.bits), type_.bits, True)
        return self.graph.const(int(value), type_.bits)

    def is_nonzero(self, value: Node, type_: Type) -> Node:
        return self.compare("!=", value, self.number(0, type_), type_)

    def convert(self, value: Node, source: Type, target: Type) -> Node:
        graph, bits = self.graph, target.bits
        _require_number(source, target)
        if source == target:
            return value
        if target.kind == "bool":
            return graph.resized(self.is_nonzero(value, source), bits)
        if source.kind != "float" and target.kind != "float":
            return graph.resized(value, bits, source.signed)
        if source.kind == target.kind:
            return graph.apply("ieee_convert", bits, value, detail="rne")
        if target.kind == "float":
            name = "ieee_from_int" if source.signed else "ieee_from_uint"
            return graph.apply(name, bits, value, detail="rne")
        limit = 1 << (bits - target.signed)
        # The bound below is the integer before the lowest, unless the float cannot hold that.
        is_held = not target.signed or bits <= FORMATS[source.bits].fraction
        lowest = self.number(-limit * target.signed - is_held, source)
        fits = graph.all(
            self.compare("<" if is_held else "<=", lowest, value, source),
            self.compare("<", value, self.number(limit, source), source),
        )
        self.undefined_if(graph.negate(fits))
        return graph.apply("ieee_to_int" if target.signed else "ieee_to_uint", bits, value)

    def compare(self, symbol: str, a: Node, b: Node, type_: Type) -> Node:
        """One bit."""
        graph, is_float = self.graph, type_.kind == "float"
        if symbol in ("==", "!="):
            equal = graph.apply("ieee_eq" if is_float else "ieq", 1, a, b)
            return equal if symbol == "==" else graph.negate(equal)
        a, b = (a, b) if symbol[0] == "<" else (b, a)
        if is_float:
            return graph.apply("ieee_le" if "=" in symbol else "ieee_lt", 1, a, b)
        less = "ilt" if type_.signed else "ult"
        if "=" in symbol:
            return graph.negate(graph.apply(less, 1, b, a))
        return graph.apply(less, 1, a, b)

    def negated(self, value: Node, type_: Type) -> Node:
        if type_.kind == "float":
            return self.graph.apply("ieee_neg", type_.bits, value)
        return self.binary("-", self.number(0, type_), value, type_)

    def binary(self, symbol: str, a: Node, b: Node, type_: Type) -> Node:
        """Both have the type, but for a shift's count."""
        graph, bits = self.graph, type_.bits
        _require_number(type_)
        if type_.kind == "float":
            b = self.negated(b, type_) if symbol == "-" else b
            return graph.apply(_ON_FLOATS[symbol], bits, a, b, detail="rne")
        if symbol in ("<<", ">>"):
            return self._shift(symbol, a, b, type_)
        if symbol in ("/", "%"):
            self.undefined_if(graph.equals(b, 0))
            if type_.signed:  # This overflow traps.
                self.undefined_if(graph.all(graph.equals(a, 1 << bits - 1), graph.equals(b, -1)))
            names = ("idiv", "irem") if type_.signed else ("udiv", "umod")
            return graph.apply(names[symbol == "%"], bits, a, b)
        result = graph.apply(_ON_INTEGERS[symbol], bits, a, b)
        if type_.signed and symbol in "+-*":
            self.undefined_if(self._wraps(symbol, a, b, result), is_overflow=True)
        return result

    def _wraps(self, symbol: str, a: Node, b: Node, result: Node) -> Node:
        graph, bits = self.graph, result.bits
        if symbol == "*":
            sign = graph.apply("ishr", bits, result, graph.const(bits - 1, 32))
            return graph.negate(graph.apply("ieq", 1, graph.apply("imul_high", bits, a, b), sign))
        goes_down = graph.apply("ilt", 1, *((result, a) if symbol == "+" else (a, result)))
        return graph.apply("ixor", 1, goes_down, graph.apply("ilt", 1, b, graph.const(0, b.bits)))

    def _shift(self, symbol: str, a: Node, count: Node, type_: Type) -> Node:
        graph, bits = self.graph, type_.bits
        self.undefined_if(graph.apply("ult", 1, graph.const(bits - 1, count.bits), count))
        count = graph.resized(count, 32)
        if symbol == ">>":
            return graph.apply("ishr" if type_.signed else "ushr", bits, a, count)
        if type_.signed:
            most = graph.apply("ushr", bits, graph.const((1 << bits - 1) - 1, bits), count)
            self.undefined_if(graph.apply("ult", 1, most, a), is_overflow=True)
        return graph.apply("ishl", bits, a, count)


def _require_number(*types: Type) -> None:
    if any(type_.kind not in ("int", "bool", "float") for type_ in types):
        raise Unreadable("it computes with a type that is no integer, `float` or `double`")
