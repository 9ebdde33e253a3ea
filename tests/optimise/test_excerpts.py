"""A few pasted lines of NIR or ACO."""

import random

import pytest

from rewrite.errors import InputError
from tests.dialects.amd.engine.shaders import rewrite_text
from tests.dialects.amd.engine.test_text import VARIED
from tests.dialects.nir.engine.shaders import BLUR, RULES, optimiser, run

FUSABLE = "32 %8 = fmul %1, %2\n32 %9 = fadd %8, %3\n"


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_unknown_values_are_inputs_and_unread_results_are_live():
    assert lines(run(RULES, FUSABLE).text) == [
        "// live in: 32 %1, 32 %2, 32 %3",
        "32 %9 = ffma %1, %2, %3",
        "// live out: %9",
    ]


def test_an_excerpt_that_does_not_change_is_written_as_it_was():
    text = "Look:\n```\n32 %8 = fmul %1, %2\n...\n@sink (%8)\n```\nWhy?\n"
    assert run(RULES, text).text == text


@pytest.mark.parametrize("text", ["// live out: %8\n" + FUSABLE, FUSABLE + "// live out: %8\n"])
def test_a_comment_keeps_an_inner_result(text):
    assert not run(RULES, text).fired


def test_a_live_result_may_become_an_input():
    assert lines(run(RULES, "16 %9 = iadd %7, %0 (0x0)").text) == [
        "// live in: 16 %7",
        "// live out: %7",
    ]


def test_a_rounded_float_is_not_a_constant():
    text = "32 %8 = fmul %1, %2 (1.000000)\n32 %9 = fadd %8, %3"
    result = run(RULES, text)
    assert result.fired == {"fuse": 1}
    assert "ffma %1, %2 (1.000000), %3" in result.text


def test_shapes_come_from_readers():
    text = "1 %7 = flt %5, %1.z\n16x2 %8 = fmul %1.xy, %2\n16x2 %9 = fadd %8, %3.hh"
    result = run(RULES, text, mesa="26.1")
    assert lines(result.text)[0] == "// live in: 16 %5, 16x4 %1, 16x2 %2, 16x16 %3"
    assert not result.warnings


def test_a_size_that_nothing_shows():
    rule, text = "inot(ilt(a@32, b)) => ige(a, b)", "1 %3 = ilt %1, %2\n1 %4 = inot %3"
    assert "taken to have 32 bits" in run(rule, text).warnings[0].message
    assert run(rule, text).fired
    assert not run(rule, "// live in: 64 %2\n" + text).fired
    assert not run("u2u32(a@32) => a", "32 %2 = u2u32 %1").fired


def test_licences_wait_for_the_release():
    rule, text = "fadd(a, fneg(a)) => 0.0  if nnan and ninf", "32 %2 = fneg %1\n32 %3 = fadd %1, %2"
    assert not run(rule, text).fired
    assert not run(rule, text, mesa="25.0").fired
    assert run(rule, text, mesa="26.1").fired
    assert run(rule, text + "\n32 %4 = fabs %1 // preserve:nan").fired
    assert not run(rule, "float_controls_execution_mode: 0x92\n" + text, mesa="25.0").fired
    assert run(rule, "float_controls_execution_mode: 0x49\n" + text, mesa="25.0").fired


@pytest.mark.parametrize("between", ["...", "} else {"])
def test_nothing_merges_across_unknown_control_flow(between):
    text = f"32 %2 = inot %1\n@sink (%2)\n{between}\n32 %3 = inot %1\n@sink (%3)\n"
    assert run("", text).text == text


def test_the_old_syntax():
    text = "vec1 32 ssa_8 = fmul ssa_1, ssa_2.y\nvec1 32 ssa_9 = fadd ssa_8, ssa_3"
    assert lines(run(RULES, text).text) == [
        "/* live in: 32 ssa_1, 32x4 ssa_2, 32 ssa_3 */",
        "vec1 32 ssa_9 = ffma ssa_1, ssa_2.y, ssa_3",
        "/* live out: ssa_9 */",
    ]


@pytest.mark.parametrize("text", [FUSABLE + "exact", "v1: %4 = v_add_f32 %3, %2\nclamp"])
def test_text_that_touches_the_last_line_may_be_a_part_of_it(text):
    with pytest.raises(InputError, match="join a wrapped line"):
        optimiser(gfx=11).apply(text)


def test_lines_beside_a_whole_shader_are_left_with_a_warning():
    result = run(RULES, FUSABLE + BLUR.read_text())
    assert result.text.startswith(FUSABLE)
    assert "outside any shader" in result.warnings[0].message


def test_aco():
    text = "v1: %3 = v_mul_f32 %1, %2\nv1: %4 = v_add_f32 %3, %2\nv1: %6 = v_cndmask_b32 %4, %1, %5"
    assert lines(rewrite_text(text)[0]) == [
        "// live in: v1: %1, v1: %2, s2: %5",
        "v1: %4 = v_fma_f32 %1, %2, %2",
        "v1: %6 = v_cndmask_b32 %4, %1, %5",
        "// live out: %6",
    ]


def test_acos_register_classes_can_be_stated():
    text = "v1: %3 = v_mul_f32 %1, %8\nv1: %4 = v_add_f32 %2, %3\n"
    assert "_f32 %1, %8, %2" in rewrite_text(text, 90)[0]
    scalars = "// live in: s1: %1, s1: %2\n" + text  # too many for gfx9's constant bus
    assert rewrite_text(scalars, 90)[0] == scalars


def test_an_unread_carry_is_live_unless_a_list_leaves_it_out():
    rule = "v_add_co_u32(a, 0) => a"
    text = "v1: %3, s2: %4 = v_add_co_u32 0, %1\nexp %3\n"
    assert rewrite_text(text, rules=rule)[0] == text
    assert "exp %1" in rewrite_text(text + "// live out: none", rules=rule)[0]


def windows(text, first, count, seed):
    chance, every = random.Random(seed), text.splitlines()
    starts = (chance.randrange(first, len(every) - 8) for _ in range(count))
    return ["\n".join(every[start : start + chance.randint(6, 20)]) for start in starts]


def test_any_stretch_of_a_shader_is_rewritten_correctly_and_reads_again():
    engine, fired = optimiser(RULES), 0
    body = BLUR.read_text().partition("impl main {")[2]
    for text in windows(body, 1, 40, 0):
        once = engine.apply(text, verify=True, clean_up=True)
        assert not engine.apply(once.text, verify=True).fired
        fired += once.fired.total()
    for text in windows(VARIED, 5, 20, 1):
        fired += sum(outcome.fired.total() for outcome in rewrite_text(text)[1])
    assert fired > 40
