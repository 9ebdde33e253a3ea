"""`rewrite import`."""

from pathlib import Path

import click

from rewrite.errors import error
from rewrite.files import write_text
from rewrite.mesa.export import export_table


@click.command()
@click.argument("table", metavar="FILE.py", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)
@click.option("--force", is_flag=True, help="Replace files that differ from what is imported.")
def command(table: Path, output: Path, force: bool) -> None:
    """Turn a Mesa table into .rw files. The table is a program, and this runs it."""
    if table.suffix != ".py":
        raise error(f"{table} is not a Mesa table", hint="name a .py file")
    files, rules = export_table(table)
    edited = [name for name, text in files.items() if _differs(output / name, text)]
    if edited and not force:
        hint = "nothing was written; pass --force to replace it"
        raise error(f"{output / edited[0]} exists, with other contents", hint=hint)
    for name, text in files.items():
        write_text(output / name, text)
        click.echo(output / name)
    for warning in dict.fromkeys(f"{rule.span}: {rule.problem}" for rule in rules if rule.problem):
        click.echo(f"warning: {warning}", err=True)
    click.echo(f"imported {len(rules)} rule{'s' * (len(rules) != 1)}", err=True)


def _differs(path: Path, text: str) -> bool:
    try:
        return path.is_file() and path.read_text("utf-8-sig", errors="replace") != text
    except OSError:
        return True
