"""A Mesa table as `.rw` files, which check to the same verdicts."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from rewrite.dialects.nir.mesa.coverage import UNCOVERED
from rewrite.dialects.nir.mesa.table import CONTEXT, read_table
from rewrite.errors import InputError
from rewrite.lang.elaborate import make_rule
from rewrite.lang.load import check_condition
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Rule, Scope
from rewrite.lang.syntax import Definition, OptionDecl

# Stands in for a rule that the language cannot say, so that its verdict stays `unknown`.
_STAND_IN = "untranslated_rule"


def export_table(path: Path) -> tuple[dict[str, str], list[Rule]]:
    """The text of each file by its name, and the table's rules.

    There is one file for the declarations and one for each pass. They sort in the table's order.
    """
    rules, declarations, stated = read_table(path)
    scope = rules.scopes[str(path)]
    stem = "".join(c if c.isalnum() else "_" for c in path.stem)
    passes = [(name, list(rs)) for name, rs in groupby(rules.rules, lambda rule: rule.pass_name)]
    width = len(str(len(passes)))
    shared = f"{stem}-{0:0{width}}-declarations.rw"
    source = _printable(path.name)
    files = {shared: [f"// What the rules of {source} need besides built-in opcodes.", ""]}
    # An older release's opcode hides the built-in one only from what is declared below it.
    for declaration in (*sorted(declarations, key=_rank), *stated):
        files[shared] += _declaration_lines(declaration)
    for number, (name, members) in enumerate(passes, 1):
        lines = files[f"{stem}-{number:0{width}}-{name}.rw"] = [
            *(f"// Imported from {source}. Each rule is under its line there.", ""),
            *(f'import "{shared}"', "", f"pass {name}", "modes ieee", "literals wrap"),
            "matching mesa",
        ]
        if gone := frozenset().union(*(rule.gone for rule in members)):
            lines.append(f"without sizes {', '.join(map(str, sorted(gone)))}")
        if any(_untranslated(rule, scope) for rule in members):
            lines += ["", f"op {_STAND_IN}(a: uint32): uint32"]
        for (line, marks), group in groupby(members, lambda rule: (rule.span.line, rule.marks)):
            lines += ["", ", ".join([f"// line {line}", *sorted(marks)])]
            for rule in group:
                lines += _rule_lines(rule, scope)
    return {name: "\n".join(lines).rstrip() + "\n" for name, lines in files.items()}, rules.rules


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def _rank(declaration: Definition | OptionDecl) -> int:
    if isinstance(declaration, OptionDecl):
        return 0
    is_internal = any(attribute.name == "internal" for attribute in declaration.attributes)
    return 1 + (declaration.kind == "op" and not is_internal)


def _declaration_lines(declaration: Definition | OptionDecl) -> Iterator[str]:
    if isinstance(declaration, Definition):
        yield from (f"// {line}" for line in declaration.doc.splitlines())
    else:
        try:
            check_condition(declaration.condition, declaration.span)
        except InputError:
            yield f"// Too much C for an option: {_printable(declaration.condition)}"
            declaration = declaration._replace(condition="")
    yield statement_text(declaration)


def _untranslated(rule: Rule, scope: Scope) -> bool:
    if rule.problem:
        try:
            make_rule(rule.decl, scope, CONTEXT)
        except InputError:
            return True
    return rule.problem.startswith(UNCOVERED)  # In a rule file, types do narrow a rule.


def _rule_lines(rule: Rule, scope: Scope) -> list[str]:
    text = statement_text(rule.decl)
    if _untranslated(rule, scope):
        return [f"// {rule.problem}", f"// {text}", f"{_STAND_IN}(a) => a"]
    if not rule.forms and not rule.problem:
        return ["// No instruction has these sizes:", f"// {text}", "mov(a) => a if false"]
    return [text]
