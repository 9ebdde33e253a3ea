import random
from pathlib import Path

import pytest

from rewrite.errors import InputError
from rewrite.lang import limits
from rewrite.sources import load, load_text


def problems(text):
    with pytest.raises(InputError) as raised:
        load_text(text, "f.rw")
    return raised.value.diagnostics


def test_an_error_shows_its_place_and_a_suggestion():
    (problem,) = problems("\nfadd(fmull(a, b), c) => ffma(a, b, c)")
    assert str(problem) == (
        "error: unknown opcode `fmull`\n"
        " --> f.rw:2:6\n"
        "  |\n"
        "2 | fadd(fmull(a, b), c) => ffma(a, b, c)\n"
        "  |      ^^^^^\n"
        "  = did you mean `fmul`?"
    )


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("iadd(a) => a", 1, "takes 2 operand(s), not 1"),
        ("iadd(a@32, b@16) => a", 12, "size conflict"),
        ("flt(a, b) => a", 14, "size conflict"),
        ("iadd(a@24, 0) => a", 6, "`@24` is not a size"),
        ("iadd(a@0, 0) => a", 6, "`@0` is not a size"),
        ("iadd(a, 0) => b", 15, "`b` is not bound"),
        ("iadd(a, b) => a if ieq(b, 0)", 24, "write `#b` in the pattern"),
        ("iadd(ineg(a) as m, 0) => a if ieq(m, 0)", 35, "run-time value"),
        ("iadd(a, b) => iadd(a, #b)", 23, "not a constant"),
        ("fadd(a, 0) => a", 9, "write `0.0`"),
        ("fmul(a, 0.0) => 0", 17, "write `0.0`"),
        ("iadd(a, 0b11) => a", 9, "`0b11` is not a number"),
        ("iadd(a, 1_000) => a", 9, "`1_000` is not a number"),
        ("fmul(a, 0x1p-3) => a", 9, "`0x1p-3` is not a number"),
        ("a => a", 1, "must be an instruction"),
        ("fadd(a, b) => a if nzs", 20, "did you mean `nsz`"),
        ("fadd[nzs](a, b) => a", 6, "did you mean `nsz`"),
        ("fadd(a, b) => fadd[nsz](a, b)", 20, "cannot be set"),
        ("fadd[clamp](a, b) => a", 6, "has no `clamp`"),
        ("fadd(a, b) => a if m.clamp", 20, "not a named instruction"),
        ("fadd(a, b) => a if used_once(a)", 30, "not a named instruction"),
        ("fadd(a, b) => a if option.fast", 20, "write `option fast`"),
        ("iadd(a, #b) => a if b < 0", 21, "`ilt`"),
        ("iadd(a, #b) => a if iadd(b, 1)@8", 31, "unexpected"),
        ("fadd(-a, b) => a", 6, "only on the vop3 layer"),
        ("v_add_f32(a, b) => a", 1, "layer vop3"),
        ("ieee_add(a, b) => a", 1, "not an instruction"),
        ("fdot2(a, b) => fdot3(a, b)", 22, "has 2 lanes"),
        ("fdot2(a, b) => a.z", 16, "reads lane 3"),
        ("layer vop4", 1, "did you mean `vop3`"),
        ("op iadd(a, b) = a", 1, "cannot be redefined"),
        ("op f(a) = f(a)", 11, "unknown opcode `f`"),
        ("op f(a) [primitive]", 10, "only built-in opcodes take the attribute `primitive`"),
        ("op f(a) [format=vop2]", 10, "remove it; a declaration can have commutative"),
        ("op f(a) [comutative]", 10, "did you mean `commutative`"),
        ("op f(a) [commutative] = a", 1, "needs two operands, and `f` has 1"),
        (
            "op f(a, b) [commutative] = fadd(a, u2f(b))",
            1,
            "`a` is inferred to be `float` and `b` is inferred to be `uint`",
        ),
        ("op f(a: int, b) [commutative] = ishl(a, b)", 1, "`a` is declared `int` and `b` is"),
        ("op f(a, b) [commutative] = iadd(u2u32(a), u2u32(b))", 1, "each with a size of its own"),
        ("op f(a, b, c) [commutative] = ishl(a, b)", 1, "as in `f(a: int, b: int, ...)`"),
        ("import 'a.rw'", 1, "double quotes"),
        ("for n in 16, 32 { iadd(a@n, 0) =>", 34, "ends too soon"),
        ("for n in 16, 32 { iadd(a@n, 0) => // soon\n\n// more", 34, "ends too soon"),
        ("for n in 16, 32 { iadd(a@n, 0) => a", 36, "ends too soon"),
        ("iadd(a, 0) => ) }", 15, "unexpected `)`"),
        ("op f(a) = fadd[rtz](a, a)", 16, "cannot take `rtz`"),
        ("op f(a) [clamp] = a", 10, "only VOP3 opcodes"),
        ('option x = "1; exit(0)"', 1, "not a plain C condition"),
        ("for a, b in (x, y), z { }", 21, "this row has 1"),
        ('import "nowhere.rw"', 1, "cannot find"),
        ("# a comment", 1, "comments start with `//`"),
        ("#comment", 1, "comments start with `//`"),
        ("iadd(a, 0) => a # it's zero", 17, "comments start with `//`"),
        ("iadd(a, 0) -> a", 12, "write `=>`"),
        ("   (('iadd', a, 0), a),", 5, "rewrite import"),
        ("fadd(a, b) => a if nsz && nnan", 24, "`and`"),
        ("fadd(a, 1.0f) => a", 9, "no suffix"),
        ("iadd(a, 0) => a;", 16, "no separator"),
        ("iadd(a, 0 => a", 11, "expected `)` or `,`"),
        ("iadd(a, 0) =>", 14, "ends too soon"),
    ],
)
def test_one_clear_message(text, column, words):
    (problem,) = problems(text)
    assert words in str(problem)
    assert (problem.span.line, problem.span.column) == (1, column)


def test_one_run_reports_every_error():
    text = """\
iadd(a, 0) -> a
fine: imul(a, 1) => a
for x in iand, ior {
    x(a, a => a
    x(a, 0) => b
}
fine: fmull(a, b)
    => c
    if nsz
isub(a, 0) => a if
"""
    assert [p.span.line for p in problems(text)] == [1, 4, 5, 7, 10]
    assert [p.span.line for p in problems(text.replace("fine: fm", "fm"))] == [1, 4, 5, 7, 8, 10]


@pytest.mark.parametrize(
    ("text", "described", "advice"),
    [
        ("iadd(a, \u22121) => a", "(U+2212 MINUS SIGN)", "write `-`"),
        ("fadd(a, 1e\u22123) => a", "(U+2212 MINUS SIGN)", "write `-`"),
        ("iadd(a, \u20131) => a", "EN DASH", "write `-`"),
        ("import \u201cx.rw\u201d", "LEFT DOUBLE QUOTATION MARK", 'write `"`'),
        ('import "x.rw\u201d', "RIGHT DOUBLE QUOTATION MARK", 'write `"`'),
        ("option x = \u2018y\u2019", "LEFT SINGLE QUOTATION MARK", 'write `"`'),
        ('option x = "a\u00a0> 1"', "NO-BREAK SPACE", "write a plain space"),
        ('import "predicates.rw\u00a0"', "NO-BREAK SPACE", "did you mean `predicates.rw`"),
        ("iadd(a, 0) \u2192 a", "RIGHTWARDS ARROW", "write `=>`"),
        ("iadd(a, 0) \u27f9 a", "LONG RIGHTWARDS DOUBLE ARROW", "write `=>`"),
        ("fadd(a, 0.0) \u21dd a", "SQUIGGLE", "write `~>`"),
        ("iadd(a, 0) => a if bits(a) \u2265 32", "GREATER-THAN OR EQUAL TO", "write `>=`"),
        ("iadd(a\uff0c 0) => a", "FULLWIDTH COMMA", "write `,`"),
        ("iadd(\u2026) => 0", "ELLIPSIS", "write `...`"),
        ("ia\u200bdd(a, 0) => a", "invisible character (U+200B", "delete it"),
        ("iadd(a, 0) => a\n\ufeffimul(a, 1) => a", "invisible character (U+FEFF", "delete it"),
        ("iadd(\u0430, 0) => 0", "CYRILLIC SMALL LETTER A", "rule files are ASCII"),
    ],
)
def test_pasted_characters_are_named(text, described, advice):
    (problem,) = problems(text)
    assert described in str(problem)
    assert advice in problem.hint


@pytest.mark.parametrize("line", ["32 %2 = fneg %1", "v1: %2 = v_not_b32 %1", "vec1 1 ssa_2 = x"])
def test_lines_of_a_dump_are_named_once(line):
    (problem,) = problems(f"{line}\n{line}")
    assert "shader dump" in problem.message


def test_any_space_between_tokens_is_a_space():
    (rule,) = load_text("layer\u00a0nir iadd(a,\u2009 0)\u3000=>\u00a0a").rules
    assert rule.decl.replacement.text == "a"


USES = """
iadd(f(a), 0) => a
imul(a, b) => f(b) if f(a) and option.o
op g(a) = f(a)
alias h = f
iand(g(a), h(b)) => a
"""


@pytest.mark.parametrize(
    "declarations",
    [
        "option o op f(a) = ieqq(a, 0)",
        "option o op f(a) [format=vop2] = a",
        "option o fact f(a) = iadd@32(a, 1)",
        "option o\nop f(a) =\n    iadd(a, \u22121)",
        "option o alias f = nothing",
        "option o for x in f, f2 { op x(a: nothing) = a }",
        "option o for x in f, f2 { op {x}(a) = {y}(a) }",
        "option o for x in (f, 1), f2 { op {x}(a) = a }",
        'import "nowhere.rw"',
        "import nowhere.rw",
        'import "faulty.rw"',
        'import "unreadable.rw"',
        "layer vop4 op f(a) [clamp] = a  v_not_b32(a) => a",
    ],
)
def test_a_broken_declaration_is_reported_once(declarations, tmp_path):
    (tmp_path / "faulty.rw").write_text("option o\nop f(a) = iadd(a,")
    (tmp_path / "unreadable.rw").write_bytes(b"\xff\xfe\xfd")
    (tmp_path / "main.rw").write_text(declarations + USES, encoding="utf-8")
    with pytest.raises(InputError) as raised:
        load(tmp_path / "main.rw")
    assert len(raised.value.diagnostics) == 1


def test_a_broken_rule_is_reported_once_for_its_loop():
    assert len(problems("layer nir, vop3\nfor op in ops(omod) { op(...) as m => m }")) == 1


def test_a_broken_option_is_reported_once_and_hides_no_other_error():
    text = 'option o = "x;"\nineg(a) => a if option.o\ninot(a) => a if option.o\ninot(a) => b'
    assert [problem.span.line for problem in problems(text)] == [1, 4]


@pytest.mark.parametrize("joint", [" => a\n", ", "], ids=["rules", "operands"])
def test_errors_past_the_limit_cost_nothing(joint, monkeypatch):
    searches = []
    monkeypatch.setattr("difflib.get_close_matches", lambda *a, **k: searches.append(a))
    calls = "".join(f"nothing{i}(a){joint}" for i in range(3000))
    found = problems(calls if "=>" in joint else f"all({calls}a) => a")
    assert len(searches) <= limits.ERRORS + 1
    assert len(found) == limits.ERRORS + 1 and "limit is 100 errors" in found[-1].message


def test_import_cycle(tmp_path):
    (tmp_path / "a.rw").write_text('import "b.rw"\n')
    (tmp_path / "b.rw").write_text('\nimport "a.rw"\n')
    with pytest.raises(InputError, match=r"import cycle: a.rw -> b.rw -> a.rw\n.*b.rw:2:1"):
        load(tmp_path / "a.rw")


def test_paths_that_hold_no_rules(tmp_path):
    with pytest.raises(InputError, match=r"no \.rw files"):
        load(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        load(tmp_path / "missing.rw")
    (tmp_path / "wide.rw").write_text("iadd(a, 0) => a", encoding="utf-16")
    with pytest.raises(InputError, match="not UTF-8"):
        load(tmp_path)


def nested_loops(count, values, body):
    return "".join(f"for x{i} in {values(i)} {{\n" for i in range(count)) + body + "}" * count


@pytest.mark.parametrize(
    "text",
    [
        "inot(" * 5000 + "a" + ")" * 5000 + " => a",
        "iadd(a, 0) => a if " + "not " * 5000 + "nsz",
        nested_loops(30, lambda i: "1, 2, 3", "iadd(a, 0) => a"),
        nested_loops(40, lambda i: f"iadd(x{i - 1}, x{i - 1})" if i else "a", "inot(x39) => a"),
        "op f0(a) = iadd(a, 1)\n" + "".join(f"op f{i + 1}(a) = f{i}(f{i}(a))\n" for i in range(40)),
        "ior(" * 7 + "u2u(a)" + "".join(f", u2u(b{i}))" for i in range(7)) + " => 0",
        " " * (9 << 20),
        nested_loops(40, lambda i: f"{{x{i - 1}}}{{x{i - 1}}}" if i else "a", "inot(x39) => x39"),
        nested_loops(4, lambda i: ", ".join("0123456789"), f"f({'a, ' * 2000}a) => a"),
    ],
    ids=["term", "guard", "loops", "loop values", "opcodes", "sizes", "file", "names", "all terms"],
)
def test_limits(text):
    assert "limit" in problems(text)[0].message


@pytest.mark.parametrize("seed", range(4))
def test_mutated_files_never_crash(seed):
    folder = Path(__file__).parent.parent / "prove" / "cases"
    lines = (folder / "sound.rw").read_text().split("\n")[4:]
    header = (folder / "declarations.rw").read_text()
    pieces = [
        *'(),.#@[]{}|-=:"0a \n',
        " as m",
        " if ",
        "...",
        "not ",
        "bits(a)",
        ".xy",
        "@1",
        "op ",
    ]
    rng, refused = random.Random(seed), 0
    for _ in range(150):
        text = header + rng.choice(["", "layer vop3\n"]) + "\n".join(rng.sample(lines, 2))
        for _ in range(rng.randrange(1, 3)):
            at = rng.randrange(rng.choice([0, len(header)]), len(text))
            text = text[:at] + rng.choice(["", *pieces]) + text[at + rng.randrange(3) :]
        try:
            load_text(text)
        except InputError as problem:
            refused += bool(str(problem))
    assert 75 < refused < 150


@pytest.mark.parametrize("guard", ["is_below(a, 256)", "is_finite(a)", "is_natural(m)"])
def test_a_fact_that_was_not_imported_is_one_error_that_says_so(guard):
    (problem,) = problems(f"iadd(ineg(a) as m, 0) => m if {guard}")
    assert 'import "predicates.rw"' in problem.hint
