"""Prints `match.code` as C over the runtime's `rw_matcher`, which is `m`.

A value is the number of its slot in the matcher.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import ClassVar

from rewrite.emit.c_family import CPrinter
from rewrite.match import code

_WIDTH = 72


class NirPrinter(CPrinter):
    indent = "   "
    host = "m"
    types: Mapping[str, str] = {
        **CPrinter.types,
        "host": "const rw_matcher *",
        "value": "unsigned",
        "lanes": "rw_value",
        "words": "uint64_t *",
    }
    spellings: ClassVar[Mapping[str, str]] = {
        "def": "RW_DEF({0})",
        "bits": "RW_DEF({0})->bit_size",
        "width": "RW_DEF({0})->num_components",
        "member": "RW_INSTR({0})->{1}",
        "mode": "{0}(m->float_mode, {1})",
        "setting": "m->settings[{0}]",
        "constant": "rw_distinct_lanes(m, {0})",
        "lane": "rw_constant({0}, {1})",
        "lane_count": "{0}.count",
        "lanes_read": "rw_value_at(m, {0}).count",
    }

    def host_call(self, method: str, args: list[str]) -> str:
        if method in self.spellings:
            return super().host_call(method, args)
        return f"rw_{method}({', '.join([self.host, *args])})"

    def symbol(self, symbol: code.Symbol) -> str:
        assert symbol.enumeration == "Mode"
        return "nir_is_denorm_flush_to_zero" if symbol.name == "ftz" else "nir_is_rounding_mode_rtz"

    def specifiers(self, function: code.Function) -> str:
        """A formula has one caller, which may inline it. Many rules call the other functions."""
        return "static " if function.result == "word" else "RW_SHARED "


def wrap_words(words: Iterable[object]) -> list[str]:
    """Lines for the inside of an initialiser."""
    lines = [""]
    for word in words:
        if len(lines[-1]) > _WIDTH:
            lines.append("")
        lines[-1] += f"{word}, "
    return [line.rstrip() for line in lines]
