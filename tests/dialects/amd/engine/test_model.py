"""Values of the VOP3 opcodes, and what the engine assumes about all of them."""

import numpy as np
import pytest

from rewrite.core.evaluate import fold_op, run_op
from rewrite.core.modes import Mode
from rewrite.core.table import named
from rewrite.dialects.amd.encoding import encodings
from rewrite.lang.literals import QUIET_NAN, encode

NAN, INF = float("nan"), float("inf")
TINY = 1e-40
FTZ = Mode.parse("ftz")


@pytest.mark.parametrize(
    ("name", "operands", "settings", "expected"),
    [
        ("v_add_f32", (0.25, 0.125), {"modifiers": frozenset({"clamp", "omod=2.0"})}, 0.375),
        ("v_add_f32", (1.0, 1.0), {"modifiers": frozenset({"clamp", "omod=0.5"})}, 1.0),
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


def draw(random, bits):
    """Denormals, values whose products are denormal, and any bits."""
    values = random.integers(0, 1 << bits, 600, np.uint64)
    if bits >= 16:
        exponent = {16: 0x7C00, 32: 0xFF << 23, 64: 0x7FF << 52}[bits]
        values[:200] &= np.uint64(((1 << bits) - 1) ^ exponent)
        values[200:260] = [encode(x, bits) for x in (0.0, -0.0, 1.0, 0.5, -1.0, INF)] * 10
    return random.permutation(values)


def run(op, values, sizes, bits):
    [(result, _)] = run_op(op, [[each] for each in values], sizes, bits, FTZ)
    if op.result.base == "float":
        is_nan = result & np.uint64((1 << (bits - 1)) - 1) > encode(INF, bits)
        result = np.where(is_nan, np.uint64(QUIET_NAN[bits]), result)
    return result


@pytest.mark.parametrize("name", encodings())
def test_what_the_engine_assumes(name):
    """Behind `read_flushed`, `is_canonical`, and the legaliser's swaps."""
    encoding, random = encodings()[name], np.random.default_rng(1)
    op, flush = encoding.op, named("fcanonicalize")
    sizes = [source.bits or 32 for source in op.sources]
    bits = op.result.bits
    values = [draw(random, size) for size in sizes]
    result = run(op, values, sizes, bits)
    for index, size in enumerate(sizes):
        if encoding.flushes(index) and not encoding.packed:
            flushed = list(values)
            flushed[index] = run(flush, [values[index]], [size], size)
            assert (run(op, flushed, sizes, bits) == result).all()
    if op.result.base == "float":
        assert (run(flush, [result], [bits], bits) == result).all()
    if encoding.swapped:
        swapped = [values[1], values[0], *values[2:]]
        assert (run(named(encoding.swapped), swapped, sizes, bits) == result).all()
