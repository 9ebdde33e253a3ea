"""Our definitions against AMD's pseudo-code, in each manual that has the opcode."""

import re
from itertools import product

import pytest

from rewrite.core.folding import primitives_of
from rewrite.core.primitives import APPROXIMATE, FORMATS
from rewrite.dialects.amd.encoding import encodings, second_result
from rewrite.dialects.amd.generations import gfx_name
from rewrite.lang.literals import as_float, as_signed
from tests.dialects.amd.model import operands
from tests.dialects.amd.model.names import is_alu, mnemonic
from tests.dialects.amd.model.pseudo_code import Machine, manual

MANUALS = {90: "cdna", 115: "rdna3", 120: "rdna4"}
# Where the sources conflict, these are the pseudo-code's answers.
READINGS = ("median_confuses_zeros", "legacy_fma_skips_add")
ROWS = 160

# An approximate opcode has no value to compare.
OPCODES = {
    name: encoding
    for name, encoding in encodings().items()
    if is_alu(encoding) and APPROXIMATE.isdisjoint(primitives_of(encoding.op))
}

# No chip of these manuals has them.
MISSING = {"v_mad_f32", "v_mad_legacy_f32"}


def is_denormal(number, bits):
    return 0 < abs(number) < FORMATS[bits].least_normal


def meets_denormal(numbers, sizes, bits):
    a, b, c = numbers
    steps = (a * b, a * b + c)
    return any(map(is_denormal, numbers, sizes)) or any(is_denormal(x, bits) for x in steps)


# By the opcodes' names: the operands on which the two may differ, and why.
EXCEPTIONS = {
    # The text adds 0.5 as a float. That can round, and loses the sign of a zero result.
    r"[vs]_rndne_f\d+": lambda x, sizes, _: (
        not 0.5 < abs(x[0]) < 2.0 ** (FORMATS[sizes[0]].fraction)
    ),
    # The text reads the exponent's field. The words beside it, and LLVM, give C's `frexp`.
    r"v_frexp_exp_\w+": lambda x, sizes, _: abs(x[0]) < FORMATS[sizes[0]].least_normal,
    # The text makes the power of two a half first, which it need not fit.
    r"v_ldexp_f16": lambda x, *_: not -24 <= x[1] <= 15,
    # The text does not show that an unfused multiply-add flushes. ACO and LLVM rely on it.
    r"v_mad_f16|(p_)?v_fma_mix\w+ on gfx9": meets_denormal,
}


def theirs(encoding, opcodes, name, sizes, row):
    """The first result, and the second if there is one."""
    state = {f"S{index}": value for index, value in enumerate(row)}
    if sizes[-1] == 1 and not encoding.on_masks:
        state["SCC" if encoding.has_scc else "VCC"] = row[-1]
    if "tied" in encoding.op.attributes:
        state["D0"] = row[2]
    if encoding.mixed:
        halves = sum((bits == 16) << index for index, bits in enumerate(sizes))
        state |= {"S": dict(enumerate(row)), "OPSEL": 0, "OPSEL_HI": halves}
    if encoding.signed_operands:
        state["NEG"] = (1 << encoding.signed_operands) - 1
    if encoding.op.name.endswith("_rtz"):  # ACO sets the mode around it.
        state["ROUND_MODE"] = 1
    state = Machine(opcodes, **state).run(name)
    first = state["SCC" if encoding.format == "sopc" else "D0"] % (1 << encoding.op.result.bits)
    return first, int(state.get("SCC" if encoding.has_scc else "VCC", 0)) & 1


def differences(encoding, gfx, other=None):
    op, opcodes = encoding.op, manual(MANUALS[gfx])
    name = mnemonic(other or encoding.name(gfx), gfx)
    second = second_result(encoding)
    for sizes in product(*([each.bits] if each.bits else [16, 32] for each in op.sources)):
        rows = operands.rows(op, sizes, ROWS // (4 if encoding.mixed else 1))
        expected = [theirs(encoding, opcodes, name, sizes, row) for row in rows]
        for place, each in enumerate([op, second.op] if second else [op]):
            found = operands.ours(each, sizes, rows, gfx, READINGS)
            for row, mine, results in zip(rows, found, expected, strict=True):
                if not operands.agree(each, mine, results[place]):
                    yield sizes, row, each.name, mine, results[place]


def generations_of(encoding):
    """Those whose manuals have it. CDNA stands for gfx9, and has dot products too."""
    listed = [g for g, title in MANUALS.items() if mnemonic(encoding.name(g), g) in manual(title)]
    return [gfx for gfx in listed if gfx in encoding.generations] or listed


def exception_for(op, gfx, sizes, row):
    numbers = [
        as_float(value, bits) if source.base == "float" else as_signed(value, bits)
        for source, bits, value in zip(op.sources, sizes, row, strict=True)
    ]
    for pattern, applies in EXCEPTIONS.items():
        is_named = re.fullmatch(f"(?:{pattern})( on .*)?", f"{op.name} on {gfx_name(gfx)}")
        if is_named and applies(numbers, sizes, op.result.bits):
            return pattern
    return None


def test_definitions_agree_but_for_the_exceptions():
    used, wrong = set(), {}
    for name, encoding in OPCODES.items():
        for gfx in generations_of(encoding):
            for sizes, row, *results in differences(encoding, gfx):
                if pattern := exception_for(encoding.op, gfx, sizes, row):
                    used.add(pattern)
                else:
                    wrong[name, gfx] = [*map(hex, row)], results
    assert wrong == {}
    assert used == EXCEPTIONS.keys()


def test_every_opcode_is_compared():
    assert {name for name, each in OPCODES.items() if not generations_of(each)} == MISSING


@pytest.mark.parametrize("name", ["v_mbcnt_lo_u32_b32", "v_mbcnt_hi_u32_b32"])
def test_lanes_are_counted_alike_in_every_lane(name):
    op, opcodes = OPCODES[name].op, manual("rdna3")
    rows = [[0xFFFFFFFF, 0], *operands.rows(op, (32, 32), 3)]
    for lane in range(64):
        machines = (Machine(opcodes, S0=mask, S1=addend, laneId=lane) for mask, addend in rows)
        expected = [machine.run(name)["D0"] % (1 << 32) for machine in machines]
        assert operands.ours(op, (32, 32), rows, 110, lane=lane) == expected


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("s_add_u32", "s_add_i32"),
        ("v_min_f32", "v_minimum_f32"),
        ("v_cmp_lt_f32", "v_cmp_nge_f32"),
        ("v_cmp_le_u64", "v_cmp_lt_u64"),
        ("v_sad_u8", "v_msad_u8"),
        ("s_bfe_u32", "s_bfe_i32"),
    ],
)
def test_a_near_miss_is_noticed(name, other):
    assert any(differences(OPCODES[name], 120, other))
