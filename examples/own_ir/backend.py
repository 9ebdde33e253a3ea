"""A backend with its own IR, optimised by a generated matcher. It imports nothing of `rewrite`.

rewrite gen examples/own_ir/rules.rw --target python -o examples/own_ir/matcher.py
python examples/own_ir/backend.py
"""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(eq=False)
class Node:
    """A scalar instruction. Here a node is also the matcher's "value"."""

    op: str
    operands: list["Node"] = field(default_factory=list)
    bits: int = 32
    payload: int | str = 0  # a constant's bits, or what a load reads

    def __str__(self):
        if not self.operands:
            return str(self.payload)
        return f"{self.op}({', '.join(map(str, self.operands))})"


class Program:
    """An expression graph, with the methods of `Backend` that these rules need."""

    def __init__(self, result, options=()):
        self.output = Node("output", [result])
        self.options = set(options)

    def nodes(self):
        seen, stack = {}, [self.output]
        while stack:
            if (node := stack.pop()) not in seen:
                seen[node] = None
                stack += node.operands
        return list(seen)

    def opcode(self, value):
        return value.op

    def operand(self, value, index):
        return value.operands[index]

    def bits(self, value):
        return value.bits

    def constant(self, value):
        return [value.payload]

    def used_once(self, value):
        return sum(node.operands.count(value) for node in self.nodes()) == 1

    def fact(self, name, *values):
        return name == "is_byte" and values[0].op == "load_byte"

    def option(self, name):
        return name in self.options

    def literal(self, bits, pattern):
        return Node("const", bits=bits, payload=pattern)

    def build(self, opcode, bits, *operands, **_):
        if opcode == "find_lsb" and operands[0].op == "const":
            number = operands[0].payload
            return self.literal(bits, ((number & -number).bit_length() - 1) % (1 << bits))
        return Node(opcode, list(operands), bits)

    def replace(self, root, new, matched):
        # This machine's multiply-add has room for one immediate.
        if new.op == "imad" and sum(operand.op == "const" for operand in new.operands) > 1:
            return False
        for node in self.nodes():
            node.operands = [new if operand is root else operand for operand in node.operands]
        return True


def optimise(program, passes):
    """Runs each pass until nothing fires, and counts the rules that did."""
    fired = Counter()
    for name in ("main", "late"):
        rewrite = passes["nir", name]
        while rule := next(filter(None, (rewrite(program, n) for n in program.nodes())), None):
            fired[rule] += 1
    return fired


def sample():
    def const(number):
        return Node("const", payload=number)

    x, y = Node("load", payload="x"), Node("load_byte", payload="y")
    scaled = Node("imul", [const(8), Node("iadd", [x, const(0)])])
    fusable = Node("iadd", [scaled, Node("imul", [x, Node("iand", [y, const(255)])])])
    return Node("iadd", [Node("imul", [fusable, const(3)]), const(5)])


if __name__ == "__main__":
    import matcher

    program = Program(sample(), options=["has_mad"])
    print("before:", *program.output.operands)
    counts = optimise(program, matcher.PASSES)
    print("after: ", *program.output.operands)
    print("fired: ", ", ".join(sorted(counts)))
