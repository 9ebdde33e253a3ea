import textwrap

import click

from rewrite.core.table import builtins
from rewrite.errors import did_you_mean, error
from rewrite.lang.terms import Call, Op, walk


@click.command("ops")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the opcodes, or show the definition of one."""
    ops = builtins().ops
    if name is None:
        for each, op in sorted(ops.items()):
            if not op.attributes.keys() & {"internal", "reading"}:
                about = _signature(op) if each == op.name else f"= {op.name}"
                click.echo(f"{each:<28} {op.layer:<4} {about}")
    elif name in ops:
        op = ops[name]
        if name != op.name:
            click.echo(f"alias {name} = {op.name}")
        click.echo("\n\n".join(map(_definition, _with_helpers(op))))
    else:
        raise error(f"unknown opcode `{name}`", hint=did_you_mean(name, ops))


def _signature(op: Op) -> str:
    return op.text.removeprefix(f"op {op.name}").partition(" [")[0].partition(" = ")[0]


def _definition(op: Op) -> str:
    return "\n".join([*(f"// {line}" for line in textwrap.wrap(op.doc, 97)), op.text])


def _with_helpers(op: Op) -> list[Op]:
    """The opcode, and the helpers in its definition, which the list of opcodes leaves out."""
    found = [op]
    for each in found:
        for term in walk(each.body.term) if each.body else ():
            if isinstance(term, Call) and term.op not in found:
                attributes = term.op.attributes.keys()
                if attributes & {"internal", "reading"} and "primitive" not in attributes:
                    found.append(term.op)
    return found
