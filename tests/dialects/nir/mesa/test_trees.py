"""A table takes its opcodes, predicates and flags from its own tree."""

import pytest

from rewrite.lang.printer import statement_text
from rewrite.sources import load

NIR = "mesa/src/compiler/nir"
NOT_WHOLE = "is not a release's, and cannot be read: this is not a whole Mesa tree"
# `iadd` here is not the one that any release has.
OPCODES = """
from types import SimpleNamespace
opcodes = {
    name: SimpleNamespace(
        input_types=['int', 'int'], input_sizes=[0, 0], output_type='int', output_size=0,
        algebraic_properties='', const_expr='src0 + src1 + 1')
    for name in ('iadd', 'iwobble')
}
"""


@pytest.fixture
def nir(tmp_path):
    (tmp_path / NIR).mkdir(parents=True)
    return tmp_path / NIR


@pytest.mark.parametrize("place", [f"{NIR}/table.py", "mesa/src/driver/table.py", "elsewhere.py"])
def test_a_strange_tree_gives_unknown(table, nir, check, cli, tmp_path, monkeypatch, place):
    (nir / "nir_opcodes.py").write_text(OPCODES)
    path = table("rules = [((op, a, 0), a) for op in ('iadd', 'iwobble', 'iad')]", place)
    if place == "elsewhere.py":
        monkeypatch.setenv("MESA_SRC", str(tmp_path / "mesa"))
    assert [entry["reason"] for entry in check(path)] == [
        f"the C of the opcode `iadd` {NOT_WHOLE}",
        f"the C of the opcode `iwobble` {NOT_WHOLE}",
        "this Mesa has no opcode `iad`; did you mean `iadd`?",
    ]
    assert f"`iwobble` {NOT_WHOLE}" in cli("import", path, "-o", tmp_path / "out").stderr
    assert [entry["verdict"] for entry in check(tmp_path / "out")] == ["unknown"] * 3
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.fixture
def copy(release, nir):
    """Copies what describes a release's tables, with one edit."""

    def run(version, old="", new=""):
        texts = {
            name: (release(version) / "src/compiler/nir" / name).read_text()
            for name in (
                "nir_opcodes.py",
                "nir_algebraic.py",
                "nir_search.c",
                "nir_search_helpers.h",
            )
        }
        assert any(old in text for text in texts.values())
        for name, text in texts.items():
            (nir / name).write_text(text.replace(old, new))

    return run


@pytest.mark.mesa
@pytest.mark.parametrize(
    ("old", "new", "unknown"),
    [
        ("", "", []),
        ("src0 ^ src1", "src0  ^  /* only a comment */ src1", []),
        ("src0 ^ src1", "src0 | src1", [0]),
        ('"ixor", tuint', '"ixor", tuint32', [0]),
        ("val >= limit", "val > limit", [1]),  # in a function that `is_ult_32` calls
        ("(gt_zero, FP_CLASS_ANY_NEG |", "(gt_zero, ", [2]),
        ("nir_op_fmulz", "nir_op_fadd", []),  # in a hint
    ],
)
def test_in_a_part_of_a_tree_an_edited_definition_loses_its_meaning(table, copy, old, new, unknown):
    copy("26.1.6", old, new)
    body = """
        rules = [
            (('ixor', a, 0), a),
            (('umin', '#a(is_ult_32)', 31), a),
            (('fabs', 'a(is_a_number_gt_zero)'), a),
            (('fadd', 'a(is_fmul)', -0.0), a),
        ]
    """
    rules = load(table(body, f"{NIR}/table.py")).rules
    assert [index for index, rule in enumerate(rules) if rule.problem] == unknown


@pytest.mark.mesa
@pytest.mark.parametrize(
    ("version", "verdicts"),
    [
        ("26.1.6", "proved refuted refuted proved refuted"),
        ("25.0.7", "refuted proved proved refuted proved"),
        ("22.3.6", "refuted proved proved refuted proved"),
    ],
)
def test_each_release_has_its_own_meanings(table, copy, check, cli, tmp_path, version, verdicts):
    copy(version)
    body = """
        packed = ('pack_uvec4_to_uint', ('vec4', a, b, b, b))
        rules = [
            (('fadd', a, -0.0), a),
            (('fge', '#a(is_zero_to_one)', 0.0), True),
            (('u2u32', ('bitfield_reverse', a)), ('bitfield_reverse', ('u2u32', a))),
            (('ushr', packed, 24), ('iand', b, 0xff)),
            (('iabs', 'a(is_not_negative)'), a),
        ]
    """
    path = table(body, f"{NIR}/table.py")
    cli("import", path, "-o", tmp_path / "out")
    for source in (path, tmp_path / "out"):
        assert [entry["verdict"] for entry in check(source)] == verdicts.split()


@pytest.mark.mesa
@pytest.mark.parametrize(
    ("version", "verdicts"),
    [
        ("26.1.6", "proved proved proved proved"),
        ("25.2.6", "proved proved proved proved"),
        ("25.0.7", "proved refuted proved refuted"),
        ("22.3.6", "proved refuted refuted refuted"),
    ],
)
def test_each_release_has_its_own_matcher(table, copy, check, version, verdicts):
    copy(version)
    body = """
        halves = ('unpack_32_2x16', a), ('unpack_32_2x16.y', a)
        rules = [
            (('iand', ('iand', '#a@32(is_lower_half_zero)', 1), a), 0),
            (('iand', ('iand', 'a@32', 1), '#a(is_lower_half_zero)'), 0),
            (('pack_32_2x16_split', *halves), a),
            (('pack_32_4x8_split', *[(f'unpack_32_4x8.{x}', a) for x in 'xyzw']), a),
        ]
    """
    assert [entry["verdict"] for entry in check(table(body, f"{NIR}/table.py"))] == verdicts.split()


@pytest.mark.mesa
def test_an_old_tilde_covers_the_whole_pattern(table, copy):
    copy("22.3.6")
    body = "rules = [(('fneg', ('~fabs', 'a(is_a_number)')), a)]"
    (rule,) = load(table(body, f"{NIR}/table.py")).rules
    assert statement_text(rule.decl) == "fneg[inexact](fabs[inexact](a)) => a if is_a_number(a)"


@pytest.mark.mesa
def test_an_old_tilde_does_not_license_what_may_be_exact(table, copy, check):
    copy("25.2.6")
    body = """
        rules = [(('~fadd', mul, c), ('ffma', a, b, c))
                 for mul in (('fmul', a, b), ignore_exact('fmul', a, b))]
    """
    assert [e["verdict"] for e in check(table(body, f"{NIR}/table.py"))] == ["proved", "unknown"]
