"""Expanding `for` loops."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rewrite.errors import Span, did_you_mean, error
from rewrite.lang import limits
from rewrite.lang import syntax as s
from rewrite.lang.printer import expr_text
from rewrite.lang.rules import Scope
from rewrite.lang.terms import Op

Bindings = Mapping[str, s.Expr]
_PASTE = re.compile(r"\{(\w+)\}")


class Extent(NamedTuple):
    statements: int
    terms: int


def least_extent(statement: s.Statement) -> Extent:
    """How much it expands to at least, found without expanding it."""
    if not isinstance(statement, s.Loop):
        return Extent(1, len(s.nodes(statement)))
    body, rounds = [*map(least_extent, statement.body)], len(statement.rows)
    statements, terms = sum(each.statements for each in body), sum(each.terms for each in body)
    return Extent(rounds * max(1, statements), rounds * terms)


def iterations(loop: s.Loop, outer: Bindings, scope: Scope, layer: str) -> Iterator[Bindings]:
    if len(set(loop.names)) < len(loop.names):
        raise error("this loop names a variable twice", loop.span)
    rows = [tuple(_expr(item, outer) for item in row) for row in loop.rows]
    if sum(count_nodes(item) for row in rows for item in row) > limits.TERM_NODES:
        raise limits.too_large(loop.span)
    for row in rows:
        if len(row) != len(loop.names):
            message = f"the loop has {len(loop.names)} variable(s), but this row has {len(row)}"
            raise error(message, row[0].span)
    for row in rows:
        if len(row) == 1 and isinstance(row[0], s.Apply) and row[0].name == "ops":
            for op in _listed_ops(row[0], scope, layer):
                yield {**outer, loop.names[0]: s.Name(op.name, row[0].span)}
        else:
            yield {**outer, **dict(zip(loop.names, row, strict=True))}


def _listed_ops(query: s.Apply, scope: Scope, layer: str) -> list[Op]:
    def traits(op: Op) -> set[str]:
        return {*op.attributes, *op.flags, op.result.base, f"{op.result.base}{op.result.bits}"}

    wanted = {expr_text(arg) for arg in query.args}
    found = [
        op
        for name, op in scope.ops.items()
        if (name, op.kind, op.layer) == (op.ir.key(op.name), "op", layer)
        and wanted <= traits(op)
        and not op.attributes.keys() & {"internal", "reading", "modifier"}
        and not op.is_weak
    ]
    if not found:
        hint = "`ops` takes attributes and a result type, as in `ops(omod, float32)`"
        raise error(f"no opcode of the {layer} layer is like that", query.span, hint)
    return found


def fill(statement: s.Statement, bindings: Bindings) -> s.Statement:
    """The statement, which is not a loop, with the loop variables replaced."""
    if not bindings:
        return statement
    span = statement.span

    def text(value: str) -> str:
        return _paste(value, bindings, span)

    match statement:
        case s.RuleDecl(name, pattern, replacement, guard):
            statement = statement._replace(
                name=text(name),
                pattern=_expr(pattern, bindings),
                replacement=_expr(replacement, bindings),
                guard=guard and _expr(guard, bindings),
                accuracy=_accuracy(statement.accuracy, bindings),
            )
        case s.LimitDecl(pattern, formula, accuracy):
            formula = formula and _expr(formula, bindings)
            accuracy = _accuracy(accuracy, bindings)
            statement = s.LimitDecl(_expr(pattern, bindings), formula, accuracy, span)
        case s.Definition(_, name, params, result, attributes, body):
            statement = statement._replace(
                name=_word(name, bindings, span),
                params=tuple(p._replace(type=_word(p.type, bindings, span)) for p in params),
                result=_word(result, bindings, span),
                attributes=_attributes(attributes, bindings),
                body=body and _expr(body, bindings),
                results=tuple(
                    r._replace(type=_word(r.type, bindings, span)) for r in statement.results
                ),
                clauses=tuple(
                    s.Clause(kind, _word(flag, bindings, at), test and _expr(test, bindings), at)
                    for kind, flag, test, at in statement.clauses
                ),
                doc=_PASTE.sub(lambda m: text(m[0]) if m[1] in bindings else m[0], statement.doc),
            )
        case s.Choice(kind, name, values):
            words = tuple(_word(value, bindings, span) for value in values)
            return s.Choice(kind, _word(name, bindings, span), words, span)
        case s.Alias(name, target):
            return s.Alias(_word(name, bindings, span), _word(target, bindings, span), span)
        case s.OptionDecl(name, condition):
            return s.OptionDecl(_word(name, bindings, span), text(condition), span)
        case s.Setting(kind, values):
            return s.Setting(kind, tuple(_word(value, bindings, span) for value in values), span)
    return statement


def count_nodes(node: s.Statement | s.Expr) -> int:
    """Loop values that are terms can make a statement deeper and larger than it was written."""
    count, level = 0, [node]
    for _ in range(limits.NESTING + 1):
        count += len(level)
        level = [child for parent in level for child in s.children(parent)]
        if not level:
            return count
        if count > limits.TERM_NODES:
            break
    raise limits.too_large(node.span)


def _expr(expr: s.Expr, bindings: Bindings) -> s.Expr:
    span = expr.span
    if isinstance(expr, s.Operator):
        return expr._replace(args=tuple(_expr(arg, bindings) for arg in expr.args))
    if isinstance(expr, s.Named):
        return expr._replace(value=_expr(expr.value, bindings))
    if isinstance(expr, s.Member):
        return s.Member(_expr(expr.value, bindings), _word(expr.name, bindings, span), span)
    bits = expr.bits
    if isinstance(bits, str) and (size := _word(bits, bindings, span)).isdigit():
        bits = int(size) or size
    if isinstance(expr, s.Apply):
        args = tuple(_expr(arg, bindings) for arg in expr.args)
        name = _word(expr.name, bindings, span)
        return s.Apply(name, args, span, bits, _attributes(expr.attributes, bindings))
    if isinstance(expr, s.Number):
        return expr._replace(bits=bits)
    value = bindings.get(expr.text)
    if value is None:
        return expr._replace(text=_paste(expr.text, bindings, span), bits=bits)
    if isinstance(value, s.Name):
        return s.Name(value.text, span, value.const or expr.const, bits or value.bits)
    if isinstance(value, s.Number | s.Apply):
        return value._replace(span=span, bits=bits or value.bits)
    if bits:
        raise error(f"`{expr_text(value)}` cannot take a size", span)
    return value


def _accuracy(accuracy: s.Accuracy | None, bindings: Bindings) -> s.Accuracy | None:
    if not accuracy:
        return None
    bounds = tuple(each._replace(size=_expr(each.size, bindings)) for each in accuracy.bounds)
    return s.Accuracy(bounds, accuracy.domain and _expr(accuracy.domain, bindings), accuracy.span)


def _attributes(listed: tuple[s.Attribute, ...], bindings: Bindings) -> tuple[s.Attribute, ...]:
    return tuple(
        s.Attribute(_word(a.name, bindings, a.span), _word(a.value, bindings, a.span), a.span)
        for a in listed
    )


def _word(text: str, bindings: Bindings, span: Span) -> str:
    """A name that is a loop variable, or has some pasted in."""
    value = bindings.get(text)
    if value is None:
        return _paste(text, bindings, span)
    if not isinstance(value, s.Name | s.Number):
        raise error(f"`{text}` is `{expr_text(value)}` here, but a name is needed", span)
    return value.text


def _paste(text: str, bindings: Bindings, span: Span) -> str:
    if "{" not in text:
        return text
    pasted = 0

    def value(found: re.Match[str]) -> str:
        nonlocal pasted
        if found[1] not in bindings:
            hint = did_you_mean(found[1], bindings)
            raise error(f"`{found[1]}` is not a loop variable", span, hint)
        word = _word(found[1], bindings, span)
        pasted += len(word)
        if pasted > limits.PASTED_CHARACTERS:
            limit = f"{limits.PASTED_CHARACTERS} characters into one name, the limit"
            raise error(f"this pastes more than {limit}", span)
        return word

    return _PASTE.sub(value, text)
