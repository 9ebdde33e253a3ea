"""One file of tests for each table, with a test for each finding that reaches its rule."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rewrite.core.modes import Mode
from rewrite.dialects.nir.mesa.script import SIZE_LIMIT, find_nir_folder
from rewrite.dialects.nir.mesa.search import search_of
from rewrite.dialects.nir.reproduce.expression import Expression
from rewrite.dialects.nir.reproduce.setup import NoTest, arguments, set_up
from rewrite.dialects.templates import render_file
from rewrite.emit.text import comment, identifier, quote
from rewrite.errors import Span, error
from rewrite.files import read_text
from rewrite.lang.rules import Rule, RuleSet
from rewrite.report.results import Result


class Test(NamedTuple):
    name: str
    comment: list[str]
    body: list[str]


class Reproducers(NamedTuple):
    files: dict[Path, str]
    tests: int
    left_out: list[str]  # for each finding without a test, its place and the reason


def output_paths(rule_set: RuleSet, folder: Path) -> dict[str, Path]:
    """For each table, where its tests go. Raises `InputError` if it cannot have any."""
    tables = dict.fromkeys(rule.span.file for rule in rule_set.rules if rule.from_table)
    if rule_set.rules and not tables:
        raise error("`--reproduce` needs a Mesa table", hint="its tests run the table's own pass")
    for table in tables:
        if not search_of(find_nir_folder(Path(table))).inexact_is_local:
            raise error("`--reproduce` needs Mesa 26 or later", Span(table))
    return {table: folder / f"{identifier(Path(table).stem)}_reproducers.cpp" for table in tables}


def reproducers(results: Sequence[Result], rule_set: RuleSet, folder: Path) -> Reproducers:
    """A table without findings gets a file too, so that no stale test is left."""
    names, files, left_out, count = _test_names(rule_set.rules), {}, [], 0
    for table, path in output_paths(rule_set, folder).items():
        tests, passes = [], {}
        for result in results:
            rule = result.rule
            if rule.span.file == table and result.finding:
                try:
                    tests.append(Test(names[rule], quote(rule), _body(result, rule_set)))
                    passes[rule.pass_name] = rule_set.pass_params.get(rule.pass_name, ())
                except NoTest as reason:
                    left_out.append(f"{rule.label}: {reason}")
        has_structs = any("*" in type_ for params in passes.values() for type_, _ in params)
        files[path] = render_file(
            Path(__file__).parent,
            table=comment(Path(table).name),
            suite=path.stem,
            headers=_headers(Path(table)) if has_structs else [],
            declarations=[
                f"{name}({', '.join(['nir_shader *', *(type_.strip() for type_, _ in params)])})"
                for name, params in passes.items()
            ],
            tests=tests,
        )
        count += len(tests)
    return Reproducers(files, count, left_out)


def _test_names(rules: Sequence[Rule]) -> dict[Rule, str]:
    """`line_12`, then `line_12_2`. A rule keeps its name whichever others are checked."""
    seen: Counter[tuple[str, int]] = Counter()
    names = {}
    for rule in rules:
        place = rule.span.file, rule.span.line
        seen[place] += 1
        names[rule] = f"line_{rule.span.line}" + f"_{seen[place]}" * (seen[place] > 1)
    return names


def _headers(table: Path) -> list[str]:
    """Those that the table puts before its C, which declare what its passes are given."""
    return re.findall(r'#include "([\w./-]+)"', read_text(table, SIZE_LIMIT))


def _body(result: Result, rule_set: RuleSet) -> list[str]:
    rule, example, reach = result.rule, result.verdict.counterexample, result.reach
    if not example or not reach:
        raise NoTest("it has no counterexample")
    if not reach.site:
        raise NoTest("no counterexample was found that gets past the earlier rules")
    form, options = rule.forms[example.form], rule_set.scopes[rule.span.file].options
    wanted = rule_set.pass_options[rule.pass_name] | dict(reach.site.options)
    conditions = {
        options[name].condition or f"options->{name}": on
        for name, on in wanted.items()
        if name in options
    }
    params = rule_set.pass_params.get(rule.pass_name, ())
    expression = Expression(form, example, reach.site)
    run = f"[&] {{ {rule.pass_name}({', '.join(['b->shader', *arguments(params)])}); }}"
    expect = "expect_valid" if form.defect else "expect_same"
    return [
        *set_up(conditions, Mode.parse(example.mode), params),
        *expression.lines,
        f"{expect}({expression.result}, {expression.comparison},",
        f"   {run});",
    ]
