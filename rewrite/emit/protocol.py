"""How a generated Python matcher reaches an IR. Every generated module holds a copy."""

from collections.abc import Sequence
from typing import Any, Protocol

Value = Any


class Backend(Protocol):
    """What a matcher asks of an IR. It calls only the methods that its rules need.

    A value is an operand as an instruction reads it: a definition, the lanes picked from it, and
    any input modifiers. The matcher never looks inside one. The root is the value of the
    instruction being visited, with all its lanes.
    """

    def opcode(self, value: Value) -> str | None:
        """The opcode that gives the value, "const" for a constant, or None for anything else.

        Conversions have no size in their name: "u2u", not "u2u16". An input modifier counts as an
        opcode with one operand, outermost first: "neg", then "abs", then "hi".
        """

    def operand(self, value: Value, index: int) -> Value:
        """An operand of the value's instruction.

        If the opcode reads it lane by lane, give the lanes that feed the lanes of `value`.
        An enumerated operand is a constant of 8 bits: the index of its value.
        """

    def bits(self, value: Value) -> int:
        """The size of one lane."""

    def constant(self, value: Value) -> Sequence[int]:
        """The bits of each lane of a constant, unsigned, with any modifiers applied."""

    def same(self, a: Value, b: Value) -> bool:
        """Whether both read the same lanes of one definition, with the same modifiers."""

    def flag(self, value: Value, name: str) -> bool:
        """Whether the instruction has a flag or a modifier of its layer: "nsw", or "scale=x2".

        On the built-in layers these are nsz, nnan, ninf, contract, inexact, nuw, nsw and clamp.
        """

    def omod(self, value: Value) -> float:
        """The instruction's output multiplier: 1.0 if it has none."""

    def is_defined(self, value: Value) -> bool:
        """On a layer with `undef`: True only if the value is known not to be undef."""

    def used_once(self, value: Value) -> bool:
        """Whether the instruction's result has exactly one use."""

    def fact(self, name: str, *values: Value) -> bool:
        """Whether a `fact` is known to hold in every lane, or a `use`. False is always safe."""

    def immediate(self, bits: int, lanes: Sequence[int]) -> Value:
        """A constant that is not in the program, to pass to `fact`: the 256 of `f(a, 256)`."""

    def mode(self, name: str, bits: int) -> bool:
        """Whether floats of this size are flushed ("ftz") or rounded toward zero ("rtz")."""

    def option(self, name: str) -> bool:
        """Whether an `option` is set."""

    def gfx(self) -> int:
        """Ten times the AMD generation, or 0 if it is not known."""

    # Rules with swizzles, or with opcodes such as fdot3, need the next three. `lanes` is also
    # asked before `immediate`.

    def lanes(self, value: Value) -> tuple[int, ...]:
        """Which lanes of its definition the value reads."""

    def whole(self, value: Value) -> Value:
        """The value's definition, with all its lanes in order."""

    def swizzle(self, value: Value, indices: tuple[int, ...]) -> Value:
        """Lane i is lane `indices[i]` of `value`, which may come from `build` or `literal`."""

    # A replacement is described from the inside out, and then offered.

    def literal(self, bits: int, pattern: int) -> Value:
        """Describe a constant with these bits in every lane."""

    def vector(self, bits: int, lanes: Sequence[int]) -> Value:
        """Describe a constant whose lanes differ, which a term over constants was folded to.

        Without this method, such a term is built as it is written, or else the rule does not fire.
        """

    def build(
        self,
        opcode: str,
        bits: int,
        *operands: Value,
        lanes: int = 0,
        flags: tuple[str, ...] = (),
        omod: float = 1.0,
    ) -> Value:
        """Describe a new instruction or input modifier. The program must not change yet.

        `lanes` is 0 for as many as the root has. On your own layer, `flags` are all the flags and
        modifiers that it gets. On a built-in one they may be exact, preserve_sz, preserve_inf,
        preserve_nan, nuw, nsw and clamp; and keep_clamp and keep_omod, which copy the root's
        setting of that modifier.
        """

    def result(self, value: Value, opcode: str, bits: int) -> Value:
        """Another result, such as "addc.carry", of the instruction that `build` gave `value`."""

    def replace(self, root: Value, new: Value, matched: tuple[Value, ...]) -> bool:
        """Put `new` in the root's place, or change nothing and return False to decline.

        On a built-in layer, a new instruction may have a float licence only if every float
        instruction in `matched` has it, and its `flags` do not forbid it. They do wherever
        inheriting it could change the result. After False, matching goes on with the next operand
        order or rule.
        """
