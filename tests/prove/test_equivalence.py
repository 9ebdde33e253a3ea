"""Declarations are compared by what they compute."""

import pytest

from rewrite.core.modes import Mode
from rewrite.core.table import named
from rewrite.sources import load_text
from rewrite.spec.equivalence import are_interchangeable, means


def declared(text):
    return [*load_text(text, "t.rw").scopes["t.rw"].ops.values()][-1]


@pytest.mark.parametrize(
    ("text", "builtin", "same"),
    [
        ("op f(x: float): float = ieee_neg(fcanonicalize(x))", "fneg", True),
        ("op f(x: float32): float32 = fneg(x)", "fneg", True),
        ("op f(x: float): float = ieee_neg(x)", "fneg", False),  # only when nothing is flushed
        ("op f(x: float32x2): float32 = fneg(x.x)", "fneg", False),
        ("op f(x: uint, y: uint): uint = isub(y, x)", "isub", False),
        ("op f(x: uint): uint = undefined_if(ieq(x, 0), ineg(x))", "ineg", False),
        ("op f(x: float): float", "fneg", False),
        # Each approximate opcode has an error of its own.
        ("op f(x: float32): float32 = fexp2(x)", "fexp2", True),
        ("op f(x: float32): float32 = flush(ieee_exp2(flush(x)))", "fexp2", True),
        (
            "op g(x: float): float = flush(ieee_exp2(flush(x)))\nop f(x: float): float = g(x)",
            "fexp2",
            False,
        ),
    ],
)
def test_an_opcode_against_a_built_in_one(text, builtin, same):
    assert means(declared(text), named(builtin)) == same


def test_a_mixture_of_modes_counts():
    """The two agree wherever all sizes have one mode."""
    text = "fact f(a: float32) = flushing({})"
    wide, narrow = (declared(text.format(each)) for each in ("a", "f2f16(a)"))
    assert means(wide, narrow, Mode.parse("ftz")) and means(wide, narrow, Mode.parse("ieee"))
    assert not means(wide, narrow)


def test_a_declaration_with_more_sizes_does_not_mean_one_with_fewer():
    every, one = (declared(f"fact f(a: float{n}) = feq(a, a)") for n in ("", 32))
    assert means(one, every)
    assert not means(every, one)


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("op f(a: uint): uint = ineg(a)", "op f(b: uint): uint = ineg(b)", True),
        ("op f(a: uint): uint", "op f(a: uint): uint", True),
        ("fact f(a: uint) = ieq(a, 0)", "use f(a: uint) = ieq(a, 0)", False),
        (
            "op g(a: uint): uint = a\nop f(a: uint): uint = g(a)",
            "op g(a: uint): uint = inot(a)\nop f(a: uint): uint = g(a)",
            False,
        ),
    ],
)
def test_one_name_in_two_files(a, b, same):
    assert are_interchangeable(declared(a), declared(b)) == same
