"""Describes programs for harness.cpp, which builds them with ACO's builder."""

from typing import NamedTuple

from rewrite.core.modes import Mode
from rewrite.dialects.amd.encoding import encodings
from rewrite.dialects.amd.engine.lift import result_kinds

RADV_MODE = Mode.parse("ftz32")
VCC, EXEC, SCC = 106, 126, 253
PRECISE, KEEP_ZERO, KEEP_INF, KEEP_NAN, NUW = 1, 2, 4, 8, 16
LOOP_HEADER, LOOP_EXIT = 1, 2
_CLASSES = {"s1": 1, "s2": 2, "s4": 4, "v1": 33, "v2": 34, "v1b": 161, "v2b": 162}


class Temp(NamedTuple):
    number: int
    kind: str
    register: int = -1
    mark: int = 0  # 16 for `(is16bit)`, or 24

    def __str__(self):
        return f"temp,{self.number},{self.register},{self.mark}"


class Const(NamedTuple):
    value: int
    bits: int = 32

    def __str__(self):
        return f"const,{self.bits // 8},{self.value % (1 << self.bits)}"


def mode_bits(mode):
    """ACO's `float_mode::val`."""
    rounding = 3 * (32 in mode.rtz) | 12 * (16 in mode.rtz)
    return rounding | 48 * (32 not in mode.ftz) | 192 * (16 not in mode.ftz)


class Program:
    def __init__(self, gfx, inputs="", wave=64, mode=RADV_MODE):
        self.gfx, self.mode = gfx, mode
        self.mask = "s2" if wave == 64 else "s1"
        self.lines = [f"program {gfx} {wave} {mode_bits(mode)}"]
        self._count = 0
        kinds = [self.mask if kind == "mask" else kind for kind in inputs.split()]
        self.inputs = [self._temp(kind) for kind in kinds]
        registers = [2 * n + 256 * temp.kind.startswith("v") for n, temp in enumerate(self.inputs)]
        self._add("p_startpgm", map(self._definition, self.inputs, registers), [])

    def __str__(self):
        return "\n".join([*self.lines, "end\n"])

    def raw(self, opcode, kinds, *operands, flags=0, **fields):
        """Any instruction. The kinds `scc` and `exec` are definitions tied to that register."""
        temps, definitions = [], []
        for kind in kinds.split():
            if kind == "exec":
                definitions.append(self._definition(Temp(0, self.mask), EXEC))
                continue
            temps.append(self._temp({"scc": "s1", "mask": self.mask}.get(kind, kind)))
            definitions.append(self._definition(temps[-1], SCC if kind == "scc" else -1, flags))
            flags = 0
        self._add(opcode, definitions, operands, **fields)
        return temps

    def op(self, name, *operands, **fields):
        """An instruction that rules know, under this generation's name. Returns its result."""
        return self.op_and_carry(name, *operands, **fields)[0]

    def op_and_carry(self, name, *operands, **fields):
        form = encodings()[name]
        opcode = form.name(self.gfx)
        result = result_kinds(form)[0]
        if form.op.result.bits == 1:
            result = "scc" if form.has_scc else "mask"
        if form.on_masks and self.mask == "s1":
            opcode = form.op.attributes["wave32"]
        second = {"carry": "mask"}.get(form.second, form.second)
        return self.raw(opcode, f"{result} {second}", *operands, **fields)

    def load(self, name, vector, scalar, offset, **fields):
        """A load whose address is of the kind `name`. A register that it lacks is None."""
        no_vgpr, no_sgpr = (f"undef,{_CLASSES[kind]}" for kind in ("v1", "s1"))
        if name == "lds_address":
            return self.raw("ds_read_b32", "v1", vector, offset=offset)[0]
        if name == "scratch_address":
            operands = vector or no_vgpr, scalar or no_sgpr
            return self.raw("scratch_load_dword", "v1", *operands, offset=offset)[0]
        [descriptor] = self.raw("p_unit_test", "s4")
        if name == "smem_address":
            operands = [*[Const(offset)] * bool(offset or not scalar), *[scalar] * bool(scalar)]
            return self.raw("s_buffer_load_dword", "s1", descriptor, *operands)[0]
        operands = descriptor, vector or no_vgpr, scalar or Const(0)
        return self.raw("buffer_load_dword", "v1", *operands, offset=offset, **fields)[0]

    def copy(self, kind, operand):
        return self.raw("p_parallelcopy", kind, operand)[0]

    def keep(self, *operands):
        """An instruction that is not modelled, and is never removed."""
        self._count += 1
        self._add("p_unit_test", [], [Const(self._count), *operands])

    def block(self, mode_value=None, kind=0):
        mode = mode_bits(self.mode) if mode_value is None else mode_value
        self.lines.append(f"block {mode} {kind}")

    def _temp(self, kind):
        self._count += 1
        return Temp(self._count, kind)

    @staticmethod
    def _definition(temp, register, flags=0):
        return f"def={temp.number},{_CLASSES[temp.kind]},{register},{flags}"

    def _add(self, opcode, definitions, operands, **fields):
        settings = [f"{name}={int(value)}" for name, value in fields.items()]
        uses = [f"use={operand}" for operand in operands]
        self.lines.append(" ".join([opcode, *definitions, *uses, *settings]))
