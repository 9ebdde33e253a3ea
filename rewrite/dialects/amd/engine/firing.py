"""Tells `--verify` what the two sides of one rewrite compute."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from rewrite.dialects.amd.engine.describe import Values, results_of
from rewrite.dialects.amd.engine.model import (
    Node,
    Site,
    Source,
    Temp,
    node_of,
)
from rewrite.dialects.amd.engine.replace import Rewrite
from rewrite.dialects.amd.engine.sources import (
    garbage_in,
    reads_garbage,
    resolved,
)
from rewrite.dialects.amd.limits import LONGEST_CHAIN
from rewrite.lang.terms import Op
from rewrite.optimise.flow import Flow

_MOST_READS = 4  # of garbage on the old side of a rewrite, that are each tried as zeros too


class _Read(NamedTuple):
    """A place that reads beyond a narrow register."""

    register: Source  # through any copies, and extended with zeros
    reader: Node | None
    place: int


class _Side:
    """Adds the old or the new side of one rewrite to a flow."""

    def __init__(
        self,
        flow: Flow,
        inner: Mapping[Temp, Node],
        site: Site,
        finds: Callable[[_Read], int | None] | None = None,
    ) -> None:
        """`finds` gives a read's garbage, or None for zeros. Without it, each has its own."""
        self._flow, self._inner, self._site, self._finds = flow, inner, site, finds
        self._depth = 0
        self.values = Values(flow, self._of_temp, keeps_promises=False)
        self.garbage: dict[_Read, int] = {}

    def value(self, top: Node | Source) -> int:
        if isinstance(top, Source):
            return self._with_garbage(top) if reads_garbage(top) else self._seen(top)
        return self.values.node(top, self._operands(top))

    def _seen(self, source: Source) -> int:
        return self.values.source(resolved(source, self._site))

    def _operands(self, node: Node) -> Iterator[int]:
        showing = garbage_in(node)
        for place, source in enumerate(node.sources):
            shows = source in showing
            yield self._with_garbage(source, node, place) if shows else self._seen(source)

    def _with_garbage(self, source: Source, reader: Node | None = None, place: int = 0) -> int:
        flow, apply = self._flow, self.values.apply
        assert source.temp
        read = _Read(resolved(Source(source.temp, 32), self._site), reader, place)
        name = f"beyond {source.temp} in read {len(self.garbage) + 1}"
        if read not in self.garbage:
            found = self._finds(read) if self._finds else flow.input(name, 32)
            if found is None:
                return self._seen(source)
            self.garbage[read] = found
        beyond = apply("iand", 32, self.garbage[read], flow.constant(-1 << source.temp.bits, 32))
        return self.values.read(apply("ior", 32, self.values.source(read.register), beyond), source)

    def _of_temp(self, temp: Temp) -> int:
        if node := self._inner.get(temp):
            return self.values.held_in(temp, node, self._operands(node))
        below = self._seen_in(temp) if self._depth < LONGEST_CHAIN else None
        if below is None:
            return self._flow.input(str(temp), temp.bits)
        self._depth += 1
        value = self.value(below)
        self._depth -= 1
        return value

    def _seen_in(self, temp: Temp) -> Node | Source | None:
        """One side may see through an extract that the other reads whole, or a copy under DPP."""
        node = node_of(temp)
        if node and node.encoding.op.name == "p_extract":
            return node
        seen = resolved(Source(temp, 32), self._site) if temp.kind == "v1" else None
        return seen if seen and seen.temp is not temp else None


def _proper_subsets(reads: Sequence[_Read]) -> Iterator[tuple[_Read, ...]]:
    return (some for count in range(1, len(reads)) for some in combinations(reads, count))


@dataclass
class AcoFiring:
    rewrite: Rewrite
    vouched: Sequence[tuple[Op, list[Source]]]

    def line(self) -> int:
        return self.rewrite.root.site.line

    def texts(self) -> tuple[str, str]:
        old, new = self._sides()
        return self._text(*old), self._text(*new)

    def describe(self, flow: Flow) -> tuple[Sequence[int], Sequence[int]]:
        """The new side must be right for any garbage. The old side may have had the same, or 0."""
        (before, inner), (after, _) = self._sides()
        site = self.rewrite.root.site
        new_side = _Side(flow, inner, site)
        new = new_side.value(after)
        # Of the new side's reads of one register, only one can count on what the old side had.
        moved = {read.register: value for read, value in new_side.garbage.items()}
        old_side = _Side(flow, inner, site, lambda read: moved.get(read.register))
        old = old_side.value(before)
        for zeros in _proper_subsets([*old_side.garbage][:_MOST_READS]):
            fewer = {read: value for read, value in old_side.garbage.items() if read not in zeros}
            other = _Side(flow, inner, site, fewer.get).value(before)
            fits = old_side.values.apply("ieq", 1, other, new)
            old = old_side.values.apply("bcsel", flow.values[old].bits, fits, other, old)
        for asked, sources in self.vouched:
            if asked.kind == "use":
                flow.uses.append(asked)
            else:
                operands = [[old_side.value(source)] for source in sources]
                flow.assume(flow.apply(asked, operands, 1)[0])
        return [old], [new]

    def _sides(self) -> list[tuple[Node | Source, Mapping[Temp, Node]]]:
        """The outermost part of the old and of the new side, each with the nodes below it."""
        rewrite = self.rewrite
        assert rewrite.new is not None
        made = [rewrite.common.built] if rewrite.common else rewrite.made
        nodes = rewrite.matched | {each: each.node for each in made if each and each.node}
        inner = {t: n for each, node in nodes.items() for t, n in results_of(each, node).items()}
        old = rewrite.result.temp
        assert old
        is_first = old is rewrite.root.definitions[0]
        return [
            (rewrite.matched[rewrite.root] if is_first else inner[old], inner),
            (rewrite.new, inner),
        ]

    def _seen(self, source: Source) -> Source:
        return resolved(source, self.rewrite.root.site)

    def _text(self, top: Node | Source, inner: Mapping[Temp, Node]) -> str:
        """In the notation of rules."""
        if isinstance(top, Node):
            settings = ["clamp"] * top.clamp + [f"omod={top.omod}"] * (top.omod != 1.0)
            brackets = f"[{', '.join(settings)}]" if settings else ""
            operands = ", ".join(self._text(source, inner) for source in top.sources)
            name, dot, result = top.encoding.op.name.partition(".")
            text = f"{name}{brackets}({operands}){dot}{result}"
            return f"{top.destination}({text})" if top.destination else text
        temp, _, modifiers, value, *_ = self._seen(top)
        text = self._text(inner[temp], inner) if temp and temp in inner else str(temp or hex(value))
        for name in modifiers:
            text = {"neg": f"-{text}", "abs": f"|{text}|", "dpp": f"dpp({text}, {value:#x})"}.get(
                name, f"{name}({text})"
            )
        return text
