"""Copies definitions from our own modules into a generated one, so that it stands alone."""

from __future__ import annotations

import ast
import inspect
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from types import ModuleType


@dataclass(frozen=True)
class _Definition:
    name: str
    source: str
    uses: frozenset[str]
    is_import: bool


def embed_source(
    names: Iterable[str], modules: Sequence[ModuleType]
) -> tuple[list[str], list[str]]:
    """The imports and the definitions that these top-level names need, in source order."""
    known = {d.name: d for module in modules for d in _definitions(module)}
    needed: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name in known and name not in needed:
            needed.add(name)
            waiting += known[name].uses
    chosen = [definition for name, definition in known.items() if name in needed]
    imports = sorted((d.source for d in chosen if d.is_import), key=lambda s: (s[0] == "f", s))
    # In the copy they are all one module.
    qualifier = re.compile(
        rf"\b({'|'.join(m.__name__.rpartition('.')[2] for m in modules)})\.(?=\w)"
    )
    return imports, [qualifier.sub("", d.source) for d in chosen if not d.is_import]


@cache
def _definitions(module: ModuleType) -> list[_Definition]:
    source = inspect.getsource(module)
    lines = source.splitlines()
    result = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = node.module or "" if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if (origin or alias.name).partition(".")[0] in sys.stdlib_module_names:
                    text = f"{f'from {origin} ' if origin else ''}import {ast.unparse(alias)}"
                    result.append(_Definition(alias.asname or alias.name, text, frozenset(), True))
            continue
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
            ):
                mentions = (n for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute))
                uses = frozenset(n.id if isinstance(n, ast.Name) else n.attr for n in mentions)
                first = min(n.lineno for n in [node, *getattr(node, "decorator_list", [])])
                text = "\n".join(lines[first - 1 : node.end_lineno])
                result.append(_Definition(name, text, uses, False))
    return result
