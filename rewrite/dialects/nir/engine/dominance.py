"""The dominator tree of structured control flow."""

from rewrite.dialects.nir.engine.code import Block


def order_by_dominance(blocks: list[Block], structured: bool) -> list[Block]:
    """Number the blocks for `Block.dominates`, and list them as a walk of the tree visits them.

    In structured code an edge that leads back in the text closes a loop, and does not bear on
    dominance, so one pass finds every parent. Edges out of code that never runs do not count
    either. The entry block is the parent of one with no predecessor.
    """
    position = {block.name: index for index, block in enumerate(blocks)}
    parents = [0] * len(blocks)
    reached = [True] * len(blocks)
    for index, block in enumerate(blocks):
        if not structured or not index or block.predecessors is None:
            continue
        ways_in = [position.get(name, 0) for name in block.predecessors]
        earlier = sorted((way for way in ways_in if way < index), reverse=True)
        reached[index] = any(reached[way] for way in earlier)
        earlier = [way for way in earlier if reached[way] == reached[index]]
        parent = earlier[0] if earlier else 0
        for other in earlier:
            while other != parent:
                if other > parent:
                    other = parents[other]
                else:
                    parent = parents[parent]
        parents[index] = parent

    sizes = [1] * len(blocks)
    for index in range(len(blocks) - 1, 0, -1):
        sizes[parents[index]] += sizes[index]
    free = [1] * len(blocks)  # the number that each block's next child gets
    for index, block in enumerate(blocks):
        if index:
            block.entry = free[parents[index]]
            free[parents[index]] += sizes[index]
        free[index] = block.entry + 1
        block.exit = block.entry + sizes[index] - 1
    return sorted(blocks, key=lambda block: block.entry)
