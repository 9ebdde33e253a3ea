"""A search for a rare counterexample. It proves nothing, so nothing here is trusted.

Each round tries uniform inputs that the guard admits, and breeds a population. Its members have
long runs of equal bits, as ties do. They are moved toward cancellations and near-multiples, and
those that come closest to turning a test or a rounding the other way are kept.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from rewrite import jit
from rewrite.core import vector
from rewrite.core.graph import Node
from rewrite.core.primitives import FORMATS
from rewrite.core.vector_float import Array, doubles, nearest, signed
from rewrite.core.vector_wide import MACHINE_BITS
from rewrite.solve import clock
from rewrite.solve.domains import Domains
from rewrite.solve.samples import Point
from rewrite.solve.search import Search, implied

_U = np.uint64
_UNIFORM = 16384  # in each round
_BRED = 4096
_KEPT = 8  # for each target
_MOST_TARGETS = 24
_MOST_SECONDS = 2.0  # Only values of more than 64 bits come near it.
_TESTS = ("ieq", "ult", "ilt", "ieee_eq", "ieee_lt", "ieee_le")

Columns = dict[str, Array]


def find(search: Search, rounds: int) -> Point | None:
    """The same goal and number of rounds always give the same point."""
    if (
        not rounds
        or not search.demanded
        or any(node.bits > MACHINE_BITS for node in search.demanded)
    ):
        return None
    deadline = clock.now() + _MOST_SECONDS
    with np.errstate(all="ignore"):
        for columns, hits in _Hunt(search, rounds).tries():
            if hits.any():
                return {name: int(column[hits.argmax()]) for name, column in columns.items()}
            clock.spend(0.003)
            if clock.now() > deadline:
                break
    return None


class _Hunt:
    def __init__(self, search: Search, rounds: int) -> None:
        self.search, self.rounds, self.random = search, rounds, np.random.default_rng(rounds)
        self.guard = Domains(search)
        self.domains = self.guard.smallest()
        self.floats = {node.args[0] for node in search.nodes if node.op == "to_float"}
        self.parts = implied(search.graph, search.goal)
        self.numbers = [
            node
            for node in search.nodes
            if 1 < node.bits <= MACHINE_BITS and node.op != "to_bits" and node not in self.floats
        ]

    def tries(self) -> Iterator[tuple[Columns, Array]]:
        program, nodes = self._compiled(), self.search.nodes
        kept: Columns = {}
        parents: dict[Node, Array] = {}
        reach = np.zeros(0)
        for _ in range(self.rounds):
            columns = {}
            for node in self.domains:
                parts = [self._shaped(node, self._uniform(node, _BRED // 2))]
                parts += [kept[str(node.detail)], self._bred(node, parents, reach)] if kept else []
                columns[str(node.detail)] = np.concatenate(parts)
            known = dict(zip(nodes, program(columns), strict=True)) if program else {}
            values = vector.run_ordered(nodes, columns, known)
            yield columns, values[nodes[-1]]
            count = len(next(iter(columns.values())))
            values = {node: np.broadcast_to(column, count) for node, column in values.items()}
            best, distances = self._best(values)
            kept = {name: column[best] for name, column in columns.items()}
            chosen = self.random.integers(0, len(best), _BRED)
            rows = np.append(best[chosen], np.arange(_BRED // 2))
            reach = np.resize(distances[chosen], len(rows))
            parents = {node: values[node][rows] for node in (*self.domains, *self.numbers)}
            columns = {str(node.detail): self._uniform(node, _UNIFORM) for node in self.domains}
            yield columns, program(columns)[-1] if program else vector.run_last(nodes, columns, {})

    def _compiled(self) -> jit.Program | None:
        """numpy leaves doubles of extreme size to fractions, unless it has the operation itself."""
        nodes = self.search.nodes
        wide = [node for node in nodes if node.bits == 64 and node.is_float]
        is_slow = any(node.op == "ieee_fma" or node.detail == "rtz" for node in wide)
        is_slow &= any(node.bits == 64 for node in self.floats)
        can_run = is_slow and self.search.budget.llvm and jit.can_run(nodes)
        return jit.Program(nodes) if can_run else None

    def _below(self, limit: int, count: int) -> Array:
        return self.random.integers(0, limit, count, dtype=_U)

    def _one_of(self, *kinds: Any) -> Array:
        count = max(map(np.size, kinds))
        chosen: Array = np.choose(self.random.integers(0, len(kinds), count), kinds)
        return chosen

    def _admitted(self, node: Node, values: Array, otherwise: Array | None = None) -> Array:
        values = values & _U((1 << node.bits) - 1)
        if not self.guard.is_tested(node):
            return values
        passes = self.guard.admits(node, values) != 0
        if otherwise is None:
            return self.random.choice(values[passes], len(values)) if passes.any() else values
        return np.where(passes, values, otherwise)

    def _uniform(self, node: Node, count: int) -> Array:
        return self._admitted(node, self.domains[node].decoded(self._below(1 << 64, count)))

    def _with_run(self, node: Node, values: Array) -> Array:
        """Some neighbouring bits made equal. Often they are the lowest, or the highest."""
        count, varying = len(values), self.domains[node].mask.bit_length()
        width = FORMATS[node.bits].fraction if node in self.floats else varying
        ends = [self._below(width + 1, count) for _ in range(2)]
        low, high = self._one_of(_U(0), ends[0]), self._one_of(_U(width), ends[1], ends[1])
        run = (_U(1) << low) - _U(1) ^ (_U(1) << high) - _U(1)
        return self._one_of(values & ~run, values & ~run, values | run)

    def _shaped(self, node: Node, uniform: Array) -> Array:
        count, values = len(uniform), uniform
        if node in self.floats:
            form = FORMATS[node.bits]
            spread = self.random.normal(0, 1, count) * 2.0 ** self.random.integers(0, 6, count)
            scale = nearest(2.0 ** np.rint(spread), node.bits)
            modest = values & _U(~form.infinity % (1 << 64)) | scale
            tiny = values >> self._below(node.bits, count)
            values = self._one_of(values, values, modest, modest, tiny)
        else:
            values = self._one_of(values, values >> self._below(node.bits, count))
        values = self._with_run(node, self._admitted(node, values, uniform))
        return self._admitted(node, self._one_of(values, self._with_run(node, values)), uniform)

    def _bred(self, node: Node, parents: dict[Node, Array], reach: Any) -> Array:
        """`reach` is each parent's distance from its target, which suggests the size of a step."""
        old = parents[node]
        count = len(old)
        near = np.clip(reach + self.random.normal(-1, 2, count), 0, node.bits - 1).astype(_U)
        step = _U(1) << self._one_of(near, self._below(node.bits, count))
        step += self._below(1 << 64, count) & step - _U(1)
        nudge = self._one_of(_U(0), self._below(5, count) - _U(2))
        kinds = [old + step, old - step, old + nudge, self._with_run(node, old)]
        for index in self.random.integers(0, len(self.numbers), 2) if self.numbers else ():
            other = self.numbers[index]
            kinds += [each + nudge for each in self._aimed(node, old, other, parents[other])]
        moves = self.random.random(count) < 1.2 / min(len(self.domains), 4)
        return self._admitted(node, np.where(moves, self._one_of(*kinds), old), old)

    def _aimed(self, node: Node, old: Array, other: Node, value: Array) -> list[Array]:
        """Values that equal or cancel another, are a multiple of it, or lie in its last places."""
        if node not in self.floats:
            whole = np.abs(doubles(value, other.bits)).astype(_U) if other.is_float else value
            return [self._one_of(whole, -whole), old - old % whole]
        form, x = FORMATS[node.bits], doubles(old, node.bits)
        y = doubles(value, other.bits) if other.is_float else signed(value, other.bits) * 1.0
        places = self.random.integers(0, 2 * form.fraction + 8, len(old))
        below = np.ldexp(np.frexp(x)[0], np.frexp(y)[1] - places)
        fraction, exponent = np.frexp(x / y)
        digits = self._one_of(exponent + 1, exponent + form.bias + form.fraction, places // 4 + 1)
        multiple = y * np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits)
        return [nearest(each, node.bits) for each in (np.copysign(y, x), multiple, below)]

    def _best(self, values: dict[Node, Array]) -> tuple[Any, Any]:
        """For each target, the rows that come closest, of those that meet most of the goal."""
        unmet = sum(values[part] == 0 for part in self.parts if part in values)
        count = len(values[self.search.goal])
        targets = [each for node in self.search.nodes for each in _distances(node, values)]
        rows, distances = [self.random.integers(0, count, _KEPT)], [np.zeros(_KEPT)]
        for index in self.random.permutation(len(targets))[:_MOST_TARGETS]:
            distance = np.nan_to_num(targets[index], nan=99.0)
            score = distance + 200.0 * unmet + self.random.random(count)
            rows.append(np.argpartition(score, _KEPT)[:_KEPT])
            distances.append(distance[rows[-1]])
        return np.concatenate(rows), np.concatenate(distances)


def _distances(node: Node, values: dict[Node, Array]) -> list[Any]:
    """Logarithms, in units of the last place, of how far the node is from acting otherwise."""
    if not node.args or not 1 < node.args[0].bits <= MACHINE_BITS:
        return []
    bits, a, b = node.args[0].bits, values[node.args[0]], values[node.args[-1]]
    if node.op in _TESTS:
        if node.op != "ult":
            is_float = node.args[0].is_float or node.args[0].op == "to_bits"
            a, b = (_ordinal(each, bits, is_float) for each in (a, b))
        gap = np.log2(1.0 + (np.maximum(a, b) - np.minimum(a, b)))
        return [gap, -gap]
    if node.op in ("ieee_round", "ieee_to_int", "ieee_to_uint"):
        x = np.abs(doubles(a, bits))
        step = nearest(np.rint(2 * x) / 2, bits)
        gap = np.abs((nearest(x, bits) - step).view(np.int64))
        return [np.where((gap > 0) & (x > 0.25), np.log2(gap), np.nan)]
    if node.op == "ieee_convert" and node.bits < bits:
        result, neighbour = (doubles(values[node] ^ _U(last), node.bits) for last in (0, 1))
        lost = np.abs((doubles(a, bits) - result) / (neighbour - result))
        return [np.log2(np.abs(lost - 0.5) + 2.0**-30) + 30]
    if node.op in ("ieee_add", "ieee_fma"):
        lost = np.log2(np.abs(doubles(values[node], bits) / doubles(b, bits)))
        return [np.where(np.isfinite(lost), lost, np.nan)]
    if node.op in ("udiv", "umod"):
        return [np.log2(1.0 + np.minimum(a % b, b - a % b)) - np.log2(1.0 + a)]
    return []


def _ordinal(values: Array, bits: int, is_float: bool) -> Array:
    """Unsigned numbers in the order of the floats or signed integers."""
    top = _U(1 << bits - 1)
    return np.where(values & top, top - (values ^ top), values | top) if is_float else values ^ top
