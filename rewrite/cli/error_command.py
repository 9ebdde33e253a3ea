"""`rewrite error`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from rewrite.check.selection import select
from rewrite.cli import outputs
from rewrite.cli.options import Proving, echo, proving_options
from rewrite.errors import InputError, error
from rewrite.files import write_files
from rewrite.lang.accuracy import gives_floats
from rewrite.lang.rules import Rule, RuleSet
from rewrite.sources import files_read, load, load_text

_PLOTS = ("png", "svg", "pdf")
_MOST_PANELS = 16


@click.command("error")
@click.argument("sources", nargs=-1, required=True, metavar="RULE|PATH...")
@click.option(
    "-k", "names", multiple=True, metavar="NAME", help="Only these rules, as for `check`."
)
@click.option("--unit", type=click.Choice(["ulp", "abs"]), help="[default: the rule's, or ulp]")
@click.option(
    "--plot",
    type=outputs.FILE,
    metavar="FILE",
    help="Draw error against input: .png, .svg or .pdf.",
)
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True
)
@proving_options
def command(
    sources: tuple[str, ...],
    names: tuple[str, ...],
    unit: str | None,
    plot: str | None,
    form: str,
    proving: Proving,
) -> None:
    """Measure how accurate rules are, such as: error 'fdiv(a@16, 3.0) ~> fmul(a, 0.3333)'

    Of a file, it measures the rules with `~>`, or those that -k names.
    """
    from rewrite.check.measuring import measure_rules
    from rewrite.report.accuracy import accuracy_json, accuracy_text

    is_text = len(sources) == 1 and _is_rule(sources[0])
    rule_set = _with_library(sources[0]) if is_text else load(sources)
    rules = _measurable(select(rule_set.rules, names), is_text or bool(names))
    kind = Path(plot or "").suffix[1:].lower()
    if plot is not None:
        if kind not in _PLOTS:
            raise error(f"cannot draw to {plot}", hint="the name must end with .png, .svg or .pdf")
        outputs.check_results([Path(plot)], files_read(rule_set), proving.config)
    with proving.progress("measuring") as resources:
        report = [
            *zip(rules, measure_rules(rules, unit or "", proving.settings, resources), strict=True)
        ]
    echo(accuracy_json(report) if form == "json" else accuracy_text(report))
    firsts = {
        (rule, m.bits): (rule, m) for rule, each in report[::-1] for m in each.measurements[::-1]
    }
    if plot is not None and firsts:
        from rewrite.report.plot import plot as drawn

        panels = sorted(firsts.values(), key=lambda panel: (rules.index(panel[0]), panel[1].bits))
        write_files({Path(plot): drawn(panels[:_MOST_PANELS], proving.settings, kind)})
        if len(panels) > _MOST_PANELS:
            echo(f"note: the plot has the first {_MOST_PANELS} of {len(panels)}; use -k", err=True)
    if any(measured.problem for _, measured in report):
        raise click.exceptions.Exit(1)


def _is_rule(source: str) -> bool:
    return not os.path.lexists(source) and any(mark in source for mark in ("~>", "=>", "("))


def _with_library(text: str) -> RuleSet:
    """A rule on the command line can use the library's facts and options without importing them."""
    try:
        return load_text(text, "<rule>")
    except InputError:
        with suppress(InputError):
            return load_text(f'{text}\nimport "predicates.rw" import "options.rw"', "<rule>")
        raise


def _measurable(rules: Sequence[Rule], were_named: bool) -> list[Rule]:
    wanted = [rule for rule in rules if were_named or rule.decl.approximate]
    found = [r for r in wanted if r.forms and all(gives_floats(form.pattern) for form in r.forms)]
    if not found:
        if wanted:
            raise error(f"{wanted[0].label} gives no float, so it has no error to measure")
        raise error("there is no rule with `~>` to measure", hint="name another rule with -k")
    return found
