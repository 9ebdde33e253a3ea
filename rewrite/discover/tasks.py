"""The steps of a discovery as jobs, for the pool, the cluster and the cache."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib import import_module
from typing import Any, NamedTuple

from rewrite.check.jobs import Failure, Task
from rewrite.check.version import tool_version
from rewrite.discover.expression import TREE, Draft, draft_from, encoded, expr_from
from rewrite.discover.generalise import generalisations, without_idle_symbols
from rewrite.discover.language import Language
from rewrite.discover.rearrange import rearranged
from rewrite.discover.search import replacements, saving
from rewrite.discover.shaders import Added, Existing, Measure, Source, compiled
from rewrite.discover.weaken import Proved, weakest, with_uses


class Trip(NamedTuple):
    source: Source
    sizes: range = range(0)  # of the cuts to take
    without: str = ""  # a finding to leave out
    only: Collection[str] | None = None  # the findings that are known to be all that fire


class Run(Task[Trip, Measure]):
    section = "shaders"
    patience = 3600  # The driver stops a loop by itself.

    def __init__(self, existing: Existing, added: Sequence[Added]) -> None:
        self._existing, self._added = existing, added

    def preload(self) -> None:
        compiled((*self._added,))

    def run(self, item: Trip, tick: Callable[[], None]) -> Measure:
        return self._existing.run(item.source, self._added, item.sizes, item.without)

    def _added_for(self, trip: Trip) -> list[Added]:
        """Those that the outcome can depend on."""
        added = (each for each in self._added if each.label != trip.without)
        return [each for each in added if trip.only is None or each.label in trip.only]

    def key(self, item: Trip) -> str:
        inputs = self._existing.identity, self._added_for(item), item.source.text, [*item.sizes]
        return sha256(encoded([tool_version(), inputs]).encode()).hexdigest()

    def decode(self, stored: dict[str, Any]) -> Measure:
        return Measure(**stored)

    def failed(self, failure: Failure) -> Measure:
        return Measure(problem=failure.reason)


@dataclass
class Guesses:
    """Drafts for one cut in the order to try them, each with what it saves there."""

    drafts: list[tuple[Draft, int]]
    problem: str = ""


class Search(Task[tuple[str, Language], Guesses]):
    section = "searches"
    patience = 60

    def run(self, item: tuple[str, Language], tick: Callable[[], None]) -> Guesses:
        cut, language = expr_from(json.loads(item[0])), item[1]
        if TREE in cut.flags:
            draft, gain = rearranged(cut._replace(flags=cut.flags[:-1]), language)
            return Guesses([(with_uses(without_idle_symbols(draft), language), gain)])
        ladders = [
            [(with_uses(each, language), saving(found, language)) for each in ladder]
            for found in replacements(cut, language)
            for ladder in [generalisations(found, language)]
        ]
        # A general rule is worth more than the best replacement for one choice of constants.
        general = [each for ladder in ladders for each in ladder[:-1]]
        return Guesses(general + [ladder[-1] for ladder in ladders])

    def key(self, item: tuple[str, Language]) -> str:
        return encoded([tool_version(), *item])

    def decode(self, stored: dict[str, Any]) -> Guesses:
        return Guesses([(draft_from(each), gain) for each, gain in stored["drafts"]])

    def failed(self, failure: Failure) -> Guesses:
        return Guesses([], failure.reason)


class Weaken(Task[tuple[Draft, Language, bool], Proved]):
    section = "findings"
    patience = 10  # z3 does not count all its work on polynomials.

    def preload(self) -> None:
        for name in ("prove.prover", "solve.symbolic", "solve.smt_reals", "solve.smt_bdd"):
            import_module(f"rewrite.{name}")

    def run(self, item: tuple[Draft, Language, bool], tick: Callable[[], None]) -> Proved:
        return weakest(*item, tick)

    def key(self, item: tuple[Draft, Language, bool]) -> str:
        draft, language, pays = item
        language = language._replace(opcodes=())
        return encoded([tool_version(), draft, language, pays])

    def decode(self, stored: dict[str, Any]) -> Proved:
        draft = stored["draft"] and draft_from(stored["draft"])
        return Proved(stored["text"], draft, stored["can_overflow"])

    def failed(self, failure: Failure) -> Proved:
        return Proved()
