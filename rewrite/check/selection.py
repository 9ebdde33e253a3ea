"""`-k`: choosing rules by name or by line."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath

from rewrite.errors import did_you_mean, error
from rewrite.lang.rules import Rule

_LINES = re.compile(r"(?P<file>.*):(?P<first>[0-9]{1,18})(?P<range>-(?P<last>[0-9]{1,18})?)?")


def select(rules: Sequence[Rule], keys: Sequence[str]) -> list[Rule]:
    """The rules that any key chooses, in their order. No keys choose all."""
    chosen: set[Rule] = set()
    for key in keys:
        lines = _LINES.fullmatch(key)
        found = _on_lines(rules, lines) if lines else _named(rules, key)
        if not found:
            hint = did_you_mean(key, (rule.name for rule in rules))
            hint = hint or "give a name, a glob, `FILE:LINE` or `:FIRST-LAST`"
            raise error(f"no rule matches `-k {key}`", hint=hint)
        chosen.update(found)
    return [rule for rule in rules if rule in chosen or not keys]


def _named(rules: Sequence[Rule], name: str) -> list[Rule]:
    exact = [rule for rule in rules if name in (rule.name, rule.label)]
    return exact or [rule for rule in rules if name in rule.label or fnmatchcase(rule.label, name)]


def _on_lines(rules: Sequence[Rule], key: re.Match[str]) -> list[Rule]:
    first = int(key["first"])
    last = int(key["last"] or sys.maxsize) if key["range"] else first
    files = _files({rule.span.file for rule in rules}, key["file"])
    return [
        rule
        for rule in rules
        if rule.span.file in files
        and max(first, rule.span.line) <= min(last, max(rule.span.line, rule.span.end_line))
    ]


def _files(files: set[str], name: str) -> set[str]:
    """Those whose paths end with the name: in whole parts if any do, or else as a glob."""
    parts = PurePath(name).parts
    exact = {file for file in files if PurePath(file).parts[-len(parts) :] == parts}
    return exact or {file for file in files if fnmatchcase(file, f"*{name}")}
