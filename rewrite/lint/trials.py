"""Short tries at proving rules, whose outcomes do not depend on the machine or its load."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Resources
from rewrite.check.runner import Prove
from rewrite.lang import guards as g
from rewrite.lang.rules import Rule
from rewrite.prove.verdict import Settings, Verdict
from rewrite.solve import clock

# Of counted work, for each instance. A condition that is needed is nearly always shown to be so
# by sampling, with no solver.
_SECONDS = 0.25


def proved(rules: Sequence[Rule], settings: Settings, resources: Resources) -> set[Rule]:
    """Of the user's settings only the modes count: the other tools are limited by time."""
    verdicts = run_task(Trial(Settings(settings.modes, _SECONDS, llvm=False)), rules, resources)
    return {rule for rule, verdict in zip(rules, verdicts, strict=True) if is_clean(verdict)}


def is_clean(verdict: Verdict) -> bool:
    """Over the reals a NaN or a signed zero is only a warning. What avoids one is needed."""
    return verdict.basis == "bits" or (verdict.basis == "reals" and not verdict.warnings)


class _GaveUp(Exception):
    pass


class Trial(Prove):
    section = "trials"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.patience = 30

    def run(self, item: Rule, tick: Callable[[], None]) -> Verdict:
        from rewrite.prove.prover import prove

        last = 0.0

        def watch() -> None:
            """After an instance that it gave up on, the prover would only look for a refutation."""
            nonlocal last
            last, before = clock.now(), last
            if last - before > self.settings.timeout:
                raise _GaveUp
            tick()

        with clock.counting(), suppress(_GaveUp):
            return prove(item, replace(self.settings, explain=_may_be_over_reals(item)), watch)
        return Verdict("unknown", gave_up=True)

    def key(self, item: Rule) -> str:
        return f"{super().key(item)} {_may_be_over_reals(item)}"


def _may_be_over_reals(rule: Rule) -> bool:
    """Explaining is slow, and only such a proof has warnings that matter here."""
    atoms = (atom for form in rule.forms for atom in g.atoms(form.guard))
    is_inexact = any(isinstance(atom, g.Flag) and atom.name == "inexact" for atom in atoms)
    return is_inexact or rule.decl.approximate
