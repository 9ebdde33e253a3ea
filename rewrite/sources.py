"""From the paths that a user names to their rules.

The language loads on first use: a run that the cache answers only lists the files.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from rewrite.errors import Diagnostic, InputError, did_you_mean, error
from rewrite.files import note_unseen_input, os_errors, read_text
from rewrite.lang import limits

if TYPE_CHECKING:
    from rewrite.lang.load import Loader
    from rewrite.lang.rules import Rule, RuleSet

_PACKAGE = Path(__file__).parent
# A wheel holds the library inside the package; a checkout has it beside the package.
LIBRARY = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parent / "rules"
_LIBRARY_PREFIX = "builtin:"


@os_errors()
def load(paths: Iterable[str | PathLike[str]] | str | PathLike[str]) -> RuleSet:
    """The rules of files, folders, Mesa tables and `builtin:NAME`, in matching order.

    A `.py` table is a program. It runs only when it is named, never from a folder.
    Raises `InputError` with every problem in every file.
    """
    from rewrite.core.dialect import dialects
    from rewrite.lang.rules import RuleSet

    given = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    if not all(isinstance(path, str | PathLike) for path in given):
        raise error("rules are named by a path, or a list of paths")
    loader = make_loader()
    result = RuleSet(scopes=loader.scopes)
    for path in rule_files(given):
        if table := next(filter(None, (d.read_rules(path) for d in dialects().values())), None):
            note_unseen_input()  # A table is a program, and may read anything.
            result.rules += table.rules
            result.scopes.update(table.scopes)
            result.origins.update(table.origins)
            result.tables.update(table.tables)
            result.notes += table.notes
            result.pass_params.update(table.pass_params)
            result.pass_options.update(table.pass_options)
        else:
            result.rules += loader.read_file(path)
    loader.raise_problems()
    return result


@os_errors()
def load_text(text: str, file: str = "<text>") -> RuleSet:
    """The rules of one file's text. Its imports are looked for beside `file`."""
    from rewrite.lang.rules import RuleSet

    if len(text) > limits.FILE_BYTES:
        raise error(f"{file} is larger than the limit of {limits.FILE_BYTES >> 20} MiB")
    loader = make_loader()
    rules = loader.read_text(text.removeprefix("\ufeff").replace("\r\n", "\n"), file)
    loader.raise_problems()
    return RuleSet(rules, loader.scopes)


def load_edited(path: Path, text: str) -> list[Rule]:
    """The rules that a file of either kind would have, with this text."""
    from rewrite.core.dialect import dialects

    tables = (each.read_rules(path, text) for each in dialects().values())
    return (next(filter(None, tables), None) or load_text(text, str(path))).rules


def rule_files(paths: Iterable[str | PathLike[str]]) -> list[Path]:
    """Each file once: paths in the order given, and a folder's `.rw` files in path order."""
    files: dict[Path, Path] = {}
    problems: list[Diagnostic] = []
    for given in paths:
        path = named_path(given)
        try:
            with os_errors(f"read {path}"):
                found = _files_at(path)
            for file in found:
                with os_errors(f"read {file}"):
                    file.stat()  # A link may lead nowhere, or to itself.
                files.setdefault(file.resolve(), file)
        except InputError as problem:
            problems += problem.diagnostics
    if problems:
        raise InputError(*problems)
    return list(files.values())


def is_library(given: str | PathLike[str]) -> bool:
    return str(given).startswith(_LIBRARY_PREFIX)


def named_path(given: str | PathLike[str]) -> Path:
    if is_library(given):
        return LIBRARY / str(given).removeprefix(_LIBRARY_PREFIX)
    return Path(given)


def _files_at(path: Path) -> list[Path]:
    if not (path.exists() or path.is_symlink()):
        near = (
            str(p)
            for p in path.parent.glob("*")
            if os.path.isdir(p) or p.suffix.lower() in (".rw", ".py")
        )
        raise error(f"{path} does not exist", hint=did_you_mean(str(path), near))
    if not path.is_dir():
        return [path]
    found = list(_walk(path))
    if not found:
        has_tables = next(path.glob("*algebraic*.py"), None)
        hint = f"a Mesa table runs only when it is named, as in {has_tables}" if has_tables else ""
        raise error(f"there are no .rw files in {path}", hint=hint)
    return sorted(found)


def _walk(root: Path) -> Iterator[Path]:
    """The `.rw` files below a folder. Links are followed, and each folder is entered once."""
    entered = set()
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        if (real := folder.resolve()) in entered:
            continue
        entered.add(real)
        with os_errors(f"read {folder}"):
            # Hidden files are editors' locks and the like.
            for path in sorted(p for p in folder.iterdir() if not p.name.startswith(".")):
                if not path.is_dir():
                    if is_rule_file(path):
                        yield path
                elif os.path.exists(path / "pyvenv.cfg"):
                    continue  # An environment holds our own `.rw` files.
                elif path.is_symlink():
                    waiting.append(path)  # last, so that a folder goes by its own name
                else:
                    waiting.appendleft(path)


def is_rule_file(path: Path) -> bool:
    return path.suffix.lower() == ".rw"


def holds_rules(path: Path) -> bool:
    """Whether the name is that of a `.rw` file or of a Mesa table, or of a link to one."""
    from rewrite.lang.rules import is_table

    real = path.resolve()
    if is_rule_file(path) or is_rule_file(real):
        return True
    return is_table(real) and real.is_file() and b"AlgebraicPass(" in real.read_bytes()


def files_read(rule_set: RuleSet) -> list[Path]:
    """The files that the rules came from, with their imports."""
    from rewrite.core.dialect import dialects

    files = [Path(name) for name in rule_set.scopes]
    return [*files, *(more for f in files for d in dialects().values() for more in d.files_read(f))]


def make_loader() -> Loader:
    from rewrite.core.dialect import dialects
    from rewrite.core.table import builtins
    from rewrite.lang.load import Loader

    library = [LIBRARY, *(folder for each in dialects().values() for folder in each.library)]
    scope = builtins().copy()
    for each in dialects().values():
        scope.matchings.update(each.matchings)
    return Loader(scope, lambda path: read_text(path, limits.FILE_BYTES), library)
