"""What is known about one lane of a value: float properties, and bits.

Each step is a proved rule of `floats.rw` or `bits.rw`. The analysis does not look through phis. It
ignores flags, and `promises` makes up for that.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rewrite import sources
from rewrite.core.folding import folded
from rewrite.core.modes import Mode
from rewrite.dialects.nir.engine.code import Instr, Kind, Source
from rewrite.dialects.nir.engine.operands import Operands, through_copies
from rewrite.dialects.nir.engine.promises import Evidence
from rewrite.emit import python
from rewrite.lang.terms import FLOAT_SIZES, Call, Op, Var

FLOAT_RULES = Path(__file__).with_name("floats.rw")
BIT_RULES = Path(__file__).with_name("bits.rw")
_MAX_DEPTH = 24


class KnownBits(NamedTuple):
    must: int  # set in every value
    may: int  # set in some value


@cache
def float_properties() -> dict[str, Op]:
    """The facts of `floats.rw`."""
    return dict(_float_matcher().facts)


@cache
def _float_matcher() -> python.Matcher:
    return python.load(sources.load(FLOAT_RULES).rules)


class _Bound(NamedTuple):
    op: Op
    constants: tuple[int, ...]  # the operands that must be constant
    sizes: frozenset[tuple[int, ...]]  # of the operands and the result, as proved


@cache
def _bounds() -> dict[Op, list[_Bound]]:
    bounds: dict[Op, list[_Bound]] = {}
    for form in (form for rule in sources.load(BIT_RULES).rules for form in rule.forms):
        call, bound = form.pattern.args
        assert isinstance(call, Call) and isinstance(bound, Call)
        constants = tuple(i for i, arg in enumerate(call.args) if isinstance(arg, Var))
        sizes = frozenset(tuple(s[term.size] for term in (*call.args, call)) for s in form.sizings)
        bounds.setdefault(call.op, []).append(_Bound(bound.op, constants, sizes))
    return bounds


class Analysis(Operands):
    """It caches answers, so make a new one after changing a value that it was asked about.

    It is also the `Backend` of the float rules' matcher, whose root is a made-up instruction.
    """

    def __init__(self, mode: Mode) -> None:
        super().__init__(mode)
        self._answers: dict[tuple[str, Source], Any] = {}
        self._depth = 0
        self.evidence = Evidence()

    def fact(self, name: str, value: Source) -> bool:
        """Whether a single lane has one of the `float_properties`."""
        return bool(self._answer(name, value, self._conclude, False))

    def known_bits(self, value: Source) -> KnownBits:
        unknown = KnownBits(0, (1 << value[0].bits) - 1)
        known: KnownBits = self._answer("", value, self._bound, unknown)
        return known

    def _answer(
        self, name: str, value: Source, work_out: Callable[[str, Source], Any], unknown: Any
    ) -> Any:
        value = through_copies(value)
        instr = value[0]
        if instr.kind is Kind.CONST:
            return work_out(name, value)
        if not self.opcode(value) or self._depth >= _MAX_DEPTH:
            return unknown
        if (name, value) not in self._answers:
            self._depth += 1
            self._answers[name, value] = work_out(name, value)
            self._depth -= 1
        return self._answers[name, value]

    def _conclude(self, name: str, value: Source) -> bool:
        instr = value[0]
        if instr.bits not in FLOAT_SIZES:
            return False
        if instr.kind is Kind.CONST:
            operands = (tuple(self.constant(value)),)
            fact = float_properties()[name]
            return folded(fact, operands, (instr.bits,), 1, self.float_mode) == (1,)
        question = Instr(Kind.FIXED, instr.block, "", 1, 1)
        question.opcode, question.sources = name.removeprefix("is_"), [value]
        return bool(_float_matcher().passes["nir", "main"](self, question.whole))  # type: ignore[arg-type]

    def _bound(self, _: str, value: Source) -> KnownBits:
        instr = value[0]
        if not instr.op:
            return KnownBits(*[self.constant(value)[0]] * 2)
        must, may = 0, (1 << instr.bits) - 1
        sizes = tuple(operand.bits for operand, _ in instr.sources)
        for bound in _bounds().get(instr.op, ()):
            known = [self.known_bits(self.operand(value, i)) for i in range(len(sizes))]
            if (*sizes, instr.bits) not in bound.sizes:
                continue
            if any(known[index].must != known[index].may for index in bound.constants):
                continue
            low, high = (
                folded(
                    bound.op, tuple((k[end],) for k in known), sizes, instr.bits, self.float_mode
                )
                for end in (0, 1)
            )
            may &= high[0] if high else may
            must |= low[0] if low and bound.op is instr.op else 0
        return KnownBits(must, may)

    def opcode(self, value: Source) -> str | None:
        """A user's opcode may have the name of a built-in one, and another meaning."""
        op = value[0].op
        return None if op and not op.is_builtin else value[0].opcode

    def literal(self, bits: int, pattern: int) -> None:
        return None

    def replace(self, root: Source, new: None, matched: tuple[Source, ...]) -> bool:
        self.evidence.note(value for value, _ in matched)
        return True
