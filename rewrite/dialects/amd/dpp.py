"""DPP's controls, as `defs/lanes.rw` numbers them and as ACO prints them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from rewrite.dialects.amd.generations import GENERATIONS

DPP8 = 1 << 24
FETCH_INACTIVE = 1 << 25


class Kind(NamedTuple):
    name: str
    controls: range
    lanes: int = 0  # how many selectors it lists
    needs_dpp8: bool = False  # it came with DPP8


KINDS = (
    Kind("quad_perm", range(0x100), lanes=4),
    Kind("row_shl", range(0x101, 0x110)),
    Kind("row_shr", range(0x111, 0x120)),
    Kind("row_ror", range(0x121, 0x130)),
    Kind("row_mirror", range(0x140, 0x141)),
    Kind("row_half_mirror", range(0x141, 0x142)),
    Kind("row_share", range(0x150, 0x160), needs_dpp8=True),
    Kind("row_xmask", range(0x160, 0x170), needs_dpp8=True),
    Kind("dpp8", range(DPP8, 2 * DPP8), lanes=8, needs_dpp8=True),
)


def exists(control: int, gfx: int) -> bool:
    kind = _kind(control)
    if kind is None:
        return False
    return GENERATIONS[gfx].dpp8 or not (kind.needs_dpp8 or control & FETCH_INACTIVE)


def words(control: int) -> list[str]:
    """Without `bound_ctrl`, a lane that has no source would keep what its register held."""
    kind = _kind(control)
    assert kind
    text = kind.name
    if kind.lanes:
        width = kind.lanes.bit_length() - 1
        picks = ((control >> width * lane) % kind.lanes for lane in range(kind.lanes))
        text += f":[{','.join(map(str, picks))}]"
    elif len(kind.controls) > 1:
        text += f":{control % 16}"
    return [text, *["bound_ctrl:1"] * (not control & DPP8), *["fi"] * (control >= FETCH_INACTIVE)]


def read(printed: Sequence[str]) -> int | None:
    """The control whose words these end with, if there is one that is modelled."""
    for index, word in enumerate(printed):
        name, _, value = word.partition(":")
        if kind := next((each for each in KINDS if each.name == name), None):
            numbers = [*map(int, re.findall(r"[0-9]{1,2}", value))]
            width = max(kind.lanes.bit_length() - 1, 0)
            control = kind.controls.start & ~15 if numbers else kind.controls.start
            control += sum(number << width * lane for lane, number in enumerate(numbers))
            control += FETCH_INACTIVE * (printed[-1] == "fi")
            return control if _kind(control) and words(control) == [*printed[index:]] else None
    return None


def _kind(control: int) -> Kind | None:
    return next((kind for kind in KINDS if control & ~FETCH_INACTIVE in kind.controls), None)
