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
from rewrite.dialects.nir.mesa.c.machine import Machine, Model
from rewrite.dialects.nir.mesa.c.memory import Address, Cell, Value, moved
from rewrite.dialects.nir.mesa.c.syntax import Field, Function, Type, Unreadable
from rewrite.dialects.nir.mesa.c.terms import Terms, satisfy
from rewrite.dialects.nir.mesa.c.unit import Unit
from rewrite.dialects.nir.mesa.derive.opcodes import (
    MODE_INPUT,
    VALUE_BITS,
    inputs_of,
    sizes_of,
    store_constant,
)
from rewrite.dialects.nir.mesa.derive.summaries import Models
from rewrite.dialects.nir.mesa.lanes import WIDTHS
from rewrite.lang.terms import FLOAT_SIZES

CLASS_ANALYSIS, CLASS_OF_CONSTANT = "nir_analyze_fp_class", "analyze_fp_constant"
_LICENCES = {"nnan": "nan", "ninf": "inf", "nsz": "signed_zero"}  # and what each does not preserve
_CONSTANT = "load_const"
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

    def __init__(self, unit: Unit, models: Models, name: str, base: str, analysis: Unit | None):
        function = unit.function(name)
        if function is None or len(function.params) != 5:
            raise Unreadable("it is about an instruction, and not about an operand's value")
        self._function: Function = function
        self._unit, self._models, self._base, self._analysis = unit, models, base, analysis
        self._kinds = unit.enumerators("nir_instr_type_")
        self._types = unit.enumerators("nir_type_")
        if _CONSTANT not in self._kinds or base not in self._types:
            raise Unreadable("this tree's IR has no model")
        self.graph = Terms()
        self._classes: dict[int, tuple[Node, Node]] = {}

    def read(self, is_constant: bool) -> Reading:
        """With `is_constant`, the pattern asks for a constant."""
        graph = self.graph
        constant = {
            bits: self._ask(_CONSTANT, bits, 1)
            for bits in sorted(sizes_of("float" if self._base == "float" else "uint"))
        }
        if all(constant[bits].always_undefined for bits in constant.keys() - FLOAT_SIZES):
            constant = {bits: constant[bits] for bits in sorted(FLOAT_SIZES)}
        others = [kind for kind in self._kinds if kind != _CONSTANT]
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
        kinds = [_CONSTANT] if is_constant and needs_constant else [_CONSTANT, others[0]]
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
        values = {}
        for name, each in inputs_of([node]).items():
            if name == "flags":
                dropped = sum(self._preserves(licence) for licence in licences)
                values[each] = self.graph.const(~dropped, each.bits)
            elif not (name == "0.0" or name.startswith(NAN_INPUT) or MODE_INPUT.fullmatch(name)):
                values[each] = self.graph.const(0, each.bits)
        return self.graph.rebuilt([node], values)[node]

    def _preserves(self, licence: str) -> int:
        return self._unit.enumerators("nir_fp_preserve_").get(_LICENCES[licence], 0)

    def _implies(self, premise: Node, conclusion: Node) -> bool:
        goal = self.graph.all(premise, self.graph.negate(conclusion))
        return premise is conclusion or satisfy(goal, _SECONDS).unsat

    def _covers(self, reading: Reading, kind: str, bits: int) -> bool:
        """Whatever else the helper read, it holds only where the reading does."""
        graph, flags = self.graph, self.graph.input("flags", 32)

        def has(licence: str) -> Node:
            mask = graph.const(self._preserves(licence), 32)
            return graph.equals(graph.apply("iand", 32, flags, mask), 0)

        test = graph.any(
            *(graph.all(*map(has, each), at[bits]) for each, at in reading.tests.items())
        )
        if reading.needs_constant and kind != _CONSTANT:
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
        analyses = _Analyses(self, values, places)
        machine = Machine(graph, lambda name: analyses.model(name) or self._models(name))
        fewest, more = graph.const(max(places) + 1, 8), graph.input("more lanes", 4)
        count = graph.apply("iadd", 8, fewest, graph.resized(more, 8))
        lanes = dict(zip(places, values, strict=True))
        analyses.value = self._value(machine, self._unit, kind, lanes, count)[1]
        swizzle = machine.new(8 * width, "the swizzle")
        for lane, place in enumerate(places):
            machine.store(moved(swizzle, 8 * lane), graph.const(place, 8), 8)
        state = machine.new(self._function.params[0].type.stride, "the search's state")
        for offset in range(0, state.object.bits - 63 if state.object else 0, 64):
            machine.store(moved(state, offset), machine.new(0, "an analysis"), 64)
        index = graph.input("operand", 32)
        reader = self._reader(machine, index, analyses.value, bits)
        result = machine.call(
            self._function, [state, reader, index, graph.const(width, 32), swizzle]
        )
        # Undefined behaviour may give either answer.
        undefined = graph.any(*machine.undefined, *machine.overflows)
        holds = machine.is_nonzero(number(result), self._function.result)
        return _Answer(graph.any(holds, undefined), undefined is graph.true)

    def _value(
        self, machine: Machine, unit: Unit, kind: str, lanes: dict[int, Node], count: Node
    ) -> tuple[Address, Address]:
        """The instruction that gives the operand, and its `nir_def`."""
        type_, graph = unit.type("nir_load_const_instr"), self.graph
        whole = machine.new(type_.bits + WIDTHS[-1] * VALUE_BITS, "the operand's instruction")
        _set(machine, whole, type_, "instr.type", graph.const(self._kinds[kind], 32))
        field = _field(type_, "def")
        value = Address(whole.object, field.offset)
        if field.type.field("parent_instr"):  # Then each kind has its `nir_def` elsewhere.
            value = value if kind == _CONSTANT else machine.new(field.bits, "the operand")
            _set(machine, value, field.type, "parent_instr", whole)
        _set(
            machine, value, field.type, "bit_size", graph.const(max(lanes.values(), key=id).bits, 8)
        )
        _set(machine, value, field.type, "num_components", count)
        array = Address(whole.object, _field(type_, "value").offset)
        for place, lane in lanes.items() if kind == _CONSTANT else ():
            store_constant(machine, array, place, lane)
        return whole, value

    def _reader(self, machine: Machine, index: Node, value: Address, bits: int) -> Address:
        graph, type_ = self.graph, self._unit.type("nir_alu_instr")
        reader = machine.new(type_.bits, "the instruction")
        opcode = graph.input("opcode", 32)
        _set(machine, reader, type_, "op", opcode)
        if type_.field("fp_math_ctrl"):
            _set(machine, reader, type_, "fp_math_ctrl", graph.input("flags", 32))

        def picked(owner: Address, array: Field, by: Node, name: str) -> tuple[Address, Type]:
            element = machine.new(array.type.stride, name)
            machine.picks[moved(owner, array.offset), array.type.stride, by] = element
            return element, array.type.element or array.type

        source, source_type = picked(reader, _field(type_, "src"), index, "the operand")
        _set(machine, source, source_type, "src.ssa", value)
        if _field(source_type, "src").type.field("is_ssa"):
            _set(machine, source, source_type, "src.is_ssa", graph.const(1, 8))
        info_type = self._unit.type("nir_op_info")
        table = machine.globals["nir_op_infos"] = machine.new(0, "the opcodes")
        rows = Field("", Type("array", stride=info_type.bits), 0, 0)
        info = picked(table, rows, opcode, "the opcode")[0]
        place, place_type = picked(
            info, _field(info_type, "input_types"), index, "the operand's type"
        )
        sized, unsized = (graph.const(self._types[self._base] | n, 32) for n in (bits, 0))
        machine.store(place, graph.select(graph.input("sized", 1), sized, unsized), place_type.bits)
        return reader

    def float_class(self, value: Node) -> tuple[Node, Node]:
        """The least that the analysis can say that a value may be, and where that is undefined."""
        graph, bits = self.graph, value.bits
        first = graph.input("0.0", bits)
        if bits not in self._classes:
            function = self._analysis and self._analysis.function(CLASS_OF_CONSTANT)
            if not self._analysis or not function:
                raise Unreadable(f"there is no `{CLASS_OF_CONSTANT}` to say what each class holds")
            machine = Machine(graph, self._models)
            load = self._value(machine, self._analysis, _CONSTANT, {0: first}, graph.const(1, 8))[0]
            mask = number(machine.call(function, [load]))
            if bits in FLOAT_SIZES:
                mask = self._unless_flushed(mask, first)
            self._classes[bits] = mask, graph.any(*machine.undefined)
        new = graph.rebuilt(self._classes[bits], {first: value})
        return new[self._classes[bits][0]], new[self._classes[bits][1]]

    def _unless_flushed(self, mask: Node, value: Node) -> Node:
        """A constant denormal counts as a zero in every mode. A computed one need not."""
        graph, bits = self.graph, value.bits
        zeros = [
            graph.rebuilt([mask], {value: graph.const(n << bits - 1, bits)})[mask] for n in (0, 1)
        ]
        others = graph.apply("inot", mask.bits, graph.apply("ior", mask.bits, *zeros))
        is_zero = graph.apply("ieee_eq", 1, value, graph.const(0, bits, True))
        may_be_zero = graph.any(graph.input(f"ftz{bits}", 1), is_zero)
        return graph.select(may_be_zero, mask, graph.apply("iand", mask.bits, mask, others))


class _Analyses:
    """For one run. Each answer is the exact one, made weaker by an input of its own."""

    def __init__(self, helper: Helper, values: list[Node], places: list[int]) -> None:
        self.value = Address(None)
        self._helper, self._values, self._places = helper, values, places
        self._answers = 0

    def model(self, name: str) -> Model | None:
        return {CLASS_ANALYSIS: self._classes, "nir_def_num_lsb_zero": self._low_zeros}.get(name)

    def _slack(self, bits: int) -> Node:
        self._answers += 1
        return self._helper.graph.input(f"slack {self._answers}", bits)

    def _classes(self, machine: Machine, args: Sequence[Value], result: Type) -> Value:
        if args[-1] != self.value:
            raise Unreadable("it asks the analysis about another value")
        graph, classes = machine.graph, self._slack(result.bits)
        for value in self._values:
            mask, undefined = self._helper.float_class(value)
            machine.undefined_if(undefined)
            classes = graph.apply("ior", result.bits, classes, graph.resized(mask, result.bits))
        return classes

    def _low_zeros(self, machine: Machine, args: Sequence[Value], result: Type) -> Value:
        graph, scalar = machine.graph, args[-1]
        cells: list[Cell] = (
            [scalar[at] for at in sorted(scalar)] if isinstance(scalar, dict) else []
        )
        lanes = {graph.const(at, 32): v for at, v in zip(self._places, self._values, strict=True)}
        if len(cells) < 2 or cells[0].value != self.value or cells[1].value not in lanes:
            raise Unreadable("it asks the analysis about another value")
        value, slack = lanes[number(cells[1].value)], self._slack(32)
        lowest = graph.apply("find_lsb", 32, value)
        exact = graph.select(graph.equals(value, 0), graph.const(value.bits, 32), lowest)
        is_less = graph.apply("ult", 1, exact, slack)
        count = graph.select(is_less, graph.const(0, 32), graph.apply("isub", 32, exact, slack))
        return graph.resized(count, result.bits)


def _field(type_: Type, path: str) -> Field:
    name, _, rest = path.partition(".")
    if found := type_.field(name):
        inner = _field(found.type, rest) if rest else found._replace(offset=0)
        return inner._replace(offset=found.offset + inner.offset)
    for each in type_.fields:  # It may be in a union that has no name.
        if each.type.kind == "union" and each.type.field(name):
            inner = _field(each.type, path)
            return inner._replace(offset=each.offset + inner.offset)
    raise Unreadable(f"this tree's IR has no field `{name}`")


def _set(machine: Machine, at: Address, type_: Type, path: str, value: Value) -> None:
    field = _field(type_, path)
    machine.store(moved(at, field.offset), value, field.bits)
