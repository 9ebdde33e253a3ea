"""Holds the prover's verdicts against the reference."""

import random
from collections import Counter

from rewrite import Settings, load_text
from rewrite.prove.prover import prove
from tests.reference import definition
from tests.reference.claim import Claim
from tests.reference.generate import random_rule
from tests.reference.instances import instances


def verdict_on(rule, timeout=0.15):
    return prove(load_text(str(rule)).rules[0], Settings(timeout=timeout, llvm=False))


def random_rules(seed, count, table=None):
    rng, rules = random.Random(seed), {}
    while len(rules) < count:
        rules[random_rule(rng, table)] = None
    return list(rules)


def compare(rules, budget=200, patience=0, timeout=0.15):
    """Counts of what happened, and a line for each verdict that the reference contradicts."""
    counts, disputes = Counter(), []
    for rule in rules:
        verdict = verdict_on(rule, timeout)
        counts.update(["made", verdict.status])
        if verdict.status == "proved":
            finding = definition.check(rule, budget, patience)
            counts.update(accepted=int(not finding.fault), exhaustive=int(finding.exhaustive))
            counts.update(inputs=finding.tried, unsure=finding.unsure)
            if finding.fault:
                disputes.append(f"{rule}\nis proved, but {finding.fault}: {finding.witness}")
        elif verdict.status == "refuted":
            rejected = replayed(rule, verdict.counterexample)
            counts.update(replayed=int(rejected is True))
            if rejected is False:
                disputes.append(f"{rule}\nis refuted, but right at {verdict.counterexample.inputs}")
    return counts, disputes


def replayed(rule, counterexample):
    """Whether the reference rejects the rule there too, or None if it cannot be sure.

    It cannot where it is generous with roundings, or takes one function for an approximate opcode.
    """
    if counterexample.modifiers or any(t.opcode and t.opcode.exactly for t in rule.walk()):
        return None
    values = dict.fromkeys(definition.variables(rule), 0)
    for shown in counterexample.inputs:
        for lane, bits in zip("xy", shown.hex.split(","), strict=False):
            values[f"{shown.label}.{lane}"] = int(bits, 16)
    words = counterexample.mode.split("+")
    mode = {f"{w}{n}" for w in ("ftz", "rtz") for n in (16, 32) if w in words or f"{w}{n}" in words}
    every = list(instances(rule))
    known = frozenset().union(*(instance.mode for instance in every))
    candidates = [instance for instance in every if instance.mode == mode & known]
    answers = [Claim(instance, values, 8, certain=True).holds() for instance in candidates]
    if False in answers:
        return True
    flags = {flag for i in every for lane in i.pattern for t in lane.walk() for flag in t.flags}
    generous = flags & {"contract", "inexact"}
    # It gives equal terms equal flags, and reads a fact about a vector lane by lane.
    rests_on_open_flags = any(" has `" in note for note in counterexample.notes)
    return None if generous or rests_on_open_flags or None in answers else False
