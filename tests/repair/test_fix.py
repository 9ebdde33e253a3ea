"""`--fix` and `--diff`, and repairs in a table's own syntax."""

import json
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest

from rewrite.sources import load
from tests.conftest import ROOT

HEAD = "import nir_algebraic\na, b = 'ab'\nrules = []\n"
TAIL = "\nnir_algebraic.AlgebraicPass('opt', rules)\n"
MACHINE = f'import "{ROOT}/tests/layers/machine.rw" layer machine\n'


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MESA_SRC", raising=False)


def fixed(cli, name, text, *flags):
    Path(name).write_bytes(text.encode())
    result = cli("check", name, "--fix", *flags)
    return result, Path(name).read_bytes().decode()


@pytest.mark.parametrize(
    ("head", "marked"),
    [
        ("modes ieee\n", "zero:  fadd( a,0.0 )  => a«« if nsz»  // é"),
        ("modes ieee\n", "fadd(a, 0.0) => a // why\n    if (bits(a) == 32)«« and nsz»"),
        ("modes ieee\n", "fadd(a, 0.0) => a if ««(»bits(a) == 32 or bits(a) == 16««) and nsz»"),
        ("modes ieee\n", "for n in 16, 32 {\n  fadd(a@n, 0.0) => a«« if nsz»\n}"),
        ("", "fmul(a, 1.0) =>\n   ««fcanonicalize(»a««)»"),
        (MACHINE, "add(a, // b\n b) => add«[nsw]«»(b, a)"),
        (MACHINE, "select(c, x, false) => and(c, ««freeze(»x««)»)"),
    ],
)
def test_a_rule_file_keeps_its_layout(cli, head, marked):
    """`«old«new»` marks an edit."""
    parts = marked.replace("»", "«").split("«")
    before, after = ("".join(p for i, p in enumerate(parts) if i % 3 != out) for out in (2, 1))
    result, text = fixed(cli, "a.rw", head + before)
    assert "proved" in result.stdout
    assert result.exit_code == 0
    assert text == head + after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(('fadd', a, 0.0), a)", "(('fadd(nsz)', a, 0.0), a)"),
        ('(("fadd@32(is_used_once)", a, 0.0), a)', '(("fadd@32(is_used_once,nsz)", a, 0.0), a)'),
        ("(('ishl', a, 33), ('ishl', a, 1))", "(('ishl', 'a@32', 33), ('ishl', a, 1))"),
        ("(('feq', 'a', a), True)", "(('feq(nnan)', 'a', a), True)"),
        (
            "(('fadd', ('fadd', a, 1.0),\n 2.0), ('fadd', a, 3.0))",
            "(('fadd(contract)', ('fadd', a, 1.0),\n 2.0), ('fadd', a, 3.0))",
        ),
        (
            "(('udiv@32', a, '#b'), ('ushr', a, ('find_lsb', b)))",
            "(('udiv@32', a, '#b(is_pos_power_of_two)'), ('ushr', a, ('find_lsb', b)))",
        ),
    ],
)
def test_a_table_is_repaired_in_its_own_syntax(cli, before, after):
    line = "é = 0; rules += [{}]  # stays"
    result, text = fixed(cli, "t.py", HEAD + line.format(before) + TAIL)
    assert (result.exit_code, text) == (0, HEAD + line.format(after) + TAIL)


def test_a_tables_replacement_is_canonicalized(cli):
    rule = "rules += [(('fmul', a, 1.0), {})]"
    _, text = fixed(cli, "t.py", HEAD + rule.format("a") + TAIL, "--modes", "all")
    assert text == HEAD + rule.format("('fcanonicalize', a)") + TAIL


def test_the_advice_names_the_tables_strings(cli):
    Path("t.py").write_text(HEAD + "rules += [(('fadd', a, 0.0), a)]" + TAIL)
    (entry,) = json.loads(cli("check", "t.py", "--repairs", "--format", "json").stdout)["rules"]
    assert entry["repair"] == {
        "advice": "write `fadd(nsz)` for `fadd`",
        "rule": "fadd[nsz](a, 0.0) => a",
        "tuple": "(('fadd(nsz)', 'a', 0.0), 'a')",
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rw", "modes ieee\nfor zero in 0.0, -0.0 { fadd(a, zero) => a }"),
        ("t.py", HEAD + "for zero in 0.0, -0.0: rules += [(('fadd', a, zero), a)]" + TAIL),
        ("t.py", HEAD + "for n in 16, 32: rules += [((f'fadd@{n}', a, 0.0), a)]" + TAIL),
        ("t.py", HEAD + "for op in 'fadd', 'fsub': rules += [((op, a, 0.0), a)]" + TAIL),
    ],
)
def test_text_that_other_rules_share_is_left_with_a_note(cli, name, text):
    result, after = fixed(cli, name, text)
    assert (result.exit_code, after) == (1, text)
    assert "needs an edit by hand" in result.stderr


def test_an_edit_that_changes_another_rule_is_dropped_and_the_rest_are_made(cli):
    body = """rules += [(('fadd', a, 0.0), a)]
rules += [((rules[0][0][0], a, -0.0), a)]
rules += [(('feq', a, a), True)]"""
    _, text = fixed(cli, "t.py", HEAD + body + TAIL)
    assert text == HEAD + body.replace("'feq'", "'feq(nnan)'") + TAIL


@pytest.mark.skipif(not shutil.which("patch"), reason="needs patch")
def test_the_diff_is_a_patch_that_makes_the_same_fix(cli):
    text = "\ufefffadd(a, 0.0) => a\r\nmodes ieee\r\nfadd(a, 0.0) => a"
    _, after = fixed(cli, "a.rw", text)
    assert after.startswith("\ufefffadd(a, 0.0) =>") and after.count("\r\n") == 2
    assert after.endswith("=> a if nsz")
    Path("a.rw").write_bytes(text.encode())
    result = cli("check", "a.rw", "--diff")
    assert (result.exit_code, Path("a.rw").read_bytes().decode()) == (1, text)
    subprocess.run(["patch", "-sp0", "--binary"], input=result.stdout_bytes, check=True)
    assert Path("a.rw").read_bytes().decode() == after


def test_a_finding_in_the_baseline_is_left_alone(cli):
    Path("a.rw").write_text(text := "fadd(a, 0.0) => a")
    cli("check", "a.rw", "--baseline", "b.json", "--update-baseline")
    assert fixed(cli, "a.rw", text, "--baseline", "b.json")[1] == text


def test_a_spawned_worker_gets_the_same_row():
    Path("t.py").write_text(HEAD + "rules += [(('iadd', a, 0), a), (('ior', a, 0), a)]" + TAIL)
    rows = [*load(Path("t.py").resolve()).origins.values()]
    assert pickle.loads(pickle.dumps(rows[1])).parts == (("ior", "a", 0), "a")
