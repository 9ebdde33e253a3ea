"""Replaying a counterexample with the evaluator, on the definitions as they are written."""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, instructions
from rewrite.ops.display import hex_text, reading_of, value_text, variable_readings
from rewrite.ops.evaluate import run_scalar
from rewrite.ops.graph import Node, ordered
from rewrite.ops.lower import GENERATION, READING, Lanes
from rewrite.ops.primitives import is_nan
from rewrite.prove.claim import Claim
from rewrite.prove.sides import FLAG_INPUT
from rewrite.prove.verdict import Counterexample, Shown
from rewrite.solve.samples import Point
from rewrite.solve.simplify import NAN_INPUT, OpenNans


def replay(claim: Claim, point: Point, form_index: int) -> Counterexample | None:
    """None unless the unsimplified rule gives the values that the simplified one did."""
    instance = claim.instance
    form = instance.form
    plain = Claim(OpenNans(), instance)
    lanes = [*plain.steps.values(), *plain.variables.values(), plain.pattern, plain.replacement]
    values = run_scalar([plain.admitted, *(n for each in lanes for v in each for n in v)], point)
    claimed = run_scalar([n for v in (*claim.pattern, *claim.replacement) for n in v], point)
    for ours, theirs in zip(
        (*plain.pattern, *plain.replacement), (*claim.pattern, *claim.replacement), strict=True
    ):
        a, b = values[ours.node], claimed[theirs.node]
        nans = (ours.node.is_float or theirs.node.is_float) and all(
            is_nan(x, ours.node.bits) for x in (a, b)
        )
        if values[ours.undefined] != claimed[theirs.undefined] or not (a == b or nans):
            return None
    if not values[plain.admitted]:
        return None

    bases = variable_readings(form.pattern, form.replacement)

    def shown(label: str, each: Lanes, base: str) -> Shown:
        bits = each[0].node.bits
        numbers = [None if values[v.undefined] else values[v.node] for v in each]
        return Shown(label, value_text(numbers, bits, base), hex_text(numbers, bits))

    def flags(call: Call) -> list[str]:
        return _modifier_names(*plain.side.modifiers(call))

    roots = (form.pattern, form.replacement)
    steps = [
        shown(term_text(call, flags), plain.steps[call], reading_of(call, bases))
        for call in plain.steps
        if call not in roots
    ]
    result_base = min((reading_of(t, bases) for t in roots), key=lambda base: base == "uint")
    calls = instructions(form.pattern)
    sizes = [instance.sizing[term.size] for term in (*form.pattern.args, form.pattern)]
    return Counterexample(
        form.layer,
        next((bits for bits in sizes if bits > 1), 1),
        str(instance.mode),
        tuple(shown(name, each, bases.get(name, "uint")) for name, each in plain.variables.items()),
        tuple(dict.fromkeys(steps)),
        shown(term_text(form.pattern, flags), plain.pattern, result_base),
        shown(term_text(form.replacement, flags), plain.replacement, result_base),
        tuple((i, name) for i, call in enumerate(calls) for name in flags(call)),
        _notes(ordered([claim.broken]), point, calls),
        form_index,
    )


def _modifier_names(clamp: bool, omod: float) -> list[str]:
    return [f"omod={omod}"] * (omod != 1.0) + ["clamp"] * clamp


def _notes(nodes: Sequence[Node], point: Point, calls: Sequence[Call]) -> tuple[str, ...]:
    notes = []
    for node in nodes:
        name = str(node.detail)
        value = point.get(name, 0)
        if node.op != "input":
            continue
        if name == GENERATION:
            notes.append(f"on gfx{value / 10:g}")
        elif name.startswith(READING) and value:
            notes.append(f"if `{name.removeprefix(READING)}` is true of the hardware")
        elif name.startswith(FLAG_INPUT) and value:
            place, flag, *_ = name.removeprefix(FLAG_INPUT).split()
            notes.append(f"if `{term_text(calls[int(place)])}` has `{flag}`, which it keeps")
        elif name.startswith(NAN_INPUT) and value:
            made = run_scalar([nan := OpenNans().nan_bits(node.bits)], point)[nan]
            notes.append(f"if the hardware's NaN is {hex_text([made], node.bits)}")
    return tuple(notes)
