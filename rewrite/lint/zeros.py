"""Rules of Mesa's tables that lose a signed zero through a licence that they invent.

Mesa gives a new instruction `nsz` unless a matched one preserves signed zeros. The matchers made
from rule files withhold it where that matters, so only a table's rules are reported.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from rewrite.core.dialect import dialect_of
from rewrite.core.display import reading_of, value_text, variable_readings
from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph, ordered
from rewrite.core.lower import Lanes, NoMeaning
from rewrite.lang.rules import Form, Rule
from rewrite.lang.terms import Call, instructions
from rewrite.lint.findings import Finding
from rewrite.lint.overflow import instances_with
from rewrite.prove.witnesses import Witnesses
from rewrite.solve import samples
from rewrite.solve.samples import Point
from rewrite.solve.simplify import NormalGraph
from rewrite.spec.claim import Claim
from rewrite.spec.instances import TooManyCases

_SAMPLES = 2048
_POINTS_TRIED = 8


def lost_zeros(rules: Sequence[Rule]) -> Iterator[Finding]:
    for rule in (rule for rule in rules if rule.from_table):
        try:
            yield from islice(filter(None, (_check(rule, form) for form in rule.forms)), 1)
        except (NoMeaning, TooManyCases):
            continue


def _check(rule: Rule, form: Form) -> Finding | None:
    builds = form.fires and not form.defect
    withheld = dialect_of(form.layer).withheld(form).flags if builds else {}
    heirs = [c for c in instructions(form.replacement) if "preserve_sz" in withheld.get(c, ())]
    for plain in instances_with(form, "nsz") if heirs else ():
        if plain.licensed("inexact"):  # It disregards the sign of zero already.
            continue
        graph, granted = Graph(), plain.case.granted | {(call, "nsz") for call in heirs}
        claim = Claim(graph, replace(plain, case=replace(plain.case, granted=granted)))
        free, strict = (Witnesses(NormalGraph(), each) for each in (claim, Claim(graph, plain)))
        # Where the rule is wrong or undefined as it is written, the licence is not to blame.
        otherwise = graph.any(strict.plain_goal, *strict.claim.new.undefined.values())
        goal = graph.all(free.plain_goal, graph.negate(otherwise))
        if goal.op == "const" or claim.opaque or not free.complete:
            continue
        shown = [*claim.variables.values(), claim.pattern, claim.replacement]
        nodes = ordered([*(lane.node for lanes in shown for lane in lanes), goal])
        points = samples.points_where(ordered([goal]), samples.columns(nodes, _SAMPLES))
        if point := next(filter(free.rules_out, islice(points, _POINTS_TRIED)), None):
            message = f"`{rule.label}` can lose a signed zero, through an `nsz` that it invents"
            notes = (*_example(claim, point), _advice(heirs))
            return Finding("zero", message, rule.span, (rule,), notes)
    return None


def _example(claim: Claim, point: Point) -> Iterator[str]:
    form = claim.form
    readings = variable_readings(form.pattern, form.replacement)

    def text(lanes: Lanes, base: str) -> str:
        nodes = [lane.node for lane in lanes]
        values = run_scalar(nodes, point)
        return value_text([values[node] for node in nodes], nodes[0].bits, base)

    named = claim.variables.items()
    inputs = [f"{name} = {text(lanes, readings.get(name, 'uint'))}" for name, lanes in named]
    yield from [f"with {', '.join(inputs)}"] if inputs else ()
    base = reading_of(form.replacement, readings)
    old, new = text(claim.pattern, base), text(claim.replacement, base)
    yield f"the pattern is {old}, but the replacement may be {new}"


def _advice(heirs: list[Call]) -> str:
    names = " and ".join(dict.fromkeys(f"`{call.op.name}`" for call in heirs))
    return f"put `(preserve_sz)` on the new {names}"
