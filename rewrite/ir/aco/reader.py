"""Reads the text of `aco_print_program`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rewrite.errors import Diagnostic, InputError, Span
from rewrite.ir.aco.lift import Lifter
from rewrite.ir.aco.model import Instruction, Place, Temp, temps_of

_STAGE = re.compile(r"\s*ACO\s+shader\s+stage:")
_PROGRESS = re.compile(
    r"\s*After (Instruction Selection|Spilling|RA|lowering to hw instructions):\s*$"
)
_BLOCK = re.compile(r"\s*BB\d+\s*$")
_REMARK = re.compile(r"\s*($|/\* .*\*/\s*$|// |live in:|demand:|\[\d{6}\])")
_DEFINITION = re.compile(r"(l?[sv]\d{1,3}b?):\s+((?:\([\w-]+\))*)%(\d{1,9})(?!\d)(?::([^\s,]+))?")
_INSTRUCTION = re.compile(
    r"\s*(?:\([\w, ]+\)\s+)*(?:(?P<definitions>l?[sv]\d[^=]*)=\s+)?"
    r"(?P<opcode>(?:p|s|v|ds|lds|t?buffer|image|global|flat|scratch)_\w+|exp\b)(?P<rest>.*)"
)
_COPY_LINE = re.compile(r"\s*l?[sv]\d[^=]*=\s+\S")
TEMP = re.compile(r"%(\d{1,9})")
_LANE_MASK = re.compile(r"\b(s[12]):\s+\S+\s+=\s+v_cmp|,\s+(s[12]):\s+\S+\s+=\s+v_\w+_co_")
_ENDINGS = ("s_endpgm", "p_end_with_regs", "p_jump_to_epilog", "s_setpc_b64", "p_return")
_TRAILERS = ("s_code_end", "p_logical_end")
_CHANGES_EXEC = re.compile(
    r"p_(demote_to_helper|discard_if|end_wqm|exit_early_if\w*|init_exec\w*|call|logical_\w+)"
    r"|s_\w*(save|wr)exec\w*|v_cmpx_\w+"
)


@dataclass
class Listing:
    instructions: list[Instruction]
    exec: Temp
    last_number: int


def starts(lines: Sequence[str], index: int) -> bool:
    if _PROGRESS.match(lines[index]):
        return index + 1 == len(lines) or bool(_STAGE.match(lines[index + 1]))
    return bool(_STAGE.match(lines[index]))


def read(lines: Sequence[str], start: int, file: str) -> tuple[Listing, int]:
    return _Reader(lines, file).read(start)


class _Reader:
    def __init__(self, lines: Sequence[str], file: str) -> None:
        self.lines = lines
        self.file = file
        self.temps: dict[int, Temp] = {}
        self.phis: list[tuple[Instruction, str]] = []
        self.region = 0

    def read(self, start: int) -> tuple[Listing, int]:
        progress = _PROGRESS.match(self.lines[start])
        body = start + (2 if progress else 1)
        end = self._end(body)
        exec_mask = Temp(0, self._lane_mask_kind(self.lines[body:end]))
        # Later dumps have registers assigned, which a rewrite would have to respect.
        early = not progress or progress[1] == "Instruction Selection"
        lifter = Lifter(self.temps, exec_mask)
        instructions = [
            self._instruction(index, lifter) if early and index >= body else self._text(index)
            for index in range(start, end)
        ]
        for phi, rest in self.phis:
            phi.reads = self._reads(phi, rest)
        for instruction in instructions:
            for temp in instruction.reads:
                temp.users[instruction] += 1
        return Listing(instructions, exec_mask, max(self.temps, default=0)), end

    def _end(self, body: int) -> int:
        """The index after the shader's last line that is not blank."""
        end = index = body
        ended = False
        while index < len(self.lines):
            line = self.lines[index]
            if found := _INSTRUCTION.match(line):
                ended = found["opcode"] in _ENDINGS or (ended and found["opcode"] in _TRAILERS)
            elif _BLOCK.match(line):
                ended = False
            elif not (_REMARK.match(line) or _COPY_LINE.match(line)):
                break
            index += 1
            if line.strip():
                end = index
        if ended:
            return end
        if any(line.strip() for line in self.lines[index + 1 :]) and not starts(self.lines, index):
            raise self._error("this is not a line of an ACO shader", index, _CUT_HINT)
        last = min(index, len(self.lines) - 1) if end == body else end - 1
        raise self._error("the shader is truncated: it stops before `s_endpgm`", last)

    @staticmethod
    def _lane_mask_kind(lines: Sequence[str]) -> str:
        """The text leaves out the wave size, but a compare, carry or select shows it."""
        text = "\n".join(lines)
        if found := _LANE_MASK.search(text):
            return found[1] or found[2]
        if select := re.search(r"v_cndmask_b32\s.*%(\d+)", text):
            return "s1" if re.search(rf"\bs1:\s+\S*%{select[1]}\b", text) else "s2"
        return "s2"

    def _text(self, index: int) -> Instruction:
        line = self.lines[index]
        found = _INSTRUCTION.match(line)
        place = Place(index + 1, self.region)
        return Instruction(line, found["opcode"] if found else "", place)

    def _instruction(self, index: int, lifter: Lifter) -> Instruction:
        line = self.lines[index]
        if _BLOCK.match(line):
            self.region += 1
        instruction = self._text(index)
        found = _INSTRUCTION.match(line)
        if not found and not _COPY_LINE.match(line):
            return instruction
        # A copy of more than two values prints each on a line of its own.
        left, _, rest = line.partition("=")
        if found:
            left, rest = found["definitions"] or "", found["rest"]
        opcode = instruction.opcode
        if opcode.endswith("_phi"):
            self.phis.append((instruction, rest))
        else:
            instruction.reads = self._reads(instruction, rest)
        definitions = _DEFINITION.findall(left)
        if len(definitions) != (left.count(",") + 1 if left else 0):
            raise self._error("cannot read this instruction's definitions", index)
        instruction.definitions = tuple(
            self._define(instruction, kind, int(number))
            for kind, _, number, _ in definitions
            if int(number)
        )
        registers = [register for *_, register in definitions]
        if _CHANGES_EXEC.fullmatch(opcode) or any(name.startswith("exec") for name in registers):
            self.region += 1
        elif self._is_free(instruction.definitions, registers):
            self._lift(instruction, lifter, definitions[0][1], rest)
        return instruction

    @staticmethod
    def _is_free(definitions: tuple[Temp, ...], registers: list[str]) -> bool:
        """No definition is tied to a register, but for a carry or SCC."""
        return (
            len(definitions) == len(registers) > 0
            and not any(temp.kind.startswith("l") for temp in definitions)
            and not registers[0]
            and all(name in ("", "scc", "vcc", "vcc_lo") for name in registers[1:])
        )

    @staticmethod
    def _lift(instruction: Instruction, lifter: Lifter, flags: str, rest: str) -> None:
        instruction.copy = lifter.copy(instruction.opcode, instruction.definitions, rest)
        instruction.node = lifter.node(instruction.opcode, instruction.definitions, flags, rest)
        if instruction.node:
            instruction.reads = temps_of(instruction.node.sources)

    def _define(self, instruction: Instruction, kind: str, number: int) -> Temp:
        if number in self.temps:
            raise self._error(f"%{number} is defined twice", instruction.place.line - 1)
        temp = self.temps[number] = Temp(number, kind, instruction)
        return temp

    def _reads(self, instruction: Instruction, rest: str) -> tuple[Temp, ...]:
        numbers = [number for number in map(int, TEMP.findall(rest)) if number]
        for number in numbers:
            if number not in self.temps:
                message = f"%{number} is used before it is defined"
                raise self._error(message, instruction.place.line - 1, _CUT_HINT)
        return tuple(self.temps[number] for number in numbers)

    def _error(self, message: str, index: int, hint: str = "") -> InputError:
        line = self.lines[index]
        span = Span(self.file, index + 1, len(line) - len(line.lstrip()) + 1)
        return InputError(Diagnostic(message, span, hint, line))


_CUT_HINT = "the dump may be truncated, or mixed with other output"
