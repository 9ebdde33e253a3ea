"""Makes the plan for each pass."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import PurePath

from rewrite.errors import InputError
from rewrite.lang.rules import Rule
from rewrite.match.entries import make_entries
from rewrite.match.formulas import Formulas
from rewrite.match.layout import MAX_INSTRUCTIONS, Layout
from rewrite.match.meanings import conflicts, not_hidden, opcodes_of
from rewrite.match.plan import Entry, Plan, Switch
from rewrite.match.tree import make_tree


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
    forms = not_hidden(given, (op for form in given for op in opcodes_of(form)))
    problems = dict.fromkeys(conflicts(forms.values()))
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
