import re

import pytest

from rewrite.core.table import builtins
from tests.rules.shaders import all_options, one_of_each, opcodes, optimiser, rule_set

# What each option takes out of a shader.
REMOVES = {
    "lower_fdiv": "fdiv",
    "lower_fmod": "fmod frem",
    "lower_fpow": "fpow",
    "lower_fsat": "fsat",
    "lower_fsign": "fsign",
    "lower_ffract": "ffract",
    "lower_scmp": "slt sge seq sne",
    "lower_fdph": "fdph",
    "lower_fdot": "fdot2 fdot3 fdot4 fdot5 fdot8 fdot16 fdph",
    "lower_fsub": "fsub",
    "lower_isub": "isub",
    "lower_iabs": "iabs",
    "lower_isign": "isign",
    "lower_uadd_carry": "uadd_carry",
    "lower_usub_borrow": "usub_borrow",
    "lower_uadd_sat": "uadd_sat uadd_sat@8",
    "lower_usub_sat": "usub_sat",
    "lower_iadd_sat": "iadd_sat isub_sat iadd_sat@64",
    "lower_hadd": "ihadd uhadd irhadd urhadd",
    "lower_hadd64": "ihadd@64 urhadd@64",
    "lower_mul_2x32_64": "imul_2x32_64 umul_2x32_64",
    "lower_bitfield_extract": "ubitfield_extract ibitfield_extract",
    "lower_bitfield_extract8": "ubitfield_extract@8 ibitfield_extract@8",
    "lower_bitfield_extract16": "ubitfield_extract@16 ibitfield_extract@16",
    "lower_bitfield_insert": "bitfield_insert bitfield_insert@16",
    "lower_bitfield_reverse": "bitfield_reverse bitfield_reverse@8 bitfield_reverse@64",
    "lower_bit_count": "bit_count bit_count@16 bit_count@64",
    "lower_ifind_msb": "ifind_msb",
    "lower_find_lsb": "find_lsb find_lsb@16",
    "lower_extract_byte": "extract_u8 extract_i8",
    "lower_extract_word": "extract_u16 extract_i16",
    "lower_insert_byte": "insert_u8",
    "lower_insert_word": "insert_u16",
    "lower_pack_split": "pack_32_2x16 pack_64_2x32 pack_32_4x8 unpack_32_2x16 unpack_64_2x32",
    "lower_pack_32_4x8": "pack_32_4x8 pack_32_4x8_split",
    "lower_unpack_32_2x16_split": "unpack_32_2x16_split_x unpack_32_2x16_split_y",
    "lower_unpack_64_2x32_split": "unpack_64_2x32_split_x unpack_64_2x32_split_y",
    **{f"lower_{op}{n}": f"{op}@{n}" for op in ("ffma", "flrp") for n in (16, 32, 64)},
}
# The other options of packs are named after their opcode.
REMOVES |= {o: o[6:] for o in all_options() if "pack_" in o and o not in REMOVES}


def base_names(text):
    return set(re.sub(r"@\d+", "", text).split())


def test_every_lowering_option_is_tried():
    untried = {option for option in all_options() if option.startswith("lower_")} - REMOVES.keys()
    assert untried == {"lower_fcanonicalize"}


@pytest.mark.parametrize("option", [o for o in REMOVES if o not in ("lower_fsub", "lower_isub")])
def test_an_option_removes_its_opcodes(option):
    shader = one_of_each(REMOVES[option].split())
    left = opcodes(optimiser([option], ["lower"]).apply(shader, verify=True).text)
    assert not base_names(REMOVES[option]) & set(left)


def test_nothing_is_lowered_unasked():
    shader = one_of_each(" ".join(REMOVES.values()).split())
    assert optimiser([], ["lower"]).apply(shader).fired == {}


def test_the_library_brings_no_lowered_opcode_back():
    names = " ".join(REMOVES.values())
    result = optimiser(all_options()).apply(one_of_each(names.split()), verify=True)
    assert not {*base_names(names), "fcanonicalize"} & set(opcodes(result.text))


def test_no_tgsi_opcode_is_left():
    names = [name for name in builtins().ops if name.startswith("tgsi_")]
    result = optimiser().apply(one_of_each(names), verify=True)
    assert len(names) > 35
    assert [name for name in opcodes(result.text) if name in names] == []


@pytest.mark.mesa
def test_options_are_fields_of_mesas(mesa_src):
    header = (mesa_src / "src/compiler/nir/nir_shader_compiler_options.h").read_text()
    declared = {o for scope in rule_set("lower").scopes.values() for o in scope.options.values()}
    fields = {option.condition.partition("->")[2] or option.name for option in declared}
    assert fields <= set(re.findall(r"bool (\w+);", header))


@pytest.mark.shared
def test_real_shaders_survive_every_lowering(corpus):
    lowering = optimiser(all_options())
    for path in sorted((corpus / "nir").glob("*.nir"))[::12]:
        left = opcodes(lowering.apply(path, verify=True).text)
        assert not base_names(" ".join(REMOVES.values())) & set(left), path.name
