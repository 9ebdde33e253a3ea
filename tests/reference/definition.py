"""A direct, slow reading of docs/proving.md, which shares no code with the prover.

A rule is tried on one input at a time, by listing what each side can give. A rejection is certain:
it needs a result of the replacement that is missing from the pattern's complete list. Where the
text can be read in two ways, the reading that allows more is taken.
"""

import random
from typing import NamedTuple

from tests.reference import inputs
from tests.reference.claim import Claim
from tests.reference.instances import instances, lanes_of, subsets
from tests.reference.instruction import results
from tests.reference.opcodes import COMMUTATIVE, OPCODES
from tests.reference.terms import bits_of, show


class Finding(NamedTuple):
    fault: str  # `wrong`, `vacuous` or `not commutative`; empty if the rule is accepted
    witness: str = ""
    tried: int = 0  # inputs, in all instances
    unsure: int = 0  # of those, how many had no answer
    exhaustive: bool = False  # every input was tried in every instance


def check(rule, budget=1000, patience=1):
    """Tries about `budget` inputs, shared among the instances, or all if there are not many more.

    `patience` is for how many of them every value of a 16-bit undefined result is tried.
    """
    rng = random.Random(0)
    for op in COMMUTATIVE:
        if any(term.op == op for term in rule.walk()) and (witness := swap_fails(op, rng)):
            return Finding("not commutative", witness)

    sizes = variables(rule)
    literals = [(bits_of(term), term.size) for term in rule.walk() if term.op == "literal"]

    def points(count):
        found = inputs.points(list(sizes.values()), literals, count, rng)
        return [dict(zip(sizes, point, strict=True)) for point in found]

    every = list(instances(rule))
    bits = sum(sizes.values())
    exhaustive = len(every) << bits <= 5 * budget
    chosen = every if exhaustive else rng.sample(every, min(len(every), budget // 8))
    count = 1 << bits if exhaustive else budget // len(chosen)
    cases = [(instance, values) for instance in chosen for values in points(count)]
    unsure = searches = 0
    for instance, values in cases:
        answer = Claim(instance, values).holds()
        if answer is None and (exhaustive or searches < 5):
            searches += 1
            answer = Claim(instance, values, widest=8).holds()
        if answer is None and patience > 0:
            patience -= 1
            answer = Claim(instance, values, widest=16).holds()
        if answer is False:
            return Finding("wrong", describe(instance, values))
        unsure += answer is None

    def has_value(cases):
        """A rule that holds bit for bit need not be real anywhere."""
        return any(Claim(*case).has_value(real=True) for case in cases) or (
            all(Claim(*case).holds(inexact=False) is not False for case in cases)
            and any(Claim(*case).has_value(real=False) for case in cases)
        )

    if bits <= 16 and not has_value(cases):  # "never" takes every input
        everything = points(1 << bits)
        if not has_value([(instance, values) for values in everything for instance in every]):
            return Finding("vacuous", "the pattern has no value wherever the guard holds")
    return Finding("", "", len(cases), unsure, exhaustive)


def variables(rule):
    terms = [rule.pattern, *(condition for way in rule.guard for condition in way)]
    lanes = [lane for term in (*terms, rule.replacement) for lane in lanes_of(term)]
    return {t.text: t.size for lane in lanes for t in lane.walk() if t.op == "variable"}


def describe(instance, values):
    lanes = [show(lane.map(lambda t: t._replace(name="")), set()) for lane in instance.pattern]
    given = ", ".join(f"{name} = {value:#x}" for name, value in values.items())
    return f"{given} in {'+'.join(sorted(instance.mode)) or 'ieee'}, as {'; '.join(lanes)}"


def swap_fails(op, rng):
    is_float = OPCODES[op].is_float
    for size in (16, 32) if is_float else (8, 16, 32):
        for mode in map(frozenset, subsets([f"ftz{size}", f"rtz{size}"] * is_float)):
            for a, b in inputs.points([size, size], [], 100, rng):
                one, other = (
                    results(op, (size,) * 3, frozenset(), pair, mode) for pair in ((a, b), (b, a))
                )
                if one != other:
                    return f"{op}({a:#x}, {b:#x}) at {size} bits"
    return None
