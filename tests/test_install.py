import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


def test_the_wheel_works_outside_the_checkout(tmp_path):
    builders = pytest.importorskip("hatchling.builders.wheel")
    (wheel,) = builders.WheelBuilder(str(ROOT)).build(
        directory=str(tmp_path), versions=["standard"]
    )
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")

    def run(*args):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        done = subprocess.run(
            [sys.executable, *args], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert run("-c", "import rewrite.sources as s; print(s.LIBRARY)").startswith(str(site))
    radv = "from rewrite.radv import dump, run; print(run.SOURCE.exists(), dump._PROBE.exists())"
    assert run("-c", radv) == "True True\n"
    assert "has_bfe" in run(
        "-c", "from rewrite.dialects.nir.drivers import *; print(members('radv'))"
    )
    (tmp_path / "a.rw").write_text('import "predicates.rw"\nfadd[nsz](a, 0.0) => fcanonicalize(a)')
    assert "1 proved" in run("-m", "rewrite", "check", "a.rw", "--no-cache")
    for target in ("python", "nir-c", "aco-cpp"):
        run(
            "-m",
            "rewrite",
            "gen",
            "builtin:amd/fma.rw",
            "--no-check",
            "--target",
            target,
            "-o",
            target,
        )
        assert "ffma(a, b, c)" in (tmp_path / target).read_text()


def test_the_lock_pins_every_dependency_within_its_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / ".ci/constraints.txt").read_text().splitlines()
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pairs}
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if wanted.name != project["name"]:
                assert pins[canonicalize_name(wanted.name)] in wanted.specifier, "run `make lock`"
