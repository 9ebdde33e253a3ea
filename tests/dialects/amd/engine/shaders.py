"""Small ACO shaders, written one instruction to a line or between semicolons."""

import re
from functools import cache

from rewrite.apply import read_dump
from rewrite.core.modes import Mode
from rewrite.optimise.driver import Driver
from rewrite.optimise.shader import Target
from rewrite.sources import load, load_text
from tests.conftest import ROOT

LIBRARY = ROOT / "rules" / "amd"
# %1 to %4 are VGPRs, %5 to %7 SGPRs, %8 and %9 halves, %10 and %11 lane masks, %12 to %14 doubles.
KINDS = ["v1"] * 4 + ["s1"] * 3 + ["v2b"] * 2 + ["s2"] * 2 + ["v2"] * 3
BLOCK = "BB{}\n/* logical preds: / linear preds: / kind: {}, */\n"


def shader(body):
    """The last instruction's first result is exported, unless the body has an `exp`."""
    inputs = ", ".join(f" {kind}: %{number}" for number, kind in enumerate(KINDS, 1))
    lines = [line.strip() for line in re.split("[;\n]", body) if line.strip()]
    if not any(line.startswith("exp ") for line in lines):
        lines.append(f"exp {re.search(r'%[0-9]+', lines[-1])[0]}")
    text = "After Instruction Selection:\nACO shader stage: SW (FS), HW (PIXEL_SHADER)\n"
    text += f"{BLOCK.format(0, 'top-level')}\t{inputs} = p_startpgm\n"
    for line in lines:
        number, _, kind = line[2:].partition(" ")
        text += BLOCK.format(number, kind or "uniform") if line[:2] == "BB" else f"\t {line}\n"
    return text + "\ts_endpgm\n"


@cache
def library():
    return load([LIBRARY]).rules


@cache
def driver(rules=None):
    chosen = library() if rules is None else load_text(f"layer vop3\n{rules}").rules
    return Driver(chosen, Target())


def rewrite_text(text, gfx=103, rules=None, mode=None, verify=True, mesa=None):
    running = driver(rules)
    target = Target(gfx=gfx, mode=mode and Mode.parse(mode), mesa=mesa, ops=running.ops)
    dump = read_dump(text, "shader.aco", target)
    running.target = target
    outcomes = [running.run(program, "shader.aco", verify=verify) for program in dump.shaders]
    return dump.text(), outcomes


def rewritten(body, **settings):
    """The body afterwards, in the same notation, without an export of one value."""
    text, _ = rewrite_text(shader(body), **settings)
    lines = [" ".join(line.split()) for line in text.splitlines()[5:-1] if "/*" not in line]
    return "; ".join(lines if "exp " in body else lines[:-1])
