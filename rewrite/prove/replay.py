"""Replaying a counterexample with the evaluator, on the plain graph of the claim."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite.core.display import hex_text, reading_of, value_text, variable_readings
from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import NAN_INPUT, Node
from rewrite.core.lower import GENERATION, READING, Lanes
from rewrite.lang.show import in_order, term_text
from rewrite.lang.terms import Call, Term, instructions
from rewrite.prove.verdict import Counterexample, Shown
from rewrite.prove.witnesses import Witnesses
from rewrite.solve.samples import Point
from rewrite.spec.claim import Claim
from rewrite.spec.sides import Side


def replay(witnesses: Witnesses, point: Point, form_index: int) -> Counterexample | None:
    """None unless the point violates the claim as it is written, with nothing simplified."""
    claim, goal = witnesses.claim, witnesses.plain_goal
    if not run_scalar([goal], point)[goal]:
        return None
    instance, form = claim.instance, claim.form
    bases = variable_readings(form.pattern, form.replacement)
    tainted = tainted_replacement(claim)

    def shown(label: str, lanes: Lanes, base: str) -> Shown:
        values = run_scalar((node for lane in lanes for node in lane.nodes), point)
        numbers = [None if values[v.undefined] else values[v.node] for v in lanes]
        bits = lanes[0].node.bits
        return Shown(label, value_text(numbers, bits, base), hex_text(numbers, bits))

    def flags(call: Call) -> list[str]:
        return in_order(call.op, instance.modifiers(call))

    def new_lanes(term: Term) -> Lanes:
        pairs = zip(claim.new.lanes(term), tainted.lanes(term), strict=True)
        return [value._replace(undefined=taint.undefined) for value, taint in pairs]

    roots = (form.pattern, form.replacement)
    inner = {call: new_lanes(call) for call in claim.new.values if call not in claim.old.values}
    steps = [
        shown(term_text(call, flags), lanes, reading_of(call, bases))
        for call, lanes in (claim.old.values | inner).items()
        if call not in roots
    ]
    result_base = min((reading_of(t, bases) for t in roots), key=lambda base: base == "uint")
    calls = instructions(form.pattern)
    sizes = [instance.sizing[term.size] for term in (*form.pattern.args, form.pattern)]
    return Counterexample(
        form.layer,
        next((bits for bits in sizes if bits > 1), 1),
        str(instance.mode),
        tuple(shown(name, each, bases.get(name, "uint")) for name, each in claim.variables.items()),
        tuple(dict.fromkeys(steps)),
        shown(term_text(form.pattern, flags), claim.pattern, result_base),
        shown(term_text(form.replacement, flags), new_lanes(form.replacement), result_base),
        tuple((i, name) for i, call in enumerate(calls) for name in flags(call)),
        tuple(dict.fromkeys(_notes(claim, witnesses.nodes, point))),
        form_index,
    )


def tainted_replacement(claim: Claim) -> Side:
    """The replacement, with all that is computed from an undefined value marked as undefined."""
    return Side(claim.graph, claim.instance, claim.variables, inherits=True)


def _notes(claim: Claim, nodes: Sequence[Node], point: Point) -> Iterator[str]:
    undefined = run_scalar(claim.old.undefined.values(), point)
    if any(undefined[node] for node in claim.old.undefined.values()):
        yield "an undefined value may be any value, but none makes the pattern agree"
    flags = {node.detail: each for node, each in claim.new.open_flags.items()}
    for node in nodes:
        name = str(node.detail)
        value = point.get(name, 0)
        if node.op != "input":
            continue
        if name == GENERATION:
            yield f"on gfx{value / 10:g}"
        elif name.startswith(READING) and value:
            yield f"if `{name.removeprefix(READING)}` is true of the hardware"
        elif name in flags and value:
            call, flag = flags[name]
            yield f"if `{term_text(call)}` has `{flag}`, which it keeps"
        elif name.startswith(NAN_INPUT) and value:
            nan = claim.graph.nan_bits(node.bits)
            yield f"if the hardware's NaN is {hex_text([run_scalar([nan], point)[nan]], node.bits)}"
