"""A project's settings: `[tool.rewrite]` in the nearest `pyproject.toml` that has that table."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rewrite.check.jobs import Resources
from rewrite.errors import InputError, Span, did_you_mean, error
from rewrite.files import read_text
from rewrite.prove.verdict import Settings

FORMATS = ("text", "json", "sarif", "junit")


@dataclass(frozen=True)
class Config:
    """The table's keys, with the prover's gathered in `settings`. Paths are ready to open."""

    settings: Settings = field(default_factory=Settings)
    paths: tuple[str, ...] = ()
    jobs: int = 0
    cache: bool = True
    format: str = "text"
    baseline: str | None = None
    repairs: bool | None = None
    source: Path | None = None  # the `pyproject.toml`; not a key

    @property
    def files(self) -> list[Path]:
        """The project's own files, which no output may replace."""
        return [Path(name) for name in (self.source, self.baseline) if name]

    @property
    def resources(self) -> Resources:
        return Resources(self.jobs, self.cache)


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_paths(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_path, value))


PROVER_KEYS = ("modes", "timeout", "bitwuzla", "llvm")  # `Settings` validates these.
_SWITCH = (lambda value: isinstance(value, bool), "true or false")
_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "paths": (_is_paths, "a list of paths"),
    "jobs": (lambda value: type(value) is int and value >= 0, "a whole number, or 0 for all cores"),
    "cache": _SWITCH,
    "format": (lambda value: value in FORMATS, f"one of {', '.join(FORMATS)}"),
    "baseline": (_is_path, "a path"),
    "repairs": _SWITCH,
}


def find_config(start: Path | None = None) -> Config:
    """The settings for a folder, by default the current one."""
    folder = (start or Path()).absolute()
    for path in (parent / "pyproject.toml" for parent in (folder, *folder.parents)):
        if not os.path.isfile(path):
            continue
        import tomllib

        try:
            tools = tomllib.loads(read_text(path, 1 << 20)).get("tool")
        except (ValueError, RecursionError) as problem:  # also for a number of 5,000 digits
            raise error(f"the settings are not valid TOML: {problem}", Span(str(path))) from None
        if isinstance(tools, dict) and "rewrite" in tools:
            return _read_table(tools["rewrite"], path)
    return Config()


def _read_table(table: Any, path: Path) -> Config:
    place = Span(str(path))
    if not isinstance(table, dict):
        raise error("`tool.rewrite` must be a table", place)
    try:
        settings = Settings(**{key: table.pop(key) for key in PROVER_KEYS if key in table})
    except InputError as problem:
        first = problem.diagnostics[0]
        raise error(f"in [tool.rewrite], {first.message}", place, first.hint) from None
    for key, value in table.items():
        if key not in _KEYS:
            known = (*PROVER_KEYS, *_KEYS)
            hint = did_you_mean(key, known) or f"the settings are {', '.join(known)}"
            raise error(f"`{key}` is not a setting of [tool.rewrite]", place, hint)
        is_valid, wanted = _KEYS[key]
        if not is_valid(value):
            raise error(f"in [tool.rewrite], `{key}` must be {wanted}", place)

    def located(name: str) -> str:
        return name if name.startswith("builtin:") else os.path.relpath(path.parent / name)

    if "paths" in table:
        table["paths"] = tuple(map(located, table["paths"]))
    if "baseline" in table:
        table["baseline"] = located(table["baseline"])
    return Config(settings, source=path, **table)
