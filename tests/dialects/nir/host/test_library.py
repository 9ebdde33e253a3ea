"""The shipped rules, compiled to C and run in real Mesa under ASan and UBSan."""

import random
from dataclasses import replace
from itertools import product

import pytest

from rewrite import sources
from rewrite.apply import Optimiser
from rewrite.core.table import builtins
from rewrite.dialects.nir import host as nir_c
from rewrite.lang.guards import Asks, OptionIs, SizeIn, atoms, conjuncts
from rewrite.lang.rules import RuleSet
from tests.dialects.nir.host.c_order import PythonPass
from tests.dialects.nir.host.instances import make_instance
from tests.dialects.nir.host.support import harness_for, outline

pytestmark = pytest.mark.mesa

TIDY = "copy_prop constant_folding cse dce"
MAX_CALLS = 8


@pytest.fixture(scope="module")
def library():
    loaded = sources.load("builtin:")
    rules = [r for r in loaded.rules if "nir" in r.layers and not nir_c.Tree().never_matches(r)]
    return RuleSet(rules, loaded.scopes)


@pytest.fixture(scope="module")
def alone(library):
    """Each rule in a pass of its own, where no other can get there first."""
    return [replace(rule, pass_name=f"nir_rule{n}") for n, rule in enumerate(library.rules)]


@pytest.fixture(scope="module")
def each_rule(build, alone):
    return harness_for(build, nir_c.render(alone, "unused"))


@pytest.fixture(scope="module")
def whole(build, library):
    return harness_for(build, nir_c.render(library.rules, "library"))


def form_of(rule):
    return next(form for form in rule.forms if form.layer == "nir")


def instances(rule, count, broken=None):
    rng = random.Random(rule.label)
    found = []
    for _ in range(20 * count):
        if made := make_instance(form_of(rule), rng, broken, vector=len(found) % 2):
            found.append(made)
        if len(found) == count:
            break
    return found


def fires(harness, cases):
    commands = [line for r, made in cases for line in (*made.commands, f"run {r.pass_name}")]
    return [answer == "1" for answer in harness.run(commands).answers]


def test_each_rule_fires_on_its_pattern(each_rule, alone):
    cases = [(rule, made) for rule in alone for made in instances(rule, 4)]
    assert {rule for rule, _ in cases} == set(alone)
    results = zip(cases, fires(each_rule, cases), strict=True)
    silent = {rule.label: made.commands for (rule, made), fired in results if not fired}
    assert not silent, silent


def test_no_rule_fires_when_a_part_of_its_guard_is_false(each_rule, alone):
    cases, untested = [], []
    for rule in alone:
        for part in conjuncts(form_of(rule).guard):
            found = instances(rule, 2, broken=part)
            cases += [(rule, made) for made in found]
            untested += [rule.label] * (not found and not isinstance(part, SizeIn))
    assert len(untested) < len(cases) / 50, untested
    results = zip(cases, fires(each_rule, cases), strict=True)
    wrong = [(rule, made) for (rule, made), fired in results if fired]
    # With its operands the other way round, a pattern may meet its guard after all.
    assert [
        (r.label, made.commands) for r, made in wrong if not python_fires(each_rule, r, made)
    ] == []
    assert len(wrong) < len(cases) / 20


def in_python(rule, made, text):
    options = {a.option.name: a.option for a in atoms(form_of(rule).guard) if hasattr(a, "option")}
    scope = replace(builtins(), options=options)
    rules = RuleSet([rule], {"": scope})
    return Optimiser(rules, passes=[rule.pass_name], options=made.options, check=False).apply(text)


def python_fires(harness, rule, made):
    is_constant = not any(command.startswith("input") for command in made.commands)
    if is_constant and form_of(rule).pattern.op.commutative:
        return True  # It would be folded before any rule could see it.
    return bool(in_python(rule, made, harness.run([*made.commands, "print"]).answers[0]).fired)


def test_c_and_python_agree_on_each_rule(each_rule, alone):
    cases = [(rule, instances(rule, 2)[number % 2]) for number, rule in enumerate(alone)]
    commands = [
        line
        for rule, made in cases
        for line in (
            *made.commands,
            f"settle {TIDY}",
            "print",
            f"settle {rule.pass_name} {TIDY}",
            "print",
        )
    ]
    texts = each_rule.run(commands).answers
    different = [
        (rule.label, before, after)
        for (rule, made), before, after in zip(cases, texts[::2], texts[1::2], strict=True)
        if outline(in_python(rule, made, before).text) != outline(after, clean_up=True)
    ]
    assert different == [], "\n".join(different[0])


def test_the_corpus_stays_valid(whole, spirv):
    steps = (f"settle {TIDY}", "count", f"settle library {TIDY}", "count")
    steps += ("options radv", "optimize library library_late", "options none")
    commands = [line for path in spirv for line in (f"load {path}", *steps)]
    counts, trace = whole.run(commands)
    assert len(counts) == 2 * len(spirv)
    assert len(set(trace.splitlines())) > 50
    assert sum(map(int, counts[1::2])) < sum(map(int, counts[::2]))


@pytest.fixture(scope="module")
def plain(library):
    """The main pass, without options or facts. Each side has its own analyses for facts."""
    return [
        rule
        for rule in library.rules
        if rule.pass_name == "main"
        and not any(isinstance(atom, Asks | OptionIs) for atom in atoms(form_of(rule).guard))
    ]


def test_c_and_python_agree_on_whole_shaders(build, library, plain, spirv):
    """Each call of the C pass is repeated in Python, on the same shader and in the same order."""
    harness = harness_for(build, nir_c.render(plain, "library"))
    python = PythonPass(plain)
    apply = Optimiser(RuleSet(plain, library.scopes), check=False).apply
    # Revisits follow Mesa's lists of uses. In a copy of the shader, those are in the text's order.
    call = (f"settle {TIDY}", "save", "restore", "print", "run library", "print")
    paths = [path for path in spirv if path.stat().st_size < 12_000][::4]
    seen = set()
    for path, lowering in product(paths, ("scalarize", "nothing")):
        case = f"{path.name} after {lowering}"
        (_, *answers), trace = harness.run([f"load {path}", f"run {lowering}", *call * MAX_CALLS])
        in_order = []
        for before, progress, after in zip(*[iter(answers)] * 3, strict=True):
            text, fired = python.call(before)
            assert outline(text) == outline(after), case
            assert bool(fired) == (progress == "1"), case
            in_order += fired
            if not fired:
                break
        else:
            pytest.fail(f"{case} still changes after {MAX_CALLS} calls")
        assert in_order == trace.splitlines(), case
        assert not apply(after).fired, case
        seen.update(in_order)
    assert len(seen) > 30
