"""Opcodes that a rule file declares with their encoding."""

import pytest

from rewrite.errors import InputError
from tests.dialects.amd.engine.shaders import rewritten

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
