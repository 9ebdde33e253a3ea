"""Dumps of releases before 26.1: their syntax, and which licences they give."""

import re
import subprocess
from pathlib import Path

import pytest

from rewrite.apply import read_dump
from rewrite.dialects.nir.engine.release import _LAYOUTS
from rewrite.errors import InputError
from rewrite.optimise.shader import Target
from tests.dialects.amd.engine.shaders import shader as aco
from tests.dialects.nir.engine.shaders import RULES, code, function, optimiser, run, shader
from tests.dialects.nir.engine.test_text import respelled

OLD = Path(__file__).with_name("old.nir").read_text()
# Each rule needs one licence. They are probes, and are never verified.
PROBES = "\n".join(
    f"{licence}_: {opcode}(a) => a  if {licence}"
    for licence, opcode in {
        "nsz": "ffloor",
        "ninf": "fceil",
        "nnan": "ftrunc",
        "contract": "fsqrt",
        "inexact": "frcp",
    }.items()
)
ALL = "contract inexact ninf nnan nsz"


def probes(header="", mark=""):
    opcodes = ("ffloor", "fceil", "ftrunc", "fsqrt", "frcp")
    lines = [f"32 %{n} = {name}{mark} %{n - 1}" for n, name in enumerate(opcodes, 5)]
    return shader(";".join(["32 %4 = @source", *lines]), header=header)


def licences(text, **settings):
    fired = optimiser(PROBES, **settings).apply(text).fired
    return " ".join(sorted(name.rstrip("_") for name in fired))


def controls(bits):
    return f"float_controls_execution_mode: {bits:#010x}\n"


@pytest.mark.parametrize(
    ("mesa", "bits", "mode", "given"),
    [
        ("26.1", 0x10, "ftz32", ALL),
        ("26.1", 0x402, "rtz32", ALL),
        ("26.0", 0x10, "ftz32", "contract"),
        ("25.0.7", 0x10, "ieee", "contract nnan nsz"),
        ("25.2", 0x2, "ieee", "contract ninf nnan"),
        ("25.3", 0x80, "ieee", "contract ninf nsz"),
        ("24.2", 0x92, "ieee", "contract"),
        ("25.0", 0x49, "ieee", ALL),
        ("25.0", 0x42000, "ftz32+rtz16", ALL),
        ("23.2", 0x80, "ieee", "contract"),
        ("23.2", 0x2010, "ftz32+rtz32", ALL),
    ],
)
def test_the_header_is_read_as_its_release_meant_it(mesa, bits, mode, given):
    text = probes(controls(bits))
    target = Target(mesa=tuple(map(int, mesa.split(".")[:2])))
    assert str(read_dump(text, "t", target).shaders[0].mode) == mode
    assert licences(text, mesa=mesa) == given


@pytest.mark.parametrize(
    ("header", "given", "warning"),
    [
        ("", ALL, ""),
        ("source_blake3: {}\nsubgroup_size: 0\n", ALL, "FPFastMathMode"),
        (controls(0x10) + "source_blake3: {}\nsubgroup_size: 0\n", "contract nnan nsz", "24.2 to"),
        (controls(0x92) + "decl_function main () (entrypoint)\n", "contract", "24.2 to"),
        ("max_subgroup_size: 64\n", ALL, "--mesa 26.1"),
    ],
)
def test_the_release_shows_in_the_header(header, given, warning):
    assert licences(probes(header)) == given
    warnings = optimiser().apply(probes(header)).warnings
    assert [warning in str(each) for each in warnings] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("header", "mesa", "message"),
    [
        (controls(0x10), None, "--mesa 25.0"),
        (controls(0x10) + "max_subgroup_size: 64\n", None, "--mesa 25.0"),
        (controls(0x92), "26.1", "not a float mode"),
        (controls(0x10), "24.0", "give both --mode and --preserve"),
        ("subgroup_size: 0\n", "26.1", "does not print `subgroup_size`"),
        ("float_controls_execution_mode:\n0x00000092\n", None, "alone on its line"),
    ],
)
def test_a_header_is_never_guessed(header, mesa, message):
    with pytest.raises(InputError, match=message):
        licences(probes(header), mesa=mesa)


def test_flags_can_stand_for_a_header_that_is_not_understood():
    text = probes(controls(0x10))
    assert licences(text, mesa="24.0", mode="ftz32", preserve="nan") == "contract ninf nsz"


def test_a_compare_preserves_what_its_operands_do():
    text = shader("1 %4 = flt %0, %1; 1 %5 = inot %4", header=controls(0x80))
    rule = "inot(flt(a, b)) => fge(a, b)  if nnan"
    assert not optimiser(rule, mesa="25.0").apply(text).fired
    assert optimiser(rule, mesa="26.1").apply(text).fired


def test_an_exact_mark_gives_no_licence():
    assert licences(probes(mark="!")) == ""


def test_26_0_hides_what_instructions_preserve():
    text = probes("max_subgroup_size: 64\n").replace("fsqrt", "fsqrt!")
    assert licences(text) == ""
    assert licences(text, mesa="25.3") == "inexact ninf nnan nsz"


@pytest.mark.parametrize(
    ("body", "rule", "written"),
    [
        ("32 %4 = fneg! %0; 32 %5 = fabs %4", "fabs(fneg(a)) => fabs(a)", "32 %5 = fabs! %0"),
        ("32 %4 = fneg %0; 32 %5 = fabs %4", "fabs(fneg(a)) => fabs(a)", "32 %5 = fabs %0"),
        ("1 %4 = feq! %0, %1; 1 %5 = inot %4", "inot(feq(a, b)) => fneu(a, b)", "fneu! %0, %1"),
        ("32 %4 = fsub %0, %1", "fsub(a, b) => fadd[exact](a, fneg(b))", "fadd! %0, %5"),
    ],
)
def test_flags_are_written_as_the_release_writes_them(body, rule, written):
    result = run(rule, shader(body, header=controls(0x92)), mesa="25.0")
    assert code(result)[-2].endswith(written)
    assert "preserve" not in result.text


def test_the_old_syntax_is_written_as_it_was_read():
    assert optimiser().apply(OLD).text == OLD
    assert respelled(OLD) == OLD


def test_the_old_syntax_is_rewritten_in_that_syntax():
    result = run(RULES, OLD)
    assert result.fired == {"add_zero": 1, "fuse": 1}
    assert "\tvec2 32 div ssa_9 = ffma ssa_7.yx, ssa_1.yy, ssa_2\n" in result.text
    assert "&(*ssa_5)[ssa_3] (ubo vec2) /* &weights[ssa_3] */\n" in result.text
    assert "%" not in result.text
    made = optimiser("fmul(a, b) => fdiv(a, fdiv(1.0, b))").apply(OLD).text
    assert re.search(r"\tvec1 32 con ssa_\d+ = load_const \(0x3f800000 = 1.000000\)\n", made)
    assert re.search(r"\tvec1 32 div ssa_10 = fdiv! ssa_9.x, ssa_\d+\n", made)


def test_22_3_gives_only_the_licences_that_the_user_states():
    text = OLD.replace("fadd.sat", "fadd").replace("fadd! ssa_10", "fadd ssa_10")
    rule = "fadd(a, 0.0) => a  if nsz and not ftz"
    assert not run(rule, text).fired
    assert "--preserve none" in str(run(rule, text).warnings[0])
    assert "fadd -ssa_11, abs(ssa_9.y)" in run(rule, text, preserve="none").text
    assert not run(rule, OLD, preserve="none").fired  # `.sat` is not modelled


@pytest.mark.parametrize(
    ("load", "merged"),
    [
        ("intrinsic load_ubo (ssa_0, ssa_0) (access=0)", True),
        ("intrinsic load_ubo (ssa_0, ssa_0) (access=21)", False),
        ("intrinsic load_ubo (ssa_0, r1) (access=0)", False),
    ],
)
def test_old_loads_merge_unless_volatile_or_of_a_register(load, merged):
    body = f"""block block_0:
        /* x */ vec1 64 ssa_0 = load_const (0x               1 /* 0.000000 */)
        vec1 32 ssa_1 = {load}
        vec1 32 ssa_2 = {load}
        intrinsic sink (ssa_1, ssa_2) ()"""
    assert ("ssa_2" not in run("", function(body)).text) == merged


def test_old_aco_gives_only_the_licences_that_the_user_states():
    rule = "layer vop3\nv_mul_f32(a, 0.0) as m => 0.0  if nsz and nnan and ninf"
    fuse = "\nv_add_f32(v_mul_f32(a, b), c) => v_fma_f32(a, b, c)  if contract"
    new = aco("v1: %20 = v_mul_f32 0, %1; v1: %21 = v_add_f32 %20, %2")
    old = re.sub("SW .*", "fragment_fs", new)

    def applied(text, **settings):
        return optimiser(rule + fuse, gfx=10.3, **settings).apply(text).text

    assert "v_fma" not in applied(new)
    assert "v_fma" not in applied(old, preserve="none")
    assert "v1: %21 = v_fma_f32" in applied(old)
    assert "v1: %21 = v_fma_f32" in applied(new, mesa="24.2")


@pytest.mark.mesa
def test_the_bits_are_those_of_mesas_enum(mesa_src):
    release = tuple(map(int, (mesa_src / "VERSION").read_text().split(".")[:2]))
    layout = _LAYOUTS[max(known for known in _LAYOUTS if known <= release)]
    header = (mesa_src / "src/compiler/shader_enums.h").read_text()
    enum = re.search(r"enum float_controls\s*\{.*?\};", header, re.S)[0]
    names = ["DENORM_PRESERVE", "DENORM_FLUSH_TO_ZERO", "ROUNDING_MODE_RTE", "ROUNDING_MODE_RTZ"]
    claims = [
        f"FLOAT_CONTROLS_{n}_FP32 == 2 << {bit}" for n, bit in zip(names, layout[:4], strict=True)
    ]
    if layout.preserve:
        mask = sum({2 << bit for bit in layout.preserve})
        claims.append(f"FLOAT_CONTROLS_SIGNED_ZERO_INF_NAN_PRESERVE_FP32 == {mask}")
    source = f"#define BITFIELD_BIT(b) (1u << (b))\n{enum}\n"
    source += "".join(f'_Static_assert({claim}, "");\n' for claim in claims)
    subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=source, text=True, check=True)


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "fired"),
    [
        ("mesa25_exact_mark", ["neg_neg"]),
        ("mesa25_keeps_nan", []),
        ("mesa25_real", []),
        ("old_syntax", ["neg_neg"]),
        ("pasted", ["neg_neg"]),
    ],
)
def test_the_shared_cases(shared, name, fired):
    folder = shared / "cases/dumps"
    result = run((folder / "rules.rw").read_text(), (folder / f"{name}.nir").read_text())
    assert list(result.fired) == fired


@pytest.mark.parametrize(
    ("code", "warns"),
    [
        ("fneg -ssa_1", True),
        ("fadd ssa_1, abs(ssa_1)", True),
        ("fneg!.sat ssa_1", True),
        ("fneg r0", True),
        ("fneg ssa_1", False),
        ("phi block_0: ssa_1, block_1: ssa_1", False),
    ],
)
def test_an_old_instruction_that_no_rule_can_match_gives_a_warning(code, warns):
    warnings = optimiser().apply(f"vec1 32 ssa_2 = {code}\n").warnings
    assert any("source modifier" in each.message for each in warnings) == warns
