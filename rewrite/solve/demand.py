"""Which bits of each input can reach the goal. A shift, for one, reads few bits of its count."""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.core.graph import Node
from rewrite.core.primitives import count_mask


def demanded_bits(nodes: Sequence[Node]) -> dict[Node, int]:
    """A mask for each input of the ordered nodes. The last node is wanted whole."""
    wanted = {nodes[-1]: (1 << nodes[-1].bits) - 1}
    for node in reversed(nodes):
        for arg, mask in zip(node.args, _of_operands(node, wanted[node]), strict=False):
            wanted[arg] = wanted.get(arg, 0) | mask & (1 << arg.bits) - 1
    return {node: wanted[node] for node in nodes if node.op == "input"}


def _of_operands(node: Node, mask: int) -> tuple[int, ...]:
    """-1 stands for every bit."""
    op, bits = node.op, node.bits
    constant = node.args[-1].value if node.args and node.args[-1].op == "const" else None
    up_to_top = (1 << mask.bit_length()) - 1
    if op == "iand" and constant is not None:
        return mask & constant, 0
    if op in ("iand", "ior", "ixor", "inot", "u2u"):
        return mask, mask
    if op in ("iadd", "isub", "imul"):
        return up_to_top, up_to_top
    if op == "bcsel" and not node.is_float:
        return 1, mask, mask
    if op == "concat":
        return mask, mask >> bits // 2
    if op == "i2i":
        return (mask | 1 << node.args[0].bits - 1,)
    if op in ("ishl", "ushr", "ishr"):
        if constant is None:
            return up_to_top if op == "ishl" else -1, count_mask(bits)
        by = constant % bits
        sign = 1 << bits - 1 if op == "ishr" and mask << by >> bits else 0
        return mask >> by if op == "ishl" else mask << by | sign, 0
    return (-1,) * len(node.args)


def spread(index: int, mask: int) -> int:
    """The bits of `index`, moved to the set places of `mask`."""
    value = 0
    while mask:
        value |= (index & 1) * (mask & -mask)
        index, mask = index >> 1, mask & mask - 1
    return value
