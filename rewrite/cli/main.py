"""The `rewrite` command. Subcommand NAME is the `command` of `NAME_command.py`."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any, TextIO

import click

from rewrite.errors import InputError
from rewrite.files import os_errors

# With what `--help` says of each, so that it imports none.
_COMMANDS = {
    "check": "Prove rules, or show why they are wrong.",
    "gen": "Compile rules into a matcher.",
    "apply": "Rewrite NIR or ACO dumps with rules, and report the counts.",
    "dump": "Compile SPIR-V with RADV, and write its NIR and ACO dumps.",
    "discover": "Find the rules that would make some shaders cheaper.",
    "error": "Measure how accurate rules are.",
    "eval": "Evaluate a term, such as: eval 'fadd(a, b)' a=1.5 b=0x3f800000",
    "ops": "List the opcodes, or show the definition of one.",
    "import": "Turn a Mesa table into .rw files.",
    "lint": "Find shadowed rules, loops, needless guards and more.",
    "fmt": "Format .rw files, or folders of them, in place.",
    "lsp": "Run the language server on standard input and output.",
}


@contextmanager
def _reporting_failures() -> Iterator[None]:
    """Whatever stops a command becomes a message and an exit status here."""
    try:
        with os_errors():
            yield
    except InputError as problem:
        status, show = 2, partial(click.echo, problem, err=True)
    except click.ClickException as problem:
        status, show = problem.exit_code, partial(problem.show)
    except KeyboardInterrupt:
        status, show = 130, partial(click.echo, "interrupted", err=True)
    except BrokenPipeError:  # as in `| head`. A shell gives this status to a death by SIGPIPE.
        status, show = 141, None
    else:
        return
    with suppress(OSError):  # Standard error can be full or closed too.
        if show:
            show()
    for stream in (sys.stdout, sys.stderr):
        _flush_or_discard(stream)
    raise click.exceptions.Exit(status)


def _flush_or_discard(stream: TextIO) -> None:
    """Python would try again on its way out, print the error, and change the exit status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Commands(click.Group):
    """Imports a command only to run it: the solver and sympy take a while to load."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"rewrite.cli.{cmd_name}_command").command
        return command

    def make_context(self, *arguments: Any, **keywords: Any) -> click.Context:
        with _reporting_failures():  # `--help` and `--version` print in here.
            return super().make_context(*arguments, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        with _reporting_failures():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rewrite-shader-rules")
def main() -> None:
    """Prove peephole rules for shader compilers, and compile them into matchers."""
    # Loading makes millions of objects and no cycles, so frequent collections only cost time.
    gc.set_threshold(100_000, 20, 100)
    # numpy would start a thread per core in every worker, for routines that we never call.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
