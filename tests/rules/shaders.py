"""Small shaders for the rule library, and what is left of them."""

import re
from functools import cache
from pathlib import Path

from rewrite import sources
from rewrite.apply import Optimiser
from rewrite.core.table import named
from rewrite.dialects.nir.engine.builder import Builder

RULES = Path(__file__).parents[2] / "rules"


@cache
def rule_set(*folders):
    return sources.load([RULES / folder for folder in folders])


def optimiser(options=(), folders=("algebraic", "lower")):
    """`make check` proves these rules, so they are not proved again here."""
    return Optimiser(rule_set(*folders), options=options, check=False)


def all_options():
    return sorted({name for s in rule_set("lower").scopes.values() for name in s.options})


def opcodes(text):
    """The ALU instructions of a shader in order, without moves."""
    names = re.findall(r"%\d+ = ([a-z]\w*)", text)
    return [name for name in names if name not in ("load_const", "mov")]


def one_of_each(names):
    """A shader with each opcode on inputs of its own. `flrp@16` gives a size other than 32."""
    b = Builder()
    for name in names:
        name, _, size = name.partition("@")
        inputs = [b.input(t.bits or int(size or 32), t.lanes or 1) for t in named(name).sources]
        b.output(getattr(b, name)(*inputs))
    return b.text()
