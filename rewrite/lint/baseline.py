"""Lint findings as entries of a baseline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from rewrite.lint.findings import Finding
from rewrite.report.baseline import Accepted, identity


def entry_of(finding: Finding) -> Accepted:
    """A finding about no rule, such as an unused declaration, is known by its message."""
    if not finding.rules:
        return Accepted(PurePath(finding.span.file).name, "", finding.message, finding.kind)
    return Accepted(*identity(finding.rules[0]), finding.kind)


def mark_known(
    findings: Sequence[Finding], entries: Sequence[Accepted]
) -> tuple[list[Finding], list[Accepted]]:
    """The findings, each with the entry that excuses it, and the entries that are left."""
    unused: dict[tuple[str, ...], list[Accepted]] = {}
    for entry in entries:
        unused.setdefault(entry[:4], []).append(entry)
    marked = [
        replace(finding, known=left.pop(0)) if (left := unused.get(key)) else finding
        for finding in findings
        for key in [entry_of(finding)[:4]]
    ]
    return marked, [entry for left in unused.values() for entry in left]
