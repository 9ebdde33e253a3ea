"""Small changes to a rule, and which of them could answer a counterexample.

These are only guesses. The search proves a change before anyone sees it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from rewrite.errors import Span
from rewrite.lang import syntax as s
from rewrite.lang.parser import parse_term
from rewrite.lang.printer import expr_text
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Call, Var, instructions, walk
from rewrite.prove.verdict import Counterexample
from rewrite.repair.constants import constant_conditions

# What a change takes away from the rule. The search tries the cheapest totals first.
_MODIFIER = _CANONICALIZE = _SIZE = 2
_LICENCE = 4
_MODE = _CONSTANT = 5
_NO_WRAP = 7
_INEXACT = 11


class Change(NamedTuple):
    topic: str  # A repair has at most one change on each topic.
    cost: int
    condition: str = ""  # to add to the guard; if empty, canonicalize the replacement
    naming: tuple[Span, str] | None = None  # an instruction that the condition needs named

    @property
    def is_on_constants(self) -> bool:
        return self.topic.startswith("#")


def changes_against(
    example: Counterexample, rule: Rule, tried: Rule, made: Mapping[str, Change]
) -> Iterator[Change]:
    """Changes to `rule` that might rule out a counterexample to `tried`, which has some `made`."""
    calls = instructions(tried.forms[example.form].pattern)
    further = [*_modifiers(example, rule, calls)]
    if any(call.op.is_float for call in calls):
        further += _float_changes(example, calls[0])
    further += _no_wrap(rule, calls)
    if sum(change.is_on_constants for change in made.values()) < 2:
        further += [
            Change(f"#{topic}", _CONSTANT, condition)
            for topic, condition in constant_conditions(example, rule, calls)
        ]
    yield from _size_limits(example, rule, tried)
    yield from (change for change in further if change.topic not in made)


def _modifiers(example: Counterexample, rule: Rule, calls: list[Call]) -> Iterator[Change]:
    for index, setting in example.modifiers:
        if flag := _flag(rule, calls[index], setting.partition("=")[0], _MODIFIER):
            yield flag._replace(condition=f"not {flag.condition}")


def _no_wrap(rule: Rule, calls: list[Call]) -> Iterator[Change]:
    for call in calls:
        for name in ("nuw", "nsw"):
            if name in call.op.attributes and (flag := _flag(rule, call, name, _NO_WRAP)):
                yield flag


def _flag(rule: Rule, call: Call, flag: str, cost: int) -> Change | None:
    """`m.flag`, with a fresh name for the instruction if it has none."""
    nodes = s.nodes(rule.decl.pattern)
    written = {node.name for node in nodes if isinstance(node, s.Named)}
    if call.name in written:
        return Change(f"{call.name}.{flag}", cost, f"{call.name}.{flag}")
    places = [node.span for node in nodes if isinstance(node, s.Apply)]
    if places.count(call.span) != 1:  # Imported rules have one span for all their parts.
        return None
    index = places.index(call.span)
    taken = written | {node.text for node in nodes if isinstance(node, s.Name)}
    name = f"m{index}" if index else "root"
    while name in taken:
        name += "_"
    return Change(f"{name}.{flag}", cost, f"{name}.{flag}", (call.span, name))


def _float_changes(example: Counterexample, root: Call) -> Iterator[Change]:
    shown = (*example.inputs, *example.steps, example.pattern, example.replacement)
    values = " ".join(value.text for value in shown)
    if root.op.result.base == "float" and "ftz" in example.mode:
        yield Change("canonicalize", _CANONICALIZE)
    yield Change("nsz", _LICENCE, "nsz")
    for special in ("nan", "inf"):
        if special in values:
            yield Change(f"n{special}", _LICENCE, f"n{special}")
    yield Change("contract", _LICENCE, "contract")
    yield Change("ftz", _MODE, "not ftz" if "ftz" in example.mode else "ftz")
    if "rtz" in example.mode:
        yield Change("rtz", _MODE, "not rtz")
    yield Change("inexact", _INEXACT, "inexact")


def _size_limits(example: Counterexample, rule: Rule, tried: Rule) -> Iterator[Change]:
    """Give up one more size. The change replaces an earlier limit on the same variable."""
    conditions = set()
    for shown in example.inputs:
        every, left = _sizes(rule, shown.label), _sizes(tried, shown.label)
        digits = len(shown.hex.split(",")[0]) - len("0x")
        kept = [bits for bits in left if -(-bits // 4) != digits]
        twins = tuple(_size_classes(rule, shown.label))
        if not kept or kept == left or twins in conditions:
            continue
        conditions.add(twins)
        size = f"bits({shown.label})"
        if len(kept) == 1:
            condition = f"{size} == {kept[0]}"
        else:
            parts = [f"{size} >= {kept[0]}"] if kept[0] != every[0] else []
            parts += [f"{size} <= {kept[-1]}"] if kept[-1] != every[-1] else []
            parts += [f"{size} != {n}" for n in every if kept[0] < n < kept[-1] and n not in kept]
            condition = " and ".join(parts)
        yield Change(size, _SIZE * (len(every) - len(kept)), condition)


def _size_classes(rule: Rule, variable: str) -> Iterator[int]:
    for form in rule.forms:
        uses = (t for t in walk(form.pattern) if isinstance(t, Var) and t.name == variable)
        yield next((use.size for use in uses), -1)


def _sizes(rule: Rule, variable: str) -> list[int]:
    pairs = zip(rule.forms, _size_classes(rule, variable), strict=True)
    return sorted({sizing[size] for form, size in pairs if size >= 0 for sizing in form.sizings})


def apply_changes(decl: s.RuleDecl, changes: Iterable[Change]) -> tuple[s.RuleDecl, str]:
    """The changed rule, and the change in words."""
    changes = list(changes)
    steps = []
    for span, name in dict.fromkeys(change.naming for change in changes if change.naming):
        call = next(n for n in s.nodes(decl.pattern) if isinstance(n, s.Apply) and n.span == span)
        decl = decl._replace(pattern=_named(decl.pattern, call, name))
        steps.append(f"put `as {name}` after `{call.name}(...)`")
    if any(not change.condition for change in changes):
        wrapped = s.Apply("fcanonicalize", (decl.replacement,), decl.replacement.span)
        decl = decl._replace(replacement=wrapped)
        steps.append("wrap the replacement in `fcanonicalize(...)`")
    if added := " and ".join(change.condition for change in changes if change.condition):
        old, guard = decl.guard, parse_term(added)
        if old is not None:
            guard = s.Operator("and", (*_conjuncts(old), *_conjuncts(guard)), old.span)
        decl = decl._replace(guard=guard)
        if isinstance(old, s.Operator) and old.symbol == "or":
            steps.append(f"make the guard `{expr_text(guard)}`")
        else:
            steps.append(f"add `{'if' if old is None else 'and'} {added}`")
    return decl, " and ".join(steps)


def _conjuncts(guard: s.Expr) -> tuple[s.Expr, ...]:
    return guard.args if isinstance(guard, s.Operator) and guard.symbol == "and" else (guard,)


def _named(expr: s.Expr, call: s.Apply, name: str) -> s.Expr:
    if expr is call:
        return s.Named(expr, name, expr.span)
    if isinstance(expr, s.Member | s.Named):
        return expr._replace(value=_named(expr.value, call, name))
    if isinstance(expr, s.Apply | s.Operator):
        return expr._replace(args=tuple(_named(arg, call, name) for arg in expr.args))
    return expr
