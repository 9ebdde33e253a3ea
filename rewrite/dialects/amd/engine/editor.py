"""Changes a program, and keeps its uses up to date. What is left unused is removed at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rewrite.dialects.amd.engine.legal import Legaliser
from rewrite.dialects.amd.engine.model import Copy, Instruction, Node, Source, Temp, temps_of
from rewrite.dialects.amd.engine.operands import copy_text
from rewrite.dialects.amd.engine.sources import (
    HALVES,
    base_bits,
    constant,
    seen_through,
    substituted,
    unmodified,
)
from rewrite.dialects.amd.engine.syntax import TEMP


def set_node(instruction: Instruction, node: Node) -> None:
    instruction.node, instruction.text = node, None
    _set_reads(instruction, temps_of(node.sources))


def remove_if_unused(instructions: Iterable[Instruction | None]) -> None:
    stack = list(instructions)
    while stack:
        instruction = stack.pop()
        if instruction and not instruction.dead and instruction.is_unused:
            instruction.dead = True
            stack += _release(instruction)


def _release(instruction: Instruction) -> list[Instruction | None]:
    for temp in instruction.reads:
        temp.users.pop(instruction, None)
    return [temp.producer for temp in instruction.reads]


def _set_reads(instruction: Instruction, reads: tuple[Temp, ...]) -> None:
    producers = _release(instruction)
    instruction.reads = reads
    for temp in reads:
        temp.users[instruction] += 1
    remove_if_unused(producers)


def forward(result: Source, new: Source, legaliser: Legaliser) -> bool:
    """Have a result's users read `new`, or else make its node a copy. False if neither can be."""
    old = result.temp
    assert old and old.producer
    root = old.producer
    if result.is_scc and new.temp is None:
        return old is root.definitions[0] and _make_copy(root, constant(new.value, 32), legaliser)
    # SCC may also be read as a number, which must stay 0 or 1.
    if result.is_scc != new.is_scc or (new.is_scc and not _is_written_as_scc(new)):
        return False
    if new.temp and new.temp.number and new.temp.kind == old.kind and not new.modifiers:
        for user in list(old.users):
            _rename(user, old, new.temp)
        return True
    if new.bits == 1 or (old.is_scalar and new.temp and not new.temp.is_scalar):
        return False
    changes = [(user, _absorbed(user, root, new, legaliser)) for user in _readers(old)]
    if all(node for _, node in changes):
        for user, node in changes:
            assert node
            set_node(user, node)
        return True
    return _make_copy(root, new, legaliser)


def _is_part_of(part: Temp | None, whole: Temp) -> bool:
    copy = part.producer.copy if part and part.producer else None
    return bool(part and copy and part.bits < whole.bits and copy.source.temp is whole)


def _readers(temp: Temp) -> Iterator[Instruction]:
    """Its users, with the readers of its parts in place of the copies that split it."""
    for user in temp.users:
        if user.copy and not user.is_unused and _is_part_of(user.definitions[0], temp):
            yield from (reader for part in user.definitions for reader in part.users)
        else:
            yield user


def _is_written_as_scc(source: Source) -> bool:
    producer = source.temp.producer if source.temp else None
    if producer is None or producer.node is None:
        return False
    encoding = producer.node.encoding
    is_first = source.temp is producer.definitions[0]
    return encoding.format == "sopc" if is_first else encoding.second == "scc"


def _rename(user: Instruction, old: Temp, new: Temp) -> None:
    def renamed(source: Source) -> Source:
        return source._replace(temp=new) if source.temp is old else source

    if user.node:
        user.node = user.node._replace(sources=tuple(map(renamed, user.node.sources)))
    if user.copy:
        user.copy = user.copy._replace(source=renamed(user.copy.source))
    for each in user.definitions[0].users if user.is_address else [user]:
        if each.text is not None:
            each.text = TEMP.sub(lambda t: str(new) if t[0] == str(old) else t[0], each.text)
    _set_reads(user, tuple(new if temp is old else temp for temp in user.reads))


def _absorbed(
    user: Instruction, root: Instruction, new: Source, legaliser: Legaliser
) -> Node | None:
    """The user's node with `new` for the root's result, if that can be encoded."""
    old = root.definitions[0]
    if user.node is None or user.has_live_carry:
        return None
    if new.temp and new.temp.is_scalar != old.is_scalar and user.site.scope != root.site.scope:
        return None
    if "dpp" in new.modifiers and user.site.region != root.site.region:
        return None
    sources = []
    for source in user.node.sources:
        if _is_part_of(source.temp, old):
            forms = seen_through(source, user.site)
            if len(forms) == 1:
                return None
            source = forms[1]
        if source.temp is old:
            if base_bits(source) > new.bits and (source.bits > new.bits or old.is_scalar):
                return None
            if source.bits == 1 or "dpp" in source.modifiers:
                return None
            source = substituted(source, new)
        sources.append(source)
    node = user.node._replace(sources=tuple(sources))
    return node if legaliser.is_legal(node, user.definitions[0], user.site) else None


def _make_copy(root: Instruction, new: Source, legaliser: Legaliser) -> bool:
    copy = Copy(new)
    if len(new.modifiers) == 1 and new.modifiers[0] in HALVES:
        copy = Copy(unmodified(new), HALVES.index(new.modifiers[0]))
    source = copy.source
    if source.modifiers or (source.temp and source.temp.bits != source.bits):
        return False
    if root.definitions[0].bits != new.bits:  # Half of an SGPR.
        return False
    text = copy_text(root.definitions[0], copy)
    if text is None or any(map(legaliser.is_declared, text.split())):
        return False
    root.node, root.copy, root.text, root.opcode = None, copy, text, "p_parallelcopy"
    root.definitions = root.definitions[:1]
    _set_reads(root, temps_of((source,)))
    return True
