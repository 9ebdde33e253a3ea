"""The built-in opcodes: the primitives, the prelude over them, and each dialect's `defs`."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from rewrite.errors import Diagnostic, InputError
from rewrite.lang import syntax as s
from rewrite.lang.definitions import builtin_op
from rewrite.lang.load import alias_target, expand
from rewrite.lang.parser import parse
from rewrite.lang.rules import Scope
from rewrite.lang.terms import Op

_CORE = Path(__file__).parent
DIALECTS = _CORE.parent / "dialects"


def _files() -> list[Path]:
    """A file comes after those that it imports."""
    found = dict.fromkeys([_CORE / "primitives.rw", _CORE / "prelude.rw"])
    return [
        *found,
        *sorted(DIALECTS.glob("nir/defs/*.rw")),
        *sorted(DIALECTS.glob("amd/defs/*.rw")),
    ]


@cache
def builtins() -> Scope:
    scope = Scope()
    problems: list[Diagnostic] = []
    aliases: list[s.Alias] = []
    for path in _files():
        statements, failures = parse(path.read_text(encoding="utf-8"), str(path))
        problems += failures
        for statement, context, _ in expand(statements, scope, problems):
            if isinstance(statement, s.Alias):
                aliases.append(statement)
            elif isinstance(statement, s.Definition):
                if statement.name in scope.ops:
                    problems.append(
                        Diagnostic(f"`{statement.name}` is defined twice", statement.span)
                    )
                scope.ops[statement.name] = builtin_op(statement, scope, context.layers[-1], named)
    if problems:
        raise InputError(*problems)
    for alias in aliases:
        scope.ops[alias.name] = alias_target(alias, scope)
    return scope


def find(name: str) -> Op | None:
    return builtins().ops.get(name)


def named(name: str) -> Op:
    """An opcode that is known to exist."""
    return builtins().ops[name]
