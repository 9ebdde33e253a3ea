"""From one goal to the most that its error can be, and the worst that it was seen to be."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from rewrite.accuracy.branch import BranchAndBound
from rewrite.accuracy.domain import Domain
from rewrite.accuracy.ideal import Ideal
from rewrite.accuracy.problem import Problem
from rewrite.accuracy.progress import Progress, Stop
from rewrite.accuracy.scan import Scan
from rewrite.accuracy.worst import Worst

MOST_INPUTS = 1 << 32  # that are all tried
# Trying every input is sure to end, so it may take this many times the time limit.
SCAN_ALLOWANCE = 24
_FEW = 1 << 19  # inputs, which cost less to try than to analyse
_LEFT_OVER = 1 << 30  # inputs, which are tried if branch and bound leaves no more open
_PATIENCE = 12  # rounds


class Effort(NamedTuple):
    seconds: float  # of CPU time
    compiles: bool = True
    tick: Callable[[], None] = lambda: None


class Search:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.domain = problem, Domain(problem)
        self.worst = Worst(self.domain)

    def sample(self, count: int = 4096, rounds: int = 6) -> None:
        if self.domain.count:
            self.worst.sample(count)
            self.worst.climb(rounds, count // 4)

    def bound(self, effort: Effort, is_stated: bool) -> float:
        """The error is at most this multiple of the goal's bound.

        If that `is_stated`, the search ends as soon as the answer is at most 1, or cannot be.
        """
        bound = self._bound(effort, is_stated)
        return bound if bound >= self.worst.error * (1 - 1e-9) else math.inf  # a fault of ours

    def _bound(self, effort: Effort, is_stated: bool) -> float:
        count = self.domain.count
        if not count:
            return 0.0
        ideal, best = Ideal(self.problem), math.inf
        is_finite = bool(self.problem.variables) and count <= MOST_INPUTS
        if not is_finite or (len(self.problem.variables) > 1 and count > _FEW):
            progress = Progress(self.worst, is_stated, effort.tick)
            progress.allow(effort.seconds * (0.5 if is_finite else 1))
            branches = BranchAndBound(progress, ideal, inputs_only=False)
            branches.run(patience=math.inf if is_stated else _PATIENCE)
            best = branches.bound
            if best <= progress.target or not self.problem.variables:
                return best
            if not is_finite:
                is_near = is_stated and branches.inputs_left <= _LEFT_OVER
                return _scanned(branches, effort) if is_near else best
        progress = Progress(self.worst, is_stated, effort.tick)
        progress.allow(effort.seconds / 2)
        branches = BranchAndBound(progress, ideal, inputs_only=True)
        branches.run()
        return min(best, _scanned(branches, effort))


def _scanned(branches: BranchAndBound, effort: Effort) -> float:
    """The bound, once every input of the open boxes has been tried."""
    progress, best = branches.progress, branches.bound
    left = branches.open.take(progress.still_open(branches.open.errors))
    if not left.boxes.size:
        return progress.settled
    scan, seconds = Scan(progress, effort.compiles), effort.seconds * SCAN_ALLOWANCE
    progress.allow(seconds)
    with suppress(Stop):
        progress.check()
        worst_first = left.boxes.take((-left.errors).argsort())
        scan.run(worst_first, seconds if progress.is_stated else effort.seconds)
    return min(best, scan.bound)
