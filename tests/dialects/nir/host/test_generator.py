"""What `gen --target nir-c` accepts and refuses. None of this needs Mesa."""

import os
import re
import subprocess
import sys

import pytest

from rewrite import sources
from rewrite.dialects.nir.host import Tree, facts
from rewrite.errors import InputError
from tests.conftest import ROOT
from tests.dialects.nir.host.support import c_text
from tests.docs.examples import run_examples


def answer(declaration):
    (scope,) = sources.load_text(declaration).scopes.values()
    return facts.find_answer(scope.ops[re.search(r"(\w+)\(", declaration)[1]], Tree())


def classes(*names):
    return facts.Classes(tuple(sorted(f"FP_CLASS_{name}" for name in names)))


NEGATIVE = ("NEG_INF", "LT_NEG_ONE", "NEG_ONE", "LT_ZERO_GT_NEG_ONE")


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("fact f(a) = feq(a, a)", classes("NAN")),
        ("fact f(a) = flt(fabs(a), inf)", classes("NAN", "NEG_INF", "POS_INF")),
        ("fact f(a) = not flt(a, 0.0)", classes(*NEGATIVE)),
        ("fact f(a) = fge(a, 0.0)", classes(*NEGATIVE, "NAN")),
        ("fact f(a) = not flt(ffloor(a), a)", classes("NON_INTEGRAL")),
        # One bad value spoils its whole class, though no sample would find it.
        ("fact f(a) = fneu(a, 0.625)", classes("GT_ZERO_LT_POS_ONE")),
        # The name is one of Mesa's, and the text is not.
        ("fact is_finite(a) = fge(a, 0.0)", classes(*NEGATIVE, "NAN")),
        ("fact is_fmul(a) = feq(a, a)", classes("NAN")),
        ("fact is_fmul(a) = true", facts.OperandHelper("is_fmul")),
        ("fact f(a) = ieq(iand(a, 7), 0)", facts.LowZeros(3)),
        ("fact f(a: uint32) = ult(a, 100)", facts.BitsClear(((32, 0xFFFFFFC0),))),
        ("fact f(a, b) = ieq(iand(a, b), 0)", facts.Relation("rw_disjoint", False)),
        ("fact f(#b, a) = ult(a, b)", facts.Relation("rw_below", True)),
        ("fact f(a, #b) = ieq(iand(a, b), a)", facts.Relation("rw_within", False)),
        ("use u(r: uint32) = iand(r, 0xf0)", facts.BitsUnused(((32, 0xFFFFFF0F),))),
        (
            "use only_lower_8_bits_used(r: uint32) = iand(r, 0xf)",
            facts.BitsUnused(((32, 0xFFFFFFF0),)),
        ),
        (
            "use only_lower_8_bits_used(r) = iand(r, 0xff)",
            facts.InstructionHelper("only_lower_8_bits_used"),
        ),
    ],
)
def test_a_fact_is_answered_by_its_text(declaration, expected):
    assert answer(declaration) == expected


@pytest.mark.parametrize(
    "declaration",
    [
        "fact is_odd(a) = ieq(iand(a, 1), 1)",
        "fact is_created_as_float(a: float) [helper] = feq(a, 3.0)",
        "fact is_finite(a) = false",
        "fact is_lucky(a) = true",
        "fact is_lucky(a)",
        "fact f(a, b) = ieq(a, b)",
        "fact f(a, b, c) = ieq(iand(a, b), c)",
        "use u(r) = bit_count(r)",
    ],
)
def test_a_fact_that_mesa_cannot_vouch_for_is_refused(declaration):
    with pytest.raises(InputError, match="no analysis in Mesa implies"):
        answer(declaration)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("option lower_fdvi\nfneg(a) => a if option.lower_fdvi", "did you mean `lower_fdiv`"),
        ('option o = "options->nope"\nfneg(a) => a if option.o', "has no `nope`"),
        ('option o = "system(shader)"\nfneg(a) => a if option.o', "unknown name `system`"),
        ("op mine(a, b) = iadd(a, b)\niadd(a, b) => mine(a, b)", "no opcode `mine`"),
        (
            "op imad(a, b, c) = iadd(a, imul(b, c))\niadd(a, b) => imad(a, b, 1)",
            "not Mesa's `imad`",
        ),
        ("fmul(a, b) => tgsi_mad(a, b, -0.0)", "no opcode `tgsi_mad`"),
        ("fneg(a) as r => fabs(r)", "reads the instruction that it replaces"),
        ("tgsi_frc(a) => ffract(a)", "no rule has a pattern"),
        ("fact is_fmul(a) = true\nfneg(a) as r => a if is_fmul(r)", "not for the root"),
        ("pass a_b\niadd(a, 0) => a\npass a__b\niadd(a, 0) => a", "both be the C function"),
    ],
)
def test_what_mesa_lacks_is_an_error(cli, tmp_path, text, message):
    (tmp_path / "r.rw").write_text(text)
    done = cli("gen", tmp_path / "r.rw", "--target", "nir-c", "--no-check", "-o", tmp_path / "r.c")
    assert done.exit_code == 2
    assert message in done.stderr
    assert not (tmp_path / "r.c").exists()


def test_one_run_reports_every_problem():
    with pytest.raises(InputError) as caught:
        c_text("option p\noption q\nfneg(a) => a if option.p\nfabs(a) => a if option.q")
    assert [problem.span.line for problem in caught.value.diagnostics] == [3, 4]


@pytest.mark.parametrize("name", ["main", "switch", "rw_run"])
def test_a_name_that_c_cannot_take_is_refused(name):
    with pytest.raises(InputError, match="cannot name a C function"):
        c_text("iadd(a, 0) => a", name)


def test_each_pass_is_a_function():
    rule = "\niadd(a, 0) => a\n"
    idle = "pass old\ntgsi_frc(a) => ffract(a)"
    text = c_text(f"{rule}pass late{rule}pass agx_nir_fuse{rule}{idle}", "mine")
    declared = re.findall(r"^bool (\w+)\(nir_shader \*shader\);", text, re.MULTILINE)
    assert declared == ["mine", "mine_late", "agx_nir_fuse", "mine_old"]


def test_a_declared_opcode_may_be_mesas():
    text = c_text("op imad(a, b, c) = iadd(imul(a, b), c)\niadd(imul(a, b), c) => imad(a, b, c)")
    assert "RW_ALU(imad," in text


def test_a_guard_on_many_constants_nests_no_macro():
    """Each level of `MAX2` doubles the text that the compiler has to parse."""
    text = c_text("ball_iequal16(a, #b) => false if ball_iequal16(b, 0)")
    assert "c15_lanes" in text
    assert "MAX2(MAX2(" not in text


def test_the_same_bytes_every_time():
    rules = "builtin:algebraic/float.rw"
    command = [sys.executable, "-m", "rewrite", "gen", rules, "--target=nir-c", "--no-check"]
    first, second = (
        subprocess.run(command, env={**os.environ, "PYTHONHASHSEED": seed}, capture_output=True)
        for seed in "12"
    )
    assert b"rw_match" in first.stdout
    assert first.stdout == second.stdout


def test_the_page_runs(tmp_path, monkeypatch):
    monkeypatch.delenv("MESA_SRC", raising=False)
    assert run_examples(ROOT / "docs/nir-c.md", tmp_path) == 4
