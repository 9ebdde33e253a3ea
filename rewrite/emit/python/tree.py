"""The decision tree as Python functions, one for each opcode at the root."""

from __future__ import annotations

from dataclasses import dataclass, field

from rewrite.emit.python import spelling
from rewrite.emit.python.spelling import Speller
from rewrite.emit.text import comment, identifier
from rewrite.match.plan import Block, EitherWay, Entry, Found, If, Load, Switch

# Python allows 20 nested loops and 100 levels of indentation. Deeper blocks become functions.
_MAX_DEPTH = 16
# Inside this many loops, it pays to ask whether a swap would change anything.
_PLAIN_LOOPS = 8


@dataclass
class Function:
    name: str
    parameters: tuple[str, ...]
    lines: list[str] = field(default_factory=list)


class TreeCode:
    def __init__(self, tree: Switch, prefix: str, speller: Speller) -> None:
        self._speller = speller
        self.functions: list[Function] = []
        self.by_opcode: dict[str, str] = {}  # a string literal, and the function for it
        self._prefix = prefix
        for kind, block in tree.cases:
            assert kind
            name = self._function(kind.name, block, ("ir", tree.place.name, "found"))
            self.by_opcode[spelling.kind_name(kind)] = name

    def _function(self, hint: str, block: Block, names: tuple[str, ...]) -> str:
        function = Function(f"{self._prefix}_{len(self.functions)}_{identifier(hint)}", names)
        self.functions.append(function)
        self._block(block, function.lines, 1, names)
        return function.name

    def _block(self, block: Block, lines: list[str], depth: int, names: tuple[str, ...]) -> None:
        indent = "    " * depth
        if depth > _MAX_DEPTH:
            lines.append(f"{indent}{self._function('rest', block, names)}({', '.join(names)})")
            return
        for step in block:
            match step:
                case Load():
                    lines.append(indent + spelling.load(step.place))
                    names += (step.place.name,)
                case Found(entry):
                    candidate = f"({entry.number}, {_order(entry)})"
                    lines.append(f"{indent}found.append({candidate})  # {comment(entry.label)}")
                case If():
                    lines.append(f"{indent}if {self._speller.test(step.test)}:")
                    self._block(step.body, lines, depth + 1, names)
                case EitherWay():
                    ways = "(0, 1)"
                    if sum(name.startswith("swap") for name in names) >= _PLAIN_LOOPS:
                        ways = self._speller.helper("_ways", "ir", step.place.name)
                    lines.append(f"{indent}for {step.place.swap} in {ways}:")
                    self._block(step.body, lines, depth + 1, (*names, step.place.swap))
                case Switch():
                    lines.append(f"{indent}opcode = ir.opcode({step.place.name})")
                    for index, (kind, body) in enumerate(step.cases):
                        word = "elif" if index else "if"
                        lines.append(f"{indent}{word} opcode == {spelling.kind_name(kind)}:")
                        self._block(body, lines, depth + 1, names)


def _order(entry: Entry) -> str:
    terms = []
    for index, bit in enumerate(entry.order):
        swap = f"(1 - {bit.place.swap})" if bit.inverted else bit.place.swap
        terms.append(f"{1 << index} * {swap}" if index else swap)
    return terms[0].strip("()") if len(terms) == 1 else " + ".join(terms) or "0"
