"""The findings as a rule file, as JSON, or in an IR's own format."""

from __future__ import annotations

import json
from collections.abc import Mapping

from rewrite import sources
from rewrite.core.dialect import dialect_of
from rewrite.discover.findings import Finding, Findings, rules_text
from rewrite.lang.format import format_text


def _plural(count: int, thing: str) -> str:
    return f"{count} {thing.removesuffix('s') if count == 1 else thing}"


def comment(finding: Finding, units: Mapping[str, str]) -> str:
    return _savings(finding, units) + " A new step can overflow." * finding.can_overflow


def _savings(finding: Finding, units: Mapping[str, str]) -> str:
    if not finding.place:
        return "Proved, but not yet measured."
    slow = finding.cost - finding.count - finding.fusions
    saved = [_plural(finding.count, units[finding.language.layer])] * (finding.count > 0)
    saved += [f"{slow} in slow opcodes"] * (slow > 0)
    saved += [f"{finding.fusions} in fusions"] * (finding.fusions > 0)
    lost = f", less {-finding.fusions} in fusions," * (finding.fusions < 0)
    place = "".join(c if c.isprintable() else "?" for c in str(finding.place))
    shaders = _plural(finding.shaders, "shaders")
    return f"Saves {' and '.join(saved)}{lost} in {shaders}, as at {place}."


def summary(findings: Findings, units: Mapping[str, str]) -> str:
    rules = _plural(len(findings.listed), "rules")
    if not findings.is_weighed:
        return f"{rules}, from a search that was interrupted"
    before, after = (
        [n for each in side for n in each.counts] for side in (findings.before, findings.after)
    )
    counts = f"{' and '.join(units.values())} {sum(before)} -> {sum(after)}"
    return f"{rules} for {_plural(len(before), 'shaders')}: {counts}"


def rule_file(findings: Findings, units: Mapping[str, str]) -> str:
    rules = rules_text(findings.listed, lambda each: f"// {comment(each, units)}")
    return format_text(f"// {summary(findings, units)}.\n\n{rules}")


def table_text(findings: Findings, units: Mapping[str, str]) -> str:
    """Entries for the lists of a Python table, pass by pass."""
    lines = [f"# {summary(findings, units)}."]
    for name in dict.fromkeys(each.pass_name for each in findings.listed):
        lines += ["", f"# For the pass {name}:"]
        for each in (each for each in findings.listed if each.pass_name == name):
            [rule] = sources.load_text(rules_text([each])).rules
            written = dialect_of(each.language.layer).write_rule(rule)
            assert written
            lines += ["", f"   # {comment(each, units)}", f"   {written[0]},"]
    return "\n".join([*lines, ""])


def json_report(findings: Findings, units: Mapping[str, str]) -> str:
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
            "can_overflow": each.can_overflow,
            "shaders": each.shaders,
            "firings": each.firings,
            "files": each.files,
            "place": each.place and {"file": each.place.file, "line": each.place.line},
        }
        for each in findings.listed
    ]
    before, after = (
        sum(sum(each.counts) for each in side) for side in (findings.before, findings.after)
    )
    totals = {"before": before, "after": after} if findings.is_weighed else {}
    return (
        json.dumps({"complete": findings.is_weighed, **totals, "rules": entries}, indent=2) + "\n"
    )
