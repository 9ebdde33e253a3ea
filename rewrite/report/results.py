"""A rule with everything that a report says about it, and the order of findings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from rewrite.check.mistakes import mistakes
from rewrite.check.site import Reach
from rewrite.errors import Span
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Rule
from rewrite.lang.terms import instructions
from rewrite.prove.verdict import Audit, Verdict
from rewrite.repair.repair import Repair

# What can be wrong with a rule, worst first, and how a headline says it.
FINDINGS = {
    "contradicted": "was proved, but the audit shows that it is wrong",
    "value": "changes the result",
    "bound": "exceeds its error bound",
    "rounding": "rounds differently",
    "special": "differs at NaN, infinity or signed zero",
    "undefined": "makes a defined result undefined",
    "poison": "makes a value poison",
    "trap": "adds or drops a trap",
    "invalid": "makes a valid program invalid",
    "vacuous": "can never fire",
    "unknown": "was not decided",
}
_RANKS = {finding: rank for rank, finding in enumerate(FINDINGS)}


@dataclass
class Result:
    rule: Rule
    verdict: Verdict
    repair: Repair | None = None
    known: bool = False  # the baseline lists it
    audit: Audit | None = None
    reach: Reach | None = None  # if it is refuted
    known_reason: str = ""  # why the baseline accepts it
    is_changed: bool = False  # `--since` chose it, so a report lists it even if it is proved

    @property
    def finding(self) -> str:
        """A key of `FINDINGS`, or empty if the rule is proved."""
        if self.audit and self.audit.status == "contradicted":
            return self.audit.status
        return "" if self.verdict.status == "proved" else self.verdict.kind or self.verdict.status

    @property
    def status(self) -> str:
        return self.finding if self.finding == "contradicted" else self.verdict.status

    @property
    def fails(self) -> bool:
        return bool(self.finding) and not self.known

    @property
    def is_shadowed(self) -> bool:
        """It is refuted, but earlier rules take every counterexample."""
        return bool(self.reach and self.reach.status == "shadowed")

    @property
    def headline(self) -> str:
        example = self.verdict.counterexample
        if self.finding == "undefined" and example and "undefined" not in example.replacement.text:
            return f"{self.rule.label} differs where an inner value is undefined"
        return f"{self.rule.label} {FINDINGS[self.finding]}"

    @property
    def text(self) -> str:
        return rule_text(self.rule)

    @property
    def warnings(self) -> tuple[str, ...]:
        is_vacuous = self.verdict.status == "vacuous"  # That verdict says what `dead` would.
        likely = [m.message for m in mistakes(self.rule) if not (is_vacuous and m.kind == "dead")]
        warnings = (*likely, *self._unbounded(), *self.verdict.warnings)
        if not self.finding and "XFAIL" in self.rule.marks:
            return (*warnings, "it is proved, but Mesa marks it XFAIL")
        return warnings

    def _unbounded(self) -> list[str]:
        error = self.verdict.error
        if not (self.rule.decl.approximate and self.verdict.basis == "reals"):
            return []
        seen = f"; {error.found_text}" if error and error.found is not None else ""
        return [f"it is proved over the reals only{seen}"]

    def modifiers(self) -> list[tuple[Span, str]]:
        """The instructions on which the counterexample sets modifiers, each with a caption."""
        example = self.verdict.counterexample
        if not example or not example.modifiers:
            return []
        calls = instructions(self.rule.forms[example.form].pattern)
        settings: dict[int, list[str]] = {}
        for index, setting in example.modifiers:
            settings.setdefault(index, []).append(setting)
        return [(calls[i].span, f"with {' and '.join(s)} set") for i, s in settings.items()]


def rule_text(rule: Rule) -> str:
    """On one line, without its name and with loop variables filled in."""
    return " ".join(statement_text(rule.decl._replace(name="")).split())


def rank(finding: str) -> int:
    return _RANKS[finding]


def _severity(result: Result) -> tuple[bool, int]:
    return result.is_shadowed, rank(result.finding)


def by_line(results: Iterable[Result]) -> list[list[Result]]:
    """Findings grouped by source line. Within and between groups, the worst comes first."""
    groups: dict[tuple[str, int], list[Result]] = {}
    for result in sorted((r for r in results if r.finding), key=_severity):
        groups.setdefault((result.rule.span.file, result.rule.span.line), []).append(result)
    return list(groups.values())
