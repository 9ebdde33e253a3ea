"""What the encodings of each GPU generation allow. Both ACO engines read this one table.

A generation is ten times its number. Limits of single opcodes are attributes in `defs`.
"""

from __future__ import annotations

from typing import NamedTuple

GENERATIONS = (90, 103, 110)


class Hardware(NamedTuple):
    constant_bus: int  # how many SGPRs and literals one instruction can read
    vop3_literal: bool  # a literal can follow the 64-bit format
    sdwa: bool
    short_halves: bool  # a 32-bit format with a literal can read the high half of a register


# A row holds from its generation until the next row's.
_SINCE = {
    90: Hardware(constant_bus=1, vop3_literal=False, sdwa=True, short_halves=False),
    100: Hardware(constant_bus=2, vop3_literal=True, sdwa=True, short_halves=False),
    110: Hardware(constant_bus=2, vop3_literal=True, sdwa=False, short_halves=True),
}


def hardware(gfx: int) -> Hardware:
    return _SINCE[max(since for since in _SINCE if since <= gfx)]
