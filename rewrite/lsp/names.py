"""Hover and go to definition."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.uris import from_fs_path

from rewrite.errors import InputError, Span
from rewrite.lang import syntax as s
from rewrite.lang.format import definition_text
from rewrite.lang.layers import Enumeration
from rewrite.lang.printer import statement_text
from rewrite.lang.sizes import sizes_text
from rewrite.lang.terms import Op
from rewrite.lsp.cursor import Cursor
from rewrite.lsp.document import Document
from rewrite.report.text import explanation
from rewrite.sources import make_loader


class _Declared(NamedTuple):
    span: Span
    markdown: str


def hover(document: Document, position: types.Position) -> types.Hover | None:
    """A name's declaration, and anywhere else in a rule its verdict."""
    cursor, rules = Cursor.at(document, position), document.rules_at(position)
    start = position.line + 1, len(cursor.line) + 1
    on_name = any(rule.name and rule.span[1:3] == start for rule in rules)
    results = [document.results.get(rule) for rule in rules]
    if not on_name and (declared := _declared(cursor)):
        text = declared.markdown
    elif finding := next((result for result in results if result and result.finding), None):
        text = f"```\n{explanation(finding)}\n```"
    elif results and all(results):
        verdicts = [result.verdict for result in results if result]
        basis = "over the reals" if any(v.basis == "reals" for v in verdicts) else "bit for bit"
        text = f"proved {basis}; instances: {sum(v.instances for v in verdicts)}"
    else:
        return None
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text))


def _declared(cursor: Cursor) -> _Declared | None:
    """An opcode, or on a user's layer a flag, a result, an enumerator or the layer itself."""
    scope, layer, _, _, word = cursor
    if re.search(r"\blayer\s[\w\s,]*$", cursor.line) and (named := scope.layers.get(word)):
        traits = [", poison"] * named.has_poison + [", undef"] * named.has_undef
        traits += [", float modes"] * named.has_modes
        return _Declared(
            named.span, f"The `{word}` layer: {sizes_text(named.sizes)}{''.join(traits)}."
        )
    owner = cursor.bracketed or cursor.dotted
    if owner and word in (*owner.flags, *scope.results(owner.instruction, layer)):
        return _opcode(owner)
    wanted = cursor.enumeration
    is_value = bool(wanted and word in wanted.values)
    if not is_value and not owner and (op := cursor.opcode(word)):
        return _opcode(op)
    enumerations = [wanted] if wanted else scope.declared(Enumeration, layer).values()
    names = [each.name for each in enumerations if word in each.values]
    names += [each.name for each in (owner.modifiers if owner else ()) if word in each.values]
    for name in (*names, word):
        if choice := scope.choice_declarations.get(layer.key(name)):
            return _Declared(choice.span, _code(statement_text(choice)))
    return None


def _opcode(op: Op) -> _Declared:
    return _Declared(op.span, f"{_code(definition_text(op))}\n\n{op.doc}".strip())


def _code(text: str) -> str:
    return f"```rewrite\n{text}\n```"


def definition(document: Document, position: types.Position) -> types.Location | None:
    cursor, options = Cursor.at(document, position), document.scope.options
    span: Span | None = None
    if found := re.match(r'\s*import\s*"([^"]*)"', document.lines[document.place(position)[0] - 1]):
        span = _imported(found[1], document.file)
    elif cursor.line.endswith("option."):
        span = options[cursor.word].span if cursor.word in options else None
    else:
        wanted = cursor.enumeration
        if not (wanted and cursor.word in wanted.values):
            for rule in document.rules_at(position)[:1]:
                span = _binding(rule.decl.pattern, cursor.word)
        if not span and (declared := _declared(cursor)):
            span = declared.span
    if span is None:
        return None
    start = types.Position(max(span.line - 1, 0), max(span.column - 1, 0))
    place = document.range(span) if span.file == document.file else types.Range(start, start)
    return types.Location(from_fs_path(str(Path(span.file).absolute())) or span.file, place)


def _imported(name: str, file: str) -> Span | None:
    try:
        return Span(str(make_loader().locate(s.Import(name, Span(file)), file)))
    except InputError:
        return None


def _binding(pattern: s.Expr, name: str) -> Span | None:
    """Where the pattern first mentions a variable, or names an instruction."""
    for node in s.nodes(pattern):
        if isinstance(node, s.Name) and node.text == name:
            return node.span
        if isinstance(node, s.Named) and node.name == name:
            return node.span
    return None
