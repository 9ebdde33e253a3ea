"""Checks a whole shader against what was written for it. This covers the engine as well."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

import numpy as np

from rewrite.core.graph import Node, ordered
from rewrite.core.modes import Mode
from rewrite.optimise.flow import Constant, Flow, Input
from rewrite.optimise.verify import samples
from rewrite.optimise.verify.compare import Comparison, Exact, Noisy
from rewrite.optimise.verify.difference import explain, name_text, settle
from rewrite.optimise.verify.lowering import FlowLowering, Lowered

SAMPLES = 256
_BUDGET = 1 << 24  # values held at once; a huge shader gets fewer samples
_NOISY_RUNS = 8
_QUORUM = 6

Pair = tuple[str, Comparison]


class Whole:
    def __init__(self, merged: Mapping[str, str], mode: Mode, gfx: int | None) -> None:
        self.merged, self.gfx = dict(merged), gfx
        self.lowering = FlowLowering(mode)
        self.names: dict[str, str] = {}

    def difference(
        self, before: Flow, after: Flow, licensed: bool, approximated: bool = False
    ) -> list[str]:
        """Empty if they agree. `licensed` says that some rewrite used a float licence, and
        `approximated` that one was further off than rounding explains, as its bound allows."""
        old, new = self._lower(before), self._lower(after)
        for label in sorted(after.observed.keys() - before.observed.keys()):
            return [f"{label} is new"]
        pairs: list[Pair] = []
        for label, lanes in before.observed.items():
            now = after.observed.get(self._survivor(label))
            if now is None and label in before.removable:
                continue
            if now is None:
                return [f"{label} is gone"]
            if [old[i].given.node.bits for i in lanes] != [new[i].given.node.bits for i in now]:
                return [f"{label} has another size"]
            pairs += [
                (label, Comparison.of(self.lowering.graph, old[a].allowed, new[b].given))
                for a, b in zip(lanes, now, strict=True)
                if old[a].allowed.nodes != new[b].allowed.nodes
            ]
        return self._compare(pairs, licensed, approximated)

    def _compare(self, pairs: list[Pair], licensed: bool, approximated: bool) -> list[str]:
        nodes = _needed(pairs)
        floating: set[Node] = set()
        for node in nodes if licensed else ():
            if node.is_float or not floating.isdisjoint(node.args):
                floating.add(node)
        loose = [pair for pair in pairs if pair[1].old.node in floating and not approximated]
        strict = [pair for pair in pairs if pair[1].old.node not in floating]
        return self._bit_for_bit(strict) or self._roughly(loose)

    def _bit_for_bit(self, pairs: list[Pair]) -> list[str]:
        nodes = _needed(pairs)
        inputs = settle(samples.draw(nodes, _affordable(nodes)), self.gfx)
        run = Exact(nodes, inputs)
        # A rewrite may turn one NaN into another, and what comes after it may read the bits.
        unknown = run.reading_nans()
        for label, (old, new, differs) in pairs:
            for sample in np.flatnonzero(run.holds(differs) & ~unknown.get(old.node, np.False_))[
                :1
            ]:
                return [f"{label} differs", *explain(old, new, inputs, int(sample), self.names)]
        return []

    def _roughly(self, pairs: list[Pair]) -> list[str]:
        """Fails if most samples differ by more than rounding. On a few, errors can grow freely."""
        nodes = _needed(pairs)
        count = max(_QUORUM, _affordable(nodes) // _NOISY_RUNS)
        inputs = settle(samples.draw_tame(nodes, count), self.gfx)
        run = Noisy(nodes, inputs, count, _NOISY_RUNS)
        for label, (old, new, _) in pairs:
            real, far = run.judge(old, new)
            if far.sum() >= _QUORUM and far.sum() * 2 > real.sum():
                shown = explain(old, new, inputs, int(far.argmax()), self.names)
                return [f"{label} differs by more than rounding explains", *shown]
        return []

    def _lower(self, flow: Flow) -> list[Lowered]:
        graph, names = self.lowering.graph, list(flow.inputs)

        def leaf(value: Input | Constant) -> Node:
            if isinstance(value, Constant):
                return graph.const(value.value, value.bits)
            name = self._input_name(names[value.number])
            key = f"{value.bits} {name!r}"
            self.names[key] = name_text(name)
            return graph.input(key, value.bits)

        return self.lowering.lower(flow, leaf)

    def _input_name(self, name: Hashable) -> Hashable:
        if isinstance(name, tuple):
            return (self._input_name(name[0]), *name[1:])
        return self._survivor(name) if isinstance(name, str) else name

    def _survivor(self, name: str) -> str:
        while name in self.merged:
            name = self.merged[name]
        return name


def _needed(pairs: list[Pair]) -> list[Node]:
    return ordered(node for _, comparison in pairs for node in comparison.nodes)


def _affordable(nodes: list[Node]) -> int:
    return max(16, min(SAMPLES, _BUDGET // (len(nodes) + 1)))
