"""Errors, verdicts and repairs in the protocol's terms."""

from __future__ import annotations

import re

from lsprotocol import types

from rewrite.check.mistakes import mistakes
from rewrite.errors import Diagnostic, Span
from rewrite.lang.format import format_text
from rewrite.lsp.document import Document
from rewrite.repair.repair import Repair
from rewrite.report.results import Result, by_line
from rewrite.report.text import explanation

_Severity = types.DiagnosticSeverity


def diagnostics(document: Document) -> list[types.Diagnostic]:
    results = [document.results[rule] for rule in document.rules if rule in document.results]
    found = [_problem(document, problem) for problem in document.problems]
    found += [_finding(document, group) for group in by_line(results)]
    # These need no proof, so they show before the verdicts do.
    likely = {(r.span, each.message): each.kind for r in document.rules for each in mistakes(r)}
    found += [_note(document, *place, _Severity.Warning, kind) for place, kind in likely.items()]
    warnings = dict.fromkeys((r.rule.span, warning) for r in results for warning in r.warnings)
    found += [_note(document, *it, _Severity.Information) for it in warnings if it not in likely]
    return found


def _note(
    document: Document, span: Span, message: str, severity: _Severity, code: str | None = None
) -> types.Diagnostic:
    return types.Diagnostic(document.range(span), message, severity, code, source="rewrite")


def _problem(document: Document, problem: Diagnostic) -> types.Diagnostic:
    message = f"{problem.message}\n{problem.hint}".strip()
    span = problem.span or Span(document.file)
    if span.file != document.file:  # in an import, or in the project's settings
        message, span = f"{span}: {message}", Span(document.file)
    return _note(document, span, message, _Severity.Error)


def _finding(document: Document, group: list[Result]) -> types.Diagnostic:
    first = group[0]
    message = explanation(first)
    if len(group) > 1:
        message += f"\n= {len(group) - 1} more from this line"
    severity = _Severity.Error if first.verdict.status == "refuted" else _Severity.Warning
    return _note(document, first.rule.span, message, severity, first.finding)


def verdict_hints(document: Document, wanted: types.Range) -> list[types.InlayHint]:
    """`proved` after each rule for which it holds, in every round of its loop."""
    rounds: dict[Span, list[Result | None]] = {}
    for rule in document.rules:
        rounds.setdefault(rule.span, []).append(document.results.get(rule))
    hints = []
    for span, results in rounds.items():
        proved = [result for result in results if result and not result.finding]
        end = document.range(span).end
        if len(proved) == len(results) and wanted.start <= end <= wanted.end:
            hints.append(types.InlayHint(end, _proved_text(proved), padding_left=True))
    return hints


def _proved_text(results: list[Result]) -> str:
    errors = [error for result in results if (error := result.verdict.error)]
    bounds = [error.proved for error in errors if error.proved is not None]
    if bounds and len({error.unit for error in errors}) == 1:
        return f"proved within {errors[0].text(max(bounds))}"
    return "proved over the reals only" if errors and not bounds else "proved"


def quick_fixes(document: Document, uri: str, wanted: types.Range) -> list[types.CodeAction]:
    actions = []
    for result in filter(None, map(document.results.get, document.rules)):
        place = document.range(result.rule.span)
        touched = place.start.line <= wanted.end.line and wanted.start.line <= place.end.line
        # In a loop the repair is proved for one round, and the text serves them all.
        if touched and result.repair and not result.rule.bindings:
            edit = types.TextEdit(place, _repaired_text(document, result.rule.span, result.repair))
            action = types.CodeAction(
                f"Repair: {result.repair.advice}",
                types.CodeActionKind.QuickFix,
                diagnostics=[_finding(document, [result])],
                is_preferred=True,
                edit=types.WorkspaceEdit(changes={uri: [edit]}),
            )
            actions.append(action)
    return actions


def _repaired_text(document: Document, span: Span, repair: Repair) -> str:
    """Comments from inside the old rule go above the new one."""
    inner = "\n".join(document.lines[span.line - 1 : span.end_line - 1])[span.column - 1 :]
    return "\n".join([*re.findall("//.*", inner), format_text(repair.rule).rstrip()])
