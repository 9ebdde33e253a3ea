"""The printer for C, which the one for C++ extends."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from rewrite.core.graph import Node, ordered
from rewrite.emit.printer import Printer, digits
from rewrite.emit.text import runtime
from rewrite.match import code

_WORD = re.compile(r"(?<![\w.:])\w+")  # but for a member's name


class CPrinter(Printer):
    """A host adds the types `value`, `lanes` and `host`, and spells symbols and host calls."""

    types: Mapping[str, str] = {
        "": "void",
        "bool": "bool",
        "index": "unsigned",
        "order": "uint64_t",
        "word": "rw_word",
    }

    def prelude(self, nodes: Iterable[Node], bits: int = 64, linkage: str = "static inline") -> str:
        """`rw_word`, of 64 or 128 bits, and the primitives that these graphs need.

        The text needs `<math.h>`, `<stdbool.h>`, `<stdint.h>` and `<string.h>`.
        """
        word = "typedef uint64_t" if bits <= 64 else "__extension__ typedef unsigned __int128"
        has_floats = any(node.is_float for node in ordered(nodes))
        parts = [runtime("integers.h"), *([runtime("floats.h")] if has_floats else [])]
        return "\n".join([f"{word} rw_word;\n", *parts]).replace("RW_LINKAGE", linkage)

    def specifiers(self, function: code.Function) -> str:
        return "static "

    def definition(self, function: code.Function, body: list[str]) -> Iterator[str]:
        names = [self.expression(code.Name(name)) for name, _ in function.parameters]
        kinds = [self.types[kind] for _, kind in function.parameters]
        parameters = ", ".join(f"{kind} {name}" for kind, name in zip(kinds, names, strict=True))
        yield f"{self.specifiers(function)}{self.types[function.result]}"
        yield f"{function.name}({parameters or 'void'})"
        # A compiler warns of a parameter or a variable that nothing reads.
        uses = Counter(_WORD.findall(" ".join(line.partition("//")[0] for line in body)))
        lines = [f"(void){name};" for name in names if not uses[name]]
        lets = (each for each in function.body if isinstance(each, code.Let))
        unread = {f"{self.let(let)};": let.name for let in lets if uses[let.name] == 1}
        lines += [f"{line} (void){unread[line]};" if line in unread else line for line in body]
        yield from self.nested("{", lines)

    def let(self, let: code.Let) -> str:
        const = "" if let.is_mutable else " const"
        return f"{self.types[let.type]}{const} {let.name} = {self.expression(let.value)}"

    def if_(self, condition: str) -> str:
        return f"if ({condition}) {{"

    def for_(self, name: str, count: code.Expression) -> str:
        return f"for (unsigned {name} = 0; {name} < {self.operand(count)}; {name}++) {{"

    def switch(self, switch: code.Switch) -> Iterator[str]:
        yield f"switch ({self.expression(switch.subject)}) {{"
        for case, body in switch.cases:
            last = [] if isinstance(body[-1], code.Return) else ["break;"]
            yield from self.nested(f"case {self.expression(case)}: {{", [*self.block(body), *last])
        yield from ("default: break;", "}")

    def number(self, number: code.Number) -> str:
        value = number.value
        if number.type != "word":
            return str(value)
        if value < 0:
            return f"(~{self.number(code.Number(~value, 'word'))})"
        if value >> 64:
            return f"((rw_word){value >> 64:#x}u << 64 | {value & (1 << 64) - 1:#x}u)"
        return f"(rw_word){digits(value)}u"

    def symbol(self, symbol: code.Symbol) -> str:
        return symbol.name

    def items(self, items: list[str]) -> str:
        return f"{{{', '.join(items)}}}"

    def select(self, select: code.Select) -> str:
        parts = select.condition, select.then, select.otherwise
        return "{} ? {} : {}".format(*map(self.operand, parts))

    def cast(self, cast: code.Cast) -> str:
        return f"({self.types[cast.type]}){self.operand(cast.operand)}"
