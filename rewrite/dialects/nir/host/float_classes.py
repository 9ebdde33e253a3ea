"""Finds the classes that `nir_analyze_fp_class` must rule out for a fact to hold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from rewrite.core.graph import Node
from rewrite.dialects.nir.host.cases import Case, solve
from rewrite.lang.literals import as_float, encode

_NON_INTEGRAL = "NON_INTEGRAL"
_SMALLEST_NORMAL = {16: 1 << 10, 32: 1 << 23, 64: 1 << 52}


class _Cell(NamedTuple):
    """Floats that the analysis cannot tell apart: a range of bit patterns, or part of one."""

    name: str
    first: int
    last: int
    integral: bool | None = None  # None: the range has only one sort
    # A value that may be flushed is reported as a zero too.
    also: str = ""

    def example(self, bits: int) -> int:
        if self.integral is None:
            return self.first
        return encode(
            math.copysign(2.0 if self.integral else 1.5, as_float(self.first, bits)), bits
        )

    def has(self, value: int, bits: int) -> bool:
        inside = self.first <= value <= self.last
        return inside and self.integral in (None, as_float(value, bits).is_integer())

    def condition(self, case: Case, a: Node) -> Node:
        graph = case.graph
        offset = graph.apply("isub", case.bits, a, case.constant(self.first))
        inside = graph.apply("ult", 1, offset, case.constant(self.last - self.first + 1))
        if self.integral is None:
            return inside
        whole = graph.apply("ieee_eq", 1, graph.apply("ieee_round", case.bits, a, detail="rd"), a)
        return graph.all(inside, whole if self.integral else graph.negate(whole))


def excluded_classes(cases: Sequence[Case]) -> tuple[str, ...]:
    """Names of `FP_CLASS_*` bits. There are none if the classes say nothing about the fact."""
    failing = {cell for case in cases for cell in _failing_cells(case)}
    names = {c.name for c in failing if c.integral or (c.integral is None and not _is_small(c))}
    if any(cell.integral is False and cell.name not in names for cell in failing):
        names.add(_NON_INTEGRAL)
    else:
        names |= {cell.name for cell in failing if not cell.also}
        names |= {cell.also for cell in failing if cell.name not in names}
    if names >= {cell.name for cell in _cells(cases[0])}:
        return ()
    return tuple(f"FP_CLASS_{name}" for name in sorted(names))


def _is_small(cell: _Cell) -> bool:
    """Between 0 and 1 in magnitude, so never integral."""
    return "ZERO_" in cell.name


def _failing_cells(case: Case) -> set[_Cell]:
    graph, cells = case.graph, _cells(case)
    failing = {c for c in cells if case.at(case.constant(c.example(case.bits))) is not graph.true}
    a = graph.input("a", case.bits)
    while True:
        known = [cell.condition(case, a) for cell in _merged(failing)]
        found = solve(graph.negate(graph.any(case.at(a), *known)))
        if not found:
            return failing
        failing.add(next(cell for cell in cells if cell.has(found["a"], case.bits)))


def _merged(cells: set[_Cell]) -> list[_Cell]:
    """And halves of a range as one cell, which spares the solver the rounding."""
    return sorted(
        {
            cell._replace(integral=None)
            if cell._replace(integral=not cell.integral) in cells
            else cell
            for cell in cells
        },
        key=str,
    )


def _cells(case: Case) -> list[_Cell]:
    bits = case.bits
    one, infinity, sign = encode(1.0, bits), encode(math.inf, bits), 1 << bits - 1
    normal = _SMALLEST_NORMAL[bits]
    cells = []
    for base, side, small, large in (
        (0, "POS", "GT_ZERO_LT_POS_ONE", "GT_POS_ONE"),
        (sign, "NEG", "LT_ZERO_GT_NEG_ONE", "LT_NEG_ONE"),
    ):
        flushed = f"{side}_ZERO" if bits in case.mode.ftz else ""
        cells += [
            _Cell(f"{side}_ZERO", base, base),
            _Cell(small, base + 1, base + normal - 1, also=flushed),
            _Cell(small, base + normal, base + one - 1),
            _Cell(f"{side}_ONE", base + one, base + one),
            _Cell(large, base + one + 1, base + infinity - 1, integral=True),
            _Cell(large, base + one + 1, base + infinity - 1, integral=False),
            _Cell(f"{side}_INF", base + infinity, base + infinity),
            _Cell("NAN", base + infinity + 1, base + sign - 1),
        ]
    return cells
