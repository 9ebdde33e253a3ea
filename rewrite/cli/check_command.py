"""`rewrite check`."""

from __future__ import annotations

from typing import Any

import click

from rewrite.check.config import FORMATS
from rewrite.cli import outputs
from rewrite.cli.change_options import change_options
from rewrite.cli.options import Proving, echo, proving_options, recording
from rewrite.repair.repair import DEFAULT_SEARCHES

# With any other option, a run writes files or asks git, and so cannot be repeated from the cache.
_REPEATABLE = {"paths", "form", "names", "baseline", "repairs"}


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("--format", "form", type=click.Choice(FORMATS), help="[default: text]")
@click.option(
    "-o",
    "--output",
    "destination",
    type=outputs.FILE,
    help="Write the report to this file, and print the text report too. `-` is standard output.",
)
@click.option(
    "-k",
    "names",
    multiple=True,
    metavar="NAME",
    help="Check only these rules: a name, a glob, FILE:LINE or :FIRST-LAST.",
)
@change_options
@click.option(
    "--repairs/--no-repairs",
    default=None,
    help=f"Suggest repairs. [default: the first {DEFAULT_SEARCHES} in .rw files]",
)
@click.option("--fix", is_flag=True, help="Make the proved repairs, in .rw files and in tables.")
@click.option("--diff", is_flag=True, help="Print them as a patch, and change no file.")
@click.option("--audit", is_flag=True, help="Decide each proof again, plainly, with Bitwuzla.")
@click.option(
    "--emit-smt",
    "smt_folder",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Write the plain queries to this folder, as SMT-LIB.",
)
@click.option(
    "--reproduce",
    "test_folder",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Write a test for Mesa's NIR test suite for each finding in a table.",
)
@proving_options
def command(proving: Proving, **choices: Any) -> None:
    """Prove rules, or show why they are wrong.

    Each PATH is a .rw file, a folder of them, or a Mesa table (.py), which is run as a program.
    """
    from rewrite.check.transcript import Transcript, run_or_repeat

    def run() -> Transcript:
        from rewrite.cli.checking import check

        with recording() as printed:
            return Transcript(printed, check(proving=proving, **choices))

    config = proving.config
    given = {name for name, value in choices.items() if value not in (None, False)}
    if config.cache and given <= _REPEATABLE:
        request = config, sorted(choices.items())
        transcript = run_or_repeat(choices["paths"] or config.paths, request, run, echo)
    else:
        transcript = run()
    if transcript.status:
        raise click.exceptions.Exit(transcript.status)
