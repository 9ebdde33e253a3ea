"""Findings that a project has accepted for now.

A finding is known by its file's name and its rule's text. Lines, folders, layout and rule names are
left out, so the file stays the same when they change. Users commit it: any change to its format
needs a new version, and a reader for the old one.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from rewrite.errors import Span, error
from rewrite.files import read_text, write_text
from rewrite.report.results import FINDINGS, Result, rank

VERSION = 1
_SIZE_LIMIT = 64 << 20


class Accepted(NamedTuple):
    file: str
    layers: str
    rule: str
    finding: str


def identity(result: Result) -> tuple[str, str, str]:
    return PurePath(result.rule.span.file).name, ", ".join(result.rule.layers), result.text


def entries_of(results: Sequence[Result]) -> list[Accepted]:
    return sorted(
        Accepted(*identity(result), result.finding) for result in results if result.finding
    )


def mark_known(results: Sequence[Result], entries: Sequence[Accepted]) -> list[Accepted]:
    """Set `known` on the findings that the entries cover. Returns the entries left over.

    An entry covers one finding, of its own kind or a milder one. A refuted rule that times out on
    a slow machine is not news, but an undecided rule that turns out to be wrong is.
    """
    unused: dict[tuple[str, str, str], list[Accepted]] = {}
    for entry in sorted(entries, key=lambda entry: rank(entry.finding)):
        unused.setdefault(entry[:3], []).append(entry)
    for result in sorted((r for r in results if r.finding), key=lambda r: rank(r.finding)):
        candidates = unused.get(identity(result))
        if candidates and rank(candidates[0].finding) <= rank(result.finding):
            del candidates[0]
            result.known = True
    return [entry for candidates in unused.values() for entry in candidates]


def write_baseline(path: Path, entries: Sequence[Accepted]) -> None:
    lines = ",".join(f"\n  {json.dumps(entry._asdict())}" for entry in entries)
    write_text(path, f'{{"rewrite-baseline": {VERSION}, "findings": [{lines}\n]}}\n')


def is_baseline(path: Path) -> bool:
    """It looks for the key alone, so a baseline with a merge conflict counts too."""
    return path.is_file() and b'"rewrite-baseline":' in path.read_bytes()


def read_baseline(path: Path) -> list[Accepted]:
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
    findings = data.get("findings")
    if not isinstance(findings, list) or not all(map(_is_entry, findings)):
        raise error("the baseline's `findings` are damaged", place, hint)
    return [Accepted(*(item[field] for field in Accepted._fields)) for item in findings]


def _is_entry(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and all(isinstance(item.get(field), str) for field in Accepted._fields)
        and item["finding"] in FINDINGS
    )
