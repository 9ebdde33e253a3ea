"""`--since`, on real git checkouts, and the GitLab job that uses it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.check.git import commit, git
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

RULES = """import "../ops.rw"
zero:  iadd(a, 0) => a
wrong: ineg(a) => a
twice: double(a) => ishl(a, 1)
"""
OPS = "op double(a: int): int = iadd(a, a)\n"
TABLE = """import nir_algebraic
from units import UNIT
rules = [(('iadd', 'a', 0), 'a'),
         (('ineg', 'a'), 'a'),
         (('imul', 'a', UNIT), 'a'),
         (('iand', 'a(is_small)', 15), 'a'),
]
nir_algebraic.AlgebraicPass('opt', rules)
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    folder = tmp_path / "my checkout"
    files = {"rules/a.rw": RULES, "ops.rw": OPS, "t/table.py": TABLE, "t/units.py": "UNIT = 1"}
    commit(folder, {**files, "t/rewrite.rw": "fact is_small(a: uint) = u2u64(a) < 16"})
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MESA_SRC", raising=False)
    return folder


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def checked(cli, path):
    result = cli("check", path, "--since", "HEAD", "--format", "json", "--no-repairs")
    return [(rule["line"], rule["verdict"]) for rule in json.loads(result.stdout)["rules"]]


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("rules/a.rw", "zero:  iadd(a, 0)", "// moved\n\nzero: iadd( a,0 )", []),
        ("rules/a.rw", "(a, 0)", "(0, a)", [(2, "proved")]),
        ("rules/a.rw", "wrong:", "iadd(a, 1) => a\nwrong:", [(3, "refuted")]),
        ("rules/a.rw", "twice:", "modes ftz\ntwice:", [(5, "proved")]),
        ("ops.rw", "iadd", "imul", [(4, "refuted")]),
        ("t/table.py", "rules = [", "# moved\nrules = [", []),
        ("t/table.py", "]\n", "(('iadd', 'a', 0), 'a')]\n", [(7, "proved")]),
        ("t/table.py", "0), 'a')", "0), 'a', 'options->x')", [(3, "proved")]),
        ("t/units.py", "1", "2", [(5, "refuted")]),
        ("t/rewrite.rw", "16", "17", [(6, "refuted")]),
    ],
)
def test_only_what_changed_is_checked(cli, checkout, file, old, new, expected):
    edit(file, old, new)
    assert checked(cli, "t/table.py" if file.startswith("t/") else "rules") == expected
    assert git(checkout, "status", "--porcelain") == f"M {file}"


def test_a_renamed_file_is_not_new_and_an_untracked_one_is(cli, checkout):
    Path("rules/a.rw").rename("rules/b.rw")
    assert checked(cli, "rules") == []
    Path("new.rw").write_text("ior(a, 0) => a")
    assert checked(cli, "new.rw") == [(1, "proved")]


def test_a_changed_declaration_is_proved_commutative_again(cli, checkout):
    edit("ops.rw", "op double", "op sub(a: int, b: int): int [commutative] = a - b\nop double")
    assert checked(cli, "ops.rw") == [(1, "refuted")]


@pytest.mark.parametrize("way", ["import", "link"])
def test_an_absolute_path_does_not_hide_a_change(cli, checkout, way):
    if way == "import":
        edit("rules/a.rw", "../ops.rw", str(checkout / "ops.rw"))
    else:
        Path("link.rw").symlink_to(checkout / "ops.rw")
        edit("rules/a.rw", "../ops.rw", "../link.rw")
    commit(checkout, {})
    assert checked(cli, "rules") == []
    edit("ops.rw", "iadd", "imul")
    assert (4, "refuted") in checked(cli, "rules")


def test_a_tree_that_mesa_src_names_does_not_hide_a_change(cli, checkout, monkeypatch):
    opcodes = "mesa/src/compiler/nir/nir_opcodes.py"
    commit(checkout, {opcodes: "opcodes = {}"})
    monkeypatch.setenv("MESA_SRC", str(checkout / "mesa"))
    assert checked(cli, "t/table.py") == []
    edit(opcodes, "{}", "dict()")
    assert len(checked(cli, "t/table.py")) == 4


@pytest.mark.parametrize(
    ("command", "rule"), [("check", "ineg(a) => a"), ("lint", "iadd@8(a, 256) => a")]
)
def test_the_baseline_does_not_excuse_a_new_copy_of_a_rule(cli, checkout, command, rule):
    commit(checkout, {"w.rw": rule})
    arguments = command, "w.rw", "--baseline", "b.json"
    cli(*arguments, "--update-baseline")
    assert cli(*arguments).exit_code == 0
    Path("w.rw").write_text(f"{rule}\npass late\n{rule}")
    assert cli(*arguments, "--since", "HEAD").exit_code == 1


def test_lint_reports_what_a_new_order_brought(cli, checkout):
    narrow, wide = "imul(a, 2) => iadd(a, a)\n", "imul(a, #b) => amul(a, b)\n"
    commit(checkout, {"l.rw": narrow + wide})
    Path("l.rw").write_text(wide + narrow)
    result = cli("lint", "l.rw", "--since", "HEAD", "--format", "json", "--only", "shadowed")
    assert [each["line"] for each in json.loads(result.stdout)["findings"]] == [2]


@pytest.mark.parametrize("now", ["", "ineg(a@8) => isub(0, a)\n"])
def test_lint_reports_a_loop_that_a_lost_rule_had_hidden(cli, checkout, now):
    first = "ineg(a) => iadd(inot(a), 1)\n"
    rest = "ineg(a) => imul(a, -1)\nimul(a, -1) => ineg(a)\nmov(a) => mov(a)\n"
    commit(checkout, {"l.rw": first + rest})
    Path("l.rw").write_text((now or "\n") + rest)
    result = cli("lint", "l.rw", "--since", "HEAD", "--format", "json", "--only", "loop")
    assert [each["line"] for each in json.loads(result.stdout)["findings"]] == [2]


def test_every_format_lists_the_proved_rules(cli, checkout):
    edit("rules/a.rw", "(a, 0)", "(0, a)")

    def report(form):
        result = cli("check", "rules", "--since", "HEAD", "--format", form)
        assert result.exit_code == 0
        return result.stdout

    assert report("text") == "proved: rules/a.rw:2: zero: iadd(0, a) => a\n\n1 rule: 1 proved\n"
    assert [case.get("name") for case in ElementTree.XML(report("junit")).iter("testcase")] == [
        "zero"
    ]
    (entry,) = json.loads(report("sarif"))["runs"][0]["results"]
    assert (entry["kind"], entry["level"]) == ("pass", "none")


def test_a_revision_with_errors_makes_every_rule_new(cli, checkout):
    commit(checkout, {"ops.rw": "op double("})
    Path("ops.rw").write_text(OPS)
    result = cli("check", "rules", "--since", "HEAD", "--no-repairs")
    assert "every rule counts as new" in result.stderr
    assert "3 rules" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--since", "nowhere"], "`nowhere` is not a commit"),
        (["--since", ""], "is not a commit"),
        (["--since=--all"], "is not a commit"),
        (["--since", "HEAD", "--baseline", "b.json", "--update-baseline"], "would drop"),
        (["../outside.rw", "--since", "HEAD"], "needs a git checkout"),
    ],
)
@pytest.mark.parametrize("command", ["check", "lint"])
def test_misuse_is_explained(cli, checkout, command, arguments, words):
    Path("../outside.rw").write_text("iadd(a, 0) => a")
    result = cli(command, "rules", *arguments)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_lint_reports_what_a_change_brought(cli, checkout):
    old = "op idle(a) = a\nop same(a) = a\nsame(a) => a\niadd(a, 0) => a\niadd(b, 0) => b\n"
    commit(checkout, {"l.rw": old})
    assert cli("lint", "l.rw", "--since", "HEAD").exit_code == 0
    edit("l.rw", "same(a) => a", "iadd(#a, 0) => a\nimul(a, 1) => a\nimul(1, b) => b")
    result = cli("lint", "l.rw", "--since", "HEAD", "--format", "json")
    found = [(each["line"], each["kind"]) for each in json.loads(result.stdout)["findings"]]
    assert found == [(2, "unused"), (5, "duplicate")]


@pytest.mark.parametrize(("rule", "status"), [("('ior', 'a', 0)", 0), ("('ior', 'a', 1)", 1)])
def test_the_gitlab_job_on_a_shallow_clone(checkout, tmp_path, rule, status):
    base = git(checkout, "rev-parse", "HEAD")
    commit(checkout, {"t/table.py": TABLE.replace("]\n", f"({rule}, 'a')]\n")})
    git(tmp_path, "clone", "-q", "--depth", "1", checkout.as_uri(), "job")
    job = yaml.safe_load((ROOT / "examples/gitlab/rewrite.yml").read_text())["rewrite"]
    variables = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "CI_PROJECT_DIR": str(tmp_path / "job"),
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
    }
    exports = [f'export {name}="{value}"' for name, value in job["variables"].items()]
    script = "\n".join([*exports, *job["script"]])
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=tmp_path / "job",
        env=variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    report = ElementTree.parse(tmp_path / "job" / job["artifacts"]["reports"]["junit"]).getroot()
    assert (report.get("tests"), report.get("failures")) == ("1", str(status))
