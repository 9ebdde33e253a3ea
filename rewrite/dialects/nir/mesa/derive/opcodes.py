"""Runs an opcode's function in Mesa's constant folder on symbolic operands, once for each size."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from rewrite.core.graph import NAN_INPUT, Node, ordered
from rewrite.dialects.nir.mesa.c.expressions import number
from rewrite.dialects.nir.mesa.c.machine import Machine
from rewrite.dialects.nir.mesa.c.memory import Address, moved
from rewrite.dialects.nir.mesa.c.syntax import Type, Unreadable
from rewrite.dialects.nir.mesa.c.terms import Terms
from rewrite.dialects.nir.mesa.c.unit import Unit
from rewrite.dialects.nir.mesa.derive.summaries import models
from rewrite.dialects.nir.mesa.script import Opcode
from rewrite.lang.terms import ALL_SIZES, BOOL_SIZES, FLOAT_SIZES

VALUE_BITS = 64  # of `nir_const_value`
MODE_INPUT = re.compile(r"(ftz|rtz)(16|32|64)")
_CONTROLS = {
    "ftz": "FLOAT_CONTROLS_DENORM_FLUSH_TO_ZERO_FP",
    "rtz": "FLOAT_CONTROLS_ROUNDING_MODE_RTZ_FP",
}
_SIZES = {"int": ALL_SIZES, "uint": ALL_SIZES, "float": FLOAT_SIZES, "bool": BOOL_SIZES}
_TYPE = re.compile(r"(int|uint|float|bool)(1|8|16|32|64|)")
_OTHER_LANES = re.compile(r"\b(_i|_src|_dst_val|num_components|poison_mask)\b")


class Case(NamedTuple):
    """What C computes at one size. Operand 1's lane 0 is the input `1.0`; `ftz32` is the mode's."""

    graph: Terms
    sizes: tuple[int, ...]  # of the operands and the result
    lanes: list[Node]
    poison: list[Node]  # for each lane
    undefined: list[Node]  # each a way to undefined behaviour
    overflows: list[Node]  # each a way to signed overflow, where `lanes` has what wrapping gives

    @property
    def roots(self) -> list[Node]:
        return [*self.lanes, *self.poison, *self.undefined, *self.overflows]

    def replaced(self, replacements: dict[Node, Node]) -> Case:
        new = self.graph.rebuilt(self.roots, replacements)
        lists = (self.lanes, self.poison, self.undefined, self.overflows)
        return Case(self.graph, self.sizes, *([new[node] for node in each] for each in lists))


def split_type(name: str) -> tuple[str, int]:
    if not (found := _TYPE.fullmatch(name)):
        raise Unreadable(f"it has the type `{name}`")
    return found[1], int(found[2] or 0)


def sizes_of(type_name: str) -> frozenset[int]:
    base, bits = split_type(type_name)
    return frozenset({bits}) if bits else _SIZES[base]


def cases(unit: Unit, name: str, opcode: Opcode) -> list[Case]:
    if _OTHER_LANES.search(opcode.folder_code):
        raise Unreadable("it looks past its own lane")
    free = [sizes_of(each) for each in opcode.types if not split_type(each)[1]]
    # Mesa passes 32 where every type has a size.
    sizes = sorted(frozenset.intersection(*free)) if free else [32]
    return [_with_mode(unit, _run(unit, name, opcode, size)) for size in sizes]


def store_constant(machine: Machine, at: Address, index: int, value: Node) -> None:
    """Into an array of `nir_const_value`, where one bit takes a byte."""
    place = moved(at, index * VALUE_BITS)
    machine.store(place, machine.zeros(VALUE_BITS), VALUE_BITS)
    machine.store(place, value, max(value.bits, 8))


def _run(unit: Unit, name: str, opcode: Opcode, size: int) -> Case:
    function = unit.function(f"evaluate_{name}")
    if function is None or unit.type("nir_const_value").bits != VALUE_BITS:
        raise Unreadable("the constant folder has no function for it")
    graph = Terms()
    machine = Machine(graph, models)
    sizes = tuple(split_type(each)[1] or size for each in opcode.types)
    *widths, width = (lanes or 1 for lanes in opcode.lanes)
    sources, result = machine.new(64 * len(widths)), machine.new(width * VALUE_BITS)
    for index, (bits, count) in enumerate(zip(sizes, widths, strict=False)):
        lanes = machine.new(count * VALUE_BITS)
        machine.store(moved(sources, 64 * index), lanes, 64)
        for lane in range(count):
            store_constant(machine, lanes, lane, graph.input(f"{index}.{lane}", bits))
    counts = (graph.const(width, 32), graph.const(size, 32))
    mask = machine.call(function, [result, *counts, sources, graph.input("mode", 32)])
    stored = Type("int", max(sizes[-1], 8))
    values = [number(machine.load(moved(result, i * VALUE_BITS), stored)) for i in range(width)]
    if sizes[-1] == 1:
        values = [machine.is_nonzero(value, stored) for value in values]
    if opcode.types[-1].startswith("float"):
        values = [graph.to_float(value) for value in values]
    poison = [graph.false if mask is None else _bit(graph, number(mask), i) for i in range(width)]
    return Case(graph, sizes, values, poison, machine.undefined, machine.overflows)


def _bit(graph: Terms, mask: Node, index: int) -> Node:
    bit = graph.apply("iand", mask.bits, mask, graph.const(1 << index, mask.bits))
    return graph.negate(graph.equals(bit, 0))


def _with_mode(unit: Unit, case: Case) -> Case:
    """Each bit of the execution mode that is tested becomes an input of its own."""
    graph, replacements = case.graph, {}
    for kind, prefix in _CONTROLS.items():
        for size, mask in unit.enumerators(prefix).items():
            bit = graph.const(mask, 32)
            test = graph.apply("iand", 32, graph.input("mode", 32), bit)
            replacements[test] = graph.select(graph.input(kind + size, 1), bit, graph.const(0, 32))
    case = case.replaced(replacements)
    for name in inputs_of(case.roots):
        if not (name[0].isdigit() or name.startswith(NAN_INPUT) or MODE_INPUT.fullmatch(name)):
            raise Unreadable("it reads a part of the execution mode that has no model")
    return case


def inputs_of(roots: Sequence[Node]) -> dict[str, Node]:
    return {str(node.detail): node for node in ordered(roots) if node.op == "input"}
