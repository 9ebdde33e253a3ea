"""From the paths that a user names to their rules."""

from __future__ import annotations

import os
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from rewrite.errors import Diagnostic, InputError, did_you_mean, error
from rewrite.files import read_text
from rewrite.lang import limits
from rewrite.lang.load import Loader
from rewrite.lang.rules import RuleSet
from rewrite.ops.table import builtins

_PACKAGE = Path(__file__).parent
# A wheel holds the library inside the package; a checkout has it beside the package.
LIBRARY = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parent / "rules"
_LIBRARY_PREFIX = "builtin:"


def load(paths: Iterable[str | PathLike[str]] | str | PathLike[str]) -> RuleSet:
    """The rules of files, folders, Mesa tables and `builtin:NAME`, in matching order.

    A `.py` table is a program. It runs only when it is named, never from a folder.
    Raises `InputError` with every problem in every file.
    """
    loader = make_loader()
    result = RuleSet(scopes=loader.scopes)
    for path in rule_files([paths] if isinstance(paths, str | PathLike) else paths):
        if path.suffix == ".py":
            from rewrite.mesa.table import load_table

            table = load_table(path)
            result.rules += table.rules
            result.scopes.update(table.scopes)
            result.pass_params.update(table.pass_params)
        else:
            result.rules += loader.read_file(path)
    loader.raise_problems()
    return result


def load_text(text: str, file: str = "<text>") -> RuleSet:
    """The rules of one file's text. Its imports are looked for beside `file`."""
    if len(text) > limits.FILE_BYTES:
        raise error(f"{file} is larger than the limit of {limits.FILE_BYTES >> 20} MiB")
    loader = make_loader()
    rules = loader.read_text(text.removeprefix("\ufeff").replace("\r\n", "\n"), file)
    loader.raise_problems()
    return RuleSet(rules, loader.scopes)


def rule_files(paths: Iterable[str | PathLike[str]]) -> list[Path]:
    """Each file once: paths in the order given, and a folder's `.rw` files in path order."""
    files: dict[Path, Path] = {}
    problems: list[Diagnostic] = []
    for given in paths:
        path = Path(given)
        if str(given).startswith(_LIBRARY_PREFIX):
            path = LIBRARY / str(given).removeprefix(_LIBRARY_PREFIX)
        try:
            found = _files_at(path)
        except InputError as problem:
            problems += problem.diagnostics
        except OSError as problem:
            problems.append(Diagnostic(f"cannot read {path}: {problem.strerror}"))
        else:
            for file in found:
                files.setdefault(file.resolve(), file)
    if problems:
        raise InputError(*problems)
    return list(files.values())


def _files_at(path: Path) -> list[Path]:
    if not path.exists():
        near = (str(p) for p in path.parent.glob("*") if p.is_dir() or p.suffix in (".rw", ".py"))
        raise error(f"{path} does not exist", hint=did_you_mean(str(path), near))
    if not path.is_dir():
        return [path]
    found = []
    for folder, below, names in os.walk(path):
        # Hidden files are editors' locks and the like. An environment holds our own `.rw` files.
        below[:] = [n for n in below if n[0] != "." and not Path(folder, n, "pyvenv.cfg").exists()]
        found += [Path(folder, n) for n in names if n.endswith(".rw") and n[0] != "."]
    if not found:
        has_tables = next(path.glob("*algebraic*.py"), None)
        hint = f"a Mesa table runs only when it is named, as in {has_tables}" if has_tables else ""
        raise error(f"there are no .rw files in {path}", hint=hint)
    return sorted(found)


def make_loader() -> Loader:
    library = [LIBRARY, _PACKAGE / "mesa"]
    return Loader(builtins(), lambda path: read_text(path, limits.FILE_BYTES), library)
