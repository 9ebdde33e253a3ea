"""A project's settings: `[tool.rewrite]` in the nearest `pyproject.toml` that has that table."""

from __future__ import annotations

import math
import os
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rewrite.check.jobs import Resources
from rewrite.errors import InputError, Span, did_you_mean, error
from rewrite.files import read_text
from rewrite.ops.modes import Mode
from rewrite.prove.verdict import Settings

FORMATS = ("text", "json", "sarif", "junit")
MAX_TIMEOUT = 1e6  # seconds; z3 counts milliseconds in 32 bits


@dataclass(frozen=True)
class Config:
    """Each field is a key of the table. Paths are ready to open."""

    paths: tuple[str, ...] = ()
    modes: tuple[str, ...] | None = None
    timeout: float = Settings.timeout
    bitwuzla: bool = Settings.bitwuzla
    llvm: bool = Settings.llvm
    jobs: int = 0
    cache: bool = True
    format: str = "text"
    baseline: str | None = None
    repairs: bool | None = None

    @property
    def settings(self) -> Settings:
        return Settings(self.modes, float(self.timeout), bitwuzla=self.bitwuzla, llvm=self.llvm)

    @property
    def resources(self) -> Resources:
        return Resources(self.jobs, self.cache)


def parse_modes(names: Iterable[str]) -> tuple[str, ...]:
    """Mode names in their usual spelling. Each item may be a list with commas, or `all`."""
    from rewrite.lang.rules import MODES

    parts = [part.strip() for name in names for part in name.split(",")]
    modes = [mode for part in parts for mode in (MODES if part == "all" else (part,))]
    return tuple(dict.fromkeys(str(Mode.parse(mode)) for mode in modes))


def is_timeout(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value) and 0 < value <= MAX_TIMEOUT


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, str) for v in value)


_SWITCH = (lambda value: isinstance(value, bool), "true or false")
_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "paths": (_is_strings, "a list of paths"),
    "modes": (_is_strings, 'a list of float modes, such as ["ieee", "ftz"]'),
    "timeout": (is_timeout, "a positive number of seconds"),
    "bitwuzla": _SWITCH,
    "llvm": _SWITCH,
    "jobs": (lambda value: type(value) is int and value >= 0, "a whole number, or 0 for all cores"),
    "cache": _SWITCH,
    "format": (lambda value: value in FORMATS, f"one of {', '.join(FORMATS)}"),
    "baseline": (lambda value: isinstance(value, str), "a path"),
    "repairs": _SWITCH,
}


def find_config(start: Path | None = None) -> Config:
    """The settings for a folder, by default the current one."""
    folder = (start or Path()).absolute()
    for path in (parent / "pyproject.toml" for parent in (folder, *folder.parents)):
        if not os.path.isfile(path):
            continue
        try:
            tools = tomllib.loads(read_text(path, 1 << 20)).get("tool")
        except tomllib.TOMLDecodeError as problem:
            raise error(f"the settings are not valid TOML: {problem}", Span(str(path))) from None
        if isinstance(tools, dict) and "rewrite" in tools:
            return _read_table(tools["rewrite"], path)
    return Config()


def _read_table(table: Any, path: Path) -> Config:
    place = Span(str(path))
    if not isinstance(table, dict):
        raise error("`tool.rewrite` must be a table", place)
    for key, value in table.items():
        if key not in _KEYS:
            hint = did_you_mean(key, _KEYS) or f"the settings are {', '.join(_KEYS)}"
            raise error(f"`{key}` is not a setting of [tool.rewrite]", place, hint)
        is_valid, wanted = _KEYS[key]
        if not is_valid(value):
            raise error(f"`{key}` in [tool.rewrite] must be {wanted}", place)

    def located(name: str) -> str:
        return name if name.startswith("builtin:") else os.path.relpath(path.parent / name)

    if "paths" in table:
        table["paths"] = tuple(map(located, table["paths"]))
    if "baseline" in table:
        table["baseline"] = located(table["baseline"])
    if "modes" in table:
        try:
            table["modes"] = parse_modes(table["modes"])
        except InputError as problem:
            first = problem.diagnostics[0]
            raise error(first.message, place, first.hint) from None
    return Config(**table)
