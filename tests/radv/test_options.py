"""Holds `--driver radv` to the options that the real driver has, on each generation."""

import re

import pytest

from rewrite import sources
from rewrite.dialects.nir.drivers import members, options_set
from rewrite.radv.run import compile_shaders
from tests.radv.modules import COMPUTE, VERTEX, module

pytestmark = pytest.mark.mesa

CHIPS = {60: "pitcairn", 70: "bonaire", 80: "polaris10", 90: "vega10", 100: "navi10"}
CHIPS |= {103: "navi21", 110: "navi31", 115: "strix1", 120: "gfx1201"}
PROBE = """
#include "nir.h"
bool __real_nir_opt_algebraic(nir_shader *shader);
bool __wrap_nir_opt_algebraic(nir_shader *shader);
bool __wrap_nir_opt_algebraic(nir_shader *shader) {
   const nir_shader_compiler_options *options = shader->options;
   const shader_info *info = &shader->info;
   PRINTS
   return __real_nir_opt_algebraic(shader);
}
"""


def test_every_member_and_every_condition_of_mesas_table(radv, tmp_path):
    header = (radv.source / "src/compiler/nir/nir_shader_compiler_options.h").read_text()
    switches = re.findall(r"^   bool (\w+);", header, re.M)
    flags = re.findall(r"^   (nir_lower_\w+) = \(1 <<", header, re.M)
    assert len(switches) > 150 and len(flags) > 40
    field = dict.fromkeys(flags[: flags.index("nir_lower_drcp")], "lower_int64_options")
    table = sources.load(radv.source / "src/compiler/nir/nir_opt_algebraic.py")
    options = [option for scope in table.scopes.values() for option in scope.options.values()]
    numbers = {name: value for name, value in members("radv").items() if type(value) is int}

    tests = {f"member {name}": f"options->{name}" for name in switches}
    tests |= {f"member {name}": f"options->{name} == {n}" for name, n in numbers.items()}
    tests |= {f"flag {f}": f"options->{field.get(f, 'lower_doubles_options')} & {f}" for f in flags}
    tests |= {f"option {o.name}": o.condition or f"options->{o.name}" for o in options}
    prints = "".join(f'if ({test}) fputs("{name}\\n", stderr);\n' for name, test in tests.items())
    probe = radv.cached_object("nir_opt_algebraic.c", PROBE.replace("PRINTS", prints))
    driver = radv.variant([probe], ["nir_opt_algebraic"])

    for stage, model in (("MESA_SHADER_COMPUTE", COMPUTE), ("MESA_SHADER_VERTEX", VERTEX)):
        (shader := tmp_path / "a.spv").write_bytes(module(model))
        for gfx, chip in CHIPS.items():
            ours = {f"option {name}" for name in options_set("radv", gfx, options, stage)}
            for name, value in members("radv", gfx).items():
                is_flags = isinstance(value, frozenset)
                ours |= {f"flag {flag}" for flag in value} if is_flags else {f"member {name}"}
            real = set(compile_shaders(radv, driver, chip, [shader]).log.splitlines())
            assert ours == real & tests.keys(), (chip, stage)
