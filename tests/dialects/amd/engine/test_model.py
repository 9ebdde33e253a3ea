"""Values of the VOP3 opcodes, and what the engine assumes about all of them."""

import random
from fractions import Fraction

import numpy as np
import pytest

from rewrite.core.evaluate import fold_op, run_op
from rewrite.core.folding import folded, primitives_of
from rewrite.core.modes import Mode
from rewrite.core.primitives import APPROXIMATE, FORMATS
from rewrite.core.table import named
from rewrite.dialects.amd.encoding import encodings
from rewrite.lang.literals import QUIET_NAN, as_float, encode

NAN, INF = float("nan"), float("inf")
TINY = 1e-40
FTZ, RADV = Mode.parse("ftz"), Mode.parse("ftz32")


@pytest.mark.parametrize(
    ("name", "operands", "settings", "expected"),
    [
        ("v_add_f32", (0.25, 0.125), {"modifiers": frozenset({"clamp", "omod=2.0"})}, 0.375),
        (
            "v_add_f32",
            (1.0, 0.5),
            {"mode": FTZ, "modifiers": frozenset({"clamp", "omod=0.5"})},
            0.75,
        ),
        ("v_add_f16", (3.0, 1.0), {"mode": RADV, "modifiers": frozenset({"omod=2.0"})}, 4.0),
        ("v_add_f16", (3.0, 1.0), {"gfx": 120, "modifiers": frozenset({"omod=2.0"})}, 8.0),
        ("v_mul_f32", (0x80800000, 1.0), {"mode": FTZ, "modifiers": frozenset({"omod=0.5"})}, -0.0),
        ("v_mul_f32", (0x3F7FFFFF, 0x00800000), {"mode": FTZ}, 0.0),
        ("v_mul_f32", (0x3F7FFFFF, 0x00800000), {}, 0x00800000),
        ("v_mad_f32", (0x3F7FFFFF, 0x00800000, 0.0), {}, 0.0),
        ("v_fract_f32", (0xB0000000,), {}, 0x3F7FFFFF),
        ("v_rcp_f32", (0x00400000,), {}, INF),
        ("v_rsq_f32", (0x80400000,), {}, -INF),
        ("v_sqrt_f32", (TINY,), {}, 0.0),
        ("v_exp_f32", (-130.0,), {}, 0.0),
        ("v_log_f32", (TINY,), {}, -INF),
        ("v_sqrt_f16", (0x0001,), {}, 2.0**-12),
        ("v_mad_u16", (300, 300, 1), {"modifiers": frozenset({"clamp"})}, 0xFFFF),
        ("v_mad_i16", (-300, 300, 1), {"modifiers": frozenset({"clamp"})}, -0x8000),
        ("v_dot4_u32_u8", (-1, -1, -5), {"modifiers": frozenset({"clamp"})}, -1),
        (
            "v_dot2_i32_i16",
            (0x80008000, 0x80008000, -5),
            {"modifiers": frozenset({"clamp"})},
            0x7FFFFFFB,
        ),
        ("v_dot2_f32_f16", (0x40003C00, 0x44004200, 0.5), {}, 11.5),
        ("v_mul_f32", (-0.0, 1.0), {"mode": FTZ, "modifiers": frozenset({"omod=2.0"})}, 0.0),
        ("v_mul_f32", (NAN, 1.0), {"modifiers": frozenset({"clamp"})}, 0.0),
        ("v_mul_f32", (TINY, 1.0), {"mode": Mode.parse("ftz16")}, TINY),
        ("v_mad_f32", (TINY, 1e10, 0.0), {}, 0.0),
        ("v_subrev_f32", (1.0, 4.0), {}, 3.0),
        ("v_mul_legacy_f32", (0.0, INF), {}, 0.0),
        ("v_fma_legacy_f32", (NAN, 0.0, 3.0), {}, 3.0),
        ("v_med3_f32", (3.0, 1.0, 2.0), {}, 2.0),
        ("v_med3_f32", (NAN, 4.0, 2.0), {}, 2.0),
        ("v_minmax_f32", (1.0, 2.0, 1.5), {}, 1.5),
        ("v_maxmin_i32", (1, 7, 5), {}, 5),
        ("v_add_u32", (-1, 2), {"modifiers": frozenset({"clamp"})}, -1),
        ("v_sub_u16", (1, 2), {"modifiers": frozenset({"clamp"})}, 0),
        ("v_add_i32", (0x7FFFFFFF, 1), {"modifiers": frozenset({"clamp"})}, 0x7FFFFFFF),
        ("v_mad_i32_i24", (0x12FFFFFF, 5, 1), {}, -4),
        ("v_subbrev_co_u32", (1, 10, 1), {}, 8),
        ("v_lshlrev_b32", (33, 3), {}, 6),
        ("v_bfe_i32", (0xF0, 4, 4), {}, -1),
        ("v_bfe_u32", (-1, 0, 32), {}, 0),
        ("v_bfi_b32", (0xF0, 0x12, 0x34), {}, 0x14),
        ("v_cndmask_b32", (5, 6, 1), {}, 6),
        ("v_cmp_nlt_f32", (NAN, 1.0), {}, 1),
        ("v_cmp_class_f32", (-TINY, 1 << 4), {"mode": FTZ}, 1),
        ("v_cvt_u32_f32", (1e20,), {}, -1),
        ("v_cvt_i32_f32", (NAN,), {}, 0),
        ("v_cvt_f32_ubyte2", (0x11FF2233,), {}, 255.0),
        ("v_cvt_pkrtz_f16_f32", (1.9999, 1e9), {}, 0x7BFF3FFF),
        ("v_pk_add_f16", (0x3C003800, 0x3C003400), {"modifiers": frozenset({"clamp"})}, 0x3C003A00),
        ("p_extract", (0x8000_0000, 1, 16, 1), {}, -0x8000),
        ("p_insert", (0x1234, 2, 8), {}, 0x340000),
    ],
)
def test_values(name, operands, settings, expected):
    op = named(name)
    sizes = [source.bits for source in op.sources]
    values = [[encode(value, bits)] for value, bits in zip(operands, sizes, strict=True)]
    assert fold_op(op, values, sizes, op.result.bits, **settings) == [
        encode(expected, op.result.bits)
    ]


def draw(rng, bits):
    """Denormals, values whose products are denormal, and any bits."""
    values = rng.integers(0, 1 << bits, 600, np.uint64)
    if bits >= 16:
        exponent = {16: 0x7C00, 32: 0xFF << 23, 64: 0x7FF << 52}[bits]
        values[:200] &= np.uint64(((1 << bits) - 1) ^ exponent)
        values[200:260] = [encode(x, bits) for x in (0.0, -0.0, 1.0, 0.5, -1.0, INF)] * 10
    return rng.permutation(values)


def run(op, values, sizes, bits):
    [(result, _)] = run_op(op, [[each] for each in values], sizes, bits, FTZ)
    if op.result.base == "float":
        is_nan = result & np.uint64((1 << (bits - 1)) - 1) > encode(INF, bits)
        result = np.where(is_nan, np.uint64(QUIET_NAN[bits]), result)
    return result


@pytest.mark.parametrize("name", encodings())
def test_what_the_engine_assumes(name):
    """Behind `read_flushed`, `is_canonical`, and the legaliser's swaps."""
    encoding, rng = encodings()[name], np.random.default_rng(1)
    op, flush = encoding.op, named("fcanonicalize")
    sizes = [source.bits or 32 for source in op.sources]
    bits = op.result.bits
    values = [draw(rng, size) for size in sizes]
    result = run(op, values, sizes, bits)
    for index, size in enumerate(sizes):
        if encoding.flushes(index) and not encoding.packed:
            flushed = list(values)
            flushed[index] = run(flush, [values[index]], [size], size)
            assert (run(op, flushed, sizes, bits) == result).all()
    if encoding.flushes_result:
        assert (run(flush, [result], [bits], bits) == result).all()
    if encoding.swapped:
        swapped = [values[1], values[0], *values[2:]]
        assert (run(named(encoding.swapped), swapped, sizes, bits) == result).all()


@pytest.mark.parametrize("bits", FORMATS)
@pytest.mark.parametrize("name", ["mul", "fma"])
def test_a_result_is_flushed_if_it_is_tiny_with_all_its_digits(name, bits):
    form, rng, seen = FORMATS[bits], random.Random(bits), set()
    op, least = named(f"v_{name}_f{bits}"), 1 << form.fraction
    unit = Fraction(form.least_normal) / least  # of a denormal
    for _ in range(300):
        addend = [least | form.sign] * (name == "fma")
        b = least + rng.randrange(least)
        a = encode(form.least_normal * (1 + len(addend)) / as_float(b, bits), bits)
        row = [a - rng.randrange(2), b, *addend]
        x, y, *z = (Fraction(as_float(each, bits)) for each in row)
        short = (Fraction(form.least_normal) - (x * y + sum(z))) / unit
        if 0 < short <= 1:
            seen.add((short > 0.25, short > 0.5))
            found = fold_op(op, [[each] for each in row], [bits] * len(row), bits, mode=FTZ)
            assert found == [0 if short > 0.25 else least], row
    assert len(seen) == 3


def test_no_approximate_opcode_is_folded():
    ops = [each.op for each in encodings().values() if APPROXIMATE & primitives_of(each.op)]
    assert {"v_fract_f32", "v_exp_f32", "v_s_rcp_f16"} < {op.name for op in ops}
    for op in ops:
        bits = op.result.bits
        for value in 0.0, 1.0, -1e-9, INF:
            sizes = tuple(source.bits for source in op.sources)
            operands = tuple((encode(value, size),) for size in sizes)
            assert folded(op, operands, sizes, bits, RADV) is None


def test_halves_and_doubles_share_a_mode(cli):
    assert cli("eval", "v_mul_f64(0x1, 1.0)", "--mode", "ftz16").stdout.startswith("0.0 ")
    assert not cli("eval", "fmul(0x1@64, 1.0)", "--mode", "ftz16").stdout.startswith("0.0 ")
