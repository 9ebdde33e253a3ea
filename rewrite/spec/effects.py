"""What the instructions of a user's layer do besides giving bits: poison, traps and invalidity.

A poison value still has the bits that its definition computes. They mean nothing: whatever reads
them is poison or invalid, or has been proved not to depend on them (`declarations.py`).

An instruction runs after its operands, and in any order with the others. So it counts as a trap or
as invalid only where nothing below it has stopped the program first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from rewrite.core.conditions import is_infinite, is_nan
from rewrite.core.graph import Graph, Node
from rewrite.core.lower import Lanes, NoMeaning, Value
from rewrite.lang.terms import (
    Call,
    Clause,
    Op,
    Ref,
    Swizzle,
    Term,
    Var,
    below,
    poison_of,
    variables_in,
    walk,
)
from rewrite.spec.instances import Instance
from rewrite.spec.instruction import Instructions

_Item = TypeVar("_Item")
Bits = Sequence[Node]  # one for each lane

_RULED_OUT = {"nnan": is_nan, "ninf": is_infinite}


class Effects:
    """Those of one side of a rule. It is told of each instruction, operands first."""

    def __init__(self, graph: Graph, instance: Instance, less_poison: bool = False) -> None:
        """With `less_poison`, a variable that is poison on the other side need not be so here."""
        self._less_poison = less_poison
        self.graph, self.instance, self.layer = graph, instance, instance.form.ir
        self.traps = self.invalid = graph.false
        self.newly_invalid = graph.false  # without the matched instructions that are reused
        self._stops: dict[Call, Node] = {}  # it, or something below it, traps or is invalid
        self._poison: dict[Call, Bits] = {}
        self.frozen: dict[Call, list[Node]] = {}  # the lanes in which each freeze is an input
        self._lowering = Instructions(graph, instance.mode)
        swizzled = (t.value for t in walk(instance.form.pattern) if isinstance(t, Swizzle))
        for op in (call.op for call in below(*swizzled) if not call.op.result.lanes):
            if any(clause.kind == "trap" for clause in op.clauses):
                raise NoMeaning(op, "may trap in a lane that the pattern does not read")

    def poison(self, term: Term) -> Bits:
        graph, count = self.graph, term.lanes or 1
        if not self.layer.has_poison:
            return [graph.false] * count
        if isinstance(term, Call | Ref):
            return self._poison[term.call if isinstance(term, Ref) else term][:count]
        if isinstance(term, Swizzle):
            return [self.poison(term.value)[index] for index in term.indices]
        if isinstance(term, Var) and not term.const:
            names = [f"{poison_of(term.name)}.{lane}" for lane in range(count)]
            kinds = ["", "stays:"] if self._less_poison else [""]
            return [graph.all(*(graph.input(kind + name, 1) for kind in kinds)) for name in names]
        return [graph.false] * count

    def add(
        self, call: Call, operands: Sequence[Lanes], results: Lanes, has: Callable[[str], Node]
    ) -> Lanes:
        """The results, undefined where the side may give any value. `has` tells its flags."""
        graph, op, count = self.graph, call.op, len(results)
        poison = [self.poison(arg) for arg in call.args]
        spoilt: list[Bits] = [[graph.false] * count]
        traps, invalid = graph.false, graph.any(*self._out_of_range(op, operands))
        if "nonstrict" not in op.attributes:
            for bits, type_ in zip(poison, op.sources, strict=True):
                spoilt.append([graph.any(*bits)] * count if type_.lanes else bits)
        for clause in op.clauses:
            bits = self._condition(call, clause, operands, results, poison)
            if clause.kind == "flag":
                bits = [graph.all(has(clause.name), graph.negate(kept)) for kept in bits]
            if clause.kind in ("flag", "poison"):
                spoilt.append(bits if len(bits) == count else [graph.any(*bits)] * count)
                continue
            assert clause.term
            blind = graph.any(*_unasked(op, clause.term, poison))
            invalid = graph.any(invalid, blind, *bits * (clause.kind == "invalid"))
            traps = graph.any(traps, *bits * (clause.kind == "trap"))
        self._stop(call, traps, invalid)
        where = [graph.any(*lane) for lane in zip(*spoilt, strict=True)]
        stays_poison = self.layer.has_poison and "freeze" not in op.attributes
        self._poison[call] = where if stays_poison else [graph.false] * count
        if stays_poison:
            return results
        pairs = enumerate(zip(results, where, strict=True))
        return [self._arbitrary(call, lane, value, bit) for lane, (value, bit) in pairs]

    def _stop(self, call: Call, traps: Node, invalid: Node) -> None:
        graph = self.graph
        stopped = graph.any(*(self._stops[each] for each in below(*call.args)))
        self._stops[call] = graph.any(stopped, traps, invalid)
        invalid = graph.all(invalid, graph.negate(stopped))
        self.traps = graph.any(self.traps, graph.all(traps, *map(graph.negate, (stopped, invalid))))
        self.invalid = graph.any(self.invalid, invalid)
        if call not in self.instance.retained:
            self.newly_invalid = graph.any(self.newly_invalid, invalid)

    def _arbitrary(self, call: Call, lane: int, value: Value, where: Node) -> Value:
        """Each freeze has one value for all its readers, so only a sole reader may pick it."""
        graph, instance = self.graph, self.instance
        if "freeze" not in call.op.attributes or call in instance.private:
            return value._replace(undefined=graph.any(value.undefined, where))
        frozen = graph.input(f"frozen:{instance.calls.index(call)}.{lane}", value.node.bits)
        self.frozen.setdefault(call, []).append(where)
        args = [Value(where, graph.false), Value(frozen, graph.false), value]
        return self._lowering.primitive_lane("bcsel", args, frozen.bits, frozenset())

    def _condition(
        self,
        call: Call,
        clause: Clause,
        operands: Sequence[Lanes],
        results: Lanes,
        poison: Sequence[Bits],
    ) -> list[Node]:
        graph, op = self.graph, call.op
        values = [[Value(each.node, graph.false) for each in lanes] for lanes in operands]
        values.append([self._as_given(call, lane, each) for lane, each in enumerate(results)])
        if clause.term is None:
            return [*self._licence_kept(op, clause.name, values)]
        modifiers, bits = self.instance.modifiers(call), results[0].node.bits
        found: list[Node] = []
        for lane in _lanes(op, len(results)):
            *read, result = _narrowed(op, lane, values)
            more = {"result": result, **self._as_variables(op, _narrowed(op, lane, poison))}
            for each in self._lowering.part_of(op, clause.term, read, bits, modifiers, more):
                if each.undefined is not graph.false:
                    raise NoMeaning(op, "has a clause that may be undefined")
                found.append(each.node)
        return found

    def _as_given(self, call: Call, lane: int, result: Value) -> Value:
        """Where a result is undefined, a clause that reads it may see any value."""
        graph = self.graph
        if result.undefined is not graph.false:
            name = f"undefined result:{[*self.instance.calls, call].index(call)}.{lane}"
            result = self._lowering.instead(result, graph.input(name, result.node.bits))
        return Value(result.node, graph.false)

    def _as_variables(self, op: Op, poison: Sequence[Bits]) -> Mapping[str, Lanes]:
        pairs = zip(op.params, poison, strict=True)
        return {poison_of(name): [*map(self._lowering.defined, bits)] for name, bits in pairs}

    def _licence_kept(self, op: Op, name: str, values: Sequence[Lanes]) -> Iterator[Node]:
        """`nnan` and `ninf` promise something. The other licences are read elsewhere."""
        graph, types = self.graph, (*op.sources, op.result)
        for lane in _lanes(op, len(values[-1])):
            pairs = zip(_narrowed(op, lane, values), types, strict=True)
            floats = [v.node for lanes, type_ in pairs if type_.base == "float" for v in lanes]
            tests = [_RULED_OUT[name](graph, x) for x in floats if name in _RULED_OUT]
            yield graph.negate(graph.any(*tests))

    def _out_of_range(self, op: Op, operands: Sequence[Lanes]) -> Iterator[Node]:
        graph = self.graph
        for lanes, type_ in zip(operands, op.sources, strict=True):
            for each in lanes if type_.enumeration else ():
                assert type_.enumeration
                last = graph.const(len(type_.enumeration.values) - 1, each.node.bits)
                yield graph.apply("ult", 1, last, each.node)

    def fact(self, op: Op, args: Sequence[Term], operands: Sequence[Lanes]) -> Node:
        """It says nothing of a poison operand, unless it asks whether that is poison."""
        graph, poison = self.graph, [self.poison(arg) for arg in args]
        assert op.body
        parts = []
        for lane in _lanes(op, max(map(len, operands), default=1)):
            more = self._as_variables(op, own := _narrowed(op, lane, poison))
            read = _narrowed(op, lane, operands)
            lanes = self._lowering.part_of(op, op.body.term, read, 1, frozenset(), more)
            holds = graph.all(*(graph.any(each.undefined, each.node) for each in lanes))
            parts.append(graph.any(holds, *_unasked(op, op.body.term, own)))
        return graph.all(*parts)


def _lanes(op: Op, count: int) -> Sequence[int | None]:
    """A definition is written for one lane, unless its result has lanes."""
    return [None] if op.result.lanes else range(count)


def _narrowed(op: Op, lane: int | None, values: Sequence[Sequence[_Item]]) -> list[Sequence[_Item]]:
    """The part of each operand, and of the result if it follows, that one lane reads."""
    pairs = zip(values, (*op.sources, op.result), strict=False)
    return [each if lane is None or type_.lanes else [each[lane]] for each, type_ in pairs]


def _unasked(op: Op, term: Term, poison: Sequence[Bits]) -> Iterator[Node]:
    """The poison of each operand whose bits the term reads, without asking whether it is poison."""
    names = variables_in(term)
    for name, bits in zip(op.params, poison, strict=True):
        if names & {name, "result"} and poison_of(name) not in names:
            yield from bits
