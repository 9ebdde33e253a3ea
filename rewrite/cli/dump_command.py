"""`rewrite dump`: from SPIR-V to NIR and ACO dumps."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from rewrite import files
from rewrite.apply import parse_generation
from rewrite.cli import outputs
from rewrite.core.cpus import core_count
from rewrite.dialects.amd.generations import GENERATIONS, gfx_name
from rewrite.errors import InputError, error
from rewrite.radv import spirv
from rewrite.radv.build import build
from rewrite.radv.dump import dump, dump_files, dumping_driver
from rewrite.radv.run import NotCompiled


@click.command("dump")
@click.argument("paths", metavar="FOLDER_OR_SPV...", nargs=-1, required=True, type=Path)
@click.option(
    "-o", "--output", required=True, metavar="DIR", type=Path, help="The folder for the dumps."
)
@click.option(
    "--mesa-src",
    envvar="MESA_SRC",
    metavar="TREE",
    type=Path,
    help="A checkout of Mesa 26.1. [default: MESA_SRC]",
)
@click.option(
    "--gfx",
    multiple=True,
    default=["10.3"],
    metavar="VERSION",
    help="The AMD generation. Repeat it for more ACO dumps; NIR is for the first. [default: 10.3]",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, max=86400, min_open=True),
    default=120,
    metavar="SECONDS",
    help="The time for one compile. [default: 120]",
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=0),
    metavar="N",
    help="Compiles at a time. [default: one for each core]",
)
def command(
    paths: tuple[Path, ...],
    output: Path,
    mesa_src: Path | None,
    gfx: tuple[str, ...],
    timeout: float,
    jobs: int | None,
) -> None:
    """Compile SPIR-V with RADV, with no GPU, and write its NIR and ACO dumps.

    DIR gets spv/, nir/, nir-late/ and aco/. The first run builds RADV into the cache folder.
    """
    generations = list(dict.fromkeys(map(_generation, gfx)))
    shaders = spirv.find(paths, leave_out=output / "spv")
    problems = {
        name: f"{path} {why}" for name, path in shaders.items() if (why := spirv.problem(path))
    }
    if len(problems) == len(shaders):
        raise InputError(*problems.values())
    if output.exists() and not output.is_dir():
        raise error(f"{output} is not a folder", hint="-o names the folder for the dumps")
    wanted = [name for name in shaders if name not in problems]
    places = [output / each for name in wanted for each in dump_files(name, generations).values()]
    copies = {name: output / "spv" / f"{name}.spv" for name in wanted}
    copies = {name: at for name, at in copies.items() if at.resolve() != shaders[name].resolve()}
    outputs.check_outputs([*places, *copies.values()], shaders.values())
    if not mesa_src:
        raise error("no Mesa tree was named", hint="give --mesa-src, or set MESA_SRC")
    radv = build(mesa_src)
    driver = dumping_driver(radv)

    def write(name: str) -> None:
        try:
            dumps = dump(radv, driver, name, shaders[name], generations, timeout)
        except NotCompiled as failure:
            problems[name] = failure.diagnostics[0].message
            return
        copy = {copies[name]: shaders[name].read_bytes()} if name in copies else {}
        files.write_files({output / place: text for place, text in dumps.items()} | copy)

    pool = ThreadPoolExecutor(jobs or core_count())
    try:
        done = pool.map(write, wanted)
        hidden = not sys.stderr.isatty()
        with click.progressbar(done, len(wanted), "compiling", hidden, file=sys.stderr) as bar:
            list(bar)
    finally:
        pool.shutdown(cancel_futures=True)
    for name in filter(problems.__contains__, shaders):
        click.echo(f"error: {problems[name]}", err=True)
    count = f"{len(shaders) - len(problems)} of " * bool(problems) + str(len(shaders))
    click.echo(f"dumped {count} shader{'s' * (len(shaders) != 1)} into {output}")
    if problems:
        raise click.exceptions.Exit(1)


def _generation(text: str) -> int:
    gfx = parse_generation(text)
    if gfx not in GENERATIONS:
        known = ", ".join(gfx_name(each).removeprefix("gfx") for each in GENERATIONS)
        raise error(f"`{text}` is not a generation that is modelled", hint=f"give one of {known}")
    return gfx
