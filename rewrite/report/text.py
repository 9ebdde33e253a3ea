"""The report for a terminal. It holds colour codes, which `click.echo` drops where unwanted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import get_args

from click import style

from rewrite.errors import InputError, Span, excerpt
from rewrite.files import read_text
from rewrite.prove.verdict import AuditStatus, Counterexample, Shown
from rewrite.report.reach import reach_notes
from rewrite.report.results import FINDINGS, Result, by_line

_WIDTH = 96
_OTHERS_SHOWN = 4  # further findings of one line; the JSON report has them all
_WARNINGS_SHOWN = 10
_COLOURS = {"proved": "green", "refuted": "red", "vacuous": "yellow", "unknown": "yellow"}


def text_report(results: Sequence[Result]) -> str:
    sections = _passing_changes, findings_text, _warnings_text, summary, _audit
    return "\n".join(filter(None, (section(results) for section in sections)))


def _passing_changes(results: Sequence[Result]) -> str:
    lines = []
    for result in (each for each in results if each.is_changed and not each.fails):
        status = style(result.status, fg=_COLOURS[result.status])
        name = f"{result.rule.label}: " if result.rule.name else ""
        text = printable(f"{result.rule.span.file}:{result.rule.span.line}: {name}{result.text}")
        lines.append(f"{status}{', in the baseline' * result.known}: {text}\n")
    return "".join(lines)


def findings_text(results: Sequence[Result]) -> str:
    """A block for each source line with a finding that is not in the baseline."""
    lines_of = cache(_lines_of)
    groups = by_line(result for result in results if result.fails)
    return "\n".join("\n".join(_block(group, lines_of)) + "\n" for group in groups)


def explanation(result: Result) -> str:
    """One finding without its source excerpt, for tools that show the place themselves."""
    captions = "".join(f", {caption}" for _, caption in result.modifiers())
    lines = [f"{result.status}: {result.headline}{captions}", *_notes(result)]
    return "\n".join(map(printable, lines))


def summary(results: Sequence[Result]) -> str:
    statuses: Counter[str] = Counter(result.verdict.status for result in results)
    kinds: Counter[str] = Counter(result.verdict.kind or "" for result in results)
    counts = []
    for status, colour in _COLOURS.items():
        if count := statuses[status]:
            counts.append(style(f"{count} {status}", fg=colour))
            if status == "refuted":
                counts[-1] += f" ({', '.join(f'{kinds[k]} {k}' for k in FINDINGS if kinds[k])})"
    line = f"{len(results)} rule{'' if len(results) == 1 else 's'}"
    line += f": {', '.join(counts)}" if counts else ""
    if shadowed := sum(result.is_shadowed for result in results):
        line += f"; earlier rules hide {shadowed} of the findings"
    if marked := sum("XFAIL" in r.rule.marks for r in results if r.finding):
        line += f"; Mesa marks {marked} of the findings XFAIL"
    if known := sum(result.known for result in results):
        line += f"; {known} in the baseline, {sum(r.fails for r in results)} new"
    return line


def _audit(results: Sequence[Result]) -> str:
    audits = [result.audit for result in results if result.audit]
    if not audits:
        return ""
    counts = Counter(audit.status for audit in audits)
    lines = [f"audit: {', '.join(f'{counts[each]} {each}' for each in get_args(AuditStatus))}"]
    doubts = [(r.rule, r.audit) for r in results if r.audit and r.audit.status == "unconfirmed"]
    lines += [f"  {rule.label}: {audit.reason}" for rule, audit in doubts[:_OTHERS_SHOWN]]
    if len(doubts) > _OTHERS_SHOWN:
        lines.append(f"  {len(doubts) - _OTHERS_SHOWN} more are unconfirmed; see `--format json`")
    return "\n".join(map(printable, lines))


def printable(line: str) -> str:
    """Users' text, without codes that a terminal would obey or XML cannot hold."""
    return line if line.isprintable() else "".join(c if c.isprintable() else " " for c in line)


def _block(group: list[Result], lines_of: Callable[[str], list[str]]) -> list[str]:
    first, *others = group
    rule, status = first.rule, first.status
    places = first.modifiers() or [(rule.span, "")]
    body: list[str] = []
    for span, caption in places:
        source = rule.source_line
        if span.line != rule.span.line:
            source = "".join(lines_of(span.file)[span.line - 1 : span.line])
        shown = excerpt(_without_comment(span, source), source, caption)
        body += shown[2:] if body else shown
    notes = _notes(first)
    if others:
        notes.append(f"= {len(others)} more from this line:")
        notes += [f"  {_brief(other)}" for other in others[:_OTHERS_SHOWN]]
        notes += ["  ..."] if len(others) > _OTHERS_SHOWN else []
    margin = " " * (len(str(places[0][0].line)) + 1)
    body += [f"{margin}|", *(margin + note for note in notes)]
    title = style(status, fg=_COLOURS.get(status, "red"), bold=True)
    return [title + style(f": {printable(first.headline)}", bold=True), *map(printable, body)]


def _without_comment(span: Span, source: str) -> Span:
    """Carets under a rule that goes on to the next line stop before a comment."""
    if span.end_line > span.line:
        code = source.partition("//")[0].rstrip()
        return span._replace(end_line=span.line, end_column=len(code) + 1)
    return span


def _lines_of(file: str) -> list[str]:
    try:
        return read_text(Path(file), 1 << 26).split("\n") if Path(file).is_file() else []
    except InputError:
        return []


def _brief(result: Result) -> str:
    marks = "".join(f" [{mark}]" for mark in sorted(result.rule.marks))
    marks += " [hidden]" * result.is_shadowed
    name = f"{result.rule.label}: " if result.rule.name else ""
    return f"{result.finding}{marks}: {name}{result.text}"


def _notes(result: Result) -> list[str]:
    rule, verdict = result.rule, result.verdict
    from_table = rule.from_table
    notes = [f"= {result.text}"] if from_table or rule.bindings else []
    if verdict.counterexample:
        form = rule.forms[verdict.counterexample.form]
        notes += _counterexample(verdict.counterexample, form.ir.has_modes)
        if form.defect:
            notes.append(f"= {form.defect}")
        notes += [f"= {note}" for note in reach_notes(result)]
    if verdict.reason:
        notes.append(f"= {verdict.reason}")
    if result.audit and result.finding:
        notes += [f"= {result.audit.reason}", "= this is a fault of the prover; please report it"]
    if verdict.gave_up:
        notes.append("= another `--timeout`, or `--bitwuzla`, may decide it")
    if rule.marks:
        notes.append(f"= Mesa marks this rule {' and '.join(sorted(rule.marks))}")
    elif rule.has_test:
        notes.append("= Mesa expects this rule to pass")
    if result.repair:
        notes.append(f"= proved if you {result.repair.advice}")
    return notes


def _counterexample(example: Counterexample, has_modes: bool) -> list[str]:
    bits = f"{example.bits} bit{'' if example.bits == 1 else 's'}"
    inputs: list[str] = []
    for shown in example.inputs:
        item = f"{shown.label} = {_value(shown)}"
        if inputs and len(inputs[-1]) + len(item) < _WIDTH:
            inputs[-1] += f"   {item}"
        else:
            inputs.append(item)
    rows = [(step.label, step.text) for step in example.steps]
    rows += [("pattern", _value(example.pattern)), ("replacement", _value(example.replacement))]
    width = max(len(label) for label, _ in rows if len(label) < _WIDTH // 2)
    table = [f"{label:{width}} = {value}" for label, value in rows]
    return [
        f"= {example.layer}, {bits}" + f", {example.mode}" * has_modes,
        *(f"  {line}" for line in inputs + table),
        *(f"= {note}" for note in example.notes),
    ]


def _value(shown: Shown) -> str:
    return f"{shown.text} ({shown.hex})" if shown.hex not in ("", shown.text) else shown.text


def _warnings_text(results: Sequence[Result]) -> str:
    """The first warning of each source line, and not so many that they bury the findings."""
    lines: dict[tuple[str, int], str] = {}
    for result in results:
        file, line = place = result.rule.span[:2]
        name = f"{result.rule.name}: " if result.rule.name else ""
        if result.warnings:
            lines.setdefault(place, f"{file}:{line}: {name}{'; '.join(result.warnings)}")
    shown = list(lines.values())[:_WARNINGS_SHOWN]
    if len(lines) > len(shown):
        shown.append(f"{len(lines) - len(shown)} more lines have warnings; see `--format json`")
    return "".join(f"{style('warning', fg='yellow')}: {printable(text)}\n" for text in shown)
