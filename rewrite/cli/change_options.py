"""`--since` and `--baseline`, with which `check` and `lint` keep to what a change brought."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from rewrite.cli.options import echo

if TYPE_CHECKING:
    from rewrite.lang.rules import RuleSet
    from rewrite.report.baseline import Baseline

_Command = TypeVar("_Command", bound=Callable[..., None])
_OPTIONS = (
    click.option(
        "--since",
        metavar="REV",
        help="Only the rules whose text or meanings are new since this git revision.",
    ),
    click.option(
        "--baseline", metavar="FILE", help="Fail only on findings that FILE does not list."
    ),
    click.option(
        "--update-baseline", is_flag=True, help="Write this run's findings to the baseline."
    ),
)


def change_options(command: _Command) -> _Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def open_baseline(path: str | None, updating: bool, narrowed_by: str) -> Baseline:
    """`narrowed_by` is the option that leaves some rules out of this run, if any."""
    from rewrite.report.baseline import Baseline, read_baseline

    if updating and not path:
        raise click.UsageError("--update-baseline needs --baseline FILE")
    if updating and narrowed_by:
        message = f"--update-baseline with {narrowed_by} would drop the other rules' findings"
        raise click.UsageError(message)
    if updating and path == "-":
        raise click.UsageError("--update-baseline needs a file, not `-`")
    # Read even to update it, so that a slip in the path does not overwrite some other file.
    if not path or (updating and not (Path(path).exists() and Path(path).stat().st_size)):
        return Baseline()
    return read_baseline(Path(path))


def note_gone(count: int) -> None:
    if count:
        echo(f"note: {count} of the baseline's findings are gone; update it", err=True)


def rules_at(paths: Sequence[str], revision: str) -> RuleSet:
    from rewrite.check.since import load_at
    from rewrite.cli.warnings import print_notes

    before = load_at(paths, revision)
    if not before.rules:
        print_notes(before)
    return before
