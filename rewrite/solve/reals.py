"""Deciding a goal in which roundings are left out."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from rewrite.core import conditions, softfloat
from rewrite.core.graph import Node, ordered
from rewrite.core.primitives import FORMATS
from rewrite.solve import exact, powers, solvers, splits, symbolic, tactics
from rewrite.solve.samples import Point
from rewrite.solve.search import UNKNOWN, UNSAT, Budget, Outcome, Search, implied, model_point
from rewrite.solve.simplify import NormalGraph
from rewrite.solve.smt_reals import RealEncoder

_MOST_PINNED = 8


def decide(graph: NormalGraph, goal: Node, budget: Budget) -> Outcome:
    """Unsat proves the goal. A point is the model rounded to floats, so it must be replayed."""
    if goal.op == "const":
        return Outcome(point={}) if goal.value else UNSAT
    in_bits = powers.with_whole_powers_as_bits(graph, goal)
    if in_bits is not goal and not exact.leaves_out_rounding(in_bits):
        return Search(graph, in_bits, budget).run(tactics.FULL)
    outcome = _ask(graph, goal, budget.left(0.25))
    if outcome.unsat:
        return outcome
    # The reals cannot express a guard on a constant's bits, so try each value that it admits.
    search = Search(graph, goal, budget)
    pinned = splits.by_admitted_values(search)
    if pinned is not None and len(pinned) <= _MOST_PINNED:
        return (
            UNSAT
            if all(decide(graph, search.replaced(c), budget).unsat for c in pinned)
            else outcome
        )
    known = list(_identities(graph, goal, budget))
    again = (
        _ask(graph, graph.all(goal, *known), budget.left(3.0, 0.7))
        if known or not outcome
        else outcome
    )
    return again or outcome


def _ask(graph: NormalGraph, goal: Node, seconds: float) -> Outcome:
    if goal.op == "const" or not seconds:
        return UNSAT if goal.op == "const" and not goal.value else UNKNOWN
    finite = [x for part in implied(graph, goal) if (x := _said_finite(part))]
    encoder = RealEncoder(finite)
    encoder.add(ordered([goal]))
    if encoder.rounds_powers:
        linear = RealEncoder(finite, by_exponents=True)
        linear.add(ordered([goal]))
        if solvers.ask_z3(linear.query(goal), seconds / 2).status == "unsat":
            return UNSAT
    query = encoder.query(goal)
    answer = solvers.ask_z3(query, seconds / 2)
    if answer.status == "unknown" and "BitVec" not in query.text and "to_int" not in query.text:
        answer = solvers.ask_z3(query, seconds / 2, "qfnra-nlsat")
    if answer.status != "sat":
        return UNSAT if answer.status == "unsat" else UNKNOWN
    point: Point = model_point(query, answer)
    for node, real in encoder.float_inputs.items():
        nan, infinite, minus, size = (answer.model.get(name, 0) for name in real)
        special = math.nan if nan else (math.inf if infinite else 0.0) * (-1 if minus else 1)
        value = special if nan or infinite or not size else Fraction(size)
        point[str(node.detail)] = softfloat.rounded(value, node.bits, "rne")
    return Outcome(point=point)


def _said_finite(part: Node) -> Node | None:
    """The input, if this is `|input| < inf`."""
    if part.op != "ieee_lt":
        return None
    size, limit = part.args
    if limit.op != "const" or limit.value != FORMATS[limit.bits].infinity or size.op != "ieee_abs":
        return None
    return size.args[0].args[0] if size.args[0].op == "to_float" else None


def _identities(graph: NormalGraph, goal: Node, budget: Budget) -> Iterator[Node]:
    """True statements, from sympy, about the floats that the goal compares."""
    for node in ordered([goal]):
        if node.op != "ieee_eq" or not budget.left():
            continue
        a, b = node.args
        free = symbolic.leaves(a, b)
        if free is None:
            continue
        floats = [n for n in symbolic.inner_nodes(a, b, free) if n.is_float]
        real = graph.all(
            *[conditions.is_finite(graph, n) for n in floats],
            *[_is_off_the_cut(graph, *n.args) for n in floats if n.op == "ieee_atan2"],
        )
        for signs in symbolic.sign_cases(a, b, free):
            if budget.left() and symbolic.equal(a, b, free, signs, budget.left(share=0.5)):
                case = graph.all(real, *map(lambda n, sign: _has_sign(graph, n, sign), free, signs))
                yield graph.any(graph.negate(case), node)


def _is_off_the_cut(graph: NormalGraph, y: Node, x: Node) -> Node:
    """Elsewhere `atan2` goes by the sign of a zero, which sympy does not have."""
    return graph.any(graph.negate(_has_sign(graph, y, 0)), _has_sign(graph, x, 1))


def _has_sign(graph: NormalGraph, node: Node, sign: int | None) -> Node:
    if sign is None:
        return graph.true
    zero = graph.const(0, node.bits, True)
    if sign == 0:
        return graph.apply("ieee_eq", 1, node, zero)
    return graph.apply("ieee_lt", 1, *((zero, node) if sign > 0 else (node, zero)))
