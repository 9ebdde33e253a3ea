"""A best-first search over changes, steered by the counterexample of each failed try."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count

from rewrite.errors import InputError
from rewrite.lang import syntax as s
from rewrite.lang.elaborate import revise
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Rule, Scope
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Counterexample, Settings, Verdict
from rewrite.repair.changes import Change, apply_changes, changes_against
from rewrite.repair.repair import Repair

_MOST_TRIES = 120
_MOST_CHANGES = 4
_SHARE_OF_ONE_TRY = 0.25  # of the time, so that one hard proof does not hide an easy one


class _OutOfTime(BaseException):
    """Raised through the prover, which must not take it for a failure of its own."""


def find_repair(
    rule: Rule, example: Counterexample, scope: Scope, settings: Settings, tick: Callable[[], None]
) -> Repair | None:
    """The cheapest change that is proved within `settings.timeout` CPU seconds in all."""
    end = time.process_time() + settings.timeout
    settings = replace(settings, timeout=settings.timeout * _SHARE_OF_ONE_TRY, explain=False)
    queue: list[tuple[int, int, dict[str, Change], Counterexample]] = []
    seen: set[frozenset[Change]] = set()
    order = count()

    def extend(tried: Rule, made: dict[str, Change], example: Counterexample) -> None:
        for change in changes_against(example, rule, tried, made):
            more = {**made, change.topic: change}
            if len(more) <= _MOST_CHANGES and frozenset(more.values()) not in seen:
                seen.add(frozenset(more.values()))
                heappush(queue, (sum(c.cost for c in more.values()), next(order), more, example))

    def attempt(decl: s.RuleDecl) -> tuple[Rule, Verdict]:
        deadline = min(end, time.process_time() + settings.timeout)

        def watch() -> None:
            tick()
            if time.process_time() > deadline:
                raise _OutOfTime

        try:
            tried = revise(rule, decl, scope)
            return tried, prove(tried, settings, watch)
        except (InputError, _OutOfTime):
            return rule, Verdict("unknown")

    extend(rule, {}, example)
    for _ in range(_MOST_TRIES):
        if not queue or time.process_time() > end:
            break
        _, _, made, before = heappop(queue)
        decl, advice = apply_changes(rule.decl, made.values())
        tried, verdict = attempt(decl)
        if verdict.status == "proved":
            if any(attempt(probe)[1].status == "refuted" for probe in _probes(tried)):
                return Repair(advice, statement_text(decl))
        elif verdict.counterexample and _situation(verdict.counterexample) != _situation(before):
            extend(tried, made, verdict.counterexample)
    return None


def _situation(example: Counterexample) -> object:
    """A change that leaves this as it was did not help, so nothing is built on it."""
    return example.inputs, example.mode, example.modifiers, example.form


def _probes(rule: Rule) -> list[s.RuleDecl]:
    """Two rules that cannot both hold, unless the pattern never has a value.

    `fadd(a, inf) => a if ninf` is proved, and says nothing.
    """
    base = rule.forms[0].pattern.op.result.base
    values = {"float": ("0.0", "1.0"), "bool": ("false", "true")}.get(base, ("0", "1"))
    return [rule.decl._replace(replacement=s.Number(value, rule.span)) for value in values]
