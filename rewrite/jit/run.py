"""Compiles kernels for this CPU, and calls them."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from rewrite.core import vector
from rewrite.core.graph import Node, ordered
from rewrite.core.primitives import APPROXIMATE, TRANSCENDENTAL
from rewrite.core.vector_float import Array
from rewrite.errors import error
from rewrite.jit import kernels
from rewrite.jit.builder import LANES
from rewrite.jit.kernels import can_compile

MAX_INPUT_BITS = 32
_LLVM_NEEDED = 19  # for `splat` constants
# A search comes back to Python about this often, to see the clock and Ctrl-C.
_SLICE_SECONDS = 0.02


class OutOfTime(Exception):
    """Not every input can be tried in the time allowed."""


@cache
def available() -> bool:
    try:
        from llvmlite import binding
    except (ImportError, OSError):
        return False
    return bool(binding.llvm_version_info[0] >= _LLVM_NEEDED)


def can_run(nodes: Sequence[Node]) -> bool:
    return can_compile(nodes) and available()


class Kernel:
    """One function of a module, as machine code that lives as long as this object."""

    def __init__(self, text: str, name: str, result: Any, *parameters: Any) -> None:
        if not available():
            raise error("running on the CPU needs llvmlite", hint="install the `llvm` extra")
        from llvmlite import binding

        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_default_triple().create_target_machine(
            cpu=binding.get_host_cpu_name(),
            features=binding.get_host_cpu_features().flatten(),
            jit=True,
        )
        # The code is already vectors in one block, so only the code generator optimises it.
        module = binding.parse_assembly(text)
        module.verify()
        self._engine = binding.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        address = self._engine.get_function_address(name)
        self._function = ctypes.CFUNCTYPE(result, *parameters)(address)

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)


class Stage:
    """`kernels.ir_text`, compiled."""

    def __init__(self, roots: Sequence[Node], inputs: Sequence[Node]) -> None:
        self._roots, self._inputs = roots, inputs
        text = kernels.ir_text(roots, inputs)
        self._kernel = Kernel(text, "evaluate", None, ctypes.c_void_p, ctypes.c_int64)

    def run(self, values: Mapping[Node, Array], count: int) -> dict[Node, Array]:
        """Each input has `count` values, which is a multiple of `LANES`."""
        results = {root: np.empty(count, np.uint64) for root in self._roots}
        columns = [*(values[node] for node in self._inputs), *map(results.__getitem__, self._roots)]
        if count:
            self._kernel((ctypes.c_void_p * len(columns))(*(c.ctypes.data for c in columns)), count)
        return results


class Program:
    """Nodes compiled once, to run on many arrays. It agrees with `core.vector` bit for bit.

    Maths libraries differ in the last place, so transcendental nodes go to the evaluator, and
    the compiled code is cut into stages around them.
    """

    def __init__(self, roots: Sequence[Node]) -> None:
        self._roots = roots
        self._inputs = kernels.inputs_of(roots)
        known = list(self._inputs)
        self._stages: list[tuple[Stage, Node | None]] = []
        for node in [*(n for n in ordered(roots) if n.op in TRANSCENDENTAL), None]:
            self._stages.append((Stage(node.args if node else roots, tuple(known)), node))
            known += [node] if node else []

    def __call__(self, inputs: Mapping[str, Array]) -> list[Array]:
        """The bits of each root. A NaN is the quiet NaN. An input of length 1 is repeated."""
        given = [np.asarray(inputs[str(node.detail)], np.uint64) for node in self._inputs]
        (count,) = np.broadcast_shapes((1,), *(array.shape for array in given))
        spare = -count % LANES
        values: dict[Node, Array] = {}
        for node, array in zip(self._inputs, given, strict=True):
            array = np.broadcast_to(array, count)
            values[node] = np.pad(array, (0, spare)) if spare else np.ascontiguousarray(array)
        for stage, transcendental in self._stages:
            results = stage.run(values, count + spare)
            if transcendental:
                vector.run_ordered([transcendental], {}, results)
                values[transcendental] = results[transcendental]
        return [results[root][:count] for root in self._roots]


def find_input(
    goal: Node, seconds: float, tick: Callable[[], None] = lambda: None
) -> dict[str, int] | None:
    """Tries every input, and returns the first that makes a 1-bit node true, or None.

    None is a proof, so the node may not hold primitives that hardware only approximates.
    `OutOfTime` comes as soon as the pace shows that `seconds` of CPU time will not do.
    """
    inputs = kernels.inputs_of([goal])
    width = sum(node.bits for node in inputs)
    if goal.bits != 1 or width > MAX_INPUT_BITS:
        raise ValueError(f"the goal must have one bit, and at most {MAX_INPUT_BITS} of input")
    if any(node.op in APPROXIMATE for node in ordered([goal])):
        raise ValueError("the goal holds an approximate primitive")
    deadline = time.process_time() + seconds
    search = Kernel(kernels.search_text(goal, inputs), "search", *[ctypes.c_int64] * 3)
    start, total, step = 0, 1 << width, 1 << 12
    began = time.process_time()
    while start < total:
        before = time.process_time()
        end = min(start + step, total)
        if (found := search(start, end)) >= 0:
            return _fields(found, inputs)
        tick()
        start, now = end, time.process_time()
        if now - before < _SLICE_SECONDS:
            step *= 2
        # The first inputs are denormals, which may be slow, so allow for a much better pace.
        hopeless = now - began > seconds / 10 and (now - began) * total / start > 4 * seconds
        if start < total and (now > deadline or hopeless):
            raise OutOfTime
    return None


def _fields(number: int, inputs: Sequence[Node]) -> dict[str, int]:
    values = {}
    for node in inputs:
        number, values[str(node.detail)] = divmod(number, 1 << node.bits)
    return values
