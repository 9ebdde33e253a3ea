"""The reference alone. It rejects each kind of false proof, and accepts a true rule next to it."""

import pytest

from tests.reference.definition import check
from tests.reference.terms import read_rule

# The kind: the fault, a rule that has it, and one that does not.
CASES = {
    "an undefined view excuses nothing": (
        "wrong",
        "ixor(a, 1) as r => a if low_12(r)",
        "ixor(i, 0x1000) as r => i if low_12(r)",
    ),
    "a float view of plain bits tells NaNs apart": (
        "wrong",
        "ior(i, 0x7e00) as r => 0x7e01 if same_bits(r)",
        "ior(i, 0x7e00) as r => 0x7e01 if canonical(r)",
    ),
    "the root's licence is not its view's": (
        "wrong",
        "fmul[nsz](fadd(fsat(x), 1.0), -0.25) as r => 0.0 if rounded_up(r)",
        "fmul[nsz](fadd(fsat(x), 1.0), -0.25) as r => -0.5 if rounded_up(r)",
    ),
    "an integer result is no float": (
        "wrong",
        "ior(x, iand(b2i16(feq(x, x)), 0)) => fadd(x, -0.0) if not ftz",
        "fmul(x, 1.0) => fadd(x, -0.0) if not ftz",
    ),
    "an integer zero has no sign": (
        "wrong",
        "b2i16(fge(x, 1.0)) => bcsel(fge(x, 1.0), 1@16, 0x8000) if inexact",
        "b2f16(fge(x, 1.0)) => bcsel(fge(x, 1.0), 1.0@16, -0.0) if inexact",
    ),
    "inexact does not reach above its instruction": (
        "wrong",
        "iadd(i, f2u16[inexact](x)) => iadd(f2u16(u2f16(i)), f2u16(x))",
        "iadd(i, f2u16[inexact](fmul(fmul(x, 3.0), 5.0))) => iadd(i, f2u16(fmul(x, 15.0)))",
    ),
    "an exact root keeps its rounding": (
        "wrong",
        "fadd(fmul[inexact](x, 2.0), y) => fsub(fadd(fadd(fmul(x, 2.0), y), 64.0), 64.0)",
        "fadd[inexact](fmul(x, 2.0), y) => fsub(fadd(fadd(fmul(x, 2.0), y), 64.0), 64.0)",
    ),
    "an integer pattern has nothing to approximate": (
        "wrong",
        "inot(i) ~> f2u16(u2f16(inot(i)))",
        "inot(a) ~> f2u8(u2f16(inot(a)))",
    ),
    "under ftz a zero may change sign, but not become a denormal": (
        "wrong",
        "fabs(x) ~> x if not_negative(x) and finite(x)",
        "fabs(x) ~> fmul(x, 1.0) if not_negative(x) and finite(x)",
    ),
    "a lane that is not real excuses no other": (
        "wrong",
        "vec2(fneg(x), fadd(x, inf)) => vec2(x, x) if inexact",
        "vec2(fneg(x), fadd(x, inf)) => vec2(fneg(x), x) if inexact",
    ),
    "commutative is checked in the replacement too": (
        "not commutative",
        "iand(a, inot(b)) => and_not(a, b)",
        "inot(iand(a, b)) => nand(a, b)",
    ),
    "never defined": (
        "vacuous",
        "ubitfield_extract(a, 4, 5) => 7",
        "ubitfield_extract(a, 4, 4) => ushr(a, 4)",
    ),
    "never valid": ("vacuous", "extract_u8(a, 1) => 7", "extract_u8(a, 0) => a"),
    "never a number": (
        "vacuous",
        "fmul[nnan](u2f16(a), nan) => 1.0",
        "fmul(u2f16(a), nan) => nan",
    ),
    "never real": (
        "vacuous",
        "fmin(fsub(inf, u2f16(a)), 1.0) ~> 2.0",
        "fmin(fsub(300.0, u2f16(a)), 1.0) ~> 1.0",
    ),
    "approximate opcodes are not one function": (
        "wrong",
        "v_sqrt_f16(1.0) => v_rcp_f16(1.0)",
        "v_sqrt_f16(v_mul_f16(x, 1.0)) => v_sqrt_f16(x)",
    ),
    "an approximate opcode is not folded": (
        "wrong",
        "fmul(x, fcos(0.0@16)) => fcanonicalize(x)",
        "fmul(x, fexp2(0.0@16)) => fcanonicalize(x)",
    ),
    "an undefined value is not poison": (
        "wrong",
        "iand(f2u8(x), 1) => bcsel(feq(x, x), iand(f2u8(x), 1), 2)",
        "iand(f2u8(x), 1) => bcsel(feq(x, x), iand(f2u8(x), 1), 1)",
    ),
    "one pick serves all lanes": (
        "wrong",
        "vec2(f2i8(x) as m, m) => vec2(bcsel(feq(x, x), m, 0), bcsel(feq(x, x), m, 1))",
        "vec2(f2i8(x) as m, m) => vec2(bcsel(feq(x, x), m, 1), bcsel(feq(x, x), m, 1))",
    ),
    "an undefined lane excuses no other": (
        "wrong",
        "vec2(f2i8(x) as m, 0) => vec2(m, b2i8(fneu(x, x)))",
        "vec2(f2i8(x) as m, 0) => vec2(bcsel(feq(x, x), m, 1), 0)",
    ),
    "nothing invalid comes from an arm that is not selected": (
        "wrong",
        "bcsel(p, a, iadd[nuw](a, 1)) => bcsel(ieq(a, -1), 0, bcsel(p, a, iadd(a, 1)))",
        "bcsel(p, a, iadd[nuw](a, 1)) => umax(a, iadd(a, b2i8(inot(p))))",
    ),
    "the replacement is invalid only where the pattern is": (
        "wrong",
        "iand(iadd(a, 1), 0) => iand(iadd[nuw](a, 1), 0)",
        "iand(iadd[nuw](a, 1), 0) => iand(iadd[nuw](a, 1), 0)",
    ),
    "a reused instruction keeps its flags": (
        "wrong",
        "iand(u2f16(a) as m, 0x7fff) => m if not m.nnan and not m.ninf",
        "iand(u2f16(a) as m, 0x7fff) => m if not m.nnan and not m.ninf and not m.nsz",
    ),
}


@pytest.mark.parametrize("kind", CASES)
def test_a_false_rule_is_rejected_and_its_neighbour_accepted(kind):
    fault, false, true = CASES[kind]
    assert check(read_rule(false), budget=400).fault == fault
    finding = check(read_rule(true), budget=400)
    assert not finding.fault, finding.witness
    assert finding.unsure < finding.tried / 10
