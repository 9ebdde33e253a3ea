"""Tells ninja and make which files a matcher was made from."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from rewrite.errors import error
from rewrite.lang.rules import RuleSet


def inputs(given: Iterable[str], loaded: RuleSet) -> list[Path]:
    """Every file that was read, imports too, and the folders where a new file would count."""
    files = {Path(name) for name in (*given, *loaded.scopes)}
    files.update(Path(rule.span.file) for rule in loaded.rules)
    for folder in [path for path in files if path.is_dir()]:
        below = (path for path in folder.rglob("*.rw"))
        files.update(p for path in below for p in path.parents if p.is_relative_to(folder))
    return sorted(path for path in files if path.exists())


def text(output: Path, paths: Iterable[Path]) -> str:
    # Writing the output touches its own folder, which would make it stale for ever.
    home = output.resolve().parent
    names = [_escape(path) for path in paths if path.resolve() != home]
    rule = " \\\n  ".join([f"{_escape(output)}:", *names])
    # With an empty rule for each input, make carries on after one is deleted.
    return "".join([f"{rule}\n", *(f"{name}:\n" for name in names)])


def _escape(path: Path) -> str:
    name = path.as_posix()
    if re.search(r"[\n\r\t]", name):
        raise error(f"a depfile cannot hold the name {name!r}")
    return re.sub(r"[ #:]", r"\\\g<0>", name).replace("$", "$$")
