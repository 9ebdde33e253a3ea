"""`rewrite check`, from the command line to the prover and back."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import click
import psutil
import pytest
from click.testing import CliRunner

from rewrite.check.cache import Cache
from rewrite.check.jobs import Resources
from rewrite.check.runner import NotProved, Prove, check_rules, require_proved
from rewrite.cli.options import proving_options
from rewrite.lang import limits
from rewrite.prove.verdict import Settings
from rewrite.sources import load_text

GOOD = "zero: iadd(a, 0) => a\n"
WRONG = "shift: ishl(a, -32) => a\n"
FLUSHED = "one: fmul(a@32, 1.0) => a\n"
CLAMPED = """layer vop3
fuse: fadd(fmul(a@32, b) as m, c) => ffma(a, b, c)  if contract and not m.omod
"""
# It says that a product of two 32-bit primes has no factors, which no solver settles soon.
HARD = f"hard: ieq(imul(u2u64(a@32), u2u64(b@32)), {3267000013 * 2860486313}) => false\n"


def verdicts(result):
    return {entry["name"]: entry["verdict"] for entry in json.loads(result.stdout)["rules"]}


def test_exit_statuses(cli, write):
    good = cli("check", write("good.rw", GOOD))
    assert (good.exit_code, good.stdout) == (0, "1 rule: 1 proved\n")
    assert cli("check", write("wrong.rw", WRONG), "--no-repairs").exit_code == 1
    assert cli("check", write("never.rw", "iadd(a, #b) => a if ult(b, 0)")).exit_code == 1
    assert cli("check", write("names.rw", "option only")).exit_code == 0
    broken = cli("check", write("broken.rw", "fmull(a, b) => a"))
    assert (broken.exit_code, broken.stdout) == (2, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no rules were named"),
        (["a.rw", "--modes", "fast"], "`fast` is not a float mode"),
        (["a.rw", "--timeout", "nan"], "positive number"),
        (["a.rw", "--timeout", "1e400"], "positive number"),
        (["a.rw", "--timeout", "-1"], "positive number"),
        (["a.rw", "--modes", "ftz32"], "the mode of one size"),
        (["a.rw", "-j", "-1"], "--jobs"),
        (["a.rw", "-k", "zeor"], "did you mean `zero`?"),
        (["a.rw", "--update-baseline"], "needs --baseline"),
        (["a.rw", "--baseline", "b.json"], "there is no baseline"),
        (["a.rw", "--baseline", "a.rw", "--update-baseline"], "not valid JSON"),
        (["a.rw", "--baseline", "b.json", "--update-baseline", "-k", "zero"], "would drop"),
        (["a.rw", "-o", "a.rw"], "overwrite its input"),
    ],
)
def test_bad_usage(cli, write, tmp_path, arguments, message):
    write("a.rw", GOOD)
    result = cli("check", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert (tmp_path / "a.rw").read_text() == GOOD


def test_carets_mark_the_instruction_whose_modifier_is_set(cli, write):
    lines = cli("check", write("fma.rw", CLAMPED)).stdout.splitlines()
    assert lines[:5] == [
        "refuted: fuse changes the result",
        " --> fma.rw:2:12",
        "  |",
        f"2 | {CLAMPED.splitlines()[1]}",
        "  |            ^^^^^^^^^^^^^ with clamp set",
    ]
    assert "  = proved if you add `and not m.clamp`" in lines
    assert any(re.match(r"    v_mul\w+\[clamp\]\(\w, \w\) += ", line) for line in lines)


def test_carets_reach_a_later_line_of_the_rule(cli, write):
    text = CLAMPED.replace("fadd(", "fadd(\n\t")
    report = cli("check", write("fma.rw", text), "--no-repairs").stdout
    assert "3 |  fmul(a@32, b) as m" in report
    assert "  |  ^^^^^^^^^^^^^ with clamp set" in report


def test_json_has_an_entry_for_each_expanded_rule(cli, write):
    text = WRONG + "for op in iadd, ior { op(a, 0) => a }"
    wrong, *others = json.loads(cli("check", write("a.rw", text), "--format=json").stdout)["rules"]
    assert [wrong[key] for key in ("name", "file", "line", "verdict", "basis", "kind")] == [
        *("shift", "a.rw", 1, "refuted", None, "value")
    ]
    assert re.fullmatch("0x[0-9a-f]{16}", wrong["counterexample"]["inputs"]["a"])
    assert wrong["counterexample"]["mode"] == "ieee"
    assert wrong["repair"]["rule"] == "shift: ishl(a, -32) => a if bits(a) <= 32"
    assert [(r["name"], r["verdict"], r["basis"], r["counterexample"]) for r in others] == [
        ("a.rw:2[iadd]", "proved", "bits", None),
        ("a.rw:2[ior]", "proved", "bits", None),
    ]


def test_findings_are_grouped_by_line_and_values_come_first(cli, write):
    text = """never: iadd(a, #b) => a if ult(b, 0)
        signed: fadd(a@32, 0.0) => a if not ftz
        fused: fadd(fmul(a@32, b), c) => ffma(a, b, c)
        for op in iadd, isub, imul { by_one: op(a, 1) => a }"""
    report = cli("check", write("a.rw", text), "--no-repairs").stdout
    headlines = re.findall(r"^(?:refuted|vacuous): (\S+)", report, re.MULTILINE)
    assert headlines == ["by_one[iadd]", "fused", "signed", "never"]
    assert "= 1 more from this line:\n    value: by_one[isub]: isub(a, 1) => a" in report
    assert report.endswith("1 proved, 4 refuted (2 value, 1 rounding, 1 special), 1 vacuous\n")


def test_selecting_rules(cli, write):
    write("a.rw", GOOD + GOOD.replace("zero", "zero_too") + WRONG)

    def chosen(name):
        return list(verdicts(cli("check", "a.rw", "--format=json", "-k", name)))

    assert chosen("zero") == ["zero"]
    assert chosen("ero") == chosen("z*") == ["zero", "zero_too"]


def test_settings_come_from_the_project_unless_the_command_line_differs(cli, write, monkeypatch):
    write("rules/a.rw", FLUSHED)
    write("inner/pyproject.toml", "[project]\n")
    write("pyproject.toml", '[tool.rewrite]\npaths = ["rules"]\nmodes = ["ieee"]\nformat = "json"')
    monkeypatch.chdir("inner")
    assert verdicts(cli("check")) == {"one": "proved"}
    assert verdicts(cli("check", "--modes", "ieee,ftz", "--no-repairs")) == {"one": "refuted"}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("timout = 1", "did you mean `timeout`?"),
        ("timeout = true", "`timeout` must be"),
        ("timeout = nan", "`timeout` must be"),
        ("timeout = -1", "`timeout` must be"),
        pytest.param(f"timeout = {10**400}", "`timeout` must be", id="past a float"),
        pytest.param(f"timeout = {'9' * 5000}", "not valid TOML", id="past an int"),
        pytest.param(f"paths = {'[' * 5000}", "not valid TOML", id="nested"),
        ('baseline = "a\\u0000"', "`baseline` must be a path"),
        ('modes = ["fast"]', "`fast` is not a float mode"),
        ("modes = [1]", "`modes` must be"),
        ("jobs =", "not valid TOML"),
    ],
)
def test_bad_settings(cli, write, setting, message):
    write("pyproject.toml", f"[tool.rewrite]\n{setting}\n")
    result = cli("check", write("a.rw", GOOD))
    assert result.exit_code == 2
    assert message in result.stderr
    assert "pyproject.toml" in result.stderr


@pytest.mark.usefixtures("cache_dir")
def test_a_warm_run_says_the_same_and_loads_no_solver(cli, write):
    arguments = ["check", write("a.rw", GOOD + WRONG + HARD + CLAMPED), "--timeout", "0.4"]
    cold = cli(*arguments)
    warm = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rewrite", *arguments],
        capture_output=True,
        text=True,
    )
    assert "unknown: hard" in cold.stdout
    assert (warm.returncode, warm.stdout) == (1, cold.stdout)
    imported = set(re.findall(r"\| +(\S+)$", warm.stderr, re.MULTILINE))
    assert "click" in imported
    assert not imported & {"z3", "sympy", "psutil", "rewrite.check.pool"}


def test_a_cached_verdict_follows_the_meaning_of_an_opcode(cli, write):
    write("a.rw", 'import "ops.rw"\nsame: mine(a) => a')
    for body, verdict in (("iadd(a, 0)", "proved"), ("iadd(a, 1)", "refuted")):
        write("ops.rw", f"op mine(a) = {body}")
        assert verdicts(cli("check", "a.rw", "--format=json")) == {"same": verdict}


@pytest.mark.usefixtures("cache_dir")
def test_a_verdict_survives_the_cache_unchanged():
    rules = load_text(GOOD + WRONG + CLAMPED).rules
    assert check_rules(rules) == check_rules(rules, resources=Resources(cancelled=lambda: True))


def test_require_proved_refuses_with_the_findings():
    rules = load_text(GOOD + WRONG).rules
    assert [rule.name for rule in require_proved(rules[:1])] == ["zero"]
    with pytest.raises(NotProved, match="shift is refuted") as refusal:
        require_proved(rules)
    assert len(refusal.value.findings) == 1


def test_bitwuzla_can_be_asked(cli, write):
    pytest.importorskip("bitwuzla")
    result = cli(
        "check", write("a.rw", GOOD + HARD), "--bitwuzla", "--timeout=0.2", "--format=json"
    )
    assert verdicts(result) == {"zero": "proved", "hard": "unknown"}


@pytest.fixture
def process(write, cache_dir):
    """A check that has the easy rule in the cache, and is proving the hard one."""
    command = [sys.executable, "-m", "rewrite", "check", write("a.rw", GOOD + HARD), "-j1"]
    process = psutil.Popen(
        [*command, "--timeout=600", "--format=json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not any(
            path.is_file() and path.stat().st_size for path in cache_dir.glob("verdicts/*/*")
        ):
            assert process.poll() is None, process.communicate()
            time.sleep(0.05)
        time.sleep(0.2)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def is_cached(text):
    task = Prove(Settings(timeout=600.0))
    return Cache(task.section).get(task.key(load_text(text).rules[0])) is not None


def test_ctrl_c_stops_a_solver_and_keeps_what_was_finished(process):
    (worker,) = process.children()
    os.killpg(process.pid, signal.SIGINT)
    output, errors = process.communicate(timeout=30)
    assert (process.returncode, output, errors.strip()) == (130, "", "interrupted")
    assert not worker.is_running()
    assert (is_cached(GOOD), is_cached(HARD)) == (True, False)


def test_a_killed_solver_costs_one_unknown_that_does_not_stick(process):
    process.children()[0].kill()
    good, hard = json.loads(process.communicate(timeout=30)[0])["rules"]
    assert (good["verdict"], hard["verdict"]) == ("proved", "unknown")
    assert "crashed" in hard["reason"]
    assert not is_cached(HARD)


@pytest.mark.usefixtures("cache_dir")
def test_a_terminal_gets_colour_and_progress(write):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "rewrite", "check", write("a.rw", GOOD)]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(command, stdout=theirs, stderr=theirs, env=environment, check=True)
    os.close(theirs)
    screen = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk
    assert b"proving" in screen
    assert b"\x1b[32m1 proved" in screen


def test_the_deepest_rule_reaches_a_worker_that_is_not_forked():
    depth = limits.NESTING - 2
    rules = load_text(f"{'inot(' * depth}a@32{')' * depth} => a").rules
    with ThreadPoolExecutor(1) as thread:
        (verdict,) = thread.submit(check_rules, rules, None, Resources(cache=False)).result()
    assert verdict.status == "proved"


def test_options_reach_the_prover(write):
    @click.command()
    @proving_options
    def show(proving):
        seen.append((proving.settings, proving.resources))

    seen = []
    write("pyproject.toml", "[tool.rewrite]\ntimeout = 7\njobs = 3\nllvm = false\ncache = false")
    CliRunner().invoke(show, [])
    CliRunner().invoke(show, ["--llvm", "--cache", "--bitwuzla", "--modes=rtz+ftz", "-j0"])
    assert seen == [
        (Settings(timeout=7.0, llvm=False), Resources(jobs=3, cache=False)),
        (Settings(("ftz+rtz",), 7.0, bitwuzla=True), Resources()),
    ]


@pytest.mark.parametrize(
    ("key", "lines"),
    [
        (":3", ["a.rw:3", "data.rw:3"]),
        ("a.rw:3", ["a.rw:3"]),
        ("ta.rw:3", ["data.rw:3"]),
        ("rules/d*:3", ["data.rw:3"]),
        ("a.rw:3-31", ["a.rw:3", "a.rw:30", "a.rw:31"]),
        (":32", ["a.rw:31"]),
        (":31-", ["a.rw:31", "a.rw:33"]),
        ("a.rw:33[ior]", ["a.rw:33"]),
        (":4", []),
        (":32-31", []),
    ],
)
def test_selecting_rules_by_line(cli, write, key, lines):
    rule = "iadd(a, 0) => a\n"
    rest = f"{rule}named: iadd(a, 0)\n  => a\nfor op in ior, ixor {{ op(a, 0) => a }}"
    write("rules/a.rw", "\n\n" + rule + "\n" * 26 + rest)
    write("rules/data.rw", "\n\n" + rule)
    result = cli("check", "rules", "--format=json", "-k", key)
    assert result.exit_code == (0 if lines else 2)
    entries = json.loads(result.stdout)["rules"] if lines else []
    found = (f"{entry['file'].removeprefix('rules/')}:{entry['line']}" for entry in entries)
    assert list(dict.fromkeys(found)) == lines


def test_a_commutative_declaration_is_checked_though_no_rule_uses_it(cli, write):
    declared = "op both(a: int, b: int): int [commutative] = {}\niadd(a, 0) => a\n"
    good = cli("check", write("good.rw", declared.format("iand(a, b)")))
    assert (good.exit_code, good.stdout.strip()) == (0, "1 rule: 1 proved")
    # Only a 1-bit subtraction commutes, and only a flush that is off does nothing.
    floats = "op sum(a: float, b: float): float [commutative] = ieee_add(flush(a), b)\n"
    for text in (declared.format("isub(a, b)"), floats + "iadd(a, 0) => a\n"):
        bad = cli("check", write("bad.rw", text), "--modes", "ieee")
        assert bad.exit_code == 1
        assert "refuted: commutative[" in bad.stdout
