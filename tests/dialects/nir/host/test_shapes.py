"""The shape automaton, against matching each shape directly."""

import random

import pytest

from rewrite import sources
from rewrite.lang.terms import Call
from rewrite.match import shapes
from rewrite.match.planner import make_plans
from rewrite.match.swaps import is_constant

OPCODES = {"iadd": 2, "isub": 2, "ineg": 1, "imad": 3}
COMMUTATIVE = ("iadd", "imad")


def tree(rng, depth, leaves):
    if depth == 0 or (depth < 3 and rng.random() < 0.35):
        return rng.choice(leaves)
    name = rng.choice(list(OPCODES))
    return name, *(tree(rng, depth - 1, leaves) for _ in range(OPCODES[name]))


def spell(term):
    return term if isinstance(term, str) else f"{term[0]}({', '.join(map(spell, term[1:]))})"


def fits(pattern, value):
    if not isinstance(pattern, Call):
        return value == "constant" or not is_constant(pattern)
    name, *args = value
    if name != pattern.op.name:
        return False
    orders = [args, [args[1], args[0], *args[2:]]] if name in COMMUTATIVE else [args]
    return any(all(map(fits, pattern.args, order)) for order in orders)


def state(automaton, value):
    if isinstance(value, str):
        return shapes.CONSTANT if value == "constant" else shapes.ANY
    row = 0
    for stage, operand in zip(automaton.opcodes[value[0]], value[1:], strict=True):
        row = stage.rows[row][stage.classes[automaton.views[state(automaton, operand)]]]
    return row


@pytest.mark.parametrize("cramped", [False, True])
def test_a_state_lists_the_entries_that_fit(monkeypatch, cramped):
    rng = random.Random(2)
    text = "\n".join(f"{spell(tree(rng, 3, ['a', 'b', '#c', '1']))} => 0" for _ in range(25))
    (plan,) = make_plans(sources.load_text(text).rules, "nir")
    if cramped:
        monkeypatch.setattr(shapes, "MAX_STATES", 12)
    automaton = shapes.build_automaton(plan.entries, lambda op: op.name)
    assert (len(automaton.views) <= 12) == cramped
    hits = 0
    for _ in range(1500):
        value = tree(rng, 4, ["input", "constant"])
        fitting = [entry.number for entry in plan.entries if fits(entry.form.pattern, value)]
        listed = automaton.entries[state(automaton, value)]
        assert set(fitting) <= set(listed) if cramped else fitting == listed
        hits += len(fitting)
    assert hits > 100
