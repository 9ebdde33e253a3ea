"""The built-in layers and opcodes, read from the data that `dialects/builtin.rw` lists."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from rewrite.errors import Diagnostic, InputError
from rewrite.lang import syntax as s
from rewrite.lang.definitions import builtin_op
from rewrite.lang.layer_declarations import make_choice, make_layer
from rewrite.lang.load import alias_target, expand
from rewrite.lang.parser import parse
from rewrite.lang.rules import Scope
from rewrite.lang.terms import Op

DIALECTS = Path(__file__).parent.parent / "dialects"


def _statements(path: Path, problems: list[Diagnostic]) -> Iterator[s.Statement]:
    """With those of its imports in their place."""
    for file in sorted(path.glob("*.rw")) if path.is_dir() else [path]:
        statements, failures = parse(file.read_text(encoding="utf-8"), os.path.normpath(file))
        problems += failures
        for each in statements:
            yield from (
                _statements(file.parent / each.path, problems)
                if isinstance(each, s.Import)
                else [each]
            )


@cache
def builtins() -> Scope:
    scope = Scope()
    problems: list[Diagnostic] = []
    aliases: list[s.Alias] = []
    statements = [*_statements(DIALECTS / "builtin.rw", problems)]
    for statement, context, _ in expand(statements, scope, problems):
        if isinstance(statement, s.LayerDecl):
            scope.layers[statement.name] = make_layer(statement, is_builtin=True)
        elif isinstance(statement, s.Choice):
            scope.choices[statement.name] = make_choice(statement)
        elif isinstance(statement, s.Alias):
            aliases.append(statement)
        elif isinstance(statement, s.Definition):
            if statement.name in scope.ops:
                problems.append(Diagnostic(f"`{statement.name}` is defined twice", statement.span))
            layer = scope.layer(context.layers[-1])
            scope.ops[statement.name] = builtin_op(statement, scope, layer, named)
    if problems:
        raise InputError(*problems)
    for alias in aliases:
        scope.ops[alias.name] = alias_target(alias, scope, scope.layer())
    return scope


def find(name: str) -> Op | None:
    return builtins().ops.get(name)


def named(name: str) -> Op:
    """An opcode that is known to exist."""
    return builtins().ops[name]
