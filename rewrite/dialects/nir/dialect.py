"""NIR, as the rest of the package sees it: the flags that opcodes carry, and Mesa's tables."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from rewrite.core.dialect import Dialect, Withheld
from rewrite.core.licences import (
    EXACT,
    FLOAT_FLAGS,
    PRESERVE,
    PRESERVE_INF,
    PRESERVE_NAN,
    PRESERVE_SZ,
)
from rewrite.dialects.nir.mesa.matching import mesa_forms
from rewrite.errors import InputError
from rewrite.lang.rules import Form, Rule, RuleSet, is_table


class Nir(Dialect):
    layer = "nir"
    # NIR's validator rejects a flag that cannot matter to the opcode.
    float_flags = (
        (r"[iu]2f(mp)?", EXACT | PRESERVE_INF | PRESERVE_SZ),
        (r"f2[iu](mp|32_rtne)?", EXACT),
        (r"b2f", PRESERVE_SZ),
        (r"f2[iu]\d*_sat|frexp_exp|pack_[su]norm_\w+", FLOAT_FLAGS & ~PRESERVE_SZ),
        (r"unpack_[su]norm_\w+", EXACT | PRESERVE_SZ),
        (r"s(lt|ge|eq|ne)|fmin|fmax|fcsel(_g[te])?", PRESERVE),
        (r"fis\w+|b32fcsel_mdg|bf(mul|fma|dot\w+)", FLOAT_FLAGS),
        (r"f(min|max)_agx", PRESERVE_INF | PRESERVE_NAN),
    )
    rule_format = "mesa"
    matchings = MappingProxyType({"mesa": mesa_forms})
    library = (Path(__file__).with_name("mesa"),)
    pass_aliases = MappingProxyType({"main": "nir_opt_algebraic", "late": "nir_opt_algebraic_late"})

    def withheld(self, form: Form) -> Withheld:
        from rewrite.dialects.float_flags import inheritance  # It is slow to load.

        return inheritance.withheld(form)

    # The importer loads on first use, so that a command on `.rw` files starts quickly.
    def read_rules(self, path: Path, text: str | None = None) -> RuleSet | None:
        if not is_table(path):
            return None
        from rewrite.dialects.nir.mesa.table import load_table

        return load_table(path, text)

    def write_rule(self, rule: Rule) -> tuple[str, Rule] | None:
        from rewrite.dialects.nir.mesa.tuples import read_tuple, tuple_text

        with suppress(InputError):
            return (text, read_tuple(text)) if (text := tuple_text(rule)) else None
        return None

    def files_read(self, path: Path) -> list[Path]:
        if not is_table(path):
            return []
        from rewrite.dialects.nir.mesa.context import context_file
        from rewrite.dialects.nir.mesa.script import imported_modules

        return [*imported_modules(path), *filter(None, [context_file(path)])]

    def folders_read(self, path: Path) -> list[Path]:
        if not is_table(path):
            return []
        from rewrite.dialects.nir.mesa.script import source_folders

        return source_folders(path)


DIALECT = Nir()
