"""Turns a term over constants into a `Formula`, by the definitions that the prover read."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from itertools import product
from typing import NamedTuple

from rewrite.core import formats
from rewrite.core.conditions import is_nan
from rewrite.core.folding import primitives_of
from rewrite.core.graph import Graph, Node, ordered
from rewrite.core.lower import (
    GENERATION,
    LANE,
    READING,
    Lanes,
    Lowering,
    NoMeaning,
    Value,
    Variables,
)
from rewrite.core.modes import IEEE, Mode
from rewrite.errors import error
from rewrite.lang import guards
from rewrite.lang.layers import ENUMERATION_BITS
from rewrite.lang.rules import Form
from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Literal, SizeOf, Sizing, Swizzle, Term, Var, walk
from rewrite.match.checks import Formula, Place
from rewrite.match.layout import Layout
from rewrite.match.sizes import SizeChoice
from rewrite.spec.effects import Effects
from rewrite.spec.instances import Case, Instance
from rewrite.spec.modes import every

_Switch = tuple[str, int]
_SWITCHES = tuple(product(("ftz", "rtz"), (16, 32, 64)))
# What a formula says of a term: one of these, or the bits of the lane with that index.
_TRUE, _DEFINED, _FOLDS = "true", "defined", "folds"
_Wanted = str | int


class Compiled(NamedTuple):
    formula: Formula
    constants: list[tuple[Var, tuple[int, ...]]]  # c0, c1, ...: a variable, and its lanes to read
    sizes: tuple[Place, ...]


def reads_generation(term: Term) -> bool:
    return any("generation" in primitives_of(t.op) for t in walk(term) if isinstance(t, Call))


class _NanWatch(Graph):
    """Notices the bits of a NaN that is computed from literals, which leaves no node to test."""

    saw_nan = False

    def to_bits(self, node: Node) -> Node:
        self.saw_nan |= (
            node.is_float and node.op == "const" and formats.is_nan(node.value, node.bits)
        )
        return super().to_bits(node)


class Formulas:
    """All formulas share one graph, so that the same guard in two rules is the same `Formula`."""

    def __init__(self) -> None:
        self._graph = _NanWatch()
        self._cases: dict[Hashable, Node] = {}

    def truth(self, term: Term, choice: SizeChoice, layout: Layout, generation: int) -> Compiled:
        """Whether a 1-bit term is defined and true in every lane."""
        return self._compile(term, choice, layout, generation, _TRUE)

    def value(
        self, term: Term, choice: SizeChoice, layout: Layout, generation: int, is_folded: bool
    ) -> tuple[Compiled | None, list[Compiled]]:
        """Whether a term is defined, or None if it always is; and the bits of each lane.

        A proof lets a replacement make the same NaN as the pattern, whose bits no matcher knows.
        So a term that `is_folded` is not defined where it makes one.
        """
        defined = self._compile(term, choice, layout, generation, _FOLDS if is_folded else _DEFINED)
        lanes = [
            self._compile(term, choice, layout, generation, lane) for lane in range(term.lanes or 1)
        ]
        always = tuple((row, self._graph.true) for row, _ in lanes[0].formula.cases)
        return None if defined.formula.cases == always else defined, lanes

    def _compile(
        self, term: Term, choice: SizeChoice, layout: Layout, generation: int, wanted: _Wanted
    ) -> Compiled:
        terms, widths = list(walk(term)), layout.widths
        variables = {t.name: t for t in terms if isinstance(t, Var)}
        constants: list[tuple[Var, tuple[int, ...]]] = []
        for name, var in variables.items():
            constants += [(var, (lane,)) for lane in range(widths[name])]
            if not widths[name]:
                constants.append((var, ()))
        classes = [t.size for t in terms] + [t.of for t in terms if isinstance(t, SizeOf)]
        sizes = tuple(dict.fromkeys(s for c in classes if isinstance(s := choice.sizes[c], Place)))
        cases = []
        for row in choice.combinations(sizes):
            known = dict(zip(sizes, row, strict=True))
            sizing = tuple(known.get(s, 0) if isinstance(s, Place) else s for s in choice.sizes)
            names = list(variables)
            described = (_describe(t, sizing, names) for t in terms)
            key = (wanted, generation, layout.form.ir, *described, *(widths[n] for n in names))
            if key not in self._cases:
                self._cases[key] = self._case(
                    layout.form, term, sizing, [var for var, _ in constants], generation, wanted
                )
            if self._cases[key] is not self._graph.false or isinstance(wanted, int):
                cases.append((row, self._cases[key]))
        inputs = {n.detail for n in ordered(node for _, node in cases) if n.op == "input"}
        if LANE in inputs:
            raise error("this cannot be compiled: it differs from lane to lane", term.span)
        modes = tuple(s for s in _SWITCHES if _input(s) in inputs)
        formula = Formula(len(constants), modes, tuple(cases), term_text(term))
        return Compiled(formula, constants, sizes)

    def _case(
        self,
        form: Form,
        term: Term,
        sizing: Sizing,
        constants: list[Var],
        generation: int,
        wanted: _Wanted,
    ) -> Node:
        graph = self._graph
        variables: dict[str, list[Value]] = {}
        for index, var in enumerate(constants):
            value = Value(graph.input(f"c{index}", sizing[var.size]), graph.false)
            variables.setdefault(var.name, []).append(value)

        def in_mode(mode: Mode) -> Node:
            lowering, graph.saw_nan = Lowering(graph, mode), False
            node = self._read(lowering.term(term, sizing, variables), wanted)
            if wanted == _FOLDS and graph.saw_nan and not form.ir.is_builtin:
                return graph.false
            if wanted in (_DEFINED, _FOLDS) and not form.ir.is_builtin:
                node = graph.all(node, _is_plain_value(form, term, sizing, variables, lowering))
            return (
                self._substitute(node, graph.input(GENERATION, 8), generation)
                if generation
                else node
            )

        def selected(switches: list[_Switch], left: list[Mode]) -> Node:
            if not switches:
                return in_mode(left[0])
            (name, bits), *others = switches
            yes, no = (
                selected(others, [mode for mode in left if (bits in getattr(mode, name)) == is_on])
                for is_on in (True, False)
            )
            condition = graph.input(_input((name, bits)), 1)
            return yes if yes is no else graph.apply("bcsel", yes.bits, condition, yes, no)

        plain = Lowering(graph, IEEE)
        try:
            plain.term(term, sizing, variables)
            if not form.ir.has_modes:
                return self._in_every_reading(in_mode(IEEE))
            if wanted == _FOLDS and any(t.op.clauses for t in walk(term) if isinstance(t, Call)):
                plain.consulted.update(_SWITCHES)  # A clause may read any of them.
            switches = sorted(plain.consulted)
            return self._in_every_reading(selected(switches, [*every(switches)]))
        except NoMeaning as problem:
            raise error(f"this cannot be compiled: {problem}", term.span) from None

    def _read(self, lanes: Lanes, wanted: _Wanted) -> Node:
        graph = self._graph
        if isinstance(wanted, int):
            return self._in_first_reading(graph.to_bits(lanes[wanted].node))
        tests = []
        for node, undefined in (lane.nodes for lane in lanes):
            bits = graph.to_bits(node)
            if wanted == _FOLDS:
                floats = (each.args[0] for each in ordered([bits]) if each.op == "to_bits")
                tests += [graph.negate(is_nan(graph, x)) for x in floats if x.op != "const"]
            if wanted != _TRUE:  # A value that depends on a reading is not known.
                first = self._in_first_reading(bits)
                node = graph.true if first is bits else graph.apply("ieq", 1, bits, first)
            tests.append(graph.all(node, graph.negate(undefined)))
        return graph.all(*tests)

    def _in_every_reading(self, node: Node) -> Node:
        for reading in _readings(node):
            node = self._graph.all(*(self._substitute(node, reading, bit) for bit in (0, 1)))
        return node

    def _in_first_reading(self, node: Node) -> Node:
        for reading in _readings(node):
            node = self._substitute(node, reading, 0)
        return node

    def _substitute(self, root: Node, unknown: Node, value: int) -> Node:
        return self._graph.rebuilt([root], {unknown: self._graph.const(value, unknown.bits)})[root]


def _is_plain_value(
    form: Form, term: Term, sizing: Sizing, variables: Variables, lowering: Lowering
) -> Node:
    """On a user's layer: no part of the term is poison, traps, or breaks a promise."""
    graph = lowering.graph
    case = Case({}, frozenset(), frozenset(), (), guards.ALWAYS)
    effects = Effects(graph, Instance(form, sizing, lowering.mode, case))
    faults: list[Node] = []
    for call in reversed([each for each in walk(term) if isinstance(each, Call)]):
        *operands, results = (lowering.term(t, sizing, variables) for t in (*call.args, call))
        has, bits = partial(_has_flag, graph, call), [lowering.defined(v.node) for v in results]
        faults += [lane.undefined for lane in (*results, *effects.add(call, operands, bits, has))]
        faults += effects.poison(call)
        if enumeration := call.op.result.enumeration:
            last = graph.const(len(enumeration.values) - 1, ENUMERATION_BITS)
            faults += [graph.apply("ult", 1, last, lane.node) for lane in results]
    return graph.negate(graph.any(effects.traps, effects.invalid, *faults))


def _has_flag(graph: Graph, call: Call, name: str) -> Node:
    return graph.true if name in call.flags else graph.false


def _input(switch: _Switch) -> str:
    return f"{switch[0]}{switch[1]}"


def _readings(node: Node) -> list[Node]:
    return [n for n in ordered([node]) if n.op == "input" and str(n.detail).startswith(READING)]


def _describe(term: Term, sizing: Sizing, names: list[str]) -> Hashable:
    """One term without its operands, and without the names that the rule chose."""
    detail: Hashable = None
    match term:
        case Var():
            detail = names.index(term.name)
        case Literal():
            detail = repr(term.value)
        case Call():
            detail = term.op, term.flags
        case Swizzle():
            detail = term.indices
        case SizeOf():
            detail = sizing[term.of]
    return type(term).__name__, detail, sizing[term.size], term.lanes
