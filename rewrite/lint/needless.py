"""Conditions and licences without which a rule is still proved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from rewrite.check.jobs import Resources
from rewrite.errors import InputError, Span
from rewrite.lang import syntax as s
from rewrite.lang.elaborate import revise
from rewrite.lang.guards import LICENCES, RELAXATIONS
from rewrite.lang.layers import Modifier
from rewrite.lang.printer import expr_text
from rewrite.lang.rules import Rule, Scope
from rewrite.lang.terms import Literal, Op, instructions
from rewrite.lint.findings import Finding
from rewrite.lint.loops import Loops
from rewrite.lint.modes import fails_in_some_mode, runs_in_every_mode
from rewrite.lint.overflow import overflows
from rewrite.lint.trials import proved
from rewrite.prove.verdict import Settings


class _Condition(NamedTuple):
    """A conjunct of the guard, or a flag in brackets in the pattern."""

    text: str
    parts: tuple[s.Expr | s.Attribute, ...]


class _Names(NamedTuple):
    """What the words of a guard mean on its layer."""

    find: Callable[[str], Op | None]
    modifiers: Collection[str]
    flags: Collection[str]


_Line = tuple[Rule, ...]  # the rules of one source line
_Try = tuple[_Line, tuple[int, ...]]  # with which of their conditions to drop


def needless(
    rules: Sequence[Rule],
    scopes: Mapping[str, Scope],
    settings: Settings,
    resources: Resources,
    loops: Loops,
) -> Iterator[Finding]:
    """A condition in a `for` loop is reported only if none of the loop's rules needs it."""
    # A bound takes too long to prove again for each condition.
    tried = (rule for rule in rules if rule.forms and not rule.decl.accuracy)
    conditions = {rule: list(_conditions(rule, scopes[rule.span.file])) for rule in tried}
    lines: dict[tuple[Span, int], list[Rule]] = defaultdict(list)
    for rule, listed in conditions.items():
        lines[rule.span, len(listed)].append(rule)

    @cache
    def weaker(rule: Rule, dropped: tuple[int, ...]) -> Rule | None:
        return _without(rule, [conditions[rule][i] for i in dropped], scopes[rule.span.file])

    def holding(tries: Sequence[_Try]) -> list[_Try]:
        # Most tries fail, and one rule of the line is enough to show it.
        for part in (slice(1), slice(1, None)):
            made = [[weaker(rule, dropped) for rule in line[part]] for line, dropped in tries]
            sound = proved([rule for each in made for rule in each if rule], settings, resources)
            tries = [it for it, each in zip(tries, made, strict=True) if sound.issuperset(each)]
        return [
            (line, dropped)
            for line, dropped in tries
            if not _is_worse(weaker(line[0], dropped) or line[0], line[0])
        ]

    spare: dict[_Line, tuple[int, ...]] = {}
    left = {tuple(line): count for (_, count), line in lines.items()}
    for index in range(max(left.values(), default=0)):
        tries = [(line, (*spare.get(line, ()), index)) for line, n in left.items() if index < n]
        spare.update(holding(tries))
        # Two conditions may each make the other needless. Then only the first is reported.
        singly = [(line, (index,)) for line, dropped in tries if spare.get(line) == dropped[:-1]]
        for line, _ in holding(singly):
            spare[line] = spare[line][:1]
            del left[line]

    # A condition that keeps the pass from looping is needed, though not by the proof.
    changed = {rule: weaker(rule, dropped) for line, dropped in spare.items() for rule in line}
    looping = loops.with_weaker({old: new for old, new in changed.items() if new})
    for line, dropped in spare.items():
        if looping.isdisjoint(line):
            rule = line[0]
            texts = " and ".join(dict.fromkeys(conditions[rule][i].text for i in dropped))
            yield Finding("needless", f"`{rule.label}` is proved without {texts}", rule.span, line)


def _is_worse(weaker: Rule, rule: Rule) -> bool:
    """It newly overflows, or newly fails in a mode that it runs in without a proof."""
    if runs_in_every_mode(rule) and fails_in_some_mode(weaker) and not fails_in_some_mode(rule):
        return True
    return any(overflows([weaker])) and not any(overflows([rule]))


def _conditions(rule: Rule, scope: Scope) -> Iterator[_Condition]:
    decl, layer = rule.decl, scope.layer(rule.layers[-1])
    modifiers = scope.declared(Modifier, layer)
    promises = {"nsz", "nnan", "ninf", "nuw", "nsw"}
    promises.update(name for c in instructions(rule.forms[-1].pattern) for name in c.op.flags)
    names = _Names(
        partial(scope.find, layer=layer, in_rule=False), modifiers, {*promises, *LICENCES}
    )
    parts = _conjuncts(decl.guard)
    optional = any(_is_option(node) for part in parts for node in s.nodes(part))
    for part in parts:
        nodes = list(s.nodes(part))
        called = [names.find(node.name) for node in nodes if isinstance(node, s.Apply)]
        # Beside an option, a test of a size or a constant says what the backend can encode.
        encoding = optional and any(op is None or op.kind in ("op", "pred") for op in called)
        asks = any(isinstance(node, s.Name) for node in nodes)
        if asks and not encoding and _is_for_the_proof(part, names):
            yield _Condition(f"`{expr_text(part)}`", (part,))
    calls = [node for node in s.nodes(decl.pattern) if isinstance(node, s.Apply)]
    flags = [(call, flag) for call in calls for flag in call.attributes]
    for call, flag in flags:
        if flag.name in promises and flag.name not in RELAXATIONS:
            yield _Condition(f"`[{flag.name}]` on `{call.name}`", (flag,))
    # These two also hold for the instructions below, so one often stands in for another.
    for name in RELAXATIONS:
        if written := tuple(flag for _, flag in flags if flag.name == name):
            yield _Condition(f"`[{name}]`", written)


def _conjuncts(guard: s.Expr | None) -> list[s.Expr]:
    if isinstance(guard, s.Operator) and guard.symbol == "and":
        return [inner for part in guard.args for inner in _conjuncts(part)]
    return [guard] if guard else []


def _is_option(node: object) -> bool:
    return isinstance(node, s.Member) and getattr(node.value, "text", "") == "option"


def _is_for_the_proof(expr: s.Expr, names: _Names, negated: bool = False) -> bool:
    """False for a condition on when the rule is profitable, from which no proof could gain."""
    match expr:
        case s.Operator("not", (inner,)):
            return _is_for_the_proof(inner, names, not negated)
        case s.Operator(_, parts):
            return all(_is_for_the_proof(part, names, negated) for part in parts)
        case s.Member() if _is_option(expr):
            return False
        case s.Member(_, name) if name in names.modifiers:
            return negated
        case s.Member(_, name) | s.Name(name):
            return name != "gfx" and not (negated and name in names.flags)
        case s.Apply(name) if (op := names.find(name)) and op.kind in ("fact", "use"):
            return not negated and not _is_hint(op)
        case s.Apply(name):
            return name not in ("used_once", "is_const")
    return True


def _is_hint(op: Op) -> bool:
    return op.body is None or isinstance(op.body.term, Literal)


def _without(rule: Rule, dropped: list[_Condition], scope: Scope) -> Rule | None:
    def kept(part: s.Expr | s.Attribute) -> bool:
        return not any(part is other for condition in dropped for other in condition.parts)

    def stripped(expr: s.Expr) -> s.Expr:
        if isinstance(expr, s.Member | s.Named):
            return expr._replace(value=stripped(expr.value))
        if isinstance(expr, s.Apply):
            expr = expr._replace(attributes=tuple(filter(kept, expr.attributes)))
        if isinstance(expr, s.Apply | s.Operator):
            return expr._replace(args=tuple(map(stripped, expr.args)))
        return expr

    parts = tuple(filter(kept, _conjuncts(rule.decl.guard)))
    guard = s.Operator("and", parts, rule.span) if len(parts) > 1 else next(iter(parts), None)
    try:
        return revise(
            rule, rule.decl._replace(pattern=stripped(rule.decl.pattern), guard=guard), scope
        )
    except InputError:
        return None
