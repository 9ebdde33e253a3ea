"""Operands from another lane: what is proved of them, and where the engine puts them."""

import pytest

from rewrite import check_rules
from rewrite.core.evaluate import fold_op
from rewrite.core.table import named
from rewrite.dialects.amd import dpp
from rewrite.optimise.problems import Mismatch
from rewrite.sources import load_text
from tests.dialects.amd.engine.shaders import rewritten

FOLD = "v_mov_b32(dpp(a, #c)) => dpp(a, c)"
OTHER_OPERAND = "v_sub_f32(dpp(a, #c), b) => v_sub_f32(a, dpp(b, c))"
VERDICTS = {
    FOLD: "proved",
    "v_add_f32(v_mov_b32(dpp(a, #c)), b) => v_add_f32(dpp(a, c), b)": "proved",
    "v_sub_u32(dpp(a, 0xe4), a) as r => 0": "proved",  # Each lane reads itself.
    "v_mov_b32(dpp(a, 0x161)) => v_mov_b32(dpp(a, 0xb1))": "proved",  # Both swap neighbours.
    OTHER_OPERAND: "refuted",
    "v_add_u32(dpp(a, #c), b) => v_add_u32(dpp(b, c), a)": "refuted",
    "v_mov_b32(dpp(a, 0xb1)) => a": "refuted",
    "v_mov_b32(dpp(a, 0x20000b1)) => v_mov_b32(dpp(a, 0xb1))": "refuted",  # An inactive lane.
    "v_mov_b32(dpp(#k, 0x101)) => k": "refuted",  # The last lane of a row reads 0.
    "v_mov_b32(dpp(a, 0x130)) => 0": "refuted",  # wave_shl is not modelled, so it gives anything.
    "v_mov_b32(dpp(a, 0x130)) => v_mov_b32(dpp(a, 0x138))": "refuted",
    # In an inactive lane, a copy holds something else.
    "v_mov_b32(dpp(a, #c)) => v_mov_b32(dpp(v_mov_b32(a), c))": "unknown",
    "op moved(a: uint32): uint32 = dpp(a, 0xb1)\nv_mov_b32(a) => moved(a)": "unknown",
}


@pytest.mark.parametrize("rule", VERDICTS)
def test_verdict(rule):
    assert [each.status for each in check_rules(load_text(f"layer vop3\n{rule}"))] == [
        VERDICTS[rule]
    ]


@pytest.mark.parametrize(
    ("words", "sources"),
    [
        ("quad_perm:[1,1,0,3]", {0: 1, 1: 1, 2: 0, 23: 23}),
        ("row_shl:2", {0: 2, 29: 31, 30: 64}),
        ("row_shr:2", {17: 64, 18: 16}),
        ("row_ror:3", {3: 0, 32: 45}),
        ("row_mirror", {0: 15, 20: 27}),
        ("row_half_mirror", {0: 7, 9: 14}),
        ("row_share:5", {0: 5, 63: 53}),
        ("row_xmask:9", {1: 8, 48: 57}),
        ("dpp8:[7,0,1,2,3,4,5,6]", {0: 7, 41: 40}),
    ],
)
def test_the_lane_that_a_control_reads(words, sources):
    control = dpp.read([words] if "dpp8" in words else [words, "bound_ctrl:1"])
    op, sizes = named("dpp_source"), [32, 32, 64]
    found = {lane: fold_op(op, [[control], [lane], [0]], sizes, 32)[0] for lane in sources}
    assert found == sources


SWAP = "quad_perm:[1,0,3,2] bound_ctrl:1"
EIGHT = "dpp8:[1,0,3,2,5,4,7,6] fi"


@pytest.mark.parametrize(
    ("control", "reader", "gfx", "expected"),
    [
        (SWAP, "v_add_f32 %20, %2", 90, "v_add_f32 %1, %2"),
        (SWAP, "v_sub_f32 %2, -%20", 90, "v_subrev_f32 -%1, %2"),
        (SWAP, "v_sub_u32 %2, %20", 110, None),  # Hardware would permute the wrong operand.
        (SWAP, "v_add_f32 %20, %20", 110, None),
        (SWAP, "v_add_f32 %20, %2 clamp", 103, None),
        (SWAP, "v_add_f32 %20, %2 clamp", 110, "v_add_f32 %1, %2 clamp"),
        (SWAP, "v_fma_f32 %2, %20, %5", 103, None),
        (SWAP, "v_fma_f32 %2, %20, %5", 110, "v_fma_f32 %1, %2, %5"),
        (SWAP, "v_fma_f32 %2, %3, %20", 110, None),
        (SWAP, "v_add_f32 %5, %20", 110, None),
        (SWAP, "v_add_f32 %5, %20", 115, "v_add_f32 %1, %5"),
        (SWAP, "v_add_f32 0x40400000, %20", 120, None),
        (EIGHT, "v_add_f32 %20, %2", 103, "v_add_f32 %1, %2"),
        (EIGHT, "v_add_f32 -%20, %2", 103, None),
        ("row_shl:1", "v_add_f32 %20, %2", 103, None),
        ("row_shl:1 row_mask:0x3 bound_ctrl:1", "v_add_f32 %20, %2", 103, None),
    ],
)
def test_a_move_goes_into_a_reader_that_can_take_it(control, reader, gfx, expected):
    code = f"v1: %20 = v_mov_b32 %1 {control}; v1: %21 = {reader}"
    after = f"v1: %21 = {expected} {control}" if expected else code
    assert rewritten(code, gfx=gfx, rules=FOLD) == after


@pytest.mark.parametrize("between", ["BB1", "p_demote_to_helper %10"])
def test_it_stays_under_its_own_exec(between):
    code = f"v1: %20 = v_mov_b32 %1 {SWAP}; {between}; v1: %21 = v_add_f32 %20, %2"
    assert rewritten(code, rules=FOLD) == code


@pytest.mark.parametrize("value", ["1.0", "%5"])
def test_it_reads_the_vgpr_and_not_what_was_copied_there(value):
    copy = f"v1: %19 = p_parallelcopy {value}; "
    code = f"{copy}v1: %20 = v_mov_b32 %19 row_shl:1 bound_ctrl:1; v1: %21 = v_add_f32 %20, %2"
    assert f"{copy}v1: %2" in rewritten(code, rules=FOLD)


def test_verify_knows_what_a_copy_of_a_uniform_value_holds():
    code = "s1: %18 = p_as_uniform %1; v1: %19 = p_parallelcopy %18;"
    code += f" v1: %20 = v_mov_b32 %19 {SWAP}; v1: %21 = v_add_f32 %20, %2"
    assert rewritten(code, rules=FOLD) == f"v1: %21 = v_add_f32 %1, %2 {SWAP}"


@pytest.mark.parametrize(
    ("rule", "control"),
    [
        (OTHER_OPERAND, "quad_perm:[0,1,0,1]"),
        ("v_sub_f32(dpp(a, #c), b) => v_sub_f32(a, b)", "row_share:0"),
        ("v_sub_f32(dpp(a, #c), b) => v_sub_f32(0.0, b)", "row_shr:1"),
    ],
)
def test_verify_sees_a_wrong_lane(rule, control):
    with pytest.raises(Mismatch):
        rewritten(f"v1: %20 = v_sub_f32 %1, %2 {control} bound_ctrl:1", rules=rule)


def test_a_namesake_is_not_dpp():
    rules = "op dpp(a: uint32, c: uint32): uint32 = a\nv_mov_b32(dpp(a, #c)) => a"
    code = f"v1: %20 = v_mov_b32 %1 {SWAP}"
    assert rewritten(code, rules=rules) == code
