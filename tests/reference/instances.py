"""A rule's instances, each taken apart into lanes."""

import itertools
from typing import NamedTuple

from tests.reference.opcodes import FACTS, HIGH, LOW, PACK, USES
from tests.reference.terms import apply

PROMISES = ("nsz", "nnan", "ninf")
LICENCES = (*PROMISES, "contract", "inexact")


class Instance(NamedTuple):
    mode: frozenset
    pattern: list  # a term for each lane
    exact_pattern: list  # the same, with `inexact` allowing only what `contract` does
    replacement: list
    tests: list  # on constants
    facts: list
    uses: list


def instances(rule):
    for way in rule.guard:
        tests = [c for c in way if c.op not in ("word", *FACTS, *USES) and not is_denial(c)]
        tests = [lane.map(lambda t: with_flags(t, "folded")) for c in tests for lane in lanes_of(c)]
        uses = [c.op for c in way if c.op in USES and c.args[0].name == rule.pattern.name]
        for pattern in flagged_patterns(rule, way):
            matched = {term.name: term.map(unlicensed) for term in pattern.walk() if term.name}

            def bound(term, matched=matched):
                return lanes_of(term.map(lambda t: matched.get(t.name, t)))

            old, new = lanes_of(spread_down(pattern)), bound(rule.replacement)
            facts = [lane for c in way if c.op in FACTS for lane in bound(c)]
            exact = [lane.map(only_contracted) for lane in old]
            new *= len(old) // len(new)
            for mode in modes(rule, way):
                yield Instance(mode, old, exact, new, tests, facts, uses)


def is_denial(condition):
    """Of a fact, use or word, that is. None says anything about values."""
    return condition.op == "not" and condition.args[0].op in ("word", *FACTS, *USES)


def words(way, name=None, denied=False):
    """What the guard says of the whole rule, or of the instruction with that name."""
    said = [c.args[0] for c in way if c.op == "not"] if denied else way
    return {c.text for c in said if c.op == "word" and (c.args[0].name if c.args else None) == name}


def modes(rule, way):
    sizes = set()
    for term in rule.walk():
        if term.is_float_instruction:
            kinds = (*term.opcode.operands, term.opcode.result)
            places = zip((*term.args, term), kinds, strict=True)
            sizes |= {16 if term.opcode.halves else t.size for t, kind in places if kind[0] == "f"}
    on, off = words(way), words(way, denied=True)
    switches = [
        [[]] * (name not in on) + [[f"{name}{size}"]] * (name not in off)
        for size in sorted(sizes)
        for name in ("ftz", "rtz")
    ]
    return [frozenset(itertools.chain(*chosen)) for chosen in itertools.product(*switches)]


def with_flags(term, *flags):
    return term._replace(flags=term.flags.union(flags))


def possible_flags(term):
    if term.is_float_instruction:
        return PROMISES
    return ("nuw", "nsw") if term.opcode and term.opcode.wraps else ()


def flagged_patterns(rule, way):
    """The pattern with what the guard grants, and each setting of its reused instructions' flags.

    What a reused instruction reads stays in the shader too, and keeps its flags as well.
    """
    everywhere = words(way) & {*LICENCES} | ({"inexact"} if rule.arrow == "~>" else set())
    reused = {term.name for term in rule.replacement.walk() if term.name}

    def granted(term):
        term = with_flags(term, *words(way, term.name) if term.name else ())
        return with_flags(term, *everywhere) if term.is_float_instruction else term

    pattern = rule.pattern.map(granted)
    kept = [part for term in pattern.walk() if term.name in reused for part in term.walk()]
    left_open = [
        (term, flag)
        for term in dict.fromkeys(kept)
        for flag in possible_flags(term)
        if flag not in term.flags | words(way, term.name, denied=True)
    ]

    def flagged(term, chosen):
        args = tuple(flagged(arg, chosen) for arg in term.args)
        return with_flags(term._replace(args=args), *(flag for t, flag in chosen if t == term))

    for chosen in subsets(left_open):
        # The rule does not fire at a float root that lacks one of these.
        needed = {flag for _, flag in chosen if flag in PROMISES and pattern.is_float_instruction}
        yield with_flags(flagged(pattern, chosen), *needed)


def subsets(items):
    return (chosen for n in range(len(items) + 1) for chosen in itertools.combinations(items, n))


def unlicensed(term):
    return term._replace(flags=term.flags - {"contract", "inexact"})


def only_contracted(term):
    return with_flags(unlicensed(term), "contract") if "inexact" in term.flags else term


def spread_down(term, above=frozenset()):
    """`contract` and `inexact` on one instruction also hold for those below it."""
    above = above | term.flags & {"contract", "inexact"}
    args = tuple(spread_down(arg, above) for arg in term.args)
    return with_flags(term._replace(args=args), *above) if args else term


def lanes_of(term):
    """One scalar term for each lane. A variable has as many lanes as its swizzles read."""
    if term.op == "swizzle":
        (inner,) = term.args
        if inner.op == "variable":
            return [inner._replace(text=f"{inner.text.lstrip('#')}.{lane}") for lane in term.text]
        return [lanes_of(inner)["xy".index(lane)] for lane in term.text]
    if term.op == "variable":
        return [term._replace(text=f"{term.text.lstrip('#')}.x")]
    args = [lanes_of(arg) for arg in term.args]
    if term.op == "vec2":
        return [lane for (lane,) in args]
    width = max(map(len, args), default=1)
    return [
        in_halves(term._replace(args=tuple(arg[lane % len(arg)] for arg in args)))
        for lane in range(width)
    ]


def in_halves(term):
    """A packed instruction is one instruction for each half."""
    halves = [[half_of(arg, half) for arg in term.args] for half in (LOW, HIGH)]
    if term.op == "pk_yx":
        return apply(PACK, *halves[1], *halves[0])
    op = "neg" if term.op == "pk_neg" else term.opcode and term.opcode.halves
    return apply(PACK, *(apply(op, *args, flags=term.flags) for args in halves)) if op else term


def half_of(term, half):
    return term.args[half == HIGH] if term.op == PACK else apply(half, term)
