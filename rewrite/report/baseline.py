"""Findings that a project has accepted for now, of `check` and of `lint`.

A finding is known by its file's name and its rule's text. Lines, folders, layout and rule names are
left out, so the file stays the same when they change. Users commit it: a change to its format that
is more than an optional key needs a new version, and a reader for the old one.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from rewrite.errors import Span, error
from rewrite.files import read_text, write_text
from rewrite.lang.rules import Rule
from rewrite.report.results import FINDINGS, Result, rank, rule_text

VERSION = 1
_SIZE_LIMIT = 64 << 20
# What a table's rule may gain or lose in translation when one of its names loses its meaning.
_FROM_MEANINGS = re.compile(r" if .*| as \w+|\[.*?\]|@\d+|_unknown\b|#")


class Accepted(NamedTuple):
    file: str
    layers: str
    rule: str
    finding: str
    reason: str = ""  # the user's


class Baseline(NamedTuple):
    findings: Sequence[Accepted] = ()
    lints: Sequence[Accepted] = ()


def identity(rule: Rule) -> tuple[str, str, str]:
    return PurePath(rule.span.file).name, ", ".join(rule.layers), rule_text(rule)


def with_twins(
    chosen: Sequence[Rule], rules: Sequence[Rule], entries: Sequence[Accepted]
) -> list[Rule]:
    """Adds the rules that share an entry with a chosen one: each entry excuses only one of them."""
    shared = {entry[:3] for entry in entries} & {*map(identity, chosen)}
    kept = set(chosen)
    return [rule for rule in rules if rule in kept or (shared and identity(rule) in shared)]


def mark_known(results: Sequence[Result], entries: Sequence[Accepted]) -> list[Accepted]:
    """Set `known` on the findings that the entries excuse. Returns the entries that are gone.

    An entry excuses one finding, of its own kind or a milder one. A refuted rule that times out on
    a slow machine is not news, but an undecided rule that turns out to be wrong is.
    """
    pairs, left = _paired(results, entries)
    for result, entry in pairs:
        if entry and rank(entry.finding) <= rank(result.finding):
            result.known, result.known_reason = True, entry.reason
    undecided = _undecided(results, left)
    return [entry for entry in left if entry not in undecided]


def updated(results: Sequence[Result], entries: Sequence[Accepted]) -> list[Accepted]:
    """An entry for each finding. Reasons stay, and so does what was found in a rule now unknown."""
    pairs, left = _paired(results, entries)
    found = _undecided(results, left)
    for result, entry in pairs:
        entry = entry or Accepted(*identity(result.rule), result.finding)
        found.append(
            entry if result.finding == "unknown" else entry._replace(finding=result.finding)
        )
    return sorted(found)


def _paired(
    results: Sequence[Result], entries: Sequence[Accepted]
) -> tuple[list[tuple[Result, Accepted | None]], list[Accepted]]:
    """Each finding with an entry of its rule, if one is left; and the other entries."""
    unused: dict[tuple[str, str, str], list[Accepted]] = {}
    for entry in sorted(entries, key=lambda entry: rank(entry.finding)):
        unused.setdefault(entry[:3], []).append(entry)
    excused: list[tuple[Result, Accepted | None]] = []
    worse = []
    for result in sorted((r for r in results if r.finding), key=lambda r: rank(r.finding)):
        candidates = unused.setdefault(identity(result.rule), [])
        if candidates and rank(candidates[0].finding) <= rank(result.finding):
            excused.append((result, candidates.pop(0)))
        else:
            worse.append((result, candidates))
    pairs = excused + [(result, left.pop(0) if left else None) for result, left in worse]
    return pairs, [entry for candidates in unused.values() for entry in candidates]


def _undecided(results: Sequence[Result], entries: Iterable[Accepted]) -> list[Accepted]:
    """The refutations that may be of a rule which has lost its meaning, and so reads otherwise."""
    rules = (identity(result.rule) for result in results if result.rule.problem)
    shapes = {(file, _FROM_MEANINGS.sub("", text)) for file, _, text in rules}
    decided = (entry for entry in entries if entry.finding != "unknown")
    return [each for each in decided if (each.file, _FROM_MEANINGS.sub("", each.rule)) in shapes]


def write_baseline(path: Path, baseline: Baseline) -> None:
    def listed(key: str, entries: Sequence[Accepted]) -> str:
        items = ({k: v for k, v in e._asdict().items() if v or k != "reason"} for e in entries)
        lines = ",".join(f"\n  {json.dumps(item)}" for item in items)
        return f', "{key}": [{lines}\n]'

    lints = listed("lints", baseline.lints) if baseline.lints else ""
    findings = listed("findings", baseline.findings)
    write_text(path, f'{{"rewrite-baseline": {VERSION}{findings}{lints}}}\n')


def is_baseline(path: Path) -> bool:
    """It looks for the key alone, so a baseline with a merge conflict counts too."""
    return path.is_file() and b'"rewrite-baseline":' in path.read_bytes()


def read_baseline(path: Path) -> Baseline:
    if not path.exists():
        raise error(f"there is no baseline at {path}", hint="`--update-baseline` writes one")
    place = Span(str(path))
    hint = "repair it, or delete it and run with `--update-baseline`"
    try:
        data = json.loads(read_text(path, _SIZE_LIMIT))
    except (ValueError, RecursionError) as problem:
        raise error(f"the baseline is not valid JSON: {problem}", place, hint) from None
    if not isinstance(data, dict) or "rewrite-baseline" not in data:
        raise error("the file is not a baseline of `rewrite check`", place)
    if data["rewrite-baseline"] != VERSION:
        message = f"the baseline has version {data['rewrite-baseline']!r}, not {VERSION}"
        raise error(message, place, "a newer rewrite may read it")
    findings, lints = _entries(data.get("findings")), _entries(data.get("lints", []))
    if findings is None or any(entry.finding not in FINDINGS for entry in findings):
        raise error("the baseline's `findings` are damaged", place, hint)
    if lints is None:
        raise error("the baseline's `lints` are damaged", place, hint)
    return Baseline(findings, lints)


def _entries(items: Any) -> list[Accepted] | None:
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return None
    rows = [[{"reason": "", **item}.get(field) for field in Accepted._fields] for item in items]
    is_whole = all(isinstance(value, str) for row in rows for value in row)
    return [Accepted._make(row) for row in rows] if is_whole else None
