"""Opcodes that a rule file declares with their encoding."""

import pytest

from rewrite.apply import Optimiser
from rewrite.errors import InputError
from rewrite.lang.rules import RuleSet
from rewrite.sources import load_text
from tests.dialects.amd.engine.shaders import rewritten, shader

AVERAGE = """
op v_avg_u32(a: uint32, b: uint32): uint32 [commutative, format=vop2, since=120] = uhadd(a, b)
v_avg_u32(a, a) => a
v_add_u32(v_and_b32(a, b), v_lshrrev_b32(1, v_xor_b32(a, b))) as r => v_avg_u32(a, b)
    if not r.clamp
"""
LONG = (
    "v1: %20 = v_and_b32 %5, %1; v1: %21 = v_xor_b32 %5, %1; v1: %22 = v_lshrrev_b32 1, %21;"
    " v1: %23 = v_add_u32 %20, %22"
)


def test_it_is_built_where_it_exists():
    assert rewritten(LONG, gfx=120, rules=AVERAGE) == "v1: %23 = v_avg_u32 %5, %1"
    assert rewritten(LONG, gfx=115, rules=AVERAGE) == LONG


def test_it_is_matched():
    assert rewritten("v1: %20 = v_avg_u32 %1, %1; exp %20", gfx=120, rules=AVERAGE) == "exp %1"


def test_a_namesake_without_an_encoding_is_not_the_instruction():
    rules = "op v_sad_u32(a: uint32, b: uint32, c: uint32): uint32 = c\nv_sad_u32(a, b, c) => c"
    code = "v1: %20 = v_sad_u32 %1, %2, %3"
    assert rewritten(code, rules=rules) == code


def test_it_is_not_taken_to_flush():
    rules = """
    fact is_canonical(a) = ieq(fcanonicalize(a), a) or fneu(a, a)
    use read_flushed(r) = fcanonicalize(r)
    op v_keep_f32(a: float32): float32 [format=vop1] = a
    v_keep_f32(0.0) => 0.0
    v_mul_f32(1.0, a) as r => a  if is_canonical(a) or read_flushed(r)
    """
    code = "v1: %20 = v_keep_f32 %1; v1: %21 = v_mul_f32 1.0, %20; v1: %22 = v_keep_f32 %21"
    assert rewritten(code, rules=rules) == code


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("v_x(a: uint32): uint32 [format=vop9]", "`vop9` is not a format"),
        ("v_x(a: uint32): uint32 [format=vop2]", "has these operands"),
        ("v_x(a: uint): uint [format=vop1]", "one size each"),
        ("v_x(a: uint32): uint32 [format=vop1, since=12]", "needs a generation"),
        ("v_x(a: uint32): uint32 [format=vop1, scc]", "has `scc`"),
        ("v_x(a: float32): float32 [format=sop1, omod]", "has `omod`"),
        ("v_x(a: uint32): uint32 [format=vop1, since=120, until=90]", "a later generation"),
        ("v_x(a: uint32): uint32 [since=120]", "has a `format`"),
        ("v_not_b32(a: uint32): uint32 [format=vop1]", "already has an encoding"),
    ],
)
def test_an_encoding_that_makes_no_sense_is_refused(declaration, message):
    name = declaration.partition("(")[0]
    with pytest.raises(InputError, match=message):
        rewritten(LONG, rules=f"op {declaration} = a\n{name}(a@32) => a")


MASKS = "s1: %20 = v_cmp_lt_u32 %1, %2; s1: %21 = v_cmp_lt_u32 %3, %2; "
FUSE = "v_add_f32(v_mul_f32(a, b), c) => v_fma_f32(a, b, c)  if contract"


def beside(declaration, rule, code, gfx=103):
    """The declaration is in a file of its own, and no rule uses it."""
    rules = load_text(f"layer vop3\n{rule}")
    own = load_text(f"layer vop3\nop {declaration}").scopes["<text>"]
    both = RuleSet(rules.rules, {**rules.scopes, "own": own})
    return Optimiser(both, gfx=gfx / 10, check=False).apply(shader(code), verify=True).text


@pytest.mark.parametrize(
    ("declaration", "rule", "code"),
    [
        (
            "v_subrev_u32(a: uint32, b: uint32): uint32 = a",
            "v_add_u32(a, v_sub_u32(0, b)) => v_sub_u32(a, b)",
            "v1: %20 = v_sub_u32 0, %5; v1: %21 = v_add_u32 %1, %20",
        ),
        (
            "v_fmaak_f32(a: float32, b: float32, c: float32): float32 [format=vop3] = a",
            FUSE,
            "v1: %20 = v_mul_f32 %1, %2; v1: %21 = v_add_f32 0x41200000, %20",
        ),
        (
            "s_and_b64(a: uint64, b: uint64): uint64 = a",
            "v_cmp_eq_u32(a, a) => true",
            "s2: %20 = v_cmp_eq_u32 %1, %1",
        ),
        (
            "s_andn2_b32(a: uint32, b: uint32): uint32 [format=sop2, scc] = a",
            "s_and_b64(a, s_not_b64(b)) => s_andn2_b64(a, b)",
            MASKS + "s1: %22, s1: %23:scc = s_not_b32 %21;"
            " s1: %24, s1: %25:scc = s_and_b32 %20, %22",
        ),
        ("p_parallelcopy(a: uint32): uint32 = 0", FUSE, "v1: %20 = v_add_u32 1, 2"),
    ],
)
def test_no_built_in_opcode_is_written_with_its_name(declaration, rule, code):
    assert declaration.partition("(")[0] not in beside(declaration, rule, code)


@pytest.mark.parametrize(
    ("declaration", "rule", "code"),
    [
        (
            "s_or_b32(a: uint32, b: uint32): uint32 [format=sop2, scc] = 0",
            "s_or_b64(a, a) => a",
            MASKS + "s1: %22, s1: %23:scc = s_or_b32 %20, %20",
        ),
        (
            "v_fmaak_f32(a: float32, b: float32, c: float32): float32 = a",
            "v_fma_f32(a, 1.0, c) => v_add_f32(a, c)",
            "v1: %20 = v_fmaak_f32 1.0, %2, 0x41200000",
        ),
        (
            "p_as_uniform(a: uint32): uint32 = 0",
            "v_mov_b32(a) => a",
            "s1: %20 = p_as_uniform %1; v1: %21 = v_mov_b32 %20; v1: %22 = v_not_b32 %21",
        ),
    ],
)
def test_no_built_in_opcode_is_read_from_its_name(declaration, rule, code):
    assert declaration.partition("(")[0] in beside(declaration, rule, code)
