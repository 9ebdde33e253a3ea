"""What the generated pass reads from the program, and what it must leave alone."""

import pytest

from rewrite.core.modes import IEEE, Mode
from tests.dialects.amd.host.programs import LOOP_HEADER, PRECISE, Const, Program, mode_bits

pytestmark = pytest.mark.mesa

ONE, MINUS_ONE, THREE = Const(0x3F800000), Const(0xBF800000), Const(0x40400000)
UNFUSED = ["v_mul_f32", "v_add_f32"]


def multiply_add(gfx=103, between=lambda program, product: None, flags=0, **settings):
    program = Program(gfx, "v1 v1 v1 mask", **settings)
    a, b, c, _ = program.inputs
    product = program.op("v_mul_f32", a, b, flags=flags)
    between(program, product)
    program.keep(program.op("v_add_f32", product, c))
    return program


def opcodes(engines, program):
    [result] = engines.run(program)
    engines.compare(program, result)
    return result.opcodes()


@pytest.mark.parametrize(
    ("gfx", "mode", "flags", "expected"),
    [
        (90, "ftz32", PRECISE, ["v_mad_f32"]),
        (90, "ieee", PRECISE, UNFUSED),
        (90, "ieee", 0, ["v_fma_f32"]),
        (103, "ftz32", PRECISE, UNFUSED),
        (103, "ftz32", 0, ["v_fma_f32"]),
        (110, "ftz32", 0, ["v_fma_f32"]),
    ],
)
def test_reads_generation_mode_and_flags(amd, gfx, mode, flags, expected):
    assert opcodes(amd, multiply_add(gfx, flags=flags, mode=Mode.parse(mode))) == expected


def test_leaves_a_generation_that_was_not_proved(amd):
    [result] = amd.run(multiply_add(80))
    assert (result.changed, result.after) == (False, result.before)


@pytest.mark.parametrize("mode", [0x01, 0x08, 0x10, 0x80], ids=hex)
def test_leaves_blocks_in_a_mode_that_was_not_proved(amd, mode):
    """These round up or down, or flush only inputs or only results."""
    program = multiply_add()
    program.block(mode)
    a, b, c, _ = program.inputs
    program.keep(program.op("v_add_f32", program.op("v_mul_f32", a, c), b))
    assert amd.run(program)[0].opcodes() == ["v_fma_f32", *UNFUSED]


@pytest.mark.parametrize(("first_mode", "stays"), [(Mode.parse("ftz32"), False), (IEEE, True)])
def test_a_result_from_another_mode_may_be_a_denormal(amd, first_mode, stays):
    program = Program(103, "v1 v1", mode=first_mode)
    total = program.op("v_add_f32", *program.inputs)
    program.block(mode_bits(Mode.parse("ftz32")))
    program.keep(program.op("v_mul_f32", ONE, total))
    assert ("v_mul_f32" in amd.run(program)[0].opcodes()) == stays


def write_exec(program, _):
    program.raw("s_and_saveexec_b64", "mask scc exec", program.inputs[3], "exec")


@pytest.mark.parametrize(
    "between",
    [
        lambda program, product: program.keep(product),
        lambda program, _: program.block(mode_bits(IEEE)),
        lambda program, _: program.block(kind=LOOP_HEADER),
        write_exec,
    ],
    ids=["another use", "another mode", "a loop", "exec write"],
)
def test_does_not_fuse_across(amd, between):
    found = amd.run(multiply_add(between=between))[0].opcodes()
    assert [name for name in found if name.startswith("v_")] == UNFUSED


@pytest.mark.parametrize(
    "between",
    [
        lambda program, _: program.keep(program.inputs[0]),
        lambda program, _: program.block(),
        lambda program, _: program.raw("p_demote_to_helper", "", program.inputs[3]),
    ],
    ids=["the same exec", "another block", "demote"],
)
def test_fuses_where_no_lane_has_been_added(amd, between):
    assert opcodes(amd, multiply_add(between=between))[-1] == "v_fma_f32"


@pytest.mark.parametrize(("field", "value"), [("clamp", 1), ("omod", 2), ("dpp", 1)])
def test_does_not_absorb_a_modified_product(amd, field, value):
    program = Program(103, "v1 v1 v1")
    a, b, c = program.inputs
    product = program.op("v_mul_f32", a, b, **{field: value}, vop3=field != "dpp", control=0xB1)
    program.keep(program.op("v_add_f32", product, c))
    assert opcodes(amd, program) == UNFUSED


@pytest.mark.parametrize(("gfx", "copies"), [(90, 2), (103, 1), (110, 1)])
def test_constant_bus(amd, gfx, copies):
    program = Program(gfx, "s1 s1 s1")
    a, b, c = (program.copy("v1", scalar) for scalar in program.inputs)
    program.keep(program.op("v_add_u32", program.op("v_add_u32", a, b), c))
    assert opcodes(amd, program) == ["p_parallelcopy"] * copies + ["v_add3_u32"]


@pytest.mark.parametrize(("gfx", "expected"), [(90, "v_madmk_f32"), (103, "v_fmamk_f32")])
def test_literal_factor(amd, gfx, expected):
    program = Program(gfx, "v1 v1")
    a, c = program.inputs
    product = program.op("v_mul_f32", program.copy("s1", THREE), a)
    program.keep(program.op("v_add_f32", product, c))
    assert opcodes(amd, program) == [expected]


@pytest.mark.parametrize("carry_is_read", [False, True])
def test_live_carry(amd, carry_is_read):
    program = Program(90, "v1 v1 v1")
    a, b, c = program.inputs
    total, carry = program.op_and_carry("v_add_co_u32", program.op("v_add_u32", a, b), c)
    program.keep(total, *[carry] * carry_is_read)
    expected = ["v_add_u32", "v_add_co_u32"] if carry_is_read else ["v_add3_u32"]
    assert opcodes(amd, program) == expected


def test_negation_goes_into_its_readers(amd):
    program = Program(103, "v1 v1")
    a, b = program.inputs
    negated = program.op("v_mul_f32", program.copy("s1", MINUS_ONE), a)
    program.keep(program.op("v_max_f32", negated, b), program.op("v_rcp_f32", negated))
    [result] = amd.run(program)
    assert [line.partition("= ")[2] for line in result.lines()] == [
        "v_max_f32 -%1, %2",
        "v_rcp_f32 -%1",
    ]


def test_reads_a_vgpr_instead_of_its_uniform_copy(amd):
    program = Program(103, "v1 v1")
    a, b = program.inputs
    program.keep(program.op("v_max_f32", program.raw("p_as_uniform", "s1", a)[0], b))
    assert amd.run(program)[0].opcodes() == ["v_max_f32"]


def test_long_chain(amd):
    program = Program(103, "v1 v1")
    value, other = program.inputs
    for _ in range(20_000):
        value = program.op("v_xor_b32", value, other)
    program.keep(value)
    assert amd.run(program)[0].opcodes() == ["v_xor3_b32"] * 10_000
