"""The address of a memory instruction, read from its text and written back into it.

The rest of the instruction is not modelled. It reads the address as it would a register.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from rewrite.dialects.amd.encoding import ADDRESSING, Encoding, encodings
from rewrite.dialects.amd.engine.model import Node, Source, Temp
from rewrite.dialects.amd.engine.sources import constant
from rewrite.dialects.amd.engine.syntax import INSTRUCTION

_OPERAND = r"(?:[sv]\d+b?: undef|[^\s,]+)"
_OPERANDS = re.compile(rf"\s+({_OPERAND}(?:,\s+{_OPERAND})*)(.*)")
_NUMBER = re.compile(r"0x[0-9a-f]{1,8}|\d{1,9}")
_KINDS = {"vector": "v1", "scalar": "s1"}
# With any of these, the address is not the plain sum.
_NOT_PLAIN = {"idxen", "addr64", "swizzled", "lds", "gds", "offset1"}


class _Text(NamedTuple):
    encoding: Encoding
    head: str  # up to the end of the opcode
    operands: list[str]
    words: list[str]


def _parse(line: str) -> _Text | None:
    found = INSTRUCTION.match(line)
    rest = found and _OPERANDS.fullmatch(found["rest"])
    if not found or not rest:
        return None
    for name, addressing in ADDRESSING.items():
        if re.fullmatch(addressing.opcodes, found["opcode"]):
            operands = re.split(r",\s+", rest[1])
            return _Text(encodings()[name], line[: found.end("opcode")], operands, rest[2].split())
    return None


def lift(line: str, temps: Mapping[int, Temp]) -> Node | None:
    text = _parse(line)
    if text is None or any(word.partition(":")[0] in _NOT_PLAIN for word in text.words):
        return None
    encoding, _, operands, words = text
    addressing = ADDRESSING[encoding.op.name]
    if encoding.format == "smem":  # A constant, a register, or both in that order.
        offsets = ["0", *operands[1:]] if operands[-1].startswith("%") else [*operands[1:], "0"]
        if len(operands) not in (2, 3) or (len(operands) == 3 and not _NUMBER.match(operands[1])):
            return None
        parts = dict(zip(("offset", "scalar"), offsets[-2:], strict=True))
    elif len(operands) > max(addressing.operands.values()):
        parts = {role: operands[index] for role, index in addressing.operands.items()}
        fields = dict(word.partition(":")[::2] for word in words)
        parts["offset"] = fields.get(_offset_field(encoding), "0")
        if encoding.format == "mubuf" and ("offen" in words) == parts["vector"].endswith("undef"):
            return None
    else:
        return None
    sources = [_source(parts[role], role, temps) for role in encoding.op.params]
    known = tuple(source for source in sources if source)
    return Node(encoding, known) if len(known) == len(sources) else None


def _source(text: str, role: str, temps: Mapping[int, Temp]) -> Source | None:
    if text.endswith("undef"):
        return constant(0, 32)
    if _NUMBER.fullmatch(text):
        return constant(int(text, 16 if "x" in text else 10), 32)
    temp = temps.get(int(text[1:])) if re.fullmatch(r"%\d{1,9}", text) else None
    return Source(temp, 32) if temp and temp.kind == _KINDS.get(role) else None


def readdressed(line: str, parts: Mapping[str, Source]) -> str:
    """The line with another address, whose parts the legaliser has accepted."""
    text = _parse(line)
    assert text
    encoding, head, operands, words = text
    offset = parts["offset"].value
    if encoding.format == "smem":
        scalar = parts["scalar"].temp
        number = [str(offset) if offset <= 64 else hex(offset)] * (bool(offset) or not scalar)
        operands[1:] = [*number, *[str(scalar)] * bool(scalar)]
    else:
        for role, index in ADDRESSING[encoding.op.name].operands.items():
            is_zero = encoding.format == "mubuf" and role == "scalar"
            operands[index] = str(
                parts[role].temp or ("0" if is_zero else f"{_KINDS[role]}: undef")
            )
        field = _offset_field(encoding)
        words = [word for word in words if word.partition(":")[0] not in (field, "offen")]
        words[:0] = ["offen"] * (encoding.format == "mubuf" and bool(parts["vector"].temp))
        words[:0] = [f"{field}:{offset}"] * bool(offset)
    padded = (f" {each}" if each.endswith("undef") else each for each in operands)
    return " ".join([head, ", ".join(padded), *words])


def _offset_field(encoding: Encoding) -> str:
    return "offset0" if encoding.format == "ds" else "offset"
