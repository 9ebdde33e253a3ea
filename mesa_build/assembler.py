"""Writes the harness's commands that build a shader."""

from typing import NamedTuple

# Bits of `nir_fp_math_control`.
PRESERVE_SZ, PRESERVE_INF, PRESERVE_NAN, NO_CONTRACT, EXACT = 1, 2, 4, 8, 56
STRICT = PRESERVE_SZ | PRESERVE_INF | PRESERVE_NAN | EXACT
NUW, NSW = 1, 2


class Value(NamedTuple):
    number: int
    bits: int
    lanes: tuple[int, ...]

    def pick(self, *indices):
        return self._replace(lanes=tuple(self.lanes[i] for i in indices))


class Shader:
    def __init__(self):
        self.commands = ["begin"]
        self._count = 0

    def input(self, bits=32, lanes=1):
        return self._define(f"input {bits} {lanes}", bits, lanes)

    def const(self, bits, *values):
        masked = " ".join(str(value & (1 << bits) - 1) for value in values)
        return self._define(f"const {bits} {masked}", bits, len(values))

    def alu(self, opcode, *sources, bits=None, lanes=None, fp=0, wrap=0):
        """The size and the number of lanes are the first source's, unless they are given."""
        bits, lanes = bits or sources[0].bits, lanes or len(sources[0].lanes)
        read = " ".join(f"{s.number}:{''.join(f'{i:x}' for i in s.lanes)}" for s in sources)
        return self._define(f"alu {opcode} {bits} {lanes} {fp} {wrap} {read}", bits, lanes)

    def output(self, value):
        """Stores all lanes of the value's definition."""
        self.commands.append(f"output {value.number}")
        return self

    def branch(self, condition):
        self.commands.append(f"branch {condition.number}")
        return self

    def _define(self, command, bits, lanes):
        self.commands.append(command)
        self._count += 1
        return Value(self._count - 1, bits, tuple(range(lanes)))
