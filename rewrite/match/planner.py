"""Makes the plan for each pass."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import PurePath

from rewrite.core.table import find
from rewrite.errors import Diagnostic, InputError
from rewrite.lang.rules import Form, Rule, Scope
from rewrite.lang.terms import Call, Op, walk
from rewrite.match.entries import make_entries
from rewrite.match.folding import is_folded, is_instruction
from rewrite.match.formulas import Formulas
from rewrite.match.layout import MAX_INSTRUCTIONS, Layout
from rewrite.match.plan import Entry, Plan, Switch
from rewrite.match.tree import make_tree
from rewrite.spec.equivalence import are_interchangeable


def make_plans(
    rules: Sequence[Rule], layer: str, may_decline: bool = True, drop_in: bool = False
) -> list[Plan]:
    """A plan for each pass that has rules on the layer, in the order in which they first appear.

    A target whose backend accepts every replacement gets fewer swaps with `may_decline` false.
    With `drop_in`, the rules that were read from an IR's own tables are `Entry.is_drop_in`.
    """
    formulas = Formulas()
    passes: dict[str, list[Entry]] = defaultdict(list)
    given = [form for rule in rules for form in rule.forms if form.layer == layer]
    forms = _not_hidden(given, (op for form in given for op in _instructions(form)))
    problems = dict.fromkeys(_conflicts(forms.values()))
    for rule, label in labels(rules).items():
        for form in rule.forms:
            if id(form) not in forms or not form.fires:
                continue
            entries = passes[rule.pass_name]
            try:
                numbers = count(len(entries))
                is_drop_in = drop_in and rule.from_table
                layout = Layout(form, may_decline)
                entries += make_entries(rule, layout, label, numbers, formulas, is_drop_in)
            except InputError as refusal:
                for problem in refusal.diagnostics:
                    problems[replace(problem, span=rule.span, source_line=rule.source_line)] = None
    if problems:
        raise InputError(*problems)
    return [plan_of(layer, name, entries) for name, entries in passes.items()]


def layers_of(rules: Iterable[Rule]) -> list[str]:
    return sorted({form.layer for rule in rules for form in rule.forms})


def plan_of(layer: str, pass_name: str, entries: Sequence[Entry]) -> Plan:
    return Plan(layer, pass_name, tuple(entries), _deep_tree)


def _deep_tree(entries: Sequence[Entry]) -> Switch:
    with deep_recursion():
        return make_tree(entries)


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Room to walk a tree, which nests a few levels for each instruction of a pattern."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + 40 * MAX_INSTRUCTIONS)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def labels(rules: Sequence[Rule]) -> dict[Rule, str]:
    """Each rule's label, with its file's name or a number added where two would be the same."""
    files: dict[str, set[str]] = defaultdict(set)
    for rule in rules:
        files[rule.label].add(rule.span.file)
    seen: Counter[str] = Counter()
    result = {}
    for rule in rules:
        label = rule.label
        if rule.name and len(files[label]) > 1:
            label = f"{PurePath(rule.span.file).name}:{label}"
        seen[label] += 1
        result[rule] = label if seen[label] == 1 else f"{label}#{seen[label]}"
    return result


def _instructions(form: Form) -> Iterator[Op]:
    terms = (*walk(form.pattern), *walk(form.replacement))
    return (term.op for term in terms if isinstance(term, Call) and is_instruction(term.op, form))


def without_hidden(rules: Sequence[Rule], scopes: Iterable[Scope]) -> list[Rule]:
    """Less what gives way to a declaration, even if no rule that runs mentions that."""
    declared = (op for scope in scopes for op in scope.ops.values())
    shown = _not_hidden([form for rule in rules for form in rule.forms], declared)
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
    rivals = {
        op.name: op
        for op in dict.fromkeys(op for scope in scopes for op in scope.ops.values())
        if op.is_instruction and op.ir.is_builtin and not op.is_builtin
        if (builtin := find(op.name)) and not are_interchangeable(builtin, op)
    }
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


def _not_hidden(forms: Sequence[Form], ops: Iterable[Op]) -> dict[int, Form]:
    """A weak opcode gives way to another file's own of its name, and so do the rules that use it.

    That file may be older than the opcode, and must go on working beside the library.
    """
    hidden = {
        weak.name
        for op in {*ops}
        if op.is_instruction and op.ir.is_builtin and not op.is_builtin
        if (weak := find(op.name)) and weak.is_weak and not are_interchangeable(weak, op)
    }

    def is_hidden(op: Op) -> bool:
        return op.is_builtin and op.instruction in hidden  # Its carry or SCC goes with it.

    return {id(f): f for f in forms if not (hidden and any(map(is_hidden, _instructions(f))))}


def _conflicts(forms: Iterable[Form]) -> Iterator[Diagnostic]:
    """A backend knows an opcode by its name alone, and two files may each declare that name.

    At least one of two meanings is not the backend's, so its proofs would say nothing.
    """
    forms = list(forms)
    for layer in dict.fromkeys(form.ir for form in forms):
        if layer._replace(span=forms[0].ir.span, sizes=forms[0].ir.sizes) != forms[0].ir:
            message = f"the layer `{layer.name}` has other attributes at {forms[0].ir.span}"
            yield Diagnostic(message, layer.span, "declare it once, in a file that both import")
    first: dict[str, Op] = {}
    for op in dict.fromkeys(op for form in forms for op in _instructions(form)):
        other = first.setdefault(op.name, op)
        if not are_interchangeable(op, other):
            own, rival = (other, op) if op.is_builtin else (op, other)
            where = "built in" if rival.is_builtin else f"at {rival.span}"
            yield _two_meanings(own, where)
