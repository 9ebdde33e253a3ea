"""How accurate an approximate rule is, whatever bound it states: `rewrite error`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rewrite.accuracy import survey
from rewrite.accuracy.search import Effort
from rewrite.core.formats import FORMATS
from rewrite.lang.rules import Rule
from rewrite.prove.bounds import Subject, Tick, claims
from rewrite.prove.verdict import ErrorBound, Settings, Shown
from rewrite.spec.accuracy import BoundClaim, Goal

Standing = Literal["meets", "exceeds", "undecided"]
_ORDER: tuple[Standing, ...] = ("meets", "undecided", "exceeds")
_USELESS = 1 / 64  # of the value: an error in ulps that is larger says little


@dataclass(frozen=True)
class Comparison:
    """With Vulkan's limit for the pattern."""

    limit: str  # as `limit` states it
    standing: Standing
    times: float  # the worst error seen, as a multiple of the limit
    inputs: tuple[Shown, ...]


@dataclass(frozen=True)
class Measurement:
    """Of one size and mode."""

    layer: str
    bits: int
    mode: str
    errors: tuple[ErrorBound, ...]  # in one unit or both. `found` is the worst finite error.
    not_finite: tuple[str, ...]  # inputs at which the replacement gives NaN or infinity
    vulkan: Comparison | None


def measure(rule: Rule, settings: Settings, tick: Tick, unit: str = "") -> list[Measurement]:
    """Raises `NoBound`, `NoMeaning` or `TooManyCases` for a rule that cannot be measured."""
    effort = Effort(settings.timeout, settings.llvm, tick)
    measured = []
    for (layer, bits, mode), group in _grouped(rule, settings, tick).items():
        stated = group[0].form.accuracy
        error, subjects = least_bound(
            group, unit or (stated.bounds[0].unit if stated else "ulp"), effort
        )
        errors = [error]
        if not unit and error.unit == "ulp" and not is_useful(error, bits):
            errors.append(least_bound(group, "abs", effort)[0])
        failing = (text for s in subjects for text in survey.not_finite(s.search))
        not_finite = tuple(dict.fromkeys(failing))
        measured.append(
            Measurement(layer, bits, mode, tuple(errors), not_finite, compared(group, effort))
        )
    return measured


def is_useful(error: ErrorBound, bits: int) -> bool:
    ulps_in_one = 2.0 ** FORMATS[bits].fraction
    limit = _USELESS * (ulps_in_one if error.unit == "ulp" else 1)
    return error.proved is not None and error.proved < limit


def _grouped(
    rule: Rule, settings: Settings, tick: Tick
) -> dict[tuple[str, int, str], list[BoundClaim]]:
    """A mode in which the goals are those of an earlier one is left out."""
    groups: dict[tuple[str, int, str], list[BoundClaim]] = {}
    seen: set[tuple[Goal, ...]] = set()
    for claim in claims(rule, settings, tick):
        if (goals := tuple(claim.goals_in("ulp"))) not in seen:
            seen.add(goals)
            key = claim.form.layer, goals[0].result.bits, str(claim.instance.mode)
            groups.setdefault(key, []).append(claim)
    return groups


def least_bound(
    group: Sequence[BoundClaim], unit: str, effort: Effort
) -> tuple[ErrorBound, list[Subject]]:
    """One that holds for them all. An empty unit means multiples of the rule's own bound."""
    goals = {g: claim for claim in group for g in (claim.goals_in(unit) if unit else claim.goals())}
    subjects, most = [Subject.of(claim, goal) for goal, claim in goals.items()], 0.0
    for subject in subjects:
        subject.search.sample(16384, 8)
    for subject in subjects:
        is_hopeless = most == math.inf or any(s.search.worst.error == math.inf for s in subjects)
        most = math.inf if is_hopeless else max(most, subject.search.bound(effort, is_stated=False))
    errors = [s.error(unit or "bound", 1.0, most, s.search.worst.finite) for s in subjects]
    return max(errors, key=lambda error: -1.0 if error.found is None else error.found), subjects


def compared(group: Sequence[BoundClaim], effort: Effort) -> Comparison | None:
    found = []
    for claim in group:
        if not (standard := claim.against_vulkan()):
            return None
        limit, goal, formula = standard
        subject = Subject.of(claim, goal)
        search = subject.search
        if not search.domain.count:  # The rule fires only outside the limit's range.
            continue
        search.sample(16384, 8)
        bound = search.bound(effort, is_stated=True)
        worst = search.worst.found
        if formula and bound > 1:
            worst = survey.beyond_formula(search, Subject.of(claim, formula).search)
        error = subject.error("bound", 1.0, None, worst)
        times = error.found or 0.0
        standing: Standing = "meets" if bound <= 1 else "exceeds" if times > 1 else "undecided"
        text = limit.text.removeprefix("limit ").replace(" * 1 ulp", " ulp")
        found.append(Comparison(text, standing, times, error.inputs))
    return max(found, key=lambda each: (_ORDER.index(each.standing), each.times), default=None)
