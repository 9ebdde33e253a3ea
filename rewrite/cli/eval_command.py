import click

from rewrite.errors import error
from rewrite.ops.calculate import calculate
from rewrite.ops.modes import Mode


@click.command("eval", context_settings={"ignore_unknown_options": True})
@click.argument("term")
@click.argument("values", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--mode", default="ieee", show_default=True, help="ieee, ftz, rtz or ftz+rtz.")
@click.option("--gfx", type=click.FloatRange(1, 25), default=10.3, help="The AMD generation.")
def command(term: str, values: tuple[str, ...], mode: str, gfx: float) -> None:
    """Evaluate a term, such as: eval 'fadd(a, b)' a=1.5 b=0x3f800000

    Free sizes are 32 bits. Give a vector as a=1.0,2.0,3.0.
    """
    given = {}
    for each in values:
        name, equals, value = each.partition("=")
        if not equals:
            raise error(f"`{each}` is not NAME=VALUE", hint="put the whole term in quotes")
        given[name.strip()] = value
    click.echo(calculate(term, given, Mode.parse(mode), round(gfx * 10)))
