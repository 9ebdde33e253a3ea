"""`check --reproduce`. The tests that it writes are built and run against Mesa."""

import re
import shutil

import pytest

import mesa_build
from mesa_build.gtest import compile_table, run_tests
from rewrite.core.modes import Mode
from rewrite.dialects.nir.reproduce.setup import NoTest, set_up
from rewrite.sources import load

MAIN = "src/compiler/nir/nir_opt_algebraic.py"

# Each rule, wrong and then mended, needs something else of its test.
RULES = [
    ("('iadd', a, 1), a, 'options->lower_fsat && gen >= 9'", "('iadd', a, 1), ('isub', a, -1)"),
    ("('fadd', a, 0.0), a", "('fadd(nsz)', a, 0.0), a"),
    ("('~fmul', a, 3.0), ('fadd', a, a)", "('~fmul', a, 3.0), ('fadd', ('fadd', a, a), a)"),
    ("('fabs', 'a(is_not_negative)'), a", "('fabs(nsz)', 'a(is_not_negative)'), a"),
    ("('ixor', 'a(is_unsigned_multiple_of_4)', 1), a", "('mov', a), a"),
    (
        "('bcsel', a, 1.0, ('fsqrt', 'b@32')), 1.0",
        "('bcsel', a, 1.0, ('fsqrt', 'b@32')), ('fsqrt', ('bcsel', a, 1.0, b))",
    ),
    ("('ufind_msb_rev', a), ('isub', 31, ('ufind_msb', a))", "('mov', a), a"),
    ("('fneg(is_only_used_as_float)', a), a", "('fneg', a), ('fmul', a, -1.0)"),
    ("('ineg(only_lower_8_bits_used)', 'a@32'), a", "('ineg', a), ('isub', 0, a)"),
    ("('inot(is_only_used_by_if)', 'a@1'), a", "('inot', 'a@1'), ('ixor', a, True)"),
    ("('fdot2', a, b), ('fmul', 'a.x', 'b.x')", "('fdot2', a, b), ('fdot2', b, a)"),
    ("('ushr', 'a@32', 2), ('udiv_aligned_4', a)", "('ushr', 'a@32', 2), ('udiv', a, 4)"),
    (
        "('iand', 'a@32', 255), ('pack_32_4x8', ('vec4', ('u2u8', a), 0, 0, 0))",
        "('iand', 'a@32', 255), ('u2u32', ('u2u8', a))",
    ),
    ("('isub(no_unsigned_wrap)', a, b), a", "('isub', a, b), ('iadd', a, ('ineg', b))"),
    ("('ffloor', a), a, 'options->lower_doubles_options & nir_lower_dfloor'", "('mov', a), a"),
    (
        "('fceil', 'a@32'), a, "
        "'nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, 32)'",
        "('fceil', a), ('fneg', ('ffloor', ('fneg', a)))",
    ),
    # The rules of EARLIER stand in the way of these.
    ("('imul', a, 3), a", "('imul', a, 3), ('iadd', ('ishl', a, 1), a)"),
    ("('imin', ('iabs', a), b), b", "('mov', a), a"),
    (
        "('umax', a, '#b'), ('bcsel', ('ieq', b, 0), 1, ('bcsel', ('ult', a, b), b, a))",
        "('umax', a, '#b'), ('bcsel', ('ult', a, b), b, a)",
    ),
]
EARLIER = [
    "('umax', a, 0), a",
    "('imul', a, 3), ('iadd', a, ('iadd', a, a)), '!options->lower_bitops'",
    "('imin', ('iabs(is_used_once)', a), b), ('bcsel', ('ilt', ('iabs', a), b), ('iabs', a), b)",
]


def body(rules):
    rows = "".join(f"({rule}),\n" for rule in rules)
    return f"rules = [\n{rows}]\nprint(AlgebraicPass('opt', rules, [('unsigned', 'gen')]).render())"


def outcomes(build, source, *objects):
    return {name: result for name, (result, _) in run_tests(build, source, objects).items()}


@pytest.mark.mesa
def test_each_kind_of_finding_fails_until_it_is_mended(table, cli, mesa_src, tmp_path):
    build = mesa_build.checked(mesa_src)
    wrong, mended = (
        table(body([*EARLIER, *(pair[side] for pair in RULES)]), f"{side}/table.py")
        for side in (0, 1)
    )
    cli("check", wrong, "--reproduce", tmp_path)
    tests = tmp_path / "table_reproducers.cpp"
    names = [f"line_{5 + len(EARLIER) + index}" for index in range(len(RULES))]
    assert outcomes(build, tests, compile_table(build, wrong)) == dict.fromkeys(names, "failed")
    assert outcomes(build, tests, compile_table(build, mended)) == dict.fromkeys(names, "passed")


@pytest.mark.mesa
def test_mesas_own_pass_fails_until_its_table_is_mended(cli, release, tmp_path, monkeypatch):
    src = release("26.1.6")
    monkeypatch.setenv("MESA_SRC", str(src))
    build, copy = mesa_build.checked(src), tmp_path / "nir_opt_algebraic.py"
    repaired, deleted = [1421, 3910], [1511, 2716]
    lines = [f"-k:{line}" for line in (*repaired, *deleted, 2633)]
    result = cli("check", src / MAIN, *lines, "--reproduce", tmp_path)
    assert "no test for nir_opt_algebraic.py:2633" in result.output
    tests = tmp_path / "nir_opt_algebraic_reproducers.cpp"
    before = outcomes(build, tests)
    assert {name.split("_")[1] for name in before} == {*map(str, repaired + deleted)}
    assert {*before.values()} == {"failed"}

    shutil.copyfile(src / MAIN, copy)
    text = copy.read_text().split("\n")
    for span in {rule.span for rule in load(src / MAIN).rules if rule.span.line in deleted}:
        text[span.line - 1 : span.end_line] = [""] * (span.end_line - span.line + 1)
    copy.write_text("\n".join(text))
    assert cli("check", copy, *lines[: len(repaired)], "--fix").exit_code == 0
    assert outcomes(build, tests, compile_table(build, copy)) == dict.fromkeys(before, "passed")


def test_a_test_keeps_its_name_whichever_rules_are_checked(table, cli, tmp_path):
    path = table("rules = [(('iadd', a, n), a) for n in (0, 1, 2)]\nrules += [(('ineg', a), a)]")
    tests = tmp_path / "out/table_reproducers.cpp"
    for flags, names in (([], ["4_2", "4_3", "5"]), (["-k", ":5"], ["5"])):
        assert cli("check", path, "--reproduce", tests.parent, *flags).exit_code == 1
        assert re.findall(r"TEST_F\(table_reproducers, line_(\w+)\)", tests.read_text()) == names


def test_a_finding_without_a_test_is_named(table, cli, tmp_path):
    path = table("""
        rules = [(('iadd', a, b), ('iadd', b, a)),
                 (('iadd', a, 1), a),
                 (('ineg', a), a, 'is_old(dev)')]
        AlgebraicPass('opt', rules, [('struct device *', 'dev')])
    """)
    output = cli("check", path, "--reproduce", tmp_path).output
    assert "no test for table.py:5: no counterexample was found that gets past" in output
    assert "no test for table.py:6: it needs `is_old(dev)` to be true" in output
    assert "wrote 0 tests" in output


def test_options_that_the_context_fixes_are_set(table, cli, tmp_path):
    path = table("rules = [(('ineg', a), a, 'options->lower_ineg')]")
    path.with_name("rewrite.rw").write_text('option lower_ineg = "true"\n')
    cli("check", path, "--reproduce", tmp_path)
    assert "options.lower_ineg = 1;" in (tmp_path / "table_reproducers.cpp").read_text()


def test_bad_usage_is_refused(table, cli, tmp_path):
    rules = tmp_path / "r.rw"
    rules.write_text("ineg(a) => a\n")
    one, two = (table("rules = [(('ineg', a), a)]", f"{name}/table.py") for name in "ab")
    for arguments, message in [
        ([rules, "--reproduce", tmp_path], "needs a Mesa table"),
        ([one, "--reproduce", "-"], "needs a folder"),
        ([one, "--reproduce", rules], "is a file"),
        ([one, two, "--reproduce", tmp_path], "are the same file"),
    ]:
        result = cli("check", *arguments)
        assert result.exit_code == 2
        assert message in result.output


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"options->a": False}, []),
        ({"dev->sm >= 70": True, "dev->sm < 73": False}, ["dev.sm = 73;"]),
        (
            {"(options->m & (x | y)) != 0": True, "options->m & x": False},
            ["options.m = decltype(options.m)(y);"],
        ),
        ({"info->stage != VERTEX": False}, ["b->shader->info.stage = VERTEX;"]),
        (
            {"odd(options->n)": True},
            ["if (!(odd(options.n)))", '   GTEST_SKIP() << "Make odd(options->n) true.";'],
        ),
    ],
)
def test_conditions_become_assignments(conditions, expected):
    declared, *lines = set_up(conditions, Mode(), [("const struct device *", "dev")])
    assert (declared, lines) == ("struct device dev = {};", expected)


def test_conditions_that_contradict_each_other_give_no_test():
    with pytest.raises(NoTest, match="no value of `gen`"):
        list(set_up({"gen >= 9": True, "gen >= 7": False}, Mode(), [("int", "gen")]))
