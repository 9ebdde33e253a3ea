import re

import pytest

from rewrite.dialects.nir.engine.builder import Builder
from rewrite.errors import InputError
from rewrite.sources import load_text
from tests.dialects.nir.engine.shaders import run


def last_line(b):
    return " ".join(b.text().splitlines()[-4].split())


def test_sizes_and_lanes_are_inferred():
    b = Builder()
    v, s = b.input(16, 3), b.input(16)
    b.ffma(v, s, 2, flags=["exact"])
    assert last_line(b) == "16x3 %5 = ffma %1, %3.xxx, %4 (2.000000).xxx // exact"
    b.fdot2(v.zy, v.xx)
    assert last_line(b) == "16 %6 = fdot2 %1.zy, %1.xx"
    assert (b.flt(v, 0.5).bits, b.flt(v, 0.5).lanes) == (1, 3)
    assert b.bcsel(b.flt(s, v[1]), 1.0, s).bits == 16
    assert b.ishl(s, 3).bits == 16
    assert b.f2f64(s).bits == b.f2f(s, bits=64).bits == 64
    assert b.iand(True, False).bits == 1
    assert b.b2f32(True).bits == 32


def test_a_declared_opcode_is_a_method():
    b = Builder(load_text("// Twice a.\nop twice(a) = iadd(a, a)"))
    b.output(b.twice(21))
    assert "twice" in dir(b)
    assert b.twice.__doc__.startswith("Twice a.")
    assert "(0x0000002a = 42)" in run("op twice(a) = iadd(a, a)", b.text()).text


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda b, x, h: b.ffma(x, x), "`ffma` takes 3 operands (a, b, c), not 2"),
        (lambda b, x, h: b.fadd(x, h), "`a` has 32 bits and `b` has 16"),
        (lambda b, x, h: b.ishl(x, h), "must have 32 bits, not 16"),
        (lambda b, x, h: b.fadd(x.xx, x.xxx), "must have 3 lanes, not 2"),
        (lambda b, x, h: b.fdot3(x, x), "must have 3 lanes, not 1"),
        (lambda b, x, h: b.u2u(x), "needs the size of its result"),
        (lambda b, x, h: b.iadd(x, 1.5), "is not a float"),
        (lambda b, x, h: b.imad(h, 1, 70000), "70000 does not fit"),
        (lambda b, x, h: b.iadd(x, "1"), "needs a value from the builder"),
        (lambda b, x, h: b.iadd(x, Builder().input()), "from another builder"),
        (lambda b, x, h: b.iadd(x, x, flags=["exact"]), "cannot have the flag"),
        (lambda b, x, h: b.input(24), "no values of 24 bits"),
    ],
)
def test_misuse_is_explained_and_adds_nothing(misuse, message):
    b = Builder()
    x, h = b.input(), b.input(16)
    before = b.text()
    with pytest.raises(InputError, match=re.escape(message)):
        misuse(b, x, h)
    assert b.text() == before


def test_unknown_names():
    b = Builder()
    with pytest.raises(AttributeError, match="did you mean `fmul`"):
        b.fmull  # noqa: B018
    with pytest.raises(AttributeError, match="no lane or attribute `z`"):
        b.input(lanes=2).z  # noqa: B018


def build_with(name):
    """The opcode on inputs of the shape that its declaration asks for, read back."""
    b = Builder()
    op = b._find(name)
    sizes = [kind.bits or (32 if 32 in kind.sizes else min(kind.sizes)) for kind in op.sources]
    inputs = [b.input(bits, kind.lanes or 1) for bits, kind in zip(sizes, op.sources, strict=True)]
    needs_size = "convert" in op.attributes and not name[-1].isdigit()
    b.output(getattr(b, name)(*inputs, bits=32 * needs_size))
    return b.text()


def test_every_opcode_can_be_built_and_read_back():
    from rewrite.apply import read_dump
    from rewrite.optimise.shader import Target

    names = set(dir(Builder())) - set(object.__dir__(Builder()))
    assert len(names) > 500
    for name in sorted(names):
        program = read_dump(build_with(name), name, Target()).shaders[0]
        assert sum(bool(instr.op) for instr in program.instructions()) == 1, name


@pytest.mark.shared
def test_the_names_of_2015_are_methods(shared):
    names = (shared / "opcodes-2015.txt").read_text().split()
    assert len(names) == 162
    for name in (*names, "imin3", "imax3", "imed3", "flt32", "b32all_iequal3"):
        assert "@store_output" in build_with(name)
