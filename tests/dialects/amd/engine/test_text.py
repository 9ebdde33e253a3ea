"""Reading and writing the text of `aco_print_program`."""

import pytest

from rewrite.apply import read_dump
from rewrite.errors import InputError
from rewrite.optimise.shader import Target
from tests.dialects.amd.engine.shaders import rewrite_text, shader

FUSABLE = "v1: %20 = v_mul_f32 %1, %2; v1: %21 = v_add_f32 %20, %3"
VARIED = shader("""
    s1: %20 = p_parallelcopy 0x40400000
    v2b: %21, v2b: %22 = p_split_vector %1
    v1: %23 = v_cvt_f32_f16 %22
    v1: (precise)(SzInfNaNPreserve)%24 = v_mul_f32 %20, -|%23| *0.5 clamp
    v1: %25 = v_fmamk_f32 %24, %2, 0x40a00000
    v1: %26 = v_pk_mul_f16 %25.yx*[-1,1], neg(1.0.xx)
    v1: %27 = v_mov_b32 %26 quad_perm:[1,0,3,2] bound_ctrl:1 fi
    v1: (nuw)%28 = v_add_u32 (is16bit)%27, %2 dst_sel:dword src0_sel:dword src1_sel:sbyte2
    v1: %29 = v_lshlrev_b32 2, %28
    v1: %30, s2: %31 = v_add_co_u32_e64 %29, %3
    s2: %32 = v_cmp_lt_f32 1/(2*PI), %30
    s2: %33, s1: %34:scc = s_not_b64 %32
    s2: %35, s1: %36:scc = s_and_b64 %33, %0:exec
    p_cbranch_z %35 BB1
    BB1
    v1: %37 = p_phi %30, %39
    v1: %38 = v_fma_mix_f32 -hi(%37), lo(0x3c004200), neg(0)
    v1: %39 = p_extract %38, 1, 16, 0
    v4: %40 = image_sample %5, %6,  v1: undef, %39 2d
    exp %40, %31
""")


def read(text, gfx=103):
    return read_dump(text, "shader.aco", Target(gfx=gfx))


def test_a_shader_is_written_as_it_was_read():
    text = VARIED + "\n/* constant data */\n[000000]  3f800000 00000000\n\n"
    assert read(text).text() == text


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", "    "),
        lambda text: text.replace(" = ", "\t=\t").replace(", %", ",\t%"),
        lambda text: text.replace("\n", "  \n").rstrip(),
        lambda text: "\ufeff" + text.replace("v_mul_f32", "\x1b[1mv_mul_f32\x1b[0m"),
    ],
)
def test_how_a_dump_was_saved_makes_no_difference(save):
    clean, _ = rewrite_text(shader(FUSABLE))
    assert "v_fma_f32" in clean
    assert rewrite_text(save(shader(FUSABLE)))[0].split() == clean.split()


def test_log_lines_and_several_shaders():
    text = f"compiling é\n{shader(FUSABLE)}\nradv: 2 of 2\n{shader(FUSABLE)}done\n"
    result, outcomes = rewrite_text(text)
    assert [(each.before, each.after) for each in outcomes] == [(2, 1), (2, 1)]
    assert "radv: 2 of 2" in result


@pytest.mark.parametrize("definition", ["(strict)%21", "(NaNPreserv)%21"])
def test_a_flag_that_is_not_known_keeps_an_instruction_as_it_is(definition):
    text = shader(FUSABLE.replace("%21", definition))
    assert rewrite_text(text)[0] == text


@pytest.mark.parametrize(
    ("line", "mesa", "fires"),
    [
        ("s2: %20 = v_cmp_neq_f32 %1, %1", (25, 0), True),
        ("s2: (precise)%20 = v_cmp_neq_f32 %1, %1", None, False),
        ("v1: (SzInfNaNPreserve)%20 = v_sub_f32 %1, %1", (26, 1), True),
        ("v1: (SzInfNaNPreserve)%20 = v_sub_f32 %1, %1", (25, 0), False),
        ("v1: (precise)%20 = v_mul_f32 %1, %1", (26, 1), True),
        ("v1: (precise)%20 = v_mul_f32 %1, %1", (25, 0), False),
        ("s2: (SzPreserve)%20 = v_cmp_class_f32 %1, 32", None, False),
    ],
)
def test_a_flag_means_what_it_did_in_its_release(line, mesa, fires):
    rules = """v_cmp_neq_f32(a, a) => v_cmp_lt_f32(a, a)  if nnan
               v_sub_f32(a, a) => 0.0  if inexact
               v_mul_f32(a, a) => v_fma_f32(a, a, -0.0)  if nnan
               v_cmp_class_f32(a, 0x20) => v_cmp_lt_f32(a, a)  if nsz"""
    text = shader(line)
    assert (rewrite_text(text, rules=rules, mesa=mesa)[0] != text) == fires


def test_code_with_registers_is_text_between_the_shaders():
    late = shader(FUSABLE).replace("After Instruction Selection", "After RA")
    result, outcomes = rewrite_text(f"{shader(FUSABLE)}\n{late}disasm:\n\tv_mov_b32 v0, v1\n")
    assert [(each.before, each.after) for each in outcomes] == [(2, 1)]
    assert late in result


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (shader(FUSABLE).replace("\ts_endpgm\n", ""), "truncated"),
        (shader(FUSABLE).replace("\ts_endpgm\n", "") + shader(FUSABLE), "truncated"),
        (shader(FUSABLE)[:-30], "truncated"),
        (shader(FUSABLE).replace("\t exp", "warning: low memory\n\t exp"), "not a line of an ACO"),
        (shader(FUSABLE) + "warning\nBB1\n\ts_endpgm\n", "not a line of an ACO"),
        (shader("v1: %20 = not an opcode"), "not a line of an ACO"),
        (shader("v1: %20 = v_not_b32 %99"), "%99 is used before it is defined"),
        (shader("v1: %1 = v_not_b32 %2"), "%1 is defined twice"),
    ],
)
def test_damage_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("gfx", [None, 80, 130])
def test_the_generation_must_be_a_modelled_one(gfx):
    with pytest.raises(InputError, match=r"--gfx 10\.3"):
        read(shader(FUSABLE), gfx)
