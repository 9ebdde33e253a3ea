"""The Rust target: one module with no `unsafe` and no crates, whose passes take a trait."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

from rewrite.emit.native.methods import Method
from rewrite.emit.native.module import Module, Names
from rewrite.emit.rust import RustPrinter
from rewrite.emit.text import identifier, render_template
from rewrite.lang.rules import Rule, Scope
from rewrite.match import code

_KEYWORDS = """
    abstract as async await become box break const continue crate do dyn else enum extern false
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self
    Self static struct super trait true try type typeof unsafe unsized use virtual where while yield
"""
_TAKEN = ("Word", "Type", "Flags", "Immediate", "Host", "H", "Option", "Copy", "Default")


def _camel_case(name: str) -> str:
    """`not_below` and `NOT_BELOW` are `NotBelow`. Two digits keep the `_` between them."""
    words = re.split(r"(?<!\d)_|_(?!\d)", identifier(name))
    return "".join(w.capitalize() if w.isupper() else w[0].upper() + w[1:] for w in words)


_NAMES = Names(_camel_case, lambda name: name not in ("Self", "ALL"))
_PARAMETERS = Names(lambda name: identifier(name).lower(), lambda n: n not in _KEYWORDS.split())


class _Printer(RustPrinter):
    spellings = MappingProxyType(
        {
            "values": "&[{args}]",
            "indices": "&[{args}]",
            "type": "Type {{ bits: {0}, lanes: {1}, is_float: {2} }}",
            "immediate": "Immediate {{ bits: {0}, word: {1} }}",
            "no_flags": "Flags::default()",
            "with_flag": "{0}.with({1}, {2})",
            "found": "found.note({0})",
            "found_far": "found.note_far({0})",
        }
    )

    def __init__(self, module: Module) -> None:
        super().__init__(module.word_bits)
        self.enums = module.enums(_NAMES, _TAKEN)
        # A user's enumeration may have the name of a helper.
        own = {key: f"super::{enum.name}" for key, enum in self.enums.items() if key != enum.name}
        self.types = {
            **RustPrinter.types,
            **{name: name for name in ("Op", "Flag", "Mode", "Type", "Flags", "Immediate")},
            **own,
            "value": "H::Value",
            "lanes": "H::Value",
            "values": "&[H::Value]",
            "indices": "&[u32]",
            "host": "&mut H",
            "found": "&mut Candidates",
        }

    def generics(self, function: code.Function) -> str:
        return "<H: Host>" if any(kind == "host" for _, kind in function.parameters) else ""

    def definition(self, function: code.Function, body: list[str]) -> Iterator[str]:
        if any(kind == "found" for _, kind in function.parameters):
            yield "#[inline(always)]"
        yield from super().definition(function, body)

    def symbol(self, symbol: code.Symbol) -> str:
        member = self.enums[symbol.enumeration].members[symbol.name]
        return f"{self.types[symbol.enumeration]}::{member}"

    def cast(self, cast: code.Cast) -> str:
        if cast.type in self.enums:
            return f"{self.types[cast.type]}::ALL[{self.operand(cast.operand)} as usize]"
        return super().cast(cast)

    def declaration(self, method: Method) -> str:
        """As the trait has it."""

        def short(kind: str) -> str:
            return self.types[kind].removeprefix("super::").replace("H::", "Self::")

        names: list[str] = []
        for name, _ in method.parameters:
            names.append(_PARAMETERS.assign([name], names)[name])
        pairs = zip(names, method.parameters, strict=True)
        parameters = "".join(f", {name}: {short(kind)}" for name, (_, kind) in pairs)
        receiver = "&mut self" if method.builds else "&self"
        return f"fn {method.name}({receiver}{parameters}) -> {short(method.result)}"


def render(
    rules: Sequence[Rule],
    name: str = "",
    scopes: Mapping[str, Scope] = MappingProxyType({}),
    vector_constants: bool = False,
) -> str:
    """`scopes` give the opcodes and flags that no rule mentions.

    Every target takes a `name`. A Rust module gets its own from whoever includes it.
    """
    module = Module(rules, scopes, vector_constants)
    return render_template("rust.mako", module=module, printer=_Printer(module))
