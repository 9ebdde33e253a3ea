"""`rewrite check --reproduce`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from rewrite.check.config import Config
from rewrite.cli import outputs
from rewrite.cli.options import echo
from rewrite.files import write_files
from rewrite.lang.rules import RuleSet
from rewrite.report.results import Result
from rewrite.report.text import printable


def check_folder(folder: str, rule_set: RuleSet, inputs: list[Path], config: Config) -> None:
    from rewrite.dialects.nir.reproduce.file import output_paths

    if folder in ("", "-"):
        raise click.UsageError(f"--reproduce needs a folder, not `{folder}`")
    outputs.check_results(output_paths(rule_set, Path(folder)).values(), inputs, config)


def write_tests(folder: str, rule_set: RuleSet, results: Sequence[Result]) -> None:
    from rewrite.dialects.nir.reproduce.file import reproducers

    files, count, left_out = reproducers(results, rule_set, Path(folder))
    write_files(files)
    for reason in dict.fromkeys(left_out):
        echo(printable(f"note: no test for {reason}"), err=True)
    tests = f"{count} test{'s' * (count != 1)}"
    echo(f"wrote {tests} to {', '.join(map(str, files)) or folder}", err=True)
