"""What `within` means, and how closely a bound is decided."""

import math

import pytest

from rewrite.dialects.float_flags.inheritance import withheld
from rewrite.errors import InputError
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Settings
from rewrite.sources import load, load_text
from tests.prove.test_verdicts import rule

FACTS = """\
modes ieee
fact binade(a: float) = fge(a, 1.0) and fge(2.0, a)
fact small(a: float) = fge(a, 0.0625) and fge(0.25, a)
fact huge(a: float16) = fge(a, 32752.0)
"""


def verdict(text, **settings):
    return prove(rule(FACTS + text), Settings(**settings))


@pytest.mark.parametrize(
    ("template", "proved", "refuted"),
    [
        ("fmul(a@32, b) ~> fmul(b, a) within {} ulp", 0.5, 0.49),
        ("fmul(a@64, b) ~> fmul(b, a) within {} ulp", 0.5, 0.49),
        ("modes rtz\nfadd(a@32, b) ~> fadd(b, a) within {} ulp", 1, 0.99),
        # The series is off by 8.126e-6 at 0.25.
        ("fsin(a@32) ~> ffma(fmul(a, a), fmul(a, -0.16666667), a) within {} abs if small(a)",
         8.29e-6, 7.96e-6),
        ("fsin(a@64) ~> ffma(fmul(a, a), fmul(a, -0.16666667), a) within {} abs if small(a)",
         8.29e-6, 7.96e-6),
        # Hardware's own error counts, and a file can state its own.
        ("fdiv(1.0, a@32) ~> frcp(a) within {} ulp if binade(a)", 2.5, 2.45),
        ("limit frcp(a@32) within 1 ulp\nfdiv(1.0, a@32) ~> frcp(a) within {} ulp if binade(a)",
         1, 0.98),
        ("fexp2(a@32) ~> fexp2(a) within ({} + 2 * |a|) ulp if binade(a)", 3, 2.9),
        ("fexp2(a@16) ~> fexp2(a) within {} + 2 * |a| ulp", 1, 0.9),
        ("frcp(a@32) ~> ior(frcp(fabs(a)), iand(a, 0x80000000)) within {} ulp\n"
         "where |a| >= 1 and |a| <= 2", 2.55, 2.45),
        # One of the bounds must hold at each input.
        ("flog2(a@32) ~> flog2(a) within 3 ulp or {} abs", 4.8e-7, 4.6e-7),
        # Outside a limit's range hardware may give anything.
        ("fsin(a@32) ~> fsin(a) within 0.0005 abs where |a| <= {}", 3.14, 3.15),
        ("fdiv(1.0, a@16) ~> frcp(a) within 3 ulp where a >= 1 and a <= {}", 16384, 16400),
        # At a power of two the ulp is that of the binade below.
        ("fmul(a@16, 0.0) ~> 0.0 within {} ulp or 1 abs where a > 0", 0, None),
        ("fadd(fmul(a@16, 0.0), 1.0) ~> 1.0009765625 within {} ulp", 2, 1.99),
        # Infinity will do where the allowed range passes the largest float.
        ("fmul(a@16, 2.0) ~> inf within {} ulp if huge(a)", 0.01, 0),
        ("fmul(a@16, 2.0) ~> 65504.0 within {} ulp if huge(a)", 0, None),
        ("fmul(a@16, 2.0) ~> -inf within {} ulp if huge(a)", None, 1000),
    ],
)  # fmt: skip
def test_a_bound_is_decided_on_both_sides_of_the_worst_error(template, proved, refuted):
    if proved is not None:
        found = verdict(template.format(proved))
        assert (found.status, found.basis) == ("proved", "bound"), found
        assert found.error.found <= found.error.proved
    if refuted is not None:
        found = verdict(template.format(refuted))
        assert (found.status, found.kind) == ("refuted", "bound"), found


def test_a_newton_step_cancels_the_error_of_hardware():
    step = "fdiv(1.0, b@64) ~> ffma(frcp(b), ffma(fneg(b), frcp(b), 1.0), frcp(b)) within {} abs"
    assert verdict(step.format(1e-13) + " if binade(b)").status == "proved"
    assert verdict(step.format(4e-14) + " if binade(b)").status == "refuted"


def test_a_nan_is_a_refutation():
    found = verdict("fmul(a@32, 0.0) ~> fsub(fmul(a, a), fmul(a, a)) within 1e30 abs")
    assert (found.status, found.error.found) == ("refuted", math.inf)
    assert found.counterexample.replacement.text == "nan"


def test_one_bad_input_in_millions_is_found():
    needle = "bcsel(feq(a, 1.2345678), 0.0, fadd(a, a))"
    found = verdict(f"fmul(a@32, 2.0) ~> {needle} within 1000 ulp if binade(a)")
    assert (found.status, found.error.inputs[0].text) == ("refuted", "1.2345678")


NEEDLE = "feq(fmul(a, 3.0), 4.1)"  # It holds at 1.3666667 alone.
PLAIN = "not r.clamp and not r.omod"


@pytest.mark.parametrize(
    "text",
    [
        f"fabs(a@32) ~> bcsel({NEEDLE}, frcp(0.0), a) within 0 ulp",
        f"fabs(a@32) ~> bcsel({NEEDLE}, fsqrt(0.0), a) within 0 ulp",
        f"fabs(a@32) ~> bcsel({NEEDLE}, fdiv(a, 0.0), a) within 0 ulp",
        "fabs(a@32) ~> ior(a, iand(fmul(fsub(a, a), inf), 0x80000000)) within 0 ulp",
        "op up(a: float32): float16 = ieee_convert[ru](a)\n"
        f"fabs(a@32) ~> ffma(f2f32(up(bcsel({NEEDLE}, 1e-20, 0.0))), 1e6, a) within 1 ulp",
        "op mine(a: float32): float32 = undefined_if(flt(a, 1.5), frcp(a))\n"
        "limit mine(a) within 1 ulp\nfrcp(a@32) ~> mine(a) within 3 ulp",
        "op mine(a: float32) = fexp2(fmin(a, 0.0))\nlimit mine(a) within 1 ulp\n"
        "fabs(a@32) ~> fadd(a, mine(fmul(fmul(a, 1e30), 1e30))) within 1 ulp",
        "limit fsqrt(a@32) = fmul(a, frsq(a)) within 3 ulp where a >= 100\n"
        "fsqrt(a@32) ~> fsqrt(a) within 6 ulp",
        "op noisy(a: float32) = roughly(a)\nfrcp(a@32) ~> noisy(frcp(a)) within 3 ulp",
        "fact half(a: float16) = fge(frcp(a), 0.5)\n"
        "fabs(a@16) ~> bcsel(fge(frcp(a), 0.5), a, 1000.0) within 0 ulp if half(a)",
        "fact below(a: float16) = flt(frcp(a), 1.0)\n"
        "op mine(a: float16): float16 = bcsel(below(a), 1.0, 0.0)\n"
        "b2f16(flt(1.0, a@16)) ~> mine(a) within 0.1 abs where a < 1.0005",
        "fsub(a@16, a) ~> fmax(fpow(fmul(fmul(a, 60000.0), 4.0), 0.0), 0.0) within 0 abs",
        "fsub(a@16, a) ~> fmax(fpow(fneg(a), 0.5), 0.0) within 0 abs",
        "fmul(a@32, 0.0) ~> ffract(fmul(fsinh(fmul(a, 1e-10)), 1073741824.0)) within 0 abs",
        "fround_even(fsub(fadd(a@32, 12582912.0), 12582912.0) as t) ~> t within 0 abs",
        "modes rtz\nlimit fdiv(a@16, b) within 0.5 ulp\n"
        "fdiv(a@16, 3.0) ~> fdiv(a, 3.0) within 0.5 ulp",
        "layer vop3\nlimit v_exp_f32(a) within 100 ulp\n"
        f"v_exp_f32(-a) as r ~> v_exp_f32[clamp](-a) within 8 ulp if {PLAIN}",
        # Only gfx12 may apply omod while denormals are kept.
        "layer vop3\nmodes ieee\n"
        f"v_add_f32(a, a) as r ~> v_add_f32[omod=2.0](a, a) within 1 ulp if {PLAIN}",
    ],
)
def test_no_false_proof(text):
    guarded = f"{text} {'and' if ' if ' in text else 'if'} binade(a)"
    assert verdict(guarded).status in ("refuted", "unknown")


@pytest.mark.parametrize(
    "text",
    [
        "fatan(a@32) ~> fatan(a) within 4096 ulp",
        "fmul(a@32, 4.0) ~> iadd(fadd(a, a), 0x800000) within 0 ulp",
        "layer vop3\nlimit v_rcp_f32(a) within 1 ulp\nv_rcp_f32(a) ~> v_rcp_f32(a) within 2 ulp",
        "bcsel(flt(a@32, 1.5), a, fmul(a, 2.0)) ~> fmul(a, 1.5) within 1 abs",
    ],
)
def test_these_hold(text):
    found = verdict(f"{text} if binade(a)")
    assert found.status == "proved", found


def test_a_later_rule_cannot_undo_a_bound():
    rules = """\
saw: fsin(a@32) ~> fsin(fsub(a, fmul(6.2831855,
    fsub(fadd(fmul(a, 0.15915494), 12582912.0), 12582912.0)))) within 0.001 abs where |a| <= 3
fdiv: fdiv(a@32, b) ~> fmul(a, frcp(b)) within 7 ulp where |b| >= 1 and |b| <= 2
rare: fneg(fround_even(a@16)) ~> bcsel(iand(flt(300.0, a), flt(a, 500.0)),
    fneg(fsub(fadd(a, 1024.0), 1024.0)), fround_even(fneg(a))) within 0 abs
"""
    flags = [withheld(each.forms[0])[0] for each in load_text(rules).rules]
    exact = [{call.op.name for call in each if "exact" in each[call]} for each in flags]
    assert [{"fadd", "fsub"} & names for names in exact] == [
        {"fadd", "fsub"},
        set(),
        {"fadd", "fsub"},
    ]
    assert not exact[1]


def test_sampling_never_proves():
    needle = "bcsel(ieq(imul(a, b), 0x12345679), 0.0, fadd(a, b))"
    found = verdict(f"fadd(a@32, b) ~> {needle} within 1 ulp", timeout=0.3)
    assert found.status != "proved"


def test_a_bound_that_says_nothing_is_vacuous():
    assert verdict("fsqrt(a@32) ~> a within 1 ulp where a < -1").status == "vacuous"


def test_a_rule_without_a_bound_reports_its_worst_error():
    found = verdict("fdiv(a@32, b) ~> fsub(fadd(fmul(a, frcp(b)), 1e20), 1e20)")
    assert (found.status, found.basis, found.error.proved) == ("proved", "reals", None)
    assert found.error.found > 1e6


def test_the_new_words_stay_usable_as_names():
    text = """\
op limit(within, where) = iadd(within, where)
within: limit(ulp, abs) => iadd(abs, ulp)
limit: fadd(where, within) ~> fadd(where, within)
ulp: fadd(ulp@32, abs) ~> fadd(abs, ulp) within 0.5 ulp or |ulp| * 0 abs
where: fneg(fneg(a)) ~> a
abs: ineg(ineg(limit)) => limit
limit(a, 0) => a
"""
    rules = [each for each in load_text(text).rules if not each.is_declaration]
    assert [each.name for each in rules] == ["within", "limit", "ulp", "where", "abs", ""]
    assert {prove(each, Settings(modes=["ieee"])).status for each in rules} == {"proved"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("iadd(a, b) ~> iadd(b, a) within 1 ulp", "gives no float"),
        ("layer vop3\n-v_mul_f16(a, b) ~> a within 1 ulp", "must be an instruction"),
        ("vec2(fneg(a@32), ineg(b@32)) ~> vec2(fneg(a), 0) within 1 ulp", "may be no float"),
        ("bcsel(c, fneg(a@32), -1) ~> fneg(a) within 1 ulp", "may be no float"),
        ("bcsel(c, 1.0@32, 2.0) ~> 1.5 within 1 abs", "may be no float"),
        ("fadd(a, b) ~> fadd(b, a) within |a - 1| abs", "write `abs"),
        ("fadd(a, b) ~> fadd(b, a) within 1 ulps", "unit"),
        ("fadd(a, b) ~> fadd(b, a) within -1 ulp", "negative"),
        ("fadd(a, b) ~> fadd(b, a) within 2 ^ 3 ulp", "fexp2"),
        ("fadd(a, b) ~> fadd(b, a) within 2**-11 abs", "fexp2"),
        ("fadd(a, b) => fadd(b, a) within 1 ulp", "~>"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=message):
        load_text(text)


@pytest.mark.shared
def test_shared_cases(shared):
    rules = load(shared / "cases/precision.rw").rules
    found = {each.name: prove(each).status for each in rules}
    assert len(found) > 10
    assert found == {name: "refuted" if name.startswith("wrong") else "proved" for name in found}
