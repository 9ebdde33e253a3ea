"""Terms to graphs of primitives, by writing out the opcodes' definitions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal as OneOf
from typing import NamedTuple

from rewrite.core import roundings
from rewrite.core.graph import Graph, Node
from rewrite.core.modes import Mode
from rewrite.core.primitives import DIRECTED
from rewrite.lang.literals import encode
from rewrite.lang.terms import Call, Literal, Op, Ref, Sizing, Swizzle, Term, Var, poison_of, walk

GENERATION = "generation:"  # the input that `generation()` reads
LANE = "lane:"  # the input that a `[this_lane]` opcode reads
READING = "reading:"  # what the inputs for `[reading]` opcodes start with
_DIRECTIONS = frozenset({"rne", "rtz", "ru", "rd"})
_MODE_TESTS = {"flushing": "ftz", "rounding_to_zero": "rtz"}


class Value(NamedTuple):
    """One lane."""

    node: Node
    undefined: Node  # one bit
    parts: Parts | None = None  # kept only by `spec.floats`

    @property
    def nodes(self) -> tuple[Node, Node]:
        return self.node, self.undefined

    def undefined_parts(self) -> list[Node]:
        halves = self.parts.values if self.parts and self.parts.kind == "halves" else ()
        return [self.undefined, *(half.undefined for half in halves)]


@dataclass(eq=False, slots=True)
class Parts:
    """The floats in a value that is held as bits: all of it, its halves, or a select's arms."""

    kind: OneOf["float", "halves", "select"]
    values: tuple[Value, ...]  # low and high; or the condition and the arms


Lanes = Sequence[Value]
Variables = Mapping[str, Lanes]


def identity(op: Op) -> str:
    """Names what is unknown about an opcode. Two declarations may share a name, but not this."""
    return op.name if op.is_builtin else f"{op.name} at {op.span}"


def reading_name(input_name: str) -> str:
    return input_name.removeprefix(READING).partition(" ")[0]


@cache
def has_cap(op: Op) -> bool:
    """Its definition caps an exponent: see `spec/caps.py`."""
    calls = (term for term in walk(op.body.term) if isinstance(term, Call)) if op.body else ()
    return "capped" in op.attributes or any(has_cap(call.op) for call in calls)


class Unmodelled(Exception):
    """The claim cannot be put to a solver. The message says why, and the verdict is `unknown`."""


class NoMeaning(Unmodelled):
    """An opcode has no value that could be computed."""

    def __init__(self, op: Op, why: str = "") -> None:
        if "opaque" in op.attributes:
            why = "is opaque: it has no value of its own"
        elif "lane" in op.attributes:
            why = why or "reads another lane, which is modelled only for a variable of a rule"
        elif has_cap(op) and op.is_builtin and len(op.params) == 1:
            why = "is modelled over the reals only on a variable or a literal"
        elif has_cap(op):
            why = "is modelled over the reals only with a literal exponent of at most 126"
        super().__init__(f"`{op.name}` {why or 'has no meaning'}")
        self.op = op


class Lowering:
    # If not, `consulted` covers every arm, and so every setting of the modifiers.
    skips_dead_arms = False

    def __init__(self, graph: Graph, mode: Mode) -> None:
        self.graph = graph
        self.mode = mode
        # The parts of the mode that mattered, such as ("ftz", 32).
        self.consulted: set[tuple[str, int]] = set()
        self.remembers = True  # An opcode on the same operands is written out once.
        self.context: object = None  # what else an internal opcode's value depends on
        self.applied: dict[tuple[object, ...], Lanes] = {}

    def defined(self, node: Node) -> Value:
        return Value(node, self.graph.false)

    def term(self, term: Term, sizing: Sizing, variables: Variables) -> Lanes:
        """A rule that works lane by lane is lowered for one lane."""
        if isinstance(term, Var):
            return variables[term.name][: term.lanes or 1]
        if isinstance(term, Call):
            operands: list[Lanes] = []
            is_select = term.op.name == "bcsel"
            for arg in term.args:
                operands.append(self.term(arg, sizing, variables))
                if is_select and (arm := self._only_arm(term, operands[0])):
                    return self.term(term.args[arm], sizing, variables)
                is_select = False
            return self.call(term, operands, sizing[term.size])
        if isinstance(term, Swizzle):
            lanes = self.term(term.value, sizing, variables)
            return [lanes[index] for index in term.indices]
        if isinstance(term, Ref):
            return self.term(term.call, sizing, variables)[: term.lanes or 1]
        bits = sizing[term.size]
        if isinstance(term, Literal):
            # A NaN stays plain bits, so that a pattern matches and proves the same payload.
            is_float = isinstance(term.value, float) and term.value == term.value
            node = self.graph.const(encode(term.value, bits), bits, is_float)
        else:
            node = self.graph.const(sizing[term.of], bits)
        return [self.defined(node)] * (term.lanes or 1)

    def _only_arm(self, select: Call, condition: Lanes) -> int:
        if self.skips_dead_arms and "primitive" in select.op.attributes:
            for arm, truth in ((1, self.graph.true), (2, self.graph.false)):
                if all(lane == self.defined(truth) for lane in condition):
                    return arm
        return 0

    def call(self, call: Call, operands: Sequence[Lanes], bits: int) -> Lanes:
        if "primitive" in call.op.attributes:
            return self._primitive(call.op, operands, bits, call.flags)
        lanes = self.apply(call.op, operands, bits, call.flags)
        return lanes if len(lanes) >= call.lanes else [lanes[0]] * call.lanes

    def apply(
        self, op: Op, operands: Sequence[Lanes], bits: int, modifiers: frozenset[str] = frozenset()
    ) -> Lanes:
        """An opcode with a result of `bits` bits. A `*_replicated` one gives a single lane."""
        if "primitive" in op.attributes:
            return self._primitive(op, operands, bits, frozenset())
        if not op.result.lanes and sum(map(len, operands)) > len(operands):
            pairs = list(zip(operands, op.sources, strict=True))
            width = max([len(lanes) for lanes, source in pairs if not source.lanes], default=1)
            if width > 1:
                each = [[ls if s.lanes else [ls[i]] for ls, s in pairs] for i in range(width)]
                return [self.apply(op, lane, bits, modifiers)[0] for lane in each]
        if not self.remembers:
            return self.write_out(op, operands, bits, modifiers)
        context = self.context if "internal" in op.attributes else None
        key = (op, bits, modifiers, context, *map(tuple, operands))
        lanes = self.applied.get(key)
        if lanes is None:
            lanes = self.applied[key] = self.write_out(op, operands, bits, modifiers)
        return lanes

    def write_out(
        self, op: Op, operands: Sequence[Lanes], bits: int, modifiers: frozenset[str]
    ) -> Lanes:
        if op.body is None:
            if "this_lane" in op.attributes:
                return [self.defined(self.graph.input(LANE, bits))]
            if "reading" not in op.attributes:
                raise NoMeaning(op)
            return [self.defined(self.graph.input(READING + identity(op), 1))]
        return self.part_of(op, op.body.term, operands, bits, modifiers)

    def part_of(
        self,
        op: Op,
        term: Term,
        operands: Sequence[Lanes],
        bits: int,
        modifiers: frozenset[str],
        more: Variables | None = None,
    ) -> Lanes:
        """The opcode's body or a clause. `more` has `result`, and each `a.poison` if not false."""
        graph, body = self.graph, op.body
        assert body
        ends = [*(lanes[0].node.bits for lanes in operands), bits]
        sizing = tuple([size if size > 0 else ends[~size] for size in body.classes])
        variables = dict(zip(op.params, operands, strict=True))
        for each in op.modifiers:
            variables[each.name] = [self.defined(graph.const(each.code(modifiers), each.bits))]
        if op.ir.has_poison:
            for name, lanes in zip(op.params, operands, strict=True):
                variables[poison_of(name)] = [self.defined(graph.false)] * len(lanes)
        return self.term(term, sizing, {**variables, **more} if more else variables)

    def _primitive(
        self, op: Op, operands: Sequence[Lanes], bits: int, flags: frozenset[str]
    ) -> Lanes:
        if op.result.lanes:  # vecN
            return [lanes[0] for lanes in operands]
        if not operands:
            return [self.defined(self.graph.input(GENERATION, bits))]
        return [
            self.primitive_lane(op.name, lane, bits, flags) for lane in zip(*operands, strict=True)
        ]

    def primitive_lane(
        self, name: str, args: Sequence[Value], bits: int, flags: frozenset[str]
    ) -> Value:
        graph, first = self.graph, args[0]
        undefined = first.undefined
        detail = ""
        if name == "bcsel":
            a, b = args[1].undefined, args[2].undefined
            undefined = graph.any(
                undefined, a if a is b else graph.apply(name, 1, first.node, a, b)
            )
        else:
            for arg in args:
                if arg.undefined is not undefined:
                    undefined = graph.any(undefined, arg.undefined)
        if name == "flush":
            if "always" not in flags and not self.in_mode("ftz", bits):
                return Value(graph.to_float(first.node), undefined)
        elif name in _MODE_TESTS:
            return self.defined(graph.const(self.in_mode(_MODE_TESTS[name], first.node.bits), 1))
        elif name == "undefined_if":
            return Value(args[1].node, graph.any(undefined, first.node))
        elif name == "ieee_convert" and first.node.bits == bits:
            return Value(graph.to_float(first.node), undefined)
        elif name in ("ishl", "ushr") and bits == 1:
            # Mesa's folder holds the bit in a byte, so the count is taken modulo 8.
            count = graph.apply("iand", 32, args[1].node, graph.const(7, 32))
            stays = graph.apply("ieq", 1, count, graph.const(0, 32))
            return Value(graph.all(first.node, stays), undefined)
        elif name in DIRECTED:
            if flags & _DIRECTIONS:
                detail = min(flags & _DIRECTIONS)
            elif name == "ieee_round" or (name == "ieee_convert" and first.node.bits < bits):
                detail = "rne"
            else:
                detail = "rtz" if self.in_mode("rtz", bits) else "rne"
        nodes = [arg.node for arg in args]
        if "odd" in flags:
            return Value(roundings.to_odd(graph, name, bits, nodes), undefined)
        if "early" in flags:
            node = roundings.flushed_early(graph, name, bits, nodes, detail, self.is_unrounded)
            return Value(node, undefined)
        return Value(graph.apply(name, bits, *nodes, detail=detail), undefined)

    def is_unrounded(self, node: Node) -> bool:
        """Whether a licence has left a real number there, which need not be a float."""
        return False

    def in_mode(self, name: str, bits: int) -> bool:
        self.consulted.add((name, bits))
        return bits in (self.mode.ftz if name == "ftz" else self.mode.rtz)
