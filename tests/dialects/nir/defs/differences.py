"""Where our opcodes differ from Mesa's constant folder on purpose. `docs/nir.md` gives the reasons.

Each difference says as narrowly as it can which results it explains, so that the rest of the
opcode is still compared.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rewrite.core.evaluate import run_op
from rewrite.core.modes import IEEE, Mode
from rewrite.core.table import named
from tests.dialects.nir.defs.inputs import FLOATS, as_bits, as_floats


@dataclass
class Case:
    """An opcode at one size and in one mode, run both ways. Results have a row for each lane."""

    folder: object
    op: object
    size: int
    mode: Mode
    operands: list

    def __post_init__(self):
        self.bits = self.op.result.bits or self.size
        self.ours, self.undefined = self.run(self.operands, self.size, self.mode)
        self.theirs, self.poison = self.folder.run(
            self.op.name, self.operands, self.size, self.mode
        )

    def run(self, operands, size, mode):
        sizes = [source.bits or size for source in self.op.sources]
        lanes = run_op(self.op, operands, sizes, self.op.result.bits or size, mode)
        return np.array([lane[0] for lane in lanes]), np.array([lane[1] != 0 for lane in lanes])

    def mesa(self, name, *operands, size=32):
        """Another of Mesa's opcodes, for its first lane."""
        return self.folder.run(name, operands, size, self.mode)[0][0]

    def same(self, a, b):
        if self.op.result.base != "float":
            return a == b
        return (a == b) | np.isnan(as_floats(a, self.bits)) & np.isnan(as_floats(b, self.bits))

    def agrees(self):
        return (self.undefined == self.poison) & (self.poison | self.same(self.ours, self.theirs))

    def operand(self, index):
        return self.operands[index][0]

    def float_operand(self, index):
        return as_floats(self.operand(index), self.op.sources[index].bits or self.size)


def _one(name, values, size, result_size, mode):
    return run_op(named(name), [[values]], [size], result_size, mode)[0][0]


def _as_one_c_expression(case):
    """Mesa's result is ours if only the ends see the mode, and 16 bits are computed in 32."""
    size = max(case.size, 32) if any(t.base == "float" for t in case.op.sources) else case.size
    operands = [
        [_one("f2f", lane, t.bits or case.size, t.bits or size, case.mode) for lane in lanes]
        if t.base == "float"
        else lanes
        for t, lanes in zip(case.op.sources, case.operands, strict=True)
    ]
    inner = IEEE if case.op.result.base == "float" else Mode(ftz=case.mode.ftz)
    lanes, _ = case.run(operands, size, inner)
    if case.op.result.base == "float":
        wide = case.op.result.bits or size
        lanes = np.array([_one("f2f", lane, wide, case.bits, case.mode) for lane in lanes])
    return _same_but_for_nan_bits(case, lanes) & (case.undefined == case.poison)


def _same_but_for_nan_bits(case, ours):
    """Integers that hold 16-bit floats are equal but for the bits of a NaN."""
    name = case.op.name
    if case.op.result.base == "float" or not name.startswith(("bf", "pack_half")):
        return case.same(ours, case.theirs)
    infinity = 0x7F80 if name.startswith("bf") else 0x7C00
    halves = [(ours >> n & 0xFFFF, case.theirs >> n & 0xFFFF) for n in (0, 16)]
    return np.all(
        [(a == b) | (np.minimum(a & 0x7FFF, b & 0x7FFF) > infinity) for a, b in halves], 0
    )


def _both_zero(case):
    return (as_floats(case.ours, case.bits) == 0) & (as_floats(case.theirs, case.bits) == 0)


def _close(case):
    """Within the error of 32-bit library functions, whose arguments are rounded to 32 bits."""
    ours, theirs = as_floats(case.ours, case.bits), as_floats(case.theirs, case.bits)
    a = abs(case.float_operand(0))
    form = np.finfo(FLOATS[min(case.size, 32)])
    error = 2 * form.eps * abs(ours) + 4 * float(form.smallest_subnormal)
    if case.op.name == "fexp2":
        error = error * (1 + a * (case.size == 64))
    elif case.op.name not in ("fsin", "fcos", "fpow"):
        error = error + 2.0**-20 * (1 + a * (case.op.name != "flog2"))
    if case.mode.ftz and case.op.name.startswith("fsin_"):
        error = error + 8 * float(form.tiny)
    outside = (a > 2.0**124) | (case.size == 64) & ((a < form.tiny) | (abs(ours) > form.max))
    overflows = (np.minimum(abs(ours), abs(theirs)) == form.max) & (ours * theirs > 0)
    return (abs(ours - theirs) <= error) | outside | overflows


def _signalling(case):
    return np.any(
        [
            np.isnan(case.float_operand(i)) & (case.operand(i) >> _quiet_bit(case.size) & 1 == 0)
            for i in range(len(case.operands))
        ],
        axis=0,
    )


def _quiet_bit(bits):
    return np.finfo(FLOATS[bits]).nmant - 1


def _large_quotient(case):
    """The quotient's integer part changes when it is rounded to 32 bits."""
    quotient = case.float_operand(0) / case.float_operand(1)
    whole = np.floor if case.op.name == "fmod" else np.trunc
    return (case.size == 64) & (whole(quotient) != whole(quotient.astype(np.float32)))


def _from_64_bits(case):
    if case.size != 64:
        return False
    if case.op.name in ("f2f16", "f2f16_rtne"):
        nearest = _one("f2f", as_bits(case.float_operand(0), 16), 16, 16, case.mode)
        return case.same(case.ours, nearest) & (case.op.name != "f2f16" or not case.mode.rtz)
    narrow = _one("f2f", _one("f2f", case.operand(0), 64, 64, case.mode), 64, 32, IEEE)
    return case.same(case.run([[narrow]], 32, Mode(ftz=case.mode.ftz - {32}))[0], case.theirs)


def _reversed_search(case):
    highest = case.mesa("ufind_msb", case.operands[0], size=case.size)
    return (case.size != 32) & (case.ours == case.size - 1 - highest)


def _wide_field(case):
    """Checked against Python's integers, since the folder cannot."""
    if case.size != 64:
        return False
    expected = []
    for *values, offset, width in zip(*(lanes[0].tolist() for lanes in case.operands), strict=True):
        if width and offset + width > 64:
            expected.append(None)
            continue
        offset, ones = offset if width else 0, (1 << width) - 1
        field = values[0] >> offset & ones
        if case.op.name == "bitfield_insert":
            field = values[0] ^ (field ^ values[1] & ones) << offset
        elif case.op.name == "ibitfield_extract" and field > ones >> 1:
            field += (1 << 64) - 1 - ones
        expected.append(field)
    found = np.where(case.undefined, None, case.ours.astype(object))
    return found == np.array(expected, dtype=object)


def _overflow_of_one_bit(case):
    """The only operands that overflow, with the result that the opcode's description gives."""
    a, b = case.operand(0), case.operand(1)
    first = case.op.name != "isub_sat"
    return (case.size == 1) & (a == first) & (b == 1) & (case.ours == first)


def _large_product(case):
    a, b = (case.operand(i).astype(object) for i in (0, 1))
    top = 1 << case.size - 1
    return case.undefined & (abs(((a ^ top) - top) * ((b ^ top) - top)) >= top)


def _overflow_in_c(case):
    name = case.op.name
    if name == "f2i32_rtne":
        a = case.float_operand(0)
        beyond = ~((a >= -(2.0**31)) & (a < 2.0**31))
    elif name == "cube_amd":
        beyond = np.isnan(as_floats(np.array(case.operands[0]), 32)).any(axis=0)
        beyond = beyond & (np.arange(4) == 3)[:, None]
    elif "bitfield" in name:
        beyond = case.operand(-1) + case.operand(-2) >= 1 << 31
    else:
        beyond = case.operand(-1) >= case.bits
    return beyond & case.undefined


def _as_described(case):
    """Ours is what the opcode's description says, put together from other opcodes."""
    name, (a, *others) = case.op.name, case.operands
    if name == "imadsh_mix16":
        product = (a[0] & 0xFFFF) * (others[0][0] >> 16)
        return case.ours == ((product << 16) + others[1][0]) & 0xFFFFFFFF
    if name == "b32fcsel_mdg":
        arms = [[case.mesa("fcanonicalize", arm, size=case.size)] for arm in others]
        expected = case.mesa("b32csel", a, *arms, size=case.size)
        return (case.ours == expected) | np.isnan(as_floats(expected, case.size))
    if name.endswith("_v3d"):
        number = a[0].astype(np.uint32)
        exact = number / 65535 if name[0] == "u" else np.maximum(number.view(np.int32) / 32767, -1)
        return np.isclose(as_floats(case.ours, 32), exact, rtol=2.0**-21, atol=0)
    wide = [[lane << 16 for lane in operand] for operand in case.operands]
    total = run_op(named(name[1:]), wide, [32, 32], 32, case.mode)[0][0]
    expected = case.folder.run("f2bf", [[total]], 32)[0][0]
    return (case.ours == expected) | (expected & 0x7FFF > 0x7F80) & (case.ours & 0x7FFF > 0x7F80)


class Difference(NamedTuple):
    title: str  # as in the docs
    names: str  # a regular expression
    explains: Callable[[Case], object]  # a mask over the results

    def covers(self, name):
        return re.fullmatch(self.names, name) is not None


_COMPOUND = r"flrp|fmod|frem|fsum\d|fdot\d+(_replicated)?|fdph(_replicated)?"
_ROUNDING = (
    rf"{_COMPOUND}|fadd|fsub|fdiv|frcp|fsqrt|frsq|ffract|[iu]2f(32|64)|cube_amd|\w+_fadd|bfdot2_bfadd"
    r"|(un)?pack_[su]norm_\w+|pack_half_2x16(_split)?|f2[su]norm_16_v3d|pack_2x16_to_\w+"
)

DIFFERENCES = [
    Difference(
        "Steps of a compound opcode",
        _COMPOUND,
        lambda case: (case.size == 16 or bool(case.mode.ftz)) & _as_one_c_expression(case),
    ),
    Difference(
        "Steps of a compound opcode",
        "ffma",
        lambda case: (case.size == 16) & _as_one_c_expression(case),
    ),
    Difference(
        "Rounding toward zero",
        _ROUNDING,
        lambda case: bool(case.mode.rtz) & _as_one_c_expression(case),
    ),
    Difference(
        "The sign of a zero sum",
        "fadd|fsub|ffma|ffmaz",
        lambda case: bool(case.mode.rtz) & _both_zero(case),
    ),
    Difference(
        "Transcendental functions",
        "fexp2|flog2|fpow|f(sin|cos)(_normalized_2_pi|_mdg|_agx)?",
        _close,
    ),
    Difference("64-bit remainders", "fmod|frem", _large_quotient),
    Difference("From 64 to 16 bits", "f2f16(_rtne|_ru|_rd)?", _from_64_bits),
    Difference(
        "Signalling NaNs",
        r"fmin|fmax|fsat(_signed)?|fclamp_pos|fpow|f2u\d+_sat",
        lambda case: (case.size == 64 or case.op.name == "fpow") & _signalling(case),
    ),
    Difference(
        "The bits of a NaN",
        "pack_half_2x16(_split|_rtz_split)?|bfmul|bffma|bfdot2_bfadd",
        lambda case: _same_but_for_nan_bits(case, case.ours),
    ),
    Difference(
        "The bits of a NaN",
        "ldexp(16_pan)?",
        lambda case: np.isnan(case.float_operand(0)) & _both_zero(case),
    ),
    Difference(
        "16-bit denormals",
        "fisnormal",
        lambda case: (case.size == 16) & (abs(case.float_operand(0)) < 2.0**-14) & (case.ours == 0),
    ),
    Difference("Sizes other than 32 bits", "ufind_msb_rev", _reversed_search),
    Difference("Sizes other than 32 bits", "[iu]bitfield_extract|bitfield_insert", _wide_field),
    Difference("Overflow at 1 bit", "[iu]add_sat|isub_sat|uadd_carry", _overflow_of_one_bit),
    Difference("An address that overflows", "amul", _large_product),
    Difference(
        "Undefined in C",
        r"f2i32_rtne|cube_amd|bitfield_insert|[iu]bitfield_extract|(extract|insert)_[iu]\d+"
        r"|extr_agx|imadshl_agx|imsubshl_agx|[iu]lea_agx",
        _overflow_in_c,
    ),
    Difference(
        "Slips in the folder",
        r"imadsh_mix16|b32fcsel_mdg|[su]norm2f_16_v3d|bfdot\d+",
        _as_described,
    ),
]
