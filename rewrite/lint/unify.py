"""Makes a program special enough for a pattern to match it.

The program has unknowns of two kinds. A plain one can become any term. One whose name starts with
`#` is a constant of which only conditions are known, and so is an instruction over such constants.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rewrite.lang.literals import encode, fits
from rewrite.lang.terms import Call, Literal, Ref, Swizzle, Term, Var
from rewrite.lint.program import Definition, Value, definitions, whole

SOME_CONSTANT = "#"


@dataclass(frozen=True)
class Unifier:
    variables: dict[str, Value] = field(default_factory=dict)  # what the pattern's ones match
    unknowns: dict[Definition, Term] = field(default_factory=dict)  # what these have to become
    equal: tuple[tuple[Value, Term], ...] = ()  # constants, and what they have to equal
    sizes: frozenset[tuple[int, int]] = frozenset()  # size classes, and their bits


def is_constant(value: Value) -> bool:
    return all(not each.name or each.name[0] == SOME_CONSTANT for each in definitions(value))


def unifiers(pattern: Call, value: Value) -> Iterator[Unifier]:
    """One for each order of the commutative operands that fits."""
    return _extend(Unifier(), ((pattern, value),))


def _clashes(term: Term, value: Value) -> bool:
    definition = value.definition
    if isinstance(term, Literal) and definition.constant and fits(term.value, definition.bits):
        return definition.constant[value.lanes[0]] != encode(term.value, definition.bits)
    return isinstance(term, Call) and term.op is not definition.op


def _extend(found: Unifier, pairs: tuple[tuple[Term, Value], ...]) -> Iterator[Unifier]:
    if not pairs:
        yield found
        return
    (term, value), rest = pairs[0], pairs[1:]
    definition = value.definition
    term = term.call if isinstance(term, Ref) else term
    is_free = bool(definition.name) and definition.name[0] != SOME_CONSTANT
    if not is_free and _clashes(term, value):
        return
    found = replace(found, sizes=found.sizes | {(term.size, definition.bits)})
    if isinstance(term, Var) and term.name not in found.variables and not (term.const and is_free):
        if not term.const or is_constant(value):
            yield from _extend(
                replace(found, variables={**found.variables, term.name: value}), rest
            )
    elif isinstance(term, Var) and found.variables.get(term.name) == value:
        yield from _extend(found, rest)
    elif is_free:
        if definition.width == 1 and found.unknowns.get(definition, term) is term:
            yield from _extend(replace(found, unknowns={**found.unknowns, definition: term}), rest)
    elif isinstance(term, Swizzle):
        yield from _extend(found, ((term.value, whole(definition)), *rest))
    elif isinstance(term, Call):
        operands = definition.operands
        orders = [operands, (*operands[1::-1], *operands[2:])][: 1 + term.op.commutative]
        for order in () if is_constant(value) else dict.fromkeys(orders):
            below = tuple(zip(term.args, order, strict=True))
            if not any(isinstance(t, Literal) and _clashes(t, v) for t, v in below):
                yield from _extend(found, (*below, *rest))
    elif is_constant(value) and (
        isinstance(term, Literal)
        or (isinstance(term, Var) and is_constant(found.variables[term.name]))
    ):
        yield from _extend(replace(found, equal=(*found.equal, (value, term))), rest)
