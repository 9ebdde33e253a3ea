"""The error at many sampled inputs: for plots, for finding NaNs, and beside a formula's error."""

from __future__ import annotations

import math

import numpy as np

from rewrite.accuracy.boxes import U
from rewrite.accuracy.enclosures import Enclosures
from rewrite.accuracy.exact import Outcome, outcome_at
from rewrite.accuracy.machines import Arrays
from rewrite.accuracy.ranges import Doubles, Mask
from rewrite.accuracy.search import Search
from rewrite.accuracy.worst import Batch
from rewrite.core.display import value_text
from rewrite.core.vector_float import Array

_SAMPLES = 1 << 15
_MOST_RANGES = 6
_ROUNDING = 1 - 2.0**-30  # Ratios are in doubles, and the formula must not seem to exceed itself.


def errors(search: Search, keys: Array, tries: int = 8) -> tuple[Doubles, Batch]:
    """At each input, about the worst that hardware can do, and how. -1 where nothing is claimed."""
    worst = search.worst
    best = worst.batch(keys)
    most = worst.estimates(best).copy()
    for _ in range(tries * bool(search.problem.approximations)):
        other = worst.batch(keys)
        scores = worst.estimates(other)
        pairs = zip(other, best, strict=True)
        best = Batch(*(np.where(scores > most, new, old) for new, old in pairs))
        most = np.maximum(most, scores)
    return most, best


def allowed(search: Search, like: Search, keys: Array, by_formula: bool) -> Doubles:
    """The distance that a goal allows at inputs of `like`, or else the most that its result is off.

    It is NaN where the goal says nothing.
    """
    problem = search.problem
    given = {
        str(node.detail): bits for node, bits in like.worst.inputs(like.worst.batch(keys)).items()
    }
    inputs = {
        node: given[name] for node in problem.variables if (name := str(node.detail)) in given
    }
    enclosures = Enclosures(problem, Arrays(), inputs)
    enclosures.run(problem.nodes)
    with np.errstate(all="ignore"):
        distance = enclosures.allowance(problem.tolerance, problem.result.bits).hi
        if by_formula:
            distance = np.maximum(
                distance, enclosures.distance(enclosures.values[problem.tolerance.exact])
            )
    return np.broadcast_to(
        np.where(enclosures.values[problem.admitted].may, distance, np.nan), keys.shape[1]
    )


def beyond_formula(search: Search, formula: Search) -> Outcome | None:
    """The worst error that turns up, as a multiple of the most that the formula's can be there.

    Both goals have the same bound, which is the least that the formula allows.
    """
    keys = search.worst.drawn(_SAMPLES)
    if search.worst.found:
        keys[:, 0] = search.worst.keys_of(search.worst.found.sample)
    shares, batch = errors(search, keys)
    with np.errstate(all="ignore"):
        factors = allowed(formula, search, keys, True) / allowed(search, search, keys, False)
        ranks = np.argsort(-np.nan_to_num(shares / factors, nan=-1.0), kind="stable")[:16]
    found = [
        outcome._replace(least=outcome.least / factors[column] * _ROUNDING)
        for column in ranks
        if (outcome := outcome_at(search.problem.written, search.worst.sample_of(batch, column)))
        and factors[column] < math.inf
    ]
    return max(found, key=lambda outcome: outcome.least, default=None)


def not_finite(search: Search) -> list[str]:
    """Inputs at which the result can be NaN, or infinite without cause.

    For one variable they are ranges, whose ends are bisected between the samples.
    """
    worst, problem = search.worst, search.problem
    if not search.domain.count:
        return []
    keys = worst.drawn(_SAMPLES)
    if worst.found:
        keys[:, 0] = worst.keys_of(worst.found.sample)
    keys = np.unique(keys, axis=1)

    def fails(keys: Array) -> Mask:
        batch = errors(search, keys)[1]
        return worst.gives_no_number(batch)

    def text(row: int, key: np.uint64) -> str:
        axis = search.domain.axes[row]
        return value_text(
            [int(axis.patterns(np.array([key]))[0])],
            axis.bits,
            "float" if axis.is_float else "uint",
        )

    names = [str(node.detail).removesuffix(".0") for node in problem.variables]
    failing = fails(keys)
    if len(names) != 1:
        columns = keys[:, failing].T[:: max(1, int(failing.sum()) // 2)][:3]
        return [
            ", ".join(f"{name} = {text(row, column[row])}" for row, name in enumerate(names))
            for column in columns
        ]
    edges = np.flatnonzero(np.diff(np.concatenate([[False], failing, [False]])))
    runs = edges.reshape(-1, 2)
    runs = runs[np.sort(np.argsort(runs[:, 0] - runs[:, 1], kind="stable")[:_MOST_RANGES])]
    inside = keys[0, (runs - np.array([0, 1])).ravel()]
    outside = keys[0, np.clip(runs - np.array([1, 0]), 0, keys.shape[1] - 1).ravel()]
    for _ in range(search.domain.axes[0].bits * bool(len(runs))):
        middle = (inside >> U(1)) + (outside >> U(1)) + (inside & outside & U(1))
        is_inside = fails(middle[None])
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    ends = [(text(0, first), text(0, last)) for first, last in inside.reshape(-1, 2)]
    return [f"{names[0]} = {a}" if a == b else f"{names[0]} from {a} to {b}" for a, b in ends]
