"""Turns a matcher's replacement into instructions, if they are legal and duplicate no work."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rewrite.core.licences import BY_NAME, FLOAT_FLAGS, can_refuse, handed_on
from rewrite.core.modes import Mode
from rewrite.dialects.amd.encoding import (
    Encoding,
    encoding,
    encodings,
    instruction_of,
    output_modifiers,
)
from rewrite.dialects.amd.engine import masks
from rewrite.dialects.amd.engine.editor import forward, set_node
from rewrite.dialects.amd.engine.legal import Legaliser
from rewrite.dialects.amd.engine.lift import result_kinds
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
from rewrite.dialects.amd.engine.sharing import Common, identity
from rewrite.dialects.amd.engine.sources import (
    folded,
    garbage_in,
    in_lane,
    is_same,
    modified,
    reads_garbage,
    resolved,
)
from rewrite.dialects.amd.engine.work import Work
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
    result: Source  # the one that is replaced
    matched: dict[Instruction, Node]  # as they were, the root first
    operands: Sequence[Source]  # through which they were matched
    shared: Instruction | None = None  # All its readers are about to absorb it.
    common: Common | None = None  # Several roots are about to share it.
    must_share: bool = False
    wish: Hashable = None  # the inner instruction that it would build, if others wanted that too
    blocker: Instruction | None = None  # Its other readers were the only obstacle.
    made: list[Instruction] = field(default_factory=list)  # these go in front of the root
    new: Node | Source | None = None
    _last_number: int = 0
    _named: list[Source] = field(default_factory=list)

    @property
    def root(self) -> Instruction:
        return next(iter(self.matched))

    def apply(self, replacement: Built | Source) -> bool:
        """Change the program, or leave it alone and return False."""
        self._last_number = self.listing.last_number
        try:
            self.new = new = self._outermost(replacement)
        except _Declined:
            return False
        root, old, nodes = self.root, self.result.temp, self._new_nodes(new)
        assert old
        if old is root.definitions[0]:
            if root.has_live_carry:
                return False
        elif nodes and root.definitions[0].users:
            return False
        is_mask = self.result.bits == 1 and not self.result.is_scc
        if is_mask and not masks.may_replace(old, new, [*self.matched.values(), *nodes]):
            return False
        if self._trusts_garbage(new) or not self._pays(new):
            return False
        if self.must_share or self.common:
            if not (self.must_share and isinstance(new, Node) and (sharing := self._shares(new))):
                return False
            self.new = new = sharing
        if isinstance(new, Source):
            return self._forward(new)
        self._add_made()
        root.definitions = self._definitions(old, new, root)
        set_node(root, new)
        self.listing.last_number = self._last_number
        return True

    def _trusts_garbage(self, new: Node | Source) -> bool:
        """Whether the proof may rest on bits beyond a narrow register that are still read.

        The matcher saw zeros there, and took two reads for one value. That is a fair choice only
        for reads that go away, or for one new read of a value that it knew nothing about.
        """
        assert self.result.temp
        reads = [source for node in self._new_nodes(new) for source in garbage_in(node)]
        if isinstance(new, Source) and reads_garbage(new):
            if not self.result.temp.used_once or any(user.copy for user in self.result.temp.users):
                return True
            reads.append(new)
        old = [resolved(source, self.root.site) for source in self._garbage_left(new)]
        temps = [resolved(source, self.root.site).temp for source in (*old, *reads)]
        return not all(map(reads_garbage, old)) or None in temps or len({*temps}) < len(temps)

    def _garbage_left(self, new: Node | Source) -> list[Source]:
        """The matched reads of it that stay, for the replacement or for any other reader."""
        reads = [(each, s) for each, node in self.matched.items() for s in garbage_in(node)]
        first = self.root.definitions[0]
        if reads and (self.result.temp is first or not first.users):
            named = [*self._named, new] if isinstance(new, Source) else self._named
            dying = Work(self.matched, self._new_nodes(new), named).dying
            reads = [(each, source) for each, source in reads if each not in dying]
        return [source for _, source in reads]

    def _pays(self, new: Node | Source) -> bool:
        """No matched instruction is folded into new ones and also stays, but `shared`."""
        is_single = isinstance(new, Node) and not self.made
        nodes = self._new_nodes(new)
        if not nodes or (is_single and self.root.is_address):  # An offset costs nothing.
            return self.shared is None
        work = Work(self.matched, nodes, self._named)
        if self.shared:
            return is_single and work.absorbs(self.shared) and work.staying in ([], [self.shared])
        if is_single and len(work.staying) == 1 and work.absorbs(work.staying[0]):
            self.blocker = work.staying[0]
        return not work.staying

    def _shares(self, new: Node) -> Node | None:
        """`new`, reading the common instruction as its only inner one."""
        if len(self.made) != 1 or not (node := self.made[0].node) or node.encoding.second:
            return None
        self.wish = identity(node, self.root.site)
        if not self.common or self.common.identity != self.wish:
            return None
        if not self.common.built:
            self.common.built = self.made[0]
            return new
        [own], [theirs] = self.made.pop().definitions, self.common.built.definitions
        sources = (s._replace(temp=theirs) if s.temp is own else s for s in new.sources)
        return new._replace(sources=tuple(sources))

    def _forward(self, new: Source) -> bool:
        self._add_made()
        if forward(self.result, new, self.legaliser):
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
        """A node if it can take the root's place, and otherwise a value for the root's readers."""
        result, old = self.root.definitions[0], self.matched[self.root].encoding
        is_first = self.result.temp is result
        if isinstance(replacement, Built):
            if "destination" in replacement.op.attributes:
                return self._checked(self._redirected(replacement), result)
            form = encoding(replacement.op)
            if form and is_first and _gives_the_same(form, old):
                sources = tuple(map(self._source, replacement.operands))
                return self._checked(self._node(replacement, form, sources), result)
        source = self._source(replacement)
        if old.is_address:
            raise _Declined
        if source.bits == 1 and source.temp is None and is_first and not old.is_scalar:
            # Like the compare that it replaces, this is 0 in inactive lanes.
            both = source, Source(self.legaliser.exec, 1)
            return self._checked(Node(encodings()["s_and_b64"], both), result)
        return source

    def _redirected(self, built: Built) -> Node:
        """The operand's own instruction, writing a part of its register."""
        source = self._source(built.operands[0])
        node = node_of(source.temp)
        if not node or node.destination or source.modifiers or node.encoding.op.result.bits != 32:
            raise _Declined
        assert source.temp and source.temp.producer
        producer = source.temp.producer
        if self.made or producer.has_live_carry or producer.site.region != self.root.site.region:
            raise _Declined
        self.matched[producer] = node
        return node._replace(destination=built.op.name)

    def _source(self, value: Built | Source) -> Source:
        if isinstance(value, Source):
            if any(value is operand for operand in self.operands):
                self._named.append(value)
            # A mark holds only where its instruction's result counts.
            loses_mark = self.must_share or any(node.may_select for node in self.matched.values())
            # Each operand is its own object, for the test above.
            return value._replace(hint="" if loses_mark else value.hint)
        bits, sources = value.bits, tuple(map(self._source, value.operands))
        seen = [resolved(source, self.root.site) for source in sources]
        if "lane" in value.op.attributes:
            if seen[1].temp or not (moved := in_lane(seen[0], seen[1].value)):
                raise _Declined
            return moved
        if "modifier" in value.op.attributes:
            return modified(sources[0], [value.op.name])
        if known := folded(
            value.op, seen, bits, self.mode, output_modifiers("clamp" in value.flags, value.omod)
        ):
            return known
        form = instruction_of(value.op)
        if form is None or form.is_address:
            raise _Declined
        node, is_second = self._node(value, form, sources), form.op is not value.op
        instruction = self._existing(node, is_second) or self._make(node)
        return Source(instruction.definitions[is_second], bits, is_scc=bits == 1 and form.has_scc)

    def _existing(self, node: Node, is_second: bool) -> Instruction | None:
        """One instruction gives both results. Its flags and omod bear only on the first."""
        site = self.root.site
        matched = [each for each in [*self.matched][1:] if each.site.region == site.region]
        for each in (*self.made, *matched * is_second) if node.encoding.second else ():
            assert each.node
            if not is_second and (each.node.flags, each.node.omod) != (node.flags, node.omod):
                continue
            if each.node.encoding is node.encoding and each.node.clamp == node.clamp:
                pairs = zip(each.node.sources, node.sources, strict=True)
                if all(is_same(a, b, site) for a, b in pairs):
                    self._named.append(Source(each.definitions[0], 32))
                    return each
        return None

    def _make(self, node: Node) -> Instruction:
        form = node.encoding
        kinds = [temp.kind for temp in temps_of(node.sources) if form.on_masks]
        is_mask = form.op.result.bits == 1 and not form.has_scc
        kind = [*kinds, self.legaliser.exec.kind][0] if is_mask else result_kinds(form)[0]
        instruction = Instruction(None, "", self.root.site, node=node)
        result = self._temp(kind, instruction)
        self._checked(node, result)
        instruction.definitions = self._definitions(result, node, instruction)
        self.made.append(instruction)
        return instruction

    def _node(self, built: Built, form: Encoding, sources: tuple[Source, ...]) -> Node:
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
        if not self.legaliser.is_legal(node, result, self.root.site):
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


def _gives_the_same(new: Encoding, old: Encoding) -> bool:
    """Whether its result can be in the same register."""
    if new.is_address or old.is_address:
        return new is old
    return new.has_scc == old.has_scc if new.op.result.bits == 1 else new.in_sgprs == old.in_sgprs
