"""Reads the text that Mesa's `nir_print` writes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from rewrite.errors import Diagnostic, InputError, Span
from rewrite.ir.nir import flags, opcodes
from rewrite.ir.nir.code import (
    ARRAY_DEREFS,
    IN_ORDER,
    LANE_COUNTS,
    Block,
    Function,
    Instr,
    Kind,
    Source,
    Spelling,
)
from rewrite.ir.nir.dominance import order_by_dominance
from rewrite.ir.nir.purity import is_pure
from rewrite.lang.terms import ALL_SIZES, Op
from rewrite.ops.modes import Mode

SHADER = re.compile(r".*\bshader:\s+MESA_SHADER_\w+\s*$")
IMPL = re.compile(r"\s*impl\s+(\S+)\s*\{\s*$")
_FLOAT_CONTROLS = re.compile(r"\s*float_controls_execution_mode:\s*0x([0-9a-fA-F]+)\s*$")
_BLOCK = re.compile(r"(\s*)(?:(?:div|con)\s+)?block\s+(b\d+):(?:\s*//\s*preds:([\sb\d]*))?")
_OPENS = re.compile(r"(?:if\s|(?:(?:div|con)\s+)?loop\b).*\{$")
_DEFINITION = re.compile(
    r"(?:(div|con)\s+)?(\d{1,2})(?:x(\d{1,2}))?\s+(%(\d{1,9})(?:\.[^=]*?)?)\s*=\s*(.*)"
)
# A definition in some other form, such as that of Mesa before 23.2.
_ODD_DEFINITION = re.compile(r"[\w\s]*(?:%|ssa_)\d+\s*=")
_ALU = re.compile(r"(\w+)((?:\.n[su]w)*) (.*)")
_CONSTANT = re.compile(r"load_const ?\(([^=)]*)[^)]*\)")
_NUMBER = r"(?:0x[0-9a-f]+|-?(?:\d+\.\d+(?:e[+-]\d+)?|inf|nan)|true|false)"
_SHOWN = re.compile(rf" *(\({_NUMBER}(?:, ?{_NUMBER})*\))")
_SWIZZLE = re.compile(r"\.([a-pw-z]+)")
_SEPARATOR = re.compile(r" ?, ?")
_NAME = re.compile(r"%\d+")
_FIXED_INDEX = re.compile(r"\[(-?\d{1,20})\]")


def read_shader(
    lines: Sequence[str], start: int, file: str, declared: Mapping[str, Op]
) -> tuple[list[str | Function], Mode, int]:
    """A shader's functions among its other lines, its float mode, and the index after it."""
    parts: list[str | Function] = []
    controls = 0
    index = start
    while index < len(lines) and not (index > start and SHADER.match(lines[index])):
        if found := IMPL.match(lines[index]):
            reader = _FunctionReader(lines, file, found[1], declared)
            index = reader.read(index)
            parts.append(reader.function)
            if not _another_function_follows(lines, index):
                return parts, _mode(controls), index
            continue
        if found := _FLOAT_CONTROLS.match(lines[index]):
            controls = int(found[1], 16)
        parts.append(lines[index])
        index += 1
    raise _cut_off(file, index, "before the body of its function")


def _another_function_follows(lines: Sequence[str], index: int) -> bool:
    for ahead in range(index, len(lines)):
        text = lines[ahead].strip()
        if text and not text.startswith("decl_function"):
            return bool(IMPL.match(text))
    return False


def _mode(controls: int) -> Mode:
    def sizes(first_bit: int) -> frozenset[int]:
        return frozenset(n for i, n in enumerate((16, 32, 64)) if controls >> (first_bit + i) & 1)

    return Mode(ftz=sizes(3), rtz=sizes(9))


def _cut_off(file: str, end: int, where: str) -> InputError:
    message = f"the dump is truncated: the shader ends {where}"
    hint = "capture it again, up to the `}` that closes its last `impl`"
    return InputError(Diagnostic(message, Span(file, end), hint))


class _FunctionReader:
    """Finds the structure and the definitions first, because a phi names later values."""

    def __init__(
        self, lines: Sequence[str], file: str, name: str, declared: Mapping[str, Op]
    ) -> None:
        self.dump, self.file, self.declared = lines, file, declared
        self.lines: dict[int, str] = {}
        self.function = Function(name)
        self.values: dict[str, Instr] = {}
        self.bodies: list[tuple[Instr, str]] = []
        self.ops: dict[str, Op | None] = {}
        self.structured = True

    def read(self, start: int) -> int:
        end = self.find_end(start)
        self.lines = {index: _spaced(self.dump[index]) for index in range(start, end)}
        self.read_layout(start, end)
        for instr, body in self.bodies:
            code, _, comment = body.partition("//")
            code = " ".join(code.split())
            if not (instr.name and self.read_alu(instr, code, comment)):
                self.read_other(instr, body)
        blocks = [part for part in self.function.layout if isinstance(part, Block)]
        self.function.blocks = order_by_dominance(blocks, self.structured)
        return end

    def find_end(self, start: int) -> int:
        depth = 1
        for index in range(start + 1, len(self.dump)):
            text = self.dump[index].strip()
            if text == "}":
                depth -= 1
                if not depth:
                    return index + 1
            elif _OPENS.match(text):
                depth += 1
            elif SHADER.match(text) or IMPL.match(text):
                break
        else:
            index = len(self.dump)
        raise _cut_off(self.file, index, f"inside `impl {self.function.name}`")

    def read_layout(self, start: int, end: int) -> None:
        layout = self.function.layout
        layout.append(self.lines[start])
        block: Block | None = None
        names: set[str] = set()
        for index in range(start + 1, end):
            line = self.lines[index]
            text = line.strip()
            is_open = block is not None and layout[-1] is block
            if found := _DEFINITION.match(text):
                if not block or not is_open:
                    raise self.error(index + 1, "this instruction is outside any block")
                block.instrs.append(self.define(block, index, found))
            elif found := _BLOCK.match(line):
                if found[2] in names:
                    raise self.error(index + 1, f"there are two blocks named {found[2]}")
                names.add(found[2])
                ways_in = None if found[3] is None else tuple(found[3].split())
                block = Block(found[2], found[1], line, ways_in)
                layout.append(block)
            elif block and is_open and text.startswith("//") and "succs:" in text[:12]:
                block.footer = line
            elif _ODD_DEFINITION.match(text):
                hint = "a definition looks like `32x4 %12 = ...`, as Mesa 26 prints it"
                raise self.error(index + 1, "cannot read this definition", hint)
            elif block and is_open and not text.startswith("}") and not _OPENS.match(text):
                self.structured &= not text.startswith("goto ")
                block.instrs.append(self.statement(block, index))
            elif block and "%" in text and not text.startswith("//"):
                layout.append(self.statement(block, index))
            else:
                layout.append(line)

    def statement(self, block: Block, index: int) -> Instr:
        instr = Instr(Kind.FIXED, block, "", 0, 0)
        instr.line, instr.text = index + 1, self.lines[index]
        self.bodies.append((instr, self.lines[index].rstrip()))
        return instr

    def define(self, block: Block, index: int, found: re.Match[str]) -> Instr:
        divergence, bits, lanes, name, number, body = found.groups()
        instr = Instr(Kind.FIXED, block, name, int(bits), int(lanes or 1))
        instr.line, instr.text, instr.divergence = index + 1, self.lines[index], divergence or ""
        if instr.bits not in ALL_SIZES or instr.lanes not in LANE_COUNTS:
            raise self.error(instr.line, "NIR has no value of this size")
        if self.values.setdefault(f"%{number}", instr) is not instr:
            raise self.error(instr.line, f"%{number} is defined twice")
        function = self.function
        function.next_number = max(function.next_number, int(number) + 1)
        if len(self.values) == 1:
            function.digits = max(1, found.end(5) - found.start(2) - len("32x4  %"))
        if body.startswith("load_const"):
            self.read_constant(instr, " ".join(body.split()))
        else:
            self.bodies.append((instr, body))
        return instr

    def read_constant(self, instr: Instr, body: str) -> None:
        found = _CONSTANT.match(body)
        words = found[1].replace(",", " ").split() if found else []
        lanes = [_constant_lane(word, instr.bits) for word in words]
        if len(lanes) != instr.lanes or any(lane >> instr.bits for lane in lanes):
            plural = "s" * (instr.lanes > 1)
            message = f"expected {instr.lanes} hexadecimal value{plural} of {instr.bits} bits"
            raise self.error(instr.line, message)
        instr.make_constant(lanes, "." in body)

    def read_alu(self, instr: Instr, code: str, comment: str) -> bool:
        """False if it is not an ALU instruction that the opcode table describes."""
        found = _ALU.fullmatch(code)
        if not found:
            return False
        name, wraps, rest = found.groups()
        if name not in self.ops:
            self.ops[name] = opcodes.find(name, self.declared)
        op = self.ops[name]
        if not op:
            return False
        sources, note = self.read_operands(instr, rest)
        if len(sources) != len(op.sources):
            message = f"`{name}` takes {len(op.sources)} operands, not {len(sources)}"
            raise self.error(instr.line, message)
        lanes = [len(swizzle) for _, swizzle in sources]
        if lanes != opcodes.operand_lanes(op, instr.lanes) or op.result.lanes not in (
            0,
            instr.lanes,
        ):
            raise self.error(instr.line, f"the numbers of components do not suit `{name}`")
        bits = (*(value.bits for value, _ in sources), instr.bits)
        if not opcodes.sizes_fit(op, bits) or op.sized_name(instr.bits) != name:
            return False
        if any(value.line >= instr.line for value, _ in sources):
            return False
        float_flags, remark = flags.parse(comment)
        wrap_flags = sum(flags.BY_NAME[word] for word in ("nsw", "nuw") if word in wraps)
        instr.make_alu(op, float_flags | wrap_flags)
        instr.note = remark or note
        for source in sources:
            instr.read(source)
        return True

    def read_operands(self, instr: Instr, text: str) -> tuple[list[Source], str]:
        sources: list[Source] = []
        at = 0
        while name := _NAME.match(text, at):
            value, _, at = self.reference(instr, text, name)
            swizzle = IN_ORDER[value.lanes]
            if letters := _SWIZZLE.match(text, at):
                alphabet = "abcdefghijklmnop" if value.lanes > 4 else "xyzw"
                swizzle = tuple(map(alphabet[: value.lanes].find, letters[1]))
                if -1 in swizzle:
                    raise self.error(instr.line, f"{value.name} has no component `{letters[0]}`")
                at = letters.end()
            sources.append((value, swizzle))
            if not (comma := _SEPARATOR.match(text, at)):
                rest = text[at:].strip()
                if not rest or rest.startswith("(pass_flags"):
                    return sources, rest
                break
            at = comma.end()
        raise self.error(instr.line, "cannot read the operands of this instruction")

    def reference(self, user: Instr, text: str, name: re.Match[str]) -> tuple[Instr, str, int]:
        """The value named at this place, the constant shown after it, and where both end."""
        value = self.values.get(name[0])
        if not value:
            raise self.error(user.line, f"{name[0]} is not defined")
        if value.line >= user.line and self.structured and user.kind is not Kind.PHI:
            raise self.error(user.line, f"{name[0]} is used before its definition")
        has_debug_name = text.startswith(value.name, name.start())
        at = name.start() + len(value.name) if has_debug_name else name.end()
        if value.kind is Kind.CONST and (shown := _SHOWN.match(text, at)):
            return value, shown[1], shown.end()
        return value, "", at

    def read_other(self, instr: Instr, body: str) -> None:
        code, slashes, comment = body.partition("//")
        stripped = code.rstrip()
        spelling = instr.spelling = Spelling((), [], code[len(stripped) :] + slashes + comment)
        code = stripped
        if instr.name and code.split(None, 1)[:1] == ["phi"]:
            instr.kind = Kind.PHI
        pieces = []
        at = 0
        while name := _NAME.search(code, at):
            pieces.append(code[at : name.start()])
            value, shown, at = self.reference(instr, code, name)
            spelling.shown.append(shown)
            instr.read(value.whole)
        pieces.append(code[at:])
        if len(pieces) == 2 and code.startswith(ARRAY_DEREFS):
            self.read_fixed_index(instr, spelling, pieces)
        spelling.pieces = tuple(pieces)
        if not instr.name:
            return
        if code == "undefined":
            instr.kind = Kind.UNDEF
        elif is_pure(code, [value for value, _ in instr.sources]):
            instr.kind = Kind.PURE
        if code.startswith("deref_"):
            named = [name for name in _NAME.findall(comment) if name in self.values]
            spelling.mentions = {name: self.values[name] for name in named}

    def read_fixed_index(self, instr: Instr, spelling: Spelling, pieces: list[str]) -> None:
        """A constant index is printed without its name, so it gets a constant outside any block."""
        tail = pieces[1]
        if (found := _FIXED_INDEX.match(tail, 1)) and tail[0] == ")":
            index = Instr(Kind.CONST, instr.block, "", 64, 1)
            index.make_constant([int(found[1]) % (1 << 64)], False)
            instr.read(index.whole)
            spelling.shown.append("")
            pieces[1:] = tail[: found.start(1)], tail[found.end(1) :]

    def error(self, line: int, message: str, hint: str = "") -> InputError:
        text = self.lines[line - 1]
        span = Span(self.file, line, len(text) - len(text.lstrip()) + 1, line, len(text) + 1)
        return InputError(Diagnostic(message, span, hint, text))


def _constant_lane(word: str, bits: int) -> int:
    """-1 if it is not a constant."""
    if word in ("true", "false"):
        return (1 << bits) - 1 if word == "true" else 0
    return int(word, 16) if re.fullmatch(r"0x[0-9a-fA-F]+", word) else -1


def _spaced(line: str) -> str:
    """Editors turn spaces into tabs, and web pages into no-break spaces."""
    return line.expandtabs(4).replace("\xa0", " ")
