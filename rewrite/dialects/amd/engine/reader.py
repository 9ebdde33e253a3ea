"""Reads the text of `aco_print_program`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rewrite.dialects.amd.encoding import declared_among
from rewrite.dialects.amd.engine import inputs, memory
from rewrite.dialects.amd.engine.lift import Lifter, result_kinds
from rewrite.dialects.amd.engine.model import Instruction, Node, Site, Temp, temps_of
from rewrite.dialects.amd.engine.operands import PRESERVE_FLAGS
from rewrite.dialects.amd.engine.syntax import (
    BLOCK,
    COPY_LINE,
    DEFINITION,
    INSTRUCTION,
    PROGRESS,
    STAGE,
    TEMP,
    has_registers,
    is_known,
)
from rewrite.errors import InputError, Span
from rewrite.optimise import excerpts
from rewrite.optimise.problems import MIXED_HINT, Caveat, Unusable, line_error
from rewrite.optimise.shader import PRESERVABLE, Target

TOO_LATE_HINT = (
    "rules need ACO's code from before its optimiser: capture it with RADV_DEBUG=shaders,preoptir"
)
_PRINTS_PRESERVE = (24, 3)  # the first release of Mesa with such flags in ACO
_LANE_MASK = re.compile(r"\b(s[12]):\s+\S+\s+=\s+v_cmp|,\s+(s[12]):\s+\S+\s+=\s+v_\w+_co_")
_ENDINGS = ("s_endpgm", "p_end_with_regs", "p_jump_to_epilog", "s_setpc_b64", "p_return")
_TRAILERS = ("s_code_end", "p_logical_end")
_NARROWS_EXEC = re.compile(r"p_(demote_to_helper|discard_if|end_wqm|exit_early_if\w*|logical_\w+)")
_WRITES_EXEC = re.compile(r"p_(init_exec\w*|call)|s_\w*(save|wr)exec\w*|v_cmpx_\w+")


@dataclass
class Listing:
    instructions: list[Instruction]
    exec: Temp
    last_number: int
    implied: frozenset[str]  # flags that instructions have, although their lines do not show them
    caveats: list[Caveat]


def starts(lines: Sequence[str], index: int) -> bool:
    if PROGRESS.match(lines[index]):
        return index + 1 == len(lines) or bool(STAGE.match(lines[index + 1]))
    return bool(STAGE.match(lines[index]))


def is_code(line: str) -> bool:
    """Disassembly has the same opcodes, but no temporaries."""
    return bool(INSTRUCTION.match(line) and TEMP.search(line))


def read(lines: Sequence[str], start: int, file: str, target: Target) -> tuple[Listing, int]:
    """Raises `Unusable` for a shader that has its registers."""
    return _Reader(lines, file).read(start, target)


class _Reader:
    def __init__(self, lines: Sequence[str], file: str) -> None:
        self.lines = lines
        self.file = file
        self.temps: dict[int, Temp] = {}
        self.phis: list[tuple[Instruction, str]] = []
        self.region = 1  # An excerpt's inputs come from region 0.
        self.scopes = [0]  # of the loops that are open, each numbered by its first region

    def read(self, start: int, target: Target) -> tuple[Listing, int]:
        lines, span = self.lines, Span(self.file, start + 1)
        progress = PROGRESS.match(lines[start])
        body = start + (2 if progress else 1 if STAGE.match(lines[start]) else 0)
        is_excerpt = body == start
        if progress and progress[1] != "Instruction Selection":
            raise _too_late(span, self._known_end(body)[0])
        end = (
            excerpts.find_end(lines, start, self.file, is_known) if is_excerpt else self._end(body)
        )
        if any(map(has_registers, lines[body:end])):
            raise _too_late(span, end)

        stage = "" if is_excerpt else lines[body - 1]
        implied, caveats = _implied_flags(stage, span, target)
        is_before_26 = target.mesa < (26, 0) if target.mesa else bool(stage) and "(" not in stage
        exec_mask = Temp(0, self._lane_mask_kind(lines[body:end]))
        lifter = Lifter(
            self.temps, exec_mask, implied, is_before_26, declared_among(target.ops.values())
        )
        implied |= {"no-reassoc"} if is_before_26 else set()
        code = range(body, end)
        if is_excerpt:
            self.scopes = [self.region]  # It may start inside a loop.
            stated = [index for index in code if excerpts.LIVENESS.match(lines[index])]
            code_only = sorted(set(code).difference(stated))
            instructions = [self._live_in(stated, code_only, lifter)]
            instructions += [self._instruction(index, lifter) for index in code_only]
        else:
            instructions = [self._text(index) for index in range(start, body)]
            instructions += [self._instruction(index, lifter) for index in code]
        instructions = [each for one in instructions for each in (one.address, one) if each]
        for phi, rest in self.phis:
            phi.reads = self._reads(phi, rest)
        if is_excerpt:
            instructions.append(self._live_out(stated, instructions))
        for instruction in instructions:
            for temp in instruction.reads:
                temp.users[instruction] += 1
        return Listing(instructions, exec_mask, max(self.temps, default=0), implied, caveats), end

    def _known_end(self, body: int) -> tuple[int, int]:
        """The index after the last known line that is not blank, and that of the first other."""
        end = index = body
        while index < len(self.lines) and is_known(self.lines[index]):
            index += 1
            if self.lines[index - 1].strip():
                end = index
        return end, index

    def _end(self, body: int) -> int:
        end, index = self._known_end(body)
        ended = False
        for line in self.lines[body:end]:
            if found := INSTRUCTION.match(line):
                ended = found["opcode"] in _ENDINGS or (ended and found["opcode"] in _TRAILERS)
            elif BLOCK.match(line):
                ended = False
        # A shader can have several ends, so a log line after one may be inside it.
        following = self.lines[index + 1 : index + 2]
        if ended and not any(BLOCK.match(line) or is_code(line) for line in following):
            return end
        rest = (self.lines[later] for later in range(index + 1, len(self.lines)))
        if any(line.strip() for line in rest) and not starts(self.lines, index):
            raise self._error("this is not a line of an ACO shader", index, MIXED_HINT)
        last = min(index, len(self.lines) - 1) if end == body else end - 1
        hint = "without its header, a part of a shader is read as an excerpt"
        raise self._error("the shader is truncated: it stops before `s_endpgm`", last, hint)

    def _live_in(self, stated: list[int], code: list[int], lifter: Lifter) -> Instruction:
        lines = (self.lines[index] for index in code)
        kinds = inputs.infer(lines, lifter.exec.kind, lifter.declared)
        for index in stated:
            kinds |= {int(n): kind for kind, _, n, _ in DEFINITION.findall(self.lines[index])}
        kinds.pop(0, None)
        listed = ", ".join(f"{kind}: %{number}" for number, kind in kinds.items())
        entry = Instruction(f"// {excerpts.LIVE_IN} {listed}".rstrip(), "", Site(0, 0))
        entry.definitions = tuple(self._define(entry, kind, n) for n, kind in kinds.items())
        return entry

    def _live_out(self, stated: list[int], instructions: list[Instruction]) -> Instruction:
        """An unread carry is taken as live, unless a list omits it. An unread SCC is dead."""
        lists = [index for index in stated if excerpts.LIVE_OUT in self.lines[index]]
        live = [temp for i in lists for temp in self._reads(self._text(i), self.lines[i])]
        read = {*live, *(temp for each in instructions for temp in each.reads)}
        for each in filter(lambda each: each.is_modelled, instructions):
            has_scc = each.node is not None and each.node.encoding.second == "scc"
            if read.isdisjoint(each.definitions) or not (lists or has_scc):
                live += [temp for temp in each.definitions if temp not in read]
            elif not lists and each.definitions[0] not in read:
                live.append(each.definitions[0])
        text = f"// {excerpts.LIVE_OUT} {', '.join(map(str, live)) or 'none'}"
        return Instruction(text, excerpts.LIVE_OUT, Site(0, self.region + 1, -1), reads=tuple(live))

    @staticmethod
    def _lane_mask_kind(lines: Sequence[str]) -> str:
        """The text leaves out the wave size, but a compare, carry, select or exec shows it."""
        text = "\n".join(lines)
        if found := _LANE_MASK.search(text):
            return found[1] or found[2]
        if select := re.search(r"v_cndmask_b32\s.*%(\d+)", text):
            return "s1" if re.search(rf"\bs1:\s+\S*%{select[1]}\b", text) else "s2"
        return "s1" if set(re.findall(r"%0:(exec\w*)", text)) == {"exec_lo"} else "s2"

    def _text(self, index: int) -> Instruction:
        line = self.lines[index]
        found = INSTRUCTION.match(line)
        site = Site(index + 1, self.region, self.scopes[-1])
        return Instruction(line, found["opcode"] if found else "", site)

    def _instruction(self, index: int, lifter: Lifter) -> Instruction:
        line = self.lines[index]
        if BLOCK.match(line) or excerpts.ELISION.match(line):
            self.region += 1
            self._follow_loops(index)
        instruction = self._text(index)
        found = INSTRUCTION.match(line)
        if not found and not COPY_LINE.match(line):
            return instruction
        left, _, rest = line.partition("=")
        if found:
            left, rest = found["definitions"] or "", found["rest"]
        opcode = instruction.opcode
        if opcode.endswith("_phi"):
            self.phis.append((instruction, rest))
        else:
            instruction.reads = self._reads(instruction, rest)
        definitions = DEFINITION.findall(left)
        if len(definitions) != (left.count(",") + 1 if left else 0):
            raise self._error("cannot read this instruction's definitions", index)
        instruction.definitions = tuple(
            self._define(instruction, kind, int(number))
            for kind, _, number, _ in definitions
            if int(number)
        )
        registers = [register for *_, register in definitions]
        if _WRITES_EXEC.fullmatch(opcode) or any(name.startswith("exec") for name in registers):
            self.region += 1
            self.scopes = [self.region]
        elif _NARROWS_EXEC.fullmatch(opcode):
            self.region += 1
        elif address := memory.lift(line, self.temps):
            # Old releases do not print `swizzled`, which sets the SGPR apart from the offset.
            if not (
                lifter.is_before_26 and opcode.startswith("buffer") and address.sources[1].temp
            ):
                self._split_off(instruction, address)
        elif self._is_free(instruction, registers):
            self._lift(instruction, lifter, definitions[0][1], rest, bool(registers[0]))
        return instruction

    def _follow_loops(self, index: int) -> None:
        """At the start of a block. Where its kind is not shown, any loop may have ended."""
        kinds = "".join(self.lines[index + 1 : index + 2]).partition(" kind:")[2]
        if not kinds or not BLOCK.match(self.lines[index]):
            self.scopes = [self.region]
            return
        if "loop-exit" in kinds:
            self.scopes = self.scopes[:-1] or [self.region]
        if "loop-header" in kinds:
            self.scopes.append(-self.region - 1)

    @staticmethod
    def _split_off(instruction: Instruction, node: Node) -> None:
        """Makes the address an instruction of its own, whose text is never written."""
        address = Instruction("", "", instruction.site, reads=temps_of(node.sources), node=node)
        address.definitions = (
            Temp(-instruction.site.line, result_kinds(node.encoding)[0], address),
        )
        others = list(instruction.reads)
        for temp in address.reads:
            others.remove(temp)
        instruction.address, instruction.reads = address, (*address.definitions, *others)

    @staticmethod
    def _is_free(instruction: Instruction, registers: list[str]) -> bool:
        """No definition is tied to a register, but for a carry or SCC."""
        definitions = instruction.definitions
        return (
            len(definitions) == len(registers) > 0
            and not any(temp.kind.startswith("l") for temp in definitions)
            and (not registers[0] or (registers == ["scc"] and instruction.opcode.startswith("s_")))
            and all(name in ("", "scc", "vcc", "vcc_lo") for name in registers[1:])
        )

    @staticmethod
    def _lift(
        instruction: Instruction, lifter: Lifter, flags: str, rest: str, is_tied: bool
    ) -> None:
        instruction.copy = lifter.copy(instruction.opcode, instruction.definitions, rest)
        instruction.node = lifter.node(instruction.opcode, instruction.definitions, flags, rest)
        if instruction.node and instruction.node.encoding.format != "sopc" and is_tied:
            instruction.node = None
        if instruction.node:
            instruction.reads = temps_of(instruction.node.sources)

    def _define(self, instruction: Instruction, kind: str, number: int) -> Temp:
        if number in self.temps:
            raise self._error(f"%{number} is defined twice", instruction.site.line - 1)
        temp = self.temps[number] = Temp(number, kind, instruction)
        return temp

    def _reads(self, instruction: Instruction, rest: str) -> tuple[Temp, ...]:
        numbers = [number for number in map(int, TEMP.findall(rest)) if number]
        for number in numbers:
            if number not in self.temps:
                message = f"%{number} is used before it is defined"
                raise self._error(message, instruction.site.line - 1, MIXED_HINT)
        return tuple(self.temps[number] for number in numbers)

    def _error(self, message: str, index: int, hint: str = "") -> InputError:
        return line_error(message, self.file, index + 1, self.lines[index], hint)


def _too_late(span: Span, end: int) -> Unusable:
    """The error for code after register allocation, which rewrites would not respect."""
    message = "this ACO code was printed after spilling or register allocation"
    return Unusable("vop3", message, span, TOO_LATE_HINT, end)


def _implied_flags(stage: str, span: Span, target: Target) -> tuple[frozenset[str], list[Caveat]]:
    """Old releases keep what must be preserved in the float mode, which they do not print."""
    preserved, caveats = target.preserve, []
    if preserved is None:
        is_old = target.mesa < _PRINTS_PRESERVE if target.mesa else stage and "(" not in stage
        preserved = PRESERVABLE if is_old else frozenset()
        if is_old:
            reason = "ACO before Mesa 24.3 does not print what a shader preserves"
            caveats.append(Caveat.withheld(reason, span))
    flags = frozenset(PRESERVE_FLAGS[name] for name in preserved)
    return flags and flags | {"no-reassoc"}, caveats
