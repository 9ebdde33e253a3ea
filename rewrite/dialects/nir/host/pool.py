"""What the rules of one file share: code, literals, and the sizes of the runtime's arrays."""

from __future__ import annotations

from itertools import count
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
        self._count = count()

    def define(self, kind: str, lines: list[str]) -> Definition:
        """Rules that differ only in a size or an option often share their code."""
        key = (kind, *lines)
        if is_new := key not in self._names:
            self._names[key] = f"rw_{kind}{next(self._count)}"
        return Definition(self._names[key], lines, is_new)

    def forget_code(self) -> None:
        """Later rules share none with earlier ones."""
        self._names.clear()

    def literal(self, value: int | float) -> int:
        """Its index in `rw_literals`."""
        bits = tuple(encode(value, size) for size in (16, 32, 64))
        return self.literals.setdefault(bits, len(self.literals))
