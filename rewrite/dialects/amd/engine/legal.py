"""Finds an encoding for a node that the target's hardware has, if there is one.

Each source can be supplied in several ways: an inline constant, a literal, the register that a
copy read, or the copy itself. The first combination that some format takes is used.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from rewrite.dialects.amd.encoding import SHORT_FORMATS, Encoding, encodings
from rewrite.dialects.amd.engine.lift import is_field
from rewrite.dialects.amd.engine.model import Node, Source, Temp
from rewrite.dialects.amd.engine.operands import OMODS, Modifiers, inline_text, operand_text, staged
from rewrite.dialects.amd.engine.sources import FIELDS, modified, seen_through
from rewrite.dialects.amd.generations import GENERATIONS

_PLAIN = Modifiers()


class Operand(NamedTuple):
    """One way to supply a source."""

    core: str
    modifiers: Modifiers = _PLAIN
    temp: Temp | None = None
    literal: int | None = None

    @property
    def is_vgpr(self) -> bool:
        return self.temp is not None and not self.temp.is_scalar

    @property
    def has_sign(self) -> bool:
        return bool(self.modifiers.neg or self.modifiers.abs)


class Encoded(NamedTuple):
    text: str  # from the opcode on
    reads: tuple[Temp, ...]


@dataclass(frozen=True)
class Legaliser:
    gfx: int
    exec: Temp

    def encode(self, node: Node, result: Temp, region: int) -> Encoded | None:
        encoding = node.encoding
        if self.gfx not in encoding.generations or not self._fits_result(node, result):
            return None
        choices = [
            [
                operand
                for form in reversed(seen_through(source, region))
                for operand in self._operands(encoding, index, form, result)
            ]
            for index, source in enumerate(node.sources)
        ]
        for operands in product(*choices):
            if encoding.is_scalar:
                name = encoding.op.attributes["wave32"] if result.kind == "s1" else encoding.op.name
                return _spell(name, operands, [])
            if encoding.format == "pseudo":
                return self._pseudo(node, operands)
            if self._fits_bus(encoding, operands) and (found := self._vector(node, operands)):
                return found
        return None

    def _fits_result(self, node: Node, result: Temp) -> bool:
        op = node.encoding.op
        if node.clamp and "clamp" not in op.attributes:
            return False
        if node.omod != 1.0 and "omod" not in op.attributes:
            return False
        if node.destination and node.encoding.format_in(self.gfx) not in ("vop1", "vop2"):
            return False
        if op.result.bits == 1:
            return node.encoding.is_scalar or result.kind == self.exec.kind
        if node.encoding.is_scalar:  # Scalar arithmetic is only matched.
            return False
        return not result.is_scalar and result.bits == op.result.bits

    def _operands(
        self, encoding: Encoding, index: int, source: Source, result: Temp
    ) -> Iterator[Operand]:
        temp = source.temp
        if source.bits == 1:
            kind = result.kind if encoding.is_scalar else self.exec.kind
            if temp and temp.kind == kind:
                yield Operand(str(temp), temp=temp)
            elif temp is None and encoding.is_scalar:
                yield Operand(str(-source.value))
        elif temp is None:
            yield from _constants(encoding, index, source)
        elif (modifiers := staged(source)) and _takes(encoding, index, temp, modifiers):
            if encoding.mixed and source.bits == 16:
                modifiers = modifiers._replace(half=modifiers.half or "lo")
            elif modifiers.half == "lo":
                modifiers = modifiers._replace(half="")
            yield Operand(f"{source.hint}{temp}", modifiers, temp)

    @staticmethod
    def _pseudo(node: Node, operands: Sequence[Operand]) -> Encoded | None:
        name = node.encoding.op.name
        if name == "p_create_vector":
            halves = [source.temp for source in node.sources if not source.modifiers]
            if len(halves) < 2 or not all(temp and temp.bits == 16 for temp in halves):
                return None
            return _spell(name, [Operand(str(temp), temp=temp) for temp in halves], [])
        value, index, width, *signed = node.sources
        if value.modifiers or not is_field(index, width) or any(s.temp for s in signed):
            return None
        if value.temp is None or (index.value + 1) * width.value > value.temp.bits:
            return None
        return _spell(name, [Operand(str(value.temp), temp=value.temp), *operands[1:]], [])

    def _fits_bus(self, encoding: Encoding, operands: Sequence[Operand]) -> bool:
        literals = {operand.literal for operand in operands} - {None}
        scalars = {operand.temp for operand in operands if operand.temp and not operand.is_vgpr}
        load = len(literals) + len(scalars)
        return len(literals) <= 1 and load <= encoding.scalar_limit(self.gfx)

    def _vector(self, node: Node, operands: Sequence[Operand]) -> Encoded | None:
        encoding, gfx = node.encoding, self.gfx
        words = [text for text, factor in OMODS.items() if factor == node.omod]
        words += ["clamp"] * node.clamp
        picks_high = any(operand.modifiers.half == "hi" for operand in operands)
        if (
            node.destination
            or any(operand.modifiers.field for operand in operands)
            or (picks_high and not encoding.mixed and gfx < encoding.opsel_since)
        ):
            return self._sdwa(node, operands, words)
        needs_vop3 = bool(words) or any(
            operand.has_sign or (operand.modifiers.half and not operand.is_vgpr)
            for operand in operands
        )
        if not needs_vop3 and (short := self._short(encoding, operands)):
            return short
        if not GENERATIONS[gfx].vop3_literal and any(
            operand.literal is not None for operand in operands
        ):
            return None
        return _spell(encoding.name(gfx), operands, words)

    def _short(self, encoding: Encoding, operands: Sequence[Operand]) -> Encoded | None:
        """The 32-bit formats, whose second operand is a VGPR."""
        if encoding.format_in(self.gfx) in SHORT_FORMATS:
            if len(operands) == 1 or operands[1].is_vgpr:
                return _spell(encoding.op.name, operands, [])
            if operands[0].is_vgpr and encoding.swapped:
                a, b, *rest = operands
                return _spell(encodings()[encoding.swapped].op.name, [b, a, *rest], [])
        elif "addk" in encoding.op.attributes:
            has_half = any(operand.modifiers.half for operand in operands)
            if has_half and not GENERATIONS[self.gfx].short_halves:
                return None
            a, b, c = operands
            for first, second in (a, b), (b, a):
                for form, vgpr, literal in ("addk", second, c), ("mulk", c, second):
                    name = encoding.literal_form(form, self.gfx)
                    if name and vgpr.is_vgpr and literal.literal is not None:
                        return _spell(name, [first, vgpr, literal], [])
        return None

    def _sdwa(self, node: Node, operands: Sequence[Operand], words: list[str]) -> Encoded | None:
        encoding = node.encoding
        op = encoding.op
        if not GENERATIONS[self.gfx].sdwa or encoding.format_in(self.gfx) not in SHORT_FORMATS:
            return None
        # SDWA would pin a lane mask or a carry to VCC.
        if encoding.second or op.result.bits == 64 or any(s.bits in (1, 64) for s in op.sources):
            return None
        if any(operand.literal is not None for operand in operands):
            return None
        if op.result.bits == 32:
            words = [*words, f"dst_sel:{node.destination.removeprefix('into_') or 'dword'}"]
        elif op.result.bits == 16:
            words = [*words, "dst_sel:uword0", "dst_preserve"]
        fields = [f"src{index}_sel:{_field(operand)}" for index, operand in enumerate(operands)]
        bare = [each._replace(modifiers=each.modifiers._replace(half="")) for each in operands]
        return _spell(op.name, bare, words + fields)


def _field(operand: Operand) -> str:
    if operand.modifiers.field:
        return operand.modifiers.field
    if operand.modifiers.half:
        return "uword1"
    return {8: "ubyte0", 16: "uword0"}.get(operand.temp.bits if operand.temp else 32, "dword")


def _takes(encoding: Encoding, index: int, temp: Temp, modifiers: Modifiers) -> bool:
    """Whether some format of the opcode has these modifiers on this operand."""
    if modifiers.field and (modifiers.half == "hi" or sum(FIELDS[modifiers.field]) > temp.bits):
        return False
    if temp.bits < 32 and (modifiers.half == "hi" or modifiers.swizzle not in ("", "pk_xx")):
        return False
    if encoding.packed:
        if modifiers._replace(swizzle="", packed_negation="") != _PLAIN:
            return False
        reads_garbage = temp.bits < 32 and not modifiers.swizzle
        return not reads_garbage and (encoding.signs[index] or not modifiers.packed_negation)
    if modifiers.swizzle or modifiers.packed_negation:
        return False
    return encoding.signs[index] or not (modifiers.neg or modifiers.abs)


def _constants(encoding: Encoding, index: int, source: Source) -> Iterator[Operand]:
    value, bits = source.value, source.bits
    is_float = encoding.op.sources[index].base == "float"
    half = Modifiers(half="lo") if encoding.mixed and bits == 16 else _PLAIN
    if encoding.packed:
        low = value & 0xFFFF
        if low == value >> 16 and (text := inline_text(low, 16, encoding.packed == "float")):
            yield Operand(text, Modifiers(swizzle="pk_xx"))
    else:
        floats = bits > 16 or (is_float and not encoding.mixed)
        if text := inline_text(value, bits, floats):
            yield Operand(text, half)
            return
        if encoding.signs[index] and (
            text := inline_text(modified(source, ["neg"]).value, bits, floats)
        ):
            yield Operand(text, half._replace(neg="neg"))
    if bits < 64 or (not is_float and value < 1 << 31):
        yield Operand(f"{value:#x}", half, literal=value)


def _spell(name: str, operands: Sequence[Operand], words: Sequence[str]) -> Encoded:
    texts = ", ".join(operand_text(operand.core, operand.modifiers) for operand in operands)
    reads = tuple(operand.temp for operand in operands if operand.temp)
    return Encoded(" ".join([name, texts, *words]), reads)
