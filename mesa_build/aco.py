"""Enough of ACO to build, validate and print a `Program`, with assertions, on top of libnir."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from mesa_build.build import _locked, checked, run

_SOURCES = (
    *("ir", "validate", "print_ir", "opt_value_numbering", "dominance"),
    *("dead_code_analysis", "insert_exec_mask", "assembler"),
)


class Aco:
    def __init__(self, src):
        self.build = checked(src)
        self.amd = self.build.src / "src/amd"
        self.generated = self.build.dir / "aco"
        folders = [self.generated, *(self.amd / name for name in (".", "common", "compiler"))]
        # ACO's own build sets these, and the linker drops what refers to the rest of ACO.
        self.flags = [*(f"-I{folder}" for folder in folders), "-fno-exceptions", "-fno-rtti"]
        self.flags += ["-ffunction-sections", "-fdata-sections"]
        self._generate()
        sources = [self.amd / f"compiler/aco_{name}.cpp" for name in _SOURCES]
        sources.append(self.generated / "aco_opcodes.cpp")
        with ThreadPoolExecutor(2) as pool:
            self.objects = list(pool.map(lambda path: self.compile(path, "-O0"), sources))

    def compile(self, source, *flags):
        return self.build.compile(source, *self.flags, *flags)

    def link(self, name, objects, *flags):
        return self.build.link(name, [*objects, *self.objects], *flags)

    def _generate(self):
        """Runs the generators that meson runs only when it builds a whole AMD driver."""
        meson = (self.amd / "common/meson.build").read_text()

        def listed(variable):
            block = re.search(rf"{variable} = \[(.*?)\]", meson, re.DOTALL)[1]
            return re.findall(r"'(.*?)'", block)

        registers = ["../registers/makeregheader.py", *listed("amd_register_files")]
        packets = ["../packets/parse_cp_pm4_table_data_json.py", *listed("amd_packet_files")]
        commands = {
            "aco_opcodes.h": ["../compiler/aco_opcodes_h.py"],
            "aco_opcodes.cpp": ["../compiler/aco_opcodes_cpp.py"],
            "aco_builder.h": ["../compiler/aco_builder_h.py"],
            "amdgfxregs.h": [*registers, "--sort", "address", "--guard", "AMDGFXREGS_H"],
            "amd_cp_packets_gfx11.h": [*packets, "gfx11", "packets_h"],
            "amd_cp_packets_gfx12.h": [*packets, "gfx12", "packets_h"],
        }
        with _locked(self.generated / "lock"):
            for name, command in commands.items():
                if not (self.generated / name).exists():
                    text = run([sys.executable, *command], cwd=self.amd / "common")
                    (self.generated / name).write_text(text)


@cache
def aco(src):
    return Aco(src)
