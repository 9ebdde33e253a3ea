"""Repairing an approximate rule by stating the error that it has."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import suppress

from rewrite.accuracy.search import Effort
from rewrite.core.lower import Unmodelled
from rewrite.errors import Span
from rewrite.lang import syntax as s
from rewrite.lang.accuracy import gives_floats
from rewrite.lang.printer import accuracy_text, statement_text
from rewrite.lang.rules import Rule
from rewrite.prove.bounds import claims, unit_of
from rewrite.prove.measure import is_useful, least_bound
from rewrite.prove.verdict import Settings, number_text, round_up
from rewrite.repair.repair import Repair

_ALLOWANCE = 6  # times the time limit, for the whole measurement
_MOST_LOOSENING = 16  # times a stated bound


class _OutOfTime(Exception):
    pass


def bound_repair(rule: Rule, settings: Settings, tick: Callable[[], None]) -> Repair | None:
    """None if the error is so large that the rule is simply wrong."""
    decl, deadline = rule.decl, time.process_time() + _ALLOWANCE * settings.timeout
    if not (decl.approximate and all(gives_floats(form.pattern) for form in rule.forms)):
        return None

    def watch() -> None:
        tick()
        if time.process_time() > deadline:
            raise _OutOfTime

    effort, stated = Effort(settings.timeout / 4, settings.llvm, watch), decl.accuracy
    with suppress(Unmodelled, _OutOfTime):
        group = list(claims(rule, settings, watch))
        unit, scale = unit_of(rule.forms[0]) if stated else ("", 0.0)
        if stated and unit == "bound":
            factor = least_bound(group, "", effort)[0].proved or math.inf
            if factor <= _MOST_LOOSENING:
                return _repair(decl, [_scaled(each, factor) for each in stated.bounds])
            return None
        for each in [unit] if stated else ["ulp", "abs"]:
            error = least_bound(group, each, effort)[0]
            is_near = error.proved is not None and error.proved <= scale * _MOST_LOOSENING
            if is_near or is_useful(error, min(claim.results[0].bits for claim in group)):
                size = _number(error.proved or 0.0, decl.span)
                return _repair(decl, [s.Bound(size, each, decl.span)])
    return None


def _number(value: float, span: Span) -> s.Number:
    return s.Number(number_text(round_up(value, 3)), span)


def _scaled(bound: s.Bound, factor: float) -> s.Bound:
    size, span = bound.size, bound.span
    if isinstance(size, s.Number) and "x" not in size.text.lower():
        return bound._replace(size=_number(float(size.text) * factor, span))
    return bound._replace(size=s.Operator("*", (_number(factor, span), size), span))


def _repair(decl: s.RuleDecl, bounds: list[s.Bound]) -> Repair:
    accuracy = s.Accuracy(tuple(bounds), None, decl.span)
    advice = f"{'make it' if decl.accuracy else 'add'} `{accuracy_text(accuracy)}`"
    accuracy = accuracy._replace(domain=decl.accuracy and decl.accuracy.domain)
    return Repair(advice, statement_text(decl._replace(accuracy=accuracy)))
