"""`rewrite fmt`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from rewrite.check.config import find_config
from rewrite.cli.diffs import print_diff
from rewrite.cli.options import rule_paths
from rewrite.errors import Diagnostic, InputError, error
from rewrite.files import read_stream, read_text, write_files
from rewrite.lang import limits
from rewrite.lang.format import format_text
from rewrite.lang.rules import is_table
from rewrite.sources import rule_files


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if a file would change.")
@click.option("--diff", is_flag=True, help="As --check, and show the changes.")
def command(paths: tuple[str, ...], check: bool, diff: bool) -> None:
    """Format .rw files, or folders of them, in place.

    With `-` as the only PATH, format standard input to standard output.
    """
    if paths == ("-",):
        old = read_stream(sys.stdin.buffer, "<stdin>", limits.FILE_BYTES)
        new = format_text(old, "<stdin>")
        if not (check or diff):
            click.echo(new.encode(), nl=False)
            return
        changes = {Path("<stdin>"): (old, new)} if old != new else {}
    elif paths:
        changes = _changes(rule_files(paths))
    else:
        own = rule_paths((), find_config())
        changes = _changes(rule_files(p for p in own if not _is_foreign(p)))

    if not (check or diff):
        write_files({path: new for path, (_, new) in changes.items()})
    for path, (old, new) in changes.items():
        if diff:
            print_diff(path, old, new)
        if check or diff:
            click.echo(f"would reformat {path}", err=diff)
        else:
            click.echo(f"reformatted {path}")
    if changes and (check or diff):
        raise click.exceptions.Exit(1)


def _is_foreign(path: str) -> bool:
    """A project may check Mesa's tables and the installed library, but they are not its own."""
    return is_table(path) or path.startswith("builtin:")


def _changes(files: list[Path]) -> dict[Path, tuple[str, str]]:
    """The old and new text of each file that would change. One bad file stops them all."""
    changes = {}
    problems: list[Diagnostic] = []
    for path in files:
        try:
            if is_table(path):
                raise error(f"{path} is not a .rw file", hint="`rewrite import` converts a table")
            old = read_text(path, limits.FILE_BYTES)
            if (new := format_text(old, str(path))) != old:
                changes[path] = old, new
        except InputError as problem:
            problems += problem.diagnostics
    if problems:
        raise InputError(*problems)
    return changes
