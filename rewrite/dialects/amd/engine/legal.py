"""Finds an encoding for a node that the target's hardware has, if there is one.

Each source can be supplied in several ways: an inline constant, a literal, the register that a
copy read, or the copy itself. The first combination that some format takes is used.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from rewrite.dialects.amd import dpp
from rewrite.dialects.amd.encoding import SHORT_FORMATS, Encoding, encodings
from rewrite.dialects.amd.engine.lift import is_field, result_kinds
from rewrite.dialects.amd.engine.model import Node, Site, Source, Temp
from rewrite.dialects.amd.engine.operands import OMODS, Modifiers, inline_text, operand_text, staged
from rewrite.dialects.amd.engine.sources import FIELDS, modified, seen_through
from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.lang.terms import Op

_PLAIN = Modifiers()
_LOW = Modifiers(half="lo")
_SIGNED = Modifiers(packed_negation="neg_lo")


class Operand(NamedTuple):
    """One way to supply a source."""

    core: str
    modifiers: Modifiers = _PLAIN
    temp: Temp | None = None
    literal: int | None = None
    control: int = 0  # of DPP

    @property
    def is_vgpr(self) -> bool:
        return self.temp is not None and not self.temp.is_scalar

    @property
    def has_sign(self) -> bool:
        return bool(self.modifiers.neg or self.modifiers.abs)


class Encoded(NamedTuple):
    text: str  # from the opcode on
    reads: tuple[Temp, ...]

    @property
    def name(self) -> str:
        return self.text.partition(" ")[0]


@dataclass(frozen=True)
class Legaliser:
    gfx: int
    exec: Temp
    declared: frozenset[Op] = frozenset()  # the opcodes of rule files

    def is_declared(self, name: str) -> bool:
        return any(op.name == name for op in self.declared)

    def _unless_taken(self, encoding: Encoding, form: Encoded | None) -> Encoded | None:
        """A built-in opcode has no form whose name a rule file has taken.

        A signed dot product is told apart by its neg bits.
        """
        by_name = encoding.op.is_builtin and not encoding.signed(self.gfx)
        return None if form and by_name and self.is_declared(form.name) else form

    def is_legal(self, node: Node, result: Temp, site: Site) -> bool:
        if node.encoding.is_address:
            return self.address(node, site) is not None
        return self.encode(node, result, site) is not None

    def address(self, node: Node, site: Site) -> dict[str, Source] | None:
        """By the names of its operands: each register or 0, and the offset."""
        parts = {}
        needs_register = node.encoding.format in ("ds", "scratch")
        for role, source in zip(node.encoding.op.params, node.sources, strict=True):
            forms = seen_through(source, site)[::-1]
            if needs_register and source.temp and role != "offset":
                forms = [form for form in forms if form.temp]
            found = next((f for f in forms if self._fits_address(node.encoding, role, f)), None)
            if found is None:
                return None
            parts[role] = found
        registers = sum(part.temp is not None for part in parts.values())
        return parts if registers == 1 or not needs_register else None

    def _fits_address(self, encoding: Encoding, role: str, source: Source) -> bool:
        if source.temp is None:
            return source.value < (encoding.offset_limit(self.gfx) if role == "offset" else 1)
        return not source.modifiers and source.temp.kind == {"vector": "v1", "scalar": "s1"}.get(
            role
        )

    def encode(self, node: Node, result: Temp, site: Site) -> Encoded | None:
        encoding = node.encoding
        if self.gfx not in encoding.generations or not self._fits_result(node, result):
            return None
        choices = [
            [
                operand
                for form in reversed(seen_through(source, site))
                for operand in self._operands(encoding, index, form, result)
            ]
            for index, source in enumerate(node.sources)
        ]
        for operands in product(*choices):
            if encoding.format == "pseudo":
                return self._pseudo(node, operands)
            if len({operand.literal for operand in operands} - {None}) > 1:
                continue
            if encoding.is_scalar:
                return self._unless_taken(encoding, _scalar(encoding, operands, result))
            if self._fits_bus(encoding, operands) and (
                found := self._unless_taken(encoding, self._vector(node, operands))
            ):
                return found
        return None

    def _fits_result(self, node: Node, result: Temp) -> bool:
        op = node.encoding.op
        if node.clamp and not node.encoding.has_clamp:
            return False
        if node.omod != 1.0 and "omod" not in op.attributes:
            return False
        if node.destination and node.encoding.format_in(self.gfx) not in ("vop1", "vop2"):
            return False
        if op.result.bits == 1 and not node.encoding.is_scalar:
            return result.kind == self.exec.kind
        return result.kind in result_kinds(node.encoding)

    def _operands(
        self, encoding: Encoding, index: int, source: Source, result: Temp
    ) -> Iterator[Operand]:
        temp = source.temp
        if source.bits == 1:
            kind = (
                "s1" if encoding.has_scc else result.kind if encoding.on_masks else self.exec.kind
            )
            if temp and temp.kind == kind and source.is_scc == encoding.has_scc:
                yield Operand(f"{temp}{':scc' * source.is_scc}", temp=temp)
            elif temp is None and encoding.on_masks:
                yield Operand(str(-source.value))
        elif temp is None and index == 2 and "tied" in encoding.op.attributes:
            if encoding.literal_form("addk", self.gfx):
                yield Operand(f"{source.value:#x}", literal=source.value)
        elif temp is None:
            yield from () if encoding.holds_pair(index) else _constants(encoding, index, source)
        elif (modifiers := staged(source)) and _takes(encoding, index, temp, modifiers):
            if encoding.mixed and source.bits == 16:
                modifiers = modifiers._replace(half=modifiers.half or "lo")
            elif modifiers.half == "lo":
                modifiers = modifiers._replace(half="")
            hint = source.hint if source.is_24bit else ""  # ACO would take it for the field's.
            yield Operand(f"{hint}{temp}", modifiers, temp, control=source.value)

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
        # One literal that is read at 32 and at 64 bits counts twice.
        pairs = zip(operands, encoding.op.sources, strict=True)
        literals = {source.bits == 64 for each, source in pairs if each.literal is not None}
        scalars = {operand.temp for operand in operands if operand.temp and not operand.is_vgpr}
        return len(literals) + len(scalars) <= encoding.scalar_limit(self.gfx)

    def _vector(self, node: Node, operands: Sequence[Operand]) -> Encoded | None:
        encoding, gfx = node.encoding, self.gfx
        words = [text for text, factor in OMODS.items() if factor == node.omod]
        words += ["clamp"] * node.clamp
        if any(operand.modifiers.dpp for operand in operands):
            return self._dpp(node, operands, words)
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
        if not needs_vop3 and (
            short := self._unless_taken(encoding, self._short(encoding, operands))
        ):
            return short
        if not GENERATIONS[gfx].vop3_literal and any(
            operand.literal is not None for operand in operands
        ):
            return None
        signed = encoding.signed(gfx)
        marked = [each._replace(modifiers=_SIGNED) for each in operands[:signed]]
        return _spell(encoding.name(gfx), [*marked, *operands[signed:]], words)

    def _short(self, encoding: Encoding, operands: Sequence[Operand]) -> Encoded | None:
        """The 32-bit formats, whose second operand is a VGPR."""
        if encoding.format_in(self.gfx) in SHORT_FORMATS:
            if len(operands) == 1 or operands[1].is_vgpr:
                return _spell(encoding.op.name, operands, [])
            if operands[0].is_vgpr and encoding.swapped:
                a, b, *rest = operands
                return _spell(encoding.swapped, [b, a, *rest], [])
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

    def _dpp(self, node: Node, operands: Sequence[Operand], words: list[str]) -> Encoded | None:
        encoding, hardware = node.encoding, GENERATIONS[self.gfx]
        if not operands[0].modifiers.dpp:
            swapped = encodings(self.declared).get(encoding.swapped)
            if swapped is None:
                return None
            encoding, operands = swapped, [operands[1], operands[0], *operands[2:]]
        first, *others = operands
        if not (first.modifiers.dpp and encoding.has_dpp(self.gfx)) or node.destination:
            return None
        if not dpp.exists(first.control, self.gfx) or any(each.modifiers.dpp for each in others):
            return None
        for each in operands:
            picks_high = each.modifiers.half == "hi" and not encoding.mixed
            if each.literal is not None or each.modifiers.field or picks_high:
                return None
        if others and not others[0].is_vgpr and not hardware.dpp_scalar_src1:
            return None
        needs_vop3 = words or (first.control & dpp.DPP8 and any(each.has_sign for each in operands))
        if needs_vop3 and not hardware.dpp_vop3:
            return None
        return _spell(encoding.name(self.gfx), operands, [*words, *dpp.words(first.control)])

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


def _scalar(encoding: Encoding, operands: Sequence[Operand], result: Temp) -> Encoded:
    attributes, name = encoding.op.attributes, encoding.op.name
    if encoding.on_masks and result.kind == "s1":
        name = attributes["wave32"]
    elif "tied" in attributes and operands[2].temp is None:
        name = attributes["addk"]
    return _spell(name, operands, [])


def _field(operand: Operand) -> str:
    if operand.modifiers.field:
        return operand.modifiers.field
    if operand.modifiers.half:
        return "uword1"
    return {8: "ubyte0", 16: "uword0"}.get(operand.temp.bits if operand.temp else 32, "dword")


def _takes(encoding: Encoding, index: int, temp: Temp, modifiers: Modifiers) -> bool:
    """Whether some format of the opcode has these modifiers on this operand."""
    if encoding.in_sgprs:
        allowed = Modifiers(half="lo", abs="abs", neg="neg") if encoding.signs[index] else _LOW
        return temp.is_scalar and {*modifiers} <= {*allowed}
    if modifiers.field and (modifiers.half == "hi" or sum(FIELDS[modifiers.field]) > temp.bits):
        return False
    if modifiers.field.startswith("s") and encoding.signs[index]:  # A float has no `sext`.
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
    half = _LOW if encoding.mixed and bits == 16 else _PLAIN
    if encoding.packed:
        low = value & 0xFFFF
        if low == value >> 16 and (text := inline_text(low, 16, encoding.packed == "float")):
            yield Operand(text, Modifiers(swizzle="pk_xx"))
    elif bits != 16 or "uniform" not in encoding.op.attributes:  # That takes no inline constant.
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
