"""Tells make or ninja which files a matcher was made from.

The two read ordinary names alike. Others have no spelling that suits both, so each has a format.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from rewrite import sources
from rewrite.errors import error
from rewrite.lang.rules import RuleSet

FORMATS = ("make", "ninja")

_COMMON = {" ": r"\ ", "#": r"\#", ":": r"\:", "$": "$$"}
# Make looks for `=` and `;` before it expands functions, so a function hides them.
_MAKE = {**_COMMON, "=": "$(strip =)", ";": r"$(strip \;)", "[": r"\[", "*": r"\*", "?": r"\?"}
_NINJA = str.maketrans(_COMMON)
_PREREQUISITE = str.maketrans({**_MAKE, "|": r"$(strip \|)"})
_TARGET = str.maketrans({**_MAKE, "|": "$(strip |)"})
# At the end of a name: an archive's member, a grouped target, a lost space, a continued line.
_BAD_ENDING = re.compile(r"(\(.*\)|[& \\])$")


def inputs(given: Iterable[str], loaded: RuleSet) -> list[Path]:
    """Every file that was read, imports too, and the folders where a new file would count."""
    files = set(sources.files_read(loaded))
    for folder in filter(Path.is_dir, map(Path, given)):
        below = sources.rule_files([folder])
        files.update(p for path in below for p in path.parents if p.is_relative_to(folder))
    return sorted(files)


def text(output: Path, paths: Iterable[Path], form: str) -> str:
    # Writing the output touches its own folder, which would make it stale for ever.
    home = output.resolve().parent
    listed = [path for path in paths if path.resolve() != home]
    if form == "ninja":
        target, *names = (_name(path).translate(_NINJA) for path in (output, *listed))
        return _rule(target, names)
    names = [_make_name(path) for path in listed]
    rule = _rule(_target(_make_name(output)), [name.translate(_PREREQUISITE) for name in names])
    return rule + "".join(map(_empty_rule, names))


def _target(name: str) -> str:
    return name.translate(_TARGET).replace("%", r"\%")


def _empty_rule(name: str) -> str:
    """With one for each input, make carries on after an input is deleted."""
    if "%" in name and ";" not in name:
        # Ninja rejects `\%`. A pattern rule with an empty recipe does the same for make.
        return f"{name.translate(_TARGET)}: ;\n"
    return f"{_target(name)}:\n"


def _rule(target: str, prerequisites: list[str]) -> str:
    return " \\\n  ".join([f"{target}:", *prerequisites]) + "\n"


def _name(path: Path) -> str:
    name = path.as_posix()
    if re.search(r"[\n\r\t]|\\[^\w.-]", name):
        raise error(f"a depfile cannot hold the name {name!r}")
    return name


def _make_name(path: Path) -> str:
    """Another name for the file, where make would give the usual one a meaning."""
    name = _name(path)
    if name.startswith("~") or name in ("define", "undefine"):
        name = _name(path.absolute())
    if not _BAD_ENDING.search(name):
        return name
    if not path.is_dir():
        raise error(f"make cannot read the name {name!r} from a depfile", hint="rename the file")
    return f"{name}/."
