"""`rewrite gen --target aco-cpp`, as far as that needs no compiler."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import aco_patch
from rewrite.radv import build as radv_build
from tests.conftest import ROOT

FUSE = (
    "layer vop3\nadd3: v_add_u32(v_add_u32(a, b) as m, c) => v_add3_u32(a, b, c) if not m.clamp\n"
)


@pytest.fixture
def generate(cli, tmp_path):
    def run(text, *options, file="rules.rw"):
        (tmp_path / file).write_text(text, "utf-8")
        return cli("gen", tmp_path / file, "--target", "aco-cpp", *options)

    return run


def test_quotes_each_rule_and_names_the_functions(generate):
    result = generate(FUSE, "--name", "combine")
    assert result.exit_code == 0, result.output
    assert "// add3: v_add_u32(v_add_u32(a, b) as m, c) => v_add3_u32(a, b, c)" in result.stdout
    declared = re.findall(r"^bool (combine\w*)\(", result.stdout, re.MULTILINE)
    assert declared == ["combine", "combine_main", "combine_knows"]


def test_refuses_a_wrong_rule(generate):
    result = generate(FUSE.replace("if not m.clamp", ""))
    assert result.exit_code == 1
    assert "namespace aco" not in result.stdout


def test_same_bytes_every_time():
    command = [sys.executable, "-m", "rewrite", "gen", "--no-check", "--target", "aco-cpp"]
    command += [Path(__file__).with_name("users.rw")]
    outputs = {
        subprocess.run(
            command, env={**os.environ, "PYTHONHASHSEED": seed}, capture_output=True, check=True
        ).stdout
        for seed in "12"
    }
    assert len(outputs) == 1


def test_file_names_stay_text(generate):
    text = FUSE.replace("add3:", "")
    result = generate(text, "--no-check", file='é "x" ??) *.rw')
    assert result.stdout.isascii()
    assert r'{"\303\251 \042x\042 \077\077) *.rw:2", 0x3f, rule_0_' in result.stdout


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("twice(a) => v_add_u32(a, a)", "ACO has no instruction `twice`"),
        ("pass knows\nv_mov_b32(a) => a", "two functions would be called `rewrite_knows`"),
    ],
)
def test_what_cannot_be_generated(generate, rule, message):
    text = f"layer vop3\nop twice(a: uint32): uint32 = iadd(a, a)\n{rule}\n"
    result = generate(text, "--no-check")
    assert result.exit_code == 2
    assert message in result.output


def test_the_manuals_meson_lines(tmp_path):
    pytest.importorskip("mesonbuild")
    lines = re.search(r"```meson\n(.*?)```", (ROOT / "docs/aco-cpp.md").read_text("utf-8"), re.S)[1]
    (tmp_path / "meson.build").write_text(f"project('driver')\nlibaco_files = []\n{lines}")
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/add.rw").write_text(FUSE)
    radv_build.run(["meson", "setup", "build"], cwd=tmp_path)
    radv_build.run(["ninja", "-C", "build", "aco_combine.cpp"], cwd=tmp_path)
    assert "bool combine(Program* program);" in (tmp_path / "build/aco_combine.cpp").read_text()


@pytest.mark.mesa
def test_the_benchmark_can_patch_aco(mesa_src):
    source = (mesa_src / "src/amd/compiler/aco_optimizer.cpp").read_text("utf-8")
    assert f"optimize_with_rules(Program* program)\n{{\n   {aco_patch.PASS}(" in aco_patch.patched(
        source
    )
    with pytest.raises(radv_build.BuildError, match="is not that of Mesa"):
        aco_patch.patched(source.replace("combine_instruction(", "combine("))
