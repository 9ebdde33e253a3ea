"""On a layer with `undef`, which variables a matcher must ask about."""

import random
from pathlib import Path

import pytest

from rewrite.emit import python
from rewrite.match.undef import must_be_defined
from rewrite.sources import load_text
from tests.emit.programs import Host, Node, Program

MACHINE = (Path(__file__).parents[1] / "layers/machine.rw").read_text()
WITH_UNDEF = MACHINE.replace("[poison]", "[poison, undef]")


@pytest.mark.parametrize(
    ("rule", "names"),
    [
        ("mul(a, 2) => add(a, a)", "a"),
        ("add(a, a) => mul(a, 2)", ""),
        ("mul(add(b, c), a) => add(mul(b, a), mul(c, a))", "a"),
        ("mul(#a, add(b, c)) => add(mul(b, a), mul(c, a))", ""),
        ("add(mul(a, 2) as m, 0) => m", ""),
        ("add(mul(a, 2) as m, a) => add(a, m)", "a"),
        ("and(sub(a, a) as m, 1) => m", "a"),
        ("mul(first(v), 2) => total(v.xx)", "v"),
        ("freeze(udiv(1, or(a, 1))) => udiv(1, or(a, 1))", "a"),
        ("freeze(add(a, #c)) => add(freeze(a), c)", ""),
        ("freeze(freeze(a) as f) => f", ""),
        ("add(freeze(a), mul(udiv(1, or(a, 1)), 0)) => freeze(a)", "a"),
        ("sub(freeze(add(a, 1)), freeze(a)) => 1 if is_defined(a)", "a"),
        ("add(freeze(sub(a, a)), 1) => 1 if is_defined(a)", "a"),
        ("sub(freeze(a) as f, f) => 0", ""),
        ("sub(freeze(a), a) => 0", ""),
        ("select(c, x, false) => and(c, freeze(x))", ""),
    ],
)
def test_the_variables(rule, names):
    forms = (load_text(layer + rule).rules[0].forms[0] for layer in (WITH_UNDEF, MACHINE))
    assert list(map(must_be_defined, forms)) == [list(names), []]


@pytest.mark.parametrize("is_defined", [False, True])
def test_the_matcher_asks(is_defined):
    loaded = load_text(WITH_UNDEF + "add(a, a) => add(a, add(a, 0))")
    (run,) = python.load(loaded.rules).passes.values()
    (form,), a = loaded.rules[0].forms, Node(0, 32, 1).whole
    host = Host(Program(form, "main", random.Random(0), False))
    host.is_defined = {a: is_defined}.__getitem__
    run(host, Node(1, 32, 1, form.pattern.op, (a, a), (), set()).whole)
    assert bool(host.offers) == is_defined
