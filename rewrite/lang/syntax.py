"""A rule file as it was written: no names resolved and no loops expanded.

The parser and the Mesa importer both build these. `printer` turns them back into text.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rewrite.errors import Span


class Attribute(NamedTuple):
    """One item in square brackets: `nsz`, `omod=2.0`."""

    name: str
    value: str
    span: Span


class Name(NamedTuple):
    """A variable or a bare word. `?` is any value, and `...` all of an opcode's operands."""

    text: str
    span: Span
    const: bool = False
    bits: int | str = 0  # 0 if not written; a str is a loop variable


class Number(NamedTuple):
    """A literal as spelled: `-1`, `0xff`, `1e-3`, `-inf`, `nan`, `true`."""

    text: str
    span: Span
    bits: int | str = 0


class Apply(NamedTuple):
    """`name@bits[attributes](args)`."""

    name: str
    args: tuple[Expr, ...]
    span: Span
    bits: int | str = 0
    attributes: tuple[Attribute, ...] = ()


class Member(NamedTuple):
    """`a.zyx`, `m.clamp` or `option.name`."""

    value: Expr
    name: str
    span: Span


class Named(NamedTuple):
    """`value as name`."""

    value: Expr
    name: str
    span: Span


class Operator(NamedTuple):
    """Prefix or infix. With one operand, `|` is `|x|`. `,` joins the results of a definition."""

    symbol: str
    args: tuple[Expr, ...]
    span: Span


Expr = Name | Number | Apply | Member | Named | Operator


class Bound(NamedTuple):
    """`2.5 ulp`."""

    size: Expr
    unit: str
    span: Span


class Accuracy(NamedTuple):
    """`within bound or bound where domain`."""

    bounds: tuple[Bound, ...]
    domain: Expr | None
    span: Span


class RuleDecl(NamedTuple):
    name: str  # empty if the rule has none
    pattern: Expr
    replacement: Expr
    guard: Expr | None
    approximate: bool  # `~>`
    span: Span
    accuracy: Accuracy | None = None


class LimitDecl(NamedTuple):
    """`limit opcode(a) = formula within bound`, with either part or both."""

    pattern: Expr
    formula: Expr | None
    accuracy: Accuracy | None
    span: Span


class Param(NamedTuple):
    name: str
    const: bool
    type: str  # `float`, `uint32`, `float32x3`, `floatx3`; empty if it is to be inferred
    span: Span


class Clause(NamedTuple):
    """After an opcode's body: `poison if`, `trap if`, `invalid if`, `where` or `flag`."""

    kind: str  # the first word
    name: str  # a flag's
    condition: Expr | None  # for a flag, what it promises
    span: Span


class Definition(NamedTuple):
    """`op`, `pred`, `fact` or `use`: `kind name(params): result [attributes] = body`."""

    kind: str
    name: str
    params: tuple[Param, ...]
    result: str
    attributes: tuple[Attribute, ...]
    body: Expr | None
    span: Span
    doc: str = ""  # the comment lines directly above
    results: tuple[Param, ...] = ()  # in place of `result`, if it has several
    clauses: tuple[Clause, ...] = ()


class LayerDecl(NamedTuple):
    """`layer name sizes 1, 8..64 [attributes]`."""

    name: str
    sizes: tuple[str, ...]
    attributes: tuple[Attribute, ...]
    span: Span


class Choice(NamedTuple):
    """`enum name = values`, or `modifier name` with or without values."""

    kind: str
    name: str
    values: tuple[str, ...]
    span: Span


class Alias(NamedTuple):
    """`alias old = new`."""

    name: str
    target: str
    span: Span


class OptionDecl(NamedTuple):
    """`option name`, or `option name = "C condition"`."""

    name: str
    condition: str
    span: Span


class Import(NamedTuple):
    path: str
    span: Span


class Setting(NamedTuple):
    """`layer`, `pass` or `modes`, for the rules below."""

    kind: str
    values: tuple[str, ...]
    span: Span


class Loop(NamedTuple):
    """`for names in rows { body }`. The single row `ops(omod, float32)` lists opcodes."""

    names: tuple[str, ...]
    rows: tuple[tuple[Expr, ...], ...]
    body: tuple[Statement, ...]
    span: Span


Declaration = Definition | Alias | OptionDecl
Statement = RuleDecl | LimitDecl | Declaration | LayerDecl | Choice | Import | Setting | Loop


def children(node: Statement | Expr) -> tuple[Statement | Expr, ...]:
    if isinstance(node, Apply | Operator):
        return node.args
    if isinstance(node, Member | Named):
        return (node.value,)
    if isinstance(node, RuleDecl):
        parts = node.pattern, node.replacement, *_terms_of(node.accuracy), node.guard
        return tuple(filter(None, parts))
    if isinstance(node, LimitDecl):
        return tuple(filter(None, (node.pattern, node.formula, *_terms_of(node.accuracy))))
    if isinstance(node, Definition):
        return tuple(filter(None, (node.body, *(clause.condition for clause in node.clauses))))
    if isinstance(node, Loop):
        return (*(item for row in node.rows for item in row), *node.body)
    return ()


def _terms_of(accuracy: Accuracy | None) -> tuple[Expr | None, ...]:
    return (*(bound.size for bound in accuracy.bounds), accuracy.domain) if accuracy else ()


def nodes(node: Statement | Expr) -> list[Statement | Expr]:
    """The node and all below it, in the order that they are written."""
    return [node, *(below for child in children(node) for below in nodes(child))]


def declared_name(declaration: Declaration) -> str:
    """Options have names of their own, so they are known as `option.NAME`."""
    return f"{'option.' * isinstance(declaration, OptionDecl)}{declaration.name}"


def mentions(statement: Statement) -> Iterator[str]:
    """The opcodes, declarations and options that it uses, spelled as `declared_name` does."""
    if isinstance(statement, Alias):
        yield statement.target
    for node in nodes(statement):
        if isinstance(node, Apply):
            yield node.name
        elif isinstance(node, Member) and getattr(node.value, "text", "") == "option":
            yield f"option.{node.name}"
