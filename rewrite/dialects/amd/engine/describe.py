"""Tells `--verify` what a program, or one rewrite in it, computes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rewrite.core.table import named
from rewrite.dialects.amd.encoding import output_modifiers
from rewrite.dialects.amd.engine.model import Instruction, Node, Source, Temp, licences, node_of
from rewrite.dialects.amd.engine.replace import Rewrite
from rewrite.dialects.amd.engine.sources import HALVES, base_bits, resolved
from rewrite.dialects.amd.limits import LONGEST_CHAIN
from rewrite.lang.terms import Op
from rewrite.optimise.flow import Flow

_SIZES = (8, 16, 32, 64)


class _Values:
    """Adds nodes and sources to a flow, given what stands for each temporary."""

    def __init__(self, flow: Flow, of_temp: Callable[[Temp, int], int]) -> None:
        self.flow = flow
        self.of_temp = of_temp

    def apply(self, name: str, bits: int, *operands: int) -> int:
        return self.flow.apply(named(name), [[operand] for operand in operands], bits)[0]

    def source(self, source: Source) -> int:
        temp = source.temp
        if temp is None:
            return self.flow.constant(source.value, source.bits)
        if not temp.number:
            return self.flow.constant(1, 1)
        bits = base_bits(source)
        value = self.of_temp(temp, 1 if bits == 1 else temp.bits)
        if bits not in (1, temp.bits):
            value = self.apply("u2u", bits, value)
        for name in source.modifiers:
            bits = 16 if name in HALVES else bits
            value = self.apply(name, bits, value)
        return value

    def node(self, node: Node, sources: Sequence[Source]) -> int:
        op = node.encoding.op
        operands = [[self.source(source)] for source in sources]
        [value] = self.flow.apply(
            op, operands, op.result.bits, licences(node), output_modifiers(node.clamp, node.omod)
        )
        return self.apply(node.destination, 32, value) if node.destination else value


def _input(flow: Flow, temp: Temp, bits: int) -> int:
    return flow.input(f"{temp} as a lane mask" if bits == 1 else str(temp), bits)


class ProgramDescription:
    """An SGPR has two values here: its bits, and the one bit that a lane sees of it as a mask."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.known: dict[tuple[Temp, int], int] = {}
        self.values = _Values(flow, self._of_temp)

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
                    label = f"register {index} that {instruction.opcode} #{number} reads"
                    self.flow.observe(
                        label, [self._of_temp(temp, 1 if temp.is_scalar else temp.bits)]
                    )

    def _add_node(self, instruction: Instruction, node: Node) -> None:
        result = instruction.definitions[0]
        self.known[result, node.encoding.op.result.bits] = self.values.node(node, node.sources)
        if instruction.has_live_carry:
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
            if temp.bits != source.bits:
                shift = self.flow.constant(index * temp.bits, 32)
                shifted = self.values.apply("ushr", source.bits, value, shift)
                self.known[temp, temp.bits] = self.values.apply("u2u", temp.bits, shifted)
                continue
            self.known[temp, temp.bits] = value
            if temp.is_scalar and source.temp:
                self.known[temp, 1] = self._of_temp(source.temp, 1)
            elif source.temp is None and source.value in (0, (1 << source.bits) - 1):
                self.known[temp, 1] = self.flow.constant(source.value, 1)

    def _of_temp(self, temp: Temp, bits: int) -> int:
        if (temp, bits) in self.known:
            return self.known[temp, bits]
        if (temp, 1) in self.known and node_of(temp):
            self.flow.observe(f"the mask {temp}", [self.known[temp, 1]], removable=True)
        return _input(self.flow, temp, bits)


@dataclass
class AcoFiring:
    rewrite: Rewrite
    vouched: Sequence[tuple[Op, list[Source]]]

    def line(self) -> int:
        return self.rewrite.root.site.line

    def texts(self) -> tuple[str, str]:
        old, new = self._sides()
        return self._text(*old), self._text(*new)

    def describe(self, flow: Flow) -> tuple[Sequence[int], Sequence[int]]:
        old, new = ([self._value(flow, *side)] for side in self._sides())
        for asked, sources in self.vouched:
            if asked.kind == "use":
                flow.uses.append(asked)
            else:
                inner = self._sides()[0][1]
                operands = [[self._value(flow, source, inner)] for source in sources]
                flow.assume(flow.apply(asked, operands, 1)[0])
        return old, new

    def _sides(self) -> list[tuple[Node | Source, Mapping[Temp, Node]]]:
        """The outermost part of the old and of the new side, each with the nodes below it."""
        rewrite = self.rewrite
        assert rewrite.new is not None
        inner = {each.definitions[0]: node for each, node in rewrite.matched.items()}
        inner |= {each.definitions[0]: each.node for each in rewrite.made if each.node}
        return [(rewrite.matched[rewrite.root], inner), (rewrite.new, inner)]

    def _seen(self, source: Source) -> Source:
        return resolved(source, self.rewrite.root.site.region)

    def _value(
        self, flow: Flow, top: Node | Source, inner: Mapping[Temp, Node], extracts: int = 0
    ) -> int:
        def of_temp(temp: Temp, bits: int) -> int:
            if temp in inner and inner[temp].encoding.op.result.bits == bits:
                return self._value(flow, inner[temp], inner, extracts)
            # One side may see through an extract that the other reads whole.
            node = node_of(temp)
            if node and node.encoding.op.name == "p_extract" and extracts < LONGEST_CHAIN:
                return self._value(flow, node, inner, extracts + 1)
            return _input(flow, temp, bits)

        values = _Values(flow, of_temp)
        if isinstance(top, Source):
            return values.source(self._seen(top))
        return values.node(top, [self._seen(source) for source in top.sources])

    def _text(self, top: Node | Source, inner: Mapping[Temp, Node]) -> str:
        """In the notation of rules."""
        if isinstance(top, Node):
            settings = ["clamp"] * top.clamp + [f"omod={top.omod}"] * (top.omod != 1.0)
            brackets = f"[{', '.join(settings)}]" if settings else ""
            operands = ", ".join(self._text(source, inner) for source in top.sources)
            text = f"{top.encoding.op.name}{brackets}({operands})"
            return f"{top.destination}({text})" if top.destination else text
        temp, _, modifiers, value, _ = self._seen(top)
        text = self._text(inner[temp], inner) if temp and temp in inner else str(temp or hex(value))
        for name in modifiers:
            text = {"neg": f"-{text}", "abs": f"|{text}|"}.get(name, f"{name}({text})")
        return text
