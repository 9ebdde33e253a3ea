"""The work of `rewrite check`. It prints only through `echo`, so that a run can be repeated."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path, PurePath

import click

from rewrite.check.parsed import caching_syntax
from rewrite.check.runner import need_bitwuzla
from rewrite.check.selection import select
from rewrite.cli import outputs, repairing, reproduce
from rewrite.cli.change_options import note_gone, open_baseline, rules_at
from rewrite.cli.options import Proving, echo
from rewrite.cli.warnings import print_notes
from rewrite.files import write_files, write_text
from rewrite.lang.rules import Rule, RuleSet
from rewrite.report.baseline import Baseline, mark_known, updated, with_twins, write_baseline
from rewrite.report.results import Result
from rewrite.report.text import summary, text_report
from rewrite.sources import files_read, load
from rewrite.spec.declarations import declaration_rules


def check(
    paths: tuple[str, ...],
    form: str | None,
    destination: str | None,
    names: tuple[str, ...],
    since: str | None,
    baseline: str | None,
    update_baseline: bool,
    repairs: bool | None,
    fix: bool,
    diff: bool,
    audit: bool,
    smt_folder: str | None,
    test_folder: str | None,
    proving: Proving,
) -> int:
    """Returns the exit status."""
    config = proving.config
    baseline = baseline or config.baseline
    accepted = open_baseline(baseline, update_baseline, "-k" if names else "--since" * bool(since))
    if smt_folder == "-":
        raise click.UsageError("--emit-smt needs a folder, not `-`")
    if (fix or diff) and (repairs is False or update_baseline):
        other = "--update-baseline" if update_baseline else "--no-repairs"
        raise click.UsageError(f"--{'diff' if diff else 'fix'} does not go with {other}")
    if audit:
        need_bitwuzla()
    output = outputs.file_or_stdout(destination)

    with caching_syntax() if config.cache else nullcontext():
        rule_set = load(proving.paths(paths))
    print_notes(rule_set)
    inputs, baselines = files_read(rule_set), [Path(baseline)] if baseline else []
    outputs.check_results([output], inputs + baselines, config)
    if update_baseline:
        outputs.check_outputs(baselines, inputs)
    if test_folder is not None:
        reproduce.check_folder(test_folder, rule_set, inputs + baselines, config)
    before = None if since is None else rules_at(proving.paths(paths), since)
    results = _results(rule_set, names, before, accepted, proving)
    if fix or diff:
        mark_known(results, accepted.findings)
        repairing.add_repairs(results, rule_set, True, proving)
        if repairing.fix(results, rule_set, proving, write=not diff) and not diff:
            rule_set = load(proving.paths(paths))
            results = _results(rule_set, names, before, accepted, proving)
    rules = [result.rule for result in results if not result.rule.is_declaration]

    if baseline and update_baseline:
        count = len(accepted.findings)
        accepted = accepted._replace(findings=updated(results, accepted.findings))
        write_baseline(Path(baseline), accepted)
        echo(f"wrote {baseline}; findings: {len(accepted.findings)}, and {count} before", err=True)
    checked = {PurePath(file).name for file in {rule.span.file for rule in rules}}
    gone = [entry for entry in mark_known(results, accepted.findings) if entry.file in checked]
    note_gone(0 if names or since else len(gone))

    # After the baseline, which is blind to the order of rules.
    _add_reach(results, rule_set, proving, need_sites=test_folder is not None)
    if test_folder is not None:
        reproduce.write_tests(test_folder, rule_set, results)
    # After the baseline, which must not excuse a contradiction.
    if audit:
        _add_audits(results, proving)
    if smt_folder:
        _emit_smt(rules, Path(smt_folder), inputs + baselines, proving)
    wanted = fix or diff or (config.repairs if repairs is None else repairs)
    repairing.add_repairs(results, rule_set, wanted, proving)
    report = _render(form or config.format, results)
    if output:
        write_text(output, click.unstyle(report) + "\n")
    if diff:  # Standard output is the patch alone.
        echo(summary(results), err=True)
    else:
        echo(text_report(results) if output else report)
    return int(any(result.fails for result in results))


def _results(
    rule_set: RuleSet,
    names: Sequence[str],
    before: RuleSet | None,
    accepted: Baseline,
    proving: Proving,
) -> list[Result]:
    claims = [*select(rule_set.rules, names), *(() if names else declaration_rules(rule_set))]
    if before:
        from rewrite.check.since import changed

        claims = with_twins(changed(claims, before), claims, accepted.findings)
    verdicts = zip(claims, proving.check(claims), strict=True)
    results = (Result(rule, verdict, is_changed=bool(before)) for rule, verdict in verdicts)
    # A declaration is no rule, so the report has it only if it fails.
    return [result for result in results if result.finding or not result.rule.is_declaration]


def _add_reach(
    results: list[Result], rule_set: RuleSet, proving: Proving, need_sites: bool
) -> None:
    refuted = [r for r in results if r.verdict.counterexample and not r.rule.is_declaration]
    refuted = [r for r in refuted if not r.rule.decl.accuracy]  # The search asks a solver.
    if not refuted:
        return
    from rewrite.lint.precedence import reaches

    with proving.progress("trying earlier rules") as resources:
        findings = [(result.rule, result.verdict) for result in refuted]
        found = reaches(findings, rule_set.rules, proving.settings, resources, need_sites)
    for result, reach in zip(refuted, found, strict=True):
        result.reach, result.verdict = reach, reach.verdict or result.verdict


def _add_audits(results: list[Result], proving: Proving) -> None:
    from rewrite.check.audit import audit_rules

    proved = [result for result in results if result.verdict.status == "proved"]
    with proving.progress("auditing") as resources:
        audits = audit_rules([result.rule for result in proved], proving.settings, resources)
    for result, audit in zip(proved, audits, strict=True):
        result.audit = audit


def _emit_smt(rules: Sequence[Rule], folder: Path, inputs: list[Path], proving: Proving) -> None:
    from rewrite.check.audit import smt_files

    with proving.progress("writing queries") as resources:
        files = smt_files(rules, proving.settings, resources, folder)
    outputs.check_results(files, inputs, proving.config)
    write_files(files)
    echo(f"wrote {len(files)} queries to {folder}", err=True)


def _render(form: str, results: Sequence[Result]) -> str:
    match form:
        case "json":
            from rewrite.report.json_report import json_report as render
        case "sarif":
            from rewrite.report.sarif import sarif_report as render
        case "junit":
            from rewrite.report.junit import junit_report as render
        case _:
            render = text_report
    return render(results)
