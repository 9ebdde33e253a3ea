"""Rewrites that pay only together, because they all build the same inner instruction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from rewrite.dialects.amd.engine.model import Instruction, Node, Site
from rewrite.dialects.amd.engine.sources import value_key


def identity(node: Node, site: Site) -> Hashable:
    """Equal for nodes of which one can stand for the others."""
    sources = [value_key(source, site) for source in node.sources]
    pair = frozenset(sources[:2]) if node.encoding.op.commutative else tuple(sources[:2])
    return node.encoding.op, node.flags, node.clamp, node.omod, site.region, pair, *sources[2:]


@dataclass
class Common:
    """The instruction that a group is about to share. Its first rewrite builds it."""

    identity: Hashable
    built: Instruction | None = None


class Wishes:
    def __init__(self) -> None:
        self._matches: dict[Hashable, list[Sequence[Instruction]]] = defaultdict(list)

    def add(self, wanted: Hashable, matched: Sequence[Instruction]) -> None:
        """The root is the first of `matched`."""
        self._matches[wanted].append(matched)

    def groups(self) -> Iterator[tuple[Common, list[Instruction]]]:
        """Roots that want one instruction, the most first. No two matches overlap."""
        taken: set[Instruction] = set()
        for wanted, matches in sorted(self._matches.items(), key=lambda item: -len(item[1])):
            roots, own = [], set[Instruction]()
            for matched in matches:
                if taken.isdisjoint(matched) and own.isdisjoint(matched):
                    roots.append(matched[0])
                    own.update(matched)
            if len(roots) > 1:
                taken |= own
                yield Common(wanted), roots
