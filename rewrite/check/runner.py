"""Prove a list of rules, on every core and through the cache."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Failure, Resources, Task
from rewrite.errors import error
from rewrite.lang.rules import Rule, RuleSet
from rewrite.prove.verdict import Counterexample, ErrorBound, Settings, Shown, Verdict


class NotProved(Exception):
    """Rules that `require_proved` refuses, each with its verdict."""

    def __init__(self, findings: list[tuple[Rule, Verdict]]) -> None:
        super().__init__(findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(f"{r.span}: {r.label} is {v.status}" for r, v in self.findings)


def check_rules(
    rules: RuleSet | Iterable[Rule],
    settings: Settings | None = None,
    resources: Resources | None = None,
) -> list[Verdict]:
    """One verdict for each rule, in order."""
    listed = list(rules.rules if isinstance(rules, RuleSet) else rules)
    if not all(isinstance(rule, Rule) for rule in listed):
        raise error("`check_rules` takes rules", hint="get them from `load` or `load_text`")
    if not isinstance(settings, Settings | None):
        raise error("`settings` must be a `Settings`")
    return run_task(Prove(settings or Settings()), listed, resources or Resources())


def require_proved(
    rules: Sequence[Rule], settings: Settings | None = None, resources: Resources | None = None
) -> list[Rule]:
    """The rules, limited to the float modes that they were proved in. Raises `NotProved`."""
    from rewrite.spec.modes import restrict

    settings = settings or Settings()
    verdicts = check_rules(rules, settings, resources)
    findings = [(r, v) for r, v in zip(rules, verdicts, strict=True) if v.status != "proved"]
    if findings:
        raise NotProved(findings)
    return [restrict(rule, settings.modes) for rule in rules]


def need_bitwuzla() -> None:
    if not find_spec("bitwuzla"):
        raise error("Bitwuzla is not installed", hint="install the `bitwuzla` extra")


class Prove(Task[Rule, Verdict]):
    section = "verdicts"

    def __init__(self, settings: Settings) -> None:
        if settings.bitwuzla:
            need_bitwuzla()
        # Part of the key, so that installing llvmlite gives cached time-outs another try.
        self.settings = replace(settings, llvm=settings.llvm and bool(find_spec("llvmlite")))
        # The prover keeps to its own budget. This only catches a solver that ignores it.
        self.patience = 3 * settings.timeout + 5

    def preload(self) -> None:
        import_module("rewrite.prove.prover")

    def run(self, item: Rule, tick: Callable[[], None]) -> Verdict:
        from rewrite.prove.prover import prove

        return prove(item, self.settings, tick)

    def key(self, item: Rule) -> str:
        from rewrite.prove.fingerprint import fingerprint

        return fingerprint(item, self.settings)

    def decode(self, stored: dict[str, Any]) -> Verdict:
        fields = with_tuples(stored)
        if fields["counterexample"]:
            example = with_tuples(fields["counterexample"])
            for name in ("inputs", "steps"):
                example[name] = tuple(Shown(**shown) for shown in example[name])
            for name in ("pattern", "replacement"):
                example[name] = Shown(**example[name])
            fields["counterexample"] = Counterexample(**example)
        fields["error"] = fields["error"] and decode_error(fields["error"])
        return Verdict(**fields)

    def failed(self, failure: Failure) -> Verdict:
        return Verdict("unknown", reason=failure.reason, gave_up=True)


def decode_error(stored: dict[str, Any]) -> ErrorBound:
    return ErrorBound(**{**stored, "inputs": tuple(Shown(**each) for each in stored["inputs"])})


def with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return {name: frozen(value) for name, value in fields.items()}
