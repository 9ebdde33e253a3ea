"""A small change to a rule, and the rule with some of them made."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from rewrite.errors import Span
from rewrite.lang import syntax as s
from rewrite.lang.parser import parse_term
from rewrite.lang.printer import expr_text


class Edit(NamedTuple):
    """A change to one side of the rule.

    - `name`: call the matched instruction at `place` by `word`.
    - `require`: ask for the flag `word` on the matched instruction at `place`.
    - `drop`: take the flag `word` off the new instruction at `place`.
    - `wrap`: pass the replacement's variable `place`, or else all of it, to the opcode `word`.
    """

    kind: Literal["name", "require", "drop", "wrap"]
    word: str
    place: Span | str = ""


class Change(NamedTuple):
    topic: str  # A repair has at most one change on each topic.
    cost: int  # what it takes away from the rule
    condition: str = ""  # to add to the guard
    edit: Edit | None = None
    kept: tuple[str, ...] = ()  # the values that a limit on an enumerated variable leaves

    @property
    def is_on_constants(self) -> bool:
        return self.topic.startswith("#")

    @property
    def lessens_poison(self) -> bool:
        return bool(self.edit and self.edit.kind in ("drop", "wrap") and self.edit.place)


def apply_changes(decl: s.RuleDecl, changes: Iterable[Change]) -> tuple[s.RuleDecl, str]:
    """The changed rule, and the change in words."""
    changes = list(changes)
    edits = list(dict.fromkeys(change.edit for change in changes if change.edit))
    steps = [_in_words(edit, decl) for edit in edits if edit.kind != "wrap"]
    for word in dict.fromkeys(edit.word for edit in edits if edit.kind == "wrap"):
        names = sorted(f"`{edit.place}`" for edit in edits if edit.word == word and edit.place)
        whose = f"{', '.join(names)} in the replacement with" if names else "the replacement in"
        steps.append(f"wrap {whose} `{word}(...)`")
    for edit in edits:
        if edit.kind in ("name", "require"):
            decl = decl._replace(pattern=_edited(decl.pattern, edit))
        elif edit.place:
            decl = decl._replace(replacement=_edited(decl.replacement, edit))
        else:
            decl = decl._replace(replacement=_wrapped(decl.replacement, edit.word))
    if added := " and ".join(change.condition for change in changes if change.condition):
        old, guard = decl.guard, parse_term(added)
        if old is not None:
            guard = s.Operator("and", (*_conjuncts(old), *_conjuncts(guard)), old.span)
        decl = decl._replace(guard=guard)
        if isinstance(old, s.Operator) and old.symbol == "or":
            steps.append(f"make the guard `{expr_text(guard)}`")
        else:
            steps.append(f"add `and {added}`" if old else f"add `if {expr_text(guard)}`")
    return decl, " and ".join(steps)


def _in_words(edit: Edit, decl: s.RuleDecl) -> str:
    kind, word, place = edit
    side = decl.replacement if kind == "drop" else decl.pattern
    node = written_at(side, place)[0]
    call = node.value if isinstance(node, s.Member) else node
    assert isinstance(call, s.Apply)
    if kind == "name":
        result = f".{node.name}" if isinstance(node, s.Member) else ""
        return f"put `as {word}` after `{call.name}(...){result}`"
    namesakes = [n for n in s.nodes(side) if isinstance(n, s.Apply) and n.name == call.name]
    which = expr_text(call) if namesakes[1:] else f"{call.name}(...)"
    if kind == "require":
        return f"require `{word}` of the matched `{which}`"
    return f"drop `{word}` from the new `{which}`"


def written_at(side: s.Expr, place: Span | str) -> list[s.Apply | s.Member]:
    """The instructions with this span. One with several results is written `addc(a, b).sum`."""
    return [n for n in s.nodes(side) if isinstance(n, s.Apply | s.Member) and n.span == place]


def _conjuncts(guard: s.Expr) -> tuple[s.Expr, ...]:
    return guard.args if isinstance(guard, s.Operator) and guard.symbol == "and" else (guard,)


def _wrapped(expr: s.Expr, opcode: str) -> s.Expr:
    return s.Apply(opcode, (expr,), expr.span)


def _edited(expr: s.Expr, edit: Edit) -> s.Expr:
    kind, word, place = edit
    if isinstance(expr, s.Name) and expr.text == place:
        return _wrapped(expr, word)
    if isinstance(expr, s.Apply | s.Member) and expr.span == place:
        if kind == "name":
            return s.Named(expr, word, expr.span)
        if isinstance(expr, s.Member):
            return expr._replace(value=_edited(expr.value, edit._replace(place=expr.value.span)))
        kept = tuple(each for each in expr.attributes if each.name != word)
        added = (s.Attribute(word, "", expr.span),) * (kind == "require")
        return expr._replace(attributes=kept + added)
    if isinstance(expr, s.Member | s.Named):
        return expr._replace(value=_edited(expr.value, edit))
    if isinstance(expr, s.Apply | s.Operator):
        return expr._replace(args=tuple(_edited(arg, edit) for arg in expr.args))
    return expr
