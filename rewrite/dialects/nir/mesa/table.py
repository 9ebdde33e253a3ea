"""A Mesa table as rules."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rewrite.dialects.nir.mesa.conditions import Conditions
from rewrite.dialects.nir.mesa.context import FILE_NAME, TableContext, read_context, with_options
from rewrite.dialects.nir.mesa.coverage import Coverage
from rewrite.dialects.nir.mesa.matching import mesa_forms
from rewrite.dialects.nir.mesa.script import Row, run_table
from rewrite.dialects.nir.mesa.search import unread_edits
from rewrite.dialects.nir.mesa.translate import Translation
from rewrite.dialects.nir.mesa.vocabulary import Vocabulary
from rewrite.errors import Diagnostic, InputError, Span, error
from rewrite.lang.elaborate import Context, make_rule
from rewrite.lang.guards import Option
from rewrite.lang.rules import Rule, RuleSet, Scope
from rewrite.lang.syntax import Definition, OptionDecl, RuleDecl
from rewrite.lang.typer import Typer

# Mesa's rules make no consistent claim about flushed denormals, and its literals fit every size.
CONTEXT = Context(("nir",), modes=("ieee",), wrap_literals=True, matching=mesa_forms)
_MARKS = {name: frozenset({name}) for name in ("XFAIL", "UNSUPPORTED")}


class Table(NamedTuple):
    rules: RuleSet
    declarations: list[Definition | OptionDecl]  # what the rules need besides built-in opcodes
    stated: list[Definition]  # and what `rewrite.rw` declares, in its order


@dataclass
class _Pass:
    """All that reading one of its rules takes."""

    path: Path
    folder: Path | None
    context: Context
    vocabulary: Vocabulary
    conditions: Conditions
    fixed: Mapping[str, bool]  # options
    coverage: Coverage


@dataclass(slots=True)
class TableRow:
    """A rule as its table holds it."""

    _pass: _Pass
    _row: Row
    _index: int  # among the table's rules

    @property
    def parts(self) -> tuple[Any, ...]:
        return self._row.parts

    @property
    def folder(self) -> Path | None:
        return self._pass.folder

    @property
    def scope(self) -> Scope:
        return self._pass.vocabulary.scope

    def read(self, parts: tuple[Any, ...]) -> Rule | None:
        """Another tuple in its place."""
        return _rule(self._row._replace(parts=parts), self._pass)

    def without_meanings(self) -> Rule | None:
        """The rule for a matcher, even if an opcode or a helper has no meaning. It has no proof."""
        return _rule(self._row, self._pass, needs_meanings=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _row_of, (self._pass.path, self._index)  # A spawned worker reads the table itself.


def _row_of(path: Path, index: int) -> object:
    rules = _cached_table(path)
    return rules.origins[rules.rules[index]]


def load_table(path: Path, text: str | None = None) -> RuleSet:
    """Runs the table, which is a program. Raises `InputError` if it fails or is malformed."""
    return read_table(path, text).rules


_cached_table = cache(load_table)


def read_table(path: Path, text: str | None = None) -> Table:
    """`text` is run in place of the file's own."""
    recording = run_table(path, text)
    swapped = {name for name, opcode in recording.opcodes.items() if opcode.commutative}
    stated = read_context(path, [each.name for each in recording.passes], swapped)
    vocabulary = Vocabulary(recording, str(path), stated)
    conditions = Conditions(str(path))
    coverage = Coverage(stated.ops, recording.opcodes)
    result = RuleSet(scopes={str(path): vocabulary.scope}, tables={str(path): recording})
    problems: list[Diagnostic] = []
    for name, params, rows, has_tests in recording.passes:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise error(f"the pass {name!r:.80} has a name that is not a C name", Span(str(path)))
        if params:
            result.pass_params[name] = params
        own = stated.passes[name]
        result.pass_options[name] = own.options
        context = CONTEXT._replace(pass_name=name, gone=own.gone)
        reader = _Pass(
            path, recording.folder, context, vocabulary, conditions, own.options, coverage
        )
        for row in rows:
            try:
                if rule := _rule(row, reader):
                    result.rules.append(rule := replace(rule, has_test=has_tests))
                    result.origins[rule] = TableRow(reader, row, len(result.origins))
            except InputError as problem:
                span, line = row.span, row.source_line
                problems += [replace(p, span=span, source_line=line) for p in problem.diagnostics]
    problems += _unclear_options(stated, conditions, path)
    if problems:
        raise InputError(*dict.fromkeys(problems))
    if left_out := sum(len(each.rows) for each in recording.passes) - len(result.rules):
        which = "1 rule that cannot fire" if left_out == 1 else f"{left_out} rules that cannot fire"
        result.notes.append(f"{path}: left out {which} in the context that {FILE_NAME} states")
    for name, note in vocabulary.notes.items():
        result.notes.append(f"`{name}` {note}, so its meaning is read from this tree's C")
    result.notes += stated.notes
    result.notes += unread_edits(recording.folder)
    options = conditions.options.values()
    return Table(result, [*options, *vocabulary.declared.values()], stated.definitions)


def _unclear_options(
    stated: TableContext, conditions: Conditions, path: Path
) -> Iterator[Diagnostic]:
    """Which condition such a name fixes would depend on the order of the rules."""
    for name in dict.fromkeys(name for each in stated.passes.values() for name in each.options):
        if len(texts := conditions.rivals(name)) > 1:
            message = f"{FILE_NAME} fixes `{name}`, which may be `{texts[0]}` or `{texts[1]}`"
            yield Diagnostic(message, Span(str(path)), "spell the two apart, or do not fix it")


def _rule(row: Row, reader: _Pass, needs_meanings: bool = True) -> Rule | None:
    """None if the pass's fixed options or its sizes rule it out."""
    context, vocabulary, conditions = reader.context, reader.vocabulary, reader.conditions
    vocabulary.pass_name, vocabulary.needs_meanings = context.pass_name, needs_meanings
    if not 2 <= len(row.parts) <= 4:
        raise error("a rule is (search, replace), then perhaps a condition and a test status")
    search, replacement, *rest = row.parts
    condition = rest[0] if rest else "true"
    status = rest[1] if len(rest) > 1 else "PASS"
    if not isinstance(condition, str):
        raise error("a rule's condition must be a string of C")
    scope = vocabulary.scope
    guard = with_options(conditions.guard(condition), reader.fixed)
    if isinstance(guard, bool):
        if not guard:
            return None
        guard = conditions.guard("true")
    for option in list(conditions.options.values())[len(scope.options) :]:
        scope.options[option.name] = Option(*option)
    vocabulary.problems.clear()
    translation = Translation(vocabulary, row.span)
    decl = translation.rule(search, replacement, guard)
    reasons = list(dict.fromkeys(vocabulary.problems)) if needs_meanings else []
    if needs_meanings and not reasons and (gap := reader.coverage.gap(decl, scope, context)):
        reasons = [gap]
    marks = _MARKS.get(str(status), frozenset())
    if not reasons:
        try:
            rule = make_rule(decl, scope, context, source_line=row.source_line)
            if context.gone and not any(form.sizings for form in rule.forms):
                return None
            return replace(rule, marks=marks, helpers=tuple(translation.helpers))
        except InputError as problem:
            if _can_match(decl, scope):
                reasons = [f"the rule has no meaning: {problem.diagnostics[0].message}"]
    return Rule(
        "",
        row.span,
        context.pass_name,
        context.layers,
        (),
        decl,
        context.modes,
        source_line=row.source_line,
        problem="; ".join(reasons),
        marks=marks,
        wrap_literals=True,
        matching=mesa_forms,
    )


def _can_match(decl: RuleDecl, scope: Scope) -> bool:
    """Loops over sizes make patterns such as `fadd@8`. They have no forms, so they are vacuous."""
    typer = Typer(scope)
    typer.term(decl.pattern)
    return not any(problem.message.startswith("size conflict") for problem in typer.problems)
