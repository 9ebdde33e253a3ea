"""Prints `match.code` as C++ over the runtime's `Matcher`, which is `m`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from rewrite.emit.c_family import CPrinter
from rewrite.emit.cpp import CppPrinter
from rewrite.emit.text import identifier
from rewrite.match import code


class AcoPrinter(CppPrinter):
    indent = "   "
    host = "m"
    types: Mapping[str, str] = {
        **CPrinter.types,
        "host": "Matcher&",
        "value": "Value",
        "words": "const uint64_t*",
        "optional": "std::optional<uint64_t>",
    }
    spellings: ClassVar[Mapping[str, str]] = {
        "opcode": "{0}.kind",
        "root_operand": "m.operands[{0}]",
        "bits": "{0}.bits()",
        "same": "{0}.is({1})",
        "equals": "{0}.equals({1}, {2})",
        "constant": "{0}.seen().value",
        "lane": "{0}",  # A constant has one lane.
        "flag": "{0}.has({1})",
        "is_free_of": "{0}.is_free_of({1})",
        "omod": "{0}.omod",
        "mode": "m.site.{0}({1})",
        "option": "m.options[{0}]",
        "generation": "m.cx.gfx",
        "start": "m.rewrite.start({0})",
        "retain": "m.rewrite.work.retain({0})",
        "node": "m.rewrite.node({args})",
        "dpp": "m.rewrite.dpp({args})",
        "inner": "m.rewrite.inner({0})",
        "computed": "m.rewrite.computed({args})",
        "replace": "m.rewrite.replace({1})",
    }

    def let(self, let: code.Let) -> str:
        """A value is a matched `Value`, or whichever of `Source`, `Node` and `Field` was built."""
        if let.type == "value":
            return f"const auto {let.name} = {self.expression(let.value)}"
        return super().let(let)

    def symbol(self, symbol: code.Symbol) -> str:
        if symbol.enumeration == "Mode":
            return "flushes" if symbol.name == "ftz" else "rounds_to_zero"
        if "." in symbol.name:  # A second result.
            return f"Op::{identifier(symbol.name)}"
        return symbol.name if symbol.enumeration == "Flag" else super().symbol(symbol)
