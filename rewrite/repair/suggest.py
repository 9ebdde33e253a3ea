"""Repairs for many rules, in the worker pool and through the cache."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any

from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Failure, Resources, Task
from rewrite.check.runner import Prove, check_rules
from rewrite.errors import InputError
from rewrite.lang.rules import Rule, Scope
from rewrite.prove.verdict import Counterexample, Settings, Verdict
from rewrite.repair.repair import Repair
from rewrite.repair.reviser import LanguageReviser, Reviser

_NO_REPAIR = Repair("", "")
_Job = tuple[Reviser, Counterexample]


def suggest_repairs(
    findings: Sequence[tuple[Rule, Verdict]],
    scopes: Mapping[str, Scope],
    settings: Settings,
    resources: Resources,
) -> dict[Rule, Repair]:
    """A repair for each refuted rule that has one, in the rule language."""
    revisable = [(LanguageReviser(rule, scopes[rule.span.file]), v) for rule, v in findings]
    return search_repairs(revisable, settings, resources)


def search_repairs(
    findings: Sequence[tuple[Reviser, Verdict]], settings: Settings, resources: Resources
) -> dict[Rule, Repair]:
    jobs = [(reviser, v.counterexample) for reviser, v in findings if v.counterexample]
    repairs = run_task(_Search(settings), jobs, resources)

    # What the user will write is checked like any other rule. A cached repair may be older than
    # an opcode that it uses.
    found = {
        reviser.rule: (repair, repaired)
        for (reviser, _), repair in zip(jobs, repairs, strict=True)
        if (repaired := _read(repair, reviser))
    }
    verdicts = check_rules([repaired for _, repaired in found.values()], settings, resources)
    pairs = zip(found, verdicts, strict=True)
    return {rule: found[rule][0] for rule, verdict in pairs if verdict.status == "proved"}


def _read(repair: Repair, reviser: Reviser) -> Rule | None:
    try:
        return reviser.read(repair) if repair.rule else None
    except InputError:
        return None


class _Search(Task[_Job, Repair]):
    section = "repairs"

    def __init__(self, settings: Settings) -> None:
        self.proving = Prove(settings)
        self.patience = self.proving.patience

    def preload(self) -> None:
        import_module("rewrite.repair.search")

    def run(self, item: _Job, tick: Callable[[], None]) -> Repair:
        from rewrite.repair.search import find_repair

        return find_repair(*item, self.proving.settings, tick) or _NO_REPAIR

    def key(self, item: _Job) -> str:
        reviser = item[0]
        return f"{_version()} {self.proving.key(reviser.rule)} {reviser.key()}"

    def decode(self, stored: dict[str, Any]) -> Repair:
        return Repair(**stored)

    def failed(self, failure: Failure) -> Repair:
        return _NO_REPAIR


@cache
def _version() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
