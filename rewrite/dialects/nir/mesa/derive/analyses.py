"""Mesa's analyses, as a helper sees them: each may give any answer that is true of the value.

An input named `SLACK` makes an answer weaker, and is 0 for the exact one. One named `CHOICE` picks
among answers of which none is the best.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from rewrite.core import conditions
from rewrite.core.graph import Node
from rewrite.dialects.nir.mesa.c.expressions import number
from rewrite.dialects.nir.mesa.c.machine import Machine, Model
from rewrite.dialects.nir.mesa.c.memory import Address, Value
from rewrite.dialects.nir.mesa.c.syntax import Type, Unreadable
from rewrite.dialects.nir.mesa.c.terms import Terms
from rewrite.dialects.nir.mesa.c.unit import Unit
from rewrite.dialects.nir.mesa.derive import ir
from rewrite.dialects.nir.mesa.derive.summaries import models
from rewrite.lang.terms import FLOAT_SIZES

CLASS_ANALYSIS, CLASS_OF_CONSTANT = "nir_analyze_fp_class", "analyze_fp_constant"
SLACK, CHOICE = "slack", "choice"
_ANOTHER = "it asks an analysis about another value"
# The signs that each range before Mesa 26 rules out. A NaN has none.
_RULED_OUT = {
    "unknown": "",
    "lt_zero": "=>",
    "le_zero": ">",
    "gt_zero": "<=",
    "ge_zero": "<",
    "ne_zero": "=",
    "eq_zero": "<>",
}


class FloatClasses:
    """What each class holds, which `CLASS_OF_CONSTANT` in `unit` says."""

    def __init__(self, graph: Terms, unit: Unit | None) -> None:
        self._graph, self._unit = graph, unit
        self._known: dict[Node, tuple[Node, Node]] = {}

    def of(self, value: Node) -> tuple[Node, Node]:
        """The classes that a value is in, and where that is undefined."""
        if value not in self._known:
            if not self._unit or not (function := self._unit.function(CLASS_OF_CONSTANT)):
                raise Unreadable(f"there is no `{CLASS_OF_CONSTANT}` to say what each class holds")
            graph = self._graph
            machine = Machine(graph, models)
            load, _ = ir.producer(machine, self._unit, ir.CONSTANT, {0: value}, graph.const(1, 8))
            mask = number(machine.call(function, [load]))
            mask = self._unless_flushed(mask, value) if value.bits in FLOAT_SIZES else mask
            self._known[value] = mask, graph.any(*machine.undefined)
        return self._known[value]

    def _unless_flushed(self, mask: Node, value: Node) -> Node:
        """A constant denormal counts as a zero in every mode. A computed one need not."""
        graph, bits = self._graph, value.bits
        zeros = (graph.const(sign << bits - 1, bits) for sign in (0, 1))
        masks = (graph.rebuilt([mask], {value: zero})[mask] for zero in zeros)
        others = graph.apply("inot", mask.bits, graph.apply("ior", mask.bits, *masks))
        may_be_zero = graph.any(graph.input(f"ftz{bits}", 1), conditions.is_zero(graph, value))
        return graph.select(may_be_zero, mask, graph.apply("iand", mask.bits, mask, others))


class Analyses:
    """For one run of a helper. `lanes` are those that are read, by their places in the value."""

    def __init__(self, unit: Unit, classes: FloatClasses, base: str, lanes: dict[int, Node]):
        self.value = self.reader = Address(None)
        self._unit, self._float_classes, self._base, self._lanes = unit, classes, base, lanes
        self._answers = count()

    def model(self, name: str) -> Model | None:
        return {
            CLASS_ANALYSIS: self._classes,
            "nir_def_num_lsb_zero": self._low_zeros,
            "nir_analyze_range": self._range,
        }.get(name)

    def _slack(self, graph: Terms, bits: int) -> Node:
        return graph.input(f"{SLACK} {next(self._answers)}", bits)

    def _classes(self, machine: Machine, args: Sequence[Value], result: Type) -> Value:
        if args[-1] != self.value:
            raise Unreadable(_ANOTHER)
        graph = machine.graph
        classes = self._slack(graph, result.bits)
        for value in self._lanes.values():
            mask, undefined = self._float_classes.of(value)
            machine.undefined_if(undefined)
            classes = graph.apply("ior", result.bits, classes, graph.resized(mask, result.bits))
        return classes

    def _low_zeros(self, machine: Machine, args: Sequence[Value], result: Type) -> Value:
        graph, scalar = machine.graph, args[-1]
        fields = [scalar[at].value for at in sorted(scalar)] if isinstance(scalar, dict) else []
        lanes = {graph.const(place, 32): value for place, value in self._lanes.items()}
        if len(fields) < 2 or fields[0] != self.value or fields[1] not in lanes:
            raise Unreadable(_ANOTHER)
        value, slack = lanes[number(fields[1])], self._slack(graph, 32)
        lowest = graph.apply("find_lsb", 32, value)
        exact = graph.select(graph.equals(value, 0), graph.const(value.bits, 32), lowest)
        is_less = graph.apply("ult", 1, exact, slack)
        zeros = graph.select(is_less, graph.const(0, 32), graph.apply("isub", 32, exact, slack))
        return graph.resized(zeros, result.bits)

    def _range(self, machine: Machine, args: Sequence[Value], result: Type) -> Value:
        """It is about the value as the reader's type. An answer that is not true is `unknown`."""
        graph, codes = machine.graph, self._unit.enumerators("")
        if next(self._answers):  # A second answer need not be the first.
            raise Unreadable("it asks for a range twice")
        if list(args[1:]) != [self.reader, graph.input(ir.INDEX, 32)]:
            raise Unreadable(_ANOTHER)
        if self._base == "bool" or codes.get("last_range") != len(_RULED_OUT) - 1:
            raise Unreadable("it asks for a range that has no model")
        facts = [self._facts(graph, value) for value in self._lanes.values()]
        choice, answer = graph.input(CHOICE, 3), graph.const(codes["unknown"], 32)
        for index, (name, signs) in enumerate(_RULED_OUT.items()):
            wrong = graph.any(*(each[sign] for each in facts for sign in signs))
            is_given = graph.all(graph.equals(choice, index), graph.negate(wrong))
            answer = graph.select(is_given, graph.const(codes[name], 32), answer)
        at = machine.new(result.bits, "the range")
        ir.store(machine, at, result, "range", answer)
        for name in ("is_integral", "is_a_number", "is_finite"):
            known = graph.all(graph.negate(self._slack(graph, 1)), *(each[name] for each in facts))
            ir.store(machine, at, result, name, known)
        return machine.load(at, result)

    def _facts(self, graph: Terms, value: Node) -> dict[str, Node]:
        is_float = self._base == "float"
        zero = graph.const(0, value.bits, is_float)
        less = {"float": "ieee_lt", "int": "ilt", "uint": "ult"}[self._base]
        signs = {
            "<": graph.apply(less, 1, value, zero),
            ">": graph.apply(less, 1, zero, value),
            "=": graph.apply("ieee_eq" if is_float else "ieq", 1, value, zero),
        }
        if not is_float:
            return signs | dict.fromkeys(("is_integral", "is_a_number", "is_finite"), graph.true)
        floor = graph.apply("ieee_round", value.bits, value, detail="rd")
        return signs | {
            "is_integral": graph.negate(graph.apply("ieee_lt", 1, floor, value)),
            "is_a_number": graph.negate(conditions.is_nan(graph, value)),
            "is_finite": conditions.is_finite(graph, value),
        }
