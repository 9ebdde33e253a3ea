"""The approximate lowerings: `make check` proves their bounds, and this is the rest."""

from dataclasses import replace

import pytest

from rewrite.accuracy.search import Effort
from rewrite.prove.bounds import claims
from rewrite.prove.measure import compared
from rewrite.prove.prover import prove
from rewrite.prove.verdict import Settings
from rewrite.sources import load
from tests.conftest import ROOT
from tests.rules.shaders import one_of_each, opcodes, optimiser

APPROXIMATE = [rule for rule in load(ROOT / "rules/lower").rules if rule.decl.approximate]
FUNCTIONS = [rule for rule in APPROXIMATE if rule.span.file.endswith("transcendental.rw")]
IDENTITIES = [rule for rule in APPROXIMATE if rule not in FUNCTIONS and rule.bindings[0] == "32"]


def test_each_has_a_bound():
    assert [rule.label for rule in APPROXIMATE if not rule.decl.accuracy] == []


@pytest.mark.parametrize("rule", IDENTITIES, ids=lambda rule: rule.name)
def test_beyond_its_bound_it_still_holds_over_the_reals(rule):
    forms = tuple(replace(form, accuracy=None) for form in rule.forms)
    unbounded = replace(rule, decl=rule.decl._replace(accuracy=None), forms=forms)
    found = prove(unbounded, Settings(explain=False))
    assert (found.status, found.basis) == ("proved", "reals")


@pytest.mark.library
@pytest.mark.parametrize("rule", FUNCTIONS, ids=lambda rule: rule.label)
def test_it_meets_vulkans_limit(rule):
    group = list(claims(rule, Settings(modes=["ieee", "ftz+rtz"]), lambda: None))
    assert compared([group[0], group[-1]], Effort(10.0)).standing == "meets"


def test_the_functions_are_lowered():
    names = ["fasin", "facos", "fatan", "fatan2", "ftan", "ftanh"]
    shader = one_of_each([*names, *(f"{name}@16" for name in names)])
    assert not {*names} & set(opcodes(optimiser([], ["lower"]).apply(shader, verify=True).text))
