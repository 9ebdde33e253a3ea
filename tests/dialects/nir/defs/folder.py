"""Mesa's own opcode table and constant folder, callable from Python."""

import ctypes
import runpy
from pathlib import Path

import numpy as np

import mesa_build
from rewrite.core.modes import IEEE

_FTZ = {16: 1 << 3, 32: 1 << 4, 64: 1 << 5}
_RTZ = {16: 1 << 9, 32: 1 << 10, 64: 1 << 11}


def mesa_opcodes(mesa_src):
    """The `Opcode` objects of `nir_opcodes.py`, by name."""
    return runpy.run_path(str(mesa_src / "src/compiler/nir/nir_opcodes.py"))["opcodes"]


class Folder:
    """`nir_eval_const_opcode`."""

    def __init__(self, mesa_src):
        self.opcodes = mesa_opcodes(mesa_src)
        source = Path(__file__).with_name("fold.c")
        flags = ("-shared", "-fPIC", "-fvisibility=default")
        library = mesa_build.checked(mesa_src).link("fold.so", [source], *flags)
        self._fold = ctypes.CDLL(str(library)).fold
        self._fold.restype = ctypes.c_bool

    def run(self, name, operands, bits, mode=IEEE):
        """The result's values and poison flags, each with a row for every lane.

        An operand is a list of uint64 arrays, one for each lane. `bits` is the size of the
        opcode's unsized types.
        """
        rows = np.array([lane for operand in operands for lane in operand], dtype=np.uint64)
        count = rows.shape[1]
        lanes = self.opcodes[name].output_size or 1
        values = np.zeros((lanes, count), np.uint64)
        poison = np.zeros(count, np.uint16)
        controls = sum(_FTZ[n] for n in mode.ftz) + sum(_RTZ[n] for n in mode.rtz)
        arrays = (rows.ctypes, values.ctypes, poison.ctypes)
        assert self._fold(name.encode(), bits, controls, count, *arrays), name
        return values, np.array([poison >> lane & 1 for lane in range(lanes)], dtype=bool)
