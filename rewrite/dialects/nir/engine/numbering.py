"""Value numbering: an instruction that is dominated by its equal is replaced by it."""

from collections.abc import Hashable

from rewrite.dialects.nir.engine import flags
from rewrite.dialects.nir.engine.code import Instr, Kind
from rewrite.lang.literals import as_signed


class Numbering:
    """Instructions must be offered in the order of `Function.blocks`.

    A walk of the dominator tree never returns to a subtree, so each key needs only one entry.
    """

    def __init__(self) -> None:
        self._seen: dict[Hashable, Instr] = {}

    def merge(self, instr: Instr) -> Instr | None:
        """Replace it by an earlier equal and return that, or else remember it."""
        key = _key(instr)
        if key is None:
            return None
        earlier = self._seen.get(key)
        if not earlier or earlier.removed or not earlier.block.dominates(instr.block):
            self._seen[key] = instr
            return None
        merged = flags.merge(earlier.flags, instr.flags)
        if merged != earlier.flags:
            earlier.flags, earlier.text = merged, None
        instr.replace_by(earlier)
        return earlier


def _key(instr: Instr) -> Hashable:
    sources = instr.sources
    if op := instr.op:
        if "opaque" in op.attributes:
            return None
        if op.commutative:
            return op, instr.bits, frozenset(sources[:2]), *sources[2:]
        return op, instr.bits, *sources
    if instr.kind is Kind.CONST:
        return instr.bits, instr.value
    if not instr.verbatim:
        return None
    pieces = instr.verbatim.pieces
    if instr.kind is Kind.PHI:
        arms = frozenset(zip(instr.verbatim.blocks, sources, strict=True))
        return instr.block, instr.bits, instr.lanes, arms
    if instr.kind is not Kind.PURE:
        return None
    if instr.verbatim.has_index and (index := sources[1][0]).kind is Kind.CONST:
        return pieces, instr.bits, instr.lanes, sources[0], as_signed(index.value[0], index.bits)
    return pieces, instr.bits, instr.lanes, *sources
