"""For refuted rules, the earlier rules that may fire first, and the search past them as a job."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Failure, Resources, Task
from rewrite.check.runner import Prove, with_tuples
from rewrite.check.site import Reach, Site
from rewrite.lang import guards as g
from rewrite.lang.rules import Form, Rule
from rewrite.lang.terms import Call, Op, walk
from rewrite.lint.rivals import comes_first
from rewrite.lint.subsume import embeddings
from rewrite.prove.verdict import Settings, Verdict

_MOST_SECONDS = 1.0  # for each instance; the rule is refuted however the search ends


class Job(NamedTuple):
    rule: Rule
    verdict: Verdict
    earlier: tuple[Rule, ...]


@dataclass(frozen=True)
class Outcome:
    reach: Reach
    taken_by: int | None = None  # in `Job.earlier`, since a cached outcome outlives a rule's place


def reaches(
    findings: Sequence[tuple[Rule, Verdict]],
    rules: Sequence[Rule],
    settings: Settings,
    resources: Resources,
    need_sites: bool = False,
) -> list[Reach]:
    """One for each refuted rule. `rules` are all that were loaded, in matching order.

    Without `need_sites`, a rule that nothing comes before costs no search, and gets no site.
    """
    earlier = _earlier_rules({rule for rule, _ in findings}, rules)
    jobs = [Job(rule, verdict, earlier[rule]) for rule, verdict in findings]
    jobs = [job for job in jobs if job.earlier or need_sites]
    found = {
        job.rule: replace(reach, taken_by=None if index is None else job.earlier[index])
        for job, outcome in zip(jobs, run_task(_Search(settings), jobs, resources), strict=True)
        for reach, index in [(outcome.reach, outcome.taken_by)]
    }
    return [found.get(rule, Reach("reached")) for rule, _ in findings]


def _earlier_rules(wanted: set[Rule], rules: Sequence[Rule]) -> dict[Rule, tuple[Rule, ...]]:
    @cache
    def opcodes(form: Form) -> frozenset[Op]:
        return frozenset(term.op for term in walk(form.pattern) if isinstance(term, Call))

    def may_match(rival: Rule, form: Form) -> bool:
        fitting = (each for each in comes_first(rival, form) if opcodes(each) <= opcodes(form))
        return any(next(embeddings(each.pattern, form.pattern), None) for each in fitting)

    by_root: dict[tuple[str, Op], dict[Rule, int]] = defaultdict(dict)
    found = {}
    for position, rule in enumerate(rules):
        if rule in wanted:
            rivals = {
                rival: place
                for form in rule.forms
                for rival, place in by_root[rule.pass_name, form.pattern.op].items()
                if may_match(rival, form)
            }
            found[rule] = tuple(sorted(rivals, key=rivals.__getitem__))
        for form in rule.forms:
            by_root[rule.pass_name, form.pattern.op][rule] = position
    return found


class _Search(Task[Job, Outcome]):
    section = "reach"

    def __init__(self, settings: Settings) -> None:
        self.proving = Prove(replace(settings, timeout=min(settings.timeout, _MOST_SECONDS)))
        self.patience = self.proving.patience

    def preload(self) -> None:
        import_module("rewrite.lint.reaching")

    def run(self, item: Job, tick: Callable[[], None]) -> Outcome:
        from rewrite.lint.reaching import search

        return Outcome(*search(*item, self.proving.settings, tick))

    def key(self, item: Job) -> str:
        rules = (item.rule, *item.earlier)
        atoms = (atom for rule in rules for form in rule.forms for atom in g.atoms(form.guard))
        options = [atom.option.condition for atom in atoms if isinstance(atom, g.OptionIs)]
        fires = [form.fires or rule.from_table for rule in rules for form in rule.forms]
        return repr((_version(), *map(self.proving.key, rules), options, fires, item.verdict))

    def decode(self, stored: dict[str, Any]) -> Outcome:
        status, site, verdict, _ = stored["reach"].values()
        site = site and Site(**with_tuples(site))
        reach = Reach(status, site, verdict and self.proving.decode(verdict))
        return Outcome(reach, stored["taken_by"])

    def failed(self, failure: Failure) -> Outcome:
        return Outcome(Reach("unknown"))


@cache
def _version() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
