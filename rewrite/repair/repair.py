"""What the search finds. Plain data, to be cached."""

from collections.abc import Sequence
from dataclasses import dataclass

DEFAULT_SEARCHES = 100  # refuted rules to repair in one run, unless the user asks for all


@dataclass(frozen=True)
class Repair:
    advice: str  # finishes the sentence "proved if you ...": add `and not m.clamp`
    rule: str  # the whole repaired rule, in the rule language
    written: str = ""  # and in its file's own format, if that is another
    edits: Sequence[Sequence[str]] = ()  # what that format's reviser needs to make it again
