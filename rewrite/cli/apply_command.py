"""`rewrite apply`: run rules on NIR and ACO dumps."""

from __future__ import annotations

import stat
from collections.abc import Sequence
from pathlib import Path

import click

from rewrite import files, sources
from rewrite.apply import Optimiser
from rewrite.check.config import Config
from rewrite.cli import outputs
from rewrite.cli.options import Proving, driver_option, proving_options
from rewrite.cli.warnings import warn_of_mistakes
from rewrite.errors import InputError, error
from rewrite.optimise import summary
from rewrite.optimise.driver import Outcome
from rewrite.optimise.problems import Mismatch, RulesLoop


@click.command("apply")
@click.argument("rules")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    "destination",
    metavar="DIR",
    help="Write each result here, under its file's name; `-` prints them.",
)
@click.option("--pass", "passes", multiple=True, metavar="NAME", help="[default: main, then late]")
@click.option("--option", "options", multiple=True, metavar="NAME", help="Set an option.")
@driver_option
@click.option("--gfx", metavar="VERSION", help="The AMD generation, such as 10.3.")
@click.option(
    "--mode", metavar="MODE", help="The shaders' float mode, such as ieee or ftz32+rtz16."
)
@click.option("--mesa", metavar="VERSION", help="The release that printed the dumps, such as 25.0.")
@click.option(
    "--preserve",
    metavar="LIST",
    help="What floats must keep, if a dump cannot show it: none, or some of sz,inf,nan.",
)
@click.option("--verify", is_flag=True, help="Evaluate before and after; fail on a difference.")
@click.option("--stats", is_flag=True, help="Show how often each rule fired, and which never did.")
@click.option("--trace", is_flag=True, help="Show every rewrite.")
@click.option("--why", multiple=True, metavar="RULE", help="Show where a rule nearly fired.")
@click.option(
    "--clean-up", is_flag=True, help="Fold, merge and remove dead code, even with no rules."
)
@click.option("--no-check", is_flag=True, help="Use the rules as they are, without proving them.")
@proving_options
def command(
    rules: str,
    paths: tuple[str, ...],
    destination: str | None,
    passes: tuple[str, ...],
    options: tuple[str, ...],
    driver: str | None,
    gfx: str | None,
    mode: str | None,
    mesa: str | None,
    preserve: str | None,
    verify: bool,
    stats: bool,
    trace: bool,
    why: tuple[str, ...],
    clean_up: bool,
    no_check: bool,
    proving: Proving,
) -> None:
    """Rewrite NIR or ACO dumps with the rules in RULES, and report the counts.

    RULES is a file, a folder, builtin:NAME or one of Mesa's tables. More .rw files or builtin:NAMEs
    may follow it. A FILE of `-` is standard input.
    """
    inputs = tuple(dict.fromkeys(Path("/dev/stdin" if each == "-" else each) for each in paths))
    more_rules = [path for path in inputs if sources.is_rule_file(path) or sources.is_library(path)]
    inputs = tuple(path for path in inputs if path not in more_rules)
    folder, prints = outputs.file_or_stdout(destination), destination == "-"
    _check_dumps(inputs)
    rule_set = sources.load([rules, *more_rules])
    if folder:
        _check_folder(folder, inputs, sources.files_read(rule_set), proving.config)
    check = False if no_check else proving.require
    optimiser = Optimiser(
        rule_set,
        passes=passes,
        options=options,
        driver=driver,
        gfx=gfx,
        mode=mode,
        mesa=mesa,
        preserve=preserve,
        check=check,
        why=why,
    )
    engine = optimiser.driver
    warn_of_mistakes(rule for rule in rule_set.rules if rule.pass_name in engine.passes)

    def report(text: str) -> None:
        click.echo(text, err=prints)

    results: dict[Path, str] = {}
    outcomes: list[Outcome] = []
    failures: list[str] = []
    warned: set[str] = set()
    for path in inputs:
        try:
            result = optimiser.apply(
                path, verify=verify, trace=report if trace else None, clean_up=clean_up
            )
        except RulesLoop as problem:
            click.echo(problem, err=True)
            raise click.exceptions.Exit(1) from None
        except Mismatch as problem:
            brief = f"{problem.heading}: {problem.span}: {problem.message}"
            click.echo(brief if problem.message in failures else problem, err=True)
            failures.append(problem.message)
            continue
        for warning in result.warnings:
            if warning.message not in warned:
                warned.add(warning.message)
                click.echo(str(warning), err=True)
        outcomes += result.shaders
        report(f"{path}: {summary.counts(result.shaders, verify)}")
        if folder or prints:
            results[path] = result.text

    if len(inputs) > 1 and outcomes:
        report(f"total of {len(inputs) - len(failures)} files: {summary.counts(outcomes, verify)}")
    if stats:
        layers = dict.fromkeys(outcome.layer for outcome in outcomes)
        report(summary.statistics(outcomes, [r for layer in layers for r in engine.labels(layer)]))
    if why:
        report(summary.near_misses(outcomes, engine.why))
    if failures:
        unwritten = "; nothing was written" if folder or prints else ""
        click.echo(f"error: {len(failures)} of {len(inputs)} files failed{unwritten}", err=True)
        raise click.exceptions.Exit(1)
    if folder:
        files.write_files({folder / path.name: text for path, text in results.items()})
    else:
        click.echo("".join(results.values()), nl=False)


def _check_dumps(inputs: Sequence[Path]) -> None:
    if not inputs:
        raise error("no dump was named", hint="usage: rewrite apply RULES FILE...")
    problems = []
    for path in inputs:
        with files.os_errors(f"read {path}"):
            try:
                if stat.S_ISDIR(path.stat().st_mode):
                    problems.append(f"{path} is a folder; name the dumps in it")
            except FileNotFoundError:
                problems.append(f"{path} does not exist")
    if problems:
        raise InputError(*problems)


def _check_folder(
    folder: Path, dumps: Sequence[Path], read: Sequence[Path], config: Config
) -> None:
    """Refuses at once what would fail, or lose a file, after the rules were proved."""
    if folder.exists() and not folder.is_dir():
        raise error(f"{folder} is not a folder", hint="-o names the folder for the results")
    named: dict[str, Path] = {}
    for path in dumps:
        if (other := named.setdefault(path.name, path)) is not path:
            raise error(f"{other} and {path} would both be written to {folder / path.name}")
    outputs.check_results([folder / name for name in named], [*dumps, *read], config)
