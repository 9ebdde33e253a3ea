"""Which commutative operands have to be tried both ways round."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import fields

from rewrite.lang.guards import AllOf, AnyOf, Guard
from rewrite.lang.rules import Form
from rewrite.lang.terms import (
    Call,
    Literal,
    Ref,
    SizeOf,
    Swizzle,
    Term,
    Var,
    named_in,
    unswizzled,
    walk,
)

# Sends variables, by name, and instructions to their counterparts in the other operand.
_Mirror = dict[Hashable, Hashable]


def live_swaps(form: Form, may_decline: bool) -> list[Call]:
    """The pattern's commutative instructions, parents first, but for swaps that cannot matter.

    A swap cannot matter if it only renames variables, and the guard treats them alike. Where the
    backend may decline a replacement, the replacement must treat them alike too.
    """
    calls = [t for t in walk(form.pattern) if isinstance(t, Call) and t.op.commutative]
    live: set[Call] = set()
    for call in reversed(calls):
        if not _is_symmetric(call, form, live, may_decline):
            live.add(call)
    return [call for call in calls if call in live]


def _is_symmetric(call: Call, form: Form, live: set[Call], may_decline: bool) -> bool:
    mirror: _Mirror = {}
    if not _align(call.args[0], call.args[1], mirror):
        return False
    if any(inner in mirror for inner in named_in(form.pattern)):
        return False  # The rest of the pattern tells the two operands apart.
    renamed = {name for name, other in mirror.items() if isinstance(name, str) and name != other}
    if renamed:
        # With swaps left below, skipping this one would change which match comes first.
        if any(isinstance(inner, Call) and inner in live for inner in mirror):
            return False
        inside, everywhere = _uses(call.args[0]) + _uses(call.args[1]), _uses(form.pattern)
        if any(inside[name] != everywhere[name] for name in renamed):
            return False
    if _guard_key(form.guard, mirror) != _guard_key(form.guard, {}):
        return False
    return not may_decline or term_key(form.replacement, mirror) == term_key(form.replacement, {})


def _uses(term: Term) -> Counter[str]:
    return Counter(t.name for t in walk(term) if isinstance(t, Var))


def _align(a: Term, b: Term, mirror: _Mirror) -> bool:
    """Whether two terms differ only by names, which it enters in `mirror`."""
    if (a.size, a.lanes) != (b.size, b.lanes):
        return False
    if isinstance(a, Var) and isinstance(b, Var):
        return (
            a.const == b.const
            and mirror.setdefault(a.name, b.name) == b.name
            and mirror.setdefault(b.name, a.name) == a.name
        )
    if isinstance(a, Call) and isinstance(b, Call):
        mirror[a], mirror[b] = b, a
        return a.op is b.op and all(_align(*p, mirror) for p in zip(a.args, b.args, strict=True))
    if isinstance(a, Swizzle) and isinstance(b, Swizzle):
        return a.indices == b.indices and _align(a.value, b.value, mirror)
    return isinstance(a, Literal) and isinstance(b, Literal) and repr(a.value) == repr(b.value)


def term_key(term: Term, mirror: _Mirror) -> Hashable:
    """Equal for terms that differ only in the order of commutative operands."""
    detail: Hashable
    match term:
        case Var():
            detail = mirror.get(term.name, term.name)
        case Ref():
            detail = mirror.get(term.call, term.call)
        case Literal():
            detail = (repr(term.value),)
        case SizeOf():
            detail = term.of
        case Swizzle():
            detail = term.indices, term_key(term.value, mirror)
        case Call():
            args = [term_key(arg, mirror) for arg in term.args]
            operands = (frozenset(args[:2]), *args[2:]) if term.op.commutative else tuple(args)
            detail = term.op, term.flags, operands
    return detail, term.size, term.lanes


def _guard_key(guard: Guard, mirror: _Mirror) -> Hashable:
    if isinstance(guard, AllOf | AnyOf):
        return type(guard).__name__, frozenset(_guard_key(part, mirror) for part in guard.parts)
    key: list[Hashable] = [type(guard).__name__]
    for field in fields(guard):
        value = getattr(guard, field.name)
        if field.name == "call":
            key.append(mirror.get(value, value))
        elif field.name in ("term", "var"):
            key.append(term_key(value, mirror))
        elif field.name == "args":
            key.extend(term_key(arg, mirror) for arg in value)
        else:
            key.append(value)
    return tuple(key)


def is_constant(term: Term) -> bool:
    term = unswizzled(term)
    return isinstance(term, Literal) or (isinstance(term, Var) and term.const)


def kinds_differ(a: Term, b: Term) -> bool:
    """A glance at a value's opcode tells which of two terms it could match."""
    a, b = unswizzled(a), unswizzled(b)
    if isinstance(a, Call):
        return a.op is not b.op if isinstance(b, Call) else is_constant(b)
    return isinstance(b, Call) and is_constant(a)


def unsettled(pattern: Call) -> Iterator[Call]:
    """The commutative instructions where both orders can give a match, and a different one."""
    bound: set[str] = set()
    for term in walk(pattern):
        if isinstance(term, Var):
            bound.add(term.name)
        elif isinstance(term, Call) and term.op.commutative:
            a, b = term.args[:2]
            repeats = any(
                isinstance(arg, Ref) or (isinstance(arg, Var) and arg.name in bound)
                for arg in (a, b)
            )
            if not repeats and not _exclusive(a, b):
                yield term


def _exclusive(a: Term, b: Term) -> bool:
    """No value matches both terms."""
    if kinds_differ(a, b):
        return True
    if isinstance(a, Literal) and isinstance(b, Literal):
        return a.value != b.value
    if not (isinstance(a, Call) and isinstance(b, Call)):
        return False
    orders = [b.args, (b.args[1], b.args[0], *b.args[2:])] if a.op.commutative else [b.args]
    return all(any(map(_exclusive, a.args, args)) for args in orders)
