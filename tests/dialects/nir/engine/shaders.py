"""Small shaders for tests, written as `nir_print` lines."""

import re
from pathlib import Path

from rewrite.apply import Optimiser
from rewrite.sources import LIBRARY, load_text

BLUR = Path(__file__).with_name("blur.nir")
RULES = """
add_zero: iadd(a, 0) => a
mul_one:  fmul(a, 1.0) => a  if not ftz
fuse:     fadd(fmul(a, b) as m, c) => ffma(a, b, c)  if contract and used_once(m)
"""


def function(body, header=""):
    return f"shader: MESA_SHADER_COMPUTE\n{header}impl main {{\n{body}\n}}\n"


def shader(body, outputs=None, header=""):
    """One block. %0 to %2 are 32-bit inputs, and %3 has four lanes. The last value is stored."""
    lines = [line.strip() for line in body.replace(";", "\n").splitlines() if line.strip()]
    stored = outputs.split() if outputs else re.findall(r"(%\d+) =", lines[-1])
    inputs = [f"32{'x4' * (n == 3)} %{n} = @source (base={n})" for n in range(4)]
    lines = ["block b0: // preds:", *inputs, *lines, *(f"@sink ({name})" for name in stored)]
    return function("\n".join([*lines, "// succs: b1", "block b1:"]), header)


def optimiser(rules="", **settings):
    imports = 'import "predicates.rw"\n' if "fact " not in rules else ""
    return Optimiser(load_text(imports + rules, str(LIBRARY / "t.rw")), check=False, **settings)


def run(rules, text, **settings):
    return optimiser(rules, **settings).apply(text, verify=True, clean_up=True)


def code(result):
    """The lines of a `shader` but its inputs, with single spaces."""
    lines = (" ".join(line.split()) for line in result.text.splitlines())
    return [line for line in lines if "%" in line and "@source" not in line]
