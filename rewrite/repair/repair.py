"""What the search finds. Plain data, to be cached."""

from dataclasses import dataclass

DEFAULT_SEARCHES = 100  # refuted rules to repair in one run, unless the user asks for all


@dataclass(frozen=True)
class Repair:
    advice: str  # finishes the sentence "proved if you ...": add `and not m.clamp`
    rule: str  # the whole repaired rule, in the rule language
