"""One sweep of a pass over a program. The C++ runtime's `matcher.h` keeps to the same order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from rewrite.core.modes import Mode
from rewrite.dialects.amd.encoding import output_modifiers
from rewrite.dialects.amd.engine.backend import AcoBackend
from rewrite.dialects.amd.engine.editor import forward, remove_if_unused
from rewrite.dialects.amd.engine.firing import AcoFiring
from rewrite.dialects.amd.engine.legal import Legaliser
from rewrite.dialects.amd.engine.model import Instruction, Source, results
from rewrite.dialects.amd.engine.reader import Listing
from rewrite.dialects.amd.engine.sharing import Common, Wishes
from rewrite.dialects.amd.engine.sources import folded, resolved
from rewrite.optimise.shader import Run, Target


class Sweep:
    def __init__(
        self, listing: Listing, legaliser: Legaliser, run: Run, target: Target, mode: Mode
    ) -> None:
        self._listing, self._legaliser, self._run, self._mode = listing, legaliser, run, mode
        self._backend = AcoBackend(listing, legaliser, run, target, mode)
        # For a shared instruction, the readers that would absorb it if it had no others.
        self._willing: dict[Instruction, dict[Instruction, None]] = defaultdict(dict)

    def addresses(self) -> bool:
        """These come first, while an add is still there to become an offset."""
        return self._visit_each(lambda each: each.is_address)

    def nodes(self) -> bool:
        """A shared instruction is absorbed last, since that makes several longer to remove one."""
        return self._visit_each(lambda each: True) or self._absorb_shared() or self._share()

    def _visit_each(self, is_wanted: Callable[[Instruction], bool]) -> bool:
        """In program order. A rewrite's new instructions come next."""
        remove_if_unused(self._listing.instructions)
        self._willing.clear()
        self._backend.wishes = Wishes()
        waiting = self._listing.instructions[::-1]
        visited = []
        changed = False
        while waiting:
            instruction = waiting.pop()
            if instruction.node and not instruction.dead and is_wanted(instruction):
                if self._fold(instruction):
                    changed = True
                elif any(map(self._fires, results(instruction))):
                    assert self._backend.rewrite
                    waiting += [instruction, *reversed(self._backend.rewrite.made)]
                    changed = True
                    continue
            visited.append(instruction)
        self._listing.instructions = [each for each in visited if not each.dead]
        return changed

    def _fires(
        self, result: Source, shared: Instruction | None = None, common: Common | None = None
    ) -> bool:
        backend = self._backend
        assert result.temp and result.temp.producer
        if not result.temp.users:
            return False
        if (label := backend.visit(result, shared, common)) is None:
            for blocker in backend.blockers:
                self._willing[blocker][result.temp.producer] = None
            return False
        assert backend.rewrite
        self._run.fired(label, AcoFiring(backend.rewrite, backend.vouched))
        return True

    def _absorb_shared(self) -> bool:
        changed: set[Instruction] = set()
        for shared, readers in [*self._willing.items()]:
            is_stale = any(each in changed or each.dead for each in (shared, *readers))
            if not is_stale and readers.keys() == shared.definitions[0].users.keys():
                changed.update(each for each in readers if self._fires(results(each)[0], shared))
        self._listing.instructions = [each for each in self._listing.instructions if not each.dead]
        return bool(changed)

    def _share(self) -> bool:
        built: dict[Instruction, Instruction] = {}  # by the root that it goes in front of
        for common, roots in self._backend.wishes.groups():
            fired = [root for root in roots if self._fires(results(root)[0], common=common)]
            if common.built:
                built[fired[0]] = common.built
        both = (part for each in self._listing.instructions for part in (built.get(each), each))
        self._listing.instructions = [each for each in both if each and not each.dead]
        return bool(built)

    def _fold(self, instruction: Instruction) -> bool:
        """Replace a node of constants by its value."""
        node = instruction.node
        assert node
        op = node.encoding.op
        if op.result.bits == 1 or node.destination:
            return False
        if instruction.has_live_carry or instruction.is_address:
            return False
        sources = [resolved(source, instruction.site) for source in node.sources]
        value = folded(
            op, sources, op.result.bits, self._mode, output_modifiers(node.clamp, node.omod)
        )
        return value is not None and forward(results(instruction)[0], value, self._legaliser)
