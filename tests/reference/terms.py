"""The reference's own terms and rules, read from and printed as a subset of `.rw`.

Every term has one size. A variable's comes from its first letter, and a literal's from its place.
"""

import re
from functools import cache
from typing import NamedTuple

from tests.reference import floats
from tests.reference.opcodes import OPCODES

LETTERS = {1: "pq", 8: "abck", 16: "xyzwij", 32: "uvst"}
WORDS = {"nsz", "nnan", "ninf", "contract", "inexact", "ftz", "rtz"}


class Term(NamedTuple):
    """`op` is an opcode, `variable`, `literal` or `swizzle`; in a guard also `word` or `not`."""

    op: str
    args: tuple = ()
    size: int = 0
    text: str = ""  # `a` or `#k`; a literal; the lanes of a swizzle; `nsz`, also of `m.nsz`
    flags: frozenset = frozenset()
    name: str = ""  # of a matched instruction. Outside the pattern, it is that very instruction.

    @property
    def opcode(self):
        return OPCODES.get(self.op)

    @property
    def is_float_instruction(self):
        return self.op in OPCODES and self.opcode.is_float

    @property
    def is_test(self):
        return self.is_float_instruction and self.size == 1

    @property
    def gives_float(self):
        return self.op in OPCODES and self.opcode.result[0] == "f"

    def walk(self):
        yield self
        for arg in self.args:
            yield from arg.walk()

    def map(self, function):
        """Rebuilds the term from its leaves up."""
        return function(self._replace(args=tuple(arg.map(function) for arg in self.args)))


class Rule(NamedTuple):
    pattern: Term
    replacement: Term
    guard: tuple = ((),)  # alternatives, each a tuple of conditions that all hold
    arrow: str = "=>"

    def walk(self):
        conditions = [condition for way in self.guard for condition in way]
        for term in (self.pattern, self.replacement, *conditions):
            yield from term.walk()

    def map(self, function):
        pattern, replacement = self.pattern.map(function), self.replacement.map(function)
        guard = tuple(tuple(condition.map(function) for condition in way) for way in self.guard)
        return Rule(pattern, replacement, guard, self.arrow)

    def __str__(self):
        used = dict.fromkeys(term.op for term in self.walk() if term.opcode)
        lines = [OPCODES[op].declaration for op in used if OPCODES[op].declaration]
        if any(op.startswith("v_") for op in used):
            lines.append("layer vop3")
        rule = f"{show(self.pattern, set())} {self.arrow} {show(self.replacement)}"
        guard = " or ".join(" and ".join(map(show, way)) for way in self.guard)
        return "\n".join([*lines, f"{rule} if {guard}" if guard else rule])


def show(term, named=None):
    """In a pattern, `named` collects the names that have been given so far."""
    in_pattern = named is not None
    if term.name and (not in_pattern or term.name in named):
        return term.name
    if term.name:
        named.add(term.name)
    args = [show(arg, named) for arg in term.args]
    match term.op:
        case "variable" if not in_pattern:
            return term.text.lstrip("#")
        case "literal" if term.size == 1:
            return "true" if bits_of(term) else "false"
        case "literal" if term.size > 8 and term.text.lstrip("-").isdigit():
            return f"{bits_of(term):#x}@{term.size}"  # which a float instruction can read too
        case "variable" | "literal":
            return f"{term.text}@{term.size}"
        case "swizzle" | "word":
            return ".".join([*args, term.text])
        case "not":
            return f"not {args[0]}"
    flags = f"[{', '.join(sorted(term.flags))}]" if term.flags else ""
    return f"{term.op}{flags}({', '.join(args)})" + (f" as {term.name}" if term.name else "")


@cache
def bits_of(literal):
    if re.search(r"\.|inf|nan", literal.text):
        value = float(literal.text)
        return floats.encode(floats.number(value, zero=value), literal.size)
    return int(literal.text, 0) % (1 << literal.size)


def variable(name):
    size = next(size for size, letters in LETTERS.items() if name.lstrip("#")[0] in letters)
    return Term("variable", size=size, text=name)


def apply(op, *args, flags=()):
    """An instruction. Its literals get their sizes here."""
    opcode = OPCODES[op]
    places = list(zip(args, opcode.operands, strict=True))
    shared = max((arg.size for arg, kind in places if not kind[1:]), default=0)
    args = tuple(arg._replace(size=arg.size or int(kind[1:] or shared)) for arg, kind in places)
    return Term(op, args, int(opcode.result[1:] or shared), flags=frozenset(flags))


def swizzle(term, lanes):
    return Term("swizzle", (term,), term.size, lanes)


def word(text, *instruction):
    return Term("word", instruction, text=text)


class Reader:
    def __init__(self, text, names):
        self.tokens = re.findall(r"[=~]>|-?\d+\.\d+|[-#]?\w+|\S", text)[::-1]
        self.names = dict(names)

    def take(self, token):
        return self.tokens[-1:] == [token] and self.tokens.pop()

    def listed(self, item, separator=",", end=None):
        items = [item()]
        while self.take(separator):
            items.append(item())
        assert end is None or self.take(end), self.tokens[::-1]
        return tuple(items)

    def term(self):
        token = self.tokens.pop()
        if token == "not":
            return Term("not", (self.term(),))
        if token in WORDS:
            return word(token)
        if token in OPCODES:
            flags = self.listed(self.tokens.pop, end="]") if self.take("[") else ()
            self.take("(")
            term = apply(token, *self.listed(self.term, end=")"), flags=flags)
        elif re.match(r"-?(\d|inf|nan)", token):
            term = Term("literal", size=int(self.tokens.pop()) if self.take("@") else 0, text=token)
        else:
            term = self.names.get(token.lstrip("#")) or variable(token)
            self.names[token.lstrip("#")] = term
        if self.take("as"):
            term = term._replace(name=self.tokens.pop())
            self.names[term.name] = term
        if self.take("."):
            member = self.tokens.pop()
            return swizzle(term, member) if set(member) <= set("xy") else word(member, term)
        return term


def read_term(text, **names):
    return Reader(text, names).term()


def read_rule(text):
    reader = Reader(text, {})
    pattern, arrow, replacement = reader.term(), reader.tokens.pop(), reader.term()
    guard = ((),)
    if reader.take("if"):
        guard = reader.listed(lambda: reader.listed(reader.term, "and"), "or")
    assert not reader.tokens and replacement.size in (0, pattern.size), text
    return Rule(pattern, replacement._replace(size=pattern.size), guard, arrow)
