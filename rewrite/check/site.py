"""Whether a counterexample gets past the earlier rules of its pass. Plain data, like a verdict."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from rewrite.lang.rules import Rule
from rewrite.lang.terms import Sizing
from rewrite.prove.verdict import Verdict


@dataclass(frozen=True)
class Site:
    """What a program needs, besides a counterexample's inputs, for the rule to fire on them.

    An instruction is its index in `instructions(pattern)`.
    """

    sizing: Sizing
    flags: tuple[tuple[int, str], ...]  # the licences and no-wrap flags that instructions have
    options: tuple[tuple[str, bool], ...]  # those that matter
    constants: tuple[str, ...]  # variables that must be constants, though they have no `#`
    shared: tuple[int, ...]  # instructions that must have another reader
    vouched: tuple[int, ...]  # facts and uses that must be known, by index in `atoms(guard)`
    second_lane: tuple[tuple[str, int], ...]  # constants that must be vectors, and their other lane


@dataclass(frozen=True)
class Reach:
    """`shadowed` is proved: earlier rules take every counterexample."""

    status: Literal["reached", "shadowed", "unknown"]
    site: Site | None = None  # if reached
    verdict: Verdict | None = None  # if it took another counterexample to reach the rule
    taken_by: Rule | None = None  # the earlier rule that fires on the prover's own counterexample
