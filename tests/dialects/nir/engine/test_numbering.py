"""Value numbering, and its agreement with Mesa's."""

import json
import re
import subprocess
import sys

import pytest

from rewrite.apply import read_dump
from rewrite.core import licences
from rewrite.dialects.nir.engine import opcodes, purity
from rewrite.dialects.nir.engine.numbering import Numbering
from rewrite.optimise.shader import Target
from tests.dialects.nir.engine.shaders import code, function, run, shader

TEX = "(float32)tex %1 (texture_handle), %0 (coord), 2D"
DEREFS = "32 %8 = deref_var &u (ubo float); 32 %9 = deref_var &s (ssbo float)"


@pytest.mark.parametrize(
    ("one", "other", "merged"),
    [
        ("fadd %0, %1", "fadd %1, %0", True),
        ("ffma %0, %1, %2", "ffma %1, %0, %2", True),
        ("ffma %0, %1, %2", "ffma %2, %1, %0", False),
        ("fsub %0, %1", "fsub %1, %0", False),
        ("fadd %0, %0", "fadd %0, %1", False),
        ("fneg %3.y", "fneg %3.y", True),
        ("fneg %3.y", "fneg %3.z", False),
        ("load_const (0x1)", "load_const (0x00000001 = 0.000000)", True),
        ("load_const (0x0)", "load_const (0x80000000)", False),
        ("deref_array &(*%8)[2] (ubo float)", "deref_array &(*%8)[2] (ubo float)", True),
        ("deref_array &(*%8)[2] (ubo float)", "deref_array &(*%8)[3] (ubo float)", False),
        ("@load_ubo (%0, %1) (range=4)", "@load_ubo (%0, %1) (range=4)", True),
        ("@load_ubo (%0, %1) (range=4)", "@load_ubo (%0, %1) (range=8)", False),
        ("@load_ubo (%0, %1) (access=volatile)", "", False),
        ("@load_ssbo (%0, %1) (access=readonly)", "", False),
        ("@load_ssbo (%0, %1) (access=readonly|reorderable)", "", True),
        ("@ssbo_atomic (%0, %1, %2) (access=reorderable)", "", False),
        ("@load_deref (%8) (access=none)", "", True),
        ("@load_deref (%9) (access=none)", "", False),
        ("@ballot (%0)", "", False),
        ("@ddx (%0)", "", True),
        ("@load_tomorrows_intrinsic (%0)", "", False),
        ("ftomorrow %0", "", False),
        (TEX, "", True),
        (TEX, TEX + ", sparse", False),
    ],
)
def test_what_is_merged(one, other, merged):
    text = shader(f"{DEREFS}; 32 %4 = {one}; 32 %5 = {other or one}", "%4 %5")
    assert ("%5" not in run("", text).text) == merged


def test_merging_keeps_the_stricter_float_flags_and_the_weaker_no_wrap_flags():
    body = """32 %4 = fmul %0, %1 // preserve:sz; 32 %5 = fmul %1, %0 // exact
              32 %6 = iadd.nsw.nuw %0, %1; 32 %7 = iadd.nuw %0, %1"""
    assert code(run("", shader(body, "%4 %5 %6 %7")))[:2] == [
        "32 %4 = fmul %0, %1 // exact, preserve:sz",
        "32 %6 = iadd.nuw %0, %1",
    ]


def test_only_a_dominating_instruction_stands_in_and_phis_match_in_any_order():
    body = """
        block b0: // preds:
        1 %0 = @source
        32 %1 = @source
        32 %2 = inot %1
        if %0 {
            block b1: // preds: b0
            32 %3 = inot %1
            32 %4 = ineg %3
        } else {
            block b2: // preds: b0
            32 %5 = ineg %2
        }
        block b3: // preds: b1 b2
        32 %6 = phi b1: %4, b2: %5
        32 %7 = phi b2: %5, b1: %4
        32 %8 = phi b1: %2, b2: %1
        32 %9 = phi b1: %1, b2: %2
        32 %10 = ineg %2
        @sink (%6, %7, %8, %9, %10)
        block b4:"""
    lines = code(run("", function(body)))
    assert lines[-1] == "@sink (%6, %6, %8, %9, %10)"
    assert [line for line in lines if "ineg" in line] == [f"32 %{n} = ineg %2" for n in (4, 5, 10)]


def numbered(text):
    """The shader after one walk of value numbering and nothing else."""
    program = read_dump(text, "t.nir", Target()).shaders[0]
    for each in program.functions:
        numbering = Numbering()
        for instr in [instr for block in each.blocks for instr in block.instrs]:
            instr.uses += 1  # Mesa's pass leaves dead code alone.
            numbering.merge(instr)
    return program


def outline(program):
    """Each value with its operands, known by position: Mesa numbers values afresh to print them."""
    values = [instr for instr in program.instructions() if instr.name]
    place = {instr: index for index, instr in enumerate(values)}
    return [
        (i.opcode, i.flags, i.value, [(v.value or place[v], lanes) for v, lanes in i.sources])
        for i in values
    ]


@pytest.mark.mesa
def test_it_merges_what_nir_opt_cse_merges(mesa_src, corpus):
    import mesa_build
    from mesa_build.harness import Harness

    paths = sorted((corpus / "spv").glob("*.spv"))
    texts = Harness(mesa_build.checked(mesa_src)).print_passes(paths, ["cse"])
    merged = 0
    for path, (before, after) in zip(paths, texts, strict=True):
        ours = outline(numbered(before))
        theirs = read_dump(after, "t.nir", Target()).shaders[0]
        assert ours == outline(theirs), path
        merged += len(re.findall(r"%\d+ = ", before)) - len(ours)
    assert merged > 1000


def from_mesa(mesa_src, expression):
    program = f"import json, nir_intrinsics as i, nir_opcodes as o; print(json.dumps({expression}))"
    folder = mesa_src / "src/compiler/nir"
    return json.loads(subprocess.check_output([sys.executable, "-B", "-c", program], cwd=folder))


@pytest.mark.mesa
def test_mesa_agrees_that_these_intrinsics_may_be_reordered(mesa_src):
    table = from_mesa(mesa_src, "{n: v.flags for n, v in i.INTR_OPCODES.items()}")
    both = {"NIR_INTRINSIC_CAN_ELIMINATE", "NIR_INTRINSIC_CAN_REORDER"}
    assert [name for name in purity.REORDERABLE if not both <= set(table.get(name, ()))] == []


@pytest.mark.mesa
def test_opcodes_carry_the_float_flags_that_mesa_allows(mesa_src):
    table = from_mesa(mesa_src, "{n: v.valid_fp_math_ctrl for n, v in o.opcodes.items()}")
    wrong = []
    for name, words in table.items():
        allowed = sum(licences.BY_NAME[w.replace("signed_zero", "sz")] for w in set(words.split()))
        if (op := opcodes.find(name, {})) and licences.float_flags_of(op) != allowed:
            wrong.append(name)
    assert wrong == []
