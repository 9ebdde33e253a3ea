"""Replacements that create an infinity or a NaN which their inherited licences make undefined.

The prover judges a replacement as written. Mesa gives its instructions the `nnan` and `ninf` of
the matched ones, so an overflow that the pattern never had becomes undefined. Our matchers withhold
those licences there, which may cost later rewrites.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from rewrite.core import conditions
from rewrite.core.display import reading_of, value_text, variable_readings
from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph, Node, ordered
from rewrite.core.lower import Lowering, NoMeaning
from rewrite.core.modes import IEEE, Mode
from rewrite.core.primitives import FORMATS
from rewrite.lang import guards as g
from rewrite.lang.rules import MODES, Form, Rule
from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Literal, Op, Sizing, Term, Var, instructions, unswizzled, walk
from rewrite.lint.findings import Finding
from rewrite.solve import samples
from rewrite.solve.samples import Point
from rewrite.spec import guard
from rewrite.spec.instances import Instance, TooManyCases, cases
from rewrite.spec.modes import in_mode
from rewrite.spec.sides import USUAL, Side, variables_of

# Each licence, what it rules out, and the flag that withholds it from a new instruction.
_LICENCES = {"ninf": ("an infinity", "preserve_inf"), "nnan": ("a NaN", "preserve_nan")}
_SAMPLES = 2048
_SIZINGS = 2
_FINITE_AT_EVERY_SIZE = 65504
_EXAMPLES_COMPARED = 16


def overflows(rules: Sequence[Rule]) -> Iterator[Finding]:
    for rule in rules:
        forms = (form for form in rule.forms if form.ir.is_builtin)  # Elsewhere none is inherited.
        found = (_check(rule, form, licence) for form in forms for licence in _LICENCES)
        try:
            yield from islice(filter(None, found), 1)
        except (NoMeaning, TooManyCases):
            continue


def _check(rule: Rule, form: Form, licence: str) -> Finding | None:
    special, preserve = _LICENCES[licence]
    heirs = [c for c in instructions(form.replacement) if c.op.is_float and preserve not in c.flags]
    for plain in instances_with(form, licence) if heirs else ():
        if _stays_ordinary(form, plain.sizing, licence):
            continue
        graph = Graph()
        granted = plain.case.granted | {(call, licence) for call in heirs}
        instance = replace(plain, case=replace(plain.case, granted=granted))
        variables = variables_of(graph, instance)
        # What is computed from an undefined value counts as undefined here.
        side, uninherited = (
            Side(graph, each, variables, USUAL, inherits=True) for each in (instance, plain)
        )
        goal = _goal(side, uninherited, licence)
        if goal.op == "const" or side.opaque:
            continue
        points = list(islice(samples.sample(ordered([goal]), _SAMPLES), _EXAMPLES_COMPARED))
        if points:
            notes = min((_example(side, heirs, point) for point in points), key=_length)
            message = f"`{rule.label}` can create {special}, undefined by its inherited `{licence}`"
            advice = f"put `[{preserve}]` on the new instructions that meet it, or narrow the guard"
            return Finding("overflow", message, rule.span, (rule,), (*notes, advice))
    return None


def _stays_ordinary(form: Form, sizing: Sizing, licence: str) -> bool:
    """No new instruction can meet such a value, as its opcodes alone show. Most rules are so."""
    readings = variable_readings(form.pattern, form.replacement)

    def is_ordinary(term: Term) -> bool:
        match term := unswizzled(term):
            case Var(name):
                return readings[name] == "float"
            case Literal(value):
                return isinstance(value, float) and abs(value) < _FINITE_AT_EVERY_SIZE
            case Call(op, args) if op.result.base == "float":
                sizes = tuple(sizing[each.size] for each in (*args, term))
                return not _can_create(op, sizes, licence)
        return False

    return all(
        not (call.op.attributes.get("packed") or any(m.values for m in call.op.modifiers))
        and (call.op.result.base != "float" or is_ordinary(call))
        and all(
            t.base != "float" or is_ordinary(a)
            for a, t in zip(call.args, call.op.sources, strict=True)
        )
        for call in walk(form.replacement)
        if isinstance(call, Call)
    )


@cache
def _can_create(op: Op, sizes: tuple[int, ...], licence: str) -> bool:
    """From ordinary operands. The last size is the result's."""
    graph = Graph()
    lowering, operands, excluded = Lowering(graph, IEEE), [], []
    for index, source in enumerate(op.sources):
        lanes = [graph.input(f"{index}.{lane}", sizes[index]) for lane in range(source.lanes or 1)]
        operands.append([*map(lowering.defined, lanes)])
        excluded += [_is_special(graph, licence, x) for x in lanes if source.base == "float"]
    results = [_is_special(graph, licence, x.node) for x in lowering.apply(op, operands, sizes[-1])]
    goal = graph.all(graph.any(*results), graph.negate(graph.any(*excluded)))
    return next(samples.sample(ordered([goal]), 4 * _SAMPLES), None) is not None


def _is_special(graph: Graph, licence: str, node: Node) -> Node:
    if licence == "nnan":
        return conditions.is_nan(graph, node)
    return graph.negate(conditions.is_finite(graph, node))


def _goal(side: Side, uninherited: Side, licence: str) -> Node:
    """The replacement is undefined only for its licence, and not because of an input."""
    graph = side.graph

    is_special = partial(_is_special, graph, licence)
    form, lanes = side.instance.form, []
    new_lanes = (each.lanes(form.replacement) for each in (uninherited, side))
    for old, plain, new in zip(side.lanes(form.pattern), *new_lanes, strict=True):
        excluded = [old.undefined, plain.undefined]
        if form.pattern.op.result.base == "float":
            excluded += [is_special(old.node), _huge(graph, old.node)]
        lanes.append(graph.all(new.undefined, graph.negate(graph.any(*excluded))))
    readings = variable_readings(form.pattern, form.replacement)
    floats = [v for name, each in side.variables.items() if readings[name] == "float" for v in each]
    ordinary = graph.negate(graph.any(*(is_special(value.node) for value in floats)))
    return graph.all(guard.admitted(side.instance.case.rest, side), ordinary, graph.any(*lanes))


def instances_with(form: Form, licence: str) -> Iterator[Instance]:
    """The form with the licence on every matched instruction, at its most usual sizes."""
    matched = {(call, licence) for call in instructions(form.pattern) if call.op.is_float}

    def decide(atom: g.Atom) -> g.Guard:
        if isinstance(atom, g.Flag) and atom.name == licence:
            return g.NEVER if atom.negated else g.ALWAYS
        return atom

    guard = g.map_atoms(form.guard, decide)
    for sizing in sorted(form.sizings, key=lambda s: sum(abs(n - 32) for n in s))[:_SIZINGS]:
        instances = (
            Instance(form, sizing, mode, replace(case, granted=case.granted | matched))
            for mode in map(Mode.parse, MODES)
            for case in cases(form, in_mode(guard, sizing, mode))
        )
        yield from islice(instances, 1)


def _huge(graph: Graph, result: Node) -> Node:
    """Next to the largest float, any change of rounding can overflow. That is not reported."""
    form = FORMATS[result.bits]
    size = graph.apply("ieee_abs", result.bits, result)
    low, high = (graph.const(form.infinity - (n << form.fraction), form.bits, True) for n in (1, 0))
    return graph.all(graph.apply("ieee_le", 1, low, size), graph.apply("ieee_lt", 1, size, high))


def _example(side: Side, heirs: list[Call], point: Point) -> tuple[str, str]:
    form = side.instance.form
    shown = [*side.variables.values(), *map(side.lanes, (form.pattern, *heirs))]
    values = run_scalar((node for lanes in shown for lane in lanes for node in lane.nodes), point)

    def text(nodes: list[Node], base: str) -> str:
        return value_text([values[node] for node in nodes], nodes[0].bits, base)

    readings = variable_readings(form.pattern, form.replacement)
    inputs = ", ".join(
        f"{name} = {text([lane.node for lane in lanes], readings.get(name, 'uint'))}"
        for name, lanes in side.variables.items()
    )
    first = next(c for c in reversed(heirs) if any(values[v.undefined] for v in side.values[c]))
    old, new = (
        text([lane.node for lane in side.values[call]], reading_of(call, readings))
        for call in (form.pattern, first)
    )
    bits = side.values[first][0].node.bits
    size = f"at {bits} bits, " if bits > 1 else ""
    return (
        f"{size}with {inputs}",
        f"the pattern is {old}, but {term_text(first)} = {new} is undefined",
    )


def _length(notes: tuple[str, str]) -> int:
    return sum(map(len, notes))
