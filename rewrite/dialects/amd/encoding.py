"""How AMD hardware encodes the VOP3 layer's opcodes, read from their attributes.

The legaliser of `apply` and the generated C++ both work from this. `docs/vop3.md` describes the
attributes. A generation is ten times its number.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from rewrite.core.table import builtins, named
from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.lang.terms import Op

OMOD = next(each for each in named("v_add_f32").modifiers if each.name == "omod")
NEVER = 255
SHORT_FORMATS = frozenset({"vop1", "vop2", "vopc"})
SCALAR_FORMATS = frozenset({"sop1", "sop2"})


@dataclass(frozen=True, eq=False)
class Encoding:
    op: Op
    format: str
    generations: range
    e64: range  # where ACO calls it NAME_e64, and it has only the VOP3 format
    opsel_since: int
    swapped: str  # the opcode that reads the first two operands the other way round, or ""
    second: str  # the second definition: "carry", "scc" or ""
    signs: tuple[bool, ...]  # which operands take neg, and abs unless the opcode is packed
    packed: str  # "float", "int" or ""
    mixed: bool

    def name(self, gfx: int) -> str:
        return self.op.name + "_e64" * (gfx in self.e64)

    def format_in(self, gfx: int) -> str:
        return "vop3" if gfx in self.e64 else self.format

    def scalar_limit(self, gfx: int) -> int:
        """How many SGPRs and literals the constant bus carries."""
        return 1 if "one_scalar" in self.op.attributes else GENERATIONS[gfx].constant_bus

    def literal_form(self, form: str, gfx: int) -> str:
        """The VOP2 opcode with a literal addend (`addk`) or factor (`mulk`), or ""."""
        attributes = self.op.attributes
        return attributes.get(form, "") if gfx >= int(attributes.get("k_since", 0)) else ""

    @property
    def is_scalar(self) -> bool:
        return self.format in SCALAR_FORMATS

    def flushes(self, index: int) -> bool:
        """Whether the operand is read as a float that the mode flushes."""
        is_float = self.packed == "float" or self.op.sources[index].base == "float"
        return is_float and "unflushed" not in self.op.attributes


@cache
def encodings() -> dict[str, Encoding]:
    """Every opcode that is an instruction, by its own name."""
    return {op.name: _encoding(op) for op in builtins().ops.values() if "format" in op.attributes}


def encoding(op: Op) -> Encoding | None:
    """None for a modifier, or for an opcode that a rule file declared."""
    found = encodings().get(op.name)
    return found if found and found.op is op else None


def _encoding(op: Op) -> Encoding:
    attributes = op.attributes

    def number(name: str, default: int) -> int:
        return int(attributes.get(name, 0)) or default

    packed = attributes.get("packed", "")
    e64_until = number("e64_until", 0)
    return Encoding(
        op=op,
        format=attributes["format"],
        generations=range(number("since", min(GENERATIONS)), number("until", NEVER)),
        e64=range(e64_until) if e64_until else range(number("e64", NEVER), NEVER),
        opsel_since=number("opsel", NEVER),
        swapped=op.name if op.commutative else attributes.get("swap", ""),
        second=next((name for name in ("carry", "scc") if name in attributes), ""),
        signs=tuple(
            source.base == "float" or packed == "float" or ("signs" in attributes and index < 2)
            for index, source in enumerate(op.sources)
        ),
        packed=packed,
        mixed="mixed" in attributes,
    )


def output_modifiers(clamp: bool, omod: float) -> frozenset[str]:
    """An instruction's two fields, as the flags that definitions read."""
    return frozenset(["clamp"] * clamp + [f"omod={omod}"] * (omod != 1.0))
