"""Proposing how the pattern may use its freedoms: which zeros flip, and what is undefined is what.

Nothing here is trusted for a proof, since `spec` ignores what the rule does not allow. A refutation
needs the opposite, that no choice explains the point, which `Witnesses.rules_out` shows.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import islice, product

from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph, Node, ordered
from rewrite.core.lower import Lowering, NoMeaning, Value
from rewrite.core.modes import IEEE
from rewrite.lang.terms import Call, Op, below, instructions
from rewrite.prove.relaxations import subsets
from rewrite.solve import exact, tactics
from rewrite.solve.samples import Point
from rewrite.solve.search import Budget, Outcome, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.spec import relaxations as relax
from rewrite.spec.claim import Claim
from rewrite.spec.floats import holds_floats
from rewrite.spec.instruction import RESULT
from rewrite.spec.relaxations import OverReals, Relaxation
from rewrite.spec.sides import USUAL, Choice, Side, Slot

MOST_ZEROS = 6  # Each doubles the size of the goal.
MOST_PICKS = 8
_MOST_GUESSES = 512
_PICK_INPUT = "pick:"

Picks = Mapping[Slot, Node]


class Witnesses:
    """The choices for one reading of a claim. They grow as points turn up that need more."""

    def __init__(
        self,
        graph: NormalGraph,
        claim: Claim,
        way: Relaxation = None,
        picks: Sequence[Picks] = ({},),
        chips: Node | None = None,
    ) -> None:
        """With `chips`, an answer to a reading of the hardware, the other chips go bit for bit."""
        self.graph, self.claim, self.way, self.chips = graph, claim, way, chips
        zeros = _zeros(claim, way) if claim.instance.case.granted or way else []
        self.complete = len(zeros) <= MOST_ZEROS
        self._flips = subsets(zeros[:MOST_ZEROS])
        self.picks = [*picks]
        self._set_goal()

    def _set_goal(self) -> None:
        self.plain_goal = self._violation(self.picks)
        self.__dict__.pop("goal", None)
        self.__dict__.pop("nodes", None)

    @cached_property
    def goal(self) -> Node:
        return self.graph.simplified(self.plain_goal)

    def _violation(self, picks: Sequence[Picks]) -> Node:
        pairs = product(picks, self._flips)
        choices = [Choice(flips, values) if flips or values else USUAL for values, flips in pairs]
        violation = self.claim.violation(choices, self.way)
        if not self.chips:
            return violation
        return self.claim.graph.apply(
            "bcsel", 1, self.chips, violation, self.claim.violation(choices)
        )

    @cached_property
    def nodes(self) -> list[Node]:
        return ordered([self.goal])

    @cached_property
    def _side(self) -> Side:
        side = self.claim.readings.pattern(USUAL, self.way, self.claim.new)
        side.lanes(self.claim.form.pattern)
        return side

    @cached_property
    def _undefined(self) -> dict[Slot, Node]:
        """The pattern's inner results that can be undefined. The root's needs no choice."""
        claim, side = self.claim, self._side
        if not side.undefined:
            return {}
        cuts = self.way.cuts if isinstance(self.way, OverReals) else ()
        cut = {each.old for each in cuts if not relax.is_comparison(each.old)}
        above = {*below(claim.form.pattern)} - {*below(*cut)}
        # What only a licensed float reads is undefined with it.
        read = below(*(arg for c in side.real if c.op.gives_float for arg in c.args))
        merged = {call for call in read if call in side.real}
        return {
            slot: self.graph.simplified(where)
            for slot, where in side.undefined.items()
            if (slot.step or slot.call is not claim.form.pattern) and slot.call in above - merged
        }

    @property
    def can_pick(self) -> bool:
        return bool(self._undefined)

    @cached_property
    def all_defined(self) -> Node:
        return self.graph.negate(self.graph.any(*self._undefined.values()))

    def holds(self, point: Point) -> bool:
        """None of the choices so far explains the point."""
        if self.way is None:
            return bool(run_scalar([self.goal], point)[self.goal])
        return exact.holds(self.nodes, self._with_cuts(point))

    def _with_cuts(self, point: Point) -> Point:
        """A cut stands for any value. The one that the pattern computes makes the example."""
        cuts = self.way.cuts if isinstance(self.way, OverReals) else ()
        plain = self.claim.graph
        own = {
            str(
                plain.to_bits(self.claim.readings.cut_value(cut._replace(negated=False))).detail
            ): node
            for cut in cuts
            for node in [self.claim.old.values[cut.old][cut.old_lane].node]
        }
        values = run_scalar(own.values(), point)
        return point | {name: values[node] for name, node in own.items()}

    def rules_out(self, point: Point) -> bool:
        """No choice at all explains the point."""
        if not self.holds(point):
            return False
        if not self.can_pick or exact.holds(ordered([self.all_defined]), point):
            return True
        return self._explanation(point).unsat

    def learn(self, point: Point) -> bool:
        """Add picks that explain the point, in terms that may explain others too."""
        if not self.can_pick or len(self.picks) >= MOST_PICKS or not self.holds(point):
            return False
        found = self._explanation(point).point
        if found is None:
            return False
        plain, inputs = self.claim.graph, self._pick_inputs
        slots = [s for s, where in self._undefined.items() if exact.holds(ordered([where]), point)]
        solved = {s: plain.const(found.get(str(x.detail), 0), x.bits) for s, x in inputs.items()}
        pools = [[*self._terms(inputs[slot].bits), solved[slot]] for slot in slots]
        values = run_scalar((node for pool in pools for node in pool), point)
        nodes, point = ordered([self._open_goal]), self._with_cuts(point)
        picks: Picks = solved
        for guess in islice(product(*pools), _MOST_GUESSES):
            given = {str(inputs[s].detail): values[x] for s, x in zip(slots, guess, strict=True)}
            if not exact.holds(nodes, point | given):
                picks = dict(zip(slots, guess, strict=True))
                break
        if picks in self.picks:
            return False
        self.picks.append(picks)
        self._set_goal()
        return True

    def _terms(self, bits: int) -> list[Node]:
        """The replacement's own values are likeliest, the latest first."""
        claim, plain = self.claim, self.claim.graph
        steps = [claim.replacement, *reversed(claim.new.values.values()), *claim.variables.values()]
        values = [part for lanes in steps for v in lanes for part in (v, *_halves(v))]
        nodes = [value.node for value in values if value.node.bits == bits]
        if bits == 1:
            return [plain.false, plain.true]
        zero = plain.const(0, bits)
        negated = [plain.apply("isub", bits, zero, node) for node in nodes[:1]]
        wider = [v.node for v in claim.replacement if v.node.bits > bits]
        nodes += [plain.apply("u2u", bits, node) for node in wider]
        return list(dict.fromkeys([*nodes, zero, plain.const(-1, bits), *negated]))

    @cached_property
    def _pick_inputs(self) -> dict[Slot, Node]:
        graph, widths = self.claim.graph, self._side.widths
        return {
            s: graph.input(f"{_PICK_INPUT}{i}", widths[s]) for i, s in enumerate(self._undefined)
        }

    @cached_property
    def _open_goal(self) -> Node:
        return self.graph.simplified(self._violation([self._pick_inputs]))

    def _explanation(self, point: Point) -> Outcome:
        """Values for the undefined results with which the pattern agrees at the point."""
        graph, goal = self.graph, self._open_goal
        varying: set[Node] = set()
        for node in ordered([goal]):
            if str(node.detail).startswith(_PICK_INPUT) or not varying.isdisjoint(node.args):
                varying.add(node)
        point, fixed = self._with_cuts(point), {}
        try:
            for node in {goal, *(arg for each in varying for arg in each.args)} - varying:
                value = exact.bits(ordered([node]), point)
                fixed[node] = graph.const(value, node.bits, node.is_float)
        except exact.Unclear:
            return Outcome()
        agrees = graph.negate(graph.rebuilt([goal], fixed)[goal])
        if exact.leaves_out_rounding(agrees):
            return Outcome()
        return Search(graph, agrees, Budget(1.0)).run(tactics.FULL)


def _halves(value: Value) -> Sequence[Value]:
    return value.parts.values if value.parts and value.parts.kind == "halves" else ()


def _zeros(claim: Claim, way: Relaxation) -> list[Slot]:
    """The zeros whose sign the pattern may choose, less any that add nothing.

    An instruction that the replacement goes on using has one sign for both sides: an input.
    """
    instance, root = claim.instance, claim.form.pattern
    licensed = instance.licensed("inexact") if isinstance(way, OverReals) else frozenset()
    if relax.is_licensed_float(root, licensed):
        return []
    zeros: list[Slot] = []
    covered = set() if instance.case.uses else {root}
    for call in instructions(root):
        if call in licensed:
            is_cut = isinstance(way, OverReals) and any(cut.old is call for cut in way.cuts)
            if call not in covered and not is_cut:
                zeros += _slots(call, [RESULT])
        elif (call, "nsz") in instance.case.granted and call not in instance.retained:
            sizes = tuple(instance.sizing[term.size] for term in (*call.args, call))
            operands = range(len(call.args)) if _tells_zeros_apart(call.op, sizes) else ()
            zeros += _slots(call, [*[RESULT] * (call not in covered), *operands])
        else:
            continue
        for arg, type_ in zip(call.args, call.op.sources, strict=True):
            if holds_floats(call.op, type_) and isinstance(arg, Call):
                covered.update(instructions(arg)[:1])
    return zeros


def _slots(call: Call, operands: Sequence[int]) -> Iterator[Slot]:
    for index in operands:
        term = call if index == RESULT else call.args[index]
        type_ = call.op.result if index == RESULT else call.op.sources[index]
        halves = 1 if type_.base == "float" else 2 * holds_floats(call.op, type_)
        for lane, half in product(range(term.lanes or 1), range(halves)):
            yield Slot(call, index, lane, half)


@cache
def _tells_zeros_apart(op: Op, sizes: tuple[int, ...]) -> bool:
    """Whether the sign of a zero operand can change more than the sign of a zero result."""
    if not op.is_float or (op.is_builtin and "packed" in op.attributes):
        return False
    graph = Graph()
    lowering = Lowering(graph, IEEE)
    operands = [
        [lowering.defined(graph.to_float(x) if source.base == "float" else x)] * (source.lanes or 1)
        for i, source in enumerate(op.sources)
        for x in [graph.input(str(i), sizes[i])]
    ]
    try:
        nodes = ordered(value.node for value in lowering.apply(op, operands, sizes[-1]))
    except NoMeaning:
        return False
    if op.result.base != "float" and nodes[-1].is_float and nodes[-1].op != "to_float":
        return True
    telling = ("ieee_div", "ieee_pow", "ieee_atan2", "to_bits", "ieee_is_negative", "roughly")
    return any(node.op in telling for node in nodes)
