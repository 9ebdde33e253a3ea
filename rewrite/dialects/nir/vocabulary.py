"""What `rewrite discover` may write in NIR, and what NIR's opcodes cost on a usual GPU."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from rewrite.core.dialect import Ring, Vocabulary
from rewrite.dialects.nir.engine.shader import FREE
from rewrite.lang.terms import Op
from rewrite.sources import LIBRARY

# A transcendental runs at a quarter of the rate. The others are what they are lowered to.
_SLOW = {
    2: "flrp fsign isign",
    3: "imul amul imul_high umul_high imad imul_2x32_64 umul_2x32_64",
    4: "frcp frsq fsqrt fexp2 flog2 fsin fcos fsin_normalized_2_pi fcos_normalized_2_pi",
    5: "fdiv",
    8: "fmod frem",
    9: "fpow",
    20: "udiv idiv umod imod irem",
}
_COSTS = {name: cost for cost, names in _SLOW.items() for name in names.split()}
_MESA = Path(__file__).with_name("mesa") / "defs/predicates.rw"
_SHARING = {name: name for name in ("are_added_elsewhere", "are_multiplied_elsewhere")}


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


class Nir(Vocabulary):
    common = _names("fadd fmul fneg iadd iand ior inot bcsel")
    basic = common + _names(
        """fabs fsat fmin fmax frcp frsq fsqrt fexp2 flog2 ffloor fceil ftrunc ffract flt fge feq
        fneu ineg iabs imul ixor ishl ishr ushr imin imax umin umax ieq ine ilt ige ult uge b2i b2f
        u2u i2i f2f i2f u2f f2i f2u"""
    )
    optional = _names(
        """fsub ffma flrp fdiv fsign isub iadd3 imad ubfe ibfe bitfield_select extract_u8 extract_i8
        extract_u16 extract_i16 uadd_sat usub_sat uadd_carry usub_borrow urol bitz bitnz
        pack_32_2x16_split pack_64_2x32_split unpack_32_2x16_split_x unpack_32_2x16_split_y
        unpack_64_2x32_split_x unpack_64_2x32_split_y"""
    )
    indexed = _names("extract_u8 extract_i8 extract_u16 extract_i16 insert_u8 insert_u16")
    fused = ("ffma", "iadd3", "imad")
    declared = (
        (LIBRARY / "predicates.rw", "is_a_number is_finite is_not_negative is_not_positive"),
        (LIBRARY / "predicates.rw", "is_zero_to_one is_integral fits_mask"),
        (LIBRARY / "predicates.rw", "are_added_elsewhere are_multiplied_elsewhere"),
        (_MESA, "only_lower_8_bits_used only_lower_16_bits_used is_only_used_as_float_nsz"),
        (_MESA, "is_not_fmul"),
    )
    rings = (
        Ring("fadd", "fsub", "fneg", "fmul", "ffma", "fdiv", "frcp", "is_not_fmul", **_SHARING),
        Ring("iadd", "isub", "ineg", "imul", **_SHARING),
    )

    def cost(self, op: Op) -> int:
        return 0 if op.name in FREE else _COSTS.get(op.name, 1)

    def has_only_reads(self, ir: Any, value: Any, times: int) -> bool:
        return bool(value[0].uses == times)


VOCABULARY = Nir()
