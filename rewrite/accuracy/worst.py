"""Looking for the input with the worst error: samples, and then climbing from the best of them.

Doubles only rank the candidates. What is kept has been worked out by `exact`.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rewrite.accuracy import ranges as r
from rewrite.accuracy.boxes import Axis, Boxes, U
from rewrite.accuracy.domain import Domain
from rewrite.accuracy.enclosures import Bits, Enclosures
from rewrite.accuracy.exact import Outcome, Sample, outcome_at
from rewrite.accuracy.machines import Arrays
from rewrite.accuracy.ranges import Doubles
from rewrite.core.dialect import known_generations
from rewrite.core.evaluate import DEFAULT_GENERATION
from rewrite.core.formats import FORMATS
from rewrite.core.graph import Node
from rewrite.core.lower import GENERATION
from rewrite.core.vector_float import Array, nearest
from rewrite.core.vector_wide import element_type
from rewrite.solve.samples import simple_values

_PARENTS = 48
_CONFIRMED = 3  # of each batch
_CONFIRMED_DOUBLES = 24  # Doubles cannot rank errors of their own size.


class Batch(NamedTuple):
    keys: Array  # a row for each variable, then the bits of each of the hardware's choices
    leanings: Doubles  # a row for each approximation

    def take(self, which: np.ndarray) -> Batch:
        return Batch(self.keys[:, which], self.leanings[:, which])


class Worst:
    def __init__(self, domain: Domain) -> None:
        self.domain, self.problem = domain, domain.problem
        self.found: Outcome | None = None
        self.finite: Outcome | None = None  # the worst whose error is finite
        self._random = np.random.default_rng(0)
        self._parents: tuple[Batch, Doubles] | None = None

    @property
    def error(self) -> float:
        return self.found.least if self.found else 0.0

    def sample(self, count: int) -> None:
        self.attempt(self.batch(self.drawn(count)))

    def drawn(self, count: int) -> Array:
        """Keys of the variables."""
        pairs = zip(self.domain.axes, self.domain.segments, strict=True)
        rows = [self._drawn(axis, segments, count) for axis, segments in pairs]
        for index, axis in enumerate(self.domain.axes):  # Sides often cancel at equal operands.
            others = [i for i in range(index) if self.domain.axes[i] == axis]
            if others:
                other = rows[self._random.choice(others)]
                other = np.where(self._random.random(count) < 0.5, other, U(axis.top) - other)
                rows[index] = np.where(self._random.random(count) < 0.1, other, rows[index])
        return np.array(rows, U).reshape(len(rows), count)

    def sample_in(self, boxes: Boxes, count: int) -> None:
        rows = len(self.domain.axes)
        lo, hi = boxes.take(self._random.integers(0, boxes.size, count))
        self.attempt(
            self.batch(self._random.integers(lo[:rows], hi[:rows], dtype=U, endpoint=True))
        )

    def climb(self, rounds: int, count: int) -> None:
        for _ in range(rounds if self._parents else 0):
            assert self._parents
            parents, random = self._parents[0], self._random
            keys, leanings = parents.take(random.integers(0, parents.keys.shape[1], count))
            for row, axis in enumerate(self.domain.axes):
                reach = U(1) << random.integers(0, axis.bits - 1 or 1, count).astype(U)
                step = random.integers(0, reach, dtype=U, endpoint=True)
                moved = np.where(random.random(count) < 0.5, keys[row] + step, keys[row] - step)
                moves = random.random(count) < max(0.5, 1 / len(self.domain.axes))
                keys[row] = np.where(moves, moved & U(axis.top), keys[row])
            is_new = random.random(leanings.shape) < 0.2
            self.attempt(Batch(keys, np.where(is_new, self._leanings(count), leanings)))

    def batch(self, keys: Array) -> Batch:
        """With the hardware's choices made at random."""
        count, rows = keys.shape[1], [*keys]
        for node in self.problem.choices:
            values = simple_values(min(node.bits, 64), node in self.problem.floats)
            if node.detail == GENERATION:
                values = (DEFAULT_GENERATION, *known_generations())
            picks = self._random.integers(0, len(values), count)
            rows.append(np.array(values, U)[picks * (self._random.random(count) < 0.5)])
        return Batch(np.array(rows, U).reshape(len(rows), count), self._leanings(count))

    def attempt(self, batch: Batch) -> None:
        scores = self.estimates(batch)
        is_double = self.problem.result.bits == 64
        for limit in (math.inf, r.LARGEST):
            best = self.finite if limit < math.inf else self.found
            floor = -0.5 if best is None or is_double else best.least
            hopeful = np.flatnonzero((scores > floor) & (scores <= limit))
            ranked = hopeful[np.argsort(-scores[hopeful], kind="stable")]
            count = _CONFIRMED_DOUBLES if is_double else _CONFIRMED
            for column in ranked[:count]:
                self.confirm(self.sample_of(batch, column))
            # Where doubles are far off, many candidates can be false.
            while (count := count * 3) < len(ranked):
                best = self.finite if limit < math.inf else self.found
                if is_double or (best and best.least * 2 >= scores[ranked[count]]):
                    break
                self.confirm(self.sample_of(batch, ranked[count]))
        scores = np.where(scores == math.inf, -1.0, scores)  # There is no climbing from infinity.
        if self._parents:
            pairs = zip(batch, self._parents[0], strict=True)
            batch = Batch(*(np.hstack(pair) for pair in pairs))
            scores = np.concatenate([scores, self._parents[1]])
        firsts = np.unique(-scores, return_index=True)[1][:_PARENTS]
        self._parents = batch.take(firsts), scores[firsts]

    def confirm(self, sample: Sample) -> None:
        if outcome := outcome_at(self.problem.written, sample):
            if not self.found or outcome.least > self.found.least:
                self.found = outcome
            if outcome.least < math.inf and (not self.finite or outcome.least > self.finite.least):
                self.finite = outcome

    def sample_of(self, batch: Batch, column: int) -> Sample:
        problem, one = self.problem, batch.take(np.array([column]))
        inputs = {str(node.detail): int(bits.value[0]) for node, bits in self.inputs(one).items()}
        pairs = zip(problem.approximations, one.leanings[:, 0], strict=True)
        return Sample(inputs, {problem.original[node]: float(each) for node, each in pairs})

    def keys_of(self, sample: Sample) -> Array:
        pairs = zip(self.problem.variables, self.domain.axes, strict=True)
        return np.array(
            [axis.keys(np.array([sample.inputs[str(n.detail)]], U))[0] for n, axis in pairs], U
        )

    def gives_no_number(self, batch: Batch) -> r.Mask:
        """The result is NaN, or infinite although the exact value is not near the largest float."""
        problem, values = self.problem, self._enclosures(batch).values
        result, exact = values[problem.result], values[problem.tolerance.exact]
        overflows = (result.most == math.inf) & (
            exact.most < FORMATS[problem.result.bits].largest / 2
        )
        return np.broadcast_to(
            values[problem.admitted].must & (result.nan | overflows), batch.keys.shape[1]
        )

    def _enclosures(self, batch: Batch) -> Enclosures:
        leanings = dict(zip(self.problem.approximations, map(r.point, batch.leanings), strict=True))
        enclosures = Enclosures(self.problem, Arrays(), self.inputs(batch), leanings)
        enclosures.run(self.problem.nodes)
        return enclosures

    def estimates(self, batch: Batch) -> Doubles:
        """Each error as a multiple of the bound, or -1 where the goal says nothing."""
        problem, tolerance, enclosures = (
            self.problem,
            self.problem.tolerance,
            self._enclosures(batch),
        )
        with np.errstate(all="ignore"):
            distance = enclosures.distance(r.point(enclosures.values[tolerance.exact].middle))
            share = enclosures.share(
                distance, enclosures.allowance(tolerance, problem.result.bits).hi
            )
        scores = np.where(enclosures.values[problem.admitted].may, share, -1.0)
        return np.broadcast_to(scores, batch.keys.shape[1])

    def inputs(self, batch: Batch) -> dict[Node, Bits]:
        axes = [*self.domain.axes, *[Axis(64)] * len(self.problem.choices)]
        nodes = [*self.problem.variables, *self.problem.choices]
        rows = zip(nodes, axes, batch.keys, strict=True)
        return {n: Bits(axis.patterns(keys).astype(element_type(n.bits))) for n, axis, keys in rows}

    def _leanings(self, count: int) -> Doubles:
        shape = len(self.problem.approximations), count
        return np.clip(self._random.uniform(-4, 4, shape), -1, 1)

    def _drawn(self, axis: Axis, segments: Boxes, count: int) -> Array:
        """A mix: evenly over the keys, evenly over the values, ordinary sizes, and edges."""
        random = self._random
        lo, hi = (each[0] for each in segments.take(random.integers(0, segments.size, count)))
        anywhere = random.integers(lo, hi, dtype=U, endpoint=True)
        simple = np.array(simple_values(axis.bits, axis.is_float), U)
        kinds = [anywhere, np.where(random.random(count) < 0.5, lo, hi)]
        patterns = [random.choice(simple, count)]
        if axis.is_float:
            with np.errstate(all="ignore"):
                first, share = axis.numbers(lo), random.random(count)
                ordinary = random.choice([-1, 1], count) * 2 ** random.uniform(-6, 7, count)
                evenly = first * (1 - share) + axis.numbers(hi) * share
                numbers = [evenly, evenly, ordinary, ordinary, np.rint(ordinary)]
                patterns += [nearest(each, axis.bits) for each in numbers]
        kinds += [anywhere, anywhere, *map(axis.keys, patterns)]
        keys = np.array(kinds)[random.integers(0, len(kinds), count), np.arange(count)]
        return np.where((keys >= lo) & (keys <= hi), keys, anywhere)
