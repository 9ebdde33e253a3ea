"""A second opinion on a proof: Bitwuzla decides each goal as `spec` wrote it.

Nothing is simplified, and no lemma or tactic is used. The first prover only supplies its choices
for the pattern's freedoms, which `spec` checks.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Node, ordered
from rewrite.core.primitives import APPROXIMATE
from rewrite.lang.rules import Rule
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Audit, Settings
from rewrite.solve import exact, smt, solvers
from rewrite.solve.search import model_point
from rewrite.spec.instances import Instance

_UNROUNDED = "it leaves out roundings, and Bitwuzla has no real numbers"
_LEMMA = "it rests on a lemma about an approximate opcode"
_NO_REPLAY = "Bitwuzla found a counterexample that does not replay; please report this"


class Goal(NamedTuple):
    instance: Instance
    violation: Node

    @property
    def situation(self) -> str:
        sizes = sorted({*self.instance.sizing} - {1}) or [1]
        return f"{' and '.join(map(str, sizes))} bits, {self.instance.mode}"


def plain_goals(rule: Rule, settings: Settings, tick: Callable[[], None]) -> tuple[str, list[Goal]]:
    """The rule's status, and the goals that it rests on."""
    found: dict[Node, Goal] = {}

    def keep(instance: Instance, violation: Node) -> None:
        found.setdefault(violation, Goal(instance, violation))

    return prove(rule, settings, tick, keep).status, list(found.values())


def audit(rule: Rule, settings: Settings, tick: Callable[[], None]) -> Audit:
    if rule.decl.accuracy:
        return Audit("unconfirmed", "no solver decides an error bound")
    status, goals = plain_goals(rule, settings, tick)
    if status != "proved":
        return Audit("unconfirmed", f"it is {status} on a second run")
    doubt, seconds = "", settings.timeout
    for goal in goals:
        tick()
        if exact.leaves_out_rounding(goal.violation):
            doubt = doubt or _UNROUNDED
            continue
        nodes = ordered([goal.violation])
        query = smt.plain_query(nodes)
        answer = solvers.ask_bitwuzla(query, seconds)
        if answer.status == "unknown":
            # The rule can no longer be confirmed, so the rest only get a look for a contradiction.
            doubt, seconds = doubt or f"out of time at {goal.situation}", settings.timeout / 100
        elif answer.status == "sat":
            point = model_point(query, answer)
            if run_scalar([goal.violation], point)[goal.violation]:
                inputs = (f"{name.removesuffix('.0')} = {x:#x}" for name, x in point.items())
                return Audit("contradicted", f"wrong at {goal.situation}: {', '.join(inputs)}")
            doubt = doubt or (_LEMMA if any(n.op in APPROXIMATE for n in nodes) else _NO_REPLAY)
    return Audit("unconfirmed" if doubt else "confirmed", doubt)


def smt_scripts(rule: Rule, settings: Settings, tick: Callable[[], None]) -> list[str]:
    """A complete SMT-LIB script for each bit-exact goal. `unsat` means that the instance holds."""
    scripts = []
    for goal in plain_goals(rule, settings, tick)[1]:
        tick()
        if not exact.leaves_out_rounding(goal.violation):
            query = smt.plain_query(ordered([goal.violation]))
            legend = (f"; {name} is {node.detail!a}" for name, node in query.inputs.items())
            lines = [f"; {goal.situation}", *legend, f"(set-logic {query.logic})"]
            scripts.append("\n".join([*lines, query.text, "(check-sat)", ""]))
    return scripts
