"""Keeps a float fact true after a rule has relied on it.

The analysis assumes that each instruction gives what its opcode defines. One with `nnan` or `ninf`
gives an undefined value on a NaN or an infinity, and a later rule may exploit that. So the
instructions behind the fact lose those licences, unless their being undefined would have made the
matched pattern undefined too.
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
        # Each instruction, with `reaches_root`: whether the root is undefined if it is. A pair is
        # visited once for each conclusion, so a long chain takes linear time.
        self._unvisited: set[tuple[Instr, bool]] = set()

    def note(self, instrs: Iterable[Instr]) -> None:
        self._unvisited.update(product(instrs, (False, True)))

    def rely_on(self, subject: Instr, root: Instr, matched: Collection[Instr]) -> None:
        """A rule that matched these instructions has relied on a fact about `subject`."""
        pending = [(subject, subject in _strict_inputs(root, matched))]
        seen = set(pending)
        while pending:
            instr, reaches_root = step = pending.pop()
            if step not in self._unvisited and instr.opcode not in COPIES:
                continue
            self._unvisited.discard(step)
            if not reaches_root:
                _revoke_licences(instr)
            moves = instr.opcode in COPIES or instr.opcode == "bcsel"
            for operand, _ in instr.sources:
                step = operand, reaches_root and (moves or operand in _strict_operands(instr))
                if operand.op and step not in seen:
                    seen.add(step)
                    pending.append(step)


def _revoke_licences(instr: Instr) -> None:
    # A conversion from an integer can overflow only at 16 bits.
    if instr.op and (_float_operands(instr) or instr.bits == 16):
        added = float_flags_of(instr.op) & (PRESERVE_INF | PRESERVE_NAN) & ~instr.flags
        if added:
            instr.flags, instr.text = instr.flags | added, None


def _strict_inputs(root: Instr, matched: Collection[Instr]) -> list[Instr]:
    """The root, and the values through which an undefined result would reach it."""
    found = [root]
    for instr in found:
        if instr is root or instr in matched:
            found += [operand for operand in _strict_operands(instr) if operand not in found]
    return found


def _strict_operands(instr: Instr) -> list[Instr]:
    """Operands that pass undefinedness on: it may be a NaN or an infinity that a flag forbids."""
    op = instr.op
    promises = op and op.result.lanes < 2 and licences(op, instr.flags) & {"nnan", "ninf"}
    return _float_operands(instr) if promises else []


def _float_operands(instr: Instr) -> list[Instr]:
    pairs = zip(instr.sources, instr.op.sources if instr.op else (), strict=False)
    return [operand for (operand, _), kind in pairs if kind.base == "float"]
