"""The passes generated from the drivers' tables, against those that Mesa generates."""

import random
import re
import shutil
from dataclasses import replace

import pytest

from mesa_build import drivers
from mesa_build.build import run
from rewrite import sources
from rewrite.lang import guards
from rewrite.spec.equivalence import is_hint
from tests.dialects.nir.host.instances import make_instance
from tests.dialects.nir.host.support import both, mesa_warnings, side_by_side

pytestmark = pytest.mark.mesa

# What to give a pass for a parameter of each name.
ARGUMENTS = {
    "c": [
        "NULL",
        "&(struct v3d_compile){ .devinfo = &(struct v3d_device_info){ .ver = 42 } }",
        "&(struct v3d_compile){ .devinfo = &(struct v3d_device_info){ .ver = 71 } }",
    ],
    "nak": [f"&(struct nak_compiler){{ .sm = {sm} }}" for sm in (50, 70, 86)],
    "gpu_arch": ["7", "9", "11"],
}
NEED_C23 = {"jay_nir_algebraic"}  # for their headers, and gcc has it only from 13 on
HELPERS = {"r300_nir_algebraic": ["r300_nir.c"]}  # those that no header defines


@pytest.fixture(scope="module")
def tables(mesa_src):
    return {path.stem: path for path in drivers.tables(mesa_src)}


def generate(cli, table, output):
    done = cli("gen", table, "--target", "nir-c", "--no-check", "-o", output)
    assert (done.exit_code, done.stderr) == (0, "")
    return output


def test_every_table_compiles_with_its_drivers_headers(cli, build, tables, tmp_path):
    assert len(tables) >= 22
    for name, table in tables.items():
        source = generate(cli, table, tmp_path / f"{name}.c")
        passes = re.findall(r"""AlgebraicPass\(\s*["'](\w+)""", table.read_text())
        defined = re.findall(r"^bool\n(\w+)\(", source.read_text(), re.MULTILINE)
        assert set() < {*passes} <= {*defined}
        flags = [*build.flags, *drivers.include_flags(build, table), "-fsyntax-only", source]
        if name not in NEED_C23:
            run(["cc", "-std=c11", *mesa_warnings(build), *flags])
        elif clang := shutil.which("clang") or shutil.which("clang-14"):
            flags = [each for each in flags if not str(each).startswith("-m")]  # They are gcc's.
            run([clang, "-std=gnu2x", "-Werror=implicit-function-declaration", *flags])


def without_drivers_tests(form):
    """A shader's maker can neither set a parameter nor satisfy a helper that it does not know."""

    def is_drivers(atom):
        if isinstance(atom, guards.Asks):
            return atom.op.body is None or is_hint(atom.op)
        return isinstance(atom, guards.OptionIs) and atom.option.condition

    parts = guards.conjuncts(form.guard)
    kept = [part for part in parts if not any(map(is_drivers, guards.atoms(part)))]
    return replace(form, guard=guards.all_of(kept))


@pytest.mark.parametrize(
    "name",
    ["r300_nir_algebraic", "v3d_nir_lower_algebraic", "nak_nir_algebraic", "bifrost_nir_algebraic"],
)
def test_a_drivers_passes_print_what_mesas_do(cli, build, tables, spirv, tmp_path, name):
    table = tables[name]
    loaded = sources.load(table)
    calls = {}
    for each in loaded.tables[str(table)].passes:
        choices = [f", {value}" for _, param in each.params for value in ARGUMENTS[param]]
        calls |= {f"{each.name}_{n}": f"{each.name}(s{c})" for n, c in enumerate(choices or [""])}
    files = drivers.mesas_c(build, table, tmp_path / "a.c"), generate(cli, table, tmp_path / "b.c")
    flags = drivers.include_flags(build, table)
    own = [table.with_name(each) for each in HELPERS.get(name, ())]
    helpers = [build.compile(path, *flags, "-O0", "-ffunction-sections") for path in own]
    harness = side_by_side(build, files, calls, flags, helpers)

    rng = random.Random(name)
    real = [["options radv", f"load {path}", "run scalarize"] for path in spirv[::32]]
    changed = 0
    for call in calls:
        rules = [rule for rule in loaded.rules if rule.pass_name == call.rpartition("_")[0]]
        forms = [without_drivers_tests(f) for r in rules for f in r.forms if f.fires and f.sizings]
        made = (make_instance(form, rng, vector=vector) for form in forms for vector in (0, 1))
        setups = [*(instance.commands for instance in made if instance), *real]
        results = both(harness, setups, f"run mesa_{call}", f"run our_{call}")
        different = [(theirs, own) for theirs, own in results if theirs != own]
        assert not different, "\n".join([call, *different[0]])
        runs = [line for setup in setups[: -len(real)] for line in (*setup, f"run our_{call}")]
        changed += harness.run(runs).answers.count("1")
    assert changed >= len(loaded.rules) / 2
