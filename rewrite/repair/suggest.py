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
from rewrite.lang import syntax as s
from rewrite.lang.elaborate import revise
from rewrite.lang.parser import parse
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Rule, Scope
from rewrite.prove.verdict import Counterexample, Settings, Verdict
from rewrite.repair.repair import Repair

_NO_REPAIR = Repair("", "")
_Job = tuple[Rule, Counterexample, Scope]


def suggest_repairs(
    findings: Sequence[tuple[Rule, Verdict]],
    scopes: Mapping[str, Scope],
    settings: Settings,
    resources: Resources,
) -> dict[Rule, Repair]:
    """A repair for each refuted rule that has one."""
    jobs = [(r, v.counterexample, scopes[r.span.file]) for r, v in findings if v.counterexample]
    repairs = run_task(_Search(settings), jobs, resources)

    # The text that the user will paste is checked like any other rule. A cached repair may be
    # older than an opcode that it uses.
    found = {
        rule: (repair, repaired)
        for (rule, _, scope), repair in zip(jobs, repairs, strict=True)
        if (repaired := _read(repair, rule, scope))
    }
    verdicts = check_rules([repaired for _, repaired in found.values()], settings, resources)
    pairs = zip(found, verdicts, strict=True)
    return {rule: found[rule][0] for rule, verdict in pairs if verdict.status == "proved"}


def _read(repair: Repair, rule: Rule, scope: Scope) -> Rule | None:
    match parse(repair.rule, rule.span.file) if repair.rule else None:
        case ([s.RuleDecl() as decl], []):
            try:
                return revise(rule, decl, scope)
            except InputError:
                pass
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
        from rewrite.prove.fingerprint import op_fingerprint
        from rewrite.repair.candidates import helpers

        rule, _, scope = item
        usable = [op_fingerprint(op) for form in rule.forms for op in helpers(scope, form.ir)]
        return f"{_version()} {self.proving.key(rule)} {statement_text(rule.decl)} {usable}"

    def decode(self, stored: dict[str, Any]) -> Repair:
        return Repair(**stored)

    def failed(self, failure: Failure) -> Repair:
        return _NO_REPAIR


@cache
def _version() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
