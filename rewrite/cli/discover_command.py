"""`rewrite discover`: find the rules that would make some shaders cheaper."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

import click

from rewrite import files, sources
from rewrite.apply import Optimiser
from rewrite.cli import outputs
from rewrite.cli.options import Proving, driver_option, proving_options
from rewrite.core.dialect import dialect_of
from rewrite.discover import report
from rewrite.discover.findings import Findings
from rewrite.discover.runner import DEFAULT_BUDGET, Discovery
from rewrite.discover.shaders import Existing, Source
from rewrite.errors import error
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import RuleSet
from rewrite.optimise.dumps import MAX_BYTES

_FORMATS = {"rw": report.rule_file, "mesa": report.table_text, "json": report.json_report}
_DUMPS = (".nir", ".aco")


@click.command("discover")
@click.argument("paths", metavar="DUMP...", nargs=-1, required=True)
@click.option(
    "--rules",
    multiple=True,
    metavar="RULES",
    help="The rules that exist: a file, a folder, builtin:NAME or a Mesa table. [default: none]",
)
@click.option("-o", "--output", "destination", type=outputs.FILE, help="[default: print them]")
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), default="rw")
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    default=DEFAULT_BUDGET,
    show_default=True,
    metavar="N",
    help="How many expressions to search.",
)
@click.option("--pass", "passes", multiple=True, metavar="NAME", help="[default: main, then late]")
@click.option("--option", "options", multiple=True, metavar="NAME", help="Set an option.")
@driver_option
@click.option("--gfx", metavar="VERSION", help="The AMD generation, such as 10.3.")
@click.option("--mode", metavar="MODE", help="The shaders' float mode, such as ieee or ftz32.")
@click.option("--mesa", metavar="VERSION", help="The release that printed the dumps, such as 25.0.")
@click.option("--preserve", metavar="LIST", help="What floats must keep, if a dump cannot show it.")
@proving_options
def command(
    paths: tuple[str, ...],
    rules: tuple[str, ...],
    destination: str | None,
    form: str,
    budget: int,
    proving: Proving,
    **target: Any,
) -> None:
    """Find proved rules that RULES lack, and that make these NIR or ACO dumps cheaper.

    A DUMP is a file, a folder of .nir and .aco files, or `-` for standard input.
    """
    dumps = _dumps(paths)
    rule_set = sources.load(rules)
    output = outputs.file_or_stdout(destination)
    _check_output(output, form, [*dumps, *sources.files_read(rule_set)], proving)
    existing = existing_rules(rule_set, **target)
    texts = [Source(str(p), files.read_text(p, MAX_BYTES, "backslashreplace")) for p in dumps]
    units = _units(texts, existing)
    is_native = form not in ("rw", "json")
    for layer in (layer for layer in units if is_native and dialect_of(layer).rule_format != form):
        raise error(f"--format {form} cannot hold rules for {layer}", hint="leave out those dumps")
    # A pasted rule runs in every float mode.
    settings = replace(proving.settings, modes=None) if is_native else proving.settings
    discovery = Discovery(texts, existing, settings, proving.progress, is_native)
    findings = discovery.findings
    try:
        discovery.run(budget)
    except KeyboardInterrupt:
        if findings.listed:
            findings.salvage()
            output = output and _unused(output)
            _write(findings, form, units, output)
            click.echo("the same command resumes the search", err=True)
        raise
    for warning in discovery.warnings:
        click.echo(f"warning: {warning}", err=True)
    _write(findings, form, units, output)
    if discovery.is_exhausted:
        hint = "a larger --budget goes on from the cache"
        click.echo(f"note: some expressions were not searched; {hint}", err=True)


def existing_rules(rule_set: RuleSet, **target: Any) -> Existing:
    rules = [(r.pass_name, r.layers, r.modes, statement_text(r.decl)) for r in rule_set.rules]
    read = [path.read_bytes() for path in sources.files_read(rule_set) if path.is_file()]
    plain = RuleSet(rule_set.rules, rule_set.scopes)
    make = partial(Optimiser, plain, check=False, **target)
    identity = sha256(repr((rules, read, sorted(target.items()))).encode()).hexdigest()
    return Existing(make, identity)


def _dumps(paths: Sequence[str]) -> list[Path]:
    found: dict[Path, Path] = {}
    for given in sorted(paths):
        path = Path("/dev/stdin" if given == "-" else given)
        with files.os_errors(f"read {path}"):
            if sources.holds_rules(path):
                raise error(f"{path} holds rules, not shaders", hint=f"write `--rules {path}`")
            listed = [path]
            if path.is_dir():
                listed = sorted(each for each in path.rglob("*") if each.suffix in _DUMPS)
            if not listed:
                raise error(f"there are no .nir or .aco files in {path}", hint="name the dumps")
            for each in listed:
                found.setdefault(each.resolve(), each)
    return list(found.values())


def _check_output(output: Path | None, form: str, inputs: list[Path], proving: Proving) -> None:
    if output and form == "rw" and sources.is_rule_file(output):
        outputs.check_outputs([output], inputs)
    else:
        outputs.check_results([output], inputs, proving.config)


def _units(texts: Sequence[Source], existing: Existing) -> dict[str, str]:
    """Reads every dump, so that a damaged one stops the command at once."""
    units: dict[str, str] = {}
    warned = set()
    for name, text in texts:
        dump = existing.optimiser.read(text, name)
        if dump.unusable and not dump.shaders:
            raise dump.unusable
        units |= {shader.layer: shader.unit for shader in dump.shaders}
        for caveat in (each for each in dump.caveats if each.message not in warned):
            warned.add(caveat.message)
            click.echo(str(caveat), err=True)
    return dict(sorted(units.items()))


def _unused(path: Path) -> Path:
    """Part of a result does not replace a file that may hold a whole one."""
    names = (path.with_stem(f"{path.stem}.partial{n or ''}") for n in count())
    is_taken = path.is_file() and not files.is_stream(path)
    return next(name for name in names if not name.exists()) if is_taken else path


def _write(findings: Findings, form: str, units: Mapping[str, str], output: Path | None) -> None:
    text = _FORMATS[form](findings, units)
    if output:
        files.write_text(output, text)
        click.echo(f"{output}: {report.summary(findings, units)}", err=files.is_stream(output))
    else:
        click.echo(text, nl=False)
