"""Literals under `matching mesa`: at 1 bit, a new integer is true unless it is 0.

Mesa masks a pattern's integers, and new ones of other sizes. So 2 matches false, but builds true.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Literal, Sizing, Swizzle, Term, walk


def split_at_one_bit(form: Form) -> list[Form]:
    """Forms that share out the sizings, each with the literals that Mesa builds at its own."""
    sizes = {term.size for term in walk(form.replacement) if _masks_to_false(term)}
    groups: dict[frozenset[int], list[Sizing]] = {}
    for sizing in form.sizings if sizes else ():
        groups.setdefault(frozenset(s for s in sizes if sizing[s] == 1), []).append(sizing)
    if not any(groups):
        return [form]
    return [
        replace(form, replacement=_as_built(form.replacement, ones), sizings=tuple(groups[ones]))
        for ones in sorted(groups, key=len)
    ]


def _masks_to_false(term: Term) -> bool:
    value = term.value if isinstance(term, Literal) else 0
    return isinstance(value, int) and value != 0 and value % 2 == 0


def _as_built(term: Term, ones: Collection[int]) -> Term:
    """`ones` are the size classes that have 1 bit."""
    if isinstance(term, Call):
        return replace(term, args=tuple(_as_built(arg, ones) for arg in term.args))
    if isinstance(term, Swizzle):
        return replace(term, value=_as_built(term.value, ones))
    if _masks_to_false(term) and term.size in ones:
        return Literal(-1, "true", term.size, term.lanes, term.span)
    return term
