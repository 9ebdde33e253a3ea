"""Modifiers on operands, and seeing through copies.

Any chain of modifiers can be built here. `legal` decides whether hardware can encode it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache

from rewrite.core import folding
from rewrite.core.evaluate import fold_op
from rewrite.core.modes import Mode
from rewrite.core.table import named
from rewrite.dialects.amd.engine.model import Node, Site, Source, Temp, node_of
from rewrite.dialects.amd.limits import LONGEST_CHAIN
from rewrite.lang.terms import Op

HALVES = ("lo", "hi")
SWIZZLES = {"pk_xx": (0, 0), "pk_yx": (1, 0), "pk_yy": (1, 1)}
PACKED_NEGATIONS = {"neg_lo": (True, False), "neg_hi": (False, True), "pk_neg": (True, True)}
# The offset and the width of each SDWA selection.
FIELDS = {
    f"{sign}{unit}{index}": (index * width, width)
    for sign in "us"
    for unit, width in (("byte", 8), ("word", 16))
    for index in range(32 // width)
}
_SWIZZLE_NAMES = {halves: name for name, halves in SWIZZLES.items()}
_NEGATION_NAMES = {halves: name for name, halves in PACKED_NEGATIONS.items()}


def constant(value: int, bits: int) -> Source:
    return Source(None, bits, value=value & ((1 << bits) - 1))


def whole(temp: Temp, bits: int, hint: str = "") -> Source:
    """A register read at a size. One that is narrower than that has garbage above it."""
    if bits == 16 and temp.bits == 32:
        return _modify(Source(temp, 32), "lo")
    return Source(temp, bits, hint=hint)


def unmodified(source: Source) -> Source:
    """The source without its outermost modifier."""
    bits = 32 if source.modifiers[-1] in HALVES else source.bits
    control = source.value if source.modifiers[:-1] else 0
    return source._replace(bits=bits, modifiers=source.modifiers[:-1], value=control)


def in_lane(register: Source, control: int) -> Source | None:
    """`dpp`, if the source is a whole VGPR. It is always the innermost modifier."""
    if register.modifiers or register.temp is None or register.temp.kind != "v1":
        return None
    return Source(register.temp, 32, ("dpp",), control)


def base_bits(source: Source) -> int:
    """The size at which the register is read before any modifier."""
    return 32 if any(name in HALVES for name in source.modifiers) else source.bits


def modified(source: Source, names: Iterable[str]) -> Source:
    for name in names:
        source = _modify(source, name)
    return source


def _modify(source: Source, name: str) -> Source:
    bits = 16 if name in HALVES else source.bits
    if source.temp is None:
        return constant(_folded(name, source.value, source.bits, bits), bits)
    last = source.modifiers[-1] if source.modifiers else ""
    if name == "lo" and not last and _holds_half(source.temp):
        return source._replace(bits=16)
    if last == "neg" and name == "neg":
        return unmodified(source)
    if last in ("neg", "abs") and name == "abs":
        return _modify(unmodified(source), name)
    if last in FIELDS and name == "lo" and FIELDS[last][1] == 16:
        return _modify(unmodified(source), HALVES[FIELDS[last][0] // 16])
    if last in FIELDS and name in FIELDS and sum(FIELDS[name]) <= FIELDS[last][1]:
        offset, width = FIELDS[name]
        return _modify(unmodified(source), f"{name[:-1]}{(FIELDS[last][0] + offset) // width}")
    if last in FIELDS and name == "pk_xx" and FIELDS[last][1] == 16:
        return _modify(unmodified(source), "pk_yy" if FIELDS[last][0] else "pk_xx")
    if last in SWIZZLES or last in PACKED_NEGATIONS:
        inner = _through_packed(unmodified(source), last, name)
        if inner:
            return inner
    return source._replace(bits=bits, modifiers=(*source.modifiers, name))


def _holds_half(temp: Temp) -> bool:
    """A scalar opcode leaves 16 bits in an SGPR of 32."""
    node = node_of(temp)
    return temp.is_scalar and node is not None and node.encoding.op.result.bits == 16


def _through_packed(inner: Source, last: str, name: str) -> Source | None:
    """Merges a modifier with the packed one below it, so that a swizzle comes before a sign."""
    picks = SWIZZLES.get(last, (0, 1))
    negated = PACKED_NEGATIONS.get(last, (False, False))
    if name in HALVES:
        half = HALVES.index(name)
        return modified(inner, [HALVES[picks[half]], *["neg"] * negated[half]])
    if name in SWIZZLES:
        low, high = SWIZZLES[name]
        picks, negated = (picks[low], picks[high]), (negated[low], negated[high])
    elif name in PACKED_NEGATIONS and last in PACKED_NEGATIONS:
        more = PACKED_NEGATIONS[name]
        negated = (negated[0] != more[0], negated[1] != more[1])
    else:
        return None
    return modified(inner, filter(None, (_SWIZZLE_NAMES.get(picks), _NEGATION_NAMES.get(negated))))


@lru_cache(maxsize=4096)
def _folded(name: str, value: int, bits: int, result_bits: int) -> int:
    [result] = fold_op(named(name), [[value]], [bits], result_bits)
    assert result is not None
    return result


def folded(
    op: Op, sources: Sequence[Source], bits: int, mode: Mode, modifiers: frozenset[str]
) -> Source | None:
    """The opcode's value on constants, unless it depends on something uninterpreted."""
    if any(source.temp for source in sources):
        return None
    operands, sizes = tuple((s.value,) for s in sources), tuple(s.bits for s in sources)
    lanes = folding.folded(op, operands, sizes, bits, mode, modifiers)
    return constant(lanes[0], bits) if lanes else None


def substituted(source: Source, new: Source) -> Source:
    """The source, which has no `dpp`, with `new` in the place of its temporary."""
    if base_bits(source) < new.bits:
        new = _modify(new, "lo")
    return modified(new, source.modifiers)


def reads_garbage(source: Source) -> bool:
    """Whether it reads beyond a narrow register. Those bits may differ from one read to another."""
    if source.temp is None or source.temp.bits >= 32:
        return False
    first = source.modifiers[0] if source.modifiers else ""
    if first in FIELDS:
        return sum(FIELDS[first]) > source.temp.bits
    return (16 if first in ("lo", "pk_xx") else base_bits(source)) > source.temp.bits


def garbage_in(node: Node) -> list[Source]:
    """The operands whose garbage may show in its results."""
    if node.encoding.op.name == "p_extract":
        value, index, width, _ = node.sources
        if value.temp and (index.value + 1) * width.value <= value.temp.bits:
            return []
    return [source for source in node.sources if reads_garbage(source)]


def seen_through(source: Source, site: Site) -> list[Source]:
    """Operands with the source's value at this site: itself first, and last what rules see.

    A later one may have zeros where an earlier one reads garbage.
    """
    forms = [source]
    while (deeper := _copied_from(forms[-1], site)) and len(forms) <= LONGEST_CHAIN:
        forms.append(deeper)
    return forms


def resolved(source: Source, site: Site) -> Source:
    producer = source.temp.producer if source.temp else None
    if producer is None or not (producer.copy or source.modifiers):
        return source
    return seen_through(source, site)[-1]


def value_key(source: Source, site: Site) -> Hashable:
    """Equal for operands of which one can stand for the other. Garbage cannot stand for zeros."""
    return resolved(source, site)._replace(hint=""), reads_garbage(source)


def is_same(a: Source, b: Source, site: Site) -> bool:
    return value_key(a, site) == value_key(b, site)


def _copied_from(source: Source, site: Site) -> Source | None:
    temp = source.temp
    if temp is None or temp.producer is None:
        return None
    origin = _origin(temp, source)
    if origin is None:
        return None
    if "dpp" in source.modifiers and not in_lane(origin, source.value):
        return None
    if origin.temp and origin.temp.is_scalar != temp.is_scalar:
        # They are equal only in the lanes that were active at the copy, and in its loop, if any.
        at = temp.producer.site
        if at.region != site.region if temp.is_scalar else at.scope not in (site.scope, 0):
            return None
    bits = base_bits(source)
    if origin.temp is None:
        true = 1 if source.is_scc else (1 << origin.bits) - 1
        if bits == 1 and origin.value not in (0, true):
            return None
        return modified(constant(origin.value, bits), source.modifiers)
    if source.modifiers and not origin.modifiers and _holds_half(origin.temp):
        return modified(origin, source.modifiers)
    if not origin.modifiers:
        return source._replace(temp=origin.temp)
    return substituted(source, origin)


def _origin(temp: Temp, source: Source) -> Source | None:
    """What the temporary is a copy of. A part of a register is extended with zeros."""
    assert temp.producer
    if copy := temp.producer.copy:
        if copy.source.bits == temp.bits:
            return copy.source
        index = copy.first + temp.producer.definitions.index(temp)
        field = f"u{'byte' if temp.bits == 8 else 'word'}{index}"
        return _modify(copy.source._replace(bits=32), field)
    node = node_of(temp)
    if node and node.encoding.op.name == "p_extract" and _reads_low_half(source):
        value, index_source, width, _ = node.sources
        if width.value == 16:
            return _modify(value, f"uword{index_source.value}")
    return None


def _reads_low_half(source: Source) -> bool:
    first = source.modifiers[0] if source.modifiers else ""
    return first == "lo" or (first in FIELDS and FIELDS[first][0] < 16)
