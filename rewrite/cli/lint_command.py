"""`rewrite lint`."""

from __future__ import annotations

import gc
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rewrite.cli import outputs
from rewrite.cli.change_options import change_options, note_gone, open_baseline, rules_at
from rewrite.cli.options import Proving, echo, proving_options
from rewrite.lang.rules import Rule, RuleSet
from rewrite.lint.baseline import entry_of, mark_known
from rewrite.lint.findings import KINDS, Finding
from rewrite.lint.report import json_report, text_report
from rewrite.report.baseline import Accepted, with_twins, write_baseline
from rewrite.sources import rule_files

_PROCESS = os.getpid()


@click.command("lint")
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@click.option("--only", type=click.Choice(KINDS), multiple=True, help="Run only this lint.")
@click.option("--skip", type=click.Choice(KINDS), multiple=True, help="Leave this lint out.")
@change_options
@proving_options
def command(
    paths: tuple[str, ...],
    form: str,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    since: str | None,
    baseline: str | None,
    update_baseline: bool,
    proving: Proving,
) -> None:
    """Find shadowed rules, loops, needless guards and more.

    Each PATH is a .rw file, a folder of them, or a Mesa table (.py), which is run as a program.
    """
    project = proving.config.baseline  # It may be `check` that is yet to write it.
    baseline = baseline or (project if update_baseline or Path(project or "").is_file() else None)
    accepted = open_baseline(baseline, update_baseline, "--since" * bool(since))
    named = proving.paths(paths)
    files = rule_files(named)
    if baseline and update_baseline:
        outputs.check_outputs([Path(baseline)], files)
    kinds = [kind for kind in only or KINDS if kind not in skip]
    gc.callbacks.append(_keep_survivors)
    try:
        found = _findings(named, kinds, since, accepted.lints, proving)
    finally:
        gc.callbacks.remove(_keep_survivors)
        gc.unfreeze()
    findings, left = mark_known(found, accepted.lints)
    if baseline and update_baseline:
        findings = [replace(each, known=each.known or entry_of(each)) for each in findings]
        entries = [each.known for each in findings if each.known]
        entries += [entry for entry in left if entry.finding not in kinds]
        write_baseline(Path(baseline), accepted._replace(lints=sorted(entries)))
        echo(f"wrote {baseline}; lints: {len(entries)}, and {len(accepted.lints)} before", err=True)
    elif since is None:
        names = {file.name for file in files}
        note_gone(sum(entry.finding in kinds and entry.file in names for entry in left))
    echo(json_report(findings) if form == "json" else text_report(findings))
    if not all(finding.known for finding in findings):
        raise click.exceptions.Exit(1)


def _keep_survivors(phase: str, _: object) -> None:
    """What outlives one collection, such as rules and their matcher, mostly lasts to the end.

    That is not so in a forked worker, which is done with a proof's graphs after each job.
    """
    if phase == "stop" and os.getpid() == _PROCESS:
        gc.freeze()


def _findings(
    paths: list[str],
    kinds: list[str],
    since: str | None,
    entries: Sequence[Accepted],
    proving: Proving,
) -> list[Finding]:
    # These load the solver, which `--help` does not need.
    from rewrite.check.revision import at_revision
    from rewrite.check.since import reordered
    from rewrite.lint.runner import lint

    def run(*changes: Any) -> list[Finding]:
        with proving.progress("proving weaker rules") as resources:
            return lint(paths, kinds, proving.settings, resources, *changes)

    if since is None:
        return run()
    before = rules_at(paths, since)

    def choose(rule_set: RuleSet) -> list[Rule]:
        rules = rule_set.rules  # Their order decides what is shadowed, and what loops.
        return with_twins(reordered(rules, before), rules, entries)

    found = run(choose, before.rules)
    if before.scopes and any(not finding.rules for finding in found):
        with at_revision(paths, since) as old_paths:
            old = {entry_of(finding) for finding in lint(old_paths, ["unused"])}
        found = [finding for finding in found if entry_of(finding) not in old]
    return found
