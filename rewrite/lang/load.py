"""Rule files to `Rule`s: imports, declarations, loops and settings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rewrite.errors import Diagnostic, InputError, Span, did_you_mean, error
from rewrite.files import is_file
from rewrite.lang import echoes, limits, loops
from rewrite.lang import syntax as s
from rewrite.lang.characters import foreign_character
from rewrite.lang.definitions import users_ops
from rewrite.lang.elaborate import Context, make_limit, make_rule
from rewrite.lang.guards import Option
from rewrite.lang.layer_declarations import make_choice, make_layer, read_sizes
from rewrite.lang.layers import Layer
from rewrite.lang.parser import parse
from rewrite.lang.printer import expr_text
from rewrite.lang.rules import MODES, Limit, Rule, Scope
from rewrite.lang.terms import Op

# Generated C holds an option's condition as it is, so it must be a plain expression.
_CONDITION = re.compile(r"(?:[A-Za-z0-9_ ().,&|!<>~^+-]|[=!<>]=)*")
_SIDE_EFFECT = re.compile(r"\+\+|--|<<=|>>=")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# The language itself is spelled with these.
_WORDS = ("bits", "used_once", "is_const", "ops")
_RESERVED = (*_WORDS, "neg", "abs", "hi", "lo", "uge", "ine")


class Loader:
    """Reads files, each once, and gathers the errors of all of them in `problems`."""

    def __init__(
        self, builtins: Scope, read: Callable[[Path], str], library: Sequence[Path] = ()
    ) -> None:
        self.builtins = builtins
        self.read = read
        self.library = library  # where an import is looked for, after its own folder
        self.problems: list[Diagnostic] = []
        self.scopes: dict[str, Scope] = {}
        self._done: dict[Path, tuple[Scope, list[Rule]]] = {}
        self._open: list[Path] = []

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(*dict.fromkeys(self.problems))

    def read_file(self, path: Path) -> list[Rule]:
        return self._file(path)[1]

    def read_text(self, text: str, file: str) -> list[Rule]:
        statements, problems = parse(text, file)
        return self.read_statements(statements, file, text.split("\n"), problems)

    def read_statements(
        self,
        statements: Sequence[s.Statement],
        file: str,
        lines: Sequence[str] = (),
        problems: Sequence[Diagnostic] = (),
    ) -> list[Rule]:
        self._open.append(Path(file).resolve())
        reader = _FileReader(self, file, lines)
        reader.problems.update(dict.fromkeys(problems))
        rules = reader.run(statements)
        self._open.pop()
        self.scopes[file] = reader.scope
        self.problems += reader.report()
        return rules

    def _file(self, path: Path) -> tuple[Scope, list[Rule]]:
        key = path.resolve()
        if key not in self._done:
            try:
                rules = self.read_text(self.read(path), str(path))
                self._done[key] = self.scopes[str(path)], rules
            except InputError as problem:
                self.problems += problem.diagnostics
                self._done[key] = Scope(broken={echoes.ANYTHING}), []
        return self._done[key]

    def locate(self, statement: s.Import, file: str) -> Path:
        folders = [Path(file).parent, *self.library]
        try:
            return next(p for folder in folders if is_file(p := folder / statement.path))
        except (StopIteration, OSError, ValueError):
            near = (p.name for folder in folders for p in folder.glob("*.rw"))
            hint = did_you_mean(statement.path, near)
            if foreign := foreign_character(statement.path):
                hint = f"the path holds this: {foreign[0]}; {hint}".removesuffix("; ")
            raise error(f"cannot find `{statement.path}`", statement.span, hint) from None

    def imported(self, statement: s.Import, file: str) -> Scope:
        path = self.locate(statement, file)
        if path.resolve() in self._open:
            cycle = [*self._open[self._open.index(path.resolve()) :], path]
            message = "import cycle: " + " -> ".join(p.name for p in cycle)
            raise error(message, statement.span, "move what they share to a file of its own")
        if len(self._open) > limits.NESTING:
            raise error(f"imports nest more than {limits.NESTING} deep, the limit", statement.span)
        return self._file(path)[0]


def expand(
    statements: Sequence[s.Statement], scope: Scope, problems: list[Diagnostic]
) -> Iterator[tuple[s.Statement, Context, loops.Bindings]]:
    """Each statement but loops and settings, with its loop variables filled in.

    After a `layer` with an error, the context has no layers.
    """
    context, count, terms = Context(), 0, 0

    def check_extent(more: loops.Extent, span: Span) -> None:
        if count + more.statements > limits.STATEMENTS:
            excess = f"{limits.STATEMENTS} statements"
        elif terms + more.terms > limits.FILE_NODES:
            excess = f"{limits.FILE_NODES} terms"
        else:
            return
        raise _TooMany(Diagnostic(f"the file expands to more than {excess}, the limit", span))

    def run(
        block: Sequence[s.Statement], bindings: loops.Bindings, varying: tuple[str, ...]
    ) -> Iterator[tuple[s.Statement, Context, loops.Bindings]]:
        nonlocal context, count, terms
        for statement in block:
            is_outer_loop = isinstance(statement, s.Loop) and not bindings
            check_extent(loops.least_extent(statement) if is_outer_loop else _ONE, statement.span)
            try:
                if isinstance(statement, s.Loop):
                    layer = scope.layer(*context.layers[-1:]).name
                    rows = list(loops.iterations(statement, bindings, scope, layer))
                    # A loop of one row only names terms, and tells no rules apart.
                    names = (*varying, *statement.names) if len(rows) > 1 else varying
                    for inner in rows:
                        count += not statement.body
                        yield from run(statement.body, inner, names)
                    continue
                count += 1
                statement = loops.fill(statement, bindings)
                terms += loops.count_nodes(statement) if bindings else 0
                if isinstance(statement, s.Setting):
                    context = _apply_setting(statement, context, scope)
                else:
                    yield statement, context, {name: bindings[name] for name in varying}
                    if isinstance(statement, s.LayerDecl):
                        is_known = statement.name in scope.layers
                        context = context._replace(layers=(statement.name,) * is_known)
            except InputError as problem:
                count += isinstance(statement, s.Loop)
                problems.extend(problem.diagnostics)
                if isinstance(statement, s.Setting) and statement.kind == "layer":
                    context = context._replace(layers=())
                scope.broken.update(echoes.declared_in(statement))
                if len(problems) > limits.ERRORS:
                    raise _TooMany from None

    try:
        yield from run(statements, {}, ())
    except _TooMany as stop:
        raise InputError(*stop.args) from None


_ONE = loops.Extent(1, 0)


class _TooMany(Exception):
    """Ends the whole expansion, where an `InputError` ends one statement."""


def _apply_setting(setting: s.Setting, context: Context, scope: Scope) -> Context:
    kind, values = setting.kind, tuple(dict.fromkeys(setting.values))
    known = {
        "layer": tuple(scope.layers),
        "modes": MODES,
        "literals": ("fit", "wrap"),
        "matching": ("plain", *scope.matchings),
    }.get(kind)
    if kind == "layer" and echoes.ANYTHING in scope.broken and not scope.layers.keys() >= {*values}:
        return context._replace(layers=())
    for value in values:
        if known and value not in known:
            hint = did_you_mean(value, known) or f"the choices are {', '.join(known)}"
            hint += f"; `layer {value} sizes 8, 16, 32` declares a new one" * (kind == "layer")
            raise error(f"`{kind}` cannot be `{value}`", setting.span, hint)
    if kind == "layer":
        return context._replace(layers=tuple(layer for layer in scope.layers if layer in values))
    if kind == "modes":
        return context._replace(modes=values)
    if kind == "without sizes":
        return context._replace(gone=context.gone | read_sizes(values, setting.span))
    if len(values) > 1:
        raise error(f"`{kind}` takes one name", setting.span)
    if kind == "pass":
        return context._replace(pass_name=_identifier(values[0], setting.span), gone=frozenset())
    if kind == "matching":
        return context._replace(matching=scope.matchings.get(values[0]))
    return context._replace(wrap_literals=values[0] == "wrap")


def _identifier(name: str, span: Span) -> str:
    if not _IDENTIFIER.fullmatch(name):
        raise error(f"`{name}` is not a name", span, "use letters, digits and `_`")
    return name


class _FileReader:
    def __init__(self, loader: Loader, file: str, lines: Sequence[str]) -> None:
        self.loader = loader
        self.file = file
        self.lines = lines
        self.scope = loader.builtins.copy()
        self.problems: dict[Diagnostic, None] = {}  # each once, though a loop may repeat it
        self.declared: dict[tuple[str, str], Span] = {}
        self.failed: set[Span] = set()  # statements with errors, which their loops then skip

    def line(self, span: Span | None) -> str:
        here = span and span.file == self.file and 0 < span.line <= len(self.lines)
        return self.lines[span.line - 1] if span and here else ""

    def run(self, statements: Sequence[s.Statement]) -> list[Rule]:
        """Declarations first, in order, so that a rule may use one from further down."""
        if self.problems:
            self.scope.broken.update(echoes.unparsed_names(self.lines, statements))
        waiting: list[tuple[s.RuleDecl, Context, loops.Bindings]] = []
        failures: list[Diagnostic] = []
        try:
            for statement, context, bindings in expand(statements, self.scope, failures):
                if isinstance(statement, s.RuleDecl):
                    waiting.append((statement, context, bindings))
                elif not self._declares(statement, context):
                    self.scope.broken.update(echoes.declared_in(statement))
        except InputError as problem:
            failures += problem.diagnostics
            self.scope.broken.add(echoes.ANYTHING)
            waiting.clear()
        self.problems.update(dict.fromkeys(failures))
        rules = []
        for decl, context, bindings in waiting:
            if decl.span not in self.failed and self._is_worth_reading(decl, context):
                values = tuple(expr_text(value) for value in bindings.values())
                try:
                    if decl.name:
                        self._claim("rule", decl.name, decl.span, again=True)
                    rules.append(make_rule(decl, self.scope, context, values, self.line(decl.span)))
                except InputError as problem:
                    self.problems.update(dict.fromkeys(problem.diagnostics))
                    self.failed.add(decl.span)
        return rules

    def report(self) -> list[Diagnostic]:
        problems = sorted(self.problems, key=lambda p: p.span or Span(""))
        if len(problems) >= limits.ERRORS:
            message = f"the limit is {limits.ERRORS} errors for a file, and there may be more"
            problems[limits.ERRORS :] = [Diagnostic(message, Span(self.file))]
        return [replace(p, source_line=p.source_line or self.line(p.span)) for p in problems]

    def _is_worth_reading(self, statement: s.Statement, context: Context) -> bool:
        has_room = len(self.problems) < limits.ERRORS
        has_layer = bool(context.layers) or isinstance(statement, s.LayerDecl | s.Import)
        return has_room and has_layer and not echoes.is_echo(statement, self.scope)

    def _declares(self, statement: s.Statement, context: Context) -> bool:
        """False if it fails, or has failed in an earlier round of its loop."""
        if statement.span in self.failed or not self._is_worth_reading(statement, context):
            return False
        try:
            self._declare(statement, context)
        except InputError as problem:
            self.problems.update(dict.fromkeys(problem.diagnostics))
            self.failed.add(statement.span)
        return statement.span not in self.failed

    def _claim(self, kind: str, name: str, span: Span, again: bool = False) -> None:
        """`again` lets the rules of one loop share a name."""
        first = self.declared.get((kind, _identifier(name, span)))
        if first and not (again and first == span):
            message = f"the name `{name}` is already used on line {first.line}"
            raise error(message, span, "a name is unique within its file")
        self.declared[kind, name] = span

    def _declare(self, statement: s.Statement, context: Context) -> None:
        span = statement.span
        if isinstance(statement, s.Import):
            self._merge(self.loader.imported(statement, self.file), span)
        elif isinstance(statement, s.OptionDecl):
            self._claim("option", statement.name, span)
            check_condition(statement.condition, span)
            self.scope.options[statement.name] = Option(statement.name, statement.condition, span)
        elif isinstance(statement, s.LayerDecl):
            if known := self.scope.layers.get(_identifier(statement.name, span)):
                where = "built in" if known.is_builtin else f"declared at {known.span}"
                hint = f"write `layer {known.name}` alone to use it"
                raise error(f"the layer `{known.name}` is already {where}", span, hint)
            self.scope.layers[statement.name] = make_layer(statement)
        elif isinstance(statement, s.LimitDecl):
            self._add_limits(make_limit(statement, self.scope, context.layers[-1]), span)
        elif isinstance(statement, s.Choice | s.Definition | s.Alias):
            self._declare_on(self.scope.layer(context.layers[-1]), statement)

    def _declare_on(self, layer: Layer, statement: s.Choice | s.Definition | s.Alias) -> None:
        scope, name, span = self.scope, statement.name, statement.span
        if isinstance(statement, s.Choice):
            if layer.is_builtin:
                hint = "declare one above it, as in `layer mine sizes 8, 16, 32`"
                raise error(f"`{statement.kind}` needs a layer of your own", span, hint)
            if layer.key(_identifier(name, span)) in scope.choices:
                raise error(f"`{name}` is declared twice on the {layer.name} layer", span)
            scope.choices[layer.key(name)] = make_choice(statement)
            scope.choice_declarations[layer.key(name)] = statement
            return
        self._claim(layer.key("op"), name, span)
        builtin = self.loader.builtins.ops.get(layer.key(name))
        is_primitive = builtin and "primitive" in builtin.attributes and not builtin.is_weak
        if name in (_RESERVED if layer.is_builtin else _WORDS) or is_primitive:
            raise error(f"`{name}` cannot be redefined", span, "use another name")
        if isinstance(statement, s.Alias):
            scope.declare(layer.key(name), alias_target(statement, scope, layer))
        else:
            for op in users_ops(statement, scope, layer):
                scope.declare(layer.key(op.name), op)

    def _add_limits(self, added: Mapping[tuple[Op, int], Limit], span: Span) -> None:
        for (op, bits), limit in added.items():
            if (first := self.scope.limits.setdefault((op, bits), limit)) is not limit:
                places = f"both at {first.span} and at {limit.span}"
                raise error(f"`{op.name}` has a limit for {bits} bits {places}", span)

    def _merge(self, other: Scope, span: Span) -> None:
        self._add_limits(other.limits, span)
        builtins = self.loader.builtins.ops
        self.scope.broken |= other.broken
        for name, layer in other.layers.items():
            if (first := self.scope.layers.setdefault(name, layer)) is not layer:
                raise error(f"`{name}` is declared both at {first.span} and at {layer.span}", span)
        for name, choice in other.choices.items():
            if self.scope.choices.setdefault(name, choice) is not choice:
                raise error(f"`{name}` is declared twice", span)
        self.scope.choice_declarations |= other.choice_declarations
        for name, op in other.ops.items():
            if op is not builtins.get(name):
                mine = self.scope.ops.get(name)
                if mine is not None and mine is not op and mine is not builtins.get(name):
                    raise error(f"`{name}` is declared both at {mine.span} and at {op.span}", span)
                self.scope.declare(name, op)
        for name, option in other.options.items():
            if self.scope.options.setdefault(name, option).condition != option.condition:
                raise error(f"the option `{name}` is declared with two conditions", span)


def alias_target(alias: s.Alias, scope: Scope, layer: Layer) -> Op:
    op = scope.find(alias.target, layer)
    if op is None:
        hint = did_you_mean(alias.target, scope.ops)
        raise error(f"unknown opcode `{alias.target}`", alias.span, hint)
    return op


def check_condition(text: str, span: Span) -> None:
    if foreign := foreign_character(text):
        raise error(f"unexpected {foreign[0]} in a C condition", span, foreign[1])
    depth = 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
    if depth or not _CONDITION.fullmatch(text) or _SIDE_EFFECT.search(text):
        hint = "use names, numbers, calls, comparisons and logic, with balanced parentheses"
        raise error("this is not a plain C condition", span, hint)
