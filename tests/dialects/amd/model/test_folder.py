"""Our definitions against LLVM's constant folder, for the opcodes that it has an intrinsic for."""

import re
import subprocess
from math import isinf, isnan

import pytest

from rewrite.core.table import named
from rewrite.lang.literals import as_float
from tests.dialects.amd.model import operands

pytestmark = pytest.mark.llvm

ROWS = 300
# Where the sources conflict, this is LLVM's answer.
READINGS = ("median_confuses_zeros",)

INTRINSICS = {
    "v_mul_legacy_f32": "amdgcn.fmul.legacy",
    "v_fma_legacy_f32": "amdgcn.fma.legacy",
    "v_perm_b32": "amdgcn.perm",
    "v_bfe_u32": "amdgcn.ubfe",
    "v_bfe_i32": "amdgcn.sbfe",
    "v_cvt_pkrtz_f16_f32": "amdgcn.cvt.pkrtz",
    "v_alignbit_b32": "fshr",
    "v_bfrev_b32": "bitreverse",
    **{f"v_cube{name}_f32": f"amdgcn.cube{name}" for name in ("id", "ma", "sc", "tc")},
}
for n, m in (16, 16), (32, 32), (32, 64):
    INTRINSICS |= {f"v_cvt_u{n}_f{m}": "fptoui.sat", f"v_cvt_i{n}_f{m}": "fptosi.sat"}
for n in 16, 32:
    INTRINSICS |= {
        f"v_med3_f{n}": "amdgcn.fmed3",
        f"v_frexp_mant_f{n}": "amdgcn.frexp.mant",
        f"v_frexp_exp_i{n}_f{n}": "amdgcn.frexp.exp",
        f"v_ldexp_f{n}": "ldexp",
    }
for n in 16, 32, 64:
    INTRINSICS |= {
        f"v_fract_f{n}": "amdgcn.fract",
        f"v_cmp_class_f{n}": "amdgcn.class",
        f"v_rndne_f{n}": "roundeven",
        **{f"v_{name}_f{n}": f"{name}imumnum" for name in ("min", "max")},
        **{f"v_{x}_f{n}": x for x in ("minimum", "maximum", "fma", "floor", "ceil", "trunc")},
    }


def is_odd_median(row, sizes):
    """Beside a NaN, AMD's pseudo-code gives the lesser of the others. LLVM gives the greater if the
    NaN is last, and deals with an infinity before it looks for a NaN."""
    numbers = [*map(as_float, row, sizes)]
    return isnan(numbers[2]) or (any(map(isnan, numbers)) and any(map(isinf, numbers)))


# The operands on which the two may differ.
EXCEPTIONS = {"amdgcn.fmed3": is_odd_median}


def type_of(type_):
    floats = {16: "half", 32: "float", 64: "double"}
    return floats[type_.bits] if type_.base == "float" else f"i{type_.bits}"


def folded(opt, op, intrinsic, rows):
    """None where it declines. LLVM completes an intrinsic's name, and declares it."""
    result = {"amdgcn.cvt.pkrtz": "<2 x half>"}.get(intrinsic, type_of(op.result))
    result = "float" if intrinsic.startswith("amdgcn.cube") else result
    bits, lines = f"i{op.result.bits}", ['define void @f(ptr %out) "amdgpu-ieee"="false" {']
    for n, row in enumerate(rows):
        args = []
        for source, value in zip(op.sources, row, strict=True):
            type_ = type_of(source)
            is_mask = intrinsic == "amdgcn.class" and args
            constant = f"bitcast (i{source.bits} {value} to {type_})"
            args.append(f"i32 {value}" if is_mask else f"{type_} {constant}")
        lines += [
            f"%r{n} = call {result} @llvm.{intrinsic}({', '.join(args)})",
            f"%b{n} = bitcast {result} %r{n} to {bits}",
            f"%w{n} = zext {bits} %b{n} to i128",
            f"store volatile i128 %w{n}, ptr %out",
        ]
    command = [
        opt,
        "-S",
        "-mtriple=amdgcn",
        "-mcpu=gfx1030",
        "-passes=instcombine<no-verify-fixpoint>",
    ]
    module = "\n".join([*lines, "ret void", "}"])
    run = subprocess.run(command, input=module, capture_output=True, text=True)
    assert not run.returncode, run.stderr
    stored = re.findall(r"store volatile i128 (\S+),", run.stdout)
    return [int(value) if value.isdigit() else None for value in stored]


@pytest.mark.parametrize("name", INTRINSICS)
def test_definitions_agree(llvm_program, name):
    op, intrinsic = named(name), INTRINSICS[name]
    sizes = [source.bits for source in op.sources]
    rows = operands.rows(op, sizes, ROWS)
    theirs = folded(llvm_program("opt"), op, intrinsic, rows)
    assert theirs.count(None) < ROWS / 10
    ours = operands.ours(op, sizes, rows, 103, READINGS)
    wrong = [
        (row, a, b)
        for row, a, b in zip(rows, ours, theirs, strict=True)
        if b is not None and not operands.agree(op, a, b)
    ]
    is_excused = EXCEPTIONS.get(intrinsic, lambda *_: False)
    assert [[*map(hex, (*row, a, b))] for row, a, b in wrong if not is_excused(row, sizes)] == []
    assert bool(wrong) == (intrinsic in EXCEPTIONS)
