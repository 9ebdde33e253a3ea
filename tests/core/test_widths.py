"""Every reader of graphs agrees with the reference at every size, and definitions hold there."""

import math
import random
from itertools import product

import numpy as np
import pytest
import z3

from rewrite import jit
from rewrite.core import vector
from rewrite.core.evaluate import fold_op, run_scalar
from rewrite.core.graph import Graph, ordered
from rewrite.core.primitives import FORMATS, ON_FLOATS, PRIMITIVES
from rewrite.core.table import builtins
from rewrite.errors import InputError
from rewrite.jit import kernels
from rewrite.lang.literals import as_float, as_signed, encode
from rewrite.solve import demand, samples, smt

SIZES = range(1, 129)
SOME_SIZES = (1, 2, 3, 5, 7, 12, 17, 24, 25, 31, 33, 53, 54, 63, 65, 100, 127, 128)
SHIFTS = ("ishl", "ishr", "ushr")


def integer_nodes(bits):
    graph = Graph()
    a, b, count = graph.input("a", bits), graph.input("b", bits), graph.input("count", 32)
    for name, record in PRIMITIVES.items():
        if name in SHIFTS:
            yield graph.apply(name, bits, a, count)
        elif name in ("u2u", "i2i"):
            yield from (graph.apply(name, size, a) for size in (1, 7, 64, 65, 128))
        elif name == "bcsel":
            yield graph.apply(name, bits, graph.input("p", 1), a, b)
        elif name == "concat":
            yield from [graph.apply(name, 2 * bits, a, b)] * (bits <= 64)
        elif name in ("bit_count", "ufind_msb", "find_lsb"):
            yield graph.apply(name, 32, a)
        elif name not in ON_FLOATS:
            yield graph.apply(name, 1 if record.keeps_order else bits, *(a, b)[: len(record.reads)])


def conversion_nodes(bits):
    graph = Graph()
    for size, kind in product(FORMATS, ("int", "uint")):
        yield graph.apply(f"ieee_to_{kind}", bits, graph.input(f"x{size}", size))
        for way in ("rne", "rtz", "ru", "rd"):
            made = graph.apply(f"ieee_from_{kind}", size, graph.input("a", bits), detail=way)
            yield graph.to_bits(made)


def edges(bits, size):
    """Floats at the ends of the integers' ranges."""
    ends = [encode(sign * 2.0**n, size) for n in (bits - 2, bits - 1, bits) for sign in (1, -1)]
    return [end + step for end in ends for step in (-1, 0, 1)]


def cases(roots, bits, count):
    """Columns of inputs, and each row of them as a point."""
    columns = samples.columns(ordered(roots), count)
    for size in FORMATS:
        if (column := columns.get(f"x{size}")) is not None:
            column[:18] = edges(bits, size)
    if "count" in columns:
        columns["count"][:6] = [bits - 1, bits, bits + 1, 2 * bits, 2**31, 2**32 - 1]
    rows = [{name: int(each[i]) for name, each in columns.items()} for i in range(count)]
    return columns, rows


def reference(roots, rows):
    values = [run_scalar(roots, row) for row in rows]
    return {root: [each[root] for each in values] for root in roots}


def test_arrays_agree_with_the_reference():
    for bits in SIZES:
        for roots in [*integer_nodes(bits)], [*conversion_nodes(bits)] * (bits in SOME_SIZES):
            columns, rows = cases(roots, bits, 32)
            got = vector.run(roots, columns)
            for root, expected in reference(roots, rows).items():
                assert got[root].tolist() == expected, (root, bits)


@pytest.mark.parametrize("bits", SOME_SIZES)
def test_compiled_code_agrees_or_declines(bits):
    pytest.importorskip("llvmlite")
    nodes = [*integer_nodes(bits)], [*conversion_nodes(bits)]
    for roots in nodes:
        roots = [root for root in roots if root.bits <= 64]
        assert kernels.can_compile(ordered(roots)) == (bits <= 64)
        if bits > 64:
            with pytest.raises(InputError, match="more than 64 bits"):
                jit.Program(roots)
            continue
        columns, _ = cases(roots, bits, 2048)
        expected = vector.run(roots, columns)
        for root, got in zip(roots, jit.Program(roots)(columns), strict=True):
            assert np.array_equal(got, expected[root]), root


def as_z3(value, bits):
    return z3.BitVecVal(value, bits) if bits > 1 else z3.BoolVal(bool(value))


@pytest.mark.parametrize("bits", [1, 2, 3, 7, 12, 33, 65, 128])
def test_smt_text_agrees_with_the_reference(bits):
    roots = [*integer_nodes(bits)]
    roots += [node for node in conversion_nodes(bits) if node.op != "to_bits"]
    for root in roots:
        _, rows = cases([root], bits, 32)
        encoder = smt.Encoder()
        encoder.add(ordered([root]))
        result = encoder.fresh(smt.sort(root.bits))
        body = encoder.body([f"(= {result} {encoder.names[root]})"])
        (formula,) = z3.parse_smt2_string(f"{''.join(encoder.preamble)}(assert {body})")
        for row, expected in zip(rows, reference([root], rows)[root], strict=True):
            values = {name: as_z3(row[n.detail], n.bits) for name, n in encoder.inputs.items()}
            values[result] = as_z3(expected, root.bits)
            pairs = [(z3.Const(name, value.sort()), value) for name, value in values.items()]
            assert z3.is_true(z3.simplify(z3.substitute(formula, pairs))), (root, row)


@pytest.mark.parametrize("bits", [2, 7, 12, 17, 33, 65, 128])
def test_z3s_circuits_from_integers_agree_with_the_reference(bits):
    """The solver folds a constant by other code than it blasts a variable with."""
    blast = z3.Then("simplify", "fpa2bv")
    for node in conversion_nodes(bits):
        if node.op == "to_bits" and node.args[0].detail in ("rne", "rtz"):
            graph = Graph()
            a = graph.input("a", bits)
            made = graph.apply(node.args[0].op, node.bits, a, detail=node.args[0].detail)
            encoder = smt.Encoder()
            encoder.add(ordered([made]))
            text = f"{''.join(encoder.preamble)}(assert {encoder.constraints[0]})"
            circuit = blast(z3.And(z3.parse_smt2_string(text))).as_expr()
            for row in cases([made], bits, 32)[1][:12]:
                values = run_scalar([made], row)
                pairs = [
                    (z3.BitVec(encoder.names[n], n.bits), as_z3(values[n], n.bits)) for n in values
                ]
                assert z3.is_true(z3.simplify(z3.substitute(circuit, pairs))), (made, row)


def test_bits_that_are_not_demanded_do_not_matter():
    for bits in SOME_SIZES:
        for root in integer_nodes(bits):
            columns, _ = cases([root], bits, 64)
            masks = demand.demanded_bits(ordered([root]))
            masked = {node.detail: columns[node.detail] & mask for node, mask in masks.items()}
            a, b = (vector.run([root], each)[root] for each in (columns, masked))
            assert np.array_equal(a, b), (root, bits)


def test_trying_every_input_reaches_the_top_of_a_wide_one():
    graph, wanted = Graph(), 5 << 125 | 1 << 64 | 1 << 63
    a = graph.input("a", 128)
    goal = graph.apply("ieq", 1, a, graph.const(wanted, 128))
    assert samples.try_all(ordered([goal]), {a: 7 << 125 | 15 << 62}) == {"a": wanted}


def field(n, a, offset, width, signed):
    if not width or offset + width > n:
        return None if width else 0
    value = a >> offset & (1 << width) - 1
    return as_signed(value, width) if signed else value


def clamped(n, value):
    return max(-(1 << n - 1), min(value, (1 << n - 1) - 1))


def product_of(n, a, b):
    return as_signed(a, n) * as_signed(b, n)


# Each takes the size, then the operands.
MEANINGS = {
    "modulo_size": lambda n, count, a: count % n,
    "urol": lambda n, a, count: (a << n | a) >> n - count % n,
    "uror": lambda n, a, count: (a << n | a) >> count % n,
    "bitz": lambda n, a, index: not a >> index % n & 1,
    "imul_wraps": lambda n, a, b: clamped(n, product_of(n, a, b)) != product_of(n, a, b),
    "umul_wraps": lambda n, a, b: a * b >> n > 0,
    "ushl_wraps": lambda n, a, count: a << count % n >> n > 0,
    "iadd_sat": lambda n, a, b: clamped(n, as_signed(a, n) + as_signed(b, n)),
    "isub_sat": lambda n, a, b: clamped(n, as_signed(a, n) - as_signed(b, n)),
    "ihadd": lambda n, a, b: as_signed(a, n) + as_signed(b, n) >> 1,
    "urhadd": lambda n, a, b: a + b + 1 >> 1,
    "imod": lambda n, a, b: b and as_signed(a, n) % as_signed(b, n),
    "ufind_msb_rev": lambda n, a: n - a.bit_length() if a else -1,
    "ubitfield_extract": lambda n, a, offset, width: field(n, a, offset, width, False),
    "ibitfield_extract": lambda n, a, offset, width: field(n, a, offset, width, True),
    "extract_u8": lambda n, a, index: a >> 8 * index & 0xFF if 8 * index < n else None,
    "extract_u16": lambda n, a, index: a >> 16 * index & 0xFFFF if 16 * index < n else None,
}


@pytest.mark.parametrize("name", MEANINGS)
def test_a_definition_without_a_size_holds_at_any(name):
    op, rng = builtins().ops[name], random.Random(name)
    for n in (4, *SOME_SIZES[1:]):
        *sizes, bits = [each.bits or n for each in (*op.sources, op.result)]
        for _ in range(60):
            choices = [(rng.getrandbits(s), rng.randrange(n), rng.randrange(3)) for s in sizes]
            operands = [rng.choice(each) for each in choices]
            expected = MEANINGS[name](n, *operands)
            expected = None if expected is None else expected % (1 << bits)
            assert fold_op(op, [[x] for x in operands], sizes, bits) == [expected], (n, operands)


def test_a_float_converts_to_an_integer_of_any_size_if_it_is_in_range():
    for bits, size, signed in product(SOME_SIZES, FORMATS, (False, True)):
        op, least = builtins().ops["f2i" if signed else "f2u"], -signed << bits - 1
        for pattern in edges(bits, size):
            x = as_float(pattern, size)
            fits = math.isfinite(x) and least <= x < least + (1 << bits)
            expected = int(x) % (1 << bits) if fits else None
            assert fold_op(op, [[pattern]], [size], bits) == [expected], (bits, size, x)
