"""Tells `--verify` what a program computes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from rewrite.core.table import named
from rewrite.dialects.amd.encoding import output_modifiers, second_result
from rewrite.dialects.amd.engine.model import (
    Instruction,
    Node,
    Source,
    Temp,
    licences,
)
from rewrite.dialects.amd.engine.sources import (
    HALVES,
    base_bits,
)
from rewrite.optimise.flow import Flow
from rewrite.spec.lanes import WAVE

_SIZES = (8, 16, 32, 64)


class Values:
    """Adds nodes and sources to a flow, given what stands for each temporary.

    A flow is one lane. It sees bit 0 of a mask, and a mask that is read whole has equal bits.
    """

    def __init__(self, flow: Flow, of_temp: Callable[[Temp], int], keeps_promises: bool) -> None:
        self.flow = flow
        self.keeps_promises = keeps_promises  # One rewrite may assume only what its rule asked.
        self.of_temp = of_temp

    def apply(self, name: str, bits: int, *operands: int) -> int:
        return self.flow.apply(named(name), [[operand] for operand in operands], bits)[0]

    def source(self, source: Source) -> int:
        temp = source.temp
        if temp is None:
            return self.flow.constant(source.value, source.bits)
        if not temp.number:
            return self.flow.constant(1, 1)
        return self.read(self.of_temp(temp), source)

    def read(self, value: int, source: Source) -> int:
        """The source, if its register holds this value."""
        bits = base_bits(source)
        if bits != self.flow.values[value].bits:
            value = self.apply("u2u", bits, value)
        if self.keeps_promises and source.is_24bit:
            value = self._promised_short(value)
        for name in source.modifiers:
            bits = 16 if name in HALVES else bits
            is_dpp = name == "dpp"
            value = self._in_lane(value, source.value) if is_dpp else self.apply(name, bits, value)
        return value

    def _promised_short(self, value: int) -> int:
        """The same value, through an add that may not wrap, and does if it has over 24 bits."""
        top = self.flow.constant(0xFF000000, 32)
        [raised] = self.flow.apply(named("iadd"), [[value], [top]], 32, frozenset({"nuw"}))
        return self.apply("isub", 32, raised, top)

    def _in_lane(self, value: int, control: int) -> int:
        """In any lane, of a wave whose lanes differ in a few bits of each half's fraction."""
        apply, constant = self.apply, self.flow.constant
        lane = apply("iand", 32, self.flow.input("the lane", 32), constant(WAVE - 1, 32))
        others = apply("inot", WAVE, apply("ishl", WAVE, constant(1, WAVE), lane))
        inactive = apply("iand", WAVE, self.flow.input("the inactive lanes", WAVE), others)
        source = apply("dpp_source", 32, constant(control, 32), lane, inactive)
        change = apply("imul", 32, apply("ixor", 32, source, lane), constant(0x80040, 32))
        exists = apply("ult", 1, source, constant(WAVE, 32))
        return apply("bcsel", 32, exists, apply("ixor", 32, value, change), constant(0, 32))

    def node(self, node: Node, values: Iterable[int]) -> int:
        op = node.encoding.op
        operands = [[value] for value in values]
        [value] = self.flow.apply(
            op, operands, op.result.bits, licences(node), output_modifiers(node.clamp, node.omod)
        )
        return self.apply(node.destination, 32, value) if node.destination else value

    def held_in(self, temp: Temp, node: Node, values: Iterable[int]) -> int:
        """The whole register that the node writes."""
        value = self.node(node, values)
        if node.encoding.op.result.bits > 1:
            return value
        return self.apply("u2u" if node.encoding.has_scc else "i2i", temp.bits, value)


def results_of(instruction: Instruction, node: Node) -> dict[Temp, Node]:
    """What each result is, of those that have a meaning."""
    given = {instruction.definitions[0]: node}
    if second := second_result(node.encoding):
        given |= dict.fromkeys(instruction.definitions[1:], Node(second, node.sources))
    return given


class ProgramDescription:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.known: dict[Temp, int] = {}
        self.values = Values(flow, self._of_temp, keeps_promises=True)

    def add(self, instructions: Sequence[Instruction]) -> None:
        for instruction in instructions:
            if instruction.node:
                self._add_node(instruction, instruction.node)
            elif instruction.copy:
                self._add_copy(instruction)
        others = (each for each in instructions if each.opcode and not each.is_modelled)
        for number, instruction in enumerate(others, 1):
            for index, temp in enumerate(instruction.reads):
                if temp.bits in _SIZES:
                    what = "the address" if temp.number < 0 else f"register {index}"
                    label = f"{what} that {instruction.opcode} #{number} reads"
                    self.flow.observe(label, [self._of_temp(temp)])

    def _add_node(self, instruction: Instruction, node: Node) -> None:
        for temp, result in results_of(instruction, node).items():
            if temp.users:
                operands = map(self.values.source, node.sources)
                self.known[temp] = self.values.held_in(temp, result, operands)
        if instruction.has_live_carry and not second_result(node.encoding):
            for index, source in enumerate(node.sources):
                label = (
                    f"operand {index} of the instruction that gives {instruction.definitions[1]}"
                )
                self.flow.observe(label, [self.values.source(source)], removable=True)

    def _add_copy(self, instruction: Instruction) -> None:
        assert instruction.copy
        source, first = instruction.copy
        value = self.values.source(source)
        for index, temp in enumerate(instruction.definitions, first):
            self.known[temp] = value
            if temp.bits != source.bits:
                shift = self.flow.constant(index * temp.bits, 32)
                shifted = self.values.apply("ushr", source.bits, value, shift)
                self.known[temp] = self.values.apply("u2u", temp.bits, shifted)

    def _of_temp(self, temp: Temp) -> int:
        known = self.known.get(temp)
        return self.flow.input(str(temp), temp.bits) if known is None else known
