"""The report as SARIF 2.1.0, for code scanning services and editors."""

from __future__ import annotations

import json
from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rewrite.errors import Span
from rewrite.report.baseline import identity
from rewrite.report.results import FINDINGS, Result, by_line
from rewrite.report.text import explanation

_WARNING, _PROVED = "warning", "proved"
# Even in plain text, SARIF reads `{0}` as a placeholder and `[clamp](a)` as a link.
_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": r"\[", "]": r"\]", "\\": r"\\"})


def sarif_report(results: Sequence[Result]) -> str:
    entries = [_finding(result) for group in by_line(results) for result in group]
    entries += [
        _entry(result, _WARNING, "note", f"{result.rule.label}: {warning}")
        for result in results
        for warning in result.warnings
    ]
    entries += [
        _entry(result, _PROVED, "none", f"proved: {result.rule.label}") | {"kind": "pass"}
        for result in results
        if result.is_changed and not result.finding
    ]
    descriptions = {**FINDINGS, _PROVED: "is proved", _WARNING: "is proved, with a warning"}
    driver = {
        "name": "rewrite",
        "version": version("rewrite-shader-rules"),
        "rules": [
            {"id": name, "shortDescription": {"text": f"The rule {description}."}}
            for name, description in descriptions.items()
        ],
    }
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": entries}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1)


def _finding(result: Result) -> dict[str, Any]:
    entry = _entry(result, result.finding, "note" if result.known else "error", explanation(result))
    if result.known:
        reason = result.known_reason or "It is in the baseline."
        entry["suppressions"] = [{"kind": "external", "justification": reason}]
    return entry


def _entry(result: Result, rule_id: str, level: str, message: str) -> dict[str, Any]:
    return {
        "ruleId": rule_id,
        "level": level,
        "message": {"text": message.translate(_ESCAPES)},
        "locations": [{"physicalLocation": _location(result.rule.span)}],
        "partialFingerprints": {
            "rule/v1": sha256(ascii(identity(result.rule)).encode()).hexdigest()
        },
    }


def _location(span: Span) -> dict[str, Any]:
    path = Path(span.file).absolute()
    if path.is_relative_to(Path.cwd()):  # Services look files up from the checkout's root.
        uri = quote(path.relative_to(Path.cwd()).as_posix(), errors="surrogateescape")
    else:
        uri = path.as_uri()
    names = ("startLine", "startColumn", "endLine", "endColumn")
    region = {name: number for name, number in zip(names, span[1:], strict=True) if number}
    return {"artifactLocation": {"uri": uri}, **({"region": region} if region else {})}
