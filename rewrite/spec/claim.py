"""The claim of one instance: whatever the replacement can give, the pattern may give too."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from rewrite.core.conditions import same_value
from rewrite.core.graph import Graph, Node, ordered
from rewrite.core.lower import Lanes, Value
from rewrite.errors import Span
from rewrite.lang.terms import Op, poison_of
from rewrite.spec import floats, guard
from rewrite.spec import relaxations as relax
from rewrite.spec.effects import Bits
from rewrite.spec.instances import Instance
from rewrite.spec.invalidity import Invalidity
from rewrite.spec.readings import Readings
from rewrite.spec.relaxations import Relaxation
from rewrite.spec.sides import USUAL, Choice, Side, variables_of


class Claim:
    def __init__(self, graph: Graph, instance: Instance) -> None:
        self.graph, self.instance, self.form = graph, instance, instance.form
        self.variables = variables_of(graph, instance)
        self.new = Side(graph, instance, self._scrambled() or self.variables)
        self.replacement = self.new.lanes(self.form.replacement)
        self.old = Side(graph, instance, self.variables, USUAL)
        self.old.arbitrary = self.new.arbitrary
        self.pattern = self.old.lanes(self.form.pattern)
        self.readings = Readings(self.old, self.new)
        self.precondition = guard.admitted(instance.case.rest, self._strictly())

    def _scrambled(self) -> dict[str, Lanes]:
        def lane(name: str, index: int, node: Node) -> Value:
            poison = graph.input(f"{poison_of(name)}.{index}", 1)
            other = graph.input(f"other bits:{name}.{index}", node.bits)
            return Value(graph.apply("bcsel", node.bits, poison, other, node), graph.false)

        graph = self.graph
        variables = self.variables.items() if self.form.refines_poison else ()
        return {name: [lane(name, i, v.node) for i, v in enumerate(ls)] for name, ls in variables}

    @property
    def opaque(self) -> list[Op]:
        """The opcodes that are not modelled in full, so that a counterexample may be unreal."""
        capped = (*self.instance.capped("contract"), *self.instance.capped("inexact"))
        return [*self.old.opaque, *self.new.opaque, *(call.op for call in capped)]

    def violation(self, choices: Sequence[Choice] = (USUAL,), way: Relaxation = None) -> Node:
        """The guard holds, and the replacement gives what the pattern does with none of `choices`.

        The instance is sound if this is never true, for some choices and some relaxation.
        """
        graph, new = self.graph, self.readings.replacement(way)
        # Writing a side out also records what its instructions do, so it comes before comparing.
        new.lanes(self.form.replacement)
        unexplained = []
        for choice in choices:
            old = self.readings.pattern(choice, way, new)
            old.lanes(self.form.pattern)
            compare = partial(self._agrees, old, new, way)
            if self.new.effects:
                written = old if way is None else self.readings.pattern(choice, None, self.new)
                agrees = self._refines(written, compare)
            else:
                agrees = compare()
            allowed = self.readings.allowed(way, old, new)
            unexplained.append(graph.negate(graph.all(agrees, *allowed)))
        return graph.all(self.precondition, *unexplained)

    def has_value(self) -> dict[Span | None, Node]:
        """Where the guard holds and some lane is defined, and where each licensed step is real too.

        A rule is vacuous if one of these is false in every instance.
        """
        graph, old = self.graph, self._strictly()
        old.real, old.must_be_real = self.instance.licensed("inexact"), True
        undefined: dict[Span | None, Node] = {
            None: graph.all(*(lane.undefined for lane in old.lanes(self.form.pattern)))
        }
        for call, lanes in old.values.items():
            if call in old.real:
                undefined[call.span] = graph.any(*(n for v in lanes for n in v.undefined_parts()))
        valid = graph.all(self.precondition, graph.negate(old.malformed))
        if old.effects:
            poison = graph.all(
                *old.effects.poison(self.form.pattern), graph.negate(old.effects.traps)
            )
            valid = graph.all(valid, graph.negate(graph.any(old.effects.invalid, poison)))
        return {at: graph.all(valid, graph.negate(node)) for at, node in undefined.items()}

    def _strictly(self) -> Side:
        return Side(self.graph, self.instance, self.variables, USUAL, inherits=True)

    def _refines(self, pattern: Side, agrees: Callable[[Bits], Node]) -> Node:
        """On a user's layer. `agrees` compares the bits of all lanes but those that it is given."""
        graph, form = self.graph, self.form
        pattern.lanes(form.pattern)
        old, new = pattern.effects, self.new.effects
        assert old and new
        poison = old.poison(form.pattern)
        pairs = zip(poison, new.poison(form.replacement), strict=True)
        same = graph.all(*(graph.any(was, graph.negate(now)) for was, now in pairs), agrees(poison))
        kept = graph.all(
            graph.negate(new.newly_invalid),
            graph.apply("ieq", 1, old.traps, new.traps),
            graph.any(old.traps, same),
        )
        return graph.any(graph.all(old.invalid, graph.negate(old.traps)), kept)

    def _agrees(self, old: Side, new: Side, way: Relaxation, moot: Bits = ()) -> Node:
        graph, root = self.graph, self.form.pattern
        has_nsz = (root, "nsz") in self.instance.case.granted and root.op.gives_float
        same: floats.SameFloat = same_value
        signs_only = isinstance(way, relax.OverReals) and way.signs_only
        if old.real and relax.is_licensed_float(root, self.instance.licensed("inexact")):
            same = floats.same_number
        elif signs_only or has_nsz:
            same = floats.same_but_for_zero_sign
        lanes = self._lanes_agree(old, new, same, moot)
        # All that is known about the uses holds at once, so one view that agrees is enough.
        # Over the reals one zero may stand for the other, but not for what looks like the other.
        uses = () if old.swaps_zeros else self.instance.case.uses
        given = lanes
        if uses and lanes[1:] and not has_nsz:
            given = self._lanes_agree(old, new, same_value, moot)
        stored = dict.fromkeys(self._stored(old, new, given) if uses else ())
        views = [graph.all(*(self._looks_same(old, u.op, *each) for each in stored)) for u in uses]
        stays_valid = graph.any(graph.negate(self.new.invalid), old.invalid)
        if self._may_pick_invalid(old):
            stays_valid = graph.all(stays_valid, *map(graph.negate, (old.invalid, old.malformed)))
        return graph.all(graph.any(graph.all(*lanes), *views, old.malformed), stays_valid)

    def _lanes_agree(self, old: Side, new: Side, same: floats.SameFloat, moot: Bits) -> Bits:
        graph, root = self.graph, self.form.pattern
        pairs = zip(old.lanes(root), new.lanes(self.form.replacement), strict=True)
        lanes = [floats.agrees(graph, p, r.node, same) for p, r in pairs]
        lanes = [*map(graph.any, moot, lanes)] if moot else lanes
        if old.invalid is not old.malformed:  # No shader is, so the lanes that it reaches are moot.
            reached = (graph.all(old.invalid, v.undefined) for v in Invalidity(old).lanes(root))
            lanes = [*map(graph.any, lanes, reached)]
        return lanes

    def _stored(self, old: Side, new: Side, agree: Bits) -> Iterator[tuple[Bits, Bits]]:
        """The two results as their readers get them: a licensed one may be flushed or not."""
        for is_flushed in (False, True):
            was, now = (
                tuple(
                    side.stored(side.flushed_after_all(lane.node) if is_flushed else lane.node)
                    for lane in side.lanes(term)
                )
                for side, term in ((old, self.form.pattern), (new, self.form.replacement))
            )
            if was[1:]:  # A lane that agrees is one that the pattern may give.
                lanes = zip(agree, now, was, strict=True)
                was = tuple(self.graph.apply("bcsel", p.bits, same, r, p) for same, r, p in lanes)
            yield was, now

    def _looks_same(self, old: Side, use: Op, was: Sequence[Node], now: Sequence[Node]) -> Node:
        graph, before, after = self.graph, old.view(use, was), old.view(use, now)
        undefined = graph.any(*(view.undefined for view in (*before, *after)))
        both_ways = zip((*before, *after), (*after, *before), strict=True)
        seen = (floats.agrees(graph, a, b.node) for a, b in both_ways)
        return graph.all(graph.negate(undefined), *seen)

    def _may_pick_invalid(self, old: Side) -> bool:
        """An undefined variable's own value is a pick too."""
        own = {v.node for name in self.instance.undefined_variables for v in self.variables[name]}
        has_picks = bool(old.choice and old.choice.values)
        return bool(own) and (has_picks or not own.isdisjoint(ordered([old.invalid])))
