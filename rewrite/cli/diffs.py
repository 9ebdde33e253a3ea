"""Showing a change to a file as a patch."""

from difflib import unified_diff
from io import StringIO
from pathlib import Path

import click


def print_diff(path: Path, old: str, new: str) -> None:
    before, after = (StringIO(text, newline="\n").readlines() for text in (old, new))
    for line in unified_diff(before, after, str(path), str(path)):
        click.echo(line.removesuffix("\n").encode(errors="surrogateescape"))
        if not line.endswith("\n"):
            click.echo("\\ No newline at end of file")
