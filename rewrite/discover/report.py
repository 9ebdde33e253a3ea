"""The findings as a rule file, as JSON, or in an IR's own format."""

from __future__ import annotations

import json
from collections.abc import Mapping

from rewrite import sources
from rewrite.discover.findings import Finding, Findings, rules_text
from rewrite.lang.format import format_text


def _plural(count: int, thing: str) -> str:
    return f"{count} {thing.removesuffix('s') if count == 1 else thing}"


def comment(finding: Finding, units: Mapping[str, str]) -> str:
    if not finding.place:
        return "Proved, but not yet measured."
    slow = finding.cost - finding.count
    saved = [_plural(finding.count, units[finding.language.layer])] * (finding.count > 0)
    saved += [f"{slow} in slow opcodes"] * (slow > 0)
    place = "".join(c if c.isprintable() else "?" for c in str(finding.place))
    return f"Saves {' and '.join(saved)} in {_plural(finding.shaders, 'shaders')}, as at {place}."


def summary(findings: Findings, units: Mapping[str, str]) -> str:
    rules = _plural(len(findings.listed), "rules")
    if not findings.is_weighed:
        return f"{rules}, from a search that was interrupted"
    before, after = ([n for each in side for n in each.counts] for side in findings.totals)
    counts = f"{' and '.join(units.values())} {sum(before)} -> {sum(after)}"
    return f"{rules} for {_plural(len(before), 'shaders')}: {counts}"


def rule_file(findings: Findings, units: Mapping[str, str]) -> str:
    rules = rules_text(findings.listed, lambda each: f"// {comment(each, units)}")
    return format_text(f"// {summary(findings, units)}.\n\n{rules}")


def json_report(findings: Findings, units: Mapping[str, str]) -> str:
    rules = sources.load_text(rules_text(findings.listed)).rules
    entries = [
        {
            "name": each.name,
            "layer": each.language.layer,
            "pass": each.pass_name,
            "rule": each.text,
            "source": format_text(rules_text([each])),
            "unit": units[each.language.layer],
            "saves": each.count,
            "saves_cost": each.cost,
            "shaders": each.shaders,
            "firings": each.firings,
            "files": each.files,
            "place": each.place and {"file": each.place.file, "line": each.place.line},
        }
        for each, _ in zip(findings.listed, rules, strict=True)
    ]
    before, after = (sum(sum(each.counts) for each in side) for side in findings.totals)
    totals = {"before": before, "after": after} if findings.is_weighed else {}
    return (
        json.dumps({"complete": findings.is_weighed, **totals, "rules": entries}, indent=2) + "\n"
    )
