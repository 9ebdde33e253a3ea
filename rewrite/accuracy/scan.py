"""Trying every input of some boxes.

A run of inputs whose enclosure is too large is looked at more closely: for each part of what the
approximations may give, then input by input, and at last in exact arithmetic.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from rewrite.accuracy.boxes import Boxes, U
from rewrite.accuracy.exact import Sample, most_at
from rewrite.accuracy.progress import Progress
from rewrite.accuracy.ranges import Doubles
from rewrite.accuracy.rows import RowErrors, Rows

_RUN = 1 << 12  # inputs
_RUNS_AT_ONCE = 1 << 12
_FEW = 1 << 16  # inputs, which are taken one by one
_SLACKS = (8, 3, 1.5, 1.1, 0)  # times the worst error seen
_NARROWEST = 2.0**-10  # part of a limit


class Scan:
    def __init__(self, progress: Progress, compiles: bool) -> None:
        self.progress, self.worst = progress, progress.worst
        self.problem, self.axes = self.worst.problem, self.worst.domain.axes
        self.errors = RowErrors(self.problem, compiles)
        self.bound = math.inf  # on the error in the boxes, and at all that was settled before

    def run(self, boxes: Boxes, seconds_to_refine: float) -> None:
        """It may raise `Stop`, and `bound` is valid then too."""
        progress = self.progress
        parts, sizes = zip(*map(self._doubtful, self._rows(boxes)), strict=True)
        rows, errors = Rows(*map(np.hstack, zip(*parts, strict=True))), np.concatenate(sizes)
        order, settled = np.argsort(-errors, kind="stable"), progress.settled
        progress.allow(seconds_to_refine)
        # Going through what hardware may give can take too long, so a rough bound comes first.
        is_slow = self.problem.approximations and not progress.is_stated
        for slack in _SLACKS if is_slow else (0,):
            progress.settled = max(settled, self.worst.error * slack)
            self._settle(rows.take(order), errors[order])

    def _settle(self, rows: Rows, errors: Doubles) -> None:
        """The worst come first, so the bound falls as it goes."""
        progress, done = self.progress, 0
        while done < rows.size:
            self.bound = min(self.bound, max(progress.settled, float(errors[done])))
            chosen = slice(done, done := done + min(2 * done + 1, _RUNS_AT_ONCE))
            doubts = [(rows.take(chosen), errors[chosen])]
            while doubts:
                some, their = doubts.pop()
                some = some.take(progress.still_open(their))
                doubts += map(self._doubtful, self._refined(some) if some.size else ())
        self.bound = min(self.bound, progress.settled)

    def _rows(self, boxes: Boxes) -> Iterator[Rows]:
        # With one sign, consecutive keys are consecutive bits.
        for row, axis in enumerate(self.axes):
            boxes = boxes.cut_at(row, np.full((boxes.size, 1), axis.sign))[0]
        lo, hi = boxes.lo[: len(self.axes)], boxes.hi[: len(self.axes)]
        ends = [[axis.patterns(end[i]) for end in (lo, hi)] for i, axis in enumerate(self.axes)]
        firsts = np.array([np.minimum(*pair) for pair in ends], U).reshape(lo.shape)
        widths = hi - lo + U(1)
        steps = (np.arange(len(lo))[:, None] == widths.argmax(0)).astype(U)
        strides = np.where(steps, U(_RUN), U(1))
        runs = (widths + strides - U(1)) // strides
        totals = runs.prod(0).astype(np.intp)
        starts, at_once = np.cumsum(totals) - totals, _RUNS_AT_ONCE if self.errors.compiles else 64
        for start in range(0, int(totals.sum()), at_once):
            numbers = np.arange(start, min(start + at_once, int(totals.sum())))
            owners = np.searchsorted(starts, numbers, "right") - 1
            rest, offsets = (numbers - starts[owners]).astype(U), []
            for each, stride in zip(runs[:, owners], strides[:, owners], strict=True):
                rest, place = np.divmod(rest, each)
                offsets.append(place * stride)
            left = (widths[:, owners] - np.array(offsets)) * steps[:, owners]
            ones = np.ones((len(self.problem.approximations), len(numbers)))
            counts = np.minimum(left.sum(0), U(_RUN))
            yield Rows(counts, firsts[:, owners] + np.array(offsets), steps[:, owners], -ones, ones)

    def _doubtful(self, rows: Rows) -> tuple[Rows, Doubles]:
        self.progress.check()
        errors = self.errors(rows, min(self.progress.target, self.worst.error * 1.0001))
        # The worst run of all is searched even if it passes, for the report.
        if errors.max() > self.worst.error * 1.0001:
            self._search(rows, errors)
        is_open = self.progress.still_open(errors)
        return rows.take(is_open), errors[is_open]

    def _search(self, rows: Rows, errors: Doubles) -> None:
        order = np.argsort(-errors, kind="stable")
        single = rows.take(order[np.cumsum(rows.counts[order]) <= _RUN]).singly()[0]
        single = single.take(np.argsort(-self.errors(single), kind="stable")[:64])
        single = single.take(np.repeat(np.arange(single.size), 16 if len(single.lows) else 1))
        keys = [
            axis.keys(patterns) for axis, patterns in zip(self.axes, single.firsts, strict=True)
        ]
        batch = self.worst.batch(np.array(keys))
        share = (batch.leanings + 1) / 2
        self.worst.attempt(
            batch._replace(leanings=single.lows * (1 - share) + single.highs * share)
        )
        self.progress.check()

    def _refined(self, rows: Rows) -> Iterator[Rows]:
        total, widths = int(rows.counts.sum()), (rows.highs - rows.lows).max(1)
        can_lean = bool(len(widths)) and widths.max() > _NARROWEST
        if can_lean and (total > _FEW or total == rows.size):
            yield from self._halved(rows, int(widths.argmax()))
        elif total > rows.size:
            parts = np.array_split(np.arange(rows.size), min(rows.size, 1 + total // _FEW))
            yield from (rows.take(part).singly()[0] for part in parts)
        else:
            for column in np.unique(rows.firsts, axis=1).T:
                self._exactly(column)

    @staticmethod
    def _halved(rows: Rows, index: int) -> Iterator[Rows]:
        both = rows.take(np.repeat(np.arange(rows.size), 2))
        both.highs[index, ::2] = both.lows[index, 1::2] = (rows.lows + rows.highs)[index] / 2
        count = max(int(both.counts.sum()) // (_RUN * _RUNS_AT_ONCE), both.size // _FEW)
        parts = np.array_split(np.arange(both.size), 1 + count)
        return map(both.take, parts)

    def _exactly(self, patterns: np.ndarray) -> None:
        self.progress.check()
        pairs = zip(self.problem.variables, patterns, strict=True)
        inputs = {str(node.detail): int(pattern) for node, pattern in pairs}
        self.worst.confirm(Sample(inputs, {}))
        self.progress.settle(most_at(self.problem.written, inputs))
