from pathlib import Path

import pytest

from rewrite.core.modes import Mode
from rewrite.lang import guards as g
from rewrite.prove.fingerprint import fingerprint
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Settings
from rewrite.sources import load, load_text
from rewrite.spec import modes

CASES = Path(__file__).parent / "cases"
Z3_ALONE = Settings(llvm=False)


def rule(text):
    return load_text(text).rules[-1]


def verdict(text, **settings):
    return prove(rule(text), Settings(llvm=False, **settings))


def each_rule(name):
    return pytest.mark.parametrize("case", load(CASES / name).rules, ids=lambda r: r.label)


@each_rule("sound.rw")
def test_sound(case):
    found = prove(case, Z3_ALONE)
    assert found.status == "proved", found


@each_rule("wrong.rw")
def test_wrong(case):
    found = prove(case, Z3_ALONE)
    assert (found.status, found.kind) == ("refuted", case.name.split("_")[0])
    assert found.counterexample.pattern.hex != found.counterexample.replacement.hex


@each_rule("unprovable.rw")
def test_no_false_proof(case):
    assert prove(case, Settings(llvm=False, timeout=0.5)).status == case.name.split("_")[0]


@pytest.mark.shared
def test_shared_false_proofs(shared):
    rules = load(shared / "cases/false-proofs.rw").rules
    assert len(rules) > 10
    assert [r.label for r in rules if prove(r, Z3_ALONE).status == "proved"] == []


@pytest.mark.parametrize(
    "text",
    [
        "bcsel(c, d, false) => iand(c, d)",
        "bcsel(c, ieq(f2i32(x), 0), false) => iand(c, ieq(f2i32(x), 0))",
        "bcsel(c, ult(iadd[nuw](a, 1), b), false) => iand(c, ult(iadd[nuw](a, 1), b))",
        "extract_u8(extract_u8(a, b) as m, 0) => m",
        "fcanonicalize(fmul(a@32, b) as m) => m",
        "fmin(a, b) => bcsel(flt(a, b), a, b) if inexact",
        "inot(flt(a, b)) => fge(a, b) if inexact",
        "fadd(fsub[inexact](fadd(a, b), b), c) => fadd(a, c)",
        "modes ieee\nfge(fadd[inexact,ninf](a@32, #b), #c) => fge(a, fsub(c, b)) if feq(c, 1.0)",
        "flt(fmul(a, 2.0), b) => flt(a, fmul(b, 0.5)) if inexact",
        "iand(flt(a, b), flt(a, c)) => flt(a, fmin(b, c)) if inexact",
        "fmin(a@32, 0x7f800000) ~> a",
        "flt(fadd[inexact](a, 1.0), c) => flt(a, fadd(c, -1.0))",
        "bcsel(ult(f2u32(x@32), 3), f2u32(x), 3) => umin(f2u32(x), 3)",
        "vec2(f2i32(x@32), f2i32(x)) => f2i32(ftrunc(x)).xx",
        "i2f32(f2i32(a@32)) => ftrunc(a) if inexact",
        "matching mesa\niand(b2i(a), iand(b, 1)) => iand(b2i(a), b)",
        "f2i32(flrp(a@32, b, c)) => f2i32(ffma(c, fsub(b, a), a)) if inexact",
        "pack_half_2x16_split(fadd(a, 0.0), b) => pack_half_2x16_split(a, b) if inexact",
        "ilt(a, iadd[nsw](a, 1)) => true",
        "fadd(b2f32(flt(fadd(a@32, b), u2f32(iand(n, 3)))), 0.0)"
        " ~> b2f32(flt(fadd(a, b), u2f32(iand(n, 3))))",
        "matching mesa\nfsat(b2f(a)) => b2f(a)",
        "op low(x: float32): uint32 = iand(f2u32(x), 255)\nlow(x) => iand(f2u32(x), 255)",
        "op low(x: float32): uint32 = iand(f2u32(x), 255)\niand(f2u32(x), 255) => low(x)",
        "op cvt(x: float32): int32 = f2i32(x)\ncvt(x) => bcsel(feq(x, x), cvt(x), 7)",
        "layer vop3\nv_pk_add_f16[nsz](a, 0) => a if not ftz",
    ],
)
def test_what_the_definition_allows(text):
    assert verdict(text).status == "proved"


def test_sympy_keeps_to_the_budget(monkeypatch):
    """However long sympy would take, its share of the time is all that it gets."""

    def endless(*_):
        while True:
            str(Path())

    monkeypatch.setattr("sympy.expand", endless)
    assert verdict("fsin(fneg(a@32)) ~> fneg(fsin(a))", timeout=0.3).status == "unknown"


@pytest.mark.shared
@pytest.mark.parametrize(("name", "status"), [("sound.rw", "proved"), ("wrong.rw", "refuted")])
def test_shared_cases(shared, name, status):
    rules = load(shared / "cases" / name).rules
    assert len(rules) > 20
    assert {r.label: prove(r, Z3_ALONE).status for r in rules} == {r.label: status for r in rules}


@pytest.mark.parametrize(
    "text",
    [
        "iadd(a, #b) => a if ult(b, 0)",
        "iadd(a@8, 256) => a",
        "iadd(a, 1) => a if bits(a) > 64",
        "option x\niadd(a, 1) => a if option.x and not option.x",
        "fadd(a, b) => a if ftz and not ftz",
        "fadd(a, b) as m => a if nsz and not m.nsz",
        "fadd(a, b) as m => a if m.clamp",
        "layer vop3\nv_add_f32(a, b) => a if gfx >= 11 and gfx < 10",
    ],
)
def test_vacuous(text):
    assert verdict(text).status == "vacuous"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("op mystery(a)\nmystery(a) => mystery(a)", "`mystery` has no meaning"),
        ("fact nice(a)\niadd(a, 0) => a if nice(a)", "`nice` has no meaning"),
        ("fddx(bcsel(c, a, b)) => bcsel(c, fddx(a), fddx(b))", "opaque"),
        ("bcsel(ieq(a@32, b), fddx(a), fddx(b)) => fddx(b)", "opaque"),
        ("fsin(fneg(a@16)) => fneg(fsin(a))", "approximates"),
        (
            "modes ieee\nop sum(a: float, b: float): float [commutative] = ieee_add(flush(a), b)\n"
            "sum(0x1@32, fabs(b)) => fabs(b) if ftz",
            "declared commutative",
        ),
        ("op less(a, b) [commutative] = isub(a, b)\nless(a, 0) => a", "declared commutative"),
    ],
)
def test_unknown(text, reason):
    found = verdict(text)
    assert found.status == "unknown"
    assert reason in found.reason


def test_out_of_time_is_unknown():
    """The rule says that a hash of 64 bits, which is hard to invert, misses some value."""
    mixed = "a"
    for shift in (29, 31, 27):
        mixed = f"imul(ixor({mixed}, ushr(imul(a, a), {shift})), 0x9e3779b97f4a7c15)"
    found = verdict(f"ieq({mixed}, 0x123456789abcdef1@64) => false", timeout=0.2)
    assert (found.status, found.gave_up) == ("unknown", True)


def test_a_licence_covers_only_its_own_instructions():
    inner_only = "fadd(fadd[inexact](a, b), c) => fadd(a, fadd(b, c))"
    assert verdict(inner_only, timeout=0.5).status != "proved"
    assert verdict("fadd(fsub[inexact](fadd(a, b), b), c) => fadd(a, c)").basis == "reals"
    assert verdict("fadd(fmul(a, b), c) as r => ffma(a, b, c) if r.nsz").status == "refuted"


def test_inexact_warns_about_special_values():
    found = verdict("fmul(a@32, 0.0) => 0.0 if inexact")
    assert (found.status, found.basis) == ("proved", "reals")
    assert found.warnings == ("at a = -1.0, the pattern gives -0.0 and the replacement 0.0",)


def test_counterexample_is_small_and_shows_its_steps():
    text = "layer vop3\nfadd(fmul(a, b) as m, c) => ffma(a, b, c) if contract and not m.omod"
    example = verdict(text).counterexample
    assert example.modifiers == ((1, "clamp"),)
    assert {each.text for each in example.inputs} <= {"0.0", "1.0", "-1.0", "2.0"}
    assert [step.label for step in example.steps] == ["v_mul_f32[clamp](a, b)"]


def test_modes_limit_a_check_unless_the_guard_demands_another():
    assert verdict("fmul(a, 1.0) => a").counterexample.mode == "ftz"
    assert verdict("fmul(a, 1.0) => a", modes=("ieee",)).status == "proved"
    assert verdict("modes ieee\nfmul(a, 1.0) => a").status == "proved"
    assert verdict("fmul(a, 1.0) => a if ftz", modes=("ieee",)).status == "refuted"


def test_each_size_has_a_mode_of_its_own():
    found = verdict("f2f32(fcanonicalize(a@16)) => bcsel(feq(0x1@32, 0.0), f2f32(a), f2f32(a))")
    assert found.status == "proved"
    mixed = verdict("b2i32(feq(0x1@16, fmul(a, 0.0))) => b2i32(feq(0x1@32, f2f32(fmul(a, 0.0))))")
    assert mixed.counterexample.mode in ("ftz16", "ftz32")


def test_a_restricted_rule_fires_only_in_the_modes_that_were_checked():
    def fires(text, mode):
        form = modes.restrict(rule(text), ["ieee"]).forms[0]
        return modes.in_mode(form.guard, form.sizings[0], Mode.parse(mode)) != g.NEVER

    assert fires("fmul(a@32, 1.0) => a", "ftz16")
    assert not fires("fmul(a@32, 1.0) => a", "ftz32")
    assert not fires("fmul(a@32, 1.0) => a", "rtz")
    assert fires("iadd(a, 0) => a", "ftz")


def test_fingerprint_follows_meaning_and_not_place():
    def key(text, settings=Z3_ALONE):
        return fingerprint(rule(text), settings)

    base = "op f(a) = iadd(a, 0)\nf(a) as m => a if used_once(m)"
    assert key(base) == key("// moved\n\n" + base.replace("f(a) as", "named: f(a) as"))
    changed = [
        base.replace(*edit) for edit in (("0", "1"), ("if", "if not"), ("(a) as", "(a@8) as"))
    ]
    assert len({key(base), *map(key, changed), key(base, Settings(modes=("ftz",)))}) == 5


@pytest.mark.parametrize(
    "text",
    [
        "b32csel(a, b@32, c) => 42 if",
        "b32csel(inot(a), b@32, c) => 42 if",
        "vec2(b2i32(a@32), b) => vec2(0, 42) if",
        "ior(iand(iadd(a@32, 1) as s, 0), b) => ior(iand(iadd[nuw](b, b), 0), b) if s.nuw and",
        "iand(iadd(a@32, 1) as s, 1) => bcsel(ieq(a, -1), 42, 0) if s.nuw and",
        "iand(iadd(a@32, 1) as s, 1) => iand(iadd[nuw](a, 1), 1) if s.nuw and",
        "b32csel(a, b@32, c) => bcsel(ieq(a, 5), 42, b) if",
        "extract_u8(b@32, a) => bcsel(ult(a, 4), extract_u8(b, 0), 4200) if",
        "fact bit(a) = ult(a, 2)\niand(a@32, 1) => a if bit(a) and",
        "fact bit(a) = ult(a, 2)\niand(iand(a@32, b) as m, 1) => m if bit(m) and",
        "fsat(a@32) ~> 42.0 if",
        "b2f32(flt(a@32, b)) ~> 42.0 if",
    ],
)
def test_the_pick_for_an_undefined_variable_excuses_nothing(text):
    assert verdict(f"fact undef(a) [undefined]\n{text} undef(a)").status in ("refuted", "unknown")


def test_what_is_invalid_whatever_the_pick_still_excuses():
    text = "fact undef(a) [undefined]\nb32csel(c, a@32, b) => b if undef(a)"
    assert verdict(text).status == "proved"
