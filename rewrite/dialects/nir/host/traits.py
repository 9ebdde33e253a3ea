"""Traits: one word of things that are cheap to know about an instruction and its operands.

A rule is tried only if the instruction has every trait that follows from the rule's tests.
`runtime/dispatch.h` works them out, with the same bits as here.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rewrite.core.licences import FORBIDDEN_BY
from rewrite.lang.terms import ALL_SIZES
from rewrite.match.checks import ROOT, BitsIn, Equals, HasFlag, Place, Same, Test
from rewrite.match.plan import Check, Entry

# Where each group starts. A size is its own bit.
_READS, _READS_BELOW, _RESULT_IS_NOT, _OPERAND_IS_NOT, _LACKS = 0, 16, 32, 40, 48
_REPEATS, _REPEATS_BELOW, _SHARES_BELOW, _ALWAYS = (1 << bit for bit in range(56, 60))

# The commonest literals get a bit each, and the others share the remaining ones.
_OWN_KINDS, _SHARED_KINDS = 12, 4
_RARE_FIRST = (
    _REPEATS,
    _REPEATS_BELOW,
    _SHARES_BELOW,
    *(1 << _READS + kind for kind in reversed(range(_OWN_KINDS + _SHARED_KINDS))),
    *(1 << _READS_BELOW + kind for kind in reversed(range(_OWN_KINDS + _SHARED_KINDS))),
    32 << _OPERAND_IS_NOT,
    32 << _RESULT_IS_NOT,
)

Kinds = dict[tuple[tuple[int, int], ...], int]  # from `Equals.values` to a bit


def literal_kinds(entries: Sequence[Entry]) -> Kinds:
    counts = Counter(
        test.values
        for entry in entries
        for test in _tests(entry)
        if isinstance(test, Equals) and _depth(test.place) in (1, 2)
    )
    return {
        values: 1 << (rank if rank < _OWN_KINDS else _OWN_KINDS + rank % _SHARED_KINDS)
        for rank, (values, _) in enumerate(counts.most_common())
    }


def needs(entry: Entry, kinds: Kinds) -> int:
    root = entry.form.pattern
    # The automaton takes `u2u16` for any `u2u`.
    traits = _all_but([root.op.result.bits] if root.op.result.bits else ALL_SIZES) << _RESULT_IS_NOT
    for test in _tests(entry):
        traits |= exact(test) or 0
        if isinstance(test, Equals) and (depth := _depth(test.place)) in (1, 2):
            traits |= kinds[test.values] << (_READS if depth == 1 else _READS_BELOW)
        elif isinstance(test, Same):
            traits |= _repeat(test.place, test.other)
    return traits


def exact(test: Test) -> int | None:
    """Traits that say all that the test says, so that the rule need not repeat it."""
    match test:
        case BitsIn(place, allowed) if place == ROOT:
            return _all_but(allowed) << _RESULT_IS_NOT
        # Operands that swap have one size.
        case BitsIn(place, allowed) if _depth(place) == 1 and (place.swapped or place.index == 0):
            return _all_but(allowed) << _OPERAND_IS_NOT
        case HasFlag(place, name, False) if place == ROOT and name in FORBIDDEN_BY:
            return FORBIDDEN_BY[name] << _LACKS
    return None


def trigger(needed: int) -> int:
    """The one of these traits that instructions are least likely to have."""
    return next((trait for trait in _RARE_FIRST if trait & needed), _ALWAYS)


def _tests(entry: Entry) -> Iterator[Test]:
    return (step.test for step in entry.steps if isinstance(step, Check))


def _depth(place: Place) -> int | None:
    """How many instructions are above it, if the way to it is all through operands."""
    if place.parent is None:
        return 0
    above = _depth(place.parent) if place.step == "operand" else None
    return None if above is None else above + 1


def _all_but(sizes: Sequence[int] | frozenset[int]) -> int:
    return sum(ALL_SIZES.difference(sizes))


def _repeat(a: Place, b: Place) -> int:
    match _depth(a), _depth(b):
        case 1, 1:
            return _REPEATS
        case (1, 2) | (2, 1):
            return _REPEATS_BELOW
        case 2, 2 if a.parent != b.parent:
            return _SHARES_BELOW
    return 0
