"""Where a command may write. Each command asks before it starts on the slow work."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

import click

from rewrite.check.config import Config
from rewrite.errors import error
from rewrite.files import is_stream, os_errors
from rewrite.sources import holds_rules

# The value stays a string, because `Path` makes `./-` the same as `-`.
FILE = click.Path(dir_okay=False, readable=False, allow_dash=True)


def file_or_stdout(given: str | None) -> Path | None:
    return None if given in (None, "-") else Path(given or "")


def check_results(outputs: Iterable[Path | None], inputs: Iterable[Path], config: Config) -> None:
    """For reports, matchers and dumps, which replace no file that people maintain."""
    from rewrite.report.baseline import is_baseline

    files = [path for path in outputs if path]
    check_outputs(files, [*inputs, *config.files])
    for path in files:
        if not is_stream(path) and (holds_rules(path) or is_baseline(path)):
            kind = "a baseline" if is_baseline(path) else "a rule file"
            raise error(f"cannot write to {path}: that names {kind}", hint="write to another file")


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuses an output that is an input or another output, under any of its names."""
    read = {_identity(path) for path in inputs}
    written: dict[object, Path] = {}
    for path in outputs:
        with os_errors(f"write {path}"):
            if path.is_dir():
                raise error(f"cannot write {path}: it is a folder")
            if is_stream(path) and not path.is_file():
                continue
        identity = _identity(path)
        if identity in read:
            message = f"{path} is one of the inputs, and the command would overwrite its input"
            raise error(message, hint="write to another file")
        if identity in written:
            raise error(f"the outputs {written[identity]} and {path} are the same file")
        written[identity] = path


def _identity(path: Path) -> object:
    real = os.path.realpath(path)
    if not os.path.exists(real):
        return real
    status = os.stat(real)  # Names cannot tell, where the file system ignores case.
    return status.st_dev, status.st_ino
