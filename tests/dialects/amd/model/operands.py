"""Operands on which an oracle and our definitions are compared."""

import random

import numpy as np

from rewrite.core import vector
from rewrite.core.graph import Graph, ordered
from rewrite.core.lower import GENERATION, LANE, READING, Lowering
from rewrite.core.modes import IEEE
from rewrite.core.primitives import FORMATS, is_nan
from rewrite.lang.literals import encode

_NUMBERS = (0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 255.0, 32768.0, 65504.0, 2.0**31, 2.0**32, 1e-9)


def _float(rng, bits):
    form = FORMATS[bits]
    least, quiet = 1 << form.fraction, 1 << form.fraction - 1
    edges = 0, 1, least - 1, least, form.infinity - 1, form.infinity, form.infinity + 1
    size = rng.choice(
        [
            rng.choice([*edges, form.infinity + quiet]),
            encode(rng.choice(_NUMBERS), bits),
            form.one + rng.randrange(-4 * least, 4 * least),
            rng.getrandbits(bits - 1),
        ]
    )
    return size | rng.getrandbits(1) * form.sign


def _integer(rng, bits):
    near_power = (1 << rng.randrange(bits + 1)) + rng.choice((-1, 0, 1))
    small_bytes = int.from_bytes(bytes(rng.randrange(16) for _ in range(8)))
    field = rng.randrange(70) << 16 | rng.randrange(70)
    edges = rng.choice((0, 1, -1, 1 << bits - 1, (1 << bits - 1) - 1))
    options = edges, edges, near_power, -near_power, small_bytes, field, rng.randrange(-70, 70)
    return rng.choice([*options, rng.getrandbits(bits), rng.getrandbits(bits)]) % (1 << bits)


def rows(op, sizes, count):
    """Edge values and random ones, and often the same one twice."""
    rng = random.Random(op.name)

    def draw(source, bits):
        if op.attributes.get("packed") == "float":
            return _float(rng, 16) << 16 | _float(rng, 16)
        return _float(rng, bits) if source.base == "float" else _integer(rng, bits)

    drawn = [[*map(draw, op.sources, sizes)] for _ in range(count)]
    for row in drawn[::8] if sizes[1:2] == sizes[:1] else ():
        row[1] = row[0]
    return drawn


def ours(op, sizes, operands, gfx, readings=(), lane=0):
    """The opcode's value on each row, with denormals kept and these readings answered "yes"."""
    graph = Graph()
    lowering = Lowering(graph, IEEE)
    inputs = [[lowering.defined(graph.input(str(i), bits))] for i, bits in enumerate(sizes)]
    root = lowering.apply(op, inputs, op.result.bits)[0].node
    columns = {
        str(i): np.array(each, np.uint64) for i, each in enumerate(zip(*operands, strict=True))
    }
    for name in (node.detail for node in ordered([root]) if node.op == "input"):
        answer = {GENERATION: gfx, LANE: lane}.get(name, name.removeprefix(READING) in readings)
        columns.setdefault(name, np.full(len(operands), answer, np.uint64))
    return np.broadcast_to(vector.run([root], columns)[root], len(operands)).tolist()


def agree(op, a, b):
    """Any NaN is as good as another."""
    bits = op.result.bits
    if op.attributes.get("packed") == "float":
        pairs, bits = zip(divmod(a, 1 << 16), divmod(b, 1 << 16), strict=True), 16
    elif op.result.base == "float" or op.name.startswith("v_cube"):
        pairs = [(a, b)]
    elif op.is_float and op.name.endswith(("f16_f32", "b32_f16")):
        pairs, bits = zip(divmod(a, 1 << 16), divmod(b, 1 << 16), strict=True), 16
    else:
        return a == b
    return all(x == y or (is_nan(x, bits) and is_nan(y, bits)) for x, y in pairs)
