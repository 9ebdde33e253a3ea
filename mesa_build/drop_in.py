"""A replacement for Mesa's nir_opt_algebraic.c, generated from Mesa's own table."""

import re
import sys

from mesa_build.build import run

TABLE = "src/compiler/nir/nir_opt_algebraic.py"


def generate(src, output):
    options = ["--target", "nir-c", "--no-check", "-o", output]
    run([sys.executable, "-m", "rewrite", "gen", src / TABLE, *options])
    return output


def beside_mesas(source):
    """Compiler flags that rename `nir_opt_NAME` to `our_NAME`, so one program can hold both."""
    names = re.findall(r"^bool nir_opt_(\w+)\(", source.read_text(), re.MULTILINE)
    return [f"-Dnir_opt_{name}=our_{name}" for name in names]
