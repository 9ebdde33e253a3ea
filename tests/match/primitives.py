"""Every primitive at every size, and inputs that reach their corners."""

from itertools import product

from rewrite.core.primitives import DIRECTED, FORMATS
from rewrite.core.table import builtins
from rewrite.lang.literals import encode
from rewrite.lang.terms import ALL_SIZES

NEVER_IN_A_GRAPH = ("flushing", "rounding_to_zero", "undefined_if", "generation")


def primitive_nodes(graph, integers=ALL_SIZES):
    """Pairs of a node and its inputs, which are named c0, c1, ..."""
    for name, op in builtins().ops.items():
        if "primitive" not in op.attributes or name != op.name:
            continue
        if name in NEVER_IN_A_GRAPH or op.result.lanes:
            continue
        types = (*op.sources, op.result)
        groups = {
            k.group: sorted(integers if k.sizes == ALL_SIZES else k.sizes)
            for k in types
            if not k.bits
        }
        for choice in product(*groups.values()):
            *sizes, bits = [
                k.bits or dict(zip(groups, choice, strict=True))[k.group] for k in types
            ]
            if name == "concat" and bits != 2 * sizes[0]:
                continue
            inputs = [graph.input(f"c{i}", size) for i, size in enumerate(sizes)]
            for direction in ("rne", "rtz", "ru", "rd") if name in DIRECTED else ("",):
                yield graph.apply(name, bits, *inputs, detail=direction), inputs


def samples(rng, bits, count):
    top = 1 << (bits - 1)
    corners = [0, 1, 2, 3, bits, top, top - 1, -1, -2]
    if bits in FORMATS:
        form = FORMATS[bits]
        numbers = [0.5, 1.0, 1.5, 2.5, 3.0, 255.0, 65504.0, 65520.0, 2.0**-14, 2.0**-25, 2.0**-126]
        numbers += [2.0**n for n in (7, 15, 16, 31, 32, 63, 64, 128, -149, -150)]
        corners += [form.infinity, 1 << form.fraction, *(encode(n, bits) for n in numbers)]

    def one():
        kind = rng.random()
        if kind < 0.5:
            return (rng.choice(corners) + rng.choice([0, 0, 0, 1, -1])) ^ rng.choice([0, top])
        if kind < 0.7 and bits in FORMATS:
            return encode(rng.uniform(-4, 4), bits)
        return rng.getrandbits(bits) >> rng.choice([0, 0, rng.randrange(bits)])

    return [one() % (1 << bits) for _ in range(count)]
