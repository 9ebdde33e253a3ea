"""The prover beside plain solvers, rule by rule, in CPU seconds. None pays for reading the rules.

A plain solver gets the same definitions and encoding with no simplifying, sampling or lemmas, as
one query for each instance. It has our time limit, and it stops at the first `sat` or time-out.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import z3

from rewrite.core.graph import Node, OpenNans, ordered
from rewrite.core.lower import NoMeaning
from rewrite.lang.rules import Rule
from rewrite.prove.prover import prove
from rewrite.prove.relaxations import contractions
from rewrite.prove.verdict import Settings
from rewrite.solve import smt, solvers
from rewrite.solve.exact import leaves_out_rounding
from rewrite.solve.smt_reals import RealEncoder
from rewrite.spec import modes
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance, cases
from rewrite.spec.relaxations import OverReals, Relaxation

LIMIT = Settings().timeout

Decide = Callable[[Rule], bool]


class Attempt(NamedTuple):
    is_decided: bool
    seconds: float


def beside_plain_solvers(rules: Sequence[Rule], jobs: int) -> dict[str, dict[str, float]]:
    def attempts(decide: Decide) -> list[Attempt]:
        with ProcessPoolExecutor(jobs) as pool:
            return list(pool.map(partial(_attempt, decide), rules, chunksize=8))

    ours = attempts(_ours)
    figures = {"rewrite": {"rules": len(rules), **_totals(ours)}}
    for name, ask in (("z3", _z3), ("bitwuzla", _bitwuzla)):
        theirs = attempts(partial(_plainly, ask))
        pairs = list(zip(ours, theirs, strict=True))
        both = [pair for pair in pairs if all(each.is_decided for each in pair)]
        figures[name] = _totals(theirs) | {
            "ratio": _ratio(pairs),
            "where_both_decide": _ratio(both),
        }
        print(f"plain {name}: {figures[name]}", flush=True)
    return figures


def _attempt(decide: Decide, rule: Rule) -> Attempt:
    start = time.process_time()
    return Attempt(decide(rule), time.process_time() - start)


def _totals(attempts: Sequence[Attempt]) -> dict[str, float]:
    decided, seconds = map(sum, zip(*attempts, strict=True))
    return {"decided": decided, "seconds": round(seconds, 1)}


def _ratio(pairs: Sequence[tuple[Attempt, Attempt]]) -> float:
    return round(sum(theirs.seconds for _, theirs in pairs) / sum(we.seconds for we, _ in pairs), 1)


def _ours(rule: Rule) -> bool:
    return prove(rule).status != "unknown"


def _plainly(ask: Callable[[smt.Query], str], rule: Rule) -> bool:
    """Every `sat` counts as decided, though some rest on an approximation and would not replay."""
    try:
        answers = (ask(_query(goal)) for goal in _goals(rule))
        return not rule.problem and next((a for a in answers if a != "unsat"), "") != "unknown"
    except NoMeaning:
        return False


def _z3(query: smt.Query) -> str:
    solver = z3.Solver()
    solver.from_string(query.text)
    with solvers.interrupt_after(solver, LIMIT):
        return str(solver.check())


def _bitwuzla(query: smt.Query) -> str:
    """It has no real numbers, so z3 takes the queries that need them."""
    return _z3(query) if query.logic == "ALL" else solvers.ask_bitwuzla(query, LIMIT).status


def _query(goal: Node) -> smt.Query:
    if not leaves_out_rounding(goal):
        return smt.plain_query(ordered([goal]))
    encoder = RealEncoder()
    encoder.add(ordered([goal]))
    return encoder.query(goal)


def _goals(rule: Rule) -> Iterator[Node]:
    states = modes.checked_states(rule, None)
    for form in rule.forms:
        for sizing in form.sizings:
            for mode in modes.combinations(modes.tested(form, sizing), states):
                for case in cases(form, modes.in_mode(form.guard, sizing, mode)):
                    claim = Claim(OpenNans(), Instance(form, sizing, mode, case))
                    yield claim.violation(way=_loosest_reading(claim))


def _loosest_reading(claim: Claim) -> Relaxation:
    """The peer is given one reading of a licence: the one that leaves out the most roundings."""
    if claim.instance.licensed("inexact"):
        return OverReals()
    if not claim.instance.licensed("contract"):
        return None
    root = claim.form.pattern
    ways = [w for w in contractions(claim)[0] if all(call is not root for call, _ in w.omitted)]
    return max(ways, key=lambda way: len(way.omitted), default=None)
