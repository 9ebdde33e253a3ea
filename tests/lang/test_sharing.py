"""A named instruction that its pattern uses again, and a constant as a fact's argument."""

import pytest

from rewrite.apply import Optimiser
from rewrite.check.jobs import Resources
from rewrite.check.runner import check_rules
from rewrite.errors import InputError
from rewrite.lang.format import format_text
from rewrite.lang.show import form_text
from rewrite.lang.terms import reused
from rewrite.sources import load_text
from tests.dialects.nir.engine.shaders import code, run, shader

FACTS = "fact is_below(a, #limit) = ult(a, limit)\nfact is_over(a, b) = flt(b, a)\n"


def form(text):
    return load_text(FACTS + text).rules[0].forms[0]


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("imul(iadd(a, b) as m, m) => m", "imul(iadd(a, b), m) => m"),
        ("isub(m, ineg(a) as m) => a", "isub(ineg(a), m) => a"),
        ("fsub(m.y, fneg(a).x as m) => a.y", "fsub(fneg(a).y, m.x) => a.y"),
        ("fsub(fneg(a) as m, m.y) => a.y", "fsub(fneg(a).x, m.y) => a.y"),
        ("layer vop3 ishl@32(inot(a) as m, m) => a", "v_lshlrev_b32(v_not_b32(a), m) => a"),
    ],
)
def test_the_instruction_comes_first_and_then_its_name(text, typed):
    assert form_text(form(text)) == typed


def test_both_uses_have_one_size():
    made = form("ishl(ineg(a) as m, m) => a")
    assert [sizing[made.pattern.size] for sizing in made.sizings] == [32]


def test_what_a_reused_instruction_names_stays_too():
    made = form("fadd(fneg(a) as m, fabs(m) as n) => n")
    assert [call.name for call in reused(made.replacement)] == ["n", "m"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ineg(iadd(m, a) as m) => a", "`m` would be an operand of itself"),
        ("iadd(m, a) as m => a", "`m` would be an operand of itself"),
        ("iadd(ineg(n) as m, inot(m) as n) => m", "operand of itself"),
        ("iadd(ineg(a) as m, #m) => a", "cannot be the constant `#m`"),
        ("iadd(ineg(a) as m, inot(a) as m) => a", "already in use"),
        ("ishl(ineg@16(a) as m, m) => a", "size conflict"),
        (
            "iadd(" * 40 + "a, a)" + "".join(f" as m{i}, m{i})" for i in range(39)) + " => a",
            "limit",
        ),
        ("iadd(a, b) => a if is_below(a, iadd(b, 1))", "write `#b` in the pattern"),
        ("fadd(a, b) => a if is_over(a, 1)", "write `1.0`"),
        ("iadd(a, b) => a if is_const(1)", "not a variable"),
    ],
)
def test_errors(text, words):
    with pytest.raises(InputError) as raised:
        form(text)
    (problem,) = raised.value.diagnostics
    assert words in str(problem)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("isub(iadd(a, b) as m, m) => 0", "proved"),
        ("isub(m, iadd(a, b) as m) => 1", "refuted"),
        ("fmul(fneg(a) as m, m) => fmul(a, a)", "proved"),
        ("fmul(fadd(a, b) as m, m) => fmul(a, a)", "refuted"),
        ("layer vop3 v_mul_f32(-m, v_add_f32(a, b) as m) => v_mul_f32(m, -m)", "proved"),
        ("iand(a, 0xff) => a if is_below(a, 256)", "proved"),
        ("iand(a, 0xff) => a if is_below(a, 257)", "refuted"),
        ("iand(a, 0xff) => a if not is_below(a, 256)", "refuted"),
        ("ushr@32(a, #b) => 0 if is_below(a, ishl(1, b))", "proved"),
        ("ushr@32(a, #b) => 0 if is_below(a, ishl(2, b))", "refuted"),
        ("fabs(a) => a if is_over(a, 1.0)", "proved"),
        ("umin(#b, 7) => 7 if not is_below(b, 8)", "proved"),
    ],
)
def test_verdicts(text, status):
    (verdict,) = check_rules(load_text(FACTS + text).rules, resources=Resources(jobs=1))
    assert verdict.status == status


def fires(rule, body):
    return bool(run(FACTS + rule, shader(body)).fired)


def test_both_uses_must_be_one_value():
    rule = "isub(m, iadd(a, b) as m) => 0"
    vector = "32x4 %4 = iadd %3, %3; 32x2 %5 = isub %4.xy, %4.{}"
    assert fires(rule, "32 %4 = iadd %0, %1; 32 %5 = isub %4, %4")
    assert not fires(rule, "32 %4 = iadd %0, %1; 32 %5 = iadd %0, %2; 32 %6 = isub %4, %5")
    assert fires(rule, vector.format("xy"))
    assert not fires(rule, vector.format("yx"))


@pytest.mark.parametrize("again", ["%4", "%5"])
def test_either_of_two_like_operands_can_be_the_named_one(again):
    rule = "isub(iadd(ineg(a) as m, ineg(b)), m) => ineg(b)"
    body = f"32 %4 = ineg %0; 32 %5 = ineg %1; 32 %6 = iadd %4, %5; 32 %7 = isub %6, {again}"
    (left, _) = code(run(rule, shader(body)))
    assert left.endswith("ineg %1" if again == "%4" else "ineg %0")


@pytest.mark.parametrize(("mask", "known"), [(0xC7, True), (0xC8, False)])
def test_the_analysis_is_asked_about_a_literal(mask, known):
    body = f"""32 %4 = load_const ({mask:#010x}); 32 %5 = load_const (0x000000c8)
        32x4 %6 = iand %3, %4.xxxx; 32x4 %7 = umod %6, %5.xxxx"""
    assert fires("umod(a, 200) => a if is_below(a, 200)", body) == known


@pytest.mark.parametrize(("lanes", "known"), [("xy", True), ("yx", False)])
def test_a_constant_is_computed_for_each_lane(lanes, known):
    body = f"""32x2 %4 = load_const (0x00000003, 0x0000000f)
        32x2 %5 = load_const (0x00000002, 0x00000004)
        32x2 %6 = iand %3.xy, %4; 32x2 %7 = ushr %6, %5.{lanes}"""
    assert fires("ushr@32(a, #b) => 0 if is_below(a, ishl(1, b))", body) == known


@pytest.mark.parametrize(("limit", "known"), [(5, True), (7, False)])
def test_an_undefined_constant_is_never_asked_about(limit, known):
    rule = """op checked(b) = undefined_if(ieq(b, 7), b)
        umod(a, #b) => a if is_below(a, checked(b))"""
    body = f"""32 %4 = load_const (0x00000003); 32 %5 = load_const ({limit:#010x})
        32 %6 = iand %0, %4; 32 %7 = umod %6, %5"""
    assert fires(rule, body) == known


def test_on_an_aco_dump():
    rules = """layer vop3
        twice: v_sub_u32(v_not_b32(a) as m, m) as r => v_xor_b32(a, a) if not r.clamp
        small: v_cmp_lt_u32(a, #b) => v_cmp_le_u32(a, b) if is_below(a, iadd(b, -1))"""
    dump = """ACO shader stage: SW (FS), HW (PIXEL_SHADER)
BB0
/* logical preds: / linear preds: / kind: uniform, top-level, */
\t v1: %1 = p_startpgm
\t v1: %2 = v_not_b32 %1
\t v1: %3 = v_sub_u32 %2, %2
\t v1: %4 = p_parallelcopy 9
\t s2: %5 = v_cmp_lt_u32 7, %4
\t s2: %6 = v_cmp_lt_u32 8, %4
\t v1: %7 = v_cndmask_b32 %3, %1, %5
\t v1: %8 = v_cndmask_b32 %3, %1, %6
\texp %7, %8
\ts_endpgm
"""
    result = Optimiser(load_text(FACTS + rules), gfx=10.3, check=False).apply(dump, verify=True)
    assert result.fired == {"twice": 1, "small": 1}


def test_formatting():
    text = "fmul( m,fadd(a,b)as m )=>m if is_below( a,256 )"
    assert format_text(text) == "fmul(m, fadd(a, b) as m) => m  if is_below(a, 256)\n"
