"""An expression as a program for the generated matcher to rewrite, so that loops can be seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rewrite.core.evaluate import fold_op
from rewrite.core.lower import NoMeaning
from rewrite.lang.guards import LICENCES
from rewrite.lang.terms import Op

SOME_CONSTANT = "#"  # starts the name of an unknown that is a constant

# The licences that a flag on a new instruction takes away.
_DENIES = {
    "exact": {"contract", "inexact"},
    "preserve_sz": {"nsz"},
    "preserve_inf": {"ninf"},
    "preserve_nan": {"nnan"},
}


@dataclass(eq=False, slots=True)
class Definition:
    """An instruction, a constant or an unknown value. Equal ones are one object."""

    op: Op | None
    bits: int
    width: int
    operands: tuple[Value, ...] = ()
    constant: tuple[int, ...] = ()
    name: str = ""
    # Its flags and modifiers. On a built-in layer, a licence here is one that it lacks.
    flags: frozenset[str] = frozenset()
    whole: Value = field(init=False, repr=False)  # all its lanes, in order
    is_constant: bool = field(init=False)  # All its unknowns are `SOME_CONSTANT`.

    def __post_init__(self) -> None:
        self.whole = Value(self, tuple(range(self.width)))
        self.is_constant = self.name[:1] in ("", SOME_CONSTANT) and all(
            operand.definition.is_constant for operand in self.operands
        )


class Value(NamedTuple):
    definition: Definition
    lanes: tuple[int, ...]


# Something that the backend says yes to: ("option", name), ("flag", licence), (mode, bits),
# ("fact", name, values...) or ("shared", definition).
Switch = tuple[Hashable, ...]


class Pool:
    """Makes values. Like an optimiser, it folds constants and merges equal instructions."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], Value] = {}

    def unknown(self, name: str, bits: int, width: int) -> Value:
        return self._leaf(bits, width, (), name)

    def constant(self, bits: int, lanes: Sequence[int]) -> Value:
        return self._leaf(bits, len(lanes), tuple(lanes), "")

    def instruction(
        self,
        op: Op,
        bits: int,
        width: int,
        operands: tuple[Value, ...],
        flags: frozenset[str] = frozenset(),
    ) -> Value:
        key = op, bits, width, operands, flags
        if (value := self._known.get(key)) is None:
            value = self._known[key] = self._simplified(*key)
        return value

    def _simplified(
        self, op: Op, bits: int, width: int, operands: tuple[Value, ...], flags: frozenset[str]
    ) -> Value:
        if operands and all(operand.definition.constant for operand in operands):
            lanes = [[v.definition.constant[lane] for lane in v.lanes] for v in operands]
            sizes = [operand.definition.bits for operand in operands]
            try:
                folded = fold_op(op, lanes, sizes, bits, modifiers=flags)
                return self.constant(bits, [folded[i % len(folded)] or 0 for i in range(width)])
            except NoMeaning:
                pass
        if op.is_builtin and op.name in ("neg", "abs") and (inner := operands[0].definition).op:
            if op.name == "neg" and inner.op is op:
                return inner.operands[0]
            if op.name == "abs" and inner.op.name in ("neg", "abs"):
                return self.instruction(op, bits, width, inner.operands)
        return Definition(op, bits, width, operands, flags=flags).whole

    def with_operands(self, old: Definition, operands: tuple[Value, ...]) -> Value:
        assert old.op
        if operands == old.operands:
            return old.whole
        return self.instruction(old.op, old.bits, old.width, operands, old.flags)

    def swizzle(self, value: Value, indices: Sequence[int]) -> Value:
        definition, lanes = value
        if len(indices) == len(lanes) == definition.width == 1:
            return value
        picked = tuple(lanes[min(index, len(lanes) - 1)] for index in indices)
        if definition.constant:
            return self.constant(definition.bits, [definition.constant[lane] for lane in picked])
        return Value(definition, picked)

    def _leaf(self, bits: int, width: int, constant: tuple[int, ...], name: str) -> Value:
        key = bits, width, constant, name
        if (value := self._known.get(key)) is None:
            value = self._known[key] = Definition(None, bits, width, (), constant, name).whole
        return value


def is_implicit(op: Op | None, flag: str) -> bool:
    """A built-in layer's instruction has a licence unless it is marked as lacking it."""
    return flag in LICENCES and (op is None or op.ir.is_builtin)


def definitions(root: Value) -> Iterator[Definition]:
    seen, stack = set(), [root.definition]
    while stack:
        if (definition := stack.pop()) not in seen:
            seen.add(definition)
            yield definition
            stack += [operand.definition for operand in definition.operands]


class _New(NamedTuple):
    """A replacement, to be made once the matched instructions are known."""

    make: Callable[[int], Value]  # given the lanes that its user wants
    result: Callable[[str, int], _New] | None = None  # given another result's opcode and size


class _Match(NamedTuple):
    """What the matcher did with an instruction, and all that it asked besides its shape."""

    granted: frozenset[Switch]
    refused: dict[Switch, None]
    used_once: dict[Definition, bool]
    label: str | None
    result: Value | None


class Rewriter:
    """A pass of a matcher. The same instructions come up in run after run, so it remembers."""

    def __init__(self, match: Callable[..., str | None]) -> None:
        self.match = match
        self.earlier: dict[tuple[Definition, int], list[_Match]] = defaultdict(list)


@dataclass
class TrialProgram:
    """The `Backend` for one run. It answers no to whatever is not in `switches`."""

    pool: Pool
    ops: Callable[[str], Op]
    switches: frozenset[Switch]
    generation: int
    refused: dict[Switch, None] = field(default_factory=dict)  # asked about, and off
    fact_names: Mapping[str, str] = field(default_factory=dict)  # where the switches' are others
    replacement: Value | None = None  # the latest
    _old: Collection[Definition] = ()  # the program as the sweep found it
    _uses: dict[Definition, int] | None = None
    _asked: dict[Switch, None] = field(default_factory=dict)
    _counted: dict[Definition, bool] = field(default_factory=dict)
    _matched: tuple[Value, ...] = ()

    def sweep(self, root: Value, rewriter: Rewriter) -> tuple[Value, list[str]]:
        """Offers each instruction to the matcher once, users first, as a compiler's pass does."""
        self._old, self._uses = set(definitions(root)), None
        fired: list[str] = []
        return self._visit(root, rewriter, {}, fired), fired

    def _visit(
        self, value: Value, rewriter: Rewriter, done: dict[Definition, Value], fired: list[str]
    ) -> Value:
        definition = value.definition
        if not definition.op:
            return value
        if definition not in done:
            done[definition] = definition.whole  # for a replacement that holds its own root
            if definition in self._old and (match := self._match(definition, rewriter)).label:
                assert match.result
                fired.append(match.label)
                done[definition] = self._visit(match.result, rewriter, done, fired)
            else:
                operands = [
                    self._visit(each, rewriter, done, fired) for each in definition.operands
                ]
                done[definition] = self.pool.with_operands(definition, tuple(operands))
        return self.pool.swizzle(done[definition], value.lanes)

    def _match(self, definition: Definition, rewriter: Rewriter) -> _Match:
        earlier = rewriter.earlier[definition, self.generation]
        for match in earlier:
            if self._would_repeat(match):
                break
        else:
            self._asked, self._counted = {}, {}
            label = rewriter.match(self, definition.whole)
            granted = self.switches.intersection(self._asked)
            refused = dict.fromkeys(switch for switch in self._asked if switch not in granted)
            earlier.append(
                match := _Match(granted, refused, self._counted, label, self.replacement)
            )
        self.refused.update(match.refused)
        return match

    def _would_repeat(self, match: _Match) -> bool:
        if not (match.granted <= self.switches and self.switches.isdisjoint(match.refused)):
            return False
        counted = match.used_once
        return not counted or all(self._is_used_once(each) == counted[each] for each in counted)

    def _is_used_once(self, definition: Definition) -> bool:
        if (uses := self._uses) is None:
            uses = self._uses = defaultdict(int)
            for operand in (operand for each in self._old for operand in each.operands):
                uses[operand.definition] += 1
            for each in self._old:  # A modifier's users are the users of what it modifies.
                if each.op and "modifier" in each.op.attributes:
                    uses[each.operands[0].definition] += uses[each] - 1
        return uses[definition] <= 1 and ("shared", definition) not in self.switches

    def _on(self, *switch: Hashable) -> bool:
        self._asked[switch] = None
        return switch in self.switches

    def opcode(self, value: Value) -> str | None:
        definition = value.definition
        return definition.op.name if definition.op else "const" if definition.constant else None

    def operand(self, value: Value, index: int) -> Value:
        definition, lanes = value
        op, operand = definition.op, definition.operands[index]
        assert op
        if (
            op.sources[index].lanes
            or len(lanes) == len(operand.lanes) == operand.definition.width == 1
        ):
            return operand
        return self.pool.swizzle(operand, lanes)

    def bits(self, value: Value) -> int:
        return value.definition.bits

    def constant(self, value: Value) -> list[int]:
        return [value.definition.constant[lane] for lane in value.lanes]

    def same(self, a: Value, b: Value) -> bool:
        return a == b

    def flag(self, value: Value, name: str) -> bool:
        if is_implicit(value.definition.op, name):
            return name not in value.definition.flags and self._on("flag", name)
        return name in value.definition.flags

    def omod(self, value: Value) -> float:
        settings = (flag.partition("=") for flag in value.definition.flags)
        return next((float(factor) for name, _, factor in settings if name == "omod"), 1.0)

    def used_once(self, value: Value) -> bool:
        once = self._counted[value.definition] = self._is_used_once(value.definition)
        return once

    def fact(self, name: str, *values: Value) -> bool:
        return self._on("fact", self.fact_names.get(name, name), *values)

    def immediate(self, bits: int, lanes: Sequence[int]) -> Value:
        return self.pool.constant(bits, lanes)

    def mode(self, name: str, bits: int) -> bool:
        return self._on(name, bits)

    def option(self, name: str) -> bool:
        return self._on("option", name)

    def gfx(self) -> int:
        return self.generation

    def lanes(self, value: Value) -> tuple[int, ...]:
        return value.lanes

    def whole(self, value: Value) -> Value:
        return value.definition.whole

    def swizzle(self, value: Value | _New, indices: tuple[int, ...]) -> Value | _New:
        if isinstance(value, _New):
            return _New(lambda _: self.pool.swizzle(value.make(max(indices) + 1), indices))
        return self.pool.swizzle(value, indices)

    def literal(self, bits: int, pattern: int) -> _New:
        return _New(lambda width: self.pool.constant(bits, [pattern] * width))

    def build(
        self,
        opcode: str,
        bits: int,
        *operands: Value | _New,
        lanes: int = 0,
        flags: tuple[str, ...] = (),
        omod: float = 1.0,
    ) -> _New:
        def make(wanted: int) -> Value:
            op, width = self.ops(opcode), lanes or wanted
            own = {*flags, *[f"omod={omod}"] * (omod != 1.0)}
            if op.ir.is_builtin:
                own = self._inherited(op, own)
            pairs = zip(operands, op.sources, strict=True)
            args = tuple(_made(operand, source.lanes or width) for operand, source in pairs)
            return self.pool.instruction(op, bits, width, args, frozenset(own))

        def result(other: str, other_bits: int) -> _New:
            return self.build(other, other_bits, *operands, lanes=lanes, flags=flags)

        return _New(make, result)

    def _inherited(self, op: Op, flags: set[str]) -> set[str]:
        """With the root's modifiers that it keeps, and the licences that it then lacks."""
        own = {flag for flag in flags if flag not in _DENIES and not flag.startswith("keep_")}
        for modifier in (each for each in op.modifiers if each.keep in flags):
            own.update(self._matched[0].definition.flags.intersection(modifier.flags))
        if op.is_float and "modifier" not in op.attributes:
            own.update(*(_DENIES.get(flag, ()) for flag in flags))
            own.update(*(value.definition.flags.intersection(LICENCES) for value in self._matched))
        return own

    def result(self, value: _New, opcode: str, bits: int) -> _New:
        assert value.result
        return value.result(opcode, bits)

    def replace(self, root: Value, new: Value | _New, matched: tuple[Value, ...]) -> bool:
        self._matched = matched
        self.replacement = _made(new, len(root.lanes))
        return True


def _made(value: Value | _New, width: int) -> Value:
    return value.make(width) if isinstance(value, _New) else value
