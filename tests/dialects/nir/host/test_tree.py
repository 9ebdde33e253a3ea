"""`gen --target nir-c` on tables that bring their own C, and on trees that are not 26.1.6."""

import re
import shutil

import pytest

from mesa_build import drivers
from mesa_build.assembler import STRICT, Shader
from rewrite.dialects.nir.host import Tree, names
from tests.dialects.nir.host.support import both, harness_for, side_by_side

OPERAND = """(const nir_search_state *state, const nir_alu_instr *instr, unsigned src,
   unsigned count, const uint8_t *swizzle)"""
PRINT = "print(AlgebraicPass('opt', rules, [('const struct chip *', 'chip')]).render())"


@pytest.fixture
def gen(cli, tmp_path):
    """The C, or else what was said. A refusal must write nothing."""

    def run(path, *flags, status=0):
        (output := tmp_path / "out.c").unlink(missing_ok=True)
        done = cli("gen", path, "--target", "nir-c", "-j1", "-o", output, *flags)
        assert done.exit_code == status, done.output
        assert output.exists() == (not status)
        return done.stderr if status else output.read_text()

    return run


@pytest.mark.parametrize(
    "writing",
    [
        "import sys; file = sys.stdout",
        "file = open('fixed.c', 'w')",
        "import argparse; p = argparse.ArgumentParser(); p.add_argument('output')\n"
        "file = open(p.parse_args().output, 'w')",
    ],
)
def test_the_tables_c_stays_around_its_passes(table, gen, writing):
    path = table(f"""{writing}
rules = [(('iadd', a, 0), a)]
late, early = AlgebraicPass('late', rules), AlgebraicPass('early', rules)
idle = AlgebraicPass('idle', [], [('int', 'level')])
file.write('#if EARLY' + early.render() + '#endif' + late.render() + '// the end')""")
    text = gen(path)
    marks = re.findall(r"^#if EARLY|^// the end|^(?:late|early|idle)\(.*", text, re.MULTILINE)
    assert marks == [
        "#if EARLY",
        "early(nir_shader *shader)",
        "late(nir_shader *shader)",
        "// the end",
        "idle(nir_shader *shader, int level)",
    ]
    assert "Matched by" not in text  # `late` cannot share what the `#if` may hide.
    assert "   return late(shader);" in text.partition("\nrewrite_late(")[2]
    only = gen(path, "--pass", "late")
    assert re.findall(r"^(late|early|idle)\(", only, re.MULTILINE) == ["late"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("('ineg', 'a(is_absent)'), a", "declares the helper `is_absent`"),
        ("('ineg(is_mine)', a), a", "parameters of a helper on an instruction"),
        ("('ineg', a), a, 'has_neg(chip)'", "unknown name `has_neg`"),
        ("('ineg', a), a, 'state'", "unknown name `state`"),
        ("('ineg', a), ('inegg', a)", "no opcode `inegg`"),
        ("('ineg', a), ('made_up', a)", "no opcode `made_up`"),
        ("('ineg', a), ('iabs', a, a)", "other operands"),
        ("('ineg', 'a@16'), ('isign', ('u2u32', a))", "sizes"),
    ],
)
def test_what_cannot_compile_is_refused(table, gen, tmp_path, rule, message):
    (tmp_path / "chip.h").write_text(f"struct chip;\nbool is_mine{OPERAND};\n// bool is_absent(x)")
    stated = ["made_up(a)", "iabs(a, b)", "isign(a: uint32): uint16"]
    (tmp_path / "rewrite.rw").write_text("".join(f"op {each}\n" for each in stated))
    path = table(f"rules = [({rule})]\nprint('#include \"chip.h\"')\n{PRINT}")
    assert message in gen(path, "--no-check", status=2)


def test_a_rule_file_can_include_a_header(gen, tmp_path):
    (tmp_path / "chip.h").write_text(f"bool is_mine{OPERAND};\nbool has_neg(nir_shader *s);")
    (path := tmp_path / "r.rw").write_text(
        'option neg = "has_neg(shader)"\nfact is_mine(a) = true\n'
        "isub(0, a) => ineg(a) if option.neg and is_mine(a)"
    )
    assert "is_mine" in gen(path, status=2)
    text = gen(path, "--include", "chip.h", "--depfile", tmp_path / "d")
    assert '#include "chip.h"' in text
    assert re.search(r"rw_call_helper\(m, \w+, is_mine\)", text)
    assert "chip.h" in (tmp_path / "d").read_text()


@pytest.mark.mesa
@pytest.mark.parametrize("version", ["22.3.6", "25.0.7", "25.2.6"])
def test_an_old_tree_gets_one_message(release, gen, version):
    said = gen(release(version) / "src/compiler/nir/nir_opt_algebraic.py", status=2)
    assert re.fullmatch(rf"error: the Mesa {version} in .* is too old .*\n.*it lacks.*\n+", said)


@pytest.mark.mesa
def test_a_release_has_the_names_that_are_assumed_without_a_tree(release):
    tree = Tree(release("26.1.6") / "src/compiler/nir")
    assert (tree.opcodes, tree.options) == (names.mesa("opcodes"), names.mesa("options"))
    for helper in names.mesa("instruction_helpers") | names.mesa("operand_helpers"):
        assert tree.is_released(helper)
        assert tree.helper_parameters(helper) == Tree().helper_parameters(helper)
    assert tree.helper_parameters("is_a_number_not_zero") == 5  # Two macros paste its name.
    assert tree.declares("nir_intrinsic_load_ubo")
    assert not tree.declares("nir_lower_imul65")


OWN_C = f"""
#include "nir_search.h"
#include "nir_search_helpers.h"
struct chip {{ unsigned level; }};
enum {{ NEW_CHIP = 3 }};
static bool is_second{OPERAND} {{ return src == 1 && instr->op == nir_op_isub; }}
static bool reads_yx{OPERAND} {{ return count == 2 && swizzle[0] == 1 && swizzle[1] == 0; }}
static bool is_plus{OPERAND} {{ return is_not_negative(state, instr, src, count, swizzle); }}
static bool is_seven{OPERAND} {{ return nir_src_comp_as_uint(instr->src[src].src, 0) == 7; }}
static bool is_wide(const nir_alu_instr *instr) {{ return instr->def.bit_size == 64; }}
"""


@pytest.mark.mesa
def test_a_scripts_own_helpers_are_asked_as_mesa_asks_them(
    table,
    gen,
    build,
    tmp_path,
    monkeypatch,
):
    path = table(f"""
rules = [
    (('iadd', a, ('isub', b, 'a(is_second)')), b),
    (('inot', ('inot', 'a(reads_yx)')), a),
    (('fabs', 'a(is_plus)'), a),
    (('umin', a, '#b(is_seven)'), b),
    (('ineg(is_wide)', a), ('isub', 0, a), 'chip && (unsigned long)chip->level >= NEW_CHIP'),
    (('iabs', a), a, 'chip && (chip->level || nir_is_rounding_mode_rtz'
        '(info->float_controls_execution_mode, 32))'),
]
print({OWN_C!r})
{PRINT}""")
    monkeypatch.setenv("MESA_SRC", str(build.src))
    monkeypatch.setenv("PYTHONPATH", str(build.src / "src/compiler/nir"), prepend=":")
    gen(path, "--no-check")
    files = drivers.mesas_c(build, path, tmp_path / "theirs.c"), tmp_path / "out.c"
    calls = {"new": "opt(s, &(struct chip){ 3 })", "none": "opt(s, NULL)"}
    harness = side_by_side(build, files, calls)

    shapes = [  # and whether each fires on the new chip
        (lambda s, x: s.alu("iadd", x, s.alu("isub", s.input(), x)), 1),
        (lambda s, x: s.alu("iadd", s.alu("isub", s.input(), x), x), 1),
        (lambda s, x: s.alu("inot", s.alu("inot", s.input(32, 2)).pick(1, 0)), 1),
        (lambda s, x: s.alu("inot", s.alu("inot", s.input(32, 2))), 0),
        (lambda s, x: s.alu("fabs", s.alu("fsat", x)), 1),
        (lambda s, x: s.alu("fabs", x), 0),
        (lambda s, x: s.alu("umin", s.const(32, 7), x), 1),
        (lambda s, x: s.alu("umin", x, s.const(32, 8)), 0),
        (lambda s, x: s.alu("ineg", s.input(64)), 1),
        (lambda s, x: s.alu("ineg", x), 0),
        (lambda s, x: s.alu("iabs", x), 1),
    ]
    setups = [shader(shape) for shape, _ in shapes]
    for call in calls:
        assert all(a == b for a, b in both(harness, setups, f"run mesa_{call}", f"run our_{call}"))
    assert fired(harness, setups, "our_new") == [fires for _, fires in shapes]


def shader(shape):
    made = Shader()
    return ["options none", *made.output(shape(made, made.input())).commands]


def fired(harness, setups, name):
    answers = harness.run([line for setup in setups for line in (*setup, f"run {name}")]).answers
    return list(map(int, answers))


@pytest.mark.mesa
def test_a_proved_pass_keeps_to_what_is_stated(table, gen, build, tmp_path, monkeypatch):
    (tmp_path / "rewrite.rw").write_text("""
pred is_seven(#a: uint) = u2u64(a) <= 7
fact is_second(a: uint) = ieq(iand(a, 1), 0)
op umax(a: uint32, b: uint32): uint32 = bcsel(ult(a, b), b, a)
op ffma(a: float, b: float, c: float): float = fadd(fmul(a, b), c)
""")
    own = re.sub(r"static bool", "UNUSED static bool", OWN_C)
    path = table(f"""
rules = [
    (('iand', 7, '#a(is_seven)'), a),
    (('iand', ('isub', 'a(is_second)', 2), 1), 0),
    (('iand', ('isub', 2, 'a(is_second)'), 1), 0),
    (('umax@32', a, 0), a),
    (('fadd@32', ('fmul', '#a', '#b'), '#c'), ('ffma', a, b, c)),
]
print({own!r})
print(AlgebraicPass('opt', rules).render())""")
    monkeypatch.setenv("MESA_SRC", str(build.src))
    harness = harness_for(build, gen(path))

    def fused(s, x):
        one = s.const(32, 0x3F800001)
        return s.alu("fadd", s.alu("fmul", one, one, fp=STRICT), one, fp=STRICT)

    shapes = [
        (lambda s, x: s.alu("iand", s.const(32, 7), s.const(32, 7)), 1),
        (lambda s, x: s.alu("iand", s.const(32, 7, 7), s.const(32, 7, 15)), 0),  # only the helper
        (lambda s, x: s.alu("iand", s.const(32, 3), s.const(32, 7)), 0),  # only the text
        (lambda s, x: s.alu("iand", s.alu("isub", s.const(32, 2), x), s.const(32, 1)), 1),
        (lambda s, x: s.alu("iand", s.alu("isub", x, s.const(32, 2)), s.const(32, 1)), 0),
        (lambda s, x: s.alu("umax", x, s.const(32, 0)), 1),
        (lambda s, x: s.alu("umax", s.const(32, 0), x), 1),
        (lambda s, x: s.alu("umax", s.input(64), s.const(64, 0)), 0),
    ]
    assert fired(harness, [shader(shape) for shape, _ in shapes], "opt") == [n for _, n in shapes]
    # Mesa's folder would fuse it.
    assert " = ffma" in harness.run([*shader(fused), "run opt", "print"]).answers[1]


@pytest.fixture
def edited(mesa_src, tmp_path):
    """A copy of NIR's part of the tree, with new things in it, and with `iadd` changed."""
    root = tmp_path / "mesa"
    for part in ("include", "src/util", "src/compiler"):
        skipped = shutil.ignore_patterns("tests", "glsl", "spirv", "clc", "GL*", "vulkan", "CL")
        shutil.copytree(mesa_src / part, root / part, ignore=skipped)
    nir = root / "src/compiler/nir"

    def edit(name, old, new):
        text = (nir / name).read_text()
        assert old in text
        (nir / name).write_text(text.replace(old, new, 1) if old else text + new)

    edit("nir_opcodes.py", "(uint64_t)src0 + (uint64_t)src1", "(uint64_t)src0 | (uint64_t)src1")
    edit("nir_opcodes.py", "", '\nbinop("inand", tuint, _2src_commutative, "~(src0 & src1)")')
    edit("nir_opcodes.py", "", '\nbinop("magic", tuint, _2src_commutative, "rand()")\n')
    edit("nir_shader_compiler_options.h", "   bool lower_fdiv;", "   bool has_inand;")
    edit("nir_search_helpers.h", "op == nir_op_fmulz", "op == nir_op_ffma")
    return nir


@pytest.mark.mesa
def test_new_and_changed_names_come_from_the_tree(edited, table, gen):
    def of_table(rule, *flags, **status):
        return gen(table(f"rules = [({rule})]", edited / "table.py"), *flags, **status)

    def of_file(text, **status):
        (edited / "r.rw").write_text(text)
        return gen(edited / "r.rw", **status)

    text = of_table("('inot', ('iand', a, b)), ('inand', a, b), 'options->has_inand'")
    assert "RW_ALU(inand," in text
    assert "options->has_inand," in text
    assert "RW_ALU(iadd," in of_table("('ior', a, b), ('iadd', a, b)")
    assert "rw_call_helper(m, x0, is_fmul)" in of_table("('ineg', 'a(is_fmul)'), ('isub', 0, a)")
    assert "has no `lower_fdiv`" in of_table("('ior', a, 0), a, 'options->lower_fdiv'", status=2)

    magic = "('magic', a, ('ineg', b)), a"
    assert "1 of 1 rules is not proved" in of_table(magic, status=1)
    text = of_table(magic, "--no-check")
    assert "[nir_op_magic] =" in text
    assert "RW_SWAP(0)" in text.partition("/* The rules of")[2]

    assert "is not Mesa's `iadd`" in of_file("isub(a, ineg(b)) => iadd(a, b)", status=2)
    assert "options->has_inand," in of_file("option has_inand\nior(a, 0) => a if option.has_inand")
    path = table(
        "print('#include \"absent.h\"')\nrules = [(('ior', a, 0), a)]", edited / "table.py"
    )
    assert "no header 'absent.h'" in gen(path, status=2)
