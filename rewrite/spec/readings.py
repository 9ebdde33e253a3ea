"""The two sides as a relaxation reads them, and what must hold for the licences to allow it."""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.core.graph import Node, ordered
from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Term, below
from rewrite.spec import floats
from rewrite.spec import relaxations as relax
from rewrite.spec.relaxations import Contraction, Cut, OverReals, Relaxation
from rewrite.spec.sides import USUAL, Choice, Side


class Readings:
    """`old` and `new` are the pattern and the replacement as they are written."""

    def __init__(self, old: Side, new: Side) -> None:
        self.old, self.new, self.graph, self.variables = old, new, old.graph, old.variables
        self.instance, self.form = old.instance, old.instance.form
        self.narrowing = [c for c in self.instance.calls if "narrows" in c.op.attributes]

    def side(self, choice: Choice | None = None) -> Side:
        return Side(self.graph, self.instance, self.variables, choice)

    def pattern(self, choice: Choice, way: Relaxation, new: Side) -> Side:
        if choice is USUAL and way is None:
            return self.old
        old = self.side(choice)
        old.arbitrary = new.arbitrary
        if isinstance(way, Contraction):
            old.contracted, old.omitted = self.instance.licensed("contract"), way.omitted
            old.ideal = old.contracted if way.ideal else ()
            old.narrowing = self.narrowing
        elif isinstance(way, OverReals) and not way.signs_only:
            licensed = self.instance.licensed("inexact")
            ends = {cut.old for cut in way.cuts}
            # What makes an integer of a cut does so as it is written, like its counterpart.
            readers = {c for c in licensed if ends.intersection(map(relax.producer, c.args))}
            plain = {c for c in readers if not c.op.gives_float and not relax.is_comparison(c)}
            old.real, old.must_be_real, old.flushes = licensed - plain, True, way.flushes
            old.exact = [
                call
                for call in (*relax.exact_readers(self.form.pattern, licensed), *plain)
                if not relax.is_comparison(call) and not relax.is_licensed_float(call, licensed)
            ]
            old.given = {(cut.old, cut.old_lane): self.cut_value(cut) for cut in way.cuts}
        return old

    def replacement(self, way: Relaxation) -> Side:
        if way is None or (isinstance(way, Contraction) and not (way.ideal or self.narrowing)):
            return self.new
        if isinstance(way, OverReals) and way.signs_only:
            return self.new
        new, form = self.side(), self.form
        if isinstance(way, Contraction):
            licensed = self.instance.licensed("contract")
            ideal = relax.ideal(form.replacement, form.pattern, licensed)
            new.ideal = {*ideal, *self._copies(licensed)} if way.ideal else ()
            new.narrowing = self.narrowing
        elif relax.is_licensed_float(form.pattern, self.instance.licensed("inexact")):
            new.real, new.flushes = self._unrounded(form.replacement, form.pattern), way.flushes
        else:
            new.given = {
                (cut.new, cut.new_lane): self._signed(self.cut_value(cut), cut.negated)
                for cut in way.cuts
            }
        return new

    def _unrounded(self, new: Term, old: Call) -> set[Call]:
        licensed = self.instance.licensed("inexact")
        return relax.unrounded(new, old, licensed, self._copies(licensed))

    def _copies(self, licensed: frozenset[Call]) -> set[Call]:
        """The replacement's instructions that are licensed ones, or written just like them."""
        text = {term_text(call) for call in licensed}
        return {c for c in below(self.form.replacement) if term_text(c) in text}

    def allowed(self, way: Relaxation, old: Side, new: Side) -> Iterator[Node]:
        """What must hold for the licences to allow the relaxation."""
        graph, pattern = self.graph, self.form.pattern
        if isinstance(way, Contraction):
            readers = relax.exact_readers(pattern, self.instance.licensed("contract"))
            read = (old.lanes(term) for term in (pattern, *(a for r in readers for a in r.args)))
            keeps_last = not any(old.is_unrounded(value.node) for lanes in read for value in lanes)
            yield graph.const(keeps_last and (old.approximates or not way.ideal), 1)
        elif isinstance(way, OverReals) and way.signs_only:
            is_licensed = relax.is_licensed_float(pattern, self.instance.licensed("inexact"))
            yield graph.const(is_licensed and bool(self.instance.mode.ftz), 1)
        elif isinstance(way, OverReals):
            if new.real:
                yield graph.const(self._keeps_exact(new, self.form.replacement, old, pattern), 1)
            yield from (self.stands_for(cut, old.choice or USUAL) for cut in way.cuts)
            first: dict[tuple[Call, int], Node] = {}
            for cut in way.cuts:  # Two ways to compute a licensed value may round differently.
                value = self._signed(self.new.lanes(cut.new)[cut.new_lane].node, cut.negated)
                other = first.setdefault((cut.old, cut.old_lane), value)
                if other is not value:
                    yield floats.agrees(graph, self.new.defined(other), value)

    def _keeps_exact(self, new: Side, part: Term, old: Side, licensed_part: Call) -> bool:
        """No test or integer of the replacement has lost a rounding that is not the licence's.

        Each is as it is written, or is one of the pattern's, or reads only floats that may be off.
        A float's bits are not such a float, and neither is an integer whose bits are read as one.
        """
        real, written = ([lane.node for lane in side.lanes(part)] for side in (new, self.new))
        fresh = relax.decisions(real) - relax.decisions(written)
        fresh_bits = relax.converted(real) - relax.converted(written)
        if not fresh and not fresh_bits:
            return True
        pattern = [lane.node for lane in old.lanes(licensed_part)]
        names = relax.read_exactly(licensed_part, self.instance.licensed("inexact"))
        exact = {lane.node for name in names for lane in self.variables[name]}
        inputs = {lane.node for lanes in self.variables.values() for lane in lanes}
        integers = inputs - relax.read_as_floats(pattern)
        return not relax.read_as_floats(fresh_bits) & integers and all(
            read and not read & exact and relax.converted([node]) <= integers
            for node in fresh - relax.decisions(pattern)
            for read in [inputs & {*ordered([node])}]
        )

    def cut_value(self, cut: Cut) -> Node:
        """A licensed value may be off by any amount, so its readers must agree for every value."""
        place = below(self.form.pattern).index(cut.old)
        bits = self.graph.input(f"cut:{place}.{cut.old_lane}", self.instance.sizing[cut.old.size])
        return self.graph.to_float(bits) if cut.negated and bits.bits > 1 else bits

    def stands_for(self, cut: Cut, choice: Choice = USUAL) -> Node:
        """Over the reals, the two ends of the cut are equal."""
        graph, licensed = self.graph, self.instance.licensed("inexact")
        is_test = relax.is_comparison(cut.old)
        if not self._can_cut(cut):
            return graph.false
        new = self.side()
        old = self.pattern(choice, OverReals(flushes=is_test), new)
        if is_test:
            new.real, new.flushes = relax.crossing(cut.new, cut.old, licensed), True
        else:
            new.real = self._unrounded(cut.new, cut.old)
        # A test may compare a licensed float with an exact value, but all below it is as usual.
        test = relax.producer(cut.new)
        parts = test.args if is_test and test else (cut.new,)
        if not all(self._keeps_exact(new, part, old, cut.old) for part in parts):
            return graph.false
        given = self._signed(new.lanes(cut.new)[cut.new_lane].node, cut.negated)
        return floats.agrees(graph, old.lanes(cut.old)[cut.old_lane], given, floats.same_number)

    def _can_cut(self, cut: Cut) -> bool:
        licensed, sizing = self.instance.licensed("inexact"), self.instance.sizing
        if relax.is_comparison(cut.old):
            test, measured = relax.producer(cut.new), cut.old.args[0]
            fits = relax.is_licensed_test(cut.old, licensed) and test and relax.is_comparison(test)
            has_sign = sizing[cut.old.size] == 1
        else:
            fits, measured = relax.is_licensed_float(cut.old, licensed), cut.old
            has_sign = "packed" not in cut.old.op.attributes
        if not fits or sizing[cut.old.size] != sizing[cut.new.size] or cut.negated > has_sign:
            return False
        old, new = self.old.lanes(cut.old)[cut.old_lane], self.new.lanes(cut.new)[cut.new_lane]
        bits = sizing[measured.size]
        return relax.narrowed(new.node, bits) <= relax.narrowed(old.node, bits)

    def _signed(self, node: Node, negated: bool) -> Node:
        if not negated:
            return node
        return self.graph.apply("inot" if node.bits == 1 else "ieee_neg", node.bits, node)
