"""What holds for the opcode table without Mesa at hand."""

import math

import numpy as np
import pytest

from docs import opcode_reference
from rewrite.core.evaluate import fold_op, run_op
from rewrite.core.modes import IEEE, Mode
from rewrite.core.table import builtins, named
from rewrite.lang.literals import encode
from rewrite.sources import load_text
from tests.conftest import ROOT
from tests.dialects.nir.defs.differences import DIFFERENCES
from tests.dialects.nir.defs.inputs import as_floats, operands_for, sizes_of

DOCS = ROOT / "docs"
PUBLIC = [
    op
    for name, op in builtins().ops.items()
    if (name, op.layer) == (op.name, "nir") and "internal" not in op.attributes
]


def test_only_noise_and_derivatives_lack_a_value():
    for op in PUBLIC:
        has_value = "primitive" in op.attributes or op.body is not None
        assert has_value != op.name.startswith(("fnoise", "fddx", "fddy")), op.name
        assert has_value != ("opaque" in op.attributes), op.name


def test_commutative_opcodes_commute():
    """Matchers swap these operands, and the prover sees only one order."""
    for op in (op for op in PUBLIC if op.commutative):
        size = min(sizes_of(op), key=lambda size: abs(size - 16))
        a, b, *rest = operands_for(op, size, 300)
        sizes, bits = [source.bits or size for source in op.sources], op.result.bits or size
        one_way = run_op(op, [a, b, *rest], sizes, bits, Mode.parse("ftz"))
        other_way = run_op(op, [b, a, *rest], sizes, bits, Mode.parse("ftz"))
        assert np.array_equal(one_way, other_way), op.name


def fold(name, *operands):
    """At 32 bits. A tuple is a vector."""
    op = named(name)
    lanes = [[encode(v, 32) for v in (x if isinstance(x, tuple) else (x,))] for x in operands]
    sizes = [source.bits or 32 for source in op.sources]
    return fold_op(op, lanes, sizes, op.result.bits or 32, IEEE)


A, B = (1.0, 2.0, 3.0, 4.0), (5.0, 6.0, 7.0, 8.0)
EXAMPLES = [
    ("tgsi_dp2", (A, B), [17.0] * 4),
    ("tgsi_dp2a", (A, B, B), [22.0] * 4),
    ("tgsi_dp3", (A, B), [38.0] * 4),
    ("tgsi_dp4", (A, B), [70.0] * 4),
    ("tgsi_dph", (A, B), [46.0] * 4),
    ("tgsi_dst", (A, B), [1.0, 12.0, 3.0, 8.0]),
    ("tgsi_xpd", (A, B), [-4.0, 8.0, -4.0, 1.0]),
    ("tgsi_exp", ((3.0, 0.0, 0.0, 0.0),), [8.0, 0.0, 8.0, 1.0]),
    ("tgsi_exp", ((-1.5, 0.0, 0.0, 0.0),), [0.25, 0.5, 2**-1.5, 1.0]),
    ("tgsi_log", ((-12.0, 0.0, 0.0, 0.0),), [3.0, 1.5, math.log2(12), 1.0]),
    ("tgsi_lit", ((0.5, 3.0, 9.0, 2.0),), [1.0, 0.5, 9.0, 1.0]),
    ("tgsi_lit", ((0.0, 3.0, 9.0, 2.0),), [1.0, 0.0, 0.0, 1.0]),
    ("tgsi_lit", ((1.0, 2.0, 0.0, -500.0),), [1.0, 1.0, 2.0**-128, 1.0]),
    ("tgsi_scs", (A,), [math.cos(1), math.sin(1), 0.0, 1.0]),
    ("tgsi_rsq", ((4.0, 1.0, 1.0, 1.0),), [0.5] * 4),
    ("tgsi_rsq", ((-4.0, 1.0, 1.0, 1.0),), [None] * 4),
    ("tgsi_lrp", (0.25, 8.0, 4.0), [5.0]),
    ("tgsi_mad", (2.0, 3.0, 4.0), [10.0]),
    ("tgsi_umad", (1 << 31, 3, 4), [(1 << 31) + 4]),
    ("tgsi_clamp", ((-1.0, 2.5, 9.0), (2.0,) * 3, (3.0,) * 3), [2.0, 2.5, 3.0]),
    ("tgsi_cmp", ((-1.0, -0.0), (1.0, 2.0), (3.0, 4.0)), [1.0, 4.0]),
    ("tgsi_cnd", ((1.0, 2.0), (3.0, 4.0), (0.75, 0.5)), [1.0, 4.0]),
    ("tgsi_frc", (-1.25,), [0.75]),
    ("tgsi_ssg", ((-3.0, -0.0, 2.0, math.nan),), [-1.0, 0.0, 1.0, 0.0]),
    ("tgsi_arl", ((-1.5, 1.5, 1e30),), [-2, 1, None]),
    ("tgsi_arr", ((-1.5, 2.5, 2.75),), [-2, 2, 3]),
    ("tgsi_sgt", ((1.0, 2.0, 3.0), (2.0,) * 3), [0.0, 0.0, 1.0]),
    ("tgsi_sle", ((1.0, 2.0, math.nan), (2.0,) * 3), [1.0, 1.0, 0.0]),
    ("tgsi_uslt", ((1, -1), (2, 2)), [-1, 0]),
    ("imin3", (3, -1, 2), [-1]),
    ("imax3", (3, -1, 7), [7]),
    ("imed3", ((3, -1, 2), (-1, 2, 3), (2, 3, -1)), [2, 2, 2]),
    ("umed3", (3, -1, 2), [3]),
    ("ball3", ((-1, -1, 0),), [0]),
    ("bany3", ((0, 0, -1),), [-1]),
    ("fall2", ((2.0, -0.0),), [0.0]),
    ("fany2", ((2.0, -0.0),), [1.0]),
    ("fall_equal2", ((0.0, 1.0), (-0.0, 1.0)), [1.0]),
    ("fany_nequal2", ((math.nan, 1.0), (math.nan, 1.0)), [1.0]),
    ("fand", ((2.0, 2.0), (0.0, 3.0)), [0.0, 1.0]),
    ("for", ((0.0, 2.0), (0.0, 3.0)), [0.0, 1.0]),
    ("fxor", ((2.0, 2.0), (0.0, 3.0)), [1.0, 0.0]),
    ("fnot", ((-0.0, 2.0),), [1.0, 0.0]),
    ("f2b", ((-0.0, math.nan),), [0, -1]),
    ("i2b", ((0, 256),), [0, -1]),
    ("unpack_half_2x16_split_y", (0xC0003C00,), [-2.0]),
    ("unpack_half_2x16_flush_to_zero", (0x80013C00,), [1.0, -0.0]),
    ("sad_u8x4", (0x00FF0105, 0x0100FF02, 1), [1 + 255 + 254 + 3 + 1]),
    ("cube_face_coord_amd", ((1.0, 0.5, -0.25),), [0.625, 0.25]),
    ("cube_face_index_amd", ((1.0, -2.0, 0.5),), [3.0]),
]


@pytest.mark.parametrize(("name", "operands", "expected"), EXAMPLES, ids=[e[0] for e in EXAMPLES])
def test_opcodes_that_mesa_cannot_fold(name, operands, expected):
    assert fold(name, *operands) == [None if v is None else encode(v, 32) for v in expected]


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_frexp_and_ldexp_undo_each_other(bits):
    def run(name, *operands):
        op = named(name)
        sizes = [source.bits or bits for source in op.sources]
        return run_op(op, [[x] for x in operands], sizes, op.result.bits or bits)[0][0]

    [[values]] = operands_for(named("frexp_sig"), bits, 500)
    values = values[run("fisnormal", values) == 1]
    significand = run("frexp_sig", values)
    assert np.array_equal(as_floats(significand, bits), np.frexp(as_floats(values, bits))[0])
    assert np.array_equal(run("ldexp", significand, run("frexp_exp", values)), values)


@pytest.mark.parametrize("mode", ["ieee", "rtz"])
def test_the_inverse_root_of_every_half_is_correctly_rounded(mode):
    halves = np.arange(1, 0x7C00, dtype=np.uint64)
    results = run_op(named("frsq"), [[halves]], [16], 16, Mode.parse(mode))[0][0]
    below, here, above = (as_floats(results + step - 1, 16).astype(float) for step in range(3))
    low, high = (here, above) if mode == "rtz" else ((below + here) / 2, (here + above) / 2)
    a = as_floats(halves, 16).astype(float)  # These products are exact in 64 bits.
    assert np.all((low * low * a <= 1) & (high * high * a > 1))


def test_rounding_toward_zero_never_raises_an_inverse_root():
    for bits in (16, 32, 64):
        operands = operands_for(named("frsq"), bits, 2000)
        nearest, toward_zero = (
            as_floats(run_op(named("frsq"), operands, [bits], bits, Mode.parse(mode))[0][0], bits)
            for mode in ("ieee", "rtz")
        )
        assert not np.any(toward_zero > nearest)


def test_an_address_may_be_negative_but_does_not_overflow():
    assert fold("amul", (3, -1, 1 << 27, -1 << 27), (16,) * 4) == [48, (1 << 32) - 16, None, None]


def test_the_docs_give_a_reason_for_each_difference_from_mesa():
    page = (DOCS / "nir.md").read_text(encoding="utf-8")
    assert [d.title for d in DIFFERENCES if f"| {d.title} |" not in page] == []


def test_the_reference_is_current():
    page = (DOCS / "opcodes.md").read_text(encoding="utf-8")
    assert page.splitlines() == opcode_reference.page().splitlines(), "run `make docs`"


@pytest.mark.shared
def test_every_name_of_2015_works_in_a_rule(shared):
    names = (shared / "opcodes-2015.txt").read_text(encoding="utf-8").split()
    calls = [f"{name}({', '.join(named(name).params)})" for name in names]
    rules = load_text("\n".join(f"{call} as m => m" for call in calls)).rules
    assert [rule.forms[0].pattern.op for rule in rules] == [*map(named, names)]
    assert len(rules) == 162
