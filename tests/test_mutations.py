"""Seeded damage to rule files and dumps. Each reader refuses it in words, or reads it soundly.

`MUTANTS=20000 pytest tests/test_mutations.py` searches for longer.
"""

import os
import random
import re
from collections import Counter

import pytest

from rewrite import Optimiser
from rewrite.check.mistakes import mistakes
from rewrite.emit import python
from rewrite.errors import InputError
from rewrite.lang.format import format_text
from rewrite.lang.parser import parse
from rewrite.lang.printer import statement_text
from rewrite.sources import load_text
from tests.dialects.amd.engine.test_text import VARIED
from tests.dialects.nir.engine.shaders import BLUR, RULES, optimiser
from tests.lang.test_format import TIDY

COUNT = int(os.environ.get("MUTANTS", "300"))
ODD = ["", "\n", "\0", "\r", "\f", "\u2028", "\u00b2", "\u0663"]
ODD += ["0", "1", "64", "0x", "9" * 30, "9" * 5000, "1e999", "-0.0"]
ODD += ["...", "//", "/*", "{", "}", "!", '"', "// live in: ", "// live out: "]

DECLARATIONS = """\
option fuse = "options->fuse && !(n < 2)"
alias plus = iadd
pred small(#b) = ult(b, 32) and not ieq(b, bits(b))
fact finite(a: float) = flt(fabs(a), inf)
use low(r) = iand(r, 0xff)
op dot(a: floatx2, b: floatx2): floatx1 [commutative] = fadd(fmul(a.y, b.y), fmul(a.x, b.x))
op cut(a: float32): int32 = undefined_if(ieee_is_nan(a), ieee_to_int(ieee_round[rd](flush(a))))
"""
STATEMENTS = [
    "zero: plus(a@32, 0) => a",
    "modes ieee, ftz+rtz\nfadd@16[nsz](fmul(a, b) as m, -0.0) ~> ffma[exact](a, b, 1e-3)",
    "ishl(iand(a, 0xff), #b) as r => ishl(a, b)\n    if low(r) and (small(b) or option.fuse)",
    "pass late\ndot(a, vec2(b, 0.0)) => fmul(a.x, b)  if finite(a.y) and nsz and not ftz32",
    "literals wrap\niadd(unpack_64_2x32(b).y, a) => cut(a)  if bits(a) >= 32 and is_const(a)",
    "for c, n in (ilt, 16), (ult, 32) {\n    r_{n}: inot(c(a@n, b)) => c(b, a)  // swap\n}",
    "for n in 16, 32 { fmul(fadd(a@n, b) as m, m) => fabs(m)  if used_once(m) }",
    "layer vop3\nv_add_f32[omod=2.0](-|a|, v_mul_f32(b, c) as m) => v_fma_f32(b, c, -a)\n"
    "    if not m.clamp and gfx >= 10.3",
    "layer vop3\nfor op in ops(omod, float64) { fmax(op(...) as m, 0.0) => op[clamp](...) }",
]
RULE_FILES = [f"{DECLARATIONS}{each}\n" for each in STATEMENTS[2:5]]
RULE_FILES += [f"alias plus = iadd\n{each}\n" for each in STATEMENTS[:2] + STATEMENTS[5:]]


def kind(token):
    return re.sub(r"\d+", "0", re.sub(r"[A-Za-z_]\w*", "a", token))


def mutants(originals, seed):
    """Most edits put a token in the place of one of its kind, and so get past the syntax."""
    rng = random.Random(seed)
    split = [re.findall(r"%\d+|\d+\.\d+|\w+|\s+|.", text) for text in originals]
    words = [token for tokens in split for token in tokens]
    alike = {}
    for word in words:
        alike.setdefault(kind(word), []).append(word)
    for _ in range(COUNT):
        parts = list(rng.choice(split))
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            at = rng.randrange(len(parts))
            match rng.randrange(10):
                case 0:
                    parts[at:] = [parts[at][:1]]
                case 1:
                    parts[at : at + rng.randint(1, 6)] = [""]
                case 2:
                    parts[at] = rng.choice(["", parts[at]]) + rng.choice(ODD)
                case 3:
                    parts.insert(at, rng.choice(words))
                case 4:
                    parts = "".join(parts).splitlines(keepends=True) or [""]
                    line = rng.choice([parts.pop, parts.__getitem__])(rng.randrange(len(parts)))
                    parts.insert(rng.randint(0, len(parts)), line)
                case _:
                    parts[at] = rng.choice(alike.get(kind(parts[at]), words))
        yield "".join(parts)


def survive(read, texts):
    """Fails unless some texts are read and the others are refused at a line of theirs."""
    outcomes = Counter()
    for text in texts:
        try:
            read(text)
            outcomes["read"] += 1
        except InputError as problem:
            lines = [each.span.line for each in problem.diagnostics if each.span]
            assert str(problem).startswith("error: "), text
            assert max(lines, default=0) <= len(re.split(r"\r\n?|\n", text)), text
            outcomes["refused"] += 1
        except Exception as crash:
            crash.add_note(f"on this text: {text!r}")
            raise
    assert min(outcomes["read"], outcomes["refused"]) > COUNT // 10


def meaning(text):
    statements, problems = parse(text, "<text>")
    return None if problems else list(map(statement_text, statements))


def test_rule_files():
    def read(text):
        rules = load_text(text).rules
        printed = meaning(text)
        assert meaning("\n".join(printed)) == printed
        assert all(each.message for rule in rules for each in mistakes(rule))
        python.load(rules)

    for text in RULE_FILES:
        read(text)
    survive(read, mutants(RULE_FILES, 0))


def test_a_rule_that_no_size_fits_compiles_to_nothing():
    assert not optimiser("fadd@16[nsz](fmul(a, b), -0.0) ~> ffma(a, b, 1e-16)").apply(BLUR).fired


def test_the_formatter():
    def comments(text):
        return [each.strip() for each in re.findall(r'"[^"\n]*"|//.*', text)]

    def read(text):
        plain = re.sub(r"\r\n?", "\n", text)
        try:
            formatted = format_text(text)
        except InputError:
            assert meaning(plain) is None
            raise
        assert (meaning(formatted), comments(formatted)) == (meaning(plain), comments(plain))
        assert format_text(formatted) == formatted

    survive(read, mutants([TIDY, *RULE_FILES], 1))


NIR, OLD_NIR = BLUR.read_text(), BLUR.with_name("old.nir").read_text()
ACO_LINES = """\
// live in: s1: %1
v1: %20 = v_mul_f32 %1, -|%2|
v1: (SzPreserve)%21 = v_add_f32 %20, %3 clamp
v1: %22 = v_lshlrev_b32 2, %21
v1: %23, s2: %24 = v_add_co_u32 %22, 0x40
s2: %25 = v_cmp_lt_u32 %23, %4
v1: %26 = v_cndmask_b32 0, %23, %25
// live out: %21
"""
DUMPS = {
    "nir": (NIR, RULES, {}),
    "nir of 22.3": (OLD_NIR, RULES, {"preserve": "none"}),
    "nir lines": ("\n".join(NIR.splitlines()[31:46]), RULES, {}),
    "aco": (VARIED, None, {"gfx": 10.3}),
    "aco lines": (ACO_LINES, None, {"gfx": 11}),
}


@pytest.mark.parametrize(("text", "rules", "settings"), DUMPS.values(), ids=DUMPS)
def test_dumps(text, rules, settings):
    if rules:
        engine = optimiser(rules, **settings)
    else:
        engine = Optimiser("builtin:amd", check=False, **settings)

    def read(text):
        once = engine.apply(text, verify=True)
        if not once.after:  # An excerpt may be rewritten to nothing.
            return
        try:
            again = engine.apply(once.text)
        except InputError as problem:
            raise AssertionError(f"the result is refused: {problem}") from None
        assert again.before == once.after

    assert engine.apply(text).fired
    survive(read, mutants([text], 2))


@pytest.mark.parametrize("between", ["", "// a remark"])
def test_a_comment_that_comes_to_start_an_excerpt(between):
    text = f"32 %2 = iadd %1, %0 (0x0)\n{between}\n32 %3 = ineg %2\n@store (%3)"
    assert optimiser(RULES).apply(text, verify=True).fired == {"add_zero": 1}


def test_a_block_with_two_lists_of_successors():
    with pytest.raises(InputError, match="b2 already has its successors"):
        optimiser().apply(NIR.replace("// succs: b5", "// succs: b5\n// succs: b3"))
