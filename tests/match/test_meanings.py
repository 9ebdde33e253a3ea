"""A rule file that restates a built-in opcode, beside rules on that opcode."""

import pytest

from rewrite.errors import InputError
from rewrite.match.meanings import check_declarations
from rewrite.sources import load_text

RULES = "fmul(b2f32(a), b2f32(a)) => b2f32(a)\nineg(ineg(a)) => a\nfneg(fneg(a)) => fsin(a)"


def check_beside(declaration):
    check_declarations(load_text(RULES).rules, load_text(f"op {declaration}").scopes.values())


@pytest.mark.parametrize(
    "declaration",
    [
        "b2f32(a: bool1): float32 = b2f(a)",
        "ineg(a: int32): int32 = isub(0, a)",
        "b2f32(a: bool1): float32 = bcsel(a, 1.0, 0.0)",
        "ineg(a: int): int = iadd(inot(a), 1)",
    ],
)
def test_the_same_meaning_is_no_rival(declaration):
    check_beside(declaration)


@pytest.mark.parametrize(
    "declaration",
    [
        "b2f32(a: bool1): float16 = b2f(a)",
        "ineg(a: int32): int32 = inot(a)",
        "ineg(a: int32): int32 = bcsel(ieq(a, 0x12345), 0, isub(0, a))",
        "ineg(a: int32): int32 = undefined_if(ieq(a, 7), isub(0, a))",
        "fneg(a: float32): float32 = fsub(0.0, a)",
        "fsin(a: float32): float32 = flush(ieee_neg(ieee_sin(ieee_neg(flush(a)))))",
    ],
)
def test_another_meaning_or_size_is_one(declaration):
    with pytest.raises(InputError, match="two meanings"):
        check_beside(declaration)
