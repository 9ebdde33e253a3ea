"""`rewrite.rw` beside a table: what its author knows, and the tree does not say.

What stands above the first `pass` holds for every pass. The rest holds for the pass above it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rewrite.core.table import builtins
from rewrite.dialects.nir.mesa.conditions import join, negate
from rewrite.errors import Diagnostic, InputError, Span, error
from rewrite.files import read_text
from rewrite.lang import limits
from rewrite.lang import syntax as s
from rewrite.lang.load import Loader, expand
from rewrite.lang.parser import parse
from rewrite.lang.terms import Op

FILE_NAME = "rewrite.rw"
_EVERY_PASS = ""
_HOLDS = "it holds `op`, `pred`, `fact`, `use`, `option`, `without sizes` and `pass NAME`"
_TRUTH = {"true": True, "false": False}


@dataclass
class PassContext:
    gone: frozenset[int] = frozenset()  # sizes that no value has by then
    options: dict[str, bool] = field(default_factory=dict)  # those that are fixed
    names: set[str] = field(default_factory=set)  # the opcodes and predicates declared for it


@dataclass
class TableContext:
    passes: dict[str, PassContext]
    definitions: list[s.Definition]  # in order, since each may use those above it
    ops: dict[str, Op]  # the same, typed
    notes: list[str] = field(default_factory=list)


def context_file(table: Path) -> Path | None:
    path = table.with_name(FILE_NAME)
    return path if os.path.lexists(path) else None


def commutative(definition: s.Definition) -> s.Definition:
    others = (each for each in definition.attributes if each.name != "commutative")
    return definition._replace(
        attributes=(*others, s.Attribute("commutative", "", definition.span))
    )


def read_context(
    table: Path, pass_names: Collection[str], swapped: Collection[str] = ()
) -> TableContext:
    """Only what holds for these passes: the file serves every table in its folder.

    Mesa swaps the operands of the opcodes in `swapped`, whatever the file says of them.
    """
    result = TableContext({name: PassContext() for name in pass_names}, [], {})
    if not (path := context_file(table)):
        return result
    text = read_text(path, limits.FILE_BYTES)
    statements, problems = parse(text, str(path))
    for owner, section in _sections(statements):
        passes = [each for name, each in result.passes.items() if owner in (name, _EVERY_PASS)]
        if owner and not passes and not _is_mentioned(owner, table.parent):
            result.notes.append(f"{path}: no table beside it names the pass `{owner}`")
        # The last statement carries the section's settings out of `expand`.
        end = s.OptionDecl("", "", Span(str(path)))
        for statement, settings, _ in expand([*section, end], builtins(), problems):
            if statement is not end and (problem := _unfit(statement)):
                problems.append(problem)
            elif passes:
                _add(statement, settings.gone, passes, result.definitions)
    for index, each in enumerate(result.definitions):
        if each.kind == "op" and each.name in swapped and each.body and len(each.params) > 1:
            result.definitions[index] = commutative(each)
    loader = Loader(builtins(), lambda _: "")  # There are no imports.
    loader.read_statements(result.definitions, str(path), text.split("\n"), problems)
    if loader.problems:
        raise InputError(*loader.problems)
    ops = loader.scopes[str(path)].ops
    result.ops = {definition.name: ops[definition.name] for definition in result.definitions}
    return result


def _is_mentioned(pass_name: str, folder: Path) -> bool:
    """If a pass is renamed, its rules are proved without the meanings that were stated for it."""
    word = re.compile(rb"\b%s\b" % re.escape(pass_name.encode()))
    return any(word.search(each.read_bytes()) for each in folder.glob("*.py") if each.is_file())


def _sections(statements: list[s.Statement]) -> list[tuple[str, list[s.Statement]]]:
    sections: list[tuple[str, list[s.Statement]]] = [(_EVERY_PASS, [])]
    for statement in statements:
        if not isinstance(statement, s.Setting) or statement.kind == "without sizes":
            sections[-1][1].append(statement)
        elif statement.kind == "pass" and len(statement.values) == 1:
            sections.append((statement.values[0], []))
        else:
            raise error(f"{FILE_NAME} cannot set this", statement.span, _HOLDS)
    return sections


def _unfit(statement: s.Statement) -> Diagnostic | None:
    if isinstance(statement, s.OptionDecl) and statement.condition not in _TRUTH:
        hint = f'write `option {statement.name} = "true"`, or `"false"`'
        return Diagnostic(f"an option in {FILE_NAME} must be fixed", statement.span, hint)
    if not isinstance(statement, s.OptionDecl | s.Definition):
        return Diagnostic(f"this does not belong in {FILE_NAME}", statement.span, _HOLDS)
    return None


def _add(
    statement: s.Statement,
    gone: frozenset[int],
    passes: list[PassContext],
    definitions: list[s.Definition],
) -> None:
    for each in passes:
        each.gone |= gone
        if isinstance(statement, s.Definition):
            each.names.add(statement.name)
        elif isinstance(statement, s.OptionDecl) and statement.name:
            each.options[statement.name] = _TRUTH[statement.condition]
    if isinstance(statement, s.Definition):
        definitions.append(statement)


def with_options(condition: s.Expr, fixed: Mapping[str, bool]) -> s.Expr | bool:
    """A rule's condition without the options that are fixed, or its value if they decide it."""
    if isinstance(condition, s.Member):
        return fixed.get(condition.name, condition)
    if not isinstance(condition, s.Operator):
        return condition
    parts = [with_options(arg, fixed) for arg in condition.args]
    if condition.symbol == "not":
        return not parts[0] if isinstance(parts[0], bool) else negate(parts[0])
    decisive = condition.symbol == "or"
    if any(part is decisive for part in parts):
        return decisive
    rest = [part for part in parts if not isinstance(part, bool)]
    return join(condition.symbol, rest, condition.span) if rest else not decisive
