"""`rewrite eval`."""

import click

from rewrite.calculate import calculate, lower_text
from rewrite.cli.layer_options import layer_options
from rewrite.core.modes import Mode
from rewrite.errors import error
from rewrite.lang.layers import Layer
from rewrite.lang.rules import Scope


@click.command("eval", context_settings={"ignore_unknown_options": True})
@click.argument("term")
@click.argument("values", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--mode", default="ieee", show_default=True, help="ieee, ftz, rtz or ftz+rtz.")
@click.option("--gfx", type=click.FloatRange(1, 25), default=10.3, help="The AMD generation.")
@click.option("--emit-llvm", is_flag=True, help="Show the LLVM IR; no values are needed.")
@layer_options
def command(
    term: str,
    values: tuple[str, ...],
    mode: str,
    gfx: float,
    emit_llvm: bool,
    scope: Scope,
    layer: Layer | None,
) -> None:
    """Evaluate a term, such as: eval 'fadd(a, b)' a=1.5 b=0x3f800000

    Free sizes are 32 bits, or the nearest that fits. Give a vector as a=1.0,2.0,3.0. On a layer of
    your own, a value may also be `poison` or an enumerator.
    """
    given = {}
    for each in values:
        name, equals, value = each.partition("=")
        if not equals:
            raise error(f"`{each}` is not NAME=VALUE", hint="put the whole term in quotes")
        given[name.strip()] = value
    arguments = term, given, scope, layer or scope.layer(), Mode.parse(mode)
    if not emit_llvm:
        click.echo(calculate(*arguments, round(gfx * 10)))
        return
    from rewrite.jit import ir_text

    results = lower_text(*arguments).values()
    click.echo(ir_text([lane.node for each in results for lane in each.lanes]), nl=False)
