"""What is proved on a user's layer: poison, traps, flags, enumerations, sizes and results."""

from pathlib import Path

import pytest

from rewrite import Settings, sources
from rewrite.prove.prover import prove
from rewrite.spec.declarations import declaration_rules

HERE = Path(__file__).parent

CASES = """
proved   add[nsw](a, b) => add(a, b)
poison   add(a, b) => add[nsw](a, b)
poison   add[nsw](add[nsw](a, b), c) => add[nsw](a, add[nsw](b, c))
proved   add[nuw](add[nuw](a@8, b), c) => add[nuw](a, add[nuw](b, c))
proved   or[disjoint](a, b) => add[nuw, nsw](a, b)
value    or(a, b) => add(a, b)
poison   or(a, b) as r => or[disjoint](a, b) if r.disjoint or bits(a) == 7
poison   sub(add(a, b) as m, 0) => add[nsw](a, b)
proved   sub(add(a, b) as m, 0) => m
poison   select(c, x, false) => and(c, x)
proved   select(c, x, false) => and(c, freeze(x))
proved   select(c, x, false) => and(c, x) if is_defined(x)
proved   select(c, #x, false) => and(c, x)
proved   and(c, x@1) => select(c, x, false)
poison   freeze(a) => a
proved   freeze(a) => a if is_defined(a)
proved   freeze(freeze(a) as f) => f
proved   freeze(add[nsw](a, #c)) => add(freeze(a), c)
poison   freeze(add[nsw](a, #c)) => add[nsw](freeze(a), c)
proved   sub(freeze(a) as f, f) => 0
value    sub(freeze(a), freeze(a)) => 0
value    sub(freeze(a) as f, f) => sub(freeze(a), freeze(a))
value    add(freeze(a), 0) => freeze(a)
proved   add(freeze(a) as f, 0) => freeze(a) if used_once(f)
value    add(sub(freeze(a) as f, 0), 0) => freeze(a) if used_once(f)
value    add(freeze(add(#a, #b)), 0) => add(a, b)
proved   add(freeze(add(#a, #b) as m), 0) => add(a, b) if not m.nsw and not m.nuw
value    and(freeze(a) as f, 1) => 0 if is_even(a)
proved   and(a, 1) => 0 if is_even(a)
proved   udiv(a, a) => 1
invalid  select(cmp(eq, b, 0), 0, a) => select(cmp(eq, b, 0), udiv(0, b), a)
invalid  mul(a, 0) => udiv(0, or(a, 1))
proved   mul(a, 0) => udiv(0, or(freeze(a), 1))
vacuous  udiv(a, 0) => a
vacuous  ishl(a@8, 9) => a
trap     checked_div(a, a) => 1
trap     mul(checked_div(a, b), 0) => 0
trap     mul(#a, 0) => checked_div(0, a)
proved   checked_div(a, 1) => a
proved   mul(checked_div(a@8, b) as q, 1) => q
proved   udiv(a@8, b) => checked_div(a, b)
proved   not(cmp(#cc, a, b)) => cmp(inverse(cc), a, b)
value    not(cmp(#cc, a, b)) => cmp(cc, b, a)
proved   cmp(#cc, a, b) => cmp(cc, b, a) if cc == eq or ne == cc
proved   cmp(below, ?, 0) => false
invalid  cmp(#cc, a, a) => cmp(stray(stray(cc)), 0@8, 1) if cc == not_below
proved   zext(zext(a)) => zext(a)
proved   trunc(zext(a)) => a
value    zext(trunc(a)) => a
proved   mul(a@8, b) => trunc(mul(widen(a), widen(b)))
vacuous  widen(a@7) => zext(a)
proved   addc(a, b).sum => add(a, b)
proved   cmp(below, add(a, b), a) => addc(a, b).carry
value    cmp(not_below, add(a, b), a) => addc(a, b).carry
proved   lea(a, b) => lea(b, a)
value    add(lea(a, b), 0) => add(a, b)
proved   add(lea(a, b) as m, 0) => add(a, b) if not m.scale and not m.invert
proved   mul(lea[scale=x2](a, b) as m, 2) => lea[scale=x4](a, b) if not m.invert
proved   add(a, -b) => sub(a, b)
proved   first(v) => v.x
poison   first(v) => sub(total(v), v.y)
proved   total(v) => add(v.x, v.y)
proved   mul(a, #c) => ishl(a, u2u(find_lsb(c))) if bit_count(c) == 1
proved   sub(sub(a, #c), #d) => sub(a, c + d)
proved   ishl(ishl(a, #j), #k) => ishl(a, j + k) if j < bits(a) and k < bits(a) - j
special  fadd(a, 0.0) => a
proved   fadd[nsz](a, 0.0) => a
special  fadd(a, b) => fadd[nsz](a, b)
proved   fsub[nnan](a, a) => 0.0
poison   fadd(a, b) => fadd[nnan](a, b)
proved   fadd(fmul(a, b), c) => fma(a, b, c) if contract
"""


def verdict(text):
    rules = sources.load_text(f'import "machine.rw"\nlayer machine\n{text}', str(HERE / "x.rw"))
    return prove(rules.rules[0], Settings(timeout=30))


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_verdict(case):
    expected, text = case.split(maxsplit=1)
    found = verdict(text)
    assert (found.kind or found.status) == expected, found


def test_a_counterexample_names_poison_flags_and_conditions():
    example = verdict("select(cmp(#cc, a, b), x, false) => and(cmp(cc, a, b), x)").counterexample
    inputs = {each.label: each.text for each in example.inputs}
    assert inputs["x"] == example.replacement.text == "poison"
    assert inputs["cc"] in ("eq", "ne", "below", "not_below")
    assert (
        verdict("add(a, b) => add[nsw](a, b)").counterexample.replacement.label == "add[nsw](a, b)"
    )


def test_a_commutative_opcode_must_promise_the_same_either_way_round():
    layer = "layer m sizes 8 [poison]\nop add(a: int, b: int): int [commutative] = a + b\n"
    for clause, status in [
        ("flag nuw promises not uadd_wraps(a, b)", "proved"),
        ("flag small promises b < 16", "refuted"),
        ("trap if a == 0", "refuted"),
        ("poison if a == 0", "refuted"),
    ]:
        (swap,) = declaration_rules(sources.load_text(layer + clause))
        assert prove(swap).status == status


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("shr[exact](shl(a, 1), 1) => shr(shl(a, 1), 1)", "proved"),
        ("shr(a, 1) => shr[exact](a, 1)", "refuted"),
        ("shl(shr[exact](a, 1), 1) => a", "refuted"),  # any value, but still an even one
    ],
)
def test_without_poison_a_broken_promise_gives_any_value(rule, status):
    text = """layer m sizes 3..5
        op shl(a: int, n: int): int = a << n
        op shr(a: int, n: int): int = a >> n flag exact promises result << n == a
    """
    assert prove(sources.load_text(text + rule).rules[0]).status == status


@pytest.mark.parametrize(("attribute", "status"), [("", "proved"), ("[float_modes]", "refuted")])
def test_float_modes_are_the_layers_choice(attribute, status):
    text = f"""layer m sizes 32 {attribute}
        op mul(a: float, b: float): float = a * b
        op same(a: float): float = a
        mul(a, 1.0) => same(a)"""
    assert prove(sources.load_text(text).rules[0]).status == status


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("ushr(ishr(a, ?), #k) => ushr(a, k) if k == bits(a) - 1", "proved"),
        ("ushr(ishr(a, ?), #k) => ushr(a, k) if k == bits(a)-2", "refuted"),
        ("bcsel(true, a, iadd(?, ?)) => a", "proved"),
        ("isub(?, ?) => 0", "refuted"),
        ("isub(_, _) => 0", "proved"),
        ("iadd(iadd(a, #b), #c) => iadd(a, b + c)", "proved"),
        ("isub(a, #c) => iadd(a, -c)", "proved"),
        ("ushr(ishl(a@32, #k), k) => iand(a, -1 >> k)", "proved"),
        ("iand(a, #c) => umod(a, c + 1) if c & (c + 1) == 0 and ~c != 0", "proved"),
        ("fmin(fsat(a), #c) => fsat(a) if c >= 1.0", "proved"),
        ("fmin(fsat(a), #c) => fsat(a) if c * 2.0 >= 1.0", "refuted"),
    ],
)
def test_wildcards_and_infix_on_a_builtin_layer(rule, status):
    assert prove(sources.load_text(rule).rules[0]).status == status
