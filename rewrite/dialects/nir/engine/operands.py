"""The half of the matchers' `Backend` protocol that only reads."""

from collections.abc import Sequence

from rewrite.core.licences import licences
from rewrite.core.modes import Mode
from rewrite.dialects.nir.engine.code import IN_ORDER, Block, Instr, Kind, Source
from rewrite.dialects.nir.engine.opcodes import COPIES

_NOWHERE = Block("", "", "")  # for constants that are not in the program


def pick(source: Source, lanes: Sequence[int]) -> Source:
    """Some lanes of an operand."""
    value, swizzle = source
    if len(lanes) == 1:
        return value, (swizzle[lanes[0]],)
    return value, tuple([swizzle[lane] for lane in lanes])


def through_copies(source: Source) -> Source:
    """The same lanes, read from behind any `mov` and `vecN`, as far as one value holds them all."""
    while source[0].opcode in COPIES:
        copy, swizzle = source
        if copy.opcode == "mov":
            source = pick(copy.sources[0], swizzle)
            continue
        parts = [copy.sources[lane] for lane in swizzle]
        if any(value is not parts[0][0] for value, _ in parts):
            break
        source = parts[0][0], tuple([lanes[0] for _, lanes in parts])
    return source


class Operands:
    def __init__(self, mode: Mode) -> None:
        self.float_mode = mode

    def opcode(self, value: Source) -> str | None:
        return value[0].opcode

    def operand(self, value: Source, index: int) -> Source:
        instr, lanes = value
        source = instr.sources[index]
        if lanes == IN_ORDER[instr.lanes] or (instr.op and instr.op.sources[index].lanes):
            return source
        return pick(source, lanes)

    def bits(self, value: Source) -> int:
        return value[0].bits

    def constant(self, value: Source) -> Sequence[int]:
        lanes = value[0].value
        return [lanes[lane] for lane in value[1]]

    def immediate(self, bits: int, lanes: Sequence[int]) -> Source:
        constant = Instr(Kind.CONST, _NOWHERE, "", bits, len(lanes))
        constant.make_constant(lanes, is_float=False)
        return constant.whole

    def same(self, a: Source, b: Source) -> bool:
        return a == b

    def flag(self, value: Source, name: str) -> bool:
        instr = value[0]
        return instr.op is not None and name in licences(instr.op, instr.flags)

    def omod(self, value: Source) -> float:
        return 1.0

    def used_once(self, value: Source) -> bool:
        return value[0].uses == 1

    def mode(self, name: str, bits: int) -> bool:
        return bits in (self.float_mode.ftz if name == "ftz" else self.float_mode.rtz)

    def lanes(self, value: Source) -> tuple[int, ...]:
        return value[1]

    def whole(self, value: Source) -> Source:
        return value[0].whole
