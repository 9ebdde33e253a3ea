"""Which matched instructions a rewrite removes, and which it would compute a second time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rewrite.dialects.amd.engine.model import Instruction, Node, Source, Temp
from rewrite.dialects.amd.engine.sources import resolved


class Work:
    def __init__(
        self, matched: Mapping[Instruction, Node], new: Sequence[Node], named: Sequence[Source]
    ) -> None:
        """The root is the first of `matched`. The replacement reads `named` ones as they are."""
        self._matched, self._root = matched, next(iter(matched))
        reused = self._at_and_below(named)
        seen = (resolved(s, self._root.site).temp for node in new for s in node.sources)
        self._read = reused | {temp.producer for temp in seen if temp and temp.producer}
        self.dying = dying = self._dying()
        # Hardware widens an operand as it reads it, so doing that twice costs nothing.
        self.staying = [
            each
            for each, node in matched.items()
            if not (each in dying or each in reused or "widens" in node.encoding.op.attributes)
        ]

    def absorbs(self, inner: Instruction) -> bool:
        """Whether the root reads it, and the replacement does not."""
        is_operand = inner in self._matched and inner.definitions[0] in self._root.reads
        return is_operand and inner not in self._read and not inner.has_live_carry

    def _at_and_below(self, named: Sequence[Source]) -> set[Instruction]:
        found: set[Instruction] = set()
        stack = list(named)
        while stack:
            temp = resolved(stack.pop(), self._root.site).temp
            if temp and temp.producer in self._matched and temp.producer not in found:
                assert temp.producer
                found.add(temp.producer)
                stack += self._matched[temp.producer].sources
        return found

    def _dying(self) -> set[Instruction]:
        dying = {self._root}
        lost: Counter[Temp] = Counter()
        stack = list(self._root.reads)
        while stack:
            temp = stack.pop()
            lost[temp] += 1
            producer = temp.producer
            if producer is None or producer in self._read or producer in dying:
                continue
            is_part = producer.copy or producer in self._matched
            if is_part and _all_lost(producer.definitions, lost):
                dying.add(producer)
                stack += producer.reads
        return dying


def _all_lost(temps: Iterable[Temp], lost: Counter[Temp]) -> bool:
    return all(len(temp.users) <= lost[temp] and temp.users.total() == lost[temp] for temp in temps)
