"""The prover against the naive reference, on random rules. `FUZZ_ROUNDS=20` runs more seeds."""

import os
import random

import pytest

from tests.reference.compare import compare, random_rules, verdict_on
from tests.reference.generate import random_instance, without_output_modifiers
from tests.reference.terms import read_rule
from tests.reference.test_definition import CASES

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
def test_the_reference_agrees_with_each_verdict(seed):
    counts, disputes = compare(random_rules(seed, 80))
    print(dict(counts))
    assert not disputes, "\n\n".join(disputes)
    assert counts["accepted"] == counts["proved"] >= 0.4 * counts["made"]
    assert counts["replayed"] >= 0.1 * counts["made"]
    assert counts["unsure"] <= 0.05 * counts["inputs"]


@pytest.mark.parametrize(
    "text",
    [
        "vec2(f2i8(x), f2i8(x)) => vec2(f2i8(x), f2i8(ftrunc(x)))",
        "flt(frcp(u2f16(a)), inf) => 1 if inexact",
        "v_pk_max_f16(v_pk_max_f16(u, v) as m, v) => m if not m.nnan and not m.ninf",
    ],
)
def test_they_agree_on_the_corners_of_the_definition(text):
    _, disputes = compare([without_output_modifiers(read_rule(text))])
    assert not disputes


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_no_instance_of_a_proved_rule_is_refuted(seed):
    rng, proved = random.Random(seed), 0
    for rule in random_rules(f"instances {seed}", 80):
        instance = random_instance(rule, rng)
        if instance and verdict_on(rule).status == "proved":
            status = verdict_on(instance).status
            assert status != "refuted", f"{rule}\nis proved, but not\n{instance}"
            proved += status == "proved"
    assert proved >= 15


@pytest.mark.parametrize("kind", CASES)
def test_no_rule_that_the_reference_rejects_is_proved(kind):
    assert verdict_on(read_rule(CASES[kind][1])).status != "proved"
