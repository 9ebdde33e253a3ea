"""When a form fires, as one bit over the constants and everything that a backend answers."""

from __future__ import annotations

from collections.abc import Hashable

from rewrite.core.graph import Graph, Node
from rewrite.core.lower import GENERATION, Lowering, Value
from rewrite.lang import guards as g
from rewrite.lang.enumerators import enumerated_variables
from rewrite.lang.literals import encode
from rewrite.lang.rules import Form
from rewrite.lang.terms import Literal, Op, Ref, Sizing, Swizzle, Term, Var, unswizzled, walk
from rewrite.lint.subsume import Embedding, identity
from rewrite.match.swaps import is_constant

# A rule that works lane by lane also meets constants whose lanes differ.
_SOME_LANES = 2


class Situation:
    """Any place where one form's pattern matches at one sizing."""

    def __init__(self, form: Form, sizing: Sizing, lowering: Lowering) -> None:
        self.graph: Graph = lowering.graph
        self._sizing = sizing
        self._lowering = lowering
        self._answers: dict[Hashable, Node] = {}
        self._enumerated = enumerated_variables(form.pattern)
        itself: Embedding = {}
        for term in sorted(walk(form.pattern), key=lambda term: term.lanes):
            itself[term] = term
            if isinstance(term, Var):
                itself[term.name] = term
        in_range = [
            self._is_below(lane, len(enumeration.values))
            for name, enumeration in self._enumerated.items()
            for lane in self._lanes(itself[name])
        ]
        self.own_guard = self.graph.all(self._guard(form.guard, itself, sizing), *in_range)

    def fires(self, form: Form, embedding: Embedding) -> Node:
        """Whether another form matches here, in the given way."""
        terms = list(walk(form.pattern))
        shown = {(term.size, self._sizing[embedding[term].size]) for term in terms}
        sizing = next((s for s in form.sizings if all(s[i] == bits for i, bits in shown)), None)
        if sizing is None:
            return self.graph.false
        tests = []
        for term in terms:
            other = embedding[term]
            if isinstance(term, Literal) or (isinstance(term, Var) and term.const):
                tests.append(self._is_constant(other))
            if isinstance(term, Literal):
                bits = sizing[term.size]
                wanted = self.graph.const(encode(term.value, bits), bits)
                tests += [self.graph.apply("ieq", 1, lane, wanted) for lane in self._lanes(other)]
        matches = self.graph.all(*tests)
        if matches is self.graph.false:
            return matches
        return self.graph.all(matches, self._guard(form.guard, embedding, sizing))

    def _guard(self, guard: g.Guard, embedding: Embedding, sizing: Sizing) -> Node:
        graph = self.graph
        match guard:
            case g.AllOf(parts):
                return graph.all(*(self._guard(part, embedding, sizing) for part in parts))
            case g.AnyOf(parts):
                return graph.any(*(self._guard(part, embedding, sizing) for part in parts))
            case g.Holds(term):
                return self._holds(term, embedding, sizing)
            case g.SizeIn(size, allowed):
                return graph.const(sizing[size] in allowed, 1)
            case g.GfxIs():
                return self._generation(guard)
            case g.Flag(call, name):
                answer = self._flag(call.op, embedding[call], name)
            case g.UsedOnce(call):
                answer = self._answer(("used_once", embedding[call]))
            case g.IsConst(var):
                answer = self._is_constant(embedding[var.name])
            case g.ModeIs(name, size):
                answer = self._answer((name, sizing[size]))
            case g.OptionIs(option):
                answer = self._answer(("option", option.condition or option.name))
            case g.Asks():
                return self._asks(guard, embedding, sizing)
        return graph.negate(answer) if guard.negated else answer

    def _answer(self, question: Hashable, bits: int = 1) -> Node:
        if question not in self._answers:
            self._answers[question] = self.graph.input(f"answer{len(self._answers)}", bits)
        return self._answers[question]

    def _flag(self, op: Op, call: Term, name: str) -> Node:
        """A modifier with values has just one of them. A code out of range counts as the first."""
        modifier = next((m for m in op.modifiers if m.name == name.partition("=")[0]), None)
        if not modifier or not modifier.values:
            return self._answer((name, call))
        graph, code = self.graph, self._answer((modifier.name, call), modifier.bits)
        flags = [flag for flag in modifier.flags if name in (flag, modifier.name)]
        codes = (graph.const(modifier.code([flag]), modifier.bits) for flag in flags)
        return graph.any(*(graph.apply("ieq", 1, code, each) for each in codes))

    def _is_below(self, node: Node, limit: int) -> Node:
        return self.graph.apply("ult", 1, node, self.graph.const(limit, node.bits))

    def _generation(self, test: g.GfxIs) -> Node:
        graph = self.graph
        gfx, version = graph.input(GENERATION, 8), graph.const(test.version, 8)
        outcomes = {
            "<": ("ult", gfx, version),
            ">": ("ult", version, gfx),
            "=": ("ieq", gfx, version),
        }
        signs = "<>" if test.comparison == "!=" else test.comparison
        return graph.any(*(graph.apply(outcomes[s][0], 1, *outcomes[s][1:]) for s in signs))

    def _is_constant(self, term: Term) -> Node:
        term = unswizzled(term)
        if isinstance(term, Var) and not term.const:
            return self._answer(("constant", term.name))
        return self.graph.const(isinstance(term, Var | Literal), 1)

    def _lanes(self, term: Term) -> list[Node]:
        bits, lanes = self._sizing[term.size], range(term.lanes or _SOME_LANES)
        if isinstance(term, Literal):
            return [self.graph.const(encode(term.value, bits), bits) for _ in lanes]
        if isinstance(term, Swizzle):
            inner = self._lanes(term.value)
            return [inner[index] for index in term.indices]
        name = term.name if isinstance(term, Var) else "not a constant"
        if name in self._enumerated:  # It is part of the instruction, and so the same in all lanes.
            return [self.graph.input(name, bits) for _ in lanes]
        return [self.graph.input(f"{name}.{lane}", bits) for lane in lanes]

    def _holds(self, term: Term, embedding: Embedding, sizing: Sizing) -> Node:
        defined, lanes = self._computed(term, embedding, sizing)
        return self.graph.all(defined, *lanes)

    def _computed(
        self, term: Term, embedding: Embedding, sizing: Sizing
    ) -> tuple[Node, list[Node]]:
        """Whether a term over constants has a value here, and its lanes."""
        graph = self.graph
        bound = {t.name: embedding[t.name] for t in walk(term) if isinstance(t, Var)}
        lanes = {n: [Value(x, graph.false) for x in self._lanes(t)] for n, t in bound.items()}
        # A lane-wise term is lowered for one lane, so give it each in turn.
        starts = 1 if term.lanes else min(map(len, lanes.values()), default=1)
        values: list[Value] = []
        for start in range(starts):
            variables = {name: each[start:] for name, each in lanes.items()}
            values += self._lowering.term(term, sizing, variables)
        tests = [*map(self._is_constant, bound.values())]
        tests += [graph.negate(value.undefined) for value in values]
        return graph.all(*tests), [graph.to_bits(value.node) for value in values]

    def _asks(self, asks: g.Asks, embedding: Embedding, sizing: Sizing) -> Node:
        """Equal constants get the same answer, whether they are matched or computed."""
        question: list[Hashable] = [asks.op.text]
        tests = []
        for arg in asks.args:
            value = unswizzled(arg)
            if isinstance(value, Ref) or (
                isinstance(value, Var) and not is_constant(embedding[value.name])
            ):
                question.append(_matched(arg, embedding))
            else:
                defined, lanes = self._computed(arg, embedding, sizing)
                question.append(lanes[0] if len(set(lanes)) == 1 else tuple(lanes))
                tests.append(defined)
        answer = self._answer(tuple(question))
        return self.graph.all(*tests, self.graph.negate(answer) if asks.negated else answer)


def _matched(term: Term, embedding: Embedding) -> Hashable:
    if isinstance(term, Swizzle):
        return _matched(term.value, embedding), term.indices
    assert isinstance(term, Var | Ref)
    return identity(embedding[term.name if isinstance(term, Var) else term.call])
