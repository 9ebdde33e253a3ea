"""Baselines, SARIF, JUnit XML and the pre-commit hooks."""

import json
import re
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from rewrite.check.runner import check_rules
from rewrite.prove.verdict import Verdict
from rewrite.report.baseline import mark_known, updated
from rewrite.report.json_report import json_report
from rewrite.report.results import Result
from rewrite.report.sarif import sarif_report
from rewrite.report.text import explanation, text_report
from rewrite.sources import load_text
from tests.conftest import ROOT

OLD = "old: iadd(a, 1) => a\n"
NEW = "new: isub(a, 1) => a\n"
MIXED = OLD + NEW + "good: iadd(a, 0) => a\nnever: iadd(a, #b) => a if ult(b, 0)\n"
ODD_NAME = "règles <&> #1/a\x1b{0}.rw"


@pytest.fixture
def check(cli):
    return lambda *args: cli("check", "--no-repairs", "--baseline", "known.json", *args)


def test_a_baseline_survives_moves_and_fails_on_new_findings(check, write, tmp_path):
    assert check(write("v1/a.rw", OLD), "--update-baseline").exit_code == 0
    stored = (tmp_path / "known.json").read_text()

    moved = write("v2/a.rw", "// moved, renamed and laid out anew\n\nx: iadd(a,1)\n  => a\n")
    assert check(moved).exit_code == 0
    check(moved, "--update-baseline")
    assert (tmp_path / "known.json").read_text() == stored

    result = check(write("v3/a.rw", NEW + OLD))
    assert result.exit_code == 1
    assert re.findall(r"refuted: (\w+)", result.stdout) == ["new"]
    assert result.stdout.endswith("1 in the baseline, 1 new\n")
    assert check(write("v4/a.rw", OLD + OLD.replace("old", "copy"))).exit_code == 1

    mended = check(write("v5/a.rw", "iadd(a, 0) => a"))
    assert (mended.exit_code, "findings are gone" in mended.stderr) == (0, True)


def test_a_stored_baseline_of_version_1_is_read(check, write):
    entry = '{"file": "a.rw", "layers": "nir", "rule": "iadd(a, 1) => a", "finding": "value"}'
    write("known.json", f'\ufeff{{"rewrite-baseline": 1,\r\n"findings": [{entry}]}}')
    assert check(write("a.rw", OLD)).exit_code == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD", "not valid JSON"),
        ("[]", "not a baseline"),
        ('{"rewrite-baseline": 2}', "version 2"),
        ('{"rewrite-baseline": 1, "findings": [{"file": 3}]}', "damaged"),
    ],
)
def test_a_damaged_baseline_is_an_error(check, write, text, message):
    write("known.json", text)
    result = check(write("a.rw", OLD))
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_baseline_excuses_a_milder_finding_but_not_a_worse_one():
    (rule,) = load_text(OLD).rules
    refuted, unknown = Verdict("refuted", kind="value"), Verdict("unknown")
    for before, now, known in ((refuted, unknown, True), (unknown, refuted, False)):
        result = Result(rule, now)
        mark_known([result], updated([Result(rule, before)], []))
        assert result.known == known


def test_reports_tell_mesas_marks():
    (rule,) = load_text(OLD, "table.py").rules
    marked = replace(rule, marks=frozenset({"XFAIL"}))
    refuted = Verdict("refuted", kind="value")
    assert "= Mesa marks this rule XFAIL" in text_report([Result(marked, refuted)])
    assert "XFAIL" not in text_report([Result(rule, refuted)])
    assert "proved, but Mesa marks it XFAIL" in text_report([Result(marked, Verdict("proved"))])
    entries = json.loads(json_report([Result(marked, refuted), Result(rule, refuted)]))["rules"]
    assert [entry["xfail"] for entry in entries] == [True, False]


@pytest.fixture
def report(check, write):
    """A report on every kind of result, with the first finding in the baseline."""
    check(write(ODD_NAME, OLD), "--update-baseline")
    return lambda *args: check(write(ODD_NAME, MIXED), *args)


# The SARIF class of each property that holds objects, other than the one of the same name.
SARIF_CLASSES = {
    "driver": "ToolComponent",
    "rules": "ReportingDescriptor",
    "shortDescription": "MultiformatMessageString",
}


def as_sarif(value, name):
    """Microsoft generates the classes from the schema. They refuse unknown and missing keys."""
    if isinstance(value, list):
        return [as_sarif(item, name) for item in value]
    if not isinstance(value, dict) or name == "partialFingerprints":
        return value
    kind = SARIF_CLASSES.get(name) or name[0].upper() + name[1:].removesuffix("s")
    cls = getattr(pytest.importorskip("sarif_om"), kind)
    fields = {field.metadata["schema_property_name"]: field.name for field in cls.__attrs_attrs__}
    return cls(**{fields[key]: as_sarif(item, key) for key, item in value.items()})


def test_sarif_fits_its_object_model(report):
    log = json.loads(report("--format=sarif").stdout)
    assert as_sarif(log, "sarifLog").runs[0].results[0].suppressions[0].kind == "external"
    result = log["runs"][0]["results"][0]
    del result["message"]
    with pytest.raises(TypeError, match="message"):
        as_sarif(log, "sarifLog")
    result["severity"] = "error"
    with pytest.raises(KeyError, match="severity"):
        as_sarif(log, "sarifLog")


def test_sarif_has_what_a_code_scanning_service_needs(report):
    log = json.loads(report("--format=sarif").stdout)
    assert (log.keys(), log["version"]) == ({"$schema", "version", "runs"}, "2.1.0")
    (run,) = log["runs"]
    assert [(r["ruleId"], r["level"], "suppressions" in r) for r in run["results"]] == [
        ("value", "note", True),
        ("value", "error", False),
        ("vacuous", "error", False),
    ]
    assert run["results"][1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "r%C3%A8gles%20%3C%26%3E%20%231/a%1B%7B0%7D.rw"},
        "region": {"startLine": 2, "startColumn": 1, "endLine": 2, "endColumn": 21},
    }
    driver = run["tool"]["driver"]
    described = {rule["id"] for rule in driver["rules"] if rule["shortDescription"]["text"]}
    assert (driver["name"], len(described)) == ("rewrite", len(driver["rules"]))
    assert {result["ruleId"] for result in run["results"]} <= described
    assert run["results"][0]["suppressions"][0]["kind"] == "external"
    assert "new changes the result" in run["results"][1]["message"]["text"]
    assert len({result["partialFingerprints"]["rule/v1"] for result in run["results"]}) == 3


def test_sarif_messages_hold_no_links_or_placeholders():
    text = "layer vop3\nv_add_f32(v_mul_f32[clamp](a, b), a) => a"
    (rule,) = load_text(text, "\\[x](1){0}.rw").rules
    result = Result(rule, check_rules([rule])[0])
    (entry,) = json.loads(sarif_report([result]))["runs"][0]["results"]
    text = entry["message"]["text"]
    escape = r"\\([][\\])|\{(\{)|\}(\})"
    assert not set(re.sub(escape, "", text)) & set("[]{}\\")
    assert re.sub(escape, r"\1\2\3", text) == explanation(result)
    assert r"v_mul_f32\[clamp\](" in text


def test_junit_has_only_the_attributes_that_jenkins_allows(report):
    counts = {"name", "tests", "failures", "errors"}
    allowed = {  # by junit-10.xsd of the xUnit plugin
        "testsuites": counts | {"time"},
        "testsuite": counts | {"time", "skipped", "file", "timestamp", "hostname", "id", "package"},
        "testcase": {"name", "classname", "time", "group"},
        "failure": {"type", "message"},
        "skipped": {"type", "message"},
    }
    root = ElementTree.fromstring(report("--format=junit").stdout)
    assert {element.tag for element in root.iter()} == allowed.keys()
    for element in root.iter():
        assert element.attrib.keys() <= allowed[element.tag]
    assert root[0].attrib.keys() >= counts


def test_junit_in_a_file_and_text_on_the_screen(report, tmp_path):
    result = report("--format=junit", "-o", "out/report.xml")
    assert result.exit_code == 1
    assert "refuted: new" in result.stdout
    assert "\x1b" not in result.stdout
    (suite,) = ElementTree.parse(tmp_path / "out/report.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["4", "2", "1"]
    assert suite.get("name").startswith("règles <&> #1")
    assert {case.get("name"): [part.tag for part in case] for case in suite} == {
        "old": ["skipped"],
        "new": ["failure"],
        "good": [],
        "never": ["failure"],
    }
    assert "replacement" in suite[1][0].text


def test_the_pre_commit_hooks_run(cli, write, tmp_path):
    hooks = (ROOT / ".pre-commit-hooks.yaml").read_text()
    check, fmt = (shlex.split(entry)[1:] for entry in re.findall(r"entry: (.*)", hooks))
    assert cli(*check, write("a.rw", "iadd(a,0)=>a"), write("b.rw", "option x")).exit_code == 0
    assert cli(*check, "a.rw", write("b.rw", OLD)).exit_code == 1
    cli(*fmt, "a.rw")
    assert (tmp_path / "a.rw").read_text() == "iadd(a, 0) => a\n"


def test_warnings_do_not_bury_the_findings():
    rules = load_text("for n in 0, 1 { iadd(a, n) => a }\n" * 12).rules
    report = text_report([Result(rule, Verdict("proved", warnings=("odd",))) for rule in rules])
    assert report.count(": odd\n") == 10
    assert "2 more lines have warnings" in report


def test_a_table_is_reported_by_line_and_its_baseline_survives_edits(cli, check, write):
    def table(lines):
        head = "from nir_algebraic import AlgebraicPass, TestStatus\n"
        return write("t.py", f"{head}rules = [\n{lines}]\nAlgebraicPass('p', rules).render()\n")

    marked = "(('ishl', 'a', -32), 'a', 'options->x & 4', TestStatus.XFAIL),\n"
    report = cli("check", table(marked)).stdout
    assert "--> t.py:3:" in report
    assert "Mesa marks this rule XFAIL" in report
    assert "proved if" not in report
    assert "proved if you write `a@32` for `a`" in cli("check", "t.py", "--repairs").stdout

    check("t.py", "--update-baseline")
    assert check(table("(('iadd', 'a', 0), 'a', 'options->y & 2'),\n" + marked)).exit_code == 0
