"""A copied opcode must be the very nodes that its definition gives."""

import random
from contextlib import suppress

import pytest

from rewrite.core.graph import OpenNans
from rewrite.core.lower import NoMeaning
from rewrite.core.modes import Mode
from rewrite.core.table import builtins
from rewrite.spec import templates
from rewrite.spec.instances import modifier_settings
from rewrite.spec.instruction import Instructions


def spelled(values):
    return [(*v.nodes, v.parts and (v.parts.kind, spelled(v.parts.values))) for v in values]


@pytest.mark.parametrize("mode", ["ieee", "ftz+rtz"])
def test_every_opcode_is_copied_exactly(mode):
    rng, compared = random.Random(mode), 0
    for op in builtins().ops.values():
        unsized = [t.sizes for t in (*op.sources, op.result) if not t.bits]
        sizes = sorted(frozenset.intersection(*unsized)) if unsized else [0]
        if "internal" in op.attributes or not op.body or not sizes:
            continue
        side, size = Instructions(OpenNans(), Mode.parse(mode)), rng.choice(sizes)
        graph, side.halves_stay_undefined = side.graph, rng.random() < 0.5
        operands = [[] for _ in op.sources]
        for lanes, source in zip(operands, op.sources, strict=True):
            bits = source.bits or size
            for _ in range(source.lanes or 1):
                x = rng.choice([*(graph.input(n, bits) for n in "abc"), graph.const(1, bits)])
                x = graph.apply("ieee_neg", bits, x) if source.base == "float" and bits > 16 else x
                lanes.append(side.defined(x))
        call = op, operands, op.result.bits or size, rng.choice(modifier_settings(op))
        with suppress(NoMeaning):
            assert spelled(templates.copied(side, *call)) == spelled(side.write_out(*call)), op.name
            compared += 1
    assert compared > 500
