"""`--fix`: from repairs to the new text of their files.

One place in a file may make many rules, through a loop or a function. So the new text is read
again, and an edit stays only if each rule that it changes was refuted before and is proved after.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rewrite import sources
from rewrite.errors import InputError, Span
from rewrite.files import read_text
from rewrite.lang import limits
from rewrite.lang.rules import Rule
from rewrite.prove.fingerprint import fingerprint
from rewrite.prove.verdict import Settings, Verdict
from rewrite.repair.repair import Repair
from rewrite.repair.reviser import Reviser
from rewrite.repair.text_edits import TextEdit, edited

Check = Callable[[Sequence[Rule]], list[Verdict]]
_Edits = Mapping[Span, list[TextEdit]]  # by the place that makes the rules


class Fix(NamedTuple):
    before: str
    after: str
    made: dict[Span, Repair]


def fix_file(
    file: str, rules: Sequence[Rule], repairs: Sequence[tuple[Reviser, Repair]], check: Check
) -> Fix:
    """`rules` are all of the file's. Nothing is written."""
    text, raw = read_text(Path(file), 2 * limits.FILE_BYTES), Path(file).read_bytes().decode()
    first = {reviser.rule.span: (reviser, repair) for reviser, repair in reversed(repairs)}
    edits = {
        span: found
        for span, (reviser, repair) in sorted(first.items())
        if (found := reviser.text_edits(repair, text))
    }

    def faults(tried: _Edits) -> set[Span] | None:
        return _faults(file, _with(text, tried), rules, tried, check)

    kept = _sound(edits, faults)
    return Fix(raw, _with(raw, kept), {span: first[span][1] for span in kept})


def _with(text: str, edits: _Edits) -> str:
    return edited(text, (edit for each in edits.values() for edit in each))


def _sound(edits: _Edits, faults: Callable[[_Edits], set[Span] | None]) -> _Edits:
    while edits:
        found = faults(edits)
        if found is None:  # Some edit is to blame, so each half is tried alone.
            items, middle = [*edits.items()], len(edits) // 2
            halves = (items[:middle], items[middle:]) if middle else ([], [])
            left, right = (_sound(dict(half), faults) for half in halves)
            edits = {**left, **right} if len(left) + len(right) < len(edits) else left
        elif found:
            edits = {span: each for span, each in edits.items() if span not in found}
        else:
            break
    return edits


def _faults(
    file: str, text: str, rules: Sequence[Rule], edits: _Edits, check: Check
) -> set[Span] | None:
    """The places whose edits fail. None if the text is broken, or other rules change."""
    try:
        new_rules = sources.load_edited(Path(file), text)
    except InputError:
        return None
    if len(new_rules) != len(rules):
        return None
    pairs = [(old, new) for old, new in zip(rules, new_rules, strict=True) if _differ(old, new)]
    if any(old.span not in edits for old, _ in pairs):
        return None
    verdicts = check([rule for pair in pairs for rule in pair])
    outcomes = zip(pairs, verdicts[::2], verdicts[1::2], strict=True)
    wrong = {
        old.span
        for (old, _), was, now in outcomes
        if (was.status, now.status) != ("refuted", "proved")
    }
    return wrong | (edits.keys() - {old.span for old, _ in pairs})


def _differ(old: Rule, new: Rule) -> bool:
    return fingerprint(old, Settings()) != fingerprint(new, Settings())
