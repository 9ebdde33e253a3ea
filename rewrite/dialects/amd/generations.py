"""The GPU generations that are modelled. Everything else takes its list from this table.

To add one, add its row, and give its opcodes `since` or `until` in `defs`.
"""

from __future__ import annotations

from typing import NamedTuple


class Generation(NamedTuple):
    chip: str  # one GPU of the generation, as Mesa names it
    constant_bus: int  # how many SGPRs and literals one instruction can read
    vop3_literal: bool  # a literal can follow the 64-bit format
    sdwa: bool
    short_halves: bool  # a 32-bit format with a literal can read the high half of a register


# By ten times the generation's number, in order.
GENERATIONS = {
    90: Generation("vega10", constant_bus=1, vop3_literal=False, sdwa=True, short_halves=False),
    103: Generation("navi21", constant_bus=2, vop3_literal=True, sdwa=True, short_halves=False),
    110: Generation("navi31", constant_bus=2, vop3_literal=True, sdwa=False, short_halves=True),
}


def gfx_name(gfx: int) -> str:
    return f"gfx{gfx / 10:g}"
