"""A matcher claims no more than was proved: licences, generations and the hardware's values."""

import pytest

from rewrite import sources
from rewrite.apply import Optimiser
from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.emit import python
from tests.dialects.amd.engine.shaders import rewritten
from tests.dialects.nir.engine.shaders import code, optimiser, run, shader

ONE_OR_ZERO = """32 %4 = load_const (0xbf800000); 32 %5 = load_const (0x80000000)
                 1 %6 = ieq %0, %1; 32 %7 = bcsel %6, %4, %5"""


def comment(note):
    return f" // {note}" if note else ""


def notes(rules, body):
    """The flags of each ALU instruction afterwards, by opcode."""
    lines = (line for line in code(run(rules, shader(body))) if "@" not in line)
    return {line.split()[3]: line.partition("// ")[2] for line in lines if "load_" not in line}


def test_a_pattern_without_floats_hands_on_no_licence():
    rules = """to_float: bcsel(c, -1.0, -0.0) => fneg(b2f(c))
               to_sub: fneg[nsz](a) => fsub(0.0, a)"""
    assert notes(rules, ONE_OR_ZERO) == {
        "ieq": "",
        "b2f32": "preserve:sz",
        "fneg": "exact, preserve:sz,inf,nan",
    }


def test_a_replacement_that_needs_its_roundings_is_exact():
    rules = """fact unit(a: float) = not flt(a, 0.0) and not flt(1.0, a)
               fround_even(a@32) => fsub(fadd(a, 12582912.0), 12582912.0)
                   if unit(a) and nsz and not rtz
               fsub(fadd(a, b), b) => a  if inexact"""
    found = notes(rules, "32 %4 = fsat %0; 32 %5 = fround_even %4")
    assert found["fadd"].startswith("exact")
    assert found["fsub"].startswith("exact")


def test_the_library_keeps_the_zero_that_a_select_gave():
    body = ONE_OR_ZERO.replace("0xbf8", "0x3f8").replace("0x80000000", "0x0")
    result = Optimiser("builtin:algebraic", check=False).apply(shader(body))
    assert "32 %7 = b2f32 %6 // preserve:sz" in code(result)


@pytest.mark.parametrize(
    ("rule", "body", "expected"),
    [
        # The difference may overflow, and the comparison did not mind.
        (
            "fge(a, b) => inot(flt(fsub(a, b), 0.0))",
            "1 %4 = fge %0, %1",
            "exact, preserve:sz,inf,nan",
        ),
        # Dividing by the other zero gives the other infinity.
        ("fsqrt(a) => frcp(frsq(fsub(a, 0.0)))", "32 %4 = fsqrt %0", "preserve:sz,inf"),
        ("fadd(a, fneg(b)) => fsub(a, b)", "32 %4 = fneg %1; 32 %5 = fadd %0, %4", ""),
    ],
)
def test_a_licence_is_withheld_where_it_would_reach_further(rule, body, expected):
    (line,) = (line for line in code(optimiser(rule).apply(shader(body))) if "fsub" in line)
    assert line.partition("// ")[2] == expected


@pytest.mark.parametrize(("note", "expected"), [("", ""), ("preserve:nan", "preserve:inf,nan")])
def test_an_infinity_that_may_become_a_nan_needs_both_licences(note, expected):
    rule = "fdot2(a, b) => fadd(fmul(a.y, b.y), fmul(a.x, b.x))"
    assert notes(rule, f"32 %4 = fdot2 %3.xy, %3.zw{comment(note)}")["fmul"] == expected


@pytest.mark.parametrize("note", ["", "preserve:inf", "preserve:nan"])
def test_preserve_flags_refuse_inexact_where_exact_cannot(note):
    rules = """fmin(a, b) => bcsel(flt(a, b), a, b)  if inexact
               inot(flt(a, b)) => fge(a, b)  if inexact"""
    body = "32 %4 = fmin %0, %1{0}; 1 %5 = flt %0, %2{0}; 1 %6 = inot %5".format(comment(note))
    assert run(rules, shader(body, "%4 %6")).fired.total() == (0 if note else 2)


@pytest.mark.shared
@pytest.mark.parametrize(
    ("dump", "fired"), [("invented_licence.nir", ["to_float"]), ("preserved_compare.nir", [])]
)
def test_the_shared_dumps(shared, dump, fired):
    folder = shared / "cases" / "dumps"
    assert [*Optimiser(folder / "rules.rw").apply(folder / dump, verify=True).fired] == fired


@pytest.mark.parametrize(("flag", "fires"), [("", True), ("(NaNPreserve)", False)])
def test_preserve_flags_refuse_inexact_in_aco(flag, fires):
    rule = "v_min_f32(a, b) => v_cndmask_b32(b, a, v_cmp_lt_f32(a, b))  if inexact"
    rule += "\nv_min_f32(a, a) => v_mul_f32(1.0, a)  if inexact"
    assert ("v_min" not in rewritten(f"v1: {flag}%20 = v_min_f32 %1, %1", rules=rule)) == fires


def test_aco_hands_on_no_licence_from_a_pattern_without_floats():
    rule = "v_xor_b32(0x80000000, a) => v_mul_f32(-1.0, a)"
    after = rewritten("v1: %20 = v_xor_b32 0x80000000, %1", rules=rule, mode="ieee", verify=False)
    assert after == "v1: (precise)(SzInfNaNPreserve)%20 = v_mul_f32 -1.0, %1"


@pytest.mark.parametrize("gfx", [None, 90, 100, 103, 110, 120])
def test_a_guard_reads_the_generation_that_it_runs_on(gfx):
    text, settings = shader("32 %4 = ineg %0"), {"gfx": gfx and gfx / 10}
    for guard, holds in [
        ("ine(generation(), 100)", gfx in GENERATIONS),
        ("ult(generation(), 103)", gfx == 90),
        ("gfx < 11", gfx in (90, 100, 103)),
    ]:
        fired = optimiser(f"ineg(a) => a  if {guard}", **settings).apply(text).fired
        assert bool(fired) == holds, guard


def test_a_guard_holds_in_every_reading():
    rule = "op open(): bool1 [reading]\nimul(a, #b) => a  if bcsel(open(), ult(b, 9), ult(b, 5))"
    for constant, fires in [(4, True), (7, False)]:
        body = f"32 %4 = load_const ({constant:#x}); 32 %5 = imul %0, %4"
        assert bool(optimiser(rule).apply(shader(body)).fired) == fires


@pytest.mark.parametrize(
    ("opcode", "operand", "folds"),
    [("fexp2", 0x3FC00000, False), ("fsin", 0x3F800000, False), ("fexp2", 0, True)],
)
def test_an_approximation_is_not_folded(opcode, operand, folds):
    constant = f"32 %4 = load_const ({operand:#x})"
    assert (opcode not in run("", shader(f"{constant}; 32 %5 = {opcode} %4")).text) == folds
    built = optimiser(f"fneg(a) => {opcode}({operand:#x})").apply(shader("32 %4 = fneg %0"))
    assert (opcode not in built.text) == folds


def test_a_fact_is_not_answered_from_an_approximation():
    rules = "fact large(a: float) = flt(2.0, fexp2(a))\nfmin(a, b) => a  if large(b)"
    assert not run(rules, shader("32 %4 = load_const (0x40400000); 32 %5 = fmin %0, %4")).fired


def test_aco_does_not_fold_an_approximation():
    rule = "v_mul_f32(a, #b) => v_add_f32(a, v_rcp_f32(b))"
    assert "v_rcp_f32" in rewritten("v1: %20 = v_mul_f32 4.0, %1", rules=rule, verify=False)


def test_a_backend_without_flags_gets_the_careful_ones():
    """`flag` is needed only by guards."""

    class Backend:
        opcode = staticmethod(lambda value: value[0])
        operand = staticmethod(lambda value, index: value[index + 1])
        bits = staticmethod(lambda value: 32)
        build = staticmethod(lambda opcode, bits, *operands, flags=(): (opcode, flags, *operands))

        def replace(self, root, new, matched):
            self.new = new
            return True

    rules = sources.load_text("ffma(a, b, c) => fadd(fmul(a, b), c)").rules
    backend = Backend()
    assert python.load(rules).passes["nir", "main"](backend, ("ffma", "a", "b", "c"))
    assert backend.new[2][:2] == ("fmul", ("preserve_inf",))
