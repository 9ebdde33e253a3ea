"""`rewrite lsp`."""

from importlib.util import find_spec

import click

from rewrite.errors import error


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # Many clients add it.
def command() -> None:
    """Run the language server on standard input and output."""
    if not find_spec("pygls"):
        raise error("the language server needs pygls", hint="install the `lsp` extra")
    from rewrite.lsp.server import serve

    serve()
