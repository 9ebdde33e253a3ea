"""What `rewrite discover` may write for ACO, and what the opcodes cost.

The engine declines what a generation lacks, and a finding that never fires is dropped.
"""

from __future__ import annotations

import re
from types import MappingProxyType

from rewrite.core.dialect import Vocabulary
from rewrite.lang.terms import Op

_QUARTER_RATE = re.compile(r"v_((rcp|rsq|sqrt|exp|log|sin|cos)_f\d+|mul_(lo|hi)_[iu]32)")


def _names(text: str, *types: str) -> tuple[str, ...]:
    return tuple(f"v_{name}_{kind}" for name in text.split() for kind in types)


class Amd(Vocabulary):
    common = ("neg", *_names("add mul fma", "f32", "f16"), "v_add_u32", "v_cndmask_b32")
    basic = (
        *common,
        *("abs", "s_and_b64", "s_or_b64", "s_xor_b64", "s_andn2_b64", "s_orn2_b64"),
        *_names("min max min3 max3 med3 rcp rsq sqrt floor fract", "f32", "f16"),
        *_names("cmp_lt cmp_ge cmp_eq cmp_neq cmp_nlt cmp_nge", "f32", "f16"),
        *_names("min max cmp_lt cmp_ge", "u32", "i32"),
        *_names("and or xor not lshlrev lshrrev and_or lshl_or or3 bfi", "b32"),
        *_names("sub add3 lshl_add add_lshl bfe mul_lo", "u32"),
        *_names("cmp_eq cmp_lg ashrrev bfe", "i32"),
        *_names("cvt_f32", "u32", "i32", "f16", "ubyte0"),
    )
    spellings = MappingProxyType(
        {"find_lsb": "v_ffbl_b32({})", "bit_count": "v_bcnt_u32_b32({}, 0)"}
        | {"ineg": "v_sub_u32(0, {})"}
    )

    def cost(self, op: Op) -> int:
        return 4 if _QUARTER_RATE.fullmatch(op.name) else op.cost


VOCABULARY = Amd()
