"""The analysis behind facts and uses."""

import pytest

from rewrite import sources
from rewrite.check.runner import check_rules
from rewrite.dialects.nir.engine.analysis import BIT_RULES, FLOAT_RULES
from tests.dialects.nir.engine.shaders import code, run, shader

CONSTANTS = """
    32 %10 = load_const (0x000000ff); 32 %11 = load_const (0x00000008)
    32 %12 = load_const (0x3f000000); 32 %13 = load_const (0x00000001)
"""


@pytest.mark.parametrize("path", [FLOAT_RULES, BIT_RULES], ids=["floats", "bits"])
def test_every_conclusion_is_proved(path):
    rules = sources.load(path).rules
    verdicts = zip(rules, check_rules(rules), strict=True)
    assert [rule.label for rule, verdict in verdicts if verdict.status != "proved"] == []


def is_known(fact, body):
    """Whether a fact with this body is answered with yes for %20."""
    rules = f"fact asked(a) = {fact}\nop probe(a) = a\nprobe(a) => a  if asked(a)"
    return bool(run(rules, shader(f"{CONSTANTS}; {body}; 32 %21 = probe %20")).fired)


@pytest.mark.parametrize(
    ("fact", "body", "known"),
    [
        ("not flt(a, 0.0)", "32 %4 = fmul %0, %0; 32 %5 = fabs %1; 32 %20 = fadd %4, %5", True),
        ("not flt(a, 0.0)", "32 %20 = fmul %3.x, %3.y", False),
        ("not flt(a, 0.0)", "32 %20 = fmax %0, %12", True),
        ("not flt(a, 0.0)", "32 %4 = fabs %1; 32 %20 = fmax %0, %4", False),  # NaN loses.
        ("fge(a, 0.0)", "32 %20 = fabs %0", False),
        ("fge(a, 0.0)", "32 %20 = u2f32 %0", True),
        ("flt(a, 2.0)", "32 %4 = fsat %0; 32 %20 = fmul %4, %12", True),
        ("flt(a, 1.0)", "32 %20 = fsat %0", False),
        ("not flt(a, 0.0)", "32 %20 = fsqrt %0", True),
        ("not flt(1.0, a)", "32 %4 = fabs %0; 32 %5 = fneg %4; 32 %20 = fadd %5, %12", True),
        ("not flt(1.0, a)", "32 %4 = fsat %0; 32 %20 = fadd %4, %12", False),
        ("feq(a, a)", "32 %20 = fadd %0, %12", False),
        ("flt(fabs(a), inf)", "32 %4 = i2f32 %0; 32 %20 = fneg %4", True),
        ("feq(ffloor(a), a)", "32 %20 = ffloor %0", False),
        ("not flt(ffloor(a), a)", "32 %20 = fceil %0", True),
        ("ult(a, 256)", "32 %20 = iand %0, %10", True),
        ("ult(a, 255)", "32 %20 = iand %0, %10", False),
        ("ult(a, 512)", "32 %4 = iand %0, %10; 32 %5 = umin %1, %10; 32 %20 = iadd %4, %5", True),
        ("ult(a, 8)", "32 %20 = umod %0, %11", True),
        ("ieq(iand(a, 0xff), 0)", "32 %20 = ishl %0, %11", True),
        ("ieq(iand(a, 0xff), 0)", "32 %20 = ishl %0, %1", False),
        ("ine(a, 0)", "32 %4 = ior %0, %13; 32 %20 = ishl %4, %11", True),
        ("ine(a, 0)", "32 %4 = ior %0, %13; 32 %20 = iadd %4, %4", False),
        ("ige(a, 0)", "32 %20 = @source", False),
    ],
)
def test_a_fact_is_answered_by_its_body(fact, body, known):
    assert is_known(fact, body) == known


def test_a_familiar_name_is_not_trusted():
    text = shader("32 %4 = fabs %0; 32 %5 = fsat %4")
    rule = "fsat(a) => 1.0  if is_not_negative(a)"
    assert not run(f"fact is_not_negative(a) = fge(a, 1.0)\n{rule}", text).fired
    assert not run(f"fact is_not_negative(a: float)\n{rule}", text).fired


def test_a_users_opcode_is_not_taken_for_the_built_in_one():
    rules = "op fsat(a: float): float = fneg(a)\nfabs(a) => a  if is_not_negative(a)"
    assert not run(rules, shader("32 %4 = fsat %0; 32 %5 = fabs %4")).fired


def test_a_fact_must_hold_in_every_lane():
    rules = "fabs(a) => a  if is_not_negative(a) and nsz and not ftz"
    body = "32 %4 = fsat %0; 32 %5 = u2f32 %1; 32x3 %6 = vec3 %4, %5, %2; 32x2 %7 = fabs %6."
    assert run(rules, shader(body + "yx")).fired
    assert not run(rules, shader(body + "xz")).fired


def test_a_fact_about_two_values():
    rules = "iadd(a, b) => ior(a, b)  if are_disjoint(a, b)"
    body = f"{CONSTANTS}; 32 %4 = iand %0, %10; 32 %5 = ishl %1, {{}}; 32 %6 = iadd %4, %5"
    assert run(rules, shader(body.format("%11"))).fired
    assert not run(rules, shader(body.format("%13"))).fired


@pytest.mark.parametrize(
    ("user", "fires"),
    [
        ("8 %5 = u2u8 %4", True),
        ("32 %5 = ishl %1, %4", True),
        ("32 %5 = iand %4, %11", True),
        ("32 %5 = ishl %4, %4", False),
        ("32 %6 = load_const (0x18); 32 %5 = ishl %4, %6", True),
        ("32 %6 = load_const (0x18); 32 %5 = ishl.nuw %4, %6", False),
        ("16 %5 = u2u16 %4", False),
        ("32 %5 = @unknown (%4)", False),
    ],
)
def test_a_use_is_answered_by_its_body(user, fires):
    rules = "use low(r) = iand(r, 0xff)\niand(a, 0xff) as m => a  if low(m)"
    assert bool(run(rules, shader(f"{CONSTANTS}; 32 %4 = iand %0, %10; {user}")).fired) == fires


@pytest.mark.parametrize(("comment", "fires"), [("", True), ("// preserve:sz", False)])
def test_a_use_may_rely_on_the_users_licence_for_zeros(comment, fires):
    rules = "use any_zero(r) = fadd(r, 0.0)\nfadd(a, 0.0) as m => a  if any_zero(m)"
    body = f"32 %4 = load_const (0x0); 32 %5 = fadd %0, %4; 32 %6 = fmul %5, %1 {comment}"
    assert bool(run(rules, shader(body)).fired) == fires


def test_hints_are_answered_by_name():
    rules = "fact {0}(r) = true\nisub(a, b) as m => iadd(a, ineg(b))  if {0}(m)"
    text = shader("32 %4 = isub %0, %1; 32 %5 = iadd %4, %2")
    assert run(rules.format("is_only_used_by_iadd"), text).fired
    assert not run(rules.format("is_used_by_if"), text).fired
    assert not run(rules.format("is_worth_it"), text).fired


def test_a_use_must_not_let_an_infinity_through():
    rules = "use clamped(r) = fsat(r)\nfsat(a) as m => a  if clamped(m)"
    assert not run(rules, shader("32 %4 = fsat %0; 32 %5 = fsat %4")).fired


def test_a_use_is_never_taken_for_a_hint():
    rules = "use is_only_used_by_iadd(r) = true\nisub(a, b) as m => 0  if is_only_used_by_iadd(m)"
    assert not run(rules, shader("32 %4 = isub %0, %1; 32 %5 = iadd %4, %2")).fired


@pytest.mark.parametrize(
    ("user", "fires"),
    [
        ("32 %6 = fadd %5, %1", True),
        ("32 %6 = iadd %5, %1", False),
        ("32 %6 = fcopysign_pco %1, %5", False),
        ("16 %6 = f2bf %5", False),
    ],
)
def test_a_float_view_hides_a_nans_bits_only_from_users_that_cannot_see_them(user, fires):
    rules = "use as_float(r: float) = flush(r)\nior(a@32, 0x7fc00000) as r => -1  if as_float(r)"
    body = f"32 %4 = load_const (0x7fc00000); 32 %5 = ior %0, %4; {user}"
    assert bool(run(rules, shader(body)).fired) == fires


STRICT = " // preserve:inf,nan"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        # Where the product is undefined, so was the pattern.
        (("", "", ""), ("", "")),
        (("", "", STRICT), (STRICT, STRICT)),
        (("", STRICT, ""), (STRICT, STRICT)),
    ],
)
def test_a_value_that_a_fact_was_about_can_no_longer_be_undefined(before, after):
    rules = "fabs(a) => a  if is_not_negative(a) and nsz and not ftz"
    body = "32 %4 = fmul %0, %0{}; 32 %5 = fadd %4, %4{}; 32 %6 = fabs %5{}"
    expected = "32 %4 = fmul %0, %0{}; 32 %5 = fadd %4, %4{}; @sink (%5)"
    assert "; ".join(code(run(rules, shader(body.format(*before))))) == expected.format(*after)
