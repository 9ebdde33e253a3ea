"""A small vector IR behind the `Backend` protocol. It records replacements and changes nothing."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rewrite.core.modes import IEEE
from rewrite.core.table import find
from rewrite.emit import python
from rewrite.sources import load_text


@dataclass(eq=False)
class Definition:
    op: str | None
    bits: int
    width: int = 1
    operands: tuple = ()
    values: tuple = ()
    name: str = ""
    flags: frozenset = frozenset()
    omod: float = 1.0
    once: bool = True
    facts: frozenset = frozenset()


class Value(NamedTuple):
    definition: Definition
    lanes: tuple

    def __call__(self, letters):
        return Value(self.definition, tuple(self.lanes["xyzw".index(c)] for c in letters))


def whole(definition):
    return Value(definition, tuple(range(definition.width)))


def var(name, bits=32, width=1, **more):
    return whole(Definition(None, bits, width, name=name, **more))


def const(*values, bits=32):
    return whole(Definition("const", bits, len(values), values=values))


def alu(op, *operands, bits=None, **more):
    sources, result = find(op).sources, find(op).result
    pairs = zip(operands, sources, strict=True)
    width = result.lanes or max((len(v.lanes) for v, s in pairs if not s.lanes), default=1)
    bits = bits or result.bits or operands[-1 if op == "bcsel" else 0].definition.bits
    return whole(Definition(op, bits, width, operands, **more))


def show(value, sort=False):
    """Text for a value or a replacement. `sort` puts commutative operands in one order."""
    if isinstance(value, Value):
        definition, lanes = value
        if definition.op == "const":
            return ",".join(hex(definition.values[lane]) for lane in lanes)
        name = definition.name or show((definition.op, *definition.operands))
        return name if value == whole(definition) else f"{name}.{''.join('xyzw'[i] for i in lanes)}"
    if isinstance(value, str):
        return value
    op, *operands = value
    texts = [show(operand, sort) for operand in operands]
    if sort and (known := find(op.split("@")[0].split("[")[0])) and known.commutative:
        texts[:2] = sorted(texts[:2])
    return f"{op}({', '.join(texts)})"


@dataclass
class Toy:
    options: frozenset = frozenset()
    float_mode: object = IEEE
    generation: int = 103
    accepts: object = lambda new: True
    offers: list = field(default_factory=list)
    asked: list = field(default_factory=list)

    def opcode(self, value):
        return value.definition.op

    def operand(self, value, index):
        operand = value.definition.operands[index]
        if find(value.definition.op).sources[index].lanes:
            return operand
        return self.swizzle(operand, value.lanes)

    def bits(self, value):
        return value.definition.bits

    def constant(self, value):
        return [value.definition.values[lane] for lane in value.lanes]

    def same(self, a, b):
        return a == b

    def flag(self, value, name):
        return name in value.definition.flags

    def omod(self, value):
        return value.definition.omod

    def used_once(self, value):
        return value.definition.once

    def fact(self, name, *values):
        self.asked.append(name)
        return name in values[0].definition.facts

    def mode(self, name, bits):
        return bits in getattr(self.float_mode, name)

    def option(self, name):
        return name in self.options

    def gfx(self):
        return self.generation

    def lanes(self, value):
        return value.lanes

    def whole(self, value):
        return whole(value.definition)

    def swizzle(self, value, indices):
        if isinstance(value, Value):
            return Value(value.definition, tuple(value.lanes[i] for i in indices))
        return (f"swizzle{list(indices)}", value)

    def literal(self, bits, pattern):
        return f"{pattern:#x}@{bits}"

    def vector(self, bits, lanes):
        if len(set(lanes)) == 1:
            return self.literal(bits, lanes[0])
        return f"{','.join(map(hex, lanes))}@{bits}"

    def build(self, opcode, bits, *operands, lanes=0, flags=(), omod=1.0):
        extras = [*flags, *([f"omod={omod}"] if omod != 1.0 else [])]
        return (f"{opcode}@{bits}{f'[{chr(44).join(extras)}]' if extras else ''}", *operands)

    def replace(self, root, new, matched):
        self.offers.append(new)
        self.matched = matched
        return self.accepts(new)


def matcher(text, layer="nir"):
    """A function from a root to the text of its replacement, or None."""
    run = python.load(load_text(text).rules).passes[layer, "main"]

    def rewritten(root, **settings):
        ir = Toy(**settings)
        return show(ir.offers[-1]) if run(ir, root) else None

    return rewritten
