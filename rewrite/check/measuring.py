"""`rewrite error`'s measurements, on every core and through the cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Failure, Resources, Task
from rewrite.check.runner import Prove, decode_error
from rewrite.core.lower import Unmodelled
from rewrite.lang.rules import Rule
from rewrite.prove.measure import Comparison, Measurement, measure
from rewrite.prove.verdict import Settings, Shown


@dataclass(frozen=True)
class Measured:
    measurements: tuple[Measurement, ...] = ()
    problem: str = ""  # why there are none


def measure_rules(
    rules: Sequence[Rule], unit: str, settings: Settings, resources: Resources
) -> list[Measured]:
    return run_task(_Measure(settings, unit), rules, resources)


class _Measure(Task[Rule, Measured]):
    section = "errors"

    def __init__(self, settings: Settings, unit: str) -> None:
        self.proving, self.unit = Prove(settings), unit
        self.patience = self.proving.patience

    def run(self, item: Rule, tick: Callable[[], None]) -> Measured:
        try:
            found = measure(item, self.proving.settings, tick, self.unit)
        except Unmodelled as obstacle:
            return Measured(problem=str(obstacle))
        return Measured(tuple(found), "" if found else "no size fits it and its guard")

    def key(self, item: Rule) -> str:
        return f"{self.unit} {self.proving.key(item)}"

    def decode(self, stored: dict[str, Any]) -> Measured:
        return Measured(tuple(map(_measurement, stored["measurements"])), stored["problem"])

    def failed(self, failure: Failure) -> Measured:
        return Measured(problem=failure.reason)


def _measurement(stored: dict[str, Any]) -> Measurement:
    layer, bits, mode, errors, not_finite, vulkan = stored.values()
    if vulkan:
        vulkan = Comparison(**{**vulkan, "inputs": tuple(Shown(**x) for x in vulkan["inputs"])})
    return Measurement(
        layer, bits, mode, tuple(map(decode_error, errors)), tuple(not_finite), vulkan
    )
