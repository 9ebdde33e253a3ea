"""Comparing two values of a graph on samples: bit for bit, or allowing for rounding.

How far rounding may move a result is measured, not assumed. Both sides are run many times with a
little noise at every rounding, and differ only if they are much further apart than either scatters.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rewrite.core import vector, vector_float
from rewrite.core.graph import Graph, Node
from rewrite.core.lower import Value
from rewrite.core.primitives import APPROXIMATE, FORMATS, ROUNDING
from rewrite.core.vector_float import Array, is_nan
from rewrite.optimise.verify.samples import Inputs
from rewrite.spec.floats import agrees

Mask = NDArray[np.bool_]
Values = Mapping[Node, Array]

_NOWHERE: Mask = np.zeros(1, bool)
_INEXACT = ROUNDING | APPROXIMATE
_MAY_UNDERFLOW = frozenset(
    {"ieee_mul", "ieee_div", "ieee_convert", "ieee_exp2", "ieee_exp", "ieee_pow", "ieee_atan2"}
)
_NOISE = np.array([1, 2, 3, -1, -2, -3]).astype(np.uint64)  # in units of the last place
_MARGIN = 4


class Comparison(NamedTuple):
    old: Value
    new: Value
    differs: Node  # `new` does not refine `old`

    @staticmethod
    def of(graph: Graph, old: Value, new: Value) -> Comparison:
        return Comparison(old, new, graph.negate(agrees(graph, old, new.node)))

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (*self.old.nodes, *self.new.nodes, self.differs)


class Exact:
    """A graph, run on samples."""

    def __init__(self, nodes: Sequence[Node], inputs: Inputs) -> None:
        self.nodes = nodes
        self.values = vector.run_ordered(nodes, inputs, {})

    def holds(self, condition: Node) -> Mask:
        return np.asarray(self.values[condition] != 0, np.bool_)

    def reading_nans(self) -> dict[Node, Mask]:
        """Where each node rests on the bits of a NaN that arithmetic made."""

        def own(node: Node) -> Mask | None:
            return is_nan(self.values[node], node.bits) if node.op == "to_bits" else None

        return _downstream(self.nodes, own)

    def rounded(self, root: Node) -> Mask:
        """Where anything on the way to `root` was rounded."""
        return _downstream(self.nodes, self._rounds).get(root, _NOWHERE)

    def _rounds(self, node: Node) -> Mask | None:
        args = [self.values[arg] for arg in node.args]
        if node.op in APPROXIMATE:
            return _is_finite(self.values[node], node.bits)
        if node.op == "flush":
            return _is_denormal(args[0], node.bits)
        if node.op not in ROUNDING:
            return None
        with np.errstate(all="ignore"):
            up, down = (
                vector_float.run(node.op, node.bits, node.args[0].bits, args, direction)
                for direction in ("ru", "rd")
            )
        moved: Mask = _magnitude(up, node.bits) != _magnitude(down, node.bits)
        return moved & ~is_nan(up, node.bits)


class Noisy:
    """A graph, run `runs` times on each sample. The first run has no noise."""

    def __init__(self, nodes: Sequence[Node], inputs: Inputs, count: int, runs: int) -> None:
        self._shape = (runs, count)
        self._random = np.random.default_rng(0)
        tiled = {name: np.resize(column, runs * count) for name, column in inputs.items()}
        self.values: dict[Node, Array] = {}
        with np.errstate(all="ignore"):
            for node in nodes:
                if node.op in _INEXACT:
                    args = [self._shake(self.values[arg], arg) for arg in node.args]
                    size, detail = node.args[0].bits, str(node.detail)
                    result = vector_float.run(node.op, node.bits, size, args, detail)
                    self.values[node] = self._shake(result, node)
                else:
                    vector.run_ordered((node,), tiled, self.values)
        self._out_of_range = _downstream(nodes, self._leaves_range)
        self._nan = _downstream(nodes, self._is_not_real)

    def _shake(self, value: Array, node: Node) -> Array:
        """Move a finite float by a few steps. A zero gets either sign."""
        runs, count = self._shape
        if not node.is_float:
            return np.resize(value, runs * count)
        form = FORMATS[node.bits]
        noise = _NOISE[self._random.integers(len(_NOISE), size=runs * count)]
        noise[:count] = 0
        size = _magnitude(value, node.bits)
        moved = value - size + np.minimum(size + noise, np.uint64(form.infinity - 1))
        moved = np.where((size > 3) & (size < form.infinity), moved, value)
        return np.where(size == 0, value ^ (noise & np.uint64(1)) * np.uint64(form.sign), moved)

    def _leaves_range(self, node: Node) -> Mask | None:
        """The samples on which the node overflows, underflows, or is a NaN input."""
        if not node.is_float:
            return None
        value, bits = self.values[node], node.bits
        size = _magnitude(value, bits)
        mask: Mask = (size == FORMATS[bits].infinity) | _is_denormal(value, bits)
        if node.op in _INEXACT:  # Rounding toward zero overflows to the largest number.
            mask = mask | ((size >= FORMATS[bits].infinity - 4) & ~is_nan(value, bits))
        if node.op == "to_float":
            return mask | is_nan(value, bits)
        if node.op in _MAY_UNDERFLOW:
            zeros = [_magnitude(self.values[arg], arg.bits) == 0 for arg in node.args]
            mask = mask | ((size == 0) & ~zeros[0] & ~zeros[-1])
            if node.op == "ieee_div":
                mask = mask | zeros[1]
        elif node.op == "ieee_fma":
            a, b, c = (_magnitude(self.values[arg], arg.bits) == 0 for arg in node.args)
            mask = mask | ((size == 0) & ~a & ~b & c)
        return mask

    def _is_not_real(self, node: Node) -> Mask | None:
        if node.op == "ieee_pow":  # Hardware takes the logarithm of the base.
            return self.values[node.args[0]] >= FORMATS[node.bits].sign
        if node.op == "ieee_atan2":  # The origin has no angle.
            y, x = (_magnitude(self.values[arg], arg.bits) for arg in node.args)
            origin: Mask = (y | x) == 0
            return origin | is_nan(self.values[node], node.bits)
        return is_nan(self.values[node], node.bits) if node.is_float else None

    def judge(self, old: Value, new: Value) -> tuple[Mask, Mask]:
        """For each sample: whether `old` is a real number, and whether `new` is far from it."""
        bad = self._nan.get(old.node, _NOWHERE) | (self.values[old.undefined] != 0)
        for node in (old.node, new.node):
            bad = bad | self._out_of_range.get(node, _NOWHERE)
        real = ~np.logical_or.reduce(self._by_run(bad))
        a, b = (self._by_run(_rank(self.values[v.node], v.node.bits)) for v in (old, new))
        scatter = np.ptp(a, axis=0) + np.ptp(b, axis=0)
        far = np.abs(a[0] - b[0]) > _MARGIN * scatter
        return real, real & far

    def _by_run(self, values: NDArray[Any]) -> NDArray[Any]:
        runs, count = self._shape
        return np.broadcast_to(values, runs * count).reshape(self._shape)


def _downstream(nodes: Sequence[Node], own: Callable[[Node], Mask | None]) -> dict[Node, Mask]:
    """For each node, the samples where `own` holds of it or of an input, if there are any."""
    masks: dict[Node, Mask] = {}
    for node in nodes:
        mask = own(node)
        if mask is not None and not mask.any():
            mask = None
        for arg in node.args:
            if arg in masks:
                mask = masks[arg] if mask is None else mask | masks[arg]
        if mask is not None:
            masks[node] = mask
    return masks


def _rank(value: Array, bits: int) -> NDArray[np.longdouble]:
    """Neighbouring floats get neighbouring numbers, and both zeros the same one."""
    if bits not in FORMATS:
        return value.astype(np.longdouble)
    size = _magnitude(value, bits).astype(np.longdouble)
    return np.where(value >= FORMATS[bits].sign, -size, size)


def _magnitude(value: Array, bits: int) -> Array:
    return value & np.uint64(FORMATS[bits].sign - 1)


def _is_finite(value: Array, bits: int) -> Mask:
    return _magnitude(value, bits) < FORMATS[bits].infinity


def _is_denormal(value: Array, bits: int) -> Mask:
    size = _magnitude(value, bits)
    return (size > 0) & (size < 1 << FORMATS[bits].fraction)
