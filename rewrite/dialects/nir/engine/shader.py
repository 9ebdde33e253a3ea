"""A NIR shader, and the sweep that runs rules, folding, value numbering and clean-up together."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

from rewrite.core import licences
from rewrite.core.modes import Mode
from rewrite.dialects.nir.engine import cleanup, describe, opcodes, reader, writer
from rewrite.dialects.nir.engine.backend import NirBackend
from rewrite.dialects.nir.engine.code import Function, Instr, Kind
from rewrite.dialects.nir.engine.numbering import Numbering
from rewrite.dialects.nir.engine.syntax import syntax_of
from rewrite.optimise.flow import Flow
from rewrite.optimise.shader import Run, Shader, Target

# Register allocation or source modifiers usually make these free.
FREE = opcodes.COPIES | {"fneg", "fabs", "fsat"}
_CIRCLING = 50  # firings on what grew from one line, after which another order is tried


class NirShader(Shader):
    layer = "nir"
    name = "NIR"
    printer = "nir_print_shader"
    unit = "ALU lanes"
    header = re.compile(
        r"\bshader:\s+MESA_SHADER_|\bimpl\s+\S+\s*\{\s*$|\bfloat_controls_execution_mode:"
    )
    definition = re.compile(
        r"\b(?:(?:div|con)\s+)?(?:1|8|16|32|64)(?:x\d+)?\s+%\d+\S*\s+="
        r"|\bvec\d+\s+\d+\s+(?:(?:div|con)\s+)?ssa_\d+\s+="
    )

    def __init__(self, reading: reader.Reading, target: Target) -> None:
        floats = reading.floats
        self.parts, self.mode, self.target = reading.parts, floats.mode, target
        self.functions = [part for part in self.parts if isinstance(part, Function)]
        for function in self.functions:
            function.marks_exact, function.implied = floats.marks_exact, floats.implied
            if any(floats.implied.values()):
                _imply_flags(function, function.instructions())
        has_floats = any(instr.op and instr.op.is_float for instr in self.instructions())
        self.caveats = reading.caveats + ([floats.caveat] if floats.caveat and has_floats else [])
        self._merged: dict[str, str] = {}
        self._is_clean = False

    @staticmethod
    def starts(lines: Sequence[str], index: int) -> bool:
        return reader.starts(lines[index])

    @staticmethod
    def is_code(line: str) -> bool:
        return bool(syntax_of(line))

    @classmethod
    def read(cls, lines: Sequence[str], start: int, file: str, target: Target) -> tuple[Self, int]:
        opcodes.check_copies(target.ops)
        reading = reader.read_shader(lines, start, file, target)
        return cls(reading, target), reading.end

    def write(self) -> list[str]:
        lines: list[str] = []
        for part in self.parts:
            lines += [part] if isinstance(part, str) else writer.function_lines(part)
        return lines

    def instructions(self) -> Iterator[Instr]:
        for function in self.functions:
            yield from function.instructions()

    def size(self) -> int:
        return sum(1 for _ in self.instructions())

    def cost(self) -> int:
        return sum(i.lanes for i in self.instructions() if i.op and i.opcode not in FREE)

    def sweep(self, run: Run) -> bool:
        if not self._is_clean:
            # Copies, duplicates and dead code go first, since they would count as uses.
            self._is_clean = True
            while any([self._sweep(function, None) for function in self.functions]):
                pass
        return any([self._sweep(function, run) for function in self.functions])

    def _sweep(self, function: Function, run: Run | None) -> bool:
        """Visit each instruction after its operands. New instructions are visited at once."""
        changed = cleanup.remove_dead_code(function)
        numbering = Numbering()
        rules = run and _Rules(function, self.mode, self.target, run)
        firings = Counter[int]()
        for block in function.blocks:
            pending, block.instrs = block.instrs[::-1], []
            while pending:
                instr = pending.pop()
                if instr.op and not instr.removed:
                    changed |= cleanup.propagate_copies(instr)
                    changed |= not instr.removed and cleanup.fold(instr, self.mode)
                if instr.removed:
                    continue
                if equal := numbering.merge(instr):
                    self._note_merge(function, instr, equal)
                    changed = True
                elif rules and instr.op and (made := rules.rewrite(instr)) is not None:
                    firings[instr.line] += 1
                    if firings[instr.line] > _CIRCLING:
                        made = rules.outermost_first(made)
                    pending += reversed(made)
                    changed = True
                else:
                    block.instrs.append(instr)
        return changed

    def _note_merge(self, function: Function, gone: Instr, kept: Instr) -> None:
        if gone.kind in (Kind.PHI, Kind.PURE):
            self._merged[describe.input_name(function, gone)] = describe.input_name(function, kept)
            labels = (sorted(describe.operand_labels(function, instr)) for instr in (gone, kept))
            self._merged.update(zip(*labels, strict=True))

    def describe(self, flow: Flow) -> None:
        for function in self.functions:
            describe.describe_function(function, flow)

    def merged(self) -> dict[str, str]:
        return self._merged

    def locate(self, root: Any) -> tuple[int, str]:
        instr: Instr = root[0]
        near = [instr, *(value for value, _ in instr.sources)]
        return instr.line, f"{instr.name} = {describe.term_text(root, near)}"


class _Rules:
    """Fires a pass's rules, for one sweep of one function."""

    def __init__(self, function: Function, mode: Mode, target: Target, run: Run) -> None:
        self._function, self._mode, self._run = function, mode, run
        self._backend = NirBackend(function, mode, target, run)

    def rewrite(self, instr: Instr) -> list[Instr] | None:
        """The instructions that take its place, if a rule fires."""
        found = self._backend.rewrite(instr)
        if found:
            _complete_flags(self._function, found[1])
            self._run.fired(*found)
        return found[1].made if found else None

    def outermost_first(self, made: list[Instr]) -> list[Instr]:
        """One round in the order of Mesa's pass. Some of its rules settle only in that order."""
        for instr in made:
            if instr.op and not instr.removed:
                cleanup.fold(instr, self._mode)
        rewritten: list[Instr] = []
        for instr in reversed(made):
            new = self.rewrite(instr) if instr.op and not instr.removed else None
            rewritten[:0] = [instr] if new is None else new
        return rewritten


def _imply_flags(function: Function, instrs: Iterable[Instr]) -> None:
    for instr in instrs:
        if instr.op:
            instr.flags |= function.implied_flags(instr)


def _complete_flags(function: Function, rewrite: describe.Rewrite) -> None:
    """Until 26.0, any opcode could be exact, and one exact instruction made all new ones so."""
    _imply_flags(function, rewrite.made)
    matched = (rewrite.old, *rewrite.matched)
    if function.marks_exact and any(instr.flags & licences.NO_CONTRACT for instr in matched):
        for instr in rewrite.made:
            instr.flags |= licences.FLOAT_FLAGS if instr.op else 0
