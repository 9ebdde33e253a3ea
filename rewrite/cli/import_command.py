"""`rewrite import`."""

from pathlib import Path

import click

from rewrite.cli.outputs import check_outputs
from rewrite.dialects.nir.mesa.export import export_table
from rewrite.errors import error
from rewrite.files import write_files
from rewrite.lang.rules import is_table


@click.command()
@click.argument("table", metavar="FILE.py", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    "destination",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="The folder to write to.",
)
@click.option("--force", is_flag=True, help="Replace files that differ from what is imported.")
def command(table: Path, destination: str, force: bool) -> None:
    """Turn a Mesa table into .rw files. The table is a program, and this runs it."""
    if not is_table(table):
        raise error(f"{table} is not a Mesa table", hint="name a .py file")
    if destination == "-":
        raise error(
            "a table becomes several files, so `-o -` cannot print it", hint="name a folder"
        )
    texts, rules = export_table(table)
    files = {Path(destination, name): text for name, text in texts.items()}
    check_outputs(files, [table])
    edited = [path for path, text in files.items() if _differs(path, text)]
    if edited and not force:
        hint = "nothing was written; pass --force to replace it"
        raise error(f"{edited[0]} exists, with other contents", hint=hint)
    write_files(files)
    for path in files:
        click.echo(path)
    for warning in dict.fromkeys(f"{rule.span}: {rule.problem}" for rule in rules if rule.problem):
        click.echo(f"warning: {warning}", err=True)
    click.echo(f"imported {len(rules)} rule{'s' * (len(rules) != 1)}", err=True)


def _differs(path: Path, text: str) -> bool:
    return path.is_file() and path.read_text("utf-8-sig", errors="replace") != text
