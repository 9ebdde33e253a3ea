"""Rewrites that are known to be wrong in LLVM are refuted, and their mended forms are proved."""

import pytest

from rewrite import Settings, check_rules, load, load_text
from tests.conftest import ROOT

EXAMPLE = ROOT / "examples/llvm"
HEADER = f'import "{EXAMPLE}/llvm.rw"\nlayer llvm\n'
LOG2 = "u2u(find_lsb(c))"

# What goes wrong, the wrong rule, and the mended one.
CASES = {
    "select to and": (
        "poison",
        "select(c, x, false) => and(c, x)",
        "select(c, x, false) => and(c, freeze(x))",
    ),
    "select to or": (
        "poison",
        "select(c, true, x@1) => or(c, x)",
        "select(c, true, x@1) => or(c, freeze(x))",
    ),
    "dropped freeze": ("poison", "freeze(a) => a", "freeze(freeze(a) as f) => f"),
    "freeze moved under nsw": (
        "poison",
        "freeze(add[nsw](a, #c)) => add[nsw](freeze(a), c)",
        "freeze(add[nsw](a, #c)) => add(freeze(a), c)",
    ),
    "duplicated freeze": (
        "value",
        "sub(freeze(a) as f, f) => sub(freeze(a), freeze(a))",
        "sub(freeze(a) as f, f) => 0",
    ),
    "nsw across a reassociation": (
        "poison",
        "add[nsw](add[nsw](a, b), c) => add[nsw](a, add[nsw](b, c))",
        "add[nsw](add[nsw](a, b), c) => add(a, add(b, c))",
    ),
    "nsw on a negated constant": (
        "poison",
        "sub[nsw](a, #c) => add[nsw](a, 0 - c)",
        "sub[nsw](a, #c) => add[nsw](a, 0 - c) if c != sign_bit(c)",
    ),
    "nsw from a product to a shift": (
        "poison",
        f"mul[nsw](a, #c) => shl[nsw](a, {LOG2}) if bit_count(c) == 1",
        f"mul[nsw](a, #c) => shl[nsw](a, {LOG2}) if bit_count(c) == 1 and not negative(c)",
    ),
    "negated divisor": (
        "invalid",
        "sub(0, sdiv(a@8, #c)) => sdiv(a, 0 - c) if c != sign_bit(c)",
        "sub(0, sdiv(a@8, #c)) => sdiv(a, 0 - c) if c != sign_bit(c) and c != 1",
    ),
    "select sunk into a divisor": (
        "invalid",
        "select(c, udiv(a@8, x), udiv(a, y)) => udiv(a, select(c, x, y))",
        "select(c, udiv(a@8, x), udiv(a, y)) => udiv(a, select(freeze(c), x, y))",
    ),
    "shift counts that add up to too much": (
        "poison",
        "shl(shl(a, #j), #k) => shl(a, j + k)",
        "shl(shl(a, #j), #k) => shl(a, j + k) if j < bits(a) and k < bits(a) - j",
    ),
    "sign of a zero sum": ("special", "fadd(a, 0.0) => a", "fadd[nsz](a, 0.0) => a"),
    "integer through a float": (
        "rounding",
        "fptosi(sitofp@32(a@32)) => a",
        "fptosi(sitofp@32(a@16)) => a",
    ),
}


def verdict(rule):
    return check_rules(load_text(HEADER + rule), Settings(timeout=60))[0]


@pytest.mark.parametrize("case", CASES)
def test_it_is_refuted_and_can_be_mended(case):
    kind, wrong, mended = CASES[case]
    found = verdict(wrong)
    assert (found.status, found.kind) == ("refuted", kind)
    assert verdict(mended).status == "proved"


@pytest.mark.parametrize(
    ("case", "lines"),
    [
        ("select to and", ["c = false (0x0) x = poison", "pattern = false (0x0)"]),
        ("dropped freeze", ["a = poison"]),
        ("nsw across a reassociation", ["add[nsw](b, c) = poison"]),
    ],
)
def test_the_report_shows_where_the_poison_comes_from(case, lines, cli, tmp_path):
    (tmp_path / "wrong.rw").write_text(f"{HEADER}wrong: {CASES[case][1]}\n")
    result = cli("check", tmp_path / "wrong.rw")
    printed = [" ".join(line.split()) for line in result.output.splitlines()]
    assert result.exit_code == 1
    assert {"refuted: wrong makes a value poison", *lines, "replacement = poison"} <= {*printed}


def test_the_examples_own_rules_are_proved():
    verdicts = check_rules(load([EXAMPLE / "rules.rw"]), Settings(timeout=60))
    assert len(verdicts) >= 60
    assert {each.status for each in verdicts} == {"proved"}
