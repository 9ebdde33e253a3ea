"""`--audit` and `--emit-smt`, on every core."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Failure, Outcome, Resources, Task
from rewrite.check.runner import Prove
from rewrite.errors import error
from rewrite.lang.rules import Rule
from rewrite.prove import audit
from rewrite.prove.verdict import Audit, Settings

_LONGEST_STEM = 120


def audit_rules(rules: Sequence[Rule], settings: Settings, resources: Resources) -> list[Audit]:
    return run_task(_Audit(settings), rules, resources)


def smt_files(
    rules: Sequence[Rule], settings: Settings, resources: Resources, folder: Path
) -> dict[Path, str]:
    """The text of each query, by the file that it belongs in."""
    outcomes = run_task(_Scripts(settings), rules, replace(resources, cache=False))
    files, counts = {}, Counter[str]()
    for rule, scripts in zip(rules, outcomes, strict=True):
        if isinstance(scripts, Failure):
            raise error(f"cannot write the queries of {rule.label}: {scripts.reason}", rule.span)
        words = (Path(rule.span.file).stem, str(rule.span.line), rule.name)
        stem = re.sub(r"\W", "_", "_".join(filter(None, words)))[-_LONGEST_STEM:]
        for script in scripts:
            counts[stem.casefold()] += 1
            name = f"{stem}.{counts[stem.casefold()]}.smt2"
            files[folder / name] = f"; {ascii(rule.label)[1:-1]}\n{script}"
    return files


class _AfterProof(Task[Rule, Outcome]):
    """It proves the rule again to get its goals, which are too large to cache."""

    def __init__(self, settings: Settings) -> None:
        self.prove = Prove(replace(settings, explain=False))
        self.patience = self.prove.patience

    def key(self, item: Rule) -> str:
        return self.prove.key(item)


class _Audit(_AfterProof[Audit]):
    section = "audits"

    def key(self, item: Rule) -> str:
        return f"{super().key(item)}-{version('bitwuzla')}"

    def run(self, item: Rule, tick: Callable[[], None]) -> Audit:
        return audit.audit(item, self.prove.settings, tick)

    def decode(self, stored: dict[str, Any]) -> Audit:
        return Audit(**stored)

    def failed(self, failure: Failure) -> Audit:
        return Audit("unconfirmed", failure.reason)


class _Scripts(_AfterProof[list[str] | Failure]):
    def run(self, item: Rule, tick: Callable[[], None]) -> list[str]:
        return audit.smt_scripts(item, self.prove.settings, tick)

    def failed(self, failure: Failure) -> Failure:
        return failure
