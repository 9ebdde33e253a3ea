"""Stand-ins for numpy arrays, on which array code writes LLVM IR instead of computing.

They have doubles, 64-bit integers or booleans, and each operation gives what numpy's does.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rewrite.jit.builder import Builder, Vector, constant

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


class SharingBuilder(Builder):
    """An instruction that is written twice is emitted once."""

    def __init__(self) -> None:
        super().__init__()
        self._emitted: dict[str, Vector] = {}

    def emit(self, element: str, text: str) -> Vector:
        if text not in self._emitted:
            self._emitted[text] = super().emit(element, text)
        return self._emitted[text]


class Traced(NDArrayOperatorsMixin):
    def __init__(self, out: Builder, vector: Vector) -> None:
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
        arms = vectors([a, b])
        return (
            a if arms[0] == arms[1] else Traced(self.out, self.out.select(condition.vector, *arms))
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **_: Any) -> Any:
        name = ufunc.__name__
        if self.vector.element == "i1" and name in ("bitwise_and", "bitwise_or"):
            for arg in args:
                if not isinstance(arg, Traced):
                    return self if bool(arg) == (name == "bitwise_and") else np.bool_(arg)
        return Traced(self.out, self._emit(name, vectors(args)))

    def _emit(self, name: str, args: list[Vector]) -> Vector:
        out, a, b = self.out, args[0], args[-1]
        if a.element != "double":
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
            return out.emit("double", f"fneg {a}")
        if name in ("minimum", "maximum", "fmin", "fmax"):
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
