"""Which terms of a replacement the matcher computes, so that the host gets a constant.

A term is folded from the definitions that were proved, so only where hardware is sure to agree
with them. Where its value turns out to be undefined, poison or a trap, the instructions are built
after all. If the layer lacks one of them, the rule does not fire.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from rewrite.core.primitives import APPROXIMATE
from rewrite.errors import error
from rewrite.lang import guards
from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Op, Ref, Swizzle, Term, Var, walk

# These belong to the instruction around them, and the host encodes them with it.
_ENCODINGS = ("modifier", "destination", "address")


def choices(form: Form, is_optional: bool) -> tuple[list[Call], list[Call]]:
    """The outermost terms that can be folded, and those that must be, being no instructions."""
    known = _constants(form)

    def can_fold(call: Call) -> bool:
        return not _obstacle(call, known) and call.op.attributes.keys().isdisjoint(_ENCODINGS)

    needed = list(_outermost(form.replacement, lambda call: not is_instruction(call.op, form)))
    for call in needed:
        if why := _obstacle(call, known):
            message = f"`{call.op.name}` is no instruction of `{form.layer}`, and {why}"
            raise error(message, call.span, "only an exact term over constants can be folded")
    if not is_optional:
        return needed, needed
    return list(_outermost(form.replacement, lambda c: c in needed or can_fold(c))), needed


def is_folded(call: Call, form: Form) -> bool:
    """Whether it is a term of the replacement that the matcher can compute."""
    return call in walk(form.replacement) and not _obstacle(call, _constants(form))


def is_instruction(op: Op, form: Form) -> bool:
    """Whether a host can be asked to build it."""
    return op.is_instruction and (form.ir.is_builtin or op.layer == form.layer)


def _outermost(term: Term, is_wanted: Callable[[Call], bool]) -> Iterator[Call]:
    if isinstance(term, Swizzle):
        yield from _outermost(term.value, is_wanted)
    elif isinstance(term, Call) and is_wanted(term):
        yield term
    elif isinstance(term, Call):
        for arg in term.args:
            yield from _outermost(arg, is_wanted)


def _constants(form: Form) -> set[str]:
    """The variables without `#` that the guard requires to be constants."""
    terms: list[Term] = []
    # On a layer with poison, a proof rules it out only for the variables with `#`.
    for part in () if form.ir.has_poison else guards.conjuncts(form.guard):
        if isinstance(part, guards.IsConst) and not part.negated:
            terms.append(part.var)
        elif isinstance(part, guards.Holds):
            terms += walk(part.term)
    return {term.name for term in terms if isinstance(term, Var)}


def _obstacle(call: Call, constants: set[str]) -> str:
    for term in walk(call):
        is_variable = isinstance(term, Var) and not term.const and term.name not in constants
        if is_variable or isinstance(term, Ref):
            return "it reads a value that is no constant"
        if not isinstance(term, Call):
            continue
        if not _is_exact(term.op) or "freeze" in term.op.attributes:
            return f"`{term.op.name}` has no exact value"
        # A proof may count on two instructions that break one promise giving the same result.
        promises = term.flags & term.op.attributes.keys() - {m.name for m in term.op.modifiers}
        if promises or any(modifier.keep in term.flags for modifier in term.op.modifiers):
            return f"the value of `{term.op.name}` depends on its flags"
    return ""


@cache
def _is_exact(op: Op) -> bool:
    if op.body is None:
        is_computed = not op.attributes.keys().isdisjoint({"primitive", "reading"})
        return is_computed and op.name not in (*APPROXIMATE, "generation")
    roots = [op.body.term, *(clause.term for clause in op.clauses if clause.term)]
    return all(_is_exact(t.op) for root in roots for t in walk(root) if isinstance(t, Call))
