"""What the rules of one file share: code, literals, and the sizes of the runtime's arrays."""

from __future__ import annotations

from typing import NamedTuple

from rewrite.lang.literals import encode


class Definition(NamedTuple):
    name: str
    lines: list[str]
    is_new: bool  # no earlier rule has the same


class Pool:
    def __init__(self) -> None:
        self.literals: dict[tuple[int, ...], int] = {(0, 0, 0): 0}
        self.stack_depth = 1
        self.max_values = 1
        self.operand_counts: set[int] = set()
        self._names: dict[tuple[str, ...], str] = {}

    def define(self, kind: str, lines: list[str]) -> Definition:
        """Rules that differ only in a size or an option often share their code."""
        key = (kind, *lines)
        is_new = key not in self._names
        name = self._names.setdefault(key, f"rw_{kind}{len(self._names)}")
        return Definition(name, lines, is_new)

    def literal(self, value: int | float) -> int:
        """Its index in `rw_literals`."""
        bits = tuple(encode(value, size) for size in (16, 32, 64))
        return self.literals.setdefault(bits, len(self.literals))
