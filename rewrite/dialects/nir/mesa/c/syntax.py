"""C as clang has typed it: every implicit conversion is a `cast`."""

from __future__ import annotations

from typing import Any, NamedTuple


class Unreadable(Exception):
    """The C does something that has no model here. The message says what."""


class Field(NamedTuple):
    name: str
    type: Type
    offset: int
    bits: int  # fewer than its type's in a bit-field


class Type(NamedTuple):
    """Sizes and offsets are in bits."""

    kind: str  # int, bool, float, pointer, array, struct, union, void, or other
    bits: int = 0
    signed: bool = False
    stride: int = 0  # the size of what a pointer points to, or of an array's element
    element: Type | None = None  # of an array
    fields: tuple[Field, ...] = ()

    @property
    def is_aggregate(self) -> bool:
        return self.kind in ("array", "struct", "union")

    def field(self, name: str) -> Field | None:
        return next((each for each in self.fields if each.name == name), None)


VOID, BOOL = Type("void"), Type("bool", 8)
INT, LONG = Type("int", 32, signed=True), Type("int", 64, signed=True)


class Syntax(NamedTuple):
    """An expression or a statement. `machine.py` has a method for each kind."""

    kind: str
    type: Type = VOID
    parts: tuple[Syntax, ...] = ()
    detail: Any = None


NOTHING = Syntax("block")


class Function(NamedTuple):
    name: str
    params: tuple[Syntax, ...]  # each a `variable`
    result: Type
    body: Syntax
    digest: str  # of it and all that it uses
