"""Traits: one word of things that are cheap to know about an instruction and its operands.

A rule is tried only if the instruction has every trait that follows from the rule's tests.
`runtime/dispatch.h` works them out, with the same bits as here.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rewrite.core.graph import ordered
from rewrite.core.licences import FORBIDDEN_BY
from rewrite.lang.terms import ALL_SIZES
from rewrite.match.checks import ROOT, BitsIn, Computes, Equals, Formula, HasFlag, Place, Same, Test
from rewrite.match.plan import Check, Entry

# Where each group starts. A size is its own bit.
_READS, _READS_BELOW, _HAS_SIZE, _RESULT_IS_NOT, _OPERAND_IS_NOT, _LACKS = 0, 16, 32, 39, 46, 53
_REPEATS, _REPEATS_BELOW, _SHARES_BELOW = (1 << bit for bit in range(61, 64))

# The commonest literals get a bit each, and the others share a few. The last bit is the screen's.
_OWN_KINDS, _SHARED_KINDS, _SCREENED = 11, 4, 1 << 15
_LARGEST_SCREEN = 16  # nodes
_RARE_FIRST = (
    _SCREENED << _READS,
    _REPEATS,
    _REPEATS_BELOW,
    _SHARES_BELOW,
    *(1 << _READS + kind for kind in reversed(range(_OWN_KINDS + _SHARED_KINDS))),
    *(1 << _READS_BELOW + kind for kind in reversed(range(_OWN_KINDS + _SHARED_KINDS))),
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


def choose_screen(entries: Sequence[Entry]) -> Formula | None:
    """The guard to evaluate once for each constant, rather than for each rule and reader.

    It is the commonest small one among rules of one instruction, which little else rules out.
    """
    counts = Counter(
        formula
        for entry in entries
        if len(entry.matched) == 1
        for formula in _operand_guards(entry)
        if all(len(ordered([node])) <= _LARGEST_SCREEN for _, node in formula.cases)
    )
    return next((formula for formula, count in counts.most_common(1) if count > 1), None)


def needs(entry: Entry, kinds: Kinds, screen: Formula | None) -> int:
    root = entry.form.pattern
    # The automaton takes `u2u16` for any `u2u`.
    traits = _all_but([root.op.result.bits] if root.op.result.bits else ALL_SIZES) << _RESULT_IS_NOT
    for test in _tests(entry):
        traits |= exact(test) or 0
        if isinstance(test, Equals) and (depth := _depth(test.place)) in (1, 2):
            traits |= kinds[test.values] << (_READS if depth == 1 else _READS_BELOW)
        elif isinstance(test, Same):
            traits |= _repeat(test.place, test.other)
    if screen and screen in _operand_guards(entry):
        traits |= _SCREENED << _READS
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
    """Traits of the walk, as rare as can be, of which an instruction that fits has at least one."""
    allowed = (sum(ALL_SIZES) & ~(needed >> start) for start in (_RESULT_IS_NOT, _OPERAND_IS_NOT))
    sizes = min(allowed, key=lambda mask: (mask & 32, mask & 1, mask.bit_count()))
    return next((trait for trait in _RARE_FIRST if trait & needed), sizes << _HAS_SIZE)


def _tests(entry: Entry) -> Iterator[Test]:
    return (step.test for step in entry.steps if isinstance(step, Check))


def _operand_guards(entry: Entry) -> Iterator[Formula]:
    """The guards that read nothing but one of the root's operands, and its size."""
    for test in _tests(entry):
        if isinstance(test, Computes) and len(test.constants) == 1:
            (place,) = test.constants
            sizes = tuple({entry.sizes[t.size] for t, at in entry.where.items() if at == place})
            if _depth(place) == 1 and len(sizes) == 1 and test.sizes == sizes:
                yield test.formula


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
