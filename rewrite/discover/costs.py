"""What a shader costs beyond its count of instructions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from rewrite.core.dialect import Ring, vocabulary_of
from rewrite.optimise.flow import Flow, Result


def surcharge(flow: Flow, layer: str) -> int:
    """For slow opcodes."""
    ops = Counter(value.op for value in flow.values if isinstance(value, Result))
    cost = vocabulary_of(layer).cost
    return sum(max(cost(op) - 1, 0) * n for op, n in ops.items() if op.layer == layer)


def fusions(flow: Flow, layer: str, made: Collection[str]) -> int:
    """How many products the backend takes into sums, unless the rules have `made` that opcode."""
    rings = (ring for ring in vocabulary_of(layer).rings if ring.multiply_add not in ("", *made))
    return sum(_fusions(flow, ring) for ring in rings)


def _fusions(flow: Flow, ring: Ring) -> int:
    """A product goes if all its readers are sums, and each sum has room for one."""
    results = {index: value for index, value in enumerate(flow.values) if isinstance(value, Result)}
    readers: dict[int, list[int]] = {index: [] for index in results}
    for index, value in reversed(results.items()):
        through = readers[index] if value.op.name == ring.negate else [index]
        for lane in (lane for operand in value.operands for lane in operand if lane in results):
            readers[lane] += through

    def may_fuse(index: int, *opcodes: str) -> bool:
        return results[index].op.name in opcodes and "contract" in results[index].licences

    observed = {lane for lanes in flow.observed.values() for lane in lanes}
    observed |= {
        results[lane].operands[0][0]
        for lane in observed & results.keys()
        if results[lane].op.name == ring.negate
    }
    room = {index for index in results if may_fuse(index, ring.add, ring.subtract)}
    products = [i for i in results if may_fuse(i, ring.multiply) and i not in observed]
    count = 0
    for sums in sorted((readers[index] for index in products), key=len):
        if sums and len(room.intersection(sums)) == len(sums):
            room.difference_update(sums)
            count += 1
    return count
