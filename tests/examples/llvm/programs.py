"""Random LLVM functions in the shape of a rule's pattern, which may or may not meet its guard."""

import random
from typing import NamedTuple

from rewrite.lang.literals import encode
from rewrite.lang.terms import Call, Literal, Ref, Var

FLOATS = {16: "half", 32: "float", 64: "double"}
CONDITIONS = {"never": "false", "always": "true"}  # where LLVM's name differs
# Those that every supported LLVM has.
_FLAGS = {
    **dict.fromkeys(("add", "sub", "mul", "shl"), ("nuw", "nsw")),
    **dict.fromkeys(("udiv", "sdiv", "lshr", "ashr"), ("exact",)),
    **dict.fromkeys(("fadd", "fsub", "fmul", "fdiv", "fneg", "fcmp"), ("nnan", "ninf", "nsz")),
}


class Function(NamedTuple):
    name: str
    definition: str
    result: str  # its type
    has_flags: bool
    calls: list[str]  # lists of arguments


class Writer:
    """Writes one function. `widths` changes the integer sizes of the sizing."""

    def __init__(self, rng: random.Random, sizing, widths=None):
        self.rng, self.sizing, self.widths = rng, sizing, widths or {}
        self.lanes, self.has_flags = rng.choice([0, 0, 2]), rng.random() < 0.5
        self.values, self.parameters, self.body = {}, [], []

    def function(self, name, pattern):
        shape = self.shape(pattern, pattern.op.result)
        result, value = self.type(*shape), self.value(pattern, pattern.op.result)
        parameters = [f"{self.type(*s)} noundef %p{i}" for i, s in enumerate(self.parameters)]
        lines = [f"define {result} @{name}({', '.join(parameters)}) alwaysinline {{", *self.body]
        calls = [
            ", ".join(f"{self.type(*s)} {self.constant(*s)}" for s in self.parameters)
            for _ in range(6)
        ]
        text = "\n".join([*lines, f"ret {result} {value} }}"])
        return Function(name, text, result, self.has_flags, calls)

    def shape(self, term, declared):
        bits, is_float = self.sizing[term.size], declared.base == "float"
        return bits if is_float else self.widths.get(bits, bits), is_float

    def type(self, bits, is_float):
        lane = FLOATS[bits] if is_float else f"i{bits}"
        return f"<{self.lanes} x {lane}>" if self.lanes else lane

    def constant(self, bits, is_float, number=None):
        rng, shift = self.rng, self.rng.randrange(bits)
        if number is None and is_float:
            number = rng.choice([0.0, -0.0, 1.0, -2.5, 1e4, rng.uniform(-9, 9)])
        elif number is None:
            edges = [
                1,
                1 << bits - 1,
                bits - 1,
                shift,
                shift,
                1 << shift,
                (1 << shift) - 1,
                -1 << shift,
            ]
            number = rng.choice([*edges, rng.getrandbits(bits)])
        if is_float:
            lane = f"bitcast (i{bits} {encode(float(number), bits)} to {FLOATS[bits]})"
        else:
            lane = str(number % (1 << bits))
        element = f"{FLOATS[bits] if is_float else f'i{bits}'} {lane}"
        return f"<{', '.join([element] * self.lanes)}>" if self.lanes else lane

    def value(self, term, declared):
        if isinstance(term, Ref):
            return self.values[term.call]
        key = term.name if isinstance(term, Var) else term
        if key not in self.values:
            self.values[key] = self.new_value(term, declared)
        return self.values[key]

    def new_value(self, term, declared):
        if declared.enumeration:
            names = declared.enumeration.values
            name = names[term.value] if isinstance(term, Literal) else self.rng.choice(names)
            return CONDITIONS.get(name, name)
        shape = self.shape(term, declared)
        if isinstance(term, Call):
            return self.instruction(term)
        if isinstance(term, Literal) or term.const:
            return self.constant(*shape, getattr(term, "value", None))
        self.parameters.append(shape)
        parameter = f"%p{len(self.parameters) - 1}"
        if declared.base == "float" or self.rng.random() < 0.7:
            return parameter
        # LLVM knows that this is not negative.
        return self.emit(f"lshr {self.type(*shape)} {parameter}, {self.constant(*shape, 1)}")

    def instruction(self, call):
        name = call.op.name.removeprefix("llvm.")
        words = [
            name,
            *(f for f in _FLAGS.get(name, ()) if self.has_flags and self.rng.random() < 0.7),
        ]
        operands = []
        for arg, declared in zip(call.args, call.op.sources, strict=True):
            value = self.value(arg, declared)
            if declared.enumeration:
                words.append(value)
            elif operands and name != "select":
                operands.append(value)
            else:
                operands.append(f"{self.type(*self.shape(arg, declared))} {value}")
        if call.op.commutative and self.rng.random() < 0.3:
            type_, _, first = operands[0].rpartition(" %")
            operands = [f"{type_} {operands[1]}", f"%{first}"] if type_ else operands
        words.append(", ".join(operands))
        if "convert" in call.op.attributes:
            words += ["to", self.type(*self.shape(call, call.op.result))]
        return self.emit(" ".join(words))

    def emit(self, text):
        self.body.append(f"%v{len(self.body)} = {text}")
        return f"%v{len(self.body) - 1}"


def functions(rules, each, widths=None):
    """`each` functions for every rule."""
    rng = random.Random(0)
    return [
        Writer(rng, rng.choice(form.sizings), widths).function(f"{rule.name}.{i}", form.pattern)
        for rule in rules
        for form in rule.forms
        for i in range(each)
    ]
