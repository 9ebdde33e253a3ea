"""What the simplifier's rewrites may know of the graph that they build in."""

from __future__ import annotations

from rewrite.core.graph import Node, OpenNans
from rewrite.solve.polynomial import Polynomials


class AnalysedGraph(OpenNans):
    def __init__(self) -> None:
        super().__init__()
        self.unrounded: set[Node] = set()  # reals that may not be representable at their size
        self.polynomials = Polynomials()
