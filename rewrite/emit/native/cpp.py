"""The C++ target: one C++17 header, whose passes are templates over the host."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from rewrite.emit.cpp import CppPrinter
from rewrite.emit.native.methods import Method
from rewrite.emit.native.module import Module, Names
from rewrite.emit.printer import ranges
from rewrite.emit.text import identifier, is_c_name, render_template
from rewrite.errors import error
from rewrite.lang.rules import Rule, Scope
from rewrite.match import code

# The standard headers' macros that someone might also call an opcode or a flag.
_MACROS = re.compile(
    r"EOF|NAN|INFINITY|BUFSIZ|DOMAIN|EDOM|ERANGE|EXIT_\w*[^_]|(FP|SEEK|M)_\w*[^_]|HUGE_VAL[FL]?"
    r"|MAXFLOAT|BYTE_ORDER|(LITTLE|BIG|PDP)_ENDIAN|(U?INT\w*|SIZE|PTRDIFF|WCHAR|RAND)_(MAX|MIN|WIDTH)"
)
_NAMES = Names(identifier, lambda name: is_c_name(name) and not _MACROS.fullmatch(name))
_TAKEN = ("Word", "Type", "Flags", "Immediate", "Host", "name_of", "detail", "primitives", "std")


class _Printer(CppPrinter):
    spellings = MappingProxyType(
        {
            "values": "std::initializer_list<typename Host::Value>{{{args}}}",
            "indices": "std::initializer_list<unsigned>{{{args}}}",
            "type": "make_type({args})",
            "immediate": "make_immediate({args})",
            "no_flags": "Flags()",
            "with_flag": "{0}.with({1}, {2})",
            "found": "found.note({0})",
            "found_far": "found.note_far({0})",
        }
    )

    def __init__(self, module: Module, namespace: str) -> None:
        functions = [f"{f}_{each.name}" for each in module.passes for f in ("run", "print_counts")]
        self.enums = module.enums(_NAMES, [*_TAKEN, *functions])
        # A user's enumeration may have the name of a variable or a helper.
        own = {key: f"::{namespace}::{e.name}" for key, e in self.enums.items() if key != e.name}
        self.types = {
            **CppPrinter.types,
            **{name: name for name in ("Op", "Flag", "Mode", "Type", "Flags", "Immediate")},
            **own,
            "value": "typename Host::Value",
            "lanes": "typename Host::Value",
            "values": "std::initializer_list<typename Host::Value>",
            "indices": "std::initializer_list<unsigned>",
            "host": "Host &",
            "found": "Candidates &",
        }

    def specifiers(self, function: code.Function) -> str:
        kinds = {kind for _, kind in function.parameters}
        inline = "RW_ALWAYS_INLINE " if "found" in kinds else "inline "
        return f"template <class Host> {inline}" if "host" in kinds else inline

    def symbol(self, symbol: code.Symbol) -> str:
        member = self.enums[symbol.enumeration].members[symbol.name]
        return f"{self.types[symbol.enumeration]}::{member}"

    def one_of(self, test: code.OneOf) -> str:
        """A bit test has no branch to mispredict."""
        if test.values[0] < 1 or test.values[-1] > 64:
            return super().one_of(test)
        mask = sum(1 << size - 1 for size in test.values)
        sizes = ", ".join(f"{a}..{b}" if a < b else str(a) for a, b in ranges(test.values))
        return f"is_among({self.expression(test.index)}, {mask:#x}u /* {sizes} */)"

    def cast(self, cast: code.Cast) -> str:
        return f"static_cast<{self.types[cast.type]}>({self.expression(cast.operand)})"

    def declaration(self, method: Method) -> str:
        """As a host would write it."""

        def short(kind: str) -> str:
            return re.sub(r"typename Host::|^::\w+::", "", self.types[kind]).replace("rw_w", "W")

        parameters = ", ".join(f"{short(kind)} {name}" for name, kind in method.parameters)
        return f"{short(method.result)} {method.name}({parameters})"


def render(
    rules: Sequence[Rule],
    name: str = "rewrite",
    scopes: Mapping[str, Scope] = MappingProxyType({}),
    vector_constants: bool = False,
) -> str:
    """`name` is the namespace. `scopes` give the opcodes and flags that no rule mentions."""
    if not _NAMES.is_free(name) or name in ("std", "main"):
        raise error(f"--name {name!r} is reserved in C++", hint="it names the namespace")
    module = Module(rules, scopes, vector_constants)
    return render_template("cpp.mako", name=name, module=module, printer=_Printer(module, name))
