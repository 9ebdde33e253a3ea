"""Turns a matcher's replacement into instructions, if they are legal and duplicate no work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rewrite.core.licences import BY_NAME, FLOAT_FLAGS, can_refuse, handed_on
from rewrite.core.modes import Mode
from rewrite.dialects.amd.encoding import encoding, encodings, output_modifiers
from rewrite.dialects.amd.engine import masks
from rewrite.dialects.amd.engine.editor import forward, set_node
from rewrite.dialects.amd.engine.legal import Legaliser
from rewrite.dialects.amd.engine.model import (
    Instruction,
    Node,
    Source,
    Temp,
    flag_bits,
    flag_words,
    node_of,
    temps_of,
)
from rewrite.dialects.amd.engine.reader import Listing
from rewrite.dialects.amd.engine.sources import folded, modified, resolved
from rewrite.lang.terms import Op


class Built(NamedTuple):
    """An instruction or modifier that a matcher has described."""

    op: Op
    bits: int
    operands: tuple[Built | Source, ...]
    flags: tuple[str, ...]
    omod: float


class _Declined(Exception):
    pass


@dataclass
class Rewrite:
    """One replacement. After `apply` it is the record of what was done."""

    listing: Listing
    legaliser: Legaliser
    mode: Mode
    root: Instruction
    matched: dict[Instruction, Node]  # as they were, the root first
    operands: Sequence[Source]  # through which they were matched
    made: list[Instruction] = field(default_factory=list)  # these go in front of the root
    new: Node | Source | None = None
    _last_number: int = 0
    _named: list[Source] = field(default_factory=list)

    def apply(self, replacement: Built | Source) -> bool:
        """Change the program, or leave it alone and return False."""
        self._last_number = self.listing.last_number
        try:
            self.new = new = self._outermost(replacement)
        except _Declined:
            return False
        root = self.root
        if root.has_live_carry or self._duplicates_work(new):
            return False
        if self.matched[root].encoding.op.result.bits == 1:
            nodes = [*self.matched.values(), *self._new_nodes(new)]
            if not masks.may_replace(root, new, nodes):
                return False
        if isinstance(new, Source):
            return self._forward(new)
        self._add_made()
        root.definitions = self._definitions(root.definitions[0], new, root)
        set_node(root, new)
        self.listing.last_number = self._last_number
        return True

    def _forward(self, new: Source) -> bool:
        self._add_made()
        if forward(self.root, new, self.legaliser):
            self.listing.last_number = self._last_number
            return True
        for instruction in self.made:
            for temp in instruction.reads:
                temp.users.pop(instruction, None)
        return False

    def _add_made(self) -> None:
        for instruction in self.made:
            assert instruction.node
            set_node(instruction, instruction.node)

    def _outermost(self, replacement: Built | Source) -> Node | Source:
        result = self.root.definitions[0]
        if isinstance(replacement, Built) and "destination" in replacement.op.attributes:
            return self._checked(self._redirected(replacement), result)
        if isinstance(replacement, Built) and "modifier" not in replacement.op.attributes:
            sources = tuple(map(self._source, replacement.operands))
            return self._checked(self._node(replacement, sources), result)
        source = self._source(replacement)
        if source.bits == 1 and source.temp is None and self.root.is_valu:
            # Like the compare that it replaces, this is 0 in inactive lanes.
            both = source, Source(self.legaliser.exec, 1)
            return Node(encodings()["s_and_b64"], both)
        return source

    def _redirected(self, built: Built) -> Node:
        """The operand's own instruction, writing a part of its register."""
        source = self._source(built.operands[0])
        node = node_of(source.temp)
        if not node or node.destination or source.modifiers or node.encoding.op.result.bits != 32:
            raise _Declined
        assert source.temp and source.temp.producer
        producer = source.temp.producer
        if self.made or producer.site.region != self.root.site.region:
            raise _Declined
        self.matched[producer] = node
        return node._replace(destination=built.op.name)

    def _source(self, value: Built | Source) -> Source:
        if isinstance(value, Source):
            if any(value is operand for operand in self.operands):
                self._named.append(value)
            return Source(*value)  # Each operand is its own object, for the test above.
        if "modifier" in value.op.attributes:
            return modified(self._source(value.operands[0]), [value.op.name])
        bits, sources = value.bits, tuple(map(self._source, value.operands))
        seen = [resolved(source, self.root.site.region) for source in sources]
        if known := folded(
            value.op, seen, bits, self.mode, output_modifiers("clamp" in value.flags, value.omod)
        ):
            return known
        node = self._node(value, sources)
        kind = {1: self._mask_kind(node), 16: "v2b", 32: "v1", 64: "v2"}[bits]
        instruction = Instruction(None, "", self.root.site, node=node)
        result = self._temp(kind, instruction)
        self._checked(node, result)
        instruction.definitions = self._definitions(result, node, instruction)
        self.made.append(instruction)
        return Source(result, bits)

    def _mask_kind(self, node: Node) -> str:
        kinds = [temp.kind for temp in temps_of(node.sources) if node.encoding.is_scalar]
        return kinds[0] if kinds else self.legaliser.exec.kind

    def _node(self, built: Built, sources: tuple[Source, ...]) -> Node:
        form = encoding(built.op)
        if form is None:
            raise _Declined
        old = self.matched[self.root]
        flags = 0
        for node in self.matched.values():
            bits = flag_bits(node)
            flags |= handed_on(node.encoding.op, bits) if can_refuse(form.op, "inexact") else bits
        flags &= FLOAT_FLAGS
        for name in built.flags:
            flags |= BY_NAME.get(name, 0)
        return Node(
            form,
            sources,
            flag_words(flags) | (old.flags & {"noCSE"}),
            clamp="clamp" in built.flags or ("keep_clamp" in built.flags and old.clamp),
            omod=old.omod if "keep_omod" in built.flags and built.omod == 1.0 else built.omod,
        )

    def _checked(self, node: Node, result: Temp) -> Node:
        if not self.legaliser.encode(node, result, self.root.site.region):
            raise _Declined
        return node

    def _temp(self, kind: str, producer: Instruction) -> Temp:
        self._last_number += 1
        return Temp(self._last_number, kind, producer)

    def _definitions(self, result: Temp, node: Node, owner: Instruction) -> tuple[Temp, ...]:
        second = node.encoding.second
        if not second:
            return (result,)
        return result, self._temp("s1" if second == "scc" else self.legaliser.exec.kind, owner)

    def _new_nodes(self, new: Node | Source) -> list[Node]:
        nodes = [instruction.node for instruction in self.made if instruction.node]
        return [*nodes, new] if isinstance(new, Node) else nodes

    def _duplicates_work(self, new: Node | Source) -> bool:
        """Whether a matched instruction would be folded into new ones, and also have to stay."""
        nodes = self._new_nodes(new)
        if not nodes:
            return False
        read = self._still_read()
        sources = [source for node in nodes for source in node.sources]
        seen = (resolved(source, self.root.site.region).temp for source in sources)
        dying = self._dying(read | {temp.producer for temp in seen if temp and temp.producer})
        return any(
            not (instruction in dying or instruction in read or _is_free(node))
            for instruction, node in self.matched.items()
        )

    def _still_read(self) -> set[Instruction]:
        """The matched instructions that the replacement names, and those below them."""
        found: set[Instruction] = set()
        stack = list(self._named)
        while stack:
            temp = resolved(stack.pop(), self.root.site.region).temp
            if temp and temp.producer in self.matched and temp.producer not in found:
                assert temp.producer
                found.add(temp.producer)
                stack += self.matched[temp.producer].sources
        return found

    def _dying(self, read: set[Instruction]) -> set[Instruction]:
        dying = {self.root}
        lost: Counter[Temp] = Counter()
        stack = list(self.root.reads)
        while stack:
            temp = stack.pop()
            lost[temp] += 1
            producer = temp.producer
            if producer is None or producer in read or producer in dying:
                continue
            if (producer.copy or producer in self.matched) and _all_lost(
                producer.definitions, lost
            ):
                dying.add(producer)
                stack += producer.reads
        return dying


def _all_lost(temps: Iterable[Temp], lost: Counter[Temp]) -> bool:
    return all(len(temp.users) <= lost[temp] and temp.users.total() == lost[temp] for temp in temps)


def _is_free(node: Node) -> bool:
    """Whether duplicating it costs nothing: hardware widens an operand as it reads it."""
    return "widens" in node.encoding.op.attributes
