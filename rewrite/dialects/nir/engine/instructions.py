"""Reads the instructions of one NIR function. Definitions come first: a phi names later values."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from rewrite.core import licences
from rewrite.dialects.nir.engine import flags, inputs, opcodes, release
from rewrite.dialects.nir.engine.code import (
    ARRAY_DEREFS,
    IN_ORDER,
    LANE_COUNTS,
    Block,
    Function,
    Instr,
    Kind,
    Source,
    Verbatim,
)
from rewrite.dialects.nir.engine.purity import is_pure
from rewrite.dialects.nir.engine.syntax import ALU, REGISTER, SHOWN, constant_lane
from rewrite.errors import InputError, Span
from rewrite.lang.terms import ALL_SIZES, Op
from rewrite.optimise import excerpts
from rewrite.optimise.problems import MIXED_HINT, Caveat, line_error

_CONSTANT = re.compile(r"load_const ?\(([^=)]*+)[^)]*\)(?: ?= ?\([^)]*\))* ?(?:\(pass_flags.*)?")
_OPCODE = re.compile(r"(?:@|\(\w+\))?\w+!?(?:\.\w+)*(?:$|[\s(])", re.ASCII)
_OLD_COMMENT = re.compile(r"/\*.*?\*/")
# Before 23.2 an operand could be negated, made absolute or a register.
_OLD_OPERAND = re.compile(r"(?:^|, ?)(?:-|abs\(|r\d)")
_SWIZZLE = re.compile(r"\.([a-pw-z]+)")
_SEPARATOR = re.compile(r" ?, ?")
_FIXED_INDEX = re.compile(r"\[(-?\d{1,20})\]")
_JOINED = re.compile(r"\S\s+(?:@\w+ \(%|\d+(?:x\d+)? +%\d+ =|block b\d|if %\d)")
_LIVE_IN = re.compile(rf"\s*(\d\d?)(?:x(\d\d?))?\s+([%\w.]+)(?:{SHOWN.pattern})?\s*(?:,|$)")


class InstructionReader:
    def __init__(
        self,
        function: Function,
        lines: Sequence[str],
        start: int,
        file: str,
        declared: Mapping[str, Op],
    ) -> None:
        self.function, self.syntax = function, function.syntax
        self.dump, self.start, self.file, self.declared = lines, start, file, declared
        self.values: dict[str, Instr] = {}
        self.bodies: list[tuple[Instr, str]] = []
        self.ops: dict[str, Op | None] = {}
        self.structured = True
        self.marks = {release.OLD_NAMES if self.syntax.is_old else release.NEW_NAMES: start}
        self.liveness: list[int] = []  # the lines of an excerpt that say what is live
        self.caveats: list[Caveat] = []

    def line(self, index: int) -> str:
        """With tabs and no-break spaces, which editors and web pages put in, as spaces."""
        line = self.dump[index].replace("\xa0", " ")
        return line if self.syntax.is_old else line.expandtabs(4)

    def statement(self, block: Block, index: int) -> Instr:
        instr = Instr(Kind.FIXED, block, "", 0, 0)
        instr.line, instr.text = index + 1, self.line(index)
        self.structured &= not instr.text.lstrip().startswith("goto ")
        self.bodies.append((instr, instr.text.rstrip()))
        return instr

    def define(self, block: Block, index: int, found: re.Match[str]) -> None:
        instr = Instr(
            Kind.FIXED, block, found["name"], int(found["bits"]), int(found["lanes"] or 1)
        )
        instr.text, instr.divergence = self.line(index), found["divergence"] or ""
        instr.line = index + 1
        if not self.values:
            width = found.end("number") - found.start("bits") - len("32x4  %")
            self.function.digits = max(1, width)
        self.add_value(instr, instr.line)
        body = found["body"]
        if not _OPCODE.match(body):
            raise self.error(instr.line, "cannot read this instruction's opcode", MIXED_HINT)
        if body.startswith("load_const"):
            self.read_constant(instr, body)
        else:
            self.bodies.append((instr, body))

    def add_value(self, instr: Instr, line: int) -> None:
        name = instr.name.partition(".")[0]
        number = name.removeprefix(self.syntax.prefix)
        if not self.syntax.name.fullmatch(name) or len(number) > 9:
            raise self.error(line, f"`{name[:20]}` is not the name of a value")
        if instr.bits not in ALL_SIZES or instr.lanes not in LANE_COUNTS:
            raise self.error(line, "NIR has no value of this size")
        if self.values.setdefault(name, instr) is not instr:
            raise self.error(line, f"{name} is defined twice")
        self.function.next_number = max(self.function.next_number, int(number) + 1)
        instr.block.instrs.append(instr)

    def read_constant(self, instr: Instr, body: str) -> None:
        code, comment = self.split(body)
        self.check_comment(instr.line, comment)
        # Old releases pad 64-bit values with spaces.
        found = _CONSTANT.fullmatch(code.replace("0x ", "0x"))
        lanes = found and _exact_lanes(found[1], instr)
        if not lanes:
            plural = "s" * (instr.lanes > 1)
            message = f"expected {instr.lanes} hexadecimal value{plural} of {instr.bits} bits"
            raise self.error(instr.line, message)
        instr.make_constant(lanes, "." in code and not self.syntax.is_old)

    def split(self, body: str) -> tuple[str, str]:
        """An instruction with single spaces, and what follows its `//`."""
        code, _, comment = body.partition("//")
        if self.syntax.is_old:
            code = _OLD_COMMENT.sub("", code).replace(" .", ".")
        return " ".join(code.split()), comment

    def check_comment(self, line: int, comment: str) -> None:
        if _JOINED.search(comment.lstrip("/ \t")):
            raise self.error(line, "there is an instruction in this comment", MIXED_HINT)

    def read_operands(self) -> None:
        for instr, body in self.bodies:
            code, comment = self.split(body)
            if code:
                self.check_comment(instr.line, comment)
            if not (instr.name and self.read_alu(instr, code, comment, "//" in body)):
                self.read_other(instr, body)
                if instr.name and self.syntax.is_old:
                    self.note_modifiers(instr, code)

    def note_modifiers(self, instr: Instr, code: str) -> None:
        """Warns of an instruction with modifiers, since no rule fires on it."""
        head, _, operands = code.partition(" ")
        is_modified = ".sat" in head or _OLD_OPERAND.search(operands)
        if is_modified and self.find_op(re.split(r"[!.]", head)[0]):
            message = "no rule matches an instruction with a source modifier, `.sat` or a register"
            hint = "print the shader before `nir_lower_to_source_mods` and `nir_convert_from_ssa`"
            self.caveats.append(Caveat(message, Span(self.file, instr.line), hint))

    def read_excerpt(self) -> None:
        """As `read_operands`, between a block of free inputs and a reader of what is live."""
        entry = self.function.live_in = Block("", "", "")
        self.function.layout.insert(0, entry)
        stated: dict[str, list[tuple[int, str]]] = {excerpts.LIVE_IN: [], excerpts.LIVE_OUT: []}
        for index in self.liveness:
            found = excerpts.LIVENESS.match(self.line(index))
            assert found
            stated[found[1]].append((index + 1, found[2].strip()))
        for line, text in stated[excerpts.LIVE_IN]:
            self.read_live_in(entry, line, text)
        self.add_free_inputs(entry)
        self.read_operands()

        listed = [
            self.values.get(name) or self.undefined(name, line)
            for line, text in stated[excerpts.LIVE_OUT]
            for name in self.syntax.name.findall(text)
        ]
        needed = {*listed, *entry.instrs}
        results = (v for v in self.values.values() if v not in needed and v.kind is not Kind.FIXED)
        if live := listed + [value for value in results if not value.uses]:
            before, after = self.syntax.comment.split("{}")
            pieces = (f"{before}{excerpts.LIVE_OUT} ", *[", "] * (len(live) - 1), after)
            sink = Instr(Kind.FIXED, Block("", "", ""), "", 0, 0)
            sink.verbatim = Verbatim(pieces, [""] * len(live))
            sink.set_sources(value.whole for value in live)
            sink.block.instrs.append(sink)
            self.function.layout.append(sink.block)

    def read_live_in(self, entry: Block, line: int, text: str) -> None:
        at = 0
        while at < len(text):
            if not (found := _LIVE_IN.match(text, at)):
                raise self.error(line, f"expected a list such as `16x2 {self.syntax.prefix}1`")
            free = inputs.Input(found[3], int(found[1]), int(found[2] or 1), found[4] or "")
            self.add_input(entry, free, line)
            at = found.end()

    def add_free_inputs(self, entry: Block) -> None:
        bodies = ((instr, self.split(body)[0]) for instr, body in self.bodies)
        found = inputs.infer(bodies, self.values, self.syntax, self.find_op).values()
        for free in found:
            self.add_input(entry, free, self.start + 1)
        if guessed := [free.name for free in found if free.is_guess]:
            example = self.syntax.comment.format(f"{excerpts.LIVE_IN} 16 {guessed[0]}")
            message = f"nothing shows the size of {guessed[0]}, so it is taken to have 32 bits"
            place = Span(self.file, self.start + 1)
            self.caveats.append(Caveat(message, place, f"a line such as `{example}` gives it"))

    def add_input(self, entry: Block, free: inputs.Input, line: int) -> None:
        instr = Instr(Kind.INPUT, entry, free.name, free.bits or inputs.USUAL_BITS, free.lanes)
        self.add_value(instr, line)
        # A float is shown rounded, so only a value in hexadecimal makes a constant.
        if free.bits and (lanes := _exact_lanes(free.shown[1:-1], instr)):
            instr.make_constant(lanes, False)
        else:
            instr.note = free.shown
        if not free.bits:
            self.function.unsized.add(instr)

    def find_op(self, name: str) -> Op | None:
        if name not in self.ops:
            self.ops[name] = opcodes.find(name, self.declared)
        return self.ops[name]

    def read_alu(self, instr: Instr, code: str, comment: str, has_comment: bool) -> bool:
        """False if it is not an ALU instruction that the opcode table describes."""
        found = ALU.fullmatch(code)
        op = found and self.find_op(found["opcode"])
        if not found or not op or (self.syntax.is_old and _OLD_OPERAND.search(found["operands"])):
            return False
        name = found["opcode"]
        sources, note = self.read_sources(instr, found["operands"])
        if len(sources) != len(op.sources):
            message = f"`{name}` takes {len(op.sources)} operands, not {len(sources)}"
            raise self.error(instr.line, message)
        lanes = [len(swizzle) for _, swizzle in sources]
        wanted = opcodes.operand_lanes(op, instr.lanes)
        if lanes != wanted or op.result.lanes not in (0, instr.lanes):
            raise self.error(instr.line, f"the numbers of components do not suit `{name}`")
        bits = (*(value.bits for value, _ in sources), instr.bits)
        if not opcodes.sizes_fit(op, bits) or op.sized_name(instr.bits) != name:
            return False
        if any(v.line >= instr.line or v in self.function.unsized for v, _ in sources):
            return False
        if has_comment and (not comment.strip() or comment.rstrip().endswith((",", ":"))):
            raise self.error(instr.line, "this instruction's float flags are cut off", MIXED_HINT)
        float_flags, remark = flags.parse(comment)
        if float_flags and remark != comment.strip():
            self.marks.setdefault(release.FLAG_COMMENT, instr.line - 1)
        if found["exact"]:
            # Until 26.0, an exact result is the same bit for bit.
            float_flags = licences.FLOAT_FLAGS
            self.marks.setdefault(release.EXACT_MARK, instr.line - 1)
        wrap_flags = sum(
            licences.BY_NAME[word] for word in ("nsw", "nuw") if word in found["wraps"]
        )
        instr.make_alu(op, float_flags | wrap_flags)
        instr.note = remark or note
        for source in sources:
            instr.read(source)
        return True

    def read_sources(self, instr: Instr, text: str) -> tuple[list[Source], str]:
        sources: list[Source] = []
        at = 0
        while name := self.syntax.name.match(text, at):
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
        value = self.values.get(name[0]) or self.undefined(name[0], user.line)
        if value.line >= user.line and self.structured and user.kind is not Kind.PHI:
            raise self.error(user.line, f"{name[0]} is used before its definition")
        has_debug_name = text.startswith(value.name, name.start())
        at = name.start() + len(value.name) if has_debug_name else name.end()
        if value.kind in (Kind.CONST, Kind.INPUT) and (shown := SHOWN.match(text, at)):
            return value, shown[1], shown.end()
        return value, "", at

    def undefined(self, name: str, line: int) -> Instr:
        raise self.error(line, f"{name} is not defined")

    def read_other(self, instr: Instr, body: str) -> None:
        is_comment = self.syntax.is_old and not self.split(body)[0]
        opener = "/*" if is_comment else "/* &" if self.syntax.is_old and "/* &" in body else "//"
        code, opener, comment = body.partition(opener)
        stripped = code.rstrip()
        verbatim = instr.verbatim = Verbatim((), [], code[len(stripped) :] + opener + comment)
        code = stripped
        if code.count("(") != code.count(")") and not code.startswith("deref_"):
            raise self.error(instr.line, "this instruction is cut off", MIXED_HINT)
        if instr.name and code.split(None, 1)[:1] == ["phi"]:
            instr.kind = Kind.PHI
        pieces = []
        at = 0
        while name := self.syntax.name.search(code, at):
            pieces.append(code[at : name.start()])
            value, shown, at = self.reference(instr, code, name)
            verbatim.shown.append(shown)
            instr.read(value.whole)
        pieces.append(code[at:])
        if len(pieces) == 2 and code.startswith(ARRAY_DEREFS):
            self.read_fixed_index(instr, verbatim, pieces)
        verbatim.pieces = tuple(pieces)
        if not instr.name:
            return
        # A register may hold another value at each read.
        reads_register = self.syntax.is_old and REGISTER.search(code) and "deref_var" not in code
        if code == "undefined":
            instr.kind = Kind.UNDEF
        elif not reads_register and is_pure(code, [value for value, _ in instr.sources]):
            instr.kind = Kind.PURE
        if code.startswith("deref_"):
            named = [name for name in self.syntax.name.findall(comment) if name in self.values]
            verbatim.mentions = {name: self.values[name] for name in named}

    def read_fixed_index(self, instr: Instr, verbatim: Verbatim, pieces: list[str]) -> None:
        """A constant index is printed without its name, so it gets a constant outside any block."""
        tail = pieces[1]
        if (found := _FIXED_INDEX.match(tail, 1)) and tail[0] == ")":
            index = Instr(Kind.CONST, instr.block, "", 64, 1)
            index.make_constant([int(found[1]) % (1 << 64)], False)
            instr.read(index.whole)
            verbatim.shown.append("")
            pieces[1:] = tail[: found.start(1)], tail[found.end(1) :]

    def error(self, line: int, message: str, hint: str = "") -> InputError:
        return line_error(message, self.file, line, self.line(line - 1), hint)


def _exact_lanes(text: str, instr: Instr) -> list[int]:
    """Empty unless the text gives each lane of the value exactly."""
    lanes = [constant_lane(word, instr.bits) for word in text.replace(",", " ").split()]
    fits = len(lanes) == instr.lanes and not any(lane >> instr.bits for lane in lanes)
    return lanes if fits else []
