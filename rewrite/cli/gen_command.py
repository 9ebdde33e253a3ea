"""`rewrite gen`: write a matcher."""

from __future__ import annotations

import re
from importlib import import_module
from pathlib import Path

import click

from rewrite import sources
from rewrite.check import reach
from rewrite.cli import outputs
from rewrite.cli.options import Proving, proving_options
from rewrite.cli.warnings import print_notes, warn_of_mistakes
from rewrite.dialects.amd.obstacles import unbuildable
from rewrite.emit import depfile
from rewrite.errors import Diagnostic, InputError, did_you_mean, error
from rewrite.files import write_files
from rewrite.lang.rules import Rule
from rewrite.match.meanings import check_declarations, folding_contested, without_hidden

# Each target's module in `rewrite`, and the layers that it matches.
_TARGETS: dict[str, tuple[str, tuple[str, ...]]] = {
    "python": ("emit.python", ()),
    "cpp": ("emit.native.cpp", ()),
    "rust": ("emit.native.rust", ()),
    "nir-c": ("dialects.nir.host", ("nir",)),
    "aco-cpp": ("dialects.amd.host", ("vop3",)),
}
_STAND_IN = "untranslated_rule"  # as in the files that `rewrite import` has written


@click.command("gen")
@click.argument("paths", nargs=-1)
@click.option("--target", type=click.Choice(list(_TARGETS)), required=True)
@click.option(
    "-o",
    "--output",
    "destination",
    type=outputs.FILE,
    help="The file to write. [default: standard output]",
)
@click.option(
    "--name", default="rewrite", show_default=True, help="Names the C passes or the C++ namespace."
)
@click.option(
    "--include",
    "includes",
    multiple=True,
    metavar="HEADER",
    help="NIR only: a header with helpers, or with what conditions read.",
)
@click.option("--pass", "passes", multiple=True, metavar="NAME", help="Only this pass.")
@click.option(
    "--depfile", "deps", type=outputs.FILE, help="List the files read, for make or ninja."
)
@click.option(
    "--depfile-format",
    type=click.Choice(depfile.FORMATS),
    default="make",
    show_default=True,
    help="Who reads the depfile. It matters only for unusual names.",
)
@click.option("--explain", is_flag=True, help="Python only: add `near_miss`, for debugging rules.")
@click.option(
    "--vector-constants", is_flag=True, help="C++ and Rust: a constant's lanes may differ."
)
@click.option("--no-check", is_flag=True, help="Use the rules without proving them.")
@proving_options
def command(
    paths: tuple[str, ...],
    target: str,
    destination: str | None,
    name: str,
    includes: tuple[str, ...],
    passes: tuple[str, ...],
    deps: str | None,
    depfile_format: str,
    explain: bool,
    vector_constants: bool,
    no_check: bool,
    proving: Proving,
) -> None:
    """Compile rules into a matcher.

    PATHS are rule files, folders, Mesa tables or builtin:NAME. Nothing is written unless every
    rule is proved.
    """
    output, deps_file = outputs.file_or_stdout(destination), outputs.file_or_stdout(deps)
    if deps is not None and not output:
        raise error("--depfile needs an output file", hint="add -o FILE")
    if explain and target != "python":
        raise error("--explain is for --target python")
    if vector_constants and target not in ("cpp", "rust"):
        raise error("--vector-constants is for --target cpp and --target rust")
    if includes and target != "nir-c":
        raise error("--include is for --target nir-c")
    for header in includes:
        if not re.fullmatch(r"[\w./+-]+", header, re.ASCII):
            raise error(f"--include {header!r} is not a plain name of a header")
    if not (name.isascii() and name.isidentifier()):
        raise error(f"--name {name!r} is not an identifier", hint="use letters, digits and `_`")
    given = proving.paths(paths)
    module, layers = _TARGETS[target]
    backend = import_module(f"rewrite.{module}")
    # A tree that is too old is refused before anything else is said of it.
    folder = backend.find_folder(list(map(Path, given))) if target == "nir-c" else None
    loaded = sources.load(given)
    print_notes(loaded)
    rules, inputs = loaded.rules, depfile.inputs(given, loaded)
    host = {}
    if target == "nir-c":
        host["tree"] = tree = backend.Tree(folder, loaded, includes)
        inputs = sorted({*inputs, *tree.files()})
        rules = backend.matchable(loaded) if no_check else rules
    outputs.check_results([output, deps_file], inputs, proving.config)
    listing = depfile.text(output, inputs, depfile_format) if output and deps else ""

    layers = layers or tuple({layer: None for rule in loaded.rules for layer in rule.layers})
    rules = _select(without_hidden(rules, loaded.scopes.values()), target, layers, passes)
    check_declarations(rules, loaded.scopes.values())
    if not no_check:
        rules = proving.require(rules)
    _require_buildable(rules, target, layers)
    warn_of_mistakes(rules)
    rules = folding_contested(rules, loaded.scopes.values())
    for warning in dict.fromkeys(backend.warnings(rules, **host)) if _TARGETS[target][1] else ():
        click.echo(f"warning: {warning}", err=True)
    render = backend.render
    native: dict[str, object] = {"scopes": loaded.scopes, "vector_constants": vector_constants}
    extras: dict[str, dict[str, object]] = {
        "python": {"explain": explain},
        "cpp": native,
        "rust": native,
        "nir-c": {**host, "proved": not no_check, "only": passes},
        "aco-cpp": {"scopes": loaded.scopes.values()},
    }
    text = render(rules, name, **extras.get(target, {}))

    write_files({path: part for path, part in ((deps_file, listing), (output, text)) if path})
    if not output:
        click.echo(text, nl=False)
    elif deps == "-":
        click.echo(listing, nl=False)


def _select(
    rules: list[Rule], target: str, layers: tuple[str, ...], passes: tuple[str, ...]
) -> list[Rule]:
    chosen = [rule for rule in rules if set(rule.layers) & set(layers)]
    if not chosen:
        hint = f"--target {target} takes rules on layer {' or '.join(layers)}"
        raise error("there are no rules to compile", hint=hint if rules else "")
    known = list(dict.fromkeys(rule.pass_name for rule in chosen))
    for name in passes:
        if name not in known:
            hint = did_you_mean(name, known) or f"the passes are {', '.join(known)}"
            raise error(f"there is no pass `{name}`", hint=hint)
    return [rule for rule in chosen if not passes or rule.pass_name in passes]


def _require_buildable(rules: list[Rule], target: str, layers: tuple[str, ...]) -> None:
    """A compiler may count on a lowering, so a rule that could match is never left out."""
    hint = "a matcher without it could miss a lowering; mend the rule, or remove it"
    problems = [
        Diagnostic(f"cannot compile this rule: {reason}", rule.span, hint, rule.source_line)
        for rule in rules
        if (reason := _why_unbuildable(rule, target, layers))
    ]
    if problems:
        raise InputError(*dict.fromkeys(problems))


def _why_unbuildable(rule: Rule, target: str, layers: tuple[str, ...]) -> str:
    return (
        rule.problem
        or _stands_in(rule)
        or _builds_invalid_nir(rule)
        or reach.unfit_replacement(rule, layers)
        or (unbuildable(rule) if target == "aco-cpp" else "")
    )


def _builds_invalid_nir(rule: Rule) -> str:
    """Why, if it does so at every width at which it matches."""
    defects = (form.defect for form in rule.forms if form.defect)
    return "" if any(form.fires for form in rule.forms) else next(defects, "")


def _stands_in(rule: Rule) -> str:
    """`rewrite import` writes a stand-in for a rule that the language cannot express."""
    roots = (form.pattern.op for form in rule.forms)
    is_stand_in = any(op.name == _STAND_IN and op.body is None for op in roots)
    return "`rewrite import` could not translate it" if is_stand_in else ""
