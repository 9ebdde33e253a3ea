"""Edits to a whole Mesa tree, as a developer makes them."""

import shutil
import subprocess

import pytest

from rewrite.dialects.nir.mesa import digests
from rewrite.dialects.nir.mesa.derive.source import Source
from rewrite.sources import load

pytestmark = pytest.mark.mesa

NIR = "mesa/src/compiler/nir"
TABLE = f"{NIR}/table.py"
OPCODES, FOLDER, HELPERS = "nir_opcodes.py", "nir_constant_expressions.py", digests.HELPERS
SUM = "(uint64_t)src0 + (uint64_t)src1"
PARAMS = """(const nir_search_state *state, const nir_alu_instr *instr, unsigned src,
   unsigned num_components, const uint8_t *swizzle)"""
EACH_LANE = """
   if (!nir_src_is_const(instr->src[src].src))
      return false;
   for (unsigned i = 0; i < num_components; i++) {
      uint64_t value = nir_src_comp_as_uint(instr->src[src].src, %s);
      if (!(%s))
         return false;
   }
   return true;
"""


@pytest.fixture
def edit(release, tmp_path):
    """Copies what 26.1.6's meanings are read from. Without `old`, an edit adds to a file."""
    source, nir = release("26.1.6") / "src/compiler/nir", tmp_path / NIR
    listed = (name for files in digests.dependencies().files.values() for name in files["26.1.6"])
    nir.mkdir(parents=True)
    for name in {*listed, "nir_algebraic.py", "nir_search.c"}:
        if (source / name).exists():
            (nir / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, nir / name)

    def apply(name, old, new):
        text = (nir / name).read_text()
        assert old in text
        (nir / name).write_text(text.replace(old, new) if old else f"{text}\n{new}\n")

    return apply


@pytest.fixture
def outcome(table, check, cli, tmp_path):
    """The verdicts, which an imported copy must share, and the names that the notes speak of."""

    def run(rules, place=TABLE):
        path = table(f"rules = [{rules}]", place)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        assert cli("import", path, "-o", tmp_path / "out").exit_code == 0
        verdicts, imported = ([e["verdict"] for e in check(p)] for p in (path, tmp_path / "out"))
        assert verdicts == imported
        return " ".join(verdicts), [note.split("`")[1] for note in load(path).notes]

    return run


def helper(name, body):
    return f"static inline bool\n{name}{PARAMS}\n{{{body}\n}}"


def test_clang_is_needed_only_once_after_an_edit(edit, table, monkeypatch):
    path = table("rules = [(('umin', ('iadd', a, 0), '#b(is_ult_32)'), a)]", TABLE)
    with monkeypatch.context() as patch:
        patch.delattr(Source, "__init__")
        assert not load(path).rules[0].problem
    edit("nir.h", "", "/* A comment. */")
    assert not load(path).rules[0].problem
    monkeypatch.delattr(Source, "__init__")
    assert not load(path).rules[0].problem


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (OPCODES, SUM, "(uint64_t)src1 + (uint64_t)src0"),
        (OPCODES, SUM, "src1 + src0"),  # It wraps as before, wherever a compiler lets it.
        (OPCODES, SUM, "(uint64_t)(src0 ^ src1) + 2 * (uint64_t)(src0 & src1)"),
        # Under `rtz` this C is not our `fadd`, but it is what it was.
        (OPCODES, "dst = src0 + src1;", "dst = src1 - -src0;"),
        ("../../util/half_float.c", "infnan.ui = 0x8f << 23;", ""),
        (HELPERS, "val >= limit", "!(val < limit)"),
        (HELPERS, "(fp_class & exclude) == 0", "!(exclude & fp_class)"),
    ],
)
def test_an_edit_that_keeps_a_meaning_changes_nothing(edit, table, name, old, new):
    body = """
        rules = [
            (('iadd', a, 0), a),
            (('fadd', 'a(is_finite)', 'b(is_gt_zero)'), a),
            (('umin', '#a(is_ult_32)', 31), a),
        ]
    """
    before = load(path := table(body, TABLE))
    edit(name, old, new)
    after = load(path)
    assert after.notes == []
    assert [rule.decl for rule in after.rules] == [rule.decl for rule in before.rules]


PACKED = "(('pack_snorm_4x8', ('vec4', 1.0, 0.0, 0.0, 0.0)), 127)"
SMALL = "(('umin', '#a(is_ult_32)', 31), a)"


@pytest.mark.parametrize(
    ("name", "old", "new", "rule", "changed"),
    [
        (OPCODES, SUM, f"{SUM} + 1", "(('iadd', a, 0), a)", "iadd"),
        (
            OPCODES,
            '"src0 ^ src1"',
            '"dst = src0 ^ src1; poison = dst == 7;"',
            "(('inot', a), ('ixor', a, -1))",
            "ixor",
        ),
        (
            OPCODES,
            'src0 >> (src1 & (sizeof(src0) * 8 - 1))"',
            'src0 >> src1"',
            "(('iand', 'a@32', -1), ('ushr', a, 32))",
            "ushr",
        ),
        (
            OPCODES,
            'conv_expr = "src0 != 0" if',
            'conv_expr = "src0 == 0" if',
            "(('b2b1', ('b2b32', ('b2b8', 'a@1'))), a)",
            "b2b1 b2b32 b2b8",
        ),
        (FOLDER, "+1.0f) * 127.0f", "+1.0f) * 126.0f", PACKED, "pack_snorm_4x8"),
        (
            "../../util/macros.h",
            "(X)>(MAX) ? (MAX) : (X))",
            "(X)>=(MAX) ? 0 : (X))",
            PACKED,
            "pack_snorm_4x8",
        ),
        (
            "../../util/half_float.c",
            "0xef << 23",
            "0xee << 23",
            "(('f2f32', ('fabs@16', 1.0)), 1.0)",
            "f2f32 fabs",
        ),
        (
            "nir.h",
            "case 8:  return value.u8;",
            "case 8:  return value.u8 & 63;",
            SMALL,
            "is_ult_32",
        ),
        (HELPERS, "val >= limit", "val > limit", SMALL, "is_ult_32"),
        (
            HELPERS,
            "(gt_zero, FP_CLASS_ANY_NEG |",
            "(gt_zero, ",
            "(('fabs', 'a(is_gt_zero)'), a)",
            "is_gt_zero",
        ),
        (
            "nir_range_analysis.c",
            "if (v < 0.0)",
            "if (v < -0.5)",
            "(('flt', 'a(is_not_negative)', 0.0), False)",
            "is_not_negative",
        ),
    ],
)
def test_an_edit_that_changes_a_meaning_is_followed(edit, outcome, name, old, new, rule, changed):
    assert outcome(rule) == ("proved", [])
    edit(name, old, new)
    verdict, names = outcome(rule)
    assert (verdict, sorted(names)) == ("refuted", changed.split())


def test_a_conversion_of_any_size_follows_its_members(edit, outcome):
    edit(OPCODES, "", "opcodes['u2u16'].const_expr = 'src0 | 1'")
    rules = "(('u2u@16', 'a@16'), a), (('u2u@32', 'a@32'), a), (('u2u@16', 'a@16'), ('ior', a, 1))"
    assert outcome(rules) == ("refuted proved proved", ["u2u"])


def test_new_opcodes(edit, outcome):
    edit(OPCODES, "", 'triop("fmad", tfloat, _2src_commutative, "src0 * src1 + src2")')
    edit(OPCODES, "", 'binop("iavg", tint32, "", "(src0 + src1) / 2")')
    edit(OPCODES, "", 'unop_horiz("swap", 2, tuint, 2, tuint, "dst.x = src0.y; dst.y = src0.x;")')
    rules = """
        (('fmad@32', a, b, c), ('fadd', ('fmul', a, b), c)),
        (('fmad@16', a, b, c), ('fadd', ('fmul', a, b), c)),
        (('fmad@32', a, b, c), ('ffma', a, b, c)),
        (('fmad@32(contract)', a, b, c), ('ffma', a, b, c)),
        (('~fmad', a, b, ('fmul', a, c)), ('fmul', a, ('fadd', b, c))),
        (('iavg', a, a), a),
        (('iand', 'a@32', a), ('iavg', a, a)),
        (('swap', ('swap', a)), a),
    """
    verdicts = "proved refuted refuted proved proved proved refuted proved"
    assert outcome(rules) == (verdicts, ["fmad", "iavg", "swap"])


def test_new_helpers(edit, outcome, tmp_path):
    edit(HELPERS, "#endif /* _NIR_SEARCH_ */", "")
    edit(HELPERS, "", helper("is_even", EACH_LANE % ("swizzle[i]", "value % 2 == 0")))
    edit(
        HELPERS,
        "",
        "RELATION(minus_one, FP_CLASS_UNKNOWN & ~FP_CLASS_NEG_ONE)\nMULTIPLE(128)\n#endif",
    )
    (driver := tmp_path / "mesa/src/driver").mkdir()
    (driver / "own.h").write_text(helper("is_tiny", EACH_LANE % ("swizzle[i]", "value < 4")))
    rules = """
        (('iand', 'a(is_even)', 1), 0),
        (('iand', 'a(is_even)', 2), 0),
        (('fmul', 'a(is_minus_one)', b), ('fneg', b)),
        (('fmin', 'a(is_minus_one)', 0.0), -1.0),
        (('bcsel', ('flt(nnan)', 'a(is_minus_one)', b), a, -1.0), -1.0),
        (('iand', 'a(is_unsigned_multiple_of_128)', 127), 0),
        (('ushr', 'a@32(is_tiny)', 2), 0),
        (('ushr', 'a@32(is_tiny)', 1), 0),
    """
    verdicts, names = outcome(rules, "mesa/src/driver/table.py")
    assert verdicts == "proved refuted proved proved proved proved proved refuted"
    assert names == ["is_even", "is_minus_one", "is_unsigned_multiple_of_128", "is_tiny"]


def test_c_that_cannot_be_read_is_unknown(edit, table, check):
    opcodes = {
        "tanf(src0)": "undeclared function 'tanf'",
        "src0 + _i": "past its own lane",
        "execution_mode & 1": "part of the execution mode",
    }
    first_only = "return nir_src_is_const(instr->src[src].src) && !nir_src_comp_as_uint(%s);"
    helpers = {
        EACH_LANE % ("i", "value == 0"): "each lane's value alone",
        first_only % "instr->src[src].src, swizzle[0]": "about some lane",
        first_only % "instr->src[0].src, swizzle[0]": "reads around the instruction",
        EACH_LANE % ("swizzle[i]", "!value || instr->op == nir_op_iand"): "each lane's value alone",
        EACH_LANE % ("swizzle[i]", "!value || num_components == 3"): "each lane's value alone",
        "return nir_src_is_undef(instr->src[src].src);": "what kind of instruction",
    }
    for letter, code in zip("xyz", opcodes, strict=True):
        edit(OPCODES, "", f'unop("odd_{letter}", tfloat32, "{code}")')
    names = [f"is_odd_{letter}" for letter in "abcdef"]
    added = "\n".join(map(helper, names, helpers))
    edit(HELPERS, "#endif /* _NIR_SEARCH_ */", f"{added}\n#endif")
    body = f"""
        rules = [((f'odd_{{x}}', a), a) for x in 'xyz']
        rules += [(('iand', f'a({{name}})', b), 0) for name in {names}]
    """
    entries = check(table(body, TABLE))
    for entry, reason in zip(entries, [*opcodes.values(), *helpers.values()], strict=True):
        assert entry["verdict"] == "unknown"
        assert reason in entry["reason"]


def test_since_follows_an_edit_to_a_function_that_an_opcode_calls(edit, table, check, tmp_path):
    path = table(f"rules = [{PACKED}, {SMALL}]", TABLE)
    git = ["git", "-C", tmp_path / "mesa", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    edit("nir.h", "", "/* No release has this. */")
    for command in ("init -q", "add .", "commit -qm first"):
        subprocess.run([*git, *command.split()], check=True)
    assert check(path, "--since", "HEAD") == []
    edit(FOLDER, "+1.0f) * 127.0f", "+1.0f) * 126.0f")
    assert [entry["verdict"] for entry in check(path, "--since", "HEAD")] == ["refuted"]


LOW_BYTE = "static inline bool\nonly_lower_8_bits_used("
ALWAYS = f"{LOW_BYTE}const nir_alu_instr *instr)\n{{\n   return true;\n}}\n"


@pytest.mark.parametrize(
    ("edits", "verdicts"),
    [
        ([(LOW_BYTE, "ALWAYS_INLINE static bool only_lower_8_bits_used(")], "proved proved"),
        (
            [(LOW_BYTE, "ALWAYS_INLINE bool only_lower_8_bits_used("), ("~0xffull", "~0x1ffull")],
            "unknown proved",
        ),
        ([(LOW_BYTE, '#include "moved.h"\nstatic inline bool\nunused(')], "unknown proved"),
        (
            [
                (LOW_BYTE, f"#if 1\n{ALWAYS}#else\n{LOW_BYTE}"),
                ("~0xffull) == 0;\n}", "~0xffull) == 0;\n}\n#endif"),
            ],
            "unknown proved",
        ),
        ([("src, unsigned component,", "component, unsigned src,")], "proved unknown"),
    ],
)
def test_an_edit_to_a_helper_about_instructions_is_noticed(edit, outcome, edits, verdicts):
    for old, new in edits:
        edit(HELPERS, old, new)
    rules = """
        (('iand(only_lower_8_bits_used)', 'a@32', 255), a),
        (('fdot2', 'a(x_is_zero)', b), ('fdot2', a, b)),
    """
    assert outcome(rules) == (verdicts, [])


def test_a_drivers_helper_is_read_only_where_it_is_plain_which(edit, table, check, tmp_path):
    def below(name, limit):
        return helper(name, EACH_LANE % ("swizzle[i]", f"value < {limit}")) + "\n"

    names = ["is_ult_4", "is_twice", "is_printed"]  # The first ends as `MULTIPLE(4)`'s name does.
    (driver := tmp_path / "mesa/src/driver").mkdir()
    (driver / "a.h").write_text("".join(below(name, 4) for name in names))
    (driver / "b.h").write_text(f"{below('is_twice', 8)}/* {below('is_ult_4', 8)} */")
    body = f"""
        print({below("is_printed", 8)!r})
        rules = [(('ushr', f'a@32({{name}})', 2), 0) for name in {names}]
    """
    first, twice, printed = check(table(body, "mesa/src/driver/table.py"))
    assert [each["verdict"] for each in (first, twice, printed)] == ["proved", *["unknown"] * 2]
    assert "both a.h and b.h" in twice["reason"]
    assert "the table prints it" in printed["reason"]


@pytest.mark.parametrize(
    "constant",
    [
        "static const struct { unsigned lo, hi; } limits = {1, 2};",
        'struct L { const char *name; unsigned lo, hi; }; const struct L limits = {"", 1, 2};',
    ],
)
def test_the_cache_follows_a_structs_fields(edit, outcome, constant):
    include = '#include "nir_constant_expressions.h"'
    edit(FOLDER, include, f"{include}\n{constant}")
    edit(OPCODES, "", 'unop("step", tuint32, "src0 + limits.lo")')
    assert outcome("(('step', a), ('iadd', a, 1))")[0] == "proved"
    edit(FOLDER, "lo, hi; }", "hi, lo; }")
    assert outcome("(('step', a), ('iadd', a, 1))")[0] == "refuted"


def test_the_cache_follows_a_module_that_the_generator_imports(edit, outcome, tmp_path):
    line = "from mako.template import Template"
    edit(FOLDER, line, f"{line}\nimport steps\nprint('#define STEP', steps.STEP)")
    edit(OPCODES, "", 'unop("step", tuint32, "src0 + STEP")')
    for step, verdict in [(1, "proved"), (2, "refuted")]:
        (tmp_path / NIR / "steps.py").write_text(f"STEP = {step}")
        assert outcome("(('step', a), ('iadd', a, 1))")[0] == verdict


@pytest.mark.parametrize(
    ("name", "old", "new", "noted"),
    [
        ("nir_search.c", "", "/* A comment. */", []),
        ("nir_search.c", "return false;", "return true;", ["nir_search.c"]),
        ("nir_algebraic.py", "", "MAX_WIDTH = 4", ["nir_algebraic.py"]),
        (FOLDER, "*out_poison = poison;", "*out_poison = 0;", ["nir_eval_const_opcode"]),
    ],
)
def test_an_edit_to_code_that_is_not_read_gets_a_note(edit, outcome, name, old, new, noted):
    edit(name, old, new)
    assert outcome("(('iadd', a, 0), a)") == ("proved", noted)


def test_a_result_that_is_no_longer_poison_is_promised(edit, outcome):
    rule = "(('udiv_aligned_4', 'a@32'), ('ushr', ('iadd', a, 3), 2))"
    assert outcome(rule) == ("proved", [])
    edit(OPCODES, "poison = true;", "poison = 1;")
    assert outcome(rule) == ("proved", [])
    edit(OPCODES, "poison = 1;", ";")
    edit(OPCODES, "", 'unop("other", tuint32, "dst = 0; poison = src0 == 0;")')
    assert outcome(rule) == ("refuted", ["udiv_aligned_4"])


def test_the_cap_in_our_ldexpf_proves_nothing_over_the_reals(edit, outcome):
    edit(OPCODES, "", 'unop("fup", tfloat32, "ldexpf(src0, 500)")')
    edit(OPCODES, "", 'unop("fdown", tfloat32, "ldexpf(src0, -378)")')
    verdicts, _ = outcome("(('~fdown', ('fup', a)), ('fmul', a, 8.0))")
    assert verdicts == "unknown"
