"""Random programs that are close to a rule's pattern, and a Python host that reads them.

`host.cpp` and `host.rs` are the same host. Each answers facts, and declines replacements, by a hash
of their text, and writes down every replacement that it is offered.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from rewrite.emit.text import identifier
from rewrite.lang import guards
from rewrite.lang.literals import encode
from rewrite.lang.terms import FLOAT_SIZES, Call, Literal, Op, Ref, Swizzle, Var, walk

BUILTIN_FLAGS = (*guards.LICENCES, "nuw", "nsw")


class Value(NamedTuple):
    node: "Node"
    lanes: tuple

    def pick(self, indices):
        return Value(self.node, tuple(self.lanes[i] for i in indices))

    def __str__(self):
        return f"n{self.node.number}.{''.join(f'{lane:x}' for lane in self.lanes)}"


@dataclass(eq=False)
class Node:
    number: int
    bits: int
    width: int
    op: Op | None = None
    operands: tuple = ()
    words: tuple = ()  # of a constant
    flags: frozenset = frozenset()

    @property
    def whole(self):
        return Value(self, tuple(range(self.width)))

    def tokens(self):
        name = self.op.name if self.op else "constant" if self.words else "none"
        yield from (f"{'=' * bool(self.op)}{name}", self.bits, self.width)
        yield from (len(self.words), *(half for w in self.words for half in divmod(w, 1 << 64)))
        yield from (len(self.flags), *sorted(self.flags), len(self.operands))
        for value, source in zip(self.operands, self.op.sources if self.op else (), strict=True):
            role = "field" if source.enumeration else "fixed" if source.lanes else "lanewise"
            yield from (role, value.node.number, len(value.lanes), *value.lanes)


class Program:
    """Its last node is the root."""

    def __init__(self, form, pass_name, rng, vector_constants):
        self.key, self.seed, self.nodes = (form.layer, pass_name), rng.randrange(1 << 16), []
        self._form, self._rng, self._vector_constants = form, rng, vector_constants
        self._sizing = list(rng.choice(form.sizings))
        # Sometimes a size is not the one that was chosen, and perhaps not one that was proved.
        size = rng.randrange(len(self._sizing))
        if rng.random() < 0.15:
            others = {sizing[size] for sizing in form.sizings}
            if not form.ir.is_builtin:
                self._sizing[size] = rng.choice([2, 24, *sorted(form.ir.sizes)])
            elif len(others) > 1:
                self._sizing[size] = rng.choice([16, 32, 64])
        self._width = 1 if form.ir.lowers else rng.choice([1, 1, 2, 3])
        self._bound = {}
        self._value(form.pattern, None)
        self.root = self.nodes[-1].whole

    def text(self, pass_number):
        tokens = (token for node in self.nodes for token in node.tokens())
        return " ".join(map(str, [pass_number, self.seed, len(self.nodes), *tokens]))

    def _add(self, *fields, **more):
        self.nodes.append(Node(len(self.nodes), *fields, **more))
        return self.nodes[-1].whole

    def _word(self, bits, source):
        rng = self._rng
        if source.base == "float" and bits in FLOAT_SIZES and rng.random() < 0.8:
            numbers = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 0.1, -3.0, 1e-40, 1e30, 1e400, 1e400 - 1e400]
            return encode(rng.choice(numbers), bits)
        power = 1 << rng.randrange(bits)
        small = [0, 1, 2, 8, 16, 24, bits - 1, bits, rng.randrange(bits), 255, 0xFFFF, -1]
        kinds = [small, small, [power, power, power - 1, -power], [rng.getrandbits(bits)]]
        return encode(rng.choice(rng.choice(kinds)), bits)

    def _leaf(self, bits, width, source, is_constant):
        if not is_constant:
            return self._add(bits, width)
        words = [self._word(bits, source)] * width
        if self._vector_constants and self._rng.random() < 0.4:
            words[-1] = self._word(bits, source)
        return self._add(bits, width, words=tuple(words))

    def _value(self, term, source):
        rng, bits, width = self._rng, self._sizing[term.size], term.lanes or self._width
        if source and source.enumeration:
            index = rng.randrange(len(source.enumeration.values))
            if rng.random() < 0.9:
                known = self._bound.setdefault(term.name, index) if isinstance(term, Var) else None
                index = term.value if isinstance(term, Literal) else known
            return self._add(8, width, words=(index,) * width)
        if source and rng.random() < 0.02:
            return self._leaf(bits, width, source, rng.random() < 0.5)
        if isinstance(term, Swizzle):
            inner = self._value(term.value, source)
            return inner.pick(index % len(inner.lanes) for index in term.indices)
        if isinstance(term, Literal):
            is_odd = isinstance(term.value, float) and bits not in FLOAT_SIZES
            return self._add(
                bits, width, words=(encode(0 if is_odd else term.value, bits),) * width
            )
        if isinstance(term, Call):
            self._bound[term] = self._instruction(term, bits, width)
        key = term.name if isinstance(term, Var) else term.call if isinstance(term, Ref) else term
        if key not in self._bound:
            uses = (t.lanes for t in walk(self._form.pattern) if getattr(t, "name", 0) == key)
            is_constant = getattr(term, "const", False) or rng.random() < 0.15
            self._bound[key] = self._leaf(bits, max([width, *uses]), source, is_constant)
        return self._bound[key].pick(i % len(self._bound[key].lanes) for i in range(width))

    def _instruction(self, call, bits, width):
        rng, op = self._rng, call.op
        operands = [*map(self._value, call.args, op.sources)]
        if op.commutative and rng.random() < 0.5:
            operands[:2] = operands[1::-1]
        names = BUILTIN_FLAGS if op.ir.is_builtin else op.flags
        flags = {name for name in names if rng.random() < 0.85}
        asked = {
            atom.name
            for atom in guards.atoms(self._form.guard)
            if isinstance(atom, guards.Flag) and atom.call is call and not atom.negated
        }
        for modifier in op.modifiers:
            wanted = [flag for flag in modifier.flags if asked & {flag, modifier.name}]
            if rng.random() < (0.9 if wanted else 0.2):
                flags.add(rng.choice(wanted or modifier.flags))
        return self._add(bits, width, op, tuple(operands), flags=frozenset(flags))


class New(NamedTuple):
    """Part of a replacement: `op` is an opcode, `#` for a constant, or `.` for a swizzle."""

    op: str
    bits: int
    operands: tuple
    flags: tuple = ()
    lanes: int = 0

    def __str__(self):
        if self.op == "#":
            words = self.operands if len(set(self.operands)) > 1 else self.operands[:1]
            return f"{','.join(f'{word:032x}' for word in words)}@{self.bits}"
        operands = "".join(f"{operand};" for operand in self.operands)
        flags = "".join(f"{flag};" for flag in sorted(self.flags))
        return f"{self.op}@{self.bits}x{self.lanes}[{flags}]({operands})"


@dataclass
class Host:
    program: Program
    offers: list = field(default_factory=list)
    vouched: list = field(default_factory=list)

    def _chance(self, text, out_of=4):
        """False once in so many times."""
        state = self.program.seed
        for byte in text.encode():
            state = (state * 31 + byte) % 65521
        return state % out_of != 0

    def opcode(self, value):
        return value.node.op.name if value.node.op else "const" if value.node.words else None

    def operand(self, value, index):
        operand = value.node.operands[index]
        return operand if value.node.op.sources[index].lanes else operand.pick(value.lanes)

    def bits(self, value):
        return value.node.bits

    def constant(self, value):
        return [value.node.words[lane] for lane in value.lanes]

    def same(self, a, b):
        return a == b

    def flag(self, value, name):
        return name in value.node.flags

    def omod(self, value):
        return next((float(f[5:]) for f in value.node.flags if f.startswith("omod=")), 1.0)

    def used_once(self, value):
        return self._chance(f"once{value}")

    def immediate(self, bits, lanes):
        return self.vector(bits, lanes)

    def fact(self, name, *values):
        if any(isinstance(v, New) and len(set(v.operands)) > 1 for v in values):
            return False
        holds = self._chance(f"fact_{identifier(name)}{''.join(map(str, values))}")
        self.vouched += [(name, values)] * holds
        return holds

    def mode(self, name, bits):
        return not self._chance(f"{name}{bits}", 3)

    def option(self, name):
        return self._chance(f"option_{identifier(name)}", 3)

    def gfx(self):
        return (0, 90, 103, 103, 110)[self.program.seed % 5]

    def lanes(self, value):
        return value.lanes

    def whole(self, value):
        return value.node.whole

    def swizzle(self, value, indices):
        return value.pick(indices) if isinstance(value, Value) else New(".", 0, (value, *indices))

    def literal(self, bits, pattern):
        return self.vector(bits, [pattern])

    def vector(self, bits, lanes):
        return New("#", bits, tuple(map(int, lanes)))

    def build(self, opcode, bits, *operands, lanes=0, flags=(), omod=1.0):
        own = {*flags, *([f"omod={omod}"] if omod != 1.0 else [])}
        for keep in {"keep_clamp", "keep_omod"} & own:
            own ^= {keep, *(f for f in self.program.root.node.flags - own if keep[5:] in f)}
        return New(opcode, bits, operands, tuple(own), lanes)

    def result(self, value, opcode, bits):
        return New(opcode, bits, (value,), ("result",))

    def replace(self, root, new, matched):
        self.offers.append((new, matched, f"{new}<{''.join(map(str, matched))}"))
        return self._chance(self.offers[-1][-1], 5)

    def transcript(self, label):
        return " ".join([*(text for *_, text in self.offers), label or "-"])
