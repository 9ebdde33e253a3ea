"""Reads the text that Mesa's `nir_print` writes: finds a shader's header, functions and blocks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rewrite.dialects.nir.engine import release
from rewrite.dialects.nir.engine.code import Block, Function
from rewrite.dialects.nir.engine.dominance import order_by_dominance
from rewrite.dialects.nir.engine.instructions import InstructionReader
from rewrite.dialects.nir.engine.syntax import (
    CLOSES,
    COMMENT,
    CURRENT,
    DECLARATION,
    EDGES,
    IMPL,
    OPENS,
    SHADER,
    Syntax,
    syntax_of,
)
from rewrite.errors import Diagnostic, InputError, Span
from rewrite.optimise import excerpts
from rewrite.optimise.problems import MIXED_HINT, Caveat, line_error
from rewrite.optimise.shader import Target

_ODD_DEFINITION = re.compile(r"[\w\s]*(?:%|ssa_)\d+\s*=")
_WRAPPED_FLAGS = re.compile(r"//\s*(?:preserve:|(?:exact|no-\w+)\s*(?:$|,|\())")


@dataclass
class Reading:
    parts: list[str | Function]
    floats: release.Floats
    caveats: list[Caveat]
    end: int  # the index of the first line after the shader


def starts(line: str) -> bool:
    """A header whose first lines were cut off still says how floats behave."""
    return bool(
        SHADER.match(line) or IMPL.match(line) or line.lstrip().startswith(release.CONTROLS)
    )


def _starts_body(line: str) -> bool:
    return bool(IMPL.match(line) or syntax_of(line) or excerpts.LIVENESS.match(line))


def read_shader(lines: Sequence[str], start: int, file: str, target: Target) -> Reading:
    body = start
    while body < len(lines) and not _starts_body(lines[body]):
        body += 1
        if body == len(lines) or SHADER.match(lines[body]):
            raise _cut_off(file, body, "before the body of its function")
    parts: list[str | Function] = [*lines[start:body]]
    marks: dict[release.Mark, int] = {}
    caveats: list[Caveat] = []
    index: int | None = body
    while index is not None:
        reader = _FunctionReader(lines, index, file, target)
        parts.append(reader.read())
        marks = reader.instructions.marks | marks
        caveats += reader.instructions.caveats
        end = reader.end
        index = _next_function(lines, end)
        parts += lines[end : index or end]
    floats = release.settle(lines, range(start, body), marks, file, target)
    return Reading(parts, floats, caveats, end)


def _next_function(lines: Sequence[str], index: int) -> int | None:
    for ahead in range(index, len(lines)):
        text = lines[ahead].strip()
        if text and not text.startswith("decl_function"):
            return ahead if IMPL.match(text) else None
    return None


def _cut_off(file: str, end: int, where: str) -> InputError:
    message = f"the dump is truncated: the shader ends {where}"
    hint = (
        "capture it again, up to the `}` that closes its last `impl`; "
        "without its `impl` line, a part of a function is read as an excerpt"
    )
    return InputError(Diagnostic(message, Span(file, end), hint))


class _FunctionReader:
    """Reads an `impl`, or an excerpt of one. Every line from the first block on must be known."""

    def __init__(self, lines: Sequence[str], start: int, file: str, target: Target) -> None:
        self.dump, self.start, self.file = lines, start, file
        impl = IMPL.match(lines[start])
        self.is_excerpt = not impl
        name = impl[1] if impl else "the excerpt"
        self.end = self.find_end(name) if impl else len(lines)
        syntaxes = (syntax_of(lines[index]) for index in range(start, self.end))
        self.syntax: Syntax = next(filter(None, syntaxes), CURRENT)
        if not impl:
            self.end = excerpts.find_end(lines, start, file, self.is_known)
        self.function = Function(name, syntax=self.syntax)
        self.instructions = InstructionReader(self.function, lines, start, file, target.ops)
        self.block: Block | None = None
        self.block_names: set[str] = set()

    def read(self) -> Function:
        layout = self.function.layout
        if not self.is_excerpt:
            layout.append(self.instructions.line(self.start))
        for index in range(self.start + (not self.is_excerpt), self.end):
            self.read_line(index)
        if self.is_excerpt:
            self.instructions.read_excerpt()
        else:
            self.instructions.read_operands()
        blocks = [part for part in layout if isinstance(part, Block)]
        self.function.blocks = order_by_dominance(blocks, self.instructions.structured)
        return self.function

    def find_end(self, name: str) -> int:
        depth = 1
        for index in range(self.start + 1, len(self.dump)):
            text = self.dump[index].strip()
            if text == "}":
                depth -= 1
                if not depth:
                    return self.checked_end(name, index + 1)
            elif OPENS.match(text):
                depth += 1
            elif SHADER.match(text) or IMPL.match(text):
                break
        else:
            index = len(self.dump)
        raise _cut_off(self.file, index, f"inside `impl {name}`")

    def checked_end(self, name: str, end: int) -> int:
        """Rejects a function that ends early: after a lost brace, its rest looks like log text."""
        index = next((i for i in range(end, len(self.dump)) if self.dump[i].strip()), None)
        if index is not None and syntax_of(self.dump[index]):
            message = f"this comes after the `}}` that closes `impl {name}`"
            hint = "a line with `{` may be missing or wrapped"
            raise line_error(message, self.file, index + 1, self.dump[index], hint)
        return end

    def is_known(self, line: str) -> bool:
        syntax, text = self.syntax, line.strip()
        patterns = (syntax.definition, syntax.statement, syntax.block)
        return any(each.match(text) for each in (*patterns, OPENS, CLOSES, COMMENT, DECLARATION))

    def read_line(self, index: int) -> None:
        instructions, syntax, layout = self.instructions, self.syntax, self.function.layout
        line = instructions.line(index)
        text = line.strip()
        block = self.block if layout and layout[-1] is self.block else None
        if found := syntax.definition.match(text):
            instructions.define(block or self.unnamed_block(index), index, found)
        elif syntax.statement.match(text):
            block = block or self.unnamed_block(index)
            block.instrs.append(instructions.statement(block, index))
        elif found := syntax.block.match(line):
            if found["name"] in self.block_names:
                raise instructions.error(index + 1, f"there are two blocks named {found['name']}")
            self.block_names.add(found["name"])
            ways_in = None if found["preds"] is None else tuple(found["preds"].split())
            self.block = Block(found["name"], found["indent"], line, ways_in)
            layout.append(self.block)
        elif OPENS.match(text) and text.startswith("if"):
            layout.append(instructions.statement(self.block or self.unnamed_block(index), index))
        elif OPENS.match(text) or CLOSES.match(text):
            layout.append(line)
        elif self.is_excerpt and excerpts.ELISION.match(text):
            layout.append(line)  # It ends the block: there may be branches in what was left out.
        elif self.is_excerpt and excerpts.LIVENESS.match(text):
            instructions.liveness.append(index)
        elif not text or COMMENT.match(text):
            self.read_comment(block, index)
        elif not block and (
            DECLARATION.match(text) or not (self.block or syntax.name.search(text))
        ):
            layout.append(line)
        elif _ODD_DEFINITION.match(text):
            example = "vec4 32 ssa_12" if syntax.is_old else "32x4 %12"
            hint = f"in this function a definition looks like `{example} = ...`"
            raise instructions.error(index + 1, "cannot read this definition", hint)
        else:
            raise instructions.error(index + 1, "this is not a line of a NIR shader", MIXED_HINT)

    def read_comment(self, block: Block | None, index: int) -> None:
        line = self.instructions.line(index)
        if _WRAPPED_FLAGS.match(line.strip()):
            hint = "if the line was wrapped, join it to the one above"
            raise self.instructions.error(index + 1, "these float flags have no instruction", hint)
        self.instructions.check_comment(index + 1, line)
        edges = EDGES.match(line.strip())
        if not block:
            self.function.layout.append(line)
        elif edges and edges[1] == "succs":
            if block.footer is not None or "succs:" in block.header:
                message = f"{block.name or 'this block'} already has its successors"
                raise self.instructions.error(index + 1, message, MIXED_HINT)
            block.footer = line
        else:
            if edges and block.predecessors is None:
                block.predecessors = tuple(edges[2].split())
            block.instrs.append(self.instructions.statement(block, index))

    def unnamed_block(self, index: int) -> Block:
        if not self.is_excerpt:
            raise self.instructions.error(index + 1, "this instruction is outside any block")
        line = self.instructions.line(index)
        self.block = Block("", line[: len(line) - len(line.lstrip())], "")
        self.function.layout.append(self.block)
        return self.block
