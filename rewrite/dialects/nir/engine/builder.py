"""Writes NIR from Python. Every opcode is a method, straight from the opcode table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from rewrite.core import licences, table
from rewrite.dialects.nir.engine import opcodes, writer
from rewrite.dialects.nir.engine.code import (
    LANE_COUNTS,
    Block,
    Function,
    Instr,
    Kind,
    Source,
    Verbatim,
)
from rewrite.dialects.nir.engine.operands import pick
from rewrite.errors import did_you_mean, error
from rewrite.lang import literals
from rewrite.lang.rules import RuleSet
from rewrite.lang.terms import ALL_SIZES, FLOAT_SIZES, LANE_NAMES, Op, Type

Number = bool | int | float
_DEFAULT_BITS = 32


@dataclass(frozen=True)
class Def:
    """A value that a builder made. `v.x`, `v.zyx` and `v[2]` pick lanes."""

    source: Source

    @property
    def bits(self) -> int:
        return self.source[0].bits

    @property
    def lanes(self) -> int:
        return len(self.source[1])

    def __getitem__(self, lane: int) -> Def:
        return Def(pick(self.source, [lane]))

    def __getattr__(self, letters: str) -> Def:
        if not set(letters) <= set(LANE_NAMES[: self.lanes] if letters != "source" else ""):
            raise AttributeError(f"a value has no lane or attribute `{letters}`")
        return Def(pick(self.source, [LANE_NAMES.index(letter) for letter in letters]))

    def __repr__(self) -> str:
        name = self.source[0].name + writer.swizzle_text(self.source)
        return f"<{name}: {self.bits} bits x {self.lanes}>"


class Method(Protocol):
    def __call__(self, *operands: Def | Number, bits: int = 0, flags: Iterable[str] = ()) -> Def:
        """`bits` is needed only where the operands leave the result's size open."""


class Builder:
    """One shader of straight-line code. Misuse raises `InputError`, and adds nothing to it."""

    def __init__(self, rules: RuleSet | None = None) -> None:
        """The opcodes that `rules` declare become methods too."""
        scopes = rules.scopes.values() if rules else ()
        self._declared = {
            name: op for scope in scopes for name, op in scope.ops.items() if not op.is_weak
        }
        self._block = Block("b0", "    ", "    block b0:   // preds:")
        self._block.footer = "                // succs: b1"
        self._function = Function("main", ["impl main {", self._block, "    block b1:", "}"])
        self._inputs = self._outputs = 0

    def input(self, bits: int = _DEFAULT_BITS, lanes: int = 1) -> Def:
        """The next input of the shader."""
        _check_shape(bits, lanes)
        instr = self._intrinsic("load_input", [], self._inputs, bits, lanes)
        self._inputs += 1
        return Def(instr.whole)

    def output(self, value: Def) -> None:
        """Store the next output. Values that reach no output are dead code."""
        source = self._own(value, "output")
        if source != source[0].whole:
            source = self.mov(value).source
        self._intrinsic("store_output", [source], self._outputs, 0, 0)
        self._outputs += 1

    def constant(self, *lanes: Number, bits: int = 0) -> Def:
        """Without `bits`, booleans have 1 bit and other numbers 32."""
        bits = bits or _natural_bits(lanes)
        _check_shape(bits, len(lanes))
        patterns = [_encode(lane, bits, "a constant") for lane in lanes]
        instr = self._add(Kind.CONST, bits, len(lanes), [])
        instr.make_constant(patterns, any(isinstance(lane, float) for lane in lanes))
        return Def(instr.whole)

    def text(self) -> str:
        """The shader, as `nir_print` would write it."""
        self._function.digits = len(str(self._function.next_number))
        header = ["shader: MESA_SHADER_FRAGMENT", "decl_function main () (entrypoint)", ""]
        return "\n".join([*header, *writer.function_lines(self._function), ""])

    def __dir__(self) -> list[str]:
        names = (*table.builtins().ops, *self._declared)
        return [*super().__dir__(), *(name for name in names if self._find(name))]

    def __getattr__(self, name: str) -> Method:
        op = None if name.startswith("_") else self._find(name)
        if not op:
            hint = "" if name.startswith("_") else did_you_mean(name, dir(self))
            raise AttributeError(f"there is no NIR opcode `{name}`" + (hint and f": {hint}"))
        named_bits = int(name.removeprefix(op.name) or 0) if "convert" in op.attributes else 0

        def method(*operands: Def | Number, bits: int = 0, flags: Iterable[str] = ()) -> Def:
            if bits and named_bits and bits != named_bits:
                raise error(f"`{name}` cannot give {bits} bits")
            return self._instruction(op, name, operands, bits or named_bits, flags)

        method.__doc__ = f"{op.doc}\n\n{op.text}".strip()
        return method

    def _find(self, name: str) -> Op | None:
        op = opcodes.find(name, self._declared)
        return op if op and "internal" not in op.attributes else None

    def _instruction(
        self, op: Op, name: str, operands: Sequence[Def | Number], bits: int, flags: Iterable[str]
    ) -> Def:
        if len(operands) != len(op.sources):
            wanted = f"{len(op.sources)} operand{'s' * (len(op.sources) != 1)}"
            raise error(f"`{name}` takes {wanted} ({', '.join(op.params)}), not {len(operands)}")
        for operand in operands:
            if not isinstance(operand, Number):
                self._own(operand, name)
        *sizes, bits = _infer_sizes(op, name, operands, bits)
        lanes = _infer_lanes(op, name, operands)
        flag_bits = _flags(op, name, flags)
        typed = [
            _as_type(operand, kind, size, f"`{param}` of `{name}`")
            for operand, kind, size, param in zip(
                operands, op.sources, sizes, op.params, strict=True
            )
        ]
        sources = []
        for operand, size, count in zip(
            typed, sizes, opcodes.operand_lanes(op, lanes), strict=True
        ):
            value = operand if isinstance(operand, Def) else self.constant(operand, bits=size)
            sources.append(
                value.source if value.lanes == count else pick(value.source, [0] * count)
            )
        instr = self._add(Kind.ALU, bits, lanes, sources)
        instr.make_alu(op, flag_bits)
        return Def(instr.whole)

    def _own(self, value: object, user: str) -> Source:
        if not isinstance(value, Def):
            raise error(f"`{user}` needs a value from the builder, not {value!r}")
        if value.source[0].block is not self._block:
            raise error(f"`{user}` was given a value from another builder")
        return value.source

    def _intrinsic(
        self, name: str, sources: list[Source], base: int, bits: int, lanes: int
    ) -> Instr:
        sources = [*sources, self.constant(0).source]
        instr = self._add(Kind.FIXED, bits, lanes, sources)
        opening = f"{'' if bits else ' ' * 16}@{name} ("
        pieces = (opening, *[", "] * (len(sources) - 1), f") (base={base}, component=0)")
        instr.verbatim = Verbatim(pieces, [""] * len(sources))
        return instr

    def _add(self, kind: Kind, bits: int, lanes: int, sources: list[Source]) -> Instr:
        instr = Instr(kind, self._block, self._function.new_name() if bits else "", bits, lanes)
        instr.set_sources(sources)
        self._block.instrs.append(instr)
        return instr


def _infer_sizes(op: Op, name: str, operands: Sequence[Def | Number], bits: int) -> list[int]:
    """The sizes of the operands, and last of the result."""
    kinds = (*op.sources, op.result)
    labels = (*(f"`{param}`" for param in op.params), "the result")
    given = (*(operand.bits if isinstance(operand, Def) else 0 for operand in operands), bits)
    groups: dict[int, tuple[int, str]] = {}
    for kind, label, size in zip(kinds, labels, given, strict=True):
        if size and size not in kind.sizes:
            allowed = " or ".join(map(str, sorted(kind.sizes)))
            raise error(f"{label} of `{name}` must have {allowed} bits, not {size}")
        if size and not kind.bits:
            shared, other = groups.setdefault(kind.group, (size, label))
            if shared != size:
                message = f"in `{name}`, {other} has {shared} bits and {label} has {size}"
                raise error(message, hint="convert one of them, as with `u2u32` or `f2f32`")
    if "convert" in op.attributes and not bits:
        raise error(f"`{name}` needs the size of its result", hint=f"use `{name}32`, or `bits=32`")
    for operand, kind in zip(operands, op.sources, strict=True):
        if isinstance(operand, Number) and _natural_bits([operand]) in kind.sizes and not kind.bits:
            groups.setdefault(kind.group, (_natural_bits([operand]), ""))
    return [kind.bits or groups.get(kind.group, (_DEFAULT_BITS, ""))[0] for kind in kinds]


def _infer_lanes(op: Op, name: str, operands: Sequence[Def | Number]) -> int:
    """The lanes of the result. A single lane is repeated where an opcode works lane by lane."""
    counts = [operand.lanes if isinstance(operand, Def) else 0 for operand in operands]
    pairs = list(zip(counts, op.sources, strict=True))
    lanes = op.result.lanes or max((n for n, kind in pairs if not kind.lanes), default=1) or 1
    for (count, kind), param in zip(pairs, op.params, strict=True):
        if count not in ((0, kind.lanes) if kind.lanes else (0, 1, lanes)):
            message = f"`{param}` of `{name}` must have {kind.lanes or lanes} lanes, not {count}"
            raise error(message, hint="pick lanes with a swizzle, such as `.x` or `.xyz`")
    _check_shape(_DEFAULT_BITS, lanes)
    return lanes


def _flags(op: Op, name: str, names: Iterable[str]) -> int:
    bits = 0
    for flag in [names] if isinstance(names, str) else names:
        if flag not in licences.BY_NAME:
            raise error(f"there is no flag `{flag}`", hint=f"use {', '.join(licences.BY_NAME)}")
        if not (flag in op.attributes or licences.BY_NAME[flag] & licences.float_flags_of(op)):
            raise error(f"`{name}` cannot have the flag `{flag}`")
        bits |= licences.BY_NAME[flag]
    return bits


def _as_type(operand: Def | Number, kind: Type, bits: int, what: str) -> Def | Number:
    """An integer where a float is read means that number. Untyped operands take either."""
    if isinstance(operand, Def):
        return operand
    if kind.base == "float" and not isinstance(operand, bool):
        operand = float(operand) if abs(operand) < 1 << 1023 else operand
    elif kind.base in ("int", "bool") and isinstance(operand, float):
        raise error(f"{what} is not a float, so it cannot be {operand}")
    _encode(operand, bits, what)
    return operand


def _encode(number: Number, bits: int, what: str) -> int:
    value = -number if isinstance(number, bool) else number
    if not isinstance(value, Number):
        raise error(f"{what} must be a number, not {value!r}")
    if (isinstance(value, float) and bits not in FLOAT_SIZES) or not literals.fits(value, bits):
        raise error(f"{what} has {bits} bits, and {number} does not fit")
    return literals.encode(value, bits)


def _natural_bits(lanes: Sequence[Number]) -> int:
    return 1 if all(isinstance(lane, bool) for lane in lanes) else _DEFAULT_BITS


def _check_shape(bits: int, lanes: int) -> None:
    if bits not in ALL_SIZES:
        raise error(f"NIR has no values of {bits} bits", hint="the sizes are 1, 8, 16, 32 and 64")
    if lanes not in LANE_COUNTS:
        raise error(f"NIR has no values of {lanes} lanes", hint="they have 1 to 5, 8 or 16")
