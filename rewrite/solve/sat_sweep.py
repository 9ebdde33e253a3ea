"""Candidates for SAT sweeping: inner nodes that agree on samples, and so may be equal.

A pair is merged only once it is proved equal. The operations above it then merge too.
"""

from __future__ import annotations

import numpy as np

from rewrite.core import vector
from rewrite.core.graph import Node
from rewrite.core.primitives import FORMATS
from rewrite.core.vector_float import is_nan
from rewrite.solve import lemmas, samples
from rewrite.solve.search import Search

_SAMPLES = 1024
_FEWEST = 24  # If fewer samples satisfy the premise, all samples are compared.


def candidates(search: Search, premise: Node) -> list[tuple[Node, Node]]:
    """Pairs (newer, older) that agree on the samples, where one feeds a costly node or a sum."""
    nodes = search.nodes
    sums = [node for node in nodes if node.op in ("iadd", "isub")]
    users = [*lemmas.abstractable(nodes), *(sums if len(sums) > 3 else ())]
    operands = {arg for node in users for arg in node.args if arg.args}
    if not operands:
        return []
    values = vector.run_ordered(nodes, samples.columns(nodes, _SAMPLES), {})
    rows = np.flatnonzero(np.broadcast_to(values.get(premise, 1), _SAMPLES))
    if len(rows) < _FEWEST:
        rows = np.arange(_SAMPLES)
    first: dict[tuple[int, bool, object], Node] = {}
    pairs = []
    for node in nodes:
        if node.bits == 1:
            continue
        column = np.broadcast_to(values[node], _SAMPLES)[rows]
        if node.is_float:
            column = np.where(
                is_nan(column, node.bits), np.uint64(FORMATS[node.bits].sign - 1), column
            )
        signature = tuple(column) if column.dtype == object else column.tobytes()
        older = first.setdefault((node.bits, node.is_float, signature), node)
        if older is not node and node.args and (node in operands or older in operands):
            pairs.append((node, older))
    return pairs
