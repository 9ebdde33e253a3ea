"""A half that has lost its rounding is read as a neighbouring half or as a double would be."""

import random
from fractions import Fraction

from rewrite.core import softfloat
from rewrite.core.graph import EXACT, Graph, ordered
from rewrite.core.lower import has_cap
from rewrite.core.modes import IEEE
from rewrite.core.table import builtins, named
from rewrite.lang.literals import encode
from rewrite.solve import exact
from rewrite.spec.roundings import Roundings

LARGEST, LEAST = 65504, Fraction(1, 1 << 24)


def reads_one_float_of_any_size(op):
    is_plain = op.is_instruction and op.body and "convert" not in op.attributes
    return is_plain and [source.text for source in op.sources] == ["float"]


def result(op, graph, operand):
    """None where it is undefined. As under `contract`, the opcode's own roundings stay."""
    side = Roundings(graph, IEEE)
    [value] = side.apply(op, [[side.defined(operand)]], op.result.bits or operand.bits)
    number, undefined = (exact.value(ordered([node]), {}) for node in value.nodes)
    return None if undefined else number


def is_near(a, b):
    if b is None or a is None:
        return b is None
    if a != a or b != b or isinstance(a, int):
        return str(a) == str(b)
    a, b = (max(-LARGEST, min(each, LARGEST)) for each in (a, b))
    return abs(a - b) <= abs(b) / 100 + LEAST


def misread(op):
    """The products, from far below the halves to far above, that the opcode gets wrong."""
    graph, rng = Graph(), random.Random(op.name)
    for power in range(-28, 29, 2):
        a, b = rng.choice([1.25, -1.5]) * 2.0 ** (power // 2), 2.0 ** (power // 2)
        factors = (graph.const(encode(each, 16), 16, True) for each in (a, b))
        product = graph.apply("ieee_mul", 16, *factors, detail=EXACT)
        floats = (
            graph.const(softfloat.rounded(Fraction(a * b), bits, way), bits, True)
            for bits, way in ((16, "ru"), (16, "rd"), (64, "rne"))
        )
        try:
            found, *allowed = (result(op, graph, each) for each in (product, *floats))
        except exact.Unclear:
            continue
        if not any(is_near(found, each) for each in allowed):
            yield a * b


def test_only_capped_opcodes_misread_it():
    ops = [op for op in builtins().ops.values() if reads_one_float_of_any_size(op)]
    assert len(ops) > 50
    assert {op.name: wrong for op in ops if not has_cap(op) and (wrong := [*misread(op)])} == {}


def test_frexp_needs_its_cap():
    assert has_cap(named("frexp_exp"))
    assert any(misread(named("frexp_exp")))
