"""An ACO program in memory.

An instruction is one of three things. A *node* has an opcode that rules know. A *copy* moves a
register or a part of one, and rules look through it. Anything else is only text, with the
temporaries that it defines and reads. A memory instruction's address is a node in front of it.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from rewrite.core import licences as table
from rewrite.dialects.amd.encoding import Encoding, second_result

_FLAG_BITS = {
    "Sz": table.PRESERVE_SZ,
    "Inf": table.PRESERVE_INF,
    "NaN": table.PRESERVE_NAN,
    "no-contract": table.NO_CONTRACT,
    "no-reassoc": table.NO_REASSOC,
    "nuw": table.NUW,
}


@dataclass(eq=False, slots=True)
class Temp:
    """An SSA value. Number 0 is `exec`, and an address has a negative one."""

    number: int
    kind: str  # the register class: s1, v2, v2b, lv1
    producer: Instruction | None = field(default=None, repr=False)
    users: Counter[Instruction] = field(default_factory=Counter, repr=False)

    @property
    def bits(self) -> int:
        count = int(self.kind.strip("lsvb"))
        return count * (8 if self.kind.endswith("b") else 32)

    @property
    def is_scalar(self) -> bool:
        return self.kind.startswith("s")

    @property
    def used_once(self) -> bool:
        return len(self.users) == 1 and self.users.total() == 1

    def __str__(self) -> str:
        if self.number:
            return f"%{self.number}"
        return "%0:exec" if self.kind == "s2" else "%0:exec_lo"


class Source(NamedTuple):
    """An operand: a temporary with modifiers, or a constant with none."""

    temp: Temp | None
    bits: int  # as it is read, after the modifiers; 1 for a lane mask or SCC
    modifiers: tuple[str, ...] = ()  # opcodes, innermost first
    value: int = 0  # or the control of `dpp`
    hint: str = ""  # `(is16bit)` or `(is24bit)`: the reader's result needs the register so short
    is_scc: bool = False  # Its one bit is the same for all lanes.

    @property
    def is_24bit(self) -> bool:
        return bool(self.hint) and self.bits == 32 and not self.modifiers


class Node(NamedTuple):
    """What an instruction computes, however it is encoded."""

    encoding: Encoding
    sources: tuple[Source, ...]
    flags: frozenset[str] = frozenset()  # no-contract, no-reassoc, Sz, Inf, NaN, nuw, noCSE
    clamp: bool = False
    omod: float = 1.0
    destination: str = ""  # the opcode of an SDWA destination

    @property
    def may_select(self) -> bool:
        """Its result, or a half of it, can be defined although an operand is not."""
        joins = self.encoding.op.name == "p_create_vector"
        return joins or any(source.bits == 1 for source in self.sources)


class Copy(NamedTuple):
    """Definition i is part `first + i` of the source, in parts of the definitions' size."""

    source: Source
    first: int = 0


class Site(NamedTuple):
    """Where an instruction is."""

    line: int
    region: int  # a stretch of one block under one exec mask
    scope: int = 0  # one loop, less those inside it, up to an instruction that writes exec


@dataclass(eq=False, slots=True)
class Instruction:
    text: str | None  # None once it has changed, and has to be encoded again
    opcode: str  # as it was read; empty for a line that is not an instruction
    site: Site
    definitions: tuple[Temp, ...] = ()
    reads: tuple[Temp, ...] = ()
    node: Node | None = None
    copy: Copy | None = None
    dead: bool = False
    address: Instruction | None = None  # of a memory instruction

    @property
    def is_modelled(self) -> bool:
        return self.node is not None or self.copy is not None

    @property
    def is_address(self) -> bool:
        return self.node is not None and self.node.encoding.is_address

    @property
    def is_unused(self) -> bool:
        return self.is_modelled and not any(temp.users for temp in self.definitions)

    @property
    def has_live_carry(self) -> bool:
        """Its carry or SCC is read."""
        return self.node is not None and any(temp.users for temp in self.definitions[1:])

    @property
    def is_valu(self) -> bool:
        name = self.node.encoding.op.name if self.node else self.opcode
        return name.startswith(("v_", "p_v_"))


def temps_of(sources: tuple[Source, ...]) -> tuple[Temp, ...]:
    return tuple(source.temp for source in sources if source.temp)


def node_of(temp: Temp | None) -> Node | None:
    """The node whose first definition this is."""
    producer = temp.producer if temp else None
    return producer.node if producer and producer.definitions[0] is temp else None


def result_of(source: Source) -> Node | None:
    """The node that gives the source's register, if that is read as what it is."""
    producer = source.temp.producer if source.temp else None
    node = producer.node if producer else None
    if producer and node and producer.definitions[0] is not source.temp:
        second = second_result(node.encoding)
        node = Node(second, node.sources) if second else None
    if node is None or node.destination or node.encoding.op.result.bits != source.bits:
        return None
    return node if source.bits > 1 or node.encoding.has_scc == source.is_scc else None


def results(instruction: Instruction) -> list[Source]:
    """A node's first result, and its second if that is read and has a meaning."""
    assert instruction.node
    encoding = instruction.node.encoding
    first, bits = instruction.definitions[0], encoding.op.result.bits
    found = [Source(first, bits, is_scc=bits == 1 and encoding.has_scc)]
    if instruction.has_live_carry and second_result(encoding):
        found.append(Source(instruction.definitions[1], 1, is_scc=encoding.has_scc))
    return found


def is_in_reach(node: Node, at: Site, root: Site) -> bool:
    """Whether the node would give the root's active lanes the same there as where it is.

    Lanes leave a loop at different times, masks and DPP depend on exec, and SCC is costly to keep.
    """
    if at.region == root.region:
        return True
    is_tied = (s.is_scc or "dpp" in s.modifiers for s in node.sources)
    return at.scope == root.scope and node.encoding.op.result.bits > 1 and not any(is_tied)


def flag_bits(node: Node) -> int:
    return sum(bit for word, bit in _FLAG_BITS.items() if word in node.flags)


def flag_words(bits: int) -> frozenset[str]:
    """ACO has no `no-transform`. Its nearest flag rules out `inexact` too."""
    bits |= table.NO_REASSOC if bits & table.NO_TRANSFORM else 0
    return frozenset(word for word, bit in _FLAG_BITS.items() if bits & bit)


def licences(node: Node) -> frozenset[str]:
    """What the node's flags allow, in the words of the rule language."""
    return table.licences(node.encoding.op, flag_bits(node))
