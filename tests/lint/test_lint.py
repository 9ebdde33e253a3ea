# ruff: noqa: E501
import itertools
import json
import random
import re
import time
from pathlib import Path

import pytest

from rewrite.check.jobs import Resources
from rewrite.lint.modes import fails_in_some_mode
from rewrite.lint.overflow import overflows
from rewrite.lint.rivals import NEAREST, Rival, Rivals
from rewrite.lint.runner import lint
from rewrite.prove.verdict import Settings
from rewrite.sources import load, load_text

ROOT = Path(__file__).parents[2]
HEADER = "option x option y fact small(a) = ult(a, 16) fact pays(a) = true fact below(a, b) = ult(a, b)\n"


@pytest.fixture
def found(tmp_path):
    def run(text, *kinds):
        path = tmp_path / "r.rw"
        path.write_text(text if "unused" in kinds else HEADER + text)
        return lint([path], kinds, resources=Resources(jobs=1))

    return run


def labels(findings):
    return [[rule.label for rule in finding.rules] for finding in findings]


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        ("iadd(a, 0) => a", "iadd(0, b) => b", "duplicate"),
        ("iadd(ineg(a), b) => isub(b, a)", "iadd(p, ineg(q)) => isub(p, q)", "duplicate"),
        ("iadd(a, 0) => a", "iadd(a, 0) => ior(a, a)", "shadowed"),
        ("iadd(a, 0) => a", "iadd(0, imul(a, b)) => imul(a, b)", "shadowed"),
        ("iadd(imul(a, b), 0) => a", "iadd(a, 0) => a", None),
        ("iadd(a, 0) => a", "iadd@32(a, 0) => a", "shadowed"),
        ("iadd@32(a, 0) => a", "iadd(a, 0) => a", None),
        ("iadd(a, 0) => a if bits(a) >= 32", "iadd@64(a, 0) => a", "shadowed"),
        ("iand(a, -1) => a", "iand@8(a, 0xff) => a", "shadowed"),
        ("iand(a, -1) => a", "iand(a, 0xff) => a", None),
        ("isub(a, a) => 0", "isub(a, b) => a", None),
        ("imul(a, #b) => a", "imul(a, b) => a", None),
        ("imul(a, #b) => a", "imul(a, b) => b if is_const(a)", "duplicate"),
        ("imul(a, #b) => a if ult(b, 9)", "imul(a, #b) => a if ult(b, 4)", "shadowed"),
        ("imul(a, #b) => a if ult(b, 4)", "imul(a, #b) => a if ult(b, 9)", None),
        ("imul(a, #b) => a if ine(b, 12345)", "imul(a, #b) => a if ine(b, 3)", None),
        ("imul(a, #b) => a if ieq(bit_count(b), 1)", "imul(8, a) => a", "shadowed"),
        ("imul(a, #b) => a if ieq(bit_count(b), 1)", "imul(a, 6) => a", None),
        ("ineg(a) => a if option.x or option.y", "ineg(a) => a if option.y", "shadowed"),
        ("ineg(a) => a if option.x", "ineg(a) => a if option.y", None),
        ("ineg(a) => a if small(a)", "ineg(b) => b if small(b) and option.x", "shadowed"),
        ("isub(a, b) => a if small(a)", "isub(a, b) => a if small(b)", None),
        ("isub(ineg(a), b) => a", "isub(m, ineg(a) as m) => 0", "shadowed"),
        ("isub(a, a) => 0", "isub(m, ineg(a) as m) => 0", "shadowed"),
        ("isub(ineg(a), ineg(b)) => a", "isub(ineg(a) as m, m) => 0", "shadowed"),
        ("isub(ineg(a) as m, m) => 0", "isub(n, ineg(b) as n) => 0", "duplicate"),
        ("isub(ineg(a) as m, m) => 0", "isub(ineg(a), ineg(a)) => 0", None),
        ("ineg(a) => a if below(a, 9)", "ineg(a) => a if below(a, iadd(8, 1))", "duplicate"),
        ("ineg(a) => a if below(a, 9)", "ineg(a) => a if below(a, 10)", None),
        ("umod(a, #b) => a if below(a, b)", "umod(a, 9) => a if below(a, 9)", "shadowed"),
        ("fadd(a, 0.0) => a if nsz", "fadd(a, 0.0) => a if nsz and nnan", "shadowed"),
        ("fadd(a, 0.0) => a if nsz", "fadd(a, 0.0) => a if not ftz", None),
        ("fadd(a, 0.0) => a", "fadd(a, -0.0) => a", None),
        ("ineg(a) => a if gfx >= 10", "ineg(a) => a if gfx == 11", "shadowed"),
        ("ineg(a) => a if gfx > 10.3", "ineg(a) => a if gfx >= 10.3", None),
        ("ineg(inot(a) as m) => a if used_once(m)", "ineg(inot(a)) => a", None),
        ("ineg(unpack_64_2x32(a).x) => 0", "ineg(unpack_64_2x32(a).y) => 0", None),
        ("iadd(a, 0) => a pass late", "iadd(a, 0) => a", None),
        ("fadd(a, b) => a modes ieee", "fadd(a, 1.0) => a", "shadowed"),
    ],
)
def test_shadows(found, first, second, kind):
    findings = found(f"one: {first}\ntwo: {second}", "duplicate", "shadowed")
    assert [finding.kind for finding in findings] == ([kind] if kind else [])
    assert labels(findings) == ([["two", "one"]] if kind else [])


def test_several_rules_can_shadow_one_between_them(found):
    text = """a: ineg(a) => a if option.x   b: ineg@8(a) => a
              c: ineg(a) => a if not option.x   d: ineg(inot(a)) => a"""
    assert labels(found(text, "shadowed")) == [["d", "a", "c"]]


def test_a_rule_for_more_modes_and_a_hardware_fallback_are_not_shadowed(found):
    assert not found("modes ieee fadd(a, b) => a modes ieee, ftz fadd(a, 1.0) => a", "shadowed")
    first = "layer vop3 v_xor_b32(v_xor_b32(a, b), c) => v_xor3_b32(a, b, c)\n"
    assert not found(first + "v_xor_b32(v_xor_b32(a, b), b) => a", "shadowed")
    assert found(first + "v_xor_b32(v_xor_b32(a, b), 1) => v_xor3_b32(1, a, b)", "shadowed")


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("p: iadd(a, b) => iadd(b, a)", "p"),
        ("p: imul(a, 2) => ishl(a, 1)  q: ishl(a, 1) => imul(2, a)  r: ior(a, 0) => a", "pq"),
        ("p: imul(a, 2) => ishl(a, 1)  q: ishl(a, 1) => iadd(a, a)  r: iadd(a, a) => imul(a, 2)", "pqr"),
        ("p: ineg(a) => iadd(inot(a), 1)  q: inot(a) => isub(ineg(a), 1)", "pq"),
        ("p: imul(a, 2) => ishl(a, 1) if option.x  q: ishl(a, 1) => imul(a, 2) if option.y", "pq"),
        ("p: imul(a, 2) => ishl(a, 1) if option.x  q: ishl(a, 1) => imul(a, 2) if not option.x", ""),
        ("p: imul(a, 2) => ishl(a, 1) pass late q: ishl(a, 1) => imul(a, 2)", ""),
        ("p: imul@16(a, 2) => ishl(a, 1)  q: ishl(a, 1) => imul(a, 2)", "pq"),
        ("p: imul@16(a, 2) => ishl(a, 1)  q: ishl@64(a, 1) => imul(a, 2)", ""),
        ("p: isub(a, #b) => iadd(a, ineg(b))  q: iadd(a, #b) => isub(a, ineg(b)) if ilt(b, 0)", "pq"),
        ("p: ishl(a, #b) => ishl(a, iand(b, 63)) if uge(b, 64)", ""),
        ("p: iadd(iadd(a, #b), #c) => iadd(a, iadd(b, c))", ""),
        ("p: umin(ineg(a), b) => umax(ineg(a), b)  q: umax(a, inot(b)) => umin(a, inot(b))", "pq"),
        ("p: ffma(a, b, c) => fadd(fmul(a, b), c)  q: fadd(fmul(a, b), c) => ffma(a, b, c) if contract", "pq"),
        ("p: ffma(a, b, c) => fadd(fmul[exact](a, b), c)  q: fadd(fmul(a, b), c) => ffma(a, b, c) if contract", ""),
        ("r: ishl(a, 1) => iadd(a, a)  p: imul(a, 2) => ishl(a, 1)  q: ishl(a, 1) => imul(a, 2)", ""),
        ('option z = "options->x == 0" p: imul(a, 2) => ishl(a, 1) if option.x  q: ishl(a, 1) => imul(a, 2) if option.z', ""),
        ("p: imul(ineg(a) as m, m) => imul(a, ineg(m))  q: imul(a, ineg(ineg(a) as m)) => imul(m, m)", "pq"),
        ("p: umod(a, 9) => irem(a, 9) if below(a, 99)  q: irem(a, #b) => umod(a, b) if below(a, imul(b, 11))", "pq"),
        # The second rule matches inside the first one's replacement.
        ("p: inot(imax(a, b)) => ineg(imin(a, b))  q: imin(iabs(a), b) => isign(imax(iabs(a), b))  r: ineg(isign(a)) => inot(a)", "pqr"),
        ("p: ineg(imax(a, b)) => ineg(imin(a, b))  q: imin(a, iabs(b)) => imax(a, iabs(b))", "pq"),
        ("r: ineg(imin(a, iabs(b))) => a  p: ineg(imax(a, b)) => ineg(imin(a, b))  q: ineg(imin(a, iabs(b))) => ineg(imax(a, b))", ""),
        # Each rule asks for another operand.
        ("p: bcsel(ieq(a, 0), b, c) => bcsel(ine(a, 0), b, c)  q: bcsel(ine(a, 0), ineg(b), c) => bcsel(ult(0, a), ineg(b), c)  r: bcsel(ult(0, a), b, inot(c)) => bcsel(ieq(a, 0), b, inot(c))", "pqr"),
        # Only constants that no one would guess go round.
        ("p: imul(a, #b) => ishl(a, u2u32(b)) if ieq(imul(b, 12345), 1)  q: ishl(a, #b) => imul(a, u2u(b))", "pq"),
        ("p: iadd(a, #b) => isub(a, imul(b, 77))  q: isub(a, #b) => iadd(a, iadd(b, -7600)) if ieq(iadd(b, 1), 7701)", "pq"),
        ("p: iadd(a, #b) => isub(a, imul(b, 77))  q: isub(a, #b) => iadd(a, iadd(b, -7601)) if ieq(iadd(b, 1), 7701)", ""),
        ("p: iadd(ishl(a, #b), #c) => iadd(ushr(a, b), c)  q: ushr(inot(a), #b) => ishl(inot(a), ineg(b)) if ieq(iand(imul(b, b), 0xfff), 0x331)", "pq"),
        ("p: fdot2(a, b) => fdot2(a.yx, b.yx)", "p"),
        ("layer vop3 p: v_sub_f32(a, b) => v_add_f32(a, -b)  q: v_add_f32(a, -b) => v_sub_f32(a, b)", "pq"),
    ],
)  # fmt: skip
def test_loops(found, text, rules):
    assert labels(found(text, "loop")) == ([list(rules)] if rules else [])


@pytest.mark.shared
def test_a_loop_through_an_inner_instruction_and_related_constants(shared):
    assert labels(lint([shared / "cases/loop.rw"], ["loop"])) == [["flip", "canon"]]


FAMILIES = {
    "literals": lambda i: f"iadd(iadd(a@32, {i + 1}), {i + 7}) => iadd(a, {-i})",
    "guards": lambda i: f"option o{i} imul(a@32, b) => imul(b, ineg(a)) if option.o{i}",
    "opcodes": lambda i: f"op f{i}(a) = a  iadd(f{i}(a), b) => iadd(a, b)",
}


@pytest.mark.parametrize("rule", FAMILIES.values(), ids=FAMILIES)
def test_a_rule_meets_a_bounded_number_of_earlier_ones(rule):
    rules = load_text("\n".join(map(rule, range(400)))).rules
    rivals = Rivals()
    for each in rules:
        assert len(rivals.of(each.forms[0])) <= 2 * NEAREST
        rivals.add(each, each.forms[0])
    assert rules[200] in [rival.rule for rival in rivals.of(rules[200].forms[0])]


def test_the_index_leaves_out_no_shadow_of_a_small_pass(found, monkeypatch):
    rng = random.Random(0)

    def term(depth):
        if depth < 2 and (not depth or rng.random() < 0.4):
            return f"{rng.choice(['iadd', 'isub'])}({term(depth + 1)}, {term(depth + 1)})"
        return rng.choice(["a", "b", "c", "#k", "0", "-1", "0xff"])

    patterns = sorted((term(0) for _ in range(60)), key=lambda text: -len(text) // 12)
    text = "\n".join(f"r{i}: {pattern} => 0" for i, pattern in enumerate(patterns))
    indexed, earlier = labels(found(text, "duplicate", "shadowed")), []
    monkeypatch.setattr(Rivals, "add", lambda _, *pair: earlier.append(Rival(0, *pair)))
    monkeypatch.setattr(Rivals, "of", lambda _, form: earlier)
    assert labels(found(text, "duplicate", "shadowed")) == indexed
    assert 5 < len(indexed) < 50


def test_a_large_commutative_pattern_is_run_but_not_chained(found, monkeypatch):
    """Fitting it to a program of unknowns would try millions of operand orders."""
    pattern = "a"
    for index in range(12):
        pattern = f"iadd(imul(b{index}, c{index}), {pattern})"
    monkeypatch.delattr("rewrite.lint.seeds.Seeds.steps")
    assert labels(found(f"big: {pattern} => {pattern}", "loop")) == [["big"]]


def test_a_loop_is_shown_by_a_term(found):
    text = "p: imul(a, 2) => ishl(a, 1)\nq: ishl(a, 1) => imul(a, 2) if option.x"
    (finding,) = found(text, "loop")
    notes = ["imul(a, 2)", "=> ishl(a, 1)  by p", "=> imul(a, 2)  by q", "given option.x"]
    assert [note.strip() for note in finding.notes] == notes


@pytest.mark.parametrize(
    ("rule", "spare"),
    [
        ("fadd(a, 0.0) => a if nsz and nnan and not ftz", "`nnan`"),
        ("fmul[nsz](a, 1.0) => a if not ftz", "`[nsz]` on `fmul`"),
        ("fneg(fneg(a)) => fcanonicalize(a) if inexact and not rtz", "`inexact` and `not rtz`"),
        ("iand(a, 15) => a if small(a) and pays(a) and option.x", None),
        ("iadd(a, #b) => isub(a, ineg(b)) if option.x and ult(b, 64)", None),
        ("fneg[inexact](fneg[inexact](a)) => fcanonicalize(a)", "`[inexact]`"),
        ("ior(a, 0) => a if small(a)", "`small(a)`"),
        ("ineg(ineg(a) as m) => a if used_once(m) and not is_const(a) and gfx > 9", None),
        ("ishl@32(a, #b) => a if ieq(b, 0) and ieq(iand(b, 31), 0)", "`ieq(b, 0)`"),
        ("ishl@32(a, #b) => ishl(a, iand(b, 31)) if uge(b, 32)", None),
        ("fmul(a, 0.0) => 0.0 if inexact and nnan and nsz", "`inexact`"),
        ("for op in iadd, iand { op(a, #b) => op(b, a) if is_const(a) }", None),
        ("for n in 8, 32 { iand@n(a, 0xff) => a if small(a) }", None),
        ("layer vop3 v_not_b32(v_not_b32(a) as m) => a if gfx >= 9", None),
    ],
)
def test_needless_conditions(found, rule, spare):
    messages = [finding.message.partition(" without ")[2] for finding in found(rule, "needless")]
    assert messages == ([spare] if spare else [])


def test_needless_conditions_do_not_depend_on_time(tmp_path, monkeypatch):
    """The first rule takes a solver, and on this clock every time limit has passed."""
    path = tmp_path / "r.rw"
    path.write_text(
        "iadd@32(iand(a, b), ior(a, b)) => iadd(a, b) if bits(a) > 8\n"
        "iand@32(iadd(a, #b), 1) => iand(a, 1) if ieq(iand(b, 1), 0)"
    )
    monkeypatch.setattr(time, "process_time", itertools.count(step=1000).__next__)
    findings = lint([path], ["needless"], Settings(timeout=1e-9), Resources(jobs=1, cache=False))
    assert labels(findings) == [["r.rw:1"]]


@pytest.mark.parametrize(
    ("before", "after", "reported"),
    [("", "", False), ("ineg(ineg(a)) => a", "", True), ("", "ineg(ineg(a)) => a", False)],
)
def test_a_condition_is_needed_if_the_weaker_rule_comes_first_and_loops(
    found, before, after, reported
):
    text = f"""grow: mov(a) => ineg(ineg(a))
        {before}
        back: ineg(ineg(a)) => mov(a) if small(a)
        {after}"""
    assert labels(found(text, "needless")) == [["back"]] * reported


@pytest.mark.parametrize(
    ("rule", "reported"),
    [
        ("fadd(fmul(a, b), fmul(a, c)) => fmul(a, fadd(b, c)) if inexact", True),
        ("fdiv(a, b) ~> fmul(a, frcp(b))", True),
        ("fdiv(a, b) ~> fmul[preserve_inf, preserve_nan](a, frcp[preserve_inf](b))", False),
        ("fdiv(a, b) ~> fmul(a, frcp(b)) if not ninf and not nnan", False),
        ("fadd(fmul(a, b), c) => ffma(a, b, c) if contract", False),
        ("fsub(a, b) => fadd(a, fneg(b))", False),
        ("fmul(a, 2.0) => fadd(a, a)", False),
    ],
)
def test_overflow(found, rule, reported):
    assert bool(found(rule, "overflow")) == reported


def test_no_overflow_is_lost_by_judging_opcodes_alone(monkeypatch):
    text = """b2f16(ine(a@32, 0)) => fmin(u2f16(a), 1.0)
        fmax(a@16, 0.0) => fmin(fmax(a, 0.0), inf)
        fneg(a@32) => fmin(fneg(a), bcsel(flt(a, 0.0), b2f32(true), 0x7fc00000))
        flt(a@32, b) => flt(f2f16(a), f2f16(b))"""
    rules = [*load(ROOT / "rules/algebraic/float_inexact.rw").rules, *load_text(text).rules]
    quick = [finding.message for finding in overflows(rules)]
    monkeypatch.setattr("rewrite.lint.overflow._stays_ordinary", lambda *_: False)
    assert quick == [finding.message for finding in overflows(rules)]
    assert len(quick) >= 3


def test_unused_declarations(found, tmp_path):
    (tmp_path / "used.rw").write_text("option there option spare")
    (tmp_path / "idle.rw").write_text("pred other(#b) = ieq(b, 0)")
    text = """import "used.rw"  import "idle.rw"
        option never  alias old = iadd  alias older = imul
        pred inner(#b) = ieq(b, 0)  pred outer(#b) = inner(b)
        op helper(a) = ineg(a)  op dead(a) = helper(a)  fact idle(a) = true
        old(a, #b) => a if outer(b) and option.there"""
    names = [re.search("`(.*)`", finding.message)[1] for finding in found(text, "unused")]
    assert names == ["idle.rw", "never", "older", "helper", "dead", "idle"]


def test_a_comment_allows_a_finding(found):
    rules = "ineg(ineg(a)) => a\n{}\n// Kept on purpose.\nineg(ineg(b)) => b {}"
    assert found(rules.format("// lint: allow loop", ""), "duplicate")
    assert not found(rules.format("// lint: allow loop, duplicate", ""), "duplicate")
    assert not found(rules.format("", "// lint: allow duplicate"), "duplicate")


def test_the_command(cli, tmp_path):
    path = tmp_path / "règles 1.rw"
    path.write_bytes(b"\xef\xbb\xbfone: iadd(a, 0) => a\r\n\ttwo: iadd(0, a) => a")
    result = cli("lint", path, "--format", "json")
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.exit_code, finding["kind"], finding["line"]) == (1, "duplicate", 2)
    assert [rule["name"] for rule in finding["rules"]] == ["two", "one"]
    result = cli("lint", path, "--skip", "duplicate")
    assert (result.exit_code, result.stdout) == (0, "no findings\n")
    path.write_text("iadd(a, 0) => a // lint: allow lop")
    result = cli("lint", path)
    assert result.exit_code == 2 and "did you mean `loop`" in result.stderr


def test_the_manuals_example(cli, tmp_path, monkeypatch):
    rules, output = re.findall(r"```\w*\n(.*?)```", (ROOT / "docs/lint.md").read_text(), re.S)[:2]
    monkeypatch.chdir(tmp_path)
    Path("rules.rw").write_text(rules)
    assert "$ rewrite lint rules.rw\n" + cli("lint", "rules.rw", "-j1").stdout == output


@pytest.mark.mesa
def test_mesas_table(mesa_src):
    table = mesa_src / "src/compiler/nir/nir_opt_algebraic.py"
    lines = table.read_text().split("\n")
    findings = lint([table], ["duplicate", "shadowed"])
    shadowed = [lines[finding.span.line - 1] for finding in findings]
    assert any("'ieq', a, True" in line for line in shadowed)
    # The rules above these hold only without flushing, and Mesa also runs with it.
    assert not any("'fcanonicalize'" in line and "is_integral" in line for line in shadowed)


def test_what_flushing_breaks_is_noticed():
    def fails(text):
        return fails_in_some_mode(load_text(text).rules[0])

    assert fails("fcanonicalize(a) => a")
    assert not fails("fcanonicalize(a) => a if not ftz")


@pytest.mark.shared
def test_the_library_is_clean(cli):
    assert cli("lint", ROOT / "rules").stdout == "no findings\n"


@pytest.mark.parametrize(
    ("rule", "reported"),
    [
        ("('bcsel', a, 1.0, 0.0), ('b2f', a)", True),
        ("('bcsel', a, 1.0, 0.0), ('b2f(preserve_sz)', a)", False),
        ("('bcsel', a, ('b2f', 'b@1'), 0.0), ('b2f', ('iand', a, b))", True),
        ("('bcsel', a, ('fneg', b), ('fneg', c)), ('fneg', ('bcsel', a, b, c))", False),
        ("('fsub', a, b), ('fadd', a, ('fneg', b))", False),
        ("('iabs', ('f2i32', a)), ('f2i32', ('fabs', a))", False),
        ("('ieq', ('iand', 'a@32', 0x7fffffff), 0), ('feq', ('fabs', a), 0.0)", False),
    ],
)
def test_a_table_rule_that_loses_a_signed_zero(tmp_path, monkeypatch, rule, reported):
    monkeypatch.delenv("MESA_SRC", raising=False)
    path = tmp_path / "table.py"
    head = "import nir_algebraic\na, b, c = 'abc'\n"
    path.write_text(f"{head}print(nir_algebraic.AlgebraicPass('opt', [({rule})]).render())\n")
    notes = [finding.notes[1] for finding in lint([path], ["zero"])]
    assert bool(notes) == reported
    assert all(re.fullmatch(r"the pattern is 0\.0.*may be -0\.0.*", note) for note in notes)


def test_a_rule_file_loses_no_signed_zero(found):
    assert not found("bcsel(a, 1.0, 0.0) => b2f(a)", "zero")
