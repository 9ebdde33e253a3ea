"""Whether a replacement is right only because it rounds, as `(a + 2^23) - 2^23` is.

Such a one must not inherit `inexact`, or a later rule would simplify it away. Both sides are
computed without roundings at a few fixed points. Two formulas that differ at all differ almost
everywhere, but this is a test and no proof, so where a value cannot be computed the answer is yes.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from itertools import dropwhile, islice

from rewrite.core.graph import Graph, Node, ordered
from rewrite.core.lower import NoMeaning
from rewrite.core.softfloat import Number
from rewrite.lang.rules import Form
from rewrite.lang.terms import below
from rewrite.solve import exact, samples
from rewrite.solve.samples import Point
from rewrite.spec import modes
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance, TooManyCases, cases
from rewrite.spec.sides import USUAL, Side

_POINTS = 16
_CLOSE = Fraction(1, 1 << 120)  # Irrational values are computed to far more bits.
_TRIES = 256  # to find points that the guard admits


def relies_on_rounding(form: Form) -> bool:
    instances = (
        Instance(form, sizing, mode, case)
        for sizing in form.sizings
        for mode in modes.every(modes.tested(form, sizing))
        for case in cases(form, modes.in_mode(form.guard, sizing, mode))
    )
    try:
        if form.accuracy:  # It may be another function on a few inputs alone, so no test will do.
            from rewrite.prove.bounds import is_identity

            return not all(map(is_identity, instances))
        instance = next(instances, None)
        return instance is not None and not _agree_over_reals(Claim(Graph(), instance))
    except (NoMeaning, TooManyCases):
        return True


def _agree_over_reals(claim: Claim) -> bool:
    graph, form = claim.graph, claim.form
    old = Side(graph, claim.instance, claim.variables, USUAL, inherits=True)
    new = Side(graph, claim.instance, claim.variables, USUAL)
    old.real, new.real, old.must_be_real = below(form.pattern), below(form.replacement), True
    root, pairs, undefined = form.pattern.op, [], graph.false
    for lanes in zip(old.lanes(form.pattern), new.lanes(form.replacement), strict=True):
        for p, r in zip(*(old.floats(root, root.result, v) or [v] for v in lanes), strict=True):
            cast = graph.to_float if p.node.is_float or r.node.is_float else graph.to_bits
            pairs.append((cast(p.node), cast(r.node)))
            undefined = graph.any(undefined, p.undefined)
    if all(p is r for p, r in pairs):
        return True
    nodes = ordered(node for pair in pairs for node in pair)
    points = list(samples.ordinary_points(nodes, _POINTS))
    if _agree_at(points, pairs, graph.negate(undefined)):
        return True
    guard = ordered([claim.precondition])
    admitted = [p for p in samples.ordinary_points(guard, 4 * _POINTS) if exact.holds(guard, p)]
    admitted += islice(samples.sample(guard, _TRIES), _POINTS)
    points = [point | given for point, given in zip(points, admitted, strict=False)]
    return _agree_at(points, pairs, graph.negate(undefined))


def _agree_at(points: Iterable[Point], pairs: list[tuple[Node, Node]], is_real: Node) -> bool:
    test, sides = ordered([is_real]), [(ordered([p]), ordered([r])) for p, r in pairs]

    def agree(point: Point) -> bool:
        try:
            return all(_are_close(exact.value(p, point), exact.value(r, point)) for p, r in sides)
        except exact.Unclear:
            return False

    # The test costs more than the sides, so past the first point it only excuses a difference.
    rest = dropwhile(lambda point: not exact.holds(test, point), points)
    first = next(rest, None)
    if first is None or not agree(first):
        return False
    return all(agree(point) or not exact.holds(test, point) for point in rest)


def _are_close(a: Number | int, b: Number | int) -> bool:
    return a == b or (isinstance(a, Fraction) and isinstance(b, Fraction) and abs(a - b) < _CLOSE)
