"""Wide products, quotients and rotations, and `contract` over powers and logarithms."""

import os
from pathlib import Path

import pytest

from rewrite import Settings, load_text
from rewrite.prove.audit import audit
from rewrite.prove.prover import prove
from rewrite.solve import integers, positions, tactics
from rewrite.sources import load
from tests.reference import identities
from tests.reference.compare import compare, random_rules

CASES = Path(__file__).parent / "cases"
RULES = [*load(CASES / "wide.rw").rules, *load(CASES / "powers.rw").rules]


@pytest.fixture
def integers_alone(monkeypatch):
    """No other step gets a goal, however small it is."""
    monkeypatch.setattr(tactics, "CHEAP", ())
    monkeypatch.setattr(tactics, "BRIEF", ())
    monkeypatch.setattr(tactics, "THOROUGH", (integers.by_algebra, positions.at_one_position))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_kin_of_real_lowerings(rule):
    verdict = prove(rule, Settings(timeout=30))  # A slow machine must not fail it.
    assert verdict.status == ("refuted" if rule.name.startswith("wrong") else "proved")


@pytest.mark.shared
@pytest.mark.parametrize("name", ["by_ten", "by_halves", "divide_twice"])
def test_shared_hard_cases(shared, name):
    (rule,) = (rule for rule in load(shared / "cases/hard.rw").rules if rule.name == name)
    assert prove(rule).status == "proved"


@pytest.mark.parametrize(
    "text",
    [
        "udiv(a@8, 10) => ushr(umul_high(a, 0xcd), 3)",
        "idiv(a@8, 3) => isub(imul_high(a, 0x56), ishr(a, 7))",
        "udiv(udiv(a@8, 3), #c) => udiv(a, imul(c, 3)) if ieq(umul_high(c, 3), 0)",
        "urol(urol(a@8, b), c) => urol(a, iadd(b, c))",
    ],
)
def test_the_audit_confirms_what_it_can_bit_blast(integers_alone, text):
    pytest.importorskip("bitwuzla")
    (rule,) = load_text(text).rules
    assert audit(rule, Settings(timeout=30), lambda: None).status == "confirmed"


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_ROUNDS", 1))))
def test_the_reference_agrees(integers_alone, seed):
    counts, disputes = compare(random_rules(seed, 16, identities.WIDE))
    assert not disputes, "\n\n".join(disputes)
    assert counts["accepted"] == counts["proved"] >= 4


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_ROUNDS", 1))))
def test_the_reference_agrees_about_powers(seed):
    counts, disputes = compare(random_rules(seed, 6, identities.POWERS), timeout=1)
    assert not disputes, "\n\n".join(disputes)
    assert counts["accepted"] == counts["proved"] >= 1
