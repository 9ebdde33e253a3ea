"""Parsed files in the cache. After an edit, the built-in opcodes and most files are as before."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from rewrite.check.cache import Cache
from rewrite.check.version import tool_version
from rewrite.errors import Diagnostic, Span
from rewrite.lang import parser, syntax

_NODES: dict[str, Any] = {"": tuple, "Span": Span} | {
    name: each for name, each in vars(syntax).items() if hasattr(each, "_fields")
}


@contextmanager
def caching_syntax() -> Iterator[None]:
    token = parser.stand_in.set(_parse)
    try:
        yield
    finally:
        parser.stand_in.reset(token)


def _parse(text: str, file: str) -> tuple[list[syntax.Statement], list[Diagnostic]]:
    store, key = (
        Cache("syntax"),
        f"{tool_version()} {sha256(repr((file, text)).encode()).hexdigest()}",
    )
    if entry := store.get(key):
        return [*map(_decoded, entry["statements"])], []
    statements, problems = parser.parse_afresh(text, file)
    if not problems:
        store.put(key, {"statements": [*map(_encoded, statements)]})
    return statements, problems


def _encoded(node: object) -> object:
    """A tuple becomes a list that starts with the name of its class."""
    if not isinstance(node, tuple):
        return node
    return ["" if type(node) is tuple else type(node).__name__, *map(_encoded, node)]


def _decoded(items: list[Any]) -> Any:
    fields = [_decoded(each) if type(each) is list else each for each in items[1:]]
    return tuple.__new__(_NODES[items[0]], fields)
