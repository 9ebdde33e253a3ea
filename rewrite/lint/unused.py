"""Declarations and imports that no rule needs.

The instructions of a user's layer describe its IR, so they count as needed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rewrite.core.table import builtins
from rewrite.errors import Span
from rewrite.lang import syntax as s
from rewrite.lang.layers import Layer
from rewrite.lang.load import expand
from rewrite.lang.parser import parse
from rewrite.lang.rules import RuleSet, Scope
from rewrite.lang.terms import instructions
from rewrite.lint.findings import Finding


class _Placed(NamedTuple):
    file: str
    layer: Layer
    statement: s.Statement


def unused(rule_set: RuleSet, texts: Mapping[str, str], linted: Sequence[str]) -> Iterator[Finding]:
    """`texts` holds every rule file that was read. Only those in `linted` are reported on."""
    scopes = rule_set.scopes
    statements = {file: [*_placed(file, text, scopes[file])] for file, text in texts.items()}
    everything = [placed for listed in statements.values() for placed in listed]
    declared: dict[str, list[_Placed]] = defaultdict(list)
    for placed in everything:
        if key := _key(placed):
            declared[key].append(placed)

    waiting = [(p.file, _key(p)) for p in everything if _is_own_instruction(p)]
    for rule in rule_set.rules:
        file = rule.span.file
        for layer in map(scopes[file].layer, rule.layers):
            waiting += [(file, key) for key in _mentions(_Placed(file, layer, rule.decl))]
        # A hardware opcode is also reached by the NIR name that it stands for.
        calls = [c for f in rule.forms for t in (f.pattern, f.replacement) for c in instructions(t)]
        waiting += [(file, call.op.ir.key(call.op.name)) for call in calls]
    reached: set[tuple[str, str]] = set()  # a file, and a key in its scope
    used: set[tuple[Span, str]] = set()
    while waiting:
        if (mention := waiting.pop()) not in reached:
            reached.add(mention)
            file, key = mention
            for home in declared.get(key, ()):
                if _lookup(scopes[file], key) == _lookup(scopes[home.file], key):
                    used.add((home.statement.span, key))
                    waiting += [(home.file, inner) for inner in _mentions(home)]

    imports = {
        (file, statement): _imported_file(statement, file, scopes)
        for file, _, statement in everything
        if isinstance(statement, s.Import)
    }
    for file in linted:
        mentioned = {key for placed in statements[file] for key in _mentions(placed)}
        mentioned.update(key for place, key in reached if place == file)
        for placed in statements[file]:
            statement = placed.statement
            if isinstance(statement, s.Declaration | s.Choice):
                if (statement.span, _key(placed)) not in used:
                    user = "opcode" if isinstance(statement, s.Choice) else "rule"
                    message = f"no {user} uses the {_kind(statement)} `{statement.name}`"
                    yield Finding("unused", message, statement.span)
            # A file that is itself imported passes its imports on.
            elif isinstance(statement, s.Import) and file not in imports.values():
                other = imports[file, statement]
                if other and not mentioned & _provided(scopes[other]):
                    message = f"nothing from `{statement.path}` is used here"
                    yield Finding("unused", message, statement.span)


def _placed(file: str, text: str, scope: Scope) -> Iterator[_Placed]:
    """A rule on several layers comes once for each."""
    for statement, context, _ in expand(parse(text, file)[0], scope, []):
        for name in context.layers if isinstance(statement, s.RuleDecl) else context.layers[-1:]:
            yield _Placed(file, scope.layer(name), statement)


def _key(placed: _Placed) -> str:
    """How a scope knows what the statement declares. Empty if it declares nothing."""
    _, layer, statement = placed
    if isinstance(statement, s.OptionDecl):
        return s.declared_name(statement)
    if isinstance(statement, s.Choice):
        return _choice_key(layer, statement.name)
    return layer.key(statement.name) if isinstance(statement, s.Declaration) else ""


def _choice_key(layer: Layer, name: str) -> str:
    return f"choice {layer.key(name)}"


def _mentions(placed: _Placed) -> Iterator[str]:
    """The keys that the statement may read."""
    _, layer, statement = placed
    if isinstance(statement, s.RuleDecl | s.Definition | s.Alias | s.Choice):
        yield f"layer {layer.name}"
    for name in s.mentions(statement):
        yield from (name, layer.key(name))
    if isinstance(statement, s.Definition):
        types = [statement.result, *(p.type for p in (*statement.params, *statement.results))]
        words = (*types, *(attribute.name for attribute in statement.attributes))
        yield from (_choice_key(layer, word) for word in words)


def _is_own_instruction(placed: _Placed) -> bool:
    _, layer, statement = placed
    if layer.is_builtin or not isinstance(statement, s.Definition):
        return False
    return statement.kind == "op" and all(a.name != "internal" for a in statement.attributes)


def _kind(declaration: s.Declaration | s.Choice) -> str:
    if isinstance(declaration, s.Definition | s.Choice):
        return declaration.kind
    return "alias" if isinstance(declaration, s.Alias) else "option"


def _lookup(scope: Scope, key: str) -> object:
    option, choice = key.removeprefix("option."), key.removeprefix("choice ")
    if choice != key:
        return scope.choice_declarations.get(choice)
    return scope.ops.get(key) or (option != key and scope.options.get(option))


def _provided(scope: Scope) -> set[str]:
    own = {name for name, op in scope.ops.items() if op is not builtins().ops.get(name)}
    layers = {f"layer {name}" for name, layer in scope.layers.items() if not layer.is_builtin}
    return own | layers | {f"option.{name}" for name in scope.options}


def _imported_file(statement: s.Import, file: str, loaded: Iterable[str]) -> str | None:
    beside = (Path(file).parent / statement.path).resolve()
    files = sorted(loaded, key=lambda name: Path(name).resolve() != beside)
    return next((name for name in files if Path(name).name == beside.name), None)
