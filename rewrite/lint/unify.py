"""Makes a program special enough for a pattern to match it.

The program has unknowns of two kinds. A plain one can become any term. One whose name starts with
`#` is a constant of which only conditions are known, and so is an instruction over such constants.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rewrite.lang.literals import encode, fits
from rewrite.lang.terms import Call, Literal, Ref, Swizzle, Term, Var
from rewrite.lint.program import Definition, Value


class Unifier(NamedTuple):
    variables: dict[str, Value]  # what the pattern's ones match
    unknowns: dict[Definition, Term]  # what these have to become
    equal: tuple[tuple[Value, Term], ...]  # constants, and what they have to equal
    sizes: tuple[tuple[int, int], ...]  # size classes, and their bits


def unifiers(pattern: Call, value: Value) -> Iterator[Unifier]:
    """One for each order of the commutative operands that fits."""
    return _extend({}, {}, (), (), ((pattern, value),))


def _clashes(term: Term, value: Value) -> bool:
    definition = value.definition
    if isinstance(term, Literal) and definition.constant and fits(term.value, definition.bits):
        return definition.constant[value.lanes[0]] != encode(term.value, definition.bits)
    return isinstance(term, Call) and term.op is not definition.op


def _is_free(definition: Definition) -> bool:
    return bool(definition.name) and not definition.is_constant


def _extend(
    variables: dict[str, Value],
    unknowns: dict[Definition, Term],
    equal: tuple[tuple[Value, Term], ...],
    sizes: tuple[tuple[int, int], ...],
    pairs: tuple[tuple[Term, Value], ...],
) -> Iterator[Unifier]:
    while pairs:
        (term, value), pairs = pairs[0], pairs[1:]
        definition = value.definition
        term = term.call if isinstance(term, Ref) else term
        is_free = _is_free(definition)
        if not is_free and _clashes(term, value):
            return
        sizes += ((term.size, definition.bits),)
        if isinstance(term, Var) and term.name not in variables and not (term.const and is_free):
            if term.const and not definition.is_constant:
                return
            variables = {**variables, term.name: value}
        elif isinstance(term, Var) and variables.get(term.name) == value:
            continue
        elif is_free:
            if definition.width != 1 or unknowns.get(definition, term) is not term:
                return
            unknowns = {**unknowns, definition: term}
        elif isinstance(term, Swizzle):
            pairs = ((term.value, definition.whole), *pairs)
        elif isinstance(term, Call):
            operands = definition.operands
            orders = [operands, (*operands[1::-1], *operands[2:])][: 1 + term.op.commutative]
            for order in () if definition.is_constant else dict.fromkeys(orders):
                below = tuple(zip(term.args, order, strict=True))
                if not any(isinstance(t, Literal) and _clashes(t, v) for t, v in below):
                    yield from _extend(variables, unknowns, equal, sizes, below + pairs)
            return
        elif definition.is_constant and (
            isinstance(term, Literal)
            or (isinstance(term, Var) and variables[term.name].definition.is_constant)
        ):
            equal += ((value, term),)
        else:
            return
    yield Unifier(variables, unknowns, equal, sizes)
