"""Writes LLVM IR as text, in which every value is a vector of `LANES` lanes."""

from __future__ import annotations

import struct
from typing import NamedTuple

LANES = 16
FLOAT_BITS = {"float": 32, "double": 64}


class Vector(NamedTuple):
    name: str
    element: str  # i1 to i128, float or double

    @property
    def type(self) -> str:
        return vector_type(self.element)

    @property
    def bits(self) -> int:
        return FLOAT_BITS.get(self.element) or int(self.element[1:])

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


# A number stands for a constant of the other operand's type.
Operand = Vector | int | float


def vector_type(element: str) -> str:
    return f"<{LANES} x {element}>"


def mangled(element: str) -> str:
    return f"v{LANES}f{FLOAT_BITS[element]}" if element in FLOAT_BITS else f"v{LANES}{element}"


def constant(value: Operand, element: str) -> Vector:
    if isinstance(value, Vector):
        return value
    if element in FLOAT_BITS:  # LLVM spells every float as the bits of a double.
        text = "0x" + struct.pack(">d", value).hex().upper()
    else:
        text = str(int(value) % (1 << int(element[1:])))
    return Vector(f"splat ({element} {text})", element)


class Builder:
    """Straight-line code, and the declarations that it needs."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}

    def emit(self, element: str, text: str) -> Vector:
        result = Vector(f"%v{len(self.lines)}", element)
        self.lines.append(f"{result.name} = {text}")
        return result

    def binary(self, op: str, a: Vector, b: Operand) -> Vector:
        return self.emit(a.element, f"{op} {a}, {constant(b, a.element).name}")

    def compare(self, condition: str, a: Vector, b: Operand) -> Vector:
        op = "fcmp" if a.element in FLOAT_BITS else "icmp"
        return self.emit("i1", f"{op} {condition} {a}, {constant(b, a.element).name}")

    def select(self, condition: Vector, a: Operand, b: Operand) -> Vector:
        element = next(arm.element for arm in (a, b) if isinstance(arm, Vector))
        arms = f"{constant(a, element)}, {constant(b, element)}"
        return self.emit(element, f"select {condition}, {arms}")

    def cast(self, op: str, a: Vector, element: str) -> Vector:
        if a.element == element:
            return a
        return self.emit(element, f"{op} {a} to {vector_type(element)}")

    def resize(self, a: Vector, bits: int, signed: bool = False) -> Vector:
        return self.cast("trunc" if bits < a.bits else "sext" if signed else "zext", a, f"i{bits}")

    def as_integer(self, a: Vector) -> Vector:
        return self.cast("bitcast", a, f"i{a.bits}")

    def intrinsic(self, name: str, *args: Vector, flag: bool = False) -> Vector:
        """`flag` adds the `i1 false` that says a zero operand is allowed."""
        first = args[0]
        function = f"{first.type} @llvm.{name}.{mangled(first.element)}"
        types = [arg.type for arg in args] + ["i1"] * flag
        self.declarations[f"declare {function}({', '.join(types)})"] = None
        listed = ", ".join([*map(str, args)] + ["i1 false"] * flag)
        return self.emit(first.element, f"call {function}({listed})")
