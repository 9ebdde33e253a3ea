"""Proposing the readings of a rule that its `contract` or `inexact` may allow.

These are guesses, and nothing here is trusted: `spec` checks each one as part of its goal.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np

from rewrite.core import vector
from rewrite.core.graph import ordered
from rewrite.core.vector_float import doubles
from rewrite.lang.terms import Call, Swizzle, Term, below
from rewrite.solve import exact, samples
from rewrite.solve.simplify import NormalGraph
from rewrite.spec import relaxations as relax
from rewrite.spec.claim import Claim
from rewrite.spec.relaxations import Contraction, Cut, OverReals
from rewrite.spec.sides import USUAL

MOST_ROUNDINGS = 6  # that are left out in every combination
_CUT_SAMPLES = 16
_FAR, _OFTEN = 1 / 16, 1 / 4

_Item = TypeVar("_Item")


def subsets(items: Sequence[_Item]) -> list[frozenset[_Item]]:
    return [frozenset(each) for n in range(len(items) + 1) for each in combinations(items, n)]


def contractions(claim: Claim) -> tuple[list[Contraction], bool]:
    """Those that leave out the fewest roundings first, and whether they are all that there are."""

    def sites(omitted: frozenset[tuple[Call, int]]) -> tuple[list[tuple[Call, int]], bool]:
        side = claim.readings.pattern(USUAL, Contraction(omitted), claim.new)
        side.lanes(claim.form.pattern)
        return side.met, side.approximates

    # Leaving out a rounding can give a later widening one of its own.
    met, ideal = sites(frozenset())
    if any(index < 0 for _, index in met):
        every = {(call, n) for call, _ in met for n in range(sum(c is call for c, _ in met))}
        met = sites(frozenset(every))[0]
    found = [site for site in met if site[1] >= 0]
    complete = len(found) <= MOST_ROUNDINGS
    if complete:
        choices = subsets(found)
    else:
        inner = frozenset(site for site in found if site[0] is not claim.form.pattern)
        choices = [frozenset(), *(frozenset([site]) for site in found), inner]
        choices += [frozenset(found) - {site} for site in found[-2:]]
    return [Contraction(each, ideal) for each in choices if each or ideal], complete


def over_reals(claim: Claim, graph: NormalGraph) -> Iterator[OverReals | None]:
    """None stands for a reading that is allowed, but too far off to be offered as a proof."""
    form, licensed = claim.form, claim.instance.licensed("inexact")
    if relax.is_licensed_float(form.pattern, licensed):
        yield OverReals()
        # A guard's `fge(a, 0.0)` admits a negative denormal, which is then better read as zero.
        yield from [OverReals(flushes=True)] * bool(claim.instance.mode.ftz)
        return
    floats = _licensed_tops(claim)
    tests = [c for c in below(form.pattern) if relax.is_licensed_test(c, licensed)]
    seen = set()
    for ends in (floats, [], [*tests, *floats]):
        cuts = tuple(_cuts(claim, graph, form.replacement, ends)) if ends else ()
        if cuts not in seen:
            seen.add(cuts)
            if any(_is_far_off(claim, cut) for cut in cuts):
                yield None
                continue
            yield from [OverReals(cuts, flushes=True)] * bool(claim.instance.mode.ftz)
            yield OverReals(cuts)


def _cuts(claim: Claim, graph: NormalGraph, term: Term, ends: Sequence[Call]) -> Iterator[Cut]:
    """The topmost parts of the replacement that seem to equal one of `ends`."""
    found, sizing = [], claim.instance.sizing
    for lane in range(term.lanes or 1):
        options = (
            Cut(term, lane, old, old_lane, negated)
            for old in ends
            if sizing[old.size] == sizing[term.size]
            for old_lane in range(old.lanes or 1)
            for negated in (False, True)
        )
        if cut := next((each for each in options if _seems_equal(claim, graph, each)), None):
            found.append(cut)
    yield from found
    if len(found) < (term.lanes or 1):
        parts = term.args if isinstance(term, Call) else ()
        for part in (term.value,) if isinstance(term, Swizzle) else parts:
            yield from _cuts(claim, graph, part, ends)


def _licensed_tops(claim: Claim) -> list[Call]:
    """The licensed floats that something other than a licensed float reads."""
    licensed = claim.instance.licensed("inexact")
    return [
        source
        for reader in below(claim.form.pattern)
        if not relax.is_licensed_float(reader, licensed)
        for source in map(relax.producer, reader.args)
        if source and relax.is_licensed_float(source, licensed)
    ]


def _seems_equal(claim: Claim, graph: NormalGraph, cut: Cut) -> bool:
    equal = graph.simplified(claim.readings.stands_for(cut))
    differs = ordered([graph.all(graph.simplified(claim.precondition), graph.negate(equal))])
    points = samples.ordinary_points(differs, _CUT_SAMPLES)
    return equal is not graph.false and not any(exact.holds(differs, p) for p in points)


def _is_far_off(claim: Claim, cut: Cut) -> bool:
    """Whether the cut often changes an ordinary result, as adding 1e30 and taking it off does."""
    old, new = (
        claim.old.lanes(cut.old)[cut.old_lane].node,
        claim.new.lanes(cut.new)[cut.new_lane].node,
    )
    nodes = ordered([old, new, claim.precondition])
    points = list(samples.ordinary_points(nodes, _CUT_SAMPLES))
    inputs = {name: np.array([point[name] for point in points], np.uint64) for name in points[0]}
    values = vector.run_ordered(nodes, inputs, {})
    if relax.is_comparison(cut.old):
        differs = (values[old] != values[new]) != cut.negated
    elif "packed" in cut.old.op.attributes:
        return False
    else:
        with np.errstate(all="ignore"):
            a, b = (doubles(values[node], old.bits) for node in (old, new))
            differs = np.isfinite(a) & (
                np.abs(a - (-b if cut.negated else b)) > _FAR * (1 + np.abs(a))
            )
    return bool(np.mean(differs & (values[claim.precondition] != 0)) > _OFTEN)
