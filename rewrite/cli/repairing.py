"""The part of `rewrite check` that suggests repairs, and makes them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rewrite.cli.diffs import print_diff
from rewrite.cli.options import Proving, echo
from rewrite.files import write_files
from rewrite.lang.rules import Rule, RuleSet
from rewrite.repair.repair import DEFAULT_SEARCHES, Repair
from rewrite.report.results import Result
from rewrite.report.text import printable

if TYPE_CHECKING:  # The search loads the solver, which a run without findings does not need.
    from rewrite.repair.reviser import Reviser


def add_repairs(
    results: Sequence[Result], rule_set: RuleSet, wanted: bool | None, proving: Proving
) -> None:
    refuted = [result for result in results if result.fails and result.verdict.counterexample]
    refuted = [result for result in refuted if not result.rule.is_declaration]
    if wanted is None:  # A search costs far more than a verdict, and tables have many findings.
        refuted = [r for r in refuted if not r.rule.from_table][:DEFAULT_SEARCHES]
    if wanted is False or not refuted:
        return
    from rewrite.repair.suggest import search_repairs

    with proving.progress("repairing") as resources:
        if rule_set.origins:  # A table's tries are read with its tree, which a cluster lacks.
            resources = replace(resources, scheduler="")
        findings = [(_reviser(result.rule, rule_set), result.verdict) for result in refuted]
        repairs = search_repairs(findings, proving.settings, resources)
    for result in refuted:
        result.repair = repairs.get(result.rule)


def fix(results: Sequence[Result], rule_set: RuleSet, proving: Proving, write: bool) -> bool:
    """Makes the repairs, or prints them as a patch. Returns whether there were any."""
    from rewrite.repair.fixes import fix_file

    files: dict[str, list[tuple[Reviser, Repair]]] = {}
    for rule, repair in ((result.rule, result.repair) for result in results if result.repair):
        files.setdefault(rule.span.file, []).append((_reviser(rule, rule_set), repair))
    texts, notes = {}, []
    for file, repairs in files.items():
        rules = [rule for rule in rule_set.rules if rule.span.file == file]
        before, after, made = fix_file(file, rules, repairs, proving.check)
        if made:
            texts[Path(file)] = after
        if not write:
            print_diff(Path(file), before, after)
        for span in dict.fromkeys(reviser.rule.span for reviser, _ in repairs):
            if span not in made:
                cause = "the text is shared with other rules, or is not written out there"
                notes.append(f"note: {file}:{span.line} needs an edit by hand: {cause}")
            elif write:
                notes.append(f"fixed {file}:{span.line}: {made[span].advice}")
    if write:
        write_files(texts)
    for note in notes:
        echo(printable(note), err=True)
    return bool(texts)


def _reviser(rule: Rule, rule_set: RuleSet) -> Reviser:
    from rewrite.dialects.nir.mesa.repairs import TableReviser
    from rewrite.dialects.nir.mesa.table import TableRow
    from rewrite.repair.reviser import LanguageReviser

    if isinstance(row := rule_set.origins.get(rule), TableRow):
        return TableReviser(rule, row)
    return LanguageReviser(rule, rule_set.scopes[rule.span.file])
