"""Sees to it that an opcode's name has one meaning in a matcher, whichever files declare it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from rewrite.core.table import named
from rewrite.errors import Diagnostic, InputError
from rewrite.lang.rules import Form, Rule, Scope
from rewrite.lang.terms import Call, Op, Swizzle, Term, below
from rewrite.match.folding import is_folded, is_instruction
from rewrite.spec.equivalence import are_interchangeable


def opcodes_of(form: Form) -> Iterator[Op]:
    calls = below(form.pattern, form.replacement)
    return (call.op for call in calls if is_instruction(call.op, form))


def _declared(scopes: Iterable[Scope]) -> Iterator[Op]:
    return (op for scope in scopes for op in scope.ops.values())


def _by_name(ops: Iterable[Op]) -> dict[str, list[Op]]:
    """Rule files' instructions on the built-in layers. An alias or a helper claims no name."""
    found: dict[str, list[Op]] = {}
    for op in dict.fromkeys(ops):
        if op.is_instruction and op.ir.is_builtin and not op.is_builtin:
            found.setdefault(op.name, []).append(op)
    return found


def declared_instructions(scopes: Iterable[Scope]) -> dict[str, Op]:
    """What the files say that a name in a program means. Where they disagree, it is opaque."""
    return {
        name: last
        if all(are_interchangeable(last, other) for other in others)
        else replace(last, attributes={"opaque": ""}, make_body=lambda: None)
        for name, (*others, last) in _by_name(_declared(scopes)).items()
    }


def _rival(call: Call, form: Form, declared: Mapping[str, list[Op]]) -> Op | None:
    """A declaration that gives another meaning to a name of the call's instruction."""
    op = named(call.op.instruction) if call.op.is_builtin else call.op  # for its carry or SCC
    sizes = {sizing[call.size] for sizing in form.sizings} if "convert" in op.attributes else ()
    names = (op.name, *map(op.sized_name, sorted(sizes)))
    claims = (other for name in names for other in declared.get(name, ()))
    return next((other for other in claims if not _agrees(other, op)), None)


def _agrees(own: Op, op: Op) -> bool:
    """A file may restate a built-in opcode. A weak one gives way even so, for the file's rules."""
    if are_interchangeable(op, own):
        return True
    has_its_size = own.name in (op.name, op.sized_name(own.result.bits))
    if not op.is_builtin or op.is_weak or not has_its_size:
        return False
    from rewrite.prove.restatements import restates  # The solver is slow to load.

    return restates(own, op)


def _contested(form: Form, declared: Mapping[str, list[Op]]) -> dict[Call, Op]:
    """Its instructions that have a rival, each with that."""
    if not (declared and form.ir.is_builtin):
        return {}
    calls = (call for call in below(form.pattern, form.replacement) if call.op.is_instruction)
    return {call: rival for call in calls if (rival := _rival(call, form, declared))}


def is_usable(rule: Rule, ops: Iterable[Op]) -> bool:
    """Whether it could run beside these declarations, neither refused nor left out."""
    declared = _by_name(ops)
    return all(
        is_folded(call, form) and not _gives_way(call.op)
        for form in rule.forms
        for call in _contested(form, declared)
    )


def _gives_way(op: Op) -> bool:
    return op.is_builtin and named(op.instruction).is_weak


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
    """Raises `InputError` if a rule matches or builds an opcode whose name a file took.

    The declaration says what the backend has, even if no rule that runs mentions it.
    """
    declared = _by_name(_declared(scopes))
    problems = dict.fromkeys(
        _two_meanings(rival, call.op)
        for rule in rules
        for form in rule.forms
        for call, rival in _contested(form, declared).items()
        if not is_folded(call, form)
    )
    if problems:
        raise InputError(*problems)


def folding_contested(rules: Sequence[Rule], scopes: Iterable[Scope]) -> list[Rule]:
    """The rules for a matcher, after `check_declarations` and their proofs.

    A matcher may build a term over constants instead of folding it. Where a file took the opcode's
    name it must not, so the opcode becomes a helper.
    """
    declared = _by_name(_declared(scopes))

    @cache
    def helper(op: Op) -> Op:
        return replace(op, attributes={**op.attributes, "internal": ""})

    def in_form(form: Form) -> Form:
        contested = _contested(form, declared)

        @cache
        def copied(term: Term) -> Term:
            if isinstance(term, Swizzle):
                return replace(term, value=copied(term.value))
            if not isinstance(term, Call):
                return term
            op = helper(term.op) if term in contested else term.op
            return replace(term, op=op, args=tuple(map(copied, term.args)))

        return replace(form, replacement=copied(form.replacement)) if contested else form

    pairs = ((rule, tuple(map(in_form, rule.forms))) for rule in rules)
    return [rule if forms == rule.forms else replace(rule, forms=forms) for rule, forms in pairs]


def _two_meanings(own: Op, other: Op) -> Diagnostic:
    where = "built in" if other.is_builtin else f"at {other.span}"
    message = f"these rules use two meanings of `{own.name}`; the other is {where}"
    return Diagnostic(message, own.span, "rename one, or import one declaration everywhere")


def not_hidden(forms: Sequence[Form], ops: Iterable[Op]) -> dict[int, Form]:
    """A weak opcode gives way to another file's own of its name, and so do the rules that use it.

    That file may be older than the opcode, and must go on working beside the library.
    """
    declared = _by_name(ops)

    def is_hidden(form: Form) -> bool:
        return any(_gives_way(call.op) for call in _contested(form, declared))

    return {id(form): form for form in forms if not is_hidden(form)}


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
            yield _two_meanings(other, op) if op.is_builtin else _two_meanings(op, other)
