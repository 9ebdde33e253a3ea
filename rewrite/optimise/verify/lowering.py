"""Flows as graphs of primitives. `spec` says what each instruction may give."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rewrite.core.graph import Graph, Node
from rewrite.core.lower import Value
from rewrite.core.modes import Mode
from rewrite.optimise.flow import Constant, Flow, Input, Result
from rewrite.spec.instruction import PROMISES, Flags, Instructions

_NO_WRAP = frozenset({"nuw", "nsw"})


class Lowered(NamedTuple):
    # For the old side: undefined if any operand is. Sampling cannot search for the choice of an
    # undefined value that would explain a difference, so it accepts any result there.
    allowed: Value
    given: Value  # For the new side: each undefined result is a fresh input.


class FlowLowering:
    def __init__(self, mode: Mode) -> None:
        self.graph = Graph()
        self.instructions = Instructions(self.graph, mode)
        self.flips: list[str] = []  # the inputs that choose the sign of a zero

    def lower(
        self,
        flow: Flow,
        leaf: Callable[[Input | Constant], Node],
        licences: frozenset[str] = frozenset(),
    ) -> list[Lowered]:
        """Every value of the flow. Of an instruction's float licences, only these count."""
        values: list[Lowered] = []
        for value in flow.values:
            if isinstance(value, Result):
                operands = [[values[index] for index in lanes] for lanes in value.operands]
                values.append(self._result(value, operands, licences | _NO_WRAP))
            else:
                plain = self.instructions.defined(leaf(value))
                values.append(Lowered(plain, plain))
        return values

    def _result(
        self, result: Result, operands: Sequence[Sequence[Lowered]], licences: frozenset[str]
    ) -> Lowered:
        graph, has = self.graph, result.licences & licences
        promises = {name: graph.true for name in PROMISES if name in has}
        flags = Flags(promises, self._flip if "nsz" in has else None, result.modifiers)

        def apply(read: list[list[Value]], inherits: bool) -> Value:
            lanes = self.instructions.instruction(
                result.op, read, result.bits, flags, inherits=inherits
            )
            return lanes[min(result.lane, len(lanes) - 1)]

        allowed = given = apply([[each.allowed for each in lanes] for lanes in operands], True)
        if any(each.allowed is not each.given for lanes in operands for each in lanes):
            given = apply([[each.given for each in lanes] for lanes in operands], False)
        if given.undefined is not graph.false:
            arbitrary = graph.input(f"undefined {given.node.number}", given.node.bits)
            given = self.instructions.instead(given, arbitrary)
        return Lowered(allowed, given)

    def _flip(self, operand: int, lane: int, half: int) -> Node:
        self.flips.append(f"flip {len(self.flips)}")
        return self.graph.input(self.flips[-1], 1)
