"""Branch and bound: boxes whose round-off analysis is too loose are split, the worst first.

Besides the variables, the range of a cut or the truth of a condition can be split. Each axis is
tried, and the one whose parts leave the least to do is kept.
"""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rewrite.accuracy.boxes import Axis, Boxes, Indices, U, real_keys, real_values
from rewrite.accuracy.deviations import DeviatingIdeal, DeviatingRoundoff, may_cancel
from rewrite.accuracy.enclosures import Truth
from rewrite.accuracy.ideal import Ideal
from rewrite.accuracy.progress import Progress, Stop
from rewrite.accuracy.ranges import INF, Doubles, Range
from rewrite.accuracy.roundoff import Roundoff
from rewrite.accuracy.total import total_error

_BATCH = 6000  # parts; fewer would cost as much, in numpy's overhead
_MOST_BOXES = 1 << 20
_BOX_COST = 2000  # Analysing a box takes as long as trying so many inputs.
_TRIAL = 6000  # boxes, after which the second analysis must have earned its time
_FARTHEST = 1e30  # times the target: errors beyond that are all alike


class Open(NamedTuple):
    boxes: Boxes
    errors: Doubles  # the most that each can have, as a multiple of the bound
    splits: np.ndarray  # for each axis, how often each has been split on it. Infinity forbids it.

    def take(self, which: np.ndarray) -> Open:
        return Open(self.boxes.take(which), self.errors[which], self.splits[:, which])

    @staticmethod
    def joined(parts: list[Open]) -> Open:
        boxes, errors, splits = zip(*parts, strict=True)
        return Open(Boxes.joined(list(boxes)), np.concatenate(errors), np.hstack(splits))


class BranchAndBound:
    def __init__(self, progress: Progress, ideal: Ideal, inputs_only: bool) -> None:
        """With `inputs_only` it clears the way for a scan: it splits the largest boxes first, and
        ends once trying the inputs that are left would cost less than it has so far."""
        self.progress, self.ideal, self.domain = progress, ideal, progress.worst.domain
        self.inputs_only, self.analysed = inputs_only, 0
        self.cuts = [] if inputs_only else ideal.cuts
        tests = dict.fromkeys(node.args[0] for node in ideal.switches if node.op == "bcsel")
        self.tests = [] if inputs_only else list(tests)
        real = Axis(ideal.problem.result.bits, is_real=True)
        self.axes = [*self.domain.axes, *[Axis(1)] * len(self.tests), *[real] * len(self.cuts)]
        self._reluctance = np.array([[0.002 if axis.is_real else 0.005] for axis in self.axes])
        cancelling = may_cancel(ideal.problem)
        self._deviating = DeviatingIdeal(ideal.problem, cancelling) if cancelling else None
        self._gains = 0
        boxes = self.domain.boxes()
        ends = [[0, 1]] * len(self.tests) + [[*real_keys(np.array([-INF, INF]))]] * len(self.cuts)
        more = np.array(ends, U).reshape(len(ends), 2).T[:, :, None].repeat(boxes.size, 2)
        boxes = Boxes(np.vstack([boxes.lo, more[0]]), np.vstack([boxes.hi, more[1]]))
        self.open = self._analysed(boxes, np.zeros(boxes.lo.shape))

    @property
    def bound(self) -> float:
        """On the error everywhere, as far as the search has got."""
        return max(self.progress.settled, float(self.open.errors.max(initial=0.0)))

    @property
    def inputs_left(self) -> float:
        return float(self.open.boxes.counts(len(self.domain.axes)).sum())

    def run(self, patience: float = INF) -> None:
        """It also ends, with its bound still valid, when it is told to stop, or when that has
        hardly fallen for `patience` rounds."""
        progress, best, waited = self.progress, float(INF), 0
        with suppress(Stop):
            while waited < patience and self.open.boxes.size < _MOST_BOXES:
                self.open = self.open.take(progress.still_open(self.open.errors))
                progress.check()
                can_split, urgency = (self.open.splits < INF).any(0), self.open.errors
                if self.inputs_only:
                    urgency = self.open.boxes.counts(len(self.axes))
                    can_split &= (urgency > _BOX_COST) & (urgency.sum() > self.analysed * _BOX_COST)
                if not can_split.any():
                    return
                candidates = np.flatnonzero(can_split)
                self._round(candidates[np.argsort(-urgency[candidates], kind="stable")])
                waited, best = (waited + 1, best) if self.bound > best * 0.999 else (0, self.bound)

    def _round(self, candidates: Indices) -> None:
        picked = candidates[: _BATCH // ((8 if self.inputs_only else 3) * len(self.axes))]
        parents, is_left = self.open.take(picked), np.ones(self.open.boxes.size, bool)
        is_left[picked] = False
        if not self.inputs_only:
            self.progress.worst.sample_in(parents.boxes, 512)
        can_split = parents.splits < INF
        halvings = int(np.clip(np.log2(_BATCH / can_split.sum()), 1, 6 if self.inputs_only else 4))
        depths = np.full(len(self.axes), halvings)
        if any(self.ideal.operands(node)[0] in self.cuts for node in self.ideal.imitated):
            depths[: len(self.domain.axes)] = 1  # Each part will need many splits of that cut.
        trials, rows, owners = [], [], []
        for row, axis in enumerate(self.axes):
            which = np.flatnonzero(can_split[row])
            parts, of = parents.boxes.take(which).split(row, axis, int(depths[row]))
            trials.append(parts)
            rows.append(np.full(parts.size, row))
            owners.append(which[of])
        row_of, owner_of = np.concatenate(rows), np.concatenate(owners)
        splits = np.where(can_split, parents.splits, 0.0)[:, owner_of]
        splits[row_of, np.arange(len(row_of))] += depths[row_of]
        children = self._analysed(Boxes.joined(trials), splits)
        children.errors[:] = np.minimum(children.errors, parents.errors[owner_of])
        best = self._costs(parents, children.errors, row_of, owner_of).argmin(0)
        self.open = Open.joined([self.open.take(is_left), children.take(row_of == best[owner_of])])

    def _costs(self, parents: Open, errors: Doubles, rows: Indices, owners: Indices) -> Doubles:
        """For each axis and box: how much of the box's excess is left in the average part."""
        target = np.full(parents.boxes.size, self.progress.target)
        if not self.progress.is_stated:
            target = np.maximum(target, np.where(parents.errors < INF, parents.errors * 0.9, 1.0))
        with np.errstate(all="ignore"):
            before = np.log(np.minimum(parents.errors / target, _FARTHEST))[owners]
            after = np.log(np.minimum(errors / target[owners], _FARTHEST))
            left = np.where(after > 0, 0.25 + after / before, 0.0)
        total, count = np.zeros(parents.splits.shape), np.zeros(parents.splits.shape)
        np.add.at(total, (rows, owners), left)
        # A part that is empty is no gain: splitting for that would trace a curve through the box.
        np.add.at(count, (rows, owners), errors >= 0)
        # Where no split helps yet, the axis that has had the fewest gets its turn.
        return total / np.maximum(count, 1) + parents.splits * self._reluctance

    def _analysed(self, boxes: Boxes, splits: np.ndarray) -> Open:
        """It also narrows each box to what its cuts and conditions can be."""
        lo, hi = boxes
        self.analysed += boxes.size
        variables, first_cut = len(self.domain.axes), len(self.axes) - len(self.cuts)
        pairs = enumerate(zip(self.ideal.problem.variables, self.domain.axes, strict=True))
        inputs = {node: axis.over(lo[row], hi[row]) for row, (node, axis) in pairs}
        tests, cuts = [*enumerate(self.tests, variables)], [*enumerate(self.cuts, first_cut)]
        assumed = {node: Truth(lo[row] > 0, hi[row] > 0) for row, node in tests}
        spans = {node: Range(real_values(lo[row]), real_values(hi[row])) for row, node in cuts}
        analysis = Roundoff(self.ideal, inputs, spans, assumed)
        errors = np.broadcast_to(total_error(analysis), boxes.size).copy()
        if self._deviating and self.analysed < _TRIAL + 20 * self._gains:
            other = total_error(DeviatingRoundoff(self._deviating, inputs, {}, assumed))
            self._gains += int(((errors > self.progress.target) & (other < errors * 0.75)).sum())
            errors = np.fmin(errors, other)
        can_split = lo < hi
        for row, node in tests:
            can_split[row] &= ~analysis.values[node].known
        for row, node in cuts:
            found, is_defined = analysis.ranges.values[node], analysis.ranges.defined[node]
            is_defined = is_defined & (found.lo <= found.hi)
            for keys, end in ((lo, found.lo), (hi, found.hi)):
                keys[row] = np.where(is_defined, real_keys(np.atleast_1d(end)), keys[row])
            can_split[row] = is_defined & (hi[row] - lo[row] > 1)
        return Open(boxes, errors, np.where(can_split, splits, INF))
