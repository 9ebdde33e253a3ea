"""What a generated C++ or Rust matcher may ask of its host.

Besides the types of `match.code`, a signature has `values` and `indices`, which are lists; the
generated `Op`, `Flag`, `Mode`, `Type`, `Flags` and `Immediate`; and `type_name` of an enumeration.
"""

from __future__ import annotations

from typing import NamedTuple

from rewrite.lang.layers import Enumeration


class Method(NamedTuple):
    name: str
    parameters: tuple[tuple[str, str], ...]  # names and types
    result: str
    doc: str
    builds: bool = False  # It may change the host.


def type_name(enumeration: Enumeration) -> str:
    """It has the values too, since two layers may each have an enumeration of one name."""
    return f"{enumeration.name}({', '.join(enumeration.values)})"


def _method(signature: str, doc: str, builds: bool = False) -> tuple[str, Method]:
    name, *parameters, result = signature.split()
    pairs = (each.partition(":") for each in parameters)
    return name, Method(name, tuple((n, type_) for n, _, type_ in pairs), result, doc, builds)


# Those whose names do not come from the rules.
FIXED = dict(
    [
        _method("opcode value:value Op", "What gives the value."),
        _method(
            "operand value:value index:index value",
            "An operand of the value's instruction. Enumerated operands are not counted.",
        ),
        _method("bits value:value index", "The size of one lane, or 0 for any other type."),
        _method("same a:value b:value bool", "Whether both are one value."),
        _method("constant value:value word", "The bits in each lane of a constant, zero-extended."),
        _method("lane_count value:value index", "How many lanes of a constant are read."),
        _method("lane value:value index:index word", "The bits of one, zero-extended."),
        _method("flag value:value flag:Flag bool", "Whether the instruction has the flag."),
        _method("used_once value:value bool", "Whether the value has exactly one use."),
        _method("is_defined value:value bool", "True only if the value is known not to be undef."),
        _method("mode mode:Mode bits:index bool", "Whether floats of this size are in the mode."),
        _method("generation index", "Ten times the hardware's generation, or 0 if not known."),
        _method("width value:value index", "How many lanes the value's definition has."),
        _method("whole value:value value", "The value's definition, with its lanes in order."),
        _method(
            "reads value:value lanes:indices bool",
            "Whether the value is exactly these lanes of its definition.",
        ),
        _method("swizzle value:value lanes:indices value", "These lanes of the value."),
        _method(
            "literal root:value of:Type bits:word value",
            "A new constant with these bits in each lane.",
            builds=True,
        ),
        _method(
            "with_lane constant:value index:index bits:word value",
            "A new constant, with one lane changed.",
            builds=True,
        ),
        _method(
            "build root:value op:Op of:Type flags:Flags operands:values value",
            "A new instruction, which is not yet part of the program.",
            builds=True,
        ),
        _method(
            "build_swizzle root:value value:value lanes:indices value",
            "These lanes of an old or a new value.",
            builds=True,
        ),
        _method(
            "result value:value op:Op of:Type value",
            "Another result of the new instruction that gives the value.",
            builds=True,
        ),
        _method(
            "replace root:value with:value matched:values bool",
            "Puts a value in the root's place, or declines: then the program must be as it was.",
            builds=True,
        ),
    ]
)
