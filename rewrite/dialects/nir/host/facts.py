"""Chooses how Mesa's analyses answer a `fact` or a `use`.

A proof assumes a fact's text, so the name decides nothing. The answer is worked out from the text,
and the solver confirms that it implies the text at every size and in every mode. Mesa's helper
functions are called by name only where that cannot mislead: for a hint, for a name with no
meaning, and for a text that is the same as in `mesa/defs/predicates.rw`. What a table
assumes of its own helpers is seen to in `fitting`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product

from rewrite import sources
from rewrite.core.graph import Graph, Node
from rewrite.core.lower import NoMeaning
from rewrite.dialects.nir.engine.hints import OWN_HINTS, PAIR_HINTS
from rewrite.dialects.nir.host.cases import Case, Undecided, cases_of, solve
from rewrite.dialects.nir.host.float_classes import excluded_classes
from rewrite.dialects.nir.host.tree import INSTRUCTION_PARAMETERS, OPERAND_PARAMETERS, Tree
from rewrite.errors import error
from rewrite.lang.terms import Op
from rewrite.spec.equivalence import is_hint, means

CALLS = "calls helper"  # an attribute that no declaration can spell
Masks = tuple[tuple[int, int], ...]  # for each size


@dataclass(frozen=True)
class Classes:
    """`nir_analyze_fp_class` rules out all of these."""

    excluded: tuple[str, ...]


@dataclass(frozen=True)
class LowZeros:
    zeros: int


@dataclass(frozen=True)
class BitsClear:
    masks: Masks


@dataclass(frozen=True)
class Relation:
    """A function of two values in `runtime/facts.h` or `runtime/hints.h`."""

    function: str
    swapped: bool


@dataclass(frozen=True)
class BitsUnused:
    masks: Masks


@dataclass(frozen=True)
class InstructionHelper:
    name: str


@dataclass(frozen=True)
class OperandHelper:
    name: str
    is_released: bool = True  # It is known to take one lane at a time, and to ask no analysis.


Answer = Classes | LowZeros | BitsClear | Relation | BitsUnused | InstructionHelper | OperandHelper


# When each relation is false. Those that hold most often come first.
_RELATIONS: dict[str, Callable[[Case, Node, Node], Node]] = {
    "rw_at_most": lambda case, a, b: case.graph.apply("ult", 1, b, a),
    "rw_below": lambda case, a, b: case.graph.negate(case.graph.apply("ult", 1, a, b)),
    "rw_within": lambda case, a, b: case.overlap(a, case.graph.apply("inot", case.bits, b)),
    "rw_disjoint": Case.overlap,
}


def find_answer(op: Op, tree: Tree) -> Answer:
    if op.name in PAIR_HINTS and len(op.sources) == 2 and is_hint(op):
        return Relation(f"rw_{op.name}", swapped=False)
    if op.name in OWN_HINTS and len(op.sources) == 1 and is_hint(op):
        return InstructionHelper(f"rw_{op.name}")
    try:
        answer = _helper(op, tree) or (_derive(op) if op.body else None)
    except (NoMeaning, Undecided):
        answer = None
    if answer:
        return answer
    hint = (
        "it can tell which bits of a result are read"
        if op.kind == "use"
        else "it knows a float's sign, range, NaN and infinity, and an integer's clear bits"
    )
    raise error(f"no analysis in Mesa implies the {op.kind} `{op.name}`", hint=hint)


def _helper(op: Op, tree: Tree) -> Answer | None:
    name = op.attributes.get(CALLS, op.name)
    is_released = CALLS not in op.attributes and tree.is_released(name)
    known = _known().get(name) if is_released else None
    is_harmless = op.body is None or is_hint(op) or (known and means(op, known))
    if CALLS not in op.attributes and not (is_harmless and len(op.sources) == 1):
        return None
    helpers: dict[int | None, Answer] = {
        INSTRUCTION_PARAMETERS: InstructionHelper(name),
        OPERAND_PARAMETERS: OperandHelper(name, is_released),
    }
    return helpers.get(tree.helper_parameters(name))


@cache
def _known() -> dict[str, Op]:
    path = files("rewrite.dialects.nir.mesa") / "defs" / "predicates.rw"
    (scope,) = sources.load(str(path)).scopes.values()
    return scope.ops


def _derive(op: Op) -> Answer | None:
    cases = list(cases_of(op, Graph()))
    if op.kind == "use":
        masks = _masks(cases, _ignored_bits)
        return BitsUnused(masks) if any(mask + 1 < 1 << bits for bits, mask in masks) else None
    if len(op.sources) == 2:
        return _relation(cases)
    if len(op.sources) != 1:
        return None
    if op.sources[0].base == "float" and (excluded := excluded_classes(cases)):
        return Classes(excluded)
    if any(case.at(case.constant(0)) is not case.graph.true for case in cases):
        return None
    masks = _masks(cases, _spoiling_bits)
    low = max(mask for _, mask in masks)
    if not low:  # a hint that Mesa does not know
        return None
    if low & (low + 1) == 0 and all(mask == low & (1 << n) - 1 for n, mask in masks):
        return LowZeros(low.bit_length())
    return BitsClear(masks)


def _masks(cases: Sequence[Case], find: Callable[[Case], int]) -> Masks:
    masks: dict[int, int] = {}
    for case in cases:
        masks[case.bits] = masks.get(case.bits, 0) | find(case)
    return tuple(masks.items())


def _spoiling_bits(case: Case) -> int:
    """A fact holds if these bits are clear."""
    graph, a = case.graph, case.graph.input("a", case.bits)
    singles = [1 << bit for bit in range(case.bits)]
    mask = sum(bit for bit in singles if case.at(case.constant(bit)) is not graph.true)
    fails = graph.negate(case.at(a))
    while found := solve(graph.all(fails, graph.negate(case.overlap(a, case.constant(mask))))):
        if not found["a"]:
            raise Undecided
        mask |= 1 << found["a"].bit_length() - 1
    return mask


def _ignored_bits(case: Case) -> int:
    """Two results that a use cannot tell apart differ only in these bits."""
    graph, a, b = case.graph, case.graph.input("a", case.bits), case.graph.input("b", case.bits)
    zero = case.at(case.constant(0))
    mask = sum(1 << bit for bit in range(case.bits) if case.at(case.constant(1 << bit)) is zero)
    alike, difference = case.equal(case.at(a), case.at(b)), graph.apply("ixor", case.bits, a, b)
    while found := solve(graph.all(alike, case.overlap(difference, case.constant(~mask)))):
        mask |= found["a"] ^ found["b"]
    return mask


def _relation(cases: Sequence[Case]) -> Relation | None:
    for (function, fails), swapped in product(_RELATIONS.items(), (False, True)):
        for case in cases:
            graph = case.graph
            a, b = graph.input("a", case.bits), graph.input("b", case.bits)
            holds = case.at(b, a) if swapped else case.at(a, b)
            if solve(graph.negate(graph.any(fails(case, a, b), holds))):
                break
        else:
            return Relation(function, swapped)
    return None
