"""A best-first search over changes, steered by the counterexample of each failed try.

Most tries are refuted in milliseconds. Each gets little time at first, so that a hard proof does
not hide an easy one, and those that ran out get more at the end.
"""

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
from rewrite.repair.candidates import changes_against
from rewrite.repair.changes import Change, apply_changes
from rewrite.repair.pointless import is_pointless
from rewrite.repair.repair import Repair

_MOST_TRIES = 120
_MOST_CHANGES = 4
# Shares of the whole search's time.
_FIRST_TRY = 0.04
_SECOND_TRY = 0.25
_SECOND_TRIES = 2

_Changes = dict[str, Change]  # by topic


class _OutOfTime(BaseException):
    """Raised through the prover, which must not take it for a failure of its own."""


def find_repair(
    rule: Rule, example: Counterexample, scope: Scope, settings: Settings, tick: Callable[[], None]
) -> Repair | None:
    """The cheapest change that is proved within `settings.timeout` CPU seconds in all."""
    search = _Search(rule, scope, settings, tick)
    search.extend(rule, {}, example)
    found = search.first_round()
    for made in search.undecided[:_SECOND_TRIES]:  # These are cheaper than what was found.
        if repair := search.accept(made, *search.attempt(search.changed(made), _SECOND_TRY)):
            return repair
    return found


class _Search:
    def __init__(
        self, rule: Rule, scope: Scope, settings: Settings, tick: Callable[[], None]
    ) -> None:
        self.rule, self.scope, self.settings, self.tick = rule, scope, settings, tick
        self.undecided: list[_Changes] = []
        self._queue: list[tuple[int, int, _Changes, Counterexample]] = []
        self._seen: set[frozenset[Change]] = set()
        self._order = count()

    def extend(self, tried: Rule, made: _Changes, example: Counterexample) -> None:
        for change in changes_against(example, self.rule, tried, made, self.scope):
            more = {**made, change.topic: change}
            if len(more) <= _MOST_CHANGES and frozenset(more.values()) not in self._seen:
                self._seen.add(frozenset(more.values()))
                cost = sum(each.cost for each in more.values())
                heappush(self._queue, (cost, next(self._order), more, example))

    def first_round(self) -> Repair | None:
        end = time.process_time() + self.settings.timeout * (1 - _SECOND_TRY * _SECOND_TRIES)
        for _ in range(_MOST_TRIES):
            if not self._queue or time.process_time() > end:
                break
            _, _, made, before = heappop(self._queue)
            tried, verdict = self.attempt(self.changed(made), _FIRST_TRY)
            after = verdict.counterexample
            if repair := self.accept(made, tried, verdict):
                return repair
            if verdict.gave_up:
                self.undecided.append(made)
            # One input may be poison for several reasons, each of which needs its own change.
            elif after and (
                _situation(after) != _situation(before) or [*made.values()][-1].lessens_poison
            ):
                self.extend(tried, made, after)
        return None

    def changed(self, made: _Changes) -> s.RuleDecl:
        return apply_changes(self.rule.decl, made.values())[0]

    def attempt(self, decl: s.RuleDecl, share: float) -> tuple[Rule, Verdict]:
        seconds = self.settings.timeout * share
        deadline = time.process_time() + seconds

        def watch() -> None:
            self.tick()
            if time.process_time() > deadline:
                raise _OutOfTime

        try:
            tried = revise(self.rule, decl, self.scope)
            return tried, prove(
                tried, replace(self.settings, timeout=seconds, explain=False), watch
            )
        except InputError:  # The change does not fit this rule.
            return self.rule, Verdict("unknown")
        except _OutOfTime:
            return self.rule, Verdict("unknown", gave_up=True)

    def accept(self, made: _Changes, tried: Rule, verdict: Verdict) -> Repair | None:
        if verdict.status != "proved" or is_pointless(tried, made.values()):
            return None
        decl, advice = apply_changes(self.rule.decl, made.values())
        return Repair(advice, statement_text(decl))


def _situation(example: Counterexample) -> object:
    """A change that leaves this as it was did not help, so nothing is built on it."""
    return example.inputs, example.mode, example.modifiers, example.form
