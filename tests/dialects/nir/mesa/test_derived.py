"""What is read from Mesa's C, against that C compiled."""

import json
import subprocess
import sys

import numpy as np
import pytest

from rewrite.core.evaluate import run_op
from rewrite.core.modes import Mode
from rewrite.dialects.nir.mesa.derive import spelling
from rewrite.dialects.nir.mesa.derive.reader import Reader, declared_by, helper_difference
from rewrite.dialects.nir.mesa.releases import builtin_opcode
from rewrite.dialects.nir.mesa.script import run_table
from tests.conftest import ROOT
from tests.dialects.nir.defs.differences import DIFFERENCES, Case
from tests.dialects.nir.defs.folder import Folder
from tests.dialects.nir.defs.inputs import operands_for, sizes_of
from tests.dialects.nir.mesa.test_helpers import CASES, constants, mesas_helpers

pytestmark = pytest.mark.mesa

INPUTS = 1000
MODES = ("ieee", "ftz", "rtz", "ftz32+rtz16", "ftz16+ftz64+rtz32")
# Where a library's function is read as the primitive that it stands for, or GCC has other code.
STRAYS = (
    "Transcendental functions",
    "Signalling NaNs",
    "The bits of a NaN",
    "The sign of a zero sum",
    "Overflow at 1 bit",
)


@pytest.fixture(scope="module")
def reader(mesa_src):
    recording = run_table(mesa_src / "src/compiler/nir/nir_opt_algebraic.py")
    return Reader(recording.folder, recording.opcodes), recording.opcodes


@pytest.fixture(scope="module")
def comparison(mesa_src, reader):
    """Results that are not the folder's, and opcodes that are undefined where ours are not."""
    (reader, opcodes), folder = reader, Folder(mesa_src)
    wrong, less_defined = [], set()
    for name, opcode in opcodes.items():
        derived = declared_by(spelling.opcode_text("derived", opcode, reader.cases(name), False))
        derived.name, ours = name, builtin_opcode(name)
        for size in sizes_of(ours):
            operands = operands_for(ours, size, INPUTS)
            for mode in map(Mode.parse, MODES if ours.is_float else MODES[:3]):
                with np.errstate(all="ignore"):
                    case = Case(folder, derived, size, mode, operands)
                    differs = ~case.undefined & (case.poison | ~case.same(case.ours, case.theirs))
                    for each in DIFFERENCES:
                        if differs.any() and each.title in STRAYS and each.covers(name):
                            differs &= ~np.asarray(each.explains(case))
                if name.startswith("bfdot") and case.bits == 16:  # The bits of a NaN
                    differs &= np.minimum(case.ours & 0x7FFF, case.theirs & 0x7FFF) <= 0x7F80
                for lane, index in np.argwhere(differs)[:1]:
                    values = [hex(each[index]) for lanes in operands for each in lanes]
                    results = [hex(each[lane, index]) for each in (case.ours, case.theirs)]
                    wrong.append(f"{name}@{size} {mode} {values}: {results} ({differs.sum()} such)")
                extra = case.undefined & ~case.poison
                if (
                    extra.any()
                    and (extra & ~Case(folder, ours, size, mode, operands).undefined).any()
                ):
                    less_defined.add(name)
    return wrong, less_defined


def test_every_opcode_gives_what_the_folder_does(comparison):
    assert not comparison[0], "\n".join(comparison[0])


def test_only_these_have_undefined_behaviour_that_our_definitions_lack(comparison):
    """A result that is undefined for no reason would let a wrong rule be proved."""
    signed_overflow = """iabs ilea_agx imad imadshl_agx imsubshl_agx imul24_relaxed imul_32x16
        interleave lea_nv pack_sint_2x16 sdot_2x16_iadd sdot_4x8_iadd umax_4x8_vc4 umin_4x8_vc4"""
    float_to_integer = """b32fcsel_mdg bfdot2 bfdot3 bfdot4 bfdot5 bfdot8 bfdot16 snorm2f_16_v3d
        pack_2x16_to_snorm_2x8_v3d pack_2x16_to_unorm_2x8_v3d"""
    others = "cube_amd extr_agx ibitfield_extract ubitfield_extract"  # an unset lane; wide shifts
    assert comparison[1] == {*f"{signed_overflow} {float_to_integer} {others}".split()}


def test_every_helper_answers_as_mesas_does(mesa_src, reader):
    ask, wrong = mesas_helpers(mesa_src), []
    for name, opcode in CASES:
        tests = reader[0].reading(name, builtin_opcode(opcode).sources[0].base).tests[()]
        derived = declared_by(spelling.test_text("fact", name, tests))
        for bits in tests:
            values = constants(bits, opcode == "fadd")
            # Mesa allows for flushing whatever the mode is.
            ours = run_op(derived, [[values]], [bits], 1, Mode.parse("ftz"))[0][0].astype(bool)
            wrong += [(name, bits, hex(v)) for v in values[ours != ask(name, opcode, bits, values)]]
    assert wrong[:5] == []


@pytest.mark.parametrize("base", ["float", "int", "uint"])
def test_the_older_ranges_mean_what_is_declared_for_them(release, base):
    recording = run_table(release("25.0.7") / "src/compiler/nir/nir_opt_algebraic.py")
    reader = Reader(recording.folder, recording.opcodes)
    for name in (
        "is_gt_zero",
        "is_not_positive",
        "is_a_number_not_zero",
        "is_finite",
        "is_integral",
    ):
        assert helper_difference("25.0.7", name, base, False, reader.reading(name, base)) == ""


def test_the_benchmark_counts_each_outcome(mesa_src):
    names = ["iadd", "fisnormal", "is_odd", "_mesa_half_to_float", "_mesa_double_add_rtz"]
    command = [sys.executable, "-m", "benchmarks.meanings", *names]
    report = subprocess.check_output(command, cwd=ROOT, text=True)
    figures = json.loads(report.splitlines()[-1])
    assert figures["opcodes"] == {"proved equal": 1, "known difference": 1}
    assert figures["helpers"] == {"proved equal": 1}
    assert figures["summaries"] == {"proved equal": 1, "taken": 1}
