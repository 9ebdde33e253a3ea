"""The float modes in which a rule runs."""

from rewrite.core.graph import Graph, ordered
from rewrite.core.modes import Mode
from rewrite.lang.rules import MODES, Rule
from rewrite.prove.verdict import Settings
from rewrite.solve import samples
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance, cases
from rewrite.spec.modes import in_mode, restrict

_SAMPLES = 1024


def runs_in_every_mode(rule: Rule) -> bool:
    """Mesa runs its tables whatever they were proved in."""
    return rule.from_table


def as_run(rule: Rule, settings: Settings) -> Rule:
    return rule if runs_in_every_mode(rule) else restrict(rule, settings.modes)


def fails_in_some_mode(rule: Rule) -> bool:
    """Sampling finds inputs on which the two sides differ."""
    goals = (
        Claim(Graph(), Instance(form, sizing, mode, case)).violation()
        for form in rule.forms
        for sizing in form.sizings[:1]
        for mode in map(Mode.parse, MODES)
        for case in cases(form, in_mode(form.guard, sizing, mode))
    )
    return any(next(samples.sample(ordered([goal]), _SAMPLES), None) is not None for goal in goals)
