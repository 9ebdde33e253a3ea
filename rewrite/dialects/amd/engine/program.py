"""An ACO shader, as the driver of `apply` uses it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Self

from rewrite.core.modes import Mode
from rewrite.core.table import builtins
from rewrite.dialects.amd.encoding import declared_among
from rewrite.dialects.amd.engine import reader, syntax, writer
from rewrite.dialects.amd.engine.describe import ProgramDescription
from rewrite.dialects.amd.engine.legal import Legaliser
from rewrite.dialects.amd.engine.model import Source
from rewrite.dialects.amd.engine.sweep import Sweep
from rewrite.dialects.amd.generations import GENERATIONS, gfx_name
from rewrite.errors import Span, error
from rewrite.optimise.flow import Flow
from rewrite.optimise.shader import Run, Shader, Target

RADV_MODE = Mode(ftz=frozenset({32}))


class AcoProgram(Shader):
    layer = "vop3"
    name = "ACO"
    printer = "aco_print_program"
    lookalikes = (
        (
            r"(?m)^[ \t]*[sv]_\w+ [sv]\[?\d",
            "machine code, which has registers",
            reader.TOO_LATE_HINT,
        ),
    )
    unit = "VALU instructions"
    header = re.compile(r"\bACO\s+shader\s+stage:|\bAfter (?:Instruction Selection|Spilling|RA):")
    definition = re.compile(rf"\b{syntax.DEFINITION.pattern}(?=.*\s=\s)")

    def __init__(self, listing: reader.Listing, target: Target, gfx: int) -> None:
        self.listing = listing
        self.target = target
        self.mode = RADV_MODE if target.mode is None else target.mode.on(builtins().layer("vop3"))
        self.legaliser = Legaliser(gfx, listing.exec, declared_among(target.ops.values()))
        self.caveats = listing.caveats
        self._run: Run | None = None

    @staticmethod
    def starts(lines: Sequence[str], index: int) -> bool:
        return reader.starts(lines, index)

    @staticmethod
    def is_code(line: str) -> bool:
        return reader.is_code(line)

    @classmethod
    def read(cls, lines: Sequence[str], start: int, file: str, target: Target) -> tuple[Self, int]:
        listing, end = reader.read(lines, start, file, target)
        if target.gfx not in GENERATIONS:
            message = "an ACO dump does not say which generation it is for"
            if target.gfx is not None:
                message = f"{gfx_name(target.gfx)} is not a generation that is modelled"
            *most, last = (f"--gfx {gfx / 10:g}" for gfx in GENERATIONS)
            raise error(message, Span(file, start + 1), f"give {', '.join(most)} or {last}")
        assert target.gfx
        return cls(listing, target, target.gfx), end

    def write(self) -> list[str]:
        return writer.write(self.listing.instructions, self.legaliser, self.listing.implied)

    def size(self) -> int:
        return sum(bool(each.opcode or each.node) for each in self.listing.instructions)

    def cost(self) -> int:
        return sum(each.is_valu for each in self.listing.instructions)

    def describe(self, flow: Flow) -> None:
        ProgramDescription(flow).add(self.listing.instructions)

    def locate(self, root: Source) -> tuple[int, str]:
        assert root.temp and root.temp.producer
        instruction = root.temp.producer
        text, _ = writer.line(instruction, self.legaliser, self.listing.implied)
        return instruction.site.line, text.strip()

    def sweep(self, run: Run) -> bool:
        sweep = Sweep(self.listing, self.legaliser, run, self.target, self.mode)
        starts_pass, self._run = run is not self._run, run
        changed = starts_pass and sweep.addresses()
        return sweep.nodes() or changed
