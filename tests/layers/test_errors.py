"""A mistake in a layer, or in a rule on one, gets one message that names it."""

from pathlib import Path

import pytest

from rewrite.errors import InputError
from rewrite.lang.format import format_text
from rewrite.sources import load_text

MACHINE = Path(__file__).with_name("machine.rw")

DECLARATIONS = """
layer x sizes 0                                  | sizes from 1 to 128
layer x sizes 129                                | sizes from 1 to 128
layer x sizes 16..8                              | not a size or a range
layer x sizes 8 [poisn]                          | did you mean `poison`
layer nir sizes 8                                | already built in
layer x                                          | `layer x sizes 8, 16, 32` declares
enum c = a, b                                    | needs a layer of your own
op f(a) = a trap if a == 0                       | need a layer of your own
layer x sizes 8 op f(a) = a poison if a == 0     | add `[poison]`
layer x sizes 8 op f(a) [freeze] = a             | add `[poison]`
layer x sizes 8 op f(a) [nsw] = a                | write `flag nsw promises
layer x sizes 8 op f(a) = a flag nsw             | has no meaning
layer x sizes 8 op f(a: int) = a flag nsz        | has no floats
layer x sizes 8 op f(a: int) = a flag g promises a | a condition needs 1 bit
layer x sizes 8 op f(a) = a where bits(a) > 8    | no sizes of `f` meet this
layer x sizes 8 op f(a) = a where a > 1          | about sizes alone
layer x sizes 8 op f(a: float): int = a          | add 16, 32 or 64
layer x sizes 8 op f(a) [cost=x] = a             | a whole number
layer x sizes 8 op f(a): (x: int, y: int) = a    | has 2 results
layer x sizes 8 modifier s = one                 | two values or more
layer x sizes 16 op f(a: int, n: uint4): int = a trap if n >= bits(a) | does not fit in 4 bits
layer x sizes 4, 8 op f(a: int): int = a trap if a >= 16 | `16` does not fit in 4 bits
layer x sizes 8 modifier s = 1, 2 op f(a: int): int [s] = a * s | `s` is not a number
layer x sizes 8 modifier s = 1, 2 op f(a: int): int [s] = bcsel(s == 3, a, 0) | not a value of `s`
layer x sizes 8 enum c = p, q enum d = q, p pred f(x: c) = x == d.q | a value of `c` is needed
layer x sizes 8 modifier s op n(a: int): int [modifier, s] = a | no output modifiers
layer x sizes 8 enum c = a, a                    | lists a value twice
"""
RULES = """
iadd(a, 0) => a                     | not an instruction of the machine layer
add(a, b) => isub(a, b)             | on constants alone
add(a, b) => a + b                  | for constants in a replacement
add(a + 1, b) => a                  | use an opcode
add(a, b) => ?                      | no meaning here
add[nws](a, b) => a                 | not a flag
sub[nuw](a, b) => a                 | `sub` has no `nuw`
fadd(a, b) => fadd[contract](a, b)  | cannot be set
cmp(lt, a, b) => true               | a variable is written `#lt`
cmp(0, a, b) => true                | a value of `cond` is needed
cmp(#cc, a, b) => cmp(eq, cc, 0)    | a value is read
cmp(#cc, a, b) => true if is_even(cc) | a value is read
fact f(cc: cond) = true add(#c, b) => b if f(c) | a value of `cond` is needed
addc(a, b) => a                     | pick one
addc(a, b).cary => a                | `addc(...).carry`
add(a@64, b) => a                   | size conflict
add(a, #b) => a if b > -1           | `ilt`
op twice(a) = udiv(a, a) + checked_div(a, a) | more than a value
"""


def rows(table):
    return [[part.strip() for part in line.split(" | ")] for line in table.strip().splitlines()]


def only_problem(text):
    with pytest.raises(InputError) as caught:
        load_text(text, str(MACHINE.with_name("x.rw")))
    (problem,) = caught.value.diagnostics
    return f"{problem.message}; {problem.hint}"


@pytest.mark.parametrize(("text", "words"), rows(DECLARATIONS))
def test_in_a_declaration(text, words):
    assert words in only_problem(text)


@pytest.mark.parametrize(("text", "words"), rows(RULES))
def test_in_a_rule(text, words):
    assert words in only_problem(f'import "machine.rw"\nlayer machine\n{text}')


def test_formatting_keeps_what_a_layer_declares():
    def declared(text):
        ops = load_text(text).scopes["<text>"].ops.values()
        return [op.make_text() for op in ops if op.layer == "machine"]

    text = MACHINE.read_text()
    tidy = format_text(text.replace(" = ", "   =  "), "machine.rw")
    assert declared(tidy) == declared(text) != []
    assert format_text(tidy, "machine.rw") == tidy
