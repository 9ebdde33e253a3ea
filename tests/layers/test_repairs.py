"""The repairs that `check` suggests on a user's layer."""

from pathlib import Path

import pytest

from rewrite import load_text
from tests.repair.test_repairs import repairs

MACHINE = (Path(__file__).parent / "machine.rw").read_text()
REPAIRS = {
    "or(a, b) => add(a, b)": "require `disjoint` of the matched `or(...)`",
    "fadd(a, 0.0) => a": "require `nsz` of the matched `fadd(...)`",
    "addc(a, #c).sum => add[nuw](a, c)": "drop `nuw` from the new `add(...)`",
    "add[nsw](add[nsw](a, #c), #d) => add[nsw](a, c + d)": "drop `nsw` from the new `add(...)`",
    "select(c, x, false) => and(c, x)": "wrap `x` in the replacement with `freeze(...)`",
    "freeze(a) => a": "add `if is_defined(a)`",
    "and(a, 1) => 0": "add `if is_even(a)`",
    "add(freeze(a) as f, 0) => freeze(a)": "add `if used_once(f)`",
    "cmp(#cc, a, b) => cmp(cc, b, a)": "add `if cc != below and cc != not_below`",
    "cmp(#cc, a, 0) => false": "add `if cc == below`",
    "ishl(a, 7) => add(a, a)": None,
    "ishl(ishl(a, #j), #k) => ishl(a, j + k)": "add `if j < bits(a) and k < bits(a) - j`",
    "mul(checked_div(a, #c), 0) => 0": "add `if c != 0`",
    # Each is proved only if it is left with nothing to do, one bit, or one constant.
    "add(a, b) => add[nsw](a, b)": None,
    "add(a, b) => sub(a, b) if not is_even(b)": None,
    "udiv(a@8, #c) => a if bit_count(c) == 1": None,
}


@pytest.mark.parametrize("rule", REPAIRS)
def test_the_smallest_change(rule):
    (repair,) = repairs(load_text(f"{MACHINE}\n{rule}"))
    assert (repair and repair.advice) == REPAIRS[rule]


def test_a_new_freeze_in_the_layer_is_tried():
    rule = "select(c, x@1, false) => and(c, x)"
    plain = "".join(x for x in MACHINE.splitlines(True) if not x.startswith(("op freeze", "fact")))
    assert repairs(load_text(plain + rule)) == [None]
    (repair,) = repairs(load_text(MACHINE + rule))
    assert repair.rule == "select(c, x@1, false) => and(c, freeze(x))"
