"""The proved rules, and what each is worth when it runs on the shaders beside all the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from rewrite import sources as rule_sources
from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Resources
from rewrite.check.runner import check_rules
from rewrite.discover.expression import Draft, built, calls
from rewrite.discover.language import Language
from rewrite.discover.shaders import Added, Existing, Measure, Source
from rewrite.discover.tasks import Run, Trip
from rewrite.discover.text import file_text
from rewrite.errors import Span
from rewrite.lint.runner import lint
from rewrite.prove.verdict import Settings

_AT_ONCE = 64  # dumps whose cuts are in memory
_REORDERINGS = 2


@dataclass(eq=False)
class Finding:
    name: str
    language: Language
    pass_name: str
    text: str
    draft: Draft
    estimate: float = 0
    # How much more the shaders come to without it, and in how many it makes a difference.
    count: int = 0
    cost: int = 0
    shaders: int = 0
    files: tuple[str, ...] = ()  # where it fires
    firings: int = 0
    place: Span | None = None

    @property
    def statement(self) -> str:
        return f"{self.name}: {self.text}"


def rules_text(findings: Sequence[Finding], comment: Callable[[Finding], str] | None = None) -> str:
    rules = [
        (
            each.language,
            each.pass_name,
            (f"\n{comment(each)}\n" if comment else "") + each.statement,
        )
        for each in findings
    ]
    return file_text(rules)


class Findings:
    def __init__(
        self,
        sources: Sequence[Source],
        existing: Existing,
        settings: Settings,
        progress: Callable[[str], AbstractContextManager[Resources]],
    ) -> None:
        self.listed: list[Finding] = []
        self.is_weighed = False
        self.before: list[Measure] = []  # for each dump, without the findings and with them
        self.after: list[Measure] = []
        self._sources, self._existing = sources, existing
        self._settings, self._progress = settings, progress
        self._known: dict[tuple[str, str, str], Finding] = {}
        self._names = {rule.name for rule in existing.rules}

    @property
    def totals(self) -> tuple[list[Measure], list[Measure]]:
        return self.before, self.after

    def add(self, language: Language, pass_name: str, text: str, draft: Draft) -> Finding:
        """One that was dropped does not come back."""
        key = language.layer, pass_name, text
        if key not in self._known:
            stem = _stem(draft)
            names = (stem + f"_{number}" * (number > 1) for number in count(1))
            name = next(name for name in names if name not in self._names)
            self._names.add(name)
            self._known[key] = Finding(name, language, pass_name, text, draft)
            self.listed.append(self._known[key])
        return self._known[key]

    def _run(self, doing: str, trips: Sequence[Trip], findings: Sequence[Finding]) -> list[Measure]:
        added = [Added(each.name, rules_text([each])) for each in findings]
        with self._progress(doing) as resources:
            return run_task(Run(self._existing, added), trips, resources)

    def start(self) -> Iterator[str]:
        """Measures the shaders as they are. Says why any are left out."""
        measures = self._run("measuring", [Trip(source) for source in self._sources], [])
        pairs = list(zip(self._sources, measures, strict=True))
        yield from (f"{s.name} is left out: {m.problem}" for s, m in pairs if m.problem)
        self._sources = [source for source, measure in pairs if not measure.problem]
        self.before = self.after = [measure for measure in measures if not measure.problem]

    def cuts(self, size: int) -> Iterator[Measure]:
        pairs = zip(self._sources, self.after, strict=True)
        every = [Trip(source, size, "", {*measure.fired}) for source, measure in pairs]
        for start in range(0, len(every), _AT_ONCE):
            trips = every[start : start + _AT_ONCE]
            yield from self._run("cutting", trips, self.listed)

    def _drop(self, names: Collection[str]) -> None:
        self.listed = [each for each in self.listed if each.name not in names]

    def drop_idle(self) -> None:
        """Those that loop go, and those that never fire, since another rule gets there first."""
        self.listed.sort(key=lambda each: -each.estimate)
        self._survey()

    def _survey(self) -> None:
        trips = [Trip(source) for source in self._sources]
        while True:
            self.after = self._run("measuring", trips, self.listed)
            failed = [each for each in self.after if each.problem]
            if not failed or not self.listed:
                break
            self._drop({(each.looping or [self.listed[-1].name])[-1] for each in failed})
        fired = {label for each in self.after for label in each.fired}
        self._drop({each.name for each in self.listed} - fired)

    def vet(self) -> None:
        """The file as it will be written must satisfy `check` and `lint`."""
        if not self.listed:
            return
        with TemporaryDirectory() as folder, self._progress("linting") as resources:
            path = Path(folder, "found.rw")
            path.write_text(rules_text(self.listed), encoding="utf-8")
            found = lint([path], settings=self._settings, resources=resources)
        rank = {each.name: index for index, each in enumerate(self.listed)}
        names = ([rule.name for rule in each.rules] for each in found if each.rules)
        self._drop({max(each, key=rank.__getitem__) for each in names})
        self.check()

    def check(self) -> None:
        rules = rule_sources.load_text(rules_text(self.listed)).rules
        with self._progress("checking") as resources:
            verdicts = check_rules(rules, self._settings, resources)
        pairs = zip(rules, verdicts, strict=True)
        self._drop({rule.name for rule, v in pairs if v.status != "proved" or v.warnings})

    def weigh(self) -> None:
        """Leaves those that save something, best first."""
        self._survey()
        reorderings = 0
        while True:
            useless = self._leave_out_each()
            best_first = sorted(self.listed, key=lambda each: (-each.cost, -each.count))
            if not useless and (best_first == self.listed or reorderings == _REORDERINGS):
                break
            reorderings += not useless
            self.listed, was = best_first, self.after
            self._drop(useless)
            self._survey()
            if not useless and was == self.after:
                break
        self.is_weighed = True

    def _leave_out_each(self) -> set[str]:
        """Measures what each saves. Of two that stand in for each other, only one is useless."""
        runs = list(zip(self._sources, self.after, strict=True))
        pairs = [(Trip(source, 0, name), full) for source, full in runs for name in full.fired]
        measures = self._run("weighing", [trip for trip, _ in pairs], self.listed)
        by_name = {each.name: each for each in self.listed}
        rivals: dict[str, set[str]] = defaultdict(set)
        for each in self.listed:
            each.count = each.cost = each.shaders = each.firings = 0
            each.place, each.files = None, ()
        for ((source, _, name, _), full), without in zip(pairs, measures, strict=True):
            finding, (firings, line) = by_name[name], full.fired[name]
            finding.firings += firings
            finding.files += (source.name,)
            if without.problem:
                continue
            gains = [a - b for a, b in zip(without.costs, full.costs, strict=True)]
            finding.count += sum(without.counts) - sum(full.counts)
            finding.cost += sum(gains)
            finding.shaders += sum(gain > 0 for gain in gains)
            if sum(gains) > 0:
                finding.place = finding.place or Span(source.name, line)
            for other, (times, _) in without.fired.items():
                if times > full.fired.get(other, [0])[0]:
                    rivals[name].add(other)
                    rivals[other].add(name)
        useless: set[str] = set()
        for each in sorted(self.listed[::-1], key=lambda each: each.cost):
            if (each.cost <= 0 or each.count < 0) and not rivals[each.name] & useless:
                useless.add(each.name)
        return useless


def _stem(draft: Draft) -> str:
    def words(names: Sequence[str]) -> str:
        return "_".join(list(dict.fromkeys(names))[:3])

    old = words([node.op for node in reversed(calls(draft.pattern))])
    new = words([node.op for node in reversed(built(draft))][:1])
    return f"{old}_to_{new}" if new else f"{old}_away"
