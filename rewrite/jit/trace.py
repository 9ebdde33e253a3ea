"""Stand-ins for numpy arrays, on which array code writes LLVM IR instead of computing.

They have doubles, 64-bit integers or booleans, and each operation gives what numpy's does.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rewrite.jit.builder import FLOAT_BITS, Builder, Vector, constant

_ON_DOUBLES = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_ON_INTEGERS = {
    **{"add": "add", "subtract": "sub", "left_shift": "shl", "right_shift": "ashr"},
    **{"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"},
}
_COMPARES = {
    **{"less": "olt", "less_equal": "ole", "greater": "ogt", "greater_equal": "oge"},
    **{"equal": "oeq", "not_equal": "une"},
}
_INTRINSICS = {
    **{name: name for name in ("sqrt", "floor", "ceil", "trunc", "copysign")},
    **{"absolute": "fabs", "rint": "roundeven"},
}
_EXTREMES = ("minimum", "maximum", "fmin", "fmax")
_NEVER_ROUND = {*_COMPARES, *_EXTREMES, *_INTRINSICS, "negative"} - {"sqrt"}


class SharingBuilder(Builder):
    """An instruction that is written twice is emitted once, and a widening can be undone."""

    def __init__(self) -> None:
        super().__init__()
        self._emitted: dict[str, Vector] = {}
        self._narrow: dict[Vector, Vector] = {}  # the 32-bit float that a double is equal to

    def emit(self, element: str, text: str) -> Vector:
        if text not in self._emitted:
            self._emitted[text] = super().emit(element, text)
        return self._emitted[text]

    def cast(self, op: str, a: Vector, element: str) -> Vector:
        if op == "fptrunc" and element == "float" and a in self._narrow:
            return self._narrow[a]
        result = super().cast(op, a, element)
        if op == "fpext" and result != a:
            self._narrow[result] = a
        return result

    def narrowed(self, args: list[Vector]) -> list[Vector]:
        """As 32-bit floats if they all are such, since twice as many then fit in a register."""
        found = [self._narrow.get(arg) or _narrow_constant(arg) for arg in args]
        return [*filter(None, found)] if all(found) else args

    def widened(self, a: Vector) -> Vector:
        return self.cast("fpext", a, "double") if a.element == "float" else a


def _narrow_constant(a: Vector) -> Vector | None:
    if not a.name.startswith("splat (double"):
        return None
    (value,) = struct.unpack(">d", bytes.fromhex(a.name[-17:-1]))
    with np.errstate(over="ignore"):
        return constant(value, "float") if float(np.float32(value)) == value else None


class Traced(NDArrayOperatorsMixin):
    def __init__(self, out: Builder, vector: Vector) -> None:
        assert isinstance(out, SharingBuilder)
        self.out, self.vector = out, vector

    def __bool__(self) -> bool:
        raise TypeError("traced code cannot branch on a value")

    def view(self, dtype: type) -> Traced:
        element = {"int64": "i64", "float64": "double"}[dtype.__name__]
        return Traced(self.out, self.out.cast("bitcast", self.vector, element))

    def __array_function__(self, function: Any, _: Any, args: Sequence[Any], __: Any) -> Any:
        if function is not np.where:
            return NotImplemented
        condition, a, b = args
        if not isinstance(condition, Traced):
            return a if condition else b
        out, arms = self.out, vectors([a, b])
        if arms[0] == arms[1]:
            return a
        return Traced(out, out.widened(out.select(condition.vector, *out.narrowed(arms))))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **_: Any) -> Any:
        name = ufunc.__name__
        if self.vector.element == "i1" and name in ("bitwise_and", "bitwise_or"):
            for arg in args:
                if not isinstance(arg, Traced):
                    return self if bool(arg) == (name == "bitwise_and") else np.bool_(arg)
        out, operands = self.out, vectors(args)
        if name in _NEVER_ROUND:
            operands = out.narrowed(operands)
        return Traced(out, out.widened(self._emit(name, operands)))

    def _emit(self, name: str, args: list[Vector]) -> Vector:
        out, a, b = self.out, args[0], args[-1]
        if a.element not in FLOAT_BITS:
            return (
                out.binary("xor", a, -1)
                if name == "invert"
                else out.binary(_ON_INTEGERS[name], a, b)
            )
        if name in _COMPARES:
            return out.compare(_COMPARES[name], a, b)
        if name in _INTRINSICS:
            return out.intrinsic(_INTRINSICS[name], *args)
        if name == "negative":
            return out.emit(a.element, f"fneg {a}")
        if name in _EXTREMES:
            if a == b:
                return a
            a, b = (b, a) if b.name.startswith("splat") else (a, b)
            # The select gives b if either is NaN, so only one NaN needs a test.
            compared = out.compare("olt" if "min" in name else "ogt", a, b)
            chosen, tested = out.select(compared, a, b), b if name[0] == "f" else a
            return out.select(out.compare("uno", tested, tested), a, chosen)
        return out.binary(_ON_DOUBLES[name], a, b)


def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """With one rounding or two, whichever is faster."""
    traced = next((each for each in (a, b, c) if isinstance(each, Traced)), None)
    if traced is None:
        return a * b + c
    return Traced(traced.out, traced.out.intrinsic("fmuladd", *vectors([a, b, c])))


def vectors(values: Sequence[Any]) -> list[Vector]:
    """Numbers become constants of the type that the traced values among them have."""
    known = [value.vector.element for value in values if isinstance(value, Traced)]
    element = known[0] if known else "i1" if np.asarray(values[0]).dtype == bool else "double"
    return [vector_of(value, element) for value in values]


def vector_of(value: Any, element: str) -> Vector:
    return (
        value.vector if isinstance(value, Traced) else constant(np.asarray(value).item(), element)
    )
