"""From an instruction's text to what it computes. Whatever is not fully understood stays text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from rewrite.core.licences import PRESERVE
from rewrite.dialects.amd import dpp
from rewrite.dialects.amd.encoding import Encoding, encodings
from rewrite.dialects.amd.engine.model import Copy, Node, Source, Temp, flag_words, result_of
from rewrite.dialects.amd.engine.operands import (
    NEG_LO,
    OMODS,
    Modifiers,
    read_flags,
    read_operand,
)
from rewrite.dialects.amd.engine.sources import FIELDS, constant, in_lane, modified, whole
from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.dialects.amd.limits import inline_floats
from rewrite.lang.terms import Op

# p_as_uniform promises that all active lanes hold the same value.
_PRESERVE = flag_words(PRESERVE)
_WHOLE_COPIES = ("p_parallelcopy", "p_as_uniform")
_SELECTION = re.compile(r"(dst|src0|src1)_sel:(\w+)")


class _NotModelled(Exception):
    pass


@cache
def spellings(declared: frozenset[Op]) -> dict[str, tuple[Encoding, tuple[int, ...]]]:
    """For each of ACO's names, the opcode and where each of its operands is printed.

    A name that a rule file declares is no form of a built-in opcode, unless neg bits say so.
    """
    table = {}
    for name, encoding in encodings(declared).items():
        attributes = encoding.op.attributes
        same = [name, attributes.get("addk"), f"{name}_e64" if encoding.e64 else None]
        for spelling in filter(None, () if encoding.is_address else same):
            table[spelling] = encoding, tuple(range(len(encoding.op.sources)))
        if "mulk" in attributes:
            table[attributes["mulk"]] = encoding, (0, 2, 1)
    for op in declared:
        table.pop(op.name, None)
        if own := encodings(declared).get(op.name):
            table[op.name] = own, tuple(range(len(op.sources)))
    for encoding in encodings(declared).values():
        if encoding.signed_operands:  # Its neg bits choose among several, as in `Lifter._signed`.
            table.setdefault(encoding.op.attributes["iu"], (encoding, (0, 1, 2)))
    return table


@cache
def _mask_opcodes(declared: frozenset[Op]) -> dict[str, Encoding]:
    """By the names that they have in a wave of 32, where those also stand for numbers."""
    known = encodings(declared).values()
    return {each.op.attributes["wave32"]: each for each in known if each.on_masks}


def is_field(index: Source, width: Source) -> bool:
    """Whether `p_extract` and `p_insert` can have these operands."""
    known = index.temp is None and width.temp is None
    return known and width.value in (8, 16) and index.value * width.value < 32


@dataclass
class Lifter:
    temps: Mapping[int, Temp]
    exec: Temp
    implied: frozenset[str] = frozenset()  # flags that the lines do not show
    is_before_26: bool = False
    declared: frozenset[Op] = frozenset()

    def copy(self, opcode: str, definitions: tuple[Temp, ...], rest: str) -> Copy | None:
        if opcode not in (*_WHOLE_COPIES, "p_split_vector", "p_extract_vector"):
            return None
        if any(op.name == opcode for op in self.declared):
            return None
        first, *others = (text.strip() for text in rest.split(","))
        bits = definitions[0].bits
        if bits not in (8, 16, 32, 64) or any(temp.bits != bits for temp in definitions):
            return None
        try:
            if opcode in _WHOLE_COPIES:
                source = self._plain(first, bits)
                return Copy(source) if len(definitions) == 1 and not others else None
            vector = self.temps.get(int(first[1:])) if re.fullmatch(r"%\d{1,9}", first) else None
            if vector is None or vector.bits not in (16, 32):
                return None
            source = self._plain(first, vector.bits)
        except _NotModelled:
            return None
        index = int(others[0]) if others and others[0] in ("0", "1", "2", "3") else 0
        fits = (index + len(definitions)) * bits <= source.bits and others in ([], [str(index)])
        return Copy(source, index) if fits else None

    def _plain(self, text: str, bits: int) -> Source:
        source = self._source(text, bits, bits, "", packed=False)
        if source.modifiers or source.temp is self.exec:
            raise _NotModelled
        if source.temp and source.temp.bits != bits:
            raise _NotModelled
        return source

    def node(
        self, opcode: str, definitions: tuple[Temp, ...], flags: str, rest: str
    ) -> Node | None:
        known = read_flags(flags)
        if opcode not in spellings(self.declared) or known is None:
            return None
        try:
            node = self._node(opcode, definitions, rest)
        except _NotModelled:
            return None
        return node._replace(flags=self._meant(known, node.encoding.op) | self.implied)

    def _meant(self, flags: frozenset[str], op: Op) -> frozenset[str]:
        """Flags before Mesa 26: `precise` preserves all, and preserving forbids `inexact`.

        Only those releases put `precise` on a comparison, so that needs no `--mesa`.
        """
        is_test = op.is_float and op.result.base == "bool"
        if "no-contract" in flags and (self.is_before_26 or is_test):
            flags |= _PRESERVE
        return flags | {"no-reassoc"} if self.is_before_26 and flags & _PRESERVE else flags

    def _node(self, opcode: str, definitions: tuple[Temp, ...], rest: str) -> Node:
        encoding, order = spellings(self.declared)[opcode]
        *texts, last = re.split(r",\s+", rest.strip())
        last, *words = last.split() or [""]
        texts.append(last)
        on_masks = encoding.op.is_builtin and _mask_opcodes(self.declared).get(opcode)
        if on_masks and any(map(self._is_mask_of_32, texts)):
            encoding = on_masks
        if signed := self._signed(opcode, texts):
            encoding, texts = signed
        else:
            _require(not encoding.signed_operands or opcode == encoding.op.name)
        op, result = encoding.op, definitions[0]
        _require(len(texts) == len(order) and len(definitions) == 1 + bool(encoding.second))
        _require(result.kind in result_kinds(encoding))

        control = dpp.read(words)
        if control is not None:
            words = words[: -len(dpp.words(control))]
        fields = {found[1]: found[2] for word in words if (found := _SELECTION.fullmatch(word))}
        omod = next((OMODS[word] for word in words if word in OMODS), 1.0)
        clamp = "clamp" in words
        known = len(fields) + (omod != 1.0) + clamp + ("dst_preserve" in words)
        _require(known == len(words))
        _require(encoding.has_clamp or not clamp)
        _require("omod" in op.attributes or omod == 1.0)

        sources = tuple(
            self._operand(encoding, index, texts[place], fields.get(f"src{index}", "dword"))
            for index, place in enumerate(order)
        )
        if control is not None:
            first = sources[0]
            moved = in_lane(Source(first.temp, 32), control)
            if moved is None or not any(map(encoding.has_dpp, GENERATIONS)):
                raise _NotModelled
            sources = (modified(moved, first.modifiers), *sources[1:])
        if encoding.format == "pseudo":
            _require(not any(source.modifiers for source in sources))
            _require(op.name == "p_create_vector" or is_field(sources[1], sources[2]))
            _require(op.name != "p_create_vector" or self._are_halves(sources))
            _require(op.name != "p_extract" or sources[3].temp is None)
        destination = _destination(fields.get("dst", "dword"), result)
        return Node(encoding, sources, clamp=clamp, omod=omod, destination=destination)

    def _signed(self, opcode: str, texts: list[str]) -> tuple[Encoding, list[str]] | None:
        """The dot product that the neg bits of an `iu` form choose, and its plain operands."""
        if not texts[0].endswith(NEG_LO):
            return None
        plain = [text.removesuffix(NEG_LO) for text in texts]
        marks = [text != bare for text, bare in zip(texts, plain, strict=True)]
        for each in encodings(self.declared).values():
            count = each.signed_operands
            is_form = count and each.op.attributes["iu"] == opcode
            if is_form and marks == [index < count for index in range(3)]:
                return each, plain
        return None

    def _is_mask_of_32(self, text: str) -> bool:
        if self.exec.kind != "s1" or not re.fullmatch(r"%\d{1,9}", text):
            return text == "%0:exec_lo"
        return result_of(Source(self.temps.get(int(text[1:])), 1)) is not None

    @staticmethod
    def _are_halves(sources: tuple[Source, ...]) -> bool:
        # The text does not give a constant's size.
        return all(source.temp and source.temp.bits == 16 for source in sources)

    def _operand(self, encoding: Encoding, index: int, text: str, field: str) -> Source:
        wanted = encoding.op.sources[index]
        bits = wanted.bits
        if encoding.mixed:
            bits = 16 if "hi(" in text or "lo(" in text else 32
        # Inline floats have 32 bits, even in a 16-bit integer opcode.
        is_half = encoding.packed == "float" or (bits == 16 and wanted.base == "float")
        _require(field == "dword" or field in FIELDS)
        _require(bits != 64 or wanted.base != "float" or "0x" not in text)
        is_scc = bits == 1 and encoding.has_scc
        source = self._source(
            text.removesuffix(":scc") if is_scc else text,
            bits,
            16 if is_half else max(bits, 32),
            "" if field == "dword" else field,
            bool(encoding.packed),
        )
        _require(source.temp is not self.exec or (bits == 1 and not is_scc))
        _require(source.temp or not encoding.holds_pair(index))
        _require(encoding.signs[index] or not {"neg", "abs"} & set(source.modifiers))
        return source._replace(is_scc=True) if is_scc and source.temp else source

    def _source(self, text: str, bits: int, float_bits: int, field: str, packed: bool) -> Source:
        found = read_operand(text, packed)
        if found is None:
            raise _NotModelled
        core, hint, modifiers = found
        _require(bits == 16 or not modifiers.half)
        _require(bits in (16, 32) or not field)
        _require(packed or not (modifiers.swizzle or modifiers.packed_negation))
        _require(bits > 8 or modifiers == Modifiers())
        if field and bits == 16:
            modifiers = modifiers._replace(half="lo")
        size = 32 if modifiers.half else bits
        if core.startswith("%"):
            temp = self._temp(core, bits)
            # For an operand narrower than a register, only its size says which part is read.
            if temp.bits == 16 and modifiers.half == "lo" and field in ("", "uword0", "sword0"):
                modifiers, field, size = modifiers._replace(half=""), "", 16
            # With a modifier, ACO's mark is about the value after it.
            is_whole = temp.bits == bits == 32 and not field and modifiers == Modifiers()
            base = whole(temp, size, hint * is_whole)
        else:
            base = constant(_constant_value(core, size, float_bits), size)
        return modified(base, filter(None, modifiers._replace(field=field)))

    def _temp(self, core: str, bits: int) -> Temp:
        if core == str(self.exec):
            return self.exec
        number, _, register = core[1:].partition(":")
        temp = self.temps.get(int(number))
        if temp is None or temp.kind.startswith("l"):
            raise _NotModelled
        if bits == 1:
            _require(temp.kind in ("s1", "s2") and register in ("", "vcc", "vcc_lo"))
        else:
            _require(not register and temp.bits in ((64,) if bits == 64 else (8, 16, 32)))
        return temp


def result_kinds(encoding: Encoding) -> tuple[str, ...]:
    """The register classes that its first result can have."""
    bits = encoding.op.result.bits
    if bits == 1:
        return ("s1",) if encoding.has_scc else ("s1", "s2")
    if encoding.in_sgprs:
        return ("s2" if bits == 64 else "s1",)
    return ({16: "v2b", 32: "v1", 64: "v2"}[bits],)


def _constant_value(core: str, bits: int, float_bits: int) -> int:
    if core.startswith("0x"):
        # The text does not say whether a literal is extended to 64 bits with its sign.
        _require(bits > 1 and (bits < 64 or int(core, 16) < 1 << 31))
        return int(core, 16)
    if core.lstrip("-").isdigit():
        _require(bits > 1 or core in ("0", "-1"))
        _require(core != "-0")  # Mesa 22.3 prints neg(0) so.
        return int(core)
    _require(bits >= 16 and core in inline_floats(float_bits))
    return inline_floats(float_bits)[core]


def _destination(field: str, result: Temp) -> str:
    if field == "dword" or (result.bits == 16 and field == "uword0"):
        return ""
    _require(result.kind == "v1" and field in FIELDS and field.startswith("u"))
    return f"into_{field}"


def _require(condition: object) -> None:
    if not condition:
        raise _NotModelled
