from pathlib import Path

import pytest

from rewrite.prove.prover import prove
from rewrite.prove.verdict import Settings
from rewrite.sources import load, load_text

RULES = {rule.label: rule for rule in load(Path(__file__).parent / "cases/hard_floats.rw").rules}
SHARED = ("wrong_half_fma", "half_fma", "legacy_by_const", "negated_median", "wrong_divide")


def expected(name):
    return "refuted" if name.startswith("wrong") else "proved"


@pytest.mark.parametrize("name", RULES)
def test_verdict(name):
    assert prove(RULES[name], Settings(llvm=False)).status == expected(name)


@pytest.mark.parametrize("name", ["bytes", "signed_bytes", "payload", "wrong_by_chance"])
def test_small_and_rarely_wrong_rules_need_no_time(name):
    found = prove(RULES[name], Settings(llvm=False, timeout=1e-6, explain=False))
    assert found.status == expected(name)


@pytest.mark.parametrize(("name", "by"), [("right", "b"), ("wrong", "umin(b, 30)")])
def test_a_small_rule_over_the_reals(name, by):
    text = f"""
        modes ieee
        fact small(a: uint8) = ult(a, 32)
        fmod(u2f32(a@8), u2f32(b@8)) ~> u2f32(umod(a, {by})) if small(a) and small(b)
    """
    assert prove(load_text(text).rules[0], Settings(timeout=1)).status == expected(name)


@pytest.mark.parametrize(("name", "last"), [("right", 1), ("wrong", 0)])
def test_a_guard_that_leaves_millions_of_inputs(name, last):
    text = f"""
        modes ieee
        fact small(a: uint32) = ult(isub(a, 1), 1500)
        udiv(a@32, b) => bcsel(ieq(imul(a, b), 2247001), {last}, f2u32(fdiv(u2f64(a), u2f64(b))))
            if small(a) and small(b)
    """
    assert prove(load_text(text).rules[0]).status == expected(name)


@pytest.mark.shared
@pytest.mark.parametrize("name", SHARED)
def test_shared(shared, name):
    (rule,) = (each for each in load(shared / "cases/hard.rw").rules if each.label == name)
    assert prove(rule).status == expected(name)


def test_a_product_of_widened_halves_stays_algebra_over_the_reals():
    text = """\
op wide(a: float16, b: float16, c: float16): float16 =
    ieee_convert@16(ieee_fma(ieee_convert@32(a), ieee_convert@32(b), ieee_convert@32(c)))
wide(a, b, fmul(a, c)) ~> fmul(a, fadd(b, c))"""
    assert prove(load_text(text).rules[-1], Settings(modes=["ieee"])).status == "proved"
