"""Writes a program in the format of `aco_print_program`. What has not changed keeps its text."""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.dialects.amd.engine import memory
from rewrite.dialects.amd.engine.legal import Legaliser
from rewrite.dialects.amd.engine.model import Instruction, Temp, temps_of
from rewrite.dialects.amd.engine.operands import definition_text


def write(
    instructions: Sequence[Instruction], legaliser: Legaliser, implied: frozenset[str]
) -> list[str]:
    """Copies and extracts that every reader's encoding has absorbed are left out."""
    read = {temp for each in instructions if not each.is_modelled for temp in each.reads}
    lines = []
    for instruction in reversed(instructions):
        absorbed = instruction.is_modelled and read.isdisjoint(instruction.definitions)
        if instruction.is_address or (absorbed and _had_readers(instruction)):
            continue
        text, reads = line(instruction, legaliser, implied)
        read.update(reads)
        lines.append(text)
    return lines[::-1]


def _had_readers(instruction: Instruction) -> bool:
    return any(temp.users for temp in instruction.definitions)


def line(
    instruction: Instruction, legaliser: Legaliser, implied: frozenset[str]
) -> tuple[str, tuple[Temp, ...]]:
    """An instruction's text, and the temporaries in its operands. `implied` flags are not shown."""
    if instruction.is_address:
        [instruction] = instruction.definitions[0].users
    if (address := instruction.address) and address.node and instruction.text:
        if address.text is not None:
            return instruction.text, address.reads
        parts = legaliser.address(address.node, address.site)
        assert parts, "only legal nodes are put into a program"
        return memory.readdressed(instruction.text, parts), temps_of((*parts.values(),))
    if instruction.text is not None:
        return instruction.text, instruction.reads
    node = instruction.node
    assert node
    result, *others = instruction.definitions
    encoded = legaliser.encode(node, result, instruction.site)
    assert encoded, "only legal nodes are put into a program"
    register = ":scc" if node.encoding.second == "scc" else ""
    shown = node.flags - implied
    if "no-contract" in shown:
        shown |= node.flags & {"no-reassoc"}  # Together they are `(precise)`.
    definitions = [
        definition_text(result, shown) + ":scc" * (node.encoding.format == "sopc"),
        *(definition_text(temp) + register for temp in others),
    ]
    return f"\t{', '.join(definitions)} = {encoded.text}", encoded.reads
