"""Runs a search helper on a model of the operand that it is asked about.

The model has the operand's size, its reader's type and float flags, and for a constant its value.
A helper that reads more of the IR cannot be read. Mesa's analyses may give any true answer.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from rewrite.core.graph import NAN_INPUT, Node
from rewrite.dialects.nir.mesa.c.expressions import number
from rewrite.dialects.nir.mesa.c.machine import Machine
from rewrite.dialects.nir.mesa.c.memory import moved
from rewrite.dialects.nir.mesa.c.syntax import Function, Unreadable
from rewrite.dialects.nir.mesa.c.terms import Terms, satisfy
from rewrite.dialects.nir.mesa.c.unit import Unit
from rewrite.dialects.nir.mesa.derive import ir
from rewrite.dialects.nir.mesa.derive.analyses import CHOICE, Analyses, FloatClasses
from rewrite.dialects.nir.mesa.derive.ir import CONSTANT
from rewrite.dialects.nir.mesa.derive.opcodes import MODE_INPUT, inputs_of, sizes_of
from rewrite.dialects.nir.mesa.derive.summaries import models
from rewrite.dialects.nir.mesa.lanes import WIDTHS
from rewrite.lang.terms import FLOAT_SIZES

_LICENCES = {"nnan": "nan", "ninf": "inf", "nsz": "signed_zero"}  # and what each does not preserve
_SECONDS = 20.0


class Reading(NamedTuple):
    """What a helper's `true` says of a lane, which is the input `0.0`."""

    graph: Terms
    needs_constant: bool
    any_lane: bool  # It holds for some lane that is read, and not for each.
    # For the licences that the reader must have, the test at each size. The first needs none.
    tests: dict[tuple[str, ...], dict[int, Node]]


class _Answer(NamedTuple):
    may_hold: Node
    always_undefined: bool


class Helper:
    """`base` is the type that the operand is read as. `analysis` has `CLASS_OF_CONSTANT`."""

    def __init__(self, unit: Unit, name: str, base: str, analysis: Unit | None):
        function = unit.function(name)
        if function is None or len(function.params) != 5:
            raise Unreadable("it is about an instruction, and not about an operand's value")
        self._function: Function = function
        self._unit, self._base = unit, base
        self.graph = Terms()
        self._classes = FloatClasses(self.graph, analysis)

    def read(self, is_constant: bool) -> Reading:
        """With `is_constant`, the pattern asks for a constant."""
        graph = self.graph
        constant = {
            bits: self._ask(CONSTANT, bits, 1)
            for bits in sorted(sizes_of("float" if self._base == "float" else "uint"))
        }
        if all(constant[bits].always_undefined for bits in constant.keys() - FLOAT_SIZES):
            constant = {bits: constant[bits] for bits in sorted(FLOAT_SIZES)}
        others = [kind for kind in ir.kinds(self._unit) if kind != CONSTANT]
        computed = {bits: {self._ask(k, bits, 1).may_hold for k in others} for bits in constant}
        if any(len(answers) != 1 for answers in computed.values()):
            raise Unreadable("it asks what kind of instruction gives the operand")
        outcomes = set().union(*computed.values())
        needs_constant = outcomes == {graph.false} or (is_constant and outcomes == {graph.true})
        holds = {
            bits: graph.any(answer.may_hold, *(() if needs_constant else computed[bits]))
            for bits, answer in constant.items()
        }
        tests = self._by_licences(holds)
        kinds = [CONSTANT] if is_constant and needs_constant else [CONSTANT, others[0]]
        for any_lane in (False, True):
            reading = Reading(graph, needs_constant, any_lane, tests)
            if all(self._covers(reading, kind, bits) for kind in kinds for bits in holds):
                return reading
        raise Unreadable("its answer is not proved to be about each lane's value alone")

    def _by_licences(self, holds: dict[int, Node]) -> dict[tuple[str, ...], dict[int, Node]]:
        graph = self.graph
        tests: dict[tuple[str, ...], dict[int, Node]] = {}
        subsets = [each for n in range(len(_LICENCES) + 1) for each in combinations(_LICENCES, n)]
        for licences in subsets:
            test = {bits: self._at_best(node, licences) for bits, node in holds.items()}
            if self._base != "float" and tests:  # A rule cannot ask such a reader for licences.
                tests[()] = {bits: graph.any(tests[()][bits], test[bits]) for bits in test}
                continue
            fewer = [each for needed, each in tests.items() if {*needed} <= {*licences}]
            if not fewer or not all(
                self._implies(node, graph.any(*(each[bits] for each in fewer)))
                for bits, node in test.items()
            ):
                tests[licences] = test
        return tests

    def _at_best(self, node: Node, licences: Sequence[str]) -> Node:
        """The answer if the analyses are exact, and the reader has only these licences."""
        values: dict[Node, Node] = {}
        choices = [values]
        for name, each in inputs_of([node]).items():
            if name == CHOICE:
                choices = [{each: self.graph.const(n, each.bits)} for n in range(1 << each.bits)]
            elif name == ir.FLAGS:
                dropped = sum(self._preserves(licence) for licence in licences)
                values[each] = self.graph.const(~dropped, each.bits)
            elif not (name == "0.0" or name.startswith(NAN_INPUT) or MODE_INPUT.fullmatch(name)):
                values[each] = self.graph.const(0, each.bits)
        return self.graph.any(*(self.graph.rebuilt([node], values | c)[node] for c in choices))

    def _preserves(self, licence: str) -> int:
        return self._unit.enumerators("nir_fp_preserve_").get(_LICENCES[licence], 0)

    def _implies(self, premise: Node, conclusion: Node) -> bool:
        goal = self.graph.all(premise, self.graph.negate(conclusion))
        return premise is conclusion or satisfy(goal, _SECONDS).unsat

    def _covers(self, reading: Reading, kind: str, bits: int) -> bool:
        """Whatever else the helper read, it holds only where the reading does."""
        graph, flags = self.graph, self.graph.input(ir.FLAGS, 32)

        def has(licence: str) -> Node:
            mask = graph.const(self._preserves(licence), 32)
            return graph.equals(graph.apply("iand", 32, flags, mask), 0)

        test = graph.any(
            *(graph.all(*map(has, each), at[bits]) for each, at in reading.tests.items())
        )
        if reading.needs_constant and kind != CONSTANT:
            test = graph.false
        for width in WIDTHS if bits == 32 else WIDTHS[:2]:
            first = graph.input("0.0", bits)
            moves = ({first: graph.input(f"0.{lane}", bits)} for lane in range(width))
            lanes = [graph.rebuilt([test], move)[test] for move in moves]
            answer = self._ask(kind, bits, width).may_hold
            if not self._implies(answer, (graph.any if reading.any_lane else graph.all)(*lanes)):
                return False
        return True

    def _ask(self, kind: str, bits: int, width: int) -> _Answer:
        graph = self.graph
        values = [graph.input(f"0.{lane}", bits) for lane in range(width)]
        # In a vector the lanes are not in their places, so a helper must heed the swizzle.
        places = [WIDTHS[-1] - 1 - lane for lane in range(width)] if width > 1 else [0]
        lanes = dict(zip(places, values, strict=True))
        analyses = Analyses(self._unit, self._classes, self._base, lanes)
        machine = Machine(graph, lambda name, code: analyses.model(name) or models(name, code))
        fewest, more = graph.const(max(places) + 1, 8), graph.input("more lanes", 4)
        count = graph.apply("iadd", 8, fewest, graph.resized(more, 8))
        _, analyses.value = ir.producer(machine, self._unit, kind, lanes, count)
        analyses.reader = ir.reader(machine, self._unit, analyses.value, self._base, bits)
        swizzle = machine.new(8 * width, "the swizzle")
        for lane, place in enumerate(places):
            machine.store(moved(swizzle, 8 * lane), graph.const(place, 8), 8)
        state = machine.new(self._function.params[0].type.stride, "the search's state")
        for offset in range(0, state.object.bits - 63 if state.object else 0, 64):
            machine.store(moved(state, offset), machine.new(0, "an analysis"), 64)
        index, count = graph.input(ir.INDEX, 32), graph.const(width, 32)
        result = machine.call(self._function, [state, analyses.reader, index, count, swizzle])
        # Undefined behaviour may give either answer. Signed overflow wraps.
        undefined = graph.any(*machine.undefined)
        holds = machine.is_nonzero(number(result), self._function.result)
        return _Answer(graph.any(holds, undefined), undefined is graph.true)
