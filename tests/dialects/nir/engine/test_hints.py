"""Our own hints. tests/dialects/nir/host/test_hints.py gives C the same cases."""

import pytest

from tests.dialects.nir.engine.shaders import optimiser, shader

RULES = """
import "predicates.rw"
product: fmul(fmul(a, b), c) => fmax(b, c)  if are_multiplied_elsewhere(b, c)
sum:     iadd(iadd(a, b), c) => imax(b, c)  if are_added_elsewhere(b, c)
"""
# Instructions are `OPCODE A B`, known by their numbers. x, y and z are lanes of a vector.
# The last instruction is the one that a rule may rewrite, and those that nothing reads are stored.
CASES = [
    ("fmul x s; fmul 0 t", False),
    ("fmul s t; fmul x s; fmul 1 t", True),
    ("fmul y t; fdiv 0 s; fmul x s; fmul 2 t", True),
    ("fmul y t; fdiv 0 z; fdiv s 1; fmul x s; fmul 3 t", True),
    ("fmul y s; fdiv z t; fmul x s; fmul 2 t", False),
    ("fadd s t; fmul x s; fmul 1 t", False),
    # A product that something else reads ends its chain.
    ("fmul y s; fdiv 0 t; fmin 0 z; fmul x s; fmul 3 t", False),
    # Each lane is a value of its own.
    ("fmul y t; fmul s x; fmul 1 t", False),
    ("fmul x t; fmul s x; fmul 1 t", True),
    # A square needs its factor twice.
    ("fmul y s; fmul x s; fmul 1 s", False),
    ("fmul s s; fmul x s; fmul 1 s", True),
    ("isub s t; iadd x s; iadd 1 t", True),
    ("imul s t; iadd x s; iadd 1 t", False),
]


def steps(case):
    """Its instructions, and the numbers of those that are stored."""
    rows = [row.split() for row in case.split(";")]
    return rows, [n for n in range(len(rows)) if not any(str(n) in row for row in rows)]


@pytest.mark.parametrize(("case", "holds"), CASES)
def test_values_that_meet_in_another_chain(case, holds):
    rows, stored = steps(case)
    names = {"s": "%0", "t": "%1"} | {lane: f"%3.{lane}" for lane in "xyz"}
    names |= {str(n): f"%{10 + n}" for n in range(len(rows))}
    body = ";".join(
        f"32 %{10 + n} = {op} {names[a]}, {names[b]}" for n, (op, a, b) in enumerate(rows)
    )
    text = shader(body, " ".join(names[str(n)] for n in stored))
    assert bool(optimiser(RULES).apply(text).fired) == holds


NEARBY = """
import "predicates.rw"
near: fadd(fmul(a, b) as m, c) => fmax(a, c)  if is_read_nearby(m)
"""
GAPS = {31: True, 32: False}  # instructions between a value and its reader


@pytest.mark.parametrize(("gap", "holds"), GAPS.items())
def test_a_reader_is_nearby(gap, holds):
    between = [f"32 %{11 + n} = fsin %{10 + n if n else 0}" for n in range(gap)]
    body = ["32 %10 = fmul %0, %1", *between, f"32 %99 = fadd %10, %{10 + gap}"]
    assert bool(optimiser(NEARBY).apply(shader(";".join(body), "%99")).fired) == holds
