"""What `docs/mesa.md` says about 26.1.6's main table."""

import re

import pytest

import mesa_build
from mesa_build.harness import Harness
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Settings
from rewrite.sources import load
from tests.conftest import ROOT
from tests.dialects.nir.defs.folder import Folder
from tests.dialects.nir.mesa.replay import breaks_mesa, confirms

pytestmark = pytest.mark.mesa

PAGE = ROOT / "docs/mesa.md"
QUICK = Settings(timeout=1.0)


def documented_lines():
    cells = re.findall(r"^\| ([\d, -]+) \|", PAGE.read_text(), re.MULTILINE)
    runs = [run.split("-") for cell in cells for run in cell.split(", ")]
    return {line for run in runs for line in range(int(run[0]), int(run[-1]) + 1)}


@pytest.fixture(scope="module")
def rules(release):
    return load(release("26.1.6") / "src/compiler/nir/nir_opt_algebraic.py").rules


def test_mesa_confirms_every_documented_finding(rules, release):
    folder = Folder(release("26.1.6"))
    harness = Harness(mesa_build.checked(release("26.1.6")))
    lines = documented_lines()
    assert 3910 in lines
    for rule in rules:
        if rule.span.line in lines and "XFAIL" not in rule.marks:
            example = prove(rule, QUICK).counterexample
            form = example and rule.forms[example.form]
            if example and (
                breaks_mesa(harness, form) if form.defect else confirms(folder, rule, example)
            ):
                lines.remove(rule.span.line)
    assert lines == set()


def test_a_condition_that_mesa_25_never_tests(release):
    rules = load(release("25.0.7") / "src/compiler/nir/nir_opt_algebraic.py").rules
    (rule,) = [rule for rule in rules if rule.span.line == 2966]
    assert prove(rule, QUICK).counterexample.inputs[0].hex.startswith("0xff800000")


def test_only_the_documented_xfail_rule_is_proved(rules):
    marked = [rule for rule in rules if "XFAIL" in rule.marks]
    assert len(marked) == 56
    assert [r.span.line for r in marked if prove(r, QUICK).status == "proved"] in ([], [2863])
