"""Text to `syntax`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cache
from itertools import takewhile
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from rewrite.errors import Diagnostic, InputError, Span, error
from rewrite.lang import limits, recovery
from rewrite.lang import syntax as s
from rewrite.lang.retagging import Retagger

_WORD_LITERALS = ("inf", "nan", "true", "false")
_TOO_DEEP = f"this is nested more than {limits.NESTING} deep, which is the limit"


_Parsed = tuple[list[s.Statement], list[Diagnostic]]
# What `parse` calls in place of `parse_afresh`, such as a cache.
stand_in: ContextVar[Callable[[str, str], _Parsed]] = ContextVar("stand_in")


def parse(text: str, file: str) -> _Parsed:
    """The statements that parse, and an error for each one that does not."""
    return stand_in.get(parse_afresh)(text, file)


def parse_afresh(text: str, file: str) -> _Parsed:
    problems: list[Diagnostic] = []
    try:
        statements = _parse(text, file)
    except UnexpectedInput as failure:
        statements, problems = recovery.recover(text, file, failure, lambda t: _parse(t, file))
    kept = []
    for statement in statements:
        if _too_deep(statement):
            problems.append(Diagnostic(_TOO_DEEP, statement.span))
        else:
            kept.append(statement)
    return kept, problems


def parse_term(text: str, file: str = "<term>") -> s.Expr:
    try:
        term: s.Expr = _run(_term_parser, text, file)
    except UnexpectedInput as failure:
        raise InputError(recovery.explain(failure, text, file)) from None
    if _too_deep(term):
        raise error(_TOO_DEEP)
    return term


def tokens(text: str, file: str) -> list[Token]:
    """The tokens of a file that parses, without its comments."""
    _begin(text, file)
    return list(_file_parser().parse_interactive(text).iter_parse())


def _parse(text: str, file: str) -> list[s.Statement]:
    statements: list[s.Statement] = _run(_file_parser, text, file)
    return statements


def _run(parser: Callable[[], Lark], text: str, file: str) -> Any:
    _begin(text, file)
    return parser().parse(text)


def _begin(text: str, file: str) -> None:
    _source.text = text
    _source.file, _source.lines, _source.comments = file, text.split("\n"), {}


def _make_parser(start: str) -> Lark:
    stages = {"postlex": Retagger(lambda: _source.text), "transformer": _Builder()}
    return Lark.open("grammar.lark", __file__, parser="lalr", start=start, **stages)


_file_parser = cache(lambda: _make_parser("start"))
_term_parser = cache(lambda: _make_parser("expr"))
# Lark calls one builder for every parse, and the language server parses on several threads.
_source = threading.local()


def _too_deep(node: s.Statement | s.Expr) -> bool:
    level: Iterable[s.Statement | s.Expr] = [node]
    for _ in range(limits.NESTING + 1):
        level = [child for parent in level for child in s.children(parent)]
        if not level:
            return False
    return True


def _span(first: Any, *rest: Any) -> Span:
    """From the start of the first token or node to the end of the last one that is present."""
    last = next((part for part in reversed(rest) if part is not None), first)
    start: Any = first if isinstance(first, Token) else first.span
    end: Any = last if isinstance(last, Token) else last.span
    return Span(_source.file, start.line, start.column, end.end_line, end.end_column)


def _bits(token: Token | None) -> int | str:
    if token is None:
        return 0
    # `@0` stays text, so that it is reported and not taken for no size at all.
    return (token[1:].isdigit() and int(token[1:])) or token[1:]


def _comment_above(line: int) -> str:
    """It is kept, since one line may hold many declarations."""
    comments: dict[int, str] = _source.comments
    if line not in comments:
        upwards = (_source.lines[index].strip() for index in range(line - 2, -1, -1))
        found = [text[2:].strip() for text in takewhile(lambda t: t.startswith("//"), upwards)]
        comments[line] = " ".join(reversed(found))
    return comments[line]


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def start(self, *statements: s.Statement) -> list[s.Statement]:
        return list(statements)

    def params(self, *items: Any) -> tuple[Any, ...]:
        return items

    names = rows = results = numbers = values = arguments = attributes = params

    def rule(self, name: Token | None, left: s.Expr, arrow: Token, *rest: Any) -> s.RuleDecl:
        right, accuracy, guard = rest
        span = _span(name or left, *rest)
        return s.RuleDecl(str(name or ""), left, right, guard, arrow == "~>", span, accuracy)

    def limit(self, keyword: Token, pattern: s.Expr, formula: Any, accuracy: Any) -> s.LimitDecl:
        return s.LimitDecl(pattern, formula, accuracy, _span(keyword, pattern, formula, accuracy))

    def accuracy(self, keyword: Token, *rest: Any) -> s.Accuracy:
        *bounds, _, domain = rest
        return s.Accuracy(tuple(bounds), domain, _span(keyword, *rest))

    def bound(self, size: s.Expr, unit: Token) -> s.Bound:
        return s.Bound(size, str(unit), _span(size, unit))

    def definition(self, kind: Token, name: Token, part: Token | None, *rest: Any) -> s.Definition:
        params, close, result, attributes, body, *clauses = rest
        *results, last = result if isinstance(result, tuple) else [result]
        span = _span(kind, close, last, attributes and attributes[-1], body, *clauses)
        listed = attributes[:-1] if attributes else ()
        doc = _comment_above(span.line)
        full_name = f"{name}.{part}" if part else str(name)  # Only built-in opcodes have a part.
        head = (str(kind), full_name, params or (), "" if results else str(result or ""))
        return s.Definition(*head, listed, body, span, doc, tuple(results), tuple(clauses))

    def clause(self, keyword: Token, *rest: Any) -> s.Clause:
        name = str(rest[0]) if keyword == "flag" else ""
        return s.Clause(keyword.split()[0], name, rest[-1], _span(keyword, *rest))

    def layer(self, keyword: Token, name: s.Name, _: Token, *rest: Any) -> s.LayerDecl:
        sizes, attributes = rest
        span = _span(keyword, *sizes, attributes and attributes[-1])
        if keyword != "layer":
            raise error("only a layer has sizes", span, f"write `layer {name.text} sizes ...`")
        listed = attributes[:-1] if attributes else ()
        return s.LayerDecl(name.text, tuple(map(str, sizes)), listed, span)

    def choice(self, keyword: Token, name: Token, values: tuple[Token, ...] | None) -> s.Choice:
        span = _span(keyword, name, *values or ())
        return s.Choice(str(keyword), str(name), tuple(map(str, values or ())), span)

    def param(self, const: Token | None, name: Token, type_: Token | None) -> s.Param:
        return s.Param(str(name), bool(const), str(type_ or ""), _span(const or name, name, type_))

    def alias(self, keyword: Token, name: Token, target: Token) -> s.Alias:
        return s.Alias(str(name), str(target), _span(keyword, target))

    def option(self, keyword: Token, name: Token, condition: Token | None) -> s.OptionDecl:
        text = condition[1:-1] if condition else ""
        return s.OptionDecl(str(name), text, _span(keyword, name, condition))

    def import_(self, keyword: Token, path: Token) -> s.Import:
        return s.Import(path[1:-1], _span(keyword, path))

    def setting(self, keyword: Token, *words: s.Name) -> s.Setting:
        return s.Setting(str(keyword), tuple(w.text for w in words), _span(keyword, *words))

    def without(self, keyword: Token, sizes: tuple[Token, ...]) -> s.Setting:
        return s.Setting("without sizes", tuple(map(str, sizes)), _span(keyword, *sizes))

    def word(self, *parts: Token) -> s.Name:
        return s.Name("".join(parts), _span(*parts))

    def loop(self, keyword: Token, names: Any, rows: Any, *body: Any) -> s.Loop:
        return s.Loop(tuple(map(str, names)), rows, body[:-1], _span(keyword, body[-1]))

    def row(self, *items: Any) -> tuple[s.Expr, ...]:
        return items[:-1] if len(items) > 1 else items

    def any_of(self, *parts: s.Expr) -> s.Operator:
        return s.Operator("or", parts, _span(*parts))

    def all_of(self, *parts: s.Expr) -> s.Operator:
        return s.Operator("and", parts, _span(*parts))

    def prefix(self, symbol: Token, value: s.Expr) -> s.Expr:
        span = _span(symbol, value)
        if symbol == "-" and isinstance(value, s.Number) and value.text == "inf":
            return s.Number("-inf", span, value.bits)
        return s.Operator(str(symbol), (value,), span)

    def infix(self, left: s.Expr, symbol: Token, right: s.Expr) -> s.Operator:
        return s.Operator(str(symbol), (left, right), _span(left, right))

    def group(self, value: s.Expr, close: Token) -> s.Expr:
        # The statement's span must reach the closing parenthesis.
        return value._replace(span=_span(value, close))

    def several(self, *parts: Any) -> s.Operator:
        return s.Operator(",", parts[:-1], _span(*parts))

    def member(self, value: s.Expr, name: Token) -> s.Member:
        return s.Member(value, str(name), _span(value, name))

    def named(self, value: s.Expr, name: Token) -> s.Named:
        return s.Named(value, str(name), _span(value, name))

    def name(self, const: Token | None, name: Token, bits: Token | None) -> s.Expr:
        span = _span(const or name, name, bits)
        if name in _WORD_LITERALS:
            return s.Number(str(name), span, _bits(bits))
        return s.Name(str(name), span, bool(const), _bits(bits))

    def number(self, text: Token, bits: Token | None) -> s.Number:
        return s.Number(str(text), _span(text, bits), _bits(bits))

    def apply(self, name: Token, bits: Token | None, attributes: Any, *rest: Any) -> s.Apply:
        args, close = rest
        listed = attributes[:-1] if attributes else ()
        return s.Apply(str(name), args or (), _span(name, close), _bits(bits), listed)

    def absolute(self, open_: Token, value: s.Expr, close: Token) -> s.Operator:
        return s.Operator("|", (value,), _span(open_, close))

    def ellipsis(self, token: Token) -> s.Name:
        return s.Name("...", _span(token))

    def attribute(self, name: Token, value: Token | None) -> s.Attribute:
        return s.Attribute(str(name), str(value or ""), _span(name, value))
