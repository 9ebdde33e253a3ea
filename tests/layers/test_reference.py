"""Random 2-bit rules against a direct reading of "Poison and traps" in `docs/proving.md`.

It shares nothing with `spec`, and tries every input, flag and frozen value.
`FUZZ_ROUNDS=20` runs more seeds.
"""

import operator
import os
import random
from collections import Counter
from dataclasses import dataclass
from itertools import product

import pytest

from rewrite import Settings, load_text
from rewrite.prove.prover import prove

LAYER = """layer m sizes 2 [poison]
op add(a: int, b: int): int = a + b  flag nuw promises not uadd_wraps(a, b)
op or(a: int, b: int): int = a | b
op shl(a: int, b: int): int = a << b  poison if b >= bits(a)
op div(a: int, b: int): int = a / b  invalid if b == 0
op checked(a: int, b: int): int = a / b  trap if b == 0
op select(c: int, a: int, b: int): int [nonstrict] = bcsel(c != 0, a, b)
    poison if c.poison or bcsel(c != 0, a.poison, b.poison)
op freeze(a: int): int [freeze] = a
"""
ARITY = {"add": 2, "or": 2, "shl": 2, "div": 2, "checked": 2, "select": 3, "freeze": 1}
STRICT = {"add": operator.add, "or": operator.or_, "shl": operator.lshift}
VALUES, POISON = range(4), "poison"


@dataclass(eq=False)
class Instruction:
    opcode: str
    operands: list
    nuw: bool
    name: str = ""  # Only a matched one has it.


def instructions(term):
    if not isinstance(term, Instruction):
        return []
    return [term, *(each for operand in term.operands for each in instructions(operand))]


def random_term(rng, leaves, depth, is_root=False):
    if not is_root and (not depth or rng.random() < 0.3):
        return rng.choice(leaves)
    opcode = rng.choice([*ARITY, "freeze", "add"])
    operands = [random_term(rng, leaves, depth - 1) for _ in range(ARITY[opcode])]
    return Instruction(opcode, operands, opcode == "add" and rng.random() < 0.4)


def mutated(rng, term, leaves, is_root=True):
    chance = rng.random()
    if chance < 0.12:
        return random_term(rng, leaves, 1)
    if not isinstance(term, Instruction) or (chance > 0.85 and not is_root):
        return term
    if chance < 0.3:
        return mutated(rng, rng.choice(term.operands), leaves, False)
    operands = [mutated(rng, operand, leaves, False) for operand in term.operands]
    return Instruction(term.opcode, operands, term.opcode == "add" and rng.random() < 0.3)


def text(term, in_pattern):
    if not isinstance(term, Instruction):
        return "#k" if term == "k" else str(term)
    if term.name and not in_pattern:
        return term.name
    operands = ", ".join(text(operand, in_pattern) for operand in term.operands)
    return f"{term.opcode}{'[nuw]' * term.nuw}({operands})" + f" as {term.name}" * in_pattern


def run(term, world, stops):
    """Its value, or None if the program has stopped. `stops` gets each instruction that does it."""
    if not isinstance(term, Instruction):
        return world.get(term, term)
    values = [run(operand, world, stops) for operand in term.operands]
    if None in values:
        return None
    if term.opcode == "freeze":
        return world[term] if values == [POISON] else values[0]
    if term.opcode == "select":
        return POISON if values[0] == POISON else values[1 if values[0] else 2]
    a, b = values
    if term.opcode not in STRICT and b in (0, POISON):
        stops[term] = "trap" if (term.opcode, b) == ("checked", 0) else "invalid"
        return None
    if POISON in values or (term.opcode == "shl" and b >= 2):
        return POISON
    value = STRICT.get(term.opcode, operator.floordiv)(a, b)
    return POISON if value > 3 and (term.nuw or world.get(term)) else value % 4


def worlds(choices):
    return [dict(zip(choices, each, strict=True)) for each in product(*choices.values())]


def refines(pattern, replacement, world):
    old, new = {}, {}
    before, after = run(pattern, world, old), run(replacement, world, new)
    if {*old.values()} == {"invalid"}:
        return True
    if any(stop == "invalid" and not term.name for term, stop in new.items()):
        return False
    traps = "trap" in old.values()
    return traps == ("trap" in new.values()) and (traps or before in (POISON, after))


def holds(pattern, replacement, used_once, variables):
    private = [pattern]
    for each in private:
        private += [operand for operand in each.operands if operand in used_once]
    everything = {*instructions(pattern), *instructions(replacement)}
    frozen = {each: VALUES for each in everything if each.opcode == "freeze"}
    picks = {f: frozen.pop(f) for f in {*private} - {*instructions(replacement)} if f in frozen}
    flags = {each: (False, True) for each in instructions(pattern) if each.opcode == "add"}
    inputs = {name: [*VALUES, *[POISON] * (name != "k")] for name in variables}
    return all(
        any(refines(pattern, replacement, world | pick) for pick in worlds(picks))
        for world in worlds(inputs | flags | frozen)
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_ROUNDS", 1))))
def test_the_verdicts_are_the_references(seed):
    rng, counts = random.Random(seed), Counter()
    while counts.total() < 300:
        pattern = random_term(rng, ["a", "a", "b", "k", 0, 1, 3], 2, is_root=True)
        matched = instructions(pattern)
        for number, each in enumerate(matched):
            each.name = f"m{number}"
        variables = sorted({x for each in matched for x in each.operands if isinstance(x, str)})
        replacement = mutated(rng, pattern, [*variables, 0, 1])
        if sum(each.opcode == "freeze" for each in {*matched, *instructions(replacement)}) > 2:
            continue
        used_once = [each for each in matched[1:] if rng.random() < 0.5]
        guard = " and ".join(["true", *(f"used_once({each.name})" for each in used_once)])
        rule = f"{text(pattern, True)} => {text(replacement, False)} if {guard}"
        status = prove(load_text(LAYER + rule).rules[0], Settings(explain=False)).status
        counts[status] += 1
        if status in ("proved", "refuted"):
            assert holds(pattern, replacement, used_once, variables) == (status == "proved"), rule
    assert min(counts["proved"], counts["refuted"]) > 60
