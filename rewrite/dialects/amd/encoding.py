"""How AMD hardware encodes the VOP3 layer's opcodes, read from their attributes.

The legaliser of `apply` and the generated C++ both work from this. `docs/vop3.md` describes the
attributes. A generation is ten times its number.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from rewrite.core.table import builtins, find, named
from rewrite.dialects.amd.declared import check_declared
from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.lang.terms import Op

OMOD = next(each for each in named("v_add_f32").modifiers if each.name == "omod")
NEVER = 255
SHORT_FORMATS = frozenset({"vop1", "vop2", "vopc"})
SCALAR_FORMATS = frozenset({"sop1", "sop2", "sopc"})


class Addressing(NamedTuple):
    """The memory instructions whose address an opcode of `defs/memory.rw` gives."""

    opcodes: str  # a regular expression
    operands: dict[str, int]  # where they have its registers
    offset_bits: str | int  # a field of `Generation`, or the same for all


ADDRESSING = {
    "buffer_address": Addressing(
        r"buffer_(load|store|atomic)_\w+", {"vector": 1, "scalar": 2}, "buffer_offset_bits"
    ),
    "smem_address": Addressing(r"s_(buffer_)?load_dword(x\d+)?", {}, "smem_offset_bits"),
    "lds_address": Addressing(r"ds_(read|write)_[biu]\d+(_d16)?", {"vector": 0}, 16),
    "scratch_address": Addressing(
        r"scratch_(load|store)_\w+", {"vector": 0, "scalar": 1}, "scratch_offset_bits"
    ),
}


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
    signed_operands: int

    def name(self, gfx: int) -> str:
        if self.signed(gfx):
            return self.op.attributes["iu"]
        return self.op.name + "_e64" * (gfx in self.e64)

    def signed(self, gfx: int) -> int:
        """How many operands of a dot product, from the first, have a neg bit to say "signed"."""
        return self.signed_operands if self.signed_operands and GENERATIONS[gfx].iu_dots else 0

    def holds_pair(self, index: int) -> bool:
        """Whether the operand is two halves, in an opcode that is not packed.

        It must be a plain register, since the sources differ on its constants and swizzles.
        """
        return index < 2 and self.op.is_builtin and "pairs" in self.op.attributes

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

    @property
    def is_address(self) -> bool:
        return "address" in self.op.attributes

    @property
    def has_clamp(self) -> bool:
        return "clamp" in self.op.attributes and "unclamped" not in self.op.attributes

    @property
    def in_sgprs(self) -> bool:
        """It reads no VGPR, and its result is an SGPR."""
        return self.is_scalar or "uniform" in self.op.attributes

    @property
    def on_masks(self) -> bool:
        """It is scalar logic on lane masks."""
        return "wave32" in self.op.attributes

    @property
    def has_scc(self) -> bool:
        """Its operands and results of one bit are SCC, and not lane masks."""
        return self.is_scalar and not self.on_masks

    def offset_limit(self, gfx: int) -> int:
        """For an address: the first offset that does not fit."""
        bits = ADDRESSING[self.op.name].offset_bits
        return 1 << (bits if isinstance(bits, int) else int(getattr(GENERATIONS[gfx], bits)))

    def has_dpp(self, gfx: int) -> bool:
        sizes = {self.op.result.bits, *(source.bits for source in self.op.sources)}
        if self.in_sgprs or "no_dpp" in self.op.attributes or 64 in sizes:
            return False
        if GENERATIONS[gfx].dpp_vop3:
            return self.format in (*SHORT_FORMATS, "vop3") or self.mixed
        # A lane mask or a carry would be pinned to VCC.
        return self.format_in(gfx) in SHORT_FORMATS and 1 not in sizes and not self.second

    @property
    def flushes_result(self) -> bool:
        op = self.op
        return op.result.base == "float" and op.is_builtin and "unflushed" not in op.attributes

    def flushes(self, index: int) -> bool:
        """Whether the operand is read as a float that the mode flushes."""
        is_float = self.packed == "float" or self.op.sources[index].base == "float"
        return is_float and self.op.is_builtin and "unflushed" not in self.op.attributes


@cache
def encodings(declared: frozenset[Op] = frozenset()) -> dict[str, Encoding]:
    """Every opcode that is an instruction, by name. A rule file's hide the built-in ones."""
    ops = {
        op.name: op for op in (*builtins().ops.values(), *sorted(declared, key=lambda o: o.name))
    }
    return {name: found for name, op in ops.items() if (found := encoding(op))}


def declared_among(ops: Iterable[Op]) -> frozenset[Op]:
    return frozenset(op for op in ops if not op.is_builtin)


@cache
def encoding(op: Op) -> Encoding | None:
    """None for a modifier, a second result, or a rule file's opcode without a `format`."""
    if "format" not in op.attributes:
        return None
    if not op.is_builtin:
        check_declared(op)
    return _encoding(op)


@cache
def second_result(first: Encoding) -> Encoding | None:
    """The same instruction as a rule sees it through its carry or SCC."""
    op = find(f"{first.op.name}.{first.second}") if first.op.is_builtin else None
    return replace(first, op=op) if op else None


def instruction_of(op: Op) -> Encoding | None:
    """The instruction that gives an opcode's value, as its first result or as its second."""
    return encoding(named(op.instruction) if op.is_builtin else op)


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
            attributes["format"] not in SCALAR_FORMATS
            and not (op.is_builtin and "pairs" in attributes)
            and ("float" in (source.base, packed) or ("signs" in attributes and index < 2))
            for index, source in enumerate(op.sources)
        ),
        packed=packed,
        mixed="mixed" in attributes,
        signed_operands=number("signed", 0) if op.is_builtin else 0,
    )


def output_modifiers(clamp: bool, omod: float) -> frozenset[str]:
    """An instruction's two fields, as the flags that definitions read."""
    return frozenset(["clamp"] * clamp + [f"omod={omod}"] * (omod != 1.0))
