"""How `aco_print_program` spells constants, flags and operands."""

from __future__ import annotations

import re
from typing import NamedTuple

from rewrite.dialects.amd.engine.model import Copy, Source, Temp
from rewrite.dialects.amd.engine.sources import FIELDS, HALVES, PACKED_NEGATIONS, SWIZZLES
from rewrite.dialects.amd.limits import INLINE_INTEGERS, inline_floats
from rewrite.lang.literals import as_signed

OMODS = {"*2": 2.0, "*4": 4.0, "*0.5": 0.5}


def inline_text(value: int, bits: int, floats: bool) -> str | None:
    """The inline constant with these bits, if there is one."""
    if (signed := as_signed(value, bits)) in INLINE_INTEGERS:
        return str(signed)
    known = inline_floats(bits).items() if floats and bits >= 16 else ()
    return next((text for text, pattern in known if pattern == value), None)


_FLAGS = re.compile(
    r"(?:\((?:precise|no-contract|no-reassoc|(?:Sz)?(?:Inf)?(?:NaN)?Preserve|nuw|noCSE|kill)\))*"
)
PRESERVE_FLAGS = {"sz": "Sz", "inf": "Inf", "nan": "NaN"}


def read_flags(text: str) -> frozenset[str] | None:
    """None if one is not known: it might forbid anything."""
    if not _FLAGS.fullmatch(text):
        return None
    flags = set(re.findall(r"no-contract|no-reassoc|Sz|Inf|NaN|nuw|noCSE", text))
    return frozenset(flags | {"no-contract", "no-reassoc"} if "(precise)" in text else flags)


def definition_text(temp: Temp, flags: frozenset[str] = frozenset()) -> str:
    strict = [name for name in ("no-contract", "no-reassoc") if name in flags]
    preserved = "".join(name for name in ("Sz", "Inf", "NaN") if name in flags)
    parts = [
        *(["precise"] if len(strict) == 2 else strict),
        *([f"{preserved}Preserve"] if preserved else []),
        *(name for name in ("nuw", "noCSE") if name in flags),
    ]
    return f" {temp.kind}: {''.join(f'({part})' for part in parts)}{temp}"


class Modifiers(NamedTuple):
    """A chain of modifiers in the order in which hardware applies them."""

    dpp: str = ""
    field: str = ""
    half: str = ""
    swizzle: str = ""
    packed_negation: str = ""
    abs: str = ""
    neg: str = ""


_STAGES = (("dpp",), FIELDS, HALVES, SWIZZLES, PACKED_NEGATIONS, ("abs",), ("neg",))
NEG_LO = "*[-1,1]"
_NEGATION_SUFFIXES = {"neg_lo": NEG_LO, "neg_hi": "*[1,-1]"}


def staged(source: Source) -> Modifiers | None:
    """None if the source's modifiers are in no order that hardware has."""
    left = list(source.modifiers)
    found = [left.pop(0) if left and left[0] in stage else "" for stage in _STAGES]
    return None if left else Modifiers(*found)


def operand_text(core: str, modifiers: Modifiers) -> str:
    """A register or constant with everything but DPP and SDWA, which follow the operands."""
    text = f"{modifiers.half}({core})" if modifiers.half else core
    if modifiers.abs:
        text = f"|{text}|"
    if modifiers.swizzle:
        text += "." + modifiers.swizzle.removeprefix("pk_")
    if modifiers.neg or modifiers.packed_negation == "pk_neg":
        text = f"-{text}" if "%" in core else f"neg({text})"
    return text + _NEGATION_SUFFIXES.get(modifiers.packed_negation, "")


_OPERAND = re.compile(
    r"(?P<neg>neg\(|-(?=[%|(hl]))?(?P<abs>\|)?(?:(?P<half>hi|lo)\()?"
    r"(?P<hint>(?:\(is\d\dbit\))*)"
    r"(?P<core>%\d{1,9}(?::\w+)?|1/\(2\*PI\)|0x[0-9a-f]{1,8}|-?\d\.\d|-?\d\d?)"
    r"(?(half)\))(?(abs)\|)(?:\.(?P<swizzle>xx|yx|yy))?\)?(?P<suffix>\*\[-1,1\]|\*\[1,-1\])?"
)


def read_operand(text: str, packed: bool) -> tuple[str, str, Modifiers] | None:
    """The register or constant, its hint and its modifiers."""
    found = _OPERAND.fullmatch(text)
    if not found:
        return None
    negation = next(
        (n for n, suffix in _NEGATION_SUFFIXES.items() if suffix == found["suffix"]), ""
    )
    modifiers = Modifiers(
        half=found["half"] or "",
        swizzle=f"pk_{found['swizzle']}" if found["swizzle"] else "",
        packed_negation="pk_neg" if packed and found["neg"] else negation,
        abs="abs" if found["abs"] else "",
        neg="neg" if found["neg"] and not packed else "",
    )
    return found["core"], found["hint"], modifiers


def copy_text(result: Temp, copy: Copy) -> str | None:
    """The line of a copy with one definition. None if it has a constant that ACO cannot hold."""
    source, start = copy.source, f"\t{definition_text(result)} ="
    if source.bits != result.bits:
        return f"{start} p_extract_vector {source.temp}, {copy.first}"
    if source.temp:
        return f"{start} p_parallelcopy {source.temp}"
    text = inline_text(source.value, source.bits, floats=True)
    if text is None and source.bits == 64 and source.value >= 1 << 31:
        return None
    literal = f"{source.value:#06x}" if source.bits == 16 else f"{source.value:#x}"
    return f"{start} p_parallelcopy {text or literal}"
