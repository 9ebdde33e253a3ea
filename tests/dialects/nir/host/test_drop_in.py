"""The pass generated from Mesa's own table, against Mesa's pass."""

import random
import re
from dataclasses import replace

import pytest

from mesa_build import drop_in
from rewrite import sources
from rewrite.dialects.nir import host as nir_c
from rewrite.lang.guards import OptionIs, atoms
from rewrite.lang.terms import instructions
from tests.dialects.nir.host.instances import make_instance
from tests.dialects.nir.host.support import both, harness_for

pytestmark = pytest.mark.mesa


@pytest.fixture(scope="module")
def table(mesa_src):
    return sources.load(mesa_src / drop_in.TABLE).rules


@pytest.fixture(scope="module")
def harness(build, table):
    return harness_for(build, nir_c.render(table, "unused"))


def test_the_corpus_prints_the_same(harness, spirv):
    setups = [["options radv", f"load {path}"] for path in spirv]
    mesa, ours = "optimize algebraic algebraic_late", "optimize our_algebraic our_algebraic_late"
    results = zip(spirv, both(harness, setups, mesa, ours), strict=True)
    assert [path.name for path, (theirs, own) in results if theirs != own] == []


def at_one_bit(form):
    """Mesa's pass aborts where it would build an unsized conversion to 1 bit."""
    conversions = [c.size for c in instructions(form.replacement) if "convert" in c.op.attributes]
    integers = [t.size for c in instructions(form.pattern) for t in integer_operands(c)]
    sizings = [s for s in form.sizings if 1 in (s[n] for n in integers)]
    return replace(form, sizings=[s for s in sizings if 1 not in (s[n] for n in conversions)])


def integer_operands(call):
    return [arg for arg, kind in zip(call.args, call.op.sources, strict=True) if "int" in kind.base]


@pytest.mark.parametrize("narrowed", [lambda form: form, at_one_bit], ids=["any size", "1 bit"])
@pytest.mark.parametrize("name", ["algebraic", "algebraic_late"])
def test_the_tables_own_patterns_print_the_same(harness, table, name, narrowed):
    """The corpus reaches few rules, and only with RADV's options."""
    rng = random.Random(name)
    cases = {}
    for rule in (rule for rule in table if rule.pass_name == f"nir_opt_{name}"):
        for form in (each for each in map(narrowed, rule.forms) if each.fires and each.sizings):
            options = (a.option for a in atoms(form.guard) if isinstance(a, OptionIs))
            made = not any(option.condition for option in options) and make_instance(
                form, rng, vector=rng.random() < 0.3
            )
            if made:
                cases[rule, form] = made.commands
    assert len(cases) > 50
    results = zip(
        cases, both(harness, cases.values(), f"run {name}", f"run our_{name}"), strict=True
    )
    different = [
        (rule.label, theirs, own)
        for (rule, _), (theirs, own) in results
        if theirs != own and not mesa_misses_it(rule, theirs, own)
    ]
    assert different == [], "\n".join(different[0])


def mesa_misses_it(rule, theirs, own):
    """Mesa swaps only eight instructions, and never matches a conversion to one bit."""
    swaps = sum(call.op.commutative for call in instructions(rule.forms[0].pattern))
    if swaps > 8:
        built = f"= {rule.forms[0].replacement.op.name} "
        return built in own and built not in theirs
    return re.search(r"= [iuf]2[iu]1 ", theirs) and own.count(" = ") <= theirs.count(" = ")
