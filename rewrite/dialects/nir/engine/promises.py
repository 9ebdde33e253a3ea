"""Keeping a fact true after a rule has relied on it.

The analysis describes what the opcodes' definitions give. An instruction with `nnan` or `ninf` may
give any value instead, and a later rule may make use of that. It does no harm where the pattern
would have been undefined too. Elsewhere the instruction loses those licences.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import product

from rewrite.core.licences import PRESERVE_INF, PRESERVE_NAN, float_flags_of, licences
from rewrite.dialects.nir.engine.code import Instr
from rewrite.dialects.nir.engine.opcodes import COPIES


class Evidence:
    """The instructions from which the analysis has drawn a conclusion about floats."""

    def __init__(self) -> None:
        # With whether the pattern is undefined where they are. Each is dealt with once for each
        # conclusion, which keeps a long chain linear.
        self._unsecured: set[tuple[Instr, bool]] = set()

    def note(self, instrs: Iterable[Instr]) -> None:
        self._unsecured.update(product(instrs, (False, True)))

    def rely_on(self, subject: Instr, root: Instr, matched: Collection[Instr]) -> None:
        """A rule that matched these instructions has relied on a fact about `subject`."""
        pending = [(subject, subject in _undefining(root, matched))]
        seen = set(pending)
        while pending:
            instr, is_excused = step = pending.pop()
            if step not in self._unsecured and instr.opcode not in COPIES:
                continue
            self._unsecured.discard(step)
            if not is_excused:
                _withdraw(instr)
            moves = instr.opcode in COPIES or instr.opcode == "bcsel"
            for operand, _ in instr.sources:
                step = operand, is_excused and (moves or operand in _spoiling(instr))
                if operand.op and step not in seen:
                    seen.add(step)
                    pending.append(step)


def _withdraw(instr: Instr) -> None:
    # A conversion from an integer can overflow only at 16 bits.
    if instr.op and (_float_operands(instr) or instr.bits == 16):
        added = float_flags_of(instr.op) & (PRESERVE_INF | PRESERVE_NAN) & ~instr.flags
        if added:
            instr.flags, instr.text = instr.flags | added, None


def _undefining(root: Instr, matched: Collection[Instr]) -> list[Instr]:
    """The values that leave the root undefined if they are."""
    found = [root]
    for instr in found:
        if instr is root or instr in matched:
            found += [operand for operand in _spoiling(instr) if operand not in found]
    return found


def _spoiling(instr: Instr) -> list[Instr]:
    """An undefined operand may be the very NaN or infinity that the instruction rules out."""
    op = instr.op
    promises = op and op.result.lanes < 2 and licences(op, instr.flags) & {"nnan", "ninf"}
    return _float_operands(instr) if promises else []


def _float_operands(instr: Instr) -> list[Instr]:
    pairs = zip(instr.sources, instr.op.sources if instr.op else (), strict=False)
    return [operand for (operand, _), kind in pairs if kind.base == "float"]
