"""What a NIR dump says about floats, which depends on the release of Mesa that printed it.

A dump does not name its release, but some lines occur only in some. If the releases that remain
read the header differently, the dump is refused. A licence that a release keeps out of its dumps is
withheld. The table in docs/nir.md has the facts that this module encodes.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rewrite.core import licences
from rewrite.core.modes import IEEE, Mode
from rewrite.errors import InputError, Span
from rewrite.optimise.problems import Caveat, line_error
from rewrite.optimise.shader import PRESERVABLE, Release, Target

CONTROLS = "float_controls_execution_mode"
_CONTROLS_LINE = re.compile(rf"\s*{CONTROLS}:\s*0x([0-9a-fA-F]{{1,8}})\s*$")
_SIZES = (16, 32, 64)


class _Layout(NamedTuple):
    """The first of each setting's three bits, which are for 16, 32 and 64-bit floats."""

    keep_denormals: int
    ftz: int
    rte: int
    rtz: int
    preserve: tuple[int, ...] = ()  # signed zeros, infinities and NaNs


_UNTIL_23_2 = _Layout(0, 3, 9, 12, (6, 6, 6))
_UNTIL_25_3 = _Layout(9, 12, 15, 18, (0, 3, 6))
_SINCE_26_0 = _Layout(0, 3, 6, 9)

# Each release stands for those up to the next. None: the layout is not known.
_LAYOUTS: dict[Release, _Layout | None] = {
    (0, 0): _UNTIL_23_2,
    (23, 2): _UNTIL_23_2,
    (23, 3): None,
    (24, 2): _UNTIL_25_3,
    (25, 0): _UNTIL_25_3,
    (25, 3): _UNTIL_25_3,
    (26, 0): _SINCE_26_0,
    (26, 1): _SINCE_26_0,
}
_OLDEST, _NEWEST, _FUTURE = min(_LAYOUTS), max(_LAYOUTS), (99, 0)


class Mark(NamedTuple):
    """Something that is printed from the release `since`, and not by `until` or later."""

    what: str
    since: Release = _OLDEST
    until: Release = _FUTURE


OLD_NAMES = Mark("`ssa_` names", until=(23, 2))
NEW_NAMES = Mark("`%` names", since=(23, 2))
EXACT_MARK = Mark("`!` after an opcode", until=(26, 1))
FLAG_COMMENT = Mark("float flags in a comment", since=(26, 1))
_SUBGROUP_RANGE = Mark("`max_subgroup_size`", since=(25, 3))
_HEADER_MARKS = {
    r"source_sha1:": Mark("`source_sha1`", until=(24, 2)),
    r"source_blake3:": Mark("`source_blake3`", since=(24, 2)),
    r"subgroup_size:": Mark("`subgroup_size`", until=(25, 3)),
    r"max_subgroup_size:": _SUBGROUP_RANGE,
    r"decl_function \S+ \(\d+ params\)": Mark("a count of parameters", until=(25, 0)),
    r"decl_function \S+ \((?!\d+ params)": Mark("a function's signature", since=(25, 0)),
}


class Floats(NamedTuple):
    mode: Mode
    implied: Mapping[int, int]  # by size, the flags that instructions have without showing them
    marks_exact: bool  # with `!`, and not with a comment
    caveat: Caveat | None


def settle(
    lines: Sequence[str], header: range, marks: Mapping[Mark, int], file: str, target: Target
) -> Floats:
    """`marks` gives the index of a line that has each. `header` is empty if there is none."""
    return _Evidence(lines, header, marks, file, target).floats()


class _Evidence:
    def __init__(
        self,
        lines: Sequence[str],
        header: range,
        marks: Mapping[Mark, int],
        file: str,
        target: Target,
    ) -> None:
        self.lines, self.header, self.file, self.target = lines, header, file, target
        self.marks = dict(marks)
        self.controls: int | None = None
        self.controls_index = 0
        for index in header:
            text = " ".join(lines[index].split())
            self.marks |= {
                mark: index for key, mark in _HEADER_MARKS.items() if re.match(key, text)
            }
            if CONTROLS in text:
                self.controls_index = index
                if not (found := _CONTROLS_LINE.match(text)):
                    raise self.error(f"expected `{CONTROLS}: 0x...`, alone on its line", index)
                self.controls = int(found[1], 16)

    def floats(self) -> Floats:
        releases = self.possible_releases()
        mode, preserved = IEEE, dict.fromkeys(_SIZES, 0)
        stated = self.target.preserve
        if self.controls and (self.target.mode is None or stated is None):
            releases, mode, preserved = self.read_controls(releases)
        caveat = None
        if stated is None:
            stated, caveat = self.unprinted(releases)
        implied = {size: _with_inexact(bits | _flags(stated)) for size, bits in preserved.items()}
        mode = mode if self.target.mode is None else self.target.mode
        return Floats(mode, implied, _NEWEST not in releases, caveat)

    def possible_releases(self) -> list[Release]:
        given = self.target.mesa
        releases = [max(r for r in _LAYOUTS if r <= given)] if given else list(_LAYOUTS)
        for mark, index in self.marks.items():
            fitting = [release for release in releases if mark.since <= release < mark.until]
            if given and not fitting:
                message = f"Mesa {given[0]}.{given[1]} does not print {mark.what}"
                raise self.error(message, index, "correct --mesa, or leave it out")
            releases = fitting or releases  # An edited dump can contradict itself.
        return releases

    def read_controls(self, releases: list[Release]) -> tuple[list[Release], Mode, dict[int, int]]:
        assert self.controls
        index, controls = self.controls_index, self.controls
        layouts = {release: _LAYOUTS[release] for release in releases}
        layouts = {r: each for r, each in layouts.items() if not each or _is_valid(controls, each)}
        decoded = [each and _decode(controls, each) for each in layouts.values()]
        if not decoded:
            message = f"{controls:#x} is not a float mode in the release that printed this"
            raise self.error(message, index, "check --mesa, or give both --mode and --preserve")
        if any(each != decoded[0] for each in decoded):
            message = "these bits differ between releases of Mesa, and the dump does not show which"
            raise self.error(message, index, "name the one that printed it, as in --mesa 25.0")
        if not decoded[0]:
            message = "the meaning of these bits in Mesa 23.3 to 24.1 is not known"
            raise self.error(message, index, "give both --mode and --preserve")
        return list(layouts), *decoded[0]

    def unprinted(self, releases: list[Release]) -> tuple[frozenset[str], Caveat | None]:
        """What must be preserved because the dump cannot say, and what to tell the user."""
        place = Span(self.file, self.header.start + 1)
        if releases == [_NEWEST]:
            return frozenset(), None
        if not self.header:
            hint = "give --mesa 26.1 if that printed it, or else " if _NEWEST in releases else ""
            return PRESERVABLE, Caveat.withheld("the shader has no header", place, hint)
        if releases == [_OLDEST] and self.controls is None:
            hint = "give --mode unless it is ieee, and " * (self.target.mode is None)
            reason = "Mesa 22.3 does not print float controls"
            return PRESERVABLE, Caveat.withheld(reason, place, hint)
        may_be_26_0 = releases == [(26, 0)] or (
            (26, 0) in releases and _SUBGROUP_RANGE in self.marks
        )
        if may_be_26_0 and _NEWEST not in releases:
            hint = "give --mesa 25.3 if that printed it, or else " * (len(releases) > 1)
            reason = "Mesa 26.0 does not print what instructions preserve"
            return PRESERVABLE, Caveat.withheld(reason, place, hint)
        if may_be_26_0:
            message = "no instruction has float flags, so the shader is read as having none"
            hint = "Mesa 25.3 and 26.0 do not print them all; name the release, as in --mesa 26.1"
            return frozenset(), Caveat(message, place, hint)
        if _NEWEST not in releases and releases[-1] >= (24, 2):
            message = "Mesa 24.2 to 25.3 print what a shader preserves, but not each instruction"
            hint = (
                "the header is taken for all; if the SPIR-V has FPFastMathMode decorations, give "
                "--preserve sz,inf,nan, and if not, --preserve none"
            )
            return frozenset(), Caveat(message, place, hint)
        return frozenset(), None

    def error(self, message: str, index: int, hint: str = "") -> InputError:
        return line_error(message, self.file, index + 1, self.lines[index], hint)


def _sizes(controls: int, first_bit: int) -> frozenset[int]:
    return frozenset(size for i, size in enumerate(_SIZES) if controls >> (first_bit + i) & 1)


def _is_valid(controls: int, layout: _Layout) -> bool:
    """No size both keeps and flushes denormals, or rounds in two ways."""
    opposites = ((layout.keep_denormals, layout.ftz), (layout.rte, layout.rtz))
    clash = any(_sizes(controls, one) & _sizes(controls, other) for one, other in opposites)
    return not clash and not controls >> (layout.rtz + len(_SIZES))


def _decode(controls: int, layout: _Layout) -> tuple[Mode, dict[int, int]]:
    firsts = dict(zip(("sz", "inf", "nan"), layout.preserve, strict=False))
    preserved = {
        size: _flags(name for name, first in firsts.items() if size in _sizes(controls, first))
        for size in _SIZES
    }
    return Mode(_sizes(controls, layout.ftz), _sizes(controls, layout.rtz)), preserved


def _flags(preserved: Iterable[str]) -> int:
    return sum(licences.BY_NAME[f"preserve_{name}"] for name in preserved)


def _with_inexact(preserved: int) -> int:
    """Before 26, `nir_search` tries no inexact rule on an instruction that preserves anything."""
    return preserved and preserved | licences.NO_REASSOC | licences.NO_TRANSFORM
