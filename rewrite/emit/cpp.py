"""The printer for C++."""

from __future__ import annotations

from rewrite.emit.c_family import CPrinter
from rewrite.match import code


class CppPrinter(CPrinter):
    def symbol(self, symbol: code.Symbol) -> str:
        return f"{symbol.enumeration}::{'constant' if symbol.name == 'const' else symbol.name}"

    def cast(self, cast: code.Cast) -> str:
        return f"{self.types[cast.type]}({self.expression(cast.operand)})"
