"""The part of NIR that a helper may look at, laid out as the tree's own structs are."""

from __future__ import annotations

from rewrite.core.graph import Node
from rewrite.dialects.nir.mesa.c.machine import Machine
from rewrite.dialects.nir.mesa.c.memory import Address, Value, moved
from rewrite.dialects.nir.mesa.c.syntax import Field, Type, Unreadable
from rewrite.dialects.nir.mesa.c.unit import Unit
from rewrite.dialects.nir.mesa.derive.opcodes import VALUE_BITS, store_constant
from rewrite.dialects.nir.mesa.lanes import WIDTHS

CONSTANT = "load_const"
FLAGS, INDEX = "flags", "operand"  # inputs: the reader's `fp_math_ctrl`, and which operand it is


def kinds(unit: Unit) -> dict[str, int]:
    """Of instructions."""
    if CONSTANT not in (found := unit.enumerators("nir_instr_type_")):
        raise Unreadable("this tree's IR has no model")
    return found


def producer(
    machine: Machine, unit: Unit, kind: str, lanes: dict[int, Node], count: Node
) -> tuple[Address, Address]:
    """An instruction with `count` lanes, some of which are given, and its `nir_def`."""
    type_, graph = unit.type("nir_load_const_instr"), machine.graph
    whole = machine.new(type_.bits + WIDTHS[-1] * VALUE_BITS, "the operand's instruction")
    store(machine, whole, type_, "instr.type", graph.const(kinds(unit)[kind], 32))
    field = _field(type_, "def")
    value = Address(whole.object, field.offset)
    if field.type.field("parent_instr"):  # Then each kind has its `nir_def` elsewhere.
        value = value if kind == CONSTANT else machine.new(field.bits, "the operand")
        store(machine, value, field.type, "parent_instr", whole)
    store(machine, value, field.type, "bit_size", graph.const(lanes[min(lanes)].bits, 8))
    store(machine, value, field.type, "num_components", count)
    array = Address(whole.object, _field(type_, "value").offset)
    for place, lane in lanes.items() if kind == CONSTANT else ():
        store_constant(machine, array, place, lane)
    return whole, value


def reader(machine: Machine, unit: Unit, value: Address, base: str, bits: int) -> Address:
    """An instruction with any opcode, which reads the value as `base` in any place."""
    graph, type_ = machine.graph, unit.type("nir_alu_instr")
    instruction = machine.new(type_.bits, "the instruction")
    opcode, index = graph.input("opcode", 32), graph.input(INDEX, 32)
    store(machine, instruction, type_, "op", opcode)
    if type_.field("fp_math_ctrl"):
        store(machine, instruction, type_, "fp_math_ctrl", graph.input(FLAGS, 32))

    def picked(owner: Address, array: Field, by: Node, name: str) -> tuple[Address, Type]:
        element = machine.new(array.type.stride, name)
        machine.picks[moved(owner, array.offset), array.type.stride, by] = element
        return element, array.type.element or array.type

    source, source_type = picked(instruction, _field(type_, "src"), index, "the operand")
    store(machine, source, source_type, "src.ssa", value)
    if _field(source_type, "src").type.field("is_ssa"):
        store(machine, source, source_type, "src.is_ssa", graph.const(1, 8))
    info_type = unit.type("nir_op_info")
    table = machine.globals["nir_op_infos"] = machine.new(0, "the opcodes")
    rows = Field("", Type("array", stride=info_type.bits), 0, 0)
    info, _ = picked(table, rows, opcode, "the opcode")
    place, place_type = picked(info, _field(info_type, "input_types"), index, "the operand's type")
    if (code := unit.enumerators("nir_type_").get(base)) is None:
        raise Unreadable(f"this tree's IR has no type `{base}`")
    sized, unsized = (graph.const(code | size, 32) for size in (bits, 0))
    machine.store(place, graph.select(graph.input("sized", 1), sized, unsized), place_type.bits)
    return instruction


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


def store(machine: Machine, at: Address, type_: Type, path: str, value: Value) -> None:
    field = _field(type_, path)
    machine.store(moved(at, field.offset), value, field.bits)
