"""Writes NIR as `nir_print` does. A line in which nothing changed is written as it was read."""

import re
from collections.abc import Iterator

from rewrite.core import licences
from rewrite.dialects.nir.engine import flags
from rewrite.dialects.nir.engine.code import (
    IN_ORDER,
    Block,
    Function,
    Instr,
    Kind,
    Source,
    Verbatim,
)
from rewrite.lang.literals import as_float, as_signed
from rewrite.optimise import excerpts

_MENTION = re.compile(r"(\[)?((?:%|\bssa_)\d+)(?:\.[^\])]*(?=[\])]))?")
_PLAIN = Function("")


def function_lines(function: Function) -> Iterator[str]:
    for part in function.layout:
        if part is function.live_in:
            yield from _live_in_lines(part, function)
        elif isinstance(part, Block):
            yield from _block_lines(part, function)
        else:
            yield part if isinstance(part, str) else _line(part, function)


def _live_in_lines(block: Block, function: Function) -> Iterator[str]:
    inputs = [
        value for value in block.instrs if not value.removed and value not in function.unsized
    ]
    items = (f"{_shape(value)} {value.name}{_shown(value, 'int')}" for value in inputs)
    if inputs:
        yield function.syntax.comment.format(f"{excerpts.LIVE_IN} {', '.join(items)}")


def _block_lines(block: Block, function: Function) -> Iterator[str]:
    instrs = [instr for instr in block.instrs if not instr.removed]
    if not instrs and block.header and block.footer and not function.syntax.is_old:
        name, slashes, predecessors = block.header.rstrip().partition("//")
        successors = block.footer.strip().lstrip("/ ")
        yield f"{name.rstrip()}  {slashes or '// preds:'}{predecessors}, {successors}"
        return
    if block.header:
        yield block.header
    for instr in instrs:
        yield _line(instr, function)
    if block.footer is not None:
        yield block.footer


def _line(instr: Instr, function: Function) -> str:
    mentions = instr.verbatim.mentions if instr.verbatim else None
    if instr.text is not None and not (mentions and any(map(_is_renamed, mentions.values()))):
        return instr.text
    text, indent = body(instr, function), instr.block.indent
    if not instr.name:
        return text
    divergence = instr.divergence and f"{instr.divergence} "
    if function.syntax.is_old:
        return f"{indent}vec{instr.lanes} {instr.bits:2} {divergence}{instr.name} = {text}"
    number, dot, variable = instr.name.partition(".")
    name = f"{number:>{function.digits + 1}}{dot}{variable}"
    return f"{indent}{divergence}{_shape(instr):<5} {name} = {text}"


def _shape(value: Instr) -> str:
    return f"{value.bits}x{value.lanes}" if value.lanes > 1 else str(value.bits)


def _is_renamed(value: Instr) -> bool:
    return value.successor is not None or value.kind is Kind.CONST


def body(instr: Instr, function: Function = _PLAIN) -> str:
    """What follows the `=`."""
    is_old = function.syntax.is_old
    if instr.verbatim:
        return _verbatim(instr, instr.verbatim, is_old)
    if not instr.op:
        return f"load_const {_all_readings(instr, is_old)}"
    # `!` forbids everything, so it also stands for flags that have no spelling in its releases.
    has_flags = instr.flags & licences.FLOAT_FLAGS & ~function.implied_flags(instr)
    mark = "!" if has_flags and function.marks_exact else ""
    wraps = "".join(f".{word}" for word in ("nsw", "nuw") if instr.flags & licences.BY_NAME[word])
    operands = ", ".join(
        f"{source[0].name}{'' if is_old else _shown(source[0], wanted.base)}{swizzle_text(source)}"
        for source, wanted in zip(instr.sources, instr.op.sources, strict=True)
    )
    text = f"{instr.op.sized_name(instr.bits)}{mark}{wraps} {operands}"
    if has_flags and not mark:
        text += f" // {flags.text(instr.flags)}"
    elif instr.note and not instr.note.startswith("(pass_flags"):
        text += " //"
    return f"{text} {instr.note}" if instr.note else text


def swizzle_text(source: Source) -> str:
    value, swizzle = source
    if swizzle == IN_ORDER[value.lanes]:
        return ""
    alphabet = "abcdefghijklmnop" if value.lanes > 4 else "xyzw"
    return "." + "".join(alphabet[lane] for lane in swizzle)


def _shown(value: Instr, base: str) -> str:
    """What follows a constant's name. An excerpt knows some only by their rounded value."""
    if value.kind is Kind.CONST:
        return f" {shown_value(value, base)}"
    return f" {value.note}" if value.kind is Kind.INPUT and value.note else ""


def _verbatim(instr: Instr, verbatim: Verbatim, is_old: bool) -> str:
    text = [verbatim.pieces[0]]
    for index, (value, _) in enumerate(instr.sources):
        if value.kind is Kind.CONST and index == 1 and verbatim.has_index:
            text.append(str(as_signed(value.value[0], value.bits)))
        elif is_old or value.kind not in (Kind.CONST, Kind.INPUT):
            text.append(value.name)
        elif shown := verbatim.shown[index]:
            text.append(f"{value.name} {shown}")
        else:
            text.append(value.name + _shown(value, "float" * value.is_float))
        text.append(verbatim.pieces[index + 1])
    mentions = verbatim.mentions or {}

    def renamed(found: re.Match[str]) -> str:
        if found[2] not in mentions:
            return found[0]
        value = mentions[found[2]].latest()
        if found[1] and value.kind is Kind.CONST:
            return f"[{as_signed(value.value[0], value.bits)}"
        return (found[1] or "") + value.name

    return "".join(text) + _MENTION.sub(renamed, verbatim.comment)


def shown_value(constant: Instr, base: str) -> str:
    """A constant as it is printed where an operand of this type reads it."""
    if constant.bits == 1 or base == "bool":
        words = ["true" if lane else "false" for lane in constant.value]
    elif base == "float" and constant.bits > 8:
        words = [_float_text(lane, constant.bits) for lane in constant.value]
    else:
        words = [f"{lane:#x}" for lane in constant.value]
    return f"({', '.join(words)})"


def _float_text(pattern: int, bits: int) -> str:
    value = as_float(pattern, bits)
    if value != value:
        return "-nan" if pattern >> (bits - 1) else "nan"
    return f"{value:e}" if abs(value) >= 1e6 else f"{value:f}"


def _all_readings(constant: Instr, is_old: bool) -> str:
    bits, lanes = constant.bits, constant.value
    if bits == 1:
        return shown_value(constant, "bool")
    readings = [[f"0x{lane:0{bits // 4}x}" for lane in lanes]]
    if (constant.is_float or is_old) and bits > 8:
        readings.append([_float_text(lane, bits) for lane in lanes])
    elif not is_old:
        if any(lane >> (bits - 1) for lane in lanes):
            readings.append([f"{as_signed(lane, bits):+d}" for lane in lanes])
        if any(lane >= 10 for lane in lanes):
            readings.append([str(lane) for lane in lanes])
    separator = ") = (" if len(lanes) > 1 else " = "
    return f"({separator.join(', '.join(words) for words in readings)})"


def literal_text(constant: Instr, lanes: tuple[int, ...], is_float: bool) -> str:
    """Some lanes of a constant, as the rule language spells them."""
    bits = constant.bits

    def word(lane: int) -> str:
        if bits == 1:
            return "true" if lane else "false"
        if is_float and bits > 8:
            return repr(float(f"{as_float(lane, bits):.9g}"))
        return str(as_signed(lane, bits)) if abs(as_signed(lane, bits)) < 256 else hex(lane)

    words = [word(constant.value[lane]) for lane in lanes]
    return words[0] if len(set(words)) == 1 else f"({', '.join(words)})"
