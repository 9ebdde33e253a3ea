"""Sees to it that an opcode's name has one meaning in a matcher, whichever files declare it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rewrite.core.table import find
from rewrite.errors import Diagnostic, InputError
from rewrite.lang.rules import Form, Rule, Scope
from rewrite.lang.terms import Call, Op, walk
from rewrite.match.folding import is_folded, is_instruction
from rewrite.spec.equivalence import are_interchangeable


def opcodes_of(form: Form) -> Iterator[Op]:
    terms = (*walk(form.pattern), *walk(form.replacement))
    return (term.op for term in terms if isinstance(term, Call) and is_instruction(term.op, form))


def _declared(scopes: Iterable[Scope]) -> Iterator[Op]:
    return (op for scope in scopes for op in scope.ops.values())


def _rivals(ops: Iterable[Op]) -> list[tuple[Op, Op]]:
    """Each instruction that takes a built-in opcode's name for another meaning, and that opcode."""
    return [
        (op, builtin)
        for op in dict.fromkeys(ops)
        if op.is_instruction and op.ir.is_builtin and not op.is_builtin
        if (builtin := find(op.name)) and not are_interchangeable(builtin, op)
    ]


def without_hidden(rules: Sequence[Rule], scopes: Iterable[Scope]) -> list[Rule]:
    """Less what gives way to a declaration, even if no rule that runs mentions that."""
    shown = not_hidden([form for rule in rules for form in rule.forms], _declared(scopes))
    kept = []
    for rule in rules:
        forms = tuple(form for form in rule.forms if id(form) in shown)
        if len(forms) == len(rule.forms):
            kept.append(rule)
        elif forms:
            layers = tuple(dict.fromkeys(form.layer for form in forms))
            kept.append(replace(rule, forms=forms, layers=layers))
    return kept


def check_declarations(rules: Sequence[Rule], scopes: Iterable[Scope]) -> None:
    """Raises `InputError` if a rule matches or builds a built-in opcode whose name a file took.

    The declaration says what the backend has, even if no rule that runs mentions it.
    """
    rivals = {own.name: own for own, _ in _rivals(_declared(scopes))}
    used = dict.fromkeys(
        term.op.instruction
        for rule in (rules if rivals else ())
        for form in rule.forms
        if form.ir.is_builtin
        for term in (*walk(form.pattern), *walk(form.replacement))
        if isinstance(term, Call) and term.op.is_builtin and term.op.instruction in rivals
        if not is_folded(term, form)
    )
    if used:
        raise InputError(*(_two_meanings(rivals[name], "built in") for name in used))


def _two_meanings(own: Op, where: str) -> Diagnostic:
    message = f"these rules use two meanings of `{own.name}`; the other is {where}"
    return Diagnostic(message, own.span, "rename one, or import one declaration everywhere")


def not_hidden(forms: Sequence[Form], ops: Iterable[Op]) -> dict[int, Form]:
    """A weak opcode gives way to another file's own of its name, and so do the rules that use it.

    That file may be older than the opcode, and must go on working beside the library.
    """
    hidden = {builtin.name for _, builtin in _rivals(ops) if builtin.is_weak}

    def is_hidden(op: Op) -> bool:
        return op.is_builtin and op.instruction in hidden  # Its carry or SCC goes with it.

    return {id(f): f for f in forms if not (hidden and any(map(is_hidden, opcodes_of(f))))}


def conflicts(forms: Iterable[Form]) -> Iterator[Diagnostic]:
    """A backend knows an opcode by its name alone, and two files may each declare that name.

    At least one of two meanings is not the backend's, so its proofs would say nothing.
    """
    forms = list(forms)
    for layer in dict.fromkeys(form.ir for form in forms):
        if layer._replace(span=forms[0].ir.span, sizes=forms[0].ir.sizes) != forms[0].ir:
            message = f"the layer `{layer.name}` has other attributes at {forms[0].ir.span}"
            yield Diagnostic(message, layer.span, "declare it once, in a file that both import")
    first: dict[str, Op] = {}
    for op in dict.fromkeys(op for form in forms for op in opcodes_of(form)):
        other = first.setdefault(op.name, op)
        if not are_interchangeable(op, other):
            own, rival = (other, op) if op.is_builtin else (op, other)
            where = "built in" if rival.is_builtin else f"at {rival.span}"
            yield _two_meanings(own, where)
