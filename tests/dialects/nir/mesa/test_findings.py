"""What `docs/mesa-findings.md` says about 26.1.6."""

import json
import re
from collections import defaultdict

import pytest

import mesa_build
from mesa_build.gtest import compile_table, run_tests
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Settings
from rewrite.sources import load
from tests.conftest import ROOT

pytestmark = pytest.mark.mesa

MAIN = "nir_opt_algebraic.py"
QUICK = Settings(timeout=1.0)


def documented():
    """For each table's file name, the group of each line."""
    groups, title = defaultdict(dict), ""
    for text in (ROOT / "docs/mesa-findings.md").read_text().splitlines():
        if text.startswith("#"):
            title = text.strip("# ")
        elif row := re.match(r"(?:\| `([\w.]+)` )?\| (\d[\d, -]*) \|", text):
            name = row[1] or MAIN
            name += "" if name.endswith(".py") else "_nir_algebraic.py"
            for run in row[2].split(", "):
                first, _, last = run.partition("-")
                groups[name] |= dict.fromkeys(range(int(first), int(last or first) + 1), title)
    return groups


@pytest.mark.parametrize(
    "name", [n for n, lines in documented().items() if "Bugs" in lines.values()]
)
def test_the_real_pass_confirms_each_group(name, release, cli, tmp_path):
    src, groups = release("26.1.6"), documented()[name]
    (table,) = (src / "src").rglob(name)
    report = tmp_path / "report.json"
    lines = [f"-k:{line}" for line in groups]
    cli(
        "check",
        table,
        *lines,
        "--timeout=1",
        "--reproduce",
        tmp_path,
        "--format=json",
        "-o",
        report,
    )
    build = mesa_build.checked(src)
    passes = [] if name == MAIN else [compile_table(build, table)]
    results = run_tests(build, tmp_path / f"{table.stem}_reproducers.cpp", passes)
    failed = {
        int(test.split("_")[1]) for test, (result, _) in results.items() if result == "failed"
    }
    reach = defaultdict(set)
    for entry in json.loads(report.read_text())["rules"]:
        if entry["reach"]:
            reach[entry["line"]].add(entry["reach"]["status"])

    def lines_of(*titles):
        return {line for line, title in groups.items() if title in titles}

    assert reach.keys() == groups.keys()
    assert {line for line in reach if reach[line] == {"shadowed"}} == lines_of("Hidden")
    assert failed == groups.keys() - lines_of("Hidden", "Not confirmed")


def test_a_condition_that_mesa_25_never_tests(release):
    rules = load(release("25.0.7") / "src/compiler/nir" / MAIN).rules
    (rule,) = [rule for rule in rules if rule.span.line == 2966]
    assert prove(rule, QUICK).counterexample.inputs[0].hex.startswith("0xff800000")


def test_only_the_documented_xfail_rule_is_proved(release):
    rules = load(release("26.1.6") / "src/compiler/nir" / MAIN).rules
    marked = [rule for rule in rules if "XFAIL" in rule.marks]
    assert len(marked) == 56
    assert [r.span.line for r in marked if prove(r, QUICK).status == "proved"] in ([], [2863])
