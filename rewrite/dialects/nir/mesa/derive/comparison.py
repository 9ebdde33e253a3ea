"""Whether what a tree's C computes is what one of our definitions says."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from rewrite.core.conditions import is_infinite, is_nan, same_value
from rewrite.core.graph import Node
from rewrite.core.lower import Lowering, Value
from rewrite.core.modes import Mode
from rewrite.dialects.nir.mesa.c.terms import Terms, digest, satisfy
from rewrite.dialects.nir.mesa.derive.helpers import Reading
from rewrite.dialects.nir.mesa.derive.opcodes import MODE_INPUT, Case, inputs_of, split_type
from rewrite.dialects.nir.mesa.digests import short
from rewrite.dialects.nir.mesa.script import Opcode
from rewrite.lang.terms import Op
from rewrite.solve.samples import Point
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.solve.tactics import few_samples, many_samples

SECONDS = 10.0  # for one size in one mode
_WAIVED = {"nnan": is_nan, "ninf": is_infinite}


class Instance(NamedTuple):
    """One size in one mode."""

    sizes: tuple[int, ...]
    mode: Mode
    differs: Node
    digest: str  # of the C's side
    parts: Sequence[Node]  # of `differs`, each easier to rule out


class Difference(NamedTuple):
    instance: Instance
    point: Point | None  # None if the solver could not tell

    def __str__(self) -> str:
        sizes, mode = self.instance[:2]
        where = f"at {sizes[0]} bits" + (f" under {mode}" if any(mode) else "")
        if self.point is None:
            return f"is not proved to be the same {where}"
        values = [f"{value:#x}" for name, value in sorted(self.point.items()) if name[0].isdigit()]
        return f"differs {where}" + (f", for {', '.join(values)}" if 0 < len(values) <= 4 else "")


def same_signature(op: Op, opcode: Opcode, cases: Sequence[Case]) -> bool:
    """The tree may have fewer sizes than we do, if it fixes them in its types."""
    ours = (*op.sources, op.result)
    theirs = [(split_type(t)[0], n) for t, n in zip(opcode.types, opcode.lanes, strict=True)]
    if [(type_.base, type_.lanes) for type_ in ours] != theirs:
        return False
    if opcode.commutative and not op.commutative:
        return False
    for case in cases:
        shared = {(t.group, n) for t, n in zip(ours, case.sizes, strict=True) if not t.bits}
        if len(shared) > len(dict(shared)):
            return False
        if any(bits not in type_.sizes for type_, bits in zip(ours, case.sizes, strict=True)):
            return False
    return True


def _in_each_mode(
    graph: Terms, theirs: Sequence[Node], lower: Callable[[Lowering], Sequence[Value]]
) -> Iterator[tuple[Mode, dict[Node, Node], Sequence[Value]]]:
    """For each mode that either side can tell apart: their inputs for it, and our lanes."""
    probe = Lowering(graph, Mode())
    lower(probe)
    read = {f"{kind}{bits}" for kind, bits in probe.consulted}
    names = sorted(read | set(filter(MODE_INPUT.fullmatch, inputs_of(theirs))))
    for settings in product((0, 1), repeat=len(names)):
        pairs = list(zip(names, settings, strict=True))
        mode = Mode.parse("+".join(name for name, is_on in pairs if is_on) or "ieee")
        inputs = {graph.input(name, 1): graph.const(is_on, 1) for name, is_on in pairs}
        yield mode, inputs, lower(Lowering(graph, mode))


def opcode_instances(
    name: str, op: Op, case: Case, marks_poison: bool = False
) -> Iterator[Instance]:
    """Where ours is defined, the C must be too, and give the same. Signed overflow may wrap.

    With `marks_poison` the C says where it has no value, so it must have none where ours has none.
    """
    graph = case.graph

    def lower(lowering: Lowering) -> Sequence[Value]:
        operands = [
            [lowering.defined(graph.input(f"{i}.{j}", bits)) for j in range(type_.lanes or 1)]
            for i, (type_, bits) in enumerate(zip(op.sources, case.sizes, strict=False))
        ]
        return lowering.apply(op, operands, case.sizes[-1])

    cast = graph.to_float if op.result.base == "float" else graph.to_bits
    for mode, inputs, ours in _in_each_mode(graph, case.roots, lower):
        theirs = case._replace(overflows=[]).replaced(inputs)
        wrong = []
        undefined = graph.any(*theirs.undefined)
        for mine, value, poison in zip(ours, theirs.lanes, theirs.poison, strict=True):
            other = graph.negate(same_value(graph, cast(mine.node), cast(value)))
            is_defined = graph.negate(mine.undefined)
            wrong += [graph.all(is_defined, each) for each in (other, poison, undefined)]
            if marks_poison:
                wrong.append(graph.all(mine.undefined, graph.negate(graph.any(poison, undefined))))
        ways = sorted({digest([each]) for each in theirs.undefined if each is not graph.false})
        text = f"{name} {case.sizes} {mode} {digest([*theirs.lanes, *theirs.poison])} {ways}"
        yield Instance(case.sizes, mode, graph.any(*wrong), short(text), wrong)


def helper_instances(
    parts: Sequence[Op], least_bits: int, waivers: set[str], reading: Reading
) -> Iterator[Instance]:
    """Ours is all of `parts`. Each of `waivers` may let through what it makes undefined."""
    graph = reading.graph
    for bits in reading.tests[()]:
        value, tests = graph.input("0.0", bits), [each[bits] for each in reading.tests.values()]

        def lower(lowering: Lowering, value: Node = value) -> Sequence[Value]:
            fits = value.bits >= least_bits and all(value.bits in p.sources[0].sizes for p in parts)
            if not fits:
                return [lowering.defined(graph.false)]
            return [lowering.apply(part, [[lowering.defined(value)]], 1)[0] for part in parts]

        for mode, inputs, lanes in _in_each_mode(graph, tests, lower):
            ours, new = graph.all(*(lane.node for lane in lanes)), graph.rebuilt(tests, inputs)
            wrong = [graph.apply("ixor", 1, ours, new[tests[0]])]
            for licences, test in zip(reading.tests, tests, strict=True):
                waived = [_WAIVED[each](graph, value) for each in licences if each in waivers]
                wrong.append(graph.all(new[test], graph.negate(graph.any(ours, *waived))))
            yield Instance((bits, 1), mode, graph.any(*wrong), "", wrong)


def first_difference(
    instances: Iterator[Instance], accepted: Container[str] = (), seconds: float = SECONDS
) -> Difference | None:
    """`accepted` has digests of C that is known to stand for our definition."""
    left = [each for each in instances if each.digest not in accepted]
    for instance in left:  # Samples first, since a proof is wasted if a later instance differs.
        graph = NormalGraph()
        search = Search(graph, graph.simplified(instance.differs), Budget(seconds))
        if (point := search.run((few_samples, many_samples)).point) is not None:
            return Difference(instance, point)
    for instance in left:
        budget = Budget(seconds)
        for part in dict.fromkeys(instance.parts):
            if not (outcome := satisfy(part, budget.left())).unsat:
                return Difference(instance, outcome.point)
    return None
