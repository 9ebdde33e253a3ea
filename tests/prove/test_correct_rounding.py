"""A bit-exact proof says when it needs a division or a root to be correctly rounded."""

import json

import pytest

from rewrite.core.evaluate import run_scalar
from rewrite.core.formats import FORMATS
from rewrite.core.graph import OpenNans
from rewrite.prove import correct_rounding
from rewrite.prove.erring import Error
from tests.prove.test_verdicts import verdict

DIVIDE = "fact nonzero(a) = a != 0\nu2f32(udiv(a@8, b)) => ftrunc({}) if nonzero(b)"


@pytest.mark.parametrize("bits", [16, 32, 64])
@pytest.mark.parametrize("ulps", [-2, -1, 0, 1, 2])
def test_an_error_is_so_many_ulps(bits, ulps):
    graph, form = OpenNans(), FORMATS[bits]
    flags = (graph.const(x, 1) for x in (ulps != 0, ulps > 0, abs(ulps) == 2))
    off = Error("frcp", *flags).applied(graph, graph.to_float(graph.input("x", bits)))
    for x in (form.one, form.one - 1, form.one + 1, form.sign | form.one + 77):
        assert run_scalar([off], {"x": x})[off] == x + ulps
    for x in (0, form.sign, form.infinity):
        assert run_scalar([off], {"x": x})[off] == x


@pytest.mark.parametrize(
    ("text", "opcode", "example"),
    [
        (
            DIVIDE.format("fdiv(u2f32(a), u2f32(b))"),
            "fdiv",
            "at a = 1, b = 1 it gives 0.0, not 1.0, if `fdiv` is 1 ulp low",
        ),
        (
            DIVIDE.format("fmul(u2f32(a), fmul(frcp(u2f32(b)), 1.0000001))"),
            "frcp",
            "it gives 0.0, not 1.0, if `frcp` is 2 ulp low",
        ),
        (
            "fmul(a, 0.5) => fdiv(a, 2.0)",
            "fdiv",
            "at a = 1.0 it gives 0.49999997, not 0.5, if `fdiv` is 1 ulp low",
        ),
        (
            "frsq(a@32) => frcp(fsqrt(a))",
            "fsqrt",
            "at a = 1.0 it gives 1.0000001, not 1.0, if `fsqrt` is 1 ulp low",
        ),
        (
            "b2f32(p) => frsq(bcsel(p, 1.0, inf))",
            "frsq",
            "at p = true it gives 0.99999994, not 1.0, if `frsq` is 1 ulp low",
        ),
    ],
)
def test_a_need_comes_with_an_example(text, opcode, example):
    found = verdict(text, modes=["ieee"])
    assert (found.status, found.basis) == ("proved", "bits")
    assert found.assumes_correct_rounding == (opcode,)
    (warning,) = found.warnings
    assert warning.startswith(f"it needs `{opcode}` to be correctly rounded: ")
    assert warning.endswith(example)


def test_a_doubt_is_said_too():
    found = verdict("fneu(a@32, a) => fneu(frcp(a), frcp(a))")
    assert found.warnings == ("it may need `frcp` to be correctly rounded",)
    assert found.assumes_correct_rounding == ("frcp",)


@pytest.mark.parametrize(
    "text",
    [
        "fdiv(1.0, a) => frcp(a)",
        "frcp(fneg(a)) => fneg(frcp(a))",
        "frcp(fabs(a)) => fabs(frcp(a))",
        "frcp(fsqrt(a@32)) => frsq(a)",
        "bcsel(p, frcp(a), frcp(b)) => frcp(bcsel(p, a, b))",
        "fmul(frcp(fneg(a)), b) => fneg(fmul(frcp(a), b))",
        "fadd(fmul(frcp(a), b), c) => ffma(frcp(a), b, c) if contract",
        "fmod(a, b) => fsub(a, fmul(b, ffloor(fdiv(a, b))))",
        "fmul(frcp(a) as r, 1.0) => r",
        "fdiv(a@32, 2.0) => fmul(a, 0.5)",
        "fdiv(a@32, #b) => fmul(a, frcp(b)) if b == 2.0",
        "fmul(a, 0.5) => fdiv(a, 2.0) if inexact",
        "op exact(a: float, b: float): float = fdiv(a, b)\nfmul(a, 0.5) => exact(a, 2.0)",
        DIVIDE.format("fmul(fadd(u2f32(a), 0.5), frcp(u2f32(b)))"),
    ],
)
def test_these_do_not_need_it(text):
    found = verdict(text, modes=["ieee"])
    assert (found.status, found.warnings, found.assumes_correct_rounding) == ("proved", (), ())


def test_a_conversion_that_is_always_defined_adds_no_inputs_to_try():
    found = verdict("u2u32(ushr(a@8, 1)) => f2u32(fdiv(fadd(u2f32(a), 0.5), 2.0))", modes=["ieee"])
    assert (found.status, found.warnings) == ("proved", ())


def test_it_is_not_looked_for_without_cause(monkeypatch):
    monkeypatch.setattr(correct_rounding, "ErringClaim", None)
    assert verdict("fmul(a, 2.0) => fadd(a, a)").status == "proved"
    assert not verdict("fmul(a, 0.5) => fdiv(a, 2.0)", explain=False).warnings


def test_the_reports_have_it_also_from_the_cache(cli, tmp_path):
    (tmp_path / "r.rw").write_text("fmul(a, 0.5) => fdiv(a, 2.0)\niadd(a, 0) => a")
    for _ in range(2):
        rules = json.loads(cli("check", tmp_path / "r.rw", "--format", "json").stdout)["rules"]
        assert [rule["assumes_correct_rounding"] for rule in rules] == [["fdiv"], []]
    done = cli("check", tmp_path / "r.rw")
    assert (done.exit_code, "needs `fdiv` to be correctly rounded" in done.stdout) == (0, True)
