"""Hover, go to definition and completion.

They start from the word under the cursor and not from the syntax tree, because the rule that is
being typed seldom parses.
"""

from __future__ import annotations

import re
from pathlib import Path

from lsprotocol import types
from pygls.uris import from_fs_path

from rewrite.core.table import builtins
from rewrite.errors import InputError, Span
from rewrite.lang import syntax as s
from rewrite.lang.guards import LICENCES
from rewrite.lang.rules import MODES
from rewrite.lang.terms import Op
from rewrite.lsp.document import Document
from rewrite.report.text import explanation
from rewrite.sources import make_loader

_Kind = types.CompletionItemKind
_FLAGS = (*LICENCES, "nuw", "nsw", "clamp", "omod")
_KEYWORDS = (
    *("alias", "fact", "for", "import", "in", "layer", "modes", "op", "option", "pass", "pred"),
    *("use", "and", "as", "if", "not", "or", "true", "false", "inf", "nan"),
    *(*LICENCES, "ftz", "rtz", "gfx", "bits", "is_const", "used_once"),
)


def _around(document: Document, position: types.Position) -> tuple[str, str]:
    """The line up to the word under the cursor, and that word. In a comment there is none."""
    line, column = document.place(position)
    text = document.lines[line - 1]
    before = re.sub(r"\w+$", "", text[: column - 1])
    word = re.match(r"\w*", text[len(before) :])
    return before, word[0] if word and "//" not in before else ""


def hover(document: Document, position: types.Position) -> types.Hover | None:
    """An opcode's definition, and anywhere else in a rule its verdict."""
    before, word = _around(document, position)
    rules = document.rules_at(position)
    op = document.scope.ops.get(word)
    on_name = any(r.name and r.span[1:3] == (position.line + 1, len(before) + 1) for r in rules)
    if op and not on_name:
        return types.Hover(_describe(op))
    results = [document.results.get(rule) for rule in rules]
    if finding := next((result for result in results if result and result.finding), None):
        text = f"```\n{explanation(finding)}\n```"
    elif results and all(results):
        verdicts = [result.verdict for result in results if result]
        basis = "over the reals" if any(v.basis == "reals" for v in verdicts) else "bit for bit"
        text = f"proved {basis}; instances: {sum(v.instances for v in verdicts)}"
    else:
        return None
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text))


def _describe(op: Op) -> types.MarkupContent:
    text = f"```rewrite\n{op.text}\n```\n\n{op.doc}".strip()
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def definition(document: Document, position: types.Position) -> types.Location | None:
    before, word = _around(document, position)
    scope = document.scope
    span: Span | None = None
    if found := re.match(r'\s*import\s*"([^"]*)"', document.lines[document.place(position)[0] - 1]):
        span = _imported(found[1], document.file)
    elif before.endswith("option."):
        span = scope.options[word].span if word in scope.options else None
    else:
        for rule in document.rules_at(position)[:1]:
            span = _binding(rule.decl.pattern, word)
        span = span or (scope.ops[word].span if word in scope.ops else None)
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


def completions(document: Document, position: types.Position) -> list[types.CompletionItem]:
    before, _ = _around(document, position)
    if "//" in before or re.search(r"\b\d+\.$", before):  # a comment, or a number's point
        return []
    for pattern, words in (
        (r"\boption\.$", document.scope.options),
        (r"(\.|\[[^\]]*)$", _FLAGS),
        (r"^\s*layer\s[\w\s,]*$", builtins().layers),
        (r"^\s*modes\s[\w\s,]*$", MODES),
    ):
        if re.search(pattern, before):
            return [types.CompletionItem(word, kind=_Kind.Property) for word in words]
    return [
        *(types.CompletionItem(word, kind=_Kind.Keyword) for word in _KEYWORDS),
        *(
            types.CompletionItem(
                name,
                kind=_Kind.Function,
                detail=f"{op.kind} {op.name}({', '.join(op.params)})",
                documentation=op.doc or None,
            )
            for name, op in document.scope.ops.items()
            if "internal" not in op.attributes
        ),
    ]
