"""Matches one pattern against another, as if the second were a program."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import count

from rewrite.lang.terms import Call, Literal, Ref, SizeOf, Swizzle, Term, Var, walk

# Each term of the general pattern, and each variable's name, to a term of the special one.
Embedding = dict[Term | str, Term]

# Past this many steps for one pair the search stops, and a shadow may go unreported.
_MOST_STEPS = 20_000


def embeddings(general: Call, special: Call) -> Iterator[Embedding]:
    """The ways in which `general` can match what `special` matches, if constants and sizes suit."""
    steps = count()
    refs = [term for term in walk(general) if isinstance(term, Ref)]

    def extend(pairs: list[tuple[Term, Term]], found: Embedding) -> Iterator[Embedding]:
        while pairs:
            term, other = pairs.pop()
            if next(steps) > _MOST_STEPS or (term.lanes and term.lanes != other.lanes):
                return
            if isinstance(other, Ref) and other.lanes == other.call.lanes:
                other = other.call
            found[term] = other
            if isinstance(term, Var):
                if identity(found.setdefault(term.name, other)) != identity(other):
                    return
            elif isinstance(term, Ref):
                continue  # Its instruction may be yet to come.
            elif isinstance(term, Literal):
                if not isinstance(other, Literal | Var):
                    return
            elif isinstance(term, Swizzle):
                if not isinstance(other, Swizzle) or term.indices != other.indices:
                    return
                pairs.append((term.value, other.value))
            elif isinstance(term, Call) and isinstance(other, Call) and term.op is other.op:
                if term.op.commutative:
                    swapped = (other.args[1], other.args[0], *other.args[2:])
                    yield from extend([*pairs, *zip(term.args, swapped, strict=True)], dict(found))
                pairs += zip(term.args, other.args, strict=True)
            else:
                return
        if all(identity(found[ref]) == identity(found[ref.call]) for ref in refs):
            yield found

    return extend([(general, special)], {})


def identity(term: Term) -> Hashable:
    """Equal for two terms of a pattern only if they always match the same value."""
    if isinstance(term, Var):
        return term.name, term.lanes
    if isinstance(term, Swizzle):
        return identity(term.value), term.indices
    if isinstance(term, Call) and "modifier" in term.op.attributes:
        return term.op, *map(identity, term.args)
    return term.call if isinstance(term, Ref) else term


def shape(term: Term, embedding: Embedding | None = None) -> Hashable:
    """Equal for replacements that differ only in the order of commutative operands."""
    match term:
        case Var():
            return shape(embedding[term.name]) if embedding else term.name
        case Ref():
            return embedding[term.call] if embedding else term.call
        case Literal():
            return (repr(term.value),)
        case SizeOf():
            return ("bits",)
        case Swizzle():
            return shape(term.value, embedding), term.indices
    args = [shape(arg, embedding) for arg in term.args]
    operands = (frozenset(args[:2]), *args[2:]) if term.op.commutative else tuple(args)
    return term.op, term.flags, operands
