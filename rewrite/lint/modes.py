"""The float modes in which a rule runs."""

from rewrite.lang.rules import Rule
from rewrite.prove.modes import restrict
from rewrite.prove.verdict import Settings


def runs_in_every_mode(rule: Rule) -> bool:
    """Mesa runs its tables whatever they were proved in."""
    return rule.span.file.endswith(".py")


def as_run(rule: Rule, settings: Settings) -> Rule:
    return rule if runs_in_every_mode(rule) else restrict(rule, settings)
