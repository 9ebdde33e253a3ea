"""Replaying a counterexample with the evaluator, on the plain graph of the claim."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite.core.display import hex_text, reading_of, value_text, variable_readings
from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import NAN_INPUT, Node
from rewrite.core.lower import GENERATION, LANE, READING, Lanes, reading_name
from rewrite.lang.enumerators import enumerated_variables
from rewrite.lang.show import in_order, term_text
from rewrite.lang.terms import Call, Term, Var, instructions, walk
from rewrite.prove.verdict import Counterexample, Kind, Shown
from rewrite.prove.witnesses import Witnesses
from rewrite.solve.samples import Point
from rewrite.spec.claim import Claim
from rewrite.spec.lanes import INACTIVE, WAVE
from rewrite.spec.sides import Side


def replay(witnesses: Witnesses, point: Point, form_index: int) -> Counterexample | None:
    """None unless the point violates the claim as it is written, with nothing simplified."""
    claim, goal = witnesses.claim, witnesses.plain_goal
    if not run_scalar([goal], point)[goal]:
        return None
    instance, form = claim.instance, claim.form
    bases = variable_readings(form.pattern, form.replacement)
    tainted = tainted_replacement(claim)

    enumerations = enumerated_variables(form.pattern)

    def shown(label: str, lanes: Lanes, base: str, side: Side, term: Term) -> Shown:
        poison = side.effects.poison(term) if side.effects else []
        values = run_scalar([*(node for lane in lanes for node in lane.nodes), *poison], point)
        numbers = [None if values[v.undefined] else values[v.node] for v in lanes]
        bits, poisoned = lanes[0].node.bits, [values[bit] for bit in poison]
        names = term.op.result.enumeration if isinstance(term, Call) else enumerations.get(label)
        text = value_text(numbers, bits, base, poisoned, names)
        return Shown(label, text, text if names else hex_text(numbers, bits, poisoned), bits)

    def result(side: Side, term: Term, lanes: Lanes) -> Shown:
        label, stop = term_text(term, flags), _stop(side, point)
        return Shown(label, stop, "") if stop else shown(label, lanes, result_base, side, term)

    def flags(call: Call) -> list[str]:
        own = {name for each, name in instance.case.granted if each is call} | call.flags
        return in_order(call.op, instance.modifiers(call) | own.intersection(call.op.flags))

    def new_lanes(term: Term) -> Lanes:
        pairs = zip(claim.new.lanes(term), tainted.lanes(term), strict=True)
        return [value._replace(undefined=taint.undefined) for value, taint in pairs]

    roots = (form.pattern, form.replacement)
    inner = {call: new_lanes(call) for call in claim.new.values if call not in claim.old.values}
    steps = [
        shown(term_text(call, flags), lanes, reading_of(call, bases), side, call)
        for side, values in ((claim.old, claim.old.values), (claim.new, inner))
        for call, lanes in values.items()
        if call not in roots
    ]
    result_base = min((reading_of(t, bases) for t in roots), key=lambda base: base == "uint")
    uses = [term for term in walk(form.pattern) if isinstance(term, Var)]
    widest = {use.name: use for use in sorted(uses, key=lambda use: use.lanes)}
    calls = instructions(form.pattern)
    types = (*form.pattern.op.sources, form.pattern.op.result)
    pairs = zip((*form.pattern.args, form.pattern), types, strict=True)
    sizes = [instance.sizing[term.size] for term, type_ in pairs if not type_.enumeration]
    return Counterexample(
        form.layer,
        next((bits for bits in sizes if bits > 1), 1),
        str(instance.mode),
        tuple(
            shown(name, each, bases.get(name, "uint"), claim.old, widest[name])
            for name, each in claim.variables.items()
        ),
        tuple(dict.fromkeys(steps)),
        result(claim.old, form.pattern, claim.pattern),
        result(claim.new, form.replacement, new_lanes(form.replacement)),
        tuple(
            (i, name)
            for i, call in enumerate(calls)
            for name in in_order(call.op, instance.modifiers(call))
        ),
        tuple(dict.fromkeys(_notes(claim, witnesses.nodes, point))),
        form_index,
    )


def inputs_text(example: Counterexample) -> str:
    """For a warning, which has one line."""
    text = ", ".join(f"{each.label} = {each.text}" for each in example.inputs[:6])
    return text + ", ..." * (len(example.inputs) > 6)


def _stop(side: Side, point: Point) -> str:
    """Why the side gives no value at the point, if it does not."""
    stops = {"trap": side.effects.traps, "invalid": side.effects.invalid} if side.effects else {}
    values = run_scalar(stops.values(), point)
    return next((name for name, bit in stops.items() if values[bit]), "")


def effect_at(claim: Claim, point: Point) -> Kind | None:
    """What the sides differ in at a counterexample, if not in their bits."""
    old, new = claim.old.effects, claim.new.effects
    if not (old and new):
        return None
    stops = _stop(claim.old, point), _stop(claim.new, point)
    if any(stops):
        return "invalid" if stops[1] == "invalid" or stops[0] == stops[1] else "trap"
    pairs = [*zip(old.poison(claim.form.pattern), new.poison(claim.form.replacement), strict=True)]
    values = run_scalar((bit for pair in pairs for bit in pair), point)
    return "poison" if any(values[now] > values[was] for was, now in pairs) else None


def tainted_replacement(claim: Claim) -> Side:
    """The replacement, with all that is computed from an undefined value marked as undefined."""
    return Side(claim.graph, claim.instance, claim.variables, inherits=True)


def _notes(claim: Claim, nodes: Sequence[Node], point: Point) -> Iterator[str]:
    undefined = run_scalar(claim.old.undefined.values(), point)
    if any(undefined[node] for node in claim.old.undefined.values()):
        yield "an undefined value may be any value, but none makes the pattern agree"
    open_flags = claim.old.open_flags | claim.new.open_flags
    flags = {node.detail: each for node, each in open_flags.items()}
    for node in nodes:
        name = str(node.detail)
        value = point.get(name, 0)
        if node.op != "input":
            continue
        if name == GENERATION:
            yield f"on gfx{value / 10:g}"
        elif name == LANE:
            yield f"in lane {value % WAVE}"
        elif name == INACTIVE and value:
            yield f"if the other lanes of {value:#x} are inactive"
        elif name.startswith(READING) and value:
            yield f"if `{reading_name(name)}` is true of the hardware"
        elif name in flags and value:
            call, flag = flags[name]
            stays = ", which it keeps" * (call in claim.instance.retained)
            yield f"if `{term_text(call)}` has `{flag}`{stays}"
        elif name.startswith(NAN_INPUT) and value:
            nan = claim.graph.nan_bits(node.bits)
            yield f"if the hardware's NaN is {hex_text([run_scalar([nan], point)[nan]], node.bits)}"
