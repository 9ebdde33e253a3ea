"""Checks one rewrite, with every value that it reads free to be anything.

Deep in a shader few inputs lead to a NaN or a zero of the wrong sign. With free operands the
matched instructions see all such values, and only this rewrite's licences have to be allowed for.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rewrite.core.graph import Node, ordered
from rewrite.core.lower import Value
from rewrite.core.modes import Mode
from rewrite.core.vector_float import Array
from rewrite.optimise.flow import Constant, Flow, Input, Result
from rewrite.optimise.verify import samples
from rewrite.optimise.verify.compare import Comparison, Exact, Noisy
from rewrite.optimise.verify.difference import explain, name_text, settle
from rewrite.optimise.verify.lowering import FlowLowering
from rewrite.optimise.verify.samples import Inputs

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
        self.lowering = FlowLowering(mode)
        self.graph = self.lowering.graph
        self.constants: dict[str, Constant] = {}

    def difference(self, before: Sequence[int], after: Sequence[int]) -> list[str]:
        """Empty if the two results agree."""
        lower, flow = self.lowering.lower, self.flow
        plain = lower(flow, self._leaf)
        licensed = lower(flow, self._leaf, self.licences - {"nsz"})
        signed = lower(flow, self._leaf, self.licences)
        assumed = self.graph.all(*(plain[index].allowed.node for index in flow.assumed))
        for old, new in zip(before, after, strict=True):
            if plain[old].allowed.nodes != plain[new].allowed.nodes:
                sides = (licensed[old].allowed, signed[old].allowed)
                usual, flipped = (self._views(side, plain[new].given) for side in sides)
                if found := self._lane(usual, flipped, assumed):
                    return found
        return []

    def _leaf(self, leaf: Input | Constant) -> Node:
        """Constants are inputs too, or the graph would fold them and hide that rounding."""
        if isinstance(leaf, Input):
            return self.graph.input(str(leaf.number), leaf.bits)
        self.constants[str(leaf)] = leaf
        return self.graph.input(str(leaf), leaf.bits)

    def _views(self, old: Value, new: Value) -> list[Comparison]:
        """The results themselves, and what each use sees of them. One that agrees is enough."""
        graph, views = self.graph, [Comparison.of(self.graph, old, new)]
        for use in self.flow.uses:
            a, b = (self.lowering.instructions.view(use, [side.node])[0] for side in (old, new))
            seen = Comparison.of(graph, a, b)
            views.append(seen._replace(differs=graph.any(seen.differs, a.undefined, b.undefined)))
        return views

    def _lane(self, views: list[Comparison], flipped: list[Comparison], assumed: Node) -> list[str]:
        goal = self.graph.all(assumed, *(view.differs for view in views))
        nodes = ordered([goal, *(node for view in views for node in view.nodes)])
        free = [node for node in nodes if node.detail not in self.constants]
        inputs = samples.draw(free, SAMPLES, [(c.bits, c.value) for c in self.constants.values()])
        inputs |= {name: np.array([c.value], np.uint64) for name, c in self.constants.items()}
        run = Exact(nodes, settle(inputs, self.gfx))
        suspects = np.flatnonzero(run.holds(goal)).astype(np.uint64)
        if len(suspects) and self.lowering.flips:
            differs = self.graph.all(*(view.differs for view in flipped))
            suspects = self._under_every_zero(differs, inputs, suspects)
        for old, new, _ in views if self.licences & {"contract", "inexact", APPROXIMATE} else ():
            strict = suspects[:0]
            if len(suspects) and not self.licences & {"inexact", APPROXIMATE}:
                # `contract` only removes roundings, so an exact result must not change.
                strict = suspects[~np.resize(run.rounded(old.node), SAMPLES)[suspects]]
            suspects = strict if len(strict) else _beyond_rounding(old, new, inputs, suspects)
        if not len(suspects):
            return []
        names = {str(number): name_text(name) for number, name in enumerate(self.flow.inputs)}
        return explain(views[0].old, views[0].new, inputs, int(suspects[0]), names)

    def _under_every_zero(self, differs: Node, inputs: Inputs, suspects: Array) -> Array:
        """The suspects that no choice of the signs of zeros explains."""
        nodes = ordered([differs])
        flips = [str(node.detail) for node in nodes if node.detail in self.lowering.flips]
        choices = min(_ZERO_CHOICES, 1 << len(flips))
        numbers = np.arange(choices, dtype=np.uint64)
        random = np.random.default_rng(0)
        tiled = {name: np.tile(c, choices) for name, c in _select(inputs, suspects).items()}
        for index, name in enumerate(flips):
            has_room = 1 << index < choices
            chosen = numbers >> np.uint64(index) if has_room else random.permutation(numbers)
            tiled[name] = np.repeat(chosen & np.uint64(1), len(suspects))
        differ = np.resize(Exact(nodes, tiled).holds(differs), (choices, len(suspects)))
        return suspects[differ.all(axis=0)]


def _beyond_rounding(old: Value, new: Value, inputs: Inputs, suspects: Array) -> Array:
    nodes = ordered((*old.nodes, *new.nodes))
    # A few noisy runs explain most samples. A near-tie in a comparison may need many to flip.
    for runs, limit in ((4, SAMPLES), (32, 512), (512, 32)):
        if not len(suspects):
            break
        suspects = suspects[:: -(-len(suspects) // limit)]
        _, far = Noisy(nodes, _select(inputs, suspects), len(suspects), runs).judge(old, new)
        suspects = suspects[far]
    return suspects


def _select(inputs: Inputs, chosen: Array) -> Inputs:
    return {name: column[chosen % np.uint64(len(column))] for name, column in inputs.items()}
