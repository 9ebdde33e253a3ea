"""What a lint reports."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from rewrite.check import mistakes
from rewrite.errors import Span
from rewrite.lang.rules import Rule
from rewrite.report.baseline import Accepted

KINDS = (
    *("duplicate", "shadowed", "loop", "needless", "cost", "overflow", "zero", "unused"),
    *mistakes.KINDS,
)


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    span: Span
    rules: tuple[Rule, ...] = ()  # all that are involved, the one at `span` first
    notes: tuple[str, ...] = ()
    known: Accepted | None = None  # the baseline's entry for it


def names(rules: Iterable[Rule]) -> str:
    labels = [f"`{label}`" for label in dict.fromkeys(rule.label for rule in rules)]
    return " and ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
