"""What is particular to an IR, as data. `docs/layers.md` says how a file declares it."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from rewrite.errors import Span


class Modifier(NamedTuple):
    """An output modifier: a field of an instruction, which the opcode's definition reads.

    Where it is set, it is one of the instruction's flags: `clamp`, or with a value `omod=2.0`.
    """

    name: str
    values: tuple[str, ...] = ()  # The first means "not set". Without any, it is on or off.

    @property
    def flags(self) -> tuple[str, ...]:
        """One for each way to set it."""
        return tuple(f"{self.name}={value}" for value in self.values[1:]) or (self.name,)

    @property
    def keep(self) -> str:
        """The flag with which a new root takes the matched root's setting."""
        return f"keep_{self.name}"

    @property
    def bits(self) -> int:
        return 8 if self.values else 1

    def code(self, flags: Collection[str]) -> int:
        """What a definition reads: the number of the value, or 0 if it is not set."""
        return next((code for code, flag in enumerate(self.flags, 1) if flag in flags), 0)


class Enumeration(NamedTuple):
    """The type of an operand such as a condition code. A value is its index, as a constant."""

    name: str
    values: tuple[str, ...]


ENUMERATION_BITS = 8


class Layer(NamedTuple):
    name: str
    sizes: frozenset[int]  # of its integers
    span: Span
    # Its opcodes share the built-in names, and its engines hand on float licences as NIR does.
    # On a user's layer, a new instruction has the flags that the rule writes on it and no others.
    is_builtin: bool = False
    has_poison: bool = False
    has_undef: bool = False  # A value may differ at each read. Only matchers need to know.
    has_modes: bool = False  # If not, floats are always in the `ieee` mode.
    has_signalling_nans: bool = False  # Its arithmetic may give one.
    shared_mode: frozenset[int] = frozenset()  # the float sizes that are always in the same mode
    lowers: str = ""  # Opcodes of that layer stand for those of this one that name them.

    def key(self, name: str) -> str:
        """How a scope knows a name that is declared on this layer."""
        return name if self.is_builtin else f"{self.name}.{name}"
