"""Guards the inactive lanes of a mask: proofs cover active lanes, but scalar code reads all."""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.dialects.amd.engine.model import Instruction, Node, Site, Source, Temp, result_of
from rewrite.dialects.amd.engine.sources import resolved
from rewrite.dialects.amd.limits import MASK_DEPTH


def may_replace(result: Temp, new: Node | Source, involved: Sequence[Node]) -> bool:
    """Whether no reader of a mask can tell it from `new`.

    `involved` holds the matched and the new nodes.
    """
    root = result.producer
    assert root and root.node
    if all(node.encoding.is_scalar and not _reads_exec(node) for node in involved):
        return True  # The proof holds for every bit.
    if all(_ignores_inactive(user, result, root.site) for user in result.users):
        return True
    zeros = _Zeros(root)
    is_zero = (
        zeros.in_node(new, MASK_DEPTH)
        if isinstance(new, Node)
        else zeros.in_source(new, MASK_DEPTH)
    )
    return is_zero and zeros.in_source(Source(result, 1), MASK_DEPTH + 1)


def _reads_exec(node: Node) -> bool:
    return any(source.temp and not source.temp.number for source in node.sources)


def _ignores_inactive(user: Instruction, mask: Temp, site: Site) -> bool:
    if user.node is None or user.node.encoding.is_scalar or user.site.region != site.region:
        return False
    return all(source.bits == 1 for source in user.node.sources if source.temp is mask)


class _Zeros:
    """Whether a mask is known to be 0 in the lanes that are inactive at an instruction."""

    def __init__(self, at: Instruction) -> None:
        self.site = at.site

    def in_source(self, source: Source, depth: int) -> bool:
        source = resolved(source, self.site)
        temp = source.temp
        if temp is None:
            return source.value == 0
        if temp.producer is None:
            return True
        node = result_of(source)
        here = temp.producer.site.region == self.site.region
        return here and depth > 0 and node is not None and self.in_node(node, depth - 1)

    def in_node(self, node: Node, depth: int) -> bool:
        zeros = (self.in_source(source, depth) for source in node.sources)
        match node.encoding.op.name:
            case "s_and_b64":
                return any(zeros)
            case "s_or_b64" | "s_xor_b64":
                return all(zeros)
            case "s_andn2_b64":
                return next(zeros)
            case _:
                return not node.encoding.is_scalar  # A compare or a carry.
