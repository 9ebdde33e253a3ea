"""Which files a command finds, and which it may replace."""

import json
import os
from pathlib import Path

import pytest

from rewrite import InputError, load
from rewrite.files import read_text, write_files

GOOD = "iadd(a, 0) => a\n"
WRONG = "iadd(a, 1) => a\n"
TABLE = "import nir_algebraic, helper\nnir_algebraic.AlgebraicPass('p', helper.rules).render()\n"


def files_of(*paths):
    return [rule.span.file for rule in load(paths).rules]


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("hidden", ["rules/WRONG.RW", "elsewhere/wrong.rw"])
def test_every_command_sees_linked_folders_and_capitals(cli, write, hidden):
    write("rules/a.rw", GOOD)
    write(hidden, "iadd(a,1)=>a\niadd(a,1)=>a")
    os.symlink("../elsewhere", "rules/linked")
    assert cli("check", "rules", "--no-repairs").exit_code == 1
    assert cli("gen", "rules", "--target=python").exit_code == 1
    assert cli("lint", "rules", "--only=duplicate").exit_code == 1
    assert cli("fmt", "rules", "--check").exit_code == 1


def test_a_file_that_is_reached_twice_counts_once_under_its_own_name(write):
    for name in ("rules/m.rw", "rules/z/a.rw", "outside/b.rw"):
        write(name, GOOD)
    links = {"a": "z", "z/up": "..", "self": "self", "one": "../outside", "two": "../outside"}
    for name, target in {**links, "z/m.rw": "../m.rw", "gone": "nowhere"}.items():
        os.symlink(target, f"rules/{name}")
    assert files_of("rules", "outside") == ["rules/m.rw", "rules/one/b.rw", "rules/z/a.rw"]


@pytest.mark.parametrize(("target", "cause"), [("b.rw", "symbolic links"), ("gone", "No such")])
def test_a_rule_file_that_is_a_broken_link_is_an_error(write, target, cause):
    write("rules/a.rw", GOOD)
    os.symlink(target, "rules/b.rw")
    for path in ("rules", "rules/b.rw"):
        with pytest.raises(InputError, match=f"cannot read rules/b.rw: .*{cause}"):
            load(path)


@pytest.fixture
def project(cli, write):
    write("pyproject.toml", '[tool.rewrite]\nbaseline = "known.json"\nrepairs = false')
    write("a.rw", f'import "names.inc"\n{GOOD}')
    write("names.inc", "")
    write("helper.py", "rules = [(('iadd', 'a', 0), 'a')]")
    write("table.py", TABLE)
    write("other_table.py", TABLE)
    write("other.rw", WRONG)
    write("OTHER2.RW", WRONG)
    os.symlink("other.rw", "link.txt")
    os.link("names.inc", "hard.txt")
    for name in ("known.json", "old.json"):
        assert cli("check", "other.rw", "--baseline", name, "--update-baseline").exit_code == 0


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    "command",
    ["check -o", "gen --target=python -o", "gen --target=nir-c -o new.c --depfile"],
)
def test_no_output_replaces_a_file_of_the_project(cli, command):
    before = snapshot()
    victims = "a.rw names.inc hard.txt other.rw OTHER2.RW link.txt other_table.py known.json"
    for victim in [*victims.split(), "old.json", "pyproject.toml", "new/../a.rw", "helper.py"]:
        rules = "table.py" if victim == "helper.py" else "a.rw"
        result = cli(*command.split(), victim, rules)
        assert (result.exit_code, "write to another file" in result.stderr) == (2, True), victim
        assert snapshot() == before


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    "command",
    [
        "check a.rw --baseline new.json --update-baseline -o ./new.json",
        "check a.rw --baseline names.inc --update-baseline",
        "check a.rw --baseline other.rw --update-baseline",
        "check a.rw --baseline - --update-baseline",
        "import table.py -o -",
        "gen a.rw --target=python -o a.rw/out.py --depfile out.d",
    ],
)
def test_a_refused_command_writes_nothing(cli, command):
    before = snapshot()
    assert cli(*command.split()).exit_code == 2
    assert snapshot() == before


def test_a_dash_is_standard_output(cli, write):
    write("a.rw", GOOD)
    assert json.loads(cli("check", "a.rw", "--format=json", "-o", "-").stdout)["summary"]
    assert "PASSES" in cli("gen", "a.rw", "--target=python", "-o", "-").stdout
    listed = cli("gen", "a.rw", "--target=python", "-o", "m.py", "--depfile", "-").stdout
    assert listed.startswith("m.py:")
    assert sorted(os.listdir()) == ["a.rw", "m.py"]


def test_a_command_replaces_its_own_earlier_output(cli, write):
    write("a.rw", GOOD)
    for command in 2 * ["check --format=json -o r.json", "gen --target=python -o m.py"]:
        assert cli(*command.split(), "a.rw").exit_code == 0


def test_one_failed_write_leaves_every_file_as_it_was(write):
    write("first", "old")
    with pytest.raises(InputError, match="cannot write first/second"):
        write_files({Path("first"): "new", Path("first/second"): "new"})
    assert snapshot() == {Path("first"): b"old"}


def test_an_open_descriptor_is_appended_to(write):
    with open(write("log", "old\n"), "a") as log:
        write_files({Path(f"/dev/fd/{log.fileno()}"): "new\n"})
    assert Path("log").read_text() == "old\nnew\n"


def test_an_endless_file_is_refused():
    with pytest.raises(InputError, match="larger than the limit"):
        read_text(Path("/dev/zero"), 1 << 20)
