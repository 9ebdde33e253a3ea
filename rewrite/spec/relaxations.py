"""How far `contract` and `inexact` reach, and the readings of a rule that they allow."""

from __future__ import annotations

from typing import NamedTuple

from rewrite.lang.terms import Call, Ref, Swizzle, Term, walk
from rewrite.spec.roundings import Rounding


class Contraction(NamedTuple):
    omitted: frozenset[Rounding] = frozenset()
    ideal: bool = False  # Approximate opcodes are read as correctly rounded.


class Cut(NamedTuple):
    """A lane of the replacement that stands for a licensed one: over the reals they are equal."""

    new: Term
    new_lane: int
    old: Call
    old_lane: int
    negated: bool = False


class OverReals(NamedTuple):
    """The parts of the replacement that are not read exactly, if the root is no licensed float."""

    cuts: tuple[Cut, ...] = ()
    tests: frozenset[Call] = frozenset()  # Each equals a licensed test or integer, unflushed.
    crossing: frozenset[Call] = frozenset()  # Each has crossed a comparison.


Relaxation = Contraction | OverReals | None  # None: both sides round as they are written.


def producer(term: Term) -> Call | None:
    while isinstance(term, Swizzle):
        term = term.value
    return term.call if isinstance(term, Ref) else term if isinstance(term, Call) else None


def below(*roots: Term) -> list[Call]:
    """The instructions and modifiers that the terms are computed by, parents first."""
    found: dict[Call, None] = {}
    pending = list(roots)
    for root in pending:
        for term in walk(root):
            if isinstance(term, Call):
                found[term] = None
            elif isinstance(term, Ref) and term.call not in pending:
                pending.append(term.call)
    return list(found)


def is_comparison(call: Call) -> bool:
    return call.op.is_float and call.op.result.base == "bool"


def is_licensed_float(term: Term, licensed: frozenset[Call]) -> bool:
    """A licensed float, or a select or vector of nothing else."""
    call = producer(term)
    if call is None or call in licensed or "primitive" not in call.op.attributes:
        return call is not None and call in licensed and call.op.gives_float
    moved = call.args[1:] if call.op.name == "bcsel" else call.args if call.op.result.lanes else ()
    return bool(moved) and all(is_licensed_float(arg, licensed) for arg in moved)


def exact_readers(pattern: Call, licensed: frozenset[Call]) -> list[Call]:
    """The instructions above and beside the licensed ones."""
    under = {term for call in licensed for term in walk(call)}
    return [call for call in below(pattern) if call not in under]


def compared(side: Term) -> list[Call]:
    """The instructions whose result a comparison reads."""
    args = (arg for call in below(side) if is_comparison(call) for arg in call.args)
    return [call for arg in args if not isinstance(arg, Ref) and (call := producer(arg))]
