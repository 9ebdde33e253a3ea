"""What AMD and LLVM call the opcodes that ACO knows by their oldest names."""

import re

# From the generation given, the first pattern that fits is replaced.
_RENAMED = (
    (90, r"(v_cmp)_lg(_[iu]\d+)", r"\1_ne\2"),
    (90, r"p_(v_fma_mixlo_f16)_rtz", r"\1"),
    (101, r"(v_(?:add|sub|subrev))(_[iu](?:16|32))", r"\1_nc\2"),
    (101, r"v_addc_co_u32", r"v_add_co_ci_u32"),
    (101, r"v_subb(rev|)_co_u32", r"v_sub\1_co_ci_u32"),
    (110, r"(v_(?:mul|fma))_legacy_f32", r"\1_dx9_zero_f32"),
    (110, r"(s_(?:and|or))n2(_b\d+)", r"\1_not1\2"),
    (110, r"v_cvt_pkrtz_f16_f32", r"v_cvt_pk_rtz_f16_f32"),
    (110, r"v_ffbh_u32", r"v_clz_i32_u32"),
    (110, r"v_ffbh_i32", r"v_cls_i32"),
    (110, r"v_ffbl_b32", r"v_ctz_i32_b32"),
    (110, r"s_ff1(_i32_b\d+)", r"s_ctz\1"),
    (110, r"s_flbit_i32_b(\d+)", r"s_clz_i32_u\1"),
    (110, r"s_flbit(_i32(?:_i64)?)", r"s_cls\1"),
    (120, r"([vs]_(?:pk_)?(?:min|max|med|minmax|maxmin)3?)(_f\d+)", r"\1_num\2"),
    (120, r"(s_(?:add|sub))(_[iu]32)", r"\1_co\2"),
    (120, r"(s_(?:add|sub))[cb]_u32", r"\1_co_ci_u32"),
    (120, r"(s_(?:add|sub))_u64", r"\1_nc_u64"),
)


def mnemonic(name, gfx):
    name = name.removesuffix("_e64")
    for since, old, new in _RENAMED:
        if gfx >= since and (found := re.fullmatch(old, name)):
            name = found.expand(new)
            break
    return name.replace("fma_mix", "mad_mix") if gfx == 90 else name


def is_alu(encoding):
    """The others are ACO's pseudo-instructions, and addresses."""
    return encoding.format.startswith(("vop", "sop"))
