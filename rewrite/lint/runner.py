"""Runs the lints on a rule set, and leaves out the findings that a comment allows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path

from rewrite import sources
from rewrite.check.jobs import Resources
from rewrite.check.mistakes import mistakes
from rewrite.errors import Diagnostic, InputError, Span, did_you_mean
from rewrite.files import read_text
from rewrite.lang import limits
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Rule, RuleSet, is_table
from rewrite.lint.costs import costlier
from rewrite.lint.findings import KINDS, Finding
from rewrite.lint.loops import Loops
from rewrite.lint.needless import needless
from rewrite.lint.overflow import overflows
from rewrite.lint.shadows import shadows
from rewrite.lint.unused import unused
from rewrite.lint.zeros import lost_zeros
from rewrite.prove.verdict import Settings
from rewrite.solve import clock

_ALLOW = re.compile(r"(?://|#)\s*lint:\s*allow\s+(\w+(?:\s*,\s*\w+)*)")


@clock.counting()
def lint(
    paths: Sequence[str | PathLike[str]],
    kinds: Collection[str] = KINDS,
    settings: Settings | None = None,
    resources: Resources | None = None,
    choose: Callable[[RuleSet], list[Rule]] | None = None,
    before: Sequence[Rule] = (),
) -> list[Finding]:
    """The findings in file order, one for each kind and set of source lines.

    With `choose`, only those that involve a rule which it picks, or no rule at all, and the loops
    that the rules `before` a change did not have: deleting a rule can leave others to loop.
    """
    settings = settings or Settings()
    rule_set = sources.load(paths)
    chosen = choose(rule_set) if choose else rule_set.rules
    texts = {file: read_text(Path(file), limits.FILE_BYTES) for file in rule_set.scopes}
    allowed = _Allowed(texts)
    lost = Counter(r.pass_name for r in before) - Counter(r.pass_name for r in rule_set.rules)
    passes = {*lost, *(rule.pass_name for rule in chosen)}
    loops = Loops([rule for rule in rule_set.rules if rule.pass_name in passes], settings)

    found = [
        Finding(kind, f"`{rule.label}` {message}", rule.span, (rule,))
        for rule in chosen
        for kind, message in mistakes(rule)
    ]
    if {"duplicate", "shadowed"} & set(kinds):
        found += shadows(loops.running)
    if "loop" in kinds:
        found += loops.findings()
    if "cost" in kinds:
        found += costlier(chosen, rule_set.scopes)
    if "overflow" in kinds:
        found += overflows(chosen)
    if "zero" in kinds:
        found += lost_zeros(chosen)
    if "needless" in kinds:
        found += needless(chosen, rule_set.scopes, settings, resources or Resources(), loops)
    if "unused" in kinds:
        written = {file: text for file, text in texts.items() if not is_table(file)}
        named = {path.resolve() for path in sources.rule_files(paths)}
        found += unused(rule_set, written, [f for f in written if Path(f).resolve() in named])
    if choose:  # A rule as it runs is a copy, with the same declaration.
        written_as = {id(rule.decl) for rule in chosen}
        old = Loops([rule for rule in before if rule.pass_name in passes], settings)
        old_loops = cache(lambda: {*map(_texts, old.findings())})
        found = [
            each
            for each in found
            if not each.rules
            or written_as & {id(rule.decl) for rule in each.rules}
            or (each.kind == "loop" and _texts(each) not in old_loops())
        ]
    wanted = (each for each in found if each.kind in kinds and not allowed.covers(each))
    return sorted(_merged(wanted), key=lambda each: (each.span[:2], KINDS.index(each.kind)))


def _texts(finding: Finding) -> frozenset[tuple[str, str]]:
    return frozenset((rule.pass_name, statement_text(rule.decl)) for rule in finding.rules)


def _merged(findings: Iterable[Finding]) -> Iterable[Finding]:
    """A `for` loop makes many rules from one line. They get one finding."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        places = frozenset(rule.span for rule in finding.rules) or finding.message
        groups.setdefault((finding.kind, finding.span, places), []).append(finding)
    for first, *others in groups.values():
        rules = tuple(dict.fromkeys(rule for each in (first, *others) for rule in each.rules))
        notes = (f"and {len(others)} more like it from this line",) if others else ()
        yield replace(first, rules=rules, notes=first.notes + notes)


class _Allowed:
    """`// lint: allow KIND` counts on a rule's own lines, and in the comment just above it."""

    def __init__(self, texts: dict[str, str]) -> None:
        self._lines = {file: text.split("\n") for file, text in texts.items()}
        problems = [
            Diagnostic(f"there is no lint `{kind}`", Span(file, number), _hint(kind), line)
            for file, lines in self._lines.items()
            for number, line in enumerate(lines, 1)
            for kind in _kinds(line)
            if kind not in KINDS
        ]
        if problems:
            raise InputError(*problems)

    def covers(self, finding: Finding) -> bool:
        spans = [rule.span for rule in finding.rules] if finding.kind == "loop" else [finding.span]
        return any(finding.kind in _kinds(line) for span in spans for line in self._around(span))

    def _around(self, span: Span) -> list[str]:
        lines = self._lines.get(span.file, [])
        first = min(span.line - 1, len(lines))
        while first > 0 and lines[first - 1].lstrip().startswith(("//", "#")):
            first -= 1
        return lines[first : max(span.line, span.end_line)]


def _kinds(line: str) -> list[str]:
    found = _ALLOW.search(line)
    return re.findall(r"\w+", found[1]) if found else []


def _hint(kind: str) -> str:
    return did_you_mean(kind, KINDS) or f"the lints are {', '.join(KINDS)}"
