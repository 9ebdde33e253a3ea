import random
import re

import pytest
from click.testing import CliRunner

from rewrite.cli.main import main
from rewrite.lang.format import format_text
from rewrite.lang.parser import parse, tokens
from rewrite.lang.printer import statement_text

TIDY = """\
// A header, with "quotes" and an accent: é

import "odd // name.rw"
option fuse = "a  &&  b"
alias old = iadd
pred is_pow2(#b) = ieq(bit_count(b), 1)
op mad(a: float, b: floatx2): float [commutative, nir=ffma] = fadd(a, b.x)
op noise(a) [opaque]
layer nir, vop3
modes ieee, ftz+rtz

zero:       iadd(a@32, 0) => a  // first
minus_zero: fadd(a, -0.0) => a  // second
// about fuse
fuse:       fadd@16[nsz](fmul(a, b) as m, c) ~> ffma(a, b, c)
    // Why the guard is there.
    if (contract or inexact) and not (m.clamp or bits(a) >= 32) and option.fuse

v_add_f32[omod=2.0, clamp](-|a|, |-b|) as r => f(- 1, -1, -inf, hi(a).xy)  if gfx == 10.3
for cmp, n in (ilt, 16), (ult, 32),
        (ieq, 64) {
    for op in ops(omod, float32) {
        r_{n}: op(...) => bcsel(
            cmp(a@n, #b),  // the test
            v_{n}(a,
                b)
        )
        // the end
    }
}
"""
MESSY, CLEAN = "a :iadd( a,0 )=>a if\tnsz\n", "a: iadd(a, 0) => a  if nsz\n"


def meaning(text):
    statements, problems = parse(text, "<text>")
    assert not problems
    return [statement_text(statement) for statement in statements]


def test_the_standard_layout_is_left_alone():
    assert format_text(TIDY) == TIDY


def test_spaces_and_indents_do_not_matter():
    assert format_text(respace(lambda gap: re.sub(r"[ ]*\n *", "\n\t", gap) + " ")) == TIDY


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("\n\n//only a comment  ", "//only a comment\n"),
        (MESSY, CLEAN),
        ("// old Mac\r" + MESSY, "// old Mac\n" + CLEAN),
        ("\ufeff" + MESSY.replace("\n", "\r\n"), CLEAN),
        ("f(a)=>a g(a)=>a\n\n\n\nh(a)\n\n=>a\n\n", "f(a) => a\ng(a) => a\n\nh(a)\n    => a\n"),
        ("for o in f,g {\n\no(a)=>a\n\n} //done", "for o in f, g {\n    o(a) => a\n}  //done\n"),
        (f"f({'a' * 80}) => b if not ftz // c", f"f({'a' * 80}) => b  if not ftz  // c\n"),
        (f"f({'a' * 90}) => b if not ftz // c", f"f({'a' * 90}) => b\n    if not ftz  // c\n"),
        (f"f({'a' * 95}) => b if not ftz", f"f({'a' * 95})\n    => b\n    if not ftz\n"),
    ],
)
def test_layout(text, expected):
    assert format_text(text) == expected
    assert format_text(expected) == expected


def respace(change):
    text, position = "", 0
    for token in tokens(TIDY, "<text>"):
        text += change(TIDY[position : token.start_pos]) if text[-1:] != "#" else ""
        text += token
        position = token.end_pos
    return text + TIDY[position:]


@pytest.mark.parametrize("seed", range(0, 60, 3))
def test_any_layout_keeps_its_meaning_and_comments(seed):
    rng = random.Random(seed)
    gaps = [" ", "\t", "   ", "\n", "\n\n\n ", " // c{}\n", "\n\n// c{}  \n\n", " " * 60]
    numbers = iter(range(10**6))

    def scramble(gap):
        wild = rng.random() < seed / 60
        return rng.choice(gaps).format(next(numbers)) if wild else gap

    # A keyword is one only if its declaration follows without a comment between.
    keywords = "import|option|alias|pred|op|layer|modes|for"
    text = re.sub(rf"\b({keywords})(\s*// c\d+)+\s*", r"\1 ", respace(scramble))
    assert meaning(text) == meaning(TIDY)
    formatted = format_text(text)
    assert meaning(formatted) == meaning(TIDY)
    assert re.findall(r"// c\d+", formatted) == re.findall(r"// c\d+", text)
    assert format_text(formatted) == formatted


def test_check_and_diff_write_nothing(cli, tmp_path):
    path = tmp_path / "règles à moi.rw"
    path.write_text(MESSY)
    checked, diffed = cli("fmt", "--check", tmp_path), cli("fmt", "--diff", path)
    assert (checked.exit_code, checked.stdout) == (1, f"would reformat {path}\n")
    assert diffed.exit_code == 1
    assert f"-{MESSY}+{CLEAN}" in diffed.stdout
    assert path.read_text() == MESSY

    assert cli("fmt", path).exit_code == 0
    assert path.read_text() == CLEAN
    assert cli("fmt", "--check", path).exit_code == 0


def test_a_syntax_error_leaves_every_file_alone(cli, tmp_path):
    (tmp_path / "a.rw").write_text(MESSY)
    (tmp_path / "b.rw").write_text("iadd(a, 0) -> a")
    result = cli("fmt", tmp_path)
    assert result.exit_code == 2
    assert "b.rw:1:12" in result.stderr
    assert "iadd(a, 0) -> a" in result.stderr
    assert (tmp_path / "a.rw").read_text() == MESSY


def test_a_table_is_not_formatted(cli, tmp_path):
    (tmp_path / "table.py").write_text("")
    result = cli("fmt", tmp_path / "table.py")
    assert (result.exit_code, "not a .rw file" in result.stderr) == (2, True)


def test_standard_input():
    assert CliRunner().invoke(main, ["fmt", "-"], input=MESSY).stdout == CLEAN
    assert CliRunner().invoke(main, ["fmt", "--check", "-"], input=MESSY).exit_code == 1


def test_the_library_is_formatted(cli):
    result = cli("fmt", "--check", "builtin:")
    assert (result.exit_code, result.output) == (0, "")
