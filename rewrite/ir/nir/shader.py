"""A NIR shader, and the sweep that runs rules, folding, value numbering and clean-up together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Self

from rewrite.ir.flow import Flow
from rewrite.ir.layer import Program, Run, Target
from rewrite.ir.nir import cleanup, describe, opcodes, reader, writer
from rewrite.ir.nir.backend import NirBackend
from rewrite.ir.nir.code import Function, Instr, Kind
from rewrite.ir.nir.numbering import Numbering
from rewrite.ops.modes import Mode

# Register allocation or source modifiers usually make these free.
FREE = opcodes.COPIES | {"fneg", "fabs", "fsat"}


class NirShader(Program):
    layer = "nir"
    unit = "ALU lanes"

    def __init__(self, parts: list[str | Function], mode: Mode, target: Target) -> None:
        self.parts, self.mode, self.target = parts, mode, target
        self.functions = [part for part in parts if isinstance(part, Function)]
        self._merged: dict[str, str] = {}
        self._is_clean = False

    @staticmethod
    def starts(lines: Sequence[str], index: int) -> bool:
        return bool(reader.SHADER.match(lines[index]) or reader.IMPL.match(lines[index]))

    @classmethod
    def read(cls, lines: Sequence[str], start: int, file: str, target: Target) -> tuple[Self, int]:
        parts, mode, end = reader.read_shader(lines, start, file, target.ops)
        return cls(parts, mode if target.mode is None else target.mode, target), end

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
            # `used_once` is right only when copies, duplicates and dead code are gone.
            self._is_clean = True
            while any([self._sweep(function, None) for function in self.functions]):
                pass
        return any([self._sweep(function, run) for function in self.functions])

    def _sweep(self, function: Function, run: Run | None) -> bool:
        """Visit each instruction after its operands. New instructions are visited at once."""
        changed = cleanup.remove_dead_code(function)
        numbering = Numbering()
        backend = run and NirBackend(function, self.mode, self.target, run)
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
                elif run and backend and instr.op and (found := backend.rewrite(instr)):
                    run.fired(*found)
                    pending += reversed(found[1].made)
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

    def place(self, root: Any) -> tuple[int, str]:
        instr: Instr = root[0]
        near = [instr, *(value for value, _ in instr.sources)]
        return instr.line, f"{instr.name} = {describe.term_text(root, near)}"
