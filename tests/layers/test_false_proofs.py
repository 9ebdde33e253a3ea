"""Each rule here is wrong, for a reason that only a declared layer or an operator can give."""

import pytest

from rewrite import sources
from rewrite.prove.prover import prove
from rewrite.spec.declarations import declaration_rules

LAYER = """
layer m sizes 1, 8, 16, 48 [poison]
enum icond = eq, ult
enum fcond = ult, never
modifier scale = 1, 2, 4
op add(a: int, b: int): int = a + b  flag nuw promises not uadd_wraps(a, b)
op sub(a: int, b: int): int = a - b
op or(a: int, b: int): int = a | b
op not(a: int): int = ~a
op shl(a: int, n: int): int = a << n
op equal(a: int, b: int): int = u2u(a == b)
op addc(a: uint, b: uint): (sum: uint, carry: bool) = (a + b, uadd_wraps(a, b))
op udiv(a: uint, b: uint): uint = a / b  invalid if b == 0
op checked(a: uint, b: uint): uint = a / b  trap if b == 0
op odd(a: int): int = undefined_if(a == 0, a | 1)
op checked_odd(a: int): int = undefined_if(a == 0, a | 1)  trap if result == 0
op select(c: bool, a: int, b: int): int [nonstrict] = bcsel(c, a, b)
    poison if c.poison or bcsel(c, a.poison, b.poison)
op copy(a: int): int [nonstrict] = a
op lenient_div(a: uint, b: uint): uint = a / b  invalid if not b.poison and b == 0
op far(a: int48): int48 = a << 0x100000000
op shl24(a: int24, n: int64): int24 = a << n
op freeze(a: int): int [freeze] = a
op lea(a: int): int [scale] = a * bcsel(scale == 2, 2, bcsel(4 == scale, 4, 1))
op cvt(a: float): int = f2i(a)
op fadd(a: float, b: float): float = a + b  flag nsz
op pair(a: float): (p: float, q: float) = (a, -a)
op less(a: float): bool = pair(a).p < pair(a).q
op less2(c: bool, a: float, b: float): bool = bcsel(c, a, b) < bcsel(c, b, a)
op cmp(cc: icond, a: int, b: int): bool = bcsel(cc == eq, a == b, a < b)
op same(cc: icond): icond [internal] = cc
op to_float(cc: icond): fcond [internal] = bcsel(same(cc) == ult, ult, never)
fact nonzero(a: int) = a != 0
"""
# Most wrong rules stand above the nearest right one.
CASES = """
refuted select(c, add(a@8, 1) as m, equal(a, -1)) => select(c, add(a, 1), 0) if nonzero(m)
proved  select(c, add(a@8, 1) as m, equal(a, -1)) => select(c, add(a, 1), 0) if nonzero(m) and not m.nuw
refuted udiv(checked(a@8, b), b) => checked(udiv(a, b), b)
proved  checked(udiv(a@8, b), b) => udiv(checked(a, b), b)
proved  add(udiv(a@8, b) as p, checked(a, b) as q) => add(q, p)
refuted addc(freeze(a@8) as f, b).sum => add(freeze(a), b) if used_once(f)
proved  add(freeze(a@8) as f, b) => add(b, freeze(a)) if used_once(f)
refuted add(freeze(cvt(#a)) as f, 0) => bcsel(a != a, 5, f2i(a))
refuted add(freeze(fadd[nsz](#a, 0.0)) as f, 0) => a if a == 0.0
refuted add(freeze(fadd(#a, -0.0) as m) as f, 0) => a if a == 0.0
proved  add(freeze(fadd(#a, -0.0) as m) as f, 0) => a if a == 0.0 and not m.nsz
unknown add(checked(a@8, b).x, 0) => checked(a.x, b.x)
unknown add(a, b) => copy(add[nuw](a, b))
unknown lenient_div(x@8, add(add(a, #c), #d)) => lenient_div(x, add(a, c + d))
refuted far(a) => a
proved  far(a) => shl(a, 16)
refuted shl24(a, 0x100000000) => a
refuted odd(a@8) => checked_odd(a)
refuted shl(a@1, 1) => 0
proved  shl(a@1, 1) => a
refuted shl(a@48, 0x100000000) => a
proved  shl(a@48, 0x100000000) => shl(a, 16)
refuted sub(-2, #c@8) => not(c) + 1
proved  sub(0, #c@8) => not(c) + 1
refuted or(#c@8, #d) => c if not(c) != d
refuted lea[scale=2](a@8) => a
proved  lea[scale=2](a@8) => add(a, a)
refuted lea[scale=2](a@8) => lea[scale=1](a)
refuted less(1.0) => true
refuted less2(true, 1.0, -1.0) => true
refuted cmp(#cc, a@8, a) => true if to_float(cc) == fcond.ult
"""  # noqa: E501


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_verdict(case):
    expected, text = case.split(maxsplit=1)
    found = prove(sources.load_text(LAYER + text).rules[0])
    assert found.status == expected, found


def test_an_opcode_that_shows_the_bits_of_poison_is_reported():
    rules = declaration_rules(sources.load_text(LAYER))
    verdicts = {rule.label: prove(rule).status for rule in rules}
    assert verdicts == {
        "nonstrict[select]": "proved",
        "nonstrict[copy]": "refuted",
        "nonstrict[lenient_div]": "refuted",
    }


def test_a_minus_under_an_infix_operator_negates_in_a_definition_too():
    text = "pred opposite(#c, #d) = c == -d\niadd(#c, #d) => 0 if opposite(c, d)"
    assert prove(sources.load_text(text).rules[0]).status == "proved"


def test_a_fact_about_an_enumerator_alone_is_computed(cli, tmp_path):
    rule = "fact known(cc: icond) = cc == eq\ncmp(eq, a@8, b) => cmp(eq, b, a) if known(eq)"
    (tmp_path / "r.rw").write_text(LAYER + rule)
    result = cli("gen", tmp_path / "r.rw", "--target", "python")
    assert (result.exit_code, "ir.fact(" in result.stdout) == (0, False)
