"""The options of every command that proves rules. They override `[tool.rewrite]`."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from rewrite.check.config import PROVER_KEYS, Config, find_config
from rewrite.check.jobs import Resources
from rewrite.errors import error
from rewrite.prove.verdict import Settings, Verdict

if TYPE_CHECKING:
    from rich.progress import Progress

    from rewrite.lang.rules import Rule

_REFUSALS_SHOWN = 5


@dataclass(frozen=True)
class Proving:
    """The user's choices, and the prover run with them."""

    config: Config
    resources: Resources

    @property
    def settings(self) -> Settings:
        return self.config.settings

    def paths(self, given: Sequence[str | os.PathLike[str]]) -> list[str]:
        return rule_paths(given, self.config)

    def check(self, rules: Sequence[Rule]) -> list[Verdict]:
        from rewrite.check.runner import check_rules

        with self.progress("proving") as resources:
            return check_rules(rules, self.settings, resources)

    def require(self, rules: Sequence[Rule]) -> list[Rule]:
        """As `require_proved`, but it names the rules that it refuses and exits with 1."""
        from rewrite.check.runner import NotProved, require_proved

        try:
            with self.progress("proving") as resources:
                return require_proved(rules, self.settings, resources)
        except NotProved as refusal:
            count = len(refusal.findings)
            verb = "is" if count == 1 else "are"
            echo(f"error: {count} of {len(rules)} rules {verb} not proved", err=True)
            for line in str(NotProved(refusal.findings[:_REFUSALS_SHOWN])).splitlines():
                echo(f"    {line}", err=True)
            if count > _REFUSALS_SHOWN:
                echo(f"    and {count - _REFUSALS_SHOWN} more", err=True)
            hint = "`rewrite check` shows why, and suggests repairs; `--no-check` uses the rules"
            echo(f"  = {hint} as they are", err=True)
            raise click.exceptions.Exit(1) from None

    @contextmanager
    def progress(self, doing: str) -> Iterator[Resources]:
        """The resources, with a progress bar if there is a terminal and anything to do."""
        bar = _ProgressBar(doing)
        try:
            yield replace(self.resources, progress=bar.show if sys.stderr.isatty() else None)
        finally:
            bar.close()


class _ProgressBar:
    """It appears with the first uncached result, so a warm run does not load `rich`."""

    def __init__(self, doing: str) -> None:
        self._doing = doing
        self._bar: Progress | None = None
        self._drawn = 0.0

    def show(self, finished: int, total: int) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
            # No refresh thread: the pool forks only while this process has a single thread.
            self._bar = Progress(
                *columns, console=Console(stderr=True), auto_refresh=False, transient=True
            )
            self._bar.add_task(self._doing, total=total)
            self._bar.start()
        if time.monotonic() - self._drawn > 0.1:
            self._drawn = time.monotonic()
            self._bar.update(self._bar.task_ids[0], completed=finished, total=total, refresh=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


def rule_paths(given: Sequence[str | os.PathLike[str]], config: Config) -> list[str]:
    """The paths on the command line, or else the project's."""
    if not given and not config.paths:
        hint = "name files or folders, or set `paths` under [tool.rewrite] in pyproject.toml"
        raise error("no rules were named", hint=hint)
    return [os.fspath(path) for path in given or config.paths]


_printed: ContextVar[list[tuple[str, bool]] | None] = ContextVar("printed", default=None)


@contextmanager
def recording() -> Iterator[list[tuple[str, bool]]]:
    """The arguments of each `echo` inside."""
    printed: list[tuple[str, bool]] = []
    token = _printed.set(printed)
    try:
        yield printed
    finally:
        _printed.reset(token)


def echo(text: str, err: bool = False) -> None:
    """Print styled text. The colours are dropped unless a terminal wants them."""
    if (printed := _printed.get()) is not None:
        printed.append((text, err))
    click.echo(text, err=err, color=False if os.environ.get("NO_COLOR") else None)


driver_option = click.option(
    "--driver",
    metavar="NAME",
    help="Set the options that this Mesa driver sets: radv, for --gfx or else 10.3.",
)

_OPTIONS = (
    click.option(
        "--modes",
        multiple=True,
        metavar="LIST",
        help="Float modes to prove in: ieee, ftz, rtz, ftz+rtz or all. "
        "[default: all; ieee for Mesa's tables]",
    ),
    click.option(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help=f"CPU time for each instance of a rule. [default: {Settings.timeout:g}]",
    ),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(min=0),
        metavar="N",
        help="Worker processes. [default: one for each core]",
    ),
    click.option("--cache/--no-cache", default=None, help="Reuse and store verdicts."),
    click.option("--bitwuzla/--no-bitwuzla", default=None, help="Ask Bitwuzla when z3 gives up."),
    click.option(
        "--llvm/--no-llvm",
        default=None,
        help="Try every input of a small rule in compiled code. [default: on]",
    ),
    click.option("--scheduler", default="", metavar="ADDRESS", help="Prove on a Dask cluster."),
)


def proving_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options to a command, which gets them as one argument, `proving: Proving`."""

    @wraps(command)
    def with_proving(scheduler: str, **arguments: Any) -> None:
        def given(*names: str) -> dict[str, Any]:
            values = {name: arguments.pop(name) for name in names}
            return {name: value for name, value in values.items() if value not in (None, ())}

        config = find_config()
        settings = replace(config.settings, **given(*PROVER_KEYS))
        config = replace(config, settings=settings, **given("jobs", "cache"))
        resources = replace(config.resources, scheduler=scheduler)
        command(proving=Proving(config, resources), **arguments)

    decorated: Callable[..., None] = with_proving
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
