"""The most that the error can be on runs of consecutive inputs, each of which is tried.

The same enclosures are computed in numpy for a few inputs, and compiled for many.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rewrite import jit
from rewrite.accuracy import lines
from rewrite.accuracy.boxes import Axis, Indices, U
from rewrite.accuracy.enclosures import Bits, Enclosures
from rewrite.accuracy.ideal import Ideal
from rewrite.accuracy.machines import Arrays, Compiler, Machine
from rewrite.accuracy.problem import Problem
from rewrite.accuracy.ranges import Doubles, Range
from rewrite.core.cpus import core_count
from rewrite.core.graph import Node
from rewrite.core.vector_float import Array
from rewrite.jit.builder import Vector
from rewrite.jit.kernels import row_maxima_text
from rewrite.jit.run import Kernel
from rewrite.jit.trace import SharingBuilder, Traced, vector_of

_WORTH_COMPILING = 1 << 18  # inputs
_WORTH_LINES = 1 << 22  # inputs
_LONG = 1 << 9  # inputs in a run, which then cost more than its line
_PAUSE = 3  # calls without lines, after one in which they were mostly too loose
_AT_ONCE = 1 << 14  # so that numpy's arrays stay in the processor's cache


class Rows(NamedTuple):
    """Each array has a column for each run."""

    counts: Array
    firsts: Array  # for each variable, its bits at the start of the run
    steps: Array  # 1 for the variable that counts up, else 0
    lows: Doubles  # for each approximation, the part of [-1, 1] that it leans to
    highs: Doubles

    @property
    def size(self) -> int:
        return len(self.counts)

    def take(self, which: Any) -> Rows:
        return Rows(*(each[..., which] for each in self))

    def singly(self) -> tuple[Rows, Indices]:
        """A run for each input, and where the inputs of each of these runs start."""
        counts = self.counts.astype(np.intp)
        starts = np.cumsum(counts) - counts
        rows = self.take(np.repeat(np.arange(self.size), counts))
        offsets = (np.arange(rows.size) - np.repeat(starts, counts)).astype(U)
        firsts = rows.firsts + rows.steps * offsets
        return rows._replace(counts=np.ones(rows.size, U), firsts=firsts), starts


# What to compute at an input, from the bits of its variables and some doubles of its run.
Loop = Callable[[Machine, Any, Any], list[Doubles]]


class RowErrors:
    def __init__(self, problem: Problem, compiles: bool) -> None:
        self.problem = problem
        self.compiles = compiles and jit.can_run(problem.nodes)
        self._kernels: dict[tuple[Loop, int], tuple[Kernel, int]] = {}
        self._pause = 0

    def __call__(self, rows: Rows, enough: float = 0.0) -> Doubles:
        """As a multiple of the bound. One that is at most `enough` need not be tight."""
        leans = bool((rows.lows > -1).any() or (rows.highs < 1).any())
        leanings = [*rows.lows, *rows.highs] if leans else []
        total = int(rows.counts.sum())
        is_compiled = (self._error, len(leanings)) in self._kernels
        if not (self.compiles and (total >= _WORTH_COMPILING or is_compiled)):
            parts = np.array_split(np.arange(rows.size), min(rows.size, 1 + total // _AT_ONCE))
            return np.concatenate([self._interpreted(rows.take(part), leans) for part in parts])
        is_long = total >= max(_WORTH_LINES, _LONG * rows.size)
        self._pause -= is_long
        if leans or self._pause >= 0 or not (enough and is_long and self._variable):
            return self._compiled(self._error, rows, leanings)[0]
        errors = self._beside_lines(rows, self._variable)
        if (is_loose := ~(errors <= enough)).any():
            errors[is_loose] = self._compiled(self._error, rows.take(is_loose), [])[0]
        self._pause = _PAUSE if is_loose.mean() > 0.5 else 0
        return errors

    @cached_property
    def _ideal(self) -> Ideal:
        return Ideal(self.problem)

    @cached_property
    def _variable(self) -> Node | None:
        return lines.variable_of(self._ideal)

    def _enclosures(self, machine: Machine, inputs: Any, leanings: Any) -> Enclosures:
        problem = self.problem
        given = dict(zip(problem.variables, map(Bits, inputs), strict=True))
        spans = map(Range, leanings, leanings[len(problem.approximations) :])
        leaning = dict(zip(problem.approximations, spans, strict=False))
        enclosures = Enclosures(problem, machine, given, leaning)
        enclosures.run(problem.nodes)
        return enclosures

    def _error(self, machine: Machine, inputs: Any, leanings: Any) -> list[Doubles]:
        return [self._enclosures(machine, inputs, leanings).error()]

    def _heights(self, machine: Machine, inputs: Any, slopes: Any) -> list[Doubles]:
        """LLVM drops the code for the exact value, which nothing reads."""
        assert self._variable
        values = self._enclosures(machine, inputs, ()).values
        return lines.heights(values[self.problem.result], values[self._variable].lo, *slopes)

    def _beside_lines(self, rows: Rows, x: Node) -> Doubles:
        axis, first = Axis(x.bits, is_float=True), rows.firsts[0]
        last = first + rows.counts - U(1)
        assert ((first ^ last) < axis.sign).all(), "a run has one sign"
        box = axis.over(*np.sort([axis.keys(first), axis.keys(last)], axis=0))
        found = lines.Lines(self._ideal, x, {self.problem.variables[0]: box})
        return found.error(*self._compiled(self._heights, rows, [found.slope]))

    def _interpreted(self, rows: Rows, leans: bool) -> Doubles:
        single, starts = rows.singly()
        leanings = [*single.lows, *single.highs] if leans else []
        (errors,) = self._error(Arrays(), single.firsts, leanings)
        return np.maximum.reduceat(np.broadcast_to(errors, single.size), starts)

    def _compiled(self, loop: Loop, rows: Rows, numbers: list[Doubles]) -> Doubles:
        """A row for each of the loop's values, with its greatest in each run."""
        if (key := (loop, len(numbers))) not in self._kernels:
            self._kernels[key] = self._kernel(*key)
        kernel, count = self._kernels[key]
        given = [each.view(U) for each in numbers]
        table = np.vstack([rows.counts, rows.firsts, rows.steps, *given]).T.copy()
        maxima = np.empty((rows.size, count))

        def run(part: Indices) -> None:
            kernel(table[part[0]].ctypes.data, len(part), maxima[part[0]].ctypes.data)

        threads = min(rows.size, core_count())
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, np.array_split(np.arange(rows.size), threads)))
        return maxima.T

    def _kernel(self, loop: Loop, numbers: int) -> tuple[Kernel, int]:
        out, variables = SharingBuilder(), self.problem.variables
        count = len(variables)
        fields = [Vector(f"%field{index}", "i64") for index in range(2 * count + numbers)]
        inputs = []
        for node, first, step in zip(variables, fields, fields[count:], strict=False):
            size = max(node.bits, 2)  # A single bit is given as a number too.
            offset = out.resize(Vector("%offset", "i32"), size)
            if count > 1:
                offset = out.binary("mul", offset, out.resize(step, size))
            inputs.append(Traced(out, out.binary("add", out.resize(first, size), offset)))
        given = [Traced(out, field).view(np.float64) for field in fields[2 * count :]]
        values = [vector_of(value, "double") for value in loop(Compiler(out), inputs, given)]
        parameters = ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p
        text = row_maxima_text(out, len(fields), values)
        return Kernel(text, "row_maxima", None, *parameters), len(values)
