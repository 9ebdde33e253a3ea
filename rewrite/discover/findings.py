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
from rewrite.core.dialect import dialect_of
from rewrite.discover.expression import Draft, built, calls
from rewrite.discover.language import Language
from rewrite.discover.shaders import Added, Existing, Measure, Source
from rewrite.discover.tasks import Run, Trip
from rewrite.discover.text import file_text
from rewrite.errors import Span
from rewrite.lint.runner import lint
from rewrite.prove.verdict import Settings

_AT_ONCE = 64  # dumps whose cuts are in memory
_REORDERINGS = 4


@dataclass(eq=False)
class Finding:
    name: str
    language: Language
    pass_name: str
    text: str
    draft: Draft
    can_overflow: bool = False
    estimate: float = 0
    # How much more the shaders come to without it, and in how many it makes a difference.
    count: int = 0
    cost: int = 0
    fusions: int = 0
    shaders: int = 0
    files: tuple[str, ...] = ()  # where it fires
    firings: int = 0
    place: Span | None = None

    @property
    def statement(self) -> str:
        return f"{self.name}: {self.text}"

    @property
    def added(self) -> Added:
        return Added(self.name, rules_text([self]))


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
        self.is_weighed = self._is_changed = False
        self.before: list[Measure] = []  # for each dump, without the findings and with them
        self.after: list[Measure] = []
        self._sources, self._existing = sources, existing
        self._settings, self._progress = settings, progress
        self._measures: dict[Trip, Measure] = {}  # those that still hold
        self._known: dict[tuple[str, str, str], Finding] = {}
        self._names = {rule.name for rule in existing.rules}

    def add(self, language: Language, pass_name: str, text: str, draft: Draft) -> Finding:
        """One that was dropped does not come back."""
        key = language.layer, pass_name, text
        if key not in self._known:
            finding = Finding(_name(draft, self._names), language, pass_name, text, draft)
            self._known[key] = finding
            if self._existing.admits(finding.added):
                self.listed.append(finding)
            self._is_changed = True
        return self._known[key]

    def _added(self) -> list[Added]:
        return [each.added for each in self.listed]

    def _run(self, doing: str, trips: Sequence[Trip]) -> list[Measure]:
        with self._progress(doing) as resources:
            return run_task(Run(self._existing, self._added()), trips, resources)

    def _measure(self, doing: str, trips: Sequence[Trip]) -> list[Measure]:
        new = [trip for trip in trips if trip not in self._measures]
        self._measures |= zip(new, self._run(doing, new), strict=True)
        return [self._measures[trip] for trip in trips]

    def start(self) -> Iterator[str]:
        """Measures the shaders as they are. Says why any are left out."""
        measures = self._measure("measuring", [Trip(source) for source in self._sources])
        pairs = list(zip(self._sources, measures, strict=True))
        yield from (f"{s.name} is left out: {m.problem}" for s, m in pairs if m.problem)
        self._sources = [source for source, measure in pairs if not measure.problem]
        self.before = self.after = [measure for measure in measures if not measure.problem]

    def cuts(self, sizes: range) -> Iterator[Measure]:
        pairs = zip(self._sources, self.after, strict=True)
        every = [Trip(source, sizes, "", {*measure.fired}) for source, measure in pairs]
        for start in range(0, len(every), _AT_ONCE):
            trips = every[start : start + _AT_ONCE]
            yield from self._run("cutting", trips)

    def _drop(self, names: Collection[str]) -> None:
        self.listed = [each for each in self.listed if each.name not in names]
        self._measures = {
            trip: measure
            for trip, measure in self._measures.items()
            if not measure.problem and measure.fired.keys().isdisjoint(names)
        }

    def drop_idle(self) -> None:
        """Those that loop go, and those that never fire, since another rule gets there first."""
        if self._is_changed:
            # The smaller pattern is the more general, so it gets the first chance.
            self.listed.sort(key=lambda each: (len(calls(each.draft.pattern)), -each.estimate))
            self._measures, self._is_changed = {}, False
        self._survey()

    def _survey(self) -> None:
        trips = [Trip(source) for source in self._sources]
        while True:
            self.after = self._measure("measuring", trips)
            failed = [each for each in self.after if each.problem]
            if not failed or not self.listed:
                break
            self._drop({(each.looping or [self.listed[-1].name])[-1] for each in failed})
        fired = {label for each in self.after for label in each.fired}
        self._drop({each.name for each in self.listed} - fired)

    def vet(self) -> None:
        """The file as it will be written must satisfy `check` and `lint`, and no finding may loop
        with the existing rules on another shader.
        """
        if not self.listed:
            return
        with TemporaryDirectory() as folder, self._progress("linting") as resources:
            path = Path(folder, "found.rw")
            path.write_text(rules_text(self.listed), encoding="utf-8")
            found = lint([path], settings=self._settings, resources=resources)
        rank = {each.name: index for index, each in enumerate(self.listed)}
        groups = [*(each.rules for each in found), *self._existing.loops(self._added())]
        names = ([rule.name for rule in rules if rule.name in rank] for rules in groups)
        self._check()
        self._drop({max(each, key=rank.__getitem__) for each in names if each})

    def _check(self) -> None:
        rules = rule_sources.load_text(rules_text(self.listed)).rules
        claims = list(zip(self.listed, rules, strict=True))
        for finding, rule in claims[: len(claims) * self.listed[0].language.is_native]:
            written = dialect_of(finding.language.layer).write_rule(rule)
            assert written
            claims.append((finding, written[1]))
        with self._progress("checking") as resources:
            verdicts = check_rules([rule for _, rule in claims], self._settings, resources)
        pairs = zip(claims, verdicts, strict=True)
        self._drop({finding.name for (finding, _), v in pairs if v.status != "proved"})

    def weigh(self) -> None:
        """Leaves those that save something, best first. The order can change what each saves."""
        for reorderings in count():
            self._survey()
            while useless := self._leave_out_each():
                self._drop(useless)
                self._survey()
            best_first = sorted(self.listed, key=lambda each: (-each.cost, -each.count))
            if best_first == self.listed or reorderings == _REORDERINGS:
                break
            self.listed = best_first
            now = self._run("measuring", [Trip(source) for source in self._sources])
            runs = zip(self._sources, self.after, now, strict=True)
            changed = {source for source, old, new in runs if old != new}
            self._measures = {t: m for t, m in self._measures.items() if t.source not in changed}
        self.is_weighed = True
        self._rename()

    def salvage(self) -> None:
        """After an interruption: each rule once, the likeliest first, and no stale figures."""
        if not self.is_weighed:
            first = {each.text: each for each in reversed(self.listed)}
            self.listed = sorted(first.values(), key=lambda each: -each.estimate)
            self._forget_figures()
            self._rename()

    def _rename(self) -> None:
        """Those that were dropped leave no gaps in the numbers."""
        taken = {rule.name for rule in self._existing.rules}
        for each in self.listed:
            each.name = _name(each.draft, taken)

    def _forget_figures(self) -> None:
        for each in self.listed:
            each.count = each.cost = each.fusions = each.shaders = each.firings = 0
            each.place, each.files = None, ()

    def _leave_out_each(self) -> set[str]:
        """Measures what each saves. Of two that stand in for each other, only one is useless."""
        runs = list(zip(self._sources, self.after, strict=True))
        pairs = [(Trip(source, without=name), full) for source, full in runs for name in full.fired]
        measures = self._measure("weighing", [trip for trip, _ in pairs])
        by_name = {each.name: each for each in self.listed}
        rivals: dict[str, set[str]] = defaultdict(set)
        self._forget_figures()
        for ((source, _, name, _), full), without in zip(pairs, measures, strict=True):
            finding, (firings, line) = by_name[name], full.fired[name]
            finding.firings += firings
            finding.files += (source.name,)
            if without.problem:
                continue
            gains = [a - b for a, b in zip(without.costs, full.costs, strict=True)]
            finding.count += sum(without.counts) - sum(full.counts)
            finding.cost += sum(gains)
            finding.fusions += sum(full.fusions) - sum(without.fusions)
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


def _name(draft: Draft, taken: set[str]) -> str:
    """After its opcodes. It is added to `taken`."""
    old = "_".join([*dict.fromkeys(node.op for node in reversed(calls(draft.pattern)))][:3])
    stem = f"{old}_to_{new[-1].op}" if (new := built(draft)) else f"{old}_away"
    names = (stem.replace(".", "_") + f"_{number}" * (number > 1) for number in count(1))
    taken.add(name := next(name for name in names if name not in taken))
    return name
