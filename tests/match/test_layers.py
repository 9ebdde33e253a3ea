"""On a user's layer, a matcher fires only as far as the proof goes."""

import random
import subprocess
from functools import cache
from pathlib import Path

import pytest

from rewrite.emit import python
from rewrite.errors import InputError
from rewrite.sources import load_text
from tests.emit.programs import Host, Node, Program

MACHINE = (Path(__file__).parents[1] / "layers/machine.rw").read_text()


def offers(text, layer=MACHINE):
    """A function from a tree `(opcode, bits, operand, ...)` to what is offered for it.

    A leaf is `(None, bits)`, or `(words, bits)` for a constant. Flags follow the opcode's name.
    """
    loaded = load_text(layer + text)
    (run,) = python.load(loaded.rules).passes.values()
    form, (scope,) = loaded.rules[0].forms[0], loaded.scopes.values()

    def offered(tree, width=1):
        @cache
        def build(head, bits, *operands):
            if not isinstance(head, str):
                return Node(0, bits, width, words=head or ()).whole
            name, *flags = head.split()
            args = tuple(build(*operand) for operand in operands)
            return Node(1, bits, width, scope.find(name, form.ir), args, (), {*flags}).whole

        host = Host(Program(form, "main", random.Random(0), False))
        host.mode = None  # A layer without modes is never asked for one.
        run(host, build(*tree))
        return host.offers[0][0] if host.offers else None

    return offered


def test_a_sole_size_is_tested_too():
    offered = offers("add(a, 1) => a", "layer m sizes 32\nop add(a: int, b: int): int = a + b\n")
    assert [n for n in (8, 32, 64) if offered(("add", n, (None, n), ((1,), n)))] == [32]


def test_only_the_sizes_that_where_allows_match():
    offered = offers("trunc(widen(a)) => a")
    sizes = range(1, 34)
    rows = ((a, b) for a in sizes for b in sizes)
    fired = [(a, b) for a, b in rows if offered(("trunc", a, ("widen", b, (None, a))))]
    assert fired == [(8, 16), (16, 32)]


def test_one_formula_serves_all_128_sizes():
    layer = "layer m sizes 1..128\nop and(a: int, b: int): int = a & b\n"
    text = "and(a, #c) => and(a, ~c >> 1 ^ bits(a)) if c >> (bits(a) - 1) == 1"
    offered = offers(text, layer)
    for n in range(1, 130):
        new = offered(("and", n, (None, n), ((1 << n - 1,), n)))
        expected = (2 ** (n - 1) - 1 >> 1 ^ n,) if n <= 128 else None
        assert (new and new.operands[1].operands) == expected
        assert not offered(("and", n, (None, n), (((1 << n - 1) - 1,), n)))
    assert len(python.render(load_text(layer + text).rules).splitlines()) < 400


@pytest.mark.parametrize(
    ("term", "c", "d", "folded"),
    [
        ("ishl(c, d)", 3, 7, 128),
        ("ishl(c, d)", 3, 8, None),
        ("udiv(c, d)", 9, 2, 4),
        ("udiv(c, d)", 9, 0, None),
        ("checked_div(c, d)", 9, 0, None),
        ("add[nsw](c, d)", 100, 27, 127),
        ("add[nsw](c, d)", 100, 28, None),
        ("shaky[even](c, d)", 8, 1, 8),
        ("shaky[even](c, d)", 8, 0, None),
        ("select(true, c, checked_div(c, d))", 9, 0, None),
    ],
)
def test_a_term_that_is_more_than_a_value_is_not_folded(term, c, d, folded):
    program = ("sub", 8, ((c,), 8), ((d,), 8))
    shaky = "op shaky(a: int, b: int): int = undefined_if(b == 0, a)\n"
    shaky += "    flag even promises (result & 1) == 0\n"
    built = offers(f"{shaky}sub(#c, #d) => {term}")(program)
    needed = offers(f"{shaky}sub(#c, #d) => {term} + 0")(program)
    if folded is None:
        assert needed is None and term.startswith(built.op)
    else:
        assert built.operands == needed.operands == (folded,)


def test_a_computed_condition_is_one_valid_value():
    helper = "op pick(c: int): cond [internal] = u2u(c)\n"
    offered = offers(helper + "cmp(eq, a@8, #c) => cmp(pick(c), a, c)")

    def condition(*words):
        new = offered(("cmp", 1, ((0, 0), 8), (None, 8), (words, 8)), width=2)
        return new and new.operands[0].operands

    assert [condition(3, 3), condition(4, 4), condition(1, 2)] == [(3,), None, None]


def test_floats_fold_in_the_one_mode_of_the_layer():
    offered = offers("fsub(#c, #d) => c * d if not ftz")
    assert offered(("fsub", 32, ((3,), 32), ((0x3F000000,), 32))).operands == (2,)


def test_a_nan_is_left_for_the_hardware_to_make():
    offered = offers("sub(fsub(#c, #d) as m, m) => sub(m, fsub(c, d))")

    def subtrahend(word):
        difference = ("fsub", 32, ((word,), 32), ((word,), 32))
        return offered(("sub", 32, difference, difference)).operands[1].op

    assert (subtrahend(0x3F800000), subtrahend(0x7F800000)) == ("#", "fsub")


def test_a_new_instruction_has_the_written_flags_and_the_roots_modifiers():
    new = offers("lea(a, b) => lea(b, add[nuw](a, 0))")(
        ("lea scale=x4 invert", 8, (None, 8), (None, 8))
    )
    assert (sorted(new.flags), new.operands[1].flags) == (["invert", "scale=x4"], ("nuw",))
    floats = (None, 32), (None, 32)
    assert offers("fadd(a, b) => fsub(a, b)")(("fadd nnan nsz", 32, *floats)).flags == ()


def test_operands_and_lanes_past_the_sixteenth_are_their_own():
    params = [f"p{index}" for index in range(17)]
    layer = f"""layer m sizes 8
        op not(a: int): int = ~a
        op last({", ".join(f"{name}: int" for name in params)}): int = p16
        op top(v: intx32): intx1 = v.s31
    """
    offered = offers(f"last(?, not(0), {'?, ' * 14}0) => 0", layer)
    zero, one = ((0,), 8), ((1,), 8)
    trees = [("last", 8, one, ("not", 8, zero), *[one] * 14, last) for last in (zero, one)]
    assert [bool(offered(tree)) for tree in trees] == [True, False]
    offered = offers("top(#v) => v.s31 + 0", layer)
    assert offered(("top", 8, (tuple(range(32)), 8)), width=32).operands == (31,)


def test_both_results_come_from_one_instruction():
    offered = offers("sub(a, b) => or(addc(a, b).sum, zext(addc(a, b).carry))")
    total, extended = offered(("sub", 8, (None, 8), (None, 8))).operands
    assert (extended.operands[0].op, extended.operands[0].operands) == ("addc.carry", (total,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fadd(a, #c) => fadd(a, fsin(c))", "`fsin` has no exact value"),
        ("add(a, #c) => add(a, freeze(c) + 1)", "`freeze` has no exact value"),
        ("op const(a: int): int = a\nconst(a) => a", "cannot tell the opcode `const`"),
    ],
)
def test_what_cannot_be_generated_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        offers(text)


def generated(cli, tmp_path, target, *texts):
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.rw").write_text(text)
    return cli("gen", tmp_path, "--target", target)


def test_results_of_a_conversion_at_two_sizes_are_two_instructions(cli, tmp_path):
    text = """layer m sizes 8, 16, 32
    op add(a: int, b: int): int = a + b
    op halves(a: uint32): uint32 = (a & 255) + (a >> 16)
    op zext(a: uint): uint32 = u2u(a)
    op narrow(a: uint32): (lo: uint, hi: uint) [convert] = (u2u(a), u2u(a >> bits(result)))
    halves(a) => add(zext(narrow@8(a).lo), zext(narrow@16(a).hi))"""
    code = generated(cli, tmp_path, "python", text).stdout
    assert 'ir.build("narrow.lo", 8' in code and 'ir.build("narrow.hi", 16' in code


def test_a_nan_made_of_literals_is_left_to_the_hardware(cli, tmp_path):
    text = """layer m sizes 32
    op fadd(a: float, b: float): float = a + b
    op fdiv(a: float, b: float): float = a / b
    op and(a: int, b: int): int = a & b
    and(fdiv(0.0, 0.0), 0x80000000) => and(fadd(inf, -inf), 0x80000000)"""
    code = generated(cli, tmp_path, "python", text).stdout
    assert 'ir.build("fadd"' in code and "= _constant(" not in code


def test_two_declarations_of_one_layer_must_agree(cli, tmp_path):
    text = "layer m sizes 8 {}\nop sub(a: int, b: int): int = a - b\nsub(a, 0) => a"
    result = generated(cli, tmp_path, "python", text.format("[poison]"), text.format(""))
    assert (result.exit_code, "other attributes" in result.stderr) == (2, True)


def test_macros_keywords_and_wrapped_literals_compile(cli, tmp_path):
    text = """layer m sizes 8, 64
    enum order = LITTLE_ENDIAN, INT8_MAX, HUGE_VAL
    op xor(eq: order, a: int): int = a
    op add(a: int, b: int): int = a + b
    xor(INT8_MAX, x) => x
    literals wrap
    add(a, 0x10000000000000000) => a"""
    code = generated(cli, tmp_path, "cpp", text).stdout
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-include", "/dev/stdin"]
    subprocess.run(["c++", *flags, "-x", "c++", "/dev/null"], input=code, text=True, check=True)
