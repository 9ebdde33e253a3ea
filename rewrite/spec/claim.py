"""The claim of one instance: whatever the replacement can give, the pattern may give too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from rewrite.lang.terms import Call, Op, Term, Var, walk
from rewrite.ops.conditions import same_value
from rewrite.ops.graph import Graph, Node
from rewrite.ops.lower import Lanes, Value
from rewrite.spec import floats, guard
from rewrite.spec import relaxations as relax
from rewrite.spec.instances import Instance
from rewrite.spec.relaxations import Contraction, Cut, OverReals, Relaxation
from rewrite.spec.sides import Choice, Side

USUAL = Choice()


class Claim:
    def __init__(self, graph: Graph, instance: Instance) -> None:
        self.graph, self.instance, self.form = graph, instance, instance.form
        self.variables: dict[str, Lanes] = {}
        for term in walk(self.form.pattern):
            if isinstance(term, Var) and len(self.variables.get(term.name, ())) < (term.lanes or 1):
                names = [f"{term.name}.{lane}" for lane in range(term.lanes or 1)]
                nodes = [graph.input(name, instance.sizing[term.size]) for name in names]
                self.variables[term.name] = [Value(node, graph.false) for node in nodes]
        self.new = Side(graph, instance, self.variables)
        self.replacement = self.new.lanes(self.form.replacement)
        self.old = self.pattern_side(USUAL, None, self.new)
        self.pattern = self.old.lanes(self.form.pattern)
        self.precondition = guard.admitted(instance.case.rest, self._strictly())

    @property
    def opaque(self) -> list[Op]:
        """The opcodes that were read as unknown functions, since they have no value."""
        return [*self.old.opaque, *self.new.opaque]

    def violation(self, choices: Sequence[Choice] = (USUAL,), way: Relaxation = None) -> Node:
        """The guard holds, and the replacement gives what the pattern does with none of `choices`.

        The instance is sound if this is never true, for some choices and some relaxation.
        """
        graph, new = self.graph, self.replacement_side(way)
        replacement = new.lanes(self.form.replacement)
        unexplained = []
        for choice in choices:
            old = self.pattern_side(choice, way, new)
            agrees = self._agrees(old, old.lanes(self.form.pattern), replacement)
            unexplained.append(graph.negate(graph.all(agrees, *self._allowed(way, old, new))))
        return graph.all(self.precondition, *unexplained)

    @cached_property
    def has_value(self) -> Node:
        """The guard holds, and some lane is defined and, if it is read so, real. Else: vacuous."""
        graph, old = self.graph, self._strictly()
        old.real, old.must_be_real = self.instance.licensed("inexact"), True
        lanes = old.lanes(self.form.pattern)
        return graph.all(self.precondition, graph.negate(graph.all(*(v.undefined for v in lanes))))

    def _strictly(self) -> Side:
        return Side(self.graph, self.instance, self.variables, USUAL, inherits=True)

    def _agrees(self, old: Side, pattern: Lanes, replacement: Lanes) -> Node:
        graph, root = self.graph, self.form.pattern
        same: floats.SameFloat = same_value
        if old.real and relax.is_licensed_float(root, self.instance.licensed("inexact")):
            same = floats.same_number
        elif (root, "nsz") in self.instance.case.granted and root.op.gives_float:
            same = floats.same_but_for_zero_sign
        pairs = list(zip(pattern, replacement, strict=True))
        lanes = [floats.agrees(graph, p, r.node, same) for p, r in pairs]
        if old.invalid is not graph.false:  # No shader is, so the lanes that it reaches are moot.
            reached = (graph.all(old.invalid, v.undefined) for v in self._strictly().lanes(root))
            lanes = [*map(graph.any, lanes, reached)]
        # All that is known about the uses holds at once, so one view that agrees is enough.
        views = []
        for use in self.instance.case.uses:
            nearest = [
                graph.apply("bcsel", p.node.bits, agrees, r.node, p.node) if pairs[1:] else p.node
                for agrees, (p, r) in zip(lanes, pairs, strict=True)
            ]
            before = old.view(use.op, nearest)
            after = old.view(use.op, [r.node for r in replacement])
            undefined = graph.any(*(view.undefined for view in (*before, *after)))
            seen = (floats.agrees(graph, a, b.node) for a, b in zip(before, after, strict=True))
            views.append(graph.all(graph.negate(undefined), *seen))
        stays_valid = graph.any(graph.negate(self.new.invalid), old.invalid)
        return graph.all(graph.any(graph.all(*lanes), *views), stays_valid)

    def pattern_side(self, choice: Choice, way: Relaxation, new: Side) -> Side:
        if choice is USUAL and way is None and hasattr(self, "old"):
            return self.old
        old = Side(self.graph, self.instance, self.variables, choice)
        old.arbitrary = new.arbitrary
        if isinstance(way, Contraction):
            old.contracted, old.omitted = self.instance.licensed("contract"), way.omitted
            old.ideal = old.contracted if way.ideal else ()
        elif isinstance(way, OverReals):
            old.real = licensed = self.instance.licensed("inexact")
            old.must_be_real = True
            old.exact = [
                call
                for call in relax.exact_readers(self.form.pattern, licensed)
                if not relax.is_comparison(call) and not relax.is_licensed_float(call, licensed)
            ]
            old.given = {(cut.old, cut.old_lane): self.cut_value(cut) for cut in way.cuts}
        return old

    def replacement_side(self, way: Relaxation) -> Side:
        if way is None or (isinstance(way, Contraction) and not way.ideal):
            return self.new
        new, calls = Side(self.graph, self.instance, self.variables), relax.below
        if isinstance(way, Contraction):
            new.ideal = calls(self.form.replacement)
        elif relax.is_licensed_float(self.form.pattern, self.instance.licensed("inexact")):
            new.real = calls(self.form.replacement)
        else:
            new.real, new.unflushed = way.crossing, calls(*way.tests)
            new.given = {
                (cut.new, cut.new_lane): self._signed(self.cut_value(cut), cut.negated)
                for cut in way.cuts
            }
        return new

    def _allowed(self, way: Relaxation, old: Side, new: Side) -> Iterator[Node]:
        """What must hold for the licences to allow the relaxation."""
        graph, pattern = self.graph, self.form.pattern
        if isinstance(way, Contraction):
            readers = relax.exact_readers(pattern, self.instance.licensed("contract"))
            read = (old.lanes(term) for term in (pattern, *(a for r in readers for a in r.args)))
            keeps_last = not any(old.is_unrounded(value.node) for lanes in read for value in lanes)
            yield graph.const(keeps_last and (old.approximates or not way.ideal), 1)
        elif isinstance(way, OverReals):
            yield from (self.stands_for(cut, old.choice or USUAL) for cut in way.cuts)
            yield from (self._is_licensed_test(call, old, new) for call in way.tests)
            yield from (self._has_crossed(call, old, new) for call in way.crossing)

    def cut_value(self, cut: Cut) -> Node:
        """A licensed float may be off by any amount, so its readers must agree for every value."""
        place = relax.below(self.form.pattern).index(cut.old)
        bits = self.graph.input(f"cut:{place}.{cut.old_lane}", self.instance.sizing[cut.old.size])
        return self.graph.to_float(bits) if cut.negated else bits

    def stands_for(self, cut: Cut, choice: Choice = USUAL) -> Node:
        graph, sizing = self.graph, self.instance.sizing
        licensed = relax.is_licensed_float(cut.old, self.instance.licensed("inexact"))
        packed = "packed" in cut.old.op.attributes
        if not licensed or sizing[cut.old.size] != sizing[cut.new.size] or (packed and cut.negated):
            return graph.false
        new = Side(graph, self.instance, self.variables)
        new.real = relax.below(cut.new)
        given = self._signed(new.lanes(cut.new)[cut.new_lane].node, cut.negated)
        allowed = self.pattern_side(choice, OverReals(), new).lanes(cut.old)[cut.old_lane]
        return floats.agrees(graph, allowed, given, floats.same_number)

    def _is_licensed_test(self, call: Call, old: Side, new: Side) -> Node:
        graph = self.graph
        tests = [v for c in old.real if not c.op.gives_float for v in old.lanes(c)]
        lanes = [value.node for value in new.lanes(call)]
        signs = [lanes, [*map(graph.negate, lanes)]] if lanes[0].bits == 1 else [lanes]
        equal = (graph.all(*(self._among(lane, tests) for lane in each)) for each in signs)
        return graph.false if call.op.gives_float else graph.any(*equal)

    def _has_crossed(self, call: Call, old: Side, new: Side) -> Node:
        if call not in relax.compared(self.form.replacement) or len(call.args) < 2:
            return self.graph.false
        sources = [c for c in relax.below(*relax.compared(self.form.pattern)) if c in old.real]
        read = [value for source in sources for value in self._float_operands(source, old)]
        signed = (
            self._signed(value.node, negated)
            for value in self._float_operands(call, new)
            for negated in (False, True)
        )
        return self.graph.any(*(self._among(node, read) for node in signed))

    def _float_operands(self, call: Call, side: Side) -> list[Value]:
        args: list[Term] = [
            a for a, type_ in zip(call.args, call.op.sources, strict=True) if type_.base == "float"
        ]
        return [
            Value(self.graph.to_float(v.node), v.undefined) for a in args for v in side.lanes(a)
        ]

    def _among(self, node: Node, values: Sequence[Value]) -> Node:
        alike = (value for value in values if value.node.bits == node.bits)
        return self.graph.any(*(floats.agrees(self.graph, value, node) for value in alike))

    def _signed(self, node: Node, negated: bool) -> Node:
        return self.graph.apply("ieee_neg", node.bits, node) if negated else node
