"""`--verify` catches wrong rules and a wrong engine, and passes sound rules."""

import pytest

from rewrite import sources
from rewrite.apply import Optimiser
from rewrite.dialects.nir.engine import numbering, writer
from rewrite.dialects.nir.engine.analysis import Analysis
from rewrite.dialects.nir.engine.builder import Builder
from rewrite.lang.literals import encode
from rewrite.lang.terms import Call, Literal, Var, walk
from rewrite.optimise.problems import Mismatch, RulesLoop
from tests.dialects.nir.engine.shaders import BLUR, RULES, optimiser, run, shader


def pattern_shader(form, sizing):
    """A shader that holds the pattern, with every licence. Its `#` constants are 3 or 3.0."""
    b, variables = Builder(), {}

    def make(term, is_float):
        bits = sizing[term.size]
        if isinstance(term, Call):
            pairs = zip(term.args, term.op.sources, strict=True)
            operands = [make(arg, kind.base == "float") for arg, kind in pairs]
            return getattr(b, term.op.name)(*operands, bits=bits)
        if isinstance(term, Literal):
            return b.constant(encode(term.value, bits), bits=bits)
        if term.name not in variables:
            three = 3.0 if is_float else 3 % (1 << bits)
            variables[term.name] = b.constant(three, bits=bits) if term.const else b.input(bits)
        return variables[term.name]

    b.output(make(form.pattern, False))
    return b.text()


def apply_to_own_pattern(rule, bits=32, mode="ieee"):
    engine = optimiser(rule, mode=mode)
    (form,) = next(iter(engine.driver.matcher.rules.values())).forms
    sizing = max(form.sizings, key=lambda sizes: sizes.count(bits))
    return engine.apply(pattern_shader(form, sizing), verify=True)


WRONG = [
    "isub(a, b) => iadd(a, b)",
    "ilt(iadd(a, 1), a) => false",
    "ige(iabs(a), 0) => true",
    "ieq(a, 12345) => false",
    "ushr(ishl(a, b), b) => a",
    "isub(a, b) => iadd[nuw](a, ineg(b))",
    "iand(a, 0) => iand(f2i32(a), 0x40000000)",
    # Wrong only on special values
    "ior(a, 0) => fmul(a, 1.0)",
    "fadd(a, 0.0) => a",
    "fadd(a, 0.0) => a  if nnan and ninf",
    "fmul(a, 0.0) => 0.0  if nsz",
    "fsub(a, a) => 0.0  if nsz",
    "feq(a, a) => true  if ninf",
    "inot(flt(a, b)) => fge(a, b)",
    "bcsel(flt(a, b), a, b) => fmin(a, b)  if nsz",
    "fneg(fsub(a, b)) => fsub(b, a)",
    "fmin(a, inf) => a  if nsz",
    # Rounding without a licence, or with too small a one
    "fadd(fmul(a, b), c) => ffma(a, b, c)",
    "fadd(fmul(a, b), c) => ffma(a, b, c)  if nsz and nnan and ninf",
    "fadd(fadd(a, b), c) => ffma(1.0, a, fadd(b, c))  if contract",
    "fadd(fmul(a, b), 0.0) => fmul(a, b)  if contract",
    # Wrong in spite of a licence
    "fadd(fmul(a, b), c) => ffma(a, c, b)  if contract",
    "fadd(fmul(a, b), c) => ffma(a, b, fneg(c))  if inexact",
    "fsqrt(fmul(a, a)) => a  if inexact",
    "fdiv(a, 3.0) => fmul(a, 0.3333)  if inexact",
    "fmin(a, 100.0) => a  if inexact",
    "flt(fmul(a, c), fmul(b, c)) => flt(a, b)  if inexact",
    "fsqrt(fmul(a, b)) => fmul(fsqrt(a), fsqrt(b))  if inexact",
    "fexp2(fadd(a, b)) ~> fadd(fexp2(a), fexp2(b))",
]
SOUND = [
    "fmul(a, 0.0) => u2u(iand(f2i32(a), 0))  if nsz and nnan",
    "fadd(a, 0.0) => a  if nsz",
    "fmul(a, 0.0) => 0.0  if nsz and nnan",
    "fmul(a, 1.0) => a",
    "feq(a, a) => true  if nnan",
    "fmin(a, inf) => a  if nnan",
    "frcp(fadd(a, 0.0)) => frcp(a)  if nsz",
    "fadd(fmul(a, b), c) => ffma(a, b, c)  if contract",
    "fsub(fadd(a, b), a) => b  if inexact",
    "fmul(fmul(a, 1e-3), 1e-4) => fmul(a, fmul(1e-3, 1e-4))  if inexact",
    "fadd(fmul(a, b), fmul(a, c)) => fmul(a, fadd(b, c))  if inexact",
    "flt(fadd(a, b), fadd(a, c)) => flt(b, c)  if inexact",
    "feq(fadd(a, b), a) => feq(b, 0.0)  if inexact",
    "ffloor(fmul(fdiv(a, b), b)) => ffloor(a)  if inexact",
    "fexp2(flog2(a)) => a  if inexact",
    "fmul(fexp2(a), fexp2(b)) => fexp2(fadd(a, b))  if inexact",
    "flrp(a, b, c) ~> ffma(c, fsub(b, a), a)",
    "fdiv(a, b) ~> fmul(a, frcp(b))",
]


@pytest.mark.parametrize("rule", WRONG)
def test_a_wrong_rule_is_caught(rule):
    with pytest.raises(Mismatch, match=r"t\.rw:2 changes a result"):
        apply_to_own_pattern(rule)


@pytest.mark.parametrize("bits", [16, 32, 64])
@pytest.mark.parametrize("rule", SOUND)
def test_a_sound_rule_passes(rule, bits):
    assert apply_to_own_pattern(rule, bits).fired


def test_the_mode_counts():
    with pytest.raises(Mismatch, match="mode ftz"):
        apply_to_own_pattern("fmul(a, 1.0) => a", mode="ftz")


def test_the_report_shows_the_place_and_the_values():
    with pytest.raises(Mismatch) as caught:
        run("drop: fmul(a, 0.5) => a", BLUR.read_text())
    assert caught.value.span.line == 39
    assert caught.value.details[0] == "%16 = fmul(%13.yx, 0.5) => mov(%13.yx)"
    assert caught.value.details[-2:] == ("before = 0.5 (0x3f000000)", "after  = 1.0 (0x3f800000)")


def test_no_wrap_flags_are_allowed_for():
    text = shader("32 %4 = iadd.nuw %0, %1; 1 %5 = ult %4, %0")
    assert run("ult(iadd(a, b) as m, a) => false  if m.nuw", text).fired


def test_one_use_that_hides_the_difference_is_enough():
    rules = """use low(r) = iand(r, 15)
               use lower(r) = iand(r, 3)
               ior(a, 4) as r => a  if lower(r) and low(r)"""
    body = "32 %4 = load_const (0x4); 32 %5 = ior %0, %4; 32 %6 = load_const (0x3)"
    assert run(rules, shader(f"{body}; 32 %7 = iand %5, %6")).fired


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("ffma %13.yx", "ffma %13.xy", "operand 2 of %18 in main differs by more than rounding"),
        ("[%5]", "[%7]", "operand 1 of %12 in main differs"),
        ("b4: %23", "b4: %22", "the operand from b4 of %5"),
        ("uge %5", "ult %5", "`if` in b1"),
        ("fweird %19", "fweird %99", "cannot be read"),
    ],
)
def test_a_fault_in_writing_is_caught(right, wrong, message, monkeypatch):
    lines = writer.function_lines
    monkeypatch.setattr(
        writer, "function_lines", lambda f: [line.replace(right, wrong) for line in lines(f)]
    )
    with pytest.raises(Mismatch, match=message):
        run(RULES, BLUR.read_text())


def test_a_wrong_merge_is_caught(monkeypatch):
    monkeypatch.setattr(numbering, "_key", lambda i: i.verbatim.pieces if i.name else None)
    with pytest.raises(Mismatch, match="operand 0 of %5"):
        run("", shader("32 %4 = @load_uniform (%0); 32 %5 = @load_uniform (%1)", "%4 %5"))


def test_a_wrong_fact_is_caught(monkeypatch):
    monkeypatch.setattr(Analysis, "fact", lambda *_: True)
    with pytest.raises(Mismatch, match="`@sink`"):
        run("fneu(a, a) => false  if is_a_number(a)", shader("1 %4 = fneu %0, %0"))


def own_patterns(rule_set, mode):
    """For each rule that fires on its own pattern: its label, and whether that verified."""
    for rule in rule_set.rules:
        form = next((form for form in rule.forms if form.layer == "nir"), None)
        if not form or not all(
            isinstance(t, Call | Var | Literal) and not t.lanes for t in walk(form.pattern)
        ):
            continue
        alone = type(rule_set)([rule], rule_set.scopes)
        options = [name for scope in rule_set.scopes.values() for name in scope.options]
        engine = Optimiser(alone, passes=[rule.pass_name], options=options, mode=mode, check=False)
        for sizing in form.sizings[:: max(1, len(form.sizings) // 3)]:
            try:
                if engine.apply(pattern_shader(form, sizing), verify=True).fired:
                    yield rule.label, True
            except Mismatch:
                yield rule.label, False
            except RulesLoop:
                pass


@pytest.mark.shared
@pytest.mark.parametrize("mode", ["ieee", "ftz+rtz"])
def test_no_sound_case_raises_an_alarm(shared, mode):
    results = list(own_patterns(sources.load(shared / "cases/sound.rw"), mode))
    assert len(results) > 30
    assert [label for label, passed in results if not passed] == []
