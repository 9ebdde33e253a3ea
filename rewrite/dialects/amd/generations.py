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
    dpp_vop3: bool  # DPP can follow the 64-bit formats
    dpp_scalar_src1: bool  # with DPP, the second operand can be an SGPR or an inline constant
    dpp8: bool  # DPP8, and with it fetch-inactive, row_share and row_xmask
    iu_dots: bool  # the neg bits of an integer dot product say which operands are signed
    # The bits of a memory instruction's offset, if that is not negative.
    buffer_offset_bits: int
    smem_offset_bits: int
    scratch_offset_bits: int


_GFX9 = Generation(
    "vega10",
    constant_bus=1,
    vop3_literal=False,
    sdwa=True,
    short_halves=False,
    dpp_vop3=False,
    dpp_scalar_src1=False,
    dpp8=False,
    iu_dots=False,
    buffer_offset_bits=12,
    smem_offset_bits=20,
    scratch_offset_bits=12,
)
_GFX10 = _GFX9._replace(
    chip="navi10", constant_bus=2, vop3_literal=True, dpp8=True, scratch_offset_bits=11
)
_GFX11 = _GFX10._replace(
    chip="navi31",
    sdwa=False,
    short_halves=True,
    dpp_vop3=True,
    iu_dots=True,
    scratch_offset_bits=12,
)
_GFX11_5 = _GFX11._replace(chip="strix1", dpp_scalar_src1=True)
_GFX12 = _GFX11_5._replace(
    chip="gfx1201", buffer_offset_bits=23, smem_offset_bits=23, scratch_offset_bits=23
)

# By ten times the generation's number, in order.
GENERATIONS = {
    90: _GFX9,
    101: _GFX10,
    103: _GFX10._replace(chip="navi21"),
    110: _GFX11,
    115: _GFX11_5,
    120: _GFX12,
}


def gfx_name(gfx: int) -> str:
    return f"gfx{gfx / 10:g}"
