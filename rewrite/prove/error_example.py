"""An input with a large error, as a counterexample that people can read."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from decimal import Context
from fractions import Fraction

from rewrite.accuracy import exact
from rewrite.accuracy.exact import Evaluation, Outcome, Sample, Undecided, outcome_at
from rewrite.accuracy.search import Search
from rewrite.core.display import hex_text, reading_of, value_text, variable_readings
from rewrite.core.graph import Node, ordered
from rewrite.core.lower import READING, reading_name
from rewrite.lang.literals import encode
from rewrite.lang.show import in_order, term_text
from rewrite.lang.terms import instructions
from rewrite.prove.verdict import Counterexample, Shown
from rewrite.solve.samples import PLAIN_FLOATS
from rewrite.spec.accuracy import BoundClaim, Goal
from rewrite.spec.tolerance import APPROXIMATION, Tolerance, distance, ulp

_LONGEST_LABEL = 60
_ROUND_NUMBERS = (*PLAIN_FLOATS, -100.0, 1000.0, -1000.0)


def simplest(search: Search, worst: Outcome) -> Outcome:
    """As bad an outcome, with round inputs and correct roundings wherever those will do."""
    problem = search.problem
    changes: list[tuple[dict[str, int], dict[Node, float]]] = [
        ({str(node.detail): 0}, {}) for node in problem.choices
    ]
    changes += [({}, {node: 0.0}) for node in worst.sample.leanings]
    for node in (node for node in problem.variables if node in problem.floats):
        changes += [({str(node.detail): encode(x, node.bits)}, {}) for x in _ROUND_NUMBERS[::-1]]
    for inputs, leanings in changes:
        sample = Sample({**worst.sample.inputs, **inputs}, {**worst.sample.leanings, **leanings})
        if (other := outcome_at(problem.written, sample)) and other.least >= worst.least:
            worst = other
    return worst


def inputs(claim: BoundClaim, sample: Sample) -> tuple[Shown, ...]:
    bases, values = (
        variable_readings(claim.form.pattern, claim.form.replacement),
        Evaluation(sample),
    )
    return tuple(
        _shown(name, [lane.node for lane in lanes], bases.get(name, "uint"), values)
        for name, lanes in claim.variables.items()
    )


def counterexample(
    claim: BoundClaim, goal: Goal, worst: Outcome, form_index: int
) -> Counterexample:
    form, instance, values = claim.form, claim.instance, Evaluation(worst.sample)
    bases, steps = variable_readings(form.pattern, form.replacement), []
    for call, lanes in claim.new.values.items():
        label = term_text(call)
        label = label if len(label) <= _LONGEST_LABEL else f"{call.op.name}(...)"
        with suppress(Undecided):
            nodes = [lane.node for lane in lanes]
            steps += [_shown(label, nodes, reading_of(call, bases), values)] * (
                call is not form.replacement
            )
    real = exact.ends(values(goal.tolerance.exact))[0]
    return Counterexample(
        form.layer,
        goal.result.bits,
        str(instance.mode),
        inputs(claim, worst.sample),
        tuple(steps),
        Shown(term_text(form.pattern), f"{_decimal(real, goal.result.bits)}, unrounded", ""),
        _shown(term_text(form.replacement), [goal.result], "float", values),
        tuple(
            (index, name)
            for index, call in enumerate(instructions(form.pattern))
            for name in in_order(call.op, instance.modifiers(call))
        ),
        tuple(_notes(claim, goal, Evaluation(worst.sample))),
        form_index,
    )


def left_out(claim: BoundClaim, goal: Goal, sample: Sample) -> str:
    at = ", ".join(f"{each.label} = {each.text}" for each in inputs(claim, sample))
    sides = goal.tolerance.exact, goal.result
    before, after = (_shown("", [node], "float", Evaluation(sample)).text for node in sides)
    return (
        f"nothing is proved at {at}, where a step has no real value;"
        f" the pattern gives {before} and the replacement {after}"
    )


def _shown(label: str, nodes: list[Node], base: str, values: Evaluation) -> Shown:
    bits = nodes[0].bits
    lanes = [encode(float(values(n)), bits) if n.is_float else values(n) for n in nodes]
    return Shown(label, value_text(lanes, bits, base), hex_text(lanes, bits), bits)


def _decimal(value: Fraction, bits: int) -> str:
    return f"{Context({16: 7, 32: 11, 64: 20}[bits]).divide(value.numerator, value.denominator):g}"


def _notes(claim: BoundClaim, goal: Goal, values: Evaluation) -> Iterator[str]:
    bits, real = goal.result.bits, exact.ends(values(goal.tolerance.exact))[0]
    off = distance(float(values(goal.result)), real, bits, goal.flushes)
    assert claim.form.accuracy
    stated = claim.form.accuracy.text.partition(" where ")[0]
    lane = f" in lane {claim.results.index(goal.result)}" * (len(claim.results) > 1)
    if off < math.inf:
        ulps, size = (_decimal(Fraction(x), 16) for x in (off / ulp(real, bits), off))
        yield f"the error{lane} is {ulps} ulp, or {size} abs, which is not {stated}"
    for node in ordered([goal.result]):
        if node.op == APPROXIMATION and values.has(node) and values(node.args[2]):
            yield from _approximation(node, values)
        elif node.op == "input" and str(node.detail).startswith(READING) and values(node):
            yield f"if `{reading_name(str(node.detail))}` is true of the hardware"
    if any(values(value) for value in claim.new.undefined.values()):
        yield "a step of the replacement is undefined here, so it may give any value"


def _approximation(node: Node, values: Evaluation) -> Iterator[str]:
    name, limit = str(node.detail).split()[0], Tolerance.of(node)
    real, given = exact.ends(values(limit.exact))[0], _shown("", [node], "float", values).text
    off = distance(float(values(node)), real, node.bits, False)
    if off > ulp(real, node.bits) / 2:
        why = "as its limit allows" if values(limit.applies) else "having no limit there"
        name = "` inside `".join(name.split("/")[::-1])
        yield f"if `{name}` gives {given} for {_decimal(real, node.bits)}, {why}"
