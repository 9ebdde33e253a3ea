"""Finding the most telling counterexample of a refuted instance, and making it small."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain, islice

from rewrite.core import conditions
from rewrite.core.dialect import known_generations
from rewrite.core.evaluate import DEFAULT_GENERATION, run_scalar
from rewrite.core.graph import NAN_INPUT, Node, ordered
from rewrite.core.lower import GENERATION
from rewrite.core.primitives import FORMATS, is_nan
from rewrite.lang.terms import below
from rewrite.prove.judge import Judge
from rewrite.prove.replay import tainted_replacement
from rewrite.prove.verdict import Kind
from rewrite.solve import exact, reals, samples, tactics
from rewrite.solve.samples import Point
from rewrite.solve.search import Budget, Search
from rewrite.spec import floats as typed
from rewrite.spec.relaxations import OverReals
from rewrite.spec.sides import USUAL, Side

Test = Callable[[Point], bool]


def classify(judge: Judge, point: Point, budget: Budget) -> tuple[Kind, Point]:
    """The worst kind of difference that turns up, and a small point that shows it."""
    graph, claim, differs = judge.graph, judge.claim, judge.exact.goal

    def where(condition: Node, also: Test = lambda point: True) -> Test:
        return lambda p: (
            bool(run_scalar([condition], p)[condition]) and judge.refutes(p) and also(p)
        )

    def find(condition: Node, test: Test) -> Point | None:
        goal = graph.all(differs, condition)
        if goal is graph.false:
            return None
        found = _first(test, chain([point], islice(samples.sample(ordered([goal]), 1024), 24)))
        if found is None:
            found = _first(test, [Search(graph, goal, budget).run(tactics.LEAF).point])
        return found

    kind: Kind = "undefined"
    test: Test = judge.refutes
    tainted = tainted_replacement(claim).lanes(claim.form.replacement)
    defined = graph.negate(graph.any(*(graph.simplified(lane.undefined) for lane in tainted)))
    defined = graph.all(defined, judge.exact.all_defined)
    if (found := find(defined, where(defined))) is not None:
        kind, point, test = "value", found, where(defined)
        ordinary = _ordinary(judge)
        if ordinary is not graph.true and not judge.all_real:
            kind = "special"
            over_reals = _differs_over_reals(judge)
            real_nodes = ordered([over_reals])
            wrong = where(defined, lambda p: exact.holds(real_nodes, p))
            nodes = ordered([differs, over_reals])
            plain = where(graph.all(defined, ordinary))
            found = _first(
                lambda p: plain(p) and wrong(p), chain([point], samples.ordinary_points(nodes, 32))
            )
            if found is not None:
                kind, point, test = "value", found, lambda p: plain(p) and wrong(p)
            elif (found := find(graph.all(defined, ordinary), plain)) is not None:
                kind, point, test = "rounding", found, plain
                guess = reals.decide(graph, over_reals, Budget(budget.left(0.2))).point
                if (found := _first(wrong, [found, guess])) is not None:
                    kind, point, test = "value", found, wrong
    return kind, shrink(judge, point, test)


def _first(test: Test, points: Iterable[Point | None]) -> Point | None:
    return next((point for point in points if point is not None and test(point)), None)


def _differs_over_reals(judge: Judge) -> Node:
    claim, plain, form = judge.claim, judge.claim.graph, judge.claim.form
    old = Side(plain, claim.instance, claim.variables, USUAL, inherits=True)
    new = Side(plain, claim.instance, claim.variables, USUAL)
    old.real, new.real, old.must_be_real = below(form.pattern), below(form.replacement), True
    pairs = zip(old.lanes(form.pattern), new.lanes(form.replacement), strict=True)
    equal = plain.all(*(typed.agrees(plain, p, r.node, typed.same_number) for p, r in pairs))
    return judge.graph.simplified(plain.all(claim.precondition, plain.negate(equal)))


def _steps(judge: Judge) -> list[Node]:
    sides = (judge.claim.old, judge.claim.new)
    values = (value for side in sides for lanes in side.values.values() for value in lanes)
    return [judge.graph.simplified(value.node) for value in values]


def _results(judge: Judge) -> list[tuple[Node, Node]]:
    pairs = zip(judge.claim.pattern, judge.claim.replacement, strict=True)
    return [(judge.graph.simplified(p.node), judge.graph.simplified(r.node)) for p, r in pairs]


def _ordinary(judge: Judge) -> Node:
    """No NaN, infinity or negative zero goes in or arises, and the results are not both zero."""
    graph, values = judge.graph, _steps(judge)
    nodes = ordered(values)
    floats = [node for node in nodes if node.is_float and node.op != "const"]
    floats += [value for value in values if value.is_float]
    parts = [conditions.is_finite(graph, node) for node in floats]
    for node in nodes:
        if node.op == "to_float" and node.args[0].op == "input":
            minus_zero = graph.const(FORMATS[node.bits].sign, node.bits)
            parts.append(graph.negate(graph.apply("ieq", 1, node.args[0], minus_zero)))
    if floats:
        signs_only = [_equal_but_for_zero_signs(judge, p, r) for p, r in _results(judge)]
        parts.append(graph.negate(graph.all(*signs_only)))
    return graph.all(*parts)


def _equal_but_for_zero_signs(judge: Judge, p: Node, r: Node) -> Node:
    graph = judge.graph
    same = graph.apply("ieq", 1, p, r)
    if p.op == "concat" and r.op == "concat":
        return graph.all(*map(lambda a, b: _equal_but_for_zero_signs(judge, a, b), p.args, r.args))
    if p.bits in FORMATS and any(n.is_float or n.op in ("to_bits", "bcsel") for n in (p, r)):
        return graph.any(same, graph.apply("ieee_eq", 1, p, r))
    return same


def shrink(judge: Judge, point: Point, test: Test) -> Point:
    """Give each input the simplest value that keeps the test true."""
    nodes = ordered([judge.exact.goal, *_steps(judge)])
    floats = {node.args[0] for node in nodes if node.op == "to_float"}
    inputs = [node for node in nodes if node.op == "input"]
    point = {str(node.detail): point.get(str(node.detail), 0) for node in inputs} | point
    # A difference in payload is plainer with a signalling NaN than with an odd one from hardware.
    usual = {name: 0 for name in point if name.startswith(NAN_INPUT)}
    for node in floats & {*inputs} if any(point[name] for name in usual) else ():
        if is_nan(point[str(node.detail)], node.bits):
            usual[str(node.detail)] = FORMATS[node.bits].infinity + 1
    point = _first(test, [point | usual]) or point
    generations = (DEFAULT_GENERATION, *reversed(known_generations()))
    for _ in range(2):
        before = point
        for node in inputs:
            name = str(node.detail)
            if name in usual and point[name] == usual[name]:
                continue
            simple = samples.simple_values(node.bits, node in floats)
            for value in generations if name == GENERATION else simple:
                if value == point[name]:
                    break
                # Inputs that are equal often have to stay so.
                twins = [
                    str(n.detail)
                    for n in inputs
                    if n.bits == node.bits and point[str(n.detail)] == point[name]
                ]
                tries = [{name: value}, dict.fromkeys(twins, value)][
                    : 1 + (len(twins) > 1 and point[name] not in simple)
                ]
                if (found := _first(test, (point | each for each in tries))) is not None:
                    point = found
                    break
            else:
                point = _clear_bits(node, point, test)
        if point == before:
            break
    return point


def _clear_bits(node: Node, point: Point, test: Test) -> Point:
    name, width = str(node.detail), node.bits // 2
    while width >= max(node.bits // 8, 1):
        for shift in range(0, node.bits, width):
            simpler = point | {name: point[name] & ~(((1 << width) - 1) << shift)}
            if simpler != point and test(simpler):
                point = simpler
        width //= 2
    return point


def special_difference(judge: Judge) -> Point | None:
    """For a rule that holds over the reals: where NaN, infinity or the sign of zero differs."""
    graph, lanes = judge.graph, []
    read = [n for n in ordered(_steps(judge)) if n.op == "to_float" and n.args[0].op == "input"]
    for p, r in _results(judge):
        if p.bits in FORMATS and (p.is_float or r.is_float):
            zeros = graph.all(conditions.is_zero(graph, p), conditions.is_zero(graph, r))
            both_finite = graph.all(conditions.is_finite(graph, p), conditions.is_finite(graph, r))
            lanes.append(graph.any(zeros, graph.negate(both_finite)))
        else:
            lanes += [graph.negate(conditions.is_finite(graph, node)) for node in read]
    # Floats that are packed, or selected beside plain bits, have zeros too.
    plain, pairs = judge.claim.graph, zip(judge.claim.pattern, judge.claim.replacement, strict=True)
    alike = (typed.agrees(plain, p, r.node, typed.same_but_for_zero_sign) for p, r in pairs)
    lanes.append(graph.simplified(plain.all(*alike)))
    goal = graph.all(judge.exact.goal, judge.exact.all_defined, graph.any(*lanes))
    point = Search(graph, goal, Budget(1)).run((*tactics.CHEAP, tactics.many_samples)).point
    if point is None:
        return _past_unreal_step(judge, read)
    return shrink(judge, point, lambda p: bool(run_scalar([goal], p)[goal]))


def _past_unreal_step(judge: Judge, read: list[Node]) -> Point | None:
    """Where finite inputs give different results, and a step with no real value excuses that."""
    graph, claim = judge.graph, judge.claim
    written = [node for node in ordered(lane.node for lane in claim.pattern) if node.is_float]
    steps = (graph.simplified(conditions.is_finite(claim.graph, node)) for node in written)
    finite = (conditions.is_finite(graph, node) for node in read)
    goal = graph.all(judge.exact.goal, *finite, graph.negate(graph.all(*steps)))
    if goal is graph.false:
        return None
    old = claim.readings.pattern(USUAL, OverReals(), claim.new)
    lanes = old.lanes(claim.form.pattern)
    excused = ordered([graph.simplified(claim.graph.any(*(lane.undefined for lane in lanes)))])

    def test(point: Point) -> bool:
        return bool(run_scalar([goal], point)[goal]) and exact.holds(excused, point)

    point = _first(test, islice(samples.sample(ordered([goal]), 1024), 24))
    return None if point is None else shrink(judge, point, test)
