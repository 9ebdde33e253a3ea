"""Describes a NIR shader, or one rewrite of it, to `--verify` and `--trace`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rewrite.core.licences import licences
from rewrite.dialects.nir.engine import opcodes, writer
from rewrite.dialects.nir.engine.code import Function, Instr, Kind, Source
from rewrite.dialects.nir.engine.syntax import COMMENT
from rewrite.lang.terms import Op
from rewrite.optimise.flow import Flow
from rewrite.spec.equivalence import has_value, is_hint


def input_name(function: Function, instr: Instr) -> str:
    return f"{instr.name.partition('.')[0]} in {function.name}"


def operand_labels(function: Function, instr: Instr) -> list[str]:
    """For an instruction with a result. The operands of a phi are known by their blocks."""
    name = input_name(function, instr)
    if instr.kind is Kind.PHI and instr.verbatim:
        return [f"the operand from {block} of {name}" for block in instr.verbatim.blocks]
    return [f"operand {index} of {name}" for index in range(len(instr.sources))]


def describe_function(function: Function, flow: Flow) -> None:
    values: dict[Instr, list[int]] = {}
    cuts: list[Instr] = []
    for instr in function.instructions():
        if instr.kind is Kind.CONST:
            values[instr] = [flow.constant(lane, instr.bits) for lane in instr.value]
        elif instr.op and has_value(instr.op):
            operands = [[values[value][lane] for lane in lanes] for value, lanes in instr.sources]
            values[instr] = _apply(flow, instr, instr.op, operands)
        elif instr.op:  # Rules may make and drop an opaque opcode, so its name says nothing.
            values[instr] = _opaque(flow, instr, instr.op, instr.lanes)
        else:
            name = input_name(function, instr)
            values[instr] = [flow.input((name, lane), instr.bits) for lane in range(instr.lanes)]
            cuts.append(instr)
    statements = 0
    for instr in cuts:
        labels = operand_labels(function, instr)
        if not instr.name:
            text = writer.body(instr).strip()
            # A comment at the start of an excerpt is in no block, and rewriting may put it there.
            statements += bool(text) and not COMMENT.match(text)
            what = f"`{text.split()[0]}`" if instr.sources else ""
            place = f"{what} in {instr.block.name} of {function.name} (statement {statements})"
            labels = [f"operand {index} of {place}" for index in range(len(labels))]
        for index, (label, (value, lanes)) in enumerate(zip(labels, instr.sources, strict=True)):
            if value not in values:  # the constant index of a deref
                values[value] = [flow.constant(value.value[0], value.bits)]
            read = [values[value][lane] for lane in lanes]
            if index and instr.verbatim and instr.verbatim.has_index and value.bits != 64:
                read = flow.apply(opcodes.builtin("i2i"), [read], 64)
            flow.observe(label, read, removable=instr.kind is not Kind.FIXED)


def _opaque(flow: Flow, instr: Instr, op: Op, lanes: int) -> list[int]:
    return [flow.input((op.name, instr.bits, lane), instr.bits) for lane in range(lanes)]


def _apply(flow: Flow, instr: Instr, op: Op, operands: list[list[int]]) -> list[int]:
    if op.name in opcodes.COPIES:
        return [lane for operand in operands for lane in operand]
    return flow.apply(op, operands, instr.bits, licences(op, instr.flags))


@dataclass(slots=True)
class Rewrite:
    """One use of a rule: a `shader.Firing`."""

    old: Instr
    new: Instr
    matched: list[Instr]
    made: list[Instr]  # operands first
    relied_on: list[tuple[Op, tuple[Source, ...]]]  # the facts and uses that were found to hold

    def line(self) -> int:
        return self.old.line

    def texts(self) -> tuple[str, str]:
        old = term_text(self.old.whole, [self.old, *self.matched])
        return f"{self.old.name} = {old}", term_text(self.new.whole, self.made)

    def describe(self, flow: Flow) -> tuple[Sequence[int], Sequence[int]]:
        inside = {self.old, *self.matched, *self.made}
        values: dict[Instr, list[int]] = {}

        def lanes_of(source: Source) -> list[int]:
            instr, lanes = source
            if instr.kind is Kind.CONST:
                return [flow.constant(instr.value[lane], instr.bits) for lane in lanes]
            if instr not in inside or not instr.op:
                return [flow.input((instr.name, lane), instr.bits) for lane in lanes]
            if instr not in values:
                values[instr] = (
                    _apply(flow, instr, instr.op, [lanes_of(s) for s in instr.sources])
                    if has_value(instr.op)
                    else _opaque(flow, instr, instr.op, instr.lanes)
                )
            return [values[instr][lane] for lane in lanes]

        results = lanes_of(self.old.whole), lanes_of(self.new.whole)
        for op, arguments in self.relied_on:
            if op.kind == "use" and arguments[0][0] is self.old:
                flow.uses.append(op)
            elif op.kind == "fact" and not is_hint(op):
                for lane in flow.apply(op, map(lanes_of, arguments), 1):
                    flow.assume(lane)
        return results


def term_text(source: Source, inside: Sequence[Instr]) -> str:
    """An operand in the style of the rule language, with the instructions `inside` spelled out."""

    def text(source: Source, is_float: bool) -> str:
        instr, lanes = source
        if instr.kind is Kind.CONST:
            return writer.literal_text(instr, lanes, is_float)
        if not instr.op or instr not in inside:
            return instr.name + writer.swizzle_text(source)
        pairs = zip(instr.sources, instr.op.sources, strict=True)
        operands = ", ".join(text(operand, wanted.base == "float") for operand, wanted in pairs)
        return f"{instr.op.sized_name(instr.bits)}({operands}){writer.swizzle_text(source)}"

    return text(source, source[0].is_float)
