"""Lowering one side of a rule under its licences."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache

from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Op, Ref, Sizing, Term, instructions, reused
from rewrite.ops.conditions import is_finite, is_infinite, is_nan, is_zero
from rewrite.ops.graph import Graph, Node, ordered
from rewrite.ops.lower import Lanes, Lowering, NoMeaning, Value, Variables
from rewrite.ops.modes import IEEE
from rewrite.ops.primitives import APPROXIMATE, GIVES_FLOAT, ROUNDING
from rewrite.ops.table import named
from rewrite.prove.instances import Instance
from rewrite.solve.simplify import EXACT

OPAQUE_INPUT = "opaque:"
FLAG_INPUT = "flag:"
RESULT = -1

Zero = tuple[Call, int, int]  # an instruction, its operand or RESULT, and a lane
Rounding = tuple[Call, int]  # the nth rounding inside an instruction


class Side(Lowering):
    """`flipped` zeros change sign, and `skipped` roundings are left out."""

    def __init__(
        self,
        graph: Graph,
        instance: Instance,
        flipped: Collection[Zero] = (),
        skipped: Collection[Rounding] | None = None,
    ) -> None:
        super().__init__(graph, instance.mode)
        self.instance = instance
        self.flipped = flipped
        self.skipped = skipped
        self.over_reals: Collection[Call] = ()  # these never flush
        self.needs_reals = False  # in those, a float that is no real number counts as undefined
        self.staying = staying(instance)
        self.roundings: list[Rounding] = []  # all that were met, unless `skipped` is None
        self.values: dict[Call, Lanes] = {}  # of the rule's own instructions, operands first
        self.matched: dict[Call, Lanes] = self.values  # what a `Ref` reads
        self.opaque: list[Op] = []
        self._inside: Call | None = None
        self._count = 0

    def term(self, term: Term, sizing: Sizing, variables: Variables) -> Lanes:
        if isinstance(term, Ref):
            return self.matched[term.call][: term.lanes or 1]
        if self._inside and isinstance(term, Call) and term.op.name == "bcsel" and term.lanes == 1:
            # Definitions select on modifiers. An arm that is not taken has no roundings to count.
            condition = self.term(term.args[0], sizing, variables)
            if condition[0].node.op == "const" and condition[0].undefined is self.graph.false:
                return self.term(term.args[2 - condition[0].node.value], sizing, variables)
            arms = [self.term(arm, sizing, variables) for arm in term.args[1:]]
            return self.call(term, [condition, *arms], sizing[term.size])
        return super().term(term, sizing, variables)

    def modifiers(self, call: Call) -> tuple[bool, float]:
        set_on = self.instance.case.modifiers
        if not call.flags:
            return set_on.get(call, (False, call.omod))
        clamp, omod = set_on.get(self.instance.form.pattern, (False, 1.0))
        keeps = call.flags
        return "clamp" in keeps or ("keep_clamp" in keeps and clamp), (
            omod if "keep_omod" in keeps else call.omod
        )

    def call(self, call: Call, operands: Sequence[Lanes], bits: int) -> Lanes:
        if self._inside:
            return super().call(call, operands, bits)
        flips = self.flipped or call in self.staying
        if flips:
            operands = [self._flip(call, i, lanes) for i, lanes in enumerate(operands)]
        if self.needs_reals and call in self.over_reals:
            pairs = zip(operands, call.op.sources, strict=True)
            operands = [[*map(self._real, ls)] if s.base == "float" else ls for ls, s in pairs]
        self._inside, self._count = call, 0
        try:
            if "primitive" in call.op.attributes:
                lanes = super().call(call, operands, bits)
            else:
                lanes = self.apply(call.op, operands, bits, *self.modifiers(call))
            if len(lanes) < call.lanes:
                lanes = [lanes[0]] * call.lanes
            if call.flags or self.instance.case.granted or call in self.staying:
                lanes = self._with_promises(call, operands, lanes)
        except NoMeaning as missing:
            if "opaque" not in missing.op.attributes:
                raise
            lanes = self._opaque(call, operands, bits, missing.op)
        finally:
            self._inside = None
        self.values[call] = lanes = self._flip(call, RESULT, lanes) if flips else lanes
        return lanes

    def apply(
        self, op: Op, operands: Sequence[Lanes], bits: int, clamp: bool = False, omod: float = 1.0
    ) -> Lanes:
        if self.skipped is not None:  # Equal operations may then round differently.
            self._applied.clear()
        return super().apply(op, operands, bits, clamp, omod)

    def view(self, op: Op, operands: Sequence[Lanes], bits: int) -> Lanes:
        """A fact or a use, which is no instruction of the rule."""
        self._inside, skipped, self.skipped = self.instance.form.pattern, self.skipped, None
        try:
            return self.apply(op, operands, bits)
        finally:
            self._inside, self.skipped = None, skipped

    def _opaque(self, call: Call, operands: Sequence[Lanes], bits: int, op: Op) -> Lanes:
        """A derivative depends on other invocations, so only the very same term is equal."""
        self.opaque.append(op)
        numbers = [value.node.number for lanes in operands for value in lanes]
        name = f"{OPAQUE_INPUT}{term_text(call)}{self.modifiers(call)}{numbers}"
        undefined = self.graph.any(*(value.undefined for lanes in operands for value in lanes))
        return [
            Value(self.graph.input(f"{name}{i}", bits), undefined) for i in range(call.lanes or 1)
        ]

    def _real(self, value: Value) -> Value:
        """A literal infinity is only a bound to compare with."""
        graph = self.graph
        real = graph.true if value.node.op == "const" else is_finite(graph, value.node)
        return Value(value.node, graph.any(value.undefined, graph.negate(real)))

    def _has(self, call: Call, flag: str, choice: str = "") -> Node:
        """An instruction that stays in the program may have any flag that the guard leaves open."""
        case = self.instance.case
        if not choice and ((call, flag) in case.granted or flag in call.flags):
            return self.graph.true
        if call not in self.staying or (call, flag) in case.denied:
            return self.graph.false
        place = instructions(self.instance.form.pattern).index(call)
        return self.graph.input(f"{FLAG_INPUT}{place} {flag} {choice}", 1)

    def _flip(self, call: Call, operand: int, lanes: Lanes) -> Lanes:
        graph, changed = self.graph, list(lanes)
        for i, (node, undefined) in enumerate(lanes):
            if (call, operand, i) in self.flipped:
                chosen = graph.true
            elif call in self.staying and (call, operand, i) in _zeros_of(call, self.instance):
                chosen = self._has(call, "nsz", f"{operand}.{i}")
            else:
                continue
            arms = graph.apply("ieee_neg", node.bits, node), graph.to_float(node)
            flips = graph.all(chosen, is_zero(graph, node))
            changed[i] = Value(graph.apply("bcsel", node.bits, flips, *arms), undefined)
        return changed

    def _with_promises(self, call: Call, operands: Sequence[Lanes], lanes: Lanes) -> Lanes:
        """Where `nnan`, `ninf`, `nuw` or `nsw` is broken, the result is undefined."""
        graph, op = self.graph, call.op
        tests = [
            (promised, test)
            for name, test in (("nnan", is_nan), ("ninf", is_infinite))
            if op.is_float and (promised := self._has(call, name)) is not graph.false
        ]
        wraps = [
            (promised, self.apply(named(op.attributes[name]), operands, 1))
            for name in ("nuw", "nsw")
            if op.attributes.get(name) and (promised := self._has(call, name)) is not graph.false
        ]
        if not tests and not wraps:
            return lanes
        changed = []
        for i, value in enumerate(lanes):
            floats = [value] if op.result.base == "float" else []
            for each, source in zip(operands, op.sources, strict=True):
                if source.base == "float":
                    # A lane of a result with several depends on only some lanes of the operand.
                    floats += [each[i]] if not source.lanes else each if op.result.lanes < 2 else []
            broken = [
                graph.all(on, test(graph, each.node)) for on, test in tests for each in floats
            ]
            broken += [graph.all(on, wrapped[i].node) for on, wrapped in wraps]
            changed.append(Value(value.node, graph.any(value.undefined, *broken)))
        return changed

    def primitive_lane(
        self, name: str, args: Sequence[Value], bits: int, flags: frozenset[str]
    ) -> Value:
        if self.skipped is None or name not in GIVES_FLOAT or not self._inside:
            return super().primitive_lane(name, args, bits, flags)
        graph, call = self.graph, self._inside
        nodes = [arg.node for arg in args]
        undefined = graph.any(*[arg.undefined for arg in args])
        unrounded: Collection[Node] = getattr(graph, "unrounded", ())
        # A contraction leaves out the flush together with the rounding.
        contracted = (
            not self.over_reals and graph.to_float(nodes[0]) in unrounded
            if name == "flush"
            else False
        )
        if contracted or (name == "flush" and call in self.over_reals):
            return Value(graph.to_float(nodes[0]), undefined)
        if name not in ROUNDING and name not in APPROXIMATE:
            return super().primitive_lane(name, args, bits, flags)
        site, self._count = (call, self._count), self._count + 1
        widens = name == "ieee_convert" and nodes[0].bits <= bits
        if not widens:
            self.roundings.append(site)
        if site in self.skipped or (widens and call in self.over_reals):
            node = graph.to_float(nodes[0]) if name == "roughly" else None
            node = node or graph.apply(name, bits, *nodes, detail=EXACT)
        elif widens and graph.to_float(nodes[0]) in unrounded:
            # Widening has no rounding of its own until its operand's is left out.
            self.roundings.append(site)
            way = "rtz" if self.in_mode("rtz", bits) else "rne"
            node = graph.apply(name, bits, *nodes, detail=way)
        else:
            node = super().primitive_lane(name, args, bits, flags).node
        if self.needs_reals and call in self.over_reals:
            undefined = graph.any(undefined, graph.negate(is_finite(graph, node)))
        return Value(node, undefined)


def staying(instance: Instance) -> set[Call]:
    """The matched instructions that the replacement goes on using."""
    return {call for top in reused(instance.form.replacement) for call in instructions(top)}


def zero_choices(instance: Instance) -> list[Zero]:
    """The zeros whose sign the pattern may choose, less the root's and any that add nothing.

    One that stays in the program has a single sign for both sides, so it is an input instead.
    """
    root, stay = instance.form.pattern, staying(instance)
    zeros: list[Zero] = []
    covered = {root}
    for call in instructions(root):
        if (call, "nsz") in instance.case.granted and call not in stay:
            zeros += [z for z in _zeros_of(call, instance) if z[1] != RESULT or call not in covered]
            for arg, source in zip(call.args, call.op.sources, strict=True):
                if source.base == "float" and isinstance(arg, Call):
                    covered.update(instructions(arg)[:1])
    return zeros


def _zeros_of(call: Call, instance: Instance) -> list[Zero]:
    terms: list[tuple[int, Term]] = [(RESULT, call)] if call.op.result.base == "float" else []
    sizes = tuple(instance.sizing[term.size] for term in (*call.args, call))
    if call.op.is_float and _tells_zeros_apart(call.op, sizes):
        pairs = enumerate(zip(call.args, call.op.sources, strict=True))
        terms += [(index, arg) for index, (arg, source) in pairs if source.base == "float"]
    return [(call, index, lane) for index, term in terms for lane in range(term.lanes or 1)]


@cache
def _tells_zeros_apart(op: Op, sizes: tuple[int, ...]) -> bool:
    """Whether the sign of a zero operand can change more than the sign of a zero result."""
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
    if op.result.base != "float" and any(
        node.is_float and node.op != "to_float" for node in nodes[-1:]
    ):
        return True
    return any(n.op in ("ieee_div", "ieee_pow", "to_bits", "ieee_is_negative") for n in nodes)
