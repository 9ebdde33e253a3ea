"""The facts and uses that the backend can vouch for."""

from __future__ import annotations

from rewrite.core.modes import Mode
from rewrite.dialects.amd.engine.model import Instruction, Site, Source, Temp, node_of
from rewrite.dialects.amd.engine.sources import constant, folded, reads_garbage, resolved
from rewrite.dialects.amd.facts import known_as
from rewrite.dialects.amd.limits import CANONICAL_DEPTH, MARK_DEPTH, NEAR
from rewrite.lang.terms import Op


def holds(asked: Op, sources: list[Source], at: Instruction, mode: Mode) -> bool:
    """The caller has resolved the sources through copies. False only means "not known"."""
    if asked.kind == "fact" and not any(source.temp for source in sources):
        return folded(asked, sources, 1, mode, frozenset()) == constant(1, 1)
    match known_as(asked):
        case "is_canonical":
            return _is_canonical(sources[0], at.site, CANONICAL_DEPTH)
        case "is_24bit":
            value = sources[0]
            is_whole = value.bits == 32 and not value.modifiers
            return is_whole and _is_marked(value.temp, at, at.site, MARK_DEPTH)
        case "pays_if_shared":
            return True
        case "is_narrow_load":
            return _is_narrow_load(sources[0].temp)
        case "is_near":
            site = _site(sources[0])
            return bool(site and site.region == at.site.region and at.site.line - site.line <= NEAR)
        case "comes_after":
            first, second = map(_site, sources)
            return bool(first and second and first.line > second.line)
        case "read_flushed":
            temp = sources[0].temp
            return temp is at.definitions[0] and _is_read_flushed(at.definitions[0])
    return False


def _site(source: Source) -> Site | None:
    producer = source.temp.producer if source.temp and not source.modifiers else None
    return producer.site if producer and producer.node else None


def _is_marked(temp: Temp | None, reader: Instruction | None, site: Site, depth: int) -> bool:
    """Whether the reader's result is undefined if the register has more than 24 bits.

    A mark promises no more: the value may be long where a select leaves that result out.
    """
    if reader is None or reader.node is None or reader.node.may_select:
        return False
    if reader.site.scope != site.scope:  # In a loop, it may have read an earlier turn's SGPR.
        return False
    seen = [resolved(source, site) for source in reader.node.sources]
    if any(source.temp is temp and source.is_24bit for source in seen):
        return True
    below = (s.temp.producer for s in seen if s.temp and "dpp" not in s.modifiers)
    return depth > 0 and any(_is_marked(temp, each, site, depth - 1) for each in below)


def _is_narrow_load(temp: Temp | None) -> bool:
    if not (temp and temp.producer and temp.bits < 32 and temp.used_once):
        return False
    return temp.producer.opcode.startswith(("buffer_", "ds_", "flat_", "global_", "scratch_"))


def _is_canonical(source: Source, site: Site, depth: int) -> bool:
    """Whether it is no denormal that the mode would flush. Float results never are."""
    if reads_garbage(source):
        return False
    source = resolved(source, site)
    if source.temp is None:
        exponent = {16: 0x7C00, 32: 0xFF << 23, 64: 0x7FF << 52}[source.bits]
        return bool(source.value & exponent) or not source.value & ((1 << (source.bits - 1)) - 1)
    node = node_of(source.temp)
    if node is None or node.destination or not {"neg", "abs"}.issuperset(source.modifiers):
        return False
    op = node.encoding.op
    if op.result.bits != source.bits:
        return False
    if op.name == "v_cndmask_b32" and depth:
        return all(_is_canonical(arm, site, depth - 1) for arm in node.sources[:2])
    return node.encoding.flushes_result


def _is_read_flushed(temp: Temp) -> bool:
    for user in temp.users:
        if user.node is None:
            return False
        encoding = user.node.encoding
        for index, source in enumerate(user.node.sources):
            if source.temp is temp and not (
                encoding.flushes(index)
                and not encoding.packed
                and source.bits == temp.bits
                and {"neg", "abs"}.issuperset(source.modifiers)
            ):
                return False
    return True
