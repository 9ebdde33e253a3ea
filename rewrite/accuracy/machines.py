"""One primitive, as the evaluator computes it: on numpy arrays, or as LLVM IR.

Floats come and go as doubles, single bits as booleans, and other bits in the machine's own form.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from rewrite.accuracy.ranges import Doubles
from rewrite.core import vector, vector_float
from rewrite.core.graph import Node
from rewrite.core.primitives import ON_FLOATS
from rewrite.jit import floats, integers
from rewrite.jit.builder import Builder, constant
from rewrite.jit.trace import Traced, vector_of


class Machine(Protocol):
    def integer(self, value: int, bits: int) -> Any: ...

    def run(self, node: Node, args: Sequence[Any]) -> Any: ...


def rounded(machine: Machine, x: Doubles, bits: int, direction: str) -> Doubles:
    if bits == 64:
        return x
    double = Node("input", 64, True, (), "")
    return machine.run(Node("ieee_convert", bits, True, (double,), direction), [x])


class Arrays:
    def integer(self, value: int, bits: int) -> Any:
        return vector.array([value], bits)

    def run(self, node: Node, args: Sequence[Any]) -> Any:
        arrays = [np.atleast_1d(value) for value in args]
        for index, arg in enumerate(node.args):
            if arg.is_float:
                arrays[index] = vector_float.nearest(arrays[index], arg.bits)
            elif arg.bits == 1:
                arrays[index] = arrays[index].astype(np.uint64)
        result = vector.primitive(node, arrays)
        if node.is_float:
            return vector_float.doubles(result, node.bits)
        return result != 0 if node.bits == 1 else result


class Compiler:
    def __init__(self, out: Builder) -> None:
        self.out = out

    def integer(self, value: int, bits: int) -> Any:
        return Traced(self.out, constant(value, f"i{bits}"))

    def run(self, node: Node, args: Sequence[Any]) -> Any:
        # LLVM drops a narrowing that undoes a widening, so 32-bit steps stay in 32 bits.
        out = self.out
        vectors = [
            out.cast("fptrunc", vector_of(value, "double"), floats.ELEMENTS[arg.bits])
            if arg.is_float
            else vector_of(value, f"i{arg.bits}")
            for arg, value in zip(node.args, args, strict=True)
        ]
        if node.op not in ON_FLOATS:
            return Traced(out, integers.primitive(out, node.op, node.bits, vectors))
        size, direction = node.args[0].bits, str(node.detail or "rne")
        result = floats.primitive(out, node.op, node.bits, size, vectors, direction)
        return Traced(out, out.cast("fpext", result, "double") if node.is_float else result)
