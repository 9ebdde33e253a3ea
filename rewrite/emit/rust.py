"""The printer for Rust."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from rewrite.emit.printer import Printer, digits, ranges
from rewrite.emit.text import runtime
from rewrite.match import code


class RustPrinter(Printer):
    """A host adds the types `value`, `lanes` and `host`, and spells symbols and host calls."""

    types: Mapping[str, str] = {"bool": "bool", "index": "u32", "order": "u64", "word": "Word"}

    def __init__(self, word_bits: int = 64) -> None:
        self.word = f"u{word_bits}"

    def prelude(self, has_floats: bool) -> str:
        """The primitives. They need the type `Word`."""
        return "\n".join([runtime("integers.rs"), *([runtime("floats.rs")] if has_floats else [])])

    def generics(self, function: code.Function) -> str:
        return ""

    def definition(self, function: code.Function, body: list[str]) -> Iterator[str]:
        parameters = ", ".join(f"{name}: {self.types[kind]}" for name, kind in function.parameters)
        result = f" -> {self.types[function.result]}" if function.result else ""
        header = f"fn {function.name}{self.generics(function)}({parameters}){result} {{"
        return self.nested(header, body)

    def let(self, let: code.Let) -> str:
        name = f"mut {let.name}" if let.is_mutable else let.name
        return f"let {name}: {self.types[let.type]} = {self.expression(let.value)}"

    def if_(self, condition: str) -> str:
        return f"if {condition} {{"

    def for_(self, name: str, count: code.Expression) -> str:
        return f"for {name} in 0u32..{self.operand(count)} {{"

    def switch(self, switch: code.Switch) -> Iterator[str]:
        arms = [
            line
            for case, body in switch.cases
            for line in self.nested(f"{self.expression(case)} => {{", self.block(body))
        ]
        return self.nested(f"match {self.expression(switch.subject)} {{", [*arms, "_ => {}"])

    def operand(self, expression: code.Expression) -> str:
        if isinstance(expression, code.OneOf):
            return self.expression(expression)
        text = super().operand(expression)
        return f"({text})" if isinstance(expression, code.Cast) else text

    def one_of(self, test: code.OneOf) -> str:
        runs = (f"{a}..={b}" if a < b else str(a) for a, b in ranges(test.values))
        return f"matches!({self.expression(test.index)}, {' | '.join(runs)})"

    def number(self, number: code.Number) -> str:
        if number.type != "word":
            return str(number.value)
        if number.value < 0:
            return f"!{digits(~number.value)}_{self.word}"
        return f"{digits(number.value)}_{self.word}"

    def symbol(self, symbol: code.Symbol) -> str:
        return f"{symbol.enumeration}::{symbol.name}"

    def items(self, items: list[str]) -> str:
        return f"&[{', '.join(items)}]"

    def select(self, select: code.Select) -> str:
        parts = map(self.expression, (select.condition, select.then, select.otherwise))
        return "if {} {{ {} }} else {{ {} }}".format(*parts)

    def cast(self, cast: code.Cast) -> str:
        return f"{self.operand(cast.operand)} as {self.types[cast.type]}"


def string(text: str) -> str:
    """A string literal in printable ASCII."""
    valid = text.encode(errors="backslashreplace").decode()
    safe = (c if " " <= c <= "~" and c not in '"\\' else f"\\u{{{ord(c):x}}}" for c in valid)
    return f'"{"".join(safe)}"'
