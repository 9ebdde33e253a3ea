"""`rewrite gen`: write a matcher."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

import click

from rewrite import sources
from rewrite.cli.options import Proving, proving_options
from rewrite.errors import did_you_mean, error
from rewrite.files import write_text
from rewrite.gen import depfile
from rewrite.lang.rules import LAYERS, Rule

# Each target's module in `rewrite.gen`, and the layers that it matches.
_TARGETS = {
    "python": ("python", LAYERS),
    "nir-c": ("nir_c", ("nir",)),
    "aco-cpp": ("aco_cpp", ("vop3",)),
}
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("gen")
@click.argument("paths", nargs=-1)
@click.option("--target", type=click.Choice(list(_TARGETS)), required=True)
@click.option("-o", "--output", type=_FILE, help="The file to write. [default: standard output]")
@click.option("--name", default="rewrite", show_default=True, help="Names the C or C++ passes.")
@click.option("--pass", "passes", multiple=True, metavar="NAME", help="Only this pass.")
@click.option("--depfile", "deps", type=_FILE, help="List the files read, for ninja or make.")
@click.option("--explain", is_flag=True, help="Python only: add `near_miss`, for debugging rules.")
@click.option("--no-check", is_flag=True, help="Use the rules without proving them.")
@proving_options
def command(
    paths: tuple[str, ...],
    target: str,
    output: Path | None,
    name: str,
    passes: tuple[str, ...],
    deps: Path | None,
    explain: bool,
    no_check: bool,
    proving: Proving,
) -> None:
    """Compile rules into a matcher.

    PATHS are rule files, folders, Mesa tables or builtin:NAME. Nothing is written unless every
    rule is proved.
    """
    if str(output) == "-":
        output = None
    if deps and not output:
        raise error("--depfile needs an output file", hint="add -o FILE")
    if explain and target != "python":
        raise error("--explain is for --target python")
    if not (name.isascii() and name.isidentifier()):
        raise error(f"--name {name!r} is not an identifier", hint="use letters, digits and `_`")
    given = proving.paths(paths)
    loaded = sources.load(given)
    inputs = depfile.inputs(given, loaded)
    _refuse_overwriting(inputs, [path for path in (output, deps) if path])

    module, layers = _TARGETS[target]
    rules = _select(loaded.rules, target, layers, passes)
    if not no_check:
        rules = proving.require(rules)
    for rule in rules:
        if rule.problem:
            click.echo(f"warning: {rule.span}: left out: {rule.problem}", err=True)
    backend = import_module(f"rewrite.gen.{module}")
    if target == "nir-c" and (unused := list(filter(backend.never_matches, rules))):
        what = f"{len(unused)} rules that match opcodes" if unused[1:] else "a rule for an opcode"
        click.echo(f"warning: {unused[0].span}: left out {what} that Mesa 26.1 lacks", err=True)
    render = backend.render
    extras: dict[str, dict[str, object]] = {
        "python": {"explain": explain},
        "nir-c": {"parameters": loaded.pass_params},
    }
    text = render(rules, name, **extras.get(target, {}))

    if deps and output:
        write_text(deps, depfile.text(output, inputs))
    if output:
        write_text(output, text)
    else:
        click.echo(text, nl=False)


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


def _refuse_overwriting(inputs: list[Path], outputs: list[Path]) -> None:
    read = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in read:
            raise error(f"{path} is one of the inputs", hint="write to another file")
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise error("the output and the depfile are the same file")
