"""The files that some rules are read from, as they were at a git revision."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from rewrite import sources
from rewrite.core.dialect import dialects
from rewrite.errors import error

_LINK = "120000"  # git's mode for a symbolic link
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


@contextmanager
def at_revision(paths: Sequence[str], revision: str) -> Iterator[list[Path]]:
    """The same paths in a scratch copy, less those that did not exist. The checkout is only read.

    A file that the copy lacks can only make a rule look changed.
    """
    checkouts: dict[Path, list[Path]] = {}
    for path in (sources.named_path(each).resolve() for each in paths):
        checkouts.setdefault(_root(path), []).append(path)
    with TemporaryDirectory(prefix="rewrite-") as scratch:
        found: list[Path] = []
        for number, (root, members) in enumerate(checkouts.items()):
            copy = Path(scratch, str(number))
            _copy(root, _commit(root, revision), members, copy)
            old = (copy / path.relative_to(root) for path in members)
            found += [path for path in old if path.is_file() or any(path.rglob("*.[rR][wW]"))]
        yield found


def edited_among(read: Collection[Path], paths: Sequence[str], revision: str) -> Path | None:
    """One of these files or folders that the checkouts of `paths` have changed since then."""
    for root in dict.fromkeys(_root(sources.named_path(each).resolve()) for each in paths):
        if inside := [path for path in read if path.is_relative_to(root)]:
            commit = _commit(root, revision)
            arguments = "--no-optional-locks", "diff", "--name-only", "--no-renames", "-z", commit
            names = _git(root, f"git cannot read {commit}", *arguments, "--").split("\0")
            for edited, path in product((root / name for name in names if name), inside):
                if edited.is_relative_to(path) or path.is_relative_to(edited):  # a submodule
                    return edited
    return None


def folders_read(paths: Iterable[Path]) -> set[Path]:
    return {f for path in paths for each in dialects().values() for f in each.folders_read(path)}


def _root(path: Path) -> Path:
    folder = path if path.is_dir() else path.parent
    failure = f"`--since` needs a git checkout, and git finds none for {path}"
    return Path(_git(folder, failure, "rev-parse", "--show-toplevel").removesuffix("\n"))


def _commit(root: Path, revision: str) -> str:
    failure = f"`{revision}` is not a commit of {root}"
    hint = "a shallow clone may lack it: `git fetch origin REV` gets it"
    arguments = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
    return _git(root, failure, *arguments, hint=hint).strip()


def _copy(root: Path, commit: str, paths: Sequence[Path], copy: Path) -> None:
    """Every rule file, since any may be imported, and the folders that a table reads."""
    read = folders_read(paths)
    inside = (folder.relative_to(root) for folder in read if folder.is_relative_to(root))
    folders = tuple("".join(f"{part}/" for part in folder.parts) for folder in inside)
    named = {path.relative_to(root).as_posix() for path in paths}
    failure = f"git cannot read {commit}"
    listing = _git(root, failure, "ls-tree", "-rz", "--full-tree", commit).split("\0")
    entries = {
        name: entry
        for entry in listing
        if (name := entry.partition("\t")[2])
        if name in named
        or f"{name}/".startswith(folders)
        or name.lower().endswith(".rw")
        or entry.startswith(_LINK)
    }
    index = copy.with_suffix(".index")
    wanted = "".join(f"{entry}\0" for entry in entries.values())
    _git(root, failure, "update-index", "-z", "--index-info", given=wanted, index=index)
    _git(root, failure, "checkout-index", "--all", f"--prefix={copy}/", index=index)


def _git(
    folder: Path,
    failure: str,
    *arguments: str,
    hint: str = "",
    given: str = "",
    index: Path | None = None,
) -> str:
    # A hook runs with these set, and they would hide the checkout that holds `folder`.
    environment = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    try:
        done = subprocess.run(
            ["git", "-c", "core.splitIndex=false", "-C", folder, *arguments],
            input=os.fsencode(given),
            capture_output=True,
            env=environment | ({"GIT_INDEX_FILE": str(index)} if index else {}),
        )
    except FileNotFoundError:
        raise error("`--since` needs git, which is not installed") from None
    if done.returncode:
        raise error(failure, hint=hint or os.fsdecode(done.stderr).strip().partition("\n")[0])
    return os.fsdecode(done.stdout)
