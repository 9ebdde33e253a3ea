"""The most that the error can be on runs of consecutive inputs, each of which is tried.

The same enclosures are computed in numpy for a few inputs, and compiled for many.
"""

from __future__ import annotations

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from rewrite import jit
from rewrite.accuracy.boxes import Indices, U
from rewrite.accuracy.enclosures import Bits, Enclosures
from rewrite.accuracy.machines import Arrays, Compiler, Machine
from rewrite.accuracy.problem import Problem
from rewrite.accuracy.ranges import Doubles, Range
from rewrite.core.vector_float import Array
from rewrite.jit.builder import Vector
from rewrite.jit.kernels import row_maxima_text
from rewrite.jit.run import Kernel
from rewrite.jit.trace import SharingBuilder, Traced, vector_of

_WORTH_COMPILING = 1 << 18  # inputs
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


class RowErrors:
    def __init__(self, problem: Problem, compiles: bool) -> None:
        self.problem = problem
        self.compiles = compiles and jit.available() and jit.can_compile(problem.nodes)
        self._kernels: dict[bool, Kernel] = {}

    def __call__(self, rows: Rows) -> Doubles:
        """As a multiple of the bound."""
        leans = bool((rows.lows > -1).any() or (rows.highs < 1).any())
        total = int(rows.counts.sum())
        if self.compiles and (total >= _WORTH_COMPILING or leans in self._kernels):
            return self._compiled(rows, leans)
        parts = np.array_split(np.arange(rows.size), min(rows.size, 1 + total // _AT_ONCE))
        return np.concatenate([self._interpreted(rows.take(part), leans) for part in parts])

    def _error(self, machine: Machine, inputs: Any, lows: Any, highs: Any) -> Doubles:
        problem = self.problem
        given = dict(zip(problem.variables, map(Bits, inputs), strict=True))
        leanings = dict(zip(problem.approximations, map(Range, lows, highs), strict=False))
        enclosures = Enclosures(problem, machine, given, leanings)
        enclosures.run(problem.nodes)
        return enclosures.error()

    def _interpreted(self, rows: Rows, leans: bool) -> Doubles:
        single, starts = rows.singly()
        errors = self._error(Arrays(), single.firsts, single.lows if leans else (), single.highs)
        return np.maximum.reduceat(np.broadcast_to(errors, single.size), starts)

    def _compiled(self, rows: Rows, leans: bool) -> Doubles:
        if leans not in self._kernels:
            parameters = ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p
            self._kernels[leans] = Kernel(self._text(leans), "row_maxima", None, *parameters)
        leanings = [each.view(U) for each in (rows.lows, rows.highs) if leans]
        table = np.vstack([rows.counts, rows.firsts, rows.steps, *leanings]).T.copy()
        errors = np.empty(rows.size)

        def run(part: Indices) -> None:
            self._kernels[leans](
                table[part[0]].ctypes.data, len(part), errors[part[0] :].ctypes.data
            )

        threads = min(rows.size, os.cpu_count() or 1)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, np.array_split(np.arange(rows.size), threads)))
        return errors

    def _text(self, leans: bool) -> str:
        out, variables = SharingBuilder(), self.problem.variables
        count, sides = len(variables), len(self.problem.approximations) * leans
        fields = [Vector(f"%field{index}", "i64") for index in range(2 * (count + sides))]
        inputs = []
        for node, first, step in zip(variables, fields, fields[count:], strict=False):
            size = max(node.bits, 2)  # A single bit is given as a number too.
            offset = out.resize(Vector("%offset", "i32"), size)
            if count > 1:
                offset = out.binary("mul", offset, out.resize(step, size))
            inputs.append(Traced(out, out.binary("add", out.resize(first, size), offset)))
        ends = [Traced(out, field).view(np.float64) for field in fields[2 * count :]]
        error = self._error(Compiler(out), inputs, ends[:sides], ends[sides:])
        return row_maxima_text(out, len(fields), vector_of(error, "double"))
