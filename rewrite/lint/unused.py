"""Declarations and imports that no rule needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rewrite.core.table import builtins
from rewrite.errors import Span
from rewrite.lang import syntax as s
from rewrite.lang.load import expand
from rewrite.lang.parser import parse
from rewrite.lang.rules import RuleSet, Scope
from rewrite.lang.terms import instructions
from rewrite.lint.findings import Finding

_Mention = tuple[str, str]  # a file, and a name in it


def unused(rule_set: RuleSet, texts: Mapping[str, str], linted: Sequence[str]) -> Iterator[Finding]:
    """`texts` holds every rule file that was read. Only those in `linted` are reported on."""
    scopes = rule_set.scopes
    statements = {
        file: [each for each, _, _ in expand(parse(text, file)[0], scopes[file], [])]
        for file, text in texts.items()
    }
    declared: dict[str, list[tuple[str, s.Declaration]]] = defaultdict(list)
    for file, listed in statements.items():
        for statement in listed:
            if isinstance(statement, s.Declaration):
                declared[s.declared_name(statement)].append((file, statement))

    waiting = [(rule.span.file, name) for rule in rule_set.rules for name in s.mentions(rule.decl)]
    for rule in rule_set.rules:  # A hardware opcode is also reached by the NIR name it stands for.
        calls = [c for f in rule.forms for t in (f.pattern, f.replacement) for c in instructions(t)]
        waiting += [(rule.span.file, call.op.name) for call in calls]
    reached: set[_Mention] = set()
    used: set[tuple[Span, str]] = set()
    while waiting:
        if (mention := waiting.pop()) not in reached:
            reached.add(mention)
            file, name = mention
            for home, declaration in declared.get(name, ()):
                if _same_meaning(scopes[file], scopes[home], name):
                    used.add((declaration.span, name))
                    waiting += [(home, inner) for inner in s.mentions(declaration)]

    imports = {
        (file, statement): _imported_file(statement, file, scopes)
        for file, listed in statements.items()
        for statement in listed
        if isinstance(statement, s.Import)
    }
    for file in linted:
        mentioned = {name for statement in statements[file] for name in s.mentions(statement)}
        mentioned.update(name for place, name in reached if place == file)
        for statement in statements[file]:
            if isinstance(statement, s.Declaration):
                if (statement.span, s.declared_name(statement)) not in used:
                    message = f"no rule uses the {_kind(statement)} `{statement.name}`"
                    yield Finding("unused", message, statement.span)
            # A file that is itself imported passes its imports on.
            elif isinstance(statement, s.Import) and file not in imports.values():
                other = imports[file, statement]
                if other and not mentioned & _provided(scopes[other]):
                    message = f"nothing from `{statement.path}` is used here"
                    yield Finding("unused", message, statement.span)


def _kind(declaration: s.Declaration) -> str:
    if isinstance(declaration, s.Definition):
        return declaration.kind
    return "alias" if isinstance(declaration, s.Alias) else "option"


def _same_meaning(here: Scope, there: Scope, name: str) -> bool:
    if name.startswith("option."):
        option = name.removeprefix("option.")
        return here.options.get(option) == there.options.get(option)
    return here.ops.get(name) is there.ops.get(name)


def _provided(scope: Scope) -> set[str]:
    own = {name for name, op in scope.ops.items() if op is not builtins().ops.get(name)}
    return own | {f"option.{name}" for name in scope.options}


def _imported_file(statement: s.Import, file: str, loaded: Iterable[str]) -> str | None:
    beside = (Path(file).parent / statement.path).resolve()
    files = sorted(loaded, key=lambda name: Path(name).resolve() != beside)
    return next((name for name in files if Path(name).name == beside.name), None)
