"""What "sound" means for one instance, as 1-bit nodes that are true on a counterexample."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import combinations
from typing import TypeVar

from rewrite.lang import guards as g
from rewrite.lang.literals import encode
from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Literal, Term, Var, instructions, reused, walk
from rewrite.ops import conditions
from rewrite.ops.graph import Graph, Node, ordered
from rewrite.ops.lower import GENERATION, Lanes, NoMeaning, Value
from rewrite.ops.primitives import FORMATS, PASSES_ON, ROUNDING
from rewrite.prove import sides
from rewrite.prove.instances import Instance
from rewrite.prove.sides import Rounding, Side
from rewrite.solve.simplify_float import never_denormal

MOST_ZEROS = 6  # Each doubles the size of the goal.
SWITCH_INPUT = "switch:"

Compare = Callable[[Node, Node], Node]
_Item = TypeVar("_Item")


class Claim:
    def __init__(self, graph: Graph, instance: Instance) -> None:
        self.graph = graph
        self.instance = instance
        form, sizing = instance.form, instance.sizing
        self.variables: dict[str, Lanes] = {}
        for term in walk(form.pattern):
            if isinstance(term, Var) and len(self.variables.get(term.name, ())) < (term.lanes or 1):
                names = [lane_name(term.name, i) for i in range(term.lanes or 1)]
                nodes = [graph.input(name, sizing[term.size]) for name in names]
                self.variables[term.name] = [Value(node, graph.false) for node in nodes]
        self.side = Side(graph, instance)
        self.pattern = self.side.term(form.pattern, sizing, self.variables)
        self.replacement = self.side.term(form.replacement, sizing, self.variables)
        self.steps = dict(self.side.values)
        self.admitted = self._admits(instance.case.rest)
        zeros = sides.zero_choices(instance) if instance.case.granted else []
        # With fewer choices the pattern does less, so a proof stands but a counterexample may not.
        self.complete = len(zeros) <= MOST_ZEROS
        self._zeros = zeros[:MOST_ZEROS]

    def licensed(self, licence: str) -> list[Call]:
        form, granted = self.instance.form, self.instance.case.granted
        everywhere = form.approximate and licence == "inexact"
        return [c for c in instructions(form.pattern) if everywhere or (c, licence) in granted]

    @cached_property
    def broken(self) -> Node:
        """The guard holds, and the replacement gives nothing that the pattern may."""
        return self.contracted(None)

    @cached_property
    def both_defined(self) -> Node:
        return self.graph.negate(self.graph.any(*(v.undefined for v in self.replacement)))

    def contracted(self, skipped: Collection[Rounding] | None) -> Node:
        """`broken`, for the pattern with some roundings left out."""
        graph, instance = self.graph, self.instance
        differences = [self.admitted]
        for flipped in subsets(self._zeros):
            lanes = self.pattern
            if flipped or skipped:
                side = Side(graph, instance, flipped, skipped)
                lanes = side.term(instance.form.pattern, instance.sizing, self.variables)
                lanes = list(map(self._as_result, lanes, self.pattern)) if skipped else lanes
            differences.append(self._differs(lanes, self.replacement, self._same_float))
        return graph.all(*differences)

    def _as_result(self, value: Value, original: Value) -> Value:
        """Only inner roundings may go: the result is still a float, and still flushed."""
        graph, node = self.graph, value.node
        if node.is_float:
            usual = "rtz" if node.bits in self.instance.mode.rtz else "rne"
            ways = _last_directions(original.node, usual) or {usual}
            if len(ways) == 1:
                node = graph.apply("ieee_convert", node.bits, node, detail=min(ways))
            if never_denormal(original.node):
                node = graph.apply("flush", node.bits, node)
        return Value(node, graph.any(value.undefined, original.undefined))

    def roundings(self, of_pattern: bool, skipped: Collection[Rounding] = ()) -> list[Rounding]:
        side, form = Side(self.graph, self.instance, skipped=skipped), self.instance.form
        side.matched = self.steps
        side.term(
            form.pattern if of_pattern else form.replacement, self.instance.sizing, self.variables
        )
        return side.roundings

    def over_reals(self, calls: Collection[Call], kept: Collection[Rounding] = ()) -> Node:
        """The guard holds, the pattern has a real value, and the replacement has another.

        The pattern's `calls` are read over the reals, and so is the replacement but for `kept`.
        """
        graph, instance, form = self.graph, self.instance, self.instance.form
        skipped = {site for site in self.roundings(True) if site[0] in calls}
        partly = self.only_partly(calls)
        # Instructions above the licensed ones are exact, but may be handed either zero.
        below = {inner for call in calls for inner in instructions(call)[1:]}
        tops = [c for c in calls if partly and c not in below and c.op.result.base == "float"]
        zeros = [(call, sides.RESULT, lane) for call in tops for lane in range(call.lanes or 1)]
        parts = [
            self.admitted,
            *(conditions.is_finite(graph, n) for n in self.float_inputs if not partly),
        ]
        for flipped in subsets(
            [*dict.fromkeys([*zeros, *self._zeros])][:MOST_ZEROS] if partly else []
        ):
            left = Side(graph, instance, flipped, skipped)
            left.over_reals, left.needs_reals = calls, True
            pattern = left.term(form.pattern, instance.sizing, self.variables)
            right = Side(graph, instance, skipped={*self.roundings(False)} - {*kept})
            free = self.reading(calls) if partly else {*instructions(form.replacement)}
            right.over_reals = free - {call for call, _ in kept}
            right.matched = left.values
            replacement = right.term(form.replacement, instance.sizing, self.variables)
            if not partly:
                parts += [conditions.is_finite(graph, v.node) for v in pattern if v.node.is_float]
            parts.append(
                self._differs(pattern, replacement, self._same_float if partly else self._equal)
            )
        return graph.all(*parts)

    def only_partly(self, calls: Collection[Call]) -> bool:
        """Whether some float instruction of the pattern is not one of these."""
        return any(
            c.op.is_float and c not in calls for c in instructions(self.instance.form.pattern)
        )

    def reading(self, calls: Collection[Call]) -> set[Call]:
        """The replacement's instructions that compute from what these ones of the pattern read."""

        def names(root: Term) -> set[str]:
            terms = [t for top in (root, *reused(root)) for t in walk(top)]
            return {term.name for term in terms if isinstance(term, Var)}

        form = self.instance.form
        read = {name for call in calls for name in names(call)}
        # A comparison has no rounding to keep, so terms may move across it.
        compares = form.pattern.op.result.base == "bool"
        found = ((call, names(call)) for call in instructions(form.replacement))
        return {call for call, used in found if used <= read or (compares and used & read)}

    @cached_property
    def float_inputs(self) -> list[Node]:
        """The inputs that the pattern reads as floats."""
        calls = instructions(self.instance.form.pattern)
        roots = [value.node for call in calls for value in self.steps[call]]
        found = [node.args[0] for node in ordered(roots) if node.op == "to_float"]
        for call in calls:
            for arg, source in zip(call.args, call.op.sources, strict=True):
                if source.base == "float" and isinstance(arg, Var):
                    found += [value.node for value in self.variables[arg.name][: arg.lanes or 1]]
        return [node for node in dict.fromkeys(found) if node.op == "input"]

    def _equal(self, a: Node, b: Node) -> Node:
        return self.graph.apply("ieee_eq", 1, a, b)

    def _differs(self, pattern: Lanes, replacement: Lanes, same_float: Compare) -> Node:
        graph, root = self.graph, self.instance.form.pattern
        is_float = root.op.result.base == "float"
        if is_float and (root, "nsz") in self.instance.case.granted:
            strict = same_float

            def same_float(a: Node, b: Node) -> Node:
                return graph.any(graph.apply("ieee_eq", 1, a, b), strict(a, b))

        # All that is known about the uses holds at once, so agreeing in any one view is enough.
        views = [(pattern, replacement, is_float)]
        for use in self.instance.case.uses:
            bits = use.op.result.bits or pattern[0].node.bits
            seen = [self.side.view(use.op, [lanes], bits) for lanes in (pattern, replacement)]
            views.append((seen[0], seen[1], use.op.result.base == "float"))
        differences = []
        for left, right, as_float in views:
            lanes = []
            for (p, p_undefined), (r, r_undefined) in zip(left, right, strict=True):
                if as_float:
                    same = same_float(graph.to_float(p), graph.to_float(r))
                else:
                    same = self._same(p, r, same_float)
                lanes.append(
                    graph.all(graph.negate(p_undefined), graph.any(r_undefined, graph.negate(same)))
                )
            differences.append(graph.any(*lanes))
        return graph.all(*differences)

    def _same(self, p: Node, r: Node, same_float: Compare) -> Node:
        """Equal bits, but where the pattern gives a float, any NaN is as good as another."""
        graph = self.graph
        if p is r:
            return graph.true
        if p.bits in FORMATS and self._gives_float(p, r):
            return same_float(graph.to_float(p), graph.to_float(r))
        if p.op == "bcsel" and any(self._holds_float(arm, r) for arm in p.args[1:]):
            arms = [self._same(arm, r, same_float) for arm in p.args[1:]]
            return graph.apply("bcsel", 1, p.args[0], *arms)
        if p.op == "concat" and self._holds_float(p, r):
            half = p.bits // 2
            upper = graph.apply("ushr", p.bits, r, graph.const(half, 32))
            parts = [graph.apply("u2u", half, whole) for whole in (r, upper)]
            return graph.all(
                *[self._same(a, b, same_float) for a, b in zip(p.args, parts, strict=True)]
            )
        if p.op == "u2u" and p.args[0].bits < p.bits and self._holds_float(p, r):
            low = graph.apply("u2u", p.args[0].bits, r)
            padded = graph.apply("ieq", 1, graph.apply("u2u", p.bits, low), r)
            return graph.all(padded, self._same(p.args[0], low, same_float))
        return graph.apply("ieq", 1, p, r)

    def _gives_float(self, p: Node, r: Node) -> bool:
        if p.is_float or p.op == "to_bits":
            return True
        if p.op == "input":
            return p in self.float_inputs
        # Bits that become a float: a literal, or a float with its sign bit worked on.
        if p.op == "const":
            literals = (t.value for t in walk(self.instance.form.pattern) if isinstance(t, Literal))
            return any(isinstance(v, float) and encode(v, p.bits) == p.value for v in literals)
        return (
            (r.is_float or r.op == "to_bits")
            and p.op in ("iand", "ior", "ixor")
            and self.graph.to_float(p).op in ("ieee_neg", "ieee_abs")
            and self._gives_float(p.args[0], r)
        )

    def _holds_float(self, p: Node, r: Node) -> bool:
        if p.op in ("bcsel", "concat", "u2u") and not p.is_float:
            return any(self._holds_float(arg, r) for arg in p.args if arg.bits > 1)
        return p.bits in FORMATS and self._gives_float(p, r)

    def _same_float(self, a: Node, b: Node) -> Node:
        return conditions.same_value(self.graph, a, b)

    def _admits(self, guard: g.Guard) -> Node:
        if guard == g.ALWAYS:
            return self.graph.true
        # A switch says nothing about values. It matters only if it is asked for both ways.
        senses: dict[str, set[bool]] = {}
        for atom in g.atoms(guard):
            senses.setdefault(_switch_name(atom), set()).add(getattr(atom, "negated", False))
        return self._condition(guard, {name for name, seen in senses.items() if len(seen) > 1})

    def _condition(self, guard: g.Guard, contested: Collection[str]) -> Node:
        graph, sizing = self.graph, self.instance.sizing
        if isinstance(guard, g.AllOf | g.AnyOf):
            join = graph.all if isinstance(guard, g.AllOf) else graph.any
            return join(*[self._condition(part, contested) for part in guard.parts])
        if isinstance(guard, g.Holds):
            return self._true_in_all(self.side.term(guard.term, sizing, self.variables))
        if isinstance(guard, g.GfxIs):
            return _compare_generation(graph, guard)
        holds = graph.true
        negated = getattr(guard, "negated", False)
        if _switch_name(guard) in contested:
            switch = graph.input(SWITCH_INPUT + _switch_name(guard), 1)
            holds = graph.negate(switch) if negated else switch
        if isinstance(guard, g.IsConst) and guard.var.const and negated:
            return graph.false
        if isinstance(guard, g.Asks):
            if guard.op.body is None:
                raise NoMeaning(guard.op)
            if guard.op.kind == "fact" and not negated:
                args = [self.side.term(arg, sizing, self.variables) for arg in guard.args]
                # An analysis may assume that a value is defined.
                unknown = graph.any(*(value.undefined for lanes in args for value in lanes))
                vouched = self._true_in_all(self.side.view(guard.op, args, 1))
                return graph.all(holds, graph.any(unknown, vouched))
        return holds

    def _true_in_all(self, lanes: Sequence[Value]) -> Node:
        graph = self.graph
        return graph.all(*[graph.all(graph.negate(v.undefined), v.node) for v in lanes])


def subsets(items: Sequence[_Item]) -> list[tuple[_Item, ...]]:
    return [each for count in range(len(items) + 1) for each in combinations(items, count)]


def _last_directions(node: Node, usual: str) -> set[str]:
    """How a float was last rounded. An opcode may have a direction of its own."""
    if node.op in PASSES_ON or node.op == "to_bits":
        return {way for arg in node.args if arg.is_float for way in _last_directions(arg, usual)}
    if node.op not in ROUNDING:
        return set()
    never_rounds = node.args[0].bits < node.bits and len(node.args) == 1
    return {usual if never_rounds and node.detail == "rne" else str(node.detail)}


def lane_name(variable: str, lane: int) -> str:
    return f"{variable}.{lane}"


def _switch_name(atom: g.Atom) -> str:
    if isinstance(atom, g.OptionIs):
        return f"option.{atom.option.name}"
    if isinstance(atom, g.UsedOnce):
        return f"used_once({atom.call.name})"
    if isinstance(atom, g.IsConst):
        return f"is_const({atom.var.name})"
    if isinstance(atom, g.Asks):
        return f"{atom.op.name}({', '.join(map(term_text, atom.args))})"
    return ""


def _compare_generation(graph: Graph, test: g.GfxIs) -> Node:
    gfx, version = graph.input(GENERATION, 8), graph.const(test.version, 8)
    if test.comparison in ("==", "!="):
        holds = graph.apply("ieq", 1, gfx, version)
    else:
        holds = graph.apply(
            "ult", 1, *((gfx, version) if test.comparison in ("<", ">=") else (version, gfx))
        )
    return graph.negate(holds) if test.comparison in ("!=", ">=", "<=") else holds
