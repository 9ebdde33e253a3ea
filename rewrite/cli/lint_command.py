"""`rewrite lint`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from rewrite.check.runner import check_rules
from rewrite.cli.options import Proving, echo, proving_options
from rewrite.lang.rules import Rule
from rewrite.lint.findings import KINDS
from rewrite.lint.report import json_report, text_report
from rewrite.prove.verdict import Settings, Verdict


@click.command("lint")
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@click.option("--only", type=click.Choice(KINDS), multiple=True, help="Run only this lint.")
@click.option("--skip", type=click.Choice(KINDS), multiple=True, help="Leave this lint out.")
@proving_options
def command(
    paths: tuple[str, ...],
    form: str,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    proving: Proving,
) -> None:
    """Find shadowed rules, loops, needless guards and more.

    Each PATH is a .rw file, a folder of them, or a Mesa table (.py), which is run as a program.
    """
    from rewrite.lint.runner import lint  # It loads the solver, which `--help` does not need.

    def check(rules: Sequence[Rule], settings: Settings) -> list[Verdict]:
        with proving.progress("proving weaker rules") as resources:
            return check_rules(rules, settings, resources)

    kinds = [kind for kind in only or KINDS if kind not in skip]
    findings = lint(proving.paths(paths), kinds, proving.settings, check)
    echo(json_report(findings) if form == "json" else text_report(findings))
    if findings:
        raise click.exceptions.Exit(1)
