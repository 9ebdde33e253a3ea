"""Evaluating a term that a user typed, on values that they typed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from rewrite.core.display import hex_text, reading_of, value_text, variable_readings
from rewrite.core.evaluate import DEFAULT_GENERATION, run_scalar
from rewrite.core.graph import Graph
from rewrite.core.lower import GENERATION, Lanes, Lowering, NoMeaning
from rewrite.core.modes import IEEE, Mode
from rewrite.core.table import builtins
from rewrite.errors import InputError, Span, did_you_mean, error
from rewrite.lang import literals
from rewrite.lang import syntax as s
from rewrite.lang.builder import Part
from rewrite.lang.lanes import Lanes as LaneInference
from rewrite.lang.parser import parse_term
from rewrite.lang.rules import Scope
from rewrite.lang.sizes import default_size
from rewrite.lang.terms import Literal, Sizing
from rewrite.lang.typer import Typer


class Result(NamedTuple):
    lanes: tuple[int | None, ...]  # the bits of each; None where undefined
    bits: int
    base: str  # int, uint, float or bool

    def __str__(self) -> str:
        text = value_text(self.lanes, self.bits, self.base)
        plain = self.bits == 1 or all(lane is None for lane in self.lanes)
        return text if plain else f"{text} ({hex_text(self.lanes, self.bits)})"


class Lowered(NamedTuple):
    lanes: Lanes
    inputs: dict[str, int]  # the values that were given, by the graph's names for them
    missing: list[str]  # variables without one
    base: str


def calculate(
    text: str,
    values: Mapping[str, str],
    mode: Mode = IEEE,
    gfx: int = DEFAULT_GENERATION,
    scope: Scope | None = None,
) -> Result:
    """A value is a literal, or one for each lane with commas between. Free sizes are 32."""
    lanes, inputs, missing, base = lower_text(text, values, mode, scope)
    if missing:
        raise error(f"`{missing[0]}` has no value", hint=f"add `{missing[0]}=VALUE`")
    found = run_scalar([node for lane in lanes for node in lane.nodes], inputs | {GENERATION: gfx})
    numbers = tuple(None if found[lane.undefined] else found[lane.node] for lane in lanes)
    return Result(numbers, lanes[0].node.bits, base)


def lower_text(
    text: str, values: Mapping[str, str], mode: Mode = IEEE, scope: Scope | None = None
) -> Lowered:
    try:
        return _lower(text, values, mode, scope or builtins())
    except NoMeaning as missing:
        raise error(str(missing)) from None
    except InputError as problem:
        raise problem.with_source("<term>", text) from None


def _lower(text: str, values: Mapping[str, str], mode: Mode, scope: Scope) -> Lowered:
    expr = parse_term(text)
    typer = Typer(scope)
    typer.part = Part.BODY
    typer.variables = {n.text: typer.classes.new() for n in s.nodes(expr) if isinstance(n, s.Name)}
    term = typer.term(expr)
    typer.raise_problems()
    readings = variable_readings(term)
    given: dict[str, list[Literal]] = {}
    for name, value in values.items():
        if name not in typer.variables:
            raise error(f"the term has no `{name}`", hint=did_you_mean(name, typer.variables))
        given[name] = [_literal(typer, name, lane, readings) for lane in value.split(",")]
    typer.tie_halves()
    typer.raise_problems()

    inference = LaneInference({name: len(each) for name, each in given.items()})
    inference.binding = len(given) < len(typer.variables)
    term = inference.assign(term, inference.natural(term) or 1)
    sizing = _sizing(typer)
    graph = Graph()
    lowering = Lowering(graph, mode)
    variables = {
        name: [
            lowering.defined(graph.input(f"{name}.{lane}", sizing[size]))
            for lane in range(inference.variables.get(name, 1))
        ]
        for name, size in typer.variables.items()
    }
    inputs = {
        f"{name}.{lane}": literals.encode(literal.value, sizing[literal.size])
        for name, each in given.items()
        for lane, literal in enumerate(each)
    }
    lanes = lowering.term(term, sizing, variables)
    lanes = [lane._replace(node=graph.to_bits(lane.node)) for lane in lanes]
    missing = [name for name in typer.variables if name not in given]
    return Lowered(lanes, inputs, missing, reading_of(term, readings))


def _literal(typer: Typer, name: str, text: str, readings: dict[str, str]) -> Literal:
    try:
        expr = parse_term(text)
    except InputError:
        expr = None
    if not isinstance(expr, s.Number):
        raise error(
            f"`{text}` is not a value", hint="values look like 3, -1, 0xff, 1.5, nan or true"
        )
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
    return tuple(default_size(classes.free(size)) for size in range(len(classes)))
