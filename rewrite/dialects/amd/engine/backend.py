"""The protocol through which a generated Python matcher sees an ACO program."""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.core.modes import Mode
from rewrite.core.table import named
from rewrite.dialects.amd.engine import facts
from rewrite.dialects.amd.engine.legal import Legaliser
from rewrite.dialects.amd.engine.model import (
    Instruction,
    Node,
    Source,
    is_in_reach,
    licences,
    result_of,
)
from rewrite.dialects.amd.engine.reader import Listing
from rewrite.dialects.amd.engine.replace import Built, Rewrite
from rewrite.dialects.amd.engine.sharing import Common, Wishes
from rewrite.dialects.amd.engine.sources import (
    constant,
    reads_garbage,
    resolved,
    seen_through,
    unmodified,
)
from rewrite.dialects.amd.facts import known_as
from rewrite.lang.terms import Op
from rewrite.optimise.shader import Run, Target


class AcoBackend:
    """Values are `Source`s. Each names the register that was read, and copies are resolved on
    demand, so that the legaliser can fall back on that register.
    """

    def __init__(
        self, listing: Listing, legaliser: Legaliser, run: Run, target: Target, mode: Mode
    ) -> None:
        self._listing = listing
        self._legaliser = legaliser
        self._run = run
        self._target = target
        self._mode = mode
        self._root = listing.instructions[0]
        self._shared: Instruction | None = None
        self._common: Common | None = None
        self._must_share = False
        self.wishes = Wishes()
        self.blockers: list[Instruction] = []
        self.rewrite: Rewrite | None = None
        self.vouched: list[tuple[Op, list[Source]]] = []

    def visit(
        self, result: Source, shared: Instruction | None = None, common: Common | None = None
    ) -> str | None:
        """Try the rules at a node's result. If one fires, `rewrite` and `vouched` say how.

        If none does, one would but for the other readers of each of `blockers`. With `shared`, only
        such a rule fires. With `common`, only one that builds it does.
        """
        assert result.temp and result.temp.producer
        self._root, self._shared = result.temp.producer, shared
        self._common, self._must_share = common, False
        self.vouched, self.blockers = [], []
        return self._run.matcher(self, result)

    def _seen(self, value: Source) -> Source:
        value = resolved(value, self._root.site)
        return constant(1, 1) if value.temp is self._listing.exec else value

    def _producer(self, value: Source) -> Instruction:
        temp = self._seen(value).temp
        assert temp and temp.producer
        return temp.producer

    def _node(self, value: Source) -> Node:
        node = result_of(self._seen(value))
        assert node
        return node

    def opcode(self, value: Source) -> str | None:
        value = self._seen(value)
        if value.temp is None:
            return "const"
        if value.modifiers:
            return self._name(named(value.modifiers[-1]))
        node = result_of(value)
        if node is None or not is_in_reach(node, self._producer(value).site, self._root.site):
            return None
        return self._name(node.encoding.op)

    def _name(self, op: Op) -> str | None:
        """None if a rule file has given the name another meaning."""
        return op.name if self._run.ops.get(op.name, op) is op else None

    def operand(self, value: Source, index: int) -> Source:
        seen = self._seen(value)
        if not seen.modifiers:
            return self._node(seen).sources[index]
        if index:
            return constant(seen.value, 32)
        return unmodified(value if value.modifiers == seen.modifiers else seen)

    def bits(self, value: Source) -> int:
        return value.bits

    def constant(self, value: Source) -> Sequence[int]:
        return (self._seen(value).value,)

    def same(self, a: Source, b: Source) -> bool:
        is_alike = self._seen(a)._replace(hint="") == self._seen(b)._replace(hint="")
        return is_alike and reads_garbage(a) == reads_garbage(b)

    def flag(self, value: Source, name: str) -> bool:
        node = self._node(value)
        return node.clamp if name == "clamp" else name in licences(node)

    def omod(self, value: Source) -> float:
        return self._node(value).omod

    def used_once(self, value: Source) -> bool:
        forms = seen_through(value, self._root.site)
        return all(form.temp and form.temp.used_once for form in forms)

    def fact(self, name: str, *values: Source) -> bool:
        asked, sources = self._run.asked[name], list(map(self._seen, values))
        holds = facts.holds(asked, sources, self._root, self._mode)
        if known_as(asked) == "pays_if_shared":
            self._must_share = holds
        elif holds:
            self.vouched.append((asked, sources))
        return holds

    def immediate(self, bits: int, lanes: Sequence[int]) -> Source:
        return constant(lanes[0], bits)

    def lanes(self, value: Source) -> tuple[int, ...]:
        return (0,)

    def mode(self, name: str, bits: int) -> bool:
        return bits in (self._mode.ftz if name == "ftz" else self._mode.rtz)

    def option(self, name: str) -> bool:
        return name in self._target.options

    def gfx(self) -> int:
        return self._legaliser.gfx

    def literal(self, bits: int, pattern: int) -> Source:
        return constant(pattern, bits)

    def build(
        self,
        opcode: str,
        bits: int,
        *operands: Built | Source,
        lanes: int = 0,
        flags: tuple[str, ...] = (),
        omod: float = 1.0,
    ) -> Built:
        return Built(self._run.ops.get(opcode) or named(opcode), bits, operands, flags, omod)

    def replace(self, root: Source, new: Built | Source, matched: tuple[Source, ...]) -> bool:
        producers = map(self._producer, (root, *matched))
        nodes = {each: each.node for each in producers if each.node}
        self.rewrite = rewrite = Rewrite(
            self._listing,
            self._legaliser,
            self._mode,
            root,
            nodes,
            matched,
            self._shared,
            self._common,
            self._must_share,
        )
        self._must_share = False
        if rewrite.apply(new):
            return True
        if rewrite.wish and not self._common:
            self.wishes.add(rewrite.wish, [*nodes])
        self.blockers += [rewrite.blocker] if rewrite.blocker else []
        return False
