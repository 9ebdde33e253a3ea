"""A counterexample should get past the earlier rules of its pass."""

import json

import pytest

WIDE = "wide: find_lsb(a@64) => ufind_msb(iand(a, ineg(a)))"
NARROW = "wrong: find_lsb(a) => ufind_msb(u2u32(iand(a, ineg(a))))"


@pytest.fixture
def check(cli, tmp_path):
    """The JSON entry of the rule called `wrong`, and the text report."""

    def run(*lines, flags=("-k", "wrong")):
        path, report = tmp_path / "r.rw", tmp_path / "report.json"
        path.write_text("\n".join(lines))
        result = cli("check", path, "--no-repairs", "-j1", "--format=json", "-o", report, *flags)
        assert result.exit_code == 1, result.output
        (entry,) = [e for e in json.loads(report.read_text())["rules"] if e["name"] == "wrong"]
        assert entry["verdict"] == "refuted"
        return entry, result.output

    return run


def test_a_hidden_rule_stays_refuted_and_names_the_rule_before_it(check):
    for moved in (0, 3):  # The second run is answered by the cache.
        entry, text = check(*[""] * moved, WIDE, NARROW)
        assert entry["reach"]["status"] == "shadowed"
        assert (entry["reach"]["earlier"]["name"], entry["reach"]["earlier"]["line"]) == (
            "wide",
            1 + moved,
        )
        assert "no counterexample reaches this rule: wide takes this one first" in text
        assert "earlier rules hide 1 of the findings" in text


@pytest.mark.parametrize(
    "lines",
    [
        [NARROW, WIDE],
        ["pass one", WIDE, "pass two", NARROW],
        ["option x", f"{WIDE} if option.x", f"{NARROW} if not option.x"],
        ["fact odd(a) = ieq(iand(a, 1), 1)", f"{WIDE} if odd(a)", NARROW],
        ["fadd(a, 0.0) => fcanonicalize(a) if nsz", "wrong: fadd(a, 0.0) => fcanonicalize(a)"],
        ["fmul(a, b) => fmul(b, a) if ftz", "wrong: fmul(a, 2.0) => a"],
    ],
)
def test_a_rule_that_does_not_fire_first_hides_nothing(check, lines):
    entry, text = check(*lines)
    assert entry["reach"] == {"status": "reached", "earlier": None}
    assert "earlier rules" not in text


def test_the_options_are_those_that_turn_the_rule_on(check):
    entry, _ = check("option x", f"{WIDE} if option.x", f"{NARROW} if option.x")
    assert entry["reach"]["status"] == "shadowed"


def test_another_counterexample_is_found(check):
    wrong = "wrong: iadd(a, #b) => a"
    before, _ = check(wrong)
    assert before["counterexample"]["bits"] == 32
    entry, _ = check("iadd(a@32, b) => iadd(b, a)", "iadd(a, #b) => iadd(b, a) if b != 77", wrong)
    assert entry["reach"]["status"] == "reached"
    assert entry["counterexample"]["bits"] != 32
    assert int(entry["counterexample"]["inputs"]["b"], 16) == 77


def test_rules_may_share_the_counterexamples_between_them(check):
    halves = [f"iadd(a, b) => iadd(b, a) if bits(a) {test} 32" for test in ("<", ">=")]
    assert check(*halves, "wrong: iadd(a, 1) => a")[0]["reach"]["status"] == "shadowed"
    assert check(halves[1], "wrong: iadd(a, 1) => a")[0]["counterexample"]["bits"] < 32


@pytest.mark.parametrize(
    ("first", "wrong", "needs"),
    [
        ("imul(a, b) => imul(b, a) if not option.x", "imul(a, 3) => a", "`x` is on"),
        ("imul(a, b) => imul(b, a) if option.x", "imul(a, 3) => a", "`x` is off"),
        ("inot(a) => ixor(a, -1) if not is_const(a)", "inot(a) => a", "`a` is a constant"),
        (
            "isub(ineg(a) as m, b) => ineg(iadd(a, b)) if used_once(m)",
            "isub(ineg(a), b) => a",
            "`ineg(a)` has another reader",
        ),
        (
            "udiv(a, 0) => 0",
            "udiv(a, #b) => bcsel(ieq(b, 0), 1, udiv(a, b))",
            "in another lane",
        ),
    ],
)
def test_the_report_says_what_it_takes_to_get_past(check, first, wrong, needs):
    entry, text = check("option x", first, f"wrong: {wrong}")
    assert entry["reach"]["status"] == "reached"
    (note,) = [line for line in text.splitlines() if "it gets past the earlier rules if" in line]
    assert note.endswith(needs)


def test_modifiers_count(check):
    wrong = "wrong: v_mul_f32(a, 2.0) => v_mul_f32(a, 4.0)"
    entry, _ = check("layer vop3", "v_mul_f32(a, b) as m => v_mul_f32(b, a) if not m.clamp", wrong)
    assert entry["reach"]["status"] == "reached"
    assert {"instruction": 0, "set": "clamp"} in entry["counterexample"]["modifiers"]


def test_the_baseline_does_not_depend_on_earlier_rules(check, cli, tmp_path):
    check(NARROW)
    flags = [tmp_path / "r.rw", "--baseline", tmp_path / "known.json"]
    assert cli("check", *flags, "--update-baseline").exit_code == 0
    (tmp_path / "r.rw").write_text(f"{WIDE}\n{NARROW}")
    assert cli("check", *flags).exit_code == 0
