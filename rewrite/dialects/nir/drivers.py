"""`--driver`: which of the rules' options a Mesa driver sets. The values are in `drivers.toml`."""

from __future__ import annotations

import operator
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rewrite.errors import did_you_mean, error
from rewrite.lang.guards import Option

# An enumeration's value is the set of its names, so no numbering is tied to one release.
Value = int | frozenset[str]

_TOKEN = re.compile(r"\w+(?:->\w+)?|&&|\|\||[!=<>]=|\S")
_CONSTANT = re.compile(r"nir_lower_\w+|MESA_SHADER_\w+")
# C's operators, loosest first. Zero and the empty set are one value, which is kept as zero.
_LEVELS: tuple[Mapping[str, Callable[[Any, Any], Value]], ...] = (
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": lambda a, b: a | b if a and b else a or b},
    {"&": lambda a, b: (a and b and a & b) or 0},
    {"==": operator.eq, "!=": operator.ne},
    {
        "<": lambda a, b: int(a) < int(b),
        ">": lambda a, b: int(a) > int(b),
        "<=": lambda a, b: int(a) <= int(b),
        ">=": lambda a, b: int(a) >= int(b),
    },
)


@cache
def _drivers() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("drivers.toml").read_text("utf-8"))


def members(driver: str, gfx: int | None = None) -> dict[str, Value]:
    """The members of the driver's `nir_shader_compiler_options` that are not zero."""
    if not isinstance(driver, str) or driver not in _drivers():
        hint = did_you_mean(str(driver), _drivers()) or f"known: {', '.join(_drivers())}"
        raise error(f"there are no options on record for the driver `{driver}`", hint=hint)
    entry = _drivers()[driver]
    gfx = gfx or entry.get("gfx", 0)
    values: dict[str, Value] = dict.fromkeys(entry["on"].split(), True)
    for key, holds in (("since", operator.ge), ("before", operator.lt)):
        for limit, names in entry.get(key, {}).items():
            for name in names.split():
                values[name] = values.get(name, True) and holds(gfx, int(limit))
    values |= entry.get("numbers", {})
    values |= {name: frozenset(flags.split()) for name, flags in entry.get("flags", {}).items()}
    return {name: value for name, value in values.items() if value}


def options_set(
    driver: str, gfx: int | None, options: Iterable[Option], stage: str = "MESA_SHADER_FRAGMENT"
) -> frozenset[str]:
    """The names of those options whose conditions hold in the driver, for a shader of `stage`.

    A condition that reads anything else, such as a parameter of its pass, is left off.
    """
    known = {f"options->{name}": value for name, value in members(driver, gfx).items()}
    known |= {"info->stage": frozenset({stage}), "true": 1, "false": 0}
    holds: dict[str, bool] = {}
    for option in options:
        value = _holds(option.condition or f"options->{option.name}", known)
        if holds.setdefault(option.name, value) != value:
            message = f"two options are called `{option.name}`, and {driver} sets only one of them"
            raise error(message, option.span, "rename one")
    return frozenset(name for name, value in holds.items() if value)


def _holds(condition: str, known: Mapping[str, Value]) -> bool:
    tokens = ["", *reversed(_TOKEN.findall(condition))]

    def expression(level: int = 0) -> Value:
        if level == len(_LEVELS):
            return operand()
        value = expression(level + 1)
        while combine := _LEVELS[level].get(tokens[-1]):
            tokens.pop()
            value = combine(value, expression(level + 1))
        return value

    def operand() -> Value:
        token = tokens.pop()
        if token == "!":
            return not operand()
        if token == "(":
            value = expression()
            if tokens.pop() != ")":
                raise ValueError(condition)
            return value
        if token in known or token.startswith("options->"):
            return known.get(token, 0)
        return frozenset({token}) if _CONSTANT.fullmatch(token) else int(token.rstrip("uUlL"), 0)

    try:
        return bool(expression()) and tokens == [""]
    except (ValueError, TypeError, RecursionError):
        return False
