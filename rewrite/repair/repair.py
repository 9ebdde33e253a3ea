"""What the search finds. Plain data, to be cached."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Repair:
    advice: str  # finishes the sentence "proved if you ...": add `and not m.clamp`
    rule: str  # the whole repaired rule, in the rule language
