"""Rewrites that would go beyond their proofs, in both engines."""

import pytest

from rewrite.sources import load_text
from tests.dialects.amd.host.engines import Engines
from tests.dialects.amd.host.programs import LOOP_EXIT, LOOP_HEADER, NUW, SCC, Const, Program

pytestmark = pytest.mark.mesa
RULES = """layer vop3
fact is_24bit(a: uint32) = ult(a, 0x1000000)
kept:     v_and_b32(0xffff, v_xor_b32(uword1(a), 5) as m) => m
twice:    v_and_b32(0xff, a) => v_xor3_b32(a, 0, v_lshlrev_b32(8, v_lshrrev_b32(8, a)))
cleared:  v_and_b32(0xffff0000, v_xor_b32(uword1(a), 5)) => 0
as_is:    v_or_b32(a, v_and_b32(0xff000000, v_xor_b32(uword1(b), 5))) => a
moved:    v_mov_b32(a) => a
carries:  v_min_u32(v_add_u32(a, c) as m, v_add_u32(b, c) as n)
    => v_min_u32(v_add_co_u32(a, c), v_add_co_u32(b, c))  if not m.clamp and not n.clamp
short:    v_xor_b32(a, v_lshrrev_b32(24, b)) => a  if is_24bit(b)
promise:  s_cselect_b32(s_add_i32[nuw](a, b), s_add_i32(a, b), c)
    => s_cselect_b32(s_add_u32[nuw](a, b), s_add_u32(a, b), c)
subtract: v_add_u32(a, v_sub_u32(0, b)) => v_sub_u32(a, b)
fuse:     v_add_f32(v_mul_f32(a, b), c) => v_fma_f32(a, b, c)  if contract
unit:     v_fma_f32(a, 1.0, c) => v_add_f32(a, c)
and_not:  s_and_b64(a, s_not_b64(b)) => s_andn2_b64(a, b)
"""
# No rule uses these.
DECLARATIONS = """layer vop3
op v_subrev_u32(a: uint32, b: uint32): uint32 = a
op v_fmaak_f32(a: float32, b: float32, c: float32): float32 [format=vop3] = a
op s_andn2_b32(a: uint32, b: uint32): uint32 [format=sop2, scc] = a
op v_not_in_aco(a: uint32): uint32 [format=vop1] = a
"""
TEN = Const(0x41200000)
HIGH_WORD = {"sdwa": 1, "sel0": 16, "sel1": 10, "dst_sel": 16}


@pytest.fixture(scope="module")
def engines(mesa_src, tmp_path_factory):
    rules, scopes = load_text(RULES).rules, load_text(DECLARATIONS).scopes.values()
    return Engines(mesa_src, tmp_path_factory.mktemp("refusals"), rules, scopes=scopes)


def assert_nothing_fires(engines, program):
    [result] = engines.run(program)
    assert not result.fired
    engines.compare(program, result)


@pytest.mark.parametrize("rule", ["kept", "twice"])
def test_no_rewrite_rests_on_the_bits_beyond_a_narrow_register(engines, rule):
    program = Program(103, "v1")
    _, value = program.raw("p_split_vector", "v2b v2b", *program.inputs)
    if rule == "kept":
        value = program.op("v_xor_b32", Const(5), value)
    program.keep(program.op("v_and_b32", Const(0xFFFF if rule == "kept" else 0xFF), value))
    assert_nothing_fires(engines, program)


@pytest.mark.parametrize(("mask", "reader"), [(0xFFFF0000, "v_sub_u32"), (0xFF000000, "v_or_b32")])
def test_no_instruction_stays_in_which_garbage_was_seen_as_zeros(engines, mask, reader):
    program = Program(103, "v1")
    _, half = program.raw("p_split_vector", "v2b v2b", *program.inputs)
    value = program.op("v_xor_b32", Const(5), half)
    program.keep(program.op(reader, value, program.op("v_and_b32", Const(mask), value)))
    assert_nothing_fires(engines, program)


def test_garbage_is_not_handed_to_two_readers_of_a_part(engines):
    program = Program(103, "v1b")
    whole = program.op("v_mov_b32", *program.inputs)
    half, _ = program.raw("p_split_vector", "v2b v2b", whole)
    program.keep(program.op("v_sub_u16", half, half))
    assert_nothing_fires(engines, program)


def test_an_instruction_on_garbage_stands_for_none_on_zeros(engines, amd):
    program = Program(103, "v1 v1 v1")
    whole, a, b = program.inputs
    _, half = program.raw("p_split_vector", "v2b v2b", whole)
    sums = program.op("v_add_u32", a, half), program.op("v_add_u32", a, whole, **HIGH_WORD)
    program.keep(program.op("v_min_u32", *sums))
    ten = program.copy("v1", TEN)
    program.keep(program.op("v_mul_f32", program.op("v_mul_f32", a, ten), half))
    program.keep(program.op("v_mul_f32", program.op("v_mul_f32", b, ten), whole, **HIGH_WORD))
    assert_nothing_fires(engines, program)
    assert_nothing_fires(amd, program)


def test_the_library_neither_repeats_garbage_nor_takes_it_for_flushed(amd):
    program = Program(103, "v2b v1 v1 v1 mask")
    half, a, b, c, mask = program.inputs
    shared = program.op("v_xor_b32", half, a)
    program.keep(*(program.op("v_xor_b32", shared, other) for other in (b, c)))
    arms = program.copy("v2b", Const(0, 16)), program.op("v_add_f32", a, b)
    chosen = program.op("v_cndmask_b32", *arms, mask)
    program.keep(program.op("v_mul_f32", Const(0x3F800000), chosen))
    assert_nothing_fires(amd, program)


@pytest.mark.parametrize(("kind", "fires"), [(0, True), (LOOP_EXIT, False)])
def test_a_mark_in_a_loop_says_nothing_after_it(engines, kind, fires):
    program = Program(103, "v1")
    program.block(kind=LOOP_HEADER)
    [scalar] = program.raw("p_unit_test", "s1")
    product = program.op("v_mul_u32_u24", scalar._replace(mark=24), *program.inputs)
    program.block(kind=kind)
    top = program.op("v_lshrrev_b32", Const(24), scalar, vop3=1)
    program.keep(program.op("v_xor_b32", product, top))
    [result] = engines.run(program)
    assert bool(result.fired) == fires
    engines.compare(program, result)


def test_new_instructions_that_differ_in_a_promise_stay_apart(engines):
    program = Program(103, "s1 s1 s1")
    a, b, c = program.inputs
    sums = program.op("s_add_i32", a, b, flags=NUW), program.op("s_add_i32", a, b)
    program.keep(program.op("s_cselect_b32", *sums, c._replace(register=SCC)))
    [result] = engines.run(program)
    assert (result.after.count("s_add_u32"), result.after.count("(nuw)")) == (2, 1)
    engines.compare(program, result)


def test_no_built_in_opcode_is_written_with_a_declared_name(engines):
    program = Program(103, "v1 v1 s1", wave=32)
    a, b, scalar = program.inputs
    program.keep(program.op("v_add_u32", a, program.op("v_sub_u32", Const(0), scalar, vop3=1)))
    program.keep(program.op("v_add_f32", TEN, program.op("v_mul_f32", a, b)))
    less, more = (program.op(name, a, b) for name in ("v_cmp_lt_u32", "v_cmp_gt_u32"))
    program.keep(program.op("s_and_b64", less, program.op("s_not_b64", more)))
    [result] = engines.run(program)
    assert set(result.fired) == {"subtract", "fuse"}
    assert not {"v_subrev_u32", "v_fmaak_f32", "s_andn2_b32"} & {*result.opcodes()}


def test_no_built_in_opcode_is_read_from_a_declared_name(engines):
    program = Program(103, "v1")
    program.keep(*program.raw("v_fmaak_f32", "v1", Const(0x3F800000), *program.inputs, TEN))
    [result] = engines.run(program)
    assert result.opcodes() == ["v_fmaak_f32"]
