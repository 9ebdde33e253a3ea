"""One pass as C++: its decision tree, and a function for each entry."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rewrite.check.reach import malformed
from rewrite.dialects.amd.host import opcodes, spelling
from rewrite.dialects.amd.host.spelling import Speller, kind_name
from rewrite.emit.text import c_string, comment, identifier, quote
from rewrite.errors import error
from rewrite.lang.terms import Call, Swizzle, walk
from rewrite.match.plan import (
    Block,
    EitherWay,
    Entry,
    Found,
    If,
    Load,
    Pick,
    Plan,
    Switch,
    needed_steps,
)

_INDENT = "   "


class Function(NamedTuple):
    name: str
    key: str  # a rule's label as a string literal, or the opcode at a tree's root
    comment: list[str]
    lines: list[str]


class PassCode:
    def __init__(self, plan: Plan, number: int, speller: Speller) -> None:
        self.plan = plan
        self.namespace = f"pass_{number}_{identifier(plan.pass_name)}"
        self._speller = speller
        self.rules = [self._rule(entry) for entry in plan.entries]
        self.trees = [
            Function(f"find_{kind.name}", kind_name(kind), [], list(self._block(block)))
            for kind, block in plan.tree.cases
            if kind
        ]

    def _rule(self, entry: Entry) -> Function:
        _require_instructions(entry)
        name = f"rule_{entry.number}_{identifier(entry.label)}"
        return Function(name, c_string(entry.label), quote(entry.rule), list(self._steps(entry)))

    def _steps(self, entry: Entry) -> Iterator[str]:
        steps = needed_steps(entry)
        swapped = {s.place.parent for s in steps if isinstance(s, Load) and s.place.swapped}
        for index, bit in enumerate(entry.order):
            if bit.place in swapped:
                yield f"const unsigned {bit.place.swap} = {'~' * bit.inverted}order >> {index} & 1;"
        for step in steps:
            if isinstance(step, Load):
                yield spelling.load(step.place)
            elif isinstance(step, Pick):
                first = f"m.operand({step.place.name}, 0)"
                yield f"const unsigned {step.place.swap} = !{first}.is({kind_name(step.kind)});"
            else:
                yield f"if (!{self._speller.test(step.test, nested=True)})"
                yield f"{_INDENT}return false;"
        matched = ", ".join(f"{place.name}.instr" for place in entry.matched)
        yield f"Rewrite& w = m.start({{{matched}}});"
        yield f"return {self._speller.replacement(entry)};"

    def _block(self, block: Block) -> Iterator[str]:
        for step in block:
            match step:
                case Load():
                    yield spelling.load(step.place)
                case Found(entry):
                    yield f"m.found({entry.number}, {_order(entry)}); // {comment(entry.label)}"
                case If():
                    yield from self._nested(f"if ({self._speller.test(step.test)})", step.body)
                case EitherWay(place, body):
                    swap = place.swap
                    yield from self._nested(
                        f"for (unsigned {swap} = 0; {swap} < 2; {swap}++)", body
                    )
                case Switch(place, ((kind, body),)):
                    yield from self._nested(f"if ({place.name}.is({kind_name(kind)}))", body)
                case Switch():
                    yield f"switch ({step.place.name}.kind) {{"
                    for kind, body in step.cases:
                        yield from self._nested(f"case {kind_name(kind)}:", body, "break;")
                    yield from ("default: break;", "}")

    def _nested(self, header: str, body: Block, *last: str) -> Iterator[str]:
        yield f"{header} {{"
        yield from (_INDENT + line for line in (*self._block(body), *last))
        yield "}"


def _order(entry: Entry) -> str:
    bits = [
        f"uint64_t({'!' * bit.inverted}{bit.place.swap}) << {index}"
        for index, bit in enumerate(entry.order)
    ]
    return " | ".join(bits) or "0"


def _require_instructions(entry: Entry) -> None:
    form = entry.form
    for term in (*walk(form.pattern), *walk(form.replacement)):
        if term.lanes or isinstance(term, Swizzle):
            raise error("ACO's instructions have no vectors or swizzles", term.span)
    if reason := malformed(form):
        raise error(f"`{entry.label}` cannot be built: {reason}", entry.rule.span)
    for term in walk(form.pattern):
        if isinstance(term, Call):
            opcodes.enumerator(term.op, term.span)
