"""Lanes under `matching mesa`: what Mesa's `nir_search.c` makes of a rule at one root width.

Mesa tries a rule on a root of any width, and never repeats a lane to make a value wider. Typed
terms go in. They come out with the lanes that Mesa would match and build.
"""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.errors import error
from rewrite.lang.lanes import Lanes
from rewrite.lang.terms import LANE_NAMES, Call, Ref, Swizzle, Term, Var, walk

WIDTHS = (1, 2, 3, 4, 5, 8, 16)  # of NIR's vectors


def root_widths(pattern: Call, replacement: Term) -> list[int]:
    """The widths that stand for all at which Mesa matches. The usual one comes first."""
    if pattern.op.result.lanes:
        return [pattern.op.result.lanes]
    if limits := list(_limits(pattern)):
        return [width for width in reversed(WIDTHS) if width <= min(limits)]
    # Lanes past the last one that the rule can name are all alike, so one of them is enough.
    named = max(_lanes_named(term) for side in (pattern, replacement) for term in walk(side))
    return [width for width, last in zip(WIDTHS, (0, *WIDTHS), strict=False) if last <= named]


def _limits(term: Term) -> Iterator[int]:
    """How many lanes each instruction has that the root reads lane by lane, where that is fixed."""
    if isinstance(term, Swizzle):
        yield 1
    elif isinstance(term, Call) and term.op.result.lanes:
        yield term.op.result.lanes
    elif isinstance(term, Call):
        for arg, source in zip(term.args, term.op.sources, strict=True):
            yield from () if source.lanes else _limits(arg)


def _lanes_named(term: Term) -> int:
    if isinstance(term, Swizzle):
        return max(len(term.indices), max(term.indices) + 1)
    if isinstance(term, Call):
        return max(type_.lanes for type_ in (*term.op.sources, term.op.result))
    return 0


class MesaLanes(Lanes):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.matches = True
        self.defect = ""  # set if the replacement reads a lane that a new instruction lacks
        self._lane_by_lane: set[str] = set()  # variables that are read as wide as the root
        self._homes: dict[str, tuple[Call, int]] = {}  # where each variable first stands
        self._matched: dict[str, int] = {}

    def sides(self, pattern: Call, replacement: Term) -> Term:
        self._match(pattern, self.width, not pattern.op.result.lanes)
        self._matched = dict(self.variables)
        replacement = self._build(replacement, self.width)
        # A lane that was not matched holds anything, so it becomes an input that the pattern skips.
        for name, (call, index) in self._homes.items():
            if self.variables[name] > self._matched[name]:
                var = call.args[index]
                read, var.lanes = var.lanes, self.variables[name]
                call.args = (*call.args[:index], self._first(var, read), *call.args[index + 1 :])
        return replacement

    def natural(self, term: Term) -> int:
        """A condition on a bare variable covers the root's lanes, if it is read lane by lane."""
        if isinstance(term, Var):
            return self.width if term.name in self._lane_by_lane else self._matched[term.name]
        return super().natural(term)

    def available(self, term: Term) -> int:
        return self._matched[term.name] if isinstance(term, Var) else super().natural(term)

    def _match(self, term: Term, wanted: int, lane_by_lane: bool) -> Term:
        if isinstance(term, Ref):
            raise error("Mesa's patterns cannot reuse an instruction", term.span, "write it out")
        if isinstance(term, Swizzle):
            call, lane = _picked(term)
            self.matches &= wanted == 1
            if not call.op.result.lanes:  # Its variables are bound to that lane alone.
                return self._match(call, wanted, lane_by_lane)
            self._match(call, call.op.result.lanes, False)
            self.matches &= lane < call.lanes
            return self._repeat(call, lane, wanted)
        term.lanes = wanted
        if isinstance(term, Var):
            self.variables[term.name] = max(wanted, self.variables.get(term.name, 0))
            if lane_by_lane:
                self._lane_by_lane.add(term.name)
        elif isinstance(term, Call):
            term.lanes = term.op.result.lanes or wanted
            self.matches &= wanted <= term.lanes
            term.args = tuple(
                self._match(arg, source.lanes or term.lanes, lane_by_lane and not source.lanes)
                for arg, source in zip(term.args, term.op.sources, strict=True)
            )
            for index, arg in enumerate(term.args):
                if isinstance(arg, Var):
                    self._homes.setdefault(arg.name, (term, index))
        return self._first(term, wanted)

    def _build(self, term: Term, wanted: int) -> Term:
        if isinstance(term, Swizzle) and isinstance(term.value, Var):
            # C fills a short swizzle with zeros.
            term.indices = (*term.indices, *(0,) * wanted)[:wanted]
            term.lanes = wanted
            self._build(term.value, max(term.indices) + 1)
            return term
        if isinstance(term, Swizzle):
            call, lane = _picked(term)
            self._build(call, call.op.result.lanes or wanted)
            self._reads(call, lane + 1)
            return self._repeat(call, lane, wanted)
        term.lanes = wanted
        if isinstance(term, Var):
            self.variables[term.name] = max(wanted, self.variables[term.name])
        elif isinstance(term, Ref):
            term.lanes = term.call.lanes
        elif isinstance(term, Call):
            term.lanes = term.op.result.lanes or wanted
            term.args = tuple(
                self._build(arg, source.lanes or term.lanes)
                for arg, source in zip(term.args, term.op.sources, strict=True)
            )
        if isinstance(term, Call | Ref):
            self._reads(term.call if isinstance(term, Ref) else term, wanted)
        return self._first(term, wanted)

    def _reads(self, call: Call, count: int) -> None:
        if count > call.lanes:
            self.defect = self.defect or (
                f"at width {self.width}, Mesa builds invalid NIR: "
                f"it reads lane {LANE_NAMES[count - 1]} of a `{call.op.name}` that has {call.lanes}"
            )

    def _first(self, term: Term, count: int) -> Term:
        return term if term.lanes == count else self._select(term, tuple(range(count)))

    def _repeat(self, term: Term, lane: int, count: int) -> Term:
        return self._select(term, (lane,) * count)

    def _select(self, term: Term, indices: tuple[int, ...]) -> Term:
        """A lane that the term lacks is written `x`. The caller has noted what that means."""
        indices = tuple(index if index < term.lanes else 0 for index in indices)
        self.added.append(Swizzle(term, indices, term.size, len(indices), term.span))
        return self.added[-1]


def _picked(term: Swizzle) -> tuple[Call, int]:
    if not isinstance(term.value, Call) or len(term.indices) > 1:
        hint = "pick one lane of an instruction, or swizzle a variable in the replacement"
        raise error("Mesa has no such swizzle", term.span, hint)
    return term.value, term.indices[0]
