"""NIR as a generated matcher sees it: the `Backend` protocol."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from rewrite.core import licences
from rewrite.core.modes import Mode
from rewrite.dialects.nir.engine import opcodes
from rewrite.dialects.nir.engine.code import LANE_COUNTS, Function, Instr, Kind, Source
from rewrite.dialects.nir.engine.describe import Rewrite
from rewrite.dialects.nir.engine.facts import Facts
from rewrite.dialects.nir.engine.operands import Operands, pick
from rewrite.lang.terms import Op
from rewrite.match.checks import UNKNOWN_GENERATION
from rewrite.optimise.shader import Run, Target
from rewrite.spec.equivalence import is_hint


@dataclass(eq=False, slots=True)
class _Literal:
    bits: int
    pattern: int


@dataclass(eq=False, slots=True)
class _Call:
    opcode: str
    bits: int
    operands: tuple[_Planned, ...]
    lanes: int
    flags: tuple[str, ...]


@dataclass(eq=False, slots=True)
class _Swizzled:
    value: _Call | _Swizzled
    indices: tuple[int, ...]


_Planned = Source | _Literal | _Call | _Swizzled


class NirBackend(Operands):
    """It lasts for one sweep of one function."""

    def __init__(self, function: Function, mode: Mode, target: Target, run: Run) -> None:
        super().__init__(mode)
        self._function, self._target = function, target
        self._matcher, self._asked, self._ops = run.matcher, run.asked, run.ops
        self._facts = Facts(mode)
        self._relied_on: list[tuple[Op, tuple[Source, ...]]] = []
        self._rewrite: Rewrite | None = None

    def rewrite(self, instr: Instr) -> tuple[str, Rewrite] | None:
        """Try the rules. The caller places the new instructions where `instr` was."""
        if self._relied_on:
            self._relied_on = []
        label = self._matcher(self, instr.whole)
        return (label, self._rewrite) if label and self._rewrite else None

    def fact(self, name: str, *values: Source) -> bool:
        op = self._asked.get(name)
        if not op or not self._facts.holds(op, values):
            return False
        self._relied_on.append((op, values))
        return True

    def option(self, name: str) -> bool:
        return name in self._target.options

    def gfx(self) -> int:
        return self._target.gfx or UNKNOWN_GENERATION

    def swizzle(self, value: _Planned, indices: tuple[int, ...]) -> _Planned:
        if isinstance(value, tuple):
            return pick(value, indices)
        return value if isinstance(value, _Literal) else _Swizzled(value, indices)

    def literal(self, bits: int, pattern: int) -> _Planned:
        return _Literal(bits, pattern)

    def build(
        self,
        opcode: str,
        bits: int,
        *operands: _Planned,
        lanes: int = 0,
        flags: tuple[str, ...] = (),
        omod: float = 1.0,
    ) -> _Planned:
        return _Call(opcode, bits, operands, lanes, flags)

    def replace(self, root: Source, new: _Planned, matched: tuple[Source, ...]) -> bool:
        old = root[0]
        instrs = [value for value, _ in matched]
        maker = _Maker(old, instrs, self._ops)
        is_float = bool(old.op and old.op.result.base == "float")
        source = maker.source(new, old.lanes, is_float)
        result = source[0] if source == source[0].whole else maker.copy(source)
        if any(instr.lanes not in LANE_COUNTS for instr, _ in maker.made):
            return False
        if result is old or any(v is old for _, sources in maker.made for v, _ in sources):
            return False  # It would read the value that it replaces.
        if result.kind is not Kind.CONST:
            facts = (
                values for op, values in self._relied_on if not is_hint(op) and op.kind == "fact"
            )
            for subject, _ in (value for values in facts for value in values):
                self._facts.analysis.evidence.rely_on(subject, old, instrs)
        for instr, sources in maker.made:
            # Reuse the root's name, so that its readers' lines need not be printed again.
            instr.name = old.name if instr is result else self._function.new_name()
            instr.set_sources(sources)
        old.replace_by(result)
        made = [instr for instr, _ in maker.made]
        self._rewrite = Rewrite(old, result, instrs, made, self._relied_on)
        return True


class _Maker:
    """Turns the plan of a replacement into instructions, operands first."""

    def __init__(self, root: Instr, matched: list[Instr], ops: Mapping[str, Op]) -> None:
        self.root, self.ops = root, ops
        self.inherited = 0
        for instr in (root, *matched):
            self.inherited |= licences.handed_on(instr.op, instr.flags) if instr.op else 0
        self.made: list[tuple[Instr, list[Source]]] = []

    def source(self, plan: _Planned, lanes: int, is_float: bool) -> Source:
        """The first `lanes` lanes of a planned value; with 0, all of them."""
        if isinstance(plan, _Literal):
            constant = self.new(plan.bits, 1, [])
            constant.make_constant([plan.pattern], is_float)
            return constant, (0,) * lanes
        if isinstance(plan, _Call):
            value, swizzle = self.call(plan, is_float).whole
        elif isinstance(plan, _Swizzled):
            value, swizzle = pick(self.source(plan.value, 0, is_float), plan.indices)
        else:
            value, swizzle = plan
        return value, swizzle[:lanes] if lanes else swizzle

    def call(self, plan: _Call, is_float: bool) -> Instr:
        op = self.ops[plan.opcode]
        lanes = op.result.lanes or plan.lanes or self.root.lanes
        # A select has no type, so its constants are shown as its reader takes them.
        floats = ("float", "uint") if is_float and op.name == "bcsel" else ("float",)
        sources = [
            self.source(operand, wanted.lanes or lanes, wanted.base in floats)
            for operand, wanted in zip(plan.operands, op.sources, strict=True)
        ]
        flags = self.inherited
        for name in plan.flags:
            flags |= licences.BY_NAME.get(name, 0)
        instr = self.new(plan.bits, lanes, sources)
        instr.make_alu(op, flags & (licences.float_flags_of(op) | licences.NO_WRAP))
        return instr

    def copy(self, source: Source) -> Instr:
        instr = self.new(source[0].bits, len(source[1]), [source])
        instr.make_alu(opcodes.vector(1), 0)
        return instr

    def new(self, bits: int, lanes: int, sources: list[Source]) -> Instr:
        instr = Instr(Kind.ALU, self.root.block, "", bits, lanes)
        instr.line = self.root.line
        if self.root.divergence:
            diverges = any(value.divergence == "div" for value, _ in sources)
            instr.divergence = "div" if diverges else "con"
        self.made.append((instr, sources))
        return instr
