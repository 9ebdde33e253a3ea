"""Findings as text or JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from click import style

from rewrite.errors import excerpt
from rewrite.files import read_text
from rewrite.lang import limits
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import is_table
from rewrite.lint.findings import KINDS, Finding
from rewrite.report.text import printable

_LONGEST_RULE = 200


def text_report(findings: Sequence[Finding]) -> str:
    lines_of = cache(lambda file: read_text(Path(file), limits.FILE_BYTES).split("\n"))
    lines = []
    known = sum(bool(finding.known) for finding in findings)
    findings = [finding for finding in findings if not finding.known]
    for finding in findings:
        span = finding.span
        lines.append(f"{style(finding.kind, fg='yellow', bold=True)}: {printable(finding.message)}")
        body = excerpt(span, "".join(lines_of(span.file)[span.line - 1 : span.line]))
        margin = " " * len(str(span.line))
        # A table's line may make many rules, so show the ones that are meant.
        first = {rule.span: rule for rule in reversed(finding.rules)}
        for rule in reversed(first.values()):
            if rule.span != span or is_table(span.file):
                text = statement_text(rule.decl)
                shown = text[:_LONGEST_RULE] + "..." * (len(text) > _LONGEST_RULE)
                body.append(f"{margin} = {rule.span.file}:{rule.span.line}: {shown}")
        body += [f"{margin} {' ' if i else '='} {note}" for i, note in enumerate(finding.notes)]
        lines += [*map(printable, body), ""]
    counts = Counter(finding.kind for finding in findings)
    listed = ", ".join(f"{counts[kind]} {kind}" for kind in KINDS if counts[kind])
    total = f"{len(findings)} finding{'s' * (len(findings) != 1)}: {listed}"
    total = total if findings else "no new findings" if known else "no findings"
    return "\n".join([*lines, total + f"; {known} in the baseline" * bool(known)])


def json_report(findings: Sequence[Finding]) -> str:
    entries = [
        {
            "kind": finding.kind,
            "message": finding.message,
            "file": finding.span.file,
            "line": finding.span.line,
            "rules": [
                {"name": rule.label, "file": rule.span.file, "line": rule.span.line}
                for rule in finding.rules
            ],
            "notes": finding.notes,
            "in_baseline": bool(finding.known),
            "baseline_reason": (finding.known and finding.known.reason) or None,
        }
        for finding in findings
    ]
    return json.dumps({"findings": entries}, indent=2)
