"""What a tuple means, and that `rewrite import` keeps it."""

import pytest

from rewrite.dialects.nir.mesa.conditions import Conditions
from rewrite.dialects.nir.mesa.digests import DEFS
from rewrite.lang.printer import expr_text, statement_text
from rewrite.lang.terms import ALL_SIZES
from rewrite.sources import load
from tests.conftest import ROOT
from tests.docs.examples import run_examples

FTZ = "nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, 32)"
KEEP = "nir_is_denorm_preserve(info->float_controls_execution_mode, 32)"
RTZ = "nir_is_rounding_mode_rtz(info->float_controls_execution_mode, 16)"

SPELLINGS = {
    "('~isub@16', '#a', 'b@16'), 300": "isub@16[inexact](#a, b@16) => 0x12c",
    "('fmul(nsz,nnan)', a, 0), ('!fabs(preserve_sz)', 1.5)": (
        "fmul[nsz, nnan](a, 0x0) => fabs[exact, preserve_sz](1.5)"
    ),
    "('ineg', ('iadd(no_signed_wrap)', 'a(is_not_const)', 'b(is_odd)')), a": (
        "ineg(iadd(a, #b) as m1) => a if not is_const(a) and is_odd(b) and m1.nsw"
    ),
    "('u2u32', ('unpack_32_4x8(is_used_once).d', a)), a": (
        "u2u32(unpack_32_4x8(a) as m1.w) => a if used_once(m1)"
    ),
    "('fdot2', 'a(y_is_zero)', 'nan'), ('fmul', 'a.x', 'nan.a')": (
        "fdot2(a, nan_) => fmul(a.x, nan_.x) if y_is_zero(a.y)"
    ),
    "('fabs', 'a(is_a_number_gt_zero)'), a, '!options->x'": (
        "fabs(a) as m1 => a if (m1.nnan or is_a_number(a)) and is_gt_zero(a) and not option.x"
    ),
}

VERDICTS = {
    # Literals are masked, and a free size is every size.
    "('iand@8', a, 0x1ff), a": "proved",
    "('iand', a, 0x1ff), ('iand', a, 0xff)": "refuted",
    "('ushr', a, 32), a": "refuted",
    "('ushr@32', a, 32), a": "proved",
    "('fmul@32', a, 0x3f800000), a": "proved",
    # A float in a pattern is compared as a double.
    "('fmul@32', a, 0.1), a": "vacuous",
    "('fadd@8', a, b), a": "vacuous",
    "('iadd', a, 1), a, 'false'": "vacuous",
    # Flags belong to single float instructions.
    "('fsub(nnan,ninf)', a, a), 0.0": "proved",
    "('fadd(nsz)', 0.0, a), a": "proved",
    "('bcsel(nsz)', b, ('fadd', 0.0, a), a), a": "refuted",
    "('~fsub', ('fadd', a, b), b), a": "proved",
    # Predicates take their type from the opcode; ranges admit NaN and -0.
    "('ilt', 0, '#a(is_pos_power_of_two)'), True": "proved",
    "('ult', '#a@8(is_pos_power_of_two)', 128), True": "refuted",
    "('fge', 'a(is_not_negative)', 0.0), True": "refuted",
    "('fge', 'a(is_a_number_not_negative)', 0.0), True": "proved",
    "('fabs', 'a(is_not_negative)'), a": "refuted",
    "('fabs', 'a(is_gt_zero)'), a": "proved",
    "('fabs', 'a(is_fmul)'), a": "refuted",
    "('ior(only_lower_8_bits_used)', 'a@32', 0x100), a": "proved",
    "('ior(only_lower_8_bits_used)', 'a@32', 0x80), a": "refuted",
    "('fdot2@32', '#a(is_any_comp_nan)', b), float('nan')": "proved",
    "('ine', '#a(is_not_const_zero)', 0), True": "proved",
    "('ine', 'a(is_not_const_zero)', 0), True": "refuted",
    # One lane is picked, so one lane is matched.
    "('pack_32_2x16_split', ('unpack_32_2x16', a), ('unpack_32_2x16.y', a)), a": "proved",
    "('pack_32_2x16_split', ('unpack_32_2x16.y', a), ('unpack_32_2x16', a)), a": "refuted",
    # A rule meets roots of every width, and no lane is repeated to fill one.
    "('fmul', a, b), ('fmul', 'a.x', b)": "refuted",
    "('iadd', a, b), ('iadd', 'a.xy', b)": "refuted",
    "('iadd', a, b), ('iadd', 'a.xyzw', b)": "refuted",
    "('iadd', a, b), ('iadd', 'a.xyzwefgh', b)": "refuted",
    "('iadd', a, b), ('iadd', 'a.xyzwefghijklmnop', b)": "proved",
    "('iadd', a, 0), ('mov.x', a)": "refuted",
    "('iadd', a, 0), ('mov.y', a)": "refuted",
    "('iadd', 'a.x', 0), a": "proved",
    "('u2u32', 'a@16'), ('pack_32_2x16', ('vec2', a, 0))": "refuted",
    "('~u2u32', 'a@16'), ('pack_32_2x16', ('vec2', a, 0))": "refuted",
    "('fdot2_replicated', a, b), ('fdot2', a, b)": "refuted",
    # An instruction of fixed width limits the root's.
    "('iadd', ('pack_32_2x16', a), b), ('iadd', ('pack_32_2x16', a), 'b.x')": "proved",
    "('iadd', ('vec2', a, b), c), ('iadd', ('vec2', a, b), 'c.xy')": "proved",
    "('iadd', ('vec2', a, b), c), ('iadd', ('vec2', a, b), 'c.x')": "refuted",
    "('iadd', ('vec2', a, b), 0), ('vec2', a, b)": "proved",
    "('vec2', a, b), ('vec2', 'a.y', b)": "refuted",
    # A condition sees only the lanes that are read where it stands.
    "('ior', ('pack_32_2x16', a), ('u2u32', '#a(is_odd)')), "
    "('ior', ('pack_32_2x16', a), 1)": "proved",
    "('ior', ('pack_32_2x16', a), ('u2u32', '#a(is_odd)')), "
    "('ior', ('pack_32_2x16', a), 0x10000)": "refuted",
    # Integers may have 1 bit, under a predicate too, and booleans more.
    "('ult', a, 2), ('uge', 1, a)": "refuted",
    "('ult', 'a@8', 2), ('uge', 1, a)": "proved",
    "('ult', '#a(is_ult_32)', 32), True": "refuted",
    "('ult', '#a@8(is_ult_32)', 32), True": "proved",
    "('iadd', a, a), ('ishl', a, 1)": "proved",
    "('ishl', 'a@1', b), a": "refuted",
    "('ult', 'a@1', 1), ('ult', a, 2)": "proved",
    "('iand', a, 2), ('iand', ('mov', a), 2)": "refuted",
    "('ilt', ('b2i', a), 0), False": "proved",
    "('b2i32', a), ('u2u32', a)": "refuted",
    "('b2i32', 'a@1'), ('u2u32', a)": "proved",
    # Mesa would build a float of 8 bits.
    "('iand', a, 0), 0.0": "unknown",
    "('iand@32', a, 0), 0.0": "proved",
    "('iand(is_only_used_as_float)', a, 0), 0.0": "proved",
    # The float mode.
    "('fmul@32', a, 1.0), a": "proved",
    f"('fmul@32', a, 1.0), a, '{FTZ}'": "refuted",
    f"('fmul@32', a, 1.0), a, '{FTZ} && {KEEP}'": "vacuous",
    f"('f2f16_rtz', 'a@32'), ('f2f16', a), '{RTZ}'": "proved",
    f"('f2f16_rtz', 'a@32'), ('f2f16', a), '!{RTZ}'": "refuted",
    "('iadd', a, 0), a, 'gen[0] * 2 > 3 ? x : y'": "proved",
    # The pattern picks an undefined value, and the replacement does not.
    "('iadd', 'a(is_undef)', b), b": "proved",
    "('iand', 'a(is_undef)', 0), a": "refuted",
    "('ior', 'a(is_undef)', b), 0": "refuted",
    "('ior', 'a(is_undef)', b), ('bcsel', ('ieq', b, 0), a, -1)": "proved",
    # No meaning.
    "('fwobble', a), a": "unknown",
    "('ieee_neg', ('ieee_neg', a)), a": "unknown",
    "('iadd', 'a(is_lucky)', 0), a": "unknown",
    "('iadd(is_lucky_result)', a, 0), a": "unknown",
    "('fadd', '#a(is_any_comp_nan)', b), float('nan')": "unknown",
    "('iadd', a, 0), b": "unknown",
}


def rules_text(tuples):
    return "rules = [\n" + "".join(f"({text}),\n" for text in tuples) + "]"


def test_spellings(table):
    rules = load(table(rules_text(SPELLINGS))).rules
    assert [statement_text(rule.decl) for rule in rules] == list(SPELLINGS.values())
    assert all(rule.forms for rule in rules)


def test_verdicts_of_a_table_and_of_its_import(table, check, cli, tmp_path):
    path = table(rules_text(VERDICTS))
    assert cli("import", path, "-o", tmp_path / "out").exit_code == 0
    for source in (path, tmp_path / "out"):
        assert dict(zip(VERDICTS, (e["verdict"] for e in check(source)), strict=True)) == VERDICTS


def test_invalid_nir_is_explained(table, cli):
    path = table(rules_text(["('u2u32', 'a@16'), ('pack_32_2x16', ('vec2', a, 0))"]))
    note = "at width 2, Mesa builds invalid NIR: it reads lane y of a `pack_32_2x16` that has 1"
    assert note in cli("check", path).stdout


def test_a_rule_that_is_invalid_at_every_width_is_not_compiled(table, cli):
    path = table(rules_text(["('vec2', 'a@32', b), ('pack_32_2x16', ('u2u16', a))"]))
    result = cli("gen", path, "--target", "python", "--no-check")
    assert result.exit_code == 2
    assert "cannot compile this rule: at width 2, Mesa builds invalid NIR" in result.stderr


def test_a_plain_rule_keeps_its_one_width_and_usual_sizes(check, tmp_path):
    rules = "fmul(a, b) => fmul(a.x, b)\nuge(1, a) => ult(a, 2)\nimul(matching, 1) => matching\n"
    (tmp_path / "a.rw").write_text(f"literals wrap\n{rules}matching mesa\n{rules}")
    verdicts = [entry["verdict"] for entry in check(tmp_path / "a.rw")]
    assert verdicts == ["proved"] * 3 + ["refuted", "refuted", "proved"]


def test_no_predicate_on_integers_leaves_out_a_size():
    for path in DEFS.glob("*.rw"):
        ops = load(path).scopes[str(path)].ops.values()
        operands = {op.name: op.sources[0] for op in ops if op.kind != "op" and op.sources}
        assert all(t.base == "float" or t.sizes == ALL_SIZES for t in operands.values()), path


def test_a_finding_names_the_table_and_the_reason(table, check):
    path = table(rules_text(["('fwobble', a), a", "('iadd', 'a(is_lucky)', 0), a"]))
    assert [(e["file"], e["line"], e["reason"]) for e in check(path)] == [
        (str(path), 5, "the opcode `fwobble` has no meaning"),
        (str(path), 6, "the predicate `is_lucky` has no meaning"),
    ]


@pytest.mark.parametrize(
    ("condition", "guard", "c_atoms"),
    [
        ("options->a || !options->b && options->c", "a or not b and c", []),
        ("!(options->a || (options->b))", "not (a or b)", []),
        ("(options->f & nir_lower_x) != 0", "nir_lower_x", ["(options->f & nir_lower_x) != 0"]),
        ("!options->a & b", "a_b", ["!options->a & b"]),
        ("!f(x || y) && n >= 7", "not f_x_y and n_ge_7", ["f(x || y)", "n >= 7"]),
        ("x && options->x", "x and x_2", ["x", "options->x"]),
        ("p || q ? r : s", "p_q_r_s", ["p || q ? r : s"]),
        (f"!{KEEP}", "not (nir_is_denorm_preserve_32 and not ftz32)", [KEEP]),
    ],
)
def test_conditions_split_where_c_would(condition, guard, c_atoms):
    conditions = Conditions("table.py")
    assert expr_text(conditions.guard(condition)).replace("option.", "") == guard
    assert [o.condition for o in conditions.options.values() if o.condition] == c_atoms


def test_import_keeps_the_order_of_passes(table, cli, tmp_path):
    path = table("for n in range(11, 0, -1): AlgebraicPass(f'p{n}', [(('iadd', a, 0), a)])")
    cli("import", path, "-o", tmp_path / "out")
    assert [r.pass_name for r in load(tmp_path / "out").rules] == [
        r.pass_name for r in load(path).rules
    ]


def test_import_replaces_an_edited_file_only_when_told(table, cli, tmp_path):
    command = ("import", table("rules = [(('iadd', a, 0), a)]"), "-o", tmp_path / "out")
    assert cli(*command).exit_code == cli(*command).exit_code == 0
    edited = tmp_path / "out" / "table-1-opt.rw"
    edited.write_text("// mine\n")
    refused = cli(*command)
    assert (refused.exit_code, edited.read_text()) == (2, "// mine\n")
    assert "--force" in refused.stderr
    assert cli(*command, "--force").exit_code == 0
    assert "iadd(a, 0) => a" in edited.read_text()


def test_the_manual(tmp_path, monkeypatch):
    monkeypatch.delenv("MESA_SRC", raising=False)
    assert run_examples(ROOT / "docs/mesa.md", tmp_path) == 6
