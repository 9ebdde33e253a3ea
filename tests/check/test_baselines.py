"""Reasons, rules that turn `unknown`, and lint's part of a baseline."""

import json
from pathlib import Path

import pytest

TABLE = """import nir_algebraic
nir_algebraic.AlgebraicPass('opt', [(('iand', 'a', 'b(is_small)'), 'a')])
"""
UPDATE = ("--baseline", "b.json", "--update-baseline")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MESA_SRC", raising=False)


def stored():
    return json.loads(Path("b.json").read_text())


def give_reason(key):
    data = stored()
    data[key][0]["reason"] = "accepté"
    Path("b.json").write_text(json.dumps(data, ensure_ascii=False), encoding="utf-8")


def test_a_reason_is_reported_and_survives_an_update(cli):
    Path("a.rw").write_text("ineg(a) => a")
    cli("check", "a.rw", *UPDATE)
    give_reason("findings")
    for form in ("json", "sarif", "junit"):
        result = cli("check", "a.rw", "--baseline", "b.json", "--format", form)
        assert (result.exit_code, "accept" in result.stdout) == (0, True)
    Path("a.rw").write_text("inot(a) => a\nineg(a) => a")
    cli("check", "a.rw", *UPDATE)
    assert [entry.get("reason") for entry in stored()["findings"]] == ["accepté", None]


def test_a_rule_that_turns_unknown_keeps_its_finding(cli):
    Path("a.rw").write_text("op f(a: int): int = ineg(a)\nf(a) => a")
    cli("check", "a.rw", *UPDATE)
    before = stored()
    Path("a.rw").write_text("op f(a: int): int\nf(a) => a")
    result = cli("check", "a.rw", *UPDATE)
    assert (result.exit_code, "gone" in result.stderr, stored()) == (0, False, before)


def test_a_rule_that_loses_its_meaning_is_new_and_not_gone(cli):
    Path("t.py").write_text(TABLE)
    Path("rewrite.rw").write_text("pred is_small(#b: uint) = u2u64(b) < 4")
    cli("check", "t.py", *UPDATE)
    Path("rewrite.rw").unlink()
    result = cli("check", "t.py", "--baseline", "b.json")
    assert (result.exit_code, "gone" in result.stderr) == (1, False)
    cli("check", "t.py", *UPDATE)
    assert sorted(entry["finding"] for entry in stored()["findings"]) == ["unknown", "value"]


def test_a_finding_that_got_worse_is_new_and_not_gone(cli):
    Path("a.rw").write_text("op f(a: int): int\nf(a) => a")
    cli("check", "a.rw", *UPDATE)
    Path("a.rw").write_text("op f(a: int): int = ineg(a)\nf(a) => a")
    result = cli("check", "a.rw", "--baseline", "b.json")
    assert (result.exit_code, "gone" in result.stderr) == (1, False)


def test_lint_and_check_share_one_file(cli):
    rules = "op idle(a) = a\nineg(a) => a\niadd(a, 0) => a\niadd(b, 0) => b\n"
    Path("a.rw").write_text(rules)
    assert cli("lint", "a.rw", *UPDATE).exit_code == 0
    give_reason("lints")
    assert cli("check", "a.rw", *UPDATE).exit_code == 0
    cli("lint", "a.rw", "--only", "unused", *UPDATE)
    assert [len(stored()[key]) for key in ("findings", "lints")] == [1, 2]
    assert stored()["lints"][0]["reason"] == "accepté"

    Path("a.rw").write_text("// moved\n" + rules)
    result = cli("lint", "a.rw", "--baseline", "b.json")
    assert (result.exit_code, result.stdout) == (0, "no new findings; 2 in the baseline\n")
    Path("a.rw").write_text(rules.replace("op idle(a) = a\n", "") + "iadd(c, 0) => c")
    result = cli("lint", "a.rw", "--baseline", "b.json")
    assert (result.exit_code, "1 of the baseline's findings are gone" in result.stderr) == (1, True)
    assert result.stdout.endswith("1 finding: 1 duplicate; 1 in the baseline\n")


def test_lint_runs_before_the_projects_baseline_exists(cli):
    Path("a.rw").write_text("iadd(a, 0) => a")
    Path("pyproject.toml").write_text('[tool.rewrite]\nbaseline = "b.json"')
    assert cli("lint", "a.rw").exit_code == 0
