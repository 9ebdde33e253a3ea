"""`--audit` and `--emit-smt`."""

import json
from importlib.util import find_spec

import pytest
import z3

from rewrite.check import runner
from rewrite.prove.audit import audit
from rewrite.prove.verdict import Audit, Settings
from rewrite.report.results import Result
from rewrite.report.text import text_report
from rewrite.solve import simplify_int
from rewrite.sources import load_text

RULES = """\
good: iand(ior(a, b), a) => a
picked: bcsel(c, ieq(f2i32(x@16), 0), false) => iand(c, ieq(f2i32(x), 0))
real: fsub(fadd(a@32, b), b) => a if inexact
lemma: flt(fexp2(a@32), 0.0) => false
wrong: iadd(a@32, 1) => a
"""


def test_each_proof_gets_a_second_opinion(cli, write):
    run = cli("check", write("a.rw", RULES), "--audit", "--format", "json", "--no-repairs")
    report = json.loads(run.stdout)
    audits = [rule["audit"] for rule in report["rules"]]
    assert audits == ["confirmed", "confirmed", "unconfirmed", "unconfirmed", None]
    assert "lemma" in report["rules"][3]["audit_reason"]
    assert [report["summary"][s] for s in ("confirmed", "unconfirmed", "contradicted")] == [2, 2, 0]
    run = cli("check", "a.rw", "--audit", "-k", "good", "-k", "real")
    assert run.exit_code == 0
    assert "audit: 1 confirmed, 1 unconfirmed, 0 contradicted" in run.stdout


def test_a_wrong_simplifier_is_contradicted(monkeypatch):
    monkeypatch.setattr(simplify_int, "simplify", lambda g, op, _, args: op == "ior" and args[0])
    (rule,) = load_text("ior(a@8, b) => a").rules
    found = audit(rule, Settings(), lambda: None)
    assert found.status == "contradicted"
    assert "8 bits" in found.reason
    assert "b = 0x" in found.reason


@pytest.mark.parametrize("form", ["text", "json", "sarif", "junit"])
def test_a_contradiction_fails_whatever_the_baseline(cli, write, monkeypatch, form):
    wrong = Audit("contradicted", "wrong at 8 bits")
    monkeypatch.setattr("rewrite.check.audit.audit_rules", lambda rules, *_: [wrong] * len(rules))
    rules = write("a.rw", "iadd(a, 0) => a\n")
    flags = ("--audit", "--baseline", "known.json", "--update-baseline", "--format", form)
    run = cli("check", rules, *flags)
    assert run.exit_code == 1
    assert "contradicted" in run.stdout
    assert "wrong at 8 bits" in run.stdout


def test_no_audit_no_line():
    rules = load_text("iadd(a, 0) => a")
    assert "audit" not in text_report([Result(rules.rules[0], *runner.check_rules(rules))])


def test_without_the_extra(cli, write, monkeypatch):
    monkeypatch.setattr(runner, "find_spec", lambda name: name != "bitwuzla" and find_spec(name))
    run = cli("check", write("a.rw", RULES), "--audit")
    assert run.exit_code == 2
    assert "`bitwuzla` extra" in run.stderr


def test_another_solver_can_read_the_queries(cli, write, tmp_path):
    rules = write("odd name\n.rw", RULES + "for n in 8, 16 { iadd(a@n, 0) => a }\n")
    cli("check", rules, "--emit-smt", "out/queries", "--no-repairs")
    answers = {}
    for file in (tmp_path / "out/queries").iterdir():
        solver = z3.Solver()
        solver.from_string(file.read_text())
        answers.setdefault(file.name.split(".")[0], []).append(str(solver.check()))
    assert answers["odd_name__1_good"] == ["unsat"] * 5
    assert set(answers["odd_name__2_picked"]) == {"unsat"}
    assert answers["odd_name__5_wrong"] == ["sat"]
    assert answers["odd_name__6"] == ["unsat"] * 2


def test_queries_do_not_go_to_a_folder_named_dash(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.rw").write_text("iadd(a, 0) => a")
    assert cli("check", "r.rw", "--emit-smt", "-").exit_code == 2
    assert not (tmp_path / "-").exists()
