"""A whole discovery: rounds of cutting, searching, proving and weighing.

Each round runs on shaders that the earlier findings have rewritten. So a large cut is not searched
for what a small one has shown, and one finding can lead to the next. Every limit is a count, and
every order is decided by content, so the result depends only on the inputs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Resources
from rewrite.discover.expression import ONCE, Draft
from rewrite.discover.findings import Finding, Findings
from rewrite.discover.harvest import SMALL
from rewrite.discover.language import Language, available
from rewrite.discover.shaders import Existing, Source
from rewrite.discover.tasks import Search, Weaken
from rewrite.discover.weaken import Proved, conditions
from rewrite.prove.verdict import Settings

DEFAULT_BUDGET = 12_000
# The instructions in a cut, and the share of the remaining budget.
_ROUNDS = ((range(SMALL + 1), 0.4), (range(SMALL + 1, 6), 0.85), (range(SMALL + 2), 1.0))
_SEARCHES_PER_PROOF = 24
_LEAST_PROOFS = 30
_OF_A_KIND = 2  # cuts that are searched, of those that differ only in their constants
_PAYS = 8  # instructions saved, roughly
_FAILURES = 3  # of one draft, under different conditions
_MOST_CUTS = 600_000  # that are held at once

Progress = Callable[[str], AbstractContextManager[Resources]]
_Pass = tuple[str, str]  # a layer, and the name of a pass


@dataclass
class _Lead:
    """The drafts that are still to be tried for one cut, and how often it was seen."""

    where: _Pass
    drafts: list[tuple[Draft, int]]
    sightings: float

    @property
    def worth(self) -> float:
        return self.sightings * max(self.drafts[0][1], 0.1)

    @property
    def key(self) -> tuple[_Pass, Draft]:
        return self.where, self.drafts[0][0].keeping(ONCE.__eq__)


class Discovery:
    """If `run` is interrupted, `findings` holds the rules that were proved by then."""

    def __init__(
        self,
        sources: Sequence[Source],
        existing: Existing,
        settings: Settings,
        progress: Progress,
        is_native: bool = False,
    ) -> None:
        self._is_native = is_native
        settings = replace(settings, modes=["all"])  # A rule says so if it needs some mode.
        self.findings = Findings(sorted(sources), existing, settings, progress)
        self.searched = 0
        self.is_exhausted = False  # The budget ran out.
        self.warnings: dict[str, None] = {}
        self._existing, self._progress = existing, progress
        self._languages: dict[_Pass, Language] = {}
        self._done: set[tuple[_Pass, str]] = set()
        self._kinds: Counter[tuple[_Pass, str]] = Counter()
        self._proved: dict[tuple[_Pass, Draft], list[tuple[Draft, Finding]]] = defaultdict(list)
        self._failed: dict[tuple[_Pass, Draft], list[Draft]] = defaultdict(list)

    def run(self, budget: int = DEFAULT_BUDGET) -> None:
        self.warnings |= dict.fromkeys(self.findings.start())
        for sizes, share in _ROUNDS:
            allowed = round((budget - self.searched) * share)
            leads = self._search(self._chosen(sizes, allowed))
            self._prove(leads, _LEAST_PROOFS + allowed // _SEARCHES_PER_PROOF)
            self.findings.drop_idle()
        self.findings.vet()
        self.findings.weigh()

    def _chosen(self, sizes: range, allowed: int) -> list[tuple[_Pass, str, float]]:
        """The most promising cuts that are new, each with its sightings."""
        cuts: dict[tuple[_Pass, str], list[float]] = {}
        kinds: dict[tuple[_Pass, str], str] = {}
        opcodes: dict[_Pass, set[str]] = defaultdict(set)
        for measure in self.findings.cuts(sizes):
            if measure.problem:
                self.warnings[f"a dump was not searched: {measure.problem}"] = None
            for name, found in measure.cuts.items():
                layer, pass_name = name.split()
                where = layer, pass_name
                opcodes[where].update(measure.opcodes[name])
                for cut, kind, promise, count in found:
                    # A cut that many shaders have counts for more than one that one repeats.
                    cuts.setdefault((where, cut), [0, promise])[0] += count**0.5
                    kinds[where, cut] = kind
            if len(cuts) > _MOST_CUTS:
                kept = sorted(cuts, key=lambda key: -cuts[key][0] * cuts[key][1])[: _MOST_CUTS // 2]
                cuts, kinds = {key: cuts[key] for key in kept}, {key: kinds[key] for key in kept}
        for where, seen in opcodes.items():
            self._languages.setdefault(where, self._language(where, seen))

        groups = defaultdict(list)
        for key in sorted(cuts.keys() - self._done, key=lambda key: (-cuts[key][0], key)):
            groups[key[0], kinds[key]].append(key)
        ranked = []
        for group, keys in groups.items():
            total = sum(cuts[key][0] for key in keys)
            for rank, key in enumerate(keys[:_OF_A_KIND], self._kinds[group]):
                seen = total / 4**rank
                ranked.append((-round(seen * cuts[key][1], 6), key, seen))
        chosen = sorted(ranked)[:allowed]
        self._done.update(key for _, key, _ in chosen)
        self._kinds.update((key[0], kinds[key]) for _, key, _ in chosen)
        self.searched += len(chosen)
        self.is_exhausted |= len(chosen) < len(ranked)
        return [(where, cut, seen) for _, (where, cut), seen in chosen]

    def _language(self, where: _Pass, seen: set[str]) -> Language:
        existing = self._existing
        options = existing.optimiser.driver.target.options
        opcodes = available(*where, existing.rules, options, seen)
        return existing.language(where[0])._replace(opcodes=opcodes, is_native=self._is_native)

    def _search(self, cuts: Sequence[tuple[_Pass, str, float]]) -> list[_Lead]:
        items = [(cut, self._languages[where]) for where, cut, _ in cuts]
        with self._progress("searching") as resources:
            found = run_task(Search(), items, resources)
        self.warnings |= {f"a search failed: {x.problem}": None for x in found if x.problem}
        pairs = zip(cuts, found, strict=True)
        return [_Lead(where, [*each.drafts], seen) for (where, _, seen), each in pairs]

    def _prove(self, leads: list[_Lead], allowed: int) -> None:
        """In waves: many cuts give one draft, and a later draft is needed only if that fails."""
        while allowed and (leads := [lead for lead in leads if self._is_open(lead)]):
            alike = defaultdict(list)
            for lead in sorted(leads, key=lambda lead: -lead.worth):
                alike[lead.key].append(lead)
            groups = sorted(alike.values(), key=_worth, reverse=True)
            wave = groups[: (allowed + 1) // 2]
            allowed -= len(wave)
            self._try(wave)

    def _try(self, wave: Sequence[Sequence[_Lead]]) -> None:
        items = [
            (first.drafts[0][0], self._languages[first.where], _worth([first, *rest]) >= _PAYS)
            for first, *rest in wave
        ]
        outcomes: dict[int, Proved] = {}
        try:
            with self._progress("proving") as resources:
                run_task(Weaken(), items, resources, outcomes.__setitem__)
        finally:
            for index, proved in sorted(outcomes.items()):
                lead, (draft, language, _) = wave[index][0], items[index]
                if proved.draft:
                    finding = self.findings.add(language, lead.where[1], proved.text, proved.draft)
                    finding.can_overflow = proved.can_overflow
                    self._proved[lead.key].append((proved.draft, finding))
                    finding.estimate += lead.worth
                    lead.drafts.clear()
                else:
                    self._failed[lead.key].append(draft)

    def _is_open(self, lead: _Lead) -> bool:
        """Moves on past the drafts whose outcome is known."""
        while lead.drafts:
            given, key = conditions(lead.drafts[0][0]), lead.key
            for finding in _covering(self._proved[key], given):
                finding.estimate += lead.worth
                return False
            failed = self._failed[key]
            if len(failed) < _FAILURES and not any(given <= conditions(each) for each in failed):
                return True
            del lead.drafts[0]
        return False


def _worth(leads: Sequence[_Lead]) -> float:
    return sum(lead.worth for lead in leads)


def _covering(
    proved: Sequence[tuple[Draft, Finding]], given: frozenset[tuple[int, str]]
) -> Iterator[Finding]:
    return (finding for draft, finding in proved if conditions(draft) <= given)
