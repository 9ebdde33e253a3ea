"""What a program, or one rewrite in it, computes. Each dialect builds this for `--verify`.

A flow has no control flow. Whatever a layer does not model (a load, a phi, a branch) is cut out:
its results are inputs, and its operands are observed. If two programs have the same cuts and agree
at all of them for every input, they agree on every run, by induction over the run.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from rewrite.lang.terms import Op


class Input(NamedTuple):
    number: int
    bits: int


class Constant(NamedTuple):
    value: int
    bits: int


class Result(NamedTuple):
    """One lane of an instruction's result."""

    op: Op
    operands: tuple[tuple[int, ...], ...]
    bits: int
    lane: int
    modifiers: frozenset[str]
    licences: frozenset[str]


class Flow:
    """Values are single lanes, known by their index in `values`. Operands come before users."""

    def __init__(self) -> None:
        self.values: list[Input | Constant | Result] = []
        self.inputs: dict[Hashable, int] = {}
        self.observed: dict[str, tuple[int, ...]] = {}
        self.removable: set[str] = set()
        self.assumed: list[int] = []
        self.uses: list[Op] = []  # what is known about how a rewrite's result is read

    def input(self, name: Hashable, bits: int) -> int:
        """A value that may be anything. The same name gives the same value."""
        if name not in self.inputs:
            self.inputs[name] = self._add(Input(len(self.inputs), bits))
        return self.inputs[name]

    def constant(self, value: int, bits: int) -> int:
        return self._add(Constant(value & ((1 << bits) - 1), bits))

    def apply(
        self,
        op: Op,
        operands: Iterable[Sequence[int]],
        bits: int,
        licences: frozenset[str] = frozenset(),
        modifiers: frozenset[str] = frozenset(),
    ) -> list[int]:
        """The lanes of an instruction's result, given the lanes of each operand.

        `licences` holds what the instruction allows, of `guards.LICENCES`, `nuw` and `nsw`.
        """
        lanes = tuple(map(tuple, operands))
        if op.result.lanes:
            parts = [(lanes, lane) for lane in range(op.result.lanes)]
        else:
            pairs = list(zip(lanes, op.sources, strict=True))
            width = max((len(given) for given, wanted in pairs if not wanted.lanes), default=1)
            parts = [
                (tuple(given if wanted.lanes else (given[i],) for given, wanted in pairs), 0)
                for i in range(width)
            ]
        return [self._add(Result(op, of, bits, lane, modifiers, licences)) for of, lane in parts]

    def observe(self, label: str, lanes: Iterable[int], removable: bool = False) -> None:
        """Something outside the flow reads this operand.

        The label is shown to users, and must be the same before and after rewriting, also when the
        result is written and read again. A `removable` reader may be gone afterwards.
        """
        self.observed[label] = tuple(lanes)
        if removable:
            self.removable.add(label)

    def assume(self, condition: int) -> None:
        """Only inputs that make this 1-bit value true can occur: a fact that a rule relied on."""
        self.assumed.append(condition)

    def _add(self, value: Input | Constant | Result) -> int:
        self.values.append(value)
        return len(self.values) - 1
