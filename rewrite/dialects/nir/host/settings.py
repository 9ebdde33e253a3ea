"""Conditions on `nir_shader_compiler_options`, worked out once for each call of a pass."""

from __future__ import annotations

import re
from collections.abc import Collection

from rewrite.dialects.nir.host import names
from rewrite.dialects.nir.host.condition import names_read
from rewrite.errors import did_you_mean, error
from rewrite.lang.guards import Option, OptionIs
from rewrite.match.checks import And, Or, Test

# Mesa's own functions and constants have known prefixes.
_MESA_NAME = re.compile(r"nir_\w+|[A-Z][A-Z0-9_]+|true|false|info|shader")


class Settings:
    def __init__(self, parameters: Collection[str]) -> None:
        self._parameters = parameters
        self._numbers = {"true": 0}

    @property
    def conditions(self) -> list[str]:
        return list(self._numbers)

    def number(self, test: Test) -> int:
        return self._numbers.setdefault(self._spell(test), len(self._numbers))

    def _spell(self, test: Test) -> str:
        match test:
            case And(()):
                return "true"
            case And((only,)):
                return self._spell(only)
            case And(parts) | Or(parts):
                joint = " && " if isinstance(test, And) else " || "
                return f"({joint.join(map(self._spell, parts))})"
            case OptionIs(option, negated):
                return ("!" if negated else "!!") + self._condition(option)
        raise error("NIR has no `gfx`", hint="test an `option` instead, or keep the rule to vop3")

    def _condition(self, option: Option) -> str:
        for name, member in names_read(option) if option.condition else [("options", option.name)]:
            if name == "options" and member not in names.mesa("options"):
                hint = did_you_mean(member, names.mesa("options")) or (
                    f'give it a condition: `option {option.name} = "options->has_fsub"`'
                )
                raise error(f"nir_shader_compiler_options has no `{member}`", hint=hint)
            if name not in ("options", *self._parameters) and not _MESA_NAME.fullmatch(name):
                hint = "a condition can read `options`, `info` and `shader`"
                raise error(
                    f"the option `{option.name}` reads the unknown name `{name}`", hint=hint
                )
        return f"({option.condition})" if option.condition else f"options->{option.name}"
