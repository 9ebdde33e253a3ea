"""Rules that never fire, `_` used twice and floats out of range, wherever they are reported."""

import json

import pytest

from rewrite.check.mistakes import mistakes
from rewrite.dialects.amd import host as aco_cpp
from rewrite.errors import InputError
from rewrite.sources import LIBRARY, load, load_text
from tests.dialects.nir.engine.shaders import shader

ACO = """ACO shader stage: SW (FS), HW (PIXEL_SHADER)
BB0
/* logical preds: / linear preds: / kind: uniform, top-level, */
\t v1: %1,  s1: %2 = p_startpgm
\t s1: %3,  s1: %4:scc = s_add_u32 %2, 0
\t v1: %5 = v_xor_b32 1, %1
\texp %5, %3
\ts_endpgm
"""


def found(text):
    return [mistake for rule in load_text(text).rules for mistake in mistakes(rule)]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("lds_address(a, 0) => a", "only another `lds_address` can take the place of one"),
        ("v_not_b32(lds_address(a, 0)) => a", "is read only by its memory instruction"),
        ("v_mov_b32(dpp(a, 0x130)) => a", "DPP's control 0x130 is not modelled"),
        ("v_add_u32(a, b) => s_add_u32(a, b)", None),
        ("v_add_u32(s_add_u32(a, b), c) => v_add3_u32(a, b, c)", None),
        ("s_and_b64(a, a) => a", None),
        (
            "v_not_b32(a) => a if gfx > 12",
            "`gfx` tests fail on gfx9, gfx10.1, gfx10.3, gfx11, gfx11.5 and",
        ),
        ("v_not_b32(a) => a if gfx == 10", "`gfx` tests fail"),
        ("v_not_b32(a) => a if gfx < 9 or gfx > 12", "`gfx` tests fail"),
        ("v_not_b32(a) => a if gfx < 9 or is_const(a)", None),
        ("v_minmax_u32(a, b, b) => b if gfx < 11", "does not exist on gfx9, gfx10.1 or gfx10.3"),
        ("v_min_u32(a, b) => v_minmax_u32(a, b, 0) if gfx == 9", "`v_minmax_u32` does not exist"),
        (
            "v_mad_f32(a, b, b) => v_minmax_f32(a, b, b)",
            "does not exist on gfx9 or gfx10.1, and the",
        ),
        ("v_min_u32(a, b) => v_minmax_u32(a, b, 0)", None),
        ("v_not_b32(a.x) => a.x", "no vectors"),
        ("v_not_b32(into_ubyte0(a)) => a", "only built"),
        ("v_not_b32(a) => v_not_b32(into_ubyte0(a))", "outermost"),
        ("v_add_f32(|-a|, b) => v_add_f32(|a|, b)", "no operand is `|-x|`"),
        ("v_add_f32(-|a|, b) => v_sub_f32(b, |a|)", None),
        ("v_not_b32(a) as r => v_mov_b32(r)", "reads the instruction that it replaces"),
        ("v_mul_f32(v_rcp_f32(a) as m, -m) => a if used_once(m)", "uses `m` twice"),
        ("layer nir iadd(ineg(a) as m, inot(m)) => -1 if used_once(m)", "uses `m` twice"),
        ("layer nir iadd(inot(ineg(a) as m), inot(m)) => a if used_once(m)", None),
        ("layer nir iadd(a, 0) => a if gfx >= 9", "tests `gfx` on nir"),
        ("layer nir, vop3 iadd@8(a, 0) => a", "on vop3: no hardware opcode"),
        ("layer nir, vop3 fadd(a, b) as r => a if r.clamp", "on nir: its guard is never true"),
        ("layer nir iadd(a, 0) => a if bits(a) > 64", "no size fits"),
    ],
)
def test_rules_that_never_fire(rule, words):
    kinds = [(each.kind, words and words in each.message) for each in found(f"layer vop3 {rule}")]
    assert kinds == ([("dead", True)] if words else [])


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("bcsel(true, a, iadd(_, _)) => a", ["wildcard"]),
        ("imul(iadd(#_, _@32), 0) => 0", ["wildcard"]),
        ("for x in _ { imul(iadd(x, _), 0) => 0 }", ["wildcard"]),
        ("imul(_, 1) => _", []),
        ("imul(iadd(_a, _a), 0) => 0", []),
        ("fadd(a, 1e-400) => a", ["dead", "literal"]),
        ("literals wrap fmul(a, 0.0) => 1e400", ["literal"]),
        ("fact tiny(a) = flt(a, 1e-400)  fabs(a) => a if tiny(a)", ["literal"]),
        ("op f(a) = fmul(a, 1e400)  op g(a) = f(a)  g(a) => a", ["literal"]),
        ("fadd(a, 1e-300) => a", []),
        ("fadd(a@32, 1e-300) => a", ["dead", "literal"]),
        ("iadd@8(a, 256) => a", ["dead", "literal"]),
        ("fact f(a) = a < 1024  iabs(a) => a if f(a)", ["literal"]),
        ("pred f(#a) = ilt(a, 200)  iabs(#a) => a if f(a)", ["literal"]),
        ("op f(a) = umin(a, 256)  op g(a) = f(a)  g(a) => a", ["literal"]),
        ("op f(a) = fmul(a, 1e10)  f(a) => a", ["literal"]),
        ("fact f(a) = a < 1024  iabs(a) => a if f(a) and bits(a) > 8", []),
        ("fact f(a) = bits(a) > 8 and a < 1024  iabs(a) => a if f(a)", []),
        ("fact f(a) = u2u64(a) < 1024  iabs(a) => a if f(a)", []),
        ("use f(r) = r & 0xffff  iabs(a) as r => a if f(r)", []),
    ],
)
def test_wildcards_and_literals(text, kinds):
    assert [each.kind for each in found(text)] == kinds


def test_the_library_has_none():
    assert [rule.label for rule in load(LIBRARY).rules if mistakes(rule)] == []


def test_check_warns_and_lint_finds(cli, tmp_path):
    path = tmp_path / "r.rw"
    path.write_text("any: isub(_, _) => 0\nlayer vop3\naddress: lds_address(a, 0) => a\n")
    checked = cli("check", path)
    assert checked.exit_code == 0
    assert "r.rw:1: any: has `_` 2 times" in checked.stdout
    assert "r.rw:3: address: never fires on vop3: only another" in checked.stdout
    linted = cli("lint", path, "--format", "json")
    kinds = [(each["kind"], each["line"]) for each in json.loads(linted.stdout)["findings"]]
    assert (linted.exit_code, kinds) == (1, [("wildcard", 1), ("dead", 3)])


@pytest.mark.parametrize(
    ("rule", "dump", "reason"),
    [
        ("layer vop3 r: lds_address(a, 0) => a", ACO, "it cannot fire: only another"),
        ("layer vop3 r: v_xor_b32(a, 1) => a if gfx > 12", ACO, "gfx11.5 and gfx12"),
        ("layer vop3 r: v_xor_b32(a, 1) => a if gfx > 9", ACO, "`gfx` tests fail on gfx9\n"),
        ("layer vop3 r: v_xor_b32(a, 1) => v_minmax_u32(a, a, a)", ACO, "not exist on gfx9\n"),
        ("layer vop3 r: v_xor_b32(a.x, 1) => a.x", ACO, "no vectors"),
        ("layer vop3 r: v_xor_b32(a, 1) as x => v_not_b32(v_not_b32(x))", ACO, "that it replaces"),
        ("layer vop3 op mine(a: uint32) = a  r: mine(a) => a", ACO, "without a `format`"),
        ("layer vop3 r: v_xor_b32(a, 2) => a", ACO, "this test failed"),
        ("layer vop3 r: v_or_b32(a, 0) => a", ACO, "no instruction has the opcodes"),
        ("r: ixor(a, 1) => a", ACO, "it is a rule for nir, and the dump is vop3"),
        ("r: ineg(a) => a if gfx >= 9", shader("32 %4 = ineg %0"), "NIR dump has no generation"),
        ("r: ineg(a) => a if false", shader("32 %4 = ineg %0"), "its guard is never true"),
    ],
)
def test_why_gives_the_true_reason(cli, tmp_path, rule, dump, reason):
    (tmp_path / "r.rw").write_text(rule)
    (tmp_path / "dump").write_text(dump)
    flags = ["--no-check", "--why", "r", *(["--gfx", "9"] if dump == ACO else [])]
    result = cli("apply", tmp_path / "r.rw", tmp_path / "dump", *flags)
    assert "r: fired 0 times" in result.stdout
    assert reason in result.stdout
    assert ("no instruction has" in result.stdout) == ("no instruction has" in reason)


def test_no_aco_pass_is_made_that_would_read_what_it_replaces():
    rules = load_text("layer vop3 v_xor_b32(a, 1) as r => v_not_b32(v_not_b32(r))").rules
    with pytest.raises(InputError, match="reads the instruction that it replaces"):
        aco_cpp.render(rules, "rules")


def test_a_literal_that_leaves_no_size_is_named():
    assert found("fmin(a@16, 1e10) => a")[1].message == "has `1e10`, which does not fit in 16 bits"


def test_gen_and_apply_warn_briefly(cli, tmp_path):
    rules, dump = tmp_path / "r.rw", tmp_path / "dump"
    rules.write_text("layer vop3\n" + "lds_address(a, 0) => a\n" * 7)
    dump.write_text(ACO)
    for command in (["gen", rules, "--target", "python"], ["apply", rules, dump, "--gfx", "9"]):
        result = cli(*command, "--no-check")
        assert result.exit_code == 0
        assert "r.rw:2:1: the rule never fires on vop3" in result.stderr
        assert result.stderr.count("warning:") == 6 and "and 2 more" in result.stderr


def test_the_library_builds_only_what_aco_has():
    assert not [*aco_cpp.warnings(load(LIBRARY).rules)]
