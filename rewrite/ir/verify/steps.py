"""Checks one rewrite, with every value that it reads free to be anything.

Deep in a shader few inputs lead to a NaN or a zero of the wrong sign. Cut loose, the matched
instructions see all of them, and the licences of this one rewrite can be allowed for exactly.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rewrite.ir.flow import Constant, Flow, Input, Result
from rewrite.ir.verify import samples
from rewrite.ir.verify.compare import Exact, Noisy
from rewrite.ir.verify.difference import explain, name_text, settle
from rewrite.ir.verify.model import Model
from rewrite.ir.verify.samples import Inputs
from rewrite.ops.graph import Node, ordered
from rewrite.ops.lower import Value
from rewrite.ops.modes import Mode
from rewrite.ops.vector_float import Array

SAMPLES = 4096
APPROXIMATE = "approximate"  # as a licence: the rule is written with `~>`
_ZERO_CHOICES = 256


def licences_used(flow: Flow, allowed: frozenset[str]) -> frozenset[str]:
    """Those that the rule asks for, and that a matched instruction gives."""
    results = (value for value in flow.values if isinstance(value, Result))
    return allowed & {APPROXIMATE}.union(*(r.licences for r in results if r.op.is_float))


class Step:
    def __init__(self, flow: Flow, licences: frozenset[str], mode: Mode, gfx: int | None) -> None:
        self.flow, self.licences, self.gfx = flow, licences, gfx
        self.model = Model(mode)
        self.constants: dict[str, Constant] = {}

    def difference(self, before: Sequence[int], after: Sequence[int]) -> list[str]:
        """Empty if the two results agree."""
        model, flow = self.model, self.flow
        plain = model.lower(flow, self._leaf)
        licensed = model.lower(flow, self._leaf, self.licences - {"nsz"})
        signed = model.lower(flow, self._leaf, self.licences)
        assumed = model.graph.all(*(plain[index].node for index in flow.assumed))
        for old, new in zip(before, after, strict=True):
            if plain[old] != plain[new] and (
                found := self._lane(licensed[old], signed[old], plain[new], assumed)
            ):
                return found
        return []

    def _leaf(self, leaf: Input | Constant) -> Node:
        """Constants are inputs too, or the graph would fold them and hide that rounding."""
        if isinstance(leaf, Input):
            return self.model.graph.input(str(leaf.number), leaf.bits)
        self.constants[str(leaf)] = leaf
        return self.model.graph.input(str(leaf), leaf.bits)

    def _lane(self, old: Value, signed: Value, new: Value, assumed: Node) -> list[str]:
        nodes = ordered((*old.nodes, *new.nodes, assumed))
        free = [node for node in nodes if node.detail not in self.constants]
        inputs = samples.draw(free, SAMPLES, [(c.bits, c.value) for c in self.constants.values()])
        inputs |= {name: np.array([c.value], np.uint64) for name, c in self.constants.items()}
        run = Exact(nodes, settle(inputs, self.gfx))
        differ = run.differ(old, new) & (run.values[assumed] != 0)
        suspects = np.flatnonzero(differ).astype(np.uint64)
        if len(suspects) and signed != old:
            suspects = self._under_every_zero(signed, new, inputs, suspects)
        if len(suspects) and self.licences & {"contract", "inexact", APPROXIMATE}:
            strict = suspects[:0]
            if not self.licences & {"inexact", APPROXIMATE}:
                # Where nothing was rounded, leaving out roundings changes nothing.
                strict = suspects[~np.resize(run.rounded(old.node), SAMPLES)[suspects]]
            suspects = strict if len(strict) else _beyond_rounding(old, new, inputs, suspects)
        if not len(suspects):
            return []
        names = {str(number): name_text(name) for number, name in enumerate(self.flow.inputs)}
        return explain(old, new, inputs, int(suspects[0]), names)

    def _under_every_zero(self, old: Value, new: Value, inputs: Inputs, suspects: Array) -> Array:
        """The suspects that no choice of the signs of zeros explains."""
        nodes = ordered((*old.nodes, *new.nodes))
        flips = [str(node.detail) for node in nodes if node.detail in self.model.flips]
        choices = min(_ZERO_CHOICES, 1 << len(flips))
        numbers = np.arange(choices, dtype=np.uint64)
        random = np.random.default_rng(0)
        tiled = {name: np.tile(c, choices) for name, c in _select(inputs, suspects).items()}
        for index, name in enumerate(flips):
            has_room = 1 << index < choices
            chosen = numbers >> np.uint64(index) if has_room else random.permutation(numbers)
            tiled[name] = np.repeat(chosen & np.uint64(1), len(suspects))
        differ = np.resize(Exact(nodes, tiled).differ(old, new), (choices, len(suspects)))
        return suspects[differ.all(axis=0)]


def _beyond_rounding(old: Value, new: Value, inputs: Inputs, suspects: Array) -> Array:
    nodes = ordered((*old.nodes, *new.nodes))
    # A few runs clear most. A comparison on the edge may need many before it tips over.
    for runs, limit in ((4, SAMPLES), (32, 512), (512, 32)):
        suspects = suspects[:: -(-len(suspects) // limit)]
        _, far = Noisy(nodes, _select(inputs, suspects), len(suspects), runs).judge(old, new)
        suspects = suspects[far]
        if not len(suspects):
            break
    return suspects


def _select(inputs: Inputs, chosen: Array) -> Inputs:
    return {name: column[chosen % np.uint64(len(column))] for name, column in inputs.items()}
