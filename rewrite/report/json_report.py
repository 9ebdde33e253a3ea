"""The report as JSON: one entry for each rule, in the order of the rules."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, get_args

from rewrite.check.site import Reach
from rewrite.prove.verdict import AuditStatus, Counterexample, ErrorBound, Status
from rewrite.repair.repair import Repair
from rewrite.report.results import Result


def json_report(results: Sequence[Result]) -> str:
    counts = {s: sum(r.verdict.status == s for r in results) for s in get_args(Status)}
    counts["new"] = sum(result.fails for result in results)
    if audits := [result.audit.status for result in results if result.audit]:
        counts |= {status: audits.count(status) for status in get_args(AuditStatus)}
    # A line for each rule suits grep and diff, and `indent` would turn off the fast encoder.
    rules = ",\n".join(dumps(_entry(result)) for result in results)
    return f'{{"summary": {json.dumps(counts)}, "rules": [\n{rules}\n]}}'


def _entry(result: Result) -> dict[str, Any]:
    rule, verdict = result.rule, result.verdict
    return {
        "name": rule.label,
        "file": rule.span.file,
        "line": rule.span.line,
        "verdict": verdict.status,
        "basis": verdict.basis,
        "kind": verdict.kind,
        "counterexample": verdict.counterexample and _counterexample(verdict.counterexample),
        "reach": result.reach and _reach(result.reach),
        "reason": verdict.reason or None,
        "repair": result.repair and _repair(result.repair),
        "warnings": result.warnings,
        "assumes_correct_rounding": verdict.assumes_correct_rounding,
        "error": verdict.error and error_entry(verdict.error),
        "rule": result.text,
        "pass": rule.pass_name,
        "instances": verdict.instances,
        "xfail": "XFAIL" in rule.marks,
        "marks": sorted(rule.marks),
        "in_baseline": result.known,
        "baseline_reason": result.known_reason or None,
        "audit": result.audit and result.audit.status,
        "audit_reason": (result.audit and result.audit.reason) or None,
    }


def dumps(value: Any) -> str:
    """JSON has no word for infinity, but its readers take this number for it."""
    return re.sub(r'(?<=[^\\]": )Infinity', "1e999", json.dumps(value))


def error_entry(error: ErrorBound) -> dict[str, Any]:
    return {
        "unit": error.unit,
        "proved": error.proved,
        "found": error.found,
        "inputs": {shown.label: shown.hex for shown in error.inputs},
        "mode": error.mode,
    }


def _repair(repair: Repair) -> dict[str, str]:
    in_table = {"tuple": repair.written} if repair.written else {}
    return {"advice": repair.advice, "rule": repair.rule, **in_table}


def _reach(reach: Reach) -> dict[str, Any]:
    rule = reach.taken_by
    return {
        "status": reach.status,
        "earlier": rule and {"name": rule.label, "file": rule.span.file, "line": rule.span.line},
    }


def _counterexample(example: Counterexample) -> dict[str, Any]:
    return {
        "inputs": {shown.label: shown.hex for shown in example.inputs},
        "input_bits": {shown.label: shown.bits for shown in example.inputs},
        "mode": example.mode,
        "layer": example.layer,
        "bits": example.bits,
        "modifiers": [{"instruction": i, "set": setting} for i, setting in example.modifiers],
        "steps": [{"term": s.label, "value": s.text, "hex": s.hex} for s in example.steps],
        "pattern": {"value": example.pattern.text, "hex": example.pattern.hex},
        "replacement": {"value": example.replacement.text, "hex": example.replacement.hex},
        "notes": example.notes,
    }
