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
from rewrite.lang.rules import Rule
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Counterexample, Settings, Verdict
from rewrite.repair.bounds import bound_repair
from rewrite.repair.changes import Change
from rewrite.repair.pointless import is_pointless
from rewrite.repair.repair import Repair
from rewrite.repair.reviser import Reviser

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
    reviser: Reviser, example: Counterexample, settings: Settings, tick: Callable[[], None]
) -> Repair | None:
    """The cheapest change that is proved within `settings.timeout` CPU seconds in all."""
    bounded = bound_repair(reviser.rule, settings, tick)
    if bounded or reviser.rule.decl.accuracy:
        return bounded
    search = _Search(reviser, settings, tick)
    search.extend(reviser.rule, {}, example)
    found = search.first_round()
    for made in search.undecided[:_SECOND_TRIES]:  # These are cheaper than what was found.
        if repair := search.accept(made, *search.attempt(made, _SECOND_TRY)):
            return repair
    return found


class _Search:
    def __init__(self, reviser: Reviser, settings: Settings, tick: Callable[[], None]) -> None:
        self.reviser, self.settings, self.tick = reviser, settings, tick
        self.undecided: list[_Changes] = []
        self._queue: list[tuple[int, int, _Changes, Counterexample]] = []
        self._seen: set[frozenset[Change]] = set()
        self._order = count()

    def extend(self, tried: Rule, made: _Changes, example: Counterexample) -> None:
        for change in self.reviser.changes(example, tried, made):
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
            tried, verdict = self.attempt(made, _FIRST_TRY)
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

    def attempt(self, made: _Changes, share: float) -> tuple[Rule, Verdict]:
        seconds = self.settings.timeout * share
        deadline = time.process_time() + seconds

        def watch() -> None:
            self.tick()
            if time.process_time() > deadline:
                raise _OutOfTime

        try:
            tried = self.reviser.changed(made.values())[0]
            return tried, prove(
                tried, replace(self.settings, timeout=seconds, explain=False), watch
            )
        except InputError:  # The change does not fit this rule.
            return self.reviser.rule, Verdict("unknown")
        except _OutOfTime:
            return self.reviser.rule, Verdict("unknown", gave_up=True)

    def accept(self, made: _Changes, tried: Rule, verdict: Verdict) -> Repair | None:
        if verdict.status != "proved" or is_pointless(tried, made.values()):
            return None
        return self.reviser.changed(made.values())[1]


def _situation(example: Counterexample) -> object:
    """A change that leaves this as it was did not help, so nothing is built on it."""
    return example.inputs, example.mode, example.modifiers, example.form
