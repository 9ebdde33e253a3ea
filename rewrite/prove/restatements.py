"""Whether two opcodes that are written differently give the same bits."""

from __future__ import annotations

from functools import cache

from rewrite.lang.terms import Op
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.solve.tactics import FULL
from rewrite.spec.equivalence import are_comparable, written_out

_SECONDS = 5.0  # for all sizes and modes


@cache
def restates(op: Op, other: Op) -> bool:
    """It is proved that `other` gives the same wherever `op` can be used, whichever NaNs arise."""
    if not are_comparable(op, other):
        return False
    graph, budget = NormalGraph(), Budget(_SECONDS)
    graph.may_signal = True
    for sides in written_out(graph, op, other):
        pairs = zip(*(map(graph.to_bits, nodes) for nodes in sides), strict=True)
        same = graph.all(*(graph.apply("ieq", 1, *pair) for pair in pairs))
        if not Search(graph, graph.negate(same), budget).run(FULL).unsat:
            return False
    return True
