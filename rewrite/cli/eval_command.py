import click

from rewrite.core.calculate import calculate, lower_text
from rewrite.core.modes import Mode
from rewrite.errors import error


@click.command("eval", context_settings={"ignore_unknown_options": True})
@click.argument("term")
@click.argument("values", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--mode", default="ieee", show_default=True, help="ieee, ftz, rtz or ftz+rtz.")
@click.option("--gfx", type=click.FloatRange(1, 25), default=10.3, help="The AMD generation.")
@click.option("--emit-llvm", is_flag=True, help="Show the LLVM IR; no values are needed.")
def command(term: str, values: tuple[str, ...], mode: str, gfx: float, emit_llvm: bool) -> None:
    """Evaluate a term, such as: eval 'fadd(a, b)' a=1.5 b=0x3f800000

    Free sizes are 32 bits. Give a vector as a=1.0,2.0,3.0.
    """
    given = {}
    for each in values:
        name, equals, value = each.partition("=")
        if not equals:
            raise error(f"`{each}` is not NAME=VALUE", hint="put the whole term in quotes")
        given[name.strip()] = value
    if emit_llvm:
        from rewrite.jit import ir_text

        lanes = lower_text(term, given, Mode.parse(mode)).lanes
        click.echo(ir_text([lane.node for lane in lanes]), nl=False)
    else:
        click.echo(calculate(term, given, Mode.parse(mode), round(gfx * 10)))
