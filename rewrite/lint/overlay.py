"""A matcher with some of its rules weakened, without generating all of it again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from rewrite.emit import python
from rewrite.lang.rules import Rule
from rewrite.lint.program import TrialProgram, Value

_Pass = Callable[[Any, Any], str | None]


def overlaid(matcher: python.Matcher, weaker: Mapping[Rule, Rule]) -> python.Matcher:
    """Each new rule takes the place and the label of an old one, and fires wherever that does."""
    extra = python.load([*weaker.values()])
    rules = {label: weaker.get(rule, rule) for label, rule in matcher.rules.items()}
    places = {label: index for index, label in enumerate(rules)}
    labels = {rule: label for label, rule in rules.items()}
    known = {op.text: name for name, op in matcher.facts.items()}
    fact_names = {name: known.get(op.text, name) for name, op in extra.facts.items()}

    def match(old: _Pass, new: _Pass, program: TrialProgram, root: Value) -> str | None:
        first, replacement = old(program, root), program.replacement
        program.fact_names = fact_names
        second = new(program, root)
        program.fact_names = {}
        label = second and labels[extra.rules[second]]
        if label and (not first or places[label] <= places[first]):
            return label
        program.replacement = replacement
        return first

    # A pass may have had no rule that can fire.
    passes: dict[tuple[str, str], _Pass] = {
        key: partial(match, matcher.passes.get(key, lambda *_: None), new)
        for key, new in extra.passes.items()
    }
    return replace(matcher, passes=passes, rules=rules)
