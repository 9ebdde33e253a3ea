import fcntl
import os
import re
import subprocess
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest

from mesa_build import BuildError
from mesa_build.llvm_ir import cmake, llvm_tool
from tests.conftest import ROOT


class Firing(NamedTuple):
    rule: str
    root: str
    function: str


class Optimised(NamedTuple):
    text: str
    firings: list[Firing]


def optimise(plugin, module):
    """Runs the pass in the real `opt`, and then LLVM's verifier."""
    options = [f"-load-pass-plugin={plugin}", "-passes=peephole,verify", "-pass-remarks=peephole"]
    command = [llvm_tool("opt"), "-S", *options]
    done = subprocess.run(command, input=module, capture_output=True, text=True)
    if done.returncode:
        raise BuildError(done.stderr[-2000:])
    remarks = re.findall(r"(\S+) at %(\S*) in @(\S+)", done.stderr)
    return Optimised(done.stdout, [Firing(*each) for each in remarks])


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Builds a target of a CMake project, once for all workers, and gives the folder."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def build(project, target, rules=None):
        folder = base / f"cmake-{rules.stem if rules else 'example'}"
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            cmake(ROOT / project, folder, target, rules=rules)
        return folder

    return build


@pytest.fixture(scope="session")
def peephole(built):
    return partial(optimise, built("benchmarks/llvm", "Peephole") / "example/Peephole.so")


@pytest.fixture(scope="session")
def timer(built):
    return built("benchmarks/llvm", "timer") / "timer"


@pytest.fixture(scope="session")
def awkward(built):
    rules = Path(__file__).with_name("awkward.rw")
    return partial(optimise, built("examples/llvm", "Peephole", rules) / "Peephole.so")
