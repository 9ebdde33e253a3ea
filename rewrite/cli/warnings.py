"""Warnings for the commands that use rules and print no report on them."""

from collections.abc import Iterable

from rewrite.check.mistakes import mistakes
from rewrite.cli.options import echo
from rewrite.lang.rules import Rule, RuleSet

_MOST = 5


def print_notes(rule_set: RuleSet) -> None:
    for note in dict.fromkeys(rule_set.notes):
        echo(f"note: {note}", err=True)


def warn_of_mistakes(rules: Iterable[Rule]) -> None:
    """Mesa's tables are left out, as they are seldom the user's to mend."""
    own = (rule for rule in rules if not rule.from_table)
    found = [*dict.fromkeys(f"{r.span}: the rule {m.message}" for r in own for m in mistakes(r))]
    for text in found[:_MOST]:
        echo(f"warning: {text}", err=True)
    if more := found[_MOST:]:
        echo(f"warning: and {len(more)} more, which `rewrite lint` lists", err=True)
