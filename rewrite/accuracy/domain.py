"""The values of each variable that the guard may admit."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from rewrite.accuracy.boxes import Axis, Boxes, U
from rewrite.accuracy.enclosures import Bits, Enclosures
from rewrite.accuracy.machines import Arrays
from rewrite.accuracy.problem import Problem
from rewrite.core.graph import Node, ordered

_HALVINGS, _SPARE_ROUNDS, _MOST_PARTS, _MOST_BOXES = 7, 6, 4096, 64


class Domain:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.axes = [Axis(node.bits, node in problem.floats) for node in problem.variables]
        self._guard = ordered([problem.admitted])
        self._hulls: dict[Node, Bits] = {}
        pairs = zip(problem.variables, self.axes, strict=True)
        self.segments = [self._segments(node, axis) for node, axis in pairs]  # each on one axis
        self.count = math.prod(float(each.counts(1).sum()) for each in self.segments)

    def boxes(self) -> Boxes:
        """They hold every input that is admitted."""
        spans = [[*zip(each.lo[0], each.hi[0], strict=True)] for each in self.segments]
        while math.prod(map(len, spans)) > _MOST_BOXES:
            most = max(spans, key=len)
            most[:] = [(most[0][0], most[-1][1])]
        corners = np.array([*product(*spans)], U).reshape(math.prod(map(len, spans)), len(spans), 2)
        return Boxes(corners[:, :, 0].T.copy(), corners[:, :, 1].T.copy())

    def _segments(self, node: Node, axis: Axis) -> Boxes:
        """Parts that are ruled out are dropped, and those beside a gap are split again."""
        parts = Boxes(np.zeros((1, 1), U), np.full((1, 1), axis.top, U))
        is_open = np.ones(1, bool)
        # Where only single values can be ruled out, the gap would creep on for ever.
        for _ in range(node.bits // _HALVINGS + _SPARE_ROUNDS):
            if not is_open.any() or parts.size >= _MOST_PARTS:
                break
            new = parts.take(is_open).split(0, axis, _HALVINGS)[0]
            inputs = {**self._hulls, node: axis.over(new.lo[0], new.hi[0])}
            enclosures = Enclosures(self.problem, Arrays(), inputs)
            enclosures.run(self._guard)
            may = np.broadcast_to(enclosures.values[self.problem.admitted].may, new.size)
            parts = Boxes.joined([parts.take(~is_open), new.take(may)])
            parts = parts.take(np.argsort(parts.lo[0]))
            if not parts.size:
                return parts
            is_first, is_last = _ends(parts)
            is_open = (is_first | is_last) & (parts.lo[0] < parts.hi[0])
        is_first, is_last = _ends(parts)
        self._hulls[node] = axis.over(parts.lo[0, :1], parts.hi[0, -1:])
        return Boxes(parts.lo[:, is_first], parts.hi[:, is_last])


def _ends(parts: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """Which of the sorted parts start a run without gaps, and which end one."""
    gaps = parts.hi[0, :-1] + U(1) != parts.lo[0, 1:]
    return np.concatenate([[True], gaps]), np.concatenate([gaps, [True]])
