"""From a typed rule's size classes to the sizings at which it is proved and matched."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

from rewrite.errors import error
from rewrite.lang import guards as g
from rewrite.lang import limits, literals
from rewrite.lang import syntax as s
from rewrite.lang.rules import Misfit
from rewrite.lang.sizes import default_size
from rewrite.lang.terms import Call, Literal, SizeOf, Sizing
from rewrite.lang.typer import Typer


def list_sizings(
    typer: Typer, matched: int, guard: g.Guard, wrap: bool, decl: s.RuleDecl
) -> tuple[g.Guard, tuple[Sizing, ...], Misfit | None]:
    """Renumber the size classes from 0, and list the ways to give each one a size."""
    classes = typer.classes
    find = classes.find
    choices: dict[int, frozenset[int]] = {}
    misfit = None
    for index, term in enumerate(typer.terms):
        root = find(term.size)
        if root not in choices:
            choices[root] = classes.free(root)
        if isinstance(term, Literal) and (not wrap or index < matched):
            fits = literals.survives_wrapping if wrap else literals.fits
            left = frozenset(n for n in choices[root] if fits(term.value, n))
            if not (left or misfit):
                misfit = Misfit(term, choices[root])
            choices[root] = left
        if wrap and isinstance(term, Literal) and isinstance(term.value, int):
            widest = max([64, *choices[root]])  # Generated code has no wider word.
            if abs(term.value) >> widest:
                term.value %= 1 << widest
    seen = {find(term.size) for term in typer.terms[:matched]}
    constrained = [t for t in typer.terms if isinstance(t, Call) and t.op.signatures]
    derived = {find(term.size) for call in constrained for term in (*call.args, call)} - seen
    columns: list[frozenset[int]] = []
    numbers: dict[int | frozenset[int], int] = {}

    def number(size: int) -> int:
        root = find(size)
        if root not in numbers:
            sizes = choices[root] if root in choices else classes.free(root)
            if root not in seen and root not in derived and sizes:
                sizes = frozenset({default_size(sizes)})
            key = sizes if len(sizes) == 1 else root  # Classes of one fixed size are one class.
            if key not in numbers:
                numbers[key] = len(columns)
                columns.append(sizes)
            numbers[root] = numbers[key]
        return numbers[root]

    for term in typer.terms:
        term.size = number(term.size)
        if isinstance(term, SizeOf):
            term.of = number(term.of)
    guard = g.map_atoms(guard, _renumbering(number))
    count = math.prod(map(len, columns))
    sizings: tuple[Sizing, ...] = ()
    if count <= (limits.SIZE_CANDIDATES if constrained else limits.SIZINGS):
        sizings = tuple(product(*map(sorted, columns)))
        if constrained:
            sizings = _well_typed(sizings, constrained, sorted({numbers[root] for root in seen}))
        count = len(sizings)
    if count > limits.SIZINGS:
        message = f"this rule has more than {limits.SIZINGS} combinations of sizes, the limit"
        raise error(message, decl.span, "fix some sizes, as in `a@32`")
    if not typer.layer.is_builtin:  # As with a literal, a size that `bits(a)` does not fit is out.
        for term in (term for term in typer.terms if isinstance(term, SizeOf)):
            sizings = tuple(each for each in sizings if not each[term.of] >> each[term.size])
    if any(isinstance(atom, g.SizeIn) for atom in g.atoms(guard)):
        sizings = tuple(sizing for sizing in sizings if g.at_sizing(guard, sizing) != g.NEVER)
    return guard, sizings, misfit


def _well_typed(
    sizings: Sequence[Sizing], calls: Sequence[Call], matched: Sequence[int]
) -> tuple[Sizing, ...]:
    """Those that meet every `where`. A size that no matched value has is the least that does."""
    found: dict[Sizing, Sizing] = {}
    for sizing in sizings:
        signatures = ((c, tuple(sizing[term.size] for term in (*c.args, c))) for c in calls)
        if all(signature in (call.op.signatures or ()) for call, signature in signatures):
            found.setdefault(tuple(sizing[size] for size in matched), sizing)
    return tuple(found.values())


def _renumbering(number: Callable[[int], int]) -> Callable[[g.Atom], g.Guard]:
    def renumber(atom: g.Atom) -> g.Guard:
        return (
            replace(atom, size=number(atom.size)) if isinstance(atom, g.ModeIs | g.SizeIn) else atom
        )

    return renumber
