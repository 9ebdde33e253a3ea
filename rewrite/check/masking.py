"""Literals in a declaration's body that stand for another number at a size that a rule has.

A body's literals are masked to their size, so at 8 bits `a < 1024` says `a < 0`.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from rewrite.lang import guards as g
from rewrite.lang import literals
from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Literal, Op, Sizing, Term, walk

# No low bit of their result depends on a higher bit of an operand, so masking changes nothing.
_MODULAR = frozenset({"iand", "ior", "ixor", "inot", "iadd", "isub", "ineg", "imul", "ishl"})
_SIGNED = frozenset({"ilt", "ige", "imin", "imax", "idiv", "irem", "imod"})


class Masked(NamedTuple):
    text: str
    owner: Op
    bits: int


def masked_literals(form: Form) -> list[Masked]:
    """The widest size comes last."""
    found: list[Masked] = []
    for sizing in form.sizings if any(_uses(form, form.guard)) else ():
        for op, terms in _uses(form, g.at_sizing(form.guard, sizing)):
            sizes = [sizing[term.size] for term in terms]
            if len(sizes) == len(op.sources):  # A guard has no term for the result.
                sizes.append(op.result.bits or sizes[0])
            found += _masked_in(op, tuple(sizes))
    return sorted(dict.fromkeys(found), key=lambda each: each.bits)


def _uses(form: Form, guard: g.Guard) -> Iterator[tuple[Op, tuple[Term, ...]]]:
    """Each use of a declaration, with its operands and its result."""
    for root in (form.pattern, form.replacement, *g.terms(guard)):
        calls = (term for term in walk(root) if isinstance(term, Call))
        yield from ((call.op, (*call.args, call)) for call in calls if not call.op.is_builtin)
    yield from ((atom.op, atom.args) for atom in g.atoms(guard) if isinstance(atom, g.Asks))


@cache
def _masked_in(op: Op, ends: Sizing) -> tuple[Masked, ...]:
    if op.is_builtin or op.body is None:
        return ()
    sizing = [size if size > 0 else ends[~size] for size in op.body.classes]
    roots = (op.body.term, *(clause.term for clause in op.clauses if clause.term))
    found: list[Masked] = []
    for call in (term for root in roots for term in walk(root) if isinstance(term, Call)):
        found += _masked_in(call.op, tuple(sizing[term.size] for term in (*call.args, call)))
        for arg in call.args:
            if isinstance(arg, Literal) and _changes(arg, sizing[arg.size], call.op):
                found.append(Masked(arg.text, op, sizing[arg.size]))
    return tuple(dict.fromkeys(found))


def _changes(literal: Literal, bits: int, reader: Op) -> bool:
    name, value = reader.name * reader.is_builtin, literal.value
    if isinstance(value, float):
        return not literals.fits(value, bits)
    if name in _SIGNED and literal.text.isdigit():  # Hex is taken for a bit pattern.
        return value >= 1 << bits - 1
    return name not in _MODULAR and not literals.fits(value, bits)
