import json

import pytest

from rewrite.check.cache import Cache
from rewrite.check.jobs import Resources
from rewrite.check.runner import check_rules
from rewrite.prove.verdict import Settings
from rewrite.repair import suggest
from rewrite.repair.reviser import LanguageReviser
from rewrite.sources import load_text

MAD = "layer vop3 v_add_u16(v_mul_lo_u16(a, b), c) => v_mad_u16(a, b, c)"
REPAIRS = {
    "fadd(a, 0.0) => fcanonicalize(a)": "add `if nsz`",
    "fmul(a, 0.0) => 0.0": "add `if nsz and nnan`",
    "fadd(fmul(a, b), c) => ffma(a, b, c) if option.fuse": "add `and contract`",
    "fadd(fmul(a, b), fmul(a, c)) => fmul(a, fadd(b, c))": "add `if inexact`",
    "fadd(a, 0.0) => fcanonicalize(a) if ftz or rtz": "make the guard `(ftz or rtz) and nsz`",
    "fmul(a, 1.0) => a": "wrap the replacement in `fcanonicalize(...)`",
    "fneu(a@32, 0.0) => ine(ishl(a, 1), 0)": "add `if not ftz`",
    "u2u(u2u16(a)) => a": "add `if bits(a) <= 16`",
    "ushr(ishl(a, 16), 16) => a": "add `if bits(a) <= 16`",
    "udiv(a, #b) => ushr(a, find_lsb(b))": "add `if ieq(bit_count(b), 1)`",
    "umin(umin(a, #b), #c) => umin(a, b)": "add `if uge(c, b)`",
    "ilt(iadd(a, 1) as sum, a) => false": "add `if sum.nsw`",
    # Nothing is proved for these, but for changes that leave nothing of the rule.
    "iadd(a, 1) => a": None,
    "iand(a, #c) => a": None,
    "fadd(a@32, inf) => a": None,
}


def repairs(rule_set):
    findings = list(zip(rule_set.rules, check_rules(rule_set.rules), strict=True))
    assert {verdict.status for _, verdict in findings} == {"refuted"}
    found = suggest.suggest_repairs(findings, rule_set.scopes, Settings(), Resources())
    return [found.get(rule) for rule in rule_set.rules]


@pytest.fixture(scope="module")
def found():
    rule_set = load_text("option fuse\n" + "\n".join(REPAIRS))
    return dict(zip(REPAIRS, repairs(rule_set), strict=True))


@pytest.mark.parametrize("rule", REPAIRS)
def test_the_smallest_change(found, rule):
    assert (found[rule] and found[rule].advice) == REPAIRS[rule]


def test_instructions_get_names_for_their_modifiers():
    (repair,) = repairs(load_text(MAD))
    assert repair.rule.startswith("v_add_u16(v_mul_lo_u16(a, b) as m1, c) as root => v_mad_u16(")
    assert sorted(repair.rule.partition(" if ")[2].split(" and ")) == [
        "not m1.clamp",
        "not root.clamp",
    ]


def test_a_cached_repair_that_no_longer_holds_is_dropped():
    rule_set = load_text("stale: ishl(a, -32) => a")
    (rule,) = rule_set.rules
    assert repairs(rule_set)[0]
    key = suggest._Search(Settings()).key((LanguageReviser(rule, rule_set.scopes["<text>"]), None))
    Cache("repairs").put(key, {"advice": "add `if true`", "rule": "ishl(a, -32) => a if true"})
    assert repairs(rule_set) == [None]


def test_by_default_only_the_first_rules_are_searched(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("rewrite.cli.repairing.DEFAULT_SEARCHES", 1)
    (tmp_path / "a.rw").write_text("ishl(a, -32) => a\nushr(a, -32) => a")

    def repaired(*options):
        entries = json.loads(cli("check", tmp_path, "--format=json", *options).stdout)["rules"]
        return sum(bool(entry["repair"]) for entry in entries)

    assert (repaired(), repaired("--repairs"), repaired("--no-repairs")) == (1, 2, 0)


@pytest.mark.shared
def test_half_of_the_known_mistakes_are_repaired(cli, shared):
    path = shared / "cases" / "wrong.rw"
    entries = json.loads(cli("check", path, "--format=json").stdout)["rules"]
    layers = {rule.name: rule.layers[0] for rule in load_text(path.read_text()).rules}
    repaired = [f"layer {layers[e['name']]} {e['repair']['rule']}" for e in entries if e["repair"]]
    assert 2 * len(repaired) >= len(entries)
    assert {v.status for v in check_rules(load_text("\n".join(repaired)).rules)} == {"proved"}
