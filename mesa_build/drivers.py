"""The drivers' tables, and what it takes to compile their C without configuring the drivers."""

import re
import sys
from functools import cache

from mesa_build.build import run

_SHARED = ("gallium/include", "gallium/auxiliary", "mesa", "compiler")
_OWN = (
    "amd/common",
    "freedreno/common",
    "imagination/include",
    "imagination/common",
    "nouveau/headers",
)
_CSBGEN = "imagination/csbgen"
# Each generated header, and the command in `src` that writes it to `{}` or else prints it.
_GENERATED = {
    "intel/dev/intel_wa.h": "intel/dev/gen_wa_helpers.py intel/dev/mesa_defs.json {} {}.c",
    "intel/dev/intel_device_info_gen.h": "intel/dev/intel_device_info_gen_h.py {}",
    "jay_opcodes.h": "intel/compiler/jay/jay_opcodes_gen.py --header {} --code {}.c",
    "jay_extra_info.h": "intel/compiler/jay/jay_extra_info.h.py {}",
    **{
        f"csbgen/rogue/{name}.h": f"{_CSBGEN}/gen_pack_header.py {_CSBGEN}/rogue/{name}.xml"
        for name in ("cdm", "lls")
    },
    "pco_common.h": "imagination/pco/pco_common.h.py",
    "pco_ops.h": "imagination/pco/pco_ops.h.py",
}


def tables(src):
    scripts = sorted((src / "src").rglob("*.py"))
    found = (path for path in scripts if b"AlgebraicPass(" in path.read_bytes())
    return [path for path in found if not path.is_relative_to(src / "src/compiler/nir")]


def include_flags(build, table):
    src, generated = build.src / "src", _generated(build)
    above = [folder for folder in table.parents if folder.is_relative_to(src)]
    folders = [*above, *(src / each for each in (*_SHARED, *_OWN)), generated]
    return [f"-I{folder}" for folder in (*folders, generated / "intel/dev")]


def mesas_c(build, table, output):
    """Has Mesa's own generator write the table's passes."""
    options = re.findall(r"""add_argument\(\s*['"](-*out\w*)""", table.read_text())
    where = [*(name for name in options if name.startswith("-")), output] if options else []
    printed = run([sys.executable, table, "-p", build.src / "src/compiler/nir", *where])
    if not options:
        output.write_text(printed)
    return output


@cache
def _generated(build):
    folder = build.dir / "driver-headers"
    for name, command in _GENERATED.items():
        if not (header := folder / name).exists():
            header.parent.mkdir(parents=True, exist_ok=True)
            words = [word.format(header) for word in command.split()]
            printed = run([sys.executable, *words], cwd=build.src / "src")
            if "{}" not in command:
                header.write_text(printed)
    return folder
