"""The words that can stand at the cursor."""

from __future__ import annotations

import re
from collections.abc import Iterable

from lsprotocol import types

from rewrite.lang.guards import LICENCES
from rewrite.lang.layer_declarations import OWN_OP_ATTRIBUTES
from rewrite.lang.layers import Enumeration, Modifier
from rewrite.lang.rules import MODES
from rewrite.lang.terms import Op
from rewrite.lsp.cursor import Cursor
from rewrite.lsp.document import Document

_Kind = types.CompletionItemKind
_KEYWORDS = (
    *("alias", "fact", "for", "import", "in", "layer", "modes", "op", "option", "pass", "pred"),
    *("limit", "within", "where", "ulp", "abs"),
    *("use", "and", "as", "if", "not", "or", "true", "false", "inf", "nan"),
    *(*LICENCES, "ftz", "rtz", "bits", "is_const", "used_once"),
)
_OWN_KEYWORDS = ("enum", "modifier", "flag", "promises", "poison", "trap", "invalid", "where")


def completions(document: Document, position: types.Position) -> list[types.CompletionItem]:
    cursor = Cursor.at(document, position)
    if "//" in cursor.line or re.search(r"\b\d+\.$", cursor.line):  # or a number's point
        return []
    if (words := _only_words(cursor)) is not None:
        return _items(words, _Kind.Property)
    layer, wanted = cursor.layer, cursor.enumeration
    keywords = (*_KEYWORDS, *(["gfx"] if layer.is_builtin else _OWN_KEYWORDS))
    enumerations = cursor.scope.declared(Enumeration, layer)
    choices = wanted.values if wanted else ()
    if not cursor.in_rule:
        choices = (*enumerations, *(v for each in enumerations.values() for v in each.values))
    return [
        *_items(choices, _Kind.EnumMember),
        *_items(keywords, _Kind.Keyword),
        *(
            types.CompletionItem(
                name,
                kind=_Kind.Function,
                detail=f"{op.kind} {op.instruction}({', '.join(op.params)})",
                documentation=op.doc or None,
            )
            for name, op in cursor.scope.visible(layer, cursor.in_rule).items()
            if _is_offered(op, cursor)
        ),
    ]


def _items(words: Iterable[str], kind: types.CompletionItemKind) -> list[types.CompletionItem]:
    return [types.CompletionItem(word, kind=kind) for word in dict.fromkeys(words)]


def _is_offered(op: Op, cursor: Cursor) -> bool:
    """On a user's layer, the built-in opcodes are for guards and definitions."""
    if cursor.layer.is_builtin:
        return "internal" not in op.attributes
    return op.layer == cursor.layer.name or not cursor.in_rule


def _only_words(cursor: Cursor) -> Iterable[str] | None:
    """Where no opcode can stand."""
    scope, layer, line, _, _ = cursor
    if re.search(r"\boption\.$", line):
        return scope.options
    if re.search(r"^\s*layer\s.*\[[^\]]*$", line):
        return "poison", "undef", "float_modes"
    if re.search(r"^\s*layer\s[\w\s,]*$", line):
        return scope.layers
    if re.search(r"^\s*modes\s[\w\s,]*$", line):
        return MODES
    if not re.search(r"(\.|\[[^\]]*)$", line):
        return None
    modifiers = scope.declared(Modifier, layer)
    if layer.is_builtin:
        return *LICENCES, "nuw", "nsw", *modifiers
    if (setting := re.search(r"(\w+)=$", line)) and setting[1] in modifiers:
        return modifiers[setting[1]].values
    if line.endswith(".") and cursor.enumeration:
        return cursor.enumeration.values
    if cursor.in_definition:
        return (
            ["poison"] * layer.has_poison
            if line.endswith(".")
            else (*OWN_OP_ATTRIBUTES, *modifiers)
        )
    op = cursor.bracketed or cursor.dotted
    if op and line.endswith(")."):
        return scope.results(op.instruction, layer)
    return (*op.flags, *(each.name for each in op.modifiers)) if op else ()
