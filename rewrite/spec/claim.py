"""The claim of one instance: whatever the replacement can give, the pattern may give too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite.errors import Span
from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Op, Term, Var, walk
from rewrite.ops.conditions import same_value
from rewrite.ops.graph import Graph, Node, ordered
from rewrite.ops.lower import Lanes, Value
from rewrite.spec import floats, guard
from rewrite.spec import relaxations as relax
from rewrite.spec.instances import Instance
from rewrite.spec.invalidity import Invalidity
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
        return {at: graph.all(self.precondition, graph.negate(n)) for at, n in undefined.items()}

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
        if old.invalid is not old.malformed:  # No shader is, so the lanes that it reaches are moot.
            reached = (graph.all(old.invalid, v.undefined) for v in Invalidity(old).lanes(root))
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
            both_ways = zip((*before, *after), (*after, *before), strict=True)
            seen = (floats.agrees(graph, a, b.node) for a, b in both_ways)
            views.append(graph.all(graph.negate(undefined), *seen))
        stays_valid = graph.any(graph.negate(self.new.invalid), old.invalid)
        return graph.all(graph.any(graph.all(*lanes), *views, old.malformed), stays_valid)

    def pattern_side(self, choice: Choice, way: Relaxation, new: Side) -> Side:
        if choice is USUAL and way is None and hasattr(self, "old"):
            return self.old
        old = Side(self.graph, self.instance, self.variables, choice)
        old.arbitrary = new.arbitrary
        if isinstance(way, Contraction):
            old.contracted, old.omitted = self.instance.licensed("contract"), way.omitted
            old.ideal = old.contracted if way.ideal else ()
        elif isinstance(way, OverReals):
            licensed = self.instance.licensed("inexact")
            ends = {cut.old for cut in way.cuts}
            # What makes an integer of a cut does so as it is written, like its counterpart.
            plain = {
                c
                for c in licensed
                if not c.op.gives_float and ends & {*map(relax.producer, c.args)}
            }
            plain = {call for call in plain if not relax.is_comparison(call)}
            old.real, old.must_be_real, old.flushes = licensed - plain, True, way.flushes
            old.exact = [
                call
                for call in (*relax.exact_readers(self.form.pattern, licensed), *plain)
                if not relax.is_comparison(call) and not relax.is_licensed_float(call, licensed)
            ]
            old.given = {(cut.old, cut.old_lane): self.cut_value(cut) for cut in way.cuts}
        return old

    def replacement_side(self, way: Relaxation) -> Side:
        if way is None or (isinstance(way, Contraction) and not way.ideal):
            return self.new
        new, form = Side(self.graph, self.instance, self.variables), self.form
        if isinstance(way, Contraction):
            licensed = self.instance.licensed("contract")
            ideal = relax.ideal(form.replacement, form.pattern, licensed)
            new.ideal = {*ideal, *self._copies(licensed)}
        elif relax.is_licensed_float(form.pattern, self.instance.licensed("inexact")):
            new.real = self._unrounded(form.replacement, form.pattern)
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
        return {c for c in relax.below(self.form.replacement) if term_text(c) in text}

    def _allowed(self, way: Relaxation, old: Side, new: Side) -> Iterator[Node]:
        """What must hold for the licences to allow the relaxation."""
        graph, pattern = self.graph, self.form.pattern
        if isinstance(way, Contraction):
            readers = relax.exact_readers(pattern, self.instance.licensed("contract"))
            read = (old.lanes(term) for term in (pattern, *(a for r in readers for a in r.args)))
            keeps_last = not any(old.is_unrounded(value.node) for lanes in read for value in lanes)
            yield graph.const(keeps_last and (old.approximates or not way.ideal), 1)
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
        """
        fresh = relax.decisions(new.lanes(part)) - relax.decisions(self.new.lanes(part))
        if not fresh:
            return True
        names = relax.read_exactly(licensed_part, self.instance.licensed("inexact"))
        exact = {lane.node for name in names for lane in self.variables[name]}
        inputs = {lane.node for lanes in self.variables.values() for lane in lanes}
        fresh -= relax.decisions(old.lanes(licensed_part))
        return all(read and not read & exact for n in fresh for read in [inputs & {*ordered([n])}])

    def cut_value(self, cut: Cut) -> Node:
        """A licensed value may be off by any amount, so its readers must agree for every value."""
        place = relax.below(self.form.pattern).index(cut.old)
        bits = self.graph.input(f"cut:{place}.{cut.old_lane}", self.instance.sizing[cut.old.size])
        return self.graph.to_float(bits) if cut.negated and bits.bits > 1 else bits

    def stands_for(self, cut: Cut, choice: Choice = USUAL) -> Node:
        """Over the reals, the two ends of the cut are equal."""
        graph = self.graph
        is_test = relax.is_comparison(cut.old)
        if not self._can_cut(cut):
            return graph.false
        new = Side(graph, self.instance, self.variables)
        old = self.pattern_side(choice, OverReals(flushes=is_test), new)
        if is_test:
            new.real, new.flushes = [c for c in relax.below(cut.new) if len(c.args) > 1], True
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
            test, floats = relax.producer(cut.new), cut.old.args
            fits = bool(test and relax.is_comparison(test)) and relax.is_licensed_test(
                cut.old, licensed
            )
            has_sign = sizing[cut.old.size] == 1
        else:
            fits, floats = relax.is_licensed_float(cut.old, licensed), (cut.old,)
            has_sign = "packed" not in cut.old.op.attributes
        if not fits or sizing[cut.old.size] != sizing[cut.new.size] or cut.negated > has_sign:
            return False
        before = relax.narrowest(self.old.lanes(cut.old)[cut.old_lane].node)
        after = relax.narrowest(self.new.lanes(cut.new)[cut.new_lane].node)
        return after >= min(before, sizing[floats[0].size])

    def _signed(self, node: Node, negated: bool) -> Node:
        if not negated:
            return node
        return self.graph.apply("inot" if node.bits == 1 else "ieee_neg", node.bits, node)
