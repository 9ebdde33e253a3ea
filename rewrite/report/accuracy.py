"""What `rewrite error` prints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from click import style

from rewrite.check.measuring import Measured
from rewrite.lang.rules import Rule
from rewrite.prove.measure import Comparison, Measurement
from rewrite.prove.verdict import ErrorBound, Shown, number_text
from rewrite.report.json_report import dumps, error_entry
from rewrite.report.results import rule_text
from rewrite.report.text import printable

Report = Sequence[tuple[Rule, Measured]]


def accuracy_text(report: Report) -> str:
    blocks = []
    for rule, measured in report:
        lines = [f"  cannot be measured: {measured.problem}"] * bool(measured.problem)
        alike: dict[tuple[object, ...], list[str]] = {}
        for each in measured.measurements:
            alike.setdefault((each.layer, each.bits, *_rows(each)), []).append(each.mode)
        for (layer, bits, *rows), modes in alike.items():
            lines += [
                f"  {layer}, {bits} bits, {', '.join(modes)}",
                *(f"    {row}" for row in rows),
            ]
        title = style(printable(f"{rule.label}: {rule_text(rule)}"), bold=True)
        blocks.append("\n".join([title, *map(printable, lines)]))
    return "\n\n".join(blocks)


def _rows(measurement: Measurement) -> Iterator[str]:
    for error in measurement.errors:
        yield from _error_rows(error, bool(measurement.not_finite))
    is_bounded = any(error.proved is not None for error in measurement.errors)
    none = "none" if is_bounded else "none seen"
    yield f"NaN or infinity  {'; '.join(measurement.not_finite) or none}"
    yield from _vulkan_rows(measurement.vulkan)


def _error_rows(error: ErrorBound, has_failures: bool) -> Iterator[str]:
    bound = f"no bound in {error.unit}" if error.proved is None else error.text(error.proved)
    yield f"proved           {bound}"
    if error.found is None:
        yield "worst seen       no input with a real value and a finite result"
    else:
        label = "worst finite" if has_failures else "worst seen"
        yield f"{label:17}{error.text(error.found)}, at {_inputs_text(error.inputs)}"


def _vulkan_rows(comparison: Comparison | None) -> Iterator[str]:
    if not comparison:
        yield "Vulkan's limit   none for this pattern and these inputs"
        return
    times, at = number_text(comparison.times), _inputs_text(comparison.inputs)
    worst = (
        f"by a NaN or an infinity, at {at}" if times == "inf" else f"{times} times over, at {at}"
    )
    standing = {
        "meets": "met, which is proved",
        "exceeds": f"exceeded {worst}",
        "undecided": f"not proved to be met; the worst error seen is {times} times it",
    }[comparison.standing]
    yield f"Vulkan's limit   {standing}"
    yield f"                 {comparison.limit}"


def _inputs_text(inputs: Sequence[Shown]) -> str:
    return ", ".join(f"{each.label} = {each.text} ({each.hex})" for each in inputs) or "every input"


def accuracy_json(report: Report) -> str:
    entries = (
        {
            "name": rule.label,
            "file": rule.span.file,
            "line": rule.span.line,
            "rule": rule_text(rule),
            "reason": measured.problem or None,
            "measurements": [*map(_entry, measured.measurements)],
        }
        for rule, measured in report
    )
    return '{"rules": [\n' + ",\n".join(map(dumps, entries)) + "\n]}"


def _entry(measurement: Measurement) -> dict[str, Any]:
    vulkan = measurement.vulkan
    return {
        "layer": measurement.layer,
        "bits": measurement.bits,
        "mode": measurement.mode,
        "errors": [*map(error_entry, measurement.errors)],
        "not_finite": measurement.not_finite,
        "vulkan": vulkan
        and {
            "limit": vulkan.limit,
            "standing": vulkan.standing,
            "times": vulkan.times,
            "inputs": {shown.label: shown.hex for shown in vulkan.inputs},
        },
    }
