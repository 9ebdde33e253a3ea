"""The `rewrite` command. Subcommand NAME is the `command` of `NAME_command.py`."""

import gc
import os
from importlib import import_module
from typing import Any

import click

from rewrite.errors import InputError

_COMMANDS = ("check", "gen", "apply", "eval", "ops", "import", "lint", "fmt", "lsp")


class _Commands(click.Group):
    """Imports a command only to run it: the solver and sympy take a while to load."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"rewrite.cli.{cmd_name}_command").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as problem:
            click.echo(problem, err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rewrite-shader-rules")
def main() -> None:
    """Prove peephole rules for shader compilers, and compile them into matchers."""
    # Loading makes millions of objects and no cycles, so frequent collections only cost time.
    gc.set_threshold(100_000, 20, 100)
    # numpy would start a thread per core in every worker, for routines that we never call.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
