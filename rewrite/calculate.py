"""`rewrite eval`: a term and values as a user typed them, to the term's value.

On a user's layer the term is lowered as the prover lowers one side of a rule, so the two agree on
poison, traps and flags.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rewrite.core.display import hex_text, reading_of, value_text, variable_readings
from rewrite.core.evaluate import DEFAULT_GENERATION, run_scalar
from rewrite.core.graph import Graph, Node
from rewrite.core.lower import GENERATION, Lanes, Lowering, NoMeaning, Variables
from rewrite.core.modes import IEEE, Mode
from rewrite.errors import InputError, Span, did_you_mean, error
from rewrite.lang import guards as g
from rewrite.lang import literals
from rewrite.lang import syntax as s
from rewrite.lang.builder import Part
from rewrite.lang.lanes import Lanes as LaneInference
from rewrite.lang.layers import Layer
from rewrite.lang.parser import parse_term
from rewrite.lang.rules import Form, Scope
from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Literal, Op, Sizing, Term, instructions, poison_of
from rewrite.lang.typer import Typer
from rewrite.spec.effects import Effects
from rewrite.spec.instances import Case, Instance
from rewrite.spec.lanes import reads_another_lane
from rewrite.spec.sides import USUAL, Side

_POISON = "poison"


class Lowered(NamedTuple):
    term: Term
    lanes: Lanes
    effects: Effects | None  # on a user's layer
    inputs: dict[str, int]  # the values that were given, by the graph's names for them
    missing: list[str]  # variables without one
    base: str  # int, uint, float or bool


def calculate(
    text: str,
    values: Mapping[str, str],
    scope: Scope,
    layer: Layer,
    mode: Mode = IEEE,
    gfx: int = DEFAULT_GENERATION,
) -> str:
    """A value is a literal, or one for each lane with commas between. Each result has a line."""
    results = lower_text(text, values, scope, layer, mode)
    lines = (f"{name} = " * bool(name) + _value(each, gfx) for name, each in results.items())
    return "\n".join(lines)


def lower_text(
    text: str, values: Mapping[str, str], scope: Scope, layer: Layer, mode: Mode = IEEE
) -> dict[str, Lowered]:
    """By the names of the results. A sole result has none."""
    if mode != IEEE and not layer.has_modes:
        raise error(f"the {layer.name} layer has no float modes", hint="leave out `--mode`")
    try:
        expr = parse_term(text)
        names = scope.results(expr.name, layer) if isinstance(expr, s.Apply) else []
        parts: dict[str, s.Expr] = {name: s.Member(expr, name, expr.span) for name in names}
        return {
            name: _lower(part, values, _AnyOpcode(scope, layer.name), mode)
            for name, part in (parts or {"": expr}).items()
        }
    except NoMeaning as missing:
        raise error(str(missing)) from None
    except InputError as problem:
        raise problem.with_source("<term>", text) from None


def _value(lowered: Lowered, gfx: int) -> str:
    term, lanes, effects, inputs, missing, base = lowered
    if missing:
        raise error(f"`{missing[0]}` has no value", hint=f"add `{missing[0]}=VALUE`")

    def at(nodes: Sequence[Node]) -> list[int]:
        found = run_scalar(nodes, inputs | {GENERATION: gfx})
        return [found[node] for node in nodes]

    bits = lanes[0].node.bits
    numbers = [None if undefined else n for n, undefined in (at(lane.nodes) for lane in lanes)]
    poison = at(effects.poison(term)) if effects else []
    enumeration = term.op.result.enumeration if isinstance(term, Call) else None
    text = value_text(numbers, bits, base, poison, enumeration)
    if bits > 1 and not enumeration and (digits := hex_text(numbers, bits, poison)).count("0x"):
        text += f" ({digits})"
    if not effects:
        return text
    invalid, traps = at([effects.invalid, effects.traps])
    text = "trap" if traps else "invalid" if invalid else text
    picks = (term_text(call) for call, where in effects.frozen.items() if any(at(where)))
    notes = [f"if `{each}` picks 0; it may pick any value" for each in dict.fromkeys(picks)]
    return ", ".join([text, *notes])


class _AnyOpcode(Typer):
    """Helpers, facts and built-in opcodes can be evaluated beside a layer's instructions."""

    def check_part(self, op: Op, args: list[Term], span: Span) -> None:
        pass


def _lower(expr: s.Expr, values: Mapping[str, str], typer: Typer, mode: Mode) -> Lowered:
    layer = typer.layer
    written = [node.text for node in s.nodes(expr) if isinstance(node, s.Name)]
    for name in values:
        if name not in written:
            raise error(f"the term has no `{name}`", hint=did_you_mean(name, written))
    enumerated: set[str] = set()
    expr = _with_enumerators(expr, values, typer, enumerated)
    values = {name: value for name, value in values.items() if name not in enumerated}
    names = [name for name in written if name not in (*enumerated, "?")]

    # A replacement is where a user's layer has flags, and its own names before the built-in ones.
    typer.part = Part.BODY if layer.is_builtin else Part.REPLACEMENT
    typer.variables = {name: typer.classes.new() for name in names}
    typer.constants = set(names)
    term = typer.term(expr)
    typer.raise_problems()
    readings = variable_readings(term)
    given = {
        name: [_literal(typer, name, lane, readings) for lane in value.split(",")]
        for name, value in values.items()
    }
    typer.tie_halves()
    typer.raise_problems()

    inference = LaneInference({name: len(each) for name, each in given.items()})
    inference.binding = len(given) < len(typer.variables)
    term = inference.assign(term, inference.natural(term) or 1)
    sizing = _sizing(typer)
    for call in instructions(term):
        mode = mode.on(call.op.ir)
    inputs = {}
    for name, each in given.items():
        for lane, literal in enumerate(each):
            if literal:
                inputs[f"{name}.{lane}"] = literals.encode(literal.value, sizing[literal.size])
            else:
                inputs[f"{poison_of(name)}.{lane}"] = 1
    lowering = Lowering(graph := Graph(), mode)
    variables = {
        name: [
            lowering.defined(graph.input(f"{name}.{lane}", sizing[size]))
            for lane in range(inference.variables.get(name, 1))
        ]
        for name, size in typer.variables.items()
    }
    if layer.is_builtin:
        lanes, effects = lowering.term(term, sizing, variables), None
    else:
        lanes, effects = _as_replacement(term, typer, sizing, variables, lowering)
    lanes = [lane._replace(node=graph.to_bits(lane.node)) for lane in lanes]
    missing = [name for name in typer.variables if name not in given]
    return Lowered(term, lanes, effects, inputs, missing, reading_of(term, readings))


def _as_replacement(
    term: Term, typer: Typer, sizing: Sizing, variables: Variables, lowering: Lowering
) -> tuple[Lanes, Effects | None]:
    """Its instructions have the flags that are written on them, and no others."""
    no_pattern = Call(typer.scope.builtin("mov"), (), term.size, term.lanes, term.span)
    form = Form(typer.layer, no_pattern, term, g.ALWAYS, (sizing,), approximate=False)
    case = Case({}, frozenset(), frozenset(), (), g.ALWAYS)
    instance = Instance(form, sizing, lowering.mode, case)
    side = Side(lowering.graph, instance, variables, USUAL, inherits=True)
    if isinstance(term, Call) and term.op.kind == "fact" and term.op.body and side.effects:
        operands = [side.lanes(arg) for arg in term.args]
        holds = side.effects.fact(term.op, term.args, operands)
        return [side.defined(holds)], None
    lanes = side.lanes(term)
    if unknown := [*side.opaque, *(call.op for call in side.values if reads_another_lane(call))]:
        raise NoMeaning(unknown[0])
    return lanes, side.effects


def _with_enumerators(
    expr: s.Expr, values: Mapping[str, str], typer: Typer, names: set[str]
) -> s.Expr:
    """Each enumerated operand with its value in place. `names` gains the words that stood there."""
    if isinstance(expr, s.Member | s.Named):
        return expr._replace(value=_with_enumerators(expr.value, values, typer, names))
    if not isinstance(expr, s.Apply | s.Operator):
        return expr
    args = [_with_enumerators(arg, values, typer, names) for arg in expr.args]
    op = typer.scope.visible(typer.layer).get(expr.name) if isinstance(expr, s.Apply) else None
    for index, (arg, source) in enumerate(zip(args, op.sources if op else (), strict=False)):
        word = arg.value if isinstance(arg, s.Member) else arg  # `cond`, in `cond.eq`
        if source.enumeration and isinstance(word, s.Name):
            names.add(word.text)
            if word is arg:
                args[index] = s.Name(values.get(word.text, word.text).strip(), arg.span)
    return expr._replace(args=tuple(args))


def _literal(typer: Typer, name: str, text: str, readings: dict[str, str]) -> Literal | None:
    """None for poison."""
    if text.strip() == _POISON:
        if not typer.layer.has_poison:
            raise error(f"the {typer.layer.name} layer has no poison")
        return None
    try:
        expr = parse_term(text)
    except InputError:
        expr = None
    if not isinstance(expr, s.Number):
        hint = (
            f"values look like 3, -1, 0xff, 1.5, nan{', poison' * typer.layer.has_poison} or true"
        )
        raise error(f"`{text}` is not a value", hint=hint)
    if readings.get(name) == "float" and expr.text.lstrip("-").isdigit():
        expr = expr._replace(text=expr.text + ".0")
    literal = typer.term(expr._replace(span=Span(f"{name}={text}")))
    assert isinstance(literal, Literal)
    typer.unify(literal, typer.variables[name], f"`{name}`")
    if isinstance(literal.value, float):
        readings[name] = "float"
    return literal


def _sizing(typer: Typer) -> Sizing:
    classes = typer.classes
    for term in typer.terms:
        if isinstance(term, Literal):
            fitting = frozenset(
                n for n in classes.possible(term.size) if literals.fits(term.value, n)
            )
            if not classes.limit(term.size, fitting):
                raise error(f"`{term.text}` does not fit in its size", term.span)
    roots = [classes.find(size) for size in range(len(classes))]
    calls = [call for call in typer.calls if call.op.signatures]
    constraints = [
        ([roots[term.size] for term in (*call.args, call)], call.op.signatures or frozenset())
        for call in calls
    ]
    sizes = _solve({root: classes.free(root) for root in roots}, constraints)
    if sizes is None:
        names = " and ".join(dict.fromkeys(f"`{call.op.name}`" for call in calls))
        raise error(f"no sizes of this term meet the `where` of {names}", calls[-1].span)
    return tuple(sizes[root] for root in roots)


def _solve(
    choices: dict[int, frozenset[int]],
    constraints: Sequence[tuple[list[int], frozenset[tuple[int, ...]]]],
) -> dict[int, int] | None:
    """A size for each class, such that each list of classes has one of its signatures."""
    before = None
    while before != choices:
        before = dict(choices)
        for classes, signatures in constraints:
            rows = [
                row
                for row in signatures
                if all(n in choices[size] for size, n in zip(classes, row, strict=True))
            ]
            for index, size in enumerate(classes):
                choices[size] &= {row[index] for row in rows}
    if not all(choices.values()):
        return None
    for size in (size for classes, _ in constraints for size in classes if len(choices[size]) > 1):
        ordered = sorted(choices[size], key=_oddness)
        found = (_solve({**choices, size: frozenset({n})}, constraints) for n in ordered)
        return next(filter(None, found), None)
    return {size: min(each, key=_oddness) for size, each in choices.items()}


def _oddness(bits: int) -> tuple[bool, bool, int]:
    """32 comes first, then the wider powers of two, then the narrower."""
    return bits.bit_count() > 1, bits < 32, abs(bits - 32)
