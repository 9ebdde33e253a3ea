"""How one tree's `nir_search` reads a rule. Releases differ, so this is read off their source."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from rewrite.dialects.nir.mesa import digests
from rewrite.dialects.nir.mesa.script import SIZE_LIMIT
from rewrite.files import read_text
from rewrite.lang.terms import LANE_NAMES


class Search(NamedTuple):
    inexact_is_local: bool  # `~` covers an instruction and those below it, not the whole pattern
    zero_has_sign: bool  # `0.0` does not match -0
    tests_every_occurrence: bool  # of a variable; otherwise only the first one's conditions count
    pattern_lanes: str  # the swizzles on a matched instruction that are not ignored
    replacement_lanes: str  # and those on a new one


def search_of(folder: Path | None) -> Search:
    """Without a tree, the newest release. Without its C, the release that its Python suggests."""
    generator, matcher = (_source(folder, name) for name in ("nir_algebraic.py", "nir_search.c"))
    new = not generator or "fp_math_ctrl" in generator
    if not generator or "<swizzle>" in generator:
        lanes = LANE_NAMES
    else:
        lanes = "y" if "<swizzle_y>" in generator else ""
    if not matcher:
        return Search(new, new, new, lanes, lanes if new else "")
    before, repeated, _ = matcher.partition("variables_seen &")
    return Search(
        inexact_is_local=new,
        zero_has_sign="dui(" in matcher,
        tests_every_occurrence=bool(repeated) and "variable_cond[" in before,
        pattern_lanes=lanes,
        replacement_lanes=lanes if "memset(val.swizzle, expr->swizzle" in matcher else "",
    )


def unread_edits(folder: Path | None) -> list[str]:
    """One note, if the tree may match or fold in a way that no proof takes into account."""
    parts = digests.unread_code(folder) if folder else {}
    edited = [
        f"`{name}`" for name, each in parts.items() if each not in digests.dependencies().unread
    ]
    note = (
        f"no known release has this tree's {' or '.join(edited)}; "
        "a change there to how patterns match or opcodes fold is not part of any proof"
    )
    return [note] if edited else []


def _source(folder: Path | None, name: str) -> str:
    return read_text(folder / name, SIZE_LIMIT) if folder and (folder / name).is_file() else ""
