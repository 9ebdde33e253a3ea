"""`rewrite ops`."""

import textwrap
from collections.abc import Iterator

import click

from rewrite.cli.layer_options import layer_options
from rewrite.errors import did_you_mean, error
from rewrite.lang.format import definition_text
from rewrite.lang.layers import Layer
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Scope
from rewrite.lang.terms import Call, Op, walk


@click.command("ops")
@click.argument("name", required=False)
@layer_options
def command(name: str | None, scope: Scope, layer: Layer | None) -> None:
    """List the opcodes, or show the definition of one."""
    if name is None:
        for line in _listing(scope, layer):
            click.echo(line)
        return
    layer = layer or scope.layer()
    first = next(iter(scope.results(name, layer)), None)
    if op := scope.find(f"{name}.{first}" if first else name, layer):
        if name not in (op.name, op.instruction):
            click.echo(f"alias {name} = {op.name}")
        click.echo("\n\n".join(_with_helpers(op, scope)))
    elif choice := scope.choice_declarations.get(layer.key(name)):
        click.echo(statement_text(choice))
    else:
        raise error(f"unknown opcode `{name}`", hint=did_you_mean(name, scope.visible(layer)))


def _listing(scope: Scope, layer: Layer | None) -> Iterator[str]:
    """Without a layer, the opcodes of all built-in ones."""
    for name, op in sorted(scope.visible(layer or scope.layer()).items()):
        is_alias = name != op.instruction
        if layer and op.layer != layer.name and not (is_alias and layer.key(name) in scope.ops):
            continue
        if not op.attributes.keys() & {"internal", "reading"}:
            about = f"= {op.name}" if is_alias else _summary(op)
            yield f"{name:<28} {op.layer:<4} {about}"


def _summary(op: Op) -> str:
    text = op.text.removeprefix(f"{op.kind} {op.instruction}")
    notes = [op.kind] * (op.kind != "op") + [*op.flags]
    if not op.ir.is_builtin:
        notes += [modifier.name for modifier in op.modifiers]
        notes += [f"cost={op.cost}"] * ("cost" in op.attributes)
    signature = text.partition(" [")[0].partition(" = ")[0]
    return f"{signature} [{', '.join(notes)}]" if notes else signature


def _with_helpers(op: Op, scope: Scope) -> list[str]:
    """Its definition, then those of the helpers and types in it, which the list leaves out."""
    found = [
        scope.ops[op.ir.key(f"{op.instruction}.{r}")] for r in scope.results(op.instruction, op.ir)
    ] or [op]
    for each in found:
        bodies = [each.body.term, *(c.term for c in each.clauses if c.term)] if each.body else []
        for term in (term for body in bodies for term in walk(body)):
            if isinstance(term, Call) and term.op not in found:
                attributes = term.op.attributes.keys()
                if attributes & {"internal", "reading"} and "primitive" not in attributes:
                    found.append(term.op)
    choices = [t.enumeration for each in found for t in (*each.sources, each.result)]
    keys = (op.ir.key(choice.name) for choice in (*choices, *op.modifiers) if choice)
    declarations = filter(None, map(scope.choice_declarations.get, keys))
    return [*dict.fromkeys([*map(_definition, found), *map(statement_text, declarations)])]


def _definition(op: Op) -> str:
    return "\n".join([*(f"// {line}" for line in textwrap.wrap(op.doc, 97)), definition_text(op)])
