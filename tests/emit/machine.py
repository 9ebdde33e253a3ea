"""An interpreter for `tests/layers/machine.rw` that shares no code with the generator.

A lane is its bits, or None for poison.
"""

import numpy as np

from tests.emit.programs import Value

FLOATS = {16: np.float16, 32: np.float32, 64: np.float64}


class Trap(Exception):
    pass


class Invalid(Exception):
    pass


def signed(a, n):
    return a - (a >> n - 1 << n)


def add(n, flags, a, b):
    wraps = {"nuw": (a + b) >> n, "nsw": signed((a + b) % 2**n, n) != signed(a, n) + signed(b, n)}
    return None if any(wraps[flag] for flag in flags) else a + b


def divide(fault):
    def run(n, flags, a, b):
        if not b:
            raise Invalid if b is None else fault
        return None if a is None else a // b

    return run


def compare(cc, a, b):
    return [a == b, a != b, a < b, a >= b][cc]


def lea(n, flags, a, b):
    scale = 2 if "scale=x2" in flags else 4 if "scale=x4" in flags else 1
    return (a + b) * scale ^ -("invert" in flags)


def number(word, n):
    return np.array(word, f"u{n // 8}").view(FLOATS[n])[()]


def on_floats(compute):
    def run(n, flags, *words):
        with np.errstate(all="ignore"):
            operands = [number(word, n) for word in words]
            result = compute(*operands)
        is_broken = "nnan" in flags and np.isnan([*operands, result]).any()
        return None if is_broken else int(result.view(f"u{n // 8}"))

    return run


# These see poison. The others are strict.
NONSTRICT = {
    "udiv": divide(Invalid),
    "checked_div": divide(Trap),
    "select": lambda n, flags, c, a, b: None if c is None else a if c else b,
    "freeze": lambda n, flags, a: a or 0,
}
STRICT = {
    "add": add,
    "sub": lambda n, flags, a, b: a - b,
    "mul": lambda n, flags, a, b: a * b,
    "and": lambda n, flags, a, b: a & b,
    "or": lambda n, flags, a, b: None if flags and a & b else a | b,
    "not": lambda n, flags, a: ~a,
    "neg": lambda n, flags, a: -a,
    "ishl": lambda n, flags, a, b: a << b if b < n else None,
    "cmp": lambda n, flags, cc, a, b: -compare(cc, a, b),
    "addc.sum": lambda n, flags, a, b: a + b,
    "lea": lea,
    "fadd": on_floats(np.add),
    "fsub": on_floats(np.subtract),
    "fmul": on_floats(np.multiply),
    **dict.fromkeys(["zext", "widen", "trunc"], lambda n, flags, a: a),
}
OPCODES = {*NONSTRICT, *STRICT, "addc.carry", "first", "total", "fma"}
FACTS = {
    "is_defined": lambda a: a is not None,
    "is_even": lambda a: a is None or a % 2 == 0,
    "below": lambda a, n: a is None or a < n,
    "holds": lambda cc, a, b: None in (a, b) or compare(cc, a, b),
}


def bits(value):
    return value.node.bits if isinstance(value, Value) else value.bits or bits(value.operands[0])


class Machine:
    def __init__(self, width, rng):
        self.width, self.rng, self.inputs = width, rng, {}

    def lanes(self, value):
        if isinstance(value, Value):
            node = value.node
            if node.op:
                whole = self.apply(node.op.name, node.bits, node.flags, node.operands)
            else:
                drawn = [self.draw(node.bits) for _ in range(node.width)]
                whole = node.words or self.inputs.setdefault(node, drawn)
            return [whole[lane] for lane in value.lanes]
        if value.op == "#":
            return list(value.operands) * (1 if value.operands[1:] else self.width)
        if value.op == ".":
            return [self.lanes(value.operands[0])[lane] for lane in value.operands[1:]]
        if "result" in value.flags:
            value = value.operands[0]._replace(op=value.op, bits=value.bits)
        return self.apply(value.op, value.bits, value.flags, value.operands)

    def draw(self, n):
        return self.rng.choice([None, 0, 1, 2**n - 1, *(self.rng.getrandbits(n) for _ in "abcd")])

    def apply(self, op, n, flags, operands):
        values = [self.lanes(operand) for operand in operands]
        if op == "first":
            return values[0][:1]
        if op == "total":
            op, values = "add", [values[0][:1], values[0][1:]]
        results = []
        for lane in zip(*values, strict=False):
            if op in NONSTRICT:
                result = NONSTRICT[op](n, flags, *lane)
            elif None in lane:
                result = None
            elif op == "addc.carry":
                result = -(sum(lane) >> bits(operands[0]))
            else:
                result = STRICT[op](n, flags, *lane)
            results.append(None if result is None else result % 2**n)
        return results

    def outcome(self, value):
        try:
            return self.lanes(value)
        except (Trap, Invalid) as fault:
            return type(fault)


def refines(host, new, matched, rng):
    """On random inputs. None if they say nothing, as when they belie a fact."""
    root = host.program.root
    if getattr(new, "op", "") == "fma":  # It rounds once, which `contract` allows.
        return None
    machine = Machine(len(root.lanes), rng)
    # An instruction that was not matched stays in the program, with its faults.
    others = {*host.program.nodes} - {value.node for value in matched}
    if any(machine.outcome(n.whole) in (Trap, Invalid) for n in host.program.nodes if n in others):
        return None
    before, after = machine.outcome(root), machine.outcome(new)
    if before is Invalid:
        return None
    if Trap in (before, after) or after is Invalid:
        return before is after
    for name, values in host.vouched:
        if not all(map(FACTS[name], *map(machine.lanes, values))):
            return None
    node = root.node

    def agree(old, word):
        if old is None or word is None or node.op.result.base != "float":
            return old in (None, word)
        a, b = number(old, node.bits), number(word, node.bits)
        return old == word or (a != a and b != b) or (a == b and "nsz" in node.flags)

    return all(agree(*pair) for pair in zip(before, after, strict=True))
