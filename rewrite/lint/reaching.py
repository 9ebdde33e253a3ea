"""Searches for a counterexample on which no earlier rule of the pass fires.

The rule is proved again with "it fires, and none before it does" added to its guard. Options,
readers and which variables are constants are inputs of that goal. This only says where a refuted
rule goes wrong: if nothing is left to refute, the rule is `shadowed`, and stays refuted.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from rewrite.check.site import Reach, Site
from rewrite.core.dialect import dialect_of
from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph, Node
from rewrite.core.licences import can_refuse
from rewrite.core.lower import Lanes, Lowering, NoMeaning
from rewrite.lang import guards as g
from rewrite.lang.rules import Rule
from rewrite.lang.terms import (
    Call,
    Literal,
    Op,
    Ref,
    Sizing,
    Swizzle,
    Term,
    Var,
    instructions,
    unswizzled,
    walk,
)
from rewrite.lint.conditions import Situation
from rewrite.lint.rivals import comes_first
from rewrite.lint.subsume import Embedding, embeddings
from rewrite.prove.prover import Proof
from rewrite.prove.verdict import Counterexample, Settings, Verdict
from rewrite.solve import tactics
from rewrite.solve.samples import Point
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance, TooManyCases

_MOST_EMBEDDINGS = 64


def search(
    rule: Rule,
    verdict: Verdict,
    earlier: Sequence[Rule],
    settings: Settings,
    tick: Callable[[], None],
) -> tuple[Reach, int | None]:
    """Also gives the index of the earlier rule that takes the verdict's own counterexample."""
    assert verdict.counterexample
    taken_by = None
    with suppress(NoMeaning, TooManyCases):
        for place, point in _places(rule, verdict.counterexample, earlier, settings, tick):
            if (answers := place.answered(place.escapes, point)) is not None:
                return Reach("reached", place.site(answers)), None
            if taken_by is None and (answers := place.answered(place.own_guard, point)) is not None:
                values = run_scalar(place.earlier, answers)
                taken_by = next((i for i, fires in enumerate(place.earlier) if values[fires]), None)
        for is_plain in (True, False):
            proof = _Past(rule, settings, tick, earlier, is_plain)
            other = proof.run()
            if other.status == "refuted" and proof.refutation:
                claim, point = proof.refutation
                site = proof.places[claim].site(point)
                other = replace(other, instances=verdict.instances)
                return Reach("reached", site, other), taken_by
        if other.status != "unknown" and earlier:
            return Reach("shadowed"), taken_by
    return Reach("unknown"), taken_by


def _places(
    rule: Rule,
    example: Counterexample,
    earlier: Sequence[Rule],
    settings: Settings,
    tick: Callable[[], None],
) -> Iterator[tuple[_Place, Point]]:
    """The instances that the example refutes."""
    form, bits = rule.forms[example.form], {shown.label: shown.bits for shown in example.inputs}
    lanes = {
        f"{shown.label}.{lane}": text
        for shown in example.inputs
        for lane, text in enumerate(shown.hex.split(","))
    }
    if not all(text.startswith("0x") for text in lanes.values()):
        return
    point = {name: int(text, 16) for name, text in lanes.items()}
    sizes = {term.size: bits[term.name] for term in walk(form.pattern) if isinstance(term, Var)}
    sizes[form.pattern.size] = example.pattern.bits
    sizings = tuple(s for s in form.sizings if all(s[i] == n for i, n in sizes.items()))
    narrowed = replace(rule, forms=(replace(form, sizings=sizings),))
    for judge in Proof(narrowed, settings, tick).judges():
        instance = judge.claim.instance
        calls = enumerate(instructions(form.pattern))
        modifiers = {(i, name) for i, call in calls for name in instance.modifiers(call)}
        is_alike = str(instance.mode) == example.mode and modifiers == {*example.modifiers}
        if is_alike and judge.refutes(point):
            yield _Place(judge.claim, earlier, is_plain=True), point


class _Past(Proof):
    """A proof that leaves out what the earlier rules take."""

    def __init__(
        self,
        rule: Rule,
        settings: Settings,
        tick: Callable[[], None],
        earlier: Sequence[Rule],
        is_plain: bool,
    ) -> None:
        super().__init__(rule, settings, tick)
        self._earlier, self._is_plain = earlier, is_plain
        self.places: dict[Claim, _Place] = {}

    def claim(self, graph: Graph, instance: Instance) -> Claim:
        claim = super().claim(graph, instance)
        place = self.places[claim] = _Place(claim, self._earlier, self._is_plain)
        claim.precondition = graph.all(claim.precondition, place.escapes)
        return claim


class _Place(Situation):
    """Where the pattern of one instance matches.

    A plain place is the one that a test would build: it is scalar, has no flag that the rule does
    not ask for, and its analyses know all but what the program's inputs hide. It is preferred.
    Otherwise all of that is left open, so that no way to reach the rule is missed.
    """

    def __init__(self, claim: Claim, earlier: Sequence[Rule], is_plain: bool) -> None:
        self._claim, self._is_plain = claim, is_plain
        form, instance, graph = claim.form, claim.instance, claim.graph
        self._vouched = [a for a in g.atoms(instance.case.rest) if isinstance(a, g.Asks)]
        self._vouched = [asks for asks in self._vouched if not asks.negated]
        self._option_names: dict[Hashable, str] = {}
        super().__init__(form, instance.sizing, Lowering(graph, instance.mode))
        self.earlier = [
            graph.any(
                *(
                    self.fires(rival, embedding)
                    for rival in comes_first(rule, form)
                    for embedding in islice(
                        embeddings(rival.pattern, form.pattern), _MOST_EMBEDDINGS
                    )
                )
            )
            for rule in earlier
        ]
        self.escapes = graph.all(self.own_guard, graph.negate(graph.any(*self.earlier)))

    def answered(self, goal: Node, point: Point) -> Point | None:
        """The point, with answers that make the goal true."""
        inputs = [lane.node for lanes in self._claim.variables.values() for lane in lanes]
        values = {x: self.graph.const(point[str(x.detail)], x.bits) for x in inputs}
        graph = NormalGraph()
        rest = graph.simplified(self.graph.rebuilt([goal], values)[goal])
        found = Search(graph, rest, Budget(1.0)).run(tactics.FULL).point
        return None if found is None else self._simplest(goal, found | point)

    def _simplest(self, goal: Node, point: Point) -> Point:
        """With no more options, constants and readers than the goal needs."""
        names = [str(node.detail) for node in self._answers.values()]
        point = dict.fromkeys(names, 0) | point
        for name in (*names, *names):
            if point[name] and run_scalar([goal], point | {name: 0})[goal]:
                point = point | {name: 0}
        return point

    def site(self, point: Point) -> Site:
        claim, goal = self._claim, self.escapes
        point, calls = self._simplest(goal, point), instructions(claim.form.pattern)
        flags, options, true = set(claim.instance.case.granted), {}, set()
        for question, node in self._answers.items():
            name = str(node.detail)
            if question in self._option_names:
                if point[name] or not run_scalar([goal], point | {name: 1})[goal]:
                    options[self._option_names[question]] = bool(point[name])
            elif point[name]:
                true.add(question)
        flags |= {q[1:] for q in true if isinstance(q, tuple) and q[0] == "flag"}
        constants = [name for name in claim.variables if ("constant", name) in true]
        variables = {t.name: t for t in walk(claim.form.pattern) if isinstance(t, Var)}
        others = {
            name: point.get(f"{name}.1", 0)
            for name, var in variables.items()
            if self._has_second_lane(var) and (var.const or name in constants)
        }
        alike = point | {f"{name}.1": point.get(f"{name}.0", 0) for name in others}
        return Site(
            claim.instance.sizing,
            tuple(sorted((calls.index(call), name) for call, name in flags if call in calls)),
            tuple(options.items()),
            tuple(constants),
            tuple(i for i, call in enumerate(calls) if ("shared", call) in true),
            tuple(i for i, atom in enumerate(g.atoms(claim.form.guard)) if atom in self._vouched),
            () if run_scalar([goal], alike)[goal] else tuple(others.items()),
        )

    def _guard(self, guard: g.Guard, embedding: Embedding, sizing: Sizing) -> Node:
        graph = self.graph
        match guard:
            case g.ModeIs(name, size):
                answer = graph.const(sizing[size] in getattr(self._claim.instance.mode, name), 1)
            case g.UsedOnce(call):  # Asked this way round, the simplest answer is no other reader.
                answer = graph.negate(self._answer(("shared", embedding[call])))
            case _:
                if isinstance(guard, g.OptionIs):
                    option = guard.option
                    self._option_names["option", option.condition or option.name] = option.name
                return super()._guard(guard, embedding, sizing)
        return graph.negate(answer) if guard.negated else answer

    def _flag(self, op: Op, call: Term, name: str) -> Node:
        assert isinstance(call, Call)
        instance = self._claim.instance
        if any(modifier.name == name.partition("=")[0] for modifier in op.modifiers):
            settings = instance.modifiers(call)
            return self.graph.const(any(name in (s, s.partition("=")[0]) for s in settings), 1)
        granted = instance.case.granted
        has = (call, name) in granted or (name == "contract" and (call, "inexact") in granted)
        if self._is_plain and op.is_builtin and name in g.LICENCES:
            has |= not can_refuse(op, name) and (call, name) not in instance.case.denied
        if has or self._is_plain or (call, name) in instance.case.denied:
            return self.graph.const(has, 1)
        return self._answer(("flag", call, name))

    def _has_second_lane(self, var: Var) -> bool:
        """Constants whose lanes differ get past a rule for one value."""
        has_vectors = dialect_of(self._claim.form.layer).has_vectors
        return has_vectors and not (self._is_plain or var.lanes or var.name in self._enumerated)

    def _lanes(self, term: Term) -> list[Node]:
        if not isinstance(term, Var):
            return super()._lanes(term)
        lanes = [lane.node for lane in self._claim.variables[term.name][: term.lanes or 1]]
        if self._has_second_lane(term):
            return [*lanes, self.graph.input(f"{term.name}.1", lanes[0].bits)]
        return lanes if term.lanes else lanes * 2

    def _asks(self, asks: g.Asks, embedding: Embedding, sizing: Sizing) -> Node:
        graph, op, values = self.graph, asks.op, [*map(unswizzled, asks.args)]
        is_matched = all(isinstance(value, Var | Ref) for value in values)
        if not (self._is_plain and op.kind == "fact" and op.body and is_matched):
            return super()._asks(asks, embedding, sizing)
        lanes = self._claim.old.apply(op, [self._value(arg, embedding) for arg in asks.args], 1)
        known = [] if _is_hint(op) else [self._is_known(_bound(v, embedding)) for v in values]
        answer = graph.all(*known, *(lane.node for lane in lanes))
        return graph.negate(answer) if asks.negated else answer

    def _value(self, term: Term, embedding: Embedding) -> Lanes:
        if isinstance(term, Swizzle):
            whole = self._value(term.value, embedding)
            return [whole[index] for index in term.indices]
        return self._claim.old.lanes(_bound(term, embedding))[: term.lanes or 1]

    def _is_known(self, term: Term) -> Node:
        """Nothing is known of a variable, unless it is a constant or the rule needs a fact."""
        var = unswizzled(term)
        asked = (unswizzled(arg) for a in self._vouched if not _is_hint(a.op) for arg in a.args)
        if not isinstance(var, Var) or any(
            isinstance(x, Var) and x.name == var.name for x in asked
        ):
            return self.graph.true
        return self._is_constant(var)


def _bound(term: Term, embedding: Embedding) -> Term:
    assert isinstance(term, Var | Ref)
    return embedding[term.name if isinstance(term, Var) else term.call]


def _is_hint(fact: Op) -> bool:
    return bool(fact.body and isinstance(fact.body.term, Literal))
